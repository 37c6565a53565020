//! The `Issuer` gives each ticket its login and its gateways, and seals it.

use super::gateway_choice::{Arrival, GatewayChooser};
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::sync::Arc;
use throng_authority::SpawnOptions;
use throng_domain::{
    CharacterId, Duration, Epoch, GatewayId, Layout, LoginId, Record, Topology, WorldTime, ZoneId,
};
use throng_movement::World;
use throng_netcode::{Admission, TicketClaims, TicketKey, WebDirectory, list_web_access};
use throng_rpc::v1::IssueTicketResponse;
use tonic::Status;

/// Long enough to reach a client that is still loading; short enough that gateways need not
/// remember many.
const TICKET_LIFE: Duration = Duration::from_secs(60);
const CONNECTION_TIMEOUT_S: u32 = 10;

pub struct IssuedTicket {
    pub response: IssueTicketResponse,
    pub login: LoginId,
    /// The attributes, if they did not fit. The store must have them before the ticket is given
    /// out, and keep them for [`Self::ATTRIBUTES_LIFE`].
    pub attributes: Option<Vec<u8>>,
}

impl IssuedTicket {
    /// Outlasts the ticket, on a gateway whose clock is behind too.
    pub const ATTRIBUTES_LIFE: Duration = TICKET_LIFE.saturating_mul(2);
}

/// A checked request for a ticket, to which the caller adds what the store knows.
pub struct PendingTicket {
    pub character: CharacterId,
    pub spawn: SpawnOptions,
    pub is_bot: bool,
    pub(super) level: Arc<World>,
    /// The character's latest known login, or the time at which it was removed.
    pub(super) last_login: LoginId,
    /// The gateway that the character is playing on.
    pub(super) playing_on: Option<GatewayId>,
    /// The zone in the character's stored record.
    pub(super) last_zone: Option<ZoneId>,
}

impl PendingTicket {
    /// Takes the character's stored record and session in the ticket's world.
    pub fn note_stored(&mut self, record: Option<&Record>, session: Option<Epoch>) {
        if let Some(record) = record {
            self.note_login(record.epoch.login);
            self.last_zone = Some(record.zone);
        }
        self.playing_on = session.map(|epoch| epoch.gateway);
    }

    /// Takes a stored login. A bot needs the last one of any world, so that its ticket is refused
    /// if a real character has its id.
    pub fn note_login(&mut self, login: LoginId) {
        self.last_login = self.last_login.max(login);
    }
}

pub struct Issuer {
    key: TicketKey,
    layout: Layout,
    rng: StdRng,
    /// Rises with each ticket, even within one microsecond.
    last_issued_at: WorldTime,
    gateways: GatewayChooser,
    web_directory: WebDirectory,
}

impl Issuer {
    /// `seed` must be secret and never reused: sessions' keys are drawn from it.
    pub fn new(key: TicketKey, layout: Layout, seed: [u8; 32]) -> Self {
        Self {
            key,
            layout,
            rng: StdRng::from_seed(seed),
            last_issued_at: WorldTime::ZERO,
            gateways: GatewayChooser::default(),
            web_directory: WebDirectory::new(),
        }
    }

    /// Call it whenever the topology has changed.
    pub fn follow(&mut self, topology: &Topology) {
        self.gateways.follow(topology);
        self.web_directory = topology.web_directory();
    }

    pub fn issue(
        &mut self,
        now: WorldTime,
        pending: &PendingTicket,
    ) -> Result<IssuedTicket, Status> {
        let PendingTicket {
            character,
            spawn,
            level,
            ..
        } = pending;
        if pending.is_bot && !pending.last_login.is_bot() {
            return Err(Status::already_exists(format!(
                "character_id is {character}, which is not a bot"
            )));
        }
        if self.gateways.is_empty() {
            return Err(Status::unavailable(
                "no gateway is ready: none is running, or none has reached a zone host",
            ));
        }
        // Logins are times, so they grow even if the store loses everything. The stored login
        // covers a slow clock.
        self.last_issued_at = now.max(self.last_issued_at + Duration::from_micros(1));
        let least = if pending.is_bot {
            LoginId::bot(self.last_issued_at)
        } else {
            LoginId::real(self.last_issued_at)
        };
        let login = least.max(LoginId(pending.last_login.0 + 1));

        let feet = spawn.feet.unwrap_or_else(|| level.spawn_point(character.0));
        let grid = self.layout.grid();
        let zone = grid.zone_at(spawn.world, [feet.x, feet.z]);
        let last_zone = pending.last_zone.filter(|_| !spawn.relocate);
        let arrival = Arrival {
            character: *character,
            square: last_zone.unwrap_or(zone),
            playing_on: pending.playing_on,
        };
        let [mut encoded, mut attributes] = spawn.encode(level.names());
        let has_stored_attributes = encoded.len() + attributes.len() > Admission::MAX_SPAWN_BYTES;
        if !has_stored_attributes {
            encoded.append(&mut attributes);
        }
        let admission = Admission {
            character: character.0,
            login: login.0,
            resume: 0,
            world: spawn.world.0,
            zone: [zone.x, zone.z],
            spawn: encoded,
            has_stored_attributes,
        };
        let expires_unix_s = (now + TICKET_LIFE).as_unix_secs();
        let claims = TicketClaims {
            admission,
            gateways: self.gateways.choose(now, arrival),
            issued_unix_s: now.as_unix_secs(),
            expires_unix_s,
            timeout_s: CONNECTION_TIMEOUT_S,
        };
        let mut ticket = self
            .key
            .issue(&claims, &mut self.rng)
            .expect("the admission and the addresses fit");
        list_web_access(&mut ticket, &self.web_directory);
        Ok(IssuedTicket {
            response: IssueTicketResponse {
                ticket: ticket.into(),
                expires_unix_s,
            },
            login,
            attributes: has_stored_attributes.then_some(attributes),
        })
    }
}
