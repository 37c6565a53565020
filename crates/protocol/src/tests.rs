//! Tests the encodings against the examples in `docs/protocol.md`, and against random and damaged
//! input.

use crate::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use throng_movement::{Input, Mode, State, Vec3};
use throng_netcode::{Acks, MAX_BODY_BYTES};

/// The bytes of the block marked `name` in the protocol's documentation, which were worked out from
/// its text.
fn documented(name: &str) -> Vec<u8> {
    let page = include_str!("../../../docs/protocol.md");
    let block = page
        .split_once(&format!("```text {name}"))
        .unwrap()
        .1
        .split_once("```")
        .unwrap()
        .0;
    hex::decode(
        block
            .lines()
            .flat_map(|line| line.split('#').next())
            .collect::<String>()
            .replace(' ', ""),
    )
    .unwrap()
}

#[test]
fn the_documented_move_packet_is_what_we_send() {
    let mut state = State::dropped_at(Vec3::new(1.0, 0.0, -0.5), 0);
    state.velocity = Vec3::X * 6.0;
    state.mode = Mode::Walking;
    let input = Input::towards(Vec3::X);
    let first = Move {
        number: 7,
        end_us: 100_000,
        duration_us: 20_000,
        world_time_us: 100_001,
        input,
        contacts: Default::default(),
        view_lag: Default::default(),
    };
    let packet = MovePacket {
        acks: ViewAcks {
            view: 1,
            snapshots: Acks::starting_at(5),
            wants_steady_updates: false,
            unwanted_slots: 0,
            lacks_attributes: None,
        },
        correction: 1,
        outcome: MoveResult::of(&state),
        moves: vec![
            first,
            Move {
                number: 8,
                end_us: 120_000,
                world_time_us: 120_001,
                ..first
            },
        ],
    };
    assert_eq!(packet.encode(), documented("moves"));
    assert_eq!(MovePacket::decode(&documented("moves")), Ok(packet));
}

#[test]
fn the_documented_snapshot_reads_as_described() {
    let bytes = documented("snapshot");
    let (header, entries) = read_snapshot(&bytes).unwrap();
    assert_eq!(
        (header.view, header.sequence, header.coverage, header.reply),
        (1, 6, Coverage::Complete, Reply::Ack(8))
    );
    let pose = Pose {
        stamp: Stamp(990),
        feet_cm: [16, 2, -1],
        velocity_cm_s: [600, 0, -10],
        yaw: 64,
        mode: Mode::Walking,
        ..Pose::default()
    };
    let expected = [
        Entry::Remove { slot: 4 },
        Entry::DetailedUpdate {
            slot: 9,
            details: announcing(300),
            pose,
        },
    ];
    assert_eq!(entries.collect::<Result<Vec<_>, _>>().unwrap(), expected);
}

fn announcing(character: u64) -> Details {
    Details {
        announcement: Some(Announcement {
            character,
            attributes_checksum: None,
        }),
        ..Details::default()
    }
}

fn header(now_us: u64, viewer: &Pose) -> Header {
    Header {
        view: 0,
        sequence: 0,
        coverage: Coverage::Partial { radius_m: 100 },
        anchor: Anchor::new(now_us, viewer),
        reply: Reply::None,
        effects: vec![],
    }
}

#[test]
fn poses_survive_at_any_distance_age_and_speed() {
    let mut rng = StdRng::seed_from_u64(1);
    let mut out = Vec::new();
    let mut short_ones = 0;
    for _ in 0..20_000 {
        let now_us = 1_800_000_000_000_000 + rng.random_range(0..1_000_000_000);
        let viewer = Pose {
            feet_cm: [(); 3].map(|()| rng.random_range(-3_276_800..=3_276_800)),
            ..Pose::default()
        };
        let mode = if rng.random() {
            Mode::Walking
        } else {
            Mode::Falling
        };
        let mut speed = || rng.random_range(-1400..1400);
        let pose = Pose {
            velocity_cm_s: [
                speed(),
                if mode == Mode::Walking {
                    0
                } else {
                    2 * speed()
                },
                speed(),
            ],
            stamp: Stamp::at(now_us + 200_000 - rng.random_range(0..1_200_000)),
            feet_cm: viewer
                .feet_cm
                .map(|axis| axis + rng.random_range(-18_000..18_000)),
            yaw: rng.random(),
            mode,
            is_crouched: rng.random(),
            profile: if rng.random() { rng.random() } else { 0 },
            base: None,
            pitch: 0,
            orientation: None,
        };
        let mut writer = SnapshotWriter::new(&mut out, &header(now_us, &viewer));
        let room_bytes = writer.room_bytes();
        assert!(writer.pose(3, None, &pose, ShortPose::of(&pose).as_ref()));
        short_ones += usize::from(room_bytes - writer.room_bytes() <= 13);
        let Some(Ok(Entry::Update {
            slot: 3,
            pose: read,
        })) = read_snapshot(&out).unwrap().1.next()
        else {
            panic!()
        };
        assert_eq!(
            Pose {
                velocity_cm_s: pose.velocity_cm_s,
                ..read
            },
            pose
        );
        assert!(
            (read.velocity() - pose.velocity())
                .abs()
                .cmple(Vec3::new(0.0501, 0.1001, 0.0501))
                .all()
        );
    }
    assert!(
        (3000..17_000).contains(&short_ones),
        "{short_ones} were short: both forms must come up"
    );
}

