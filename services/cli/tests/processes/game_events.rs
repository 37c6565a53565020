//! Tests events and queries while NPCs cross borders, a host dies and batches are huge.
//!
//! `THRONG_LEGS=12` makes the crossing last for a minute.

use crate::game_backend::Backend;
use crate::process::{ANY_PORT, Process, eventually, free_address, keygen, throng};
use crate::redis_servers::Redis;
use rustix::process::Signal;
use std::collections::{BTreeMap, BTreeSet};
use tempfile::TempDir;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;

const FLOOR: &str = "v -200 0 -200\nv -200 0 200\nv 200 0 200\nv 200 0 -200\nf 1 2 3 4\n";
const WORLD: &str = "version = 1\nmodels = [{ file = 'floor.obj' }]\n";
const CONFIG: &str = "[movement]\nwalk_speed_m_s = 12.0\n";
/// Where thin triggers stand: at the zone borders, and 2 m to either side, where characters are
/// handed off.
const TRIGGERS_X: [f64; 9] = [-18.0, -16.0, -14.0, -2.0, 0.0, 2.0, 14.0, 16.0, 18.0];
const END_X: f64 = 30.0;

pub(crate) struct Deployment {
    redis: Redis,
    pub(crate) secrets: Vec<(String, String)>,
    files: TempDir,
}

impl Deployment {
    fn new() -> Self {
        Self::with_files(&[
            ("floor.obj", FLOOR),
            ("world.toml", WORLD),
            ("config.toml", CONFIG),
        ])
    }

    /// The director reads `world.toml` and `config.toml`.
    pub(crate) fn with_files(texts: &[(&str, &str)]) -> Self {
        let files = tempfile::tempdir().unwrap();
        for (name, text) in texts {
            std::fs::write(files.path().join(name), text).unwrap();
        }
        Self {
            redis: Redis::start("", None),
            secrets: keygen(),
            files,
        }
    }

    fn start(&self, args: &[&str]) -> Process {
        let shared = [
            "--redis",
            &format!("redis://{}", self.redis.address),
            "--http",
            ANY_PORT,
        ];
        Process::start(
            throng(args)
                .args(shared)
                .envs(self.secrets.clone())
                .current_dir(&self.files),
        )
    }

    /// Starts the director, a gateway and a host at each address, and returns once all are ready.
    pub(crate) fn start_all(&self, hosts: &[&str]) -> Vec<Process> {
        let level = [
            "--level",
            "world.toml",
            "--config",
            "config.toml",
            "--zone-size",
            "16",
            "--view-radius",
            "16",
        ];
        let mut all = vec![
            self.start(&[&["director", "--api", ANY_PORT][..], &level].concat()),
            self.start(&["gateway", "--udp", ANY_PORT]),
        ];
        all.extend(
            hosts
                .iter()
                .map(|address| self.start(&["zone", "--grpc", address])),
        );
        for service in &all {
            eventually(
                || (service.get("/readyz").0 == 200).then_some(()),
                || service.output(),
            );
        }
        all
    }
}

fn at(x: f64, y: f64, z: f64) -> Vector3 {
    Vector3 { x, y, z }
}

fn set_triggers(backend: &Backend, blocks: impl IntoIterator<Item = (Vector3, Vector3)>) {
    let trigger = |(object_id, (centre, size))| {
        let block = Block {
            centre: Some(centre),
            size: Some(size),
            yaw_deg: 0.0,
        };
        Object {
            object_id,
            kind: Some(object::Kind::Trigger(block)),
        }
    };
    let request = SetObjectRequest {
        objects: (1..).zip(blocks).map(trigger).collect(),
        ..Default::default()
    };
    backend.call(async |api| api.set_object(request.clone()).await);
}

fn steer(backend: &Backend, steerings: Vec<Steering>) {
    let request = SteerRequest {
        steerings,
        ..Default::default()
    };
    backend.call(async |api| api.steer(request.clone()).await);
}

#[test]
#[ignore = "needs redis-server"]
fn a_ticket_is_issued_as_soon_as_every_service_is_ready() {
    let deployment = Deployment::new();
    let services = deployment.start_all(&[ANY_PORT]);
    let backend = Backend::with_secrets(&services[0], &deployment.secrets);
    let request = IssueTicketRequest {
        character_id: 1,
        ..Default::default()
    };
    backend
        .call_once(async |api| api.issue_ticket(request.clone()).await)
        .unwrap();
}

