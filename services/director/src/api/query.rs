//! `Query` finds characters. Hosts say where their characters were, and the geometry is done here.

use super::bodies::MAX_BODY_M;
use super::checks::{self, batch_size, wrong};
use super::responses;
use crate::game::Game;
use crate::game::poses::{self, MAX_STEP_M, Seen, View};
use crate::game::view_log::rewind_range;
use std::collections::BTreeMap;
use std::sync::Arc;
use throng_domain::messages::{PoseQuery, PoseSample};
use throng_domain::{CharacterId, WorldId, WorldTime};
use throng_movement::{Block, Bounds, Capsule, Quat, State, Vec3, WORLD_EXTENT_M, World};
use throng_physics::{Placed, Shape};
use throng_protocol::Pose;
use throng_rpc::v1::query_request::Choice;
use throng_rpc::v1::{QueryRequest, QueryResponse, Rewind};
use tonic::Status;

const MAX_LISTED: usize = 10_000;

/// A query or a cast that waits for the hosts' answers to `poses`.
pub struct PendingQuery<T> {
    pub poses: PoseQuery,
    pub(super) level: Arc<World>,
    /// The time of doors and platforms.
    pub(super) platform_time: WorldTime,
    /// The character whose view the query rewinds to.
    viewer: Option<CharacterId>,
    includes_spectators: bool,
    pub(super) question: T,
}

pub enum Selection {
    Ids {
        ids: Vec<CharacterId>,
        may_skip: bool,
    },
    Sphere {
        centre: Vec3,
        radius_m: f64,
    },
    Block(Block),
}

impl Game {
    /// Prepares to ask for the characters that may reach into `bounds`.
    pub(super) fn begin_query<T>(
        &mut self,
        now: WorldTime,
        mut world: WorldId,
        rewind: Option<Rewind>,
        bounds: Bounds,
        question: T,
    ) -> Result<PendingQuery<T>, Status> {
        let mut viewer = None;
        let mut view_time = None;
        let mut platform_time = now;
        if let Some(rewind) = rewind {
            let time = WorldTime::from_micros(rewind.view_time_us);
            if !rewind_range(now).contains(&time) {
                let age_s = (now.as_micros() as f64 - time.as_micros() as f64) / 1e6;
                return Err(Status::out_of_range(format!(
                    "rewind.view_time_us is {age_s:.3} s old, but must be within the last second"
                )));
            }
            viewer = (rewind.character_id != 0).then_some(CharacterId(rewind.character_id));
            view_time = (time != WorldTime::ZERO).then_some(time);
            platform_time = viewer.map_or(time, |viewer| self.views.platform_time(viewer, time));
        }
        // A request cannot tell world 0 from none, and a client draws no world but its own.
        if world == WorldId::MAIN
            && let Some(session) = viewer.and_then(|viewer| self.sessions.get(viewer))
        {
            world = session.world;
        }
        let level = self.world(world)?;
        let rules = level.rules();
        let profiles = rules.profiles.values().chain([&rules.movement]);
        let heights_m = profiles.map(|tunables| 2.0 * tunables.half_height_m);
        let longest_m = heights_m.fold(MAX_BODY_M / 2.0, f64::max);
        let bounds = bounds.grown(Vec3::splat(longest_m + MAX_STEP_M));
        let has_area = bounds.min.is_finite() && bounds.max.is_finite();
        let poses = PoseQuery {
            characters: Vec::from_iter(viewer),
            world,
            area: has_area.then(|| [bounds.min.to_array(), bounds.max.to_array()]),
            time: view_time,
            omits_attributes: false,
        };
        Ok(PendingQuery {
            poses,
            level,
            platform_time,
            viewer,
            includes_spectators: false,
            question,
        })
    }

    pub fn query(
        &mut self,
        now: WorldTime,
        request: &QueryRequest,
    ) -> Result<PendingQuery<Selection>, Status> {
        let selection = self.selection(request)?;
        let bounds = match selection {
            Selection::Ids { .. } => Bounds::default(),
            Selection::Sphere { centre, radius_m } => {
                Bounds::around([centre]).grown(Vec3::splat(radius_m))
            }
            Selection::Block(block) => block.bounds(),
        };
        let world = WorldId(request.world);
        let mut query = self.begin_query(now, world, request.rewind, bounds, selection)?;
        query.includes_spectators = request.include_spectators;
        if let Selection::Ids { ids, .. } = &query.question {
            query.includes_spectators = true;
            query.poses.characters.extend(ids);
            query.poses.characters.sort();
        }
        Ok(query)
    }

