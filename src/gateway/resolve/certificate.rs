//! Reads certificates and CAs from Secrets and ConfigMaps, validates them, and re-encodes them as PEM.
//!
//! The original text is never passed on. Proxies accept a mismatched key and then fail every handshake, and Traefik
//! treats text that is not PEM as a file name.

use std::collections::BTreeSet;
use std::sync::Arc;

use data_encoding::HEXLOWER;
use ring::digest::{SHA256, digest};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use troupe_actors::{Key, Kind, Needs, Resource, View};
use x509_parser::oid_registry::{OID_EC_P256, OID_NIST_EC_P384, OID_NIST_EC_P521};
use x509_parser::prelude::X509Certificate;
use x509_parser::public_key::PublicKey;

use super::grant;
use crate::api::core::{ConfigMap, Secret};
use crate::api::gateway::ObjectRef;
use crate::api::{Problem, Reason, is_hostname};
use crate::gateway::ir::{Certificate, ServerCertificate, hostname};
use crate::util::tls;

/// Reads `tls.crt` and `tls.key` from a Secret. An error never quotes the Secret's data, because it appears in status.
pub fn from_secret(view: &View<'_>, key: &Key) -> Result<Arc<Certificate>, Problem> {
    from_pair(key, secret(view, key)?, ["tls.crt", "tls.key"])
}

/// Reads `cert` and `key` if the Secret has `cert`, and otherwise `tls.crt` and `tls.key`. APISIX's kinds allow both.
pub fn from_either_pair(view: &View<'_>, key: &Key) -> Result<Arc<Certificate>, Problem> {
    let secret = secret(view, key)?;
    from_pair(key, secret, if secret.text("cert").is_some() { ["cert", "key"] } else { ["tls.crt", "tls.key"] })
}

pub fn secret<'a>(view: &View<'a>, key: &Key) -> Result<&'a Secret, Problem> {
    let found = view.get::<Secret>(key).map(|secret| &**secret);
    found.ok_or_else(|| Problem::new(Reason::SecretNotFound, format!("Secret {key} does not exist")))
}

/// Reads a certificate from `secret`. `names` are the data keys of the chain and of the private key.
pub fn from_pair(key: &Key, secret: &Secret, names: [&str; 2]) -> Result<Arc<Certificate>, Problem> {
    let [chain, private_key] = names.map(|name| secret.text(name).unwrap_or_default());
    read(chain, private_key).map(Arc::new).map_err(|why| {
        let why = why.replace("tls.crt", names[0]).replace("tls.key", names[1]);
        Problem::new(Reason::InvalidSpec, format!("Secret {key} {why}"))
    })
}

impl ServerCertificate {
    /// Builds the certificate to serve for `hostnames`, or for all of its DNS names if `hostnames` is empty.
    pub fn new(
        view: &View<'_>,
        id: &Key,
        name: String,
        secret: Key,
        hostnames: Vec<Box<str>>,
        certificate: Arc<Certificate>,
    ) -> Self {
        let is_requested =
            |name: &str| hostnames.is_empty() || hostnames.iter().any(|host| hostname::covers(host, name));
        Self {
            id: id.clone(),
            name,
            secret,
            has_expired: view.has_passed(certificate.not_after),
            is_default: false,
            covered_names: certificate.names.iter().filter(|name| is_requested(name)).cloned().collect(),
            route_hostnames: Vec::new(),
            foreign_names: Vec::new(),
            hostnames,
            certificate,
        }
    }

    /// Why clients will reject the certificate. This is only a warning: the certificate is served, as its owner asked.
    pub fn warning(&self, view: &View<'_>) -> Option<Problem> {
        let (Certificate { not_before, not_after, .. }, secret) = (&*self.certificate, &self.secret);
        let (reason, why) = match self.hostnames.iter().find(|name| !self.certificate.overlaps(name)) {
            _ if self.has_expired => (Reason::CertificateExpired, format!("expired at {not_after}")),
            _ if !view.has_passed(*not_before) => {
                (Reason::CertificateNotYetValid, format!("is valid only from {not_before}"))
            }
            Some(name) => (Reason::CertificateForOtherNames, format!("is not for {name}")),
            None => return None,
        };
        Some(Problem::new(reason, format!("The certificate in Secret {secret} {why}, so clients will refuse it")))
    }
}

fn read(chain: &str, key: &str) -> Result<Certificate, String> {
    let chain = certificates(chain).map_err(|why| format!("has {why} in tls.crt"))?;
    let leaf = chain.first().and_then(tls::parse).ok_or("has no certificate in tls.crt")?;
    let key = tls::private_key(key.as_bytes()).ok_or("has no private key in tls.key")?;
    if !tls::key_matches(&key, &chain) {
        return Err("has a key that does not fit its certificate".into());
    }

    let names =
        tls::dns_names(&leaf).map(str::to_ascii_lowercase).filter(|name| is_hostname(name)).map(Box::from).collect();
    let label = match key {
        PrivateKeyDer::Pkcs1(_) => "RSA PRIVATE KEY",
        PrivateKeyDer::Sec1(_) => "EC PRIVATE KEY",
        _ => "PRIVATE KEY",
    };
    let [not_before, not_after] = tls::validity(&leaf);
    Ok(Certificate {
        chain: encode_chain(&chain),
        key: tls::to_pem(label, key.secret_der()),
        fingerprint: HEXLOWER.encode(digest(&SHA256, &chain[0]).as_ref()),
        names,
        listed: listed_names(&leaf),
        key_type: leaf.public_key().algorithm.algorithm.to_id_string(),
        has_common_key: has_common_key(&leaf),
        not_before,
        not_after,
    })
}

