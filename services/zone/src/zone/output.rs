//! The second half of a tick: moving NPCs, publishing, and answering gateways.

use super::{Work, Zone};
use crate::mirror::{Publication, ground_point};
use crate::resident::Resident;
use crate::terms::HANDOFF_MARGIN_M;
use std::sync::Arc;
use throng_movement::Bounds;
use throng_replication::Viewer;
use throng_rpc::cluster::Snapshot;

/// A character is dropped after this long frozen, or with no word from its gateway.
const HOLD_US: u64 = 3_000_000;
/// A zone on the wrong host keeps a newcomer for this long, so that hosts which disagree do not play ball with it.
const MIN_STAY_US: u64 = 1_000_000;
/// Spreads the handing over of a whole zone across ticks.
const MAX_EVICTIONS_PER_TICK: usize = 64;
const NPC_MOVE_US: u64 = 100_000;
/// An NPC that has not changed is published this often, for zones that have just started. One that nobody can see makes
/// its moves this often, several at once.
const NPC_REFRESH_US: u64 = 400_000;
/// An NPC's inputs come once a second, so each allows it to be published for longer than a player's does.
const NPC_EXTRA_LEASE_US: u64 = 2_400_000;

/// Up to this many characters, a zone's NPCs take their turns together, and other ticks send nothing for them.
const MAX_UNSTAGGERED: usize = 500;

/// When a zone's NPCs move, and when those at rest are published.
struct Turns {
    tick: u64,
    ticks_per_move: u64,
    ticks_per_refresh: u64,
    is_staggered: bool,
}

impl Turns {
    /// From 1 to `every`.
    fn ticks_to_next(&self, character: u64, every: u64) -> u64 {
        every
            - (self.tick % every
                + if self.is_staggered {
                    character % every
                } else {
                    0
                })
                % every
    }
}

impl Zone {
    fn npc_turns(&self, now_us: u64) -> Turns {
        let ticks_in = |period_us: u64| (period_us / self.terms.tick_us()).max(1);
        let move_us = if self.stage.has_audience(now_us) {
            NPC_MOVE_US
        } else {
            NPC_REFRESH_US
        };
        Turns {
            tick: self.ticks + u64::from((3 * self.id.x + 5 * self.id.z).unsigned_abs()),
            ticks_per_move: ticks_in(move_us),
            ticks_per_refresh: ticks_in(NPC_REFRESH_US),
            is_staggered: self.residents.len() > MAX_UNSTAGGERED,
        }
    }

    pub(super) fn publish(&mut self, now_us: u64, work: &mut Work) -> Arc<Publication> {
        self.ticks += 1;
        let is_watcher =
            |resident: &Resident| resident.view.is_some() || resident.character.is_chasing();
        let has_watcher = self
            .residents
            .due(self.ticks)
            .any(|(resident, _)| is_watcher(resident));
        self.stage.attend(now_us, &self.terms, has_watcher);
        let (world, turns) = (&*self.terms.world, self.npc_turns(now_us));
        let mut has_players = false;
        let mut watchers = Bounds::default();
        self.residents.retain_due(self.ticks, |resident| {
            let (id, mut leased_until_us) = (resident.id, resident.leased_until_us);
            if now_us >= resident.active_at_us + HOLD_US {
                work.vacated.push(self.arena.record(now_us, resident));
                return false;
            } else if resident.is_frozen {
                return true;
            }
            let has_emigrated = resident.has_emigrated(&self.terms);
            if resident.view.is_none() {
                leased_until_us = leased_until_us.saturating_add(NPC_EXTRA_LEASE_US);
                if self.ticks >= resident.move_tick && !has_emigrated {
                    resident.move_tick = self.ticks + turns.ticks_to_next(id, turns.ticks_per_move);
                    if now_us < self.restless_until_us {
                        resident.character.wake();
                    }
                    let find = |target| self.stage.scene.pose_of(target).copied();
                    resident.has_stirred |=
                        resident
                            .character
                            .drive(world, now_us, find, &mut work.tally);
                }
                if !std::mem::take(&mut resident.has_stirred) && self.ticks < resident.refresh_tick
                {
                    return true;
                }
                resident.refresh_tick =
                    self.ticks + turns.ticks_to_next(id, turns.ticks_per_refresh);
            }
            has_players |= resident.view.is_some();
            resident.character.sense(world);
            let frame = resident.publish(now_us, world, has_emigrated);
            if is_watcher(resident) {
                let feet = resident.character.state().feet;
                watchers = Bounds {
                    min: watchers.min.min(feet),
                    max: watchers.max.max(feet),
                };
            }
            if now_us < leased_until_us {
                resident.has_been_published = true;
                work.frames.push(frame);
            } else {
                resident.has_stirred = true;
            }
            true
        });
        let (frames, is_unseen) = (
            std::mem::take(&mut work.frames),
            !self.stage.has_audience(now_us),
        );
        let publication = Arc::new(Publication {
            source: self.id,
            frames,
            watchers,
            is_unseen,
        });
        self.stage.show(now_us, &self.terms, publication.clone());
        // With nobody to look at it, a scene needs only to let go of those who have left.
        if has_players || self.ticks.is_multiple_of(self.terms.info.tick_hz.into()) {
            self.stage.scene.prepare(now_us, &self.sight);
        }
        publication
    }

