//! One bot: a real client, its steering, and what it measures.

use crate::Roamer;
use crate::tally::Tally;
use crate::traces::{Sampler, Sampling};
use crate::trail::Trail;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use throng_client::{Client, Disconnect, Event, Input, Reason, Transmit, Vec3};

/// Proxies are judged within this distance of a watching bot.
const WATCH_M: f64 = 30.0;

/// Every bot's trail, by character.
pub(crate) struct Trails {
    pub(crate) first_character: u64,
    pub(crate) trails: Vec<Mutex<Trail>>,
}

impl Trails {
    /// None for a character that is not one of this run's bots.
    fn of(&self, character: u64) -> Option<MutexGuard<'_, Trail>> {
        let index = usize::try_from(character.checked_sub(self.first_character)?).ok()?;
        Some(self.trails.get(index)?.lock().expect("no holder panics"))
    }
}

pub(crate) struct Bot {
    pub(crate) character: u64,
    pub(crate) client: Client,
    pub(crate) roamer: Roamer,
    /// It simulates its proxies, and compares them with their owners' trails.
    pub(crate) is_watcher: bool,
    pub(crate) snapshot_at_us: Option<u64>,
    pub(crate) needs_new_port: bool,
    pub(crate) sampling: Arc<Sampling>,
    pub(crate) sampler: Sampler,
}

impl Bot {
    pub(crate) fn receive(
        &mut self,
        now_us: u64,
        from: SocketAddr,
        datagram: &mut [u8],
        tally: &mut Tally,
        transmit: &mut Transmit,
    ) {
        let snapshots = self.client.snapshots();
        // Late repeats of the handshake are the usual reason to ignore one.
        _ = self.client.receive(now_us, from, datagram, transmit);
        if self.client.snapshots() > snapshots {
            self.measure_gap(now_us, tally);
            tally.measures.snapshots += 1;
            tally.measures.visible += self.client.proxies().len() as u64;
        }
        self.read_events(now_us, tally);
    }

    /// Records the time since the last snapshot.
    pub(crate) fn measure_gap(&mut self, now_us: u64, tally: &mut Tally) {
        if let Some(last_us) = self.snapshot_at_us.replace(now_us) {
            tally.measures.snapshot_gap_us.record(now_us - last_us);
        }
    }

    /// Runs the frame that was due at `due_us`.
    pub(crate) fn frame(&mut self, due_us: u64, trails: &Trails, tally: &mut Tally, transmit: &mut Transmit) {
        let input =
            self.client.owner().map_or(Input::default(), |owner| self.roamer.steer(due_us, self.client.world(), owner));
        let moves = self.client.moves();
        let update = |client: &mut Client| client.update(due_us, input, transmit);
        let sampled = self.sampler.frame(&self.sampling, due_us, &mut self.client, update);
        tally.measures.traced_moves += u64::from(sampled.is_some());
        tally.measures.moves += self.client.moves() - moves;
        self.read_events(due_us, tally);
        if let Some(feet) = self.client.owner().filter(|_| self.client.is_playing()).map(|owner| owner.feet) {
            let mut trail = trails.of(self.character).expect("every bot has a trail");
            trail.push(due_us, feet);
            trail.unseen.extend(sampled);
            drop(trail);
            if self.is_watcher {
                self.judge_proxies(due_us, feet, trails, tally);
            }
        }
    }

    fn judge_proxies(&self, now_us: u64, eye: Vec3, trails: &Trails, tally: &mut Tally) {
        for (character, proxy) in self.client.proxies() {
            let Some(mut trail) = trails.of(character) else { continue };
            self.sampling.seen(now_us, self.character, character, proxy.received_time_us(), &mut trail.unseen);
            let is_near = proxy.feet().distance(eye) <= WATCH_M;
            if let Some((error_m, at_us)) = is_near.then(|| trail.nearest(proxy.feet())).flatten() {
                tally.measures.proxy_error_um.record((error_m * 1e6) as u64);
                tally.measures.proxy_delay_us.record(now_us.saturating_sub(at_us));
            }
        }
    }

    fn read_events(&mut self, now_us: u64, Tally { roll, measures }: &mut Tally) {
        while let Some(event) = self.client.poll_event() {
            match event {
                Event::Joined => roll.playing += 1,
                Event::Disconnected(Disconnect::LoggedOut) => {}
                Event::Disconnected(cause) => {
                    *roll.failures.entry(cause.to_string()).or_default() += 1;
                    if self.client.owner().is_some() {
                        (roll.playing, roll.disconnects) = (roll.playing - 1, roll.disconnects + 1);
                    } else {
                        roll.never_joined += 1;
                    }
                }
                Event::Corrected { reason: Reason::Respawn, .. } => measures.respawns += 1,
                Event::Corrected { reason, from, to } if !reason.is_relocation() => {
                    *measures.corrections.entry(reason.label()).or_default() += 1;
                    measures.rollback_m_max = measures.rollback_m_max.max(from.distance(to));
                }
                Event::Answered { sent_at_us } => {
                    measures.ack_us.record(now_us.saturating_sub(sent_at_us));
                    self.sampler.answered(&self.sampling, now_us, self.character, sent_at_us);
                }
                Event::HandedOff => measures.handoffs += 1,
                Event::Resumed => measures.resumes += 1,
                Event::NeedsNewPort => self.needs_new_port = true,
                _ => {}
            }
        }
    }
}
