//! Tests that bots keep playing while separate processes are stopped and replaced.

use crate::process::{ANY_PORT, Process, eventually, fails, keygen, load_test, throng};
use crate::redis_servers::Redis;
use rustix::process::Signal;
use std::collections::BTreeSet;
use std::process::Command;
use tempfile::NamedTempFile;

pub(crate) struct Deployment {
    redis: Redis,
    pub(crate) secrets: Vec<(String, String)>,
}

pub(crate) struct Bots {
    process: Process,
    report: NamedTempFile,
}

impl Deployment {
    pub(crate) fn new() -> Self {
        Self {
            redis: Redis::start("", None),
            secrets: keygen(),
        }
    }

    pub(crate) fn start(&self, args: &[&str]) -> Process {
        let shared = [
            "--redis",
            &format!("redis://{}", self.redis.address),
            "--http",
            ANY_PORT,
        ];
        Process::start(throng(args).args(shared).envs(self.secrets.clone()))
    }

    pub(crate) fn director(&self) -> Process {
        ready(self.start(&[
            "director",
            "--api",
            ANY_PORT,
            "--builtin-size",
            "256",
            "--zone-size",
            "64",
        ]))
    }

    pub(crate) fn gateway(&self) -> Process {
        self.start(&["gateway", "--udp", ANY_PORT])
    }

    pub(crate) fn host(&self) -> Process {
        ready(self.start(&["zone", "--grpc", ANY_PORT]))
    }

    /// Starts `count` bots, and returns once they have joined.
    pub(crate) fn play(&self, director: &Process, count: usize) -> Bots {
        self.play_with(director, count, &[])
    }

    fn play_with(&self, director: &Process, count: usize, flags: &[&str]) -> Bots {
        let report = NamedTempFile::new().unwrap();
        let mut command = throng(&[
            "loadtest",
            "--api",
            &director.address("--api"),
            "--duration",
            "5m",
            "--json",
        ]);
        let process = Process::start(
            command
                .arg(report.path())
                .args(["--bots", &count.to_string()])
                .args(flags)
                .envs(self.secrets.clone()),
        );
        process.says(&format!(" s | {count}/{count} bots"));
        Bots { process, report }
    }

    /// Waits until what the director shows of the cluster, as JSON, `holds`.
    fn wait_for_listing(&self, director: &Process, holds: impl Fn(&str) -> bool) {
        let mut secrets = self.secrets.iter();
        let (_, token) = secrets
            .find(|(name, _)| name == "THRONG_API_TOKEN")
            .unwrap();
        let request = format!("GET /api/cluster HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n");
        let listing = || director.request(&request).1;
        eventually(|| holds(&listing()).then_some(()), listing);
    }

