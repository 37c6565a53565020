//! These checks say what must hold for any bytes that reach a decoder. The fuzz targets and the
//! seeded tests both call them.

use bytes::{Bytes, BytesMut};
use rand::SeedableRng;
use rand::rngs::StdRng;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::{Arc, LazyLock};
use throng_authority::{
    Character, CharacterCommand, ContactHistory, InputTime, MoveStats, SpawnOptions, Unreadable,
};
use throng_client::{Client, Options};
use throng_collision::{Geometry, Mesh};
use throng_domain::{CharacterId, Duration, LoginId, WorldId, WorldTime};
use throng_movement::{Bounds, ContactRule, Input, LevelData, Rect, Rules, Vec3, World};
use throng_netcode::{
    Admission, Capacity, ClientMessage, Connection, Dialer, GatewayMessage, Incoming, Listener,
    MAX_BODY_BYTES, MAX_DATAGRAM_BYTES, MAX_MESSAGE_BYTES, TicketClaims, TicketKey, WebAccess,
};
use throng_protocol::{
    Anchor, Announcement, Coverage, Details, Header, MovePacket, Pose, ShortPose, SnapshotWriter,
};
use throng_web::{Outbox, websocket, webtransport};
use tokio::io::AsyncReadExt;
use tokio_util::codec::Decoder;
use wtransport::proto::datagram::Datagram;
use wtransport::proto::frame::{Frame, FrameKind};
use wtransport::proto::headers::Headers;
use wtransport::proto::session::SessionRequest;
use wtransport::proto::settings::Settings;

const PEER: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1));
const CAPACITY: Capacity = Capacity {
    for_logins: true,
    for_resumes: true,
    for_stranded_resumes: false,
};
const FRAME_US: u64 = 20_000;
/// Where the client's key lies in a ticket with one IPv4 address. The gateway's key follows it.
const CLIENT_KEY_AT: usize = 21 + 16 + 24 + 1024 + 8 + 7;
pub const LEVEL_FILES: [&str; 7] = [
    "a.level", "a.gltf", "a.glb", "a.obj", "a.png", "a.r16", "a.toml",
];

pub static BAKED: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut mesh = Mesh::default();
    mesh.push_box(Bounds {
        min: Vec3::new(-50.0, -1.0, -50.0),
        max: Vec3::new(50.0, 0.0, 50.0),
    });
    mesh.push_box(Bounds {
        min: Vec3::X,
        max: Vec3::new(2.0, 0.4, 2.0),
    });
    let geometry = Geometry {
        meshes: vec![mesh],
        terrains: vec![],
    };
    LevelData {
        spawn_points: vec![Vec3::Y * 0.02],
        kill_height_m: -20.0,
        geometry,
        ..LevelData::default()
    }
    .bake()
});
static WORLD: LazyLock<Arc<World>> = LazyLock::new(|| Arc::new(World::load(&BAKED).unwrap()));
static SOLID_WORLD: LazyLock<World> = LazyLock::new(|| {
    let mut level = LevelData::from_baked(&BAKED).unwrap();
    level.rules.movement.contact = ContactRule::Block;
    World::load(&level.bake()).unwrap()
});
pub static TICKET: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let claims = TicketClaims {
        admission: Admission::default(),
        gateways: vec![PEER],
        issued_unix_s: 0,
        expires_unix_s: 60,
        timeout_s: 10,
    };
    TicketKey::from([1; 32])
        .issue(&claims, &mut StdRng::seed_from_u64(1))
        .unwrap()
});

/// Splits one input into messages, each a length byte and then that many bytes. Gives each message
/// with its time, one frame after the last.
fn messages(mut data: &[u8]) -> impl Iterator<Item = (u64, &[u8])> {
    let next = move || {
        let length = usize::from(*data.split_off_first()?);
        data.split_off(..length.min(data.len()))
    };
    (1..=64)
        .map(|frame| frame * FRAME_US)
        .zip(std::iter::from_fn(next))
}

fn listener() -> Listener {
    Listener::new(vec![[1; 32].into()], PEER, [0; 32])
}

