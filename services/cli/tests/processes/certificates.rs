//! Makes a certificate authority and a certificate signed by it, for the TLS tests.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

/// The paths of PEM files, which are deleted when this is dropped.
pub(crate) struct Certificates {
    pub(crate) ca: String,
    pub(crate) cert: String,
    pub(crate) key: String,
    _folder: TempDir,
}

impl Certificates {
    /// `name` is a DNS name or an IP address.
    pub(crate) fn new(name: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority
            .distinguished_name
            .push(DnType::CommonName, folder.path().display().to_string());
        let authority =
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let cert = CertificateParams::new([name.to_owned()])
            .unwrap()
            .signed_by(&key, &authority)
            .unwrap();
        let files = [
            ("ca.pem", authority.pem()),
            ("cert.pem", cert.pem()),
            ("key.pem", key.serialize_pem()),
        ];
        let [ca, cert, key] = files.map(|(file, pem)| {
            std::fs::write(folder.path().join(file), pem).unwrap();
            folder.path().join(file).display().to_string()
        });
        Self {
            ca,
            cert,
            key,
            _folder: folder,
        }
    }
}
