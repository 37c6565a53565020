//! Tests the export of spans and metrics over OTLP.

use crate::certificates::Certificates;
use crate::collector::{Answer, Collector, PROTOCOLS, TOKEN, exporting_to};
use crate::process::{ANY_PORT, Process, eventually, fails, free_address, load_test, throng};
use rustix::process::Signal;
use std::net::TcpListener;
use std::time::Instant;
use throng_rpc::Tokens;
use throng_rpc::v1::IssueTicketRequest;
use throng_rpc::v1::game_service_client::GameServiceClient;

fn stop(mut process: Process) -> String {
    process.signal(Signal::TERM);
    process.succeeds();
    process.output()
}

#[test]
fn moves_and_logins_reach_a_collector_as_whole_trees_by_every_protocol() {
    for protocol in PROTOCOLS {
        let collector = Collector::start();
        let variables = exporting_to(collector.address, protocol);
        let dev = Process::dev_with(&["--zone-size", "32"], &variables);
        let report = load_test(
            &dev,
            &variables,
            &["--bots", "10", "--duration", "3s", "--trace", "10%"],
        );
        stop(dev);

        let moves = collector.received.trees("move");
        assert!(moves.len() as u64 >= report["traced_moves"].as_u64().unwrap());
        let whole = [
            "throng-loadtest move",
            "throng-gateway gateway",
            "throng-zone queue",
            "throng-zone simulation",
            "throng-zone verdict",
            "throng-zone snapshot",
            "throng-gateway deliver",
            "throng-loadtest answer",
            "throng-loadtest watcher",
        ];
        assert!(
            moves
                .iter()
                .any(|tree| whole.iter().all(|&name| tree.contains(name))),
            "{moves:?}"
        );
        let logins = collector.received.trees("login");
        let whole = [
            "throng-director memory session",
            "throng-gateway admit",
            "throng-gateway memory record",
            "throng-zone attach",
        ];
        assert_eq!(
            logins
                .iter()
                .filter(|tree| whole.iter().all(|&name| tree.contains(name)))
                .count(),
            10
        );
        let metrics = collector.received.metrics.lock().unwrap();
        for name in [
            "throng_gateway_players",
            "throng_gateway_logins",
            "throng_zone_moves",
            "throng_zone_tick_seconds",
        ] {
            assert!(metrics.contains(name), "{name} in {metrics:?}");
        }
    }
}

#[test]
fn one_character_can_be_traced_for_a_while() {
    let collector = Collector::start();
    let dev = Process::dev_with(&["--bots", "2"], &exporting_to(collector.address, "grpc"));
    let trace = |character| {
        throng(&[
            "trace",
            character,
            "--for",
            "1s",
            "--api",
            &dev.address("--api"),
        ])
    };
    fails(&mut trace("7"), &["character 7 is not playing"]);
    eventually(
        || {
            trace("1000001")
                .output()
                .unwrap()
                .status
                .success()
                .then_some(())
        },
        || dev.output(),
    );
    let roots = || {
        let spans = collector.received.spans.lock().unwrap();
        Vec::from_iter(
            spans
                .iter()
                .filter(|(_, span)| span.name == "move")
                .map(|entry| format!("{entry:?}")),
        )
    };
    eventually(|| roots().pop(), || dev.output());
    assert!(
        roots()
            .iter()
            .all(|root| root.contains("throng-gateway") && root.contains("\"1000001\""))
    );
}

