//! A route, as a source publishes it.

use std::sync::Arc;

use troupe_actors::{Key, Kind, Meta};

use super::binding::{Binding, ListenerBinding, PortMap};
use super::hostname;
use super::origin::{Labels, Origin};
use super::policy::AttachedPolicy;
use super::rule::{Rule, RuleHosts};
use super::service_port::{Protocol, ServicePort, Verification};

/// What one object asks of one data plane. It names backends without resolving them, so endpoints do not change it.
#[derive(Debug, PartialEq)]
pub struct Route {
    pub data_plane: Key,
    pub origin: Origin,
    pub uid: Box<str>,
    pub generation: i64,
    pub semantics: Semantics,
    /// The hostnames and ports on which the route is served, sorted and without repeats.
    pub bindings: Box<[Binding]>,
    /// The listeners that it is attached to. Those that serve no traffic are included, so that it keeps its hostnames.
    pub listeners: Box<[ListenerBinding]>,
    pub rules: Arc<[Rule]>,
    /// Whether it asks for access control on its whole hosts, which troupe cannot give. Those hosts then fail closed.
    pub blocks_hosts: bool,
    /// Why the engine cannot take these rules. The route's last good rules are served in their place.
    pub validation_error: Option<String>,
    pub pause: Option<RoutePause>,
    /// The policies without which it must not be served.
    pub required_policies: Box<[Key]>,
    /// The labels that the proxy should show on it.
    pub labels: Labels,
    pub inline: Option<Box<InlineSettings>>,
}

/// What a route's own object says, where other routes have policies, grants and Services say it. It is no part of the
/// rules, so last good rules get it as it is now, and no credential is stored with them.
#[derive(Debug, Default, PartialEq)]
pub struct InlineSettings {
    pub policies: Vec<AttachedPolicy>,
    /// The Services in other namespaces that it may use with no grant.
    pub granted: Vec<Key>,
    pub backend_protocol: Option<BackendProtocol>,
    /// Whether it only takes the requests that nobody claims, and so claims nothing itself.
    pub is_default: bool,
}

/// How to speak to a route's backends, whatever their Services say.
#[derive(Debug, PartialEq)]
pub struct BackendProtocol {
    pub protocol: Protocol,
    pub verification: Option<Arc<Verification>>,
    /// A backend that is spoken to in plain HTTP/1.1 all the same.
    pub except: Option<ServicePort>,
}

/// The ways in which source kinds disagree about what a route means. Each source sets them, so no engine needs its kind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Semantics {
    pub protocol: RouteProtocol,
    pub wildcard: Wildcard,
    pub ports: Ports,
    /// Whether a backend's TLS policy applies to the route.
    pub uses_backend_tls: bool,
    /// Whether the route is written in the proxy's own terms, and so gets that proxy's names and defaults.
    pub is_native: bool,
    /// Whether it is routed as nginx would route it. Its paths are matched in their [canonical](super::canonical) form,
    /// and the backend gets the client's own. Its priorities alone order its rules. A request for one of its exact
    /// hostnames never goes on to a wider one.
    pub follows_nginx: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RouteProtocol {
    Http,
    Grpc,
    /// TCP, UDP or TLS.
    Stream,
}

/// How many labels the `*` of a hostname stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wildcard {
    OneLabel,
    AnyDepth,
}

impl Wildcard {
    /// Whether `pattern`, an exact name or a wildcard, matches `host`.
    pub fn covers(self, pattern: &str, host: &str) -> bool {
        match self {
            Self::OneLabel => hostname::covers_by_one_label(pattern, host),
            Self::AnyDepth => hostname::covers(pattern, host),
        }
    }
}

/// What the ports in a route's bindings stand for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ports {
    /// The ports of the listeners that it is attached to, which also provide its certificates.
    Listeners,
    /// The [`WEB_PORTS`](super::WEB_PORTS). The route's own object names its certificates.
    Web,
    /// Its HTTP rules answer on every port of the proxy, and its stream rules name the proxy's own ports.
    Proxy,
}

/// Says that a route is paused, and keeps the rules that it has. Its grants and endpoints stay current.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoutePause {
    /// False if the route was paused from the start, and so has no rules to keep.
    pub was_served: bool,
}

impl Route {
    pub fn new(
        data_plane: Key,
        (kind, key): (Kind, &Key),
        meta: &Meta,
        semantics: Semantics,
        rules: Arc<[Rule]>,
    ) -> Self {
        Self {
            data_plane,
            origin: Origin::new(kind, key, meta.created),
            uid: meta.uid.clone(),
            generation: meta.generation,
            semantics,
            bindings: RuleHosts::union(&rules),
            listeners: Box::default(),
            rules,
            blocks_hosts: false,
            validation_error: None,
            pause: None,
            required_policies: Box::default(),
            labels: Labels::new(),
            inline: None,
        }
    }

    /// The key of the derived values about this route on this data plane. Last good rules are stored under it.
    pub fn id(&self) -> Key {
        let Origin { kind, key, .. } = &self.origin;
        key.sibling(&format!("{}/{kind}/{}", key.name(), self.data_plane))
    }

    /// The status for a request that cannot be served. gRPC clients read 503 as `UNAVAILABLE`.
    pub fn error_status(&self) -> u16 {
        match self.semantics {
            // ingress-nginx leaves an invalid object out altogether.
            Semantics { follows_nginx: true, .. } if self.validation_error.is_some() => 404,
            Semantics { follows_nginx: true, .. } | Semantics { protocol: RouteProtocol::Grpc, .. } => 503,
            _ => 500,
        }
    }

    pub fn inline_policies(&self) -> &[AttachedPolicy] {
        self.inline.as_ref().map_or(&[], |inline| &inline.policies)
    }

    /// The proxy's number for the port of one of the route's bindings.
    pub fn real_port(&self, binding: &Binding, port_map: &PortMap) -> u16 {
        let is_real = self.semantics.ports == Ports::Proxy && !binding.transport.is_http();
        if is_real { binding.port } else { port_map.real(binding.port) }
    }

    /// Whether every listener that it is attached to is invalid. It then serves nothing, and only holds its hostnames.
    pub fn only_claims(&self) -> bool {
        self.bindings.is_empty() && !self.listeners.is_empty()
    }
}
