//! A zone's scene, which is kept up only while a player or a chasing NPC looks at it.

use crate::Terms;
use crate::mirror::{Publication, ground_point};
use std::collections::VecDeque;
use std::sync::Arc;
use throng_movement::Bounds;
use throng_ownership::ZoneId;
use throng_replication::Scene;

/// Every character is published within this time.
const BACKLOG_US: u64 = 500_000;
/// The scene is dropped once nobody has looked for this long.
const LINGER_US: u64 = 3_000_000;

pub(super) struct Stage {
    zone: ZoneId,
    pub(super) scene: Scene,
    /// None while the scene is empty, and publications go to the backlog.
    watched_at_us: Option<u64>,
    /// When a watcher in a neighbouring zone was last near it.
    overlooked_at_us: Option<u64>,
    backlog: VecDeque<(u64, Arc<Publication>)>,
}

impl Stage {
    pub(super) fn new(zone: ZoneId, terms: &Terms) -> Self {
        let reach_m = terms.ghost_reach_m();
        let corner_m = terms.grid().corner(zone).map(|axis| axis - reach_m);
        let scene = Scene::new(
            corner_m,
            terms.info.zone_size_m + 2.0 * reach_m,
            terms.info.view_radius_m,
        );
        Self {
            zone,
            scene,
            watched_at_us: None,
            overlooked_at_us: None,
            backlog: VecDeque::new(),
        }
    }

    /// Whether anybody, here or next door, may be looking at the zone's characters.
    pub(super) fn has_audience(&self, now_us: u64) -> bool {
        self.watched_at_us
            .max(self.overlooked_at_us)
            .is_some_and(|at_us| now_us <= at_us + LINGER_US)
    }

    /// Call it once a tick, before the scene is read.
    pub(super) fn attend(&mut self, now_us: u64, terms: &Terms, has_watcher: bool) {
        while self
            .backlog
            .pop_front_if(|(at_us, _)| *at_us + BACKLOG_US < now_us)
            .is_some()
        {}
        if has_watcher {
            self.watched_at_us = Some(now_us);
            std::mem::take(&mut self.backlog)
                .into_iter()
                .for_each(|(at_us, missed)| self.show(at_us, terms, missed));
        } else if self
            .watched_at_us
            .is_some_and(|at_us| at_us + LINGER_US < now_us)
        {
            *self = Self {
                overlooked_at_us: self.overlooked_at_us,
                ..Self::new(self.zone, terms)
            };
        }
    }

    pub(super) fn show(&mut self, now_us: u64, terms: &Terms, publication: Arc<Publication>) {
        let (grid, reach_m, Bounds { min, max }) =
            (terms.grid(), terms.ghost_reach_m(), publication.watchers);
        let [x, z] = grid.corner(self.zone);
        if min.is_finite()
            && grid.is_near(
                self.zone,
                [x.max(min.x).min(max.x), z.max(min.z).min(max.z)],
                reach_m,
            )
        {
            self.overlooked_at_us = self.overlooked_at_us.max(Some(now_us));
        }
        if self.watched_at_us.is_none() {
            return self.backlog.push_back((now_us, publication));
        }
        let is_own = publication.source == self.zone;
        for (frame, _) in &publication.frames {
            self.scene.publish(now_us, frame, || {
                is_own || grid.is_near(self.zone, ground_point(&frame.pose), reach_m)
            });
        }
    }
}
