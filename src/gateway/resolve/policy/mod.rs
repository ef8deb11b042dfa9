//! Policies: BackendTLSPolicy, and APISIX's three kinds.
//!
//! A route applies those that target it or its backends, and publishes what became of each for the policy's status.

mod backend_tls;
mod backend_traffic;
mod http_route;
mod l4_route;
mod resolver;

use troupe_actors::Needs;

use crate::api::apisix::policy::{BackendPolicy, HttpPolicy, StreamPolicy};

pub use backend_tls::{BackendTls, TlsChecks};
pub use resolver::{AttachedPolicies, Policy, PolicyAncestor, PolicyResolver, PolicyResult};

/// Declares what a [`PolicyResolver`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    backend_tls::needs(needs);
    needs.watch::<BackendPolicy>().index(&BackendPolicy::BY_TARGET);
    needs.watch::<HttpPolicy>().index(&HttpPolicy::BY_TARGET);
    needs.watch::<StreamPolicy>().index(&StreamPolicy::BY_TARGET);
}
