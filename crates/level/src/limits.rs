//! What one import may take in, over all its files. Each amount is claimed before the work that it stands for.

use anyhow::{Result, ensure};
use std::cell::Cell;

pub(crate) struct Limit {
    unit: &'static str,
    most: u64,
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
            claimed <= self.most,
            "the level has at least {claimed} {}, and the limit is {}",
            self.unit,
            self.most
        );
        Ok(())
    }

    pub(crate) fn remaining(&self) -> u64 {
        self.most - self.claimed.get()
    }
}

pub(crate) struct Limits {
    pub(crate) bytes: Limit,
    pub(crate) triangles: Limit,
    pub(crate) samples: Limit,
}

impl Default for Limits {
    fn default() -> Self {
        let limit = |unit, most| Limit {
            unit,
            most,
            claimed: Cell::new(0),
        };
        Self {
            bytes: limit("bytes to read or decompress", 4 << 30),
            triangles: limit("triangles, counting every instance", 20_000_000),
            samples: limit("heightmap samples", 8193 * 8193),
        }
    }
}
