//! Tests of a route's search, handoffs and failovers, with two hosts.

use super::*;
use crate::metrics::Metrics;
use bytes::Bytes;
use std::collections::BTreeMap;
use throng_domain::messages::{GatewayToHost, HostStatus};
use throng_domain::{CharacterId, CommandId, GatewayId, LoginId, Placement, ZoneId};

const FIRST: HostId = HostId(1);
const SECOND: HostId = HostId(2);
const LOGIN: Epoch = Epoch {
    login: LoginId(5),
    resume: 0,
    gateway: GatewayId(9),
    hop: 0,
};

fn at(us: u64) -> WorldTime {
    WorldTime::from_micros(us)
}

fn hop(hop: u32) -> Epoch {
    Epoch { hop, ..LOGIN }
}

fn record(epoch: Epoch, sequence: u64, state: &'static str) -> Record {
    Record {
        character: CharacterId(1),
        epoch,
        sequence,
        state: state.into(),
        ..Record::default()
    }
}

/// A session that has just begun, with two hosts of which the first is preferred.
fn searching(epoch: Epoch) -> (Route, HostLinks) {
    let mut hosts = HostLinks::new(Metrics::register(&Default::default()));
    hosts.set_placement(Placement {
        assigned: [(ZoneId::default(), FIRST)].into(),
        ..Placement::default()
    });
    for host in [FIRST, SECOND] {
        hosts.open(at(0), host);
        hosts.receive_status(at(0), host, HostStatus::default(), None);
    }
    let login = SessionStart {
        character: CharacterId(1),
        epoch,
        ..SessionStart::default()
    };
    (Route::begin(at(0), login, &mut hosts), hosts)
}

/// A session on the first host, with three inputs of which its record includes one.
fn playing() -> (Route, HostLinks) {
    let (mut route, mut hosts) = searching(LOGIN);
    route.receive_stored(None);
    assert_eq!(
        poll(&mut route, 500_000, &mut hosts),
        Ok(Progress::Attached)
    );
    for _ in 0..3 {
        assert!(route.submit_moves(at(500_000), b"move", None, &mut hosts));
    }
    assert!(route.accept_record(at(1_000_000), record(hop(1), 1, "first"), &mut hosts));
    sent(&mut hosts);
    (route, hosts)
}

fn poll(route: &mut Route, now_us: u64, hosts: &mut HostLinks) -> Result<Progress, RouteError> {
    route.poll(at(now_us), hosts, |_| None)
}

fn sent(hosts: &mut HostLinks) -> BTreeMap<HostId, GatewayToHost> {
    hosts.take_batches(WorldTime::NEVER).collect()
}

/// The hop, state and input numbers of the one attach in `batch`.
fn attach_in(batch: &GatewayToHost) -> (u32, Bytes, Vec<u64>) {
    let [attach] = &batch.attaches[..] else {
        panic!("{batch:?}")
    };
    let inputs = attach.inputs.iter().map(|input| input.sequence).collect();
    (attach.epoch.hop, attach.record.state.clone(), inputs)
}

#[test]
fn a_login_starts_from_the_newest_of_checkpoint_and_live_copies() {
    let (mut route, mut hosts) = searching(LOGIN);
    let batches = sent(&mut hosts);
    assert!(batches.values().map(|batch| batch.recalls.len()).eq([1, 1]));
    let earlier = Epoch {
        login: LoginId(4),
        ..hop(3)
    };
    route.receive_recalled(SECOND, Some(record(earlier, 80, "live")), false);
    route.receive_stored(Some(record(earlier, 60, "stored")));
    assert_eq!(poll(&mut route, 1000, &mut hosts), Ok(Progress::Nothing));
    route.receive_recalled(FIRST, None, false);
    assert_eq!(poll(&mut route, 1000, &mut hosts), Ok(Progress::Attached));
    assert_eq!(
        attach_in(&sent(&mut hosts)[&FIRST]),
        (1, "live".into(), vec![])
    );
}

#[test]
fn a_login_fails_without_the_store_or_after_a_later_one() {
    let (mut route, mut hosts) = searching(LOGIN);
    assert_eq!(
        poll(&mut route, 3_000_000, &mut hosts),
        Err(RouteError::Unavailable)
    );
    let later = Epoch {
        login: LoginId(6),
        ..LOGIN
    };
    route.receive_stored(Some(record(later, 1, "later")));
    assert_eq!(poll(&mut route, 0, &mut hosts), Err(RouteError::Superseded));
    assert_eq!(route.end(EndKind::Resumable, &mut hosts), None);
}