fn has_common_key(leaf: &X509Certificate<'_>) -> bool {
    let curve = leaf.public_key().algorithm.parameters.as_ref().and_then(|parameters| parameters.as_oid().ok());
    match leaf.public_key().parsed() {
        Ok(PublicKey::RSA(key)) => key.key_size() >= 2048,
        _ => curve.is_some_and(|curve| [OID_EC_P256, OID_NIST_EC_P384, OID_NIST_EC_P521].contains(&curve)),
    }
}

/// The common name and SANs, for each of which Traefik selects the certificate. Traefik joins them with commas, so a
/// name that contains a comma counts as several.
fn listed_names(leaf: &X509Certificate<'_>) -> Vec<Box<str>> {
    let common = leaf.subject().iter_common_name().filter_map(|name| name.as_str().ok());
    let names = common.chain(tls::dns_names(leaf)).flat_map(|name| name.split(','));
    let names = names.map(|name| name.trim_end_matches('.').to_lowercase().into());
    let addresses = tls::addresses(leaf).map(|address| address.to_string().into());
    names.chain(addresses).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Declares what [`cas`] reads.
pub fn needs_cas(needs: &mut Needs<'_>) {
    grant::needs(needs.watch::<Secret>().watch::<ConfigMap>());
}

/// Resolves the CA references of an object of kind `from` in `namespace`. Returns the usable CAs as one PEM bundle, and
/// the problem with the first unusable reference.
pub fn cas(
    view: &View<'_>,
    (from, namespace): (Kind, &str),
    references: &[ObjectRef],
    wrong_kind: Reason,
) -> (Option<String>, Option<Problem>) {
    let bundles = references.iter().map(|reference| {
        let key = reference.key(namespace);
        let Some(kind) = [ConfigMap::KIND, Secret::KIND].into_iter().find(|kind| reference.is(*kind)) else {
            return Err(Problem::new(wrong_kind, format!("CA {} is neither a ConfigMap nor a Secret", reference.name)));
        };
        grant::check(view, (from, namespace), (kind, &key))?;
        let text = match kind == Secret::KIND {
            true => view.get::<Secret>(&key).map(|secret| secret.text("ca.crt")),
            false => view.get::<ConfigMap>(&key).map(|map| map.data.get("ca.crt").map(String::as_str)),
        };
        let invalid = |why: &str| Problem::new(Reason::InvalidCACertificateRef, format!("{kind} {key} {why}"));
        let text = text.ok_or_else(|| invalid("does not exist"))?;
        bundle(text.unwrap_or_default()).map_err(|why| invalid(&format!("has {why} in ca.crt")))
    });
    let bundles: Vec<_> = bundles.collect();
    let usable = bundles.iter().flatten().cloned().reduce(|all, next| all + &next);
    (usable, bundles.into_iter().find_map(Result::err))
}

/// Re-encodes the certificates in `pem`, dropping any other text. An error completes the sentence "The Secret has …".
pub fn bundle(pem: &str) -> Result<String, String> {
    certificates(pem).map(|all| encode_chain(&all))
}

fn certificates(pem: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    match tls::certificates(pem.as_bytes()) {
        Err(position) => Err(format!("a damaged certificate, number {position},")),
        Ok(all) if all.is_empty() => Err("no certificate".into()),
        Ok(all) => Ok(all),
    }
}

fn encode_chain(certificates: &[CertificateDer<'_>]) -> String {
    certificates.iter().map(|der| tls::to_pem("CERTIFICATE", der)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_matching_key_pair_is_accepted_and_other_text_is_dropped() {
        let make =
            || rcgen::generate_simple_self_signed(["A.example.com".into(), "*".into(), "*.b.com".into()]).unwrap();
        let (pair, other) = (make(), make());
        let (chain, key) = (pair.cert.pem(), pair.signing_key.serialize_pem());

        let read_back = read(&format!("a comment\n{chain}{key}"), &key).unwrap();
        assert_eq!((read_back.chain, read_back.key), (chain.clone(), key.clone()));
        assert_eq!(read_back.names, ["a.example.com".into(), "*.b.com".into()]);
        assert_eq!(
            read(&chain, &other.signing_key.serialize_pem()).err().as_deref(),
            Some("has a key that does not fit its certificate")
        );
        assert!(read("/etc/ssl/server.crt", &key).is_err() && read(&chain, "/etc/ssl/server.key").is_err());
    }

    #[test]
    fn a_chain_is_read_whole_however_its_files_were_saved_and_joined() {
        let [leaf, middle] = [(); 2].map(|()| rcgen::generate_simple_self_signed(["a.test".into()]).unwrap());
        let (first, second, key) = (leaf.cert.pem(), middle.cert.pem(), leaf.signing_key.serialize_pem());
        let whole = format!("{first}{second}");
        for saved in [
            format!("{}{second}", first.trim_end()),
            format!("\u{feff}{first}\u{feff}{second}"),
            whole.replace('\n', "\r\n"),
            whole.replace('\n', "\n  "),
        ] {
            assert_eq!(read(&saved, &format!("\u{feff}{key}")).unwrap().chain, whole, "{saved:?}");
        }
    }

    #[test]
    fn a_bundle_with_a_damaged_block_is_rejected_and_a_large_one_is_not() {
        let ca = rcgen::generate_simple_self_signed(["ca.test".into()]).unwrap().cert.pem();
        for damaged in [ca.replacen("MII", "!II", 1), ca.replacen("MII", "AAA", 1), ca[..200].into()] {
            assert_eq!(bundle(&format!("{ca}{damaged}{ca}")), Err("a damaged certificate, number 2,".into()));
        }
        assert_eq!(bundle(&ca.repeat(500)), Ok(ca.repeat(500)));
    }
}
