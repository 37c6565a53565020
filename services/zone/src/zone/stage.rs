//! A zone's scene, which is kept up only while a player or a chasing NPC looks at it.

use crate::Terms;
use crate::mirror::{Publication, ground_point};
use std::collections::VecDeque;
use std::sync::Arc;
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
    backlog: VecDeque<(u64, Arc<Publication>)>,
}

impl Stage {
    pub(super) fn new(zone: ZoneId, terms: &Terms) -> Self {
        let reach_m = terms.ghost_reach_m();
        let corner_m = terms.grid().corner(zone).map(|axis| axis - reach_m);
        let scene = Scene::new(corner_m, terms.info.zone_size_m + 2.0 * reach_m, terms.info.view_radius_m);
        Self { zone, scene, watched_at_us: None, backlog: VecDeque::new() }
    }

    pub(super) fn is_watched(&self) -> bool {
        self.watched_at_us.is_some()
    }

    /// Call it once a tick, before the scene is read.
    pub(super) fn attend(&mut self, now_us: u64, terms: &Terms, has_watcher: bool) {
        while self.backlog.pop_front_if(|(at_us, _)| *at_us + BACKLOG_US < now_us).is_some() {}
        if has_watcher {
            self.watched_at_us = Some(now_us);
            std::mem::take(&mut self.backlog).into_iter().for_each(|(at_us, missed)| self.show(at_us, terms, missed));
        } else if self.watched_at_us.is_some_and(|at_us| at_us + LINGER_US < now_us) {
            *self = Self::new(self.zone, terms);
        }
    }

    pub(super) fn show(&mut self, now_us: u64, terms: &Terms, publication: Arc<Publication>) {
        if !self.is_watched() {
            return self.backlog.push_back((now_us, publication));
        }
        let (grid, reach_m, is_own) = (terms.grid(), terms.ghost_reach_m(), publication.source == self.zone);
        for (frame, _) in &publication.frames {
            self.scene.publish(now_us, frame, || is_own || grid.is_near(self.zone, ground_point(&frame.pose), reach_m));
        }
    }
}
