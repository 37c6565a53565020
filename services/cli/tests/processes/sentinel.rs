//! Tests failover by Redis Sentinel while bots play.

use crate::certificates::Certificates;
use crate::game_backend::Backend;
use crate::process::{ANY_PORT, Process, eventually, keygen, load_test, throng};
use crate::redis_servers::{
    PASSWORD, Redis, dev, documented_rule, gateway, reaches_the_store, stays_unready,
};
use prost::Message;
use rustix::process::Signal;
use std::collections::BTreeMap;
use std::net::{SocketAddr, TcpListener};
use std::process::Command;
use std::time::Instant;
use tempfile::NamedTempFile;
use throng_rpc::cluster::RegistryEntry;
use throng_rpc::cluster::registry_entry::Body;
use throng_rpc::v1::object::Kind;
use throng_rpc::v1::{Block, DeleteWorldRequest, Object, SetObjectRequest, Vector3};

const BOTS: usize = 10;

/// Stored values that change with every write, keyed by service or character.
type Values = BTreeMap<String, Vec<u8>>;

impl Redis {
    /// A promotion closes every client's connection, so this question may go unanswered.
    fn is_primary(&self) -> bool {
        self.try_ask::<String>("INFO replication")
            .is_ok_and(|info| info.contains("role:master"))
    }

    fn heartbeats(&self) -> Values {
        self.ask::<Vec<(String, Vec<u8>)>>("ZRANGE throng:v1:member-deadlines 0 -1 WITHSCORES")
            .into_iter()
            .collect()
    }

    fn checkpoints(&self) -> Values {
        let keys: Vec<String> = self.ask("KEYS throng:v1:*:character:*");
        keys.iter()
            .map(|key| (key.clone(), self.ask(&format!("HGET {key} record"))))
            .collect()
    }

    /// The stored registry entries, without each object's copy for clients, which directors
    /// rebuild.
    fn registry(&self) -> BTreeMap<String, RegistryEntry> {
        let mut entries = BTreeMap::new();
        for (key, bytes) in self
            .try_ask::<Values>("HGETALL throng:v1:facts")
            .unwrap_or_default()
        {
            let mut entry = RegistryEntry::decode(&bytes[..]).unwrap();
            if let Some(Body::Object(object)) = &mut entry.body {
                object.for_clients.clear();
            }
            entries.insert(key, entry);
        }
        entries
    }

    /// Waits until `count` of the values differ from `before`.
    #[track_caller]
    fn wait_for_writes(&self, values: fn(&Self) -> Values, before: &Values, count: usize) {
        let changed = || {
            values(self)
                .into_iter()
                .filter(|(name, value)| before.get(name) != Some(value))
                .count()
        };
        eventually(
            || (changed() >= count).then_some(()),
            || format!("only {} of {count} were written", changed()),
        );
    }
}

struct Deployment {
    primary: Redis,
    replica: Redis,
    sentinels: [Redis; 3],
}

impl Deployment {
    fn start(down_after_ms: u32) -> Self {
        let config = format!("repl-diskless-sync-delay 0\n{}", documented_rule("throng"));
        let primary = Redis::start(&config, None);
        let port = primary.address.port();
        let replica = Redis::start(&format!("{config}\nreplicaof 127.0.0.1 {port}"), None);
        replica.process.says("Finished with success");
        let config = format!(
            "sentinel monitor main 127.0.0.1 {port} 2\nsentinel down-after-milliseconds main {down_after_ms}\n\
             sentinel failover-timeout main 10000\n{}",
            documented_rule("throng-sentinel")
        );
        let sentinels = [(); 3].map(|()| Redis::start(&config, None));
        for sentinel in &sentinels {
            let knows_all = || {
                ["slaves=1,", "sentinels=3"]
                    .map(|text| sentinel.ask::<String>("INFO").contains(text))
            };
            eventually(
                || (knows_all() == [true; 2]).then_some(()),
                || sentinel.process.output(),
            );
        }
        Self {
            primary,
            replica,
            sentinels,
        }
    }

    /// Starts the service that `command` makes for a URL. `first` comes before the sentinels in the
    /// URL.
    fn serve(&self, first: Option<SocketAddr>, command: impl FnOnce(&str) -> Command) -> Process {
        let addresses = first
            .into_iter()
            .chain(self.sentinels.iter().map(|one| one.address));
        let addresses = addresses
            .map(|address| address.to_string())
            .collect::<Vec<_>>()
            .join(",");
        let mut command = command(&format!("redis+sentinel://throng@{addresses}/main"));
        command.envs(
            ["THRONG_REDIS_PASSWORD", "THRONG_REDIS_SENTINEL_PASSWORD"]
                .map(|name| (name, PASSWORD)),
        );
        Process::start(command.args(["--redis-sentinel-user", "throng-sentinel"]))
    }

