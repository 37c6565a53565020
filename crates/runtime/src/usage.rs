//! Measures the CPU time and memory that this process takes.

use crate::clock::now;
use std::sync::{LazyLock, Mutex};
use throng_domain::{Duration, Usage};

const REFRESH_EVERY: Duration = Duration::from_secs(1);

/// The process's usage, at most a second old. What the system does not tell is zero.
pub fn usage() -> Usage {
    static LAST: LazyLock<Mutex<Usage>> = LazyLock::new(|| {
        Mutex::new(Usage {
            process: rand::random(),
            ..Usage::default()
        })
    });
    let mut last = LAST.lock().expect("no holder panics");
    let read_at = now();
    if read_at >= last.read_at + REFRESH_EVERY {
        let cpu_time = cpu_time::ProcessTime::try_now();
        let cpu_time = cpu_time.map_or(Duration::ZERO, |time| time.as_duration());
        let used = cpu_time.saturating_sub(last.cpu_time);
        let memory = memory_stats::memory_stats();
        *last = Usage {
            process: last.process,
            cpu_time,
            cores: used.div_duration_f32(read_at - last.read_at),
            resident_bytes: memory.map_or(0, |stats| stats.physical_mem as u64),
            read_at,
        };
    }
    *last
}
