//! Starts child processes, waits for conditions on them, and kills them when the test ends.

use rustix::process::{Pid, Signal, kill_process};
use std::io::{Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;
use tokio::net::TcpSocket;

pub(crate) const ANY_PORT: &str = "127.0.0.1:0";
/// Only a test that has failed waits this long.
const TIMEOUT: Duration = Duration::from_secs(90);

/// `throng` with these arguments, and none of the settings of whoever runs the tests. `THRONG` may
/// name another build of it.
pub(crate) fn throng(args: &[&str]) -> Command {
    let mut command =
        Command::new(std::env::var_os("THRONG").unwrap_or(env!("CARGO_BIN_EXE_throng").into()));
    command.env_clear().args(args);
    command
}

/// An address that no other test is given. Its port is below those that the system hands out, so no
/// other socket takes it before it is used.
pub(crate) fn free_address() -> SocketAddr {
    const FIRST_PORT: u16 = 20_000;
    const PORTS: u32 = 10_000;
    /// Keeps two runs on one machine apart.
    const PORTS_PER_RUN: u32 = 500;
    static TRIED: AtomicU32 = AtomicU32::new(0);
    let start = std::process::id() % (PORTS / PORTS_PER_RUN) * PORTS_PER_RUN;
    let next = |_| {
        let offset = (start + TRIED.fetch_add(1, Ordering::Relaxed)) % PORTS;
        SocketAddr::from((Ipv4Addr::LOCALHOST, FIRST_PORT + offset as u16))
    };
    // The socket never listens, since a child that is just starting may hold it for a moment.
    let is_free = |address: &SocketAddr| {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(*address).is_ok()
    };
    (0..PORTS).map(next).find(is_free).expect("no port is free")
}

/// Repeats `attempt` until it returns a value. Panics with `complaint` after [`TIMEOUT`].
#[track_caller]
pub(crate) fn eventually<T>(
    mut attempt: impl FnMut() -> Option<T>,
    complaint: impl Fn() -> String,
) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = attempt() {
            return value;
        }
        assert!(started.elapsed() < TIMEOUT, "{}", complaint());
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) struct Process {
    child: Child,
    /// Standard output and standard error together.
    output: NamedTempFile,
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let output = NamedTempFile::new().unwrap();
        let [stdout, stderr] = [(); 2].map(|()| output.as_file().try_clone().unwrap());
        let child = command
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(stderr)
            .spawn();
        Self {
            child: child.unwrap_or_else(|error| panic!("{:?}: {error}", command.get_program())),
            output,
        }
    }

    /// `throng dev` on free ports, with a small level, once it is running.
    pub(crate) fn dev(args: &[&str]) -> Self {
        Self::dev_with(args, &[])
    }

    pub(crate) fn dev_with(args: &[&str], variables: &[(String, String)]) -> Self {
        let mut command = throng(&["dev", "--log", "info", "--builtin-size", "256"]);
        command.envs(variables.to_vec());
        let dev = Self::start(
            command
                .args(["--udp", ANY_PORT, "--api", ANY_PORT, "--http", ANY_PORT])
                .args(args),
        );
        dev.says("Throng is running");
        dev
    }

    pub(crate) fn output(&self) -> String {
        std::fs::read_to_string(self.output.path()).unwrap()
    }

    /// Waits for a whole line that holds `text`, and returns what follows that.
    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> String {
        let rest = || {
            Some(
                self.output()
                    .split_once(text)?
                    .1
                    .split_once('\n')?
                    .0
                    .to_owned(),
            )
        };
        eventually(rest, || {
            format!("it never said {text:?}:\n{}", self.output())
        })
    }

    /// The address at which the process listens for `flag`.
    pub(crate) fn address(&self, flag: &str) -> String {
        self.says(&format!("flag=\"{flag}\" address="))
    }

    /// Makes a GET request to the `--http` address, and returns the status and the body.
    pub(crate) fn get(&self, path: &str) -> (u16, String) {
        self.request(&format!("GET {path} HTTP/1.0\r\nHost: localhost\r\n\r\n"))
    }

    pub(crate) fn post(&self, path: &str, body: &serde_json::Value) -> (u16, String) {
        let headers = format!(
            "Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {}",
            body.to_string().len()
        );
        self.request(&format!("POST {path} HTTP/1.0\r\n{headers}\r\n\r\n{body}"))
    }

    pub(crate) fn request(&self, request: &str) -> (u16, String) {
        let mut stream = TcpStream::connect(self.address("--http")).unwrap();
        let mut response = String::new();
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_string(&mut response).unwrap();
        (
            response[9..12].parse().unwrap(),
            response.split_once("\r\n\r\n").unwrap().1.to_owned(),
        )
    }

    /// The sum of the series that start with `prefix`.
    pub(crate) fn metric(&self, prefix: &str) -> f64 {
        let value = |line: &str| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap();
        self.get("/metrics")
            .1
            .lines()
            .filter(|line| line.starts_with(prefix))
            .map(value)
            .sum()
    }

    #[track_caller]
    pub(crate) fn wait_for_metric(&self, prefix: &str, holds: impl Fn(f64) -> bool) {
        eventually(
            || holds(self.metric(prefix)).then_some(()),
            || format!("{prefix} in\n{}", self.get("/metrics").1),
        );
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    pub(crate) fn has_ended(&mut self) -> bool {
        self.child.try_wait().unwrap().is_some()
    }

    #[track_caller]
    pub(crate) fn exit_status(&mut self) -> ExitStatus {
        let output = || std::fs::read_to_string(self.output.path()).unwrap();
        eventually(
            || self.child.try_wait().unwrap(),
            || format!("it never ended:\n{}", output()),
        )
    }

    #[track_caller]
    pub(crate) fn succeeds(&mut self) {
        assert!(self.exit_status().success(), "{}", self.output());
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// Runs a command that must fail, and checks that its message holds each of `causes`.
#[track_caller]
pub(crate) fn fails(command: &mut Command, causes: &[&str]) -> String {
    let mut process = Process::start(command);
    let status = process.exit_status();
    let output = process.output();
    assert!(matches!(status.code(), Some(1 | 2)), "{status}: {output}");
    assert!(
        causes.iter().all(|cause| output.contains(cause)),
        "expected {causes:?} in: {output}"
    );
    output
}

/// New secrets, as variables.
pub(crate) fn keygen() -> Vec<(String, String)> {
    let output = String::from_utf8(throng(&["keygen"]).output().unwrap().stdout).unwrap();
    output
        .lines()
        .map(|line| line.split_once('=').unwrap())
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// Runs `throng loadtest` against `director`, and returns its report.
pub(crate) fn load_test(
    director: &Process,
    secrets: &[(String, String)],
    args: &[&str],
) -> serde_json::Value {
    let report = NamedTempFile::new().unwrap();
    let mut command = throng(&["loadtest", "--api", &director.address("--api"), "--json"]);
    Process::start(command.arg(report.path()).args(args).envs(secrets.to_vec())).succeeds();
    serde_json::from_reader(report.reopen().unwrap()).unwrap()
}
