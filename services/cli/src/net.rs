//! Opens listening sockets, and works out the addresses by which others reach them.

use anyhow::{Context, ensure};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::time::Duration;
use throng_store::RedisStore;

pub(crate) fn listen_tcp(flag: &str, address: &str) -> anyhow::Result<TcpListener> {
    let listener = bind(address, |at| TcpListener::bind(at))
        .with_context(|| format!("cannot listen on {flag} {address}"))?;
    tracing::info!(flag, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

pub(crate) fn listen_udp(flag: &str, address: &str) -> anyhow::Result<UdpSocket> {
    let socket = bind(address, |at| UdpSocket::bind(at))
        .with_context(|| format!("cannot listen on {flag} {address}"))?;
    tracing::info!(flag, address = %socket.local_addr()?, "listening");
    Ok(socket)
}

/// `[::]` takes both versions of IP, so on a machine without IPv6 it stands for `0.0.0.0`.
fn bind<T>(address: &str, open: impl Fn(&str) -> io::Result<T>) -> io::Result<T> {
    match (open(address), address.strip_prefix("[::]:")) {
        (Err(_), Some(port)) if open("[::]:0").is_err() => open(&format!("0.0.0.0:{port}")),
        (opened, _) => opened,
    }
}

/// `host:port`, with brackets round an IPv6 address and round nothing else.
pub(crate) fn join(host: &str, port: impl std::fmt::Display) -> String {
    let host = host.trim_matches(['[', ']']);
    if host.contains(':') {
        format!("[{host}]:{port}")
    } else {
        format!("{host}:{port}")
    }
}

/// Normalises `address`, or returns `None` if others could not dial it. Its host may have brackets
/// or not, since a manifest cannot know which version of IP it will be given.
fn reachable(address: &str) -> Option<String> {
    let (host, port) = address.rsplit_once(':')?;
    let port = port.parse::<u16>().ok().filter(|&port| port > 0)?;
    let joined = join(host, port);
    let is_reachable = match joined.parse::<SocketAddr>() {
        Ok(literal) => !literal.ip().is_unspecified(),
        Err(_) => !joined.starts_with(':') && !host.contains([':', '/']),
    };
    is_reachable.then_some(joined)
}

/// The address by which this machine reaches a socket of its own.
pub(crate) fn local(bound: SocketAddr) -> SocketAddr {
    let loopback: IpAddr = if bound.is_ipv4() {
        Ipv4Addr::LOCALHOST.into()
    } else {
        Ipv6Addr::LOCALHOST.into()
    };
    if bound.ip().is_unspecified() {
        (loopback, bound.port()).into()
    } else {
        bound
    }
}

/// The `host:port` to tell others. For a wildcard socket, the host is this machine's address on the
/// route to Redis.
pub(crate) fn advertised(
    asked: Option<&str>,
    bound: SocketAddr,
    redis: Option<&RedisStore>,
) -> anyhow::Result<String> {
    if let Some(asked) = asked {
        return reachable(asked).with_context(|| {
            format!("--advertise is {asked:?}, but must be a host:port that others can reach")
        });
    }
    let Some(redis) = redis
        .map(RedisStore::tcp_addresses)
        .filter(|all| !all.is_empty() && bound.ip().is_unspecified())
    else {
        return Ok(local(bound).to_string());
    };
    let own = route_from(bound, resolve_with_retries(&redis));
    Ok(own
        .with_context(|| format!("cannot tell which address reaches {bound}: set --advertise"))?
        .to_string())
}

/// The address that a socket on a wildcard has for the first of `peers` to which there is a route.
fn route_from(
    bound: SocketAddr,
    peers: impl IntoIterator<Item = SocketAddr>,
) -> Option<SocketAddr> {
    // Connecting a UDP socket only chooses a route; nothing is sent.
    let route = |to: SocketAddr| {
        let probe = UdpSocket::bind((bound.ip(), 0))?;
        probe.connect(to).and_then(|()| probe.local_addr())
    };
    peers
        .into_iter()
        .find_map(|to| route(to).ok())
        .map(|own| SocketAddr::new(own.ip().to_canonical(), bound.port()))
}

/// Returns a function that finds the address of `bound` on Redis's network. The function returns
/// `None` until Redis's name resolves.
pub(crate) fn private_address_finder(
    bound: SocketAddr,
    redis: &RedisStore,
) -> throng_gateway::FindAddress {
    let servers: Vec<_> = redis
        .tcp_addresses()
        .into_iter()
        .map(|(host, port)| (host.to_owned(), port))
        .collect();
    if servers.is_empty() || !bound.ip().is_unspecified() {
        return Box::new(move || Some(local(bound)));
    }
    Box::new(move || {
        route_from(
            bound,
            servers
                .iter()
                .flat_map(ToSocketAddrs::to_socket_addrs)
                .flatten(),
        )
    })
}

/// Retries until one of `servers` resolves, since a container's name resolves only once that
/// container has started. Of several sentinels, any one will do.
fn resolve_with_retries(servers: &[(&str, u16)]) -> Vec<SocketAddr> {
    let mut has_warned = false;
    let mut in_turn = servers.iter().cycle();
    loop {
        let redis @ (host, _) = in_turn.next().expect("there is at least one");
        match redis.to_socket_addrs() {
            Ok(addresses) => return addresses.collect(),
            Err(cause) if !has_warned => {
                has_warned = true;
                tracing::warn!(%cause, "waiting for Redis's name, {host}, to resolve");
            }
            Err(_) => {}
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// An HTTP client for calls inside the cluster, which ignores proxy variables.
pub(crate) fn http_client() -> reqwest::blocking::ClientBuilder {
    reqwest::blocking::Client::builder()
        .no_proxy()
        .timeout(Duration::from_secs(5))
}

/// `throng ready`, for images that have no curl.
pub(crate) fn require_ready(url: &str) -> anyhow::Result<()> {
    let response = http_client()
        .tls_certs_only([])
        .build()?
        .get(format!("{}/readyz", url.trim_end_matches('/')))
        .send()?;
    ensure!(
        response.status().is_success(),
        "{}",
        response.text()?.trim()
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_ipv6_addresses_are_advertised_in_brackets() {
        for (asked, told) in [
            ("[10.0.0.1]:7700", "10.0.0.1:7700"),
            ("[fd00::1]:7700", "[fd00::1]:7700"),
            ("fd00::1:7700", "[fd00::1]:7700"),
            ("zone.example:7700", "zone.example:7700"),
        ] {
            assert_eq!(reachable(asked).as_deref(), Some(told));
        }
        for wrong in [
            "fd00::1",
            "[::]:7700",
            "[0.0.0.0]:7700",
            "[]:7700",
            "zone",
            "zone:0",
            "http://zone:7700",
        ] {
            assert_eq!(reachable(wrong), None, "{wrong}");
        }
    }

    #[test]
    fn the_ipv6_wildcard_falls_back_only_on_a_machine_without_ipv6() {
        let refusing = |prefix: &'static str| {
            move |at: &str| {
                if at.starts_with(prefix) {
                    Err(io::Error::other("refused"))
                } else {
                    Ok(at.to_owned())
                }
            }
        };
        assert_eq!(bind("[::]:7700", refusing("[")).unwrap(), "0.0.0.0:7700");
        assert!(bind("[::1]:7700", refusing("[")).is_err());
        assert!(bind("[::]:7700", refusing("[::]:7700")).is_err());
    }
}
