//! Short ways to make the game API's calls.

use crate::sim::Cluster;
use throng_client::Vec3;
use throng_director::Watcher;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::*;
use tonic::Status;

pub(crate) fn at(x: f64, y: f64, z: f64) -> Option<Vector3> {
    Some(Vector3 { x, y, z })
}

pub(crate) fn to_vec3(position: Option<Vector3>) -> Vec3 {
    position.unwrap().to_array().into()
}

pub(crate) fn npc(character_id: u64, position: Option<Vector3>) -> Npc {
    Npc {
        character_id,
        position,
        ..Npc::default()
    }
}

pub(crate) fn effect(character_id: u64, kind: effect::Kind) -> Effect {
    Effect {
        character_id,
        kind: Some(kind),
        ..Effect::default()
    }
}

pub(crate) fn block(centre: Option<Vector3>, size: Option<Vector3>) -> Block {
    Block {
        centre,
        size,
        yaw_deg: 0.0,
    }
}

impl Cluster {
    pub(crate) fn spawn(&mut self, npcs: Vec<Npc>) -> Result<(), Status> {
        self.call(|game, now| {
            game.spawn(
                now,
                &SpawnRequest {
                    npcs,
                    ..Default::default()
                },
            )
        })
        .map(drop)
    }

    pub(crate) fn steer(&mut self, steering: Steering) -> Result<(), Status> {
        self.call(|game, now| {
            game.steer(
                now,
                &SteerRequest {
                    steerings: vec![steering],
                    ..Default::default()
                },
            )
        })
        .map(drop)
    }

    pub(crate) fn update(&mut self, change: Change) -> Result<(), Status> {
        self.call(|game, now| {
            game.update(
                now,
                &UpdateRequest {
                    changes: vec![change],
                    ..Default::default()
                },
            )
        })
        .map(drop)
    }

    pub(crate) fn apply_effect(&mut self, effect: Effect) -> Result<(), Status> {
        let request = ApplyEffectRequest {
            effects: vec![effect],
            ..Default::default()
        };
        self.call(|game, now| game.apply_effect(now, &request))
            .map(drop)
    }

    pub(crate) fn teleport(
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
            }],
            ..Default::default()
        };
        self.call(|game, now| game.teleport(now, &request))
            .map(drop)
    }

    pub(crate) fn remove(&mut self, character: u64, reason: &str) -> Result<Character, Status> {
        let request = RemoveRequest {
            character_ids: vec![character],
            reason: reason.into(),
            ..Default::default()
        };
        Ok(self
            .call(|game, now| game.remove(now, &request))?
            .characters
            .remove(0))
    }

    pub(crate) fn set_object(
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
        self.call(|game, now| Ok(game.set_object(now, &request)?.0))
            .map(drop)
    }

    pub(crate) fn create_world(&mut self, world: u32, level: &str) -> Result<(), Status> {
        let request = CreateWorldRequest {
            world,
            level: level.into(),
            ..Default::default()
        };
        self.call(|game, now| Ok(game.create_world(now, &request)?.0))
            .map(drop)
    }

    pub(crate) fn query(&mut self, choice: Choice) -> Result<Vec<Character>, Status> {
        let request = QueryRequest {
            choice: Some(choice),
            ..Default::default()
        };
        let (inquiry, sightings) = self.inquire(|game, now| game.query(now, &request))?;
        Ok(inquiry.answer(sightings)?.characters)
    }

    pub(crate) fn find(&mut self, character: u64) -> Result<Character, Status> {
        Ok(self
            .query(Choice::Ids(CharacterIds {
                character_ids: vec![character],
            }))?
            .remove(0))
    }

    pub(crate) fn cast(&mut self, sweep: Sweep, rewind: Option<Rewind>) -> Result<Hit, Status> {
        let request = CastRequest {
            sweeps: vec![sweep],
            rewind,
            ..Default::default()
        };
        let (inquiry, sightings) = self.inquire(|game, now| game.cast(now, &request))?;
        Ok(inquiry.answer(sightings).hits.remove(0))
    }

    pub(crate) fn watch_events(&mut self, kinds: &[EventKind]) -> Watcher {
        let request = WatchRequest {
            kinds: kinds.iter().map(|&kind| kind.into()).collect(),
            ..Default::default()
        };
        self.with_game(|game, _| game.watch(&request)).unwrap()
    }

    pub(crate) fn events(&mut self, watcher: &mut Watcher) -> Vec<Event> {
        let mut events = Vec::new();
        while let Some(response) = self.with_game(|game, _| Ok(game.read(watcher))).unwrap() {
            assert!(!response.fell_behind, "events were lost");
            events.extend(response.events);
        }
        events
    }
}
