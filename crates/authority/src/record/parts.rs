//! The stored form of a record's looks, verdicts and course.

use crate::verdict::Verdicts;
use crate::{Course, Goal, Unreadable};
use throng_movement::Vec3;
use throng_protocol::{Appearance, Attributes, Reason, Visibility};
use throng_rpc::stored::{self, course, double, narrow, required};

const REASONS: [(Reason, stored::Reason); 11] = [
    (Reason::Spawn, stored::Reason::Spawn),
    (Reason::Teleport, stored::Reason::Teleport),
    (Reason::Respawn, stored::Reason::Respawn),
    (Reason::Loss, stored::Reason::Loss),
    (Reason::ForcedUpdate, stored::Reason::ForcedUpdate),
    (Reason::Budget, stored::Reason::Budget),
    (Reason::Position, stored::Reason::Position),
    (Reason::Velocity, stored::Reason::Velocity),
    (Reason::Mode, stored::Reason::Mode),
    (Reason::Effect, stored::Reason::Effect),
    (Reason::Forced, stored::Reason::Forced),
];

/// The attributes are stored beside it.
pub(super) fn store_appearance(appearance: &Appearance) -> stored::Appearance {
    let Appearance {
        attributes: _,
        visibility,
        team,
        is_npc,
    } = *appearance;
    let visibility = match visibility {
        Visibility::Everyone => stored::Visibility::Unspecified,
        Visibility::Team => stored::Visibility::Team,
        Visibility::Nobody => stored::Visibility::Nobody,
    };
    stored::Appearance {
        visibility: visibility.into(),
        team,
        is_npc,
    }
}

pub(super) fn load_appearance(
    appearance: stored::Appearance,
    attributes: Attributes,
) -> Result<Appearance, Unreadable> {
    let visibility =
        match stored::Visibility::try_from(appearance.visibility).or(Err(Unreadable::Corrupt))? {
            stored::Visibility::Unspecified => Visibility::Everyone,
            stored::Visibility::Team => Visibility::Team,
            stored::Visibility::Nobody => Visibility::Nobody,
        };
    Ok(Appearance {
        attributes,
        visibility,
        team: appearance.team,
        is_npc: appearance.is_npc,
    })
}

pub(super) fn store_verdicts(verdicts: &Verdicts) -> stored::Verdicts {
    let Verdicts {
        correction_id,
        pending,
        suspected,
        is_ready,
        must_correct,
        ignores_errors,
        corrected_at_us,
    } = *verdicts;
    stored::Verdicts {
        correction_id: correction_id.into(),
        pending: pending
            .map_or(stored::Reason::Unspecified, store_reason)
            .into(),
        suspected: suspected
            .map_or(stored::Reason::Unspecified, store_reason)
            .into(),
        is_ready,
        must_correct,
        ignores_errors,
        corrected_at_us,
    }
}

pub(super) fn load_verdicts(verdicts: stored::Verdicts) -> Result<Verdicts, Unreadable> {
    Ok(Verdicts {
        correction_id: narrow(verdicts.correction_id)?,
        pending: load_reason(verdicts.pending()),
        suspected: load_reason(verdicts.suspected()),
        is_ready: verdicts.is_ready,
        must_correct: verdicts.must_correct,
        ignores_errors: verdicts.ignores_errors,
        corrected_at_us: verdicts.corrected_at_us,
    })
}

fn store_reason(reason: Reason) -> stored::Reason {
    REASONS
        .iter()
        .find(|pair| pair.0 == reason)
        .expect("every reason has a stored form")
        .1
}

fn load_reason(reason: stored::Reason) -> Option<Reason> {
    REASONS
        .iter()
        .find(|pair| pair.1 == reason)
        .map(|pair| pair.0)
}

pub(super) fn store_course(course: &Course) -> stored::Course {
    let Course {
        ref goal,
        arrival_radius_m,
        speed_m_s,
    } = *course;
    let goal = match *goal {
        Goal::Waypoints {
            ref points,
            is_loop,
        } => {
            let coordinates = points.iter().flat_map(|point| point.to_array()).collect();
            course::Goal::Waypoints(stored::Waypoints {
                coordinates,
                is_loop,
            })
        }
        Goal::Chase {
            character,
            has_arrived,
        } => course::Goal::Chase(stored::Chase {
            character,
            has_arrived,
        }),
    };
    stored::Course {
        goal: Some(goal),
        arrival_radius_m: double(arrival_radius_m),
        speed_m_s: double(speed_m_s),
    }
}

pub(super) fn load_course(course: stored::Course) -> Result<Course, Unreadable> {
    let goal = match *required(course.goal.as_ref())? {
        course::Goal::Waypoints(stored::Waypoints {
            ref coordinates,
            is_loop,
        }) => {
            let (points, []) = coordinates.as_chunks::<3>() else {
                return Err(Unreadable::Corrupt);
            };
            Goal::Waypoints {
                points: points.iter().copied().map(Vec3::from).collect(),
                is_loop,
            }
        }
        course::Goal::Chase(stored::Chase {
            character,
            has_arrived,
        }) => Goal::Chase {
            character,
            has_arrived,
        },
    };
    Ok(Course {
        goal,
        arrival_radius_m: course.arrival_radius_m(),
        speed_m_s: course.speed_m_s(),
    })
}
