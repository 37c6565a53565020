//! A bot's part in the `game` scenario.

use crate::backend::VERDICTS;
use crate::tally::Measures;
use throng_client::{Client, Vec3};

const RELOAD_US: u64 = 1_000_000;
/// A shot that has had no verdict for this long is given up.
const PATIENCE_US: u64 = 5_000_000;

#[derive(Default)]
pub(crate) struct Gun {
    fired_at_us: u64,
    awaits_verdict: bool,
}

impl Gun {
    /// Shoots at the nearest character, as it is drawn.
    pub(crate) fn frame(&mut self, now_us: u64, client: &mut Client, measures: &mut Measures) {
        if now_us
            < self.fired_at_us
                + if self.awaits_verdict {
                    PATIENCE_US
                } else {
                    RELOAD_US
                }
        {
            return;
        }
        self.hear(now_us, b"failed", measures);
        let (Some(own), others) = (
            client.drawn_feet(),
            client.proxies().map(|(_, proxy)| proxy.feet()),
        ) else {
            return;
        };
        let Some(target) = others.min_by(|a, b| a.distance(own).total_cmp(&b.distance(own))) else {
            return;
        };
        self.awaits_verdict = client
            .act(format!("[{}, {}]", own + Vec3::Y, target + Vec3::Y).as_bytes())
            .is_ok();
        self.fired_at_us = now_us;
    }

    pub(crate) fn hear(&mut self, now_us: u64, message: &[u8], measures: &mut Measures) {
        if let Some(verdict) = VERDICTS
            .into_iter()
            .find(|verdict| self.awaits_verdict && verdict.as_bytes() == message)
        {
            self.awaits_verdict = false;
            *measures.shots.entry(verdict.into()).or_default() += 1;
            measures
                .shot_ms
                .record(now_us.saturating_sub(self.fired_at_us));
        }
    }
}
