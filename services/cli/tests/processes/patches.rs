//! Tests that levels are changed while people play: by `throng level push`, by saving a file under
//! `throng dev --watch`, and by restarting with other flags.

use crate::faults::{Deployment, ready, terminate};
use crate::game_backend::Backend;
use crate::process::{ANY_PORT, Process, eventually, fails, throng};
use std::process::Command;
use std::sync::Arc;
use tempfile::TempDir;
use throng_client::{Event, Input, Session, Vec3, World};
use throng_rpc::v1::{ListLevelsRequest, ListWorldsRequest, PushLevelRequest};
use tonic::Code;

struct Files(TempDir);

impl Files {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, text: &str) -> String {
        let path = self.0.path().join(name);
        std::fs::write(&path, text).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// A square of 2 km at this height.
    fn floor(&self, name: &str, height_m: f64) -> String {
        let corners = [[-1000, -1000], [-1000, 1000], [1000, 1000], [1000, -1000]];
        let vertices = corners.map(|[x, z]| format!("v {x} {height_m} {z}\n"));
        self.write(name, &(vertices.concat() + "f 1 2 3 4\n"))
    }
}

/// A player that came with a ticket alone, and runs along +X.
struct Runner {
    session: Session,
    corrections: Vec<&'static str>,
}

impl Runner {
    fn join(backend: &Backend, world: u32) -> Self {
        let character = 1 + u64::from(world);
        Self {
            session: backend.log_in(&Arc::new(World::empty()), character, world),
            corrections: Vec::new(),
        }
    }

    fn run_frame(&mut self) {
        self.session.update(Input::towards(Vec3::X));
        while let Some(event) = self.session.poll_event() {
            match event {
                Event::Corrected { reason, .. } => self.corrections.push(reason.label()),
                Event::Disconnected(reason) => panic!("{reason}"),
                _ => {}
            }
        }
    }

    #[track_caller]
    fn until_it_runs(&mut self, height_m: f64, speed_m_s: f64) {
        let is_there = || {
            self.run_frame();
            let pose = self.session.own_pose()?;
            let is_fast = (pose.velocity.length() - speed_m_s).abs() < 0.01;
            (is_fast && (pose.feet.y - height_m).abs() < 0.05).then_some(())
        };
        eventually(is_there, || {
            format!("it never ran at {speed_m_s} m/s, {height_m} m up")
        });
    }

    /// Plays on until `process` has said `text`.
    #[track_caller]
    fn until_it_says(&mut self, process: &Process, text: &str) {
        let has_said = || {
            self.run_frame();
            process.output().contains(text).then_some(())
        };
        eventually(has_said, || process.output());
    }

    #[track_caller]
    fn through(&mut self, command: &mut Command, outcome: &str) {
        let mut process = Process::start(command);
        self.until_it_says(&process, outcome);
        let has_ended = || {
            self.run_frame();
            process.has_ended().then_some(())
        };
        eventually(has_ended, || "it never ended".into());
        process.succeeds();
    }
}

fn push(director: &Process, args: &[&str]) -> Command {
    let mut command = throng(&["level", "push", "--api", &director.address("--api")]);
    command.args(args);
    command
}

fn versions(backend: &Backend) -> Vec<u64> {
    let listed = backend.call(async |api| api.list_worlds(ListWorldsRequest {}).await);
    listed.worlds.iter().map(|world| world.hash).collect()
}

#[test]
fn settings_and_geometry_are_pushed_under_a_player_and_pushed_back() {
    let files = Files::new();
    let dev = Process::dev(&["--level", &files.floor("low.obj", 0.0)]);
    let backend = Backend::of(&dev);
    let mut runner = Runner::join(&backend, 0);
    runner.until_it_runs(0.0, 6.0);

    let config = files.write("throng.toml", "[movement]\nwalk_speed_m_s = 4\n");
    let change = "movement.walk_speed_m_s: from 6.0 to 4.0";
    runner.through(&mut push(&dev, &["--config", &config]), change);
    runner.until_it_runs(0.0, 4.0);
    let slow = versions(&backend);
    let high = files.floor("high.obj", 3.0);
    // Neither a config without settings nor a variable puts the other settings back.
    let other = files.write("other.toml", "log = 'warn'");
    let mut command = push(&dev, &[&high, "--config", &other]);
    let variable = ("THRONG_NETWORK_FORCED_AFTER_US", "900000");
    runner.through(command.envs([variable]), "Changed");
    runner.until_it_runs(3.0, 4.0);
    runner.through(&mut push(&dev, &[&high]), "Nothing to change");
    runner.through(&mut push(&dev, &["--back"]), "Changed");
    runner.until_it_runs(0.0, 4.0);

    assert_eq!(versions(&backend), slow);
    assert_eq!(runner.corrections, ["level"]);
}

