//! `Seat` puts passengers on carriers. The carriers are found first, so a passenger may be anywhere.

use super::bodies::no_longer_than;
use super::call::Call;
use super::checks::{self, batch_size, wrong};
use super::commands::Items;
use crate::game::Game;
use std::collections::{BTreeMap, BTreeSet};
use throng_authority::{CarrierPose, CharacterCommand};
use throng_domain::{CharacterId, WorldId, WorldTime};
use throng_movement::{Vec3, angle_steps};
use throng_protocol::{Seat, WorldRef};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{Character, CharacterIds, QueryRequest, SeatRequest, Seating};
use tonic::Status;

const MAX_OFFSET_M: f64 = 10.0;

/// The query whose answer [`Game::seat`] needs.
pub fn carriers_query(request: &SeatRequest) -> Result<QueryRequest, Status> {
    batch_size("seatings", request.seatings.len())?;
    let named = request.seatings.iter().map(|seating| seating.carrier_id);
    let character_ids = Vec::from_iter(BTreeSet::from_iter(named.filter(|&id| id != 0)));
    Ok(QueryRequest {
        choice: Some(Choice::Ids(CharacterIds { character_ids })),
        skip_missing: true,
        ..QueryRequest::default()
    })
}

impl Game {
    pub fn seat(
        &mut self,
        now: WorldTime,
        request: &SeatRequest,
        carriers: &[Character],
    ) -> Result<Call, Status> {
        let context = self.begin_call(now, "Seat", &request.idempotency_key, request.bots_only)?;
        let carriers = BTreeMap::from_iter(carriers.iter().map(|it| (it.character_id, it)));
        let seatings = request.seatings.iter();
        let will_be_seated =
            BTreeMap::from_iter(seatings.map(|it| (it.character_id, it.carrier_id != 0)));
        let list = Items {
            field: "seatings",
            items: &request.seatings,
            character_id: |item| item.character_id,
            skip_missing: request.skip_missing,
        };
        let mut passengers = BTreeSet::new();
        self.command_some(context, list, |game, item, _| {
            let id = item.carrier_id;
            if !passengers.insert(item.character_id) {
                return Err(wrong("character_id", "is in the batch twice"));
            } else if id == 0 {
                return Ok(Some(CharacterCommand::GetOff));
            } else if id == item.character_id {
                return Err(wrong("carrier_id", "must not be the passenger's own"));
            }
            let found =
                game.find_for(context, "carrier_id", CharacterId(id), request.skip_missing)?;
            if found.is_none() {
                return Ok(None);
            }
            let carrier = carriers.get(&id).ok_or_else(|| {
                Status::unavailable(format!(
                    "carrier_id is {id}, which is between two zone hosts"
                ))
            })?;
            let is_seated = will_be_seated.get(&id).copied();
            let unfit = if carrier.body.is_some() {
                "a body"
            } else if is_seated.unwrap_or(carrier.carrier_id != 0) {
                "a passenger itself"
            } else {
                return game.sit_on(item, carrier).map(Some);
            };
            Err(Status::failed_precondition(format!(
                "carrier_id is {id}, which is {unfit}"
            )))
        })
    }

    fn sit_on(&mut self, asked: &Seating, carrier: &Character) -> Result<CharacterCommand, Status> {
        let offset = no_longer_than("offset", asked.offset, MAX_OFFSET_M)?;
        let level = self.world(WorldId(carrier.world))?;
        let world_ref = WorldRef {
            world: carrier.world,
            level_hash: level.hash(),
        };
        let pose = CarrierPose {
            feet: Vec3::from(carrier.position.unwrap_or_default().to_array()),
            yaw: angle_steps(carrier.yaw_deg.to_radians()),
            radius_m: level
                .tunables(checks::profile(&level, &carrier.profile)?)
                .radius_m,
        };
        let seat = Seat::new(carrier.character_id, offset);
        Ok(CharacterCommand::Sit(seat, world_ref, pose))
    }
}
