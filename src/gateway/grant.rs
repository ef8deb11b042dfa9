//! ReferenceGrants.

use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::Problem;
use crate::api::gateway::ReferenceGrant;
use crate::api::ingress::Ingress;
use crate::config::{GatewaySettings, Section};

pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<GatewaySettings>().watch::<ReferenceGrant>().index(&ReferenceGrant::BY_NAMESPACE);
}

/// Checks that an object of a kind, in a namespace, may refer to another. Ask before looking that one up, so that a
/// refusal does not reveal what exists.
pub fn check(view: &View<'_>, (from, namespace): (Kind, &str), (to, key): (Kind, &Key)) -> Result<(), Problem> {
    let granted = || {
        let mut grants = view.find(&ReferenceGrant::BY_NAMESPACE, &Key::global(key.namespace()));
        grants.any(|(_, grant)| grant.permits(from, namespace, to, key.name()))
    };
    // As apisix-ingress-controller has it.
    let needs_none = || from == Ingress::KIND && !GatewaySettings::of(view).strict_references;
    if key.namespace() == namespace || needs_none() || granted() {
        return Ok(());
    }
    Err(Problem::new(
        "RefNotPermitted",
        format!("No ReferenceGrant lets any {from} in namespace {namespace} use {to} {key}"),
    ))
}
