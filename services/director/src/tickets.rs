//! The logic of admitting a character.

use crate::Definition;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::net::SocketAddr;
use std::sync::Arc;
use throng_authority::Arrival;
use throng_movement::World;
use throng_netcode::{
    Admission, MAX_TICKET_ADDRESSES, TicketClaims, TicketKey, interleave_addresses,
};
use throng_ownership::{NodeId, ZoneGrid};
use throng_rpc::v1::IssueTicketResponse;
use throng_rpc::{bot_login, is_bot_login};
use tonic::Status;

/// Long enough to reach a client that is still loading; short enough that gateways need not remember many.
const TICKET_LIFE_S: u64 = 60;
const CONNECTION_TIMEOUT_S: u32 = 10;
/// A client that finds none of this many gateways alive needs a new ticket.
const GATEWAYS_PER_TICKET: usize = 8;

pub struct Applicant {
    pub character: u64,
    pub arrival: Arrival,
    pub level: Arc<World>,
    /// That of its stored record, or the time at which it was removed.
    pub last_login: u64,
    /// The gateway that it is playing on now.
    pub playing_on: Option<NodeId>,
    pub is_bot: bool,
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
        Self {
            key,
            definition,
            rng: StdRng::from_seed(seed),
            last_login: 0,
            issued: 0,
        }
    }

    /// Also returns the number of the login.
    pub fn issue(
        &mut self,
        now_us: u64,
        applicant: &Applicant,
        gateways: &[(NodeId, Vec<SocketAddr>)],
    ) -> Result<(IssueTicketResponse, u64), Status> {
        let (
            info,
            &Applicant {
                character,
                ref arrival,
                ref level,
                ..
            },
        ) = (self.definition.info, applicant);
        if applicant.is_bot && !is_bot_login(applicant.last_login) {
            return Err(Status::already_exists(format!(
                "character_id is {character}, which is not a bot"
            )));
        }
        if gateways.is_empty() {
            return Err(Status::unavailable(
                "no gateway is ready: none is running, or none has reached a zone host",
            ));
        }
        let feet = arrival.feet.unwrap_or_else(|| level.spawn_point(character));
        // Logins are times, so they grow even if the store loses everything. The stored one covers a slow clock.
        self.last_login = now_us.max(self.last_login + 1);
        let least = if applicant.is_bot {
            bot_login(self.last_login)
        } else {
            self.last_login
        };
        let login = least.max(applicant.last_login + 1);
        self.issued += 1;
        let addresses = choose_addresses(gateways, applicant.playing_on, self.issued);

        let zone = ZoneGrid {
            size_m: info.zone_size_m,
        }
        .zone_at(arrival.world, [feet.x, feet.z]);
        let admission = Admission {
            character,
            login,
            resume: 0,
            world: arrival.world,
            world_hash: self.definition.hash(),
            level_hash: level.hash(),
            zone: [zone.x, zone.z],
            arrival: arrival.encode(),
        };
        let issued_unix_s = now_us / 1_000_000;
        let expires_unix_s = issued_unix_s + TICKET_LIFE_S;
        let terms = TicketClaims {
            admission,
            gateways: addresses,
            issued_unix_s,
            expires_unix_s,
            timeout_s: CONNECTION_TIMEOUT_S,
        };
        let ticket = self
            .key
            .issue(&terms, &mut self.rng)
            .expect("the admission and the addresses fit");
        Ok((
            IssueTicketResponse {
                ticket: ticket.into(),
                expires_unix_s,
            },
            login,
        ))
    }
}

/// Gateways take turns, except that one which has the character can replace its session fastest.
fn choose_addresses(
    gateways: &[(NodeId, Vec<SocketAddr>)],
    playing_on: Option<NodeId>,
    turn: usize,
) -> Vec<SocketAddr> {
    let first = gateways
        .iter()
        .position(|&(id, _)| Some(id) == playing_on)
        .unwrap_or(turn);
    let mut chosen = Vec::new();
    for nth in 0..gateways.len().min(GATEWAYS_PER_TICKET) {
        let (_, addresses) = &gateways[(first + nth) % gateways.len()];
        chosen.push(addresses.as_slice());
    }
    let mut addresses = interleave_addresses(&chosen, turn / gateways.len());
    addresses.truncate(MAX_TICKET_ADDRESSES);
    addresses
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn a_ticket_lists_as_many_addresses_as_fit_and_each_address_leads_some_ticket() {
        for (gateway_count, each, listed) in
            [(2, 3, 6), (3, 3, 9), (10, 1, 8), (10, 3, 16), (1, 20, 16)]
        {
            let addresses =
                |id| (0..each).map(move |host| SocketAddr::from(([10, 0, id, host], 7777)));
            let gateways: Vec<_> = (0..gateway_count)
                .map(|id| (NodeId::from(id), addresses(id).collect()))
                .collect();
            let total = usize::from(gateway_count * each);
            let mut leaders = BTreeSet::new();
            for turn in 0..total {
                let chosen = choose_addresses(&gateways, None, turn);
                assert_eq!(
                    [chosen.len(), BTreeSet::from_iter(&chosen).len()],
                    [listed; 2]
                );
                leaders.insert(chosen[0]);
                let relogin = choose_addresses(&gateways, Some(0), turn);
                assert!(addresses(0).any(|address| address == relogin[0]));
            }
            assert_eq!(leaders.len(), total);
        }
    }
}
