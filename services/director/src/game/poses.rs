//! These functions work out where characters are, or were drawn, from the poses that hosts report.

use std::collections::BTreeMap;
use throng_domain::messages::PoseSample;
use throng_domain::{CharacterId, Epoch, WorldId, WorldTime, micros};
use throng_movement::{Cache, Glider, Vec3, World};
use throng_physics::Placed;
use throng_protocol::{Appearance, MAX_EXTRAPOLATION_US, Pose};

/// A pose that is farther than this from where the one before it was heading marks a teleport.
pub(crate) const MAX_STEP_M: f64 = 5.0;

/// What a client was drawing.
pub(crate) struct View<'a> {
    pub(crate) world: WorldId,
    pub(crate) level: &'a World,
    /// The time of other characters.
    pub(crate) time: WorldTime,
    /// The time of doors and platforms.
    pub(crate) platform_time: WorldTime,
}

pub(crate) struct Seen {
    pub(crate) world: WorldId,
    pub(crate) pose: Pose,
    pub(crate) appearance: Appearance,
}

impl Seen {
    /// None for a character.
    pub(crate) fn placed_body(&self, level: &World) -> Option<Placed> {
        let shape = self.appearance.body?;
        Some(Placed::of(level, &self.pose, Some(shape), self.pose.feet()))
    }

    fn stamp(&self) -> WorldTime {
        WorldTime::from_micros(self.pose.stamp.time_us())
    }
}

struct Published {
    seen: Seen,
    epoch: Epoch,
    published_at: WorldTime,
    is_gone: bool,
}

impl Published {
    /// Clients draw a pose at its stamp, but drop a character as soon as they hear that it has
    /// gone.
    fn shown_at(&self) -> WorldTime {
        if self.is_gone {
            self.published_at
        } else {
            self.seen.stamp()
        }
    }
}

/// Everyone as `view` showed them, or without a view as last published.
pub(crate) fn characters(
    samples: Vec<PoseSample>,
    view: Option<&View>,
) -> BTreeMap<CharacterId, Seen> {
    let mut by_character = BTreeMap::<CharacterId, Vec<Published>>::new();
    for sample in samples {
        let ghost = sample.ghost;
        let pose = Pose::decode(&ghost.pose).ok();
        let Some((pose, appearance)) = pose.zip(Appearance::decode(&ghost.appearance).ok()) else {
            tracing::warn!(
                character = ghost.character.0,
                "a zone host reported a pose that cannot be read"
            );
            continue;
        };
        let seen = Seen {
            world: sample.source.world,
            pose,
            appearance,
        };

        let published = Published {
            seen,
            epoch: ghost.epoch,
            published_at: sample.published_at,
            is_gone: ghost.is_gone,
        };
        by_character
            .entry(ghost.character)
            .or_default()
            .push(published);
    }
    by_character
        .into_iter()
        .filter_map(|(character, all)| Some((character, shown(all, view)?)))
        .collect()
}

fn shown(all: Vec<Published>, view: Option<&View>) -> Option<Seen> {
    let time = view.map_or(WorldTime::NEVER, |view| view.time);
    let (earlier, later): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|published| published.shown_at() <= time);
    if earlier.is_empty() {
        // A host that fails takes its poses with it. The next host's first pose is then the nearest
        // that there is.
        let first = later.into_iter().min_by_key(Published::shown_at)?;
        return (first.epoch.follows_a_zone() && !first.is_gone).then_some(first.seen);
    }
    let before = earlier
        .into_iter()
        .max_by_key(|published| (published.epoch, published.published_at))
        .filter(|published| !published.is_gone)?;
    let mut seen = before.seen;
    if let Some(view) = view {
        let follows = |published: &&Published| {
            !published.is_gone
                && published.seen.world == seen.world
                && published.epoch >= before.epoch
        };
        let after = later
            .iter()
            .filter(follows)
            .min_by_key(|published| published.shown_at());
        let between = after.and_then(|after| view.interpolate(&seen, &after.seen));
        let feet = between.unwrap_or_else(|| view.extrapolate(&seen));
        seen.pose.feet_cm = (feet * 100.0).round().to_array().map(|cm| cm as i32);
    }
    Some(seen)
}

impl View<'_> {
    /// A rider is put on its platform as the client drew that. A query by id also finds characters
    /// of other levels.
    fn feet(&self, seen: &Seen) -> Vec3 {
        if seen.world != self.world {
            return seen.pose.feet();
        }
        seen.pose
            .to_state(self.level, self.platform_time.as_micros())
            .feet
    }

    /// None across a teleport.
    fn interpolate(&self, before: &Seen, after: &Seen) -> Option<Vec3> {
        let gap_us = micros(after.stamp() - before.stamp()) as f64;
        let from = self.feet(before);
        let to = self.feet(after);
        let reach_m = MAX_STEP_M + before.pose.velocity().length() * gap_us / 1e6;
        (from.distance(to) <= reach_m)
            .then(|| from.lerp(to, micros(self.time - before.stamp()) as f64 / gap_us))
    }

    /// Moves the character on against the level, as the client did. On a fast link a shot arrives
    /// before its target's next pose.
    fn extrapolate(&self, seen: &Seen) -> Vec3 {
        if seen.pose.is_at_rest() {
            return self.feet(seen);
        }
        let span_s = micros(self.time - seen.stamp()).min(MAX_EXTRAPOLATION_US) as f64 / 1e6;
        if seen.world != self.world {
            return seen.pose.feet() + seen.pose.velocity() * span_s;
        } else if seen.appearance.body.is_some() {
            return self.feet(seen) + seen.pose.velocity() * span_s;
        }
        let mut state = seen
            .pose
            .to_state(self.level, self.platform_time.as_micros());
        let mut cache = Cache::default();
        let mut glider = Glider::new(self.level, &mut cache, &mut state);
        glider.settle();
        glider.glide(span_s);
        state.feet
    }
}
