use super::{TOUCHING_M, add_wall, join, position};
use throng_client::{Client, Input, Mode, Reason, Vec3};
use throng_rpc::v1::{Change, EventKind, Steering, Visibility};
use throng_sim::{Cluster, Setup, at, change, npc, v};
use tonic::Code;

const CARRIER: u64 = 1;
const PASSENGER: u64 = 2;
const WATCHER: u64 = 3;
const OFFSET: Vec3 = Vec3::new(0.2, 1.2, -0.6);

fn sit(cluster: &mut Cluster) {
    let offset = Some(OFFSET.to_array().into());
    cluster.seat(PASSENGER, CARRIER, offset).unwrap();
    cluster.run(0.5);
}

/// How far from its seat the client draws the passenger. None unless it sees both.
fn seat_error_m(client: &Client) -> Option<f64> {
    let carrier = client.pose_of(CARRIER)?;
    let passenger = client.pose_of(PASSENGER)?;
    assert_eq!(passenger.carrier, Some(CARRIER));
    if client.character() == Some(PASSENGER) {
        assert_eq!(passenger.velocity, carrier.velocity);
    }
    Some(
        passenger
            .feet
            .distance(carrier.feet + OFFSET.rotate_y(carrier.yaw_rad)),
    )
}

/// The carrier runs in circles that cross the border. Everyone else presses keys in vain.
fn ride(cluster: &mut Cluster, seconds: f64) {
    cluster.run_with_frames(seconds, |player, now_us| {
        if player.character != WATCHER {
            let yaw_rad = now_us as f64 / 1e6 % 1000.0;
            let input = Input::towards(Vec3::Z.rotate_y(yaw_rad)).looking(yaw_rad, 0.0);
            player.input = input.with(Input::JUMP, now_us % 2_000_000 < 20_000);
        }
        let error_m = seat_error_m(&player.client);
        assert!(
            error_m.is_some_and(|it| it < 0.01),
            "{}: {error_m:?}",
            player.character
        );
    });
}

#[test]
fn everyone_draws_a_passenger_in_its_seat_through_handoffs_and_a_killed_host_and_gateway() {
    for (is_carrier_npc, is_passenger_npc) in [(false, false), (true, false), (false, true)] {
        let mut cluster = Cluster::new(Setup::default());
        for (id, is_npc, x) in [
            (CARRIER, is_carrier_npc, 1.0),
            (PASSENGER, is_passenger_npc, -20.0),
        ] {
            if is_npc {
                cluster.spawn(vec![npc(id, at(x, 0.02, 50.0))]).unwrap();
            } else {
                join(&mut cluster, id, x, 50.0);
            }
        }
        let watcher = join(&mut cluster, WATCHER, 5.0, 40.0);
        if is_carrier_npc {
            let corners = [at(-8.0, 0.0, 50.0), at(8.0, 0.0, 55.0), at(8.0, 0.0, 45.0)];
            let patrol = Steering {
                character_id: CARRIER,
                waypoints: corners.into_iter().flatten().collect(),
                is_loop: true,
                ..Steering::default()
            };
            cluster.steer(patrol).unwrap();
        }
        cluster.run(1.0);
        sit(&mut cluster);
        ride(&mut cluster, 8.0);
        cluster.kill(cluster.busiest_host());
        ride(&mut cluster, 4.0);
        cluster.kill(cluster.gateway_of(watcher));
        ride(&mut cluster, 8.0);
        let [carrier, passenger] = [CARRIER, PASSENGER].map(|id| position(&mut cluster, id));
        assert!(carrier.distance(passenger) < OFFSET.length() + 1.0);
        assert_eq!(cluster.find(PASSENGER).unwrap().carrier_id, CARRIER);
        for player in &cluster.players {
            let expected = (player.character == PASSENGER).then_some(Reason::Teleport);
            assert_eq!(player.corrections(), Vec::from_iter(expected));
        }
    }
}

#[test]
fn a_passenger_goes_with_a_carrier_that_is_teleported_far_or_to_another_world() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(1, "").unwrap();
    join(&mut cluster, CARRIER, 30.0, 50.0);
    let passenger = join(&mut cluster, PASSENGER, 900.0, 50.0);
    cluster.run(1.0);
    sit(&mut cluster);
    let mut watcher = cluster.watch_events(&[EventKind::Unseated]);
    for (world, x) in [
        (0, 60.0),
        (0, -1250.0),
        (1, 300.0),
        (0, -1250.0),
        (1, -40.0),
    ] {
        cluster
            .teleport(CARRIER, Some(world), at(x, 0.02, 50.0))
            .unwrap();
        cluster.run(1.0);
        assert_eq!(cluster[passenger].client.world_id(), world);
        let seat = v(x, 0.02, 50.0) + OFFSET;
        assert!(position(&mut cluster, PASSENGER).distance(seat) < 0.02);
        assert!(cluster[passenger].feet().distance(seat) < 0.02);
        assert!(seat_error_m(&cluster[0].client).unwrap() < 0.01);
    }
    cluster.run(6.0);
    assert_eq!(cluster.take_events(&mut watcher), []);
}

