//! These functions store and load effects, influences and modes. An effect or influence that names
//! a removed clip or ability loads as `None`.

use super::names::NameResolver;
use throng_movement::{ActiveInfluence, Effect, Influence, InfluenceKind, Mode, Names, Source};
use throng_stored::mode::Builtin;
use throng_stored::{
    self as stored, Unreadable, double, effect, influence, influence_key, mode, narrow, required,
    source, vector,
};

pub(super) fn store(effect: Effect, names: &Names) -> stored::Effect {
    let kind = match effect {
        Effect::Impulse(impulse) => effect::Kind::Impulse(vector(impulse)),
        Effect::Force(force) => effect::Kind::Force(vector(force)),
        Effect::Launch {
            velocity,
            replaces_horizontal,
            replaces_vertical,
        } => {
            let velocity = Some(vector(velocity));
            effect::Kind::Launch(stored::Launch {
                velocity,
                replaces_horizontal,
                replaces_vertical,
            })
        }
        Effect::RequestVelocity {
            velocity,
            is_immediate,
        } => effect::Kind::RequestVelocity(stored::RequestVelocity {
            velocity: Some(vector(velocity)),
            is_immediate,
        }),
        Effect::SetMode(mode) => effect::Kind::SetMode(store_mode(mode, names)),
        Effect::SetProfile(profile) => effect::Kind::SetProfile(names.profiles.name(profile)),
        Effect::Begin(influence) => effect::Kind::Begin(store_influence(
            ActiveInfluence {
                influence,
                elapsed_us: 0,
            },
            names,
        )),
        Effect::Cancel(key) => effect::Kind::Cancel(store_key(key, names)),
        Effect::SetAbilities(flags) => effect::Kind::SetAbilities(store_abilities(flags, names)),
        _ => unreachable!("{effect:?} has no stored form"),
    };
    stored::Effect { kind: Some(kind) }
}

pub(super) fn load(
    effect: stored::Effect,
    resolver: &mut NameResolver,
) -> Result<Option<Effect>, Unreadable> {
    Ok(match required(effect.kind)? {
        effect::Kind::Impulse(impulse) => Some(Effect::Impulse(impulse.load())),
        effect::Kind::Force(force) => Some(Effect::Force(force.load())),
        effect::Kind::Launch(stored::Launch {
            velocity,
            replaces_horizontal,
            replaces_vertical,
        }) => Some(Effect::Launch {
            velocity: required(velocity)?.load(),
            replaces_horizontal,
            replaces_vertical,
        }),
        effect::Kind::RequestVelocity(stored::RequestVelocity {
            velocity,
            is_immediate,
        }) => Some(Effect::RequestVelocity {
            velocity: required(velocity)?.load(),
            is_immediate,
        }),
        effect::Kind::SetMode(mode) => Some(Effect::SetMode(load_mode(mode, resolver)?)),
        effect::Kind::SetProfile(name) => Some(Effect::SetProfile(resolver.profile(&name))),
        effect::Kind::Begin(begun) => {
            load_influence(begun, resolver)?.map(|active| Effect::Begin(active.influence))
        }
        effect::Kind::Cancel(key) => load_key(key, resolver)?.map(Effect::Cancel),
        effect::Kind::SetAbilities(abilities) => Some(Effect::SetAbilities(
            resolver.names.flags_of(&abilities.names),
        )),
    })
}

pub(super) fn store_abilities(flags: u8, names: &Names) -> stored::Abilities {
    stored::Abilities {
        names: names.abilities_in(flags),
    }
}

pub(super) fn store_mode(mode: Mode, names: &Names) -> stored::Mode {
    let builtin = |builtin: Builtin| mode::Kind::Builtin(builtin.into());
    let kind = match mode {
        Mode::Walking => builtin(Builtin::Walking),
        Mode::Falling => builtin(Builtin::Falling),
        Mode::Swimming => builtin(Builtin::Swimming),
        Mode::Flying => builtin(Builtin::Flying),
        Mode::None => builtin(Builtin::None),
        Mode::Climbing => builtin(Builtin::Climbing),
        Mode::Custom(index) => mode::Kind::Custom(names.custom_modes.name(index)),
        _ => unreachable!("{mode:?} has no stored form"),
    };
    stored::Mode { kind: Some(kind) }
}

pub(super) fn load_mode(
    mode: stored::Mode,
    resolver: &mut NameResolver,
) -> Result<Mode, Unreadable> {
    match required(mode.kind)? {
        mode::Kind::Custom(name) => Ok(resolver
            .custom_mode(&name)
            .map_or(Mode::Falling, Mode::Custom)),
        mode::Kind::Builtin(number) => match Builtin::try_from(number) {
            Ok(Builtin::Walking) => Ok(Mode::Walking),
            Ok(Builtin::Falling) => Ok(Mode::Falling),
            Ok(Builtin::Swimming) => Ok(Mode::Swimming),
            Ok(Builtin::Flying) => Ok(Mode::Flying),
            Ok(Builtin::None) => Ok(Mode::None),
            Ok(Builtin::Climbing) => Ok(Mode::Climbing),
            Ok(Builtin::Unspecified) | Err(_) => Err(Unreadable::Corrupt),
        },
    }
}

