//! These scenarios check what watchers get besides a position: pitch, animation and attributes.

use throng_client::{Attributes, Event, Input, Vec3};
use throng_rpc::v1::{Change, IssueTicketRequest};
use throng_sim::{Cluster, Setup, at, change, link, login, v};
use tonic::Code;

/// Sixteen attributes of 64 bytes each, name and value together: exactly the limit.
pub(crate) fn full_attributes(letter: &str) -> Attributes {
    let attribute = |nth| (format!("s{nth:03}"), letter.repeat(60));
    (0..16).map(attribute).collect()
}

fn received_bytes(cluster: &mut Cluster, player: usize, act: impl FnOnce(&mut Cluster)) -> i64 {
    let before = cluster[player].received_bytes;
    act(cluster);
    (cluster[player].received_bytes - before) as i64
}

fn animate(cluster: &mut Cluster, character: u64, number: u32) {
    let animating = Change {
        animation: Some(number),
        ..change(character)
    };
    cluster.update(animating).unwrap();
}

#[test]
fn watchers_and_queries_get_the_pitch_and_a_late_arrival_the_point_in_the_animation() {
    let mut cluster = Cluster::new(Setup::default());
    let actor = cluster.join(1, v(5.0, 0.0, 50.0));
    let early = cluster.join(2, v(-5.0, 0.0, 50.0));
    cluster[actor].input = Input::default().looking(0.0, -0.5);
    let started_at_us = cluster.now_us();
    animate(&mut cluster, 1, 42);
    cluster.run(3.0);
    let late = cluster.join(3, v(-6.0, 0.0, 50.0));
    cluster.run(0.5);

    let elapsed_s = (cluster.now_us() - started_at_us) as f64 / 1e6;
    for watcher in [early, late] {
        let pose = cluster[watcher].client.pose_of(1).unwrap();
        assert_eq!(pose.animation, 42);
        assert!((pose.animation_time_s - elapsed_s).abs() < 0.1, "{pose:?}");
        assert!((pose.pitch_rad + 0.5).abs() < 0.01, "{pose:?}");
    }
    let found = cluster.find(1).unwrap();
    assert_eq!(found.animation, 42);
    assert!(found.animation_start_us.abs_diff(started_at_us) < 10_000);
    assert!((found.pitch_deg.to_radians() + 0.5).abs() < 0.01);

    animate(&mut cluster, 1, 42);
    cluster.run(0.5);
    let restarted = Event::AnimationChanged { character: 1 };
    assert_eq!(
        [early, late].map(|it| cluster[it].count(&restarted)),
        [2, 1]
    );
    assert!(cluster[late].client.pose_of(1).unwrap().animation_time_s < 0.7);
}

#[test]
fn a_pitch_an_animation_and_attributes_cost_no_bytes_while_they_stay_the_same() {
    let [plain, adorned] = [false, true].map(|is_adorned| {
        let mut cluster = Cluster::new(Setup::default());
        let actor = cluster.join(1, v(20.0, 0.0, 50.0));
        let watcher = cluster.join(2, v(50.0, 0.0, 50.0));
        let adorning = Change {
            animation: is_adorned.then_some(42),
            attributes: full_attributes(if is_adorned { "a" } else { "" }),
            ..change(1)
        };
        cluster.update(adorning).unwrap();
        let pitch_rad = if is_adorned { 0.7 } else { 0.0 };
        cluster[actor].input = Input::towards(Vec3::X).looking(0.0, pitch_rad);
        cluster.run(1.0);
        received_bytes(&mut cluster, watcher, |cluster| cluster.run(8.0))
    });
    assert_eq!(adorned, plain);
}

