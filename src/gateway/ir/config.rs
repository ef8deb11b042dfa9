//! All that one data plane should serve.

use std::collections::HashSet;
use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use troupe_actors::Key;

use super::binding::{Binding, PortMap, Transport};
use super::certificate::Certificate;
use super::effective::EffectiveRoute;
use super::extension::ProxyExtensions;
use super::frontend::{ClientValidation, Frontend, FrontendScope, Listeners};
use super::origin::id_of;
use super::policy::Policy;
use super::rule::Rule;
use super::service_port::ServicePort;
use super::settings::ProxySettings;

/// A snapshot of a data plane's IR.
///
/// Its maps are persistent: a copy shares all but what is then changed. So taking a snapshot, and finding the
/// [`Changes`](super::Changes) between two, costs as much as the change and not as much as the whole.
#[derive(Clone)]
pub struct Config {
    pub data_plane: Arc<DataPlaneInfo>,
    /// The listeners and certificates of each object, starting with the oldest object.
    pub frontends: Arc<[Frontend]>,
    /// A summary of `frontends`.
    pub listeners: Arc<Listeners>,
    pub extensions: Arc<ProxyExtensions>,
    pub routes: Routes,
    /// Every policy in the cluster, as it was when the routes were given theirs.
    pub policies: PolicySet,
    /// For each Service port that a route sends to, its sorted `host:port`s. With none, requests get a 503.
    pub endpoints: OrdMap<ServicePort, Arc<[String]>>,
    /// Text that the engine leaves in the proxy, and hands back to the next leader.
    pub memo: Arc<str>,
}

pub type PolicySet = OrdMap<Key, Arc<Policy>>;

#[derive(PartialEq)]
pub struct DataPlaneInfo {
    pub key: Key,
    /// The controller name, with which objects in a proxy are labelled.
    pub controller: Arc<str>,
    pub port_map: PortMap,
    pub settings: ProxySettings,
    /// For clients that ask for a name which no certificate has. It is present exactly if troupe runs the proxy.
    pub default_certificate: Option<Arc<Certificate>>,
    /// A digest of how the data plane names its proxy. It is empty if troupe runs the proxy.
    pub proxy_digest: String,
}

/// A data plane's routes, indexed by where they are served.
#[derive(Clone, Default)]
pub struct Routes {
    pub by_id: OrdMap<Key, Arc<EffectiveRoute>>,
    /// The route of each rule, by a virtual host that it is served on, the route's id and the rule's position.
    by_virtual_host: OrdMap<(Arc<str>, Key, usize), Arc<EffectiveRoute>>,
    /// The ids of the routes that take TCP, UDP or TLS connections.
    streams: OrdSet<Key>,
}

impl Routes {
    pub fn get(&self, id: &Key) -> Option<&EffectiveRoute> {
        self.by_id.get(id).map(|effective| &**effective)
    }

    pub fn iter(&self) -> impl Iterator<Item = &EffectiveRoute> {
        self.by_id.values().map(|effective| &**effective)
    }

    /// Adds, replaces or removes the route with this id.
    pub fn set(&mut self, id: &Key, new: Option<Arc<EffectiveRoute>>) {
        if self.by_id.get(id) == new.as_ref() {
            return;
        }
        if let Some(old) = self.by_id.remove(id) {
            for (host, position) in old.virtual_hosts() {
                self.by_virtual_host.remove(&(host.into(), id.clone(), position));
            }
            self.streams.remove(id);
        }
        let Some(new) = new else { return };
        for (host, position) in new.virtual_hosts() {
            self.by_virtual_host.insert((host.into(), id.clone(), position), new.clone());
        }
        self.streams.extend(new.stream_bindings().next().map(|_| id.clone()));
        self.by_id.insert(id.clone(), new);
    }

    /// The rules that are served on one virtual host, as their route and their position in it.
    pub fn rules_on<'a>(&'a self, host: &str) -> impl Iterator<Item = (&'a EffectiveRoute, usize)> + use<'a> {
        // No name lies between a host and that host with a NUL at its end.
        let start_of = |host: &str| (Arc::from(host), Key::new("", ""), 0);
        let on_host = self.by_virtual_host.range(start_of(host)..start_of(&format!("{host}\0")));
        on_host.map(|((.., position), effective)| (&**effective, *position))
    }

    /// One of the routes that a namespace has on a virtual host, other than the one with this `id`.
    pub fn sibling_on(&self, host: &str, id: &Key) -> Option<&EffectiveRoute> {
        let start = (Arc::from(host), id.sibling(""), 0);
        let ((name, other, _), effective) =
            self.by_virtual_host.range(start..).find(|((_, other, _), _)| other != id)?;
        (**name == *host && other.namespace() == id.namespace()).then_some(effective)
    }

    pub fn with_streams(&self) -> impl Iterator<Item = &EffectiveRoute> {
        self.streams.iter().filter_map(|id| self.get(id))
    }
}

impl Config {
    /// A configuration that serves nothing.
    pub fn empty(key: Key, controller: Arc<str>) -> Self {
        let (port_map, settings, proxy_digest) = Default::default();
        let data_plane =
            DataPlaneInfo { key, controller, port_map, settings, default_certificate: None, proxy_digest }.into();
        let (frontends, listeners, extensions, routes, policies, endpoints, memo) = Default::default();
        Self { data_plane, frontends, listeners, extensions, routes, policies, endpoints, memo }
    }

    /// Replaces the frontends and their summary. What has not changed stays shared with earlier snapshots.
    pub fn set_frontends(&mut self, frontends: Vec<Frontend>) {
        let listeners = Listeners::of(&frontends, &self.data_plane.port_map);
        if *self.listeners != listeners {
            self.listeners = listeners.into();
        }
        if *self.frontends != *frontends {
            self.frontends = frontends.into();
        }
    }

    pub fn port_map(&self) -> &PortMap {
        &self.data_plane.port_map
    }

    pub fn endpoints_of(&self, target: &ServicePort) -> &[String] {
        self.endpoints.get(target).map_or(&[], |endpoints| endpoints)
    }

    /// The policies on the whole of the oldest Gateway that has any, the oldest first. Most routes begin with these.
    pub fn gateway_policies(&self) -> Vec<Arc<Policy>> {
        let gateways = self.frontends.iter().filter(|frontend| frontend.scope == FrontendScope::Listeners);
        let mut each = gateways.map(|frontend| {
            let target = (id_of(frontend.origin.kind, &frontend.origin.key), None);
            Vec::from_iter(self.policies.values().filter(|policy| policy.targets.contains(&target)).cloned())
        });
        let mut policies = each.find(|policies| !policies.is_empty()).unwrap_or_default();
        policies.sort_by_key(|policy| policy.origin.created);
        policies
    }

    /// The validation that the clients of a binding must pass, whichever object asked for it.
    pub fn client_validation(&self, binding: &Binding) -> Option<&ClientValidation> {
        let validation = self.listeners.validation_at(self.port_map().real(binding.port), binding.virtual_host());
        validation.filter(|_| binding.transport == Transport::Https)
    }

    /// The ids of the routes, global rules and consumers that have a credential, or a setting from a Secret.
    pub fn ids_with_secrets(&self) -> HashSet<&Key> {
        let routes = self.routes.iter().filter(|effective| effective.rules.iter().any(Rule::holds_secrets));
        let global_rules = self.extensions.global_rules.iter().filter(|rule| rule.holds_secrets);
        let consumers = self.extensions.consumers.iter().map(|consumer| &consumer.id);
        routes.map(|effective| &effective.id).chain(global_rules.map(|rule| &rule.id)).chain(consumers).collect()
    }
}
