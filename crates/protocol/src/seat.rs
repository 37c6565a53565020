//! A `Seat` says where on its carrier a passenger is.

use crate::codec::{dequantise, quantise};
use serde::{Deserialize, Serialize};
use throng_movement::{PlatformPose, Vec3};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seat {
    pub carrier: u64,
    /// From the carrier's feet to the passenger's, with +Z ahead of the carrier.
    pub offset_cm: [i16; 3],
}

impl Seat {
    pub fn new(carrier: u64, offset: Vec3) -> Self {
        Self {
            carrier,
            offset_cm: quantise(offset, 1e2).map(|cm| cm as i16),
        }
    }

    pub fn offset(self) -> Vec3 {
        dequantise(self.offset_cm.map(i32::from), 1e2)
    }

    /// Where the passenger's feet are.
    pub fn feet(self, carrier_feet: Vec3, carrier_yaw_rad: f64) -> Vec3 {
        PlatformPose::new(carrier_feet, carrier_yaw_rad).to_world(self.offset())
    }
}