/// A payload packet under the key at `key_at` in the ticket.
fn sealed(key_at: usize, sequence: u64, payload: &[u8]) -> Vec<u8> {
    const PREFIX: u8 = 0x85;
    let key = UnboundKey::new(&CHACHA20_POLY1305, &TICKET[key_at..][..32]).unwrap();
    let sequence = sequence.to_le_bytes();
    let nonce = Nonce::try_assume_unique_for_key(&[&[0; 4], &sequence[..]].concat()).unwrap();
    let associated = Aad::from([&TICKET[..21], &[PREFIX]].concat());
    let mut body = payload.to_vec();
    LessSafeKey::new(key)
        .seal_in_place_append_tag(nonce, associated, &mut body)
        .unwrap();
    [&[PREFIX], &sequence[..], &body].concat()
}

/// A client that has said hello, and the gateway's end of its connection.
fn connected(options: &Options) -> (Client, Connection) {
    let mut client = Client::new(WORLD.clone(), &TICKET, 0, options).unwrap();
    let mut listener = listener();
    let mut gateway = None;
    while gateway.is_none() {
        let mut up = Vec::new();
        let mut down = Vec::new();
        client.update(0, Input::default(), &mut |_, datagram| {
            up = datagram.to_vec()
        });
        gateway = listener
            .receive(0, PEER, &mut up, CAPACITY, &mut |_, datagram| {
                down = datagram.to_vec()
            })
            .unwrap();
        client.receive(0, PEER, &mut down, &mut |_, _| ()).unwrap();
    }
    let (mut gateway, _) = gateway.unwrap();
    gateway
        .queue_message(&GatewayMessage::ResumeTicket(TICKET[..1200].to_vec()).encode())
        .unwrap();
    gateway.poll(0, &mut |_, datagram| {
        client
            .receive(0, PEER, &mut datagram.to_vec(), &mut |_, _| ())
            .unwrap()
    });
    (client, gateway)
}

/// Checks a datagram that anyone can send, and bytes that a game might take for a ticket.
pub fn datagram(data: &[u8]) {
    _ = listener().receive(0, PEER, &mut data.to_vec(), CAPACITY, &mut |_, reply| {
        assert!(reply.len() < data.len())
    });
    assert!(!matches!(
        Dialer::new(0, &TICKET)
            .unwrap()
            .receive(0, PEER, &mut data.to_vec()),
        Ok(Some(_))
    ));
    if let Ok(mut dialer) = Dialer::new(0, data) {
        for &gateway in dialer.gateways() {
            let access = WebAccess::in_ticket(data, gateway).unwrap_or_default();
            assert!(32 * access.certificate_hashes.len() < data.len());
        }
        _ = dialer.poll(0, &mut |_, request| {
            assert!(request.len() <= MAX_BODY_BYTES)
        });
    }
}

pub const WEBSOCKET_REQUEST: &[u8] = b"GET / HTTP/1.1\r\nHost: a\r\nUpgrade: websocket\r\n\
    Connection: Upgrade\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n";

/// Checks a WebSocket listener against bytes in place of the HTTP request, and then after a good one.
pub fn websocket(data: &[u8]) {
    let serve = async |request: &[u8], frames: &[u8]| {
        let stream = tokio::io::join(request.chain(frames), tokio::io::sink());
        let socket = websocket::accept(stream).await.ok()?;
        let deliver = async |packet: Bytes| assert!(packet.len() <= MAX_DATAGRAM_BYTES);
        _ = websocket::carry(socket, &Outbox::default(), deliver).await;
        Some(())
    };
    let runtime = tokio::runtime::Builder::new_current_thread()
        .build()
        .unwrap();
    runtime.block_on(serve(data, &[]));
    assert!(runtime.block_on(serve(WEBSOCKET_REQUEST, data)).is_some());
}

/// Checks the decoders that a WebTransport session has above QUIC: those of its stream of packets,
/// its datagrams, and HTTP/3's frames, settings and headers.
pub fn webtransport(data: &[u8]) {
    let packets = |chunk_bytes: usize| {
        let mut codec = webtransport::stream_codec();
        let mut unread = BytesMut::new();
        let mut packets = Vec::new();
        for chunk in data.chunks(chunk_bytes) {
            unread.extend(chunk);
            loop {
                match codec.decode(&mut unread) {
                    Ok(Some(packet)) => packets.push(packet),
                    Ok(None) => break,
                    Err(_) => return packets,
                }
            }
            assert!(unread.len() < 2 + MAX_DATAGRAM_BYTES);
        }
        packets
    };
    assert_eq!(packets(7), packets(usize::MAX));

    if let Ok(datagram) = Datagram::read(data) {
        assert!(datagram.payload().len() < data.len());
    }
    let mut rest = data;
    while let Ok(Some(frame)) = Frame::read(&mut rest) {
        match frame.kind() {
            FrameKind::Settings => drop(Settings::with_frame(&frame)),
            FrameKind::Headers => drop(Headers::with_frame(&frame).map(SessionRequest::try_from)),
            _ => {}
        }
    }
}

