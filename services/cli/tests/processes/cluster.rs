//! Tests the services as separate processes, around a Redis of their own.

use crate::process::{ANY_PORT, Process, eventually, free_address, keygen, load_test, throng};
use rustix::process::Signal;
use std::process::Command;

#[test]
#[ignore = "needs redis-server"]
fn services_wait_for_each_other_in_any_order_and_then_carry_bots_between_hosts() {
    let secrets = keygen();
    let redis_address = free_address();
    let folder = tempfile::tempdir().unwrap();
    let start = |args: &[&str]| {
        let shared = [
            "--redis",
            &format!("redis://{redis_address}"),
            "--http",
            ANY_PORT,
        ];
        Process::start(throng(args).args(shared).envs(secrets.clone()))
    };
    let gateways = [(); 2].map(|()| start(&["gateway", "--udp", ANY_PORT]));
    assert!(
        gateways[0]
            .says("the gateway is waiting for the store")
            .contains(&redis_address.to_string())
    );
    assert_eq!(
        [gateways[0].get("/healthz").0, gateways[0].get("/readyz").0],
        [200, 503]
    );

    let mut redis = Command::new("redis-server");
    redis.args([
        "--bind",
        "127.0.0.1",
        "--port",
        &redis_address.port().to_string(),
        "--save",
        "",
    ]);
    let _redis = Process::start(redis.current_dir(&folder));
    gateways[0].says("the gateway is waiting for a zone host");
    let hosts = [(); 2].map(|()| start(&["zone", "--grpc", ANY_PORT]));
    hosts[0].says("no director is running");
    assert!(hosts[0].get("/readyz").1.contains("waiting for the world"));

    let director = start(&[
        "director",
        "--api",
        ANY_PORT,
        "--builtin-size",
        "256",
        "--zone-size",
        "32",
    ]);
    for service in hosts.iter().chain(&gateways) {
        service.says("is ready");
        assert_eq!(service.get("/readyz").0, 200);
    }
    // A gateway is ready a moment before the director reads that it is.
    let (_, token) = secrets
        .iter()
        .find(|(name, _)| name == "THRONG_API_TOKEN")
        .unwrap();
    let request = format!("GET /api/cluster HTTP/1.0\r\nAuthorization: Bearer {token}\r\n\r\n");
    let listing = || director.request(&request).1;
    eventually(
        || (listing().matches(r#":"gateway""#).count() == 2).then_some(()),
        listing,
    );
    let report = load_test(&director, &secrets, &["--bots", "40", "--duration", "5s"]);
    assert_eq!([&report["connected"], &report["disconnects"]], [40, 0]);
    assert!(
        hosts
            .iter()
            .all(|host| host.metric("throng_zone_handoffs_total{to=\"another_host\"}") > 0.0)
    );
    assert!(
        gateways
            .iter()
            .all(|gateway| gateway.metric("throng_gateway_logins_total") > 0.0)
    );

    for mut service in gateways.into_iter().chain(hosts).chain([director]) {
        service.signal(Signal::TERM);
        service.succeeds();
        assert!(
            secrets
                .iter()
                .all(|(_, secret)| !service.output().contains(secret))
        );
    }
}
