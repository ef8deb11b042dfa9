//! What everything that reads certificates needs.

mod issue;

use std::net::IpAddr;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WantsServerCert;
use rustls::sign::CertifiedKey;
use rustls::{ConfigBuilder, ServerConfig};
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;

pub use issue::{Issued, issue};

pub fn provider() -> Arc<CryptoProvider> {
    #[expect(deprecated, reason = "the provider of the process's TLS clients")]
    static RING: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| rustls::crypto::ring::default_provider().into());
    RING.clone()
}

/// The certificates in PEM text, or the position of the first that is damaged, from 1.
pub fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, usize> {
    let text = with_line_breaks(pem);
    let blocks = text.match_indices("-----BEGIN CERTIFICATE-----").map(|(start, begin)| {
        let end = text[start + begin.len()..].find("-----BEGIN ").map_or(text.len(), |next| start + begin.len() + next);
        CertificateDer::from_pem_slice(&text.as_bytes()[start..end]).ok().filter(|der| parse(der).is_some())
    });
    blocks.enumerate().map(|(position, der)| der.ok_or(position + 1)).collect()
}

pub fn private_key(pem: &[u8]) -> Option<PrivateKeyDer<'static>> {
    PrivateKeyDer::from_pem_slice(with_line_breaks(pem).as_bytes()).ok()
}

/// A marker counts only at the start of a line. In files that were joined, indented or given a BOM, it is not there.
fn with_line_breaks(pem: &[u8]) -> String {
    String::from_utf8_lossy(pem).replace("-----BEGIN ", "\n-----BEGIN ").replace("-----END ", "\n-----END ")
}

/// From when until when a certificate is valid.
pub fn validity(certificate: &X509Certificate<'_>) -> [Timestamp; 2] {
    let validity = certificate.validity();
    [validity.not_before, validity.not_after]
        .map(|time| Timestamp::from_second(time.timestamp()).unwrap_or(Timestamp::MAX))
}

pub fn parse<'a>(der: &'a CertificateDer<'_>) -> Option<X509Certificate<'a>> {
    x509_parser::parse_x509_certificate(der).ok().map(|(_, certificate)| certificate)
}

fn alternative_names<'a>(certificate: &'a X509Certificate<'_>) -> impl Iterator<Item = &'a GeneralName<'a>> {
    certificate.subject_alternative_name().ok().flatten().into_iter().flat_map(|names| &names.value.general_names)
}

pub fn dns_names<'a>(certificate: &'a X509Certificate<'_>) -> impl Iterator<Item = &'a str> {
    alternative_names(certificate)
        .filter_map(|name| if let GeneralName::DNSName(name) = name { Some(*name) } else { None })
}

pub fn addresses(certificate: &X509Certificate<'_>) -> impl Iterator<Item = IpAddr> {
    alternative_names(certificate).filter_map(|name| {
        let GeneralName::IPAddress(bytes) = *name else { return None };
        <[u8; 4]>::try_from(bytes).map(IpAddr::from).or_else(|_| <[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
    })
}

/// The start of a server's settings.
pub fn server() -> Result<ConfigBuilder<ServerConfig, WantsServerCert>, rustls::Error> {
    Ok(ServerConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?.with_no_client_auth())
}

/// A certificate chain and the key that goes with it.
pub struct Pair {
    pub served: Arc<CertifiedKey>,
    pub not_before: Timestamp,
    pub not_after: Timestamp,
}

impl Pair {
    /// The error never quotes the key.
    pub fn read(chain: &[u8], key: &[u8]) -> Result<Self, &'static str> {
        let chain = certificates(chain).map_err(|_| "holds a damaged certificate")?;
        let [not_before, not_after] = validity(&chain.first().and_then(parse).ok_or("holds no certificate")?);
        let key = private_key(key).ok_or("holds no private key")?;
        let served = CertifiedKey::from_der(chain, key, &provider())
            .map_err(|_| "holds a key that does not fit its certificate")?;
        Ok(Self { served: served.into(), not_before, not_after })
    }

    /// The first DNS name that it is for.
    pub fn name(&self) -> Option<String> {
        dns_names(&parse(self.served.cert.first()?)?).next().map(String::from)
    }
}
