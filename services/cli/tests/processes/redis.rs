//! Tests Redis with passwords, TLS and a key prefix, and the kinds of server that are refused.

use crate::certificates::Certificates;
use crate::process::{Process, fails, load_test};
use crate::redis_servers::{
    PASSWORD, Redis, dev, documented_rule, gateway, reaches_the_store, stays_unready,
};
use tempfile::NamedTempFile;

#[test]
fn wrong_redis_settings_are_named_and_passwords_are_not_shown() {
    let empty = NamedTempFile::new().unwrap();
    let certificates = Certificates::new("127.0.0.1");
    let cases = [
        (
            "redis",
            "--redis-password-file",
            "no-such-file",
            "no-such-file",
        ),
        (
            "redis",
            "--redis-password-file",
            empty.path().to_str().unwrap(),
            "THRONG_REDIS_PASSWORD is empty",
        ),
        ("redis", "--redis-prefix", "a*", "key prefix"),
        (
            "redis",
            "--redis-ca-file",
            &certificates.ca,
            "does not ask for TLS",
        ),
        (
            "rediss",
            "--redis-ca-file",
            &certificates.key,
            "holds no certificate",
        ),
        (
            "redis+cluster",
            "--redis-ca-file",
            &certificates.ca,
            "does not ask for TLS",
        ),
    ];
    for (scheme, flag, value, cause) in cases {
        let output = fails(
            gateway(&format!("{scheme}://:hunter2@127.0.0.1:1")).args([flag, value]),
            &[cause],
        );
        assert!(!output.contains("hunter2"), "{output}");
    }
    let mut help = gateway("redis://127.0.0.1:1");
    help.env("THRONG_REDIS", "redis://:hunter2@127.0.0.1:1")
        .env("THRONG_REDIS_PASSWORD", "hunter2");
    let help = String::from_utf8(help.arg("--help").output().unwrap().stdout).unwrap();
    assert!(
        help.contains("--redis-password-file") && !help.contains("hunter2"),
        "{help}"
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_password_comes_from_a_file_or_else_the_variable_or_else_the_url() {
    let redis = Redis::start(&format!("requirepass {PASSWORD}"), None);
    let [right, wrong] =
        ["hunter2%2C%2F%40%23", "hunter3"].map(|text| format!("redis://:{text}@{}", redis.address));
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, format!("{PASSWORD}\r\n")).unwrap();

    reaches_the_store(&mut gateway(&right));
    reaches_the_store(gateway(&wrong).env("THRONG_REDIS_PASSWORD", PASSWORD));
    reaches_the_store(
        gateway(&wrong)
            .env("THRONG_REDIS_PASSWORD", "hunter4")
            .arg("--redis-password-file")
            .arg(file.path()),
    );
    stays_unready(&mut gateway(&wrong), "it refused the user or the password");
    stays_unready(
        &mut gateway(&format!("redis://{}", redis.address)),
        "it needs a password",
    );
}

#[test]
#[ignore = "needs redis-server"]
fn bots_play_on_a_tls_redis_as_a_user_with_the_least_permissions() {
    let certificates = Certificates::new("127.0.0.1");
    let redis = Redis::start(
        &format!("user default off\n{}", documented_rule("throng")),
        Some(&certificates),
    );
    let url = format!("rediss://throng:{PASSWORD}@{}", redis.address);
    let cluster = Process::start(dev(&url).args(["--redis-ca-file", &certificates.ca]));
    cluster.says("Throng is running");
    assert_eq!(
        load_test(&cluster, &[], &["--bots", "5", "--duration", "2s"])["connected"],
        5
    );
    assert!(
        !cluster.output().contains("permission"),
        "{}",
        cluster.output()
    );

    // This variable stands in for the system's roots.
    reaches_the_store(gateway(&url).env("SSL_CERT_FILE", &certificates.ca));
    let stranger = Certificates::new("127.0.0.1");
    stays_unready(
        gateway(&url).args(["--redis-ca-file", &stranger.ca]),
        "not from a trusted authority",
    );
    stays_unready(
        gateway(&url).args([
            "--redis-ca-file",
            &certificates.ca,
            "--redis-prefix",
            "other",
        ]),
        "permission",
    );
    stays_unready(
        &mut gateway(&url.replace("rediss", "redis")),
        "start the URL with rediss",
    );
}

#[test]
#[ignore = "needs redis-server"]
fn clusters_with_different_prefixes_share_a_redis_without_meeting() {
    let redis = Redis::start("", None);
    let url = format!("redis://{}", redis.address);
    let clusters = [
        Process::start(&mut dev(&url)),
        Process::start(dev(&url).args(["--redis-prefix", "eu:test"])),
    ];
    for cluster in &clusters {
        cluster.says("Throng is running");
    }
    for (cluster, bots) in clusters.iter().zip([6, 4]) {
        assert_eq!(
            load_test(
                cluster,
                &[],
                &["--bots", &bots.to_string(), "--duration", "1s"]
            )["connected"],
            bots
        );
    }
    assert_eq!(
        clusters
            .each_ref()
            .map(|cluster| cluster.metric("throng_gateway_logins_total")),
        [6.0, 4.0]
    );
    let count = |pattern: &str| redis.ask::<Vec<String>>(&format!("KEYS {pattern}")).len();
    assert_eq!(
        [
            count("throng:v1:*:character:*"),
            count("eu:test:v1:*:character:*")
        ],
        [6, 4]
    );
    let keys: Vec<String> = redis.ask("KEYS *");
    assert!(
        keys.iter()
            .all(|key| key.starts_with("throng:v1:") || key.starts_with("eu:test:v1:")),
        "{keys:?}"
    );
}

#[test]
#[ignore = "needs redis-server"]
fn a_server_of_the_wrong_kind_is_refused_by_name() {
    let node = Redis::cluster_node(None);
    for db in [0, 1] {
        stays_unready(
            &mut gateway(&format!("redis://{}/{db}", node.address)),
            "needs a URL such as redis+cluster://",
        );
    }
    let primary = Redis::start("", None);
    for (server, cause) in [
        (&node, "it knows of no slots"),
        (&primary, "it is not a node of a Redis Cluster"),
    ] {
        let url = format!("redis+cluster://{}", server.address);
        stays_unready(&mut gateway(&url), cause);
    }
    let replica = Redis::start(
        &format!("replicaof 127.0.0.1 {}", primary.address.port()),
        None,
    );
    stays_unready(
        &mut gateway(&format!("redis://{}", replica.address)),
        "it is a replica",
    );
    let sentinel = Redis::start(
        &format!(
            "sentinel monitor main 127.0.0.1 {} 1",
            primary.address.port()
        ),
        None,
    );
    stays_unready(
        &mut gateway(&format!("redis://{}", sentinel.address)),
        "it is a sentinel",
    );

    let certificates = Certificates::new("127.0.0.1");
    let url = format!("rediss://{}", primary.address);
    stays_unready(
        gateway(&url).args(["--redis-ca-file", &certificates.ca]),
        "if it does not serve TLS",
    );
}
