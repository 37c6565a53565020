//! Listening sockets, and the addresses by which others reach them.

use anyhow::{Context, ensure};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener, ToSocketAddrs, UdpSocket};
use std::time::Duration;
use throng_store::RedisStore;

pub(crate) fn listen_tcp(flag: &str, address: &str) -> anyhow::Result<TcpListener> {
    let listener = TcpListener::bind(address).with_context(|| format!("cannot listen on {flag} {address}"))?;
    tracing::info!(flag, address = %listener.local_addr()?, "listening");
    Ok(listener)
}

pub(crate) fn listen_udp(flag: &str, address: &str) -> anyhow::Result<UdpSocket> {
    let socket = UdpSocket::bind(address).with_context(|| format!("cannot listen on {flag} {address}"))?;
    tracing::info!(flag, address = %socket.local_addr()?, "listening");
    Ok(socket)
}

/// The address by which this machine reaches a socket of its own.
pub(crate) fn local(bound: SocketAddr) -> SocketAddr {
    let loopback: IpAddr = if bound.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() };
    if bound.ip().is_unspecified() { (loopback, bound.port()).into() } else { bound }
}

/// What to tell others, as `host:port`. For a wildcard, that is this machine's address on the way to Redis.
pub(crate) fn advertised(asked: Option<&str>, bound: SocketAddr, redis: Option<&RedisStore>) -> anyhow::Result<String> {
    if let Some(asked) = asked {
        let has_port = asked.rsplit_once(':').is_some_and(|(host, port)| {
            !host.is_empty() && !host.contains('/') && port.parse::<u16>().is_ok_and(|port| port > 0)
        });
        let is_wildcard = asked.parse::<SocketAddr>().is_ok_and(|address| address.ip().is_unspecified());
        ensure!(has_port && !is_wildcard, "--advertise is {asked:?}, but must be a host:port that others can reach");
        return Ok(asked.to_owned());
    }
    let Some(redis) = redis.map(RedisStore::tcp_addresses).filter(|all| !all.is_empty() && bound.ip().is_unspecified())
    else {
        return Ok(local(bound).to_string());
    };
    let own = route_from(bound, resolve_patiently(&redis));
    Ok(own.with_context(|| format!("cannot tell which address reaches {bound}: set --advertise"))?.to_string())
}

/// The address that a socket on a wildcard has for the first of `peers` to which there is a route.
fn route_from(bound: SocketAddr, peers: impl IntoIterator<Item = SocketAddr>) -> Option<SocketAddr> {
    // Connecting a UDP socket only chooses a route; nothing is sent.
    let route = |to: SocketAddr| {
        let probe = UdpSocket::bind((bound.ip(), 0))?;
        probe.connect(to).and_then(|()| probe.local_addr())
    };
    peers.into_iter().find_map(|to| route(to).ok()).map(|own| SocketAddr::new(own.ip().to_canonical(), bound.port()))
}

/// Finds where a socket is reached from Redis's network. That fails until Redis's name resolves.
pub(crate) fn private(bound: SocketAddr, redis: &RedisStore) -> throng_gateway::FindAddress {
    let servers: Vec<_> = redis.tcp_addresses().into_iter().map(|(host, port)| (host.to_owned(), port)).collect();
    if servers.is_empty() || !bound.ip().is_unspecified() {
        return Box::new(move || Some(local(bound)));
    }
    Box::new(move || route_from(bound, servers.iter().flat_map(ToSocketAddrs::to_socket_addrs).flatten()))
}

/// A container's name resolves only once that container has started. Of several sentinels, any one will do.
fn resolve_patiently(servers: &[(&str, u16)]) -> Vec<SocketAddr> {
    let (mut has_said, mut in_turn) = (false, servers.iter().cycle());
    loop {
        let redis @ (host, _) = in_turn.next().expect("there is at least one");
        match redis.to_socket_addrs() {
            Ok(addresses) => return addresses.collect(),
            Err(cause) if !std::mem::replace(&mut has_said, true) => {
                tracing::warn!(%cause, "waiting for Redis's name, {host}, to resolve")
            }
            Err(_) => {}
        }
        std::thread::sleep(Duration::from_millis(500));
    }
}

/// Tickets hold addresses and not names. Of several, the one that `bound` can answer from.
pub(crate) fn resolve_public(address: &str, bound: SocketAddr) -> anyhow::Result<SocketAddr> {
    let best = address.to_socket_addrs().and_then(|found| {
        found.min_by_key(|one| one.is_ipv4() != bound.is_ipv4()).ok_or_else(|| io::ErrorKind::NotFound.into())
    });
    best.with_context(|| format!("cannot resolve --advertise {address}"))
}

/// It trusts only `authorities`.
pub(crate) fn http_client() -> reqwest::blocking::ClientBuilder {
    reqwest::blocking::Client::builder().no_proxy().timeout(Duration::from_secs(5))
}

/// `throng ready`, for images that have no curl.
pub(crate) fn require_ready(url: &str) -> anyhow::Result<()> {
    let response =
        http_client().tls_certs_only([]).build()?.get(format!("{}/readyz", url.trim_end_matches('/'))).send()?;
    ensure!(response.status().is_success(), "{}", response.text()?.trim());
    Ok(())
}
