//! These tests cover when scheduled effects start, and which are refused.

use super::pair::{FRAME_US, Pair};
use crate::command::CharacterCommand;
use throng_movement::{Effect, Input, Mode, Vec3};

#[test]
fn a_scheduled_effect_applies_once_at_its_time_even_if_the_owner_is_silent() {
    for is_silent in [false, true] {
        let mut pair = Pair::running();
        pair.command(CharacterCommand::Affect {
            effect: Effect::SetMode(Mode::Flying),
            lead_us: 2_000_000,
        });
        let mut pass = |frames| {
            for _ in 0..frames {
                if is_silent {
                    pair.wait(FRAME_US);
                } else {
                    pair.run(1);
                }
            }
            (
                pair.character.state().mode,
                pair.character.state().effects_taken,
            )
        };
        assert_eq!(
            [pass(100), pass(1), pass(50)],
            [(Mode::Walking, 0), (Mode::Flying, 1), (Mode::Flying, 1)]
        );
    }
}

#[test]
fn invalid_effects_and_those_past_the_limit_are_refused() {
    let mut pair = Pair::running();
    let time = pair.after(0);
    let mut effects = vec![Effect::Impulse(Vec3::NAN)];
    effects.extend([Effect::Cancel(1); 40]);
    let mut refused = 0;
    for effect in effects {
        let command = CharacterCommand::Affect { effect, lead_us: 0 };
        let result = pair
            .character
            .apply_command(&pair.world, &command, time, &mut pair.stats);
        if result.is_err() {
            refused += 1;
        }
    }
    assert_eq!((refused, pair.character.coming_effects().len()), (1 + 8, 4));
}

#[test]
fn a_slow_clock_puts_an_effect_off_by_two_seconds_at_most() {
    let mut pair = Pair::running();
    pair.command(CharacterCommand::Affect {
        effect: Effect::SetMode(Mode::Flying),
        lead_us: 1_000_000,
    });
    let mut pass = |frames| {
        for _ in 0..frames {
            let packet = pair.predict(Input::default(), 2000);
            pair.deliver(&packet, 100_000);
        }
        pair.character.state().mode
    };
    assert_eq!([pass(29), pass(1)], [Mode::Walking, Mode::Flying]);
}
