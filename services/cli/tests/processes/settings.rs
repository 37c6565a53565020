//! Tests flags, variables, the config file and secrets.

use crate::process::{ANY_PORT, Process, fails, keygen, throng};
use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use tempfile::NamedTempFile;

const REDIS: [&str; 2] = ["--redis", "redis://127.0.0.1:1"];

fn config(text: impl AsRef<[u8]>) -> NamedTempFile {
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
    let top = config("tick_rate = 1");
    let both = config("tick_rate = 1\n[dev]\ntick_rate = 2");
    fails(
        dev().arg("--config").arg(top.path()),
        &["--tick-rate is 1,"],
    );
    fails(
        dev().env("THRONG_CONFIG", both.path()),
        &["--tick-rate is 2,"],
    );
    let mut command = dev();
    fails(
        command
            .arg("--config")
            .arg(both.path())
            .env("THRONG_TICK_RATE", "3"),
        &["--tick-rate is 3,"],
    );
    fails(command.args(["--tick-rate", "4"]), &["--tick-rate is 4,"]);
}

#[test]
fn a_config_file_reads_the_same_however_it_was_saved() {
    for text in [
        "[movement]\nradius_m = 99",
        "\u{feff}\r\n[Movement]\r\n\r\nRADIUS-M = 99.0 # wide\r\n",
    ] {
        fails(
            dev().arg("--config").arg(config(text).path()),
            &["movement.radius_m is 99, but must be from 0.05 to 10"],
        );
    }
    let utf16: Vec<_> = "\u{feff}[movement]\r\nradius_m = 97"
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    fails(
        dev().arg("--config").arg(config(utf16).path()),
        &["movement.radius_m is 97"],
    );
    fails(
        dev().env("THRONG_MOVEMENT_RADIUS_M", "98"),
        &["movement.radius_m is 98"],
    );
}

#[test]
fn a_wrong_setting_is_named() {
    let cases = [
        ("bot = 5", "`bot`"),
        ("bots = -5", "`bots` is \"-5\": -5 is not in 0..=100000"),
        ("version = 2", "version"),
        (
            "[zone]\nbots = 5",
            "`bots` is not a setting of `throng zone`",
        ),
        ("[movement]\nspeed = 5", "`speed`"),
        ("\nredis = redis://user:hunter2@host", "line 2"),
    ];
    for (text, cause) in cases {
        assert!(
            !fails(dev().arg("--config").arg(config(text).path()), &[cause]).contains("hunter2")
        );
    }
    fails(dev().args(["--config", "no-such.toml"]), &["no-such.toml"]);
    fails(dev().env("THRONG_BOTS", "many"), &["--bots", "THRONG_"]);
    fails(
        &mut throng(&["loadtest", "--loss", "5"]),
        &["--loss", "percentage"],
    );
    fails(
        throng(&["zone", "--redis", "localhost"]).envs(keygen()),
        &["--redis", "redis://"],
    );
}

#[test]
fn a_wrong_value_in_the_file_is_named_by_the_file_its_key_and_the_cause() {
    let cases = [
        (
            "version = \"1\"",
            "`version` is the string \"1\", but must be the number 1, without quotes",
        ),
        ("version = 1.0", "`version` is of type float"),
        ("version = 7", "`version` is 7"),
        (
            "log_format = \"\"",
            "`log_format` is \"\", but must be text or json",
        ),
        ("log_format = json", "in `log_format`"),
        ("level = \"\"", "`level` cannot be \"\""),
        (
            "crowd = \"sometimes\"",
            "`crowd` is \"sometimes\", but must be true or false",
        ),
        (
            "zone_size = 8\n[dev]\nzone_size = \"wide\"",
            "`dev.zone_size` is \"wide\": invalid float",
        ),
        (
            "[movement]\nradius_m = \"1\"",
            "`movement.radius_m`: invalid type: string",
        ),
        (
            "[profiles.rat]\nradius_m = 99",
            "profiles.rat.radius_m is 99",
        ),
    ];
    for (text, cause) in cases {
        let file = config(text);
        let output = fails(
            dev().arg("--config").arg(file.path()),
            &[file.path().to_str().unwrap(), cause],
        );
        assert!(!output.contains("--"), "{output}");
    }
}

