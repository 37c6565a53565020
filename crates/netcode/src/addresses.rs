//! Orders the addresses of several gateways for a ticket.

use std::net::SocketAddr;

/// Lists one address of each gateway, then a second of each, and so on, so that a dead gateway
/// costs a client one try.
///
/// Each gateway starts at a different one of its addresses, so that a load balancer's dead
/// availability zone does not lead the whole list. `turn` rotates all those starts.
pub fn interleave_addresses(gateways: &[&[SocketAddr]], turn: usize) -> Vec<SocketAddr> {
    let rounds = gateways
        .iter()
        .map(|addresses| addresses.len())
        .max()
        .unwrap_or(0);
    let mut listed = Vec::new();
    for round in 0..rounds {
        for (nth, addresses) in gateways.iter().enumerate() {
            if round >= addresses.len() {
                continue;
            }
            let address = addresses[(turn % addresses.len() + nth + round) % addresses.len()];
            // A gateway that has restarted is listed twice for a moment.
            if !listed.contains(&address) {
                listed.push(address);
            }
        }
    }
    listed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gateways_alternate_and_each_address_comes_once() {
        let at = |ports: &[u16]| {
            Vec::from_iter(
                ports
                    .iter()
                    .map(|&port| SocketAddr::from(([127, 0, 0, 1], port))),
            )
        };
        let gateways = [
            at(&[10, 11, 12]),
            at(&[20, 21]),
            at(&[]),
            at(&[30]),
            at(&[30]),
        ];
        let gateways = gateways.each_ref().map(Vec::as_slice);
        assert_eq!(
            interleave_addresses(&gateways, 0),
            at(&[10, 21, 30, 11, 20, 12])
        );
        assert_eq!(
            interleave_addresses(&gateways, 1),
            at(&[11, 20, 30, 12, 21, 10])
        );
    }
}
