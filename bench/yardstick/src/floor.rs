//! The `floor` benchmark times each piece of work that no server can avoid, and sums them per
//! player-second.

use crate::crowd::{self, Crowd, Grid, MOVE_HZ, NEAR_M, TICK_HZ, VISIBLE};
use crate::level::Level;
use crate::measure::{Meter, round};
use crate::options::Options;
use crate::walker;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce, UnboundKey};
use serde_json::{Map, Value, json};
use std::{hint::black_box, io, net::UdpSocket, thread, time::Duration};

pub const SNAPSHOT_BYTES: usize = 600;
pub const INPUT_BYTES: usize = 80;
/// Operations between two reads of the clock; also the number of client sockets.
const BATCH: usize = 64;
const BATCHES: usize = 2000;

pub fn socket() -> io::Result<UdpSocket> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_read_timeout(Some(Duration::from_secs(2)))?;
    Ok(socket)
}

/// A server socket's cost to send and to receive. The datagram is always waiting, so nobody sleeps.
fn udp_us(bytes: usize) -> io::Result<(f64, f64)> {
    let server = socket()?;
    let server_address = server.local_addr()?;
    let clients = (0..BATCH)
        .map(|_| socket())
        .collect::<io::Result<Vec<_>>>()?;
    let addresses = clients
        .iter()
        .map(UdpSocket::local_addr)
        .collect::<io::Result<Vec<_>>>()?;
    let mut send = Meter::default();
    let mut receive = Meter::default();
    let mut buffer = [0; 1200];
    for _ in 0..BATCHES {
        send.time(|| {
            addresses
                .iter()
                .try_for_each(|to| server.send_to(&buffer[..bytes], to).map(drop))
        })?;
        for client in &clients {
            assert_eq!(client.recv(&mut buffer)?, bytes);
            client.send_to(&buffer[..bytes], server_address)?;
        }
        receive.time(|| (0..BATCH).try_for_each(|_| server.recv_from(&mut buffer).map(drop)))?;
    }
    Ok((
        send.us_per(BATCH * BATCHES),
        receive.us_per(BATCH * BATCHES),
    ))
}

/// The opposite case to [`udp_us`]: one side's cost to sleep, wake for a datagram and answer a
/// sleeping peer.
fn udp_ping_pong_us() -> io::Result<f64> {
    const TRIPS: usize = 10_000;
    let near = socket()?;
    let far = socket()?;
    near.connect(far.local_addr()?)?;
    far.connect(near.local_addr()?)?;
    let echo = |socket: &UdpSocket| {
        let mut buffer = [0; INPUT_BYTES];
        (0..TRIPS).try_for_each(|_| {
            socket
                .recv(&mut buffer)
                .and_then(|_| socket.send(&buffer))
                .map(drop)
        })
    };
    near.send(&[0; INPUT_BYTES])?;
    let mut meter = Meter::default();
    thread::scope(|scope| {
        let peer = scope.spawn(|| echo(&far));
        meter
            .time(|| echo(&near))
            .and(peer.join().expect("the peer does not panic"))
    })?;
    Ok(meter.us_per(TRIPS))
}

/// A throwaway key: nothing sealed here is secret.
pub fn key(player: usize) -> LessSafeKey {
    LessSafeKey::new(
        UnboundKey::new(&CHACHA20_POLY1305, &[player as u8; 32]).expect("a 32-byte key"),
    )
}

pub fn nonce(sequence: usize) -> Nonce {
    let mut nonce = [0; 12];
    nonce[4..].copy_from_slice(&(sequence as u64).to_le_bytes());
    Nonce::assume_unique_for_key(nonce)
}

/// The cost to seal and to open, with 22 bytes of associated data as in netcode.
fn aead_us(bytes: usize) -> (f64, f64) {
    let key = key(0);
    let aad = Aad::from([0; 22]);
    let mut packets = vec![vec![0; bytes]; BATCH];
    let mut seal = Meter::default();
    let mut open = Meter::default();
    for first in (0..BATCHES).map(|batch| batch * BATCH) {
        seal.time(|| {
            for (sequence, packet) in (first..).zip(&mut packets) {
                key.seal_in_place_append_tag(nonce(sequence), aad, packet)
                    .expect("sealing works");
            }
        });
        open.time(|| {
            for (sequence, packet) in (first..).zip(&mut packets) {
                key.open_in_place(nonce(sequence), aad, packet)
                    .expect("the tag is valid");
                packet.truncate(bytes);
            }
        });
    }
    (seal.us_per(BATCH * BATCHES), open.us_per(BATCH * BATCHES))
}