#[test]
fn a_value_that_a_command_refuses_is_traced_to_what_set_it() {
    let file = config("log = 'warn'\n[dev]\ntick_rate = 1\n[movement]\nradius_m = 0.5");
    let path = file.path().to_str().unwrap();
    let with_file = || {
        let mut command = dev();
        command.args(["--config", path]);
        command
    };
    fails(&mut with_file(), &[path, "`dev.tick_rate`"]);
    fails(
        dev().arg("--config").arg(config("log = 'a=b=c'").path()),
        &["config file", "`log`"],
    );
    for (name, value) in [
        ("THRONG_TICK_RATE", "3"),
        ("THRONG_LOG_FORMAT", "xml"),
        ("THRONG_MOVEMENT_RADIUS_M", "98"),
    ] {
        assert!(!fails(with_file().env(name, value), &[name, value]).contains(path));
    }
    for [flag, value] in [["--tick-rate", "4"], ["--log-format", "xml"]] {
        let output = fails(with_file().args([flag, value]), &[flag, value]);
        assert!(
            !output.contains(path) && !output.contains("THRONG_"),
            "{output}"
        );
    }
    fails(
        with_file().env("THRONG_MOVEMENT_RADIUS_M", ""),
        &["`dev.tick_rate`"],
    );
}

#[test]
fn a_taken_port_is_named() {
    let tcp = TcpListener::bind(ANY_PORT).unwrap();
    let udp = UdpSocket::bind(ANY_PORT).unwrap();
    for (flag, address) in [
        ("--api", tcp.local_addr()),
        ("--http", tcp.local_addr()),
        ("--udp", udp.local_addr()),
    ] {
        let address = address.unwrap().to_string();
        fails(dev().args([flag, &address]), &[flag, &address, "in use"]);
    }
}

#[test]
fn a_missing_or_malformed_secret_is_named_and_not_shown() {
    let [key, cluster, api] = [
        "THRONG_TICKET_KEY",
        "THRONG_CLUSTER_TOKEN",
        "THRONG_API_TOKEN",
    ];
    for (service, needs) in [
        ("director", &[key, cluster, api][..]),
        ("gateway", &[key, cluster]),
        ("zone", &[cluster]),
    ] {
        for need in needs {
            fails(
                throng(&[service])
                    .args(REDIS)
                    .envs(keygen())
                    .env_remove(need),
                &[need, "throng keygen"],
            );
        }
    }
    assert!(!fails(dev().env(key, "hunter2"), &[key, "64 hexadecimal"]).contains("hunter2"));
}

#[test]
fn the_api_refuses_a_wrong_token_and_logs_are_json_on_request() {
    let token = config("\u{feff}right\r\n");
    let mut command = dev();
    let dev = Process::start(
        command
            .args(["--log", "info", "--log-format", "json", "--api-token-file"])
            .arg(token.path()),
    );
    let api = dev.says("API      ").split(' ').next().unwrap().to_owned();
    let mut bots = throng(&[
        "loadtest",
        "--api",
        &api,
        "--bots",
        "1",
        "--duration",
        "10ms",
    ]);
    fails(bots.env("THRONG_API_TOKEN", "wrong"), &["THRONG_API_TOKEN"]);
    Process::start(bots.env("THRONG_API_TOKEN", "right")).succeeds();
    let first: serde_json::Value =
        serde_json::from_str(dev.output().lines().next().unwrap()).unwrap();
    assert_eq!(
        [&first["level"], &first["message"], &first["flag"]],
        ["INFO", "listening", "--udp"]
    );
}
