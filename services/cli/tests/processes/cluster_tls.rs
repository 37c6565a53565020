//! Tests TLS between services, and the director's listener for them.

use crate::certificates::Certificates;
use crate::mounted_secret::MountedSecret;
use crate::process::{ANY_PORT, Process, eventually, fails, keygen, load_test, throng};
use crate::redis_servers::Redis;
use crate::tls::{NAME, get_over_tls, serving, trusting};
use crate::tls_renewal::wait_for_reload;
use rustix::process::Signal;
use std::process::Command;
use throng_domain::NodeId;
use throng_rpc::Tokens;
use throng_rpc::cluster::DescribeLevelsRequest;
use throng_rpc::cluster::director_service_client::DirectorServiceClient;
use tonic::{Code, Status};

const DIRECTOR: &[&str] = &[
    "director",
    "--api",
    ANY_PORT,
    "--cluster-grpc",
    ANY_PORT,
    "--builtin-size",
    "256",
    "--zone-size",
    "32",
];
const ZONE: &[&str] = &["zone", "--grpc", ANY_PORT];
const GATEWAY: &[&str] = &["gateway", "--udp", ANY_PORT];

type Variables<'a> = Vec<(&'a str, &'a str)>;

/// Serves plain, but can call services that do not.
fn trusts(secret: &MountedSecret) -> Variables<'_> {
    vec![
        ("THRONG_CLUSTER_TLS_CA_FILE", &secret.ca),
        ("THRONG_CLUSTER_TLS_SERVER_NAME", NAME),
    ]
}

fn encrypts(secret: &MountedSecret) -> Variables<'_> {
    let mut variables = trusts(secret);
    variables.push(("THRONG_CLUSTER_TLS_CERT_FILE", &secret.cert));
    variables.push(("THRONG_CLUSTER_TLS_KEY_FILE", &secret.key));
    variables
}

struct Cluster {
    redis: Redis,
    secrets: Vec<(String, String)>,
}

impl Cluster {
    fn new() -> Self {
        Self {
            redis: Redis::start("", None),
            secrets: keygen(),
        }
    }

    fn command(&self, role: &[&str], tls: &Variables) -> Command {
        let redis = format!("redis://{}", self.redis.address);
        let mut command = throng(role);
        command.args(["--redis", &redis, "--http", ANY_PORT]);
        command.envs(self.secrets.clone()).envs(tls.clone());
        command
    }

    fn start(&self, role: &[&str], tls: &Variables) -> Process {
        Process::start(&mut self.command(role, tls))
    }

    /// Asks `/readyz` over plain HTTP.
    fn start_until_ready(&self, role: &[&str], tls: &Variables) -> Process {
        let service = self.start(role, tls);
        let is_ready = || (service.get("/readyz").0 == 200).then_some(());
        eventually(is_ready, || service.output());
        service
    }

    fn plays(&self, director: &Process, args: &[&str]) {
        let args = [&["--bots", "40", "--duration", "4s"], args].concat();
        let report = load_test(director, &self.secrets, &args);
        assert_eq!([&report["connected"], &report["disconnects"]], [40, 0]);
    }
}

