//! Virtual hosts. A request that has picked one never goes on to another, so each repeats the routes of the wider
//! hostnames below its own.

use std::cmp::Reverse;

use envoy_types::pb::envoy::config::route::v3::{
    Route, RouteConfiguration, RouteMatch, VirtualHost, route_match::PathSpecifier,
};
use prost::Message;

use super::cluster::Clusters;
use super::headers::{OVERWRITE, formatted};
use super::layout::{HttpPort, route_configuration_name};
use super::matching::{header, matching, regex};
use super::{pattern, route};
use crate::gateway::engine::xds::Resource;
use crate::gateway::engine::xds::proto::{boolean, default};
use crate::gateway::ir::{Action, Binding, NewPath, RankedMatch, Wildcard, hostname};

/// A virtual host, encoded as a part of a route configuration.
pub struct EncodedHost {
    pub bytes: Box<[u8]>,
    pub routes: usize,
}

/// The virtual host for `host` on one port, or `None` if a wider one serves that host's requests rightly. `candidates`
/// are the matches that could cover it, the strongest first.
pub fn translate(
    host: &str,
    (number, port): (u16, &HttpPort),
    candidates: &[RankedMatch<'_>],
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

    let mut routes = Vec::from_iter(served.iter().any(|(it, _)| can_be_escaped(it)).then(refuse_dot_segments));
    let is_exact = !host.is_empty() && !host.starts_with('*');
    for (ranked, binding) in served {
        let mut translated = route::translate(ranked, binding, is_exact.then_some(host), clusters);
        // A wildcard among Envoy's domains stands for any number of labels.
        if let Some(suffix) = binding.virtual_host().strip_prefix('*')
            && !is_exact
            && ranked.effective.route.semantics.wildcard == Wildcard::OneLabel
        {
            let one_label =
                header(":authority", matching(format!(r"(?i)[^.]+{}(?::\d+)?", regex_syntax::escape(suffix))));
            translated.iter_mut().flat_map(|it| &mut it.r#match).for_each(|it| it.headers.push(one_label.clone()));
        }
        routes.extend(translated);
    }
    let (domain, count) = (if host.is_empty() { "*" } else { host }, routes.len());
    let virtual_host = VirtualHost {
        // Envoy splits the names of its statistics at dots.
        name: domain.replace('.', "_"),
        domains: vec![domain.into()],
        routes,
        retry_policy: Some(route::default_retries()),
        ..default()
    };
    let part = RouteConfiguration { virtual_hosts: vec![virtual_host], ..default() };
    Some(EncodedHost { bytes: part.encode_to_vec().into(), routes: count })
}

/// Joins a scope's virtual hosts. Protobuf reads messages that follow one another as one.
pub fn route_configuration<'a>(
    (number, port): (u16, &HttpPort),
    scope: &str,
    hosts: impl Iterator<Item = &'a EncodedHost>,
) -> Resource {
    let domains: Vec<_> = port.misdirected(scope).into_iter().map(String::from).collect();
    let misdirected = (!domains.is_empty()).then(|| {
        let routes = vec![answer(PathSpecifier::Prefix("/".into()), 421)];
        VirtualHost { name: "misdirected".into(), domains, routes, ..default() }
    });
    // Backends trust these headers, so a client must not be able to choose them.
    let forwarded = [("x-real-ip", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%")];
    let head = RouteConfiguration {
        name: route_configuration_name(number, scope),
        virtual_hosts: Vec::from_iter(misdirected),
        request_headers_to_add: forwarded.map(|(name, format)| formatted(name, format, OVERWRITE)).into(),
        most_specific_header_mutations_wins: true,
        ignore_port_in_host_matching: true,
        validate_clusters: boolean(false),
        ..default()
    };
    let head = head.encode_to_vec();
    Resource::new([&head[..]].into_iter().chain(hosts.map(|host| &*host.bytes)).collect::<Vec<_>>().concat())
}

/// Whether a request could leave a rewritten prefix, or get round a refusal, by a backend that resolves `..%2F` or
/// `..;/`. Envoy takes those for a part of a name.
fn can_be_escaped(ranked: &RankedMatch<'_>) -> bool {
    ranked.rule.action == Action::DirectResponse || matches!(ranked.rule.filters().path, Some(NewPath::Prefix(_)))
}

fn refuse_dot_segments() -> Route {
    answer(PathSpecifier::SafeRegex(regex(pattern::DOT_SEGMENT.into())), 400)
}

fn answer(path: PathSpecifier, status: u16) -> Route {
    let matcher = RouteMatch { path_specifier: Some(path), ..default() };
    Route { r#match: Some(matcher), action: route::direct_response(status), ..default() }
}
