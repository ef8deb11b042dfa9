//! What a route kind must provide.

use troupe_actors::Resource;

use crate::api::annotations::Annotated;
use crate::api::http_route::RouteSpec;
use crate::gateway::ir::{RouteProtocol, Rule};
use crate::gateway::source::translator::RouteTranslator;

/// A kind of route.
pub trait Translate: Resource {
    const NAME: &str;
    const PROTOCOL: RouteProtocol;
    type Rule: Default;

    fn spec(&self) -> &RouteSpec<Self::Rule>;
    fn metadata(&self) -> &Annotated;
    fn translate(rules: &[Self::Rule], translator: &mut RouteTranslator<'_>) -> Vec<Rule>;
}
