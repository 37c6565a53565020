//! Keeps WebTransport's certificate current. A gateway that is given none makes its own, which
//! browsers accept by its hash if it is valid for at most 14 days.

use std::time::{Duration, SystemTime};
use throng_rpc::Reloading;
use wtransport::Identity;
use wtransport::tls::WEBTRANSPORT_ALPN;
use wtransport::tls::server::build_default_tls_config;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Validity starts this long before a certificate is made, for browsers whose clocks are behind.
const BACKDATING: Duration = DAY.saturating_mul(2);
const VALID_DAYS: u32 = 13;
const RENEW_AFTER: Duration = DAY.saturating_mul(7);
/// A new certificate is listed this long before it is used, so that every ticket in use has it.
const NOTICE: Duration = Duration::from_secs(5 * 60);
const CERTIFICATE_CHECK_INTERVAL: Duration = Duration::from_secs(10);

pub(super) enum CertificateSource {
    Files(Reloading<throng_rpc::Identity>),
    SelfSigned(SelfSigned),
}

impl CertificateSource {
    pub(super) fn tls(&self) -> rustls::ServerConfig {
        match self {
            Self::Files(identity) => identity.current().server_config(WEBTRANSPORT_ALPN),
            Self::SelfSigned(certificates) => build_default_tls_config(certificates.identity()),
        }
    }

    pub(super) fn hashes(&self) -> Vec<[u8; 32]> {
        match self {
            Self::Files(_) => Vec::new(),
            Self::SelfSigned(certificates) => certificates.hashes(),
        }
    }

    pub(super) async fn changed(&mut self) {
        match self {
            Self::Files(identity) => identity.changed().await,
            Self::SelfSigned(certificates) => {
                while !certificates.poll(SystemTime::now()) {
                    tokio::time::sleep(CERTIFICATE_CHECK_INTERVAL).await;
                }
            }
        }
    }
}

struct Certificate {
    identity: Identity,
    made_at: SystemTime,
}

impl Certificate {
    fn new(now: SystemTime) -> Self {
        let identity = Identity::self_signed_builder()
            .subject_alt_names(["throng"])
            .not_before((now - BACKDATING).into())
            .validity_days(VALID_DAYS)
            .build();
        Self {
            identity: identity.expect("the name is valid"),
            made_at: now,
        }
    }

    fn hash(&self) -> [u8; 32] {
        let chain = self.identity.certificate_chain().as_slice();
        *chain[0].hash().as_ref()
    }
}

pub(super) struct SelfSigned {
    current: Certificate,
    next: Option<Certificate>,
}

impl SelfSigned {
    pub(super) fn new(now: SystemTime) -> Self {
        Self {
            current: Certificate::new(now),
            next: None,
        }
    }

    fn identity(&self) -> Identity {
        self.current.identity.clone_identity()
    }

    /// What tickets must list.
    fn hashes(&self) -> Vec<[u8; 32]> {
        let both = std::iter::once(&self.current).chain(&self.next);
        both.map(Certificate::hash).collect()
    }

    /// Renews the certificate in time. Returns whether anything has changed.
    fn poll(&mut self, now: SystemTime) -> bool {
        let made_at = self.current.made_at;
        // The clock has been set, or the machine has slept.
        let is_unusable = now + DAY < made_at || now > made_at + RENEW_AFTER + DAY;
        if is_unusable {
            *self = Self::new(now);
        } else if let Some(next) = self.next.take_if(|next| now >= next.made_at + NOTICE) {
            self.current = next;
        } else if self.next.is_none() && now >= made_at + RENEW_AFTER {
            self.next = Some(Certificate::new(now));
        } else {
            return false;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_certificate_is_listed_after_a_week_and_used_five_minutes_later() {
        let start = SystemTime::UNIX_EPOCH + 20_000 * DAY;
        let after_s = |seconds| start + 7 * DAY + Duration::from_secs(seconds);
        let mut certificates = SelfSigned::new(start);
        let first = certificates.hashes()[0];
        assert!(!certificates.poll(start + 6 * DAY));
        assert!(certificates.poll(after_s(0)));
        let [current, next] = certificates.hashes()[..] else {
            panic!("both are listed");
        };
        assert_eq!(current, first);
        assert!(!certificates.poll(after_s(299)));
        assert!(certificates.poll(after_s(300)));
        assert_eq!(certificates.hashes(), [next]);
    }

    #[test]
    fn a_jump_of_the_clock_replaces_the_certificate_at_once() {
        let start = SystemTime::UNIX_EPOCH + 20_000 * DAY;
        for now in [start + 30 * DAY, start - 30 * DAY] {
            let mut certificates = SelfSigned::new(start);
            let first = certificates.hashes()[0];
            assert!(certificates.poll(now));
            assert!(!certificates.hashes().contains(&first));
        }
    }
}
