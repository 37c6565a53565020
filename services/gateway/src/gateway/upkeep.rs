//! What the gateway does by the clock: timeouts, renewals, checkpoints and draining.

use super::Gateway;
use crate::peer::Stage;
use throng_netcode::{GatewayMessage, Goodbye, Transmit};
use throng_ownership::{Parting, ZoneId};
use throng_store::Checkpoint;

/// Every session is looked over this often.
const UPKEEP_US: u64 = 50_000;
const CHECKPOINT_US: u64 = 1_000_000;
/// An NPC's owner hears from it this often, and it is saved this often.
const NPC_HEARTBEAT_US: u64 = 1_000_000;
const NPC_CHECKPOINT_US: u64 = 10_000_000;
const PING_US: u64 = 5_000_000;
const EXPIRE_US: u64 = 1_000_000;
/// A gap this long between calls means that the gateway itself stood still.
const STALL_US: u64 = 200_000;
/// After a stall this long, clients may be resuming elsewhere, and their silence is not reported for a while.
const LONG_STALL_US: u64 = 700_000;
const RESUME_US: u64 = 2_000_000;
const CUT_OFF_US: u64 = 1_000_000;
/// Tickets and requests to leave are spread over this many upkeeps, but at least so many go in each.
const SPREAD_UPKEEPS: usize = 40;
const MIN_MESSAGES_PER_UPKEEP: usize = 16;
/// A client that is still here after this long is asked to leave again.
const ASK_AGAIN_US: u64 = 3_000_000;

#[derive(Default)]
pub(super) struct Timers {
    called_at_us: Option<u64>,
    upkeep_at_us: u64,
    expire_at_us: u64,
    expire_facts_at_us: u64,
    host_heard_at_us: u64,
    report_silence_at_us: u64,
}

/// A zone's NPCs share the moment, so that it answers them in one batch and not in twenty.
fn next_heartbeat_us(now_us: u64, zone: ZoneId) -> u64 {
    let phase_us =
        u64::from((3 * zone.x + 7 * zone.z).unsigned_abs() + zone.actor + zone.world % 64)
            * UPKEEP_US;
    now_us + NPC_HEARTBEAT_US - (now_us + phase_us) % NPC_HEARTBEAT_US
}

impl Gateway {
    pub(super) fn notice_stall(&mut self, now_us: u64) {
        let held_us = self
            .timers
            .called_at_us
            .replace(now_us)
            .map_or(0, |last_us| now_us.saturating_sub(last_us));
        if held_us >= STALL_US {
            // What clients and hosts sent meanwhile is still on its way in. Nobody is judged until it is.
            self.timers.upkeep_at_us = now_us + 2 * UPKEEP_US;
            self.sessions
                .values_mut()
                .for_each(|session| session.custody.excuse(held_us));
        }
        if held_us >= LONG_STALL_US {
            self.timers.report_silence_at_us = now_us + RESUME_US;
        }
    }

    /// Runs the timers. Call it every few milliseconds, after reading what has arrived.
    pub fn poll(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.notice_stall(now_us);
        if now_us >= self.timers.upkeep_at_us {
            self.timers.upkeep_at_us = now_us + UPKEEP_US;
            if self.links.has_responsive_host(now_us) {
                self.timers.host_heard_at_us = now_us;
            }
            self.is_cut_off = now_us >= self.timers.host_heard_at_us + CUT_OFF_US;
            self.links.ping(now_us);
            self.tend_peers(now_us, transmit);
            self.advise_players(now_us, transmit);
            self.deliver_mail(now_us, transmit);
            self.adopt_npcs(now_us);
            self.tend_sessions(now_us, transmit);
        }
        if now_us >= self.timers.expire_at_us {
            self.timers.expire_at_us = now_us + EXPIRE_US;
            self.listener.expire(now_us);
            if now_us >= self.timers.expire_facts_at_us {
                self.timers.expire_facts_at_us = now_us + 30 * EXPIRE_US;
                self.facts.expire(now_us);
            }
            self.connects.retain(|_, pace| !pace.is_rested(now_us));
            let unanswered: usize = self
                .sessions
                .values()
                .map(|session| session.custody.unanswered_inputs())
                .sum();
            self.metrics.unanswered_inputs.set(unanswered as i64);
            self.metrics.hosts.set(self.linked_hosts() as i64);
            self.metrics
                .clock_skew_seconds
                .set(self.links.largest_skew_us() as f64 / 1e6);
        }
    }

    fn tend_peers(&mut self, now_us: u64, transmit: &mut Transmit) {
        let mut done = Vec::new();
        for (&address, peer) in &mut self.peers {
            if !peer.is_muted(now_us) {
                peer.connection.poll(now_us, transmit);
                if peer.stage == Stage::Playing && now_us >= peer.ping_at_us {
                    peer.ping_at_us = now_us + PING_US;
                    peer.connection.ping(now_us, transmit);
                }
            }
            match peer.stage {
                Stage::Greeting { until_us } | Stage::Dismissed { until_us }
                    if now_us < until_us => {}
                Stage::Playing if !peer.connection.has_timed_out(now_us) => {}
                stage => done.push((address, stage)),
            }
        }
        for (address, stage) in done {
            if stage == Stage::Playing {
                self.hang_up(address, now_us, "timed_out");
            } else if let Some(peer) = self.peers.remove(&address) {
                match stage {
                    Stage::Greeting { .. } => self.listener.release(peer.grant.ticket_id),
                    _ => peer.connection.disconnect(now_us, transmit),
                }
            }
        }
    }

