//! Decides what one proxy is sent next. It does no I/O.
//!
//! A proxy makes before it breaks: it gets new clusters and their endpoints, then listeners and routes, and only then
//! loses the old clusters. It finishes one snapshot before it starts on the next, so that constant changes cannot keep
//! it from ever reaching the routes. Endpoints and secrets do not wait for that.

use std::collections::BTreeMap;
use std::net::IpAddr;

use envoy_types::pb::envoy::config::core::v3::SocketAddress;
use envoy_types::pb::envoy::config::listener::v3::Listener;
use envoy_types::pb::envoy::service::discovery::v3::{
    self as discovery, DeltaDiscoveryRequest, DeltaDiscoveryResponse,
};
use envoy_types::pb::envoy::service::runtime::v3::Runtime;
use envoy_types::pb::google::protobuf::Any;
use prost::Message;
use troupe_actors::WatchPosition;

use super::bisect::{Bisection, TRIAL_LISTENER};
use super::position::{Layer, RUNTIME_LAYER};
use super::proto::{address, any, default, type_url};
use super::report::{Rejections, reason};
use super::snapshot::ResourceType::{self, Cluster, Endpoints, Routes, Secret};
use super::snapshot::{INTERNAL_LISTENER, Name, Snapshot, Version};
use super::subscription::{MAX_NAMES, Subscription, Update};

pub struct Session {
    subscriptions: [Subscription; 5],
    /// The snapshot that the proxy is being taken to, and the one that is to follow it.
    target: Snapshot,
    next: Option<Snapshot>,
    /// Appended to each listener, where it replaces the address to listen on.
    listen_address: Vec<u8>,
    /// The runtime layer as the proxy has it. `None` if the proxy has not asked for it.
    layer: Option<Layer>,
    /// Whether the layer's position is older than something that the proxy has been sent.
    is_layer_stale: bool,
    layer_nonce: Option<String>,
    /// The search in each rejected route configuration, by its name and version.
    bisections: BTreeMap<(Name, Version), Bisection>,
    /// The nonce of the trial that is in flight, and the search that it belongs to.
    trial: Option<(String, (Name, Version))>,
    responses: u64,
}

impl Session {
    pub fn new(snapshot: Snapshot, listen_address: IpAddr) -> Self {
        let is_dual_stack = listen_address.is_ipv6() && listen_address.is_unspecified();
        let socket = SocketAddress { address: listen_address.to_string(), ipv4_compat: is_dual_stack, ..default() };
        let mut session = Self {
            subscriptions: ResourceType::ALL.map(Subscription::new),
            target: snapshot,
            next: None,
            listen_address: Listener { address: address(socket), ..default() }.encode_to_vec(),
            layer: None,
            is_layer_stale: false,
            layer_nonce: None,
            bisections: BTreeMap::new(),
            trial: None,
            responses: 0,
        };
        session.want_target();
        session
    }

    pub fn set_snapshot(&mut self, snapshot: Snapshot) {
        [Endpoints, Secret].into_iter().for_each(|kind| self.of(kind).want_also(snapshot.get(kind)));
        self.next = Some(snapshot);
        // Until something has been sent, there is nothing to finish first.
        if self.responses == 0 {
            self.advance();
        }
    }

    /// Offers the rejected listeners again, since a port that was in use may be free by now.
    pub fn retry_listeners(&mut self) {
        self.of(ResourceType::Listener).retry();
    }

    /// Takes a request. The error says why the stream must end.
    pub fn receive(&mut self, mut request: DeltaDiscoveryRequest) -> Result<(), String> {
        if request.type_url == type_url::<Runtime>() {
            self.layer_nonce.take_if(|nonce| *nonce == request.response_nonce);
            if self.layer.is_none() {
                let held = request.initial_resource_versions.get(RUNTIME_LAYER);
                self.is_layer_stale |= held.is_none();
                self.layer = Some(held.map(|version| Layer::parse(version)).unwrap_or_default());
            }
            return Ok(());
        }
        request.error_detail.iter_mut().for_each(|error| error.message = reason(&error.message));
        if let Some((_, search)) = self.trial.take_if(|(nonce, _)| *nonce == request.response_nonce) {
            let error = request.error_detail.take().map(|error| error.message);
            if error.is_none() {
                self.of(ResourceType::Listener).set_held(&TRIAL_LISTENER.into(), Some(0));
            }
            self.bisections.get_mut(&search).into_iter().for_each(|search| search.answered(error.clone()));
        }
        let kind = ResourceType::ALL.into_iter().find(|kind| kind.url() == request.type_url);
        match kind.is_none_or(|kind| self.of(kind).receive(request)) {
            true => Ok(()),
            false => Err(format!("a proxy may subscribe to at most {MAX_NAMES} names of one type")),
        }
    }

