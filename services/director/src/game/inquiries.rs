//! Query and Cast. Hosts say where their characters were, and the geometry is done here.

use super::Game;
use super::checks::{self, at_most, batch, batch_size, number, wrong};
use super::sightings::{self, MAX_STRIDE_M, Seen, View};
use std::collections::BTreeMap;
use std::sync::Arc;
use throng_movement::{Block, Bounds, Capsule, State, Vec3, World, cast};
use throng_protocol::{Appearance, Pose, Visibility};
use throng_rpc::MAIN_WORLD;
use throng_rpc::cluster::{LocateRequest, Sighting};
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{
    self, CastRequest, CastResponse, Hit, QueryRequest, QueryResponse, Rewind, hit,
};
use tonic::Status;

pub(super) const MAX_REWIND_US: u64 = 1_000_000;
/// How far a client's clock may be ahead of this director's.
pub(super) const MAX_LEAD_US: u64 = 100_000;
const MAX_LISTED: usize = 10_000;
const MAX_CAST_M: f64 = 20_000.0;
/// Stands in for a ray.
const NEEDLE_M: f64 = 0.001;

/// A question that needs every host's answer to `locate`.
pub struct Inquiry<T> {
    pub locate: LocateRequest,
    world: Arc<World>,
    /// The time of doors and platforms.
    platform_time_us: u64,
    viewer: u64,
    question: T,
}

pub enum Selection {
    Ids { ids: Vec<u64>, may_skip: bool },
    Sphere(Vec3, f64),
    Block(Block),
}

pub struct Sweep {
    capsule: Capsule,
    feet: Vec3,
    delta: Vec3,
    /// None if it ignores all.
    ignored: Option<Vec<u64>>,
}

impl Game {
    fn inquiry<T>(
        &mut self,
        now_us: u64,
        world: u32,
        rewind: Option<Rewind>,
        bounds: Bounds,
        question: T,
    ) -> Result<Inquiry<T>, Status> {
        let Rewind {
            character_id: viewer,
            view_time_us: time_us,
        } = rewind.unwrap_or_default();
        if rewind.is_some()
            && !(now_us.saturating_sub(MAX_REWIND_US)..=now_us + MAX_LEAD_US).contains(&time_us)
        {
            let age_s = (now_us as f64 - time_us as f64) / 1e6;
            return Err(Status::out_of_range(format!(
                "rewind.view_time_us is {age_s:.3} s old, but must be within the last second"
            )));
        }
        // A request cannot tell world 0 from none, and a client draws no world but its own.
        let viewers_world = self.roll.get(viewer).map(|seated| seated.world);
        let world = viewers_world
            .filter(|_| world == MAIN_WORLD)
            .unwrap_or(world);
        let level = self.world(world)?;
        let sizes = level
            .rules()
            .profiles
            .values()
            .chain([&level.rules().movement])
            .map(|tunables| 2.0 * tunables.half_height_m);
        let bounds = bounds.grown(Vec3::splat(sizes.fold(0.0, f64::max) + MAX_STRIDE_M));
        let [min, max] = [bounds.min, bounds.max]
            .map(|corner| corner.is_finite().then(|| corner.to_array().into()));
        let locate = LocateRequest {
            characters: Vec::from_iter((viewer != 0).then_some(viewer)),
            world,
            min,
            max,
            time_us,
        };
        let platform_time_us = if rewind.is_some() {
            self.views.platform_time_us(viewer, time_us)
        } else {
            now_us
        };
        Ok(Inquiry {
            locate,
            world: level,
            platform_time_us,
            viewer,
            question,
        })
    }

