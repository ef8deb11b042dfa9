//! Certificate authorities, and certificates that can be told apart by name.

use std::sync::Arc;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use serde_json::{Value, json};
use tokio_rustls::TlsAcceptor;

use crate::Ref;
use crate::net::{crypto, new_key};

const ORGANIZATION: &str = "testbed";

pub struct Authority(CertifiedIssuer<'static, KeyPair>);

/// A certificate and its key, as PEM.
#[derive(Clone)]
pub struct Identity {
    pub name: String,
    pub certificate: String,
    pub key: String,
    /// The CA, as PEM, whose client certificates a server with this identity requires.
    pub clients: Option<String>,
}

impl Authority {
    pub fn new(name: &str) -> Result<Self> {
        let mut params = params(name, &[])?;
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        Ok(Self(CertifiedIssuer::self_signed(params, new_key()?)?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// Issues a certificate for these hostnames and URIs. A client certificate needs none.
    pub fn issue(&self, name: &str, hostnames: &[&str]) -> Result<Identity> {
        self.sign(name, params(name, hostnames)?, &new_key()?)
    }

    pub fn issue_expired(&self, name: &str, hostnames: &[&str]) -> Result<Identity> {
        let mut params = params(name, hostnames)?;
        params.not_after = rcgen::date_time_ymd(2001, 1, 1);
        self.sign(name, params, &new_key()?)
    }

    /// Issues a certificate that expires within `days`.
    pub fn issue_expiring(&self, name: &str, hostnames: &[&str], days: i64) -> Result<Identity> {
        let mut params = params(name, hostnames)?;
        let last =
            (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * days)).to_zoned(jiff::tz::TimeZone::UTC);
        params.not_after = rcgen::date_time_ymd(last.year().into(), last.month().try_into()?, last.day().try_into()?);
        self.sign(name, params, &new_key()?)
    }

    /// Issues a certificate with an Ed25519 key. The other methods use ECDSA.
    pub fn issue_ed25519(&self, name: &str, hostnames: &[&str]) -> Result<Identity> {
        self.sign(name, params(name, hostnames)?, &KeyPair::generate_for(&rcgen::PKCS_ED25519)?)
    }

    fn sign(&self, name: &str, params: CertificateParams, key: &KeyPair) -> Result<Identity> {
        let certificate = params.signed_by(key, &self.0)?;
        Ok(Identity { name: name.into(), certificate: certificate.pem(), key: key.serialize_pem(), clients: None })
    }
}

impl Identity {
    /// A certificate that is its own issuer, and whose subject is its first hostname alone.
    pub fn self_signed(hostnames: &[&str]) -> Result<Self> {
        let (name, key) = (hostnames.first().copied().unwrap_or_default(), new_key()?);
        let mut params = CertificateParams::new(Vec::from_iter(hostnames.iter().map(|name| name.to_string())))?;
        params.distinguished_name = rcgen::DistinguishedName::new();
        params.distinguished_name.push(DnType::CommonName, name);
        let certificate = params.self_signed(&key)?.pem();
        Ok(Self { name: name.into(), certificate, key: key.serialize_pem(), clients: None })
    }

    pub fn secret(&self, namespace: &str, name: &str) -> Value {
        let data = json!({"tls.crt": self.certificate, "tls.key": self.key});
        Ref::new("Secret", namespace, name).manifest(json!({"type": "kubernetes.io/tls", "stringData": data}))
    }

    pub fn acceptor(&self) -> Result<TlsAcceptor> {
        let builder = rustls::ServerConfig::builder_with_provider(crypto()).with_safe_default_protocol_versions()?;
        let (chain, key) = self.der()?;
        let builder = match &self.clients {
            None => builder.with_no_client_auth(),
            Some(ca) => {
                let mut roots = rustls::RootCertStore::empty();
                roots.add(CertificateDer::from_pem_slice(ca.as_bytes())?)?;
                builder.with_client_cert_verifier(
                    WebPkiClientVerifier::builder_with_provider(roots.into(), crypto()).build()?,
                )
            }
        };
        let mut config = builder.with_single_cert(chain, key)?;
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        Ok(Arc::new(config).into())
    }

    pub(crate) fn der(&self) -> Result<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)> {
        let certificate = CertificateDer::from_pem_slice(self.certificate.as_bytes())?;
        Ok((vec![certificate], PrivateKeyDer::from_pem_slice(self.key.as_bytes())?))
    }
}

fn params(name: &str, hostnames: &[&str]) -> Result<CertificateParams> {
    let (uris, hostnames): (Vec<_>, Vec<_>) =
        hostnames.iter().map(|name| (*name).to_owned()).partition(|name| name.contains("://"));
    let mut params = CertificateParams::new(hostnames)?;
    for uri in uris {
        params.subject_alt_names.push(rcgen::SanType::URI(uri.try_into()?));
    }
    params.distinguished_name.push(DnType::CommonName, name);
    params.distinguished_name.push(DnType::OrganizationName, ORGANIZATION);
    Ok(params)
}

/// The name that a test issued a certificate under, or `None` for any other certificate, such as a proxy's default.
pub(crate) fn name_of(certificate: &CertificateDer) -> Option<String> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate).ok()?;
    parsed.subject().iter_organization().find(|name| name.as_str() == Ok(ORGANIZATION))?;
    Some(parsed.subject().iter_common_name().next()?.as_str().ok()?.into())
}
