//! Tests this build on the Redis dump in `tests/fixtures/format-1`.
//!
//! The expected values come from the calls in the `make.py` of that folder.

use crate::game_backend::Backend;
use crate::process::{ANY_PORT, Process, eventually, throng};
use crate::redis_servers::{PASSWORD, Redis, documented_rule};
use rustix::process::Signal;
use std::path::Path;
use throng_client::{Input, Vec3};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    CastRequest, Character, CharacterIds, GetWorldRequest, QueryRequest, Sweep, hit,
};
use tonic::{Code, Status};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/fixtures/format-1");
const ARENA: [&str; 2] = ["--levels", "arena=arena.toml"];

struct Cluster {
    process: Process,
    backend: Backend,
}

impl Cluster {
    fn start(redis: &Redis, config: &str, levels: &[&str]) -> Self {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, config).unwrap();
        let mut command = throng(&["dev", "--log", "info", "--level", "town.toml"]);
        command
            .current_dir(FIXTURE)
            .arg("--config")
            .arg(file.path())
            .args(levels);
        command
            .args(["--redis", &format!("redis://throng@{}", redis.address)])
            .env("THRONG_REDIS_PASSWORD", PASSWORD);
        let process = Process::start(
            command.args(["--udp", ANY_PORT, "--api", ANY_PORT, "--http", ANY_PORT]),
        );
        Self {
            backend: Backend::of(&process),
            process,
        }
    }

    fn stop(mut self) {
        self.process.signal(Signal::TERM);
        self.process.succeeds();
    }

    fn refusal_of_world(&self, world: u32) -> Status {
        self.backend
            .call_once(async |api| api.get_world(GetWorldRequest { world }).await)
            .unwrap_err()
    }

    fn find(&self, id: u64) -> Option<Character> {
        let choice = Some(Choice::Ids(CharacterIds {
            character_ids: vec![id],
        }));
        let request = QueryRequest {
            choice,
            ..Default::default()
        };
        self.backend
            .call_once(async |api| api.query(request.clone()).await)
            .ok()?
            .characters
            .pop()
    }

    fn npc(&self, id: u64) -> Character {
        eventually(
            || self.find(id),
            || format!("NPC {id} is missing:\n{}", self.process.output()),
        )
    }

    /// A start that changes the settings is a push, which a query shows only from the next tick.
    fn npc_with_profile(&self, id: u64, profile: &str) -> Character {
        eventually(
            || self.find(id).filter(|npc| npc.profile == profile),
            || format!("NPC {id} is no {profile:?}: {:?}", self.find(id)),
        )
    }

    /// Logs a player in and out, and returns where it was.
    fn place_of_player(&self, world: u32, character_id: u64) -> Vec3 {
        let mut session = self
            .backend
            .log_in(&self.backend.level(world), character_id, world);
        let joined = || {
            session.update(Input::default());
            session.own_pose()
        };
        let feet = eventually(joined, || self.process.output()).feet;
        session.disconnect();
        feet
    }

    /// The object that a ray along +X from `from` meets within 20 m, and how far off.
    fn object_ahead(&self, world: u32, from: Vec3) -> Option<(u32, f64)> {
        let to = from + Vec3::X * 20.0;
        let ray = Sweep {
            from: Some(from.to_array().into()),
            to: Some(to.to_array().into()),
            ..Default::default()
        };
        let request = CastRequest {
            sweeps: vec![ray],
            world,
            ..Default::default()
        };
        let hit = self
            .backend
            .call(async |api| api.cast(request.clone()).await)
            .hits[0];
        (hit.kind() == hit::Kind::Object)
            .then_some((hit.object_id, (hit.distance_m * 10.0).round() / 10.0))
    }

    fn assert_has_everything(&self) {
        self.process.says("Throng is running");
        let resting = [
            (1, 0, "dragon", [10.0, 0.0, 10.0]),
            (3, 0, "", [11.0, 0.0, 10.0]),
            (4, 5, "rat", [5.0, 10.0, 6.0]),
            (5, 6, "dragon", [7.0, 0.0, 8.0]),
            (6, 0, "", [-50.0, 5.5, -50.0]),
        ];
        for (id, world, profile, place) in resting {
            let npc = self.npc_with_profile(id, profile);
            assert_eq!(npc.world, world, "NPC {id}");
            assert!(feet(&npc).distance(place.into()) < 0.1, "{npc:?}");
        }
        assert_eq!(self.npc(1).attributes["name"], "Ember");
        let rat = self.npc_with_profile(2, "rat");
        let patrols = || (feet(&self.npc(2)).distance(feet(&rat)) > 0.1).then_some(());
        eventually(patrols, || "the rat has lost its steering".into());
        assert!(self.find(7).is_none());

        assert_eq!(
            self.object_ahead(0, Vec3::new(20.0, 1.0, 0.0)),
            Some((1, 9.5))
        );
        assert_eq!(self.object_ahead(0, Vec3::new(20.0, 1.0, 10.0)), None);
        assert_eq!(
            self.object_ahead(5, Vec3::new(30.0, 11.0, 0.0)),
            Some((1, 9.0))
        );
        assert_eq!(self.backend.level(5).bounds().max.y, 10.0);
        assert_eq!(self.refusal_of_world(7).code(), Code::NotFound);
        assert!(
            self.place_of_player(0, 101)
                .distance(Vec3::new(20.0, 0.0, -40.0))
                < 0.1
        );
    }
}

