use super::{a_crate, add_wall, ball, join, position};
use throng_client::{BodyShape, Input, Quat, Vec3};
use throng_domain::{WorldId, ZoneId};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    Body, Effect, Event, EventKind, Sphere, Steering, body, body_state, effect, object,
};
use throng_sim::{Cluster, Setup, at, block, door, effect, npc, ray, to_vec3, v};
use tonic::Code;

const GRAVITY: f64 = 9.8;

fn shot(character_id: u64, centre: Vec3) -> Body {
    Body {
        velocity: at(100.0, 0.0, 0.0),
        gravity_scale: Some(0.0),
        ..ball(character_id, centre, 0.025)
    }
}

fn stack(cluster: &mut Cluster, x: f64) {
    let crates = (0..4).map(|nth| a_crate(10 + nth, v(x, 0.5 + nth as f64, 50.0)));
    cluster.spawn_bodies(crates.collect()).unwrap();
    cluster.run(4.0);
}

fn stack_positions(cluster: &mut Cluster) -> [Vec3; 4] {
    [10, 11, 12, 13].map(|id| position(cluster, id))
}

#[test]
fn a_ball_that_is_thrown_over_a_border_lands_and_bounces_as_arithmetic_says() {
    let mut cluster = Cluster::new(Setup::default());
    join(&mut cluster, 1, -10.0, 40.0);
    cluster.run(1.0);
    let mut watcher = cluster.watch_events(&[EventKind::Hit]);
    let thrown = Body {
        velocity: at(12.0, 12.0, 0.0),
        restitution: 0.7,
        friction: Some(0.0),
        ..ball(10, v(-15.0, 0.11, 50.0), 0.11)
    };
    cluster.spawn_bodies(vec![thrown]).unwrap();
    cluster.run(6.0);
    let hits = cluster.take_events(&mut watcher);
    let mut x = -15.0;
    for (bounces, hit) in (0..3).zip(&hits[..3]) {
        let rise_m_s = 12.0 * 0.7f64.powi(bounces);
        let range_m = to_vec3(hit.position).x - x;
        assert!((range_m / (24.0 * rise_m_s / GRAVITY) - 1.0).abs() < 0.02);
        assert!((hit.speed_m_s / rise_m_s - 1.0).abs() < 0.02);
        assert_eq!((hit.character_id, hit.target_id, hit.object_id), (10, 0, 0));
        x += range_m;
    }
    // The handoff has cost it no time.
    let flight_s = (hits[1].time_us - hits[0].time_us) as f64 / 1e6;
    assert!((flight_s - 2.0 * 12.0 * 0.7 / GRAVITY).abs() < 0.08);
}

#[test]
fn a_shot_hits_a_wall_a_door_or_a_character_once_wherever_the_border_is() {
    for has_watcher in [false, true] {
        for (nth, x) in (0..).zip([-1.5, -0.2, 0.2, 0.9, 1.9, 3.0, 5.5, 9.0, 14.0, 30.0]) {
            let mut cluster = Cluster::with_level(|level| {
                add_wall(level, v(x, 0.0, 18.0), v(x + 0.002, 3.0, 22.0));
            });
            cluster.set_objects([(1, door(x, 30.0))]);
            cluster.spawn(vec![npc(2, at(x, 0.02, 40.0))]).unwrap();
            if has_watcher {
                join(&mut cluster, 3, x, 50.0);
            }
            cluster.run(3.0);
            let mut watcher = cluster.watch_events(&[EventKind::Hit]);
            let count = if has_watcher { 4 } else { 3 };
            let start_x = -4.0 - 2.7 * f64::from(nth);
            let shots =
                (0..count).map(|it| shot(10 + it, v(start_x, 1.0, 20.0 + 10.0 * it as f64)));
            cluster.spawn_bodies(shots.collect()).unwrap();
            cluster.run(3.0);
            let mut hits = cluster.take_events(&mut watcher);
            hits.sort_by_key(|hit| hit.character_id);
            let told = |hit: &Event| (hit.character_id, hit.object_id, hit.target_id);
            let expected = [(10, 0, 0), (11, 1, 0), (12, 0, 2), (13, 0, 3)];
            assert_eq!(
                Vec::from_iter(hits.iter().map(told)),
                expected[..count as usize],
                "at {x}"
            );
            for hit in hits {
                assert!((hit.speed_m_s - 100.0).abs() < 1.0);
                assert!((-0.4..0.0).contains(&(to_vec3(hit.position).x - x)));
                assert!(position(&mut cluster, hit.character_id).x < x);
            }
        }
    }
}

