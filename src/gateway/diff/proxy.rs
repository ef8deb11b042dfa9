//! What a proxy does to all of a host's requests, or to all requests, whichever rule gets them.

use std::collections::{BTreeMap, BTreeSet};

use troupe_actors::{Key, Resource};

use super::class::{Class, Example};
use super::difference::{self, Difference, Involved};
use super::hosts::Hosts;
use crate::api::core::Secret;
use crate::gateway::ir::{ASSUMED_DOMAIN, AccessPolicy, Presented, ProxyExtensions, ProxySettings, is_access_control};
use crate::gateway::routing::{Detail, Request, Router, are_most};
use crate::util::impact::ImpactKind;

/// One data plane, before and after.
pub struct Sides<'a> {
    pub key: &'a Key,
    pub routers: [Router<'a>; 2],
    pub hosts: Hosts<'a>,
    /// The details of its Service.
    pub services: [&'a [Detail]; 2],
}

/// Whether a client accepts what is presented for `host`, as far as its names and its dates go.
pub fn is_valid_for(presented: Presented<'_>, host: &str) -> bool {
    let Presented::Named(server) = presented else { return false };
    let is_assumed = || server.certificate.names.iter().any(|name| name.ends_with(ASSUMED_DOMAIN));
    !server.has_expired && (server.certificate.covers(host) || is_assumed())
}

/// Two copies of one certificate have the same digest.
pub fn certificate(presented: Presented<'_>, host: &str) -> Detail {
    let Presented::Named(server) = presented else {
        return Detail::plain("certificate", "the proxy's own certificate");
    };
    let flaw = match () {
        () if server.has_expired => ", which has expired",
        () if !is_valid_for(presented, host) => ", which is for other names",
        () => "",
    };
    Detail::new(
        "certificate",
        format!("the certificate in Secret {}{flaw}", server.secret),
        &server.certificate.fingerprint,
    )
}

pub fn fingerprint(presented: Presented<'_>) -> Option<&str> {
    if let Presented::Named(server) = presented { Some(&server.certificate.fingerprint) } else { None }
}

/// The Secret that holds a certificate, and the objects that name it.
pub fn involved_in(presented: Presented<'_>, router: &Router<'_>) -> Vec<Involved> {
    let Presented::Named(server) = presented else { return Vec::new() };
    let frontends = router.config.frontends.iter().filter(|it| it.certificates.iter().any(|it| it.id == server.id));
    let naming = frontends.map(|frontend| Involved::new(frontend.origin.kind, &frontend.origin.key));
    naming.chain([Involved::new(Secret::KIND, &server.secret)]).collect()
}

/// What differs for every request to a data plane that is in use on both sides.
pub fn compare_settings(Sides { key, routers, hosts, services }: &Sides<'_>) -> Option<Difference> {
    let are_managed = services.iter().all(|details| !details.is_empty());
    let [before, after] =
        [0, 1].map(|side| [&settings(&routers[side])[..], if are_managed { services[side] } else { &[] }].concat());
    let digest = |all: &[Detail], name| all.iter().find(|it| it.name == name).map(|it| it.digest);
    let names = BTreeSet::from_iter(before.iter().chain(&after).map(|detail| detail.name)).into_iter();
    let names = Vec::from_iter(names.filter(|name| digest(&before, *name) != digest(&after, *name)));
    if names.is_empty() || routers.iter().any(|router| router.config.routes.iter().next().is_none()) {
        return None;
    }
    let (_, arrival) = hosts.arrivals().find(|(_, arrival)| !routers[1].table(arrival).candidates.is_empty())?;
    let example = Some(Example::new(&arrival, &Request { path: "/".into(), fields: BTreeMap::new() }));
    let reason = exposure(routers, are_managed);
    Some(Difference {
        data_plane: (*key).clone(),
        class: Class { scheme: "any", port: 0, example, ..Class::new(&arrival, "*") },
        kinds: Vec::from_iter(reason.map(|_| ImpactKind::Exposure)),
        is_certain: true,
        sides: difference::describe(&names, [&before, &after], [true; 2]),
        names,
        reason: reason.map(String::from),
        involved: Vec::new(),
    })
}

/// Why the whole proxy is more open than it was, if it is.
fn exposure(routers @ [before, after]: &[Router<'_>; 2], are_managed: bool) -> Option<&'static str> {
    let plugins = routers.each_ref().map(|router| {
        let extensions = &router.config.extensions;
        let plugins = extensions.global_rules.iter().flat_map(|rule| rule.plugins.keys());
        plugins.chain(extensions.globals.plugins.keys()).filter(|name| is_access_control(name)).count()
    });
    let trusts_most =
        routers.each_ref().map(|it| are_most(&it.config.data_plane.settings.trusted_proxies).contains(&true));
    let mut access = after.config.routes.iter().flat_map(|route| {
        let attached = route.policies.iter().flat_map(|attached| &attached.policy.access);
        attached.chain(route.rules.iter().flat_map(|rule| &rule.filters().access))
    });
    if plugins[1] < plugins[0] {
        Some("A global plugin has limited access")
    } else if are_managed && before.is_internal && !after.is_internal {
        Some("The proxy's Service has kept most addresses out")
    } else {
        (trusts_most == [false, true] && access.any(|it| matches!(it, AccessPolicy::IpRules(_))))
            .then_some("Any client can claim an allowed address")
    }
}

fn settings(router: &Router<'_>) -> Vec<Detail> {
    let ProxySettings {
        trusted_proxies,
        client_header,
        proxy_protocol,
        merge_slashes,
        request_headers_timeout,
        idle_connection_timeout,
        idle_stream_timeout,
        tls_versions,
        max_request_headers_kib,
        compression,
        // No client can tell these.
        access_log: _,
        tracing: _,
        route_metrics: _,
        // The routes that follow nginx show this.
        follows_nginx: _,
    } = &router.config.data_plane.settings;
    let ProxyExtensions { globals, global_rules, consumers } = &*router.config.extensions;
    let shown =
        |name: &'static str, value: Option<String>| value.map(|value| Detail::plain(name, format!("{name} {value}")));
    let time = |name, limit: &Option<_>| shown(name, limit.map(|limit| humantime::format_duration(limit).to_string()));
    let contributed =
        global_rules.iter().flat_map(|rule| &rule.plugins).map(|(name, settings)| (name, settings.as_ref()));
    let plugins =
        BTreeMap::from_iter(contributed.rev().chain(globals.plugins.iter().map(|(name, it)| (name, Some(it)))));
    let consumers = Vec::from_iter(consumers.iter().map(|consumer| {
        let credentials = Vec::from_iter(consumer.credentials.iter().map(|it| (&it.plugin, &it.settings)));
        (&consumer.origin.key, &consumer.plugins, credentials)
    }));
    let all = [
        shown("engine", Some(router.engine.name().into())),
        shown("trustedProxies", (!trusted_proxies.is_empty()).then(|| format!("{trusted_proxies:?}"))),
        shown("forwarded-for-header", client_header.clone()),
        shown("proxyProtocol", Some(proxy_protocol.to_string())),
        shown("mergeSlashes", Some(merge_slashes.to_string())),
        time("requestHeadersTimeout", request_headers_timeout),
        time("idleConnectionTimeout", idle_connection_timeout),
        time("idleStreamTimeout", idle_stream_timeout),
        shown("TLS versions", Some(format!("{tls_versions:?}").replace('V', "").replace('_', "."))),
        shown("maxRequestHeadersKiB", max_request_headers_kib.map(|size| size.to_string())),
        shown("compression", Some(compression.to_string())),
        (!plugins.is_empty()).then(|| {
            Detail::new("global plugins", format!("global plugins {:?}", plugins.keys()), (&plugins, &globals.metadata))
        }),
        (!consumers.is_empty()).then(|| Detail::new("consumers", format!("{} consumers", consumers.len()), &consumers)),
    ];
    all.into_iter().flatten().collect()
}
