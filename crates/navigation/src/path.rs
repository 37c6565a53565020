//! A `Path` is the answer to a search: its corners, and why it falls short if it does.

use throng_movement::{Rect, Vec3};

/// How a point of a path is reached from the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Traversal {
    /// On foot or swimming, in a straight line.
    Walk,
    Drop,
    /// Out of water, onto a bank.
    Bank,
    Ladder,
    Jump {
        arc_m: f64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leg {
    pub to: Vec3,
    pub traversal: Traversal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    StartOffMesh,
    /// Nobody can stand at the goal.
    OffMesh,
    /// The goal is in a forbidden area.
    Forbidden,
    /// Something thinner or lower would get there.
    TooNarrow,
    ClosedDoor,
    /// The search reached its limit.
    TooFar,
    Unreachable,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Path {
    pub start: Vec3,
    pub legs: Vec<Leg>,
    /// With one, the path ends at the reachable point that is nearest to the goal.
    pub failure: Option<Failure>,
    /// No door outside this can change the answer.
    pub searched: Rect,
}

impl Traversal {
    pub fn label(self) -> &'static str {
        match self {
            Self::Walk => "walk",
            Self::Drop => "drop",
            Self::Bank => "bank",
            Self::Ladder => "ladder",
            Self::Jump { .. } => "jump",
        }
    }

    /// The metres of walking that a link is worth.
    pub(crate) fn cost_m(self, from: Vec3, to: Vec3) -> f64 {
        let length_m = from.distance(to);
        match self {
            Self::Walk => length_m,
            Self::Drop | Self::Bank | Self::Jump { .. } => length_m + 1.0,
            Self::Ladder => 2.0 * length_m,
        }
    }
}

impl Failure {
    pub fn label(self) -> &'static str {
        match self {
            Self::StartOffMesh => "start_off_mesh",
            Self::OffMesh => "off_mesh",
            Self::Forbidden => "forbidden",
            Self::TooNarrow => "too_narrow",
            Self::ClosedDoor => "closed_door",
            Self::TooFar => "too_far",
            Self::Unreachable => "unreachable",
        }
    }
}

impl Path {
    /// The start, and the end of each leg.
    pub fn points(&self) -> impl Iterator<Item = Vec3> {
        std::iter::once(self.start).chain(self.legs.iter().map(|leg| leg.to))
    }

    /// The kind of each link, after the index of the point at which it starts.
    pub fn links(&self) -> impl Iterator<Item = (usize, &'static str)> {
        let traversals = self.legs.iter().map(|leg| leg.traversal).enumerate();
        let links = traversals.filter(|&(_, traversal)| traversal != Traversal::Walk);
        links.map(|(point, traversal)| (point, traversal.label()))
    }

    /// Empty for a complete path.
    pub fn reason(&self) -> &'static str {
        self.failure.map_or("", Failure::label)
    }

    pub fn end(&self) -> Vec3 {
        self.legs.last().map_or(self.start, |leg| leg.to)
    }

    pub fn length_m(&self) -> f64 {
        let legs = self.points().zip(&self.legs);
        legs.fold(0.0, |length_m, (from, leg)| {
            length_m + from.distance(leg.to)
        })
    }
}
