//! These tests run the fuzz targets' checks on good inputs with seeded damage.
//! `THRONG_FUZZ_CORPUS` names a folder in which to save the good inputs.

#[allow(unreachable_pub, reason = "it is also the root of the fuzz crate")]
#[path = "../../../fuzz/checks.rs"]
mod checks;

use rand::rngs::SmallRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use std::path::PathBuf;
use throng_authority::{CarrierPose, CharacterCommand, SpawnOptions};
use throng_domain::WorldTime;
use throng_movement::{Effect, Influence, InfluenceKind, Mode, Source, State, Vec3, World};
use throng_netcode::{
    ClientMessage, Dialer, GatewayMessage, PageUpdate, Roster, WebAccess, list_web_access,
};
use throng_protocol::{
    Anchor, Announcement, Details, Header, MovePacket, Pose, Reply, Seat, SnapshotWriter, Status,
};

/// Runs `check` on each sample, and then on `rounds` damaged copies of them.
fn survives(name: &str, check: fn(&[u8]), rounds: usize, samples: &[Vec<u8>]) {
    if let Some(folder) =
        std::env::var_os("THRONG_FUZZ_CORPUS").map(|root| PathBuf::from(root).join(name))
    {
        std::fs::create_dir_all(&folder).unwrap();
        for (nth, bytes) in samples.iter().enumerate() {
            std::fs::write(folder.join(nth.to_string()), bytes).unwrap();
        }
    }
    let mut rng = SmallRng::seed_from_u64(1);
    for sample in samples {
        check(sample);
    }
    for _ in 0..rounds {
        let mut bytes = samples.choose(&mut rng).unwrap().clone();
        for _ in 0..rng.random_range(1..5) {
            let at = rng.random_range(0..bytes.len());
            match rng.random_range(0..8) {
                0 => bytes.truncate(at + 1),
                1 => {
                    bytes.splice(at..at, [0xff; 4]);
                }
                2 | 3 => bytes[at] ^= 1 << rng.random_range(0..8),
                _ => bytes[at] = rng.random(),
            }
        }
        check(&bytes);
    }
}

/// Puts its length before each message, as the fuzz targets expect.
fn joined(messages: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    messages
        .into_iter()
        .flat_map(|bytes| [vec![u8::try_from(bytes.len()).unwrap()], bytes].concat())
        .collect()
}

/// An example from the protocol's page.
fn documented(name: &str) -> Vec<u8> {
    let block = include_str!("../../../docs/protocol.md")
        .split_once(&format!("```text {name}"))
        .unwrap()
        .1;
    let lines = block
        .lines()
        .take_while(|line| *line != "```")
        .flat_map(|line| line.split('#').next());
    hex::decode(lines.collect::<String>().replace(' ', "")).unwrap()
}

#[test]
fn handshakes_and_tickets() {
    let mut request = Vec::new();
    Dialer::new(0, &checks::TICKET)
        .unwrap()
        .poll(0, &mut |_, datagram| request = datagram.to_vec())
        .unwrap();
    let mut for_browsers = checks::TICKET.clone();
    let access = WebAccess {
        webtransport_url: "https://{ip}:2".into(),
        websocket_url: "ws://{ip}:1".into(),
        certificate_hashes: vec![[3; 32]; 20],
    };
    let directory = [(([127, 0, 0, 1], 1).into(), access)].into();
    list_web_access(&mut for_browsers, &directory);
    survives(
        "datagram",
        checks::datagram,
        3000,
        &[
            request,
            checks::TICKET.clone(),
            for_browsers,
            vec![0x13; 326],
            vec![0x14; 26],
        ],
    );
}

#[test]
fn websocket_requests_and_frames() {
    // Each has a mask of zeros: a packet, a ping, a packet in two fragments, and a close.
    let frames = [
        &[0x82, 0x83, 0, 0, 0, 0, 1, 2, 3][..],
        &[0x89, 0x81, 0, 0, 0, 0, 4],
        &[0x02, 0xfe, 0, 200, 0, 0, 0, 0],
        &[5; 200],
        &[0x80, 0x81, 0, 0, 0, 0, 6],
        &[0x88, 0x82, 0, 0, 0, 0, 0x03, 0xe8],
    ];
    let samples = [checks::WEBSOCKET_REQUEST.to_vec(), frames.concat()];
    survives("websocket", checks::websocket, 2000, &samples);
}

