//! RoutePolicy. A reconciler resolves each policy once, and delivery attaches the result to routes.
//!
//! Policies are no part of a route's rules. So last good rules and paused routes get the current policies, no credential
//! is stored with them, and one snapshot has a policy on all of its routes or on none.

mod access;
mod attachment;
mod context;
mod documents;
mod fetcher;
mod fields;
mod reconciler;
mod tokens;
mod tuning;

pub use attachment::{attach, missing_from, refusal};
pub use documents::{DocumentKind, DocumentRequests, FetchedDocument};
pub use fetcher::DocumentFetcher;
pub use fields::header_names;
pub use reconciler::{ResolvedPolicy, RoutePolicies, needs_to_resolve, problems};