#[test]
#[ignore = "needs redis-server"]
fn each_crossing_is_reported_once_and_queries_stay_whole_while_a_host_is_killed_and_replaced_at_its_address()
 {
    let legs: usize = std::env::var("THRONG_LEGS").map_or(3, |legs| legs.parse().unwrap());
    let deployment = Deployment::new();
    let address = free_address().to_string();
    let mut services = deployment.start_all(&[ANY_PORT, &address]);
    let backend = Backend::with_secrets(&services[0], &deployment.secrets);
    set_triggers(
        &backend,
        TRIGGERS_X.map(|x| (at(x, 1.0, 0.0), at(0.05, 4.0, 400.0))),
    );
    let ids = 1..=200;
    let lane_z = |id: u64| 0.4 * id as f64 - 40.0;
    let npc = |id| Npc {
        character_id: id,
        position: Some(at(-END_X, 0.0, lane_z(id))),
        ..Npc::default()
    };
    let request = SpawnRequest {
        npcs: ids.clone().map(npc).collect(),
        ..Default::default()
    };
    backend.call(async |api| api.spawn(request.clone()).await);
    let watched = backend.watch(&[
        EventKind::EnteredTrigger,
        EventKind::ExitedTrigger,
        EventKind::Arrived,
    ]);
    let steering = |id| {
        let ends = [END_X, -END_X].into_iter().cycle().take(legs);
        Steering {
            character_id: id,
            waypoints: ends.map(|x| at(x, 0.0, lane_z(id))).collect(),
            ..Default::default()
        }
    };
    steer(&backend, ids.clone().map(steering).collect());

    let triggers = 1..=TRIGGERS_X.len() as u32;
    let there_and_back = triggers
        .clone()
        .chain(triggers.rev())
        .cycle()
        .take(legs * TRIGGERS_X.len());
    let mut expected: Vec<_> = there_and_back
        .flat_map(|id| {
            [
                (EventKind::EnteredTrigger, id),
                (EventKind::ExitedTrigger, id),
            ]
        })
        .collect();
    expected.push((EventKind::Arrived, 0));
    let everyone = Choice::Sphere(Sphere {
        centre: Some(at(0.0, 0.0, 0.0)),
        radius_m: 100.0,
    });
    let query = QueryRequest {
        choice: Some(everyone),
        ..Default::default()
    };
    let mut seen = BTreeMap::<u64, Vec<_>>::new();
    let mut answers = 0;
    let mut run_until_events = |count: usize| {
        let attempt = || {
            let answer = backend.call(async |api| api.query(query.clone()).await);
            assert_eq!(
                (answer.characters.len(), answer.is_partial),
                (200, false),
                "after {answers} whole answers"
            );
            answers += 1;
            for event in watched.try_iter() {
                seen.entry(event.character_id)
                    .or_default()
                    .push((event.kind(), event.object_id));
            }
            (seen.len() == 200 && seen.values().all(|events| events.len() >= count)).then_some(())
        };
        eventually(attempt, || format!("some NPC never had {count} events"));
    };
    run_until_events(expected.len() / 3);
    eventually(
        || (services[3].metric("throng_zone_characters") > 0.0).then_some(()),
        || "it has no NPC".into(),
    );
    services[3].signal(Signal::KILL);
    services[3].exit_status();
    services[3] = deployment.start(&["zone", "--grpc", &address]);
    run_until_events(expected.len());

    for (id, events) in &seen {
        assert_eq!(events, &expected, "of NPC {id}");
    }
    let [handoffs, failovers, streams_lost] = ["handoffs", "failovers", "streams_lost"]
        .map(|name| services[1].metric(&format!("throng_gateway_{name}_total")));
    println!(
        "{} events, {answers} whole answers, {handoffs} handoffs, {failovers} failovers",
        200 * expected.len()
    );
    assert_eq!(streams_lost, 1.0, "{}", services[1].output());
}

#[test]
#[ignore = "needs redis-server"]
fn bursts_of_many_times_the_limit_of_grpc_break_no_stream_and_lose_no_event() {
    let deployment = Deployment::new();
    let services = deployment.start_all(&[ANY_PORT]);
    let backend = Backend::with_secrets(&services[0], &deployment.secrets);
    backend.spawn(0, &Vec::from_iter(1..=500));
    let entries = backend.watch(&[EventKind::EnteredTrigger]);
    set_triggers(
        &backend,
        [(at(0.0, 0.0, 0.0), at(500.0, 500.0, 500.0)); 400],
    );
    let next = |events: &std::sync::mpsc::Receiver<Event>| {
        eventually(|| events.try_recv().ok(), || "too few".into())
    };
    let distinct = BTreeSet::from_iter(
        (0..500 * 400)
            .map(|_| next(&entries))
            .map(|it| (it.character_id, it.object_id)),
    );
    assert_eq!(distinct.len(), 500 * 400);

    backend.create_world(5);
    let npcs = Vec::from_iter(1001..=3000);
    for part in npcs.chunks(1000) {
        backend.spawn(5, part);
        let far = Steering {
            waypoints: vec![at(150.0, 0.0, 150.0); 64],
            speed_m_s: 0.1,
            ..Default::default()
        };
        for _ in 0..40 {
            steer(
                &backend,
                part.iter()
                    .map(|&character_id| Steering {
                        character_id,
                        ..far.clone()
                    })
                    .collect(),
            );
        }
    }
    let leavings = backend.watch(&[EventKind::Left]);
    backend.call(async |api| {
        api.delete_world(DeleteWorldRequest {
            world: 5,
            ..Default::default()
        })
        .await
    });
    // The event for NPC 1 marks the end: any repeated event would come before it.
    backend.remove(&[1], false);
    let mut left = Vec::from_iter(
        std::iter::repeat_with(|| next(&leavings).character_id).take_while(|&id| id != 1),
    );
    left.sort_unstable();
    assert_eq!(left, npcs);
    assert_eq!(
        services[1].metric("throng_gateway_streams_lost_total"),
        0.0,
        "{}",
        services[1].output()
    );
}
