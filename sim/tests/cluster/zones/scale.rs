//! These scenarios check what keeps a player's cost the same in a larger cluster, and its counting.

use std::collections::{BTreeMap, BTreeSet};
use throng_client::{Input, Vec3};
use throng_domain::{Layout, WorldId};
use throng_loadtest::Area;
use throng_sim::{Cluster, Link, Roamers, Setup, v};

#[test]
fn the_players_of_one_host_log_in_through_one_gateway() {
    let mut cluster = Cluster::new(Setup {
        is_benchmark: true,
        ..Setup::default()
    });
    for _ in 0..2 {
        cluster.start_host();
        cluster.start_gateway();
    }
    cluster.run(1.0);
    // Four zones, and so one for each host.
    let area = Area {
        min: [-90.0; 2],
        max: [90.0; 2],
    };
    cluster.settle_placement(area);
    cluster.run(1.0);
    let mut roamers = Roamers::new(area, 130, 1);
    for character in 1..=130 {
        roamers.log_in(&mut cluster, character);
    }
    cluster.run(0.5);

    let grid = cluster.definition.layout.grid();
    let mut gateways_by_zone = BTreeMap::<_, BTreeSet<_>>::new();
    // The first 50 take turns.
    for player in 50..130 {
        let feet = cluster[player].feet();
        let zone = grid.zone_at(WorldId::MAIN, [feet.x, feet.z]);
        let gateways = gateways_by_zone.entry(zone).or_default();
        gateways.insert(cluster.gateway_of(player));
    }
    assert!(gateways_by_zone.values().map(BTreeSet::len).eq([1; 4]));
    assert_eq!(BTreeSet::from_iter(gateways_by_zone.values()).len(), 4);
}

#[test]
fn travellers_are_moved_between_gateways_unnoticed_even_while_a_server_is_lost() {
    type Fault = fn(&mut Cluster);
    let faults: [(Fault, f64); 4] = [
        (|_| (), 0.2),
        (|cluster| cluster.kill(cluster.busiest_host()), 0.3),
        (|cluster| cluster.pause(cluster.busiest_host(), 2.5), 1.0),
        (|cluster| cluster.kill(cluster.gateway_of(0)), 0.6),
    ];
    for (fault, gap_s) in faults {
        let usual = Setup::default();
        let mut cluster = Cluster::new(Setup {
            layout: Layout {
                zone_size_m: 16.0,
                view_radius_m: 64.0,
                ..usual.layout
            },
            ..usual
        });
        for _ in 0..6 {
            cluster.start_host();
        }
        cluster.run(1.0);
        let area = Area {
            min: [-20.0; 2],
            max: [20.0; 2],
        };
        cluster.settle_placement(area);
        cluster.run(1.0);
        let mut roamers = Roamers::join_in(&mut cluster, area, 30, 1);
        roamers.roam(&mut cluster, 8.0);
        let hosts = cluster.hosts().into_iter();
        let on_hosts: Vec<_> = hosts.map(|host| cluster.characters_on(host)).collect();
        let in_use = on_hosts.iter().filter(|&&count| count > 0).count();
        assert!(in_use > 4, "{on_hosts:?}");
        assert!(cluster.gateway_metrics.resumes.get() > 0);
        fault(&mut cluster);
        roamers.roam(&mut cluster, 6.0);
        cluster.assert_nobody_noticed(gap_s);
    }
}

#[test]
fn traffic_is_counted_by_kind_of_link() {
    let mut cluster = Cluster::new(Setup::default());
    for (character, x) in [(1, -10.0), (2, 10.0)] {
        let player = cluster.join(character, v(x, 0.0, 10.0));
        cluster[player].input = Input::towards(Vec3::Z);
    }
    cluster.run(1.0);
    cluster.take_traffic();
    cluster.run(10.0);
    let traffic = cluster.take_traffic();
    // Each of two zones tells the other's host of its player, 20 times a second.
    assert_eq!(traffic.on(Link::Ghosts).messages, 2 * 20 * 10);
    assert_eq!(traffic.on(Link::Handoffs).messages, 0);
    // Four times a second, four servers list themselves, and they and the director ask for news.
    assert_eq!(traffic.on(Link::StoreTopology).messages, (4 + 5) * 4 * 10);
    // Each player's gateway and host exchange a batch every tick. The 10 s may cut one off.
    for link in [Link::GatewayToHost, Link::HostToGateway] {
        let flow = traffic.on(link);
        assert!(flow.messages >= 2 * (20 * 10 - 1), "{link:?}: {flow:?}");
    }
    // Snapshots reach clients only through gateways, which add 16 bytes of authentication and a
    // header of at most 9.
    let down = traffic.on(Link::GatewayToClient);
    assert!(traffic.on(Link::HostToGateway).bytes >= down.bytes - 25 * down.messages);
}