#[test]
fn a_bad_file_or_a_push_that_is_cut_off_changes_nothing() {
    let files = Files::new();
    let dev = Process::dev(&[]);
    let backend = Backend::of(&dev);
    let list = || backend.call(async |api| api.list_levels(ListLevelsRequest {}).await);
    let before = list();
    let bad = files.write("bad.obj", "f 1 2 3");
    fails(&mut push(&dev, &[&bad]), &["bad.obj", "out of range"]);
    fails(&mut push(&dev, &["--back"]), &["no earlier version"]);
    fails(&mut push(&dev, &["--to", "abc"]), &["0000000000000abc"]);
    let empty = files.write("empty.toml", "");
    fails(&mut push(&dev, &["--config", &empty]), &["what to push"]);

    for (baked_level_bytes, cause) in [(100, "has ended before"), (8, "not a baked")] {
        let send = async |api: &mut crate::game_backend::Api| {
            let request = PushLevelRequest {
                baked_level_bytes,
                chunk: "nonsense".into(),
                ..PushLevelRequest::default()
            };
            let responses = api.push_level(tokio_stream::iter([request])).await?;
            let mut responses = responses.into_inner();
            while responses.message().await?.is_some() {}
            Ok(tonic::Response::new(()))
        };
        let refusal = backend.call_once(send).unwrap_err();
        assert_eq!(refusal.code(), Code::InvalidArgument, "{refusal}");
        assert!(refusal.message().contains(cause), "{refusal}");
    }
    assert_eq!(list(), before);
}

#[test]
fn watch_pushes_a_saved_level_or_config_and_outlasts_a_broken_one() {
    let files = Files::new();
    files.floor("floor.obj", 0.0);
    let world = files.write("world.toml", "version = 1\n[[models]]\nfile = 'floor.obj'");
    let config = files.write("throng.toml", "");
    let dev = Process::dev(&["--watch", "--level", &world, "--config", &config]);
    let mut runner = Runner::join(&Backend::of(&dev), 0);
    runner.until_it_runs(0.0, 6.0);
    files.write("floor.obj", "f 1 2 3");
    runner.until_it_says(&dev, "Kept the main level as it was");
    files.floor("floor.obj", -2.0);
    runner.until_it_runs(-2.0, 6.0);
    files.write("throng.toml", "[movement]\nwalk_speed_m_s = 4\n");
    runner.until_it_runs(-2.0, 4.0);
    assert!(runner.corrections.is_empty(), "{:?}", runner.corrections);
}

#[test]
#[ignore = "needs redis-server"]
fn a_restart_with_another_level_is_a_push_and_a_plain_restart_undoes_none() {
    let files = Files::new();
    let deployment = Deployment::new();
    let main = files.floor("main.obj", 0.0);
    let start = |cave_height_m| {
        let cave = format!("cave={}", files.floor("cave.obj", cave_height_m));
        let flags = ["--api", ANY_PORT, "--level", &main, "--levels", &cave];
        deployment.start(&[&["director"], &flags[..]].concat())
    };
    let first = ready(start(-10.0));
    let _services = [deployment.host(), ready(deployment.gateway())];
    let backend = Backend::with_secrets(&first, &deployment.secrets);
    let request = throng_rpc::v1::CreateWorldRequest {
        world: 1,
        level: "cave".into(),
        ..Default::default()
    };
    backend.call(async |api| api.create_world(request.clone()).await);
    let mut runner = Runner::join(&backend, 1);
    runner.until_it_runs(-10.0, 6.0);
    let before = versions(&backend);

    let second = start(-12.0);
    runner.until_it_says(&second, "is ready");
    terminate(first);
    runner.until_it_runs(-12.0, 6.0);
    let after = versions(&Backend::with_secrets(&second, &deployment.secrets));
    assert!(after[0] == before[0] && after[1] != before[1]);

    let mut back = push(&second, &["--name", "cave", "--back"]);
    runner.through(back.envs(deployment.secrets.clone()), "Changed");
    terminate(second);
    let third = start(-12.0);
    runner.until_it_says(&third, "is ready");
    runner.until_it_runs(-10.0, 6.0);
    let backend = Backend::with_secrets(&third, &deployment.secrets);
    assert_eq!(versions(&backend), before);
}
