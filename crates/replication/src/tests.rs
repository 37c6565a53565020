//! Checks what one viewer's snapshots hold, as a client would decode them.

use crate::*;
use std::collections::BTreeMap;
use throng_domain::{CharacterId, Duration, Epoch, WorldTime};
use throng_movement::Mode;
use throng_netcode::Acks;
use throng_protocol::{Appearance, Entry, Pose, Reply, Stamp, ViewAcks, read_snapshot};

/// A viewer at the origin, and a client that keeps what it is told.
struct Fixture {
    scene: Scene,
    context: ViewContext,
    view: View,
    now: WorldTime,
    acks: Option<Acks>,
    is_steady: bool,
    /// What every character claims, along x.
    speed_cm_s: i32,
    slots: BTreeMap<u8, u64>,
    updates: BTreeMap<u64, u32>,
    announced: Vec<u64>,
}

impl Fixture {
    fn new(tick_hz: u32) -> Self {
        Self {
            scene: Scene::new([-100.0; 2], 200.0, 100.0),
            context: ViewContext::new(100.0, 256, tick_hz),
            view: View::new(WorldTime::ZERO, 0),
            now: WorldTime::from_micros(1 << 30),
            acks: None,
            is_steady: true,
            speed_cm_s: 0,
            slots: BTreeMap::new(),
            updates: BTreeMap::new(),
            announced: Vec::new(),
        }
    }

    fn publish(&mut self, character: u64, hop: u32, x_m: f64, is_gone: bool) {
        let pose = Pose {
            stamp: Stamp::at(self.now.as_micros()),
            feet_cm: [(x_m * 100.0) as i32, 0, 0],
            velocity_cm_s: [self.speed_cm_s, 0, 0],
            mode: Mode::Walking,
            ..Pose::default()
        };
        self.scene.publish(
            self.now,
            &PackedPose::new(
                CharacterId(character),
                Epoch {
                    hop,
                    ..Epoch::default()
                },
                pose,
                is_gone,
            ),
            || true,
        );
    }

    fn tick(&mut self, places: &[(u64, f64)], arrives: bool) {
        self.now += Duration::from_millis(50);
        for &(character, x_m) in places {
            self.publish(character, 1, x_m, false);
        }
        self.scene.prepare(self.now, &self.context);
        let viewer = Viewer {
            character: CharacterId(0),
            team: 0,
            party: 0,
            pose: Pose::default(),
            reply: Reply::None,
            effects: vec![],
            carrier: None,
        };
        let mut out = Vec::new();
        self.view
            .write_snapshot(self.now, &self.scene, &mut self.context, viewer, &mut out);
        if !arrives {
            return;
        }
        let (header, entries) = read_snapshot(&out).unwrap();
        let acks = self.acks.get_or_insert(Acks::starting_at(header.sequence));
        acks.take(header.sequence);
        self.view.acknowledge(&ViewAcks {
            view: 0,
            snapshots: *acks,
            wants_steady_updates: self.is_steady,
            unwanted_slots: 0,
            lacks_attributes: None,
        });
        for entry in entries {
            match entry.unwrap() {
                Entry::DetailedUpdate { slot, details, .. } => {
                    let character = details.announcement.unwrap().character;
                    assert_eq!(
                        self.slots.insert(slot, character),
                        None,
                        "a slot was reused before its removal"
                    );
                    self.announced.push(character);
                }
                Entry::Attributes { .. } => unreachable!("nobody has attributes"),
                Entry::Remove { slot } => drop(self.slots.remove(&slot)),
                Entry::Update { slot, .. } => {
                    if let Some(&character) = self.slots.get(&slot) {
                        *self.updates.entry(character).or_default() += 1;
                    }
                }
            }
        }
    }

    fn run(&mut self, places: &[(u64, f64)], ticks: u32) {
        for _ in 0..ticks {
            self.tick(places, true);
        }
    }

    fn seen(&self) -> Vec<u64> {
        let mut seen: Vec<_> = self.slots.values().copied().collect();
        seen.sort_unstable();
        seen
    }
}

