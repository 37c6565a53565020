//! This test walks the load tester's bots over levels that others have made.

use std::path::PathBuf;
use throng_loadtest::{Area, Roamer};
use throng_movement::{Cache, Rules, State, World, step};
use throng_rpc::v1::WorldInfo;

#[test]
#[ignore = "needs the public levels"]
fn bots_never_fall_out_of_the_level() {
    let root = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder =
        root.join(std::env::var_os("THRONG_TEST_LEVELS").unwrap_or("../shared/levels".into()));
    for file in [
        "threejs/collision-world.glb",
        "recast/dungeon.obj",
        "godot/town_model.gltf",
        "heightmaps/terrain.hmp.png",
    ] {
        let baked = throng_level::import(&folder.join(file), Rules::default())
            .unwrap()
            .level_data
            .bake();
        let world = World::load(&baked).unwrap();
        let area = Area::for_bots(
            200,
            &world,
            &WorldInfo {
                zone_size_m: 256.0,
                view_radius_m: 100.0,
                ..WorldInfo::default()
            },
        );
        let falls_out = |seed| {
            let mut roamer = Roamer::new(area, seed);
            let mut cache = Cache::default();
            let mut state = State::dropped_at(roamer.find_spawn(&world).unwrap(), 0);
            for frame in 1..1800 {
                let now_us = frame * 33_333;
                let input = roamer.steer(now_us, &world, &state);
                step(&world, &mut cache, &mut state, input, 33_333, now_us, &[]);
                if !world.is_in_bounds(state.feet) {
                    return true;
                }
            }
            false
        };
        assert_eq!(
            (0..200).filter(|&seed| falls_out(seed)).collect::<Vec<_>>(),
            [0; 0],
            "{file}"
        );
    }
}
