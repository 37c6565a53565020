//! `Tunables` and `Network` are the settings that the owner and the authority must share, each with
//! its default and its allowed range.

use crate::{ContactRule, RulesError};
use serde::{Deserialize, Serialize};
use throng_collision::Capsule;
use throng_collision::scalar::clamp;

/// Declares a table of settings, each with its default and the range that it may take.
macro_rules! settings {
    ($(#[$table_doc:meta])* $table:ident { $($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, $range:expr;)* }) => {
        $(#[$table_doc])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        #[non_exhaustive]
        pub struct $table {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for $table {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        impl $table {
            pub(crate) fn check_ranges(&self, table: &str) -> Result<(), RulesError> {
                $(if !$range.contains(&self.$name) {
                    let expected = format!("from {} to {}", $range.start(), $range.end());
                    return Err(RulesError::new(table, stringify!($name), self.$name, expected));
                })*
                Ok(())
            }
        }
    };
}

settings! {
    /// How a character moves.
    Tunables {
        walk_speed_m_s: f64 = 6.0, 0.0..=100.0;
        crouch_speed_m_s: f64 = 3.0, 0.0..=100.0;
        swim_speed_m_s: f64 = 3.0, 0.0..=100.0;
        fly_speed_m_s: f64 = 6.0, 0.0..=100.0;
        custom_speed_m_s: f64 = 6.0, 0.0..=100.0;
        /// The speed limit under the faintest input.
        min_analog_speed_m_s: f64 = 0.0, 0.0..=100.0;
        acceleration_m_s2: f64 = 20.48, 0.0..=1000.0;
        /// Any input counts as full.
        always_full_acceleration: bool = false, false..=true;
        ground_braking_m_s2: f64 = 20.48, 0.0..=1000.0;
        air_braking_m_s2: f64 = 0.0, 0.0..=1000.0;
        swim_braking_m_s2: f64 = 0.0, 0.0..=1000.0;
        fly_braking_m_s2: f64 = 0.0, 0.0..=1000.0;
        /// Turns velocity towards the input, and slows a character that has none.
        ground_friction_per_s: f64 = 8.0, 0.0..=1000.0;
        air_friction_per_s: f64 = 0.0, 0.0..=1000.0;
        /// Half of this slows a swimmer or a flyer.
        fluid_friction_per_s: f64 = 0.3, 0.0..=1000.0;
        /// At 1, a character that is all under water neither sinks nor rises.
        buoyancy: f64 = 1.0, 0.0..=10.0;
        mass_kg: f64 = 100.0, 0.1..=1e6;
        braking_friction_factor: f64 = 2.0, 0.0..=100.0;
        braking_step_s: f64 = 1.0 / 33.0, 0.005..=0.05;
        stop_speed_m_s: f64 = 0.1, 0.0..=10.0;
        gravity_m_s2: f64 = 9.8, 0.0..=200.0;
        terminal_speed_m_s: f64 = 40.0, 0.0..=200.0;
        jump_speed_m_s: f64 = 4.2, 0.0..=100.0;
        /// Jumps between landings.
        jump_count: u8 = 1, 0..=16;
        /// How long a held jump keeps up its speed.
        jump_hold_us: u32 = 0, 0..=10_000_000;
        /// The share of the acceleration that is left in the air.
        air_control: f64 = 0.05, 0.0..=1.0;
        air_control_boost: f64 = 2.0, 1.0..=100.0;
        air_control_boost_below_m_s: f64 = 0.25, 0.0..=100.0;
        radius_m: f64 = 0.34, 0.05..=10.0;
        /// Half the capsule's height, caps included.
        half_height_m: f64 = 0.88, 0.05..=20.0;
        /// Kept between the radius and the standing half height.
        crouched_half_height_m: f64 = 0.4, 0.05..=20.0;
        step_height_m: f64 = 0.45, 0.0..=10.0;
        /// The least upward component of a walkable surface's normal.
        walkable_normal_y: f64 = 0.71, 0.05..=1.0;
        /// A walker's feet are kept between this and `max_hover_m` over the floor.
        min_hover_m: f64 = 0.019, 0.001..=0.5;
        max_hover_m: f64 = 0.024, 0.001..=0.5;
        /// Contacts this close to the capsule's side are walls brushing past, not floor.
        rim_width_m: f64 = 0.0015, 0.0001..=0.01;
        /// An edge this close to the capsule's side holds it only if there is ground not far below.
        /// Zero is off.
        perch_threshold_m: f64 = 0.0, 0.0..=10.0;
        perch_extra_height_m: f64 = 0.4, 0.0..=10.0;
        walks_off_ledges: bool = true, false..=true;
        crouches_off_ledges: bool = false, false..=true;
        /// A walker takes off where the ground's rise over run drops by more than this at once.
        /// Zero is off.
        catch_air_slope_change: f64 = 0.0, 0.0..=10.0;
        max_push_out_m: f64 = 5.0, 0.0..=50.0;
        max_proxy_push_out_m: f64 = 1.0, 0.0..=50.0;
        max_sub_step_s: f64 = 0.05, 0.001..=0.5;
        max_sub_steps: u32 = 8, 1..=32;
        /// What happens when it meets another character.
        contact: ContactRule = ContactRule::Pass, ContactRule::Pass..=ContactRule::Block;
    }
}

settings! {
    /// How a client sends moves, and how the authority checks them.
    Network {
        /// Time beyond this in one move is forfeited.
        max_move_us: u32 = 125_000, 10_000..=500_000;
        send_interval_us: u32 = 33_333, 8_333..=200_000;
        /// Used while the character neither moves nor turns.
        stationary_send_interval_us: u32 = 100_000, 8_333..=200_000;
        /// Used while a client is throttled.
        throttled_send_interval_us: u32 = 50_000, 8_333..=200_000;
        /// A client that sees more characters than this is throttled. Zero is off.
        throttle_over_characters: u32 = 0, 0..=256;
        /// A client that reports a bandwidth of no more than this is throttled. Zero is off.
        throttle_at_bytes_per_s: u32 = 0, 0..=1_000_000;
        /// The room in each packet for copies of unanswered moves.
        old_move_bytes: u32 = 256, 0..=400;
        position_error_m: f64 = 0.017_320_508, 0.001..=100.0;
        velocity_error_m_s: f64 = 0.1, 0.02..=1000.0;
        /// The authority adopts a reported position that is within `position_error_m` of its own.
        trusts_client_position: bool = false, false..=true;
        /// Moves go unchecked for this long after a correction.
        check_interval_us: u32 = 0, 0..=10_000_000;
        /// The least time between acknowledgements. At zero, each snapshot has one.
        ack_interval_us: u32 = 0, 0..=1_000_000;
        /// The least time between corrections.
        correction_interval_us: u32 = 100_000, 0..=10_000_000;
        /// The least time before a correction that is forced, changes the mode, or is over
        /// `large_correction_m`.
        large_correction_interval_us: u32 = 50_000, 0..=10_000_000;
        large_correction_m: f64 = 0.15, 0.0..=100.0;
        /// For testing: the share of checks that fail whatever was reported.
        failed_check_share: f64 = 0.0, 0.0..=1.0;
        /// How far a client's clock may get ahead of the server's. Too little corrects honest
        /// clients after a lag spike.
        budget_burst_us: u32 = 500_000, 50_000..=10_000_000;
        /// How much faster than the server's a client's clock may run for good.
        budget_drift: f64 = 0.01, 0.0..=1.0;
        /// After this long without a move, the authority moves the character itself. Zero is off.
        forced_after_us: u32 = 250_000, 0..=10_000_000;
        /// The most forced time that a returning client's clock must make up.
        forced_limit_us: u32 = 1_000_000, 0..=10_000_000;
    }
}

impl Tunables {
    pub fn capsule(&self, is_crouched: bool) -> Capsule {
        let crouched_m = clamp(
            self.crouched_half_height_m,
            self.radius_m,
            self.half_height_m,
        );
        Capsule {
            radius_m: self.radius_m,
            half_height_m: if is_crouched {
                crouched_m
            } else {
                self.half_height_m
            },
        }
    }

    pub(crate) fn hover_m(&self) -> f64 {
        (self.min_hover_m + self.max_hover_m) / 2.0
    }

    pub(crate) fn check(&self, table: &str) -> Result<(), RulesError> {
        self.check_ranges(table)?;
        if self.half_height_m < self.radius_m {
            return Err(RulesError::new(
                table,
                "half_height_m",
                self.half_height_m,
                "at least radius_m",
            ));
        }
        if self.max_hover_m <= self.min_hover_m {
            return Err(RulesError::new(
                table,
                "max_hover_m",
                self.max_hover_m,
                "above min_hover_m",
            ));
        }
        Ok(())
    }
}