/// Checks a gateway against the payloads of an authenticated client.
pub fn control(data: &[u8]) {
    let (_, mut gateway) = connected(&Options::default());
    for (now_us, payload) in messages(data) {
        let mut datagram = sealed(CLIENT_KEY_AT, now_us, payload);
        match gateway.receive(now_us, &mut datagram, &mut |_, _| ()) {
            Ok(Incoming::Messages(messages)) => {
                for message in messages {
                    assert!(message.len() <= MAX_MESSAGE_BYTES);
                    if let Some(read) = ClientMessage::decode(&message) {
                        assert_eq!(ClientMessage::decode(&read.encode()), Some(read));
                    }
                }
            }
            Err(dropped) => assert_eq!(dropped.label(), "malformed"),
            Ok(_) => {}
        }
        gateway.poll(now_us, &mut |_, _| ());
    }
}

fn attach(saved: &[u8], spawn: &[u8]) -> Result<Character, Unreadable> {
    Character::attach(
        &WORLD,
        CharacterId(1),
        LoginId(1),
        saved,
        spawn,
        WorldTime::ZERO,
    )
}

pub fn character() -> Character {
    attach(
        &[],
        &SpawnOptions::default().encode(&Default::default()).concat(),
    )
    .unwrap()
}

fn input_time(now_us: u64) -> InputTime {
    InputTime {
        session_time: Duration::from_micros(now_us),
        now: WorldTime::from_micros(now_us),
        answer_delay: Duration::ZERO,
    }
}

/// Whatever a client claims, its character moves no faster than its time allows.
pub fn moves(data: &[u8]) {
    moves_within(&WORLD, None, 6.0, data);
    // A zone that has just started takes every blocker and every push on trust.
    let history = ContactHistory::new(Rect::at([0.0; 2]).grown(50.0));
    moves_within(&SOLID_WORLD, Some(&history), 6.0 + 2.0, data);
}

fn moves_within(world: &World, others: Option<&ContactHistory>, most_m_s: f64, data: &[u8]) {
    let mut character = character();
    for (now_us, bytes) in messages(data) {
        let Ok(packet) = MovePacket::decode(bytes) else {
            continue;
        };
        assert_eq!(MovePacket::decode(&packet.encode()).as_ref(), Ok(&packet));
        character.receive_moves(
            world,
            &packet,
            others,
            input_time(now_us),
            &mut MoveStats::default(),
        );
        let most_m = most_m_s * (0.5 + 1.01 * now_us as f64 / 1e6);
        assert!(
            character.state().feet.with_y(0.0).length() <= most_m,
            "it reached {}",
            character.state().feet
        );
    }
}

/// Checks a client against the payloads of a gateway.
pub fn snapshot(data: &[u8]) {
    let (mut client, _) = connected(&Options::default());
    for (now_us, payload) in messages(data) {
        let mut datagram = sealed(CLIENT_KEY_AT + 32, (1 << 62) + now_us, payload);
        _ = client.receive(now_us, PEER, &mut datagram, &mut |_, _| ());
        client.update(now_us, Input::towards(Vec3::X), &mut |_, _| ());
        assert!(client.drawn_feet().is_none_or(Vec3::is_finite));
        assert!(client.proxies().all(|(_, proxy)| proxy.feet().is_finite()));
    }
}

/// A snapshot that spawns the character, and announces 50 others from `first_slot` on.
fn crowded_snapshot(sequence: u16, first_slot: u8) -> Vec<u8> {
    let mut character = character();
    let pose = Pose::of(character.state(), &WORLD);
    let header = Header {
        view: 1,
        sequence,
        coverage: Coverage::Complete,
        anchor: Anchor::new(0, &pose),
        reply: character.reply(&WORLD, WorldTime::ZERO),
        effects: vec![],
    };
    let mut snapshot = Vec::new();
    let mut writer = SnapshotWriter::new(&mut snapshot, &header);
    // They are too far to be simulated, which would take most of the time.
    let pose = Pose {
        feet_cm: [9000, 0, 0],
        ..pose
    };
    for slot in first_slot..first_slot + 50 {
        let announcement = Announcement {
            character: slot.into(),
            attributes_checksum: None,
        };
        let details = Details {
            announcement: Some(announcement),
            ..Details::default()
        };
        writer.pose(slot, Some(&details), &pose, ShortPose::of(&pose).as_ref());
    }
    snapshot
}

