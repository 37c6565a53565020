//! These tests cover world files.

use super::{
    FLOOR_OBJ, assert_figures, assert_is_the_floor, assert_refused, boxes_obj, read, read_all,
};
use crate::Import;
use throng_collision::{Bounds, Vec3};
use throng_movement::World;

const FLOOR_WORLD: &str = "version = 1\n\n[[models]]\nfile = 'parts/floor.obj'\n";

fn world(text: &str) -> Result<Import, String> {
    let brick = boxes_obj("Brick", &[[[0.0; 3], [1.0, 2.0, 3.0]]]);
    read_all(&[
        ("a.Toml", text.as_bytes()),
        ("parts/floor.obj", FLOOR_OBJ.as_bytes()),
        ("brick.obj", brick.as_bytes()),
    ])
}

#[test]
fn a_model_is_stood_up_then_scaled_turned_and_moved() {
    let cases = [
        ("up = 'z'", 22.0, [0.0, 0.0, -2.0], [1.0, 3.0, 0.0]),
        (
            "up = 'Z'\nscale = [1, 2, 1]",
            40.0,
            [0.0, 0.0, -2.0],
            [1.0, 6.0, 0.0],
        ),
        (
            "rotation_deg = [90, 0, 0]",
            22.0,
            [0.0, -3.0, 0.0],
            [1.0, 0.0, 2.0],
        ),
        (
            "rotation_deg = [0, 90, 0]",
            22.0,
            [0.0, 0.0, -1.0],
            [3.0, 2.0, 0.0],
        ),
        (
            "rotation_deg = [0, 0, 90]",
            22.0,
            [-2.0, 0.0, 0.0],
            [0.0, 1.0, 3.0],
        ),
        (
            "rotation_deg = [90, 90, 0]",
            22.0,
            [0.0, -3.0, -1.0],
            [2.0, 0.0, 0.0],
        ),
        (
            "scale = 2\nposition = [10, 20, 30]",
            88.0,
            [10.0, 20.0, 30.0],
            [12.0, 24.0, 36.0],
        ),
    ];
    for (settings, area_m2, min, max) in cases {
        let text = format!("version = 1\n[[models]]\nfile = 'brick.obj'\n{settings}");
        assert_figures(world(&text), 12, area_m2, min, max);
    }
}

#[test]
fn several_models_add_up() {
    let text = format!("{FLOOR_WORLD}[[models]]\nfile = 'brick.obj'\nposition = [5, 0, 0]");
    assert_figures(world(&text), 14, 122.0, [-5.0, 0.0, -5.0], [6.0, 2.0, 5.0]);
}

#[test]
fn spawn_points_water_and_platforms_reach_the_baked_world() {
    let text = "version = 1
        spawn_points = [[1, 0, 2]]
        models = [{ file = 'parts/floor.obj' }]
        water = [{ min = [6, -4, 0], max = [9, 0, 3] }]
        [[platforms]]
        size_m = [2, 1, 2]
        waypoints = [[0, -30, 0], [0, 10, 0]]
        speed_m_s = 2
        pause_s = 1
        [[platforms]]
        model = { file = 'brick.obj', scale = 2 }
        waypoints = [[20, 0, 0]]
        turn_deg_s = 30";
    let level_data = world(text).unwrap().level_data;
    assert_eq!(level_data.kill_height_m, -30.5 - 20.0);
    assert_eq!(level_data.platforms[1].mesh.triangles.len(), 12);
    let world = World::load(&level_data.bake()).unwrap();
    assert_eq!(world.spawn_point(0), Vec3::new(1.0, 0.0, 2.0));
    assert_eq!(
        world.water(),
        [Bounds {
            min: Vec3::new(6.0, -4.0, 0.0),
            max: Vec3::new(9.0, 0.0, 3.0)
        }]
    );
    assert_eq!(world.platform_pose(0, 6_000_000).unwrap().pivot.y, -20.0);
    assert!(
        (world
            .platform_pose(1, 3_000_000)
            .unwrap()
            .yaw_rad
            .to_degrees()
            - 90.0)
            .abs()
            < 1e-9
    );
}

