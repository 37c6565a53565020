use crate::*;
use throng_collision::{Geometry, Mesh};
use throng_movement::{
    Block, Bounds, Capsule, LevelData, Object, Quat, Rect, Route, Shape as ObjectShape, Vec3,
    World, cast,
};
use throng_protocol::BodyShape;

const GRAVITY: f64 = 9.8;
const TICK_US: u64 = 50_000;

fn v(x: f64, y: f64, z: f64) -> Vec3 {
    Vec3::new(x, y, z)
}

fn ball(radius_mm: u16, restitution: f64) -> BodySettings {
    BodySettings {
        shape: BodyShape::Sphere { radius_mm },
        mass_kg: 1.0,
        friction: 0.5,
        restitution,
        gravity_scale: 1.0,
        ignored_character: 0,
    }
}

fn a_crate() -> BodySettings {
    BodySettings {
        shape: BodyShape::Box { size_mm: [1000; 3] },
        mass_kg: 20.0,
        ..ball(0, 0.0)
    }
}

fn shot() -> BodySettings {
    BodySettings {
        gravity_scale: 0.0,
        ..ball(25, 0.0)
    }
}

fn person(id: u64, x: f64, z: f64) -> Obstacle {
    let capsule = Capsule {
        radius_m: 0.34,
        half_height_m: 0.88,
    };
    Obstacle {
        id,
        placed: Placed::upright(Shape::Capsule(capsule), v(x, 0.9, z)),
    }
}

/// Flat ground, four kilometres wide, with a wall of no thickness at x = 100.
struct Yard {
    world: World,
    physics: Physics,
    now_us: u64,
    tick_us: u64,
    motions: std::collections::BTreeMap<u64, Motion>,
    obstacles: Vec<Obstacle>,
    hits: Vec<Hit>,
}

impl Yard {
    fn new() -> Self {
        let mut mesh = Mesh::default();
        mesh.push_box(Bounds {
            min: v(-2000.0, -1.0, -2000.0),
            max: v(2000.0, 0.0, 2000.0),
        });
        let wall = [(0.0, -50.0), (9.0, -50.0), (9.0, 50.0), (0.0, 50.0)];
        mesh.push_face(&wall.map(|(y, z)| v(100.0, y, z)));
        let level = LevelData {
            spawn_points: vec![Vec3::Y],
            kill_height_m: -50.0,
            geometry: Geometry {
                meshes: vec![mesh],
                terrains: vec![],
            },
            ..LevelData::default()
        };
        Self {
            world: World::load(&level.bake()).unwrap(),
            physics: Physics::new(Rect::at([100.0, 100.0]).grown(150.0)),
            now_us: 1_000_000,
            tick_us: TICK_US,
            motions: Default::default(),
            obstacles: Vec::new(),
            hits: Vec::new(),
        }
    }

    fn add(&mut self, id: u64, settings: BodySettings, centre: Vec3, velocity: Vec3) {
        let motion = Motion {
            centre,
            velocity,
            ..Motion::default()
        };
        self.set(id, settings, motion);
    }

    fn set(&mut self, id: u64, settings: BodySettings, motion: Motion) {
        self.motions.insert(id, motion);
        self.physics.set_body(&self.world, id, settings, motion);
    }

    fn set_object(&mut self, shapes: &[(u64, Option<ObjectShape>)]) {
        let mut object = Object::default();
        for (from_us, shape) in shapes {
            assert!(object.change(0, *from_us, shape.clone()));
        }
        self.world.set_object(1, object);
    }

    fn tick(&mut self) {
        let span_us = self.now_us..self.now_us + self.tick_us;
        self.now_us = span_us.end;
        let obstacles = Some(self.obstacles.as_slice());
        let hits = self.physics.advance(&self.world, span_us, obstacles);
        self.hits.extend(hits);
        let moved = self.physics.moved();
        self.motions
            .extend(moved.map(|(id, motion, _)| (id, motion)));
    }

    fn run(&mut self, seconds: f64) {
        for _ in 0..(seconds * 1e6) as u64 / self.tick_us {
            self.tick();
        }
    }

    fn stack(&mut self) {
        for id in 0..5 {
            self.add(id + 1, a_crate(), v(3.0, 0.5 + id as f64, 3.0), Vec3::ZERO);
        }
        self.run(4.0);
    }
}

