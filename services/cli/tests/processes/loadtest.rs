//! Tests `throng loadtest` and `throng report`.

use crate::process::{ANY_PORT, Process, fails, free_address, load_test, throng};
use rustix::process::Signal;
use serde_json::Value;
use std::path::Path;

fn number(report: &Value, field: &str) -> f64 {
    field
        .split('.')
        .fold(report, |value, name| &value[name])
        .as_f64()
        .expect(field)
}

fn read(path: &Path) -> Value {
    serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap()
}

fn start(dev: &Process, json: &Path, args: &[&str]) -> Process {
    Process::start(
        throng(&["loadtest", "--api", &dev.address("--api"), "--json"])
            .arg(json)
            .args(args),
    )
}

#[test]
fn the_game_scenario_has_its_shots_settled_and_removes_its_npcs() {
    let dev = Process::dev(&[]);
    let report = load_test(
        &dev,
        &[],
        &[
            "--scenario",
            "game",
            "--bots",
            "20",
            "--npcs",
            "10",
            "--duration",
            "12s",
        ],
    );
    assert!(
        number(&report, "shots.hit") > 0.0 && number(&report, "disconnects") == 0.0,
        "{}",
        report["shots"]
    );
    dev.wait_for_metric("throng_gateway_npcs", |npcs| npcs == 0.0);
}

#[test]
fn each_scenario_does_what_its_name_says() {
    let dev = Process::dev(&["--zone-size", "100"]);
    let folder = tempfile::tempdir().unwrap();
    let runs = [
        ("crowd", "1000"),
        ("border", "2000"),
        ("churn", "3000"),
        ("platforms", "4000"),
        ("cheaters", "5000"),
        ("hunt", "6000"),
    ];
    let runs = runs.map(|(name, first)| {
        let args = [
            "--scenario",
            name,
            "--first-character",
            first,
            "--bots",
            "14",
            "--duration",
            "14s",
            "--threads",
            "1",
        ];
        (start(&dev, &folder.path().join(name), &args), name)
    });
    let [crowd, border, churn, platforms, cheaters, hunt] = runs.map(|(mut run, name)| {
        run.succeeds();
        read(&folder.path().join(name))
    });
    let places = || {
        crowd["tracks"]
            .as_array()
            .unwrap()
            .iter()
            .map(|track| [0, 2].map(|axis| track["last"][axis].as_f64().unwrap()))
    };
    assert!(
        places().count() == 14
            && places().all(|a| places().all(|b| (a[0] - b[0]).hypot(a[1] - b[1]) < 50.0))
    );
    // Each of its 28 NPCs sets out at least once.
    assert!(dev.metric("throng_zone_paths") >= 28.0 && number(&hunt, "disconnects") == 0.0);
    // A crossing takes about 1.5 s, and a stay at most 12 s.
    assert!(
        number(&border, "handoffs") > 14.0 * 4.0,
        "{}",
        border["handoffs"]
    );
    assert!(
        number(&churn, "joins") >= 28.0 && number(&churn, "disconnects") == 0.0,
        "{}",
        churn["joins"]
    );
    assert!(
        number(&platforms, "riding_moves") > number(&platforms, "moves") / 2.0,
        "{}",
        platforms["riding_moves"]
    );
    for trick in ["fast_clock", "false_position"] {
        let cheating = &cheaters["cheating"][trick];
        // An honest run at full speed is 6 m/s, and they try for 9.
        assert!(
            (1.0..6.6).contains(&number(cheating, "speed_m_s"))
                && number(cheating, "corrections") > 0.0,
            "{cheating}"
        );
    }
}

#[test]
fn a_scenario_file_sets_stages_links_and_thresholds_which_set_the_exit_status() {
    let dev = Process::dev(&[]);
    let folder = tempfile::tempdir().unwrap();
    let [file, json, html] =
        ["mix.toml", "report.json", "report.html"].map(|name| folder.path().join(name));
    let text = "\u{feff}Thresholds = ['joins==12', 'ack_ms.p50<200']\r\n[links.far]\r\nRTT = '200ms'\r\n\r\n\
                [[groups]]\r\nScenario = 'Roam'\r\nlink = 'far'\r\n[[stages]]\r\nkind = 'ramp'\r\nbots = 4\r\nduration = '1s'\r\n\
                [[stages]]\r\nkind = 'spike'\r\nbots = 12\r\nduration = '5s'\r\n[[stages]]\r\nkind = 'hold'\r\nduration = '2s'";
    std::fs::write(&file, text).unwrap();
    let mut run = start(
        &dev,
        &json,
        &[
            "--scenario",
            file.to_str().unwrap(),
            "--html",
            html.to_str().unwrap(),
        ],
    );
    assert_eq!(run.exit_status().code(), Some(3), "{}", run.output());
    assert!(
        run.output().contains("held   joins==12") && run.output().contains("FAILED ack_ms.p50<200"),
        "{}",
        run.output()
    );
    assert_eq!(
        ["bots", "connected"].map(|field| number(&read(&json), field)),
        [12.0, 4.0]
    );
    assert!(
        std::fs::read_to_string(html)
            .unwrap()
            .contains("1 of 2 thresholds failed")
    );
}

