//! The cluster's default domain: copies of its certificate, and its DNS records.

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
