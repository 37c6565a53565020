//! In the `game` scenario some bots shoot. A shooter fires, and times the backend's reply.

use crate::stats::counters::{Measurements, SHOT_RESULTS};
use throng_client::{Client, Vec3};

const RELOAD_US: u64 = 1_000_000;
/// A shot that has had no result for this long counts as failed.
const TIMEOUT_US: u64 = 5_000_000;

#[derive(Default)]
pub(crate) struct Shooter {
    fired_at_us: u64,
    awaits_result: bool,
}

impl Shooter {
    /// Shoots at the nearest character that is no body, as it is drawn.
    pub(crate) fn frame(
        &mut self,
        now_us: u64,
        client: &mut Client,
        measurements: &mut Measurements,
    ) {
        let wait_us = if self.awaits_result {
            TIMEOUT_US
        } else {
            RELOAD_US
        };
        if now_us < self.fired_at_us + wait_us {
            return;
        }
        // A shot that still has no result has timed out.
        self.on_message(now_us, b"failed", measurements);
        let Some(own) = client.drawn_feet() else {
            return;
        };
        let others = client
            .proxies()
            .filter(|(_, proxy)| proxy.body().is_none())
            .map(|(_, proxy)| proxy.feet());
        let Some(target) = others.min_by(|a, b| a.distance(own).total_cmp(&b.distance(own))) else {
            return;
        };
        let eye_and_aim = format!("[{}, {}]", own + Vec3::Y, target + Vec3::Y);
        self.awaits_result = client.act(eye_and_aim.as_bytes()).is_ok();
        self.fired_at_us = now_us;
    }

    pub(crate) fn on_message(
        &mut self,
        now_us: u64,
        message: &[u8],
        measurements: &mut Measurements,
    ) {
        if self.awaits_result
            && let Some(result) = SHOT_RESULTS
                .into_iter()
                .find(|result| result.as_bytes() == message)
        {
            self.awaits_result = false;
            *measurements.shots.entry(result.into()).or_default() += 1;
            measurements
                .shot_ms
                .record(now_us.saturating_sub(self.fired_at_us));
        }
    }
}
