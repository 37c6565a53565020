//! These tests cover effects, influences, root motion and abilities.

use super::*;

fn lasting(key: u32, seconds: f64, kind: InfluenceKind) -> Effect {
    Effect::Begin(Influence {
        key,
        duration_us: (seconds * 1e6) as u32,
        kind,
    })
}

fn driven(source: Source, priority: u8) -> InfluenceKind {
    InfluenceKind::Override { source, priority }
}

#[test]
fn an_upward_impulse_lifts_by_its_momentum_over_the_mass() {
    let world = world_of(flat_ground());
    let path = Runner::standing(&world, Vec3::ZERO).hold_after(
        Effect::Impulse(Vec3::Y * 500.0),
        Vec3::ZERO,
        1.5,
    );
    assert_near(path[0].velocity.y, 5.0 - 9.8 / 60.0, 1e-4);
    assert_near(highest_m(&path) - HOVER_M, 1.276, 0.001);
}

#[test]
fn a_force_lifts_only_if_it_beats_gravity() {
    let world = world_of(flat_ground());
    for (force_n, height_m) in [(900.0, 0.0), (1180.0, 1.0)] {
        let push = lasting(1, 1.0, InfluenceKind::Force(Vec3::Y * force_n));
        let path = Runner::standing(&world, Vec3::ZERO).hold_after(push, Vec3::ZERO, 1.0);
        // A force is added before each move, which gives it half a frame's start on gravity.
        assert_near(
            path[59].feet.y - HOVER_M,
            height_m * (1.0 + 11.8 / 120.0),
            0.001,
        );
    }
}

#[test]
fn a_launch_adds_to_or_replaces_each_part_of_the_velocity() {
    let world = world_of(flat_ground());
    for (replaces_horizontal, replaces_vertical, x, y) in [
        (false, true, 7.0, 2.0),
        (true, false, 1.0, 6.2 - 9.8 / 60.0),
    ] {
        let mut runner = Runner::standing(&world, Vec3::ZERO);
        runner.hold(Vec3::X, 1.0);
        runner.jump(Vec3::X);
        let launch = Effect::Launch {
            velocity: v(1.0, 2.0, 0.0),
            replaces_horizontal,
            replaces_vertical,
        };
        let after = &runner.hold_after(launch, Vec3::ZERO, 1.0 / 60.0)[0];
        assert!(
            after.velocity.distance(v(x, y - 9.8 / 60.0, 0.0)) < 1e-3,
            "{}",
            after.velocity
        );
    }
}

#[test]
fn a_requested_velocity_is_capped_approached_and_lasts_one_move() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    let mut request = |x, is_immediate| {
        let effect = Effect::RequestVelocity {
            velocity: Vec3::X * x,
            is_immediate,
        };
        runner.hold_after(effect, Vec3::ZERO, 1.0 / 60.0)[0]
            .velocity
            .x
    };
    assert_near(request(50.0, false), 20.48 / 60.0, 1e-4);
    assert_near(request(50.0, true), 6.0, 1e-9);
    assert_near(request(2.0, false), 2.0, 1e-9);
    assert_eq!(runner.hold(Vec3::ZERO, 0.1)[5].velocity, Vec3::ZERO);
}

#[test]
fn the_highest_source_overrides_and_additive_ones_leave_no_residue() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner
        .effects
        .push(lasting(1, 1.0, driven(Source::Constant(Vec3::X * 10.0), 2)));
    runner
        .effects
        .push(lasting(2, 1.0, driven(Source::Constant(Vec3::NEG_X), 1)));
    runner.hold_after(
        lasting(3, 1.0, InfluenceKind::Add(Source::Constant(Vec3::Z * 3.0))),
        Vec3::NEG_Z,
        1.0,
    );
    assert!(runner.state.feet.distance(v(10.0, HOVER_M, 3.0)) < 1e-6);
    assert!(
        runner.state.velocity.distance(Vec3::X * 10.0) < 1e-9
            && runner.state.influences().len() == 0
    );
}

#[test]
fn each_source_takes_its_own_path() {
    let world = world_of(flat_ground());
    let follow = |source| {
        Runner::standing(&world, Vec3::ZERO).hold_after(
            lasting(1, 1.0, driven(source, 0)),
            Vec3::ZERO,
            1.0,
        )
    };
    let target = v(3.0, HOVER_M, 4.0);
    let moved = follow(Source::MoveTo(target));
    assert!(
        moved[29].feet.with_y(0.0).distance(v(1.5, 0.0, 2.0)) < 1e-6
            && moved[59].feet.distance(target) < 1e-6
    );
    assert_eq!(moved[59].velocity, Vec3::ZERO);
    let arc = follow(Source::JumpArc {
        offset: Vec3::X * 8.0,
        height_m: 2.0,
    });
    assert!(
        arc[29].feet.distance(v(4.0, 2.0 + HOVER_M, 0.0)) < 1e-6
            && arc[59].feet.distance(v(8.0, HOVER_M, 0.0)) < 1e-6
    );
    let pulled = follow(Source::Radial {
        centre: target,
        radius_m: 6.0,
        speed_m_s: -10.0,
    });
    assert_near(pulled[14].feet.distance(target), 2.5, 1e-3);
    assert_near(pulled[59].feet.distance(target), 0.0, 1e-3);
}