#[test]
fn a_body_expires_at_a_hit_at_its_lifetime_or_out_of_the_world_and_leaves_nothing() {
    let mut cluster = Cluster::new(Setup::default());
    let player = join(&mut cluster, 1, 30.0, 50.0);
    cluster.spawn(vec![npc(2, at(40.0, 0.02, 50.0))]).unwrap();
    cluster.run(1.0);
    let mut watcher = cluster.watch_events(&[EventKind::Hit, EventKind::Expired, EventKind::Left]);
    let fireball = Body {
        expires_on_hit: true,
        ignored_character_id: 1,
        ..shot(10, v(30.0, 1.0, 50.0))
    };
    let short_lived = Body {
        lifetime_s: 5.0,
        ..a_crate(11, v(35.0, 0.5, 60.0))
    };
    let bodies = vec![fireball, short_lived, ball(12, v(35.0, -5.0, 50.0), 0.1)];
    cluster.spawn_bodies(bodies).unwrap();
    cluster.run(4.7);
    assert!(cluster[player].client.proxy(11).is_some());
    cluster.run(1.3);
    let events = cluster.take_events(&mut watcher);
    let told = events
        .iter()
        .map(|it| (it.character_id, it.kind(), it.target_id, &*it.reason));
    let expected = [
        (10, EventKind::Hit, 2, ""),
        (10, EventKind::Expired, 0, "hit"),
        (10, EventKind::Left, 0, "removed"),
        (12, EventKind::Expired, 0, "out_of_world"),
        (12, EventKind::Left, 0, "removed"),
        (11, EventKind::Expired, 0, "lifetime"),
        (11, EventKind::Left, 0, "removed"),
    ];
    assert_eq!(Vec::from_iter(told), expected);
    assert_eq!(cluster[player].client.proxies().len(), 1);
    assert_eq!(cluster.character_count(), 2);
    assert!((10..=12).all(|id| !cluster.has_stored_npc(id)));
    cluster
        .spawn_bodies(vec![a_crate(10, v(35.0, 0.5, 60.0))])
        .unwrap();
}

#[test]
fn a_stack_stays_at_rest_through_the_loss_of_its_host_or_its_gateway_and_falls_without_its_base() {
    for fault in 0..3 {
        let mut cluster = Cluster::new(Setup::default());
        let pacer = join(&mut cluster, 1, 31.2, 50.0);
        stack(&mut cluster, 30.0);
        cluster.run(25.0);
        let before = stack_positions(&mut cluster);
        assert!((before[3].y - 3.5).abs() < 0.02);
        let mut watcher = cluster.watch_events(&[EventKind::Hit]);
        match fault {
            0 => cluster.kill(cluster.busiest_host()),
            1 => cluster.unplug(cluster.busiest_host()),
            _ => cluster.kill(cluster.gateway_of(pacer)),
        }
        // A player who jumps beside it keeps the pipeline running.
        cluster.run_with_frames(8.0, |player, _| {
            player.input = Input::default().with(Input::JUMP, !player.input.has(Input::JUMP));
        });
        for (before, after) in before.into_iter().zip(stack_positions(&mut cluster)) {
            assert!(before.distance(after) < 0.011, "{fault}: {before} {after}");
        }
        assert_eq!(cluster.take_events(&mut watcher), []);
        cluster.remove(10, "").unwrap();
        cluster.run(2.0);
        assert!((position(&mut cluster, 13).y - 2.5).abs() < 0.05);
    }
}

