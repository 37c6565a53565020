//! These scenarios check that each event comes once and in order, whatever a character's speed
//! and wherever it is handed off.

use throng_client::Options;
use throng_movement::Bounds;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{Event, EventKind, IssueTicketRequest, Launch, Steering, effect};
use throng_sim::{Cluster, Setup, at, block, effect, flat_level, npc, to_vec3, v};

const CROSSINGS: [EventKind; 2] = [EventKind::EnteredTrigger, EventKind::ExitedTrigger];

/// Sets a thin upright trigger that a character who moves along x must cross.
fn set_thin_trigger(cluster: &mut Cluster, id: u32, x: f64, thickness_m: f64) {
    cluster
        .set_object(
            0,
            id,
            Some(Kind::Trigger(block(
                at(x, 0.0, 50.0),
                at(thickness_m, 100.0, 90.0),
            ))),
        )
        .unwrap();
}

fn crossings(events: &[Event]) -> Vec<(u32, EventKind)> {
    events
        .iter()
        .map(|event| (event.object_id, event.kind()))
        .collect()
}

/// The events of entering and leaving each of the triggers in turn.
fn through(triggers: impl IntoIterator<Item = u32>) -> Vec<(u32, EventKind)> {
    triggers
        .into_iter()
        .flat_map(|id| CROSSINGS.map(|kind| (id, kind)))
        .collect()
}

/// One host's batches reach gateways late, so the other host's claims overtake its snapshots.
fn with_late_answers() -> Cluster {
    let mut cluster = Cluster::new(Setup::default());
    cluster.delay_answers(cluster.hosts()[0], 2000);
    cluster
}

#[test]
fn no_event_is_lost_when_a_claim_overtakes_the_last_snapshot() {
    let mut cluster = with_late_answers();
    set_thin_trigger(&mut cluster, 1, -2.0, 0.1);
    set_thin_trigger(&mut cluster, 2, 2.0, 0.1);
    let npcs = 1..=20;
    cluster
        .spawn(
            npcs.clone()
                .map(|id| npc(id, at(-3.0 - 0.1 * id as f64, 0.0, 50.0)))
                .collect(),
        )
        .unwrap();
    let mut watcher = cluster.watch_events(&[]);
    for (x, triggers) in [(3.5, [1, 2]), (-3.5, [2, 1])].repeat(3) {
        for character_id in npcs.clone() {
            let waypoints = Vec::from_iter(at(x, 0.0, 50.0));
            cluster
                .steer(Steering {
                    character_id,
                    waypoints,
                    ..Default::default()
                })
                .unwrap();
        }
        cluster.run(3.0);
        let events = cluster.take_events(&mut watcher);
        for id in npcs.clone() {
            let own: Vec<_> = events
                .iter()
                .filter(|event| event.character_id == id)
                .cloned()
                .collect();
            assert_eq!(
                crossings(&own),
                [through(triggers), vec![(0, EventKind::Arrived)]].concat(),
                "of {id}"
            );
        }
    }
}

#[test]
fn a_teleport_that_names_no_world_stays_in_the_one_just_entered() {
    let mut cluster = with_late_answers();
    cluster.create_world(7, "").unwrap();
    cluster.spawn(vec![npc(9, at(50.0, 0.0, 50.0))]).unwrap();
    for (round, world) in (0..).zip([7, 0].repeat(10)) {
        cluster
            .teleport(9, Some(world), at(100.0 * f64::from(round % 5), 0.0, 50.0))
            .unwrap();
        cluster.teleport(9, None, at(-50.0, 0.0, 50.0)).unwrap();
        cluster.run(0.2);
        assert_eq!(cluster.find(9).unwrap().world, world);
    }
}

