//! The `Issuer` gives each ticket its login and its gateways, and seals it.

use crate::definition::Definition;
use rand::SeedableRng;
use rand::rngs::StdRng;
use std::net::SocketAddr;
use std::sync::Arc;
use throng_authority::SpawnOptions;
use throng_domain::{CharacterId, Duration, Epoch, GatewayId, LoginId, Record, WorldTime};
use throng_movement::World;
use throng_netcode::{
    Admission, MAX_TICKET_ADDRESSES, TicketClaims, TicketKey, interleave_addresses,
};
use throng_rpc::v1::IssueTicketResponse;
use tonic::Status;

/// Long enough to reach a client that is still loading; short enough that gateways need not
/// remember many.
const TICKET_LIFE: Duration = Duration::from_secs(60);
const CONNECTION_TIMEOUT_S: u32 = 10;
/// A client that finds none of this many gateways alive needs a new ticket.
const GATEWAYS_PER_TICKET: usize = 8;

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
}

impl PendingTicket {
    /// Takes the character's stored record and session in the ticket's world.
    pub fn note_stored(&mut self, record: Option<&Record>, session: Option<Epoch>) {
        if let Some(record) = record {
            self.note_login(record.epoch.login);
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
    definition: Definition,
    rng: StdRng,
    /// Rises with each ticket, even within one microsecond.
    last_issued_at: WorldTime,
    issued: usize,
}

impl Issuer {
    /// `seed` must be secret and never reused: sessions' keys are drawn from it.
    pub fn new(key: TicketKey, definition: Definition, seed: [u8; 32]) -> Self {
        Self {
            key,
            definition,
            rng: StdRng::from_seed(seed),
            last_issued_at: WorldTime::ZERO,
            issued: 0,
        }
    }

    /// Also returns the ticket's login.
    pub fn issue(
        &mut self,
        now: WorldTime,
        pending: &PendingTicket,
        gateways: &[(GatewayId, Vec<SocketAddr>)],
    ) -> Result<(IssueTicketResponse, LoginId), Status> {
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
        if gateways.is_empty() {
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
        self.issued += 1;

        let feet = spawn.feet.unwrap_or_else(|| level.spawn_point(character.0));
        let grid = self.definition.layout.grid();
        let zone = grid.zone_at(spawn.world, [feet.x, feet.z]);
        let admission = Admission {
            character: character.0,
            login: login.0,
            resume: 0,
            world: spawn.world.0,
            world_hash: self.definition.hash().0,
            level_hash: level.hash(),
            zone: [zone.x, zone.z],
            spawn: spawn.encode(),
        };
        let expires_unix_s = (now + TICKET_LIFE).as_unix_secs();
        let claims = TicketClaims {
            admission,
            gateways: choose_addresses(gateways, pending.playing_on, self.issued),
            issued_unix_s: now.as_unix_secs(),
            expires_unix_s,
            timeout_s: CONNECTION_TIMEOUT_S,
        };
        let ticket = self
            .key
            .issue(&claims, &mut self.rng)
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

/// Gateways take turns, except that the gateway which has the character comes first, since it can
/// replace its session fastest.
fn choose_addresses(
    gateways: &[(GatewayId, Vec<SocketAddr>)],
    playing_on: Option<GatewayId>,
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
                .map(|id| (GatewayId(id.into()), addresses(id).collect()))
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
                let relogin = choose_addresses(&gateways, Some(GatewayId(0)), turn);
                assert!(addresses(0).any(|address| address == relogin[0]));
            }
            assert_eq!(leaders.len(), total);
        }
    }
}
