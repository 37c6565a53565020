//! Makes the cluster's certificate inside Kubernetes, so that no rendered manifest holds its key.

use super::api;
use super::secret::SECRETS;
use anyhow::{Context, ensure};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use reqwest::Method;
use rustls::pki_types::ServerName;
use serde_json::{Value, json};

/// Creates the Secret `name`, with a certificate for `hosts`. One that exists is never changed.
pub(crate) fn create_tls_secret(name: &str, hosts: &[String]) -> anyhow::Result<()> {
    let files = new_files(hosts).context("cannot make a certificate for --certificate-names")?;
    let stored = api::get(&format!("{SECRETS}/{name}"))
        .with_context(|| format!("cannot read the Secret {name}"))?;
    let Some(stored) = stored else {
        let secret = json!({
            "metadata": {"name": name},
            "type": "kubernetes.io/tls",
            "stringData": files,
        });
        return api::write(Method::POST, SECRETS, &secret)
            .with_context(|| format!("cannot write the Secret {name}"));
    };
    for key in ["ca.crt", "tls.crt", "tls.key"] {
        ensure!(
            !stored["data"][key].is_null(),
            "the Secret {name} has no {key}: add it, or delete the Secret to have a new one made"
        );
    }
    Ok(())
}

/// A new authority and a certificate from it, under the names that cert-manager uses.
///
/// Nothing would renew them, so they keep rcgen's dates, which end in 4096. The authority's key is
/// dropped, so it can sign no other certificate.
fn new_files(hosts: &[String]) -> anyhow::Result<Value> {
    for host in hosts {
        ServerName::try_from(host.as_str())
            .with_context(|| format!("{host:?} is neither a DNS name nor an IP address"))?;
    }
    let mut authority = CertificateParams::default();
    authority
        .distinguished_name
        .push(DnType::CommonName, "Throng authority");
    authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

    let mut server = CertificateParams::new(hosts)?;
    server.distinguished_name.push(DnType::CommonName, "Throng");
    server.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    // Strict clients, such as Python's, refuse a certificate without it.
    server.use_authority_key_identifier_extension = true;
    let key = KeyPair::generate()?;
    let certificate = server.signed_by(&key, &authority)?;
    Ok(json!({
        "ca.crt": authority.pem(),
        "tls.crt": certificate.pem(),
        "tls.key": key.serialize_pem(),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustls::client::danger::ServerCertVerifier;
    use rustls::pki_types::pem::PemObject;
    use rustls::pki_types::{CertificateDer, UnixTime};
    use std::time::Duration;
    use throng_rpc::{Identity, Verifier};

    #[test]
    fn the_certificate_is_trusted_for_its_names_alone_and_still_in_the_next_century() {
        let files = new_files(&["director.game.svc".into(), "127.0.0.1".into()]).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        for (name, pem) in files.as_object().unwrap() {
            std::fs::write(path(name), pem.as_str().unwrap()).unwrap();
        }
        Identity::read(&path("tls.crt"), &path("tls.key")).unwrap();

        let verifier = Verifier::watch(&path("ca.crt")).unwrap();
        let served = CertificateDer::from_pem_file(path("tls.crt")).unwrap();
        let in_2120 = UnixTime::since_unix_epoch(Duration::from_secs(150 * 366 * 86_400));
        for (name, is_held) in [
            ("director.game.svc", true),
            ("127.0.0.1", true),
            ("other.game.svc", false),
        ] {
            let name = name.try_into().unwrap();
            let verdict = verifier.verify_server_cert(&served, &[], &name, &[], in_2120);
            assert_eq!(verdict.is_ok(), is_held, "{name:?}: {verdict:?}");
        }
    }
}
