//! Checks references that cross namespaces against ReferenceGrants.

use troupe_actors::{Key, Kind, Needs, Resource, View};

use crate::api::apisix::consumer::Consumer;
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::apisix::route::ApisixRoute;
use crate::api::apisix::tls::ApisixTls;
use crate::api::apisix::upstream::ApisixUpstream;
use crate::api::gateway::{Gateway, ReferenceGrant};
use crate::api::ingress::Ingress;
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::module::Requirement;

pub fn needs(needs: &mut Needs<'_>) {
    Requirement::needs(needs.read::<GatewaySettings>().watch::<ReferenceGrant>().index(&ReferenceGrant::BY_NAMESPACE));
}

/// Checks that objects of kind `from` in `namespace` may refer to the object at `key`. Call this before looking the
/// object up, so that the error does not reveal whether it exists.
pub fn check(view: &View<'_>, (from, namespace): (Kind, &str), (to, key): (Kind, &Key)) -> Result<(), Problem> {
    let is_granted = || {
        let mut grants = view.find(&ReferenceGrant::BY_NAMESPACE, &Key::global(key.namespace()));
        grants.any(|(_, grant)| grant.permits(from, namespace, to, key.name()))
    };
    let is_exempt = || is_lenient(from, to) && !GatewaySettings::of(view).strict_references;
    // `troupe plan` lists a missing grant and continues as if it existed. It does so only for lenient references,
    // because no others can be carrying traffic without a grant.
    let is_assumed_by_plan = || {
        let requirement = Requirement::grant((from, namespace), (to, key));
        is_lenient(from, to) && requirement.record(view, format_args!("{from} objects in {namespace}"))
    };
    if key.namespace() == namespace || is_exempt() || is_granted() || is_assumed_by_plan() {
        return Ok(());
    }
    Err(Problem::new(
        Reason::RefNotPermitted,
        format!("No ReferenceGrant lets any {from} in namespace {namespace} use {to} {key}"),
    ))
}

/// Whether apisix-ingress-controller lets such a reference cross namespaces with no grant.
fn is_lenient(from: Kind, to: Kind) -> bool {
    let lenient_kinds = [Ingress::KIND, ApisixRoute::KIND, ApisixUpstream::KIND, ApisixTls::KIND, GatewayProxy::KIND];
    lenient_kinds.contains(&from) || (from, to) == (Consumer::KIND, Gateway::KIND)
}
