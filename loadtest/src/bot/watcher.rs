//! A watcher compares where it draws other bots with where those have been.

use super::context::BotContext;
use super::passenger::seat_error_m;
use super::position_history::{FAR_PATH_US, NEAR_PATH_US};
use crate::stats::counters::Measurements;
use throng_client::{Client, Proxy, Vec3};

/// Near proxies are measured within this distance of a watcher.
pub(super) const WATCH_M: f64 = 30.0;

pub(super) struct Watcher<'a> {
    pub(super) now_us: u64,
    pub(super) character: u64,
    pub(super) eye: Vec3,
    pub(super) client: &'a Client,
    pub(super) context: &'a BotContext,
}

impl Watcher<'_> {
    pub(super) fn measure(&self, measurements: &mut Measurements) {
        for (character, proxy) in self.client.proxies() {
            if proxy.is_far() {
                self.measure_far(character, proxy, measurements);
            } else {
                self.measure_near(character, proxy, measurements);
            }
        }
    }

    /// How old the pose is from which a proxy is drawn.
    fn age_us(&self, proxy: &Proxy) -> u64 {
        let view_time_us = self.client.view_time_us().unwrap_or_default();
        view_time_us.saturating_sub(proxy.received_time_us())
    }

    fn measure_far(&self, character: u64, proxy: &Proxy, measurements: &mut Measurements) {
        let history = self.context.history(character);
        let history = history.filter(|_| proxy.seat().is_none());
        if let Some((error_m, _)) = history.and_then(|it| it.nearest(proxy.feet(), FAR_PATH_US)) {
            let error_um = (error_m * 1e6) as u64;
            measurements.far_proxy_error_m.record(error_um);
            measurements.far_proxy_age_ms.record(self.age_us(proxy));
        }
    }

    fn measure_near(&self, character: u64, proxy: &Proxy, measurements: &mut Measurements) {
        let tracing = &self.context.tracing;
        let is_watched = proxy.feet().distance(self.eye) <= WATCH_M;
        if !is_watched && tracing.share <= 0.0 {
            return;
        }
        let Some(mut history) = self.context.history(character) else {
            return;
        };
        // A passenger has no path of its own to be compared with.
        if proxy.seat().is_some() {
            if is_watched && let Some(error_m) = seat_error_m(self.client, character) {
                let error_um = (error_m * 1e6) as u64;
                measurements.proxy_seat_error_m.record(error_um);
            }
            return;
        }
        if !history.unseen.is_empty()
            && let Some((_, placed_us)) = history.nearest(proxy.received_feet(), NEAR_PATH_US)
        {
            tracing.seen(
                self.now_us,
                self.character,
                character,
                proxy.received_time_us(),
                placed_us,
                &mut history.unseen,
            );
        }
        if is_watched && let Some((error_m, at_us)) = history.nearest(proxy.feet(), NEAR_PATH_US) {
            let delay_us = self.now_us.saturating_sub(at_us);
            measurements.proxy_error_m.record((error_m * 1e6) as u64);
            measurements.proxy_delay_ms.record(delay_us);
            measurements.proxy_age_ms.record(self.age_us(proxy));
        }
    }
}
