//! What this process takes of its machine.

use crate::now_us;
use std::sync::{LazyLock, Mutex};
use throng_rpc::cluster::Usage;

const REFRESH_US: u64 = 1_000_000;

/// At most a second old. What the system does not tell is zero.
pub fn usage() -> Usage {
    static LAST: LazyLock<Mutex<Usage>> = LazyLock::new(|| {
        Usage {
            process: rand::random(),
            ..Usage::default()
        }
        .into()
    });
    let (mut last, read_at_us) = (LAST.lock().expect("no holder panics"), now_us());
    if read_at_us >= last.read_at_us + REFRESH_US {
        let cpu_us = cpu_time::ProcessTime::try_now()
            .map_or(0, |time| time.as_duration().as_micros() as u64);
        *last = Usage {
            process: last.process,
            cpu_us,
            cores: cpu_us.saturating_sub(last.cpu_us) as f32
                / (read_at_us - last.read_at_us) as f32,
            resident_bytes: memory_stats::memory_stats()
                .map_or(0, |stats| stats.physical_mem as u64),
            read_at_us,
        };
    }
    *last
}
