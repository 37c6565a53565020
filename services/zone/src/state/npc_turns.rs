//! Says in which ticks a zone's NPCs move, and in which they are published without having moved.

use throng_domain::{CharacterId, Duration, ZoneId, micros};

const MOVE_PERIOD: Duration = Duration::from_millis(100);
/// An NPC that has not changed is published this often, for zones that have just started. An NPC
/// that nobody can see also moves only this often, in several steps at once.
const REFRESH_PERIOD: Duration = Duration::from_millis(400);
/// Up to this many characters, a zone's NPCs share their turn, so that the other ticks have nothing
/// to send. Beyond it, the turns are spread over the ticks.
const MAX_UNSTAGGERED: usize = 500;

pub(crate) struct NpcTurns {
    tick: u64,
    /// Makes neighbouring zones take their turns in different ticks.
    zone_offset: u64,
    ticks_per_move: u64,
    ticks_per_refresh: u64,
    is_staggered: bool,
}

impl NpcTurns {
    pub(crate) fn new(
        zone: ZoneId,
        tick: u64,
        tick_period: Duration,
        characters: usize,
        is_seen: bool,
    ) -> Self {
        let ticks_in = |period| (micros(period) / micros(tick_period)).max(1);
        Self {
            tick,
            zone_offset: (3 * zone.x + 5 * zone.z).unsigned_abs().into(),
            ticks_per_move: ticks_in(if is_seen { MOVE_PERIOD } else { REFRESH_PERIOD }),
            ticks_per_refresh: ticks_in(REFRESH_PERIOD),
            is_staggered: characters > MAX_UNSTAGGERED,
        }
    }

    pub(crate) fn next_move_tick(&self, npc: CharacterId) -> u64 {
        self.next_turn(npc, self.ticks_per_move)
    }

    pub(crate) fn next_refresh_tick(&self, npc: CharacterId) -> u64 {
        self.next_turn(npc, self.ticks_per_refresh)
    }

    fn next_turn(&self, npc: CharacterId, every: u64) -> u64 {
        let npc_offset = if self.is_staggered { npc.0 % every } else { 0 };
        let ticks_since_turn = (self.tick + self.zone_offset + npc_offset) % every;
        self.tick + every - ticks_since_turn
    }
}