    /// The responses that are due. `watches` are those that the latest snapshot was made from.
    pub fn poll(&mut self, watches: &[WatchPosition]) -> Vec<DeltaDiscoveryResponse> {
        let responses = self.steps();
        self.is_layer_stale |= responses.iter().any(has_changes);
        // The layer goes first, so that a stream which breaks leaves the proxy with no change that the layer lacks.
        self.layer_response(watches).into_iter().chain(responses).collect()
    }

    /// Whether the proxy has answered for all of its target.
    pub fn is_settled(&self) -> bool {
        self.has_switched() && self.get(Cluster).is_settled(self.may_remove_clusters())
    }

    /// Whether the proxy has answered for all of the latest snapshot, endpoints included.
    pub fn is_idle(&self) -> bool {
        self.is_settled() && self.next.is_none() && self.get(Endpoints).is_settled(true)
    }

    pub fn digest(&self) -> u64 {
        self.target.digest()
    }

    /// What the proxy came with, or was last sent, about the cluster's position.
    pub fn layer(&self) -> Option<&Layer> {
        self.layer.as_ref()
    }

    pub fn rejections(&self) -> Rejections {
        let of = |kind| self.get(kind).rejected().iter().map(|(name, why)| (name.to_string(), why.clone()));
        Rejections {
            routes: self.bisections.values().flat_map(|search| search.rejected.clone()).collect(),
            clusters: of(Cluster).chain(of(Endpoints)).collect(),
            secrets: of(Secret).collect(),
            listeners: of(ResourceType::Listener).collect(),
        }
    }

    /// Why the proxy has rejected a route configuration, if that is no single route's fault.
    pub fn unexplained_rejection(&self) -> Option<&String> {
        let mut fruitless = self.bisections.iter().filter(|(_, search)| search.rejected.is_empty());
        fruitless.find_map(|((name, _), _)| self.get(Routes).rejected().get(name))
    }

    /// Moves on to the next snapshot, and returns whether there was one. Call it once the session is settled.
    pub fn advance(&mut self) -> bool {
        let Some(next) = self.next.take() else { return false };
        self.target = next;
        self.want_target();
        true
    }

    fn want_target(&mut self) {
        ResourceType::ALL.into_iter().for_each(|kind| self.subscriptions[kind as usize].want(self.target.get(kind)));
    }

    fn steps(&mut self) -> Vec<DeltaDiscoveryResponse> {
        let may_remove = self.has_switched() && self.may_remove_clusters();
        let mut responses = Vec::from_iter(self.response(Cluster, may_remove));
        // A cluster that is sent again waits for its endpoints, even if those have not changed.
        for cluster in responses.iter().flat_map(|response| &response.resources) {
            self.subscriptions[Endpoints as usize].send_again(&cluster.name);
        }
        responses.extend([Endpoints, Secret].into_iter().filter_map(|kind| self.response(kind, false)));
        if self.has_clusters() {
            responses.extend(self.trial_response().or_else(|| self.response(ResourceType::Listener, true)));
            responses.extend(self.response(Routes, false));
        }
        responses
    }

    /// Whether the proxy can send to every cluster of the target.
    fn has_clusters(&self) -> bool {
        let clusters = self.get(Cluster);
        // Endpoints from a later snapshot may be for a cluster that has none in the target.
        let is_awaited =
            |name: &Name| self.target.get(Endpoints).contains_key(name) && !clusters.rejected().contains_key(name);
        clusters.is_asked() && clusters.is_settled(false) && !self.get(Endpoints).missing().any(is_awaited)
    }

    /// Whether the proxy has answered for the target's listeners and routes, and it is known why it rejects any.
    fn has_switched(&self) -> bool {
        let (listeners, routes) = (self.get(ResourceType::Listener), self.get(Routes));
        // A proxy may acknowledge a listener before it asks for its routes. For a rejected one it never does.
        self.has_clusters()
            && listeners.is_asked()
            && (routes.missing().next().is_none() || !listeners.rejected().is_empty())
            && [listeners, routes, self.get(Secret)].iter().all(|subscription| subscription.is_settled(true))
            && self.trial.is_none()
            && self.searches().all(|search| self.bisections.get(&search).is_some_and(Bisection::has_ended))
    }

