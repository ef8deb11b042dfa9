//! ReferenceGrants.

use troupe_actors::{Key, Kind, Needs, View};

use super::Problem;
use crate::api::gateway::ReferenceGrant;

pub fn needs(needs: &mut Needs<'_>) {
    needs.watch::<ReferenceGrant>().index(&ReferenceGrant::BY_NAMESPACE);
}

/// Checks that an object of a kind, in a namespace, may refer to another. Ask before looking that one up, so that a
/// refusal does not reveal what exists.
pub fn check(view: &View<'_>, (from, namespace): (Kind, &str), (to, key): (Kind, &Key)) -> Result<(), Problem> {
    let granted = || {
        let mut grants = view.find(&ReferenceGrant::BY_NAMESPACE, &Key::global(key.namespace()));
        grants.any(|(_, grant)| grant.permits(from, namespace, to, key.name()))
    };
    if key.namespace() == namespace || granted() {
        return Ok(());
    }
    Err(Problem::new(
        "RefNotPermitted",
        format!("No ReferenceGrant lets {from}s in namespace {namespace} use {to} {key}"),
    ))
}
