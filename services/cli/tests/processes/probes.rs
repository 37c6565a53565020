//! Tests what Kubernetes' probes see while Redis is down.

use crate::process::{ANY_PORT, Process, eventually, keygen, throng};
use crate::redis_servers::Redis;

#[test]
#[ignore = "needs redis-server"]
fn services_that_lose_redis_keep_serving_but_new_ones_do_not_begin() {
    let redis = Redis::start("", None);
    let url = format!("redis://{}", redis.address);
    let secrets = keygen();
    let start = |args: &[&str]| {
        Process::start(
            throng(args)
                .args(["--redis", &url, "--http", ANY_PORT])
                .envs(secrets.clone()),
        )
    };
    let director = ["director", "--api", ANY_PORT, "--builtin-size", "256"];
    let services = [
        start(&director),
        start(&["zone", "--grpc", ANY_PORT]),
        start(&["gateway", "--udp", ANY_PORT]),
    ];
    let becomes = |service: &Process, status| {
        eventually(
            || (service.get("/readyz").0 == status).then_some(()),
            || service.output(),
        );
    };
    for service in &services {
        becomes(service, 200);
    }

    drop(redis);
    for service in &services {
        becomes(service, 503);
        assert_eq!(service.get("/servingz"), (200, "serving\n".to_owned()));
    }
    let newcomer = start(&director);
    newcomer.says("is waiting for the store");
    assert_eq!(newcomer.get("/servingz").0, 503);
}