#[test]
fn shards_merge_into_one_report_and_runs_can_be_compared() {
    let dev = Process::dev(&[]);
    let folder = tempfile::tempdir().unwrap();
    let [first, second, merged] =
        ["1.json", "2.json", "all.json"].map(|name| folder.path().join(name));
    let shards = [(&first, "1/2"), (&second, "2/2")];
    let runs = shards.map(|(json, shard)| {
        start(
            &dev,
            json,
            &["--bots", "9", "--duration", "2s", "--shard", shard],
        )
    });
    for mut run in runs {
        run.succeeds();
    }
    let mut report = Process::start(
        throng(&["report"])
            .args([&first, &second])
            .arg("--json")
            .arg(&merged)
            .arg("--baseline")
            .arg(&first),
    );
    report.succeeds();
    assert_eq!(
        report
            .says("\nconnected")
            .split_whitespace()
            .collect::<Vec<_>>(),
        ["5", "9", "+80.0%"]
    );
    let [first_report, second_report, all] = [&first, &second, &merged].map(|path| read(path));
    for field in ["bots", "moves", "down_bytes", "ack_ms.count"] {
        assert_eq!(
            number(&all, field),
            number(&first_report, field) + number(&second_report, field)
        );
    }
    fails(
        throng(&["report"]).args([&first, &first]),
        &["the same bots", "--baseline"],
    );
}

#[test]
fn a_paused_server_shows_in_the_maxima_and_a_paused_generator_is_flagged() {
    let dev = Process::dev(&[]);
    let folder = tempfile::tempdir().unwrap();
    let json = folder.path().join("report.json");
    for pauses_server in [true, false] {
        let mut run = start(&dev, &json, &["--bots", "5", "--duration", "5m"]);
        run.says(" moves | ");
        let victim = if pauses_server { &dev } else { &run };
        victim.signal(Signal::STOP);
        std::thread::sleep(std::time::Duration::from_secs(1));
        victim.signal(Signal::CONT);
        let lines = run.output().lines().count();
        crate::process::eventually(
            || (run.output().lines().count() > lines + 1).then_some(()),
            || run.output(),
        );
        run.signal(Signal::INT);
        run.succeeds();
        let report = read(&json);
        assert!(
            number(&report, "ack_ms.max") > 900.0
                && (!pauses_server || number(&report, "snapshot_gap_ms.max") > 900.0),
            "{}",
            run.output()
        );
        assert!(
            pauses_server
                || run
                    .output()
                    .contains("WARNING: The generator was the bottleneck"),
            "{}",
            run.output()
        );
    }
}

#[test]
fn the_search_for_capacity_reports_the_last_run_that_held() {
    let args = [
        "--find-capacity",
        "--bots",
        "2",
        "--duration",
        "100ms",
        "--threshold",
        "connected<=5",
    ];
    let capacity = load_test(&Process::dev(&[]), &[], &args)["capacity"].take();
    let trials = capacity["trials"].as_array().unwrap();
    // On a busy machine, the generator may give out first.
    let is_starved = trials
        .iter()
        .any(|trial| trial["was_generator_limited"] == true);
    assert!(
        is_starved
            || (capacity["bots"] == 5
                && trials
                    .iter()
                    .map(|trial| &trial["bots"])
                    .eq(&[2, 4, 8, 6, 5])),
        "{capacity}"
    );
}

#[test]
fn bots_name_a_gateway_that_does_not_answer_and_reach_it_directly() {
    let nowhere = std::net::UdpSocket::bind(ANY_PORT).unwrap();
    let address = nowhere.local_addr().unwrap().to_string();
    let dev = Process::dev(&["--advertise", &address]);
    assert_eq!(
        load_test(
            &dev,
            &[],
            &["--direct", "--bots", "2", "--duration", "10ms"]
        )["connected"],
        2
    );
    fails(
        &mut throng(&["loadtest", "--api", &dev.address("--api"), "--bots", "1"]),
        &["no bot could join", &address],
    );
}

#[test]
fn a_wrong_name_or_an_absent_api_ends_it_at_once() {
    fails(
        &mut throng(&["loadtest", "--threshold", "ack_ms.p98<100"]),
        &["did you mean `ack_ms.p9"],
    );
    fails(
        &mut throng(&["loadtest", "--scenario", "crowds"]),
        &["did you mean `crowd`?"],
    );
    fails(
        &mut throng(&["loadtest", "--scenario", "absent.toml"]),
        &["absent.toml", "No such file"],
    );
    let api = free_address().to_string();
    fails(
        &mut throng(&["loadtest", "--api", &api]),
        &[&api, "refused"],
    );
}
