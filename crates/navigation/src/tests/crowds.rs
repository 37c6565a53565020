//! These tests check avoidance and formations on their own, with discs that go as they are told.

use crate::{Clearance, Disc, Vec2, avoid, surround};

fn disc(id: u64, x: f64, z: f64) -> Disc {
    Disc {
        id,
        centre: Vec2::new(x, z),
        velocity: Vec2::ZERO,
        radius_m: 0.34,
    }
}

#[test]
fn two_who_meet_head_on_pass_without_touching_and_one_in_the_clear_goes_straight() {
    let wanted = [Vec2::X * 3.0, Vec2::NEG_X * 3.0];
    let mut pair = [disc(1, -5.0, 0.0), disc(2, 5.0, 0.0)];
    for _ in 0..40 {
        let before = pair;
        for (index, own) in pair.iter_mut().enumerate() {
            own.velocity = avoid(own, wanted[index], &[before[1 - index]], |_| true);
            own.centre += own.velocity * 0.1;
        }
        assert!(pair[0].centre.distance(pair[1].centre) >= 0.68, "{pair:?}");
    }
    assert!(pair[0].centre.x > 6.0 && pair[1].centre.x < -6.0);
    assert_eq!(pair.map(|it| it.velocity), wanted);
}

#[test]
fn four_who_come_from_one_side_get_a_quarter_each_and_keep_it() {
    let target = disc(0, 10.0, 10.0);
    let mut pack = [1.0, -0.5, 0.5, -1.0].map(|z| disc(1, 7.0, 10.0 + z));
    let places = surround(&target, &Clearance::OPEN, 1.5, &pack);
    let degrees = places.iter().map(|it| (*it - target.centre).to_angle());
    let degrees = Vec::from_iter(degrees.map(|it| it.to_degrees().round()));
    assert_eq!(degrees, [45.0, -135.0, 135.0, -45.0]);
    for (member, place) in pack.iter_mut().zip(&places) {
        member.centre = *place;
    }
    for (again, place) in surround(&target, &Clearance::OPEN, 1.5, &pack)
        .iter()
        .zip(&places)
    {
        assert!(again.distance(*place) < 1e-9);
    }
}

#[test]
fn a_pack_of_any_size_has_places_that_keep_it_apart() {
    for size in [2, 13, 20, 21, 22, 200] {
        let pack = Vec::from_iter((0..size).map(|id| disc(id, 3.0, id as f64 * 0.01)));
        let places = surround(&disc(999, 0.0, 0.0), &Clearance::OPEN, 1.44, &pack);
        for (index, place) in places.iter().enumerate() {
            assert!(place.length() >= 0.68);
            assert!(size > 21 || place.length() < 1.441);
            assert!(places[..index].iter().all(|it| it.distance(*place) > 0.62));
        }
    }
}
