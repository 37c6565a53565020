//! Casts, and rewinding them to what a client was drawing.

use crate::backend::{at, block, npc, place_of};
use crate::proxies::MODES;
use crate::sim::{Cluster, Setup, link, plain, v};
use std::collections::BTreeMap;
use throng_client::{Input, Vec3};
use throng_director::Layout;
use throng_loadtest::{Area, LinkProfile, Roamer};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    CharacterIds, Door, EventKind, Platform, QueryRequest, Rewind, Sphere, Steering, Sweep, hit,
    object,
};
use tonic::Code;

const CHEST: Vec3 = Vec3::new(0.0, 0.9, 0.0);

fn ray(from: Vec3, through: Vec3) -> Sweep {
    let to = from + (through - from).normalize() * 80.0;
    Sweep {
        from: Some(from.to_array().into()),
        to: Some(to.to_array().into()),
        ..Sweep::default()
    }
}

/// The shares of shots that hit: with rewind, without, and with rewind but aimed a metre aside.
fn accuracy(shooter_x: f64, area: Area) -> [f64; 3] {
    let (mut hits, mut shots) = ([0.0; 3], 0.0);
    for seed in 0..10 {
        let mut cluster = Cluster::new(Setup {
            seed,
            ..Setup::default()
        });
        let [shooter, target] = [(1, shooter_x), (2, area.min[0] + 5.0)]
            .map(|(id, x)| cluster.join(id, v(x, 0.0, 50.0)));
        [shooter, target]
            .into_iter()
            .for_each(|player| cluster[player].link = link(150, 5, 0.0));
        let (mut roamer, world, mut events) = (
            Roamer::new(area, seed),
            cluster.definition.world.clone(),
            cluster.listen(&[EventKind::Action]),
        );
        let mut aims = Vec::new();
        for turn in 0..1200 {
            let mut is_due = turn >= 300 && turn % 5 == 0;
            cluster.watch(0.02, |player, now_us| match player.client.proxy(2) {
                None => player.input = roamer.steer(now_us, &world, player.client.owner().unwrap()),
                Some(drawn) if std::mem::take(&mut is_due) => {
                    aims.push(drawn.feet() + CHEST);
                    player.client.act(b"bang").unwrap();
                }
                Some(_) => {}
            });
            for action in cluster
                .events(&mut events)
                .into_iter()
                .filter_map(|event| event.action)
            {
                let (eye, aim) = (
                    cluster[shooter].feet() + CHEST,
                    aims[action.number as usize - 1],
                );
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
    let (beyond, astride) = (
        Area {
            min: [4.0, 40.0],
            max: [16.0, 60.0],
        },
        Area {
            min: [-7.0, 40.0],
            max: [7.0, 60.0],
        },
    );
    let shares = [(30.0, beyond), (-12.0, beyond), (-20.0, astride)]
        .map(|(shooter_x, area)| accuracy(shooter_x, area));
    println!("In one zone, over a border, and crossing it: {shares:.4?}");
    assert!(
        shares
            .iter()
            .all(|&[rewound, present, aside]| rewound >= 0.99 && present < 0.5 && aside < 0.002)
    );
}

fn query_rewound(
    cluster: &mut Cluster,
    choice: Choice,
    rewind: Rewind,
) -> Vec<throng_rpc::v1::Character> {
    let request = QueryRequest {
        choice: Some(choice),
        rewind: Some(rewind),
        ..QueryRequest::default()
    };
    let (inquiry, sightings) = cluster
        .inquire(|game, now_us| game.query(now_us, &request))
        .unwrap();
    inquiry.answer(sightings).unwrap().characters
}

const TARGET: u64 = 1;
/// Off the axes, so that a velocity is rounded on its way to a client.
const HEADING: Vec3 = Vec3::new(0.997_551, 0.0, 0.069_943);
/// Before the first shot, and from then to the last.
const RUN_UP_S: f64 = 2.0;
const SHOOTING_S: f64 = 3.0;

/// A target in steady motion, which crosses the border between two hosts at x = 0 while it is shot at.
#[derive(Clone, Copy, Debug)]
struct Range {
    is_npc: bool,
    /// Over its base.
    speed_m_s: f64,
    /// Its base is a platform that moves at this speed.
    deck_m_s: Option<f64>,
    /// Of the target and of the shooters.
    links: [LinkProfile; 2],
}

impl Range {
    fn on_foot(is_npc: bool, speed_m_s: f64) -> Self {
        Self {
            is_npc,
            speed_m_s,
            deck_m_s: None,
            links: [link(100, 5, 0.0); 2],
        }
    }

    /// With a shooter for each smoothing mode, 20 m and 80 m from the target's way.
    fn set_up(self) -> Cluster {
        let mut level_data = plain();
        level_data.rules.movement.walk_speed_m_s = self.speed_m_s.max(1.0);
        let layout = Layout {
            zone_size_m: 100.0,
            view_radius_m: 100.0,
            tick_hz: 20,
        };
        let mut cluster = Cluster::new(Setup {
            level_data,
            layout,
            seed: self.speed_m_s as u64,
            ..Setup::default()
        });
        for (first, distance_m) in [(20, 20.0), (80, 80.0)] {
            for (character, mode) in (first..).zip(MODES) {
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
        let mut events = cluster.listen(&[EventKind::Action]);
        let mut aims = BTreeMap::new();
        let mut largest_misses_m = BTreeMap::<u64, f64>::new();
        let mut hits = 0;
        let first_x = place_of(cluster.find(TARGET).unwrap().position).x;
        let until_us = cluster.now_us() + (SHOOTING_S * 1e6) as u64;
        let mut reloaded_at_us = BTreeMap::new();
        while cluster.now_us() < until_us + 400_000 {
            cluster.watch(0.005, |player, now_us| {
                let reloaded_at_us = reloaded_at_us.entry(player.character).or_insert(0);
                if player.character != TARGET && (*reloaded_at_us..until_us).contains(&now_us) {
                    *reloaded_at_us = now_us + 60_000;
                    let drawn = player.client.proxy(TARGET).unwrap().feet();
                    aims.insert(
                        (player.character, player.client.act(b"bang").unwrap()),
                        (player.feet(), drawn),
                    );
                }
            });
            for event in cluster.events(&mut events) {
                let action = event.action.unwrap();
                let (feet, drawn) = aims[&(event.character_id, action.number)];
                let rewind = Rewind {
                    character_id: event.character_id,
                    view_time_us: action.view_time_us,
                };
                let ids = Choice::Ids(CharacterIds {
                    character_ids: vec![TARGET],
                });
                let found = place_of(query_rewound(&mut cluster, ids, rewind)[0].position);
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
        assert!(
            hits == aims.len()
                && hits > 300
                && largest_misses_m.values().all(|&miss_m| miss_m < 0.1),
            "{report}"
        );
        let speed_m_s =
            (place_of(cluster.find(TARGET).unwrap().position).x - first_x) / (SHOOTING_S + 0.4);
        assert!(
            (speed_m_s / (self.speed_m_s + self.deck_m_s.unwrap_or(0.0)) - 1.0).abs() < 0.05,
            "{speed_m_s} m/s"
        );
    }
}

#[test]
fn a_running_player_is_found_where_each_smoothing_mode_drew_it() {
    for speed_m_s in [6.0, 12.0, 20.0] {
        Range::on_foot(false, speed_m_s).check();
    }
}

#[test]
fn a_running_npc_is_found_where_each_smoothing_mode_drew_it() {
    for speed_m_s in [6.0, 12.0, 20.0] {
        Range::on_foot(true, speed_m_s).check();
    }
}

#[test]
fn a_rider_is_found_where_each_smoothing_mode_drew_it() {
    for is_npc in [false, true] {
        for (speed_m_s, deck_m_s) in [(0.0, 5.0), (0.0, 15.0), (6.0, 5.0)] {
            Range {
                deck_m_s: Some(deck_m_s),
                ..Range::on_foot(is_npc, speed_m_s)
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
        Range {
            links,
            ..Range::on_foot(false, 12.0)
        }
        .check();
    }
    Range {
        links: [fast; 2],
        ..Range::on_foot(true, 12.0)
    }
    .check();
}

#[test]
fn a_rewind_without_a_world_looks_in_that_of_the_shooter() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.create_world(5, "").unwrap();
    let shooter = cluster.join(1, v(10.0, 0.0, 50.0));
    let in_world_5 = throng_rpc::v1::Npc {
        world: 5,
        ..npc(15, at(30.0, 0.0, 50.0))
    };
    cluster
        .spawn(vec![npc(10, at(20.0, 0.0, 50.0)), in_world_5])
        .unwrap();
    let mut events = cluster.listen(&[EventKind::Action]);
    for (world, expected) in [(5, 15), (0, 10)] {
        cluster
            .teleport(1, Some(world), at(10.0, 0.0, 50.0))
            .unwrap();
        cluster.run(1.0);
        cluster[shooter].client.act(b"bang").unwrap();
        cluster.run(0.1);
        let event = cluster.events(&mut events).remove(0);
        let rewind = Rewind {
            character_id: 1,
            view_time_us: event.action.unwrap().view_time_us,
        };
        let eye = v(10.0, 0.9, 50.0);
        assert_eq!(
            cluster
                .cast(ray(eye, eye + Vec3::X), Some(rewind))
                .unwrap()
                .character_id,
            expected
        );
        let sphere = Choice::Sphere(Sphere {
            centre: at(10.0, 0.0, 50.0),
            radius_m: 40.0,
        });
        let found: Vec<_> = query_rewound(&mut cluster, sphere, rewind)
            .iter()
            .map(|it| it.character_id)
            .collect();
        assert_eq!((found, event.world), (vec![expected], world));
    }
}

#[test]
fn a_view_time_outside_the_last_second_is_refused() {
    let mut cluster = Cluster::new(Setup::default());
    let codes = [-1_000_001, -999_000, 200_000].map(|offset_us| {
        let rewind = Rewind {
            character_id: 1,
            view_time_us: cluster.now_us().saturating_add_signed(offset_us),
        };
        cluster
            .cast(ray(CHEST, Vec3::X), Some(rewind))
            .err()
            .map(|status| status.code())
    });
    assert_eq!(
        codes,
        [Some(Code::OutOfRange), None, Some(Code::OutOfRange)]
    );
}

#[test]
fn a_sweep_stops_at_the_first_of_character_door_and_level_as_they_were() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(-10.0, 0.0, 50.0));
    cluster.spawn(vec![npc(9, at(20.0, 0.0, 50.0))]).unwrap();
    let door = Door {
        block: Some(block(at(10.0, 1.0, 50.0), at(1.0, 2.0, 2.0))),
        is_open: false,
    };
    cluster
        .set_object(0, 4, Some(object::Kind::Door(door)))
        .unwrap();
    cluster[player].input = Input::default();
    cluster.run(0.8);
    let (from, before) = (
        v(-30.0, 0.9, 50.0),
        Rewind {
            character_id: 1,
            view_time_us: cluster.now_us() - 600_000,
        },
    );
    let ball = Sweep {
        radius_m: 0.5,
        ..ray(from, from + Vec3::X)
    };
    let cases = [
        (
            ball.clone(),
            None,
            (hit::Kind::Character, 1, 0),
            20.0 - 0.34 - 0.5,
        ),
        (
            Sweep {
                ignores_characters: true,
                ..ball.clone()
            },
            None,
            (hit::Kind::Object, 0, 4),
            40.0 - 0.5 - 0.5,
        ),
        (
            ball,
            Some(before),
            (hit::Kind::Character, 9, 0),
            50.0 - 0.34 - 0.5,
        ),
        (
            ray(from, from + v(0.0, -3.0, 4.0)),
            None,
            (hit::Kind::Level, 0, 0),
            1.5,
        ),
        (
            ray(from, from + Vec3::Z),
            None,
            (hit::Kind::Nothing, 0, 0),
            80.0,
        ),
    ];
    for (sweep, rewind, what, distance_m) in cases {
        let hit = cluster.cast(sweep, rewind).unwrap();
        assert!(
            (hit.kind(), hit.character_id, hit.object_id) == what
                && (hit.distance_m - distance_m).abs() < 0.003,
            "{hit:?}"
        );
        assert!((place_of(hit.position).distance(from) - distance_m).abs() < 0.003);
    }
}