#[test]
fn a_ladder_reaches_the_baked_world_with_the_usual_speed() {
    let ladder = "[[ladders]]\nmin = [1, 0, 2]\nmax = [2, 9, 3]\nyaw_deg = 90";
    let level_data = world(&format!("{FLOOR_WORLD}{ladder}")).unwrap().level_data;
    let world = World::load(&level_data.bake()).unwrap();
    let [ladder] = world.ladders() else {
        panic!("it has one ladder")
    };
    assert_eq!(ladder.bounds.min, Vec3::new(1.0, 0.0, 2.0));
    assert_eq!(ladder.bounds.max, Vec3::new(2.0, 9.0, 3.0));
    assert_eq!([ladder.yaw_rad.to_degrees(), ladder.speed_m_s], [90.0, 3.0]);
}

#[test]
fn links_and_areas_reach_the_baked_world_and_only_they_raise_its_format() {
    let hints = "[navigation]\nmax_drop_m = 2\n\
        [[links]]\nfrom = [0, 0, 0]\nto = [4, 3, 0]\ntwo_way = true\n\
        [[areas]]\nmin = [1, 0, 1]\nmax = [2, 1, 2]\ncost = 5\n\
        [[areas]]\nmin = [3, 0, 3]\nmax = [4, 1, 4]\nforbidden = true";
    let ladder = "[[ladders]]\nmin = [1, 0, 2]\nmax = [2, 9, 3]\nyaw_deg = 90\n";
    let bake = |ending: &str| {
        let import = world(&format!("{FLOOR_WORLD}{ending}"));
        import.unwrap().level_data.bake()
    };
    let baked = [bake(""), bake(ladder), bake(&format!("{ladder}{hints}"))];
    // The version follows eight bytes of magic.
    assert_eq!(baked.each_ref().map(|bytes| bytes[8]), [1, 2, 3]);
    let world = World::load(&baked[2]).unwrap();
    let navigation = world.navigation();
    assert_eq!((world.ladders().len(), navigation.max_drop_m), (1, 2.0));
    let link = navigation.links[0];
    // A metre, and half of the rise.
    assert_eq!((link.to.x, link.is_two_way, link.arc_m), (4.0, true, 2.5));
    let costs = Vec::from_iter(navigation.areas.iter().map(|area| area.cost));
    assert_eq!(costs, [Some(5.0), None]);
}

#[test]
fn a_link_that_starts_in_the_air_is_warned_of() {
    let link = "[[links]]\nfrom = [0, 30, 0]\nto = [1, 30, 0]";
    let warnings = world(&format!("{FLOOR_WORLD}{link}"))
        .unwrap()
        .report
        .warnings;
    assert_eq!(warnings, ["link 1 has no ground at [0.00, 30.00, 0.00]"]);
}

#[test]
fn it_reads_the_same_however_it_was_saved() {
    let texts = [
        format!("\u{feff}{FLOOR_WORLD}"),
        FLOOR_WORLD.replace('\n', " \t\r\n"),
        FLOOR_WORLD.replace('/', "\\"),
        FLOOR_WORLD.to_uppercase(),
    ];
    for text in &texts {
        assert_is_the_floor(world(text));
    }
}

