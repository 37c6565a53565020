//! These scenarios check who is seen as a far character, and who is not.

use super::*;
use throng_rpc::v1::{Change, IssueTicketRequest, Visibility};
use throng_sim::{change, login, v};

#[test]
fn all_within_the_view_radius_are_seen_and_nobody_beyond() {
    let mut cluster = Cluster::new(setup(8192));
    stand(&mut cluster, 900, 0.2);
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    // Number 490 is 100 m away, and far characters are placed to 0.2 m.
    let seen = seen_by(&cluster[player]);
    assert!(seen.is_superset(&soldiers(0..489)) && seen.is_subset(&soldiers(0..492)));
    let client = &cluster[player].client;
    let near = client.proxies().filter(|(_, proxy)| !proxy.is_far());
    let near = BTreeSet::from_iter(near.map(|(id, _)| id));
    // One that is near keeps its place against any that is less than a fifth nearer.
    assert!(near.len() == 256 && near.is_superset(&soldiers(0..192)));
}

#[test]
fn hidden_characters_and_spectators_are_in_no_page_and_one_that_hides_goes_at_once() {
    let mut cluster = Cluster::new(setup(8192));
    stand(&mut cluster, SOLDIERS, 0.05);
    let hidden = [(7, Visibility::Nobody), (8, Visibility::Team)].map(|(id, visibility)| Npc {
        visibility: visibility.into(),
        team: 2,
        ..npc(id, at(60.0, 0.02, 0.0))
    });
    cluster.spawn(hidden.into()).unwrap();
    cluster.join_as(&IssueTicketRequest {
        is_spectator: true,
        ..login(9, at(60.0, 5.0, 0.0))
    });
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    assert_eq!(seen_by(&cluster[player]), soldiers(0..SOLDIERS));
    let set_visibility = |cluster: &mut Cluster, character, visibility: Visibility| {
        let visibility = visibility.into();
        cluster
            .update(Change {
                visibility,
                ..change(character)
            })
            .unwrap();
    };
    let [near, far, other] = [0, 500, 501].map(soldier);
    set_visibility(&mut cluster, near, Visibility::Nobody);
    set_visibility(&mut cluster, far, Visibility::Team);
    cluster
        .update(Change {
            team: Some(2),
            ..change(far)
        })
        .unwrap();
    set_visibility(&mut cluster, 7, Visibility::Everyone);
    cluster.remove(other, "").unwrap();
    cluster.run(0.5);
    let gone = BTreeSet::from_iter(disappeared(&cluster[player]));
    assert_eq!(gone, [near, far, other].into());
    cluster.run(0.5);
    let seen = seen_by(&cluster[player]);
    assert!(seen.contains(&7) && seen.len() == SOLDIERS - 2);
}

#[test]
fn a_teleport_takes_a_far_character_or_its_viewer_away_at_once() {
    let mut cluster = Cluster::new(setup(8192));
    cluster.create_world(1, "").unwrap();
    stand(&mut cluster, SOLDIERS, 0.05);
    let player = watch(&mut cluster, 1, Vec3::ZERO);
    cluster
        .teleport(soldier(599), None, at(900.0, 0.02, 0.0))
        .unwrap();
    cluster
        .teleport(soldier(598), Some(1), at(500.0, 0.02, 0.0))
        .unwrap();
    cluster.run(0.5);
    assert_eq!(seen_by(&cluster[player]), soldiers(0..598));
    for (world, x) in [(1, 0.0), (0, 500.0)] {
        cluster.teleport(1, Some(world), at(x, 0.02, 0.0)).unwrap();
        cluster.run(1.0);
        assert_eq!(seen_by(&cluster[player]), [].into());
        cluster.teleport(1, Some(0), at(0.0, 0.02, 0.0)).unwrap();
        cluster.run(3.0);
        assert_eq!(seen_by(&cluster[player]), soldiers(0..598));
    }
    cluster.log_out(player);
    assert_eq!(seen_by(&cluster[player]), [].into());
    assert_eq!(
        disappeared(&cluster[player]).len(),
        appearances(&cluster[player])
    );
}

#[test]
fn an_army_that_no_player_stands_in_is_seen_from_the_next_hosts_zone() {
    let mut cluster = Cluster::new(setup(8192));
    let npcs = (0..SOLDIERS).map(|nth| {
        let [x, z] = [nth % 30, nth / 30].map(|index| 10.0 + index as f64);
        npc(soldier(nth), at(x, 0.02, z))
    });
    cluster.spawn(npcs.collect()).unwrap();
    let player = watch(&mut cluster, 1, v(-30.0, 0.0, 20.0));
    assert_eq!(seen_by(&cluster[player]), soldiers(0..SOLDIERS));
}
