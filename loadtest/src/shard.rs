//! A shard is one generator's part of a run's bots.

use serde::{Deserialize, Serialize};
use std::str::FromStr;

/// One of several generators that share a run's bots.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Serialize)]
pub struct Shard {
    /// Counts from 1. In text, 0 is accepted too, and means the last.
    pub number: usize,
    pub of: usize,
}

impl Default for Shard {
    fn default() -> Self {
        Self { number: 1, of: 1 }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(number, of)| number.parse().ok().zip(of.parse().ok()));
        let (number, of) = numbers
            .filter(|&(number, of)| of > 0 && number <= of)
            .ok_or("write it as 2/4 for the second of four")?;
        Ok(Self {
            number: if number == 0 { of } else { number },
            of,
        })
    }
}

impl Shard {
    /// How many of a run's first `bots` are this shard's.
    pub(crate) fn part_of(self, bots: usize) -> usize {
        bots.saturating_sub(self.number - 1).div_ceil(self.of)
    }

    /// The index in the whole run of this shard's `nth` bot.
    pub(crate) fn bot(self, nth: usize) -> usize {
        nth * self.of + self.number - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_have_every_bot_once() {
        for bots in [1, 2, 10, 12] {
            let shards = ["1/3", "2/3", "0/3"].map(|text| text.parse::<Shard>().unwrap());
            let mut all: Vec<_> = shards
                .iter()
                .flat_map(|shard| (0..shard.part_of(bots)).map(|nth| shard.bot(nth)))
                .collect();
            all.sort_unstable();
            assert!(all.into_iter().eq(0..bots));
        }
        assert!(
            ["4/3", "0/0", "2", "a/b"]
                .iter()
                .all(|text| text.parse::<Shard>().is_err())
        );
    }
}
