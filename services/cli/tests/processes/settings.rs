//! Flags, variables, the config file and secrets.

use crate::process::{ANY_PORT, Process, fails, keygen, throng};
use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use tempfile::NamedTempFile;

const REDIS: [&str; 2] = ["--redis", "redis://127.0.0.1:1"];

fn config(text: &str) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

fn dev() -> Command {
    let mut command = throng(&["dev"]);
    command.envs(["THRONG_UDP", "THRONG_API", "THRONG_HTTP"].map(|name| (name, ANY_PORT)));
    command.env("THRONG_BUILTIN_SIZE", "256");
    command
}

#[test]
fn a_flag_beats_a_variable_which_beats_a_commands_table_which_beats_the_top_of_the_file() {
    // Each value is out of range, so the error shows which one was used.
    let (top, both) = (config("tick_rate = 1"), config("tick_rate = 1\n[dev]\ntick_rate = 2"));
    fails(dev().arg("--config").arg(top.path()), &["--tick-rate is 1,"]);
    fails(dev().env("THRONG_CONFIG", both.path()), &["--tick-rate is 2,"]);
    let mut command = dev();
    fails(command.arg("--config").arg(both.path()).env("THRONG_TICK_RATE", "3"), &["--tick-rate is 3,"]);
    fails(command.args(["--tick-rate", "4"]), &["--tick-rate is 4,"]);
}

#[test]
fn a_config_file_reads_the_same_however_it_was_saved() {
    for text in ["[movement]\nradius_m = 99", "\u{feff}\r\n[Movement]\r\n\r\nRADIUS-M = 99.0 # wide\r\n"] {
        fails(
            dev().arg("--config").arg(config(text).path()),
            &["movement.radius_m is 99, but must be from 0.05 to 10"],
        );
    }
    fails(dev().env("THRONG_MOVEMENT_RADIUS_M", "98"), &["movement.radius_m is 98"]);
}

#[test]
fn a_wrong_setting_is_named() {
    let cases = [
        ("bot = 5", "`bot`"),
        ("bots = -5", "--bots"),
        ("version = 2", "version"),
        ("[zone]\nbots = 5", "`bots` is not a setting of `throng zone`"),
        ("[movement]\nspeed = 5", "`speed`"),
        ("\nredis = redis://user:hunter2@host", "line 2"),
    ];
    for (text, cause) in cases {
        assert!(!fails(dev().arg("--config").arg(config(text).path()), &[cause]).contains("hunter2"));
    }
    fails(dev().args(["--config", "no-such.toml"]), &["no-such.toml"]);
    fails(dev().env("THRONG_BOTS", "many"), &["--bots", "THRONG_"]);
    fails(&mut throng(&["loadtest", "--loss", "5"]), &["--loss", "percentage"]);
    fails(throng(&["zone", "--redis", "localhost"]).envs(keygen()), &["--redis", "redis://"]);
}

#[test]
fn a_taken_port_is_named() {
    let (tcp, udp) = (TcpListener::bind(ANY_PORT).unwrap(), UdpSocket::bind(ANY_PORT).unwrap());
    for (flag, address) in [("--api", tcp.local_addr()), ("--http", tcp.local_addr()), ("--udp", udp.local_addr())] {
        let address = address.unwrap().to_string();
        fails(dev().args([flag, &address]), &[flag, &address, "in use"]);
    }
}

#[test]
fn a_missing_or_malformed_secret_is_named_and_not_shown() {
    let [key, cluster, api] = ["THRONG_TICKET_KEY", "THRONG_CLUSTER_TOKEN", "THRONG_API_TOKEN"];
    for (service, needs) in [("director", &[key, cluster, api][..]), ("gateway", &[key, cluster]), ("zone", &[cluster])]
    {
        for need in needs {
            fails(throng(&[service]).args(REDIS).envs(keygen()).env_remove(need), &[need, "throng keygen"]);
        }
    }
    assert!(!fails(dev().env(key, "hunter2"), &[key, "64 hexadecimal"]).contains("hunter2"));
}

#[test]
fn the_api_refuses_a_wrong_token_and_logs_are_json_on_request() {
    let token = config("\u{feff}right\r\n");
    let mut command = dev();
    let dev =
        Process::start(command.args(["--log", "info", "--log-format", "json", "--api-token-file"]).arg(token.path()));
    let api = dev.says("API      ").split(' ').next().unwrap().to_owned();
    let mut bots = throng(&["loadtest", "--api", &api, "--bots", "1", "--duration", "10ms"]);
    fails(bots.env("THRONG_API_TOKEN", "wrong"), &["THRONG_API_TOKEN"]);
    Process::start(bots.env("THRONG_API_TOKEN", "right")).succeeds();
    let first: serde_json::Value = serde_json::from_str(dev.output().lines().next().unwrap()).unwrap();
    assert_eq!([&first["level"], &first["message"], &first["flag"]], ["INFO", "listening", "--udp"]);
}
