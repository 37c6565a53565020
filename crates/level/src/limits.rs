//! `Limits` caps the bytes, triangles and samples of one import, over all its files. Each amount is
//! claimed before the work that it stands for is done.

use anyhow::{Result, ensure};
use std::cell::Cell;

pub(crate) struct Limit {
    unit: &'static str,
    max: u64,
    claimed: Cell<u64>,
}

impl Limit {
    pub(crate) fn claim(&self, amount: u64) -> Result<()> {
        self.check(amount)?;
        self.claimed.set(self.claimed.get() + amount);
        Ok(())
    }

    /// Fails if `amount` could not be claimed.
    pub(crate) fn check(&self, amount: u64) -> Result<()> {
        let claimed = self.claimed.get().saturating_add(amount);
        ensure!(
            claimed <= self.max,
            "the level has at least {claimed} {}, and the limit is {}",
            self.unit,
            self.max
        );
        Ok(())
    }

    pub(crate) fn remaining(&self) -> u64 {
        self.max - self.claimed.get()
    }
}

pub(crate) struct Limits {
    pub(crate) bytes: Limit,
    pub(crate) triangles: Limit,
    pub(crate) samples: Limit,
}

impl Default for Limits {
    fn default() -> Self {
        let limit = |unit, max| Limit {
            unit,
            max,
            claimed: Cell::new(0),
        };
        Self {
            bytes: limit("bytes to read or decompress", 4 << 30),
            triangles: limit("triangles, counting every instance", 20_000_000),
            samples: limit("heightmap samples", 8193 * 8193),
        }
    }
}