/// Checks a client in a crowd against pages, and the snapshots between them. Returns the most far
/// proxies that it has had.
pub fn pages(data: &[u8]) -> usize {
    const MAX_VISIBLE: u16 = 260;
    static CROWD: LazyLock<[Vec<u8>; 5]> =
        LazyLock::new(|| [0, 1, 2, 3, 4].map(|nth| crowded_snapshot(nth.into(), 50 * nth)));
    let mut options = Options::default();
    options.simulation_distance_m = 50.0;
    let (mut client, mut gateway) = connected(&options);
    let limits = GatewayMessage::Pages {
        max_visible: MAX_VISIBLE,
        view_radius_m: 100.0,
    };
    gateway.queue_message(&limits.encode()).unwrap();
    let deliver = &mut |_, datagram: &[u8]| {
        _ = client.receive(0, PEER, &mut datagram.to_vec(), &mut |_, _| ());
    };
    gateway.poll(0, deliver);
    for snapshot in &*CROWD {
        gateway.send_unreliable(0, snapshot, deliver);
    }
    client.update(0, Input::default(), &mut |_, _| ());

    let mut most_far = 0;
    for (frame_us, payload) in messages(data) {
        // The time must pass in which characters are shown and dropped.
        let now_us = 8 * frame_us;
        let mut datagram = sealed(CLIENT_KEY_AT + 32, (1 << 62) + now_us, payload);
        _ = client.receive(now_us, PEER, &mut datagram, &mut |_, _| ());
        client.update(now_us, Input::default(), &mut |_, _| ());
        let far = || client.proxies().filter(|(_, proxy)| proxy.is_far());
        for (character, proxy) in far() {
            assert!(proxy.feet().is_finite());
            assert!(client.proxy(character).is_some_and(|it| it.is_far()));
        }
        most_far = most_far.max(far().count());
    }
    most_far
}

/// Checks the bytes that servers send each other, and read from the store.
pub fn record(data: &[u8]) {
    if let Ok(character) = attach(data, data) {
        let mut saved = Vec::new();
        character.save(&mut saved);
        assert!(attach(&saved, &[]).is_ok());
    }
    if let Ok(Some(command)) = CharacterCommand::decode(data, WORLD.names()) {
        let mut character = character();
        let stats = &mut MoveStats::default();
        _ = character.apply_command(&WORLD, &command, input_time(0), stats);
        character.force_update_if_due(&WORLD, input_time(3_000_000), stats);
        assert!(
            (character.world() != WorldId::MAIN || WORLD.is_in_bounds(character.state().feet))
                && character.state().velocity.is_finite()
        );
    }
    if let Ok(pose) = Pose::decode(data) {
        let mut again = Vec::new();
        pose.encode(&mut again);
        assert_eq!(Pose::decode(&again), Ok(pose));
    }
}

/// The first byte chooses among [`LEVEL_FILES`]. Whatever is imported must also load.
pub fn level(data: &[u8]) {
    let Some((&kind, bytes)) = data.split_first() else {
        return;
    };
    // A file may name others, and only those of this folder are to be read.
    let name = LEVEL_FILES[usize::from(kind) % LEVEL_FILES.len()];
    let leads_out = |pair: &[u8]| matches!(pair, b".." | [b'"' | b'\'', b'/' | b'%' | b'\\']);
    if matches!(name, "a.gltf" | "a.glb" | "a.toml") && bytes.windows(2).any(leads_out) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    std::fs::write(
        folder.path().join("floor.obj"),
        "v 0 0 0\nv 0 0 9\nv 9 0 0\nf 1 2 3\n",
    )
    .unwrap();
    if let Ok(import) = throng_level::import(&path, Rules::default()) {
        assert!(import.report.triangles > 0 && import.report.area_m2.is_finite());
        assert!(
            !import.level_data.custom_modes.is_empty()
                || World::load(&import.level_data.bake()).is_ok()
        );
    }
}
