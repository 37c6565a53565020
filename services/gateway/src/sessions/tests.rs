//! Tests of sessions, with one host and no connections.

use super::*;
use crate::directors::DirectorLinks;
use crate::route::EndKind;
use crate::store_requests::StoreRequests;
use crate::traces::Traces;
use throng_domain::messages::HostStatus;
use throng_domain::{LoginId, ZoneId};

const CHARACTER: CharacterId = CharacterId(1);
const HOST: HostId = HostId(1);

fn at(ms: u64) -> WorldTime {
    WorldTime::ZERO + Duration::from_millis(ms)
}

fn epoch(hop: u32) -> Epoch {
    Epoch {
        login: LoginId(5),
        hop,
        ..Epoch::default()
    }
}

fn snapshot(hop: u32, sequence: u64) -> TickResult {
    let zone = ZoneId {
        x: 1,
        ..ZoneId::default()
    };
    let record = Record {
        character: CHARACTER,
        epoch: epoch(hop),
        zone,
        sequence,
        ..Record::default()
    };
    TickResult {
        record,
        ..TickResult::default()
    }
}

/// Runs `test` on a session that a zone has served since time zero.
fn with_session(is_npc: bool, test: impl FnOnce(&mut Sessions, &mut Outputs)) {
    let metrics = Metrics::register(&Default::default());
    let mut sessions = Sessions::new(metrics.clone());
    let outputs = &mut Outputs {
        hosts: &mut HostLinks::new(metrics.clone()),
        directors: &mut DirectorLinks::default(),
        store: &mut StoreRequests::default(),
        traces: &mut Traces::new(metrics.tracer, 0.0, 0),
    };
    outputs.hosts.open(at(0), HOST);
    outputs
        .hosts
        .receive_status(at(0), HOST, HostStatus::default(), None);
    let login = SessionStart {
        character: CHARACTER,
        epoch: epoch(0),
        is_npc,
        ..SessionStart::default()
    };
    if is_npc {
        sessions.begin_npc(at(0), login, outputs);
    } else {
        sessions.begin_player(at(0), login, ([10, 0, 0, 1], 1).into(), None, outputs);
    }
    let lookup = outputs.store.take_lookups()[0];
    sessions.finish_lookup(at(0), lookup, Ok::<_, ()>(Default::default()), outputs);
    let answer = Recalled {
        character: CHARACTER,
        epoch: epoch(0),
        record: None,
        was_authority: false,
    };
    sessions.receive_recalled(at(0), HOST, answer, outputs);
    sessions.receive_tick_result(at(0), &mut snapshot(1, 0), outputs);
    assert!(sessions.is_served(CHARACTER));
    test(&mut sessions, outputs);
}

/// Polls at each of these times, and returns how many inputs each poll sent.
fn inputs_at<const N: usize>(
    times_ms: [u64; N],
    sessions: &mut Sessions,
    outputs: &mut Outputs,
) -> [usize; N] {
    times_ms.map(|ms| {
        assert_eq!(sessions.poll(at(ms), outputs), []);
        outputs
            .hosts
            .take_batches(WorldTime::NEVER)
            .map(|(_, batch)| batch.inputs.len())
            .sum()
    })
}

#[test]
fn only_a_snapshot_of_the_present_epoch_reaches_the_client() {
    with_session(false, |sessions, outputs| {
        assert!(
            sessions
                .receive_tick_result(at(1), &mut snapshot(1, 0), outputs)
                .is_some()
        );
        assert!(
            sessions
                .receive_tick_result(at(1), &mut snapshot(2, 0), outputs)
                .is_none()
        );
        assert_eq!(sessions.metrics.shed.get("stale_snapshot"), 1);
    });
}

#[test]
fn a_player_is_reported_silent_after_220_ms_except_after_a_long_stall() {
    with_session(false, |sessions, outputs| {
        assert_eq!(inputs_at([219, 220, 270], sessions, outputs), [0, 1, 1]);
        sessions.credit_stall(at(300), Duration::from_millis(700));
        assert_eq!(inputs_at([320], sessions, outputs), [0]);
    });
}

#[test]
fn an_npcs_heartbeat_falls_in_the_slot_of_its_zone() {
    with_session(true, |sessions, outputs| {
        // The zone at x = 1 is three slots of 50 ms ahead of the whole second.
        let times_ms = [220, 849, 850, 1849, 1850];
        assert_eq!(inputs_at(times_ms, sessions, outputs), [1, 0, 1, 0, 1]);
    });
}

#[test]
fn a_logout_waits_for_the_zone_to_apply_it() {
    with_session(false, |sessions, outputs| {
        sessions.disconnect_all(at(10));
        assert_eq!(inputs_at([10, 60], sessions, outputs), [1, 0]);
        sessions.receive_tick_result(at(70), &mut snapshot(1, 1), outputs);
        let end = sessions.poll(at(110), outputs)[0];
        assert_eq!(end.kind, EndKind::Logout);
        let record = sessions.end(at(110), end, outputs).unwrap().record.unwrap();
        assert_eq!((record.has_ended, record.sequence), (true, 1 + 1));
        assert_eq!(sessions.player_count(), 0);
    });
}
