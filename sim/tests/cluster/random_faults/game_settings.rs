//! These scenarios check that all that the game has set on characters outlasts random faults:
//! modes, abilities, animation, attributes, parties, view ranges, facing, and nearby objects.

use super::run::{Run, assert_every_seed_passes};
use crate::game_api::appearance::full_attributes;
use throng_client::{Input, Mode, Vec3};
use throng_rpc::v1::effect::Kind;
use throng_rpc::v1::{Change, IssueTicketRequest, MoveTo, Npc, Platform, Steering, object};
use throng_sim::{Cluster, abilities, at, block, change, door, effect, login, npc, to_vec3, v};

// The run's roamers are characters 1 to 5, and players 0 to 4.
const FLYER: u64 = 1;
const SPRINTER: u64 = 2;
const CLIMBER: u64 = 6;
const SPECTATOR: u64 = 7;
const RIDER: u64 = 8;
const DRAGON: u64 = 9;
const PARTY: u64 = 77;
const LIFT_TOP_M: f64 = 40.0;
/// The oldest that a checkpoint gets.
const CHECKPOINT_AGE_S: f64 = 11.0;

fn set_objects(cluster: &mut Cluster) {
    let lift = Platform {
        block: Some(block(at(-20.0, 0.1, 20.0), at(4.0, 0.2, 4.0))),
        ..Default::default()
    };
    cluster.set_objects([
        (1, object::Kind::Platform(lift)),
        (2, door(3.0, 3.0)),
        (3, door(905.0, 0.0)),
    ]);
    cluster.run(0.5);
}

fn add_characters(cluster: &mut Cluster) {
    let climber = cluster.join_as(&IssueTicketRequest {
        party: PARTY,
        attributes: full_attributes("c"),
        ..login(CLIMBER, at(899.0, 0.02, 0.0))
    });
    cluster[climber].input = Input::towards(Vec3::X).looking(0.0, 1.0);
    let spectator = cluster.join_as(&IssueTicketRequest {
        is_spectator: true,
        ..login(SPECTATOR, at(1.0, 0.02, 1.0))
    });
    cluster[spectator].input = Input::towards(Vec3::NEG_Y);
    cluster.run(0.2);
    cluster[spectator].input = Input::default();
    cluster.join(RIDER, v(-20.0, 0.2, 20.0));
    let dragon = Npc {
        view_range_m: 1500.0,
        mode: "flying".into(),
        ..npc(DRAGON, at(490.0, 30.0, 500.0))
    };
    cluster.spawn(vec![dragon]).unwrap();
}

fn set_characters_going(cluster: &mut Cluster) {
    let patrol = [at(510.0, 40.0, 500.0), at(490.0, 30.0, 500.0)];
    let steering = Steering {
        character_id: DRAGON,
        waypoints: patrol.map(Option::unwrap).into(),
        is_loop: true,
        yaw_deg: Some(45.0),
        ..Default::default()
    };
    cluster.steer(steering).unwrap();
    for character in 1..=5 {
        let settings = Change {
            abilities: abilities(if character == SPRINTER {
                &["sprint"]
            } else {
                &[]
            }),
            party: (character == FLYER).then_some(PARTY),
            animation: Some(100 + character as u32),
            attributes: full_attributes(&character.to_string()),
            lead_s: 1.0,
            ..change(character)
        };
        cluster.update(settings).unwrap();
    }
    let mut flight = effect(FLYER, Kind::Mode("flying".into()));
    flight.lead_s = 1.0;
    cluster.apply_effect(flight).unwrap();
    let top = MoveTo {
        position: at(-20.0, LIFT_TOP_M, 20.0),
        speed_m_s: 4.0,
    };
    cluster.set_objects([(1, object::Kind::MoveTo(top))]);
}

fn play(run: &mut Run) {
    run.forbid_logins_and_logouts();
    // Those who have not joined yet could be given nothing.
    run.cluster.run_until(10.0, |cluster| {
        cluster.players.iter().all(|it| it.client.is_playing())
    });
    set_objects(&mut run.cluster);
    add_characters(&mut run.cluster);
    set_characters_going(&mut run.cluster);
    run.roam(1.5);
    if run.is_harsh {
        // A character that loses its gateway and its host together needs its checkpoint, and their
        // replacements need a director to learn of the lift.
        run.forbid_store_and_director_faults();
        run.roam(CHECKPOINT_AGE_S);
    }
    for player in &mut run.cluster.players {
        player.events.clear();
    }
    run.play();
    for player in &mut run.cluster.players {
        assert_eq!(player.disconnect(), None);
        assert!(
            run.is_harsh || player.corrections().is_empty(),
            "{} was corrected: {:?}",
            player.character,
            player.corrections()
        );
        player.link.loss = 0.0;
    }
    run.roam(4.0);
    assert_authorities_have_it_all(&mut run.cluster);
    assert_clients_have_it_all(&run.cluster);
}

fn assert_authorities_have_it_all(cluster: &mut Cluster) {
    let mut find = |character| cluster.find(character).unwrap();
    assert_eq!(find(FLYER).mode, "flying");
    assert_eq!(find(SPRINTER).abilities, abilities(&["sprint"]));
    assert_eq!(find(CLIMBER).mode, "climbing");
    let spectator = find(SPECTATOR);
    let is_in_the_ground = (-1.5..-0.1).contains(&to_vec3(spectator.position).y);
    assert!(is_in_the_ground, "{spectator:?}");
    let rider_y = to_vec3(find(RIDER).position).y;
    assert!((rider_y - LIFT_TOP_M - 0.1).abs() < 0.05, "{rider_y}");
    let dragon = find(DRAGON);
    assert_eq!((&*dragon.mode, dragon.yaw_deg), ("flying", 45.0));
    assert!(to_vec3(dragon.position).y > 28.0, "{dragon:?}");
}

fn assert_clients_have_it_all(cluster: &Cluster) {
    for player in &cluster.players {
        let viewer = player.character;
        let client = &player.client;
        let may_sprint = viewer == SPRINTER || viewer > 5;
        assert_eq!(client.granted_abilities() != 0, may_sprint, "{viewer}");
        let objects = Vec::from_iter(client.objects().map(|object| object.id));
        let near: &[u32] = if viewer == CLIMBER { &[3] } else { &[1, 2] };
        assert_eq!(objects, near, "the objects of {viewer}");
        assert!(client.proxy(DRAGON).is_some(), "{viewer} sees no dragon");
        assert!(client.proxy(SPECTATOR).is_none());
        assert_eq!(client.proxy(CLIMBER).is_some(), viewer == FLYER, "{viewer}");
        if let Some(climber) = client.proxy(CLIMBER) {
            assert_eq!(climber.attributes(), &full_attributes("c"));
            assert_eq!(climber.mode(), Mode::Climbing);
            assert!((climber.pitch_rad() - 1.0).abs() < 0.01);
        }
        let roamers_in_sight = match viewer {
            CLIMBER => FLYER..=FLYER,
            RIDER => continue,
            _ => 1..=5,
        };
        for seen in roamers_in_sight.filter(|&seen| seen != viewer) {
            let proxy = client.proxy(seen);
            let proxy = proxy.unwrap_or_else(|| panic!("{viewer} does not see {seen}"));
            assert_eq!(proxy.animation().number, 100 + seen as u32);
            assert_eq!(proxy.attributes(), &full_attributes(&seen.to_string()));
        }
    }
}

#[test]
fn every_seed_keeps_what_the_game_has_set() {
    assert_every_seed_passes("0..30", play);
}
