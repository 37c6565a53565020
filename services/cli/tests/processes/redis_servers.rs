//! Starts temporary Redis servers and sentinels, and services that use them.

use crate::certificates::Certificates;
use crate::process::{ANY_PORT, Process, eventually, free_address, keygen, throng};
use redis::FromRedisValue;
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use tempfile::TempDir;

/// The password of the user that Throng logs in as. It holds characters that mean something in URLs
/// and lists.
pub(crate) const PASSWORD: &str = "hunter2,/@#";

/// The ACL rule that the docs give for `user`.
pub(crate) fn documented_rule(user: &str) -> String {
    let mut lines = include_str!("../../../../docs/redis.md").lines();
    lines
        .find(|line| line.starts_with(&format!("user {user} on")))
        .unwrap()
        .replace("PASSWORD", PASSWORD)
}

pub(crate) struct Redis {
    pub(crate) process: Process,
    pub(crate) address: SocketAddr,
    _folder: TempDir,
}

impl Redis {
    /// Starts a server, which is a sentinel if `config` monitors a primary. With `tls`, it serves
    /// only TLS.
    pub(crate) fn start(config: &str, tls: Option<&Certificates>) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let address = free_address();
        let ports = match tls {
            None => format!("port {}", address.port()),
            Some(Certificates { ca, cert, key, .. }) => format!(
                "port 0\ntls-port {}\ntls-cert-file {cert}\ntls-key-file {key}\ntls-ca-cert-file {ca}\n\
                 tls-auth-clients no\ntls-replication yes",
                address.port()
            ),
        };
        std::fs::write(
            folder.path().join("conf"),
            format!("bind 127.0.0.1\n{ports}\n{config}\n"),
        )
        .unwrap();
        let mut command = Command::new("redis-server");
        command.current_dir(&folder).arg("./conf");
        if config.contains("sentinel monitor") {
            command.arg("--sentinel");
        }
        let process = Process::start(&mut command);
        eventually(|| TcpStream::connect(address).ok(), || process.output());
        Self {
            process,
            address,
            _folder: folder,
        }
    }

    /// Connects as the default user.
    pub(crate) fn connect(&self) -> redis::RedisResult<redis::Connection> {
        redis::Client::open(format!("redis://{}", self.address))?.get_connection()
    }

    pub(crate) fn try_ask<T: FromRedisValue>(&self, command: &str) -> redis::RedisResult<T> {
        let words: Vec<_> = command.split(' ').collect();
        redis::cmd(words[0])
            .arg(&words[1..])
            .query(&mut self.connect()?)
    }

    #[track_caller]
    pub(crate) fn ask<T: FromRedisValue>(&self, command: &str) -> T {
        self.try_ask(command).unwrap()
    }
}

/// A whole cluster in one process, on this Redis.
pub(crate) fn dev(url: &str) -> Command {
    let mut command = throng(&[
        "dev",
        "--log",
        "info",
        "--builtin-size",
        "256",
        "--redis",
        url,
    ]);
    command.args(["--udp", ANY_PORT, "--api", ANY_PORT, "--http", ANY_PORT]);
    command
}

/// A lone service, which shows how far it gets with this Redis.
pub(crate) fn gateway(url: &str) -> Command {
    let mut command = throng(&[
        "gateway", "--redis", url, "--udp", ANY_PORT, "--http", ANY_PORT,
    ]);
    command.envs(keygen());
    command
}

#[track_caller]
pub(crate) fn reaches_the_store(gateway: &mut Command) {
    let gateway = Process::start(gateway);
    let has_store = || Some(gateway.get("/readyz").1).filter(|waits| !waits.contains("the store"));
    eventually(has_store, || gateway.output());
    assert!(!gateway.output().contains("hunter"), "{}", gateway.output());
}

#[track_caller]
pub(crate) fn stays_unready(gateway: &mut Command, cause: &str) {
    let gateway = Process::start(gateway.env("THRONG_LOG", "trace"));
    let answer = eventually(
        || Some(gateway.get("/readyz")).filter(|(_, waits)| waits.contains(cause)),
        || gateway.output(),
    );
    assert_eq!(answer.0, 503);
    gateway.says(cause);
    assert!(!gateway.output().contains("hunter"), "{}", gateway.output());
}
