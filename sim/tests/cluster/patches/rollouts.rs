//! Pushes that come by a director's flags, that are cut off, or that meet a loss of the store.

use super::{assert_all_are_on, faster, hash_of, level_changes, with_noise, with_speed};
use throng_sim::{Cluster, Roamers, Setup, flat_level, v};
use tonic::Code;

#[test]
fn a_director_with_other_flags_pushes_them_and_one_with_the_same_undoes_no_push() {
    let mut cluster = Cluster::new(Setup::default());
    let mut roamers = Roamers::join(&mut cluster, 5, 3);
    let pushed = cluster.push_level("", faster());
    cluster.restart_director_with(flat_level());
    roamers.roam(&mut cluster, 15.0);
    assert_all_are_on(&mut cluster, pushed);

    let rolled_out = with_noise(flat_level(), 100);
    cluster.restart_director_with(rolled_out.clone());
    let host = cluster.hosts()[0];
    cluster.start_host();
    roamers.roam(&mut cluster, 1.0);
    cluster.drain_host(host);
    roamers.roam(&mut cluster, 12.0);
    assert_all_are_on(&mut cluster, hash_of(&rolled_out));
    cluster.assert_nobody_noticed(0.25);
}

#[test]
fn a_director_yields_to_a_higher_revision_for_as_long_as_that_runs() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join(1, v(10.0, 0.0, 10.0));
    let newer = cluster.definition.world.hash();
    cluster.store.other_director_revision = Some(2);
    cluster.restart_director_with(faster());
    cluster.definition.revision = 1;
    cluster.run(30.0);
    assert_all_are_on(&mut cluster, newer);
    cluster.store.other_director_revision = None;
    cluster.run(15.0);
    assert_all_are_on(&mut cluster, hash_of(&faster()));
}

#[test]
fn a_push_that_is_cancelled_or_overtaken_changes_nothing() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(10.0, 0.0, 10.0));
    let first = cluster.definition.world.hash();
    let cancelled = cluster
        .begin_push("", with_noise(faster(), 3000), 600.0)
        .unwrap();
    cluster.run(0.8);
    cluster.cancel_push(&cancelled);
    cluster.run(10.0);
    assert_all_are_on(&mut cluster, first);

    let overtaken = cluster
        .begin_push("", with_noise(faster(), 3000), 600.0)
        .unwrap();
    cluster.run(0.8);
    let last = cluster.push_level("", with_speed(flat_level(), 3.0));
    assert_eq!(
        cluster.poll_push(&overtaken).unwrap_err().code(),
        Code::Aborted
    );
    cluster.cancel_push(&overtaken);
    cluster.run(10.0);
    assert_all_are_on(&mut cluster, last);
    assert_eq!(level_changes(&cluster[player]), [last]);
}

#[test]
fn a_pushed_level_outlasts_the_loss_of_the_store_and_the_director_together() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.join(1, v(10.0, 0.0, 10.0));
    let pushed = cluster.push_level("", with_noise(faster(), 10));
    cluster.run(1.0);
    cluster.restart_director_with(flat_level());
    cluster.store.restart_empty();
    cluster.run(20.0);
    cluster.start_host();
    cluster.run(2.0);
    assert_all_are_on(&mut cluster, pushed);
}

#[test]
fn a_version_that_nobody_has_any_more_gives_way_to_the_flags() {
    let mut cluster = Cluster::new(Setup::default());
    cluster.push_level("", with_noise(faster(), 10));
    cluster.run(1.0);
    for server in cluster.servers() {
        cluster.kill(server);
    }
    cluster.restart_director_with(flat_level());
    cluster.store.level_parts.clear();
    cluster.run(15.0);
    cluster.start_host();
    cluster.start_gateway();
    cluster.run(8.0);
    cluster.join(1, v(10.0, 0.0, 10.0));
    assert_all_are_on(&mut cluster, hash_of(&flat_level()));
}
