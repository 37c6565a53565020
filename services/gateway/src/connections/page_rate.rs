//! `PageRate` is the congestion control of one client's pages. It backs off as soon as snapshots
//! are delayed or pages are lost, so that the link's room goes to snapshots first.

use throng_domain::{Duration, WorldTime};

const MIN_BYTES_PER_S: f64 = 2000.0;
const FIRST_BYTES_PER_S: f64 = 8000.0;
/// Three datagrams after each snapshot, at the usual tick rate.
const MAX_BYTES_PER_S: f64 = 70_000.0;
/// What each report without congestion multiplies the rate by: until the first congestion, near the
/// rate at which the last began, and once the link has carried so many times that.
const SLOW_START_GROWTH: f64 = 1.5;
const WARY_GROWTH: f64 = 1.05;
const RECOVERED_GROWTH: f64 = 1.15;
const RECOVERED: f64 = 1.5;
const BACKOFF: f64 = 0.7;
/// A backoff begins with a pause, in which the queue drains.
const DRAIN_S: f64 = 0.3;
/// One episode of congestion shows in several reports.
const BACKOFF_INTERVAL: Duration = Duration::from_millis(400);
/// A snapshot that takes this much longer than the quickest has waited in a queue.
const MAX_QUEUE_MS: f64 = 40.0;
/// So many times the jitter is tolerated besides, which is averaged with this weight for each report.
const JITTER_ALLOWANCE: f64 = 3.0;
const JITTER_WEIGHT: f64 = 0.1;
/// Less loss than this is taken to be the link's own.
const MAX_LOSS: f64 = 0.12;
/// Each datagram's share of the mean loss.
const LOSS_WEIGHT: f64 = 1.0 / 48.0;
/// A late snapshot makes up for no more than this.
const MAX_BURST: Duration = Duration::from_millis(110);

pub(super) struct PageRate {
    bytes_per_s: f64,
    budget_bytes: f64,
    filled_at: WorldTime,
    /// What has been sent in about the last second.
    recent_bytes: f64,
    /// Pages have had to wait since the last report.
    was_limited: bool,
    backed_off_at: WorldTime,
    congested_bytes_per_s: Option<f64>,
    delay: Delay,
    loss: f64,
}

impl Default for PageRate {
    fn default() -> Self {
        Self {
            bytes_per_s: FIRST_BYTES_PER_S,
            budget_bytes: 0.0,
            filled_at: WorldTime::ZERO,
            recent_bytes: 0.0,
            was_limited: false,
            backed_off_at: WorldTime::ZERO,
            congested_bytes_per_s: None,
            delay: Delay::default(),
            loss: 0.0,
        }
    }
}

impl PageRate {
    /// Call it before each burst.
    pub(super) fn refill(&mut self, now: WorldTime) {
        let elapsed_s = (now - self.filled_at).min(MAX_BURST).as_secs_f64();
        self.filled_at = now;
        self.budget_bytes = self.budget_bytes.min(0.0) + self.bytes_per_s * elapsed_s;
        self.recent_bytes *= 1.0 - elapsed_s;
    }

    /// Whether another datagram, which is waiting, may go.
    pub(super) fn allows_datagram(&mut self) -> bool {
        self.was_limited |= self.budget_bytes <= 0.0;
        self.budget_bytes > 0.0
    }

    pub(super) fn spend(&mut self, bytes: usize) {
        self.budget_bytes -= bytes as f64;
        self.recent_bytes += bytes as f64;
    }

    pub(super) fn count_datagram(&mut self, has_arrived: bool) {
        self.loss += (f64::from(!has_arrived) - self.loss) * LOSS_WEIGHT;
    }