    /// Routes that the proxy has kept in place of rejected ones may still send to the old clusters.
    fn may_remove_clusters(&self) -> bool {
        !self.get(Routes).keeps_old_versions() && !self.get(ResourceType::Listener).keeps_old_versions()
    }

    /// The name and version of each rejected route configuration.
    fn searches(&self) -> impl Iterator<Item = (Name, Version)> {
        let rejected = self.get(Routes).rejected().keys();
        rejected.filter_map(|name| Some((name.clone(), self.target.get(Routes).get(name)?.version)))
    }

    fn trial_response(&mut self) -> Option<DeltaDiscoveryResponse> {
        let searches: Vec<_> = self.searches().collect();
        self.bisections.retain(|search, _| searches.contains(search));
        if self.trial.is_some() {
            return None;
        }
        let (search, listener) = searches.into_iter().find_map(|search| {
            let rejected = self.target.get(Routes).get(&search.0)?;
            let trial = self.bisections.entry(search.clone()).or_insert_with(|| Bisection::of(rejected)).trial()?;
            Some((search, trial))
        })?;
        let nonce = next_nonce(&mut self.responses);
        self.trial = Some((nonce.clone(), search));
        Some(encode(ResourceType::Listener, nonce, vec![(TRIAL_LISTENER.into(), Some(listener))], &[]))
    }

    fn response(&mut self, kind: ResourceType, with_removals: bool) -> Option<DeltaDiscoveryResponse> {
        let (nonce, updates) =
            self.subscriptions[kind as usize].next(|| next_nonce(&mut self.responses), with_removals)?;
        Some(encode(kind, nonce, updates, if kind == ResourceType::Listener { &self.listen_address } else { &[] }))
    }

    fn layer_response(&mut self, watches: &[WatchPosition]) -> Option<DeltaDiscoveryResponse> {
        // A proxy that starts has no earlier version of what it rejects, and must not replace one that has.
        let is_whole = [ResourceType::Listener, Routes].iter().all(|kind| self.get(*kind).rejected().is_empty());
        let can_serve = self.is_settled() && is_whole;
        let layer = self.layer.as_mut().filter(|_| self.layer_nonce.is_none())?;
        let is_ready = layer.is_ready || can_serve;
        let is_stale = std::mem::take(&mut self.is_layer_stale);
        if std::mem::replace(&mut layer.is_ready, is_ready) == is_ready && !is_stale {
            return None;
        }
        layer.set_position(watches);
        let (name, version, resource) = (RUNTIME_LAYER.into(), layer.version(), Some(any(&layer.resource())));
        Some(DeltaDiscoveryResponse {
            type_url: type_url::<Runtime>(),
            nonce: self.layer_nonce.insert(next_nonce(&mut self.responses)).clone(),
            resources: vec![discovery::Resource { name, version, resource, ..default() }],
            ..default()
        })
    }

    fn get(&self, kind: ResourceType) -> &Subscription {
        &self.subscriptions[kind as usize]
    }

    fn of(&mut self, kind: ResourceType) -> &mut Subscription {
        &mut self.subscriptions[kind as usize]
    }
}

/// The first response about clusters and listeners is sent even if it is empty.
pub fn has_changes(response: &DeltaDiscoveryResponse) -> bool {
    !response.resources.is_empty() || !response.removed_resources.is_empty()
}

fn next_nonce(responses: &mut u64) -> String {
    *responses += 1;
    responses.to_string()
}

/// `suffix` is appended to each resource, apart from internal listeners.
fn encode(kind: ResourceType, nonce: String, updates: Vec<Update>, suffix: &[u8]) -> DeltaDiscoveryResponse {
    let mut response = DeltaDiscoveryResponse { type_url: kind.url(), nonce, ..default() };
    for (name, resource) in updates {
        let suffix = if name.starts_with(INTERNAL_LISTENER) { &[] } else { suffix };
        match resource {
            Some(resource) => response.resources.push(discovery::Resource {
                name: name.to_string(),
                version: format!("{:x}", resource.version),
                resource: Some(Any { type_url: kind.url(), value: [&resource.bytes[..], suffix].concat() }),
                ..default()
            }),
            None => response.removed_resources.push(name.to_string()),
        }
    }
    response
}
