//! The part of [`Client`] that asks for pages, and shows their characters as far proxies.

use super::Client;
use crate::far::Outlook;
use throng_netcode::Transmit;
use throng_protocol::{Malformed, Stamp};

impl Client {
    /// Changes [`crate::Options::max_visible`], as a game may when its frames are slow.
    pub fn set_max_visible(&mut self, characters: usize) {
        self.options.max_visible = characters;
    }

    /// Asks for pages if that is due, and chooses which of their characters are shown.
    pub(super) fn follow_pages(&mut self, now_us: u64, transmit: &mut Transmit) {
        let (Some(owner), Some(gateway), Some(view_time_us)) = (
            &self.owner,
            &mut self.gateway,
            self.view_clock.view_time_us(),
        ) else {
            return;
        };
        let wanted = self.options.limit_on_visible();
        let world = self.levels.world_ref.world;
        let counts = (self.proxies.near().len(), wanted);
        let request = self
            .pages
            .poll(now_us, world, counts, &mut self.proxies.far);
        if let Some(request) = request
            && !gateway.is_resuming()
            && let Some(connection) = gateway.connection()
        {
            connection.request_pages(now_us, &request, transmit);
        }
        let outlook = Outlook {
            now_us,
            view_time_us,
            own_character: self.character.unwrap_or_default(),
            eye: owner.state().feet,
            radius_m: self.pages.view_radius_m,
            backlog_s: self.pages.backlog_s,
        };
        self.proxies.set_limits(wanted, self.pages.max_visible);
        self.proxies.choose_far(&outlook, &mut self.events);
    }

    pub(super) fn read_pages(&mut self, datagram: &[u8]) -> Result<(), Malformed> {
        let present = Stamp::at(self.view_clock.arrival_time_us());
        let far = &mut self.proxies.far;
        self.pages.receive(datagram, present, far, &mut self.events)
    }

    /// For the end of the session, or of its stay in a world.
    pub(super) fn forget_far_proxies(&mut self) {
        self.pages.close(&mut self.proxies.far);
        self.proxies.far.forget_all(&mut self.events);
    }
}