#[test]
fn nearer_characters_are_updated_more_often_at_any_tick_rate() {
    for tick_hz in [20, 30, 60] {
        let mut fixture = Fixture::new(tick_hz);
        fixture.run(
            &[(0, 0.0), (1, 29.0), (2, -59.0), (3, 99.0), (4, 101.0)],
            1 + 10 * tick_hz,
        );
        assert_eq!(fixture.updates, [(1, 200), (2, 100), (3, 50)].into());
    }
}

#[test]
fn a_crowd_is_announced_nearest_first_and_cut_to_the_nearest_256() {
    let mut crowd: Vec<_> = (1..=500)
        .map(|character| (character, character as f64 / 10.0))
        .collect();
    let mut fixture = Fixture::new(20);
    fixture.run(&crowd, 40);
    assert_eq!(fixture.announced, (1..=256).collect::<Vec<_>>());
    assert!(
        fixture.context.deferred > 0
            && (1..=256).all(|character| fixture.updates[&character] >= 10),
        "nobody starves"
    );

    crowd[499].1 = 1.0;
    fixture.run(&crowd, 20);
    assert_eq!(fixture.seen(), (1..=255).chain([500]).collect::<Vec<_>>());
}

#[test]
fn lost_announcements_and_removals_are_repeated() {
    let mut fixture = Fixture::new(20);
    for (x_m, expected) in [(50.0, vec![1]), (150.0, vec![]), (50.0, vec![1])] {
        for _ in 0..40 {
            fixture.tick(&[(1, x_m)], false);
        }
        fixture.run(&[(1, x_m)], 10);
        assert_eq!(fixture.seen(), expected);
    }
}

#[test]
fn older_epochs_are_refused_and_silent_ghosts_expire() {
    let mut fixture = Fixture::new(20);
    fixture.publish(1, 2, 10.0, false);
    fixture.publish(2, 2, 10.0, true);
    fixture.run(&[(1, 500.0), (2, 10.0)], 59);
    assert_eq!(fixture.seen(), [1]);
    fixture.run(&[], 1);
    assert_eq!((fixture.seen(), fixture.scene.characters()), (vec![], 0));
}

#[test]
fn a_silent_npc_is_kept_for_five_seconds_so_that_it_outlasts_its_adoption() {
    let mut fixture = Fixture::new(20);
    let appearance = Appearance {
        is_npc: true,
        ..Appearance::default()
    };
    let mut guard = PackedPose::new(CharacterId(1), Epoch::default(), Pose::default(), false);
    guard.appearance = Some(appearance.encode().into());
    fixture.scene.publish(fixture.now, &guard, || true);
    fixture.run(&[], 99);
    assert_eq!(fixture.seen(), [1]);
    fixture.run(&[], 1);
    assert_eq!((fixture.seen(), fixture.scene.characters()), (vec![], 0));
}

#[test]
fn a_character_is_updated_only_when_extrapolation_would_go_wrong_or_an_update_was_lost() {
    let mut fixture = Fixture {
        is_steady: false,
        speed_cm_s: 200,
        ..Fixture::new(20)
    };
    let mut x_m = 0.0;
    let mut updates = |fixture: &mut Fixture, step_m: f64, ticks: u32, arrives: bool| {
        for _ in 0..ticks {
            x_m += step_m;
            fixture.tick(&[(1, x_m)], arrives);
        }
        fixture.updates.remove(&1).unwrap_or(0)
    };
    // Five seconds at the speed that it claims get only the refresh of every 0.4 s.
    assert_eq!(updates(&mut fixture, 0.1, 101, true), 12);
    // 4 cm a tick too fast passes the tolerance of 6 cm at every second one.
    assert_eq!(updates(&mut fixture, 0.14, 20, true), 10);
    fixture.speed_cm_s = 0;
    updates(&mut fixture, 0.0, 1, false);
    // The lost stop is made good, then repeated after 0.3 s, and then nothing comes for 3 s.
    assert_eq!(
        [5, 1, 59].map(|ticks| updates(&mut fixture, 0.0, ticks, true)),
        [1, 1, 0]
    );
}
