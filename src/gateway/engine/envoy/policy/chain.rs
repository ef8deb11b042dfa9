//! Puts the filters of a route's policies in order.

use std::sync::Arc;

use envoy_types::pb::envoy::config::core::v3::TypedExtensionConfig;
use envoy_types::pb::envoy::config::route::v3::{Route, RouteMatch, route_match::PathSpecifier};
use envoy_types::pb::envoy::extensions::filters::http::body_size_limit::v3::BodySizeLimit;
use envoy_types::pb::envoy::extensions::filters::http::filter_chain::v3::{FilterChain, FilterChainConfigPerRoute};
use envoy_types::pb::google::protobuf::{Any, UInt64Value};

use super::header_removal::{remove_headers, remove_other_spellings};
use super::{clients, credentials, external_auth, oidc, rate_limit, token};
use crate::gateway::engine::envoy::cluster::Clusters;
use crate::gateway::engine::envoy::connection_manager::{GATEWAY_POLICIES_FILTER, LIMITS_FILTER, POLICIES_FILTER};
use crate::gateway::engine::envoy::matching::cookie;
use crate::gateway::engine::envoy::slots;
use crate::gateway::engine::xds::proto::{any, default, disabled};
use crate::gateway::ir::{AccessPolicy, Config, Oidc, Policies, Policy, RateLimitKey};

/// The access control that a route configuration runs for every route that does not opt out.
#[derive(Default, PartialEq)]
pub struct GatewayPolicies(pub Vec<Arc<Policy>>);

impl GatewayPolicies {
    pub fn of(config: &Config) -> Self {
        // Where a request can be routed twice, each route lists all of its filters.
        let is_shared = |policy: &Arc<Policy>| !policy.access.is_empty() && !config.data_plane.settings.follows_nginx;
        Self(config.gateway_policies().into_iter().filter(is_shared).collect())
    }

    /// The route configuration's entry for [`GATEWAY_POLICIES_FILTER`].
    pub fn filter_config(&self, clusters: &mut Clusters<'_>) -> Option<Any> {
        chain(self.0.iter().flat_map(|policy| &policy.access).flat_map(|access| filters(access, clusters)).collect())
    }

    pub fn opt_out(&self, route: &mut Route) {
        route.typed_per_filter_config.extend(self.0.first().map(|_| (GATEWAY_POLICIES_FILTER.into(), disabled())));
    }

    /// Has `route` run the filters `first`, those of its policies, and then `last`.
    pub fn apply(
        &self,
        route: &mut Route,
        policies: &Policies<'_>,
        (first, last): (Vec<Any>, Option<Any>),
        clusters: &mut Clusters<'_>,
    ) {
        let access: Vec<_> = policies.access().map(|(_, access)| access).collect();
        let shared: Vec<_> = self.0.iter().flat_map(|policy| &policy.access).collect();
        let own = access.strip_prefix(&shared[..]).unwrap_or_else(|| {
            self.opt_out(route);
            &access
        });
        // The Gateway's filters have run by now, and what they have set must stay.
        let is_set =
            |name: &&str| access[..access.len() - own.len()].iter().any(|it| it.identity_headers().contains(name));
        let mut all = Vec::from_iter(remove_headers(policies.other_identity_headers().filter(|name| !is_set(name))));
        for lifted in policies.lifted_from_gateway() {
            all.extend(if let AccessPolicy::Oidc(oidc) = lifted { Some(oidc::remove_session(oidc)) } else { None });
        }
        for (access, position) in own.iter().zip(access.len() - own.len()..) {
            all.extend(remove_headers(policies.withheld_from(position).into_iter()));
            all.extend(filters(access, clusters));
        }

        let body_limit = policies.tuning(|it| it.max_request_body).map(|(_, value)| UInt64Value { value });
        let mut limits = first;
        limits.extend(body_limit.map(|bytes| any(&BodySizeLimit { max_request_bytes: Some(bytes) })));
        if let Some((policy, client_limits)) = policies.tuning(|it| it.client_limits.as_ref()) {
            limits.extend(rate_limit::client_filters(policy, client_limits, clusters));
        }
        if let Some((policy, limit)) = policies.tuning(|it| it.rate_limit.as_ref()) {
            // Wrong passwords count against their sender. A count that clients share is only for those who are admitted.
            let list = if limit.key == RateLimitKey::ClientAddress { &mut limits } else { &mut all };
            list.push(rate_limit::filter(policy, limit, &route.name, clusters));
        }
        all.extend(last);
        route.typed_per_filter_config.extend(entries([limits, all], clusters.config));

        let is_for_backend = |name: &&str| access.iter().any(|access| access.identity_headers().contains(name));
        let used =
            access.iter().copied().chain(policies.lifted_from_gateway()).filter_map(AccessPolicy::credential_header);
        route.request_headers_to_remove.extend(used.filter(|it| !is_for_backend(it)).map(String::from));
    }