#[test]
fn the_last_spans_are_exported_at_exit_and_no_collector_can_hold_that_up() {
    let collector = Collector::start();
    let silent = TcpListener::bind(ANY_PORT).unwrap();
    let exit = |address, protocol| {
        let mut variables = exporting_to(address, protocol);
        // With these long delays, only the exit starts an export, and only the exit's time limit
        // ends it.
        variables.extend(
            ["OTEL_BSP_SCHEDULE_DELAY", "OTEL_EXPORTER_OTLP_TIMEOUT"]
                .map(|name| (name.into(), "600000".into())),
        );
        let dev = Process::dev_with(&[], &variables);
        collector.runtime.block_on(async {
            let channel =
                throng_rpc::connect_lazily(&dev.address("--api"), &Tokens::new("", &[]).unwrap());
            let mut api = GameServiceClient::new(channel.unwrap());
            for character_id in 1..=34 {
                _ = api
                    .issue_ticket(IssueTicketRequest {
                        character_id,
                        ..Default::default()
                    })
                    .await;
            }
        });
        stop(dev)
    };
    for protocol in PROTOCOLS {
        exit(collector.address, protocol);
        assert_eq!(
            collector.received.spans.lock().unwrap().drain(..).count(),
            3 * 34
        );
        exit(free_address(), protocol);
        assert!(
            exit(silent.local_addr().unwrap(), protocol)
                .contains("stopping before the OTLP collector")
        );
    }
}

#[test]
fn a_collector_that_takes_nothing_costs_counted_spans_and_few_warnings() {
    let silent = TcpListener::bind(ANY_PORT).unwrap();
    let started = Instant::now();
    let mut variables = exporting_to(silent.local_addr().unwrap(), "http/protobuf");
    variables.push(("OTEL_EXPORTER_OTLP_TIMEOUT".into(), "200".into()));
    let dev = Process::dev_with(&["--trace", "100%"], &variables);
    let report = load_test(&dev, &[], &["--bots", "50", "--duration", "4s"]);
    assert_eq!([&report["connected"], &report["disconnects"]], [50, 0]);
    dev.wait_for_metric("throng_spans_dropped_total", |dropped| dropped > 1000.0);
    dev.says("the OTLP collector has missed spans");
    assert!(
        dev.output().matches("OTLP").count() as u64 <= 1 + started.elapsed().as_secs() / 10,
        "{}",
        dev.output()
    );
}

/// `throng dev` that soon exports both signals: the login of its bot is traced.
fn exporting_dev(collector: &Collector, protocol: &str, more: &[(&str, &str)]) -> Process {
    let mut variables = exporting_to(collector.address, protocol);
    let often = [
        ("OTEL_BSP_SCHEDULE_DELAY", "20"),
        ("OTEL_METRIC_EXPORT_INTERVAL", "50"),
    ];
    variables.extend(
        often
            .iter()
            .chain(more)
            .map(|&(name, value)| (name.to_owned(), value.to_owned())),
    );
    Process::dev_with(&["--bots", "1"], &variables)
}

#[track_caller]
fn wait_for_attribute(collector: &Collector, dev: &Process, attribute: &str) {
    let attributes = || {
        collector
            .received
            .resource_attributes
            .lock()
            .unwrap()
            .clone()
    };
    eventually(
        || attributes().contains(attribute).then_some(()),
        || format!("{:?}\n{}", attributes(), dev.output()),
    );
}

#[test]
fn what_a_collector_refuses_is_counted_and_logged_seldom_and_without_the_token() {
    for protocol in PROTOCOLS {
        let unauthorized = if protocol == "grpc" {
            "Unauthenticated"
        } else {
            "401"
        };
        for (answer, cause) in [
            (Answer::Unauthorized, unauthorized),
            (Answer::PartialSuccess, "over the quota"),
        ] {
            let collector = Collector::answering(answer);
            let started = Instant::now();
            let headers = format!("authorization=Bearer%20{TOKEN}");
            let dev = exporting_dev(
                &collector,
                protocol,
                &[("OTEL_EXPORTER_OTLP_HEADERS", &headers)],
            );
            let spans = dev.says("the OTLP collector has missed spans");
            let metrics = dev.says("the OTLP collector has missed metrics");
            assert!(
                spans.contains(cause) && metrics.contains(cause),
                "{protocol} {answer:?}: {}",
                dev.output()
            );
            assert!(
                answer != Answer::PartialSuccess || metrics.contains("points=1 "),
                "{metrics}"
            );

            let dropped_points = dev.metric("throng_metric_points_dropped_total");
            dev.wait_for_metric("throng_metric_points_dropped_total", |dropped| {
                dropped >= dropped_points + 3.0
            });
            assert!(dev.metric("throng_spans_dropped_total") >= 1.0);
            let output = dev.output();
            assert!(
                output.matches("OTLP").count() as u64 <= 2 * (1 + started.elapsed().as_secs() / 10),
                "{output}"
            );
            assert!(!output.contains(TOKEN), "{output}");
        }
    }
}

