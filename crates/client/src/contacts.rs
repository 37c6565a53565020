//! Tells the owner whom it meets in a move, from where the other characters are drawn.

use crate::proxy_table::ProxyTable;
use throng_movement::{ContactSearch, State, World};
use throng_protocol::{Move, ViewLag};

/// The other characters, as the last frame drew them.
pub(crate) struct Others<'a> {
    pub(crate) proxies: &'a ProxyTable,
    pub(crate) own_character: u64,
    /// The view time of that frame.
    pub(crate) view_time_us: u64,
}

impl Others<'_> {
    /// Fills in the contacts of a move that starts from `state`.
    pub(crate) fn meet(&self, world: &World, state: &State, movement: &mut Move) {
        let time_us = movement.world_time_us;
        let duration_us = movement.duration_us;
        let Some(search) =
            ContactSearch::new(world, self.own_character, state, duration_us, time_us)
        else {
            return;
        };
        let others = self.proxies.near().filter_map(|(character, proxy)| {
            proxy.capsule_for_contact(character, world, self.view_time_us, time_us)
        });
        movement.contacts = search.contacts(others);
        movement.view_lag = ViewLag::between(self.view_time_us, time_us);
    }
}
