//! Decides which of Envoy's resources a change makes out of date.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use envoy_types::pb::google::protobuf::Any;
use serde_json::Value;
use troupe_actors::Key;

use super::cluster::{ClusterResources, Clusters};
use super::layout::{Layout, Scope, route_configuration_name};
use super::policy::{self, GatewayPolicies, rate_limit};
use super::virtual_host::{self, EncodedHost};
use super::{listener, printable, secret, stream};
use crate::gateway::engine::resources::Resources;
use crate::gateway::engine::translation::{Rejected, Translator};
use crate::gateway::engine::xds::{Name, Resource, ResourceType, Snapshot, Translated};
use crate::gateway::ir::{Changes, Config, Policy, hostname, id_of};

/// What is translated together, with the clusters that it sends to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Unit {
    VirtualHost(Arc<str>),
    Streams,
    Tracing,
    GatewayPolicies,
}

#[derive(Default)]
pub struct EnvoyTranslator {
    layout: Layout,
    follows_nginx: bool,
    gateway_policies: GatewayPolicies,
    /// Their filters, for every route configuration.
    gateway_filters: Option<Any>,
    /// The policies of all routes.
    policies: BTreeMap<Key, Arc<Policy>>,
    clusters: Resources<Unit, Name, ClusterResources>,
    virtual_hosts: BTreeMap<Scope, BTreeMap<Arc<str>, EncodedHost>>,
    /// The HTTP ports that have a listener.
    open_ports: BTreeSet<u16>,
    /// The route configurations that a listener refers to. A proxy never asks for the others.
    scopes_in_use: BTreeSet<Scope>,
    snapshot: Snapshot,
    skipped: Rejected,
}

impl Translator for EnvoyTranslator {
    type ProxyInfo = ();
    type Document = Translated;

    fn new((): ()) -> Self {
        Self::default()
    }

    fn update(&mut self, config: &Config, changes: &Changes) -> usize {
        // Envoy has no extensions. A global rule that it lacks has made the routes fail closed already.
        let Changes { is_reset, virtual_hosts, streams, frontends, policies, endpoints, routes: _, extensions: _ } =
            changes;
        let layout = frontends.then(|| Layout::of(config)).filter(|layout| *layout != self.layout);
        let gateway_policies = (*frontends || *policies).then(|| GatewayPolicies::of(config));
        let gateway_policies = gateway_policies.filter(|policies| *policies != self.gateway_policies);
        if !is_reset && (layout.is_some() || gateway_policies.is_some()) {
            *self = Self::default();
            return self.update(config, &Changes::between(None, config));
        }
        layout.into_iter().for_each(|layout| self.layout = layout);
        if let Some(policies) = gateway_policies {
            let translate = |batch: &mut _| policies.filter_config(&mut Clusters { config, batch });
            self.gateway_filters = self.clusters.replace(Unit::GatewayPolicies, config, translate);
            self.gateway_policies = policies;
        }
        let (mut translated, mut scopes) = (0, BTreeSet::new());
        if *is_reset {
            self.follows_nginx = config.data_plane.settings.follows_nginx;
            self.clusters.replace(Unit::Tracing, config, |batch| {
                config.data_plane.settings.tracing.iter().for_each(|it| Clusters { config, batch }.tracing(it));
            });
        }
        for host in self.affected_hosts(config, virtual_hosts, *is_reset) {
            translated += self.translate_host(config, &host, &mut scopes);
        }
        if *streams {
            self.clusters.replace(Unit::Streams, config, |batch| {
                let routed = config.streams().into_iter().filter(|stream| stream.route.is_some());
                routed.for_each(|stream| stream::add_cluster(&stream, &mut Clusters { config, batch }));
            });
        }
        self.clusters.update_endpoints(endpoints, config);
        for name in self.clusters.take_built() {
            let built = self.clusters.shared(&name);
            self.snapshot.set(ResourceType::Cluster, &name, built.map(|built| built.cluster.clone()));
            self.snapshot.set(ResourceType::Endpoints, &name, built.and_then(|built| built.endpoints.clone()));
        }
        let has_new_ports = (*is_reset || !scopes.is_empty()) && self.update_open_ports();
        let has_new_policies = (*is_reset || !virtual_hosts.is_empty()) && self.update_policies(config);
        if *frontends || *streams || has_new_ports || has_new_policies {
            translated += self.translate_listeners(config, &mut scopes);
        }
        scopes.iter().for_each(|scope| self.join(scope));
        translated + self.clusters.take_translated()
    }

    fn document(&self, _: &Config) -> Translated {
        Translated { snapshot: self.snapshot.clone(), skipped: self.skipped.clone() }
    }

    fn skipped(document: &Translated) -> Rejected {
        document.skipped.clone()
    }

    fn assumed_proxy(_: &Config) {}

    fn printable(_: &Config, document: &Translated) -> Value {
        printable::snapshot(&document.snapshot)
    }
}

