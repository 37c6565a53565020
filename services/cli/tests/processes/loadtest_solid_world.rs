//! Tests the load tester's scenarios for contact, bodies, passengers and ships.

use crate::game_backend::Backend;
use crate::process::{Process, eventually, fails, throng};
use rustix::process::Signal;
use serde_json::Value;
use std::collections::BTreeMap;
use tempfile::NamedTempFile;
use throng_client::Vec3;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;

const FIRST_BOT: u64 = 2_000_000;

/// A load test that goes on until the test has seen what it waits for.
struct Run {
    process: Process,
    report: NamedTempFile,
}

impl Run {
    /// Returns once the bots have joined.
    fn start(dev: &Process, args: &str) -> Self {
        let report = NamedTempFile::new().unwrap();
        let mut command = throng(&["loadtest", "--api", &dev.address("--api"), "--json"]);
        command.arg(report.path());
        command.args(["--duration", "5m", "--threads", "1"]);
        let process = Process::start(command.args(args.split(' ')));
        process.says(" moves |");
        Self { process, report }
    }

    /// Waits for two more lines of progress, so that the bots have played for a whole sample.
    fn play_on(&self) {
        let lines = || self.process.output().matches(" moves |").count();
        let wanted = lines() + 2;
        eventually(
            || (lines() >= wanted).then_some(()),
            || self.process.output(),
        );
    }

    fn finish(mut self) -> Value {
        self.play_on();
        self.process.signal(Signal::INT);
        self.process.succeeds();
        serde_json::from_reader(self.report.reopen().unwrap()).unwrap()
    }
}

fn dev_with_contact(rule: &str) -> Process {
    Process::dev_with(&[], &[("THRONG_MOVEMENT_CONTACT".into(), rule.into())])
}

fn everyone(backend: &Backend) -> Vec<Character> {
    let sphere = Sphere {
        centre: Some(Vector3::default()),
        radius_m: 500.0,
    };
    let request = QueryRequest {
        choice: Some(Choice::Sphere(sphere)),
        ..QueryRequest::default()
    };
    let found = backend.call(async |api| api.query(request.clone()).await);
    found.characters
}

fn wait_until(backend: &Backend, mut holds: impl FnMut(&[Character]) -> bool) {
    eventually(
        || holds(&everyone(backend)).then_some(()),
        || format!("{:#?}", everyone(backend)),
    );
}

fn objects(backend: &Backend) -> Vec<ListedObject> {
    let request = ListObjectsRequest::default();
    let listed = backend.call(async |api| api.list_objects(request).await);
    listed.objects
}

fn to_vec3(vector: Option<Vector3>) -> Vec3 {
    vector.unwrap().to_array().into()
}

/// Each bot's `first` or `last` feet.
fn feet(report: &Value, when: &str) -> Vec<Vec3> {
    let tracks = report["tracks"].as_array().unwrap().iter();
    let place = |track: &Value| [0, 1, 2].map(|axis| track[when][axis].as_f64().unwrap());
    tracks.map(place).map(Vec3::from).collect()
}

#[test]
fn melee_and_pile_refuse_a_level_without_contact() {
    let dev = Process::dev(&[]);
    for scenario in ["melee", "pile"] {
        let api = dev.address("--api");
        fails(
            &mut throng(&["loadtest", "--api", &api, "--scenario", scenario]),
            &[scenario, "\"pass\"", "THRONG_MOVEMENT_CONTACT"],
        );
    }
}

#[test]
fn the_bots_of_a_melee_start_in_one_square_and_run_about() {
    let dev = dev_with_contact("block");
    let report = Run::start(&dev, "--scenario melee --bots 6").finish();
    let first = feet(&report, "first");
    let low = first.iter().copied().reduce(Vec3::min).unwrap();
    let high = first.iter().copied().reduce(Vec3::max).unwrap();
    assert_eq!(first.len(), 6);
    assert!((high - low).with_y(0.0).max_element() < 31.0, "{first:?}");
    assert_ne!(first, feet(&report, "last"));
}

