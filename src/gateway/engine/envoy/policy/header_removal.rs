//! Removes the headers that a client must not supply.

use envoy_types::pb::envoy::config::common::mutation_rules::v3::{self as rules, header_mutation};
use envoy_types::pb::envoy::extensions::filters::http::header_mutation::v3::{HeaderMutation, Mutations};
use envoy_types::pb::google::protobuf::Any;

use crate::gateway::engine::envoy::matching::matching;
use crate::gateway::engine::xds::proto::{any, default};

/// Many backends read `X_User` as `X-User`, so each spelling goes.
pub fn remove_headers<'a>(names: impl Iterator<Item = &'a str>) -> Option<Any> {
    let spellings = |name: &str| Vec::from_iter(name.split(['-', '_']).map(regex_syntax::escape)).join("[-_]");
    let pattern = Some(Vec::from_iter(names.map(spellings)).join("|")).filter(|pattern| !pattern.is_empty())?;
    let removal = header_mutation::RemoveOnMatch { key_matcher: Some(matching(pattern)) };
    let request_mutations =
        vec![rules::HeaderMutation { action: Some(header_mutation::Action::RemoveOnMatch(removal)) }];
    Some(any(&HeaderMutation { mutations: Some(Mutations { request_mutations, ..default() }), ..default() }))
}
