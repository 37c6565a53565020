//! Bots beside real characters of the same ids.

use crate::backend::{at, effect, npc, place_of};
use crate::sim::{Cluster, Setup, v};
use throng_client::{Options, Vec3};
use throng_rpc::v1::{
    ApplyEffectRequest, IssueTicketRequest, Launch, RemoveRequest, SpawnRequest, effect,
};
use tonic::{Code, Status};

impl Cluster {
    fn bot_ticket(&mut self, character_id: u64) -> Result<Vec<u8>, Status> {
        self.ticket(&IssueTicketRequest {
            character_id,
            position: at(9.0, 0.1, 9.0),
            is_bot: true,
            ..Default::default()
        })
    }

    fn play(&mut self, character: u64, ticket: &[u8]) -> usize {
        let player = self.dial_with(
            character,
            ticket,
            self.definition.world.clone(),
            &Options::default(),
        );
        self.run(1.5);
        player
    }

    /// Returns those that were missed.
    fn spawn_bots(&mut self, ids: &[u64]) -> Vec<u64> {
        let npcs = ids.iter().map(|&id| npc(id, at(9.0, 0.1, 9.0))).collect();
        let request = SpawnRequest {
            npcs,
            are_bots: true,
            ..Default::default()
        };
        self.call(|game, now_us| game.spawn(now_us, &request))
            .unwrap()
            .missed
    }

    fn feet_of(&mut self, character: u64) -> Vec3 {
        place_of(self.find(character).unwrap().position).round()
    }
}

#[test]
fn calls_for_bots_leave_real_players_and_npcs_alone() {
    let mut cluster = Cluster::new(Setup::default());
    let player = cluster.join(1, v(40.0, 0.0, 40.0));
    cluster.spawn(vec![npc(2, at(40.0, 0.0, 40.0))]).unwrap();
    assert_eq!(
        [1, 2].map(|id| cluster.bot_ticket(id).unwrap_err().code()),
        [Code::AlreadyExists; 2]
    );
    assert_eq!(cluster.spawn_bots(&[1, 2, 3]), [1, 2]);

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
            .call(|game, now_us| game.apply_effect(now_us, &request))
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
            .call(|game, now_us| game.remove(now_us, &request))
            .unwrap()
            .missed,
        [1, 2]
    );
    cluster.run(2.0);
    assert_eq!(
        [1, 2].map(|id| cluster.feet_of(id)),
        [v(40.0, 0.0, 40.0); 2]
    );
    assert_eq!(cluster[player].disconnect(), None);
    assert_eq!(
        Vec::from_iter(cluster.store.records.keys().copied()),
        [(0, 1), (0, 2)]
    );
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
            cluster.bot_ticket(2).unwrap();
        }
        let late = cluster.bot_ticket(1).unwrap();
        let player = cluster.play(1, &real);
        let bot = cluster.play(1, &late);
        assert!(cluster[player].disconnect().is_none() && cluster[bot].disconnect().is_some());
        assert_eq!(cluster.stored_feet(0, 1).round(), v(40.0, 0.0, 40.0));
    }
}

#[test]
fn real_characters_take_their_ids_from_bots_and_inherit_nothing() {
    let mut cluster = Cluster::new(Setup::default());
    for character in [1, 2] {
        let ticket = cluster.bot_ticket(character).unwrap();
        cluster.play(character, &ticket);
    }
    assert!(cluster.spawn_bots(&[3, 4]).is_empty());
    assert_eq!(
        [1, 2, 3, 4].map(|id| cluster.feet_of(id)),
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
        [1, 2, 3, 4].map(|id| cluster.feet_of(id)),
        [v(40.0, 0.0, 40.0); 4]
    );
    assert!(
        players
            .iter()
            .all(|&player| cluster[player].disconnect().is_none())
    );
    assert_eq!(
        [3, 4].map(|id| cluster.store.facts.birth(id).is_some()),
        [false, true]
    );
}
