//! A forced update moves a character on with neutral input when its owner sends no moves, so that
//! going silent cannot stop a fall.

use crate::character::Character;
use crate::stats::MoveStats;
use crate::time::{InputTime, from_us, to_us};
use throng_domain::{Duration, WorldTime};
use throng_movement::{Mode, State, Vec3, World};
use throng_protocol::{Move, Reason};

/// A client that has yet to send its first move is waited for this long.
const FIRST_MOVE_GRACE: Duration = Duration::from_secs(2);
/// The most that one forced update simulates.
const MAX_FORCED_SPAN: Duration = Duration::from_secs(1);

fn stands_still(state: &State) -> bool {
    state.mode == Mode::Walking
        && state.velocity == Vec3::ZERO
        && state.platform.is_none()
        && state.influences.is_empty()
}

impl Character {
    /// Notes that no further move came up to `time`. Too long a silence causes a forced update.
    pub fn force_update_if_due(&mut self, world: &World, time: InputTime, stats: &mut MoveStats) {
        let network = &world.rules().network;
        let data = &mut self.data;
        // An input that is replayed after a failover reached the gateway long before, and its
        // client may have left since.
        let arrived_at = self
            .session_began_at
            .map_or(WorldTime::NEVER, |began_at| began_at + time.session_time);
        data.heard_at = time.now.min(arrived_at);
        if data.appearance.is_npc {
            return;
        }
        // An owner that is still fetching its level must find the state that it was sent.
        if data.last_move.is_none() && data.effects.is_empty() && stands_still(&data.state) {
            data.forced_time = Duration::ZERO;
            return;
        }
        let silence = data.budget.idle_time(time.session_time);
        let forced_after = from_us(network.forced_after_us);
        let allowed_silence = if !data.forced_time.is_zero() {
            Duration::ZERO
        } else if data.last_move.is_some() {
            forced_after
        } else {
            forced_after.max(FIRST_MOVE_GRACE)
        };
        if forced_after.is_zero() || silence <= allowed_silence {
            return;
        }
        // Advancing the move clock retires the owner's late moves for the same time.
        if let Some(last) = &mut data.last_move {
            let until_limit = from_us(network.forced_limit_us).saturating_sub(data.forced_time);
            last.clock_us = last.clock_us.wrapping_add(to_us(silence.min(until_limit)));
        }
        data.forced_time += silence;
        data.budget.fill(network, time.session_time, silence);
        self.force_update(world, silence, time, stats);
    }

    /// Simulates `span` with neutral input, up to [`MAX_FORCED_SPAN`].
    pub(crate) fn force_update(
        &mut self,
        world: &World,
        span: Duration,
        time: InputTime,
        stats: &mut MoveStats,
    ) {
        let span = span.min(MAX_FORCED_SPAN);
        self.data.corrections.likely_cause = Some(Reason::ForcedUpdate);
        self.disruptions.forced_time += span;
        stats.forced_updates += 1;
        let input = self.data.state.neutral_input();
        let mut remaining_us = to_us(span);
        while remaining_us > 0 {
            let duration_us = remaining_us.min(world.rules().network.max_move_us);
            let forced = Move {
                input,
                duration_us,
                world_time_us: self.data.state.time_us + u64::from(duration_us),
                ..Move::default()
            };
            self.run_step(world, None, &forced, None, time, stats);
            remaining_us -= duration_us;
        }
    }
}
