//! Tests which keys stay in Redis and which are deleted.

use crate::game_backend::Backend;
use crate::process::{Process, eventually, throng};
use crate::redis_servers::{
    PASSWORD, Redis, dev, documented_rule, gateway, reaches_the_store, stays_unready,
};
use std::collections::BTreeSet;
use throng_client::Input;
use throng_rpc::v1::{DeleteWorldRequest, Vector3};

struct Cluster {
    backend: Backend,
    process: Process,
    redis: Redis,
}

impl Cluster {
    /// Starts a cluster whose Redis user has only the documented permissions.
    fn start() -> Self {
        Self::on(Redis::start(&documented_rule("throng"), None))
    }

    fn on(redis: Redis) -> Self {
        let mut command = dev(&format!("redis://throng@{}", redis.address));
        let process = Process::start(command.env("THRONG_REDIS_PASSWORD", PASSWORD));
        process.says("Throng is running");
        Self {
            backend: Backend::of(&process),
            process,
            redis,
        }
    }

    /// Every key that is about a character, without its prefix.
    fn keys(&self) -> BTreeSet<String> {
        let all: Vec<String> = self.redis.ask("KEYS *");
        let names = all
            .iter()
            .map(|key| key.trim_start_matches("throng:v1:").to_owned());
        let is_fixed = |name: &str| {
            [
                "fact",
                "format",
                "level-part",
                "member",
                "world:0:leader",
                "world:0:placement",
            ]
            .iter()
            .any(|start| name.starts_with(start))
        };
        names.filter(|name| !is_fixed(name)).collect()
    }

    #[track_caller]
    fn wait_for_records(&self, count: usize) {
        let held = || {
            self.keys()
                .iter()
                .filter(|key| key.contains(":character:"))
                .count()
        };
        eventually(
            || (held() == count).then_some(()),
            || format!("{:?}", self.keys()),
        );
    }

    fn record(&self, world: u32, character: u64) -> Vec<u8> {
        self.redis.ask(&format!(
            "HGET throng:v1:world:{world}:character:{character} record"
        ))
    }
}

#[test]
#[ignore = "needs redis-server"]
fn removed_npcs_deleted_players_and_deleted_worlds_leave_no_keys() {
    let cluster = Cluster::start();
    let backend = &cluster.backend;
    let level = backend.level(0);
    let npcs = Vec::from_iter(100..300);
    backend.create_world(5);
    backend.spawn(0, &npcs);
    backend.teleport(&npcs, 5, None);
    backend.log_in(&level, 1, 5).disconnect();
    backend.log_in(&level, 2, 5).disconnect();
    let _playing = backend.log_in(&level, 1, 0);
    cluster.wait_for_records(2 * 200 + 3);

    backend.remove(&npcs, false);
    backend.remove(&[1], true);
    assert_eq!(
        Vec::from_iter(cluster.keys()),
        ["world:5:character:2", "world:5:characters", "worlds-of:2"]
    );
    backend.call(async |api| {
        api.delete_world(DeleteWorldRequest {
            world: 5,
            ..Default::default()
        })
        .await
    });
    assert_eq!(cluster.keys(), BTreeSet::new());
}