#[test]
fn webtransport_streams_and_http3_frames() {
    use wtransport::proto::{session::SessionRequest, settings::Settings};
    let request = SessionRequest::new("https://game.example:7443/path").unwrap();
    let settings = Settings::builder().enable_webtransport().build();
    let mut frames = Vec::new();
    for frame in [
        settings.generate_frame(),
        request.headers().generate_frame(),
    ] {
        frame.write(&mut frames).unwrap();
    }
    let packets = [&[3, 0, 1, 2, 3][..], &[0xb0, 4], &[7; 1200]].concat();
    let overlong_integer = [&[0x01, 14, 0, 0, 0xff][..], &[0x80; 10], &[1]].concat();
    let samples = [frames, packets, overlong_integer];
    survives("webtransport", checks::webtransport, 3000, &samples);
}

#[test]
fn control_messages() {
    let resume = ClientMessage::Resume {
        version: 1,
        world_hash: 2,
        unanswered: vec![3; 20],
    }
    .encode();
    let fragments = [
        [&[2, 1, 0], &resume[9..]].concat(),
        [&[1, 0, 0], &resume[..9]].concat(),
        vec![3, 1, 0, 2, 0, 0, 0],
    ];
    let page_request = vec![9, 1, 0, 0x80, 0x40, 1, 5, 3, 1, 20];
    let samples = [joined(fragments), joined([page_request])];
    survives("control", checks::control, 2000, &samples);
}

#[test]
fn move_packets() {
    let mut packet = MovePacket {
        correction: 1,
        ..MovePacket::decode(&documented("moves")).unwrap()
    };
    for next in &mut packet.moves {
        next.contacts.push = [40, -40];
        next.contacts.blockers[0] = Some(throng_movement::OtherCapsule {
            character: 2,
            feet_cm: [70, 2, 0],
            profile: 0,
            is_crouched: false,
        });
    }
    let later = |_| {
        for next in &mut packet.moves {
            next.number = next.number.wrapping_add(3);
            next.end_us = next.end_us.wrapping_add(200_000);
        }
        packet.encode()
    };
    survives("moves", checks::moves, 3000, &[joined((0..8).map(later))]);
}

#[test]
fn snapshots() {
    let world = World::load(&checks::BAKED).unwrap();
    let mut character = checks::character();
    let pose = Pose::of(character.state(), &world);
    let snapshot = |sequence| {
        let reply = character.reply(&world, WorldTime::ZERO);
        let anchor = Anchor::new(0, &pose);
        let mut out = Vec::new();
        let header = Header {
            view: 1,
            sequence,
            coverage: throng_protocol::Coverage::Complete,
            anchor,
            reply,
            effects: vec![],
        };
        let details = Details {
            announcement: Some(Announcement {
                character: 9,
                attributes_checksum: Some(1),
            }),
            pitch: Some(-9),
            status: Some(Status::default()),
        };
        let mut writer = SnapshotWriter::new(&mut out, &header);
        writer.pose(3, Some(&details), &pose, None);
        writer.fragment(3, &[1, 1, 97, 1, 98], 0);
        [vec![0], out].concat()
    };
    let rest = [
        [vec![0], documented("snapshot")].concat(),
        [vec![2, 2, 0], GatewayMessage::GoElsewhere.encode()].concat(),
    ];
    survives(
        "snapshot",
        checks::snapshot,
        2000,
        &[joined((0..3).map(snapshot).chain(rest))],
    );
}

#[test]
fn a_correction_with_nonsense_in_it_leaves_the_player_at_a_finite_place() {
    let world = World::load(&checks::BAKED).unwrap();
    let damages: [fn(&mut State); 4] = [
        |state| state.feet.y = f64::NAN,
        |state| state.feet.x = f64::INFINITY,
        |state| state.velocity.z = f64::NAN,
        |state| {
            state.mode = Mode::Walking;
            state.footing.normal = Vec3::ZERO;
        },
    ];
    for damage in damages {
        let mut character = checks::character();
        let Reply::Correction(mut spawn) = character.reply(&world, WorldTime::ZERO) else {
            panic!("a session starts with a correction");
        };
        damage(&mut spawn.state);
        let header = Header {
            view: 1,
            sequence: 0,
            coverage: throng_protocol::Coverage::Complete,
            anchor: Anchor::new(0, &Pose::of(character.state(), &world)),
            reply: Reply::Correction(spawn),
            effects: vec![],
        };
        let mut snapshot = Vec::new();
        SnapshotWriter::new(&mut snapshot, &header);
        let payload = [vec![0], snapshot].concat();
        // Each repeat is one more frame, after which the check looks at the player.
        checks::snapshot(&joined(vec![payload; 4]));
    }
}

