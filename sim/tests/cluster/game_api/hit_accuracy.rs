//! These scenarios shoot at moving targets, and check that a rewind finds each where it was drawn.

use std::collections::BTreeMap;
use throng_client::{Input, Vec3};
use throng_domain::Layout;
use throng_loadtest::{Area, LinkProfile, Roamer};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{CharacterIds, EventKind, Platform, Rewind, Steering, Sweep, object};
use throng_sim::{
    CHEST, Cluster, SMOOTHING_MODES, Setup, at, block, flat_level, link, npc, ray, to_vec3, v,
};

/// Returns the shares of shots that hit: with rewind, without, and with rewind but aimed a metre
/// aside.
fn accuracy(shooter_x: f64, area: Area) -> [f64; 3] {
    let mut hits = [0.0; 3];
    let mut shots = 0.0;
    for seed in 0..10 {
        let mut cluster = Cluster::new(Setup {
            seed,
            ..Setup::default()
        });
        let [shooter, target] = [(1, shooter_x), (2, area.min[0] + 5.0)]
            .map(|(id, x)| cluster.join(id, v(x, 0.0, 50.0)));
        for player in [shooter, target] {
            cluster[player].link = link(150, 5, 0.0);
        }
        let mut roamer = Roamer::new(area, seed);
        let world = cluster.definition.world.clone();
        let mut events = cluster.watch_events(&[EventKind::Action]);
        let mut aims = Vec::new();
        for turn in 0..1200 {
            let mut is_due = turn >= 300 && turn % 5 == 0;
            cluster.run_with_frames(0.02, |player, now_us| match player.client.proxy(2) {
                None => player.input = roamer.steer(now_us, &world, player.client.owner().unwrap()),
                Some(drawn) if is_due => {
                    is_due = false;
                    aims.push(drawn.feet() + CHEST);
                    player.client.act(b"bang").unwrap();
                }
                Some(_) => {}
            });
            for action in cluster
                .take_events(&mut events)
                .into_iter()
                .filter_map(|event| event.action)
            {
                let eye = cluster[shooter].feet() + CHEST;
                let aim = aims[action.number as usize - 1];
                let rewind = Some(Rewind {
                    character_id: 1,
                    view_time_us: action.view_time_us,
                });
                let aside = aim + (aim - eye).cross(Vec3::Y).normalize();
                for (hits, (aim, rewind)) in
                    hits.iter_mut()
                        .zip([(aim, rewind), (aim, None), (aside, rewind)])
                {
                    let sweep = Sweep {
                        ignored_character_ids: vec![1],
                        ..ray(eye, aim)
                    };
                    *hits += f64::from(cluster.cast(sweep, rewind).unwrap().character_id == 2);
                }
                shots += 1.0;
            }
        }
    }
    assert!(shots > 1700.0);
    hits.map(|hits| hits / shots)
}

#[test]
fn shots_at_a_running_target_as_drawn_hit_with_rewind_and_mostly_miss_without() {
    let beyond = Area {
        min: [4.0, 40.0],
        max: [16.0, 60.0],
    };
    let astride = Area {
        min: [-7.0, 40.0],
        max: [7.0, 60.0],
    };
    let shares = [(30.0, beyond), (-12.0, beyond), (-20.0, astride)]
        .map(|(shooter_x, area)| accuracy(shooter_x, area));
    println!("In one zone, over a border, and crossing it: {shares:.4?}");
    assert!(
        shares
            .iter()
            .all(|&[rewound, present, aside]| rewound >= 0.99 && present < 0.5 && aside < 0.002)
    );
}

const TARGET: u64 = 1;
/// The target's direction. It is off the axes, so that a velocity is rounded on its way to a
/// client.
const HEADING: Vec3 = Vec3::new(0.997_551, 0.0, 0.069_943);
/// How long the target moves before the first shot.
const RUN_UP_S: f64 = 2.0;
/// The time from the first shot to the last.
const SHOOTING_S: f64 = 3.0;

/// A target in steady motion, which crosses the border between two hosts at x = 0 while it is shot
/// at.
#[derive(Clone, Copy, Debug)]
struct ShootingRange {
    is_npc: bool,
    /// The target's speed over its base.
    speed_m_s: f64,
    /// If set, the target stands on a platform that moves at this speed.
    deck_m_s: Option<f64>,
    /// The target's link, and the shooters' link.
    links: [LinkProfile; 2],
}

impl ShootingRange {
    fn on_foot(is_npc: bool, speed_m_s: f64) -> Self {
        Self {
            is_npc,
            speed_m_s,
            deck_m_s: None,
            links: [link(100, 5, 0.0); 2],
        }
    }

