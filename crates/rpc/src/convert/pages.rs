//! Converts the pages that a zone host sends to a gateway.

use super::fields::or_default;
use crate::generated::cluster::v1 as wire;
use throng_domain::messages::PageEdition;

impl From<PageEdition> for wire::PageEdition {
    fn from(page: PageEdition) -> Self {
        let [cell_x, cell_z] = page.cell;
        let [min, max] = page.bounds.map(|corner| Some(corner.into()));
        Self {
            zone: Some(page.zone.into()),
            serial: page.serial,
            edition: page.edition,
            cell_x,
            cell_z,
            min,
            max,
            characters: page.characters,
            roster: page.roster,
            poses: page.poses,
            roster_changes: page.roster_changes,
            pose_changes: page.pose_changes,
        }
    }
}

impl From<wire::PageEdition> for PageEdition {
    fn from(message: wire::PageEdition) -> Self {
        Self {
            zone: or_default(message.zone),
            serial: message.serial,
            edition: message.edition,
            cell: [message.cell_x, message.cell_z],
            bounds: [message.min, message.max].map(|corner| corner.unwrap_or_default().to_array()),
            characters: message.characters,
            roster: message.roster,
            poses: message.poses,
            roster_changes: message.roster_changes,
            pose_changes: message.pose_changes,
        }
    }
}