#[test]
fn each_fault_is_refused_with_its_cause() {
    let endings = [
        ("postion = [0, 0, 0]", "line 5: unknown field `postion`"),
        ("position = [0, 0]", "line 5"),
        ("position = [0, 0, 0, 0]", "line 5"),
        (
            "position = [0, nan, 0]",
            "line 5: nan is not a finite number",
        ),
        (
            "position = [40000, 0, 0]",
            "floor.obj: object \"Floor\": the level reaches 40005 m",
        ),
        ("position = [0, inf, 0]", "in `position`"),
        ("position = 'here'", "in `models[0].position`"),
        (
            "heightmap = { flip_rows = 1 }",
            "in `models[0].heightmap.flip_rows`",
        ),
        ("up = z", "in `up`"),
        ("up =\u{a0}'z'", "U+00A0"),
        ("scale = 'big'", "`scale` must be a number"),
        ("FILE = 'brick.obj'", "`file` is set twice"),
        ("exclude = ['*']", "floor.obj: it has no triangles"),
        ("heightmap.height_m = 1", "not a heightmap"),
        ("[[models]]\nfile = 'absent.glb'", "absent.glb"),
        ("[[models]]\nfile = 'a.Toml'", "cannot place another"),
        (
            "[[water]]\nmin = [0, 0, 0]\nmax = [1, -1, 1]",
            "`min` below `max`",
        ),
        ("[[ladders]]\nmin = [0, 0, 0]\nmax = [1, 1, 1]", "yaw_deg"),
        (
            "[[ladders]]\nmin = [0, 0, 0]\nmax = [1, 0, 1]\nyaw_deg = 0",
            "ladder 1: `min` must be below `max`",
        ),
        (
            "[navigation]\nmax_drop_m = -1",
            "`max_drop_m` must be from 0",
        ),
        (
            "[[links]]\nfrom = [0, 0, 0]\nto = [101, 0, 0]",
            "link 1: `from` and `to` must be from 0.1 to 100 m apart",
        ),
        (
            "[[areas]]\nmin = [0, 0, 0]\nmax = [1, 1, 1]",
            "area 1: it needs either `cost` or `forbidden = true`",
        ),
        (
            "[[areas]]\nmin = [0, 0, 0]\nmax = [1, 1, 1]\ncost = 0.5",
            "area 1: `cost` must be from 1",
        ),
        (
            "[[platforms]]\nwaypoints = [[0, 0, 0]]",
            "platform 1: it needs either",
        ),
        (
            "[[platforms]]\nsize_m = [1, 1, 1]\nwaypoints = [[0, 0, 0], [1, 0, 0]]",
            "platform 1: its speed",
        ),
        (&format!("exclude = {}", "[".repeat(100_000)), "line 5"),
    ];
    for (ending, cause) in endings {
        assert_refused(world(&format!("{FLOOR_WORLD}{ending}")), cause);
    }

    assert_refused(
        world(&FLOOR_WORLD.replace("version = 1", "")),
        "version = 1",
    );
    assert_refused(
        world("version = 2\nnovelty = true"),
        "line 1: `version` is 2, but this build reads only version 1",
    );
    assert_refused(
        world("version = \"1\""),
        "`version` is the string \"1\", but must be the number 1, without quotes",
    );
    assert_refused(world("version = 1.0"), "`version` is of type float");
    assert_refused(world("version = 1"), "no triangles");
    assert_refused(
        world(&format!(
            "kill_height_m = 5\nspawn_points = [[0, 0, 0]]\n{FLOOR_WORLD}"
        )),
        "kill height",
    );
}

#[test]
fn a_baked_file_is_a_level_under_any_name_and_can_be_placed() {
    let level_data = world(&format!("kill_height_m = -3\n{FLOOR_WORLD}"))
        .unwrap()
        .level_data;
    let baked = level_data.bake();
    assert_eq!(read("a.glb", &baked).unwrap().level_data, level_data);
    assert_is_the_floor(read("a.level", &baked));
    assert_refused(read("a.level", &baked[..baked.len() - 1]), "truncated");
    let text = b"version = 1\nmodels = [{ file = 'a.level', position = [0, 2, 0] }]";
    assert_figures(
        read_all(&[("b.toml", text), ("a.level", &baked)]),
        2,
        100.0,
        [-5.0, 2.0, -5.0],
        [5.0, 2.0, 5.0],
    );
}

#[test]
fn a_deck_reaches_the_baked_world_and_a_bad_one_is_refused_by_name() {
    let deck = |name: &str, model: &str| format!("[[decks]]\nname = '{name}'\nmodel = {model}\n");
    let good = deck("Long-Boat", "{ file = 'brick.obj', scale = 2 }");
    let baked = world(&format!("{FLOOR_WORLD}{good}"))
        .unwrap()
        .level_data
        .bake();
    let loaded = World::load(&baked).unwrap();
    assert!(loaded.deck_names().eq(["long_boat"]));
    assert_eq!(loaded.deck_triangles(0).unwrap().len(), 12);
    let cases = [
        (good.repeat(2), "another deck has the same name"),
        (deck("", "{ file = 'brick.obj' }"), "its name must have"),
        (deck("raft", "'brick.obj'"), "a table such as"),
        (
            deck("raft", "{ file = 'brick.obj', exclude = ['*'] }"),
            "no triangles",
        ),
    ];
    for (decks, cause) in cases {
        let error = world(&format!("{FLOOR_WORLD}{decks}")).err().unwrap();
        assert!(format!("{error:#}").contains(cause), "{error:#}");
    }
}
