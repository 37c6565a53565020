//! A gateway runs as shards: each is a thread with its own logic, id, socket and streams. This file
//! starts the further shards once the first is busy, and holds the little that they share.

use super::socket::{Forwarder, Socket, SystemWire, bind_beside, enlarge_buffers};
use crate::gateway::Gateway;
use rand::seq::IteratorRandom;
use std::net::UdpSocket;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use throng_domain::{Duration, GatewayId, Member, WorldTime};
use throng_web::Inbox;
use tokio::sync::{oneshot, watch};

/// The port is shared no sooner than this, so that every client in a handshake has been noted.
const MIN_PREPARATION: Duration = Duration::from_millis(500);

/// What one shard tells the others.
pub(super) struct ShardStatus {
    pub(super) id: GatewayId,
    /// None while it should not be listed.
    pub(super) member: watch::Sender<Option<Member>>,
    pub(super) connections: AtomicUsize,
    /// Set once it runs.
    pub(super) web_inbox: OnceLock<Inbox>,
}

/// One for each shard that may run. The first's id is the gateway's.
#[derive(Clone)]
pub(super) struct Shards {
    pub(super) all: Arc<[ShardStatus]>,
    pub(super) running: Arc<AtomicUsize>,
}

impl Shards {
    pub(super) fn new(count: usize) -> Self {
        let status = |_| ShardStatus {
            id: GatewayId(rand::random()),
            member: watch::Sender::new(None),
            connections: AtomicUsize::new(0),
            web_inbox: OnceLock::new(),
        };
        Self {
            all: (0..count).map(status).collect(),
            running: Arc::default(),
        }
    }

    /// Notes one shard's connections, and returns how many the others have.
    pub(super) fn exchange_connections(&self, index: usize, own: usize) -> usize {
        self.all[index].connections.store(own, Ordering::Relaxed);
        let counts = self
            .all
            .iter()
            .map(|shard| shard.connections.load(Ordering::Relaxed));
        counts.sum::<usize>() - own
    }

    /// What the gateway as a whole lists about itself.
    pub(super) fn member(&self) -> Option<Member> {
        let mut member = self.all[0].member.borrow().clone()?;
        for shard in &self.all[1..] {
            if let Some(listed) = &*shard.member.borrow() {
                member.players += listed.players;
                member.shards.push(shard.id);
            }
        }
        member.threads = 1 + member.shards.len() as u32;
        Some(member)
    }

    /// Picks a shard for a browser's connection. If none is ready, the first gives the refusal.
    pub(super) fn choose_web_inbox(&self) -> Option<Inbox> {
        let is_ready = |shard: &&ShardStatus| shard.member.borrow().is_some();
        let chosen = self.all.iter().filter(is_ready).choose(&mut rand::rng());
        chosen.unwrap_or(&self.all[0]).web_inbox.get().cloned()
    }

    fn are_all_ready(&self) -> bool {
        self.all.iter().all(|shard| shard.member.borrow().is_some())
    }
}

/// What a further shard needs to take clients.
pub(super) type PortShare = (UdpSocket, Forwarder);

/// How a shard comes by its share of the port.
pub(super) enum PortSharing {
    /// The first shard has the port to itself, until it holds this many sessions.
    Alone {
        sessions: usize,
        socket: Arc<UdpSocket>,
        start_others: Box<dyn FnMut() -> Vec<oneshot::Sender<PortShare>>>,
    },
    /// The first shard waits for the others to reach the hosts.
    Preparing {
        until: WorldTime,
        socket: Arc<UdpSocket>,
        others: Vec<oneshot::Sender<PortShare>>,
    },
    /// A further shard waits for its socket.
    Waiting(oneshot::Receiver<PortShare>),
    Done,
}

impl PortSharing {
    /// Call it once a turn.
    pub(super) fn poll(
        &mut self,
        now: WorldTime,
        shards: &Shards,
        gateway: &Gateway,
        own_socket: &mut Socket<SystemWire>,
    ) {
        match self {
            Self::Alone {
                sessions,
                socket,
                start_others,
            } => {
                let (_, own_sessions) = gateway.footprint();
                if shards.all.len() > 1 && own_sessions >= *sessions {
                    own_socket.start_noting_senders();
                    *self = Self::Preparing {
                        until: now + MIN_PREPARATION,
                        socket: socket.clone(),
                        others: start_others(),
                    };
                }
            }
            Self::Preparing {
                until,
                socket,
                others,
            } => {
                if now >= *until && shards.are_all_ready() {
                    let forwarder = own_socket.start_sharing(now, gateway.clients());
                    share(socket, std::mem::take(others), &forwarder);
                    *self = Self::Done;
                }
            }
            Self::Waiting(receiver) => {
                if let Ok((socket, forwarder)) = receiver.try_recv() {
                    let wire =
                        SystemWire::new(socket).expect("the first socket took the same options");
                    own_socket.join(wire, forwarder);
                    *self = Self::Done;
                }
            }
            Self::Done => {}
        }
    }
}

/// Gives each further shard a socket.
fn share(first: &UdpSocket, others: Vec<oneshot::Sender<PortShare>>, forwarder: &Forwarder) {
    let mut threads = 1;
    for other in others {
        match bind_beside(first) {
            Ok(socket) => {
                enlarge_buffers(&socket);
                if other.send((socket, forwarder.clone())).is_ok() {
                    threads += 1;
                }
            }
            Err(error) => tracing::warn!(%error, "a thread cannot share the gateway's UDP port"),
        }
    }
    tracing::info!(threads, "the gateway shares its port among threads");
}