/// How `address` refuses a call to `DirectorService` that has neither TLS nor a token.
fn refusal_of_plain_call(address: &str) -> Status {
    let call = async {
        let tokens = Tokens::new("", &[]).unwrap();
        let channel = throng_rpc::connect_to_peer(NodeId(0), address, &tokens).unwrap();
        let mut client = DirectorServiceClient::new(channel);
        client
            .describe_levels(DescribeLevelsRequest::default())
            .await
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    runtime.block_on(call).unwrap_err()
}

#[test]
#[ignore = "needs redis-server"]
fn services_use_tls_while_the_api_and_http_stay_plain() {
    let secret = MountedSecret::new(&Certificates::new(NAME));
    let tls = encrypts(&secret);
    let cluster = Cluster::new();
    let director = cluster.start_until_ready(DIRECTOR, &tls);
    let hosts = [(); 2].map(|()| cluster.start_until_ready(ZONE, &tls));
    let _gateway = cluster.start_until_ready(GATEWAY, &tls);
    cluster.plays(&director, &[]);
    let handoffs = "throng_zone_handoffs_total{to=\"another_host\"}";
    assert!(hosts.iter().any(|host| host.metric(handoffs) > 0.0));

    for (service, flag) in [(&director, "--cluster-grpc"), (&hosts[0], "--grpc")] {
        refusal_of_plain_call(&service.address(flag));
        service.says("this port serves TLS, but the client did not use it");
    }
    let refusal = refusal_of_plain_call(&director.address("--api"));
    assert_eq!(refusal.code(), Code::Unimplemented);
}

#[test]
#[ignore = "needs redis-server"]
fn the_api_can_have_another_certificate_than_the_services() {
    let secret = MountedSecret::new(&Certificates::new(NAME));
    let public = Certificates::new(NAME);
    let cluster = Cluster::new();
    let services = [DIRECTOR, ZONE, GATEWAY].map(|role| {
        let mut command = cluster.command(role, &encrypts(&secret));
        Process::start(command.args(serving(&public)))
    });
    for service in &services {
        let readiness = || get_over_tls(service, &public, "/readyz");
        eventually(
            || readiness().ends_with("\nready\n").then_some(()),
            readiness,
        );
    }
    cluster.plays(&services[0], &trusting(&public));
}

#[test]
#[ignore = "needs redis-server"]
fn servers_and_callers_take_up_a_renewed_certificate_and_authority() {
    let first = Certificates::new(NAME);
    let renewed = Certificates::new(NAME);
    let [director_secret, host_secret, gateway_secret] =
        [(); 3].map(|()| MountedSecret::new(&first));
    let cluster = Cluster::new();
    let director = cluster.start_until_ready(DIRECTOR, &encrypts(&director_secret));
    director_secret.renew(&renewed);
    wait_for_reload(&director);

    // The host trusts the first authority, so this shows that the director serves the new one.
    let host = cluster.start(ZONE, &encrypts(&host_secret));
    host.says("not from a trusted authority");
    host_secret.renew(&renewed);
    wait_for_reload(&host);
    host.says("is ready");

    let gateway = cluster.start(GATEWAY, &trusts(&gateway_secret));
    gateway.says("not from a trusted authority");
    gateway_secret.renew(&renewed);
    gateway.says("is ready");
    cluster.plays(&director, &[]);
}

#[test]
#[ignore = "needs redis-server"]
fn turning_tls_on_and_off_one_service_at_a_time_disconnects_nobody() {
    let secret = MountedSecret::new(&Certificates::new(NAME));
    let cluster = Cluster::new();
    let plain = trusts(&secret);
    let roles = [DIRECTOR, ZONE, ZONE];
    let mut services = roles.map(|role| cluster.start_until_ready(role, &plain));
    // A gateway serves no certificate, so its settings are the same throughout.
    let gateway = cluster.start_until_ready(GATEWAY, &plain);
    let report = tempfile::NamedTempFile::new().unwrap();
    let api = services[0].address("--api");
    let mut command = throng(&[
        "loadtest",
        "--api",
        &api,
        "--bots",
        "20",
        "--duration",
        "10m",
    ]);
    command.arg("--json").arg(report.path());
    let mut bots = Process::start(command.envs(cluster.secrets.clone()));
    bots.says("1 s |");

    for tls in [encrypts(&secret), plain] {
        for (service, role) in services.iter_mut().zip(roles) {
            let replacement = cluster.start_until_ready(role, &tls);
            let mut old = std::mem::replace(service, replacement);
            old.signal(Signal::TERM);
            old.succeeds();
        }
        let moves = "throng_zone_moves_total";
        let simulate = || services[1..].iter().any(|host| host.metric(moves) > 0.0);
        eventually(|| simulate().then_some(()), || gateway.output());
    }
    bots.signal(Signal::INT);
    bots.succeeds();
    let report: serde_json::Value = serde_json::from_reader(report.reopen().unwrap()).unwrap();
    assert_eq!([&report["connected"], &report["disconnects"]], [20, 0]);
}

#[test]
fn a_wrong_cluster_tls_setting_is_named() {
    let Certificates { cert, key, .. } = &Certificates::new(NAME);
    let cases: [(&[&str], &[&str]); 4] = [
        (
            &["--cluster-tls-cert-file", cert],
            &["--cluster-tls-key-file", "go together"],
        ),
        (
            &["--cluster-tls-ca-file", key],
            &["--cluster-tls-ca-file", key, "no certificate"],
        ),
        (
            &["--cluster-tls-server-name", "not a name"],
            &["--cluster-tls-server-name", "DNS name"],
        ),
        (
            &[
                "--cluster-tls-cert-file",
                cert,
                "--cluster-tls-key-file",
                key,
            ],
            &["needs --cluster-grpc"],
        ),
    ];
    for (args, causes) in cases {
        let mut director = throng(&["director", "--api", ANY_PORT, "--builtin-size", "256"]);
        director.args(["--redis", "redis://127.0.0.1:1"]);
        fails(director.args(args).envs(keygen()), causes);
    }
}
