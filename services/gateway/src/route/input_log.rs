//! The input log numbers a session's inputs, and keeps those that no record includes yet, so that
//! another zone can replay them.

use std::collections::VecDeque;
use throng_domain::{Duration, Input, InputContent, LinkQuality, Trace, WorldTime};

/// Over ten seconds of ordinary play. Past it, the oldest moves are shed.
const MAX_INPUTS: usize = 512;

pub(super) struct InputLog {
    inputs: VecDeque<Input>,
    last_sequence: u64,
    started_at: WorldTime,
    /// Time in which the gateway stood still, and which no input has reported yet.
    unreported_stall: Duration,
    link: Option<LinkQuality>,
    /// The same as `link`, until an input has reported it.
    unreported_link: Option<LinkQuality>,
}

impl InputLog {
    pub(super) fn new(started_at: WorldTime) -> Self {
        Self {
            inputs: VecDeque::new(),
            last_sequence: 0,
            started_at,
            unreported_stall: Duration::ZERO,
            link: None,
            unreported_link: None,
        }
    }

    /// Logs an input, and returns a copy to send. A full log first sheds its oldest input that may
    /// be shed. If it has none, the new input is refused.
    pub(super) fn append(
        &mut self,
        now: WorldTime,
        content: InputContent,
        trace: Option<Trace>,
    ) -> Option<Input> {
        if self.is_full() {
            let oldest = self.inputs.iter().position(Input::may_be_shed)?;
            self.inputs.remove(oldest);
        }
        self.last_sequence += 1;
        let input = Input {
            sequence: self.last_sequence,
            session_time: self.session_time(now),
            content,
            gateway_stall: std::mem::take(&mut self.unreported_stall),
            trace: trace.map(Box::new),
            link: self.unreported_link.take(),
        };
        self.inputs.push_back(input.clone());
        Some(input)
    }

    /// Drops the inputs up to `sequence`, which a record includes.
    pub(super) fn acknowledge(&mut self, sequence: u64) {
        while self
            .inputs
            .front()
            .is_some_and(|input| input.sequence <= sequence)
        {
            self.inputs.pop_front();
        }
    }

    /// Notes that the gateway stood still, so that the client is not blamed for the moves that then
    /// come all at once.
    pub(super) fn credit_stall(&mut self, stall: Duration) {
        self.unreported_stall += stall;
    }

    /// The authority hears of the measurement with the next input.
    pub(super) fn set_link(&mut self, link: LinkQuality) {
        self.link = Some(link);
        self.unreported_link = Some(link);
    }

    pub(super) fn link(&self) -> Option<LinkQuality> {
        self.link
    }

    pub(super) fn session_time(&self, now: WorldTime) -> Duration {
        now - self.started_at
    }

    pub(super) fn to_vec(&self) -> Vec<Input> {
        self.inputs.iter().cloned().collect()
    }

    pub(super) fn len(&self) -> usize {
        self.inputs.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.inputs.len() >= MAX_INPUTS
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stalls_add_up_and_only_the_next_input_reports_them_and_the_link() {
        let mut log = InputLog::new(WorldTime::from_unix_secs(10));
        log.credit_stall(Duration::from_millis(200));
        log.credit_stall(Duration::from_millis(300));
        log.set_link(LinkQuality::default());
        let now = WorldTime::from_unix_secs(13);
        let first = log.append(now, InputContent::Silence, None).unwrap();
        assert_eq!(first.session_time, Duration::from_secs(13 - 10));
        assert_eq!(first.gateway_stall, Duration::from_millis(200 + 300));
        assert!(first.link.is_some());
        let second = log.append(now, InputContent::Silence, None).unwrap();
        assert_eq!((second.gateway_stall, second.link), (Duration::ZERO, None));
    }
}