#[test]
#[ignore = "needs redis-server"]
fn records_of_npcs_that_no_longer_exist_are_swept_away_and_no_others() {
    let cluster = Cluster::start();
    cluster.backend.spawn(0, &[7, 8]);
    cluster
        .backend
        .log_in(&cluster.backend.level(0), 1, 0)
        .disconnect();
    cluster.wait_for_records(3);
    let Cluster { process, redis, .. } = cluster;
    drop(process);
    // Leaves Redis as an older version, which erased no records, would ten minutes after removing
    // NPC 7.
    for command in [
        "HDEL throng:v1:facts 3:0:7",
        "HDEL throng:v1:fact-ranks 3:0:7 swept",
        "ZREM throng:v1:fact-changes 3:0:7",
    ] {
        redis.ask::<()>(command);
    }
    let cluster = Cluster::on(redis);
    cluster.process.says("deleted the stored records of NPCs");
    assert_eq!(
        [1, 7, 8].map(|character| cluster.record(0, character).is_empty()),
        [false, true, false]
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_player_returns_to_where_it_was_just_before_it_left_for_another_world() {
    let cluster = Cluster::start();
    let backend = &cluster.backend;
    let level = backend.level(0);
    backend.create_world(5);
    for character in 1..=10 {
        let _first = backend.log_in(&level, character, 0);
        backend.teleport(
            &[character],
            0,
            Some(Vector3 {
                x: 100.0,
                y: 60.0,
                z: -100.0,
            }),
        );
        backend.teleport(&[character], 5, None);
        let returned = backend.log_in(&level, character, 0);
        let feet = returned.owner().unwrap().feet;
        assert_eq!([feet.x, feet.z], [100.0, -100.0], "character {character}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn any_one_lost_key_is_written_again() {
    let cluster = Cluster::start();
    cluster.backend.create_world(5);
    let mut player = cluster.backend.log_in(&cluster.backend.level(0), 1, 5);
    for key in [
        "facts",
        "fact-ranks",
        "fact-changes",
        "world:5:character:1",
        "world:5:characters",
        "worlds-of:1",
    ] {
        let asks = [
            format!("EXISTS throng:v1:{key}"),
            "HEXISTS throng:v1:facts 1:5:0".into(),
            "HEXISTS throng:v1:fact-ranks 1:5:0".into(),
        ];
        let mut is_whole = || {
            player.update(Input::default());
            asks.iter().all(|ask| cluster.redis.ask(ask)).then_some(())
        };
        eventually(&mut is_whole, || format!("{key} was never written"));
        cluster.redis.ask::<()>(&format!("DEL throng:v1:{key}"));
        eventually(is_whole, || format!("{key} was not written again"));
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_redis_that_may_evict_any_key_is_refused_by_name() {
    let redis = Redis::start("maxmemory 100mb\nmaxmemory-policy allkeys-lru", None);
    let url = format!("redis://{}", redis.address);
    stays_unready(&mut gateway(&url), "allkeys-lru");
    redis.ask::<()>("CONFIG SET maxmemory-policy volatile-lru");
    reaches_the_store(&mut gateway(&url));
}

#[test]
#[ignore = "needs redis-server"]
fn bots_leave_alone_the_players_and_npcs_whose_ids_they_would_have_taken() {
    let cluster = Cluster::start();
    let backend = &cluster.backend;
    let level = backend.level(0);
    let first_npc = 2_000_000 + (1 << 40);
    backend.create_world(5);
    for (character, world) in [(2_000_000, 0), (2_000_001, 5), (first_npc + 1, 5)] {
        backend.log_in(&level, character, world).disconnect();
    }
    backend.spawn(0, &[2_000_002, first_npc]);
    let mut player = backend.log_in(&level, 2_000_003, 0);
    cluster
        .process
        .wait_for_metric("throng_gateway_players", |players| players == 1.0);
    cluster.wait_for_records(6);
    let stored = || {
        [
            cluster.record(0, 2_000_000),
            cluster.record(5, 2_000_001),
            cluster.record(5, first_npc + 1),
        ]
    };
    let before = stored();

    let mut command = throng(&[
        "loadtest",
        "--api",
        &cluster.process.address("--api"),
        "--scenario",
        "game",
    ]);
    command.args([
        "--bots",
        "6",
        "--npcs",
        "3",
        "--duration",
        "2s",
        "--threshold",
        "connected==6",
    ]);
    let mut run = Process::start(&mut command);
    let has_ended = || {
        player.update(Input::default());
        run.output().contains("connected==6").then_some(())
    };
    eventually(has_ended, || run.output());
    run.succeeds();

    assert!(player.is_playing() && stored() == before);
    for character in [2_000_002, 2_000_003, first_npc] {
        assert!(backend.find(character).attributes.is_empty(), "{character}");
    }
    assert!(cluster.record(0, 2_000_001).is_empty() && cluster.record(0, first_npc + 1).is_empty());
    // The six bots' records are set to expire, and their NPCs' records have gone.
    assert_eq!(cluster.redis.ask::<usize>("ZCARD throng:v1:bot-saves"), 6);
    cluster.wait_for_records(6 + 6);
}
