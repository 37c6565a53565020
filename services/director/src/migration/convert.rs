//! These functions convert the layouts of format 1 to the tagged fields of format 2.

use super::format1::{self as old, Effect, Goal, InfluenceKind, Mode, Shape, Source};
use throng_movement::Names;
use throng_stored::mode::Builtin;
use throng_stored::{
    self as stored, double, effect, influence, influence_key, mode, phase, source, steering, vector,
};

pub(crate) fn record(record: old::Record, profile: String, names: &Names) -> stored::Character {
    let old::Budget {
        balance_us,
        filled_to_us,
        credit_us,
        credit_until_us,
        absent_us,
    } = record.budget;
    let scheduled = |((at_us, waiting), deadline_us)| stored::ScheduledEffect {
        effect: Some(effect(waiting, names)),
        at_us,
        deadline_us,
    };
    stored::Character {
        state: Some(state(record.state, profile, names)),
        login: record.login,
        connection: record.connection,
        heard_at_us: record.heard_at_us,
        last_move: record
            .last_move
            .map(|(number, clock_us)| stored::LastMove { number, clock_us }),
        budget: Some(stored::Budget {
            balance_us,
            filled_to_us,
            credit_us,
            credit_until_us,
            absent_us,
        }),
        corrections: Some(corrections(&record.corrections)),
        world: record.world,
        level_hash: record.level_hash,
        appearance: Some(appearance(&record.appearance)),
        attributes: record.appearance.attributes,
        applied_commands: record
            .applied_commands
            .iter()
            .map(|done| stored::AppliedCommand {
                id: done.id,
                unix_s: done.unix_s,
            })
            .collect(),
        triggers: record.triggers.into_iter().map(u32::from).collect(),
        steering: record.steering.map(steering),
        forced_us: record.forced_us,
        hung_us: record.hung_us,
        effects: record
            .effects
            .into_iter()
            .zip(record.effect_deadlines_us)
            .map(scheduled)
            .collect(),
        suspicion_clear_at_us: record.suspicion_clear_at_us,
        is_profile_missing: false,
        body: None,
        passenger: None,
    }
}

pub(super) fn spawn(spawn: old::Spawn, profile: String) -> stored::Spawn {
    stored::Spawn {
        world: spawn.world,
        feet: spawn.feet.map(vector),
        relocate: spawn.relocate,
        profile,
        appearance: Some(appearance(&spawn.appearance)),
        attributes: spawn.appearance.attributes,
        ..Default::default()
    }
}

pub(super) fn object(phases: old::Object) -> stored::Object {
    let phase = |old: old::Phase| stored::Phase {
        from_us: old.from_us,
        turn: old.turn.into(),
        shape: old.shape.map(shape),
    };
    stored::Object {
        phases: phases.into_iter().map(phase).collect(),
    }
}

fn state(old: old::State, profile: String, names: &Names) -> stored::State {
    let mut cooldowns = Vec::new();
    for (flag, remaining_us) in (0..).zip(old.cooldowns_us) {
        if remaining_us > 0 {
            cooldowns.push(stored::Cooldown {
                ability: names.abilities.name(flag),
                remaining_us,
            });
        }
    }
    stored::State {
        feet: Some(vector(old.feet)),
        velocity: Some(vector(old.velocity)),
        mode: Some(mode(old.mode, names)),
        footing_normal: Some(vector(old.footing_normal)),
        contact_rise_m: double(old.contact_rise_m),
        yaw: old.yaw.into(),
        time_us: old.time_us,
        platform: old.platform.map(u32::from),
        is_crouched: old.is_crouched,
        profile,
        effects_taken: old.effects_taken.into(),
        view_yaw: old.view_yaw.into(),
        held_flags: old.held_flags.into(),
        jumps: old.jumps.into(),
        jump_hold_us: old.jump_hold_us,
        cooldowns,
        custom_memory: old.custom_memory,
        pitch: 0,
        abilities: None,
        is_spectator: false,
        influences: old
            .influences
            .into_iter()
            .map(|(old, elapsed_us)| influence(old, elapsed_us, names))
            .collect(),
    }
}

fn mode(old: Mode, names: &Names) -> stored::Mode {
    let builtin = match old {
        Mode::Walking => Builtin::Walking,
        Mode::Falling => Builtin::Falling,
        Mode::Swimming => Builtin::Swimming,
        Mode::Flying => Builtin::Flying,
        Mode::None => Builtin::None,
        Mode::Custom(index) => {
            return stored::Mode {
                kind: Some(mode::Kind::Custom(names.custom_modes.name(index))),
            };
        }
    };
    stored::Mode {
        kind: Some(mode::Kind::Builtin(builtin.into())),
    }
}