#[test]
fn a_passenger_gets_off_on_the_free_side_when_told_to_or_when_its_carrier_leaves() {
    for way in 0..3 {
        let mut cluster = Cluster::with_level(|level| {
            add_wall(level, v(30.4, 0.0, 40.0), v(30.5, 4.0, 60.0));
        });
        let carrier = join(&mut cluster, CARRIER, 30.0, 50.0);
        let passenger = join(&mut cluster, PASSENGER, 20.0, 50.0);
        cluster.run(1.0);
        sit(&mut cluster);
        let mut watcher = cluster.watch_events(&[EventKind::Unseated]);
        match way {
            0 => cluster.seat(PASSENGER, 0, None).unwrap(),
            1 => cluster.log_out(carrier),
            _ => drop(cluster.remove(CARRIER, "").unwrap()),
        }
        cluster.run(1.0);
        let pose = cluster[passenger].client.own_pose().unwrap();
        assert_eq!((pose.carrier, pose.mode), (None, Mode::Walking));
        assert!(pose.feet.distance(v(30.0 - TOUCHING_M - 0.1, 0.02, 50.0)) < 0.02);
        let events = cluster.take_events(&mut watcher);
        let told = Vec::from_iter(events.iter().map(|it| (it.character_id, it.target_id)));
        assert_eq!(
            told,
            Vec::from_iter((way > 0).then_some((PASSENGER, CARRIER)))
        );
        cluster[passenger].input = Input::towards(Vec3::NEG_X);
        cluster.run(2.0);
        assert!(cluster[passenger].authority_feet().x < 22.0);
        assert_eq!(cluster[passenger].corrections(), [Reason::Teleport; 2]);
    }
}

#[test]
fn only_its_passenger_sees_a_hidden_carrier() {
    let mut cluster = Cluster::new(Setup::default());
    cluster
        .spawn(vec![npc(CARRIER, at(30.0, 0.02, 50.0))])
        .unwrap();
    let passenger = join(&mut cluster, PASSENGER, 20.0, 50.0);
    let watcher = join(&mut cluster, WATCHER, 25.0, 50.0);
    let hide = Change {
        visibility: Visibility::Nobody.into(),
        ..change(CARRIER)
    };
    cluster.update(hide).unwrap();
    cluster.run(1.0);
    sit(&mut cluster);
    assert!(seat_error_m(&cluster[passenger].client).unwrap() < 0.01);
    assert!(cluster[watcher].client.proxy(CARRIER).is_none());
    let seen = cluster[watcher].client.pose_of(PASSENGER).unwrap();
    assert!(seen.feet.distance(v(30.0, 0.02, 50.0) + OFFSET) < 0.05);
    cluster.seat(PASSENGER, 0, None).unwrap();
    cluster.run(0.5);
    assert!(cluster[passenger].client.proxy(CARRIER).is_none());
}

#[test]
fn seats_on_oneself_on_a_passenger_on_nobody_or_too_far_out_are_refused() {
    let mut cluster = Cluster::new(Setup::default());
    cluster
        .spawn([1, 2, 3].map(|id| npc(id, None)).into())
        .unwrap();
    sit(&mut cluster);
    let cases = [
        (3, None, Code::InvalidArgument, "carrier_id must not be"),
        (
            PASSENGER,
            None,
            Code::FailedPrecondition,
            "carrier_id is 2, which is a passenger",
        ),
        (9, None, Code::NotFound, "carrier_id is 9"),
        (
            CARRIER,
            at(0.0, 10.1, 0.0),
            Code::InvalidArgument,
            "offset is",
        ),
    ];
    for (carrier, offset, code, start) in cases {
        let refusal = cluster.seat(3, carrier, offset).unwrap_err();
        assert_eq!(refusal.code(), code);
        assert!(
            refusal
                .message()
                .starts_with(&format!("seatings[0].{start}")),
            "{refusal}"
        );
    }
    // A carrier that sits down drops its own passengers.
    cluster.seat(CARRIER, 3, None).unwrap();
    cluster.run(1.0);
    assert_eq!(cluster.find(PASSENGER).unwrap().carrier_id, 0);
}
