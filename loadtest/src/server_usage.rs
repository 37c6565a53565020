//! The usage sampler turns the counters that cluster members publish into the report's figures for
//! the servers.

use crate::report::schema::Servers;
use std::collections::BTreeMap;
use throng_rpc::cluster::Member;

#[derive(Default)]
pub(crate) struct UsageSampler {
    /// By host id: its histogram of tick times at the last sample, with eight buckets per doubling.
    ticks: BTreeMap<u32, Vec<u64>>,
}

impl UsageSampler {
    /// The servers' usage over the `seconds` since the last call.
    pub(crate) fn read(&mut self, members: &[Member], seconds: f64) -> Servers {
        let processes: BTreeMap<_, _> = members
            .iter()
            .filter_map(|member| member.usage)
            .map(|usage| (usage.process, usage))
            .collect();
        let mut servers = Servers {
            seconds,
            processes: processes.len(),
            cpu_seconds: seconds
                * processes
                    .values()
                    .map(|usage| f64::from(usage.cores))
                    .sum::<f64>(),
            player_seconds: seconds
                * members
                    .iter()
                    .map(|member| f64::from(member.players))
                    .sum::<f64>(),
            memory_mb: processes
                .values()
                .map(|usage| usage.resident_bytes as f64 / 1e6)
                .sum(),
            ..Servers::default()
        };
        let ticks = members
            .iter()
            .map(|member| (member.id, member.ticks_by_time.clone()))
            .collect();
        let previous = std::mem::replace(&mut self.ticks, ticks);
        for (host, before) in previous {
            for (index, count) in self.ticks.get(&host).into_iter().flatten().enumerate() {
                let new = count.saturating_sub(before.get(index).copied().unwrap_or(0));
                servers
                    .tick_ms
                    .record_many((index as f64 / 8.0).exp2() as u64, new);
            }
        }
        servers
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use throng_rpc::cluster::Usage;

    #[test]
    fn a_process_counts_once_and_only_new_ticks_count() {
        let member = |id, process, players, ticks_by_time| {
            let usage = Some(Usage {
                process,
                cores: 0.25,
                resident_bytes: 10_000_000,
                ..Usage::default()
            });
            Member {
                id,
                usage,
                players,
                ticks_by_time,
                ..Member::default()
            }
        };
        let cluster = |ticks| {
            [
                member(1, 1, 1000, vec![]),
                member(2, 1, 0, ticks),
                member(3, 2, 0, vec![]),
            ]
        };
        let mut usage_sampler = UsageSampler::default();
        usage_sampler.read(&cluster(vec![5; 80]), 1.0);
        let servers = usage_sampler.read(&cluster([vec![5; 80], vec![20]].concat()), 2.0);
        assert_eq!(
            [
                servers.cpu_seconds,
                servers.player_seconds,
                servers.memory_mb
            ],
            [1.0, 2000.0, 20.0]
        );
        assert_eq!(
            (servers.tick_ms.count(), servers.tick_ms.at(0.5)),
            (20, 1.024)
        );
    }
}
