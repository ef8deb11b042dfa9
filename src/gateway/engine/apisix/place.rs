//! Where an APISIX route answers: its hosts, and the tests of the scheme and port that stand in for listeners.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::gateway::ir::{
    Action, Binding, Config, EffectiveRoute, Listeners, Ports, RankedMatch, Semantics, Transport, Wildcard, hostname,
};

/// The usual ports of a Service in front of APISIX, each with the port that APISIX has for it by default.
const USUAL_PORTS: [(u16, u16); 2] = [(80, 9080), (443, 9443)];

/// Several bindings of a match, which one APISIX route can serve.
pub struct Place<'a> {
    /// The hostnames of the bindings. An empty list matches every host.
    pub hostnames: Vec<&'a str>,
    /// One of the bindings. They all redirect to the same scheme and port.
    pub binding: &'a Binding,
    pub vars: Vec<Value>,
}

/// Merges a match's bindings into as few places as possible.
pub fn places<'a>(config: &Config, ranked: &RankedMatch<'a>) -> Vec<Place<'a>> {
    let (effective, mut by_host) = (ranked.effective, BTreeMap::<_, Vec<&Binding>>::new());
    for (_, binding) in ranked.bindings() {
        let redirect = if let Action::Redirect(redirect) = &ranked.rule.action { Some(redirect) } else { None };
        let redirected_to = redirect.map(|redirect| redirect.scheme_and_port(binding));
        by_host.entry((redirected_to, binding.hostname.as_deref())).or_default().push(binding);
    }
    // The protocol and `is_native` decide names and upstreams, and APISIX has no backend TLS policies.
    let Semantics { wildcard, ports, protocol: _, is_native: _, uses_backend_tls: _, follows_nginx: _ } =
        effective.route.semantics;
    let mut places: Vec<(_, Place<'a>)> = Vec::new();
    for ((redirected_to, hostname), bindings) in by_host {
        let mut vars = listener_vars(config, &bindings, Some(ports));
        if let Some(suffix) =
            hostname.and_then(|name| name.strip_prefix('*')).filter(|_| wildcard == Wildcard::OneLabel)
        {
            vars.push(json!(["host", "~~", format!(r"^[^.]+{}\z", regex_syntax::escape(suffix))]));
        }
        vars.extend(exclusions(effective, &bindings));
        let mut earlier = places.iter_mut().filter(|(to, _)| *to == redirected_to).map(|(_, place)| place);
        match earlier.find(|place| place.vars == vars && !place.hostnames.is_empty()) {
            Some(place) => place.hostnames.extend(hostname),
            None => {
                places.push((redirected_to, Place { hostnames: Vec::from_iter(hostname), binding: bindings[0], vars }))
            }
        }
    }
    places.into_iter().map(|(_, place)| place).collect()
}

/// Tests that a request came by one of `bindings`, which share a hostname. `ports` is `None` for a listener's own route.
pub fn listener_vars(config: &Config, bindings: &[&Binding], ports: Option<Ports>) -> Vec<Value> {
    let (port_map, transport, mut vars) = (config.port_map(), bindings[0].transport, Vec::new());
    if bindings.iter().all(|binding| binding.transport == transport) {
        vars.push(json!(["scheme", "==", if transport == Transport::Https { "https" } else { "http" }]));
    }
    let real_port = |binding: &&Binding| match ports {
        Some(Ports::Proxy) => None,
        Some(Ports::Web) => port_map.mapped.get(&binding.port).copied(),
        Some(Ports::Listeners) | None => port_map.is_known(binding.port).then(|| port_map.real(binding.port)),
    };
    if let Some(real_ports) = bindings.iter().map(real_port).collect::<Option<BTreeSet<_>>>() {
        vars.push(json!(["server_port", "in", real_ports.iter().map(u16::to_string).collect::<Vec<_>>()]));
    } else if ports == Some(Ports::Listeners) {
        let other_ports = other_listeners_ports(config, bindings);
        vars.extend((!other_ports.is_empty()).then(|| json!(["server_port", "!", "in", other_ports])));
    }
    // The `ssl` demands the client's certificate. This keeps the route closed if another `ssl` ever answers for its name.
    if let Some(validation) = bindings.iter().find_map(|binding| config.client_validation(binding)) {
        let ways = [json!("OR"), json!(["scheme", "==", "http"]), json!(["ssl_client_verify", "==", "SUCCESS"])];
        vars.push(ways.into_iter().chain(validation.exempt.iter().map(|path| json!(["uri", "~~", path]))).collect());
    }
    vars
}

/// Where a listener's own port in APISIX is not known, its routes at least keep off the other listeners' ports.
fn other_listeners_ports(config: &Config, bindings: &[&Binding]) -> BTreeSet<String> {
    // `ssls` hold the client validations. APISIX neither passes TLS through nor presents a certificate to backends.
    let Listeners {
        ports,
        isolated: _,
        tls_ports: _,
        client_validations: _,
        client_certificates: _,
        validation_index: _,
    } = &*config.listeners;
    let could_be_bound = |port: u16| {
        let mut bound = bindings.iter().map(|binding| config.port_map().real(binding.port));
        bound.any(|bound| bound == port || USUAL_PORTS.contains(&(bound, port)))
    };
    let alike = ports.iter().filter(|(transport, _)| bindings.iter().any(|binding| binding.transport == *transport));
    alike.filter(|(_, port)| !could_be_bound(*port)).map(|(_, port)| port.to_string()).collect()
}

/// Tests that a request is not for another namespace's hostname.
fn exclusions(effective: &EffectiveRoute, bindings: &[&Binding]) -> Vec<Value> {
    let all: BTreeSet<_> = bindings.iter().flat_map(|binding| effective.excluded_from(binding)).collect();
    let (wildcards, exact): (Vec<_>, Vec<_>) = all.into_iter().partition(|name| name.starts_with('*'));
    // PCRE limits the length of a pattern.
    let patterns =
        wildcards.chunks(64).map(|names| json!(["host", "!", "~~", hostname::pattern(names.iter().copied())]));
    (!exact.is_empty()).then(|| json!(["host", "!", "in", exact])).into_iter().chain(patterns).collect()
}
