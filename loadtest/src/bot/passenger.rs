//! In the `mounts` scenario every second bot is a passenger. It asks the backend for its seat, and
//! it and the watchers measure how far from that seat it is drawn.

use super::context::BotContext;
use crate::stats::counters::Measurements;
use throng_client::{Client, Vec3};

/// Behind the carrier and to one side, so that a wrong yaw shows.
pub(crate) const SEAT_OFFSET: Vec3 = Vec3::new(0.3, 1.0, -0.8);
const ASK_EVERY_US: u64 = 2_000_000;

pub(crate) struct Passenger {
    /// The carrier's index in the whole run.
    carrier_bot: usize,
    ask_at_us: u64,
}

impl Passenger {
    pub(crate) fn new(carrier_bot: usize) -> Self {
        Self {
            carrier_bot,
            ask_at_us: 0,
        }
    }

    pub(super) fn frame(
        &mut self,
        now_us: u64,
        character: u64,
        client: &Client,
        context: &BotContext,
        measurements: &mut Measurements,
    ) {
        if let Some(error_m) = seat_error_m(client, character) {
            measurements.own_seat_error_m.record((error_m * 1e6) as u64);
        }
        if client.seat().is_some() || now_us < self.ask_at_us {
            return;
        }
        let carrier = context.ids.current(self.carrier_bot);
        if context.is_playing(carrier) {
            context.request_seat(character, carrier);
            self.ask_at_us = now_us + ASK_EVERY_US;
        }
    }
}

/// How far from its seat `client` draws a character. None unless it draws it as a passenger, and
/// draws its carrier too.
pub(super) fn seat_error_m(client: &Client, character: u64) -> Option<f64> {
    let passenger = client.pose_of(character)?;
    let carrier = client.pose_of(passenger.carrier?)?;
    let seat = carrier.feet + SEAT_OFFSET.rotate_y(carrier.yaw_rad);
    Some(passenger.feet.distance(seat))
}
