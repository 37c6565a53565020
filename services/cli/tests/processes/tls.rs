//! Tests TLS on gRPC and HTTP.

use crate::certificates::Certificates;
use crate::process::{ANY_PORT, Process, eventually, fails, keygen, load_test, throng};
use crate::redis_servers::Redis;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::sync::Arc;

/// Services advertise 127.0.0.1, which the certificate does not name.
pub(crate) const NAME: &str = "throng.test";

pub(crate) fn trusting(certificates: &Certificates) -> [&str; 4] {
    ["--tls-ca-file", &certificates.ca, "--tls-server-name", NAME]
}

pub(crate) fn serving(certificates: &Certificates) -> Vec<&str> {
    [
        [
            "--tls-cert-file",
            &certificates.cert,
            "--tls-key-file",
            &certificates.key,
        ],
        trusting(certificates),
    ]
    .concat()
}

fn one_bot(api: &str) -> Command {
    throng(&[
        "loadtest",
        "--api",
        api,
        "--bots",
        "1",
        "--duration",
        "10ms",
    ])
}

/// Makes a GET request over TLS, and returns the response with its headers.
pub(crate) fn get_over_tls(service: &Process, certificates: &Certificates, path: &str) -> String {
    let mut roots = RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(&certificates.ca).unwrap())
        .unwrap();
    #[expect(
        deprecated,
        reason = "its successor needs a second cryptography library beside ring"
    )]
    let config = ClientConfig::builder().with_root_certificates(roots);
    let client = ClientConnection::new(
        Arc::new(config.with_no_client_auth()),
        NAME.try_into().unwrap(),
    )
    .unwrap();
    let mut stream = StreamOwned::new(
        client,
        TcpStream::connect(service.address("--http")).unwrap(),
    );
    write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn bots_play_over_tls_while_other_handshakes_stall_or_fail() {
    let certificates = Certificates::new(NAME);
    let dev = Process::dev(&serving(&certificates));
    assert!(dev.says("API      ").starts_with("https://"));
    let openings: [&[u8]; 4] = [b"", b"\x16\x03\x01\x02", b"\x16garbage garbage", b"garbage"];
    // More handshakes than a port handles at once. Served in turn, they would outlast the test's
    // timeout.
    let open = |flag, count| {
        let address = dev.address(flag);
        openings.iter().cycle().take(count).map(move |bytes| {
            let mut stream = TcpStream::connect(&address).unwrap();
            stream.write_all(bytes).unwrap();
            stream
        })
    };
    let _stalled: Vec<_> = open("--api", 400).chain(open("--http", 80)).collect();

    let report = load_test(
        &dev,
        &[],
        &[
            &["--bots", "10", "--duration", "1s"],
            &trusting(&certificates)[..],
        ]
        .concat(),
    );
    assert_eq!([&report["connected"], &report["disconnects"]], [10, 0]);
    assert!(get_over_tls(&dev, &certificates, "/metrics").contains("throng_gateway_logins_total"));
    assert!(
        dev.output()
            .matches("could not accept a connection")
            .count()
            < 40,
        "{}",
        dev.output()
    );
}

#[test]
fn a_caller_is_told_why_tls_failed() {
    let certificates = Certificates::new(NAME);
    let stranger = Certificates::new(NAME);
    let secure = Process::dev(&serving(&certificates));
    let api = secure.address("--api");
    let plain = Process::dev(&[]);
    let plain_url = format!("http://{}", plain.address("--api"));

    // A caller retries for seconds before it gives up, so they all call at once.
    std::thread::scope(|scope| {
        scope.spawn(|| fails(&mut one_bot(&api), &["this port serves TLS"]));
        scope.spawn(|| {
            fails(
                one_bot(&api).args(trusting(&stranger)),
                &["not from a trusted authority"],
            )
        });
        scope.spawn(|| {
            fails(
                one_bot(&api).args(["--tls-ca-file", &certificates.ca]),
                &["not valid for name", NAME],
            )
        });
        // This variable stands in for the system's roots.
        scope.spawn(|| {
            fails(
                one_bot(&format!("https://{api}")).env("SSL_CERT_FILE", &certificates.ca),
                &["not valid for name"],
            )
        });
        scope.spawn(|| {
            fails(
                one_bot(&plain_url).args(trusting(&certificates)),
                &["the server does not serve TLS"],
            )
        });
    });
    assert_eq!(
        secure.get("/readyz"),
        (
            400,
            "this port serves TLS, but the client did not use it\n".to_owned()
        )
    );
}

#[test]
fn a_wrong_tls_file_is_named() {
    let Certificates { ca, cert, key, .. } = &Certificates::new(NAME);
    let stranger = Certificates::new(NAME);
    let cases: [(&[&str], &[&str]); 7] = [
        (
            &["--tls-cert-file", cert],
            &["--tls-key-file", "go together"],
        ),
        (
            &["--tls-cert-file", "no-such.pem", "--tls-key-file", key],
            &["no-such.pem", "No such file"],
        ),
        (
            &["--tls-cert-file", key, "--tls-key-file", key],
            &[key, "no certificate"],
        ),
        (
            &["--tls-cert-file", cert, "--tls-key-file", ca],
            &[ca, "private key"],
        ),
        (
            &["--tls-cert-file", cert, "--tls-key-file", &stranger.key],
            &[&stranger.key, "not the key of", cert],
        ),
        (
            &["--tls-ca-file", key],
            &["--tls-ca-file", key, "no certificate"],
        ),
        (
            &["--tls-server-name", "not a name"],
            &["--tls-server-name", "DNS name"],
        ),
    ];
    for (args, causes) in cases {
        fails(
            throng(&["zone", "--redis", "redis://127.0.0.1:1"]).args(args),
            causes,
        );
    }
}

#[test]
#[ignore = "needs redis-server"]
fn separate_services_carry_bots_between_hosts_over_tls() {
    let secrets = keygen();
    let certificates = Certificates::new(NAME);
    let redis = Redis::start("", None);
    let start = |args: &[&str], tls: &[&str]| {
        let shared = [
            "--redis",
            &format!("redis://{}", redis.address),
            "--http",
            ANY_PORT,
        ];
        Process::start(throng(args).args(shared).args(tls).envs(secrets.clone()))
    };
    let tls = serving(&certificates);
    let director = start(
        &[
            "director",
            "--api",
            ANY_PORT,
            "--builtin-size",
            "256",
            "--zone-size",
            "32",
        ],
        &tls,
    );
    start(&["zone", "--grpc", ANY_PORT], &[]).says("this port serves TLS");
    let hosts = [(); 2].map(|()| start(&["zone", "--grpc", ANY_PORT], &tls));
    let gateway = start(&["gateway", "--udp", ANY_PORT], &tls);
    for service in hosts.iter().chain([&gateway]) {
        let is_ready = || {
            get_over_tls(service, &certificates, "/readyz")
                .ends_with("\nready\n")
                .then_some(())
        };
        eventually(is_ready, || service.output());
    }
    let report = load_test(
        &director,
        &secrets,
        &[&["--bots", "40", "--duration", "4s"], &tls[4..]].concat(),
    );
    assert_eq!([&report["connected"], &report["disconnects"]], [40, 0]);
    let has_handed_over = |host| {
        let metrics = get_over_tls(host, &certificates, "/metrics");
        metrics
            .lines()
            .any(|line| line.contains("to=\"another_host\"") && !line.ends_with(" 0"))
    };
    assert!(hosts.iter().any(has_handed_over));
}