pub(super) fn store_influence(active: ActiveInfluence, names: &Names) -> stored::Influence {
    let ActiveInfluence {
        influence,
        elapsed_us,
    } = active;
    let Influence {
        key,
        duration_us,
        kind,
    } = influence;
    let kind = match kind {
        InfluenceKind::SpeedScale(scale) => influence::Kind::SpeedScale(scale),
        InfluenceKind::Force(force) => influence::Kind::Force(vector(force)),
        InfluenceKind::Follow(velocity) => influence::Kind::Follow(vector(velocity)),
        InfluenceKind::Override { source, priority } => {
            let source = Some(store_source(source));
            influence::Kind::Override(stored::Override {
                source,
                priority: priority.into(),
            })
        }
        InfluenceKind::Add(source) => influence::Kind::Add(store_source(source)),
        InfluenceKind::Clip(index) => influence::Kind::Clip(names.clips.name(index)),
        _ => unreachable!("{kind:?} has no stored form"),
    };
    stored::Influence {
        key: Some(store_key(key, names)),
        duration_us,
        elapsed_us,
        kind: Some(kind),
    }
}

pub(super) fn load_influence(
    saved: stored::Influence,
    resolver: &mut NameResolver,
) -> Result<Option<ActiveInfluence>, Unreadable> {
    let stored::Influence {
        key,
        duration_us,
        elapsed_us,
        kind,
    } = saved;
    let Some(key) = load_key(required(key)?, resolver)? else {
        return Ok(None);
    };
    let kind = match required(kind)? {
        influence::Kind::SpeedScale(scale) => InfluenceKind::SpeedScale(scale),
        influence::Kind::Force(force) => InfluenceKind::Force(force.load()),
        influence::Kind::Follow(velocity) => InfluenceKind::Follow(velocity.load()),
        influence::Kind::Override(stored::Override { source, priority }) => {
            InfluenceKind::Override {
                source: load_source(required(source)?)?,
                priority: narrow(priority)?,
            }
        }
        influence::Kind::Add(source) => InfluenceKind::Add(load_source(source)?),
        influence::Kind::Clip(name) => {
            let Some(index) = resolver.clip(&name) else {
                return Ok(None);
            };
            InfluenceKind::Clip(index)
        }
    };
    Ok(Some(ActiveInfluence {
        influence: Influence {
            key,
            duration_us,
            kind,
        },
        elapsed_us,
    }))
}

fn store_key(key: u32, names: &Names) -> stored::InfluenceKey {
    let kind = names.ability_with_key(key).map_or(
        influence_key::Kind::Number(key),
        influence_key::Kind::Ability,
    );
    stored::InfluenceKey { kind: Some(kind) }
}

fn load_key(key: stored::InfluenceKey, resolver: &NameResolver) -> Result<Option<u32>, Unreadable> {
    Ok(match required(key.kind)? {
        influence_key::Kind::Number(key) => Some(key),
        influence_key::Kind::Ability(name) => resolver.names.key_of_ability(&name),
    })
}

fn store_source(source: Source) -> stored::Source {
    let kind = match source {
        Source::Constant(velocity) => source::Kind::Constant(vector(velocity)),
        Source::Radial {
            centre,
            radius_m,
            speed_m_s,
        } => source::Kind::Radial(stored::Radial {
            centre: Some(vector(centre)),
            radius_m: double(radius_m),
            speed_m_s: double(speed_m_s),
        }),
        Source::MoveTo(target) => source::Kind::MoveTo(vector(target)),
        Source::JumpArc { offset, height_m } => source::Kind::JumpArc(stored::JumpArc {
            offset: Some(vector(offset)),
            height_m: double(height_m),
        }),
        _ => unreachable!("{source:?} has no stored form"),
    };
    stored::Source { kind: Some(kind) }
}

fn load_source(source: stored::Source) -> Result<Source, Unreadable> {
    Ok(match required(source.kind)? {
        source::Kind::Constant(velocity) => Source::Constant(velocity.load()),
        source::Kind::Radial(radial) => Source::Radial {
            centre: required(radial.centre)?.load(),
            radius_m: radial.radius_m(),
            speed_m_s: radial.speed_m_s(),
        },
        source::Kind::MoveTo(target) => Source::MoveTo(target.load()),
        source::Kind::JumpArc(arc) => Source::JumpArc {
            offset: required(arc.offset)?.load(),
            height_m: arc.height_m(),
        },
    })
}
