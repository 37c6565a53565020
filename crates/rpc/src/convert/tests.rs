//! Checks that batches survive the wire, and that large ones are split without losing their order.

use crate::{Batch, MAX_MESSAGE_BYTES, Message};
use bytes::Bytes;
use throng_domain::messages::*;
use throng_domain::registry::*;
use throng_domain::*;

const CHARACTER: CharacterId = CharacterId(u64::MAX);
const EPOCH: Epoch = Epoch {
    login: LoginId(1),
    resume: 2,
    gateway: GatewayId(3),
    hop: 4,
};
const ZONE: ZoneId = ZoneId {
    world: WorldId(5),
    x: -6,
    z: 7,
    actor: 0,
};
const TIME: WorldTime = WorldTime::from_micros(1_800_000_000_000_001);

fn through_the_wire<B: Batch<Message: Default>>(batch: B) -> Vec<B> {
    let mut received = Vec::new();
    for message in batch.into_messages() {
        let bytes = message.encode_to_vec();
        assert!(bytes.len() <= MAX_MESSAGE_BYTES);
        received.push(B::from_message(Message::decode(&bytes[..]).unwrap()));
    }
    received
}

fn record_with_every_report() -> Record {
    let action = Action {
        payload: "shot".into(),
        number: 1,
        move_number: 2,
        view_time: TIME,
        platform_time: TIME + Duration::from_micros(1),
    };
    let kinds = [
        EventKind::Joined,
        EventKind::Left {
            reason: "timed_out".into(),
        },
        EventKind::EnteredTrigger(ObjectId(8)),
        EventKind::ExitedTrigger(ObjectId(9)),
        EventKind::Blocked {
            reason: "closed_door".to_owned(),
            target: None,
        },
        EventKind::Leashed {
            reason: "lost".to_owned(),
            target: CharacterId(3),
        },
        EventKind::Noticed {
            target: CharacterId(4),
        },
        EventKind::Arrived { target: None },
        EventKind::Arrived {
            target: Some(CharacterId(10)),
        },
        EventKind::Landed { speed_m_s: 4.5 },
        EventKind::Suspected {
            reason: "fast_clock".into(),
        },
        EventKind::Action(action),
    ];
    let mut reports = vec![Report::Departure(Record::default())];
    for kind in kinds {
        reports.push(Report::Event(Event {
            kind,
            character: CHARACTER,
            world: ZONE.world,
            time: TIME,
            position: Some([1.0, 2.0, 3.0]),
            is_npc: true,
        }));
    }
    for refusal in [None, Some("no room".into())] {
        reports.push(Report::CommandAck(CommandAck {
            character: CHARACTER,
            command: CommandId(11),
            refusal,
        }));
    }
    Record {
        character: CHARACTER,
        epoch: EPOCH,
        zone: ZONE,
        sequence: 12,
        state: "state".into(),
        has_ended: true,
        pose_time: TIME,
        report_count: 13,
        reports,
        is_asleep: false,
        is_body: false,
    }
}

fn npc_entry(spawn: Bytes) -> RegistryEntry {
    RegistryEntry {
        key: RegistryKey::Character(CHARACTER),
        version: 1,
        request: 2,
        expires_at: Some(TIME),
        body: Some(EntryBody::Npc(NpcEntry {
            zone: ZONE,
            spawn,
            login: LoginId(3),
        })),
        erasure: Some(Erasure {
            first: 4,
            before: 5,
        }),
    }
}

#[test]
fn an_attach_with_every_kind_of_input_and_report_comes_back_the_same() {
    let contents = [
        InputContent::Silence,
        InputContent::Moves("moves".into()),
        InputContent::Command(CommandId(7), "teleport".into()),
        InputContent::Logout,
    ];
    let inputs = contents.map(|content| Input {
        sequence: 1,
        session_time: Duration::from_micros(2),
        content,
        gateway_stall: Duration::from_micros(3),
        trace: Some(Box::new(Trace {
            began_at: Some(TIME),
            ..Trace::seeded([1, 2])
        })),
        link: Some(LinkQuality {
            round_trip_us: 4,
            loss: 0.5,
        }),
    });
    let batch = GatewayToHost {
        clock_echo: TIME,
        entries: vec![npc_entry("spawn".into())],
        attaches: vec![Attach {
            epoch: EPOCH,
            record: record_with_every_report(),
            inputs: inputs.to_vec(),
            ..Attach::default()
        }],
        ping: Some(Ping {
            healthy_hosts: vec![HostId(1), HostId(2)],
            idle_hosts: vec![HostId(3)],
            unfit_hosts: vec![HostId(4)],
            interval: Duration::from_micros(5),
            sent_at: Some(TIME),
        }),
        inputs: vec![
            InputItem::Packed(PackedItems {
                zone: ZONE,
                count: 2,
                bytes: "inputs".into(),
            }),
            InputItem::Single(AddressedInput {
                acknowledged_reports: Some(0),
                ..AddressedInput::default()
            }),
        ],
        ..GatewayToHost::default()
    };
    assert_eq!(through_the_wire(batch.clone()), [batch]);
}

#[test]
fn a_large_batch_is_split_in_order_and_says_that_it_is_complete_only_at_its_end() {
    // Two of these fill a message of 1 MiB, so nine take five.
    let entries: Vec<_> = (0..9)
        .map(|byte| npc_entry(vec![byte; 600_000].into()))
        .collect();
    let parts = through_the_wire(GatewayToDirector {
        authorities: Some(vec![HostId(1)]),
        entries: entries.clone(),
        registry_synced_at: TIME,
        has_listed_all: true,
        ..GatewayToDirector::default()
    });
    let is_last: Vec<_> = parts.iter().map(|part| part.has_listed_all).collect();
    assert_eq!(is_last, [false, false, false, false, true]);
    assert_eq!(parts[0].authorities, Some(vec![HostId(1)]));
    assert!(parts.iter().all(|part| part.registry_synced_at == TIME));
    assert!(
        parts
            .into_iter()
            .flat_map(|part| part.entries)
            .eq(entries.clone())
    );

    let parts = through_the_wire(DirectorToGateway {
        entries,
        registry_synced_at: Some(TIME),
        ..DirectorToGateway::default()
    });
    let synced_at: Vec<_> = parts.iter().map(|part| part.registry_synced_at).collect();
    assert_eq!(synced_at, [None, None, None, None, Some(TIME)]);
}
