//! Virtual hosts. A request that has picked one never goes on to another, so each repeats the routes of the wider
//! hostnames below its own.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use envoy_types::pb::envoy::config::route::v3::{Route, RouteConfiguration, VirtualHost, route_match::PathSpecifier};
use envoy_types::pb::google::protobuf::Any;
use prost::Message;

use super::cluster::Clusters;
use super::connection_manager::{CORS_FILTER, GATEWAY_POLICIES_FILTER, LUA_FILTER};
use super::headers::{OVERWRITE, formatted};
use super::layout::{HttpPort, route_configuration_name};
use super::matching::{answer, answer_all, direct_response, header, matching, regex, route_match};
use super::policy::GatewayPolicies;
use super::route::{self, Place};
use super::{nginx, pattern};
use crate::gateway::engine::xds::Resource;
use crate::gateway::engine::xds::proto::{boolean, default, disabled};
use crate::gateway::ir::{
    Action, Binding, NewPath, Path, Policies, Policy, RankedMatch, RouteProtocol, ServedMatch, SessionCookies,
    Wildcard, drop_unreachable, hostname, reserved_escapes,
};

/// The numbers of the fields `RouteConfiguration.virtual_hosts` and `VirtualHost.routes`.
const VIRTUAL_HOSTS_FIELD: u32 = 2;
const ROUTES_FIELD: u32 = 3;

/// A virtual host, encoded as a part of a route configuration.
pub struct EncodedHost {
    pub bytes: Box<[u8]>,
    pub routes: usize,
    /// The policies of its routes, some of which need listeners and secrets.
    pub policies: Box<[Arc<Policy>]>,
}