    /// The routes at which browsers come back from signing on, or log out, each with the position of the first of `served`
    /// that needs it. Where policies share a path, the request's cookies tell whose it is.
    pub fn oidc_routes<'p, 'a: 'p>(
        &self,
        served: impl Iterator<Item = (usize, &'p Policies<'a>)>,
        clusters: &mut Clusters<'_>,
    ) -> Vec<(usize, Route)> {
        let mut all: Vec<(&Oidc, (usize, &Policies<'_>))> = Vec::new();
        for (position, policies) in served.filter(|(_, policies)| !policies.is_closed()) {
            for (_, access) in policies.access() {
                if let AccessPolicy::Oidc(oidc) = access
                    && all.iter().all(|(known, _)| known.name != oidc.name)
                {
                    all.push((oidc, (position, policies)));
                }
            }
        }
        let mut routes = Vec::new();
        // The Gateway's sign-on comes before a route's, so its cookies may still be there.
        while let Some((oidc, (position, policies))) = all.pop() {
            let allowed = policies.ip_rules().into_iter().map(clients::filter);
            let filters = allowed.chain([oidc::filter(oidc, clusters)]).collect();
            let filters = entries([Vec::new(), filters], clusters.config);
            for (path, cookie_name) in oidc::paths(oidc) {
                let is_shared = all.iter().flat_map(|(other, _)| oidc::paths(other)).any(|(other, _)| other == path);
                let headers = Vec::from_iter(is_shared.then(|| cookie(&cookie_name)));
                let matcher =
                    RouteMatch { path_specifier: Some(PathSpecifier::Path(path.into())), headers, ..default() };
                let typed_per_filter_config = filters.iter().cloned().collect();
                routes.push((position, Route { r#match: Some(matcher), typed_per_filter_config, ..default() }));
            }
        }
        routes
    }
}

fn filters(access: &AccessPolicy, clusters: &mut Clusters<'_>) -> Vec<Any> {
    let mut untrusted = access.identity_headers();
    let checks = match access {
        AccessPolicy::IpRules(rules) => vec![clients::filter(rules)],
        AccessPolicy::BasicAuth(basic) => credentials::basic_auth(basic),
        AccessPolicy::ApiKey(keys) => credentials::api_key(keys),
        AccessPolicy::Jwt(jwt) => token::filters(jwt, None),
        AccessPolicy::Oidc(settings) => {
            untrusted.push(oidc::ID_TOKEN_HEADER);
            let id_token = token::filters(&settings.id_token, Some(oidc::ID_TOKEN_HEADER));
            [oidc::filter(settings, clusters), oidc::remove_session(settings)].into_iter().chain(id_token).collect()
        }
        // A script asks about these, and replaces the headers once it has.
        AccessPolicy::AnyOf(all) => {
            let by_address =
                all.iter().filter_map(|it| if let AccessPolicy::IpRules(rules) = it { Some(rules) } else { None });
            let spellings = remove_other_spellings(untrusted.drain(..));
            spellings.into_iter().chain(by_address.map(|rules| clients::marking("admitted_", rules))).collect()
        }
        AccessPolicy::ExternalAuth(external) if external.subrequest.is_some() => {
            Vec::from_iter(remove_other_spellings(untrusted.drain(..)))
        }
        AccessPolicy::ExternalAuth(external) if let Some(server) = &external.server => {
            let sent = remove_other_spellings(untrusted.extract_if(.., |name| external_auth::is_sent(external, name)));
            sent.into_iter().chain(external_auth::filters(external, server, clusters)).collect()
        }
        // A rule with these is refused for Envoy.
        AccessPolicy::ExternalAuth(_) | AccessPolicy::Consumer(_) => vec![clients::nobody()],
    };
    remove_headers(untrusted.into_iter()).into_iter().chain(checks).collect()
}

/// A route's entries for the filters that run before its Gateway's policies, and for those that run after them.
fn entries([limits, policies]: [Vec<Any>; 2], config: &Config) -> Vec<(String, Any)> {
    if config.data_plane.settings.follows_nginx {
        return slots::entries([limits, policies].concat())
            .or_else(|| slots::entries(vec![clients::nobody()]))
            .unwrap_or_default();
    }
    let chains = [(LIMITS_FILTER, limits), (POLICIES_FILTER, policies)].into_iter();
    chains.filter_map(|(name, filters)| Some((name.into(), chain(filters)?))).collect()
}

fn chain(filters: Vec<Any>) -> Option<Any> {
    let named = |(nth, config): (usize, Any)| TypedExtensionConfig {
        name: format!("policy-{nth}"),
        typed_config: Some(config),
    };
    let filters: Vec<_> = filters.into_iter().enumerate().map(named).collect();
    (!filters.is_empty()).then(|| any(&FilterChainConfigPerRoute { filter_chain: Some(FilterChain { filters }) }))
}
