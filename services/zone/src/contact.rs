//! The contact stage: notes where those who push or block are, for the next tick's moves.

use crate::state::ZoneState;
use crate::state::publication::ground_point;
use throng_domain::WorldTime;
use throng_movement::{ContactRule, Rect};

pub(crate) fn note_poses(zone: &mut ZoneState, now: WorldTime) {
    let Some(history) = &mut zone.contacts else {
        return;
    };
    let area = zone.settings.character_area(zone.id);
    let present = zone.scene.get().present().filter_map(|(packed, _)| {
        let pose = &packed.pose;
        let has_contact = pose.orientation.is_none()
            && zone.world.tunables(pose.profile).contact != ContactRule::Pass
            && area.touches(Rect::at(ground_point(pose)));
        has_contact.then(|| {
            (
                packed.character,
                pose,
                packed.appearance_without_attributes(),
            )
        })
    });
    history.update(now, present);
}
