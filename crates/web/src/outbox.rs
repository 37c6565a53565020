//! An `Outbox` holds the packets that wait for one connection. A connection that is too slow loses
//! the oldest, as a router would lose datagrams, and so never falls further behind.

use bytes::Bytes;
use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::Notify;
use tokio::time::Instant;

/// Twice what a download of a level sends at once.
const MAX_PACKETS: usize = 128;
/// Newer snapshots have replaced one this old, and the control channel has sent its fragments again.
const MAX_AGE: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Outbox {
    queue: Mutex<Queue>,
    is_filled: Notify,
}

#[derive(Default)]
struct Queue {
    packets: VecDeque<(Instant, Bytes)>,
    /// Since the last push.
    dropped: u64,
}

impl Outbox {
    /// The queue, without its stale packets.
    fn fresh(&self, now: Instant) -> MutexGuard<'_, Queue> {
        let mut queue = self.queue.lock().expect("no holder panics");
        let is_stale = |(queued_at, _): &mut (Instant, Bytes)| now > *queued_at + MAX_AGE;
        while queue.packets.pop_front_if(is_stale).is_some() {
            queue.dropped += 1;
        }
        queue
    }

    /// Returns how many packets have been dropped since the last call.
    pub fn push(&self, packet: &[u8]) -> u64 {
        let now = Instant::now();
        let mut queue = self.fresh(now);
        if queue.packets.len() == MAX_PACKETS {
            queue.packets.pop_front();
            queue.dropped += 1;
        }
        let packet = Bytes::copy_from_slice(packet);
        queue.packets.push_back((now, packet));
        let dropped = std::mem::take(&mut queue.dropped);
        drop(queue);
        self.is_filled.notify_one();
        dropped
    }

    pub(crate) async fn next(&self) -> Bytes {
        loop {
            if let Some((_, packet)) = self.fresh(Instant::now()).packets.pop_front() {
                return packet;
            }
            self.is_filled.notified().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_oldest_packets_go_beyond_128_and_after_a_quarter_of_a_second() {
        let outbox = Outbox::default();
        let dropped: u64 = (0..200).map(|nth| outbox.push(&[nth])).sum();
        assert_eq!(dropped, 200 - 128);
        assert_eq!(outbox.next().await[0], 72);
        tokio::time::advance(Duration::from_millis(250)).await;
        assert_eq!(outbox.next().await[0], 73);
        tokio::time::advance(Duration::from_millis(1)).await;
        assert_eq!(outbox.push(&[200]), 126);
        assert_eq!(outbox.next().await[0], 200);
    }
}