    fn wait_for_gateways(&self, director: &Process, count: usize) {
        self.wait_for_listing(director, |listing| {
            listing.matches(r#":"gateway""#).count() == count
        });
    }

    fn wait_for_keys(&self, kind: &str, count: usize) {
        let held = || {
            self.redis
                .try_ask::<Vec<String>>(&format!("KEYS *:{kind}:*"))
                .map_or(0, |keys| keys.len())
        };
        eventually(
            || (held() == count).then_some(()),
            || format!("{} keys of {kind}, not {count}", held()),
        );
    }
}

impl Bots {
    /// Ends the run, asserts that no bot was disconnected, and returns the report.
    #[track_caller]
    pub(crate) fn all_stayed(mut self) -> serde_json::Value {
        self.process.signal(Signal::INT);
        self.process.succeeds();
        let report: serde_json::Value =
            serde_json::from_reader(self.report.reopen().unwrap()).unwrap();
        assert!(
            report["connected"] == report["bots"] && report["disconnects"] == 0,
            "{report}"
        );
        report
    }
}

pub(crate) fn ready(service: Process) -> Process {
    service.says("is ready");
    service
}

pub(crate) fn terminate(mut service: Process) {
    service.signal(Signal::TERM);
    service.succeeds();
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs redis-server"]
fn a_gateways_threads_share_its_port_and_its_players_and_all_drain_on_sigterm() {
    let deployment = Deployment::new();
    let director = deployment.director();
    let _host = deployment.host();
    let first = deployment.start(&["gateway", "--udp", ANY_PORT, "--threads", "3"]);
    first.says("shares its port");
    let mut rival = deployment.start(&["gateway", "--udp", &first.address("--udp")]);
    assert!(!rival.exit_status().success());

    let bots = deployment.play(&director, 60);
    deployment.wait_for_keys("character", 60);
    let redis = &deployment.redis;
    let mut shards = BTreeSet::new();
    for key in redis.try_ask::<Vec<String>>("KEYS *:character:*").unwrap() {
        let rank = redis
            .try_ask::<String>(&format!("HGET {key} rank"))
            .unwrap();
        // A rank starts with a login of 20 digits, a resume of 10 and a gateway's id of 10.
        shards.insert(rank[30..40].to_owned());
    }
    assert_eq!(shards.len(), 3);

    let second = ready(deployment.gateway());
    terminate(first);
    second.wait_for_metric("throng_gateway_players", |count| count == 60.0);
    bots.all_stayed();
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs redis-server and two cores"]
fn a_gateway_that_started_more_threads_under_load_drains_its_earlier_players_whole() {
    let deployment = Deployment::new();
    let director = deployment.director();
    let _host = deployment.host();
    let first = ready(deployment.gateway());
    let bots = deployment.play_with(&director, 60, &["--rtt", "200ms"]);
    let load = ["--idle-npcs", "2100", "--first-character", "5000000"];
    let npcs = deployment.play_with(&director, 1, &load);
    first.says("shares its port");
    npcs.all_stayed();
    first.wait_for_metric("throng_gateway_npcs", |count| count == 0.0);

    let second = ready(deployment.gateway());
    terminate(first);
    second.wait_for_metric("throng_gateway_players", |count| count == 60.0);
    assert_eq!(bots.all_stayed()["rollback_m_max"], 0.0);
}

#[test]
#[ignore = "needs redis-server"]
fn bots_without_udp_outlast_a_killed_gateway_and_then_a_drained_one_with_threads() {
    let deployment = Deployment::new();
    let director = deployment.director();
    let _host = deployment.host();
    let first = deployment.start(&["gateway", "--udp", ANY_PORT, "--threads", "2"]);
    // The second then knows of the first from its start, so that every ticket of its own lists it.
    deployment.wait_for_gateways(&director, 1);
    let second = deployment.gateway();
    deployment.wait_for_gateways(&director, 2);
    let bots = [("webtransport", "1000"), ("websocket", "2000")].map(|(transport, first)| {
        let flags = ["--transport", transport, "--first-character", first];
        deployment.play_with(&director, 10, &flags)
    });
    assert!(second.metric("throng_gateway_logins_total") > 0.0);
    drop(second);
    first.wait_for_metric("throng_gateway_players", |count| count == 20.0);

    let third = deployment.gateway();
    let listed = format!("\"{}\"", third.address("--udp"));
    deployment.wait_for_listing(&director, |listing| listing.contains(&listed));
    terminate(first);
    third.wait_for_metric("throng_gateway_players", |count| count == 20.0);
    for bots in bots {
        bots.all_stayed();
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_host_with_two_open_streams_hands_its_players_over_and_exits_on_sigterm() {
    let deployment = Deployment::new();
    let director = deployment.director();
    let first = deployment.host();
    let _gateways = [(); 2].map(|()| ready(deployment.gateway()));
    let bots = deployment.play(&director, 50);
    let second = deployment.host();
    second.wait_for_metric("throng_zone_characters", |count| count > 0.0);
    terminate(first);
    second.wait_for_metric("throng_zone_characters", |count| count == 50.0);
    bots.all_stayed();
    deployment.wait_for_keys("session", 0);
}

#[test]
#[ignore = "needs redis-server"]
fn play_goes_on_without_redis_and_sessions_are_restored_whether_or_not_it_keeps_its_data() {
    let mut deployment = Deployment::new();
    let director = deployment.director();
    let host = deployment.host();
    let _gateway = ready(deployment.gateway());
    let bots = deployment.play(&director, 100);
    let folder = tempfile::tempdir().unwrap();
    let port = deployment.redis.address.port().to_string();
    for keeps_data in [true, false] {
        deployment.wait_for_keys("session", 100);
        deployment.redis.ask::<()>("SAVE");
        let saved = format!(
            "{}/dump.rdb",
            deployment.redis.ask::<Vec<String>>("CONFIG GET dir")[1]
        );
        let dump = std::fs::read(saved).unwrap();
        deployment.redis.process.signal(Signal::KILL);
        deployment.redis.process.exit_status();

        let simulated = "throng_zone_moves_total{outcome=\"simulated\"}";
        let before = host.metric(simulated);
        let mut login = throng(&[
            "loadtest",
            "--api",
            &director.address("--api"),
            "--bots",
            "1",
            "--first-character",
            "7",
        ]);
        fails(login.envs(deployment.secrets.clone()), &["Redis"]);
        host.wait_for_metric(simulated, |moves| moves >= before + 100.0 * 30.0 * 3.0);

        let path = folder.path().join("dump.rdb");
        if keeps_data {
            std::fs::write(path, dump).unwrap();
        } else {
            std::fs::remove_file(path).unwrap();
        }
        let mut redis = Command::new("redis-server");
        deployment.redis.process = Process::start(redis.current_dir(&folder).args([
            "--bind",
            "127.0.0.1",
            "--port",
            &port,
        ]));
    }
    deployment.wait_for_keys("session", 100);
    deployment.wait_for_keys("character", 100);
    let newcomer = load_test(
        &director,
        &deployment.secrets,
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
    bots.all_stayed();
}

#[test]
#[ignore = "needs redis-server"]
fn every_secret_is_rotated_by_three_rolling_restarts_without_a_disconnect() {
    let mut deployment = Deployment::new();
    let old = deployment.secrets.clone();
    let new = keygen();
    let mut director = deployment.director();
    let mut host = deployment.host();
    let mut gateway = ready(deployment.gateway());
    let bots = deployment.play(&director, 10);
    for values in [&[&old, &new][..], &[&new, &old], &[&new]] {
        let joined = |nth: usize| {
            values
                .iter()
                .map(|secrets| secrets[nth].1.as_str())
                .collect::<Vec<_>>()
                .join(",")
        };
        deployment.secrets = old
            .iter()
            .enumerate()
            .map(|(nth, (name, _))| (name.clone(), joined(nth)))
            .collect();
        // Each replacement is ready before the process that it replaces is stopped.
        let next_director = deployment.director();
        terminate(director);
        director = next_director;
        let next_host = deployment.host();
        terminate(host);
        host = next_host;
        host.wait_for_metric("throng_zone_characters", |count| count == 10.0);
        let next_gateway = ready(deployment.gateway());
        terminate(gateway);
        gateway = next_gateway;
        gateway.wait_for_metric("throng_gateway_players", |count| count == 10.0);
    }
    let newcomer = load_test(
        &director,
        &new,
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
    assert!(bots.all_stayed()["resumes"].as_u64() >= Some(30));
}
