//! A certificate that troupe itself serves, and whether a client would trust it.

use std::sync::Arc;

use jiff::Timestamp;
use rustls::RootCertStore;
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;

use super::encoding::{certificates, to_pem};
use super::key_pair::{KEY_MISMATCH, KeyPair};
use super::provider::provider;

/// A [`KeyPair`] whose key rustls can sign with.
pub struct ServingCertificate {
    pub certified_key: Arc<CertifiedKey>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl ServingCertificate {
    /// Reads PEM. The errors are those of [`KeyPair::read`].
    pub fn read(chain: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let KeyPair { chain, key, not_before, not_after } = KeyPair::read(chain, key)?;
        let certified_key = CertifiedKey::from_der(chain, key, &provider()).map_err(|_| KEY_MISMATCH)?;
        Ok(Self { certified_key: certified_key.into(), not_before, not_after })
    }

    /// Whether a client that trusts the CAs in `bundle` would accept this certificate for `host`. Expiry is not checked.
    pub fn is_trusted_by(&self, bundle: &[u8], host: &str) -> bool {
        self.verifies(certificates(bundle).unwrap_or_default(), host)
    }

    /// The CAs in `bundle` that a client needs in order to trust this certificate, as PEM.
    pub fn roots_in(&self, bundle: &[u8], host: &str) -> String {
        let roots = certificates(bundle).unwrap_or_default().into_iter();
        roots.filter(|root| self.verifies(vec![root.clone()], host)).map(|root| to_pem("CERTIFICATE", &root)).collect()
    }

    fn verifies(&self, cas: Vec<CertificateDer<'_>>, host: &str) -> bool {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(cas);
        let Some((leaf, intermediates)) = self.certified_key.cert.split_first() else { return false };
        let (Ok(leaf), Ok(host)) = (ParsedCertificate::try_from(leaf), ServerName::try_from(host)) else {
            return false;
        };
        let last_valid = UnixTime::since_unix_epoch(self.not_after.as_duration().unsigned_abs());
        let algorithms = provider().signature_verification_algorithms.all;
        verify_server_cert_signed_by_trust_anchor(&leaf, &roots, intermediates, last_valid, algorithms).is_ok()
            && verify_server_name(&leaf, &host).is_ok()
    }
}
