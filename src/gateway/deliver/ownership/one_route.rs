//! The commonest changes to the claims, which need no pass over all routes.

use std::borrow::Cow;

use super::certificates::assign;
use super::claims::{Owners, Subject};
use super::decisions::Decisions;
use super::routes::{complete_bindings, is_wide};
use crate::gateway::ir::{EffectiveRoute, Frontend, ListenerBinding, hostname};

/// Whether a route claims exactly what `sibling`, of the same namespace, has been granted in full. No decision then
/// depends on whether the route exists.
pub fn repeats_claims(effective: &EffectiveRoute, sibling: &EffectiveRoute, decisions: &Decisions) -> bool {
    let is_granted = |id| !decisions.restrictions.contains_key(id) && !decisions.unserved.contains_key(id);
    [effective, sibling].into_iter().all(|it| is_ordinary(it) && is_granted(&it.id))
        && effective.route.listeners == sibling.route.listeners
        // A rule for every request of a hostname decides what wider routes must leave out.
        && complete_bindings(effective).all(is_wide)
}

/// Gives a new route's hostnames to its namespace, and returns the frontends with their certificates named for those.
/// Returns `None`, and changes nothing, if any decision might be another one with this route.
pub fn claim_new_hostnames<'a>(
    effective: &EffectiveRoute,
    decisions: &Decisions,
    frontends: &'a [Frontend],
    owners: &mut Owners,
) -> Option<Cow<'a, [Frontend]>> {
    let (route, namespace) = (&*effective.route, effective.route.origin.key.namespace());
    let is_uncontested = |at: &ListenerBinding, name: &str| {
        let shares =
            |(other, gateway): &(Box<str>, _)| **other == *namespace || Some(&at.gateway) == Option::as_ref(gateway);
        hostname::specificity(Some(name)) == u8::MAX
            && !name.ends_with('.')
            && !owners.knows(Subject::Hostname(name))
            && !decisions.unserved.contains_key(&at.listener)
            && decisions.wide_claimants.iter().all(shares)
            && !frontends.iter().any(|frontend| bears_on(frontend, name))
    };
    let hosts = route
        .listeners
        .iter()
        .map(|at| Some((at, at.binding.hostname.as_deref().filter(|it| is_uncontested(at, it))?)));
    let hosts = hosts.collect::<Option<Vec<_>>>().filter(|_| is_ordinary(effective))?;
    let mut frontends = Cow::Borrowed(frontends);

    for (at, name) in hosts {
        owners.set(Subject::Hostname(name), &[namespace]);
        if at.binding.transport.needs_certificate() {
            let all = frontends
                .to_mut()
                .iter_mut()
                .flat_map(|it| it.certificates.chunk_by_mut(|one, next| one.id == next.id));
            for certificates in all.filter(|same_id| same_id[0].id == at.listener) {
                assign(certificates, name, false);
                for server in certificates {
                    server.route_hostnames.sort();
                    server.route_hostnames.dedup();
                }
            }
        }
    }
    Some(frontends)
}

/// Whether all that a route claims is in its listeners.
fn is_ordinary(effective: &EffectiveRoute) -> bool {
    effective.has_own_rules && !effective.route.blocks_hosts && !effective.route.listeners.is_empty()
}

/// Whether a certificate names the host, or clients are validated in a way that depends on who owns it.
fn bears_on(frontend: &Frontend, host: &str) -> bool {
    let mut names = frontend.certificates.iter().flat_map(|it| it.certificate.listed.iter().chain(&it.hostnames));
    let mut validated = frontend.client_validations.iter().flat_map(|validation| &validation.hostname);
    names.any(|name| **name == *host)
        || validated.any(|name| name.starts_with('*'))
        || !frontend.blocked_hostnames.is_empty()
}
