//! Abilities, such as a sprint or a dash, are bound to the spare input flags. The owner and the
//! authority both run them, so they are predicted and enforced.

use crate::{Influence, InfluenceKind, Input, Rules, Source, State, Vec3};

/// A dash yields to the game's own root motion, unless the game gives that a lower priority.
const DASH_PRIORITY: u8 = 64;
/// The influence key of the ability on spare flag 0. The other five flags take the keys above.
pub(crate) const FIRST_ABILITY_KEY: u32 = u32::MAX - 5;

impl State {
    /// The input flags of the abilities that the character may use.
    pub fn ability_flags(&self, rules: &Rules) -> u8 {
        rules.all_ability_flags() & self.abilities.unwrap_or(u8::MAX)
    }

    /// `input` without the flags of the abilities that the character lacks.
    pub(crate) fn permitted(&self, rules: &Rules, input: Input) -> Input {
        match self.abilities {
            Some(granted) => input.with(rules.all_ability_flags() & !granted, false),
            None => input,
        }
    }

    /// Starts the abilities whose flags are newly set. Returns the factor by which the held
    /// abilities multiply the speed limit.
    pub(crate) fn use_abilities(&mut self, rules: &Rules, input: Input, duration_us: u32) -> f64 {
        let is_rooted = self
            .influences()
            .any(|(influence, _)| influence.kind == InfluenceKind::SpeedScale(0.0));
        let mut speed_scale = 1.0;
        for ability in rules.abilities.values() {
            let flag = Input::spare(ability.flag);
            let slot = usize::from(ability.flag);
            if input.has(flag) {
                speed_scale *= ability.speed_scale;
            }
            if input.has(flag)
                && self.held_flags & flag == 0
                && self.cooldowns_us[slot] == 0
                && !is_rooted
            {
                let (sin, cos) = libm::sincos(crate::angle_rad(self.yaw));
                let heading = input
                    .wish()
                    .with_y(0.0)
                    .normalize_or(Vec3::new(sin, 0.0, cos));
                let source = Source::Constant(heading * ability.dash_speed_m_s);
                let dash = InfluenceKind::Override {
                    source,
                    priority: DASH_PRIORITY,
                };
                let clip = ability
                    .clip
                    .as_ref()
                    .and_then(|name| rules.clip_index(name))
                    .map(InfluenceKind::Clip);
                if let Some(kind) = clip.or((ability.dash_speed_m_s > 0.0).then_some(dash)) {
                    let [duration_us, cooldown_us] = [ability.duration_s, ability.cooldown_s]
                        .map(|time_s| libm::round(time_s * 1e6) as u32);
                    self.begin(Influence {
                        key: FIRST_ABILITY_KEY + u32::from(ability.flag),
                        duration_us,
                        kind,
                    });
                    self.cooldowns_us[slot] = cooldown_us;
                }
            }
            // Cooldowns run on simulated time, which the time budget limits, so a fast client clock
            // cannot shorten them.
            self.cooldowns_us[slot] = self.cooldowns_us[slot].saturating_sub(duration_us);
        }
        speed_scale
    }
}
