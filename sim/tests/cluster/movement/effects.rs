//! These scenarios check that effects, abilities and a game's own modes are predicted.

#[path = "../../../../services/cli/examples/glide/mode.rs"]
mod glide;

use std::sync::Arc;
use throng_authority::CharacterCommand;
use throng_client::{CustomMode, Event, Input, Mode, Reason, Tunables, Vec3};
use throng_movement::{Ability, Effect, Influence, InfluenceKind, Source};
use throng_sim::{Cluster, Direction, Setup, link, v};

const LAUNCH: Effect = Effect::Launch {
    velocity: Vec3::new(6.0, 7.0, 0.0),
    replaces_horizontal: true,
    replaces_vertical: true,
};

fn ability(change: impl FnOnce(&mut Ability)) -> Ability {
    let mut ability = Ability::default();
    change(&mut ability);
    ability
}

#[test]
fn a_launch_costs_one_correction_or_none_if_it_is_a_round_trip_ahead() {
    let leads = [(0, 1), (20_000, 1), (150_000, 0), (2_000_000, 0)];
    for (lead_us, corrections) in leads {
        for seed in 0..16 {
            let mut cluster = Cluster::new(Setup {
                seed,
                ..Setup::default()
            });
            let player = cluster.join(1, v(-3.0, 0.0, 50.0));
            cluster[player].link = link(150, 0, 0.0);
            cluster[player].input = Input::towards(Vec3::Z * (seed % 2) as f64);
            cluster.run(1.0 + 0.007 * seed as f64);
            cluster.command(
                1,
                &CharacterCommand::Affect {
                    effect: LAUNCH,
                    lead_us,
                },
            );
            cluster.run(5.0);
            let player = &cluster[player];
            assert_eq!(
                player.corrections(),
                vec![Reason::Effect; corrections],
                "{lead_us} µs ahead, seed {seed}"
            );
            assert!(cluster.zone_metrics.corrections.total() <= corrections as u64);
            // 1.43 s in the air, over the border.
            assert!(
                (5.0..6.0).contains(&player.feet().x) && player.count(&Event::HandedOff) == 1,
                "at {}",
                player.feet()
            );
        }
    }
}

#[test]
fn an_effect_that_the_owner_never_hears_of_is_corrected_even_if_nothing_has_moved() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].filter = Box::new(|direction, _| direction == Direction::Up);
    let slow = Influence {
        key: 1,
        duration_us: 60_000_000,
        kind: InfluenceKind::SpeedScale(0.5),
    };
    cluster.command(
        1,
        &CharacterCommand::Affect {
            effect: Effect::Begin(slow),
            lead_us: 100_000,
        },
    );
    cluster.run(0.6);
    cluster[player].filter = Box::new(|_, _| true);
    cluster.run(0.3);
    cluster[player].input = Input::towards(Vec3::X);
    cluster.run(2.0);
    assert_eq!(cluster[player].corrections(), vec![Reason::Effect]);
    assert_eq!(cluster[player].rollback_m(), 0.0);
    assert!((cluster[player].client.owner().unwrap().velocity.x - 3.0).abs() < 1e-9);
}

