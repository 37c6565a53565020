//! A simulated network between a bot and its gateway.

use rand::{Rng, RngExt};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

/// What to bind a socket to, so that it gets a free port and can reach `peer`.
pub fn any_address_like(peer: SocketAddr) -> SocketAddr {
    let any: IpAddr = if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    (any, 0).into()
}

/// Jitter and loss apply to each direction on its own, so packets also overtake each other.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LinkProfile {
    pub round_trip_us: u64,
    /// Each packet's delay differs from half the round trip by up to this much, either way.
    pub jitter_us: u64,
    /// From 0 to 1.
    pub loss: f64,
}

impl LinkProfile {
    /// How long one packet takes; none if it is lost.
    pub fn delay_us(&self, rng: &mut impl Rng) -> Option<u64> {
        let mean_us = self.round_trip_us / 2;
        // No packet can be early by more than its whole delay, and the mean must hold.
        let jitter_us = self.jitter_us.min(mean_us);
        (!rng.random_bool(self.loss)).then(|| rng.random_range(mean_us - jitter_us..=mean_us + jitter_us))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::SeedableRng;

    #[test]
    fn delay_and_loss_are_as_asked() {
        let link = LinkProfile { round_trip_us: 150_000, jitter_us: 30_000, loss: 0.05 };
        let mut rng = rand::rngs::SmallRng::seed_from_u64(1);
        let delays_us: Vec<_> = (0..100_000).filter_map(|_| link.delay_us(&mut rng)).collect();
        assert!((94_700..95_300).contains(&delays_us.len()));
        assert!((74_800..75_200).contains(&(delays_us.iter().sum::<u64>() / delays_us.len() as u64)));
        assert!((45_000..45_100).contains(delays_us.iter().min().unwrap()));
        assert!((104_900..=105_000).contains(delays_us.iter().max().unwrap()));
    }
}
