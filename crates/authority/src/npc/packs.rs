//! These methods work out the places of those who chase one target, once for all of them.

use super::crowd::{Chasing, Neighbour, Packs, Places};
use super::situation::Situation;
use throng_domain::{CharacterId, Duration};
use throng_movement::{Cache, NEEDLE, Vec3, cast_nearby};
use throng_navigation::{Clearance, Disc, Vec2, raised, surround};

/// A chaser joins the pack this far outside the ring that would be filled next.
const PACK_REACH_M: f64 = 1.8;
/// Walls farther from the target than this do not shape the pack.
const WALL_REACH_M: f64 = 4.0;
/// The walls around a target are measured again after this long, or once it has moved this far.
const CLEARANCE_LIFE: Duration = Duration::from_secs(1);
const CLEARANCE_SLACK_M: f64 = 0.3;

impl Packs {
    /// The place of the situation's NPC around `target`. None if it is alone there, or too far off.
    pub(super) fn place(
        &mut self,
        situation: &Situation,
        target: &Neighbour,
        ring_m: f64,
    ) -> Option<Vec2> {
        let key = (target.id(), ring_m.to_bits());
        if !self.places.contains_key(&key) {
            let places = self.arrange(situation, target, ring_m);
            self.places.insert(key, places);
        }
        self.places[&key].get(&situation.id).copied()
    }

    fn arrange(&mut self, situation: &Situation, target: &Neighbour, ring_m: f64) -> Places {
        let margin_m = PACK_REACH_M + 2.0 * situation.tunables().radius_m;
        let mut reach_m = ring_m + margin_m;
        // The more there are, the farther out their rings lie, and the more may be there.
        loop {
            let members = members(situation, target, reach_m);
            if members.len() < 2 {
                return Places::default();
            }
            let clearance = self.clearance(situation, target);
            let places = surround(&target.disc, &clearance, ring_m, &members);
            let distances_m = places.iter().map(|it| it.distance(target.disc.centre));
            let needed_m = distances_m.fold(ring_m, f64::max) + margin_m;
            if needed_m <= reach_m + 0.01 {
                let ids = members.iter().map(|member| CharacterId(member.id));
                return ids.zip(places).collect();
            }
            reach_m = needed_m;
        }
    }

    fn clearance(&mut self, situation: &Situation, target: &Neighbour) -> Clearance {
        let feet = target.feet();
        if let Some(&(clearance, at, _)) = self.clearances.get(&target.id())
            && at.distance(feet) < CLEARANCE_SLACK_M
        {
            return clearance;
        }
        let Situation { world, now, .. } = *situation;
        let tunables = situation.tunables();
        let centre = feet + Vec3::Y * tunables.half_height_m;
        let mut cache = Cache::default();
        let clearance = Clearance::measure(|direction| {
            let way = raised(direction * WALL_REACH_M, 0.0);
            let hit = cast_nearby(world, &mut cache, now.as_micros(), NEEDLE, centre, way);
            // A hillside is no wall.
            let wall = hit.filter(|hit| hit.normal.y < tunables.walkable_normal_y);
            wall.map_or(f64::INFINITY, |wall| wall.distance_m)
        });
        let known = (clearance, feet, now + CLEARANCE_LIFE);
        self.clearances.insert(target.id(), known);
        clearance
    }
}

/// The NPCs within `reach_m` of `target` that chase it, or may.
fn members(situation: &Situation, target: &Neighbour, reach_m: f64) -> Vec<Disc> {
    let mut members = Vec::new();
    let others = situation.others;
    others.crowd.npcs_within(target.feet(), reach_m, |npc| {
        let is_member = match (others.chasing)(npc.id()) {
            Chasing::Character(chased) => chased == target.id(),
            Chasing::Unknown => npc.id() != target.id(),
            Chasing::Nobody => false,
        };
        if is_member {
            members.push(npc.disc);
        }
    });
    members
}
