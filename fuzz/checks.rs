//! What must hold for any bytes that reach a decoder. The fuzz targets and the seeded tests both call these.

use rand::SeedableRng;
use rand::rngs::StdRng;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use std::net::{Ipv4Addr, SocketAddr, SocketAddrV4};
use std::sync::{Arc, LazyLock};
use throng_authority::{Arrival, Character, Moment, Order, Tally};
use throng_client::{Client, Options};
use throng_collision::{Geometry, Mesh};
use throng_movement::{LevelData, Bounds, Input, Rules, Vec3, World};
use throng_netcode::{
    Admission, ClientMessage, Connection, Dialer, GatewayMessage, Incoming, Listener,
    MAX_BODY_BYTES, MAX_MESSAGE_BYTES, Capacity, TicketClaims, TicketKey,
};
use throng_protocol::{MovePacket, Pose};

const PEER: SocketAddr = SocketAddr::V4(SocketAddrV4::new(Ipv4Addr::LOCALHOST, 1));
const ROOM: Capacity = Capacity {
    for_logins: true,
    for_resumes: true,
};
const FRAME_US: u64 = 20_000;
/// Where the client's key lies in a ticket with one IPv4 address. The gateway's follows it.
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
pub static TICKET: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let terms = TicketClaims {
        admission: Admission::default(),
        gateways: vec![PEER],
        issued_unix_s: 0,
        expires_unix_s: 60,
        timeout_s: 10,
    };
    TicketKey::from([1; 32])
        .issue(&terms, &mut StdRng::seed_from_u64(1))
        .unwrap()
});

/// Several messages in one input: each is its length in one byte, and then its bytes.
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
    let (key, sequence) = (
        UnboundKey::new(&CHACHA20_POLY1305, &TICKET[key_at..][..32]).unwrap(),
        sequence.to_le_bytes(),
    );
    let nonce = Nonce::try_assume_unique_for_key(&[&[0; 4], &sequence[..]].concat()).unwrap();
    let (associated, mut body) = (
        Aad::from([&TICKET[..21], &[PREFIX]].concat()),
        payload.to_vec(),
    );
    LessSafeKey::new(key)
        .seal_in_place_append_tag(nonce, associated, &mut body)
        .unwrap();
    [&[PREFIX], &sequence[..], &body].concat()
}

/// A client that has said hello, and the gateway's end of its connection.
fn connected() -> (Client, Connection) {
    let (mut client, mut listener) = (
        Client::new(WORLD.clone(), &TICKET, 0, &Options::default()).unwrap(),
        listener(),
    );
    let mut gateway = None;
    while gateway.is_none() {
        let (mut up, mut down) = (Vec::new(), Vec::new());
        client.update(0, Input::default(), &mut |_, datagram| {
            up = datagram.to_vec()
        });
        gateway = listener
            .receive(0, PEER, &mut up, ROOM, &mut |_, datagram| {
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

/// What anyone can send, and what a game might take for a ticket.
pub fn datagram(data: &[u8]) {
    _ = listener().receive(0, PEER, &mut data.to_vec(), ROOM, &mut |_, reply| {
        assert!(reply.len() < data.len())
    });
    assert!(!matches!(
        Dialer::new(0, &TICKET)
            .unwrap()
            .receive(0, PEER, &mut data.to_vec()),
        Ok(Some(_))
    ));
    if let Ok(mut dialer) = Dialer::new(0, data) {
        _ = dialer.poll(0, &mut |_, request| {
            assert!(request.len() <= MAX_BODY_BYTES)
        });
    }
}

/// An authenticated client's payloads.
pub fn control(data: &[u8]) {
    let (_, mut gateway) = connected();
    for (now_us, payload) in messages(data) {
        let mut datagram = sealed(CLIENT_KEY_AT, now_us, payload);
        match gateway.receive(now_us, &mut datagram, &mut |_, _| ()) {
            Ok(Incoming::Messages(messages)) => {
                for message in messages {
                    assert!(message.len() <= MAX_MESSAGE_BYTES);
                    ClientMessage::decode(&message).inspect(|read| {
                        assert_eq!(ClientMessage::decode(&read.encode()).as_ref(), Some(read))
                    });
                }
            }
            Err(dropped) => assert_eq!(dropped.label(), "malformed"),
            Ok(_) => {}
        }
        gateway.poll(now_us, &mut |_, _| ());
    }
}

pub fn character() -> Character {
    Character::attach(&WORLD, 1, 1, &[], &Arrival::default().encode(), 0).unwrap()
}

fn moment(now_us: u64) -> Moment {
    Moment {
        session_us: now_us,
        world_us: now_us,
        answer_us: 0,
    }
}

/// Whatever a client claims, its character moves no faster than its time allows.
pub fn moves(data: &[u8]) {
    let mut character = character();
    for (now_us, packet) in
        messages(data).filter_map(|(now_us, bytes)| Some((now_us, MovePacket::decode(bytes).ok()?)))
    {
        assert_eq!(MovePacket::decode(&packet.encode()).as_ref(), Ok(&packet));
        character.receive(&WORLD, &packet, moment(now_us), &mut Tally::default());
        let most_m = 6.0 * (0.5 + 1.01 * now_us as f64 / 1e6);
        assert!(
            character.state().feet.with_y(0.0).length() <= most_m,
            "it reached {}",
            character.state().feet
        );
    }
}

/// A gateway's payloads.
pub fn snapshot(data: &[u8]) {
    let (mut client, _) = connected();
    for (now_us, payload) in messages(data) {
        let mut datagram = sealed(CLIENT_KEY_AT + 32, (1 << 62) + now_us, payload);
        _ = client.receive(now_us, PEER, &mut datagram, &mut |_, _| ());
        client.update(now_us, Input::towards(Vec3::X), &mut |_, _| ());
        assert!(client.proxies().all(|(_, proxy)| proxy.feet().is_finite()));
    }
}

/// What servers send each other, and read from the store.
pub fn record(data: &[u8]) {
    if let Ok(character) = Character::attach(&WORLD, 1, 1, data, data, 0) {
        let mut saved = Vec::new();
        character.save(&mut saved);
        assert!(Character::attach(&WORLD, 1, 1, &saved, &[], 0).is_ok());
    }
    if let Ok(order) = Order::decode(data) {
        let (mut character, tally) = (character(), &mut Tally::default());
        _ = character.obey(&WORLD, &order, moment(0), tally);
        character.wait(&WORLD, moment(3_000_000), tally);
        assert!(
            (character.world() != 0 || WORLD.is_in_bounds(character.state().feet))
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
    let (Some((&kind, bytes)), folder) = (data.split_first(), tempfile::tempdir().unwrap()) else {
        return;
    };
    // A file may name others, and only those of this folder are to be read.
    let name = LEVEL_FILES[usize::from(kind) % LEVEL_FILES.len()];
    let leads_out = |pair: &[u8]| matches!(pair, b".." | [b'"' | b'\'', b'/' | b'%' | b'\\']);
    if matches!(name, "a.gltf" | "a.glb" | "a.toml") && bytes.windows(2).any(leads_out) {
        return;
    }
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