#[test]
fn each_bounce_keeps_the_square_of_the_restitution_in_height() {
    let mut worst = 0.0f64;
    for radius_mm in [25, 110, 250, 500, 1000] {
        for restitution in [0.5, 0.8, 0.95] {
            for drop_m in [2.0, 2.03, 3.3, 5.0, 10.0] {
                let mut yard = Yard::new();
                let radius_m = f64::from(radius_mm) / 1e3;
                let start = v(3.0, drop_m + radius_m, 3.0);
                yard.add(1, ball(radius_mm, restitution), start, Vec3::ZERO);
                let mut peaks_m = Vec::new();
                let mut rise_m_s = 0.0;
                while peaks_m.len() < 2 {
                    yard.tick();
                    let motion = yard.motions[&1];
                    if rise_m_s > 0.0 && motion.velocity.y <= 0.0 {
                        let fallen_m = motion.velocity.y.powi(2) / (2.0 * GRAVITY);
                        peaks_m.push(motion.centre.y + fallen_m - radius_m);
                    }
                    rise_m_s = motion.velocity.y;
                }
                for (bounces, peak_m) in (1..).zip(peaks_m) {
                    let error = peak_m / (drop_m * restitution.powi(2 * bounces)) - 1.0;
                    worst = worst.max(error.abs());
                }
            }
        }
    }
    assert!(worst < 0.005, "{worst}");
}

#[test]
fn a_throw_at_45_degrees_lands_at_its_speed_squared_over_gravity() {
    for (speed_m_s, gravity_scale) in [(8.0, 1.0), (20.0, 1.0), (10.0, 0.25)] {
        let mut yard = Yard::new();
        let settings = BodySettings {
            gravity_scale,
            ..ball(110, 0.5)
        };
        let velocity = v(1.0, 1.0, 0.0).normalize() * speed_m_s;
        yard.add(1, settings, v(0.0, 0.11, 3.0), velocity);
        yard.run(8.0);
        let range_m = speed_m_s * speed_m_s / (GRAVITY * gravity_scale);
        let hit = yard.hits[0];
        assert!((hit.centre.x / range_m - 1.0).abs() < 0.01, "{hit:?}");
        assert!((hit.speed_m_s / velocity.y - 1.0).abs() < 0.03, "{hit:?}");
        assert!(hit.normal.abs_diff_eq(Vec3::Y, 1e-3));
    }
}

#[test]
fn a_fast_shot_stops_at_a_wall_a_door_a_character_or_a_crate_from_any_distance() {
    for nth in 0..60 {
        let mut yard = Yard::new();
        let speed_m_s = [100.0, 200.0][nth % 2];
        let block = Block {
            centre: v(60.0, 1.5, 10.0),
            size: v(0.02, 3.0, 2.0),
            yaw_rad: 0.3,
        };
        let is_open = false;
        yard.set_object(&[(0, Some(ObjectShape::Door { block, is_open }))]);
        yard.obstacles.push(person(7, 60.0, 20.0));
        yard.add(8, a_crate(), v(60.0, 0.5, 30.0), Vec3::ZERO);
        yard.run(1.0);
        for id in 0..4 {
            let start = v(40.0 + nth as f64 * 0.087, 0.7, 10.0 * id as f64);
            yard.add(id + 1, shot(), start, Vec3::X * speed_m_s);
        }
        yard.run(0.7);
        let first_hit = |id| yard.hits.iter().find(|hit| hit.body == id).unwrap();
        assert_eq!(first_hit(1).target, Target::Level);
        assert!(matches!(first_hit(2).target, Target::Platform(_)));
        assert_eq!(first_hit(3).target, Target::Character(7));
        assert_eq!(first_hit(4).target, Target::Character(8));
        assert!(yard.motions[&1].centre.x < 100.0 && yard.motions[&3].centre.x < 60.0);
        assert!(yard.motions[&8].centre.x > 60.1);
    }
}

#[test]
fn a_shot_passes_through_the_character_that_it_ignores() {
    let mut yard = Yard::new();
    yard.obstacles = vec![person(7, 0.0, 0.0), person(8, 9.0, 0.0)];
    let settings = BodySettings {
        ignored_character: 7,
        ..shot()
    };
    yard.add(1, settings, v(-3.0, 1.0, 0.0), Vec3::X * 100.0);
    yard.run(0.5);
    assert_eq!(yard.hits[0].target, Target::Character(8));
}

#[test]
fn a_stack_falls_asleep_without_a_hit_and_then_runs_no_pipeline() {
    let mut yard = Yard::new();
    yard.stack();
    assert_eq!(yard.hits, []);
    assert!(yard.motions.values().all(|motion| motion.is_asleep));
    assert!(yard.motions[&5].centre.distance(v(3.0, 4.5, 3.0)) < 0.03);
    assert_eq!(yard.physics.group_of(3).len(), 5);
    yard.tick();
    assert_eq!(yard.physics.moved().count(), 0);
}

#[test]
fn a_stack_that_arrives_asleep_from_the_top_down_stays_until_its_base_goes() {
    let mut first = Yard::new();
    first.stack();
    for (gap_s, is_pipeline_running) in [(0.0, true), (0.05, true), (0.3, true), (0.0, false)] {
        let mut second = Yard::new();
        if is_pipeline_running {
            second.add(9, ball(110, 1.0), v(5.0, 2.0, 3.0), Vec3::ZERO);
        }
        second.obstacles.push(person(7, 3.9, 3.0));
        for id in (1..=5).rev() {
            second.set(id, a_crate(), first.motions[&id]);
            second.run(gap_s);
        }
        for tick in 0..80 {
            if tick == 40 {
                second.add(8, ball(110, 1.0), v(5.0, 2.0, 5.0), Vec3::ZERO);
            }
            second.tick();
            for id in 1..=5 {
                let moved = second.motions[&id].centre - first.motions[&id].centre;
                assert!(moved.length() < 0.01, "{gap_s} s: {id} has moved {moved}");
            }
        }
        second.physics.remove_body_and_wake(1);
        second.run(3.0);
        assert!((second.motions[&5].centre.y - 3.5).abs() < 0.02);
    }
}

