//! Comparing what an owner reports with the authority's own result, and the corrections that follow.

use throng_movement::{Network, State};
use throng_protocol::{MoveResult, Reason, is_sampled};

const FIRST_CORRECTION: u8 = 1;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Verdicts {
    pub(crate) correction_id: u8,
    /// The correction that the owner has yet to confirm.
    pub(crate) pending: Option<Reason>,
    /// What has happened since the last check that would explain a failure of the next.
    pub(crate) suspected: Option<Reason>,
    /// The owner has confirmed a correction, and so has a state to move from.
    pub(crate) is_ready: bool,
    pub(crate) must_correct: bool,
    pub(crate) ignores_errors: bool,
    /// The session time of the last check that failed.
    pub(crate) corrected_at_us: Option<u64>,
}

pub(crate) enum Verdict {
    Unchecked,
    Good,
    Bad(Reason),
}

impl Verdicts {
    pub(crate) fn at_spawn() -> Self {
        Self {
            correction_id: FIRST_CORRECTION,
            pending: Some(Reason::Spawn),
            suspected: None,
            is_ready: false,
            must_correct: false,
            ignores_errors: false,
            corrected_at_us: None,
        }
    }

    /// Takes the id of the last correction that the owner applied.
    pub(crate) fn confirm(&mut self, id: u8) {
        self.is_ready |=
            (FIRST_CORRECTION..=self.correction_id).contains(&id) || id == self.correction_id;
        self.pending.take_if(|_| id == self.correction_id);
    }

    pub(crate) fn correct(&mut self, reason: Reason) {
        (self.correction_id, self.pending) = (self.correction_id.wrapping_add(1), Some(reason));
    }

    /// Judges what the owner `reported` after the move with this `number`.
    pub(crate) fn check(
        &mut self,
        network: &Network,
        state: &State,
        reported: &MoveResult,
        number: u32,
        session_us: u64,
    ) -> Verdict {
        let since_us = self
            .corrected_at_us
            .map_or(u64::MAX, |at_us| session_us.saturating_sub(at_us));
        // Until the owner has applied a correction, its reports still carry the error that caused it.
        if self.pending.is_some()
            || self.ignores_errors
            || since_us < network.check_interval_us.into()
        {
            return Verdict::Unchecked;
        }
        let error_m = reported.feet().distance(state.feet);
        let mismatches = [
            (
                reported.effects_taken != state.effects_taken,
                Reason::Effect,
            ),
            (error_m > network.position_error_m, Reason::Position),
            (reported.mode != state.mode, Reason::Mode),
            (
                reported.velocity().distance(state.velocity) > network.velocity_error_m_s,
                Reason::Velocity,
            ),
        ];
        let mismatch = mismatches
            .into_iter()
            .find_map(|(differs, reason)| differs.then_some(reason));
        let is_forced = self.must_correct || is_sampled(number, network.failed_check_share);
        let explained = mismatch.map(|mismatch| self.suspected.unwrap_or(mismatch));
        let Some(reason) = explained.or(is_forced.then_some(Reason::Forced)) else {
            self.suspected = None;
            return Verdict::Good;
        };
        let is_large = self.must_correct
            || reported.mode != state.mode
            || error_m > network.large_correction_m;
        if since_us
            < u64::from(if is_large {
                network.large_correction_interval_us
            } else {
                network.correction_interval_us
            })
        {
            return Verdict::Unchecked;
        }
        (self.suspected, self.must_correct, self.corrected_at_us) = (None, false, Some(session_us));
        Verdict::Bad(reason)
    }
}