    /// Takes a client's report, after the datagrams that it acknowledges have been counted.
    pub(super) fn adjust(&mut self, now: WorldTime, delay_ms: u16) {
        let queue = self.delay.judge(delay_ms);
        if queue == Queue::None && self.loss <= MAX_LOSS {
            if std::mem::take(&mut self.was_limited) {
                self.bytes_per_s *= match self.congested_bytes_per_s {
                    None => SLOW_START_GROWTH,
                    Some(then) if self.bytes_per_s < RECOVERED * then => WARY_GROWTH,
                    Some(_) => RECOVERED_GROWTH,
                };
            }
        } else if (queue == Queue::Standing || self.loss > MAX_LOSS)
            && now >= self.backed_off_at + BACKOFF_INTERVAL
        {
            self.backed_off_at = now;
            let sent_bytes_per_s = self.bytes_per_s.min(self.recent_bytes);
            self.congested_bytes_per_s = Some(sent_bytes_per_s);
            self.bytes_per_s = BACKOFF * sent_bytes_per_s;
            self.budget_bytes -= self.bytes_per_s * DRAIN_S;
            // Few datagrams follow, so the old loss would be remembered for too long.
            self.loss = self.loss.min(MAX_LOSS * BACKOFF);
        }
        self.bytes_per_s = self.bytes_per_s.clamp(MIN_BYTES_PER_S, MAX_BYTES_PER_S);
    }
}

#[derive(PartialEq, Eq)]
enum Queue {
    None,
    Draining,
    Standing,
}

/// Tells a queue from a link's own delay and jitter.
#[derive(Default)]
struct Delay {
    /// That of a snapshot that meets no queue, as the client reports delays.
    base_ms: Option<u16>,
    last_ms: u16,
    /// The mean fall from one report to the next.
    jitter_ms: f64,
}

impl Delay {
    fn judge(&mut self, delay_ms: u16) -> Queue {
        let base_ms = self.base_ms.unwrap_or(delay_ms);
        let last_ms = self.base_ms.map_or(delay_ms, |_| self.last_ms);
        let queue_ms = delay_ms.wrapping_sub(base_ms).cast_signed();
        // The base creeps up, since clocks drift and routes change. A queue drains far faster.
        let creep_ms = 1 + queue_ms / 32;
        self.base_ms = Some(base_ms.wrapping_add_signed(queue_ms.min(creep_ms)));
        self.last_ms = delay_ms;
        let fall_ms = last_ms.wrapping_sub(delay_ms).cast_signed();
        let fall_ms = f64::from(fall_ms).clamp(0.0, MAX_QUEUE_MS);
        self.jitter_ms += (fall_ms - self.jitter_ms) * JITTER_WEIGHT;
        if f64::from(queue_ms) <= MAX_QUEUE_MS + JITTER_ALLOWANCE * self.jitter_ms {
            Queue::None
        } else if fall_ms > creep_ms.into() {
            Queue::Draining
        } else {
            Queue::Standing
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Sends as fast as it may for 200 ms before each report. Returns the rate at the end.
    fn run(reports: impl IntoIterator<Item = (u16, bool)>) -> f64 {
        let mut rate = PageRate::default();
        let mut now = WorldTime::from_unix_secs(1_800_000_000);
        for (delay_ms, has_arrived) in reports {
            for _ in 0..4 {
                now += Duration::from_millis(50);
                rate.refill(now);
                while rate.allows_datagram() {
                    rate.spend(1000);
                    rate.count_datagram(has_arrived);
                }
            }
            rate.adjust(now, delay_ms);
        }
        rate.bytes_per_s
    }

    #[test]
    fn a_clear_link_reaches_the_full_rate_whatever_the_clients_clock_says() {
        assert_eq!(run([(65_530, true), (4, true)]), 8000.0 * 1.5 * 1.5);
        assert_eq!(run([(123, true); 6]), MAX_BYTES_PER_S);
    }

    #[test]
    fn a_growing_queue_or_heavy_loss_brings_the_rate_down_to_the_least() {
        for (growth_ms, has_arrived) in [(100, true), (0, false)] {
            let clear = [(10, true); 10].into_iter();
            let reports = clear.chain((0..30).map(|nth| (10 + growth_ms * nth, has_arrived)));
            assert!(run(reports) < 1.5 * MIN_BYTES_PER_S);
        }
    }

    #[test]
    fn a_route_that_has_become_longer_for_good_gets_the_full_rate_back() {
        let reports = [[(10, true); 10].as_slice(), &[(200, true); 120]].concat();
        assert_eq!(run(reports), MAX_BYTES_PER_S);
    }
}
