//! `Contacts` slides a motion along the surfaces that block it.

use crate::Vec3;
use throng_collision::scalar::max;

/// The most surfaces that one sub-step slides along.
pub(crate) const MAX_CONTACTS: usize = 5;

/// The normals of the surfaces met so far.
#[derive(Clone, Copy, Default)]
pub(crate) struct Contacts {
    /// Has one spare slot, for the ceiling that [`Self::slide_without_climbing`] adds.
    normals: [Vec3; MAX_CONTACTS + 1],
    count: usize,
}

impl Contacts {
    pub(crate) fn push(&mut self, normal: Vec3) {
        self.normals[self.count] = normal;
        self.count += 1;
    }

    /// The motion nearest to `wanted` that enters no surface: along one, along the line where two
    /// meet, or none. It depends on what was wanted and not on earlier slides, so it never points
    /// backward and corners do not shake.
    pub(crate) fn slide(&self, wanted: Vec3) -> Vec3 {
        let normals = &self.normals[..self.count];
        let slack = -1e-12 * wanted.length();
        let is_free = |motion: Vec3| normals.iter().all(|normal| motion.dot(*normal) >= slack);
        if is_free(wanted) {
            return wanted;
        }
        let mut best = Vec3::ZERO;
        let mut consider = |motion: Vec3| {
            if motion.length_squared() > best.length_squared() && is_free(motion) {
                best = motion;
            }
        };
        for (index, &normal) in normals.iter().enumerate() {
            consider(wanted.reject_from_normalized(normal));
            for crease in normals[..index]
                .iter()
                .filter_map(|other| other.cross(normal).try_normalize())
            {
                consider(wanted.project_onto_normalized(crease));
            }
        }
        best
    }

    /// Slides, but rises no more than `wanted` does, so that steep slopes do not turn speed into
    /// height.
    pub(crate) fn slide_without_climbing(&self, wanted: Vec3) -> Vec3 {
        let slid = self.slide(wanted);
        let allowed_rise = max(wanted.y, 0.0);
        if slid.y <= allowed_rise {
            return slid;
        }
        let mut with_ceiling = *self;
        with_ceiling.push(Vec3::NEG_Y);
        let horizontal = with_ceiling.slide(slid);
        horizontal + (slid - horizontal) * (allowed_rise / slid.y)
    }
}
