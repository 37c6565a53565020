//! Keeps a gateway's public addresses current.
//!
//! Tickets hold IP addresses and not names, and the addresses of a load balancer change.

use anyhow::{Context, ensure};
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;
use tokio::sync::watch;

/// Far below the minute for which load balancers' DNS records usually live.
const RESOLVE_EVERY: Duration = Duration::from_secs(5);

/// Follows the addresses of a gateway at one `host:port`.
pub(crate) fn follow_name(
    name: String,
    bound: SocketAddr,
) -> anyhow::Result<watch::Receiver<Vec<SocketAddr>>> {
    let look_up = move || resolve(std::slice::from_ref(&name), bound);
    Ok(follow(look_up()?, look_up))
}

/// Follows the addresses of a load balancer, whose `host:port`s come from `names`. Blocks until the
/// first lookup succeeds, which takes minutes for a new load balancer.
pub(crate) fn follow_load_balancer(
    names: impl Fn() -> anyhow::Result<Vec<String>> + Send + 'static,
    bound: SocketAddr,
) -> watch::Receiver<Vec<SocketAddr>> {
    let look_up = move || resolve(&names()?, bound);
    loop {
        match look_up() {
            Ok(addresses) => return follow(addresses, look_up),
            Err(error) => tracing::info!(
                cause = format!("{error:#}"),
                "the gateway is waiting for its load balancer"
            ),
        }
        std::thread::sleep(RESOLVE_EVERY);
    }
}

/// Repeats `look_up` on a thread of its own, until the receiver is dropped. A failure leaves the
/// addresses as they are.
fn follow(
    first: Vec<SocketAddr>,
    look_up: impl Fn() -> anyhow::Result<Vec<SocketAddr>> + Send + 'static,
) -> watch::Receiver<Vec<SocketAddr>> {
    log(&first);
    let (sender, receiver) = watch::channel(first);
    std::thread::spawn(move || {
        let mut is_failing = false;
        while !sender.is_closed() {
            std::thread::sleep(RESOLVE_EVERY);
            let found = look_up();
            let was_failing = is_failing;
            is_failing = found.is_err();
            match found {
                Ok(addresses) if addresses == *sender.borrow() => {}
                Ok(addresses) => {
                    log(&addresses);
                    sender.send_replace(addresses);
                }
                Err(_) if was_failing => {}
                Err(error) => tracing::warn!(
                    cause = format!("{error:#}"),
                    "tickets keep the gateway's last addresses"
                ),
            }
        }
    });
    receiver
}

fn log(addresses: &[SocketAddr]) {
    let address = Vec::from_iter(addresses.iter().map(ToString::to_string)).join(",");
    tracing::info!(%address, "tickets will send clients here");
}

fn resolve(names: &[String], bound: SocketAddr) -> anyhow::Result<Vec<SocketAddr>> {
    let mut found = Vec::new();
    for name in names {
        found.extend(
            name.to_socket_addrs()
                .with_context(|| format!("cannot resolve --advertise {name}"))?,
        );
    }
    ensure!(!found.is_empty(), "it has no address yet");
    // A pod's socket takes both families, but its cluster may carry only one.
    let prefers_ipv6 = bound.is_ipv6() && crate::kubernetes::is_ipv6_cluster() != Some(false);
    Ok(of_one_family(found, prefers_ipv6))
}

/// Keeps the addresses of one version of IP, since a client's socket speaks only one. Sorts them,
/// since DNS servers shuffle their answers.
fn of_one_family(mut addresses: Vec<SocketAddr>, prefers_ipv6: bool) -> Vec<SocketAddr> {
    if addresses
        .iter()
        .any(|address| address.is_ipv6() == prefers_ipv6)
    {
        addresses.retain(|address| address.is_ipv6() == prefers_ipv6);
    }
    addresses.sort_unstable();
    addresses.dedup();
    addresses
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_of_the_preferred_family_is_kept_or_else_those_of_the_other() {
        let parse = |text: &str| {
            Vec::from_iter(
                text.split(' ')
                    .map(|one| one.parse::<SocketAddr>().unwrap()),
            )
        };
        let mixed = parse("192.0.2.2:7 [2001:db8::1]:7 192.0.2.1:7 192.0.2.2:7");
        assert_eq!(
            of_one_family(mixed.clone(), false),
            parse("192.0.2.1:7 192.0.2.2:7")
        );
        assert_eq!(of_one_family(mixed, true), parse("[2001:db8::1]:7"));
        assert_eq!(
            of_one_family(parse("192.0.2.1:7"), true),
            parse("192.0.2.1:7")
        );
    }
}
