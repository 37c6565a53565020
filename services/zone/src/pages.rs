//! The page stage: packs the zone's own characters into pages, for the gateways of those players
//! who may see more characters than snapshots hold.

use crate::state::ZoneState;
use crate::state::publication::Publication;
use std::sync::Arc;
use throng_domain::{Duration, WorldTime};
use throng_replication::Pager;

/// A gateway gets pages for this long after its last player nearby, which outlasts a failover.
const LINGER: Duration = Duration::from_secs(3);

/// Notes the gateways of the players in `publications`, in each tick that makes an edition.
pub(crate) fn note_viewers(
    zone: &mut ZoneState,
    now: WorldTime,
    publications: &[Arc<Publication>],
) {
    let Some(pages) = zone.pages.as_mut().filter(|pages| now >= pages.due_at) else {
        return;
    };
    let with_observers = publications
        .iter()
        .filter(|it| zone.scene.is_within_sight_of(it.observers));
    for packed in with_observers.flat_map(|publication| publication.packed_poses()) {
        let gateway = packed.epoch.gateway;
        if pages.gateways.get(&gateway) != Some(&now)
            && !packed.appearance_without_attributes().is_npc
        {
            pages.gateways.insert(gateway, now);
        }
    }
}

pub(crate) fn write_pages(zone: &mut ZoneState, now: WorldTime, own: &Arc<Publication>) {
    note_viewers(zone, now, std::slice::from_ref(own));
    let Some(pages) = &mut zone.pages else {
        return;
    };
    let is_due = now >= pages.due_at;
    if is_due {
        // All zones do so at the same moments, which fills the gateways' datagrams.
        pages.due_at = now.next_multiple_of(Pager::PERIOD);
        pages.gateways.retain(|_, seen_at| now < *seen_at + LINGER);
    }
    if pages.gateways.is_empty() {
        pages.pager = None;
        return;
    }
    let tick_hz = zone.settings.layout.tick_hz;
    let pager = pages
        .pager
        .get_or_insert_with(|| Pager::new(zone.id, tick_hz));
    for packed in own.packed_poses() {
        pager.publish(now, zone.ticks, packed);
    }
    if is_due {
        // A zone with no observer of its own keeps no scene.
        let crowd = Some(zone.scene.get().characters()).filter(|&count| count > 0);
        let editions = pager.make_editions(now, zone.ticks, crowd);
        for &gateway in pages.gateways.keys() {
            let batch = zone.pending.replies.for_gateway(gateway);
            batch.pages.extend_from_slice(&editions);
        }
    }
}