#[test]
fn a_kilobyte_of_attributes_is_sent_once_and_then_as_changes() {
    let mut cluster = Cluster::new(Setup::default());
    let watcher = cluster.join(2, v(3.0, 0.0, 50.0));
    let mut expected = full_attributes("a");
    cluster.join_as(&IssueTicketRequest {
        attributes: expected.clone(),
        ..login(1, at(5.0, 0.02, 50.0))
    });
    let seen = |cluster: &Cluster| {
        cluster[watcher]
            .client
            .proxy(1)
            .unwrap()
            .attributes()
            .clone()
    };
    assert_eq!(seen(&cluster), expected);
    assert_eq!(cluster.find(1).unwrap().attributes, expected);

    let idle_bytes = received_bytes(&mut cluster, watcher, |cluster| cluster.run(2.0));
    let patch = Attributes::from([("s000".into(), "b".into()), ("s001".into(), String::new())]);
    let patched_bytes = received_bytes(&mut cluster, watcher, |cluster| {
        let patching = Change {
            attributes: patch,
            ..change(1)
        };
        cluster.update(patching).unwrap();
        cluster.run(2.0);
    });
    expected.insert("s000".into(), "b".into());
    expected.remove("s001");
    assert_eq!(seen(&cluster), expected);
    assert!(patched_bytes - idle_bytes < 200, "{patched_bytes}");

    let crossing_bytes = received_bytes(&mut cluster, watcher, |cluster| {
        cluster[watcher].input = Input::towards(Vec3::NEG_X);
        cluster.run(2.0);
    });
    assert_eq!(cluster[watcher].count(&Event::HandedOff), 1);
    assert_eq!(seen(&cluster), expected);
    assert!(crossing_bytes - idle_bytes < 700, "{crossing_bytes}");
}

#[test]
fn a_watcher_on_a_bad_link_ends_with_the_last_of_many_changes() {
    for seed in 0..10 {
        let mut cluster = Cluster::new(Setup {
            seed,
            ..Setup::default()
        });
        cluster.join(1, v(5.0, 0.0, 50.0));
        let watcher = cluster.join(2, v(-5.0, 0.0, 50.0));
        cluster[watcher].link = link(150, 60, 0.25);
        let mut expected = Attributes::new();
        for round in 0..40 {
            let mut patch = full_attributes(["a", "b", ""][round % 3]);
            patch.retain(|name, _| name.ends_with(&(round % 10).to_string()) || round % 7 == 0);
            expected.extend(patch.clone());
            let changing = Change {
                attributes: patch,
                animation: Some(round as u32),
                ..change(1)
            };
            cluster.update(changing).unwrap();
            cluster.run(0.06);
        }
        cluster.run(4.0);
        expected.retain(|_, value| !value.is_empty());
        let proxy = cluster[watcher].client.proxy(1).unwrap();
        assert_eq!(proxy.attributes(), &expected, "seed {seed}");
        assert_eq!(proxy.animation().number, 39, "seed {seed}");
    }
}

#[test]
fn one_change_replaces_a_full_set_of_attributes_with_another() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join_as(&IssueTicketRequest {
        attributes: full_attributes("a"),
        ..login(1, None)
    });
    let story = Attributes::from([("story".into(), "x".repeat(1019))]);
    let mut replacing = change(1);
    replacing.attributes = full_attributes("");
    replacing.attributes.extend(story.clone());
    cluster.update(replacing).unwrap();
    cluster.run(0.2);
    assert_eq!(cluster.find(1).unwrap().attributes, story);
}

#[test]
fn one_byte_more_is_refused_at_login_and_in_a_change() {
    let mut cluster = Cluster::new(Setup::default());
    let mut request = IssueTicketRequest {
        attributes: full_attributes("a"),
        ..login(1, None)
    };
    cluster.join_as(&request);
    let longer = Attributes::from([("s000".into(), "a".repeat(61))]);
    request.attributes.extend(longer.clone());
    let refusal = cluster.ticket(&request).unwrap_err();
    assert_eq!(refusal.code(), Code::InvalidArgument);
    let growing = Change {
        attributes: longer,
        ..change(1)
    };
    assert!(cluster.update(growing).is_err());
    assert_eq!(cluster.find(1).unwrap().attributes, full_attributes("a"));
}