fn effect(old: Effect, names: &Names) -> stored::Effect {
    use effect::Kind;
    let kind = match old {
        Effect::Impulse(impulse) => Kind::Impulse(vector(impulse)),
        Effect::Force(force) => Kind::Force(vector(force)),
        Effect::Launch {
            velocity,
            replaces_horizontal,
            replaces_vertical,
        } => Kind::Launch(stored::Launch {
            velocity: Some(vector(velocity)),
            replaces_horizontal,
            replaces_vertical,
        }),
        Effect::RequestVelocity {
            velocity,
            is_immediate,
        } => Kind::RequestVelocity(stored::RequestVelocity {
            velocity: Some(vector(velocity)),
            is_immediate,
        }),
        Effect::SetMode(old) => Kind::SetMode(mode(old, names)),
        Effect::SetProfile(index) => Kind::SetProfile(names.profiles.name(index)),
        Effect::Begin(old) => Kind::Begin(influence(old, 0, names)),
        Effect::Cancel(number) => Kind::Cancel(key(number, names)),
    };
    stored::Effect { kind: Some(kind) }
}

fn influence(old: old::Influence, elapsed_us: u32, names: &Names) -> stored::Influence {
    use influence::Kind;
    let kind = match old.kind {
        InfluenceKind::SpeedScale(scale) => Kind::SpeedScale(scale),
        InfluenceKind::Force(force) => Kind::Force(vector(force)),
        InfluenceKind::Follow(velocity) => Kind::Follow(vector(velocity)),
        InfluenceKind::Override {
            source: old,
            priority,
        } => Kind::Override(stored::Override {
            source: Some(source(old)),
            priority: priority.into(),
        }),
        InfluenceKind::Add(old) => Kind::Add(source(old)),
        InfluenceKind::Clip(index) => Kind::Clip(names.clips.name(index)),
    };
    stored::Influence {
        key: Some(key(old.key, names)),
        duration_us: old.duration_us,
        elapsed_us,
        kind: Some(kind),
    }
}

fn key(number: u32, names: &Names) -> stored::InfluenceKey {
    use influence_key::Kind;
    stored::InfluenceKey {
        kind: Some(
            names
                .ability_with_key(number)
                .map_or(Kind::Number(number), Kind::Ability),
        ),
    }
}

fn source(old: Source) -> stored::Source {
    use source::Kind;
    let kind = match old {
        Source::Constant(velocity) => Kind::Constant(vector(velocity)),
        Source::Radial {
            centre,
            radius_m,
            speed_m_s,
        } => {
            let centre = Some(vector(centre));
            Kind::Radial(stored::Radial {
                centre,
                radius_m: double(radius_m),
                speed_m_s: double(speed_m_s),
            })
        }
        Source::MoveTo(target) => Kind::MoveTo(vector(target)),
        Source::JumpArc { offset, height_m } => Kind::JumpArc(stored::JumpArc {
            offset: Some(vector(offset)),
            height_m: double(height_m),
        }),
    };
    stored::Source { kind: Some(kind) }
}

fn corrections(old: &old::CorrectionState) -> stored::CorrectionState {
    let reason = |old: Option<u8>| old.map_or(0, |index| i32::from(index) + 1);
    stored::CorrectionState {
        correction_id: old.correction_id.into(),
        pending: reason(old.pending),
        suspected: reason(old.suspected),
        is_ready: old.is_ready,
        corrected_at_us: old.corrected_at_us,
        given_yaw: None,
    }
}

fn appearance(old: &old::Appearance) -> stored::Appearance {
    stored::Appearance {
        visibility: old.visibility.into(),
        team: old.team,
        is_npc: old.is_npc,
        ..Default::default()
    }
}

fn steering(old: old::Steering) -> stored::Steering {
    let goal = match old.goal {
        Goal::Waypoints { points, is_loop } => steering::Goal::Waypoints(stored::Waypoints {
            coordinates: points.into_flattened(),
            is_loop,
        }),
        Goal::Chase {
            character,
            has_arrived,
        } => steering::Goal::Chase(stored::Chase {
            character,
            has_arrived,
            is_blocked: false,
        }),
    };
    stored::Steering {
        goal: Some(goal),
        arrival_radius_m: double(old.arrival_radius_m),
        speed_m_s: double(old.speed_m_s),
        ..stored::Steering::default()
    }
}

fn shape(old: Shape) -> phase::Shape {
    let block = |old: old::Block| stored::Block {
        centre: Some(vector(old.centre)),
        size: Some(vector(old.size)),
        yaw_rad: double(old.yaw_rad),
    };
    match old {
        Shape::Door {
            block: old,
            is_open,
        } => phase::Shape::Door(stored::Door {
            block: Some(block(old)),
            is_open,
        }),
        Shape::Platform {
            block: old,
            waypoints,
            speed_m_s,
            pause_s,
            is_loop,
            turn_deg_s,
        } => phase::Shape::Platform(stored::Platform {
            block: Some(block(old)),
            waypoints: waypoints.into_iter().map(vector).collect(),
            speed_m_s: double(speed_m_s),
            pause_s: double(pause_s),
            is_loop,
            turn_deg_s: double(turn_deg_s),
            is_one_way: false,
            course: Vec::new(),
            deck: String::new(),
        }),
        Shape::Trigger(old) => phase::Shape::Trigger(block(old)),
    }
}
