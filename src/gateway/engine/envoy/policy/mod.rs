//! Policies as lists of HTTP filters.
//!
//! A listener has no filter of any policy. Each route lists its own, so a route and its policies reach the proxy in one
//! resource, and no connection is drained. The policies of a whole Gateway are listed once, for the route
//! configuration, and a route that does not begin with them opts out.

pub mod affinity;
mod chain;
mod clients;
mod credentials;
mod external_auth;
mod header_removal;
mod oidc;
pub mod rate_limit;
mod script;
mod token;

pub use chain::GatewayPolicies;
pub use clients::admitting_header;
pub use credentials::challenge;
pub use oidc::secrets;