#[test]
fn a_clip_follows_the_facing_and_outranks_every_source() {
    let world = world_with(flat_ground(), |level| {
        level
            .rules
            .clips
            .insert("roll".into(), vec![Vec3::ZERO, Vec3::Z * 2.0]);
    });
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    runner.effects = vec![
        lasting(1, 0.5, InfluenceKind::Clip(0)),
        lasting(2, 0.5, driven(Source::Constant(Vec3::Z), 255)),
    ];
    runner.hold_input(
        Input::default().looking(std::f64::consts::FRAC_PI_2, 0.0),
        0.5,
    );
    assert!(runner.state.feet.distance(v(2.0, HOVER_M, 0.0)) < 1e-6);
}

#[test]
fn a_speed_change_lasts_until_its_time_or_its_cancelling() {
    let world = world_of(flat_ground());
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    let path = runner.hold_after(
        lasting(1, 1.0, InfluenceKind::SpeedScale(0.5)),
        Vec3::X,
        2.0,
    );
    assert_near(path[59].velocity.x, 3.0, 1e-9);
    assert_near(path[119].velocity.x, 6.0, 1e-9);
    assert_eq!(
        runner.hold_after(
            lasting(1, 60.0, InfluenceKind::SpeedScale(0.0)),
            Vec3::X,
            1.0
        )[59]
            .velocity,
        Vec3::ZERO
    );
    assert_near(
        runner.hold_after(Effect::Cancel(1), Vec3::X, 1.0)[59]
            .velocity
            .x,
        6.0,
        1e-9,
    );
}

#[test]
fn a_dash_waits_for_its_cooldown_however_often_it_is_pressed() {
    let dash = Ability {
        flag: 1,
        dash_speed_m_s: 20.0,
        duration_s: 0.2,
        cooldown_s: 1.0,
        ..Ability::default()
    };
    let world = world_with(flat_ground(), |level| {
        level.rules.abilities.insert("dash".into(), dash);
    });
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    let is_dashing = |frame: &u32| {
        runner.frame(Input::towards(Vec3::X).with(Input::spare(1), frame.is_multiple_of(2)));
        runner.speed_m_s() > 19.99
    };
    assert_eq!(
        (0..120).filter(is_dashing).collect::<Vec<_>>(),
        (0..11).chain(60..71).collect::<Vec<_>>()
    );
}

#[test]
fn root_motion_leaves_the_same_speed_wherever_in_a_frame_it_ends() {
    let world = world_of(flat_ground());
    for seconds in [0.101, 0.108, 0.116] {
        let mut runner = Runner::dropped(&world, Vec3::Y * 50.0);
        runner.hold_after(
            lasting(1, seconds, driven(Source::Constant(Vec3::X * 10.0), 0)),
            Vec3::ZERO,
            0.5,
        );
        assert_near(runner.state.velocity.x, 10.0, 1e-9);
    }
}

#[test]
fn a_dash_in_the_air_ends_at_walking_speed() {
    let dash = Ability {
        dash_speed_m_s: 20.0,
        ..Ability::default()
    };
    let world = world_with(flat_ground(), |level| {
        level.rules.abilities.insert("dash".into(), dash);
    });
    let mut runner = Runner::dropped(&world, Vec3::Y * 50.0);
    runner.hold_input(Input::default().with(Input::spare(0), true), 0.5);
    assert_near(runner.state.velocity.z, 6.0, 1e-9);
}

#[test]
fn a_rooted_character_neither_jumps_nor_dashes() {
    let dash = Ability {
        dash_speed_m_s: 20.0,
        ..Ability::default()
    };
    let world = world_with(flat_ground(), |level| {
        level.rules.abilities.insert("dash".into(), dash);
    });
    let mut runner = Runner::standing(&world, Vec3::ZERO);
    let start = runner.state.feet;
    runner
        .effects
        .push(lasting(1, 9.0, InfluenceKind::SpeedScale(0.0)));
    let path = runner.hold_input(
        Input::towards(Vec3::X).with(Input::JUMP | Input::spare(0), true),
        1.0,
    );
    assert!(path.iter().all(|state| state.feet == start));
}

#[test]
fn a_followed_velocity_replaces_the_input_while_it_lasts() {
    let world = world_of(flat_ground());
    let follow = lasting(1, 1.0, InfluenceKind::Follow(Vec3::Z * 2.0));
    let path = Runner::standing(&world, Vec3::ZERO).hold_after(follow, Vec3::X, 3.0);
    assert_eq!(path[59].velocity, Vec3::Z * 2.0);
    assert_near(path[179].velocity.x, 6.0, 1e-3);
}

#[test]
fn a_profile_changes_speed_and_size() {
    let giant = Tunables {
        walk_speed_m_s: 9.0,
        radius_m: 1.0,
        half_height_m: 2.0,
        ..Tunables::default()
    };
    let wall = ground_with_boxes(&[(v(20.0, 0.0, -9.0), v(21.0, 9.0, 9.0))]);
    let world = world_with(wall, |level| {
        level.rules.profiles.insert("giant".into(), giant);
    });
    let path = Runner::standing(&world, Vec3::ZERO).hold_after(Effect::SetProfile(1), Vec3::X, 3.0);
    assert_near(path[59].velocity.x, 9.0, 1e-9);
    assert_near(path[179].feet.x, 19.0, 1e-6);
}
