//! These scenarios check that a query is complete during handoffs, and waits for a failover.

use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{QueryRequest, Rewind, Sphere, Steering};
use throng_sim::{Cluster, Setup, at, npc, v};
use tonic::Code;

fn around(x: f64, radius_m: f64) -> Choice {
    Choice::Sphere(Sphere {
        centre: at(x, 0.0, 50.0),
        radius_m,
    })
}

/// Puts a player and an NPC on each of two hosts.
fn four_characters() -> Cluster {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join(1, v(-10.0, 0.0, 50.0));
    cluster.join(2, v(10.0, 0.0, 50.0));
    cluster
        .spawn(vec![
            npc(8, at(-10.0, 0.0, 50.0)),
            npc(9, at(10.0, 0.0, 50.0)),
        ])
        .unwrap();
    cluster.run(1.0);
    cluster
}

#[test]
fn unwatched_npcs_are_all_found_while_they_cross_borders_and_their_zones_change_host() {
    let mut cluster = Cluster::new(Setup {
        balances_zones: true,
        server_jitter_us: 30_000,
        ..Setup::default()
    });
    cluster
        .spawn(
            (1..=40)
                .map(|id| npc(id, at(id as f64 - 20.0, 0.0, 50.0)))
                .collect(),
        )
        .unwrap();
    for character_id in 1..=20 {
        let waypoints = [at(-5.0, 0.0, 50.0), at(5.0, 0.0, 50.0)]
            .map(Option::unwrap)
            .into();
        cluster
            .steer(Steering {
                character_id,
                waypoints,
                is_loop: true,
                ..Default::default()
            })
            .unwrap();
    }
    for turn in 0..1000 {
        if turn % 200 == 100 {
            cluster.start_host();
        } else if turn % 200 == 199 {
            cluster.drain_host(cluster.busiest_host());
        }
        assert_eq!(
            cluster.query(around(0.0, 100.0)).unwrap().len(),
            40,
            "at turn {turn}"
        );
        cluster.run(0.02);
    }
}

#[test]
fn a_query_is_whole_through_the_loss_of_any_server() {
    let faults: [fn(&mut Cluster); 5] = [
        |cluster| cluster.kill(cluster.hosts()[0]),
        |cluster| cluster.unplug(cluster.hosts()[0]),
        |cluster| cluster.pause(cluster.hosts()[1], 4.0),
        |cluster| cluster.kill(cluster.gateways()[0]),
        |cluster| cluster.unplug(cluster.gateways()[1]),
    ];
    for (index, fault) in faults.into_iter().enumerate() {
        let mut cluster = four_characters();
        fault(&mut cluster);
        for _ in 0..400 {
            assert_eq!(
                cluster.query(around(0.0, 100.0)).unwrap().len(),
                4,
                "after fault {index}"
            );
            cluster.run(0.02);
        }
    }
}

#[test]
fn a_rewound_query_finds_those_whose_poses_were_lost_with_their_host() {
    let faults: [fn(&mut Cluster); 2] = [
        |cluster| cluster.kill(cluster.hosts()[0]),
        |cluster| cluster.unplug(cluster.hosts()[0]),
    ];
    for fault in faults {
        let mut cluster = four_characters();
        let rewind = Some(Rewind {
            character_id: 1,
            view_time_us: cluster.now_us() - 100_000,
        });
        fault(&mut cluster);
        let characters = cluster.query_rewound(around(0.0, 100.0), rewind).unwrap();
        let mut found = Vec::from_iter(characters.iter().map(|found| found.character_id));
        found.sort_unstable();
        assert_eq!(found, [2, 8, 9]);
    }
}

#[test]
fn only_a_caller_who_asks_gets_a_partial_answer() {
    let mut cluster = four_characters();
    cluster.pause(cluster.hosts()[0], 60.0);
    let request = QueryRequest {
        choice: Some(around(0.0, 100.0)),
        ..Default::default()
    };
    let query = cluster
        .with_game(|game, now| game.query(now, &request))
        .unwrap();
    let mut search = cluster.begin_search(&query, true).unwrap();
    let found = cluster.advance_search(&mut search).unwrap().unwrap();
    assert!(found.is_partial);
    assert_eq!(query.answer(found.samples).unwrap().characters.len(), 2);

    cluster.pause(cluster.hosts()[1], 60.0);
    assert_eq!(
        cluster.query(around(0.0, 100.0)).unwrap_err().code(),
        Code::Unavailable
    );
}

#[test]
fn the_last_pose_on_an_old_host_does_not_stand_for_one_who_has_walked_on() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.spawn(vec![npc(9, at(-3.0, 0.0, 50.0))]).unwrap();
    let waypoints = Vec::from_iter(at(22.0, 0.0, 50.0));
    cluster
        .steer(Steering {
            character_id: 9,
            waypoints,
            ..Default::default()
        })
        .unwrap();
    cluster.run(4.5);
    assert_eq!(cluster.query(around(2.0, 3.0)).unwrap(), []);
}

#[test]
fn a_query_waits_for_stored_npcs_when_every_gateway_and_host_has_restarted() {
    for restarts_director in [false, true] {
        let mut cluster = Cluster::new(Setup::default());
        cluster
            .spawn(
                (1..=40)
                    .map(|id| npc(id, at(id as f64 - 20.0, 0.0, 50.0)))
                    .collect(),
            )
            .unwrap();
        cluster.run(2.0);
        cluster.director.is_down = restarts_director;
        for server in cluster.servers() {
            cluster.kill(server);
        }
        cluster.run(10.0);
        cluster.director.is_down = false;
        cluster.run(1.0);
        assert_eq!(
            cluster.query(around(0.0, 100.0)).unwrap_err().code(),
            Code::Unavailable
        );
        cluster.start_gateway();
        cluster.start_host();
        for turn in 0..100 {
            assert_eq!(
                cluster.query(around(0.0, 100.0)).unwrap().len(),
                40,
                "at turn {turn}"
            );
            cluster.run(0.01);
        }
    }
}

#[test]
fn a_query_is_whole_when_npcs_fail_over_to_a_host_that_has_only_just_been_linked() {
    // The round trip is longer than a gateway's upkeep interval, so an upkeep comes before the
    // host's first answer.
    let mut cluster = Cluster::new(Setup {
        server_delay_us: 30_000,
        ..Setup::default()
    });
    cluster
        .spawn(
            (1..=40)
                .map(|id| npc(id, at(id as f64 - 20.0, 0.0, 50.0)))
                .collect(),
        )
        .unwrap();
    cluster.run(2.0);
    for host in cluster.hosts() {
        cluster.kill(host);
    }
    cluster.run(0.5);
    cluster.start_host();
    for turn in 0..200 {
        assert_eq!(
            cluster.query(around(0.0, 100.0)).unwrap().len(),
            40,
            "at turn {turn}"
        );
        cluster.run(0.01);
    }
}