#[test]
fn root_motion_profiles_and_modes_are_predicted_on_a_bad_link_and_seen_by_others() {
    let mut cluster = Cluster::with_level(|level| {
        level
            .rules
            .profiles
            .insert("giant".into(), Tunables::default());
    });
    let [player, watcher] = [1, 2].map(|character| cluster.join(character, v(-5.0, 0.0, 50.0)));
    cluster[player].link = link(150, 30, 0.05);
    cluster[player].input = Input::default().with(Input::CROUCH, true);
    cluster.run(1.0);
    assert!(cluster[watcher].client.proxy(1).unwrap().is_crouched());
    let target = v(8.0, 6.0, 52.0);
    let kind = InfluenceKind::Override {
        source: Source::MoveTo(target),
        priority: 0,
    };
    let pull = Effect::Begin(Influence {
        key: 1,
        duration_us: 2_000_000,
        kind,
    });
    for effect in [Effect::SetProfile(1), Effect::SetMode(Mode::Flying), pull] {
        cluster.command(
            1,
            &CharacterCommand::Affect {
                effect,
                lead_us: 400_000,
            },
        );
    }
    cluster.run(4.0);
    let seen = cluster[watcher].client.proxy(1).unwrap();
    assert_eq!(seen.mode(), Mode::Flying);
    assert_eq!(seen.profile(), 1);
    assert!(!seen.is_crouched());
    assert!(seen.feet().distance(target) < 0.01);
    assert!(cluster[player].feet().distance(target) < 1e-6);
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn sprinting_and_dashing_at_a_high_frame_rate_on_a_bad_link_are_not_corrected() {
    let mut cluster = Cluster::with_level(|level| {
        level
            .rules
            .abilities
            .insert("sprint".into(), ability(|sprint| sprint.speed_scale = 1.5));
        level.rules.abilities.insert(
            "dash".into(),
            ability(|dash| {
                dash.flag = 1;
                dash.dash_speed_m_s = 20.0;
            }),
        );
    });
    let player = cluster.join(1, v(-90.0, 0.0, 50.0));
    let mut top_speeds = Vec::new();
    cluster[player].fps = 240;
    cluster[player].link = link(150, 0, 0.05);
    for flags in [Input::spare(0), Input::spare(1)] {
        let mut top_m_s = 0.0f64;
        cluster.run_with_frames(30.0, |player, now_us| {
            player.input = Input::towards(Vec3::X).with(flags, now_us / 100_000 % 2 == 0);
            top_m_s = top_m_s.max(player.client.owner().unwrap().velocity.x);
        });
        top_speeds.push(top_m_s);
    }
    // A tenth of a second accelerates by 2.05 m/s.
    assert!((7.9..=9.0).contains(&top_speeds[0]), "{top_speeds:?}");
    assert!((top_speeds[1] - 20.0).abs() < 1e-6, "{top_speeds:?}");
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn a_games_own_mode_is_run_by_owner_and_authority_alike() {
    let mut setup = Setup {
        modes: vec![Arc::new(glide::Glide)],
        ..Setup::default()
    };
    setup
        .level_data
        .custom_modes
        .push(glide::Glide.name().into());
    let mut cluster = Cluster::new(setup);
    let player = cluster.join(1, v(-5.0, 8.0, 50.0));
    cluster[player].link = link(150, 30, 0.05);
    cluster[player].input = Input::towards(Vec3::X).with(glide::GLIDE, true);
    cluster.run(2.5);
    let (_, state) = cluster[player].authority.as_ref().unwrap();
    assert!(state.mode == Mode::Custom(0), "{state:?}");
    assert!(
        state.velocity.distance(v(5.0, -1.5, 0.0)) < 1e-9,
        "{state:?}"
    );
    cluster.run(3.0);
    assert_eq!(cluster[player].count(&Event::Landed), 1);
    assert_eq!(cluster[player].corrections(), []);
}

#[test]
fn an_owner_that_ignores_corrections_takes_the_last_one_when_it_stops() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].client.set_ignores_corrections(true);
    cluster.command(1, &CharacterCommand::Teleport(v(60.0, 0.02, 50.0).into()));
    cluster.run(6.0);
    assert_eq!(cluster[player].feet().x, 50.0);
    assert_eq!(cluster[player].corrections(), []);
    cluster[player].client.set_ignores_corrections(false);
    cluster.run(0.2);
    assert_eq!(cluster[player].feet().x, 60.0);
    assert_eq!(cluster[player].corrections(), vec![Reason::Teleport]);
}

#[test]
fn the_drawn_owner_eases_out_of_a_correction_but_not_out_of_a_teleport() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].link = link(150, 0, 0.0);
    let longest_steps_m = |cluster: &mut Cluster, command: CharacterCommand| {
        cluster.command(1, &command);
        let mut frames = Vec::new();
        cluster.run_with_frames(3.0, |player, _| {
            frames.push([player.feet(), player.client.drawn_feet().unwrap()])
        });
        assert_eq!(frames[frames.len() - 1][0], frames[frames.len() - 1][1]);
        [0, 1].map(|kind| {
            frames
                .windows(2)
                .map(|pair| pair[0][kind].distance(pair[1][kind]))
                .fold(0.0, f64::max)
        })
    };
    // A frame takes a sixth of the offset, on top of 0.15 m of flight.
    let [predicted_m, drawn_m] = longest_steps_m(
        &mut cluster,
        CharacterCommand::Affect {
            effect: LAUNCH,
            lead_us: 0,
        },
    );
    assert!(
        predicted_m > 1.0 && drawn_m < predicted_m / 6.0 + 0.16,
        "{predicted_m}, {drawn_m}"
    );
    let feet = cluster[player].feet();
    assert!(
        longest_steps_m(
            &mut cluster,
            CharacterCommand::Teleport((feet + Vec3::Z * 2.0).into())
        )
        .iter()
        .all(|&step_m| step_m >= 2.0)
    );
}
