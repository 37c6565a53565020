//! The passenger stage: keeps each passenger at its seat.

use crate::state::ZoneState;
use throng_domain::WorldTime;

pub(crate) fn follow_carriers(zone: &mut ZoneState, now: WorldTime) {
    let scene = zone.scene.get();
    for entity in zone.entities.awake(zone.ticks) {
        let Some(carrier) = entity.carrier().filter(|_| entity.is_simulated()) else {
            continue;
        };
        let published = scene.last_of(carrier);
        let published =
            published.map(|it| (&it.pose, it.appearance_without_attributes(), it.is_gone));
        let stats = &mut zone.pending.stats;
        let corrections = stats.corrections.len();
        entity
            .character
            .follow_carrier(&zone.world, now, published, stats);
        entity.has_changed = true;
        let has_got_off = entity.character.seat().is_none();
        if has_got_off || entity.has_left_world() || stats.corrections.len() > corrections {
            entity.report_relocation(now, entity.sequence);
            entity.expedite_record();
        }
    }
}
