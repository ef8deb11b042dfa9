//! Finds objects that set different certificates for one hostname, since a proxy can present only one of them.

use troupe_actors::{Key, Kind, Needs, View};

use super::review::name_conflicting;
use crate::gateway::ir::{PublishedFrontend, ServerCertificate};

pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<PublishedFrontend>().index(&PublishedFrontend::BY_DATA_PLANE);
}

/// Lists each hostname with the fingerprint of its leaf certificate.
fn leaves(all: &[ServerCertificate]) -> impl Iterator<Item = (&str, &str)> {
    all.iter().flat_map(|ServerCertificate { hostnames, certificate, .. }| {
        let leaf = &*certificate.fingerprint;
        if hostnames.is_empty() { &certificate.names } else { hostnames }.iter().map(move |name| (&**name, leaf))
    })
}

/// Returns a denial for each hostname that has a different certificate in another object. Certificates that the stored
/// object already has are skipped, so that an existing conflict does not block an update.
pub fn conflicts(
    view: &View<'_>,
    data_plane: &Key,
    (kind, key): (Kind, &Key),
    certificates: &[ServerCertificate],
) -> Vec<String> {
    if certificates.is_empty() {
        return Vec::new();
    }
    let frontends = view.find(&PublishedFrontend::BY_DATA_PLANE, data_plane).map(|(_, published)| &published.0);
    let (stored, others): (Vec<_>, Vec<_>) =
        frontends.partition(|frontend| frontend.origin.kind == kind && frontend.origin.key == *key);
    let is_new =
        |entry: &(&str, &str)| stored.iter().all(|stored| leaves(&stored.certificates).all(|old| old != *entry));
    let conflict = |(name, leaf): (&str, &str)| {
        let differs = |other: &[ServerCertificate]| {
            let mut same_host = leaves(other).filter(|(other_name, _)| *other_name == name).peekable();
            same_host.peek().is_some() && same_host.all(|(_, other_leaf)| other_leaf != leaf)
        };
        let other = others.iter().find(|other| differs(&other.certificates))?;
        Some(format!(
            "{} has another certificate for {name} on this proxy",
            name_conflicting(other.origin.kind, &other.origin.key, key)
        ))
    };
    leaves(certificates).filter(is_new).filter_map(conflict).collect()
}
