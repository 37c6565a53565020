//! A `PagePose` places a character in a page's cell, in six bytes as a rule.

use crate::codec::{Malformed, put, quantise, take};
use crate::{Orientation, Pose, Stamp};
use serde::{Deserialize, Serialize};
use std::f64::consts::TAU;
use throng_movement::{Mode, Vec3};
use throng_netcode::{CELL_M, CELL_MARGIN_M};

/// A page names each of its characters by a slot of six bits.
pub const PAGE_SLOTS: usize = 64;
/// A far character is extrapolated at most this long past its last pose.
pub const MAX_FAR_EXTRAPOLATION_S: f64 = 4.0;

/// A cell is half as high as it is wide, since an error in height shows more.
const SCALE: Vec3 = Vec3::new(1.0, 0.5, 1.0);
const STEP_M: f64 = (CELL_M + 2.0 * CELL_MARGIN_M) / 256.0;
const FINE_STEP_M_S: f64 = 1.0 / 16.0;
/// A speed has this many fine steps, and then coarse ones of this size.
const GROUND_STEPS: (f64, f64) = (128.0, 0.5);
const VERTICAL_STEPS: (f64, f64) = (64.0, 0.75);
/// A character that faces within this many 256ths of a turn of its way is drawn facing that.
const YAW_TOLERANCE: u8 = 4;

const HAS_YAW: u8 = 1 << 6;
const HAS_POSTURE: u8 = 1 << 7;

/// A box of the world, by its indices along the axes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Cell(pub [i16; 3]);

impl Cell {
    /// Cells are centred on height zero, so that level ground there is not split between two.
    pub fn at(feet: Vec3) -> Self {
        let cells = feet / SCALE / CELL_M + Vec3::Y / 2.0;
        Self(cells.floor().to_array().map(|index| index as i16))
    }

    fn steps_to(self, feet: Vec3) -> Vec3 {
        ((feet / SCALE - self.origin()) / STEP_M).round()
    }

    /// The least corner of the cell with its margin, before scaling.
    fn origin(self) -> Vec3 {
        (Vec3::from(self.0.map(f64::from)) - Vec3::Y / 2.0) * CELL_M - CELL_MARGIN_M
    }

    /// Whether `feet` are in the cell or its margin.
    pub fn holds(self, feet: Vec3) -> bool {
        let steps = self.steps_to(feet);
        steps.min_element() >= 0.0 && steps.max_element() <= 255.0
    }
}

/// All that is sent only of a character that does not walk upright on fixed ground.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Posture {
    pub mode: Mode,
    pub is_crouched: bool,
    /// It stands still on a platform, whose velocity it has.
    pub is_carried: bool,
    pub orientation: Option<Orientation>,
}

impl Posture {
    const WALKING: Self = Self {
        mode: Mode::Walking,
        is_crouched: false,
        is_carried: false,
        orientation: None,
    };

