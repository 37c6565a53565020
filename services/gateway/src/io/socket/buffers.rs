//! This file enlarges the UDP socket's buffers, and warns if the system caps them.

use anyhow::{Context, ensure};
use socket2::SockRef;
use std::net::UdpSocket;

/// Holds what arrives while the gateway is busy.
const BUFFER_BYTES: usize = 4 << 20;
/// Linux reports twice the size that it has granted, as it counts its own bookkeeping.
const REPORTED_PER_GRANTED: usize = if cfg!(target_os = "linux") { 2 } else { 1 };

/// Warns of each buffer that the system keeps smaller.
pub(crate) fn enlarge_buffers(socket: &UdpSocket) {
    let results = [
        enlarge_receive_buffer(socket, BUFFER_BYTES),
        enlarge_send_buffer(socket, BUFFER_BYTES),
    ];
    for error in results.into_iter().filter_map(Result::err) {
        tracing::warn!("a busy gateway will drop datagrams: {error:#}");
    }
}

fn enlarge_receive_buffer(socket: &UdpSocket, bytes: usize) -> anyhow::Result<()> {
    let options = SockRef::from(socket);
    options
        .set_recv_buffer_size(bytes)
        .context("cannot set SO_RCVBUF")?;
    require_granted(
        "SO_RCVBUF",
        "net.core.rmem_max",
        options.recv_buffer_size()?,
        bytes,
    )
}

fn enlarge_send_buffer(socket: &UdpSocket, bytes: usize) -> anyhow::Result<()> {
    let options = SockRef::from(socket);
    options
        .set_send_buffer_size(bytes)
        .context("cannot set SO_SNDBUF")?;
    require_granted(
        "SO_SNDBUF",
        "net.core.wmem_max",
        options.send_buffer_size()?,
        bytes,
    )
}

/// Linux caps a size without an error, so only reading it back shows that.
fn require_granted(
    option: &str,
    sysctl: &str,
    reported_bytes: usize,
    asked_bytes: usize,
) -> anyhow::Result<()> {
    let granted_bytes = reported_bytes / REPORTED_PER_GRANTED;
    ensure!(
        granted_bytes >= asked_bytes,
        "{option} is capped at {granted_bytes} bytes; raise {sysctl} to {asked_bytes}"
    );
    Ok(())
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    fn check(sysctl: &str, enlarge: fn(&UdpSocket, usize) -> anyhow::Result<()>) {
        let cap = std::fs::read_to_string(format!("/proc/sys/net/core/{sysctl}")).unwrap();
        let cap_bytes: usize = cap.trim().parse().unwrap();
        // The kernel has a limit of its own.
        let cap_bytes = cap_bytes.min(i32::MAX as usize / 2);
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        enlarge(&socket, cap_bytes).unwrap();
        let warning = enlarge(&socket, cap_bytes + 1).unwrap_err().to_string();
        assert!(
            warning.contains(&format!(
                "capped at {cap_bytes} bytes; raise net.core.{sysctl}"
            )),
            "{warning}"
        );
    }

    #[test]
    fn a_buffer_one_byte_over_the_systems_cap_is_reported() {
        check("rmem_max", enlarge_receive_buffer);
        check("wmem_max", enlarge_send_buffer);
    }
}
