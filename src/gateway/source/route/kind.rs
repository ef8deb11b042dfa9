//! What a route kind must provide.

use troupe_actors::Resource;

use crate::api::annotations::Annotated;
use crate::api::http_route::RouteSpec;
use crate::gateway::ir::{RouteProtocol, Rule};
use crate::gateway::source::translator::RouteTranslator;

/// A Gateway API route kind, whose rules can be translated to the IR.
pub trait Translate: Resource {
    /// The name of the reconciler for this kind.
    const NAME: &str;
    const PROTOCOL: RouteProtocol;
    type Rule: Default;

    fn spec(&self) -> &RouteSpec<Self::Rule>;
    fn metadata(&self) -> &Annotated;
    fn translate(rules: &[Self::Rule], translator: &mut RouteTranslator<'_>) -> Vec<Rule>;
}
