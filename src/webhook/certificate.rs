//! Checking serving certificates.

use rustls::RootCertStore;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::{ServerName, UnixTime};
use rustls::server::ParsedCertificate;

use crate::tls::{self, Pair, provider};

impl Pair {
    /// Whether a client that trusts `bundle` would accept this from `host`, at some time.
    pub fn is_vouched_for(&self, bundle: &[u8], host: &str) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(tls::certificates(bundle).unwrap_or_default());
        let Some((leaf, intermediates)) = self.served.cert.split_first() else { return false };
        let (Ok(leaf), Ok(host)) = (ParsedCertificate::try_from(leaf), ServerName::try_from(host)) else {
            return false;
        };
        let then = UnixTime::since_unix_epoch(self.not_after.as_duration().unsigned_abs());
        let algorithms = provider().signature_verification_algorithms.all;
        verify_server_cert_signed_by_trust_anchor(&leaf, &roots, intermediates, then, algorithms).is_ok()
            && verify_server_name(&leaf, &host).is_ok()
    }

    /// The certificates of `bundle` that vouch for this one, as PEM.
    pub fn roots_in(&self, bundle: &[u8], host: &str) -> String {
        let bundle = String::from_utf8_lossy(bundle);
        let roots = bundle.split_inclusive("-----END CERTIFICATE-----\n");
        roots.filter(|root| self.is_vouched_for(root.as_bytes(), host)).collect()
    }
}