#[test]
fn a_walking_character_pushes_a_sleeping_crate_along() {
    let mut yard = Yard::new();
    yard.add(1, a_crate(), v(3.0, 0.5, 3.0), Vec3::ZERO);
    yard.run(2.0);
    for tick in 0..=50 {
        yard.obstacles = vec![person(7, 0.1 * f64::from(tick), 3.0)];
        yard.tick();
    }
    assert!(yard.motions[&1].centre.x > 5.0 + 0.34 + 0.4);
}

#[test]
fn a_sleeping_crate_rides_a_platform_that_sets_off_and_falls_when_that_goes() {
    let mut yard = Yard::new();
    let platform = |waypoints| ObjectShape::Platform {
        block: Block {
            centre: v(0.0, 2.0, 0.0),
            size: v(6.0, 0.4, 6.0),
            yaw_rad: 0.0,
        },
        route: Route {
            waypoints,
            speed_m_s: 1.0,
            pause_s: 3.0,
            is_one_way: true,
            ..Route::default()
        },
        deck: None,
    };
    yard.set_object(&[
        (0, Some(platform(vec![v(5.0, 2.0, 0.0)]))),
        (12_000_000, None),
    ]);
    yard.add(1, a_crate(), v(0.0, 2.7, 0.0), Vec3::ZERO);
    yard.run(1.9);
    assert!(yard.motions[&1].is_asleep);
    yard.run(9.0);
    // It slides by v² / 2µg as the platform starts, and as far back as that stops.
    assert!(yard.motions[&1].centre.distance(v(5.0, 2.7, 0.0)) < 0.05);
    assert!(yard.motions[&1].is_asleep);
    yard.run(2.0);
    assert!((yard.motions[&1].centre.y - 0.5).abs() < 0.02);
}

#[test]
fn a_crate_slides_across_tiles_as_far_as_its_friction_allows() {
    let mut yard = Yard::new();
    let settings = BodySettings {
        friction: 0.1,
        ..a_crate()
    };
    yard.add(1, settings, v(0.0, 0.5, 3.0), Vec3::X * 9.0);
    yard.run(11.0);
    let way_m = 9.0 * 9.0 / (2.0 * 0.1 * GRAVITY);
    assert_eq!(yard.hits, []);
    assert!((yard.motions[&1].centre.x / way_m - 1.0).abs() < 0.02);
}

#[test]
fn a_cast_meets_a_turned_box_at_its_edge() {
    let diamond = Placed {
        shape: Shape::Box { size: Vec3::ONE },
        centre: v(9000.0, 0.0, 0.0),
        rotation: Quat::from_rotation_y(std::f64::consts::FRAC_PI_4),
    };
    let sphere = |x| Placed::upright(Shape::Sphere { radius_m: 0.1 }, v(x, 0.0, 0.0));
    let (distance_m, normal) = sphere(0.0).meets(Vec3::X, &diamond).unwrap();
    assert!((distance_m - (9000.0 - 0.5f64.sqrt() - 0.1)).abs() < 1e-3);
    assert!(normal.abs_diff_eq(Vec3::NEG_X, 0.02));
    assert!(sphere(8999.2).touches(&diamond) && !sphere(8999.18).touches(&diamond));
}

#[test]
fn crates_that_are_dropped_on_hills_fall_asleep_alone_and_in_heaps() {
    let mut yard = Yard::new();
    yard.world = World::load(&throng_level::builtin(512, 1).bake()).unwrap();
    let settings = BodySettings {
        shape: BodyShape::Box {
            size_mm: [800, 400, 800],
        },
        friction: 0.7,
        ..a_crate()
    };
    let probe = Capsule {
        radius_m: 0.5,
        half_height_m: 0.5,
    };
    let mut ids = 1..;
    for spot in 0..400 {
        let [x, z] = [spot % 20, spot / 20].map(|nth| 20.0 + 9.13 * f64::from(nth));
        let sky = v(x, 50.0, z);
        let ground = cast(&yard.world, 0, probe, sky, v(0.0, -100.0, 0.0)).unwrap();
        let heap_size = if spot % 10 == 0 { 5 } else { 1 };
        for layer in (0..heap_size).map(f64::from) {
            let centre = sky + v(0.15 * layer, 0.8 + layer - ground.distance_m, 0.0);
            yard.add(ids.next().unwrap(), settings, centre, Vec3::ZERO);
        }
    }
    yard.run(10.0);
    assert_eq!(yard.physics.awake().count(), 0);
}