    /// Renews resume tickets, and asks clients to leave if they should.
    fn advise_players(&mut self, now_us: u64, transmit: &mut Transmit) {
        let should_leave = (self.is_draining || self.is_cut_off) && self.tickets.has_alternative();
        let mut room = (self.peers.len() / SPREAD_UPKEEPS).max(MIN_MESSAGES_PER_UPKEEP);
        // A client that does not acknowledge gets nothing more, which bounds its channel.
        for peer in self
            .peers
            .values_mut()
            .filter(|peer| peer.stage == Stage::Playing && peer.connection.is_delivered())
        {
            let session = self.sessions.get_mut(&peer.grant.admission.character);
            // Until a host has taken the session, it may be one that has ended.
            let is_served = session
                .as_ref()
                .is_some_and(|session| session.custody.record().is_some());
            let needs_ticket = is_served && self.tickets.is_due(now_us, peer);
            let must_ask = should_leave
                && peer
                    .asked_to_leave_at_us
                    .is_none_or(|at_us| now_us >= at_us + ASK_AGAIN_US);
            if needs_ticket {
                self.tickets.renew(now_us, peer, transmit);
            }
            if must_ask {
                peer.asked_to_leave_at_us = Some(now_us);
                peer.say(now_us, &GatewayMessage::GoElsewhere, transmit);
                // Its moves will stop coming here a moment before its new gateway claims it.
                session
                    .into_iter()
                    .for_each(|session| session.moving_until_us = now_us + ASK_AGAIN_US);
            }
            room -= usize::from(needs_ticket || must_ask);
            if room == 0 {
                break;
            }
        }
    }

    pub(super) fn tend_sessions(&mut self, now_us: u64, transmit: &mut Transmit) {
        let mut ended = Vec::new();
        self.reports.authorities.clear();
        for (&character, session) in &mut self.sessions {
            let has_left = now_us >= session.leaves_at_us;
            if has_left && !session.is_logging_out {
                session.is_logging_out = session.custody.log_out(now_us, &mut self.links);
            }
            if session.is_logging_out && session.custody.is_settled() {
                ended.push((character, Goodbye::Ended, Parting::Logout));
                continue;
            }
            let polled = session.poll(
                now_us,
                character,
                &mut self.links,
                &mut self.traces,
                &self.metrics,
            );
            session.report(character, &mut self.reports, &mut self.checkpoints);
            if let Err(reason) = polled {
                ended.push((
                    character,
                    reason,
                    if has_left {
                        Parting::Logout
                    } else {
                        Parting::Handover
                    },
                ));
            } else if let Some(record) = session.custody.record() {
                let is_npc = session.custody.is_npc();
                if now_us >= session.checkpoint_at_us {
                    session.checkpoint_at_us = now_us
                        + if is_npc {
                            NPC_CHECKPOINT_US
                        } else {
                            CHECKPOINT_US
                        };
                    self.checkpoints.push(Checkpoint {
                        record: record.clone(),
                        is_playing: true,
                    });
                }
                let excused_until_us = if is_npc {
                    0
                } else {
                    session
                        .moving_until_us
                        .max(self.timers.report_silence_at_us)
                };
                if !has_left && now_us >= session.report_silence_at_us.max(excused_until_us) {
                    session.report_silence_at_us = if is_npc {
                        next_heartbeat_us(now_us, record.zone())
                    } else {
                        now_us
                    };
                    session.custody.submit(now_us, None, None, &mut self.links);
                }
            }
        }
        for (character, reason, parting) in ended {
            self.end_session(now_us, character, reason, parting, transmit);
        }
    }

    /// Admits nobody more, and asks its clients to resume elsewhere.
    pub fn drain(&mut self) {
        self.is_draining = true;
    }

    /// Whether it knows of another gateway for its clients.
    pub fn has_alternative(&self) -> bool {
        self.tickets.has_alternative()
    }

    /// Whether every client has been asked to leave.
    pub fn has_asked_everyone(&self) -> bool {
        self.peers
            .values()
            .all(|peer| peer.stage != Stage::Playing || peer.asked_to_leave_at_us.is_some())
    }

    /// Logs every client out and admits no more. Characters go once their last moves have been applied.
    pub fn dismiss_everyone(&mut self, now_us: u64, transmit: &mut Transmit) {
        self.is_draining = true;
        self.peers
            .values_mut()
            .for_each(|peer| peer.dismiss(now_us, Goodbye::ShuttingDown, transmit));
        for session in self
            .sessions
            .values_mut()
            .filter(|session| session.client.is_some())
        {
            (session.client, session.leaves_at_us, session.leaves_for) =
                (None, now_us, Goodbye::ShuttingDown.label());
            self.metrics
                .sessions_ended
                .add(Goodbye::ShuttingDown.label(), 1);
        }
    }

    /// Saves every character as it last heard of it. Clients are told nothing, and so try to resume.
    pub fn abandon_sessions(&mut self, now_us: u64) {
        self.peers.clear();
        for (character, leaves_at_us) in self
            .sessions
            .iter()
            .map(|(&id, held)| (id, held.leaves_at_us))
            .collect::<Vec<_>>()
        {
            let parting = if now_us >= leaves_at_us {
                Parting::Logout
            } else {
                Parting::Handover
            };
            self.end_session(
                now_us,
                character,
                Goodbye::ShuttingDown,
                parting,
                &mut |_, _| (),
            );
        }
    }
}
