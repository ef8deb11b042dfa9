//! Stream routes as Traefik's TCP and UDP routers.

use serde_json::{Value, json};

use super::names::{route_name, upstream_name};
use super::service::weighted;
use super::{EntryPoint, EntryPoints, rule, tls};
use crate::gateway::hostname;
use crate::gateway::model::{Config, Protocol, Stream, Transport};

/// A service with no servers, which closes its connections.
const CLOSED: &str = "troupe-closed";

/// The `tcp` and `udp` sections.
pub fn encode(config: &Config, entry_points: &EntryPoints) -> [Value; 2] {
    let mut sections = [json!({}), json!({})];
    for Stream { binding, port, taker } in config.streams() {
        let (udp, hostname) = (binding.transport == Transport::Udp, binding.hostname.as_deref());
        let Some(EntryPoint { name: entry_point, .. }) = entry_points.get(&(port, udp)) else { continue };
        let section = &mut sections[usize::from(udp)];
        let mode = if binding.transport == Transport::Tls { "_terminated" } else { "" };
        let owner = taker.map_or(CLOSED.into(), |(served, _)| route_name(&served.route) + mode);

        let (mut shares, mut speaks_h2) = (Vec::new(), false);
        for share in taker.iter().flat_map(|(served, position)| config.shares(served, &served.rules[*position])) {
            let (mut name, endpoints) = share
                .to
                .map_or((CLOSED.into(), &[][..]), |(target, upstream)| (upstream_name(target), &upstream.endpoints));
            speaks_h2 |= share.to.is_some_and(|(_, upstream)| upstream.protocol == Protocol::H2c);
            let verification =
                taker.zip(share.to).and_then(|((served, _), (_, upstream))| upstream.verification(&served.route));
            let verified = verification.filter(|_| binding.transport == Transport::Tls);
            let server = |address| {
                if verified.is_some() { json!({"address": address, "tls": true}) } else { json!({"address": address}) }
            };
            let mut balancer = json!({"servers": endpoints.iter().map(server).collect::<Value>()});
            if let Some((transport, settings)) = verified.map(|verification| tls::towards_backend(config, verification))
            {
                name += &transport;
                section["serversTransports"][&transport] = json!({"dialTimeout": "30s", "tls": settings});
                balancer["serversTransport"] = transport.into();
            }
            section["services"][&name] = json!({"loadBalancer": balancer});
            shares.push((name, share.weight));
        }
        section["services"][&owner] =
            if shares.is_empty() { json!({"loadBalancer": {"servers": []}}) } else { weighted(&shares) };

        let mut router = json!({"entryPoints": [entry_point], "service": owner});
        if !udp {
            let own = hostname.map_or(r#"HostSNI("*")"#.into(), |name| rule::host("HostSNI", name, false));
            let own = own + &rule::except("HostSNI", taker.map_or(&[], |(served, _)| served.excluded_from(binding)));
            // Traefik tries these routers before an HTTPS router whose host is a wildcard, however narrow.
            let beside =
                config.isolated().filter(|other| other.transport == Transport::Https && other.port == binding.port);
            let narrower = beside.filter_map(|other| other.hostname.as_deref());
            let narrower = narrower.filter(|name| {
                name.starts_with('*') && hostname.is_none_or(|own| own != *name && hostname::covers(own, name))
            });
            router["rule"] =
                narrower.fold(own, |rule, name| format!("{rule} && !{}", rule::host("HostSNI", name, false))).into();
            router["priority"] = (u16::from(hostname::specificity(hostname)) + 1).into();
        }
        match binding.transport {
            Transport::Passthrough => router["tls"] = json!({"passthrough": true}),
            Transport::Tls => router["tls"] = json!({"options": tls::stream_options(speaks_h2)}),
            _ => {}
        }
        section["routers"][format!("{owner}_{}_{}", binding.port, hostname.unwrap_or_default())] = router;
    }
    // Traefik would otherwise shake hands as an HTTPS server. It tries this after every other router, HTTPS ones too.
    for port in config.frontages.iter().flat_map(|frontage| &frontage.tls_ports) {
        let Some(EntryPoint { name: entry_point, .. }) = entry_points.get(&(config.port_map.real(*port), false)) else {
            continue;
        };
        sections[0]["services"][CLOSED] = json!({"loadBalancer": {"servers": []}});
        sections[0]["routers"][format!("troupe-unnamed-{entry_point}")] = json!({
            "entryPoints": [entry_point],
            "rule": r#"HostSNI("*")"#,
            "priority": -2,
            "service": CLOSED,
            "tls": {"passthrough": true},
        });
    }
    sections
}
