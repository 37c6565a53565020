//! Tests that a running service takes up renewed TLS files, and outlasts bad ones.

use crate::certificates::Certificates;
use crate::mounted_secret::MountedSecret;
use crate::process::{Process, eventually, load_test};
use crate::tls::{NAME, get_over_tls, trusting};

const KEPT: &str = "the last good one stays";

fn dev_serving(secret: &MountedSecret) -> Process {
    Process::dev(&[
        "--tls-cert-file",
        &secret.cert,
        "--tls-key-file",
        &secret.key,
        "--tls-ca-file",
        &secret.ca,
        "--tls-server-name",
        NAME,
    ])
}

/// Waits until `service` has loaded both its certificate and its authorities again.
pub(crate) fn wait_for_reload(service: &Process) {
    let reloads = || service.output().matches("reloaded a TLS file").count();
    eventually(|| (reloads() == 2).then_some(()), || service.output());
}

#[test]
fn the_api_and_http_serve_a_renewed_certificate() {
    let secret = MountedSecret::new(&Certificates::new(NAME));
    let dev = dev_serving(&secret);
    let renewed = Certificates::new(NAME);
    secret.renew(&renewed);
    wait_for_reload(&dev);

    assert!(get_over_tls(&dev, &renewed, "/healthz").ends_with("ok\n"));
    let args = [
        &["--bots", "2", "--duration", "100ms"],
        &trusting(&renewed)[..],
    ]
    .concat();
    assert_eq!(load_test(&dev, &[], &args)["connected"], 2);
}

#[test]
fn a_bad_renewal_keeps_the_last_good_files_and_is_logged_once() {
    let first = Certificates::new(NAME);
    let secret = MountedSecret::new(&first);
    let dev = dev_serving(&secret);
    let renewed = Certificates::new(NAME);
    let key = std::fs::read_to_string(&renewed.key).unwrap();
    let still_serves = |cause: &str| {
        dev.says(cause);
        assert!(get_over_tls(&dev, &first, "/healthz").ends_with("ok\n"));
    };

    std::fs::write(&secret.key, &key).unwrap();
    still_serves("tls.key: it is not the key of");
    std::fs::write(&secret.ca, "").unwrap();
    still_serves("ca.crt: it holds no certificate");
    std::fs::write(&secret.key, &key[..key.len() / 2]).unwrap();
    still_serves("tls.key: it holds no unencrypted private key");
    std::fs::remove_file(std::fs::canonicalize(&secret.cert).unwrap()).unwrap();
    still_serves("tls.crt: No such file");

    secret.renew(&renewed);
    wait_for_reload(&dev);
    assert!(get_over_tls(&dev, &renewed, "/healthz").ends_with("ok\n"));
    let output = dev.output();
    assert_eq!(output.matches(KEPT).count(), 4, "{output}");
    assert!(key.lines().all(|line| !output.contains(line)), "{output}");
}
