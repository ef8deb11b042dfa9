//! Removes the headers that a client must not supply.

use envoy_types::pb::envoy::config::common::mutation_rules::v3::{self as rules, header_mutation};
use envoy_types::pb::envoy::extensions::filters::http::header_mutation::v3::{HeaderMutation, Mutations};
use envoy_types::pb::google::protobuf::Any;

use crate::gateway::engine::envoy::matching::matching;
use crate::gateway::engine::xds::proto::{any, default};
use crate::gateway::ir::other_spellings;

/// Many backends read `X_User` as `X-User`, so each spelling goes.
pub fn remove_headers<'a>(names: impl Iterator<Item = &'a str>) -> Option<Any> {
    let spellings = |name: &str| Vec::from_iter(name.split(['-', '_']).map(regex_syntax::escape)).join("[-_]");
    remove_matching(names.map(spellings))
}

/// Leaves each name as it is spelled here.
pub fn remove_other_spellings<'a>(names: impl Iterator<Item = &'a str>) -> Option<Any> {
    remove_matching(names.flat_map(other_spellings).map(|name| regex_syntax::escape(&name)))
}

fn remove_matching(patterns: impl Iterator<Item = String>) -> Option<Any> {
    let pattern = Some(Vec::from_iter(patterns).join("|")).filter(|pattern| !pattern.is_empty())?;
    let removal = header_mutation::RemoveOnMatch { key_matcher: Some(matching(pattern)) };
    let request_mutations =
        vec![rules::HeaderMutation { action: Some(header_mutation::Action::RemoveOnMatch(removal)) }];
    Some(any(&HeaderMutation { mutations: Some(Mutations { request_mutations, ..default() }), ..default() }))
}