    pub fn query(
        &mut self,
        now_us: u64,
        request: &QueryRequest,
    ) -> Result<Inquiry<Selection>, Status> {
        let (selection, bounds, ids) = match request
            .choice
            .as_ref()
            .ok_or_else(|| wrong("ids, sphere or block", "must be set"))?
        {
            Choice::Ids(v1::CharacterIds { character_ids }) => {
                batch_size("ids.character_ids", character_ids.len())?;
                for (index, &id) in character_ids.iter().enumerate() {
                    self.subject(
                        &format!("ids.character_ids[{index}]"),
                        id,
                        request.skip_missing,
                    )?;
                }
                let may_skip = request.skip_missing || request.rewind.is_some();
                (
                    Selection::Ids {
                        ids: character_ids.clone(),
                        may_skip,
                    },
                    Bounds::default(),
                    &character_ids[..],
                )
            }
            Choice::Sphere(sphere) => {
                let (centre, radius_m) = checks::sphere("sphere", Some(*sphere))?;
                (
                    Selection::Sphere(centre, radius_m),
                    Bounds::around([centre]).grown(Vec3::splat(radius_m)),
                    &[][..],
                )
            }
            Choice::Block(block) => {
                let block =
                    checks::block("block", Some(*block), 2.0 * throng_movement::WORLD_EXTENT_M)?;
                (Selection::Block(block), block.bounds(), &[][..])
            }
        };
        let mut inquiry = self.inquiry(now_us, request.world, request.rewind, bounds, selection)?;
        inquiry.locate.characters.extend(ids);
        Ok(inquiry)
    }

    pub fn cast(
        &mut self,
        now_us: u64,
        request: &CastRequest,
    ) -> Result<Inquiry<Vec<Sweep>>, Status> {
        let sweeps = batch("sweeps", &request.sweeps, |sweep| {
            let (from, to) = (
                checks::point("from", sweep.from)?,
                checks::point("to", sweep.to)?,
            );
            let radius_m = number("radius_m", sweep.radius_m, 0.0..=10.0)?.max(NEEDLE_M);
            let half_height_m =
                (number("height_m", sweep.height_m, 0.0..=40.0)? / 2.0).max(radius_m);
            at_most(
                "ignored_character_ids",
                sweep.ignored_character_ids.len(),
                64,
                "ids",
            )?;
            let ignored = (!sweep.ignores_characters).then(|| sweep.ignored_character_ids.clone());
            Ok(Sweep {
                capsule: Capsule {
                    radius_m,
                    half_height_m,
                },
                feet: from - Vec3::Y * half_height_m,
                delta: to - from,
                ignored,
            })
        })?;
        let length_m: f64 = sweeps.iter().map(|sweep| sweep.delta.length()).sum();
        at_most("sweeps", length_m as usize, MAX_CAST_M as usize, "metres")?;
        let reaches = sweeps
            .iter()
            .filter(|sweep| sweep.ignored.is_some())
            .map(|sweep| sweep.capsule.swept_bounds(sweep.feet, sweep.delta));
        let bounds = Bounds::around(reaches.flat_map(|reach| [reach.min, reach.max]));
        self.inquiry(now_us, request.world, request.rewind, bounds, sweeps)
    }
}

impl<T> Inquiry<T> {
    /// Where everyone was at the time asked for, less those that the viewer could not see.
    fn scene(&self, sightings: Vec<Sighting>) -> BTreeMap<u64, Seen> {
        let LocateRequest { world, time_us, .. } = self.locate;
        let view = View {
            world,
            level: &self.world,
            time_us,
            platform_time_us: self.platform_time_us,
        };
        let mut scene = sightings::characters(sightings, (time_us != 0).then_some(&view));
        if self.viewer != 0 {
            let team = scene
                .remove(&self.viewer)
                .map_or(0, |viewer| viewer.appearance.team);
            scene.retain(|_, seen| {
                seen.appearance
                    .visibility
                    .admits(seen.appearance.team, team)
            });
        }
        scene
    }

    fn capsule(&self, pose: &Pose) -> Capsule {
        self.world.tunables(pose.profile).capsule(pose.is_crouched)
    }
}

