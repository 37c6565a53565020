//! These scenarios check that a bot never harms a real character with the same id.

use throng_client::{Options, Vec3};
use throng_rpc::v1::{
    ApplyEffectRequest, IssueTicketRequest, Launch, RemoveRequest, SpawnRequest, effect,
};
use throng_sim::{Cluster, Setup, at, effect, npc, to_vec3, v};
use tonic::{Code, Status};

fn bot_ticket(cluster: &mut Cluster, character_id: u64) -> Result<Vec<u8>, Status> {
    cluster.ticket(&IssueTicketRequest {
        character_id,
        position: at(9.0, 0.1, 9.0),
        is_bot: true,
        ..Default::default()
    })
}

fn play(cluster: &mut Cluster, character: u64, ticket: &[u8]) -> usize {
    let player = cluster.dial_with(
        character,
        ticket,
        cluster.definition.world.clone(),
        &Options::default(),
    );
    cluster.run(1.5);
    player
}

/// Returns the ids that were missed.
fn spawn_bots(cluster: &mut Cluster, ids: &[u64]) -> Vec<u64> {
    let npcs = ids.iter().map(|&id| npc(id, at(9.0, 0.1, 9.0))).collect();
    let request = SpawnRequest {
        npcs,
        are_bots: true,
        ..Default::default()
    };
    cluster
        .call(|game, now| game.spawn(now, &request))
        .unwrap()
        .missed
}

fn feet_of(cluster: &mut Cluster, character: u64) -> Vec3 {
    to_vec3(cluster.find(character).unwrap().position).round()
}

#[test]
fn calls_for_bots_leave_real_players_and_npcs_alone() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(40.0, 0.0, 40.0));
    cluster.spawn(vec![npc(2, at(40.0, 0.0, 40.0))]).unwrap();
    assert_eq!(
        [1, 2].map(|id| bot_ticket(&mut cluster, id).unwrap_err().code()),
        [Code::AlreadyExists; 2]
    );
    assert_eq!(spawn_bots(&mut cluster, &[1, 2, 3]), [1, 2]);

    let launch = effect::Kind::Launch(Launch {
        velocity: at(9.0, 5.0, 0.0),
        ..Default::default()
    });
    let effects = [1, 2, 3].map(|id| effect(id, launch.clone())).into();
    let request = ApplyEffectRequest {
        effects,
        bots_only: true,
        ..Default::default()
    };
    assert_eq!(
        cluster
            .call(|game, now| game.apply_effect(now, &request))
            .unwrap()
            .missed,
        [1, 2]
    );
    let request = RemoveRequest {
        character_ids: vec![1, 2, 3],
        bots_only: true,
        ..Default::default()
    };
    assert_eq!(
        cluster
            .call(|game, now| game.remove(now, &request))
            .unwrap()
            .missed,
        [1, 2]
    );
    cluster.run(2.0);
    assert_eq!(
        [1, 2].map(|id| feet_of(&mut cluster, id)),
        [v(40.0, 0.0, 40.0); 2]
    );
    assert_eq!(cluster[player].disconnect(), None);
    assert_eq!(cluster.stored_keys(), [(0, 1), (0, 2)]);
}

#[test]
fn a_bots_newer_ticket_does_not_displace_a_real_player_on_either_gateway() {
    for tickets_between in 0..2 {
        let mut cluster = Cluster::new(Setup::default());
        let request = IssueTicketRequest {
            character_id: 1,
            position: at(40.0, 0.1, 40.0),
            ..Default::default()
        };
        let real = cluster.ticket(&request).unwrap();
        for _ in 0..tickets_between {
            bot_ticket(&mut cluster, 2).unwrap();
        }
        let late = bot_ticket(&mut cluster, 1).unwrap();
        let player = play(&mut cluster, 1, &real);
        let bot = play(&mut cluster, 1, &late);
        assert!(cluster[player].disconnect().is_none());
        assert!(cluster[bot].disconnect().is_some());
        assert_eq!(cluster.stored_feet(0, 1).round(), v(40.0, 0.0, 40.0));
    }
}

#[test]
fn real_characters_take_their_ids_from_bots_and_inherit_nothing() {
    let mut cluster = Cluster::new(Setup::default());
    for character in [1, 2] {
        let ticket = bot_ticket(&mut cluster, character).unwrap();
        play(&mut cluster, character, &ticket);
    }
    assert!(spawn_bots(&mut cluster, &[3, 4]).is_empty());
    assert_eq!(
        [1, 2, 3, 4].map(|id| feet_of(&mut cluster, id)),
        [v(9.0, 0.0, 9.0); 4]
    );

    let players = [1, 3].map(|character| cluster.join(character, v(40.0, 0.0, 40.0)));
    cluster
        .spawn(vec![
            npc(2, at(40.0, 0.0, 40.0)),
            npc(4, at(40.0, 0.0, 40.0)),
        ])
        .unwrap();
    cluster.run(3.0);
    assert_eq!(
        [1, 2, 3, 4].map(|id| feet_of(&mut cluster, id)),
        [v(40.0, 0.0, 40.0); 4]
    );
    assert!(
        players
            .iter()
            .all(|&player| cluster[player].disconnect().is_none())
    );
    assert_eq!([3, 4].map(|id| cluster.has_stored_npc(id)), [false, true]);
}
