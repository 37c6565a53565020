//! The input log numbers a session's inputs, and keeps those that no record includes yet, so that
//! another zone can replay them.

use bytes::{Buf, Bytes, BytesMut};
use std::collections::VecDeque;
use throng_domain::messages::PackedInput;
use throng_domain::{Duration, Input, InputContent, LinkQuality, Trace, WorldTime};

/// Over ten seconds of ordinary play. Past it, the oldest moves are shed.
const MAX_INPUTS: usize = 512;
const USUAL_PACKED_BYTES: usize = 128;

pub(super) struct InputLog {
    /// The inputs that are only moves or silence, as they were sent.
    packed: BytesMut,
    packed_count: usize,
    others: VecDeque<Input>,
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
            packed: BytesMut::new(),
            packed_count: 0,
            others: VecDeque::new(),
            last_sequence: 0,
            started_at,
            unreported_stall: Duration::ZERO,
            link: None,
            unreported_link: None,
        }
    }

    pub(super) fn prefetch_next(&self) {
        let next = self.packed.as_ptr_range().end;
        throng_domain::prefetch_range(next..next.wrapping_add(USUAL_PACKED_BYTES));
    }

    /// Whether the next input has more to report than a packed one can.
    pub(super) fn has_news(&self) -> bool {
        !self.unreported_stall.is_zero() || self.unreported_link.is_some()
    }

    /// Numbers, stamps and logs an input, and returns its bytes to send. None if it is refused.
    pub(super) fn append_packed(&mut self, now: WorldTime, input: PackedInput) -> Option<&[u8]> {
        let input = PackedInput {
            sequence: self.next_sequence()?,
            session_time: self.session_time(now),
            ..input
        };
        let start = self.packed.len();
        input.write(&mut self.packed);
        self.packed_count += 1;
        Some(&self.packed[start..])
    }

    /// Logs an input, and returns a copy to send. None if it is refused.
    pub(super) fn append(
        &mut self,
        now: WorldTime,
        content: InputContent,
        trace: Option<Trace>,
    ) -> Option<Input> {
        let input = Input {
            sequence: self.next_sequence()?,
            session_time: self.session_time(now),
            content,
            gateway_stall: std::mem::take(&mut self.unreported_stall),
            trace: trace.map(Box::new),
            link: self.unreported_link.take(),
        };
        self.others.push_back(input.clone());
        Some(input)
    }

    /// A full log first sheds its oldest input that may be shed. If it has none, it refuses more.
    fn next_sequence(&mut self) -> Option<u64> {
        if self.is_full() {
            let other = self.others.iter().position(Input::may_be_shed);
            let before = other.map_or(u64::MAX, |index| self.others[index].sequence);
            if !self.drop_first_packed(before) {
                self.others.remove(other?);
            }
        }
        self.last_sequence += 1;
        Some(self.last_sequence)
    }

    /// Returns whether there was a packed input up to `sequence`.
    fn drop_first_packed(&mut self, sequence: u64) -> bool {
        let mut rest = &self.packed[..];
        if PackedInput::read(&mut rest).is_none_or(|first| first.sequence > sequence) {
            return false;
        }
        self.packed.advance(self.packed.len() - rest.len());
        self.packed_count -= 1;
        true
    }

    /// Drops the inputs up to `sequence`, which a record includes.
    pub(super) fn acknowledge(&mut self, sequence: u64) {
        while self.drop_first_packed(sequence) {}
        // Moving what is left to the front keeps the log in memory that the CPU has cached.
        let _ = self
            .packed
            .try_reclaim(self.packed.capacity() + 1 - self.packed.len());
        let included = self
            .others
            .partition_point(|input| input.sequence <= sequence);
        self.others.drain(..included);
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
        let mut inputs = Vec::from(self.others.clone());
        for packed in PackedInput::read_all(&self.packed) {
            inputs.push(Input {
                sequence: packed.sequence,
                session_time: packed.session_time,
                content: moves_or_silence(packed.moves),
                ..Input::default()
            });
        }
        inputs.sort_by_key(|input| input.sequence);
        inputs
    }

    pub(super) fn last_sequence(&self) -> u64 {
        self.last_sequence
    }

    pub(super) fn len(&self) -> usize {
        self.packed_count + self.others.len()
    }

    pub(super) fn is_full(&self) -> bool {
        self.len() >= MAX_INPUTS
    }
}

pub(super) fn moves_or_silence(packet: &[u8]) -> InputContent {
    if packet.is_empty() {
        InputContent::Silence
    } else {
        InputContent::Moves(Bytes::copy_from_slice(packet))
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
