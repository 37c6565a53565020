//! One zone on several actors.

use crate::sim::{Cluster, Setup};
use crate::troupe::Troupe;
use throng_loadtest::Area;
use throng_ownership::ZoneId;

/// Forty players in the middle of one zone.
fn gathering(places_zones: bool) -> (Cluster, Troupe) {
    let mut cluster = Cluster::new(Setup {
        places_zones,
        ..Setup::default()
    });
    let troupe = Troupe::join_in(
        &mut cluster,
        Area {
            min: [40.0; 2],
            max: [60.0; 2],
        },
        40,
        1,
    );
    (cluster, troupe)
}

#[test]
fn a_busy_zone_gains_actors_on_both_hosts_while_people_play_and_loses_them_again() {
    let (mut cluster, mut troupe) = gathering(true);
    assert_eq!(cluster.crowds(), [40]);
    // An actor reads the clock once a tick, and again if it has 64 events.
    cluster.us_per_clock_read = 15_000;
    troupe.roam(&mut cluster, 10.0);
    assert!(
        cluster.crowds().len() >= 2
            && cluster
                .hosts()
                .into_iter()
                .all(|host| cluster.characters_on(host) > 0)
    );
    cluster.assert_nobody_noticed(0.2);
    cluster.us_per_clock_read = 100;
    troupe.roam(&mut cluster, 30.0);
    assert_eq!((cluster.crowds(), cluster.footprint().0), (vec![40], 1));
    cluster.assert_nobody_noticed(0.2);
}

#[test]
fn a_divided_crowd_survives_the_loss_of_a_host_and_of_a_gateway() {
    let (mut cluster, mut troupe) = gathering(false);
    cluster.divide(ZoneId::default(), 4);
    troupe.roam(&mut cluster, 2.0);
    assert_eq!(cluster.crowds().len(), 4);
    for victim in [cluster.busiest_host(), cluster.gateway_of(0)] {
        cluster.kill(victim);
        troupe.roam(&mut cluster, 5.0);
    }
    assert_eq!(cluster.crowds().len(), 4);
    cluster.assert_nobody_noticed(1.3);
}

#[test]
fn the_meter_has_every_tick_of_every_actor() {
    let mut cluster = Cluster::new(Setup {
        is_metered: true,
        ..Setup::default()
    });
    cluster.divide(ZoneId::default(), 2);
    cluster.run(1.0);
    Troupe::join_in(
        &mut cluster,
        Area {
            min: [40.0; 2],
            max: [60.0; 2],
        },
        10,
        1,
    );
    cluster.meter.ticks.clear();
    cluster.run(1.0);
    assert!(
        cluster.meter.ticks.values().map(Vec::len).eq([20, 20]) && !cluster.meter.routing.is_zero()
    );
}