    fn cluster(&self, first: Option<SocketAddr>) -> Process {
        let cluster = self.serve(first, dev);
        cluster.says("Throng is running");
        cluster
    }

    /// From now on nothing is replicated, as between a promotion and the moment that sentinels
    /// announce it.
    fn stop_replicating(&self) {
        self.primary.ask::<()>("ACL SETUSER default -psync -sync");
        self.primary.ask::<()>("CLIENT KILL TYPE replica");
    }

    fn order_failover(&self) {
        let sentinel = &self.sentinels[2];
        eventually(
            || sentinel.try_ask::<()>("SENTINEL FAILOVER main").ok(),
            || sentinel.process.output(),
        );
    }

    /// `check` runs once every service writes to the promoted replica.
    fn fail_over(&self, cause: impl FnOnce(), check: impl FnOnce()) {
        let silent = TcpListener::bind(ANY_PORT).unwrap();
        let cluster = self.cluster(Some(silent.local_addr().unwrap()));
        let report = NamedTempFile::new().unwrap();
        let mut bots = throng(&[
            "loadtest",
            "--api",
            &cluster.address("--api"),
            "--duration",
            "5m",
        ]);
        let mut bots = Process::start(
            bots.args(["--bots", &BOTS.to_string(), "--json"])
                .arg(report.path()),
        );
        self.replica
            .wait_for_writes(Redis::checkpoints, &Values::new(), BOTS);
        let services = self.primary.heartbeats().len();

        cause();
        eventually(
            || self.replica.is_primary().then_some(()),
            || self.sentinels[0].process.output(),
        );
        let promoted = Instant::now();
        let heartbeats = self.replica.heartbeats();
        let checkpoints = self.replica.checkpoints();
        self.replica
            .wait_for_writes(Redis::heartbeats, &heartbeats, 1);
        let first = promoted.elapsed();
        self.replica
            .wait_for_writes(Redis::heartbeats, &heartbeats, services);
        let every_service = promoted.elapsed();
        self.replica
            .wait_for_writes(Redis::checkpoints, &checkpoints, BOTS);
        let every_player = promoted.elapsed();
        println!(
            "after promotion: first write {first:.2?}, every service {every_service:.2?}, every player {every_player:.2?}"
        );
        check();

        eventually(
            || (cluster.get("/readyz").0 == 200).then_some(()),
            || cluster.output(),
        );
        let newcomer = load_test(
            &cluster,
            &[],
            &[
                "--bots",
                "1",
                "--first-character",
                "7",
                "--duration",
                "100ms",
            ],
        );
        assert_eq!(newcomer["connected"], 1);
        bots.signal(Signal::INT);
        bots.succeeds();
        let report: serde_json::Value = serde_json::from_reader(report.reopen().unwrap()).unwrap();
        assert_eq!(
            [&report["connected"], &report["disconnects"]],
            [BOTS, 0],
            "{report}"
        );
    }
}

#[test]
#[ignore = "needs redis-server"]
fn writes_leave_a_replaced_primary_that_still_accepts_them() {
    let deployment = Deployment::start(30_000);
    let Deployment {
        primary, replica, ..
    } = &deployment;
    // Sentinels cannot demote it now, so only their answers can tell the services to leave.
    primary.ask::<()>("ACL SETUSER default -slaveof -replicaof");
    let order_failover = || deployment.order_failover();
    deployment.fail_over(order_failover, || {
        let left_behind = (primary.heartbeats(), primary.checkpoints());
        replica.wait_for_writes(Redis::checkpoints, &replica.checkpoints(), BOTS);
        assert!(
            primary.is_primary() && left_behind == (primary.heartbeats(), primary.checkpoints())
        );
    });
}

#[test]
#[ignore = "needs redis-server"]
fn writes_that_only_the_replaced_primary_took_reach_the_new_one() {
    let deployment = Deployment::start(30_000);
    let Deployment {
        primary, replica, ..
    } = &deployment;
    let cluster = deployment.cluster(None);
    let backend = Backend::of(&cluster);
    let level = backend.level(0);
    let records = || {
        let mut keys: Vec<String> = replica
            .try_ask("KEYS throng:v1:*:character:*")
            .unwrap_or_default();
        keys.sort();
        keys
    };
    backend.create_world(4);
    backend.spawn(0, &[7]);
    backend.log_in(&level, 1, 4).disconnect();
    backend.log_in(&level, 2, 0).disconnect();
    eventually(
        || (records().len() == 3).then_some(()),
        || format!("{:?}", records()),
    );

    deployment.stop_replicating();
    backend.create_world(5);
    backend.spawn(0, &[8]);
    let size = Some(Vector3 {
        x: 1.0,
        y: 1.0,
        z: 1.0,
    });
    let trigger = Object {
        object_id: 1,
        kind: Some(Kind::Trigger(Block {
            centre: size,
            size,
            yaw_deg: 0.0,
        })),
    };
    let request = SetObjectRequest {
        objects: vec![trigger],
        world: 5,
        ..Default::default()
    };
    backend.call(async |api| api.set_object(request.clone()).await);
    backend.remove(&[7], false);
    backend.remove(&[2], true);
    backend.call(async |api| {
        api.delete_world(DeleteWorldRequest {
            world: 4,
            ..Default::default()
        })
        .await
    });
    backend.create_world(4);
    backend.log_in(&level, 3, 5).disconnect();
    cluster.wait_for_metric("throng_gateway_players", |players| players == 0.0);
    let answered = primary.registry();
    // The level, two worlds, the trigger, and characters 2, 7 and 8.
    assert_eq!([answered.len(), replica.registry().len()], [7, 3]);

    deployment.order_failover();
    eventually(
        || (replica.registry() == answered).then_some(()),
        || format!("{:?}, not {answered:?}", replica.registry()),
    );
    let expected = [
        "throng:v1:world:0:character:8",
        "throng:v1:world:5:character:3",
    ];
    eventually(
        || (records() == expected).then_some(()),
        || format!("{:?}", records()),
    );
}

