//! Tests `throng copy-store`, from one Redis into a Redis Cluster.

use crate::cluster_nodes::RedisCluster;
use crate::game_backend::Backend;
use crate::process::{Process, eventually, fails, throng};
use crate::redis_servers::{PASSWORD, Redis, dev, documented_rule};
use rustix::process::Signal;
use std::collections::BTreeMap;
use std::process::Command;
use throng_rpc::v1::{DeleteWorldRequest, Vector3};

/// More than one page of a scan.
const FILLERS: usize = 2500;

fn copy(from: &str, to: &str) -> Command {
    throng(&["copy-store", "--from", from, "--to", to])
}

fn start(url: &str) -> (Process, Backend) {
    let process = Process::start(&mut dev(url));
    process.says("Throng is running");
    let backend = Backend::of(&process);
    (process, backend)
}

fn stop(mut process: Process) {
    process.signal(Signal::TERM);
    process.succeeds();
}

/// Every field of every record, by the part of its key that both layouts share.
fn records(servers: &[Redis]) -> BTreeMap<String, BTreeMap<String, Vec<u8>>> {
    let mut records = BTreeMap::new();
    for server in servers {
        let mut connection = server.connect().unwrap();
        for key in server.ask::<Vec<String>>("KEYS *:character:*") {
            let fields = redis::Cmd::hgetall(&key).query(&mut connection).unwrap();
            records.insert(key.split_once(":world:").unwrap().1.to_owned(), fields);
        }
    }
    records
}

#[test]
fn only_a_copy_from_one_redis_to_a_cluster_is_accepted() {
    let single = "redis://:hunter2@127.0.0.1:1";
    let cluster = "redis+cluster://:hunter2@127.0.0.1:1";
    let cases = [
        (single, single, "--to: not a Redis Cluster URL"),
        (cluster, cluster, "the source must be one Redis"),
        (single, "hunter2", "--to: not a Redis Cluster URL"),
    ];
    for (from, to, cause) in cases {
        let output = fails(&mut copy(from, to), &[cause]);
        assert!(!output.contains("hunter2"), "{output}");
    }
}

#[test]
fn a_url_without_its_flag_is_refused_without_its_password() {
    let url = "redis://:hunter2@127.0.0.1:1";
    for args in [&["copy-store", url][..], &["zone", url], &[url]] {
        let output = fails(&mut throng(args), &["...@127.0.0.1:1"]);
        assert!(!output.contains("hunter2"), "{output}");
    }
}

#[test]
fn the_config_file_can_name_both_stores() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let table = "[copy-store]\nfrom = 'redis://127.0.0.1:1'\nto = 'redis://127.0.0.1:2'";
    std::fs::write(&file, table).unwrap();
    let mut command = throng(&["copy-store", "--config"]);
    fails(command.arg(file.path()), &["--to: not a Redis Cluster URL"]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_copy_keeps_everything_can_be_repeated_and_refuses_to_lose_data() {
    let forming = std::thread::spawn(|| RedisCluster::start(0, None));
    let source = [Redis::start(&documented_rule("throng"), None)];
    let from = format!("redis://throng:{PASSWORD}@{}", source[0].address);
    let (before, backend) = start(&from);
    backend.create_world(4);
    backend.spawn(4, &[7]);
    let level = backend.level(0);
    let mut session = backend.log_in(&level, 1, 0);
    let place = Vector3 {
        x: 20.0,
        y: 0.0,
        z: -30.0,
    };
    backend.teleport(&[1], 0, Some(place));
    let left_at = backend.find(1).position.unwrap();
    session.disconnect();
    backend.log_in(&level, 2, 4).disconnect();
    let target = forming.join().unwrap();
    let to = target.url();
    fails(&mut copy(&from, &to), &["services still use the source"]);
    stop(before);
    fails(
        copy(&from, &to).args(["--redis-prefix", "throng:other"]),
        &["the source has no key throng:other:v1:format"],
    );

    // No release can decode these, and they must be kept all the same.
    let mut fill = redis::pipe();
    for id in 1000..1000 + FILLERS {
        let key = format!("throng:v1:world:0:character:{id}");
        fill.hset_multiple(key, &[("rank", "9"), ("record", "x")]);
    }
    fill.exec(&mut source[0].connect().unwrap()).unwrap();

    // A node that takes no writes cuts the first copy short.
    let full = &target.nodes[2];
    full.ask::<()>("CONFIG SET maxmemory 1");
    fails(&mut copy(&from, &to), &["maxmemory"]);
    full.ask::<()>("CONFIG SET maxmemory 0");
    Process::start(&mut dev(&to)).says("run throng copy-store again");
    // That cluster's gateway and hosts would stay listed for seconds.
    target.nodes[0].ask::<()>("DEL throng:v1:{shared}:members");

    let mut stored = records(&source);
    // The two players, and the NPC unless it was stopped before its first checkpoint.
    assert!(stored.len() >= FILLERS + 2);
    for _ in 0..2 {
        let mut copying = Process::start(&mut copy(&from, &to));
        copying.succeeds();
        copying.says(&format!("{} records and 3 registry", stored.len()));
        assert!(records(&target.nodes) == stored);
    }
    assert!(records(&source) == stored);

    let (after, backend) = start(&to);
    let mut session = backend.log_in(&level, 1, 0);
    let returned_at = backend.find(1).position.unwrap();
    assert_eq!([returned_at.x, returned_at.z], [left_at.x, left_at.z]);
    session.disconnect();
    after.wait_for_metric("throng_gateway_npcs", |npcs| npcs == 1.0);
    assert_eq!(backend.find(7).world, 4);
    let request = DeleteWorldRequest {
        world: 4,
        ..Default::default()
    };
    backend.call(async |api| api.delete_world(request.clone()).await);
    stored.retain(|key, _| !key.starts_with("4:"));
    eventually(
        || {
            records(&target.nodes)
                .keys()
                .eq(stored.keys())
                .then_some(())
        },
        || "the deleted world still has records".into(),
    );
    fails(&mut copy(&from, &to), &["services still use the target"]);
    stop(after);
    fails(
        &mut copy(&from, &to),
        &["which the source lacks or has an older"],
    );
}