    pub(super) fn answer_players(&mut self, now_us: u64, work: &mut Work) {
        let grid = self.terms.grid();
        for (resident, due_tick) in self
            .residents
            .due(self.ticks)
            .filter(|(resident, _)| !resident.is_frozen)
        {
            if resident.view.is_none() && resident.belongs_here {
                let is_idle = resident.character.is_idle() && now_us >= self.restless_until_us;
                *due_tick = resident.refresh_tick.min(if is_idle {
                    u64::MAX
                } else {
                    resident.move_tick
                });
            }
            if !resident.has_been_published {
                continue;
            }
            let is_evicted = !resident.belongs_here
                && now_us >= resident.attached_at_us + MIN_STAY_US
                && work.handoffs.len() < MAX_EVICTIONS_PER_TICK;
            let feet = resident.character.state().feet;
            let has_left = resident.has_emigrated(&self.terms)
                || !grid.is_near(self.id, ground_point(&resident.pose), HANDOFF_MARGIN_M);
            resident.report_happenings(now_us);
            work.shed_reports += resident.outbox.take_shed();
            let has_news = resident.outbox.take_news() | std::mem::take(&mut resident.has_input);
            if resident.view.is_none() && !(has_news || has_left || is_evicted) {
                continue;
            }
            if has_left {
                resident.zone = grid.zone_at(resident.character.world(), [feet.x, feet.z]);
            }
            let traces = std::mem::take(&mut resident.traces);
            let start_us = (!traces.is_empty()).then(&mut work.clock);
            let has_emigrated = resident.has_emigrated(&self.terms);
            let payload = resident
                .view
                .as_mut()
                .filter(|_| !has_emigrated)
                .map(|view| {
                    let (character, team) = (resident.id, resident.character.appearance().team);
                    let reply = resident.character.reply(&self.terms.world, now_us);
                    let effects = resident.character.coming_effects().to_vec();
                    let viewer = Viewer {
                        character,
                        pose: resident.pose,
                        team,
                        reply,
                        effects,
                    };
                    self.arena.write(|out| {
                        view.write(now_us, &self.stage.scene, &mut self.sight, viewer, out)
                    })
                });
            resident.character.forget_old_errands(now_us);
            let record = self.arena.record(now_us, resident);
            if has_left || is_evicted {
                resident.freeze(now_us);
                work.handoffs.push(record.clone());
            }
            if let Some(start_us) = start_us {
                work.spans
                    .answered(resident.id, &traces, start_us..(work.clock)());
            }
            let payload = payload.unwrap_or_default();
            let snapshot = Snapshot {
                record: Some(record),
                payload,
                traces,
                is_frozen: resident.is_frozen,
            };
            work.replies
                .add(resident.epoch.gateway, snapshot, |batch, snapshot| {
                    batch.snapshots.push(snapshot)
                });
        }
    }
}