impl EnvoyTranslator {
    /// The virtual hosts that hold the routes of the `changed` ones. A wildcard's are in all that it covers.
    fn affected_hosts(&self, config: &Config, changed: &BTreeSet<Arc<str>>, is_reset: bool) -> BTreeSet<Arc<str>> {
        let mut hosts = changed.clone();
        if is_reset {
            let boundaries = self.layout.0.values().flat_map(|port| port.scopes.iter().chain(&port.isolated));
            hosts.extend(boundaries.map(|name| Arc::from(&**name)));
        }
        let wide: BTreeSet<&str> =
            changed.iter().map(|it| &**it).filter(|it| it.is_empty() || it.starts_with('*')).collect();
        if !wide.is_empty() {
            let existing = self.virtual_hosts.values().flat_map(BTreeMap::keys);
            hosts.extend(existing.filter(|host| hostname::covering(host).any(|it| wide.contains(&*it))).cloned());
            let routes = wide.iter().flat_map(|host| config.routes.rules_on(host));
            let routes: BTreeMap<_, _> = routes.map(|(effective, _)| (&effective.id, effective)).collect();
            let excluded = routes.values().flat_map(|effective| effective.restrictions.excluded.values());
            hosts.extend(excluded.flat_map(|names| names.iter()).map(|name| Arc::from(&**name)));
        }
        hosts
    }

    /// Translates a virtual host on every port, adds the route configurations that hold it to `scopes`, and returns how
    /// many routes it has.
    fn translate_host(&mut self, config: &Config, host: &Arc<str>, scopes: &mut BTreeSet<Scope>) -> usize {
        let Self { layout, clusters, virtual_hosts, gateway_policies, .. } = self;
        clusters.replace(Unit::VirtualHost(host.clone()), config, |batch| {
            let (candidates, mut clusters, mut routes) = (config.matches_covering(host), Clusters { config, batch }, 0);
            for (number, port) in &layout.0 {
                let scope = (*number, Box::from(port.scope_of(host)));
                let hosts = virtual_hosts.entry(scope.clone()).or_default();
                let is_affected = match virtual_host::translate(
                    host,
                    (*number, port),
                    &candidates,
                    gateway_policies,
                    &mut clusters,
                ) {
                    Some(encoded) => {
                        routes += encoded.routes;
                        let is_same = hosts.get(host).is_some_and(|old| old.bytes == encoded.bytes);
                        hosts.insert(host.clone(), encoded);
                        !is_same
                    }
                    None => hosts.remove(host).is_some(),
                };
                scopes.extend(is_affected.then_some(scope));
            }
            routes
        })
    }

    /// Returns whether a port has been opened or closed.
    fn update_open_ports(&mut self) -> bool {
        let routed = self.virtual_hosts.iter().filter(|(_, hosts)| !hosts.is_empty()).map(|((port, _), _)| *port);
        let declared = self.layout.0.iter().filter(|(_, port)| port.is_declared).map(|(number, _)| *number);
        std::mem::replace(&mut self.open_ports, routed.chain(declared).collect()) != self.open_ports
    }

    /// Returns whether the policies in use have changed.
    fn update_policies(&mut self, config: &Config) -> bool {
        let has_policies = !config.policies.is_empty() || config.data_plane.settings.follows_nginx;
        let hosts = self.virtual_hosts.values().flat_map(BTreeMap::values).take_while(|_| has_policies);
        let used =
            hosts.flat_map(|host| &host.policies).chain(&self.gateway_policies.0).filter(|it| it.problem.is_none());
        let used = used.map(|policy| (id_of(policy.origin.kind, &policy.origin.key), policy.clone())).collect();
        std::mem::replace(&mut self.policies, used) != self.policies
    }

    fn join(&mut self, key @ (number, scope): &Scope) {
        let port = self.layout.0.get(number).filter(|_| self.scopes_in_use.contains(key));
        let hosts = self.virtual_hosts.get(key).into_iter().flat_map(BTreeMap::values);
        let joined = port.map(|port| {
            virtual_host::route_configuration(
                (*number, port),
                scope,
                self.gateway_filters.as_ref(),
                self.follows_nginx,
                hosts,
            )
        });
        self.snapshot.set(ResourceType::Routes, &route_configuration_name(*number, scope).into(), joined);
    }

    /// Adds the route configurations that come into use or go out of it to `scopes`. Returns how many listeners there are.
    fn translate_listeners(&mut self, config: &Config, scopes: &mut BTreeSet<Scope>) -> usize {
        let listeners = listener::translate(config, &self.layout, &self.open_ports);
        scopes.extend(self.scopes_in_use.symmetric_difference(&listeners.scopes).cloned());
        (self.scopes_in_use, self.skipped) = (listeners.scopes, listeners.skipped);
        let secrets = self.policies.values().flat_map(|policy| policy::secrets(policy));
        let secrets = secrets.map(|secret| (Name::from(&*secret.name), Resource::of(&secret)));
        self.replace_all(ResourceType::Secret, secrets.chain(secret::all(config)).collect());
        let internal: Vec<_> = self.policies.values().flat_map(|policy| rate_limit::listeners(policy)).collect();
        let encoded = listeners.all.iter().chain(&internal).map(|it| (Name::from(&*it.name), Resource::of(it)));
        self.replace_all(ResourceType::Listener, encoded.collect());
        listeners.all.len()
    }

    fn replace_all(&mut self, kind: ResourceType, resources: BTreeMap<Name, Resource>) {
        let old = self.snapshot.get(kind).clone();
        old.keys().filter(|name| !resources.contains_key(*name)).for_each(|name| self.snapshot.set(kind, name, None));
        resources.into_iter().for_each(|(name, resource)| self.snapshot.set(kind, &name, Some(resource)));
    }
}
