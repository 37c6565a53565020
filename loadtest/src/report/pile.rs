//! This file measures how far the bots of the `pile` scenario have spread by the end of a run.

use crate::stats::counters::Track;
use serde::{Deserialize, Serialize};
use throng_movement::Vec3;

/// Both distances are from a bot's feet to those of its nearest neighbour.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Serialize)]
pub(crate) struct Pile {
    pub(crate) least_distance_m: f64,
    pub(crate) median_distance_m: f64,
}

impl Pile {
    /// None unless two or more of the tracks are of a pile.
    pub(super) fn of(tracks: &[Track]) -> Option<Self> {
        let piled = tracks.iter().filter(|track| track.is_piled);
        let mut feet = Vec::from_iter(piled.map(|track| Vec3::from(track.last)));
        if feet.len() < 2 {
            return None;
        }
        feet.sort_by(|a, b| a.x.total_cmp(&b.x));
        let mut distances_m = Vec::from_iter((0..feet.len()).map(|index| {
            let before_m = nearest_m(feet[index], feet[..index].iter().rev());
            before_m.min(nearest_m(feet[index], feet[index + 1..].iter()))
        }));
        distances_m.sort_by(f64::total_cmp);
        Some(Self {
            least_distance_m: distances_m[0],
            median_distance_m: distances_m[distances_m.len() / 2],
        })
    }
}

/// `others` must lead away from `feet` along x.
fn nearest_m<'a>(feet: Vec3, others: impl Iterator<Item = &'a Vec3>) -> f64 {
    let mut least_m = f64::INFINITY;
    for &other in others {
        if (other.x - feet.x).abs() >= least_m {
            break;
        }
        least_m = least_m.min(other.distance(feet));
    }
    least_m
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_piled_bots_count_and_a_neighbour_need_not_be_next_along_x() {
        let track = |x, z, is_piled| Track {
            character: 1,
            first: [0.0; 3],
            last: [x, 0.0, z],
            carrier: None,
            visible: 0,
            is_piled,
        };
        let tracks = [
            track(0.0, 0.0, true),
            track(0.0, 0.1, false),
            track(3.0, 4.0, true),
            track(3.0, 11.0, true),
            track(1.0, 50.0, true),
            track(1.0, 52.0, true),
        ];
        let expected = Pile {
            least_distance_m: 2.0,
            median_distance_m: 5.0,
        };
        assert_eq!(Pile::of(&tracks), Some(expected));
        assert_eq!(Pile::of(&tracks[..2]), None);
    }
}
