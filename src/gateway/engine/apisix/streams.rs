//! TCP, UDP and TLS rules as APISIX's stream routes.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Value, json};

use super::destination::{Destination, add_closed_service};
use super::encoder::Encoder;
use super::item::List;
use super::naming;
use crate::gateway::ir::{Binding, Config, Ports, Stream, Transport};

pub fn encode(encoder: &mut Encoder<'_, '_>) {
    let (streams, takes_any_port) = (encoder.config.streams(), has_one_unknown_stream_port(encoder.config));
    let (excluded, mut by_rule) = (excluded_bindings(&streams), HashMap::new());
    let closed = excluded.iter().map(|binding| Stream { binding, port: binding.port, route: None });
    for Stream { binding, port, route } in streams.into_iter().chain(closed) {
        let detail = format!("{port} {}", binding.virtual_host());
        let (id, mut object) = match route {
            Some((effective, position)) => {
                let (destination, udp) = (Destination::new(effective, position), binding.transport == Transport::Udp);
                let fields = by_rule.entry((&effective.id, position));
                let fields: &Value = fields.or_insert_with(|| destination.stream_fields(encoder, udp));
                (encoder.ids.take(&[List::StreamRoutes], &destination.service_name(), None, || detail), fields.clone())
            }
            None => {
                let (name, labels) = (format!("closed {detail}"), naming::owner_labels(&encoder.data_plane));
                let service = add_closed_service(encoder);
                (naming::long_id(&detail), json!({"name": naming::cut(&name), "service_id": service, "labels": labels}))
            }
        };
        if !takes_any_port {
            object["server_port"] = port.into();
        }
        binding.hostname.iter().for_each(|hostname| object["sni"] = json!(hostname));
        encoder.add(List::StreamRoutes, &id, object, route.map(|(effective, _)| &effective.id));
    }
}

/// Whether there is one port for streams, whose number in the proxy is not known. Every connection is then for it.
pub fn has_one_unknown_stream_port(config: &Config) -> bool {
    let is_known = |stream: &Stream<'_>| {
        config.port_map().is_known(stream.binding.port)
            || stream.route.is_some_and(|(effective, _)| effective.route.semantics.ports == Ports::Proxy)
    };
    let for_streams = config.listeners.ports.iter().filter(|(transport, _)| !transport.is_http());
    for_streams.count() == 1 && !config.streams().iter().any(is_known)
}

/// A stream route cannot exclude other namespaces' hostnames, so each of them gets a route that closes its connections.
/// The bindings have the proxy's own ports.
fn excluded_bindings(streams: &[Stream<'_>]) -> BTreeSet<Binding> {
    let taken: BTreeSet<_> = streams.iter().map(|stream| (stream.port, stream.binding.hostname.as_ref())).collect();
    let excluded = streams.iter().flat_map(|Stream { binding, port, route }| {
        let names = route.iter().flat_map(|(effective, _)| effective.excluded_from(binding));
        let names = names.filter(|name| !taken.contains(&(*port, Some(name))));
        names.map(|name| Binding { hostname: Some(name.clone()), port: *port, transport: binding.transport })
    });
    excluded.collect()
}
