//! The `throng` binary as users run it: real processes and real sockets, on loopback.
#![cfg(unix)]

mod cluster;
mod datagrams;
mod dev;
mod graph;
mod levels;
mod process;
mod settings;
mod simulate;
