//! Allow and deny lists, and the RBAC filter that they share with a token's claims.

use envoy_types::pb::envoy::config::rbac::v3::principal::{Identifier, Set};
use envoy_types::pb::envoy::config::rbac::v3::{Permission, Policy, Principal, Rbac, permission};
use envoy_types::pb::envoy::config::route::v3::HeaderMatcher;
use envoy_types::pb::envoy::extensions::filters::http::rbac::v3 as filter;
use envoy_types::pb::google::protobuf::Any;
use ipnet::IpNet;

use crate::gateway::engine::envoy::matching::cidr;
use crate::gateway::engine::xds::proto::{any, default};
use crate::gateway::ir::IpRules;

pub fn filter(rules: &IpRules) -> Any {
    admitting(tests(rules))
}

/// A filter that refuses nobody, and notes in the metadata, under a key that begins with `name`, who passes the rules.
pub fn marking(name: &str, rules: &IpRules) -> Any {
    any(&filter::Rbac { shadow_rules: Some(all_of(tests(rules))), shadow_rules_stat_prefix: name.into(), ..default() })
}

pub fn admitting_header(matcher: HeaderMatcher) -> Any {
    admitting([Identifier::Header(matcher)].into_iter())
}

fn tests(IpRules { allow, deny }: &IpRules) -> impl Iterator<Item = Identifier> {
    let one_of =
        |ranges: &Vec<IpNet>| match Vec::from_iter(ranges.iter().map(|it| principal(Identifier::RemoteIp(cidr(it))))) {
            ids if ids.is_empty() => not(Identifier::Any(true)),
            ids => Identifier::OrIds(Set { ids }),
        };
    allow.iter().map(one_of).chain(deny.iter().map(one_of).map(not))
}

pub fn nobody() -> Any {
    admitting([not(Identifier::Any(true))].into_iter())
}

/// A filter that answers 403 unless a request passes all of `tests`.
pub fn admitting(tests: impl Iterator<Item = Identifier>) -> Any {
    any(&filter::Rbac { rules: Some(all_of(tests)), ..default() })
}

fn all_of(tests: impl Iterator<Item = Identifier>) -> Rbac {
    let ids: Vec<_> = tests.map(principal).collect();
    let who = if ids.is_empty() { Identifier::Any(true) } else { Identifier::AndIds(Set { ids }) };
    let permissions = vec![Permission { rule: Some(permission::Rule::Any(true)) }];
    let policy = Policy { permissions, principals: vec![principal(who)], ..default() };
    Rbac { policies: [("allowed".into(), policy)].into(), ..default() }
}

pub fn not(test: Identifier) -> Identifier {
    Identifier::NotId(principal(test).into())
}

fn principal(identifier: Identifier) -> Principal {
    Principal { identifier: Some(identifier) }
}
