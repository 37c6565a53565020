use crate::*;
use std::collections::BTreeMap;
use throng_movement::Mode;
use throng_netcode::Acks;
use throng_ownership::Epoch;
use throng_protocol::{Entry, Pose, Reply, Stamp, ViewAcks, read_snapshot};

/// A viewer at the origin, and a client that keeps what it is told.
struct Watch {
    scene: Scene,
    sight: Sight,
    view: View,
    now_us: u64,
    acks: Option<Acks>,
    is_steady: bool,
    /// What every character claims, along x.
    speed_cm_s: i32,
    slots: BTreeMap<u8, u64>,
    updates: BTreeMap<u64, u32>,
    announced: Vec<u64>,
}

impl Watch {
    fn new(tick_hz: u32) -> Self {
        let (scene, sight) = (
            Scene::new([-100.0; 2], 200.0, 100.0),
            Sight::new(100.0, tick_hz),
        );
        let (slots, updates, announced) = Default::default();
        Self {
            scene,
            sight,
            view: View::new(0, 0),
            now_us: 1 << 30,
            acks: None,
            is_steady: true,
            speed_cm_s: 0,
            slots,
            updates,
            announced,
        }
    }

    fn publish(&mut self, character: u64, hop: u32, x_m: f64, is_gone: bool) {
        let pose = Pose {
            stamp: Stamp::at(self.now_us),
            feet_cm: [(x_m * 100.0) as i32, 0, 0],
            velocity_cm_s: [self.speed_cm_s, 0, 0],
            mode: Mode::Walking,
            ..Pose::default()
        };
        self.scene.publish(
            self.now_us,
            &Frame::new(
                character,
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
        self.now_us += 50_000;
        places
            .iter()
            .for_each(|&(character, x_m)| self.publish(character, 1, x_m, false));
        self.scene.prepare(self.now_us, &self.sight);
        let (viewer, mut out) = (
            Viewer {
                character: 0,
                team: 0,
                pose: Pose::default(),
                reply: Reply::None,
                effects: vec![],
            },
            Vec::new(),
        );
        self.view
            .write(self.now_us, &self.scene, &mut self.sight, viewer, &mut out);
        if !arrives {
            return;
        }
        let (header, entries) = read_snapshot(&out).unwrap();
        let acks = self.acks.get_or_insert(Acks::starting_at(header.sequence));
        acks.take(header.sequence);
        self.view.acknowledge(ViewAcks {
            view: 0,
            snapshots: *acks,
            wants_steady_updates: self.is_steady,
        });
        for entry in entries {
            match entry.unwrap() {
                Entry::Announce {
                    slot, character, ..
                } => {
                    assert_eq!(
                        self.slots.insert(slot, character),
                        None,
                        "a slot was reused before its removal"
                    );
                    self.announced.push(character);
                }
                Entry::Remove { slot } => drop(self.slots.remove(&slot)),
                Entry::Update { slot, .. } => {
                    self.slots
                        .get(&slot)
                        .inspect(|&&character| *self.updates.entry(character).or_default() += 1);
                }
            }
        }
    }

    fn run(&mut self, places: &[(u64, f64)], ticks: u32) {
        (0..ticks).for_each(|_| self.tick(places, true));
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
        let mut watch = Watch::new(tick_hz);
        watch.run(
            &[(0, 0.0), (1, 29.0), (2, -59.0), (3, 99.0), (4, 101.0)],
            1 + 10 * tick_hz,
        );
        assert_eq!(watch.updates, [(1, 200), (2, 100), (3, 50)].into());
    }
}

#[test]
fn a_crowd_is_announced_nearest_first_and_cut_to_the_nearest_256() {
    let mut crowd: Vec<_> = (1..=500)
        .map(|character| (character, character as f64 / 10.0))
        .collect();
    let mut watch = Watch::new(20);
    watch.run(&crowd, 40);
    assert_eq!(watch.announced, (1..=256).collect::<Vec<_>>());
    assert!(
        watch.sight.deferred > 0 && (1..=256).all(|character| watch.updates[&character] >= 10),
        "nobody starves"
    );

    crowd[499].1 = 1.0;
    watch.run(&crowd, 20);
    assert_eq!(watch.seen(), (1..=255).chain([500]).collect::<Vec<_>>());
}

#[test]
fn lost_announcements_and_removals_are_repeated() {
    let mut watch = Watch::new(20);
    for (x_m, expected) in [(50.0, vec![1]), (150.0, vec![]), (50.0, vec![1])] {
        (0..40).for_each(|_| watch.tick(&[(1, x_m)], false));
        watch.run(&[(1, x_m)], 10);
        assert_eq!(watch.seen(), expected);
    }
}

#[test]
fn older_epochs_are_refused_and_silent_ghosts_expire() {
    let mut watch = Watch::new(20);
    watch.publish(1, 2, 10.0, false);
    watch.publish(2, 2, 10.0, true);
    watch.run(&[(1, 500.0), (2, 10.0)], 59);
    assert_eq!(watch.seen(), [1]);
    watch.run(&[], 1);
    assert_eq!((watch.seen(), watch.scene.characters()), (vec![], 0));
}

#[test]
fn a_character_is_updated_only_when_extrapolation_would_go_wrong_or_an_update_was_lost() {
    let mut watch = Watch {
        is_steady: false,
        speed_cm_s: 200,
        ..Watch::new(20)
    };
    let mut x_m = 0.0;
    let mut updates = |watch: &mut Watch, step_m: f64, ticks: u32, arrives: bool| {
        for _ in 0..ticks {
            x_m += step_m;
            watch.tick(&[(1, x_m)], arrives);
        }
        watch.updates.remove(&1).unwrap_or(0)
    };
    // Five seconds at the speed that it claims get only the refresh of every 0.4 s.
    assert_eq!(updates(&mut watch, 0.1, 101, true), 12);
    // 4 cm a tick too fast passes the tolerance of 6 cm at every second one.
    assert_eq!(updates(&mut watch, 0.14, 20, true), 10);
    watch.speed_cm_s = 0;
    updates(&mut watch, 0.0, 1, false);
    // The lost stop is made good, then repeated after 0.3 s, and then nothing comes for 3 s.
    assert_eq!(
        [5, 1, 59].map(|ticks| updates(&mut watch, 0.0, ticks, true)),
        [1, 1, 0]
    );
}