    /// Joins a shooter for each smoothing mode, 20 m and 80 m from the target's way.
    fn set_up(self) -> Cluster {
        let mut level_data = flat_level();
        level_data.rules.movement.walk_speed_m_s = self.speed_m_s.max(1.0);
        let layout = Layout {
            zone_size_m: 100.0,
            view_radius_m: 100.0,
            max_visible: 256,
            tick_hz: 20,
        };
        let mut cluster = Cluster::new(Setup {
            level_data,
            layout,
            seed: self.speed_m_s as u64,
            ..Setup::default()
        });
        for (first, distance_m) in [(20, 20.0), (80, 80.0)] {
            for (character, mode) in (first..).zip(SMOOTHING_MODES) {
                let feet = v(-5.0, 0.0, 50.0 + distance_m);
                let shooter =
                    cluster.join_with(character, feet, |options| options.smoothing.mode = mode);
                cluster[shooter].link = self.links[1];
            }
        }
        let start_x =
            -(self.speed_m_s + self.deck_m_s.unwrap_or(0.0)) * (RUN_UP_S + SHOOTING_S / 2.0);
        let mut start = v(start_x, 0.0, 50.0);
        if let Some(speed_m_s) = self.deck_m_s {
            let block = Some(block(at(start_x + 30.0, 0.25, 50.0), at(80.0, 0.5, 16.0)));
            let waypoints = Vec::from_iter(at(start_x + 200.0, 0.25, 50.0));
            let deck = Platform {
                block,
                waypoints,
                speed_m_s,
                pause_s: 2.0,
                ..Platform::default()
            };
            cluster
                .set_object(0, 1, Some(object::Kind::Platform(deck)))
                .unwrap();
            cluster.run(0.4);
            start.y = 0.52;
        }
        let direction = if self.speed_m_s > 0.0 {
            HEADING
        } else {
            Vec3::ZERO
        };
        if self.is_npc {
            cluster
                .spawn(vec![npc(TARGET, at(start.x, start.y, start.z))])
                .unwrap();
            cluster.run(1.8);
            let waypoints = vec![(start + direction * 1500.0).to_array().into()];
            cluster
                .steer(Steering {
                    character_id: TARGET,
                    waypoints,
                    ..Steering::default()
                })
                .unwrap();
        } else {
            let target = cluster.join(TARGET, start);
            cluster[target].link = self.links[0];
            cluster.run(1.3);
            cluster[target].input = Input::towards(direction);
        }
        cluster.run(RUN_UP_S);
        cluster
    }

    /// Every shot must hit, and find the target within 0.1 m of where it was drawn.
    #[track_caller]
    fn check(self) {
        let mut cluster = self.set_up();
        let mut events = cluster.watch_events(&[EventKind::Action]);
        let mut aims = BTreeMap::new();
        let mut largest_misses_m = BTreeMap::<u64, f64>::new();
        let mut hits = 0;
        let first_x = to_vec3(cluster.find(TARGET).unwrap().position).x;
        let until_us = cluster.now_us() + (SHOOTING_S * 1e6) as u64;
        let mut reloaded_at_us = BTreeMap::new();
        while cluster.now_us() < until_us + 400_000 {
            cluster.run_with_frames(0.005, |player, now_us| {
                let reloaded_at_us = reloaded_at_us.entry(player.character).or_insert(0);
                if player.character != TARGET && (*reloaded_at_us..until_us).contains(&now_us) {
                    *reloaded_at_us = now_us + 60_000;
                    let drawn = player.client.proxy(TARGET).unwrap().feet();
                    let number = player.client.act(b"bang").unwrap();
                    aims.insert((player.character, number), (player.feet(), drawn));
                }
            });
            for event in cluster.take_events(&mut events) {
                let action = event.action.unwrap();
                let (feet, drawn) = aims[&(event.character_id, action.number)];
                let rewind = Rewind {
                    character_id: event.character_id,
                    view_time_us: action.view_time_us,
                };
                let ids = Choice::Ids(CharacterIds {
                    character_ids: vec![TARGET],
                });
                let found = to_vec3(cluster.query_rewound(ids, Some(rewind)).unwrap()[0].position);
                let largest_m = largest_misses_m.entry(event.character_id).or_default();
                *largest_m = largest_m.max(found.distance(drawn));
                let sweep = Sweep {
                    to: Some((drawn + CHEST).to_array().into()),
                    ignored_character_ids: (20..24).chain(80..84).collect(),
                    ..ray(feet + CHEST, drawn + CHEST)
                };
                hits +=
                    usize::from(cluster.cast(sweep, Some(rewind)).unwrap().character_id == TARGET);
            }
        }
        let report = format!(
            "{self:?}: {hits} of {} hit, and by shooter {largest_misses_m:.3?}",
            aims.len()
        );
        println!("{report}");
        assert!(hits == aims.len(), "{report}");
        assert!(hits > 300, "{report}");
        assert!(
            largest_misses_m.values().all(|&miss_m| miss_m < 0.1),
            "{report}"
        );
        let speed_m_s =
            (to_vec3(cluster.find(TARGET).unwrap().position).x - first_x) / (SHOOTING_S + 0.4);
        assert!(
            (speed_m_s / (self.speed_m_s + self.deck_m_s.unwrap_or(0.0)) - 1.0).abs() < 0.05,
            "{speed_m_s} m/s"
        );
    }
}

#[test]
fn a_running_player_is_found_where_each_smoothing_mode_drew_it() {
    for speed_m_s in [6.0, 12.0, 20.0] {
        ShootingRange::on_foot(false, speed_m_s).check();
    }
}

#[test]
fn a_running_npc_is_found_where_each_smoothing_mode_drew_it() {
    for speed_m_s in [6.0, 12.0, 20.0] {
        ShootingRange::on_foot(true, speed_m_s).check();
    }
}

#[test]
fn a_rider_is_found_where_each_smoothing_mode_drew_it() {
    for is_npc in [false, true] {
        for (speed_m_s, deck_m_s) in [(0.0, 5.0), (0.0, 15.0), (6.0, 5.0)] {
            ShootingRange {
                deck_m_s: Some(deck_m_s),
                ..ShootingRange::on_foot(is_npc, speed_m_s)
            }
            .check();
        }
    }
}

#[test]
fn a_runner_is_found_where_it_was_drawn_whoever_has_the_slow_link() {
    let fast = link(2, 0, 0.0);
    let slow = link(250, 15, 0.0);
    for links in [[fast, fast], [fast, slow], [slow, fast]] {
        ShootingRange {
            links,
            ..ShootingRange::on_foot(false, 12.0)
        }
        .check();
    }
    ShootingRange {
        links: [fast; 2],
        ..ShootingRange::on_foot(true, 12.0)
    }
    .check();
}
