//! Policy attachment for BackendTLSPolicy, and for APISIX's BackendTrafficPolicy, HTTPRoutePolicy and L4RoutePolicy.
//!
//! A route's reconciler applies the policies that target the route or its backends. It publishes the result for each,
//! from which the policy's status is written.

mod backend_tls;
mod backend_traffic;
mod http_route;
mod l4_route;
mod resolver;

use troupe_actors::Needs;

use crate::api::apisix::policy::{BackendPolicy, HttpPolicy, StreamPolicy};

pub use backend_tls::{BackendTls, TlsChecks};
pub use resolver::{AttachedPolicies, Policy, PolicyAncestor, PolicyResolver, PolicyResult, RequiredCapability};

/// Declares what a [`PolicyResolver`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    backend_tls::needs(needs);
    needs.watch::<BackendPolicy>().index(&BackendPolicy::BY_TARGET);
    needs.watch::<HttpPolicy>().index(&HttpPolicy::BY_TARGET);
    needs.watch::<StreamPolicy>().index(&StreamPolicy::BY_TARGET);
}