fn feet(character: &Character) -> Vec3 {
    character.position.unwrap().to_array().into()
}

fn old_redis(folder: &Path) -> Redis {
    std::fs::copy(format!("{FIXTURE}/dump.rdb"), folder.join("dump.rdb")).unwrap();
    Redis::start(
        &format!("dir {}\n{}", folder.display(), documented_rule("throng")),
        None,
    )
}

fn old_config() -> String {
    std::fs::read_to_string(format!("{FIXTURE}/config.toml")).unwrap()
}

fn config_with_a_bear_and_another_speed() -> String {
    old_config().replace("walk_speed_m_s = 5.0", "walk_speed_m_s = 7.0")
        + "[profiles.bear]\nradius_m = 0.6\n"
}

#[test]
#[ignore = "needs redis-server"]
fn a_store_of_format_1_opens_whole_and_outlasts_changes_of_settings_and_levels() {
    let folder = tempfile::tempdir().unwrap();
    let redis = old_redis(folder.path());
    let upgraded = Cluster::start(&redis, &old_config(), &ARENA);
    upgraded.assert_has_everything();
    assert!(
        !upgraded.process.output().contains("assumed"),
        "{}",
        upgraded.process.output()
    );
    upgraded.stop();

    let reduced = Cluster::start(
        &redis,
        &old_config().replace("profiles.dragon", "profiles.drake"),
        &[],
    );
    reduced.process.says("Throng is running");
    reduced.npc_with_profile(1, "");
    assert!(
        reduced
            .process
            .says("profile is not in the settings")
            .contains("dragon")
    );
    // A level that a world has outlasts its flag.
    assert_eq!(reduced.backend.level(5).bounds().max.y, 10.0);
    reduced.stop();

    let changed = Cluster::start(&redis, &config_with_a_bear_and_another_speed(), &ARENA);
    changed.assert_has_everything();
    // This player has not logged in since before the upgrade.
    assert!(
        changed
            .place_of_player(5, 102)
            .distance(Vec3::new(-15.0, 10.0, 25.0))
            < 0.1
    );
    assert!(
        !changed.process.output().contains("migrat"),
        "{}",
        changed.process.output()
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_store_of_format_1_opens_whole_when_the_settings_change_with_the_upgrade() {
    let folder = tempfile::tempdir().unwrap();
    let redis = old_redis(folder.path());
    Cluster::start(&redis, &config_with_a_bear_and_another_speed(), &ARENA).assert_has_everything();
}

#[test]
#[ignore = "needs redis-server"]
fn a_store_of_a_later_format_is_refused() {
    let redis = Redis::start(&documented_rule("throng"), None);
    redis.ask::<()>("SET throng:v1:format 3");
    let cluster = Cluster::start(&redis, &old_config(), &[]);
    cluster
        .process
        .says("it has format 3, and this build reads format 2");
    let refusal = cluster.refusal_of_world(0);
    assert!(
        refusal.code() == Code::Unavailable && refusal.message().contains("format 3"),
        "{refusal}"
    );
    assert_eq!(cluster.process.get("/readyz").0, 503);
}
