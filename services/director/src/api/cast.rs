//! `Cast` sweeps rays and capsules through a world, and finds what each hits first.

use super::checks::{self, at_most, batch, number};
use super::query::PendingQuery;
use crate::game::Game;
use crate::game::poses::Seen;
use std::collections::BTreeMap;
use throng_domain::messages::PoseSample;
use throng_domain::{CharacterId, WorldId, WorldTime};
use throng_movement::{Bounds, Capsule, Vec3, cast};
use throng_physics::{Placed, Shape};
use throng_protocol::BodyShape;
use throng_rpc::v1::hit::Kind;
use throng_rpc::v1::{self, CastRequest, CastResponse, Hit};
use tonic::Status;

const MAX_CAST_M: f64 = 20_000.0;
/// A ray is cast as a sphere of this radius.
const RAY_RADIUS_M: f64 = 0.001;

pub struct Sweep {
    capsule: Capsule,
    feet: Vec3,
    delta: Vec3,
    /// The characters that the sweep passes through. None if it passes through all.
    ignored: Option<Vec<CharacterId>>,
}

fn sweep(asked: &v1::Sweep) -> Result<Sweep, Status> {
    let from = checks::point("from", asked.from)?;
    let to = checks::point("to", asked.to)?;
    let radius_m = number("radius_m", asked.radius_m, 0.0..=10.0)?.max(RAY_RADIUS_M);
    let half_height_m = (number("height_m", asked.height_m, 0.0..=40.0)? / 2.0).max(radius_m);
    let ignored = asked.ignored_character_ids.iter().copied().map(CharacterId);
    at_most("ignored_character_ids", ignored.len(), 64, "ids")?;
    Ok(Sweep {
        capsule: Capsule {
            radius_m,
            half_height_m,
        },
        feet: from - Vec3::Y * half_height_m,
        delta: to - from,
        ignored: (!asked.ignores_characters).then(|| ignored.collect()),
    })
}

impl Game {
    pub fn cast(
        &mut self,
        now: WorldTime,
        request: &CastRequest,
    ) -> Result<PendingQuery<Vec<Sweep>>, Status> {
        let sweeps = batch("sweeps", &request.sweeps, sweep)?;
        let length_m: f64 = sweeps.iter().map(|sweep| sweep.delta.length()).sum();
        at_most("sweeps", length_m as usize, MAX_CAST_M as usize, "metres")?;
        let reaches = sweeps
            .iter()
            .filter(|sweep| sweep.ignored.is_some())
            .map(|sweep| sweep.capsule.swept_bounds(sweep.feet, sweep.delta));
        let bounds = Bounds::around(reaches.flat_map(|reach| [reach.min, reach.max]));
        let world = WorldId(request.world);
        let mut query = self.begin_query(now, world, request.rewind, bounds, sweeps)?;
        query.poses.omits_attributes = true;
        Ok(query)
    }
}

impl PendingQuery<Vec<Sweep>> {
    pub fn answer(&self, samples: Vec<PoseSample>) -> CastResponse {
        let scene = self.scene(samples);
        let hits = self
            .question
            .iter()
            .map(|sweep| self.first_hit(sweep, &scene));
        CastResponse {
            hits: hits.collect(),
            is_partial: false,
        }
    }

    fn first_hit(&self, sweep: &Sweep, scene: &BTreeMap<CharacterId, Seen>) -> Hit {
        let Sweep {
            capsule,
            feet,
            delta,
            ..
        } = *sweep;
        let direction = delta.normalize_or(Vec3::Y);
        let hit = |kind: Kind, distance_m: f64, normal: Option<Vec3>| {
            let centre = feet + Vec3::Y * capsule.half_height_m + direction * distance_m;
            Hit {
                kind: kind.into(),
                distance_m,
                position: Some(centre.to_array().into()),
                normal: normal.map(|normal| normal.to_array().into()),
                ..Hit::default()
            }
        };
        let time_us = self.platform_time.as_micros();
        let mut first = match cast(&self.level, time_us, capsule, feet, delta) {
            None => hit(Kind::Nothing, delta.length(), None),
            Some(contact) => match contact.object {
                None => hit(Kind::Level, contact.distance_m, Some(contact.normal)),
                Some(object) => Hit {
                    object_id: object,
                    ..hit(Kind::Object, contact.distance_m, Some(contact.normal))
                },
            },
        };
        let Some(ignored) = &sweep.ignored else {
            return first;
        };
        let swept = Placed::upright(
            Shape::Capsule(capsule),
            feet + Vec3::Y * capsule.half_height_m,
        );
        for (character, seen) in scene {
            let position = seen.pose.feet();
            let other = self.capsule(&seen.pose);
            let body = seen.appearance.body;
            let other_m = body.map_or(other.half_height_m, BodyShape::outer_radius_m);
            let is_near = (position - feet).reject_from_normalized(direction).length()
                <= 2.0 * (capsule.half_height_m + other_m);
            let meeting = || match seen.placed_body(&self.level) {
                Some(body) => swept.meets(direction, &body),
                None => capsule.meets(feet, direction, other, position),
            };
            if is_near
                && seen.world == self.poses.world
                && !ignored.contains(character)
                && let Some((distance_m, normal)) = meeting()
                && distance_m <= first.distance_m
            {
                first = Hit {
                    character_id: character.0,
                    is_body: body.is_some(),
                    ..hit(Kind::Character, distance_m, Some(normal))
                };
            }
        }
        first
    }
}
