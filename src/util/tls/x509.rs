//! Reads the fields of a certificate.

use std::net::IpAddr;

use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use x509_parser::certificate::X509Certificate;
use x509_parser::extensions::GeneralName;

/// A certificate's `notBefore` and `notAfter`.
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
