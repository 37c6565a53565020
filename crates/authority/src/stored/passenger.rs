//! These functions store and load a passenger's seat, and what it knows of its carrier.

use super::effect::{load_mode, store_mode};
use super::names::NameResolver;
use crate::passenger::{CarrierPose, Passenger};
use throng_domain::WorldTime;
use throng_movement::Names;
use throng_protocol::Seat;
use throng_stored::{self as stored, Unreadable, narrow, required, vector};

pub(super) fn store(seat: Seat, passenger: &Passenger, names: &Names) -> stored::Passenger {
    stored::Passenger {
        carrier: seat.carrier,
        offset_cm: seat.offset_cm.map(i32::from).into(),
        mode_before: Some(store_mode(passenger.mode_before, names)),
        carrier_feet: Some(vector(passenger.carrier.feet)),
        carrier_yaw: passenger.carrier.yaw.into(),
        carrier_radius_m: passenger.carrier.radius_m,
        followed_to_us: passenger.followed_to.as_micros(),
    }
}

pub(super) fn load(
    saved: stored::Passenger,
    resolver: &mut NameResolver,
) -> Result<(Seat, Box<Passenger>), Unreadable> {
    let [x, y, z]: [i32; 3] = narrow(saved.offset_cm)?;
    let seat = Seat {
        carrier: saved.carrier,
        offset_cm: [narrow(x)?, narrow(y)?, narrow(z)?],
    };
    let passenger = Passenger {
        mode_before: load_mode(required(saved.mode_before)?, resolver)?,
        carrier: CarrierPose {
            feet: required(saved.carrier_feet)?.load(),
            yaw: narrow(saved.carrier_yaw)?,
            radius_m: saved.carrier_radius_m,
        },
        followed_to: WorldTime::from_micros(saved.followed_to_us),
    };
    Ok((seat, Box::new(passenger)))
}
