//! These scenarios split one crowded zone among several actors.

use throng_domain::{NodeId, ZoneId};
use throng_loadtest::Area;
use throng_sim::{Cluster, Roamers, Setup};

/// Joins forty players in the middle of one zone.
fn crowd(balances_zones: bool) -> (Cluster, Roamers) {
    let mut cluster = Cluster::new(Setup {
        balances_zones,
        ..Setup::default()
    });
    let roamers = Roamers::join_in(
        &mut cluster,
        Area {
            min: [40.0; 2],
            max: [60.0; 2],
        },
        40,
        1,
    );
    (cluster, roamers)
}

#[test]
fn a_busy_zone_gains_actors_on_both_hosts_while_people_play_and_loses_them_again() {
    let (mut cluster, mut roamers) = crowd(true);
    assert_eq!(cluster.characters_per_actor(), [40]);
    // An actor reads the clock once a tick, and again if it has 64 events.
    cluster.zone_timing.us_per_clock_read = 15_000;
    roamers.roam(&mut cluster, 10.0);
    assert!(cluster.characters_per_actor().len() >= 2);
    assert!(
        cluster
            .hosts()
            .into_iter()
            .all(|host| cluster.characters_on(host) > 0)
    );
    cluster.assert_nobody_noticed(0.2);
    cluster.zone_timing.us_per_clock_read = 100;
    roamers.roam(&mut cluster, 30.0);
    assert_eq!(cluster.characters_per_actor(), vec![40]);
    assert_eq!(cluster.footprint().0, 1);
    cluster.assert_nobody_noticed(0.2);
}

#[test]
fn a_divided_crowd_survives_the_loss_of_a_host_and_of_a_gateway() {
    let (mut cluster, mut roamers) = crowd(false);
    cluster.split_zone(ZoneId::default(), 4);
    roamers.roam(&mut cluster, 2.0);
    assert_eq!(cluster.characters_per_actor().len(), 4);
    let victims: [NodeId; 2] = [cluster.busiest_host().into(), cluster.gateway_of(0).into()];
    for victim in victims {
        cluster.kill(victim);
        roamers.roam(&mut cluster, 5.0);
    }
    assert_eq!(cluster.characters_per_actor().len(), 4);
    cluster.assert_nobody_noticed(1.3);
}

#[test]
fn the_meter_has_every_tick_of_every_actor() {
    let mut cluster = Cluster::new(Setup {
        is_benchmark: true,
        ..Setup::default()
    });
    cluster.split_zone(ZoneId::default(), 2);
    cluster.run(1.0);
    Roamers::join_in(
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
    assert!(cluster.meter.ticks.values().map(Vec::len).eq([20, 20]));
    assert!(!cluster.meter.routers.is_zero());
    assert!(!cluster.meter.gateways.is_zero());
}
