//! These tests check that tiles are baked only where they are needed, and are dropped again.

use super::*;
use crate::{PathJob, PathQueue, PathRequest};
use std::sync::Arc;
use throng_movement::Link;

fn plain_with_rock() -> LevelData {
    level_of(&[
        between([-10_000.0, -1.0, -10_000.0], [10_000.0, 0.0, 10_000.0]),
        between([20.0, 0.0, 15.0], [24.0, 5.0, 19.0]),
    ])
}

#[test]
fn a_goal_on_a_rock_does_not_send_the_search_over_the_whole_level() {
    let query = PathQuery::new(0, v(10.0, 0.0, 17.0), v(22.0, 5.0, 17.0));
    // The level has 330,000 tiles.
    let path = Navigator::default().try_find_path(&load(&plain_with_rock()), 0, &query, 40);
    assert_eq!(path.unwrap().failure, Some(Failure::Unreachable));
}

#[test]
fn a_rock_with_a_jump_from_far_off_is_not_taken_for_cut_off() {
    let mut level = plain_with_rock();
    level.navigation.links = vec![Link {
        from: v(-70.0, 0.0, 17.0),
        to: v(22.0, 5.0, 17.0),
        is_two_way: false,
        arc_m: 10.0,
    }];
    let path = path(&load(&level), v(10.0, 0.0, 17.0), v(22.0, 5.0, 17.0));
    assert_length(&path, 80.0 + 92.0f64.hypot(5.0), 1.0);
}

#[test]
fn tiles_are_kept_while_they_are_used_and_dropped_ten_minutes_later() {
    let world = load(&level_of(&[yard()]));
    let navigator = Navigator::default();
    let query = PathQuery::new(0, v(5.0, 0.0, 5.0), v(9.0, 0.0, 9.0));
    assert_eq!(navigator.try_find_path(&world, 0, &query, 0), None);
    navigator.find_path(&world, 0, &query);
    for minutes in [5, 10, 15] {
        navigator.expire(minutes * 60_000_000);
        assert!(navigator.try_find_path(&world, 0, &query, 0).is_some());
    }
    navigator.expire(20 * 60_000_000);
    assert!(navigator.bytes() > 0);
    navigator.expire(25 * 60_000_000);
    assert_eq!(navigator.bytes(), 0);
}

#[test]
fn a_search_with_much_to_bake_holds_up_no_other_and_ends_when_nobody_waits_for_it() {
    let world = Arc::new(load(&plain_with_rock()));
    let navigator = Navigator::default();
    let mut queue = PathQueue::default();
    let [long, short] = [2000.0, 15.0].map(|x| {
        let query = PathQuery::new(0, v(10.0, 0.0, 5.0), v(x, 0.0, 5.0));
        let (request, answer) = PathRequest::new(query);
        queue.push(PathJob {
            world: world.clone(),
            time_us: 0,
            request,
        });
        answer
    });
    for _ in 0..2 {
        queue.work(&navigator, |_| ());
    }
    assert_length(short.path().unwrap(), 5.0, 0.01);
    assert!(long.path().is_none() && !long.is_abandoned());
    drop(long);
    queue.work(&navigator, |_| panic!("nobody waits for this"));
    assert!(queue.is_empty());
}
