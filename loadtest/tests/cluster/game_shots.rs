//! Casts, and rewinding them to what a client was drawing.

use crate::backend::{at, block, npc, place_of};
use crate::sim::{Cluster, Setup, link, v};
use throng_client::{Input, Vec3};
use throng_loadtest::{Area, Roamer};
use throng_rpc::v1::{Door, EventKind, Rewind, Sweep, hit, object};
use tonic::Code;

const CHEST: Vec3 = Vec3::new(0.0, 0.9, 0.0);

fn ray(from: Vec3, through: Vec3) -> Sweep {
    let to = from + (through - from).normalize() * 80.0;
    Sweep { from: Some(from.to_array().into()), to: Some(to.to_array().into()), ..Sweep::default() }
}

/// The shares of shots that hit: with rewind, without, and with rewind but aimed a metre aside.
fn accuracy(shooter_x: f64, area: Area) -> [f64; 3] {
    let (mut hits, mut shots) = ([0.0; 3], 0.0);
    for seed in 0..10 {
        let mut cluster = Cluster::new(Setup { seed, ..Setup::default() });
        let [shooter, target] =
            [(1, shooter_x), (2, area.min[0] + 5.0)].map(|(id, x)| cluster.join(id, v(x, 0.0, 50.0)));
        [shooter, target].into_iter().for_each(|player| cluster[player].link = link(150, 5, 0.0));
        let (mut roamer, world, mut events) =
            (Roamer::new(area, seed), cluster.definition.world.clone(), cluster.listen(&[EventKind::Action]));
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
            for action in cluster.events(&mut events).into_iter().filter_map(|event| event.action) {
                let (eye, aim) = (cluster[shooter].feet() + CHEST, aims[action.number as usize - 1]);
                let rewind = Some(Rewind { character_id: 1, view_time_us: action.view_time_us });
                let aside = aim + (aim - eye).cross(Vec3::Y).normalize();
                for (hits, (aim, rewind)) in hits.iter_mut().zip([(aim, rewind), (aim, None), (aside, rewind)]) {
                    let sweep = Sweep { ignored_character_ids: vec![1], ..ray(eye, aim) };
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
    let (beyond, astride) =
        (Area { min: [4.0, 40.0], max: [16.0, 60.0] }, Area { min: [-7.0, 40.0], max: [7.0, 60.0] });
    let shares = [(30.0, beyond), (-12.0, beyond), (-20.0, astride)].map(|(shooter_x, area)| accuracy(shooter_x, area));
    println!("In one zone, over a border, and crossing it: {shares:.4?}");
    assert!(shares.iter().all(|&[rewound, present, aside]| rewound >= 0.99 && present < 0.5 && aside < 0.002));
}

#[test]
fn a_view_time_outside_the_last_second_is_refused() {
    let mut cluster = Cluster::new(Setup::default());
    let codes = [-1_000_001, -999_000, 200_000].map(|offset_us| {
        let rewind = Rewind { character_id: 1, view_time_us: cluster.now_us().saturating_add_signed(offset_us) };
        cluster.cast(ray(CHEST, Vec3::X), Some(rewind)).err().map(|status| status.code())
    });
    assert_eq!(codes, [Some(Code::OutOfRange), None, Some(Code::OutOfRange)]);
}

#[test]
fn a_sweep_stops_at_the_first_of_character_door_and_level_as_they_were() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(-10.0, 0.0, 50.0));
    cluster.spawn(vec![npc(9, at(20.0, 0.0, 50.0))]).unwrap();
    let door = Door { block: Some(block(at(10.0, 1.0, 50.0), at(1.0, 2.0, 2.0))), is_open: false };
    cluster.set_object(0, 4, Some(object::Kind::Door(door))).unwrap();
    cluster[player].input = Input::default();
    cluster.run(0.8);
    let (from, before) = (v(-30.0, 0.9, 50.0), Rewind { character_id: 1, view_time_us: cluster.now_us() - 600_000 });
    let ball = Sweep { radius_m: 0.5, ..ray(from, from + Vec3::X) };
    let cases = [
        (ball.clone(), None, (hit::Kind::Character, 1, 0), 20.0 - 0.34 - 0.5),
        (Sweep { ignores_characters: true, ..ball.clone() }, None, (hit::Kind::Object, 0, 4), 40.0 - 0.5 - 0.5),
        (ball, Some(before), (hit::Kind::Character, 9, 0), 50.0 - 0.34 - 0.5),
        (ray(from, from + v(0.0, -3.0, 4.0)), None, (hit::Kind::Level, 0, 0), 1.5),
        (ray(from, from + Vec3::Z), None, (hit::Kind::Nothing, 0, 0), 80.0),
    ];
    for (sweep, rewind, what, distance_m) in cases {
        let hit = cluster.cast(sweep, rewind).unwrap();
        assert!(
            (hit.kind(), hit.character_id, hit.object_id) == what && (hit.distance_m - distance_m).abs() < 0.003,
            "{hit:?}"
        );
        assert!((place_of(hit.position).distance(from) - distance_m).abs() < 0.003);
    }
}
