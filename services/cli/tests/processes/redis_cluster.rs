//! Tests a Redis Cluster that is resharded and loses primaries while bots play.

use crate::certificates::Certificates;
use crate::cluster_nodes::RedisCluster;
use crate::game_backend::Backend;
use crate::process::{Process, eventually, throng};
use crate::redis_servers::{Redis, dev, gateway, reaches_the_store, stays_unready};
use rustix::process::Signal;
use std::collections::BTreeMap;
use tempfile::NamedTempFile;

const BOTS: usize = 30;
/// Characters that log out before a fault, so that no later checkpoint could hide a loss.
const LEAVERS: u64 = 12;

/// Stored records, by key.
type Records = BTreeMap<String, Vec<u8>>;

/// Leaves out those that the nodes cannot serve just now.
fn records_on(primaries: &[&Redis]) -> Records {
    let mut records = Records::new();
    for node in primaries {
        let keys = node.try_ask::<Vec<String>>("KEYS throng:v1:*:character:*");
        for key in keys.unwrap_or_default() {
            if let Ok(record) = node.try_ask(&format!("HGET {key} record")) {
                records.insert(key, record);
            }
        }
    }
    records
}

fn has_left(key: &str) -> bool {
    let (_, id) = key.rsplit_once(':').unwrap();
    id.parse::<u64>().unwrap() <= LEAVERS
}

struct Game {
    dev: Process,
    backend: Backend,
    bots: Process,
    report: NamedTempFile,
}

impl Game {
    fn start(redis: &RedisCluster) -> Self {
        let dev = Process::start(&mut dev(&redis.url()));
        dev.says("Throng is running");
        let report = NamedTempFile::new().unwrap();
        let mut bots = throng(&["loadtest", "--api", &dev.address("--api")]);
        bots.args(["--duration", "5m", "--bots", &BOTS.to_string(), "--json"]);
        let bots = Process::start(bots.arg(report.path()));
        Self {
            backend: Backend::of(&dev),
            dev,
            bots,
            report,
        }
    }

    /// Returns the leavers' last records.
    fn let_leavers_play(&self, primaries: &[&Redis]) -> Records {
        let level = self.backend.level(0);
        for character in 1..=LEAVERS {
            self.backend.log_in(&level, character, 0).disconnect();
        }
        self.dev
            .wait_for_metric("throng_gateway_players", |players| players == BOTS as f64);
        let count = |pattern: &str| -> usize {
            let on = |node: &&Redis| node.ask::<Vec<String>>(&format!("KEYS {pattern}")).len();
            primaries.iter().map(on).sum()
        };
        let counts = || [count("*:character:*"), count("*:session:*")];
        eventually(
            || (counts() == [BOTS + LEAVERS as usize, BOTS]).then_some(()),
            || format!("{:?} records and sessions", counts()),
        );
        let mut records = records_on(primaries);
        records.retain(|key, _| has_left(key));
        assert_eq!(records.len(), LEAVERS as usize);
        records
    }

    /// Waits until `primaries` hold the leavers' records unchanged, and each bot has been saved
    /// again.
    #[track_caller]
    fn is_saved_on(&self, primaries: &[&Redis], left: &Records) {
        let before = records_on(primaries);
        let tally = || {
            let now = records_on(primaries);
            let kept = left
                .iter()
                .filter(|&(key, last)| now.get(key) == Some(last));
            let playing = now.iter().filter(|(key, _)| !has_left(key));
            let saved = playing.filter(|&(key, record)| before.get(key) != Some(record));
            [kept.count(), saved.count()]
        };
        eventually(
            || (tally() == [left.len(), BOTS]).then_some(()),
            || format!("{:?} kept and saved\n{}", tally(), self.dev.output()),
        );
    }

