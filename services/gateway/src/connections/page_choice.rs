//! Chooses the pages that one client gets.

use crate::pages::Pages;
use throng_domain::WorldId;

/// A page is sent from this far beyond the view radius, so that it is there when it is needed.
const APPROACH_M: f64 = 8.0;
/// A page that the client has counts as this much nearer, so that it is not sent again and again.
const HEAD_START_M: f64 = 12.0;
/// Characters leave the chosen pages between two choices.
const SPARE_CHARACTERS: usize = 64;
const MAX_PAGES: usize = 1024;

/// Where a client is, and what it should see.
#[derive(Clone, Copy)]
pub(crate) struct Sight {
    pub(crate) world: WorldId,
    pub(crate) eye: [f64; 3],
    pub(crate) radius_m: f64,
    pub(crate) max_visible: u16,
}

/// The nearest pages, until they are sure to have enough characters in range, or have twice that
/// in all.
pub(super) fn choose_pages(pages: &Pages, sight: Sight, has: impl Fn(u16) -> bool) -> Vec<u16> {
    let reach_m = sight.radius_m + APPROACH_M;
    let mut candidates = Vec::new();
    for number in pages.around(sight.world, sight.eye, reach_m + HEAD_START_M) {
        let (nearest_m, farthest_m) = pages.get(number).distances_m(sight.eye);
        let rank_m = nearest_m - if has(number) { HEAD_START_M } else { 0.0 };
        if rank_m <= reach_m {
            candidates.push((rank_m, number, farthest_m <= sight.radius_m));
        }
    }
    candidates.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    let wanted = usize::from(sight.max_visible) + SPARE_CHARACTERS;
    let mut chosen = Vec::new();
    let (mut in_range, mut in_all) = (0, 0);
    for (_, number, is_wholly_in_range) in candidates.into_iter().take(MAX_PAGES) {
        if in_range >= wanted || in_all >= 2 * wanted {
            break;
        }
        let characters = pages.get(number).characters;
        in_all += characters;
        in_range += if is_wholly_in_range { characters } else { 0 };
        chosen.push(number);
    }
    chosen
}
