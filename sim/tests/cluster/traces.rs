//! These scenarios check the spans that gateways and zones make.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, sync_channel};
use throng_client::{Input, Vec3};
use throng_domain::Trace;
use throng_runtime::Span;
use throng_runtime::metrics::MetricRegistry;
use throng_sim::{Cluster, Setup, v};

type Spans = Receiver<(&'static str, Span)>;

/// A cluster whose spans go to a queue with room for `capacity` of them.
fn traced(traced_share: f64, capacity: usize) -> (Cluster, Spans, MetricRegistry) {
    let (sender, spans) = sync_channel(capacity);
    let registry = MetricRegistry::new(None, Some(sender));
    let cluster = Cluster::new(Setup {
        registry: registry.clone(),
        traced_share,
        ..Setup::default()
    });
    (cluster, spans, registry)
}

/// Each trace as the sorted paths of its spans. A span whose parent is missing starts with `?`.
fn trees(spans: &Spans) -> Vec<String> {
    fn path(span: &Span, all: &[Span]) -> String {
        match all.iter().find(|other| other.id == span.trace.parent) {
            Some(parent) => format!("{}/{}", path(parent, all), span.name),
            None => format!(
                "{}{}",
                if span.trace.parent == 0 { "" } else { "?" },
                span.name
            ),
        }
    }
    let mut by_trace = BTreeMap::<_, Vec<_>>::new();
    for (_, span) in spans.try_iter() {
        by_trace.entry(span.trace.id()).or_default().push(span);
    }
    for link in by_trace.values().flatten().filter_map(|span| span.link) {
        assert_eq!(&*by_trace[&link.id()][0].name, "tick");
        assert_eq!(by_trace[&link.id()][0].id, link.parent);
    }
    let tree = |all: &Vec<Span>| {
        let mut paths: Vec<_> = all.iter().map(|span| path(span, all)).collect();
        paths.sort();
        paths.join(" ")
    };
    by_trace
        .values()
        .map(tree)
        .filter(|tree| tree != "tick")
        .collect()
}

#[test]
fn every_move_is_one_tree_and_the_one_that_crosses_a_border_has_the_handoff() {
    let (mut cluster, spans, _) = traced(1.0, 10_000);
    let runner = cluster.join(1, v(-3.0, 0.0, 50.0));
    cluster[runner].input = Input::towards(Vec3::X);
    cluster.run(2.0);
    cluster.log_out(runner);
    cluster.run(0.5);
    let plain =
        "move move/deliver move/gateway move/queue move/simulation move/snapshot move/verdict";
    let (usual, mut other): (Vec<_>, Vec<_>) =
        trees(&spans).into_iter().partition(|tree| tree == plain);
    other.sort();
    // The root of a login is the director's.
    assert_eq!(
        other,
        [
            "?admit ?admit/attach",
            &plain.replace("gateway", "gateway move/handoff move/handoff/attach")
        ]
    );
    assert!(usual.len() >= 2 * 30);
}

#[test]
fn a_failover_and_a_resume_have_traces_of_their_own() {
    let (mut cluster, spans, _) = traced(0.0, 100);
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    trees(&spans);
    cluster.kill(cluster.busiest_host());
    cluster.run(1.0);
    assert_eq!(trees(&spans), ["failover failover/attach failover/silence"]);
    cluster.kill(cluster.gateway_of(player));
    cluster.run(2.0);
    assert_eq!(trees(&spans), ["resume resume/attach"]);
}

#[test]
fn a_client_gets_ten_traces_a_second_under_its_own_spans() {
    let (mut cluster, spans, _) = traced(0.0, 10_000);
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].input = Input::towards(Vec3::X);
    trees(&spans);
    cluster.run_with_frames(5.0, |player, now_us| {
        player
            .client
            .trace_next_packet(Trace::seeded([1, now_us]).to_context())
    });
    cluster.run(0.5);
    let trees = trees(&spans);
    assert!(
        trees
            .iter()
            .all(|tree| tree == "?deliver ?gateway ?queue ?simulation ?snapshot ?verdict"),
        "{trees:?}"
    );
    // Five seconds at ten a second, and a first burst of twenty.
    assert!((69..=71).contains(&trees.len()), "{}", trees.len());
}

#[test]
fn spans_that_nobody_takes_are_counted_and_hold_up_no_player() {
    let (mut cluster, spans, registry) = traced(1.0, 10);
    let player = cluster.join(1, v(50.0, 0.0, 50.0));
    cluster[player].input = Input::towards(Vec3::X * 0.5);
    cluster.run(5.0);
    assert!(spans.try_iter().count() == 10);
    assert!(registry.dropped_spans().get() >= 5 * 30 * 7 - 20);
    cluster.assert_nobody_noticed(0.055);
}

#[test]
fn the_gateway_reports_how_far_the_clocks_of_hosts_are_off() {
    let mut cluster = Cluster::new(Setup {
        skew_us: 400_000,
        ..Setup::default()
    });
    cluster.kill(cluster.gateways()[0]);
    cluster.run(2.0);
    let gateway_clock = cluster.clock(cluster.gateways()[0]);
    let worst = cluster
        .hosts()
        .into_iter()
        .map(|host| cluster.clock(host).abs_diff(gateway_clock))
        .max()
        .unwrap();
    assert!((cluster.gateway_metrics.clock_skew_seconds.get() - worst.as_secs_f64()).abs() < 0.001);
}
