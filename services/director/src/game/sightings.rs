//! Where characters are, or were drawn, from the poses that hosts have reported.

use std::collections::BTreeMap;
use throng_movement::{Cache, Glider, Vec3, World};
use throng_ownership::Epoch;
use throng_protocol::{Appearance, MAX_EXTRAPOLATION_US, Pose};
use throng_rpc::cluster::Sighting;

/// A pose that is farther than this from where the one before it was heading is that of a teleport.
pub(super) const MAX_STRIDE_M: f64 = 5.0;

/// What a client was drawing.
pub(super) struct View<'a> {
    pub(super) world: u32,
    pub(super) level: &'a World,
    /// The time of other characters.
    pub(super) time_us: u64,
    /// The time of doors and platforms.
    pub(super) platform_time_us: u64,
}

pub(super) struct Seen {
    pub(super) world: u32,
    pub(super) pose: Pose,
    pub(super) appearance: Appearance,
}

struct Published {
    seen: Seen,
    epoch: Epoch,
    at_us: u64,
    is_gone: bool,
}

impl Published {
    /// Clients draw a pose at its stamp, but drop a character as soon as they hear that it has gone.
    fn shown_at_us(&self) -> u64 {
        if self.is_gone {
            self.at_us
        } else {
            self.seen.pose.stamp.time_us()
        }
    }
}

/// Everyone as `view` showed them, or without one as last published.
pub(super) fn characters(sightings: Vec<Sighting>, view: Option<&View>) -> BTreeMap<u64, Seen> {
    let mut by_character = BTreeMap::<u64, Vec<Published>>::new();
    for Sighting {
        ghost,
        source,
        time_us,
    } in sightings
    {
        let ghost = ghost.unwrap_or_default();
        let (Ok(pose), Ok(appearance)) = (
            Pose::decode(&ghost.pose),
            Appearance::decode(&ghost.appearance),
        ) else {
            tracing::warn!(
                character = ghost.character,
                "a zone host reported a pose that cannot be read"
            );
            continue;
        };
        let seen = Seen {
            world: source.unwrap_or_default().world,
            pose,
            appearance,
        };
        let epoch = ghost.epoch.unwrap_or_default();
        let published = Published {
            seen,
            epoch,
            at_us: time_us,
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
    let time_us = view.map_or(u64::MAX, |view| view.time_us);
    let (earlier, later): (Vec<_>, Vec<_>) = all
        .into_iter()
        .partition(|one| one.shown_at_us() <= time_us);
    if earlier.is_empty() {
        // A host that fails takes its poses with it. The first of the next host is then the nearest that there is.
        let first = later.into_iter().min_by_key(Published::shown_at_us)?;
        return (first.epoch.follows_a_zone() && !first.is_gone).then_some(first.seen);
    }
    let before = earlier
        .into_iter()
        .max_by_key(|one| (one.epoch, one.at_us))
        .filter(|one| !one.is_gone)?;
    let mut seen = before.seen;
    if let Some(view) = view {
        let follows = |one: &&Published| {
            !one.is_gone && one.seen.world == seen.world && one.epoch >= before.epoch
        };
        let after = later
            .iter()
            .filter(follows)
            .min_by_key(|one| one.shown_at_us());
        let between = after.and_then(|after| view.interpolate(&seen, &after.seen));
        let feet = between.unwrap_or_else(|| view.extrapolate(&seen));
        seen.pose.feet_cm = (feet * 100.0).round().to_array().map(|cm| cm as i32);
    }
    Some(seen)
}

impl View<'_> {
    /// With a rider on its platform as that was drawn. A query by id also finds characters of other levels.
    fn feet(&self, seen: &Seen) -> Vec3 {
        if seen.world != self.world {
            return seen.pose.feet();
        }
        seen.pose.to_state(self.level, self.platform_time_us).feet
    }

    /// None across a teleport.
    fn interpolate(&self, before: &Seen, after: &Seen) -> Option<Vec3> {
        let from_us = before.pose.stamp.time_us();
        let gap_us = (after.pose.stamp.time_us() - from_us) as f64;
        let from = self.feet(before);
        let to = self.feet(after);
        let reach_m = MAX_STRIDE_M + before.pose.velocity().length() * gap_us / 1e6;
        (from.distance(to) <= reach_m)
            .then(|| from.lerp(to, (self.time_us - from_us) as f64 / gap_us))
    }

    /// Carries it on against the level, as the client did. On a fast link a shot arrives before its target's next pose.
    fn extrapolate(&self, seen: &Seen) -> Vec3 {
        if seen.pose.is_at_rest() {
            return self.feet(seen);
        }
        let span_s =
            (self.time_us - seen.pose.stamp.time_us()).min(MAX_EXTRAPOLATION_US) as f64 / 1e6;
        if seen.world != self.world {
            return seen.pose.feet() + seen.pose.velocity() * span_s;
        }
        let mut state = seen.pose.to_state(self.level, self.platform_time_us);
        let mut cache = Cache::default();
        let mut glider = Glider::new(self.level, &mut cache, &mut state);
        glider.settle();
        glider.glide(span_s);
        state.feet
    }
}