/// What a viewer remembers about one character that it sees.
#[derive(Clone, Copy)]
struct Pair {
    id: u32,
    priority: f32,
    sent_tick: u32,
}

struct Replication {
    pair_us: f64,
    /// Per player and tick: encoding, the grid, and keeping visible sets current.
    upkeep_us: f64,
    visible_mean: f64,
    snapshot_bytes: f64,
}

fn replication(players: usize) -> Replication {
    const TICKS: usize = 600;
    let mut crowd = Crowd::new(players);
    let mut grid = Grid::new(&crowd);
    let mut views = vec![Vec::<Pair>::new(); players];
    let mut carried: Vec<Option<Pair>> = vec![None; players];
    let mut characters = Vec::new();
    let mut ids = Vec::new();
    let mut snapshot = Vec::new();
    let mut upkeep = Meter::default();
    let mut choose = Meter::default();
    let mut pairs = 0;
    let mut bytes = 0;
    for tick in 0..TICKS {
        crowd.glide();
        upkeep.time(|| {
            characters.clear();
            characters.extend(crowd.bots.iter().map(|bot| (bot.position, bot.encode())));
            grid.rebuild(&crowd);
            for viewer in crowd::due(tick, players) {
                grid.visible(crowd.bots[viewer].position, &mut ids);
                let old = std::mem::take(&mut views[viewer]);
                for pair in &old {
                    carried[pair.id as usize] = Some(*pair);
                }
                let pair = |&id: &u32| {
                    carried[id as usize].unwrap_or(Pair {
                        id,
                        priority: 1.0,
                        sent_tick: 0,
                    })
                };
                views[viewer] = ids.iter().map(pair).collect();
                for pair in &old {
                    carried[pair.id as usize] = None;
                }
            }
        });
        choose.time(|| {
            for (view, &(eye, _)) in views.iter_mut().zip(&characters) {
                snapshot.clear();
                for pair in view.iter_mut() {
                    let (position, update) = &characters[pair.id as usize];
                    pair.priority += NEAR_M / position.distance(eye).max(NEAR_M);
                    if pair.priority >= 1.0 {
                        pair.priority -= 1.0;
                        pair.sent_tick = tick as u32;
                        snapshot.extend_from_slice(update);
                    }
                }
                pairs += black_box(view).len();
                bytes += black_box(&snapshot).len();
            }
        });
    }
    let snapshots = TICKS * players;
    Replication {
        pair_us: choose.us_per(pairs),
        upkeep_us: upkeep.us_per(snapshots),
        visible_mean: pairs as f64 / snapshots as f64,
        snapshot_bytes: bytes as f64 / snapshots as f64,
    }
}

pub fn run(options: &Options) -> Value {
    let (send_600, receive_600) = udp_us(SNAPSHOT_BYTES).expect("loopback UDP works");
    let (send_80, receive_80) = udp_us(INPUT_BYTES).expect("loopback UDP works");
    let ping_pong = udp_ping_pong_us().expect("loopback UDP works");
    let (seal_600, open_600) = aead_us(SNAPSHOT_BYTES);
    let (seal_80, open_80) = aead_us(INPUT_BYTES);
    let replication = replication(options.players);
    let move_us = walker::walk(&Level::hills(options.cell_m), options.players);

    let moves = MOVE_HZ as f64;
    let ticks = TICK_HZ as f64;
    let parts = [
        ("packets_in", moves * (receive_80 + open_80)),
        ("moves", moves * move_us),
        ("upkeep", ticks * replication.upkeep_us),
        ("pairs", ticks * VISIBLE as f64 * replication.pair_us),
        ("snapshots_out", ticks * (seal_600 + send_600)),
    ];
    let rounded = |figures: &[(&str, f64)]| -> Map<_, _> {
        figures
            .iter()
            .map(|&(name, us)| (name.to_owned(), round(us).into()))
            .collect()
    };
    json!({
        "bench": "floor",
        "players": options.players,
        "us_per_player_s": round(parts.iter().map(|(_, us)| us).sum::<f64>()),
        "parts_us_per_player_s": rounded(&parts),
        "udp_us": rounded(&[
            ("send_600", send_600), ("receive_600", receive_600),
            ("send_80", send_80), ("receive_80", receive_80), ("ping_pong", ping_pong),
        ]),
        "aead_us": rounded(&[("seal_600", seal_600), ("open_600", open_600), ("seal_80", seal_80), ("open_80", open_80)]),
        "move_us": round(move_us),
        "pair_ns": round(replication.pair_us * 1e3),
        "visible_mean": round(replication.visible_mean),
        "snapshot_bytes": round(replication.snapshot_bytes),
    })
}