#[test]
fn a_claim_attaches_the_new_host_with_later_inputs_and_fences_the_old() {
    let (mut route, mut hosts) = playing();
    let now = at(1_000_000);
    assert!(route.claim(now, SECOND, record(hop(1), 2, "frozen"), &mut hosts));
    let batches = sent(&mut hosts);
    assert_eq!(attach_in(&batches[&SECOND]), (2, "frozen".into(), vec![3]));
    assert_eq!(batches[&FIRST].detaches[0].epoch, hop(1));
    assert!(!route.accept_record(now, record(hop(1), 3, "late"), &mut hosts));
    assert!(!route.claim(now, FIRST, record(hop(1), 2, "frozen"), &mut hosts));
}

#[test]
fn a_silent_or_closed_host_is_replaced_from_the_gateways_record() {
    for (closes, fails_at_us) in [(false, 1_750_000), (true, 1_749_999)] {
        let (mut route, mut hosts) = playing();
        assert_eq!(
            poll(&mut route, 1_749_999, &mut hosts),
            Ok(Progress::Nothing)
        );
        if closes {
            hosts.close(FIRST);
        }
        assert_eq!(
            poll(&mut route, fails_at_us, &mut hosts),
            Ok(Progress::FailedOver)
        );
        assert_eq!(
            attach_in(&sent(&mut hosts)[&SECOND]),
            (2, "first".into(), vec![2, 3])
        );
    }
}

#[test]
fn a_full_log_sheds_old_moves_and_keeps_commands() {
    let (mut route, mut hosts) = playing();
    let command = InputContent::Command(CommandId(0), "teleport".into());
    route.submit(at(0), command, None, &mut hosts);
    let shed = (0..600)
        .filter(|_| !route.submit_moves(at(0), &[], None, &mut hosts))
        .count();
    assert_eq!(shed, 3 + 600 - 512);
    hosts.close(FIRST);
    poll(&mut route, 1_000_000, &mut hosts).unwrap();
    let (_, _, inputs) = attach_in(&sent(&mut hosts)[&SECOND]);
    assert_eq!((inputs.len(), inputs[0], inputs[511]), (512, 4, 604));
}

#[test]
fn a_resume_needs_no_store_once_a_host_has_returned_its_record_unless_that_has_ended() {
    for (has_ended, expected) in [
        (false, Ok(Progress::Attached)),
        (true, Err(RouteError::Ended)),
    ] {
        let (mut route, mut hosts) = searching(Epoch { resume: 1, ..LOGIN });
        let held = Record {
            has_ended,
            ..record(hop(2), 9, "held")
        };
        route.receive_recalled(FIRST, Some(held), false);
        route.receive_recalled(SECOND, None, false);
        assert_eq!(poll(&mut route, 1000, &mut hosts), expected);
    }
}

#[test]
fn a_failover_replays_from_the_last_update_of_the_record_with_its_cold_part() {
    let (mut route, mut hosts) = playing();
    let mut result = PackedResult {
        epoch: hop(1),
        sequence: 2,
        record: Some(RecordUpdate {
            hot_state: b"la",
            cold_bytes: "st".len() as u32,
            ..RecordUpdate::default()
        }),
        ..PackedResult::default()
    };
    assert!(route.accept_result(at(1_000_000), &result));
    result.sequence = 3;
    result.record = None;
    assert!(route.accept_result(at(1_000_000), &result));
    assert_eq!(route.unanswered_inputs(), 0);
    hosts.close(FIRST);
    poll(&mut route, 1_000_000, &mut hosts).unwrap();
    assert_eq!(
        attach_in(&sent(&mut hosts)[&SECOND]),
        (2, "last".into(), vec![3])
    );
}

#[test]
fn a_resume_asks_idle_hosts_at_once_only_if_no_host_in_use_was_the_authority() {
    for was_authority in [true, false] {
        let (_, mut hosts) = playing();
        let resume = SessionStart {
            epoch: Epoch { resume: 1, ..LOGIN },
            ..SessionStart::default()
        };
        let mut route = Route::begin(at(1_000_000), resume, &mut hosts);
        assert!(sent(&mut hosts).into_keys().eq([FIRST]));
        route.receive_recalled(FIRST, Some(record(hop(1), 9, "held")), was_authority);
        let progress = poll(&mut route, 1_001_000, &mut hosts);
        assert_eq!(progress == Ok(Progress::Attached), was_authority);
        assert_eq!(sent(&mut hosts).contains_key(&SECOND), !was_authority);
    }
}