#[test]
fn a_stack_that_slides_over_a_border_or_whose_zone_is_split_stays_whole() {
    let mut cluster = Cluster::new(Setup::default());
    join(&mut cluster, 1, -5.0, 40.0);
    let crates = (0..2).map(|nth| Body {
        velocity: at(2.0, 0.0, 0.0),
        friction: Some(0.02),
        ..a_crate(10 + nth, v(-4.0 - 0.3 * nth as f64, 0.5 + nth as f64, 50.0))
    });
    cluster.spawn_bodies(crates.collect()).unwrap();
    let zone = ZoneId {
        world: WorldId::MAIN,
        x: 0,
        z: 0,
        actor: 0,
    };
    cluster.split_zone(zone, 4);
    cluster.run(14.0);
    let [bottom, top] = [10, 11].map(|id| position(&mut cluster, id));
    // They stop after v² / 2µg, which is 10.2 m.
    assert!((bottom.x - 6.2).abs() < 0.5, "{bottom}");
    assert!(
        top.distance(bottom + v(-0.3, 1.0, 0.0)) < 0.15,
        "{top} {bottom}"
    );
}

#[test]
fn a_player_pushes_a_crate_into_a_trigger_uncorrected_and_an_impulse_throws_it_out() {
    let mut cluster = Cluster::new(Setup::default());
    let plate = block(at(36.0, 0.05, 50.0), at(6.0, 0.1, 6.0));
    cluster.set_objects([(1, object::Kind::Trigger(plate))]);
    let player = join(&mut cluster, 1, 28.0, 50.0);
    cluster
        .spawn_bodies(vec![a_crate(10, v(30.0, 0.5, 50.0))])
        .unwrap();
    cluster.run(3.0);
    let mut watcher = cluster.watch_events(&[EventKind::EnteredTrigger, EventKind::ExitedTrigger]);
    cluster[player].input = Input::towards(Vec3::X * 0.25);
    cluster.run(3.0);
    cluster[player].input = Input::default();
    cluster.run(12.0);
    let pushed = position(&mut cluster, 10);
    assert!(pushed.x > cluster[player].feet().x + 0.8);
    assert_eq!(cluster[player].corrections(), []);

    let upward = effect::Kind::Impulse(at(0.0, 20.0 * 7.0, 0.0).unwrap());
    let delayed = Effect {
        lead_s: 1.0,
        ..effect(10, upward)
    };
    cluster.apply_effect(delayed).unwrap();
    cluster.run(0.9);
    assert_eq!(position(&mut cluster, 10), pushed);
    cluster.run(0.1);
    cluster.run(0.7);
    let height_m = position(&mut cluster, 10).y - pushed.y;
    assert!((height_m - 7.0 * 7.0 / (2.0 * GRAVITY)).abs() < 0.1);
    let events = cluster.take_events(&mut watcher);
    let of_crate = events.iter().filter(|event| event.character_id == 10);
    let kinds = Vec::from_iter(of_crate.map(Event::kind));
    assert_eq!(kinds, [EventKind::EnteredTrigger, EventKind::ExitedTrigger]);
}

#[test]
fn queries_and_casts_meet_a_body_by_its_turned_shape() {
    let mut cluster = Cluster::new(Setup::default());
    let turned = Quat::from_rotation_y(90f64.to_radians());
    let plank = Body {
        shape: at(6.0, 0.2, 1.0).map(body::Shape::BoxSize),
        orientation: Some(turned.to_array().into()),
        ..a_crate(10, v(30.0, 0.1, 50.0))
    };
    cluster.spawn_bodies(vec![plank]).unwrap();
    cluster.run(2.0);
    let mut around = |x, z| {
        let sphere = Sphere {
            centre: at(x, 0.1, z),
            radius_m: 0.2,
        };
        cluster.query(Choice::Sphere(sphere)).unwrap()
    };
    assert_eq!(around(30.8, 50.0), []);
    let state = around(30.0, 53.1)[0].body.unwrap();
    assert_eq!(
        state.shape,
        at(6.0, 0.2, 1.0).map(body_state::Shape::BoxSize)
    );
    assert!(Quat::from_array(state.orientation.unwrap().to_array()).angle_between(turned) < 0.005);
    let hit = cluster
        .cast(ray(v(20.0, 0.1, 52.5), v(30.0, 0.1, 52.5)), None)
        .unwrap();
    assert_eq!((hit.character_id, hit.is_body), (10, true));
    assert!((hit.distance_m - 9.5).abs() < 0.02);
    assert!(to_vec3(hit.normal).abs_diff_eq(Vec3::NEG_X, 0.01));
}

