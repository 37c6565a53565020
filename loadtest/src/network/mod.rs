//! These modules carry bots' datagrams: real sockets, with simulated delay and loss.

pub(crate) mod direct_addresses;
pub(crate) mod link;
pub(crate) mod reader;
pub(crate) mod sockets;
pub(crate) mod web;
