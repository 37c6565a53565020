//! These methods make the game API's usual calls, as a game's backend would. Unless it says
//! otherwise, each runs the cluster until its call has been answered.

use crate::cluster::Cluster;
use crate::nodes::host::NAVIGATOR;
use throng_authority::CharacterCommand;
use throng_director::{Watcher, carriers_query};
use throng_domain::CharacterId;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use tonic::Status;

/// The most that one call may name.
const MAX_BATCH: usize = 1000;

impl Cluster {
    pub fn spawn(&mut self, npcs: Vec<Npc>) -> Result<(), Status> {
        let request = SpawnRequest {
            npcs,
            ..Default::default()
        };
        self.call(|game, now| game.spawn(now, &request))?;
        Ok(())
    }

    pub fn spawn_bodies(&mut self, bodies: Vec<Body>) -> Result<(), Status> {
        for batch in bodies.chunks(MAX_BATCH) {
            let request = SpawnRequest {
                bodies: batch.to_vec(),
                ..Default::default()
            };
            self.call(|game, now| game.spawn(now, &request))?;
        }
        Ok(())
    }

    pub fn seat(
        &mut self,
        character_id: u64,
        carrier_id: u64,
        offset: Option<Vector3>,
    ) -> Result<(), Status> {
        let request = SeatRequest {
            seatings: vec![Seating {
                character_id,
                carrier_id,
                offset,
            }],
            ..Default::default()
        };
        let query = carriers_query(&request)?;
        let (query, samples) = self.gather_poses(|game, now| game.query(now, &query))?;
        let carriers = query.answer(samples)?.characters;
        self.call(|game, now| game.seat(now, &request, &carriers))?;
        Ok(())
    }

    pub fn steer(&mut self, steering: Steering) -> Result<(), Status> {
        self.steer_all(vec![steering])
    }

    pub fn steer_all(&mut self, steerings: Vec<Steering>) -> Result<(), Status> {
        let request = SteerRequest {
            steerings,
            ..Default::default()
        };
        self.call(|game, now| game.steer(now, &request))?;
        Ok(())
    }

    pub fn update(&mut self, change: Change) -> Result<(), Status> {
        let request = UpdateRequest {
            changes: vec![change],
            ..Default::default()
        };
        self.call(|game, now| game.update(now, &request))?;
        Ok(())
    }

    pub fn apply_effect(&mut self, effect: Effect) -> Result<(), Status> {
        let request = ApplyEffectRequest {
            effects: vec![effect],
            ..Default::default()
        };
        self.call(|game, now| game.apply_effect(now, &request))?;
        Ok(())
    }

    pub fn teleport(
        &mut self,
        character_id: u64,
        world: Option<u32>,
        position: Option<Vector3>,
    ) -> Result<(), Status> {
        let request = TeleportRequest {
            destinations: vec![Destination {
                character_id,
                world,
                position,
                yaw_deg: None,
            }],
            ..Default::default()
        };
        self.call(|game, now| game.teleport(now, &request))?;
        Ok(())
    }

    /// Sends a character any command, and does not wait for its acknowledgement.
    pub fn command(&mut self, character: u64, command: &CharacterCommand) {
        self.begin_call(|game, now| game.command(now, CharacterId(character), command))
            .unwrap();
    }

    /// Returns the character's last state.
    pub fn remove(&mut self, character: u64, reason: &str) -> Result<Character, Status> {
        let request = RemoveRequest {
            character_ids: vec![character],
            reason: reason.into(),
            ..Default::default()
        };
        let mut outcome = self.call(|game, now| game.remove(now, &request))?;
        Ok(outcome.characters.remove(0))
    }

    /// A `kind` of None removes the object.
    pub fn set_object(
        &mut self,
        world: u32,
        object_id: u32,
        kind: Option<object::Kind>,
    ) -> Result<(), Status> {
        let request = SetObjectRequest {
            objects: vec![Object { object_id, kind }],
            world,
            ..Default::default()
        };
        self.call(|game, now| Ok(game.set_object(now, &request)?.0))?;
        Ok(())
    }

    /// Sets any number of objects in the main world, in as many calls as that takes.
    pub fn set_objects(&mut self, objects: impl IntoIterator<Item = (u32, object::Kind)>) {
        let objects = objects.into_iter().map(|(object_id, kind)| Object {
            object_id,
            kind: Some(kind),
        });
        for batch in Vec::from_iter(objects).chunks(MAX_BATCH) {
            let request = SetObjectRequest {
                objects: batch.to_vec(),
                ..Default::default()
            };
            self.call(|game, now| Ok(game.set_object(now, &request)?.0))
                .unwrap();
        }
    }

    pub fn create_world(&mut self, world: u32, level: &str) -> Result<(), Status> {
        let request = CreateWorldRequest {
            world,
            level: level.into(),
            ..Default::default()
        };
        self.call(|game, now| Ok(game.create_world(now, &request)?.0))?;
        Ok(())
    }

    pub fn delete_world(&mut self, world: u32) -> Result<(), Status> {
        let request = DeleteWorldRequest {
            world,
            ..Default::default()
        };
        self.call(|game, now| game.delete_world(now, &request))?;
        Ok(())
    }

    pub fn find(&mut self, character: u64) -> Result<Character, Status> {
        let ids = CharacterIds {
            character_ids: vec![character],
        };
        Ok(self.query(Choice::Ids(ids))?.remove(0))
    }

    pub fn query(&mut self, choice: Choice) -> Result<Vec<Character>, Status> {
        self.query_rewound(choice, None)
    }

    pub fn query_rewound(
        &mut self,
        choice: Choice,
        rewind: Option<Rewind>,
    ) -> Result<Vec<Character>, Status> {
        let request = QueryRequest {
            choice: Some(choice),
            rewind,
            ..Default::default()
        };
        let (query, samples) = self.gather_poses(|game, now| game.query(now, &request))?;
        Ok(query.answer(samples)?.characters)
    }

    pub fn cast(&mut self, sweep: Sweep, rewind: Option<Rewind>) -> Result<Hit, Status> {
        let request = CastRequest {
            sweeps: vec![sweep],
            rewind,
            ..Default::default()
        };
        let (query, samples) = self.gather_poses(|game, now| game.cast(now, &request))?;
        Ok(query.answer(samples).hits.remove(0))
    }

    pub fn find_paths(&mut self, request: &FindPathRequest) -> Result<Vec<Path>, Status> {
        let search = self.with_game(|game, now| game.find_path(now, request))?;
        let found =
            search.answer(|world, time_us, query| Ok(NAVIGATOR.find_path(world, time_us, query)));
        Ok(found?.paths)
    }

    /// Starts to watch events of these kinds, or of every kind if none is given. It does not wait.
    pub fn watch_events(&mut self, kinds: &[EventKind]) -> Watcher {
        let request = WatchRequest {
            kinds: kinds.iter().map(|&kind| kind.into()).collect(),
            ..Default::default()
        };
        self.with_game(|game, _| game.watch(&request)).unwrap()
    }

    /// Returns the watcher's new events, of which none may have been lost. It does not wait.
    pub fn take_events(&mut self, watcher: &mut Watcher) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(response) = self.with_game(|game, _| Ok(game.read(watcher))).unwrap() {
            assert!(!response.fell_behind, "events were lost");
            events.extend(response.events);
        }
        events
    }
}
