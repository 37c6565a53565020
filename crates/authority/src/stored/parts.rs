//! These functions store and load a character's appearance, budget and correction state.

use super::effect::store_abilities;
use crate::budget::Budget;
use crate::data::CorrectionState;
use throng_domain::{Duration, micros};
use throng_movement::Names;
use throng_protocol::{Animation, Appearance, Attributes, Reason, Visibility};
use throng_stored::{self as stored, Unreadable, narrow};

const REASONS: [(Reason, stored::Reason); 12] = [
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
    (Reason::Level, stored::Reason::Level),
];

/// Leaves out the attributes, a body's shape and a seat, which are in other fields.
pub(super) fn store_appearance(appearance: &Appearance, names: &Names) -> stored::Appearance {
    let Appearance {
        attributes: _,
        visibility,
        team,
        is_npc,
        is_spectator,
        party,
        view_range_m,
        abilities,
        animation,
        body: _,
        seat: _,
        left_for: _,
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
        is_spectator,
        party,
        view_range_m: view_range_m.into(),
        abilities: abilities.map(|flags| store_abilities(flags, names)),
        animation: animation.number,
        animation_started_at_us: animation.started_at_us,
    }
}

pub(super) fn load_appearance(
    appearance: stored::Appearance,
    attributes: Attributes,
    names: &Names,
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
        is_spectator: appearance.is_spectator,
        party: appearance.party,
        view_range_m: narrow(appearance.view_range_m)?,
        abilities: appearance
            .abilities
            .map(|granted| names.flags_of(&granted.names)),
        animation: Animation {
            number: appearance.animation,
            started_at_us: appearance.animation_started_at_us,
        },
        ..Appearance::default()
    })
}

pub(super) fn store_budget(budget: &Budget) -> stored::Budget {
    let Budget {
        balance_us,
        filled_to,
        credit_us,
        credit_until,
        absence,
    } = *budget;
    stored::Budget {
        balance_us,
        filled_to_us: micros(filled_to),
        credit_us,
        credit_until_us: micros(credit_until),
        absent_us: micros(absence),
    }
}

pub(super) fn load_budget(budget: stored::Budget) -> Budget {
    Budget {
        balance_us: budget.balance_us,
        filled_to: Duration::from_micros(budget.filled_to_us),
        credit_us: budget.credit_us,
        credit_until: Duration::from_micros(budget.credit_until_us),
        absence: Duration::from_micros(budget.absent_us),
    }
}

pub(super) fn store_corrections(corrections: &CorrectionState) -> stored::CorrectionState {
    let CorrectionState {
        latest_id,
        pending,
        likely_cause,
        owner_has_state,
        corrected_at,
        given_yaw,
    } = *corrections;
    stored::CorrectionState {
        correction_id: latest_id.into(),
        pending: pending
            .map_or(stored::Reason::Unspecified, store_reason)
            .into(),
        suspected: likely_cause
            .map_or(stored::Reason::Unspecified, store_reason)
            .into(),
        is_ready: owner_has_state,
        corrected_at_us: corrected_at.map(micros),
        given_yaw: given_yaw.map(u32::from),
    }
}

pub(super) fn load_corrections(
    corrections: stored::CorrectionState,
) -> Result<CorrectionState, Unreadable> {
    Ok(CorrectionState {
        latest_id: narrow(corrections.correction_id)?,
        pending: load_reason(corrections.pending()),
        likely_cause: load_reason(corrections.suspected()),
        owner_has_state: corrections.is_ready,
        corrected_at: corrections.corrected_at_us.map(Duration::from_micros),
        given_yaw: corrections.given_yaw.map(narrow).transpose()?,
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