    fn selection(&self, request: &QueryRequest) -> Result<Selection, Status> {
        match &request.choice {
            None => Err(wrong("ids, sphere or block", "must be set")),
            Some(Choice::Ids(named)) => {
                batch_size("ids.character_ids", named.character_ids.len())?;
                let ids = Vec::from_iter(named.character_ids.iter().copied().map(CharacterId));
                for (index, &id) in ids.iter().enumerate() {
                    let field = format!("ids.character_ids[{index}]");
                    self.find(&field, id, request.skip_missing)?;
                }
                let may_skip = request.skip_missing || request.rewind.is_some();
                Ok(Selection::Ids { ids, may_skip })
            }
            Some(Choice::Sphere(sphere)) => {
                let (centre, radius_m) = checks::sphere("sphere", Some(*sphere))?;
                Ok(Selection::Sphere { centre, radius_m })
            }
            Some(Choice::Block(block)) => {
                checks::block("block", Some(*block), 2.0 * WORLD_EXTENT_M).map(Selection::Block)
            }
        }
    }
}

impl<T> PendingQuery<T> {
    /// Where everyone was at the time asked for, less those that the viewer could not see.
    pub(super) fn scene(&self, samples: Vec<PoseSample>) -> BTreeMap<CharacterId, Seen> {
        let view = self.poses.time.map(|time| View {
            world: self.poses.world,
            level: &self.level,
            time,
            platform_time: self.platform_time,
        });
        let mut scene = poses::characters(samples, view.as_ref());
        if let Some(viewer) = self.viewer {
            let viewer = scene.remove(&viewer);
            let team = viewer.map_or(0, |viewer| viewer.appearance.team);
            scene.retain(|_, seen| seen.appearance.is_visible_to(team));
        }
        if !self.includes_spectators {
            scene.retain(|_, seen| !seen.appearance.is_spectator);
        }
        scene
    }

    pub(super) fn capsule(&self, pose: &Pose) -> Capsule {
        self.level.tunables(pose.profile).capsule(pose.is_crouched)
    }
}

impl PendingQuery<Selection> {
    pub fn answer(&self, samples: Vec<PoseSample>) -> Result<QueryResponse, Status> {
        let scene = self.scene(samples);
        let found = match self.question {
            Selection::Ids { ref ids, may_skip } => {
                if !may_skip && let Some(id) = ids.iter().find(|id| !scene.contains_key(id)) {
                    return Err(Status::unavailable(format!(
                        "character {id} is between two zone hosts"
                    )));
                }
                ids.iter()
                    .filter_map(|id| scene.get_key_value(id))
                    .collect()
            }
            Selection::Sphere { centre, radius_m } => {
                let area = Placed::upright(Shape::Sphere { radius_m }, centre);
                self.nearest_first(&scene, area, |pose| {
                    self.capsule(pose)
                        .touches(pose.feet() - centre, Vec3::ZERO, radius_m)
                })
            }
            Selection::Block(block) => {
                let area = Placed {
                    shape: Shape::Box { size: block.size },
                    centre: block.centre,
                    rotation: Quat::from_rotation_y(block.yaw_rad),
                };
                self.nearest_first(&scene, area, |pose| {
                    let mut state = State::dropped_at(pose.feet(), 0);
                    state.profile = pose.profile;
                    state.is_crouched = pose.is_crouched;
                    block.touches(&self.level, &state)
                })
            }
        };
        let listed = found.iter().take(MAX_LISTED).map(|&(&id, seen)| {
            let appearance = seen.appearance.clone();
            responses::character(id, seen.world, &seen.pose, appearance, &self.level)
        });
        Ok(QueryResponse {
            characters: listed.collect(),
            is_truncated: found.len() > MAX_LISTED,
            is_partial: false,
        })
    }

    /// The bodies that touch `area`, and the characters for which `touches_character` holds.
    fn nearest_first<'a>(
        &self,
        scene: &'a BTreeMap<CharacterId, Seen>,
        area: Placed,
        touches_character: impl Fn(&Pose) -> bool,
    ) -> Vec<(&'a CharacterId, &'a Seen)> {
        let touches = |seen: &Seen| match seen.placed_body(&self.level) {
            Some(body) => body.touches(&area),
            None => touches_character(&seen.pose),
        };
        let mut found: Vec<_> = scene
            .iter()
            .filter(|(_, seen)| seen.world == self.poses.world && touches(seen))
            .collect();
        found.sort_by_cached_key(|(_, seen)| seen.pose.feet().distance(area.centre).to_bits());
        found
    }
}