/// The virtual host for `host` on one port, or `None` if a wider one serves that host's requests rightly. `candidates`
/// are the matches that could cover it, the strongest first.
pub fn translate(
    host: &str,
    (number, port): (u16, &HttpPort),
    candidates: &[RankedMatch<'_>],
    gateway_policies: &GatewayPolicies,
    clusters: &mut Clusters<'_>,
) -> Option<EncodedHost> {
    let specificity = |name: &str| hostname::specificity(Some(name).filter(|name| !name.is_empty()));
    let isolated = hostname::covering(host).find(|name| port.isolated.contains(&**name));
    let floor = isolated.map_or(0, |name| specificity(&name));
    let mut is_needed = !host.is_empty() && (port.isolated.contains(host) || port.scopes.contains(host));
    let mut served: Vec<(&RankedMatch<'_>, &Binding)> = Vec::new();
    for ranked in candidates {
        let (effective, wildcard) = (ranked.effective, ranked.effective.route.semantics.wildcard);
        let covering = ranked.bindings().map(|(_, binding)| binding).filter(|binding| {
            binding.transport == port.transport
                && clusters.config.port_map().real(binding.port) == number
                && binding.hostname.as_deref().is_none_or(|pattern| wildcard.covers(pattern, host))
        });
        let allowed = covering.filter(|binding| {
            is_needed |= binding.virtual_host() == host || effective.excludes_exactly(binding, host);
            specificity(binding.virtual_host()) >= floor && !effective.excludes(binding, host)
        });
        served.extend(allowed.max_by_key(|binding| specificity(binding.virtual_host())).map(|at| (ranked, at)));
    }
    is_needed.then_some(())?;
    served.sort_by_key(|(_, binding)| Reverse(specificity(binding.virtual_host())));
    drop_unreachable(&mut served, host, |(ranked, binding)| (**ranked, *binding));

    let policies: Vec<_> = served.iter().map(|(ranked, binding)| ranked.policies_at(binding)).collect();
    let routes = routes(host, &served, &policies, gateway_policies, clusters);
    let used = policies.iter().flat_map(|policies| &policies.applied).map(|it| &it.policy);
    let used = used.filter(|policy| !policy.is_inline || policy.tuning.client_limits.is_some());
    let used = used.map(|policy| ((policy.is_inline, &policy.origin.key), policy));
    let unused_scripts = match clusters.config.data_plane.settings.follows_nginx {
        true => nginx::unused_scripts(served.iter().any(|(ranked, _)| follows_nginx(ranked))),
        false => Vec::new(),
    };
    let policies = BTreeMap::from_iter(used).into_values().cloned().collect();
    Some(EncodedHost {
        routes: routes.len(),
        bytes: encode(if host.is_empty() { "*" } else { host }, unused_scripts, routes),
        policies,
    })
}

/// The routes for the matches that are `served`, each of which has its entry in `policies`.
fn routes(
    host: &str,
    served: &[(&RankedMatch<'_>, &Binding)],
    policies: &[Policies<'_>],
    gateway_policies: &GatewayPolicies,
    clusters: &mut Clusters<'_>,
) -> Vec<Route> {
    let own_answer = |mut route| {
        gateway_policies.opt_out(&mut route);
        route
    };
    let refuse = |pattern: &str| own_answer(answer(PathSpecifier::SafeRegex(regex(pattern.into())), 400));
    // nginx's own form of a path leaves no other spelling of it to guard against, unless a RoutePolicy promises more.
    let is_all_nginx = !served.is_empty() && served.iter().all(|(ranked, _)| follows_nginx(ranked));
    let is_all_inline = is_all_nginx && policies.iter().flat_map(|it| &it.applied).all(|it| it.policy.is_inline);
    let is_uniform = is_all_inline || restrict_alike(policies);
    let can_be_bypassed = |policies: &Policies<'_>| policies.restrict() && !is_uniform;
    let can_escape = served.iter().any(|(ranked, _)| can_be_escaped(ranked))
        || policies.iter().any(|policies| can_be_bypassed(policies) || policies.have_exceptions());
    let settings = &clusters.config.data_plane.settings;
    let mut routes = Vec::from_iter(
        settings.follows_nginx.then(|| nginx::normalizing_route(is_all_nginx, settings, [CORS_FILTER, LUA_FILTER])),
    );
    routes.extend(settings.follows_nginx.then(nginx::malformed_methods));
    routes.extend(can_escape.then(|| refuse(pattern::DOT_SEGMENT)));
    if host.is_empty() {
        let mut malformed = own_answer(answer_all(400));
        malformed
            .r#match
            .iter_mut()
            .for_each(|it| it.headers.push(header(":authority", matching(pattern::MALFORMED_HOST.into()))));
        routes.push(malformed);
    }
    let open =
        policies.iter().enumerate().filter(|(position, _)| served[*position].0.rule.action != Action::DirectResponse);
    let mut for_sign_on = gateway_policies.oidc_routes(open, clusters);

    let cookies = &SessionCookies::of(served.iter().map(|(ranked, binding)| (**ranked, *binding)));
    let is_exact = !host.is_empty() && !host.starts_with('*');
    for (&(ranked, binding), policies) in served.iter().zip(policies) {
        // The paths of a sign-on rank as exact matches on the hostname of the route that needs them.
        for (position, route) in
            for_sign_on.extract_if(.., |(position, _)| served[*position].1.hostname == binding.hostname)
        {
            let name = route::name(&served[position].0.effective.route);
            routes.push(own_answer(Route { name, action: direct_response(404), ..route }));
        }
        let (semantics, can_be_bypassed) = (ranked.effective.route.semantics, can_be_bypassed(policies));
        let place = Place { binding, host: is_exact.then_some(host), can_be_bypassed, cookies, gateway_policies };
        let by_prefix = policies.clone().by_prefix(&ranked.matcher.path);
        let mut translated: Vec<_> =
            by_prefix.iter().flat_map(|it| route::translate(ranked, it, &place, clusters)).collect();
        // Other spellings are refused. To serve them here would take them from a later route, which may be stricter.
        let is_guard = can_be_bypassed && ranked.rule.action != Action::DirectResponse;
        let (name, spelled) =
            (route::name(&ranked.effective.route), is_guard.then(|| route_match(ranked.matcher, true)));
        translated.extend(spelled.map(|it| own_answer(Route { name, r#match: Some(it), ..answer_all(400) })));
        let tests = || ranked.matcher.tests.iter().map(nginx::header_matcher);
        translated.iter_mut().flat_map(|it| &mut it.r#match).for_each(|it| it.headers.extend(tests()));
        // A wildcard among Envoy's domains stands for any number of labels.
        if let Some(suffix) = binding.virtual_host().strip_prefix('*')
            && !is_exact
            && semantics.wildcard == Wildcard::OneLabel
        {
            let one_label =
                header(":authority", matching(format!(r"(?i)[^.]+{}(?::\d+)?", regex_syntax::escape(suffix))));
            translated.iter_mut().flat_map(|it| &mut it.r#match).for_each(|it| it.headers.push(one_label.clone()));
        }
        routes.extend(translated);
        // A regular expression cannot be widened to other spellings, so weaker routes do not get those.
        if let Path::Regex(own) = &ranked.matcher.path
            && can_be_bypassed
            && semantics.protocol == RouteProtocol::Http
        {
            routes.push(refuse(&pattern::anywhere(&format!("{}{}", pattern::AMBIGUOUS, reserved_escapes(own)))));
        }
    }
    routes
}

fn follows_nginx(ranked: &RankedMatch<'_>) -> bool {
    ranked.effective.route.semantics.follows_nginx
}

/// Where all routes refuse the same requests, none has to take other spellings of its own.
fn restrict_alike(all: &[Policies<'_>]) -> bool {
    all.windows(2).all(|pair| pair[0].restrict_alike(&pair[1]))
}

pub fn order(mut served: Vec<ServedMatch<'_>>) -> Vec<ServedMatch<'_>> {
    if restrict_alike(&Vec::from_iter(served.iter().map(|it| it.ranked.policies_at(it.binding)))) {
        served.iter_mut().for_each(|it| it.takes_head = it.ranked.rule.action == Action::DirectResponse);
    }
    served
}

/// A route's map of filters would be encoded in a random order, so each entry is encoded as a message of its own.
fn encode(domain: &str, filters: Vec<(String, Any)>, routes: Vec<Route>) -> Box<[u8]> {
    let head = VirtualHost {
        // Envoy splits the names of its statistics at dots.
        name: domain.replace('.', "_"),
        domains: vec![domain.into()],
        retry_policy: Some(route::default_retries()),
        ..default()
    };
    let (mut host, mut part) = (head.encode_to_vec(), Vec::new());
    host.extend(
        filters
            .into_iter()
            .flat_map(|it| VirtualHost { typed_per_filter_config: [it].into(), ..default() }.encode_to_vec()),
    );
    for mut route in routes {
        let entries = BTreeMap::from_iter(route.typed_per_filter_config.drain()).into_iter();
        let entries = entries.map(|entry| Route { typed_per_filter_config: [entry].into(), ..default() });
        let bytes: Vec<_> = [route].into_iter().chain(entries).map(|route| route.encode_to_vec()).collect();
        prost::encoding::bytes::encode(ROUTES_FIELD, &bytes.concat(), &mut host);
    }
    prost::encoding::bytes::encode(VIRTUAL_HOSTS_FIELD, &host, &mut part);
    part.into()
}

/// Joins a scope's virtual hosts. Protobuf reads messages that follow one another as one.
pub fn route_configuration<'a>(
    (number, port): (u16, &HttpPort),
    scope: &str,
    gateway_filters: Option<&Any>,
    follows_nginx: bool,
    hosts: impl Iterator<Item = &'a EncodedHost>,
) -> Resource {
    let domains: Vec<_> = port.misdirected(scope).into_iter().map(String::from).collect();
    let misdirected = (!domains.is_empty()).then(|| {
        let off = gateway_filters.map(|_| (GATEWAY_POLICIES_FILTER.into(), disabled()));
        let routes = vec![Route { typed_per_filter_config: off.into_iter().collect(), ..answer_all(421) }];
        VirtualHost { name: "misdirected".into(), domains, routes, ..default() }
    });
    // Backends trust these headers, so a client must not be able to choose them.
    let forwarded = [("x-real-ip", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%")];
    let head = RouteConfiguration {
        name: route_configuration_name(number, scope),
        virtual_hosts: Vec::from_iter(misdirected),
        request_headers_to_add: forwarded.map(|(name, format)| formatted(name, format, OVERWRITE)).into(),
        typed_per_filter_config: gateway_filters
            .map(|it| (GATEWAY_POLICIES_FILTER.into(), it.clone()))
            .into_iter()
            .collect(),
        request_headers_to_remove: if follows_nginx { nginx::internal_headers() } else { Vec::new() },
        most_specific_header_mutations_wins: true,
        ignore_port_in_host_matching: true,
        validate_clusters: boolean(false),
        ..default()
    };
    let scripts = follows_nginx.then(nginx::scripts).into_iter().flatten();
    let scripts = scripts.map(|it| RouteConfiguration { typed_per_filter_config: [it].into(), ..default() });
    let head: Vec<_> = [head].into_iter().chain(scripts).flat_map(|part| part.encode_to_vec()).collect();
    Resource::new([&head[..]].into_iter().chain(hosts.map(|host| &*host.bytes)).collect::<Vec<_>>().concat())
}

/// Whether a request could leave a rewritten prefix, or get round a refusal, by a backend that resolves `..%2F` or
/// `..;/`. Envoy takes those for a part of a name.
fn can_be_escaped(ranked: &RankedMatch<'_>) -> bool {
    ranked.rule.action == Action::DirectResponse || matches!(ranked.rule.filters().path, Some(NewPath::Prefix(_)))
}
