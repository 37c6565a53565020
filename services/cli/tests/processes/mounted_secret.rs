//! Lays out TLS files as Kubernetes mounts a Secret, and renews them as it does.

use crate::certificates::Certificates;
use std::os::unix::fs::symlink;
use tempfile::TempDir;

const FILES: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// The paths of the files, which are symlinks through `..data`.
pub(crate) struct MountedSecret {
    pub(crate) ca: String,
    pub(crate) cert: String,
    pub(crate) key: String,
    folder: TempDir,
}

impl MountedSecret {
    pub(crate) fn new(certificates: &Certificates) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [ca, cert, key] = FILES.map(|file| {
            let link = folder.path().join(file);
            symlink(format!("..data/{file}"), &link).unwrap();
            link.display().to_string()
        });
        let secret = Self {
            ca,
            cert,
            key,
            folder,
        };
        secret.renew(certificates);
        secret
    }

    /// Replaces all the files at once.
    pub(crate) fn renew(&self, certificates: &Certificates) {
        let version = tempfile::tempdir_in(&self.folder).unwrap().keep();
        let sources = [&certificates.ca, &certificates.cert, &certificates.key];
        for (source, file) in sources.into_iter().zip(FILES) {
            std::fs::copy(source, version.join(file)).unwrap();
        }
        let link = self.folder.path().join("..data_tmp");
        symlink(version, &link).unwrap();
        std::fs::rename(link, self.folder.path().join("..data")).unwrap();
    }
}