#[test]
fn pages() {
    let datagram = |sequence: u8, update: &[u8]| [&[10, 1, sequence, 0, 0], update].concat();
    let update = |edition, roster| {
        let poses = &[0, 0, 1, 0x45, 32, 128, 32, 0, 48, 0, 64];
        PageUpdate {
            page: 3,
            edition,
            roster,
            poses,
        }
        .encode()
    };
    // Twenty more, of whom the first are near ones too; an animation, a move and a logout.
    let assignments = Vec::from_iter((6..26).flat_map(|slot| [slot, 240 + slot / 2, 1, 2, slot]));
    let changes = [0x45, 9, 1, 0, 0, 0, 0x86, 0xc7];
    let messages = [
        datagram(1, &documented("page")),
        datagram(2, &update(8, Roster::Changes(vec![&assignments]))),
        datagram(3, &update(9, Roster::Changes(vec![&assignments, &changes]))),
        [vec![0], documented("snapshot")].concat(),
        datagram(4, &update(0, Roster::Closed)),
    ];
    let sample = joined(messages);
    assert_eq!(checks::pages(&sample), 1);
    survives("pages", |data| _ = checks::pages(data), 1000, &[sample]);
}

#[test]
fn records_commands_and_ghosts() {
    let mut record = Vec::new();
    let mut pose = Vec::new();
    let character = checks::character();
    character.save(&mut record);
    Pose::of(character.state(), &World::load(&checks::BAKED).unwrap()).encode(&mut pose);
    let kind = InfluenceKind::Override {
        source: Source::JumpArc {
            offset: Vec3::X,
            height_m: 2.0,
        },
        priority: 1,
    };
    let command = CharacterCommand::Affect {
        effect: Effect::Begin(Influence {
            key: 1,
            duration_us: 500_000,
            kind,
        }),
        lead_us: 0,
    };
    survives(
        "record",
        checks::record,
        5000,
        &[
            record,
            pose,
            command.encode(&Default::default()),
            SpawnOptions::default().encode(&Default::default()).concat(),
        ],
    );
}

#[test]
fn a_seat_out_of_bounds_leaves_the_character_in_bounds() {
    for feet in [Vec3::NAN, Vec3::X * 1e58, Vec3::NEG_Y * 1e6] {
        let carrier = CarrierPose {
            feet,
            yaw: 0,
            radius_m: 1.0,
        };
        let sit = CharacterCommand::Sit(Seat::new(2, Vec3::Y), Default::default(), carrier);
        checks::record(&sit.encode(&Default::default()));
    }
}

#[test]
fn level_files() {
    let gltf = r#"{"asset":{"version":"2.0"},"scenes":[{"nodes":[0]}],"nodes":[{"mesh":0,"scale":[9,1,9],"children":[1]},{}],
        "meshes":[{"primitives":[{"attributes":{"POSITION":0},"mode":4}]}],"bufferViews":[{"buffer":0,"byteLength":36}],
        "accessors":[{"bufferView":0,"componentType":5126,"type":"VEC3","count":3}],"buffers":[{"byteLength":36,
        "uri":"data:application/octet-stream;base64,AAAAAAAAAAAAAAAAAAAAAAAAAAAAAIA/AACAPwAAAAAAAAAA"}]}"#;
    let json = format!("{gltf:<width$}", width = gltf.len().next_multiple_of(4));
    let [whole, chunk] = [20 + json.len() as u32, json.len() as u32].map(u32::to_le_bytes);
    let glb = [
        b"glTF",
        &2u32.to_le_bytes(),
        &whole,
        &chunk,
        b"JSON",
        json.as_bytes(),
    ]
    .concat();
    let obj = "o Floor\nv 0 0 0\nv 0 0 9\nv 4 0 4\nv 9 0 0\nv 1 0 1\nf 1 2 3/1 -2 5\n";
    let mut png = Vec::new();
    png::Encoder::new(&mut png, 4, 4)
        .write_header()
        .unwrap()
        .write_image_data(&[9; 16])
        .unwrap();
    let world = "version = 1\n[[models]]\nfile = \"floor.obj\"\nscale = 2.5\n[[platforms]]\nsize_m = [4, 1, 4]\nwaypoints = [[1, 0, 1]]\n";
    let files: [&[u8]; checks::LEVEL_FILES.len()] = [
        &checks::BAKED,
        gltf.as_bytes(),
        &glb,
        obj.as_bytes(),
        &png,
        &[7; 32],
        world.as_bytes(),
    ];
    survives(
        "level",
        checks::level,
        1500,
        &(0..)
            .zip(files)
            .map(|(kind, bytes)| [&[kind], bytes].concat())
            .collect::<Vec<_>>(),
    );
}