#[test]
fn a_client_draws_a_spinning_body_smoothly_across_a_border() {
    let mut cluster = Cluster::new(Setup::default());
    let player = join(&mut cluster, 1, -3.0, 45.0);
    cluster.run(1.0);
    let drifting = Body {
        velocity: at(4.0, 0.0, 0.0),
        angular_velocity: at(0.0, 3.0, 0.0),
        gravity_scale: Some(0.0),
        ..a_crate(10, v(-12.0, 3.0, 50.0))
    };
    cluster.spawn_bodies(vec![drifting]).unwrap();
    cluster.run(1.0);
    let drawn = cluster[player].client.pose_of(10).unwrap().body.unwrap();
    assert_eq!(drawn.shape, BodyShape::Box { size_mm: [1000; 3] });
    assert_eq!(cluster[player].client.own_pose().unwrap().body, None);
    let mut last = None;
    cluster.run_with_frames(5.0, |player, now_us| {
        let body = player.client.proxy(10).unwrap().body().unwrap();
        if let Some((then_us, old)) = last.replace((now_us, body)) {
            let frame_s = (now_us - then_us) as f64 / 1e6;
            let speed_m_s = body.centre.distance(old.centre) / frame_s;
            let spin_rad_s = body.rotation.angle_between(old.rotation) / frame_s;
            assert!(
                (3.0..5.0).contains(&speed_m_s),
                "{speed_m_s} at {}",
                body.centre
            );
            assert!(
                (2.0..4.0).contains(&spin_rad_s),
                "{spin_rad_s} at {}",
                body.centre
            );
        }
    });
    assert!(last.unwrap().1.centre.x > 10.0);
}

#[test]
fn bad_bodies_and_calls_that_mean_nothing_to_one_are_refused_by_name() {
    let mut cluster = Cluster::new(Setup::default());
    let good = || ball(10, v(30.0, 0.5, 50.0), 0.5);
    type Spoil = fn(&mut Body);
    let cases: [(Spoil, &str); 9] = [
        (|it| it.shape = None, "sphere_radius_m or box_size"),
        (
            |it| it.shape = Some(body::Shape::SphereRadiusM(3.1)),
            "sphere_radius_m",
        ),
        (
            |it| it.shape = at(1.0, 0.0, 1.0).map(body::Shape::BoxSize),
            "box_size.y",
        ),
        (|it| it.position = None, "position"),
        (|it| it.mass_kg = -1.0, "mass_kg"),
        (|it| it.velocity = at(150.0, 150.0, 0.0), "velocity"),
        (|it| it.restitution = f64::NAN, "restitution"),
        (|it| it.lifetime_s = 1e9, "lifetime_s"),
        (|it| it.orientation = Some([0.0; 4].into()), "orientation"),
    ];
    for (spoil, field) in cases {
        let mut body = good();
        spoil(&mut body);
        let refusal = cluster.spawn_bodies(vec![body]).unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument);
        assert!(
            refusal
                .message()
                .starts_with(&format!("bodies[0].{field} ")),
            "{refusal}"
        );
    }
    cluster.spawn_bodies(vec![good()]).unwrap();
    cluster.spawn(vec![npc(2, None)]).unwrap();
    let steering = Steering {
        character_id: 10,
        destination: at(0.0, 0.0, 0.0),
        ..Steering::default()
    };
    let refusals = [
        cluster.steer(steering),
        cluster.apply_effect(effect(10, effect::Kind::Mode("flying".into()))),
        cluster.seat(10, 2, None),
        cluster.seat(2, 10, None),
    ];
    for refusal in refusals.map(Result::unwrap_err) {
        assert_eq!(refusal.code(), Code::FailedPrecondition);
        assert!(refusal.message().contains("a body"), "{refusal}");
    }
    cluster.create_world(1, "").unwrap();
    cluster.teleport(10, Some(1), at(-300.0, 4.0, 0.0)).unwrap();
    cluster.run(3.0);
    assert_eq!(cluster.find(10).unwrap().world, 1);
    assert!(position(&mut cluster, 10).distance(v(-300.0, 0.5, 0.0)) < 0.02);
}