impl Inquiry<Selection> {
    pub fn answer(&self, sightings: Vec<Sighting>) -> Result<QueryResponse, Status> {
        let scene = self.scene(sightings);
        let within = |centre: Vec3, touches: &dyn Fn(&Pose) -> bool| {
            let mut found: Vec<_> = scene
                .iter()
                .filter(|(_, seen)| seen.world == self.locate.world && touches(&seen.pose))
                .collect();
            found.sort_by_cached_key(|(_, seen)| seen.pose.feet().distance(centre).to_bits());
            found
        };
        let found = match self.question {
            Selection::Ids { ref ids, may_skip } => {
                if let Some(id) = ids.iter().find(|id| !may_skip && !scene.contains_key(id)) {
                    return Err(Status::unavailable(format!(
                        "character {id} is between two zone hosts"
                    )));
                }
                ids.iter()
                    .filter_map(|id| scene.get_key_value(id))
                    .collect()
            }
            Selection::Sphere(centre, radius_m) => within(centre, &|pose| {
                self.capsule(pose)
                    .touches(pose.feet() - centre, Vec3::ZERO, radius_m)
            }),
            Selection::Block(block) => within(block.centre, &|pose| {
                let mut state = State::dropped_at(pose.feet(), 0);
                (state.profile, state.is_crouched) = (pose.profile, pose.is_crouched);
                block.touches(&self.world, &state)
            }),
        };
        let describe = |&(&id, seen): &(&u64, &Seen)| {
            describe(
                id,
                seen.world,
                &seen.pose,
                seen.appearance.clone(),
                &self.world,
            )
        };
        Ok(QueryResponse {
            characters: found.iter().take(MAX_LISTED).map(describe).collect(),
            is_truncated: found.len() > MAX_LISTED,
            is_partial: false,
        })
    }
}

impl Inquiry<Vec<Sweep>> {
    pub fn answer(&self, sightings: Vec<Sighting>) -> CastResponse {
        let scene = self.scene(sightings);
        CastResponse {
            hits: self
                .question
                .iter()
                .map(|sweep| self.hit(sweep, &scene))
                .collect(),
            is_partial: false,
        }
    }

    fn hit(
        &self,
        &Sweep {
            capsule,
            feet,
            delta,
            ref ignored,
        }: &Sweep,
        scene: &BTreeMap<u64, Seen>,
    ) -> Hit {
        let direction = delta.normalize_or(Vec3::Y);
        let hit = |kind: hit::Kind, distance_m: f64, normal: Option<Vec3>| Hit {
            kind: kind.into(),
            distance_m,
            position: Some(
                (feet + Vec3::Y * capsule.half_height_m + direction * distance_m)
                    .to_array()
                    .into(),
            ),
            normal: normal.map(|normal| normal.to_array().into()),
            ..Hit::default()
        };
        let mut first = cast(&self.world, self.platform_time_us, capsule, feet, delta).map_or(
            hit(hit::Kind::Nothing, delta.length(), None),
            |contact| {
                let kind = if contact.object.is_some() {
                    hit::Kind::Object
                } else {
                    hit::Kind::Level
                };
                Hit {
                    object_id: contact.object.unwrap_or(0).into(),
                    ..hit(kind, contact.distance_m, Some(contact.normal))
                }
            },
        );
        for (&character_id, Seen { world, pose, .. }) in scene {
            let (offset, other) = (pose.feet() - feet, self.capsule(pose));
            let is_near = offset.reject_from_normalized(direction).length()
                <= 2.0 * (capsule.half_height_m + other.half_height_m);
            if is_near
                && *world == self.locate.world
                && ignored
                    .as_ref()
                    .is_some_and(|ignored| !ignored.contains(&character_id))
                && let Some((distance_m, normal)) =
                    capsule.meets(feet, direction, other, pose.feet())
                && distance_m <= first.distance_m
            {
                first = Hit {
                    character_id,
                    ..hit(hit::Kind::Character, distance_m, Some(normal))
                };
            }
        }
        first
    }
}

pub(super) fn describe(
    character_id: u64,
    world: u32,
    pose: &Pose,
    appearance: Appearance,
    level: &World,
) -> v1::Character {
    let profile = pose
        .profile
        .checked_sub(1)
        .and_then(|index| level.rules().profiles.keys().nth(index.into()));
    let visibility = match appearance.visibility {
        Visibility::Everyone => v1::Visibility::Everyone,
        Visibility::Team => v1::Visibility::Team,
        Visibility::Nobody => v1::Visibility::Nobody,
    };
    v1::Character {
        character_id,
        world,
        position: Some(pose.feet().to_array().into()),
        velocity: Some(pose.velocity().to_array().into()),
        yaw_deg: f64::from(pose.yaw) * 360.0 / 256.0,
        mode: pose.mode.label().into(),
        is_crouched: pose.is_crouched,
        profile: profile.cloned().unwrap_or_default(),
        attributes: appearance.attributes,
        visibility: visibility.into(),
        team: appearance.team,
        is_npc: appearance.is_npc,
    }
}
