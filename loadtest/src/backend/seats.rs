//! The backend seats the passengers of the `mounts` scenario, whenever they ask for it.

use super::{Api, BATCH, unless_passing};
use crate::bot::context::BotContext;
use crate::bot::passenger::SEAT_OFFSET;
use std::sync::Arc;
use std::time::Duration;
use throng_rpc::v1::{SeatRequest, Seating};
use tokio::time::sleep;
use tonic::Status;

const PAUSE: Duration = Duration::from_millis(50);

/// A call that fails is not repeated, since a passenger without a seat asks again.
pub(super) async fn seat_passengers(mut api: Api, context: Arc<BotContext>) -> Result<(), Status> {
    loop {
        sleep(PAUSE).await;
        let seating = |(character_id, carrier_id)| Seating {
            character_id,
            carrier_id,
            offset: Some(SEAT_OFFSET.to_array().into()),
        };
        let seatings = Vec::from_iter(context.take_seat_requests().into_iter().map(seating));
        for part in seatings.chunks(BATCH) {
            let request = SeatRequest {
                seatings: part.into(),
                skip_missing: true,
                bots_only: true,
                ..SeatRequest::default()
            };
            unless_passing(api.seat(request).await)?;
        }
    }
}