    fn ends_with_nobody_disconnected(mut self) {
        let level = self.backend.level(0);
        self.backend.log_in(&level, 1, 0).disconnect();
        self.bots.signal(Signal::INT);
        self.bots.succeeds();
        let report: serde_json::Value =
            serde_json::from_reader(self.report.reopen().unwrap()).unwrap();
        assert_eq!(
            [&report["connected"], &report["disconnects"]],
            [BOTS, 0],
            "{report}"
        );
        let log = self.dev.output();
        assert!(!log.contains("hunter") && !log.contains("NOPERM"), "{log}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_resharding_under_load_loses_no_record_and_no_player() {
    let redis = RedisCluster::start(0, None);
    let primaries = Vec::from_iter(&redis.nodes);
    let game = Game::start(&redis);
    let left = game.let_leavers_play(&primaries);

    // The first node has the shared keys, and a third of the records.
    let (from, to) = (primaries[0], primaries[1]);
    let slots = from.keys_by_slot("throng:*");
    assert!(
        slots
            .values()
            .flatten()
            .any(|key| key.ends_with(":members"))
    );
    let sessions = from.keys_by_slot("*:session:*");
    let (&busy_slot, _) = sessions.first_key_value().unwrap();
    let failed_saves = "throng_store_errors_total{call=\"save\"}";
    let failed_before = game.dev.metric(failed_saves);
    from.move_slot(busy_slot, to, || {
        game.dev
            .wait_for_metric(failed_saves, |failed| failed > failed_before);
    });
    for &slot in slots.keys().filter(|&&slot| slot != busy_slot) {
        from.move_slot(slot, to, || ());
    }

    game.is_saved_on(&primaries[1..], &left);
    game.ends_with_nobody_disconnected();
}

/// Fails the primary of the shared keys, which is also the only node in the URL, after it has taken
/// writes that its replica lacks.
fn fail_over(signal: Signal) {
    let redis = RedisCluster::start(1, None);
    let mut primaries = Vec::from_iter(&redis.nodes[..3]);
    let doomed = primaries[0];
    let heir = redis.replica_of(doomed);
    let game = Game::start(&redis);
    doomed.ask::<()>("ACL SETUSER default -psync -sync");
    doomed.ask::<()>("CLIENT KILL TYPE replica");
    game.backend.create_world(4);
    let left = game.let_leavers_play(&primaries);
    let unreplicated = records_on(&[doomed]);
    assert!(unreplicated.keys().any(|key| has_left(key)));
    let has_world = |key: &str| heir.try_ask(&format!("HEXISTS {key} 1:4:0")) == Ok(true);
    let copies_of_world: Vec<String> = doomed.ask("KEYS *:fact-ranks");
    let copies: Vec<String> = heir.ask("KEYS *:fact-ranks");
    assert!(!copies_of_world.is_empty() && !copies.iter().any(|key| has_world(key)));

    doomed.process.signal(signal);
    heir.process.says("Failover election won");
    primaries[0] = heir;
    game.is_saved_on(&primaries, &left);
    eventually(
        || {
            copies_of_world
                .iter()
                .all(|key| has_world(key))
                .then_some(())
        },
        || game.dev.output(),
    );
    game.ends_with_nobody_disconnected();
}

#[test]
#[ignore = "needs redis-server"]
fn a_killed_primary_under_load_loses_no_record_and_no_player() {
    fail_over(Signal::KILL);
}

#[test]
#[ignore = "needs redis-server"]
fn a_frozen_primary_under_load_loses_no_record_and_no_player() {
    fail_over(Signal::STOP);
}

#[test]
#[ignore = "needs redis-server"]
fn a_cluster_is_reached_over_tls_with_a_password() {
    let certificates = Certificates::new("127.0.0.1");
    let redis = RedisCluster::start(0, Some(&certificates));
    let url = redis.url().replace("redis+", "rediss+");
    let trust = ["--redis-ca-file", &certificates.ca];
    reaches_the_store(gateway(&url).args(trust).env("THRONG_LOG", "trace"));
    stays_unready(
        gateway(&url)
            .args(trust)
            .env("THRONG_REDIS_PASSWORD", "hunter3"),
        "it refused the user or the password",
    );
    stays_unready(&mut gateway(&redis.url()), "start the URL with rediss");
}
