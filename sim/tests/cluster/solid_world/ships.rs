use super::{a_crate, helm, position, ship};
use throng_client::{ContactRule, Event, Input, PlatformPose, Vec3};
use throng_collision::Mesh;
use throng_movement::{Bounds, Deck};
use throng_rpc::v1::{ListObjectsRequest, ListedObject, MoveTo, object};
use throng_sim::{Cluster, Setup, at, link, to_vec3, v};
use tonic::Code;

fn listed(cluster: &mut Cluster) -> ListedObject {
    let request = ListObjectsRequest::default();
    let response = cluster.with_game(|game, now| game.list_objects(now, &request));
    response.unwrap().objects.remove(0)
}

fn with_deck(name: &str, kind: object::Kind) -> object::Kind {
    let object::Kind::Platform(mut platform) = kind else {
        unreachable!()
    };
    platform.deck = name.into();
    platform.block.as_mut().unwrap().size = None;
    object::Kind::Platform(platform)
}

/// The deck has the size of [`ship`], with a rail round it and a low step towards its bow.
fn cluster_with_barge(contact: ContactRule) -> Cluster {
    let mut mesh = Mesh::default();
    let mut add = |min, max| mesh.push_box(Bounds { min, max });
    add(v(-5.0, -0.5, -12.0), v(5.0, 0.5, 12.0));
    add(v(-5.0, 0.5, 6.0), v(5.0, 0.8, 12.0));
    for side in [-1.0, 1.0] {
        add(
            v(5.0 * side - 0.1, 0.5, -12.0),
            v(5.0 * side + 0.1, 2.5, 12.0),
        );
        add(
            v(-5.0, 0.5, 12.0 * side - 0.1),
            v(5.0, 2.5, 12.0 * side + 0.1),
        );
    }
    Cluster::with_level(|level| {
        level.rules.movement.contact = contact;
        level.decks.push(Deck {
            name: "Barge".into(),
            mesh,
        });
    })
}

#[test]
fn a_steered_platform_sails_the_circle_of_its_speed_and_turn_and_stops_after_a_minute() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.set_objects([(1, ship(0.0, 0.0, 90.0))]);
    cluster.run(1.0);
    cluster.set_objects([(1, helm(5.0, 1.5))]);
    cluster.run(70.0);
    // A quarter of a circle, from facing +X to facing -Z.
    let radius_m = 5.0 / 1.5f64.to_radians();
    let ship = listed(&mut cluster);
    assert!(to_vec3(ship.position).distance(v(radius_m, 2.5, -radius_m)) < 1e-6);
    assert!((ship.yaw_deg - 180.0).abs() < 1e-6);
    assert_eq!(ship.helm, None);

    for _ in 0..100 {
        cluster.set_objects([(1, helm(-2.0, 0.0))]);
        cluster.run(0.1);
    }
    assert_eq!(listed(&mut cluster).helm.unwrap().speed_m_s, -2.0);
    cluster.set_objects([(1, helm(0.0, 0.0))]);
    cluster.run(1.0);
    let astern = to_vec3(listed(&mut cluster).position);
    assert!(astern.distance(v(radius_m, 2.5, 20.0 - radius_m)) < 1e-6);

    let home = MoveTo {
        position: at(0.0, 2.5, 0.0),
        speed_m_s: 100.0,
    };
    cluster.set_objects([(1, object::Kind::MoveTo(home))]);
    cluster.run(4.0);
    let ship = listed(&mut cluster);
    assert_eq!((ship.position, ship.helm), (home.position, None));
    assert!((ship.yaw_deg - 180.0).abs() < 1e-6);
}

/// Returns how many corrections there were.
fn sail_with_twenty_players(contact: ContactRule) -> usize {
    let mut cluster = cluster_with_barge(contact);
    cluster.set_objects([(1, with_deck("barge", ship(-25.0, 50.0, 90.0)))]);
    cluster.run(1.0);
    for nth in 0..20 {
        let feet = v(
            -35.0 + (nth / 4 * 3) as f64,
            3.05,
            47.0 + (nth % 4 * 2) as f64,
        );
        let player = cluster.join(nth + 1, feet);
        cluster[player].link = link(100, 10, 0.0);
    }
    cluster
        .spawn_bodies(vec![a_crate(90, v(-15.0, 3.8, 53.5))])
        .unwrap();
    for tenth in 0..250 {
        let time_s = f64::from(tenth) / 10.0;
        cluster.set_objects([(1, helm(time_s.min(8.0), 12.0 * time_s.cos()))]);
        cluster.run_with_frames(0.1, |player, now_us| {
            let ship = player.client.objects().next().unwrap();
            assert_eq!(ship.deck, Some(0));
            let deck = PlatformPose::new(ship.centre, ship.yaw_rad);
            let local = deck.to_local(player.feet());
            assert!(
                local.abs().cmplt(v(5.0, 2.0, 12.0)).all() && local.y > 0.5,
                "{local}"
            );
            let phase = (now_us % 1_000_000_000) as f64 / 1e6 + player.character as f64;
            let goal = deck.to_world(v(4.0 * phase.sin(), 0.0, 10.0 * (0.3 * phase).cos() - 2.0));
            let input = Input::towards((goal - player.feet()).with_y(0.0) * 0.3);
            player.input = input.with(Input::JUMP, phase % 3.0 < 0.02);
        });
    }
    let ship = listed(&mut cluster);
    let deck = PlatformPose::new(to_vec3(ship.position), ship.yaw_deg.to_radians());
    assert!(deck.pivot.x > 120.0);
    let cargo = deck.to_local(position(&mut cluster, 90));
    assert!(
        cargo.abs().cmplt(Vec3::new(5.0, 3.0, 12.5)).all(),
        "{cargo}"
    );
    assert!(
        cluster
            .players
            .iter()
            .all(|it| it.count(&Event::HandedOff) >= 2)
    );
    cluster
        .players
        .iter()
        .map(|it| it.corrections().len())
        .sum()
}

#[test]
fn twenty_players_walk_and_jump_uncorrected_on_a_model_that_turns_and_crosses_two_borders() {
    // Of about 15,000 moves, that is a thousandth.
    assert!(sail_with_twenty_players(ContactRule::Block) < 15);
    for contact in [ContactRule::Pass, ContactRule::Push] {
        assert_eq!(sail_with_twenty_players(contact), 0, "{contact}");
    }
}

#[test]
fn a_bad_helm_an_unknown_deck_and_too_many_helms_are_refused_by_name() {
    let mut cluster = cluster_with_barge(ContactRule::Pass);
    cluster.set_objects([(1, ship(0.0, 0.0, 0.0))]);
    let cases = [
        (2, helm(1.0, 0.0), "object_id is not that of a platform"),
        (1, helm(51.0, 0.0), "helm.speed_m_s"),
        (1, helm(1.0, f64::NAN), "helm.turn_deg_s"),
        (
            1,
            with_deck("yacht", ship(0.0, 0.0, 0.0)),
            r#"decks are ["barge"]"#,
        ),
    ];
    for (id, kind, cause) in cases {
        let refusal = cluster.set_object(0, id, Some(kind)).unwrap_err();
        assert!(refusal.message().contains(cause), "{refusal}");
    }
    let mut steer_every = |seconds| {
        (0..200).try_for_each(|_| {
            cluster.run(seconds);
            cluster.set_object(0, 1, Some(helm(1.0, 1.0)))
        })
    };
    steer_every(0.05).unwrap();
    assert_eq!(
        steer_every(0.01).unwrap_err().code(),
        Code::ResourceExhausted
    );
}
