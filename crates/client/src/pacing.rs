//! Decides when the client sends its next packet of moves.

use crate::Options;
use throng_movement::Network;
use throng_protocol::is_sampled;

/// A frame that comes this early for a send still sends, so that frames at the send rate all do.
const SEND_SLACK_US: u64 = 2_000;

#[derive(Default)]
pub(crate) struct Pacing {
    /// When the last packet was due, which may be a little before or after it went.
    sent_at_us: u64,
    interval_us: u64,
    packets: u32,
}

impl Pacing {
    /// `has_moved` says that the character has moved or turned since the last packet.
    pub(crate) fn set_interval(
        &mut self,
        network: &Network,
        options: &Options,
        has_moved: bool,
        visible: usize,
    ) {
        let is_throttled = (1..visible).contains(&(network.throttle_over_characters as usize))
            || options
                .link_bytes_per_s
                .is_some_and(|rate| (1..=network.throttle_at_bytes_per_s).contains(&rate));
        let usual_us = if has_moved {
            network.send_interval_us
        } else {
            network.stationary_send_interval_us
        };
        let interval_us = if is_throttled {
            usual_us.max(network.throttled_send_interval_us)
        } else {
            usual_us
        };
        self.interval_us = interval_us.into();
    }

    pub(crate) fn is_due(&self, now_us: u64) -> bool {
        now_us + SEND_SLACK_US >= self.sent_at_us + self.interval_us
    }

    pub(crate) fn record_send(&mut self, now_us: u64) {
        // Keeping to the schedule holds the mean rate when frames do not divide the interval.
        let earliest_us = now_us.saturating_sub(self.interval_us / 2);
        self.sent_at_us = (self.sent_at_us + self.interval_us).clamp(earliest_us, now_us);
        self.packets = self.packets.wrapping_add(1);
    }

    /// Whether the options that simulate loss drop the packet that was just recorded.
    pub(crate) fn drops_for_testing(&self, now_us: u64, options: &Options) -> bool {
        let packet_or_burst = now_us
            .checked_div(options.dropped_move_burst_us)
            .map_or(self.packets, |burst| burst as u32);
        is_sampled(packet_or_burst, options.dropped_move_share)
    }
}
