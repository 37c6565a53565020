//! `StepEvents` tells the caller what happened to a character during one move.

/// Which query found a floor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FloorProbe {
    Capsule,
    /// The full capsule's first contact was on its rim, so a thinner one was swept.
    ThinnerCapsule,
    /// The capsule met only ground that it cannot stand on, so a line was cast down its axis.
    Line,
    /// Steep faces hold the capsule between them.
    Wedge,
    StepUp,
}

/// What happened during a move, for sounds, animation and debugging.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct StepEvents {
    pub jumped: bool,
    pub landed: bool,
    /// The character lost its floor without jumping or being pushed.
    pub left_ledge: bool,
    /// The capsule overlaps the level and could not be pushed out, or a platform has crushed or
    /// enclosed it.
    pub stuck: bool,
    /// Which query found the floor that the character last stood on.
    pub floor_probe: Option<FloorProbe>,
    /// How far a platform turned the character, in 65,536ths of a turn.
    pub turned: i16,
}
