//! These scenarios check that no login or teleport puts a character inside the level's geometry.

use throng_movement::{Bounds, LevelData, Tunables};
use throng_rpc::v1::Npc;
use throng_sim::{Cluster, Setup, at, flat_level, npc, to_vec3, v};
use tonic::Code;

fn with_sizes() -> LevelData {
    let mut level = flat_level();
    for (name, radius_m, half_height_m) in [("giant", 1.2, 3.0), ("rat", 0.2, 0.3)] {
        let mut size = Tunables::default();
        size.radius_m = radius_m;
        size.half_height_m = half_height_m;
        size.crouched_half_height_m = half_height_m;
        size.step_height_m = 0.1;
        level.rules.profiles.insert(name.into(), size);
    }
    level
}

/// A tunnel of 3 by 3 m along x at z = 50, under a roof 0.5 m thick, and one 0.8 m high at z = 150.
fn with_tunnels() -> LevelData {
    let mut level = with_sizes();
    for (z, height_m) in [(50.0, 3.0), (150.0, 0.8)] {
        let mesh = &mut level.geometry.meshes[0];
        mesh.push_box(Bounds {
            min: v(0.0, 0.0, z - 2.0),
            max: v(100.0, height_m, z - 1.5),
        });
        mesh.push_box(Bounds {
            min: v(0.0, 0.0, z + 1.5),
            max: v(100.0, height_m, z + 2.0),
        });
        mesh.push_box(Bounds {
            min: v(0.0, height_m, z - 2.0),
            max: v(100.0, height_m + 0.5, z + 2.0),
        });
    }
    level
}

#[test]
fn a_teleport_to_another_world_needs_room_for_the_characters_own_size() {
    let levels = vec![("mine", with_tunnels())];
    let mut cluster = Cluster::new(Setup {
        level_data: with_sizes(),
        levels,
        ..Setup::default()
    });
    cluster.create_world(7, "mine").unwrap();
    let creature = |(id, profile): (u64, &str)| Npc {
        profile: profile.into(),
        ..npc(id, at(0.0, 0.0, 0.0))
    };
    cluster
        .spawn([(1, "giant"), (2, ""), (3, "rat")].map(creature).into())
        .unwrap();
    for (character, z, fits) in [
        (1, 50.0, false),
        (2, 50.0, true),
        (2, 150.0, false),
        (3, 150.0, true),
    ] {
        let before = cluster.find(character).unwrap();
        let outcome = cluster.teleport(character, Some(7), at(50.0, 0.0, z));
        cluster.run(1.0);
        let after = cluster.find(character).unwrap();
        let (world, feet) = if fits {
            (7, v(50.0, 0.0, z))
        } else {
            (before.world, to_vec3(before.position))
        };
        assert_eq!(
            outcome.map_err(|status| status.code()),
            if fits {
                Ok(())
            } else {
                Err(Code::FailedPrecondition)
            }
        );
        assert!(after.world == world, "{after:?}");
        assert!(to_vec3(after.position).distance(feet) < 0.15, "{after:?}");
    }
}

#[test]
fn a_player_leaves_a_deleted_world_even_if_no_spawn_point_has_room_for_it() {
    let levels = vec![("plain", with_sizes())];
    let mut cluster = Cluster::new(Setup {
        level_data: with_tunnels(),
        levels,
        ..Setup::default()
    });
    cluster.create_world(7, "plain").unwrap();
    cluster.join(1, v(50.0, 0.0, 50.0));
    cluster.teleport(1, Some(7), None).unwrap();
    let change = throng_rpc::v1::Change {
        character_id: 1,
        profile: Some("giant".into()),
        ..Default::default()
    };
    cluster.update(change).unwrap();
    cluster.delete_world(7).unwrap();
    cluster.run(0.2);
    assert_eq!(cluster.find(1).unwrap().world, 0);
}

#[test]
fn a_player_or_an_npc_that_was_where_a_closed_building_now_stands_returns_outside_it() {
    let mut before = Cluster::new(Setup::default());
    let player = before.join(1, v(20.0, 0.0, 20.0));
    before.log_out(player);
    before.spawn(vec![npc(9, at(20.0, 0.0, 20.0))]).unwrap();
    before.run(1.0);
    // A hut has a wall within reach, and a hall has none.
    for (half_m, is_at_spawn_point) in [(2.0, false), (15.0, true)] {
        let building = Bounds {
            min: v(20.0 - half_m, 0.0, 20.0 - half_m),
            max: v(20.0 + half_m, 10.0, 20.0 + half_m),
        };
        let mut after = Cluster::with_level(|level| level.geometry.meshes[0].push_box(building));
        after.store.records = before.store.records.clone();
        for (entry, _) in before.store.registry.since(0) {
            after.store.registry.merge(entry.clone());
        }
        after.run(4.0);
        let ticket = after.ticket(&throng_rpc::v1::IssueTicketRequest {
            character_id: 1,
            ..Default::default()
        });
        let player = after.dial_with(
            1,
            &ticket.unwrap(),
            after.definition.world.clone(),
            &Default::default(),
        );
        after.run(2.0);
        for feet in [
            after[player].feet(),
            to_vec3(after.find(9).unwrap().position),
        ] {
            assert!(
                (feet - v(20.0, 0.0, 20.0)).abs().max_element() > half_m,
                "it is inside, at {feet}"
            );
            assert_eq!(feet.distance(v(50.0, 0.0, 50.0)) < 0.1, is_at_spawn_point);
        }
    }
}
