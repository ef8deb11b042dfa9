//! The default domain: its certificate, for whoever asks, and its DNS.

mod certificate;
mod dns;
mod source;

use troupe_actors::Operator;

use crate::config::AppRoutingSettings;
pub use certificate::{DomainCertificate, Whole};
pub use source::{fetch_certificate_once, seconds_to_expiry};

pub fn install(operator: Operator, at_start: &AppRoutingSettings) -> Operator {
    source::install(operator, at_start).reconciler(certificate::Certificates).reconciler(dns::DefaultDomainDns)
}