#[test]
#[ignore = "needs redis-server"]
fn no_answered_call_is_lost_with_two_directors_even_if_one_dies_in_the_failover() {
    let deployment = Deployment::start(30_000);
    let secrets = keygen();
    let start = |args: &[&str]| {
        deployment.serve(None, |url| {
            let mut command = throng(args);
            command
                .args(["--redis", url, "--http", ANY_PORT])
                .envs(secrets.clone());
            command
        })
    };
    let directors =
        [(); 2].map(|()| start(&["director", "--api", ANY_PORT, "--builtin-size", "256"]));
    let _host = start(&["zone", "--grpc", ANY_PORT]);
    let gateway = start(&["gateway", "--udp", ANY_PORT]);
    gateway.says("is ready");
    let [doomed, survivor] = directors
        .each_ref()
        .map(|director| Backend::with_secrets(director, &secrets));
    // Each call is answered only once its director has a stream from the gateway.
    doomed.spawn(0, &[1]);
    survivor.spawn(0, &[2]);

    // The survivor cannot read what the other writes now, so only the gateway will know of it.
    deployment.stop_replicating();
    deployment
        .primary
        .ask::<()>("ACL SETUSER default -slaveof -replicaof");
    directors[1].signal(Signal::STOP);
    doomed.spawn(0, &[3]);
    directors[0].signal(Signal::KILL);
    for command in [
        "HDEL throng:v1:facts 3:0:3",
        "HDEL throng:v1:fact-ranks 3:0:3",
        "ZREM throng:v1:fact-changes 3:0:3",
    ] {
        deployment.primary.ask::<()>(command);
    }
    directors[1].signal(Signal::CONT);

    deployment.order_failover();
    let mut worlds = 0;
    let create_until_moved = || {
        worlds += 1;
        survivor.create_world(worlds);
        deployment
            .replica
            .try_ask::<bool>(&format!("HEXISTS throng:v1:facts 1:{worlds}:0"))
            .ok()
            .filter(|&is_held| is_held)
    };
    eventually(create_until_moved, || directors[1].output());
    let held = || {
        deployment
            .replica
            .try_ask::<u32>("HLEN throng:v1:facts")
            .ok()
    };
    eventually(
        || held().filter(|&held| held == worlds + 4),
        || format!("{:?} of {worlds} worlds, the level and 3 NPCs", held()),
    );
}

#[test]
#[ignore = "needs redis-server"]
fn writes_leave_a_paused_primary() {
    let deployment = Deployment::start(2000);
    deployment.fail_over(|| deployment.primary.process.signal(Signal::STOP), || ());
}

#[test]
#[ignore = "needs redis-server"]
fn sentinels_are_reached_over_tls_with_their_own_password() {
    let certificates = Certificates::new("127.0.0.1");
    let primary = Redis::start("", Some(&certificates));
    let config = format!(
        "requirepass {PASSWORD}\nsentinel monitor main 127.0.0.1 {} 1",
        primary.address.port()
    );
    let sentinel = Redis::start(&config, Some(&certificates));
    let with = |name: &str, password: &str| {
        let mut command = gateway(&format!("rediss+sentinel://{}/{name}/2", sentinel.address));
        command
            .args(["--redis-ca-file", &certificates.ca])
            .env("THRONG_REDIS_SENTINEL_PASSWORD", password);
        command
    };
    reaches_the_store(&mut with("main", PASSWORD));
    stays_unready(
        &mut with("main", ""),
        "no sentinel names a primary: it needs a password",
    );
    stays_unready(
        &mut with("main", "hunter3"),
        "no sentinel names a primary: it refused the user or the password",
    );
    stays_unready(&mut with("other", PASSWORD), "it watches no primary named");
}
