//! The logic of admitting a character.

use crate::Definition;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::net::SocketAddr;
use throng_authority::Arrival;
use throng_movement::WORLD_EXTENT_M;
use throng_netcode::{Admission, TicketKey, TicketTerms};
use throng_ownership::{Epoch, NodeId, ZoneGrid};
use throng_rpc::v1::IssueTicketResponse;

/// Long enough to reach a client that is still loading; short enough that gateways need not remember many.
const TICKET_LIFE_S: u64 = 60;
const CONNECTION_TIMEOUT_S: u32 = 10;
/// A client that finds none of this many gateways alive needs a new ticket.
const GATEWAYS_PER_TICKET: usize = 8;

pub struct Applicant {
    pub character: u64,
    pub arrival: Arrival,
    /// The epoch of its stored record.
    pub last_epoch: Option<Epoch>,
    /// The gateway that it is playing on now.
    pub playing_on: Option<NodeId>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refused {
    #[error("character_id must be set, and not to 0")]
    NoCharacter,
    #[error("position must be finite, above the level's kill height and within ±{WORLD_EXTENT_M} m")]
    OutsideWorld,
    #[error("no gateway is ready: none is running, or none has reached a zone host")]
    NoGateway,
}

pub struct Issuer {
    key: TicketKey,
    definition: Definition,
    rng: StdRng,
    last_login: u64,
    issued: usize,
}

impl Issuer {
    /// `seed` must be secret and never reused: sessions' keys are drawn from it.
    pub fn new(key: TicketKey, definition: Definition, seed: [u8; 32]) -> Self {
        Self { key, definition, rng: StdRng::from_seed(seed), last_login: 0, issued: 0 }
    }

    /// Also returns the number of the login.
    pub fn issue(
        &mut self,
        now_us: u64,
        applicant: &Applicant,
        gateways: &[(NodeId, SocketAddr)],
    ) -> Result<(IssueTicketResponse, u64), Refused> {
        let (Definition { world, info, .. }, &Applicant { character, arrival, .. }) = (&self.definition, applicant);
        let feet = arrival.feet.unwrap_or_else(|| world.spawn_point(character));
        if character == 0 {
            return Err(Refused::NoCharacter);
        } else if !world.holds(feet) {
            return Err(Refused::OutsideWorld);
        } else if gateways.is_empty() {
            return Err(Refused::NoGateway);
        }
        // Logins are times, so they grow even if the store loses everything. The stored one covers a slow clock.
        self.last_login = now_us.max(self.last_login + 1);
        let login = self.last_login.max(applicant.last_epoch.map_or(0, |epoch| epoch.login + 1));
        // Gateways take turns, except that one which has the character can replace its session fastest.
        self.issued += 1;
        let first = gateways.iter().position(|&(id, _)| Some(id) == applicant.playing_on).unwrap_or(self.issued);
        let in_turn =
            (0..gateways.len().min(GATEWAYS_PER_TICKET)).map(|nth| gateways[(first + nth) % gateways.len()].1);

        let zone = ZoneGrid { size_m: info.zone_size_m }.zone_at(info.world, [feet.x, feet.z]);
        let admission = Admission {
            character,
            login,
            resume: 0,
            world: info.world,
            world_hash: info.hash,
            zone: [zone.x, zone.z],
            arrival: arrival.encode(),
        };
        let issued_unix_s = now_us / 1_000_000;
        let expires_unix_s = issued_unix_s + TICKET_LIFE_S;
        let terms = TicketTerms {
            admission,
            gateways: in_turn.collect(),
            issued_unix_s,
            expires_unix_s,
            timeout_s: CONNECTION_TIMEOUT_S,
        };
        let ticket = self.key.issue(&terms, &mut self.rng).expect("the admission and the addresses fit");
        Ok((IssueTicketResponse { ticket: ticket.into(), expires_unix_s }, login))
    }
}