#[test]
fn the_bots_of_a_pile_start_in_one_spot_and_spread_out() {
    let dev = dev_with_contact("push");
    let run = Run::start(&dev, "--scenario pile --bots 4");
    wait_until(&Backend::of(&dev), |bots| {
        let feet = Vec::from_iter(bots.iter().map(|bot| to_vec3(bot.position)));
        let is_alone = |a: &Vec3| feet.iter().filter(|b| a.distance(**b) < 0.6).count() == 1;
        feet.len() == 4 && feet.iter().all(is_alone)
    });
    let report = run.finish();
    let first = feet(&report, "first");
    assert!(first.iter().all(|feet| *feet == first[0]), "{first:?}");
    let least_m = report["pile"]["least_distance_m"].as_f64().unwrap();
    // Two capsules touch at 0.7 m.
    assert!((0.5..2.0).contains(&least_m), "{least_m}");
}

#[test]
fn awake_bodies_fly_up_again_and_again_while_sleeping_ones_rest_and_all_are_removed() {
    let dev = Process::dev(&[]);
    let backend = Backend::of(&dev);
    let args = "--scenario bodies --bots 1 --bodies 4 --sleeping-bodies 3";
    let run = Run::start(&dev, args);
    // For each body, how often it has turned from rising to falling, or back.
    let mut turns = BTreeMap::<u64, u32>::new();
    wait_until(&backend, |characters| {
        let mut resting = 0;
        for body in characters.iter().filter(|it| it.body.is_some()) {
            let velocity = to_vec3(body.velocity);
            let count = turns.entry(body.character_id).or_default();
            let awaited_sign = if count.is_multiple_of(2) { 1.0 } else { -1.0 };
            *count += u32::from(velocity.y * awaited_sign > 1.0);
            resting += u32::from(velocity == Vec3::ZERO);
        }
        let lively = turns.values().filter(|count| **count >= 5).count();
        (turns.len(), lively, resting) == (7, 4, 3)
    });
    let report = run.finish();
    assert_eq!(report["proxy_error_m"]["count"], 0);
    dev.wait_for_metric("throng_gateway_npcs", |npcs| npcs == 0.0);
}

#[test]
fn passengers_are_drawn_on_their_seats_and_seated_again_when_they_lose_them() {
    let dev = Process::dev(&[]);
    let backend = Backend::of(&dev);
    let run = Run::start(&dev, "--scenario mounts --bots 4");
    let are_seated = |bots: &[Character]| {
        let seats = bots.iter().map(|bot| (bot.character_id, bot.carrier_id));
        let carriers = BTreeMap::from_iter(seats).into_values();
        carriers.eq([0, FIRST_BOT, 0, FIRST_BOT + 2])
    };
    wait_until(&backend, are_seated);
    let request = SeatRequest {
        seatings: vec![Seating {
            character_id: FIRST_BOT + 1,
            ..Seating::default()
        }],
        ..SeatRequest::default()
    };
    backend.call(async |api| api.seat(request.clone()).await);
    run.play_on();
    wait_until(&backend, are_seated);
    let report = run.finish();
    assert_eq!(report["passengers"], 2);
    for field in ["own_seat_error_m", "proxy_seat_error_m"] {
        let error_m = &report[field];
        assert!(error_m["count"].as_u64().unwrap() > 0, "{field}");
        assert!(error_m["p50"].as_f64().unwrap() < 0.01, "{error_m}");
    }
}

#[test]
fn a_ship_takes_its_bots_over_a_border_and_leaves_the_games_objects_alone() {
    let dev = Process::dev(&[]);
    let backend = Backend::of(&dev);
    let trigger = Block {
        centre: Some(Vector3::default()),
        size: Some([1.0; 3].into()),
        yaw_deg: 0.0,
    };
    let request = SetObjectRequest {
        objects: vec![Object {
            object_id: 1,
            kind: Some(object::Kind::Trigger(trigger)),
        }],
        ..SetObjectRequest::default()
    };
    backend.call(async |api| api.set_object(request.clone()).await);
    let before = objects(&backend);

    let run = Run::start(&dev, "--scenario ship --bots 3");
    assert_eq!(objects(&backend).len(), 2);
    // The ship starts west of the border at x = 0.
    wait_until(&backend, |bots| {
        bots.iter().all(|bot| to_vec3(bot.position).x > 5.0)
    });
    let report = run.finish();
    assert!(report["handoffs"].as_u64().unwrap() >= 3);
    assert!(report["riding_moves"].as_u64().unwrap() > 0);
    let heights = feet(&report, "first")
        .into_iter()
        .zip(feet(&report, "last"));
    for (first, last) in heights {
        assert!((first.y - last.y).abs() < 3.0, "{first} to {last}");
    }
    assert_eq!(objects(&backend), before);
}
