//! Tests the `throng` binary as users run it: real processes and real sockets, on loopback.
#![cfg(unix)]

mod addresses;
mod certificates;
mod cluster;
mod cluster_nodes;
mod collector;
mod console;
mod copy_store;
mod datagrams;
mod dev;
mod faults;
mod game_backend;
mod game_events;
mod game_settings;
mod graph;
mod lagged_player;
mod levels;
mod loadtest;
mod loadtest_solid_world;
mod manual;
mod navigation;
mod probes;
mod process;
mod redis;
mod redis_cluster;
mod redis_servers;
mod relays;
mod sentinel;
mod settings;
mod simulate;
mod solid_world;
mod stored_data;
mod telemetry;
mod tls;
mod upgrade;
