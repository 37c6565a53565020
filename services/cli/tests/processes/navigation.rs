//! Tests paths and packs on real processes.

use crate::game_backend::Backend;
use crate::game_events::Deployment;
use crate::process::{ANY_PORT, eventually};
use rustix::process::Signal;
use std::cell::RefCell;
use std::collections::BTreeSet;
use throng_client::{Input, Vec3};
use throng_rpc::v1::*;

/// A floor, and a pen whose closed end faces the border at x = 0.
const PEN: &str = "v -60 0 -60\nv -60 0 60\nv 60 0 60\nv 60 0 -60\nf 1 2 3 4\n\
    v -7 0 4\nv -2 0 4\nv -2 0 12\nv -7 0 12\nv -7 3 4\nv -2 3 4\nv -2 3 12\nv -7 3 12\n\
    f 5 6 10 9\nf 6 7 11 10\nf 7 8 12 11\n";
const WORLD: &str = "version = 1\nspawn_points = [[5, 0, 8]]\nmodels = [{ file = 'pen.obj' }]\n";
const PREY: Vec3 = Vec3::new(5.0, 0.0, 8.0);

fn at(x: f64, z: f64) -> Option<Vector3> {
    Some(Vector3 { x, y: 0.0, z })
}

#[test]
#[ignore = "needs redis-server"]
fn twenty_chasers_leave_a_pen_and_surround_a_player_while_a_host_is_killed() {
    let files = [("pen.obj", PEN), ("world.toml", WORLD), ("config.toml", "")];
    let deployment = Deployment::with_files(&files);
    let services = deployment.start_all(&[ANY_PORT, ANY_PORT]);
    let backend = Backend::with_secrets(&services[0], &deployment.secrets);

    let route = Route {
        from: at(-4.0, 8.0),
        to: at(5.0, 8.0),
    };
    let request = FindPathRequest {
        routes: vec![route],
        ..Default::default()
    };
    let found = backend.call(async |api| api.find_path(request.clone()).await);
    // Out to the pen's mouth, 5 m; along its side, 5; on to the prey, 8.06; and a berth at each corner.
    assert!(
        (18.06..20.0).contains(&found.paths[0].length_m),
        "{found:?}"
    );

    let mut prey = backend.log_in(&backend.level(0), 1, 0);
    let watched = backend.watch(&[EventKind::Arrived, EventKind::Blocked]);
    let ids = 100..120;
    let npc = |character_id: u64| Npc {
        character_id,
        position: at(
            -3.0 - (character_id % 4) as f64,
            6.0 + (character_id % 5) as f64,
        ),
        ..Npc::default()
    };
    let request = SpawnRequest {
        npcs: ids.clone().map(npc).collect(),
        idempotency_key: "pack".into(),
        ..Default::default()
    };
    backend.call(async |api| api.spawn(request.clone()).await);
    let chase = |character_id| Steering {
        character_id,
        chase_character_id: 1,
        ..Default::default()
    };
    let request = SteerRequest {
        steerings: ids.clone().map(chase).collect(),
        ..Default::default()
    };
    backend.call(async |api| api.steer(request.clone()).await);
    let hosts = &services[2..];
    let has_searched = |host: &&crate::process::Process| host.metric("throng_zone_paths") > 0.0;
    let busy = eventually(
        || hosts.iter().find(has_searched),
        || "no host has found a path".into(),
    );
    busy.signal(Signal::KILL);

    let mut arrived = BTreeSet::new();
    let last_seen = RefCell::new(String::new());
    let is_surrounded = || {
        prey.update(Input::default());
        for event in watched.try_iter() {
            assert_eq!(event.kind(), EventKind::Arrived, "{event:?}");
            arrived.insert(event.character_id);
        }
        let offsets = Vec::from_iter(prey.proxies().map(|(_, proxy)| proxy.feet() - PREY));
        last_seen.replace(format!("{arrived:?} have arrived, at {offsets:.2?}"));
        let is_near = offsets.iter().all(|offset| offset.length() < 1.8);
        let is_apart = (1..offsets.len()).all(|it| {
            offsets[..it]
                .iter()
                .all(|other| other.distance(offsets[it]) > 0.5)
        });
        let eighths = offsets
            .iter()
            .map(|it| it.z.atan2(it.x).to_degrees().div_euclid(45.0) as i32);
        let is_all_round = BTreeSet::from_iter(eighths).len() == 8;
        (arrived.len() == 20 && offsets.len() == 20 && is_near && is_apart && is_all_round)
            .then_some(())
    };
    eventually(is_surrounded, || last_seen.take());
}
