//! Two certificates for one hostname, of which a proxy can present only one.

use troupe_actors::{Key, Kind, Needs, View};

use super::review::name_conflicting;
use crate::gateway::ir::{PublishedFrontend, ServerCertificate};

pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<PublishedFrontend>().index(&PublishedFrontend::BY_DATA_PLANE);
}

/// Each hostname, with the fingerprint of its certificate's leaf.
fn leaves(all: &[ServerCertificate]) -> impl Iterator<Item = (&str, &str)> {
    all.iter().flat_map(|ServerCertificate { hostnames, certificate, .. }| {
        let leaf = &*certificate.fingerprint;
        if hostnames.is_empty() { &certificate.names } else { hostnames }.iter().map(move |name| (&**name, leaf))
    })
}

/// Only those that the object does not have already, so that an old conflict blocks no edit.
pub fn conflicts(
    view: &View<'_>,
    data_plane: &Key,
    (kind, key): (Kind, &Key),
    presented: &[ServerCertificate],
) -> Vec<String> {
    if presented.is_empty() {
        return Vec::new();
    }
    let frontends = view.find(&PublishedFrontend::BY_DATA_PLANE, data_plane).map(|(_, published)| &published.0);
    let (stored, others): (Vec<_>, Vec<_>) =
        frontends.partition(|frontend| frontend.origin.kind == kind && frontend.origin.key == *key);
    let is_new = |own: &(&str, &str)| stored.iter().all(|stored| leaves(&stored.certificates).all(|old| old != *own));
    let conflict = |(name, leaf): (&str, &str)| {
        let differs = |theirs: &[ServerCertificate]| {
            let mut theirs = leaves(theirs).filter(|(theirs, _)| *theirs == name).peekable();
            theirs.peek().is_some() && theirs.all(|(_, theirs)| theirs != leaf)
        };
        let other = others.iter().find(|other| differs(&other.certificates))?;
        Some(format!(
            "{} has another certificate for {name} on this proxy",
            name_conflicting(other.origin.kind, &other.origin.key, key)
        ))
    };
    leaves(presented).filter(is_new).filter_map(conflict).collect()
}
