//! Checks that a private key belongs to a certificate.

use jiff::Timestamp;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use x509_parser::public_key::PublicKey;

use super::encoding::{certificates, private_key};
use super::provider::provider;
use super::x509::{dns_names, parse, validity};

pub(super) const KEY_MISMATCH: &str = "holds a key that does not fit its certificate";

/// A certificate chain and the private key of its first certificate.
pub struct KeyPair {
    pub(super) chain: Vec<CertificateDer<'static>>,
    pub(super) key: PrivateKeyDer<'static>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl KeyPair {
    /// Reads PEM. The error follows the name of the Secret or file in a message, and never quotes the key.
    pub fn read(chain: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let chain = certificates(chain).map_err(|_| "holds a damaged certificate")?;
        let [not_before, not_after] = validity(&chain.first().and_then(parse).ok_or("holds no certificate")?);
        let key = private_key(key).ok_or("holds no private key")?;
        key_matches(&key, &chain).then_some(Self { chain, key, not_before, not_after }).ok_or(KEY_MISMATCH)
    }

    pub fn first_dns_name(&self) -> Option<String> {
        dns_names(&parse(self.chain.first()?)?).next().map(String::from)
    }
}

/// Whether `key` is the private key of the first certificate in `chain`.
pub fn key_matches(key: &PrivateKeyDer<'static>, chain: &[CertificateDer<'static>]) -> bool {
    let Some(leaf) = chain.first().and_then(parse) else { return false };
    if let Ok(loaded) = provider().key_provider.load_private_key(key.clone_key()) {
        match CertifiedKey::new(chain.into(), loaded).keys_match() {
            Ok(()) => return true,
            Err(rustls::Error::InconsistentKeys(_)) => return false,
            Err(_) => {}
        }
    }
    // Proxies take keys that rustls cannot load, such as P-521. Such a key's DER includes its public key.
    let includes =
        |public: &[u8]| !public.is_empty() && key.secret_der().windows(public.len()).any(|part| part == public);
    match leaf.public_key().parsed() {
        Ok(PublicKey::RSA(public)) => includes(public.modulus),
        Ok(PublicKey::EC(public)) => includes(public.data()),
        _ => false,
    }
}