#[test]
fn a_snapshot_stops_at_the_size_of_a_packet() {
    let mut out = Vec::new();
    let pose = Pose::default();
    let mut writer = SnapshotWriter::new(&mut out, &header(0, &pose));
    let written = (0..=255)
        .take_while(|&slot| writer.pose(slot, Some(&announcing(u64::MAX)), &pose, None))
        .count();
    assert!(out.len() <= MAX_BODY_BYTES && out.len() > MAX_BODY_BYTES - 24);
    assert_eq!(
        read_snapshot(&out).unwrap().1.map(Result::unwrap).count(),
        written
    );
}

#[test]
fn the_slots_of_every_kind_of_entry_are_listed() {
    let mut out = Vec::new();
    let pose = Pose::default();
    let short = ShortPose::of(&pose);
    let mut writer = SnapshotWriter::new(&mut out, &header(0, &pose));
    writer.pose(5, None, &pose, short.as_ref());
    writer.remove(9);
    writer.pose(2, Some(&announcing(77)), &pose, short.as_ref());
    writer.pose(7, None, &pose, None);
    writer.pose(3, None, &pose, short.as_ref());
    let (_, entries) = read_snapshot(&out).unwrap();
    assert_eq!(Vec::from_iter(entries.slots()), [5, 9, 2, 7, 3]);
}

#[test]
fn moves_survive_whatever_their_values() {
    let mut rng = StdRng::seed_from_u64(2);
    let template = MovePacket::decode(&documented("moves")).unwrap();
    for count in (0..100).chain([MAX_MOVES_PER_PACKET, MAX_MOVES_PER_PACKET + 1]) {
        let random_move = |_| Move {
            number: rng.random(),
            end_us: rng.random(),
            duration_us: rng.random(),
            world_time_us: rng.random(),
            input: Input {
                direction: rng.random(),
                flags: rng.random(),
                yaw: rng.random(),
                pitch: 1,
                roll: 2,
            },
            contacts: Default::default(),
            view_lag: Default::default(),
        };
        let packet = MovePacket {
            moves: (0..count).map(random_move).collect(),
            ..template.clone()
        };
        let is_legal = (1..=MAX_MOVES_PER_PACKET).contains(&count);
        assert_eq!(
            MovePacket::decode(&packet.encode()).ok(),
            is_legal.then_some(packet)
        );
    }
}

#[test]
fn damaged_messages_are_refused_or_read_but_never_panic() {
    let mut rng = StdRng::seed_from_u64(3);
    let mut refused = 0;
    let samples = [documented("moves"), documented("snapshot")];
    for case in 0..100_000 {
        let mut bytes = samples[case % 2].clone();
        for _ in 0..rng.random_range(1..6) {
            let index = rng.random_range(0..bytes.len());
            bytes[index] = rng.random();
        }
        bytes.truncate(rng.random_range(0..2 * bytes.len()));
        refused += usize::from(MovePacket::decode(&bytes).is_err());
        refused +=
            read_snapshot(&bytes).map_or(1, |(_, entries)| entries.filter(Result::is_err).count());
    }
    assert!(refused > 100_000);
}

#[test]
fn input_is_rounded_finely_with_exact_ends() {
    assert_eq!(Input::towards(Vec3::NEG_Z).wish(), Vec3::NEG_Z);
    assert_eq!(Input::towards(Vec3::NAN).wish(), Vec3::ZERO);
    let wanted = Vec3::new(0.123_456, -0.5, 0.777);
    assert!((Input::towards(wanted).wish() - wanted).abs().max_element() < 1e-4);
}

#[test]
fn a_share_of_numbers_is_picked_evenly() {
    let picked = |share| {
        (0..100_000)
            .filter(|&number| is_sampled(number, share))
            .count()
    };
    assert_eq!([picked(0.0), picked(1.0)], [0, 100_000]);
    assert!((24_500..25_500).contains(&picked(0.25)));
}

#[test]
fn contacts_come_back_as_sent_and_a_blocker_that_stays_takes_five_bytes() {
    let blocker = |character, x_cm| throng_movement::OtherCapsule {
        character,
        feet_cm: [x_cm, 2, -900_000],
        profile: 3,
        is_crouched: false,
    };
    let meeting = |blockers: &[_]| Move {
        view_lag: ViewLag::between(0, 33_000),
        contacts: throng_movement::CharacterContacts {
            push: [-100, 7],
            blockers: std::array::from_fn(|nth| blockers.get(nth).copied()),
        },
        ..Move::default()
    };
    let moves = vec![
        meeting(&[blocker(u64::MAX, i32::MAX)]),
        meeting(&[blocker(5, 10), blocker(u64::MAX, i32::MIN)]),
        meeting(&[blocker(5, 20)]),
        meeting(&[]),
        Move::default(),
    ];
    let with_one = moves[2].bytes_after(&moves[1]);
    assert_eq!(with_one - moves[3].bytes_after(&moves[2]), 5 - 1);
    let packet = MovePacket {
        moves,
        ..MovePacket::decode(&documented("moves")).unwrap()
    };
    assert_eq!(MovePacket::decode(&packet.encode()), Ok(packet));
}

#[test]
fn an_orientation_comes_back_within_a_quarter_of_a_degree() {
    let mut rng = StdRng::seed_from_u64(1);
    for _ in 0..10_000 {
        let components = [(); 4].map(|()| rng.random_range(-1.0..1.0));
        let rotation = throng_movement::Quat::from_array(components).normalize();
        let error_rad = Orientation::new(rotation)
            .rotation()
            .angle_between(rotation);
        assert!(error_rad.to_degrees() < 0.25);
    }
}
