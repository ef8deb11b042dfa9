//! Certificates that troupe makes for itself.

use std::time::Duration;

use jiff::Timestamp;
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair, KeyUsagePurpose,
};

/// How long before its issue a certificate is valid, for clients whose clock is behind.
const BACKDATED_BY: Duration = Duration::from_secs(3600);

/// A new CA and the one certificate that it will ever sign, as PEM. The CA's key is thrown away.
pub struct Issued {
    pub ca: String,
    pub certificate: String,
    pub key: String,
}

pub fn issue(host: &str, now: Timestamp, lifetime: Duration) -> Result<Issued, rcgen::Error> {
    let now = rcgen::date_time_ymd(1970, 1, 1) + now.as_duration().unsigned_abs();
    let parameters = |names: Vec<String>, subject: String| {
        let mut parameters = CertificateParams::new(names)?;
        parameters.distinguished_name.push(DnType::CommonName, subject);
        (parameters.not_before, parameters.not_after) = (now - BACKDATED_BY, now + lifetime);
        Ok::<_, rcgen::Error>(parameters)
    };
    let (ca_key, key) = (KeyPair::generate()?, KeyPair::generate()?);
    let mut ca = parameters(Vec::new(), format!("troupe CA {}", now.unix_timestamp_nanos()))?;
    (ca.is_ca, ca.key_usages) = (IsCa::Ca(BasicConstraints::Constrained(0)), vec![KeyUsagePurpose::KeyCertSign]);
    let mut leaf = parameters(vec![host.into()], crate::util::NAME.into())?;
    (leaf.extended_key_usages, leaf.use_authority_key_identifier_extension) =
        (vec![ExtendedKeyUsagePurpose::ServerAuth], true);
    Ok(Issued {
        ca: ca.self_signed(&ca_key)?.pem(),
        certificate: leaf.signed_by(&key, &Issuer::new(ca, ca_key))?.pem(),
        key: key.serialize_pem(),
    })
}
