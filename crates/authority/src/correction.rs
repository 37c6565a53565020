//! [`CorrectionDetail`] describes one correction, and explains it in words.

use crate::replay::Replay;
use throng_domain::{CharacterId, Duration, micros};
use throng_movement::Vec3;
use throng_protocol::Reason;

#[derive(Debug, PartialEq)]
pub struct CorrectionDetail {
    pub character: CharacterId,
    pub reason: Reason,
    /// Where the owner said that its feet were, or where they were before a teleport or a respawn.
    pub from: Vec3,
    pub to: Vec3,
    /// Only a large correction keeps its moves.
    pub replay: Option<Replay>,
    pub(crate) disruptions: Disruptions,
}

/// How the moves that ran differ from those that the owner made, since the two sides last agreed.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Disruptions {
    pub(crate) lost_moves: u64,
    /// Time that forced updates simulated.
    pub(crate) forced_time: Duration,
    /// Time that the budget refused.
    pub(crate) cut_time: Duration,
}

impl CorrectionDetail {
    /// Says why the correction happened, for `throng explain`.
    pub fn explanation(&self) -> String {
        let lost_moves = self.disruptions.lost_moves;
        let forced_ms = micros(self.disruptions.forced_time) / 1000;
        let cut_ms = micros(self.disruptions.cut_time) / 1000;
        // A character that has just changed zone has brought its reason along, but no figures.
        let figure = |count: u64, unit: &str| {
            if count > 0 {
                format!(" ({count}{unit})")
            } else {
                String::new()
            }
        };
        let mismatch = |what: &str| {
            format!(
                "Mismatch: the same moves gave the client another {what}, and no move was lost or cut. \
                 The client changes its own state, or runs other movement code."
            )
        };
        match self.reason {
            Reason::Loss => format!(
                "Loss: moves never arrived in any packet{}, so the server ran the next one's input for their time.",
                figure(lost_moves, " of them")
            ),
            Reason::ForcedUpdate => format!(
                "Forced update: the client was silent, so the server moved the character on without input{}.",
                figure(forced_ms, " ms")
            ),
            Reason::Budget => format!(
                "Budget: the client's moves covered more time than had passed, so the server cut them short{}. \
                 Its clock runs fast, or its packets came in a burst.",
                figure(cut_ms, " ms")
            ),
            Reason::Effect => {
                "Effect: the server applied an effect before the client had heard of it.".into()
            }
            Reason::Forced => "Forced: `failed_check_share` asked for a correction.".into(),
            Reason::Teleport => "Teleport: the game moved the character.".into(),
            Reason::Respawn => "Respawn: the character had left the world.".into(),
            Reason::Level => "Level: a new version of the level moved the character.".into(),
            Reason::Velocity => mismatch("velocity"),
            Reason::Mode => mismatch("movement mode"),
            _ => mismatch("position"),
        }
    }
}
