//! Stream routes as Traefik's TCP and UDP routers.

use serde_json::{Value, json};

use super::entry_point::EntryPoints;
use super::names::{route_name, upstream_name};
use super::policy::allow_list;
use super::section::{Layer, ObjectName, Objects, Section, add_shared};
use super::service::weighted;
use super::{rule, tls};
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{Binding, Config, Protocol, ServicePort, Stream, Transport, Upstream, Wildcard, hostname};

/// A service with no servers, which closes its connections.
const CLOSED: &str = "troupe-closed";

pub fn translate(config: &Config, entry_points: &EntryPoints, objects: &mut Objects) {
    for stream in config.streams() {
        let udp = stream.binding.transport == Transport::Udp;
        if let Some(entry_point) = entry_points.get(&(stream.port, udp)) {
            let layer = if udp { Layer::Udp } else { Layer::Tcp };
            StreamObjects { config, layer, objects }.route(&stream, &entry_point.name);
        }
    }
    // Without this, Traefik would shake hands as an HTTPS server for a name that no route has.
    for port in &config.listeners.tls_ports {
        let Some(entry_point) = entry_points.get(&(config.port_map().real(*port), false)) else { continue };
        let mut tcp = StreamObjects { config, layer: Layer::Tcp, objects };
        // The priority puts it after every other router, HTTPS routers included.
        let router = json!({
            "entryPoints": [entry_point.name],
            "rule": r#"HostSNI("*")"#,
            "priority": -2,
            "service": tcp.closed(CLOSED.into()),
            "tls": {"passthrough": true},
        });
        tcp.add(Section::Routers, &format!("troupe-unnamed-{}", entry_point.name), &router);
    }
}

struct StreamObjects<'a> {
    config: &'a Config,
    layer: Layer,
    objects: &'a mut Objects,
}

impl StreamObjects<'_> {
    fn route(&mut self, stream: &Stream<'_>, entry_point: &str) {
        let Stream { binding, route, port: _ } = stream;
        let is_terminated = binding.transport == Transport::Tls;
        let suffix = if is_terminated { "_terminated" } else { "" };
        let service = route.map_or(CLOSED.into(), |(effective, _)| route_name(&effective.route) + suffix);
        let backends = route.map(|(effective, position)| effective.weighted_backends(&effective.rules[position]));
        let backends = backends.unwrap_or_default();
        let shares = backends.iter().map(|backend| match backend.to {
            Some((target, upstream)) => (self.load_balancer(target, upstream, is_terminated), backend.weight),
            None => (self.closed(CLOSED.into()), backend.weight),
        });
        match &shares.collect::<Vec<_>>()[..] {
            [] => _ = self.closed(service.clone()),
            shares => self.add(Section::Services, &service, &weighted(shares)),
        }

        let mut router = json!({"entryPoints": [entry_point], "service": service});
        if self.layer == Layer::Tcp {
            let excluded = route.map_or(&[][..], |(effective, _)| effective.excluded_from(binding));
            router["rule"] = self.rule(binding, excluded).into();
            router["priority"] = (u16::from(hostname::specificity(binding.hostname.as_deref())) + 1).into();
        }
        if let rules @ [_, ..] = &stream.ip_rules()[..] {
            let middleware = allow_list(rules.iter().copied());
            let name = format!("troupe-{:032x}", xxhash_rust::xxh3::xxh3_128(middleware.to_string().as_bytes()));
            self.add(Section::Middlewares, &name, &middleware);
            router["middlewares"] = json!([name]);
        }
        if binding.transport == Transport::Passthrough {
            router["tls"] = json!({"passthrough": true});
        } else if is_terminated {
            let mut upstreams = backends.iter().filter_map(|backend| backend.to);
            let speaks_h2 = upstreams.any(|(_, upstream)| upstream.protocol == Protocol::H2c);
            router["tls"] = json!({"options": tls::stream_options(speaks_h2)});
        }
        self.add(Section::Routers, &format!("{service}_{}_{}", binding.port, binding.virtual_host()), &router);
    }

    fn rule(&self, binding: &Binding, excluded: &[Box<str>]) -> String {
        let (hostname, sni) = (binding.hostname.as_deref(), |name| rule::host("HostSNI", name, Wildcard::AnyDepth));
        let rule = hostname.map_or(r#"HostSNI("*")"#.into(), sni) + &rule::except("HostSNI", excluded);
        // Traefik tries TCP routers before an HTTPS router whose host is a wildcard, however narrow that is.
        let isolated = self.config.listeners.isolated.iter();
        let https = isolated.filter(|other| other.transport == Transport::Https && other.port == binding.port);
        let narrower = https.filter_map(|other| other.hostname.as_deref()).filter(|name| {
            name.starts_with('*') && hostname.is_none_or(|wide| wide != *name && hostname::covers(wide, name))
        });
        narrower.fold(rule, |rule, name| format!("{rule} && !{}", sni(name)))
    }

    /// Only a terminated stream can be encrypted again towards its backend.
    fn load_balancer(&mut self, target: &ServicePort, upstream: &Upstream, is_terminated: bool) -> String {
        let transport = upstream.verification.as_deref().filter(|_| is_terminated).map(|verification| {
            let (name, tls) = tls::towards_backend(self.config, verification);
            self.add(Section::ServersTransports, &name, &json!({"dialTimeout": "30s", "tls": tls}));
            name
        });
        let (name, backend) = (upstream_name(target) + transport.as_deref().unwrap_or_default(), target.clone());
        let object_name = ObjectName::new(self.layer, Section::Services, &name);
        self.objects.add_shared(object_name, std::slice::from_ref(target), move |config| {
            let servers = config.endpoints_of(&backend).iter().map(|address| match transport {
                Some(_) => json!({"address": address, "tls": true}),
                None => json!({"address": address}),
            });
            let mut balancer = json!({"servers": servers.collect::<Value>()});
            transport.iter().for_each(|name| balancer["serversTransport"] = json!(name));
            to_json(&json!({"loadBalancer": balancer}))
        });
        name
    }

    fn closed(&mut self, name: String) -> String {
        self.add(Section::Services, &name, &json!({"loadBalancer": {"servers": []}}));
        name
    }

    fn add(&mut self, section: Section, name: &str, object: &Value) {
        add_shared(self.objects, ObjectName::new(self.layer, section, name), object);
    }
}
