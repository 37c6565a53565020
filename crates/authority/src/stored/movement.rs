//! These functions store and load the movement step's [`State`].

use super::effect::{load_influence, load_mode, store_abilities, store_influence, store_mode};
use super::names::NameResolver;
use throng_movement::{Names, State};
use throng_stored::{self as stored, Unreadable, double, narrow, required, vector};

pub(super) fn store(state: &State, names: &Names) -> stored::State {
    let running = (0..)
        .zip(state.cooldowns_us)
        .filter(|&(_, remaining_us)| remaining_us > 0);
    let cooldown = |(flag, remaining_us)| stored::Cooldown {
        ability: names.abilities.name(flag),
        remaining_us,
    };
    stored::State {
        feet: Some(vector(state.feet)),
        velocity: Some(vector(state.velocity)),
        mode: Some(store_mode(state.mode, names)),
        footing_normal: Some(vector(state.footing.normal)),
        contact_rise_m: double(state.footing.contact_rise_m),
        yaw: state.yaw.into(),
        time_us: state.time_us,
        platform: state.platform,
        is_crouched: state.is_crouched,
        profile: names.profiles.name(state.profile),
        effects_taken: state.effects_taken.into(),
        view_yaw: state.view_yaw.into(),
        held_flags: state.held_flags.into(),
        jumps: state.jumps.into(),
        jump_hold_us: state.jump_hold_us,
        cooldowns: running.map(cooldown).collect(),
        custom_memory: state.custom_memory,
        pitch: state.pitch.into(),
        abilities: state.abilities.map(|flags| store_abilities(flags, names)),
        is_spectator: state.is_spectator,
        influences: state
            .influences
            .iter()
            .map(|&active| store_influence(active, names))
            .collect(),
    }
}

pub(super) fn load(
    saved: stored::State,
    profile: u8,
    resolver: &mut NameResolver,
) -> Result<State, Unreadable> {
    let mut state = State::dropped_at(required(saved.feet)?.load(), saved.time_us);
    state.velocity = required(saved.velocity)?.load();
    state.footing.normal = required(saved.footing_normal)?.load();
    state.footing.contact_rise_m = saved.contact_rise_m();
    state.mode = load_mode(required(saved.mode)?, resolver)?;
    state.yaw = narrow(saved.yaw)?;
    state.platform = saved.platform;
    state.is_crouched = saved.is_crouched;
    state.profile = profile;
    state.effects_taken = narrow(saved.effects_taken)?;
    state.view_yaw = narrow(saved.view_yaw)?;
    state.held_flags = narrow(saved.held_flags)?;
    state.jumps = narrow(saved.jumps)?;
    state.jump_hold_us = saved.jump_hold_us;
    state.custom_memory = saved.custom_memory;
    state.pitch = narrow(saved.pitch)?;
    let granted = saved.abilities;
    state.abilities = granted.map(|granted| resolver.names.flags_of(&granted.names));
    state.is_spectator = saved.is_spectator;
    for cooldown in saved.cooldowns {
        if let Some(flag) = resolver.names.abilities.number(&cooldown.ability) {
            state.cooldowns_us[usize::from(flag)] = cooldown.remaining_us;
        }
    }
    for influence in saved.influences {
        if let Some(active) = load_influence(influence, resolver)? {
            state.influences.push(active);
        }
    }
    Ok(state)
}
