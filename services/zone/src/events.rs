//! What a zone tells the game of its characters.

use throng_authority::Happening;
use throng_movement::Vec3;
use throng_rpc::v1::{Event, EventKind};

/// `about` names the character, its world and the time.
pub(crate) fn event(happening: Happening, feet: Vec3, about: Event) -> Event {
    let of = |kind: EventKind| Event {
        kind: kind.into(),
        position: Some(feet.to_array().into()),
        ..about
    };
    match happening {
        Happening::Joined => of(EventKind::Joined),
        Happening::Entered(id) => Event {
            object_id: id.into(),
            ..of(EventKind::EnteredTrigger)
        },
        Happening::Exited(id) => Event {
            object_id: id.into(),
            ..of(EventKind::ExitedTrigger)
        },
        Happening::Arrived { target } => Event {
            target_id: target,
            ..of(EventKind::Arrived)
        },
        Happening::Landed { speed_m_s } => Event {
            speed_m_s,
            ..of(EventKind::Landed)
        },
        Happening::Suspected(reason) => Event {
            reason: reason.into(),
            ..of(EventKind::Suspected)
        },
    }
}