#[test]
fn the_service_name_variable_beats_the_resource_attributes_which_beat_the_default() {
    let attributes = (
        "OTEL_RESOURCE_ATTRIBUTES",
        "service.name=realm-1,region=eu%2C%20west",
    );
    for (name, expected) in [("", "realm-1"), ("realm-2", "realm-2")] {
        let collector = Collector::start();
        let dev = exporting_dev(
            &collector,
            "http/protobuf",
            &[attributes, ("OTEL_SERVICE_NAME", name)],
        );
        for signal in ["traces", "metrics"] {
            wait_for_attribute(
                &collector,
                &dev,
                &format!("{signal} service.name={expected}"),
            );
            wait_for_attribute(&collector, &dev, &format!("{signal} region=eu, west"));
        }
    }
}

#[test]
fn each_signal_trusts_and_presents_the_certificates_that_its_variables_name() {
    let server = Certificates::new("127.0.0.1");
    let client = Certificates::new("throng");
    for protocol in ["grpc", "http/protobuf"] {
        let collector = Collector::start();
        let endpoint = format!(
            "https://{}",
            collector.listen_with_mutual_tls(&server, &client)
        );
        let variables = [
            ("OTEL_EXPORTER_OTLP_ENDPOINT", endpoint.as_str()),
            ("OTEL_EXPORTER_OTLP_CERTIFICATE", &server.ca),
            ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", &client.cert),
            ("OTEL_EXPORTER_OTLP_CLIENT_KEY", &client.key),
            ("OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE", &client.ca),
        ];
        let dev = exporting_dev(&collector, protocol, &variables);
        wait_for_attribute(&collector, &dev, "metrics telemetry.sdk.language=rust");
        assert!(
            dev.says("the OTLP collector has missed spans")
                .contains("certificate"),
            "{}",
            dev.output()
        );
        assert!(collector.received.spans.lock().unwrap().is_empty());

        let dev = exporting_dev(&collector, protocol, &variables[..4]);
        wait_for_attribute(&collector, &dev, "traces service.name=throng-gateway");
    }
}

#[test]
fn a_certificate_that_cannot_be_used_is_named() {
    let [own, other] = ["throng", "other"].map(Certificates::new);
    let cases: [(&[(&str, &str)], &str); 4] = [
        (
            &[("OTEL_EXPORTER_OTLP_CERTIFICATE", "Absent.pem")],
            "Absent.pem",
        ),
        (
            &[("OTEL_EXPORTER_OTLP_METRICS_CERTIFICATE", &own.key)],
            "no certificate",
        ),
        (
            &[("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", &own.cert)],
            "OTEL_EXPORTER_OTLP_CLIENT_KEY is not",
        ),
        (
            &[
                ("OTEL_EXPORTER_OTLP_CLIENT_KEY", &other.key),
                ("OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE", &own.cert),
            ],
            "not the key",
        ),
    ];
    for (variables, cause) in cases {
        let mut command = throng(&["dev"]);
        command.env(
            "OTEL_EXPORTER_OTLP_ENDPOINT",
            format!("https://{}", free_address()),
        );
        fails(
            command.envs(variables.iter().copied()),
            &[variables[0].0, cause],
        );
    }
}

#[test]
fn a_variable_that_cannot_be_honoured_is_named() {
    let cases = [
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/xml"),
        ("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL", "thrift"),
        ("OTEL_TRACES_EXPORTER", "zipkin"),
        ("OTEL_TRACES_SAMPLER", "jaeger_remote"),
    ];
    for (name, value) in cases {
        fails(
            throng(&["dev"])
                .envs(exporting_to(free_address(), "grpc"))
                .env(name, value),
            &[name, value],
        );
    }
}