#[test]
fn a_fast_character_sets_off_every_thin_trigger_in_order_where_it_meets_it() {
    for (speed_m_s, is_npc) in [
        (12.0, true),
        (30.0, false),
        (30.0, true),
        (400.0, false),
        (400.0, true),
    ] {
        let mut cluster = Cluster::new(Setup::default());
        // A launch at 19.6 m/s lasts for 4 s.
        let trigger_x = |id: u32| -20.0 + speed_m_s * 0.23 * f64::from(id);
        for id in 1..=12 {
            set_thin_trigger(&mut cluster, id, trigger_x(id), 0.05);
        }
        if is_npc {
            cluster.spawn(vec![npc(1, at(-20.0, 0.0, 50.0))]).unwrap();
        } else {
            cluster.join(1, v(-20.0, 0.0, 50.0));
        }
        cluster.run(1.0);
        let mut watcher = cluster.watch_events(&CROSSINGS);
        let launch = Launch {
            velocity: at(speed_m_s, 19.6, 0.0),
            ..Default::default()
        };
        cluster
            .apply_effect(effect(1, effect::Kind::Launch(launch)))
            .unwrap();
        cluster.run(12.0);
        let events = cluster.take_events(&mut watcher);
        assert_eq!(crossings(&events), through(1..=12), "at {speed_m_s} m/s");
        for event in events {
            // Half the trigger, and the capsule's radius.
            let off_m = (to_vec3(event.position).x - trigger_x(event.object_id)).abs();
            assert!((off_m - (0.025 + 0.34)).abs() < 1e-3, "{event:?}");
        }
    }
}

#[test]
fn a_teleport_passes_over_the_triggers_on_its_way() {
    let mut cluster = Cluster::new(Setup::default());
    set_thin_trigger(&mut cluster, 1, 20.0, 1.0);
    set_thin_trigger(&mut cluster, 2, 30.0, 1.0);
    cluster.join(1, v(10.0, 0.0, 50.0));
    let mut watcher = cluster.watch_events(&CROSSINGS);
    cluster.teleport(1, None, at(30.0, 0.0, 50.0)).unwrap();
    cluster.run(1.0);
    assert_eq!(
        crossings(&cluster.take_events(&mut watcher)),
        [(2, EventKind::EnteredTrigger)]
    );
}

#[test]
fn entries_and_exits_alternate_through_second_logins_and_logouts() {
    use EventKind::{EnteredTrigger, ExitedTrigger, Joined, Left};
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(7, "").unwrap();
    set_thin_trigger(&mut cluster, 1, 50.0, 10.0);
    cluster.run(0.5);
    let mut watcher = cluster.watch_events(&[]);
    let mut log_in = |cluster: &mut Cluster, world| {
        let request = IssueTicketRequest {
            character_id: 1,
            world,
            ..Default::default()
        };
        let ticket = cluster.ticket(&request).unwrap();
        let player = cluster.dial_with(
            1,
            &ticket,
            cluster.definition.world.clone(),
            &Options::default(),
        );
        cluster.run(2.0);
        (
            player,
            Vec::from_iter(cluster.take_events(&mut watcher).iter().map(Event::kind)),
        )
    };
    assert_eq!(log_in(&mut cluster, 0).1, [Joined, EnteredTrigger]);
    assert_eq!(
        log_in(&mut cluster, 0).1,
        [ExitedTrigger, Joined, EnteredTrigger]
    );
    assert_eq!(log_in(&mut cluster, 7).1, [ExitedTrigger, Joined]);
    let (player, kinds) = log_in(&mut cluster, 0);
    assert_eq!(kinds, [Joined, EnteredTrigger]);
    cluster.log_out(player);
    cluster.run(1.0);
    assert_eq!(
        log_in(&mut cluster, 0).1,
        [ExitedTrigger, Left, Joined, EnteredTrigger]
    );
}

#[test]
fn a_chaser_arrives_only_with_a_clear_line_to_its_target() {
    // Half the wall's thickness, and its height.
    for (half_m, height_m, arrivals) in
        [(0.5, 4.0, 0), (0.05, 4.0, 0), (0.1, 1.0, 0), (0.1, 0.6, 1)]
    {
        let mut level_data = flat_level();
        let wall = Bounds {
            min: v(50.0 - half_m, 0.0, 0.0),
            max: v(50.0 + half_m, height_m, 100.0),
        };
        level_data.geometry.meshes[0].push_box(wall);
        let mut cluster = Cluster::new(Setup {
            level_data,
            ..Setup::default()
        });
        cluster
            .spawn(vec![
                npc(8, at(51.0, 0.0, 50.0)),
                npc(9, at(45.0, 0.0, 50.0)),
            ])
            .unwrap();
        let mut watcher = cluster.watch_events(&[EventKind::Arrived]);
        let chase = Steering {
            character_id: 9,
            chase_character_id: 8,
            arrival_radius_m: 2.5,
            ..Default::default()
        };
        cluster.steer(chase).unwrap();
        cluster.run(4.0);
        assert_eq!(
            cluster.take_events(&mut watcher).len(),
            arrivals,
            "behind {wall:?}"
        );
    }
}
