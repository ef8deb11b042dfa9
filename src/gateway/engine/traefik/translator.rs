//! Decides which of Traefik's objects a change makes out of date.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::document::{Document, JoinedRouters};
use super::entry_point::{EntryPoint, EntryPoints};
use super::router::Routers;
use super::section::{ObjectName, Objects};
use super::stamp::STAMP;
use super::stream;
use super::tls::TlsSection;
use crate::gateway::engine::marker::OwnershipMarker;
use crate::gateway::engine::resources::Resources;
use crate::gateway::engine::translation::{Rejected, Translator};
use crate::gateway::ir::{Changes, Config, Transport, port_name};
use crate::util::redact;

/// What is translated together.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    VirtualHost(Arc<str>),
    /// The routes with a wildcard or no hostname, repeated for each host whose clients are validated.
    ValidatedHosts,
    /// The routers that belong to no route.
    Listeners,
    Streams,
}

pub struct TraefikTranslator {
    entry_points: EntryPoints,
    resources: Resources<Unit, ObjectName, Box<RawValue>>,
    routers: OnceCell<JoinedRouters>,
    tls: Arc<TlsSection>,
}

impl Translator for TraefikTranslator {
    type ProxyInfo = EntryPoints;
    type Document = Document;

    fn new(entry_points: EntryPoints) -> Self {
        Self { entry_points, resources: Resources::default(), routers: OnceCell::new(), tls: Arc::default() }
    }

    fn update(&mut self, config: &Config, changes: &Changes) -> usize {
        // Traefik has no extensions. A global rule that it lacks has made the routes fail closed already.
        let Changes { is_reset, virtual_hosts, streams, frontends, endpoints, routes: _, extensions: _, policies: _ } =
            changes;
        let Self { entry_points, resources, routers, tls } = self;
        if *is_reset || !virtual_hosts.is_empty() {
            routers.take();
        }
        for host in virtual_hosts {
            let unit = Unit::VirtualHost(host.clone());
            resources.replace(unit, config, |objects| Routers::new(config, entry_points, objects).virtual_host(host));
        }
        if *is_reset || virtual_hosts.iter().any(|host| host.is_empty() || host.starts_with('*')) {
            let translate = |objects: &mut Objects| Routers::new(config, entry_points, objects).validated_hosts();
            resources.replace(Unit::ValidatedHosts, config, translate);
        }
        if *is_reset {
            resources
                .replace(Unit::Listeners, config, |objects| Routers::new(config, entry_points, objects).listeners());
        }
        if *streams {
            resources.replace(Unit::Streams, config, |objects| stream::translate(config, entry_points, objects));
        }
        if *frontends {
            *tls = TlsSection::of(config).into();
        }
        resources.update_endpoints(endpoints, config);
        resources.take_translated() + usize::from(*frontends)
    }

    fn document(&self, config: &Config) -> Document {
        let objects = || self.resources.iter().map(|(name, json)| (name, &**json));
        let routers = self.routers.get_or_init(|| JoinedRouters::among(objects()));
        Document::join(routers, objects(), &self.tls, OwnershipMarker::of(config))
    }

    fn skipped(document: &Document) -> Rejected {
        document.tls.skipped.clone()
    }

    /// Assumes a Traefik that has an entry point for every port that the configuration uses.
    fn assumed_proxy(config: &Config) -> EntryPoints {
        let Config { routes, listeners, data_plane, frontends: _, extensions: _, policies: _, endpoints: _, memo: _ } =
            config;
        let bindings = routes.iter().flat_map(|effective| &effective.route.bindings).chain(&listeners.isolated);
        let sockets = bindings.map(|binding| (binding.port, binding.transport == Transport::Udp));
        let sockets = sockets.chain(listeners.tls_ports.iter().map(|port| (*port, false)));
        let sockets: BTreeSet<_> = sockets.map(|(port, udp)| (data_plane.port_map.real(port), udp)).collect();
        let with_defaults =
            |socket| EntryPoint { name: port_name(socket), sanitizes_paths: true, trusts_forwarded_headers: false };
        sockets.into_iter().map(|socket| (socket, with_defaults(socket))).collect()
    }

    fn printable(_: &Config, document: &Document) -> Value {
        let mut printable: Value = serde_json::from_slice(&document.json).unwrap_or_default();
        json_patch::merge(&mut printable, &json!({"http": {"middlewares": {STAMP: null}}}));
        ["keyFile", "users"].into_iter().for_each(|name| redact::fields(&mut printable, name));
        printable
    }
}