    pub fn of(pose: &Pose) -> Self {
        Self {
            mode: pose.mode,
            is_crouched: pose.is_crouched,
            is_carried: pose.base.is_some() && pose.is_at_rest(),
            orientation: pose.orientation,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PagePose {
    place: [u8; 3],
    /// The direction of its velocity along the ground, in 256ths of a turn.
    heading: u8,
    ground_speed: u8,
    vertical_speed: i8,
    pub yaw: u8,
    pub posture: Posture,
}

fn steps_of(speed_m_s: f64, (fine_steps, coarse_m_s): (f64, f64)) -> f64 {
    let fine_m_s = speed_m_s.abs().min(fine_steps * FINE_STEP_M_S);
    let steps = fine_m_s / FINE_STEP_M_S + (speed_m_s.abs() - fine_m_s) / coarse_m_s;
    steps.round().copysign(speed_m_s)
}

fn speed_m_s(steps: f64, (fine_steps, coarse_m_s): (f64, f64)) -> f64 {
    let fine = steps.abs().min(fine_steps);
    (fine * FINE_STEP_M_S + (steps.abs() - fine) * coarse_m_s).copysign(steps)
}

impl PagePose {
    /// `velocity` is in world space.
    pub fn new(cell: Cell, feet: Vec3, velocity: Vec3, yaw: u8, posture: Posture) -> Self {
        let ground_speed = steps_of(velocity.with_y(0.0).length(), GROUND_STEPS) as u8;
        let heading = match ground_speed {
            0 => yaw,
            _ => (velocity.x.atan2(velocity.z) / TAU * 256.0).round() as i32 as u8,
        };
        let faces_its_way = yaw.wrapping_sub(heading).cast_signed().unsigned_abs() <= YAW_TOLERANCE;
        Self {
            place: cell.steps_to(feet).to_array().map(|steps| steps as u8),
            heading,
            ground_speed,
            vertical_speed: steps_of(velocity.y, VERTICAL_STEPS) as i8,
            yaw: if faces_its_way { heading } else { yaw },
            posture,
        }
    }

    pub fn feet(&self, cell: Cell) -> Vec3 {
        (cell.origin() + Vec3::from(self.place.map(f64::from)) * STEP_M) * SCALE
    }

    pub fn velocity(&self) -> Vec3 {
        let (sin, cos) = (f64::from(self.heading) / 256.0 * TAU).sin_cos();
        let ground_m_s = speed_m_s(self.ground_speed.into(), GROUND_STEPS);
        let vertical_m_s = speed_m_s(self.vertical_speed.into(), VERTICAL_STEPS);
        Vec3::new(sin * ground_m_s, vertical_m_s, cos * ground_m_s)
    }

    /// With profile 0, since the roster has that.
    pub fn to_pose(&self, cell: Cell, stamp: Stamp) -> Pose {
        Pose {
            stamp,
            feet_cm: quantise(self.feet(cell), 1e2),
            velocity_cm_s: quantise(self.velocity(), 1e2),
            yaw: self.yaw,
            mode: self.posture.mode,
            is_crouched: self.posture.is_crouched,
            orientation: self.posture.orientation,
            ..Pose::default()
        }
    }

    /// What it takes in a list of poses, with its slot.
    pub fn bytes(&self) -> usize {
        let posture_bytes = match self.posture {
            Posture::WALKING => 0,
            posture => postcard::experimental::serialized_size(&posture).unwrap_or_default(),
        };
        7 + usize::from(self.yaw != self.heading) + posture_bytes
    }

    fn append_to(&self, slot: u8, out: &mut Vec<u8>) {
        let start = out.len();
        out.push(slot);
        out.extend(self.place);
        out.extend([self.heading, self.ground_speed]);
        out.push(self.vertical_speed.cast_unsigned());
        if self.yaw != self.heading {
            out[start] |= HAS_YAW;
            out.push(self.yaw);
        }
        if self.posture != Posture::WALKING {
            out[start] |= HAS_POSTURE;
            put(out, &self.posture);
        }
    }

    fn take(input: &mut &[u8]) -> Result<(u8, Self), Malformed> {
        let (tag, place, heading, ground_speed, vertical_speed): (u8, _, _, _, _) = take(input)?;
        let yaw = (tag & HAS_YAW != 0).then(|| take(input)).transpose()?;
        let posture = (tag & HAS_POSTURE != 0).then(|| take(input)).transpose()?;
        let pose = Self {
            place,
            heading,
            ground_speed,
            vertical_speed,
            yaw: yaw.unwrap_or(heading),
            posture: posture.unwrap_or(Posture::WALKING),
        };
        Ok((tag % PAGE_SLOTS as u8, pose))
    }
}

/// One slot's pose at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotPose {
    pub slot: u8,
    pub stamp: Stamp,
    pub pose: PagePose,
}

/// Writes each run of poses that have one stamp as a group. There are [`PAGE_SLOTS`] at most.
pub fn write_page_poses(poses: &[SlotPose]) -> Vec<u8> {
    let mut out = Vec::new();
    for group in poses.chunk_by(|a, b| a.stamp == b.stamp) {
        out.extend((group[0].stamp.0 as u16).to_le_bytes());
        out.push(group.len() as u8);
        for next in group {
            next.pose.append_to(next.slot, &mut out);
        }
    }
    out
}

/// `present` is within two minutes of the poses' stamps.
pub fn read_page_poses(mut bytes: &[u8], present: Stamp) -> Result<Vec<SlotPose>, Malformed> {
    let mut poses = Vec::with_capacity(bytes.len() / 7);
    while !bytes.is_empty() {
        let (low_bits, count): ([u8; 2], u8) = take(&mut bytes)?;
        let later = u16::from_le_bytes(low_bits).wrapping_sub(present.0 as u16);
        let stamp = Stamp(present.0.saturating_add_signed(later.cast_signed().into()));
        for _ in 0..count {
            let (slot, pose) = PagePose::take(&mut bytes)?;
            poses.push(SlotPose { slot, stamp, pose });
        }
    }
    Ok(poses)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_holds_its_margin_and_places_to_half_a_step() {
        let cell = Cell::at(Vec3::new(-1.0, -11.0, 50.0));
        assert_eq!(cell, Cell([-1, 0, 1]));
        assert!(cell.holds(Vec3::new(-56.0, -16.0, 40.0)));
        assert!(cell.holds(Vec3::new(7.8, 15.9, 103.8)));
        assert!(!cell.holds(Vec3::new(7.9, 0.0, 50.0)));
        assert!(!cell.holds(Vec3::new(0.0, -16.1, 50.0)));
        let feet = Vec3::new(-3.37, 1.19, 77.61);
        let pose = PagePose::new(cell, feet, Vec3::ZERO, 0, Posture::WALKING);
        assert_eq!(pose.feet(cell), Vec3::new(-3.25, 1.25, 77.5));
    }

    #[test]
    fn speeds_are_fine_for_walkers_and_reach_those_of_falls() {
        for (velocity, expected) in [
            ([3.02, 0.0, 0.0], [3.0, 0.0, 0.0]),
            ([0.0, -0.13, -20.2], [0.0, -0.125, -20.0]),
            ([-500.0, -40.2, 0.0], [-71.5, -40.0, 0.0]),
        ] {
            let pose = PagePose::new(
                Cell([0; 3]),
                Vec3::ZERO,
                velocity.into(),
                0,
                Posture::WALKING,
            );
            assert!(pose.velocity().distance(expected.into()) < 1e-9);
        }
    }

    #[test]
    fn poses_come_back_the_same_across_the_wrap_of_their_stamps() {
        let swimming = Posture {
            mode: Mode::Swimming,
            ..Posture::WALKING
        };
        let poses = [(0, 65_530, 64, Posture::WALKING), (63, 65_540, 9, swimming)].map(
            |(slot, stamp, yaw, posture)| SlotPose {
                slot,
                stamp: Stamp(stamp),
                pose: PagePose::new(Cell([0; 3]), Vec3::ONE, Vec3::X, yaw, posture),
            },
        );
        let bytes = write_page_poses(&poses);
        assert_eq!(poses.map(|it| it.pose.bytes()), [7, 7 + 1 + 4]);
        assert_eq!(bytes.len(), 2 * 3 + 7 + 12);
        assert_eq!(read_page_poses(&bytes, Stamp(65_536)).unwrap(), poses);
        assert!(read_page_poses(&bytes[..bytes.len() - 1], Stamp(0)).is_err());
    }
}
