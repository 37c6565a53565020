//! These scenarios check the characters beyond a player's nearest 256, which come from pages. An
//! army of NPCs stands or marches around the corner of four zones, two on each host.

mod drawing;
mod limits;
mod visibility;

use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use std::collections::BTreeSet;
use throng_client::{Event, Options, Vec3};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{CharacterIds, Npc, Steering, Vector3};
use throng_sim::{Cluster, Player, Setup, at, link, npc, to_vec3};

pub(crate) const SOLDIERS: usize = 600;
const RADIUS_M: f64 = 100.0;
const MARCH_M_S: f64 = 3.0;

fn setup(max_visible: u16) -> Setup {
    let mut setup = Setup::default();
    setup.layout.view_radius_m = RADIUS_M;
    setup.layout.max_visible = max_visible;
    setup
}

/// Ids are spread over all 64 bits, as a game's may be.
pub(crate) fn soldier(nth: usize) -> u64 {
    (nth as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Spawns NPCs that each march round four points within `reach_m` of the origin along x and z.
pub(crate) fn march(cluster: &mut Cluster, soldiers: usize, reach_m: f64) {
    let mut rng = SmallRng::seed_from_u64(1);
    let mut point = || {
        let [x, z] = [(); 2].map(|()| rng.random_range(-reach_m..reach_m));
        Vector3 { x, y: 0.02, z }
    };
    let steerings = Vec::from_iter((0..soldiers).map(|nth| Steering {
        character_id: soldier(nth),
        waypoints: [(); 4].map(|()| point()).into(),
        is_loop: true,
        speed_m_s: MARCH_M_S,
        ..Steering::default()
    }));
    for batch in steerings.chunks(1000) {
        let npcs = batch.iter().map(|steering| Npc {
            team: 1 + (steering.character_id % 2) as u32,
            ..npc(steering.character_id, Some(steering.waypoints[0]))
        });
        cluster.spawn(npcs.collect()).unwrap();
        cluster.steer_all(batch.into()).unwrap();
    }
}

/// Spawns NPCs that stand on a spiral, each farther from the origin than the last.
fn stand(cluster: &mut Cluster, soldiers: usize, step_m: f64) {
    let npcs = (0..soldiers).map(|nth| {
        let (sin, cos) = (nth as f64 * 2.4).sin_cos();
        let radius_m = 2.0 + step_m * nth as f64;
        npc(soldier(nth), at(cos * radius_m, 0.02, sin * radius_m))
    });
    cluster.spawn(npcs.collect()).unwrap();
}

/// Joins at a round trip of 100 ms, and waits until pages have had time to come.
fn watch(cluster: &mut Cluster, character: u64, feet: Vec3) -> usize {
    watch_with(cluster, character, feet, |_| ())
}

fn watch_with(
    cluster: &mut Cluster,
    character: u64,
    feet: Vec3,
    choose: impl FnOnce(&mut Options),
) -> usize {
    let mut options = Options::default();
    choose(&mut options);
    let world = cluster.definition.world.clone();
    let player = cluster.dial(character, feet + Vec3::Y * 0.02, world, &options);
    cluster[player].link = link(100, 0, 0.0);
    cluster.run(4.0);
    player
}

pub(crate) fn seen_by(player: &Player) -> BTreeSet<u64> {
    let seen = BTreeSet::from_iter(player.client.proxies().map(|(id, _)| id));
    assert_eq!(
        seen.len(),
        player.client.proxies().len(),
        "one is shown twice"
    );
    seen
}

fn soldiers(range: std::ops::Range<usize>) -> BTreeSet<u64> {
    range.map(soldier).collect()
}

pub(crate) fn disappeared(player: &Player) -> Vec<u64> {
    let character = |event: &Event| match event {
        Event::Disappeared { character } => Some(*character),
        _ => None,
    };
    player.events.iter().filter_map(character).collect()
}

fn appearances(player: &Player) -> usize {
    let is_appearance = |event: &&Event| matches!(event, Event::Appeared { .. });
    player.events.iter().filter(is_appearance).count()
}

fn p99(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * 99 / 100]
}

pub(crate) fn halt(cluster: &mut Cluster, soldiers: usize) {
    let stop = |nth| Steering {
        character_id: soldier(nth),
        ..Steering::default()
    };
    cluster
        .steer_all((0..soldiers).map(stop).collect())
        .unwrap();
}

/// An army that stands must be drawn within the 0.25 m that pages tolerate.
#[track_caller]
pub(crate) fn assert_drawn_in_place(cluster: &mut Cluster, player: usize, soldiers: usize) {
    let character_ids = (0..soldiers).map(soldier).collect();
    for found in cluster
        .query(Choice::Ids(CharacterIds { character_ids }))
        .unwrap()
    {
        let proxy = cluster[player].client.proxy(found.character_id);
        let feet = proxy.map(|proxy| proxy.feet());
        let truth = to_vec3(found.position);
        let is_in_place = feet.is_some_and(|feet| feet.distance(truth) < 0.27);
        assert!(
            is_in_place,
            "player {player} draws at {feet:?} one that is at {truth}"
        );
    }
}
