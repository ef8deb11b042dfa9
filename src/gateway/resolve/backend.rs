//! Resolves a Service port to its endpoints. Route status and proxy configuration both use this, so they agree.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::grant;
use crate::api::core::{AddressType, Endpoint, EndpointConditions, EndpointSlice, PodLabels, Port, Service};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{EndpointSelector, Protocol, ServicePort};

/// Declares what [`permit`], [`find`] and [`ResolvedServicePort::external_names`] read.
pub fn needs_services(needs: &mut Needs<'_>) {
    grant::needs(needs.watch::<Service>().watch::<EndpointSlice>().index(&EndpointSlice::FQDN_BY_SERVICE));
}

/// Declares what [`ResolvedServicePort`]'s methods read.
pub fn needs_endpoints(needs: &mut Needs<'_>) {
    needs.watch::<EndpointSlice>().index(&EndpointSlice::BY_SERVICE).watch::<PodLabels>();
}

/// A Service port that exists.
pub struct ResolvedServicePort<'a> {
    target: &'a ServicePort,
    service: &'a Service,
    /// `None` if an ExternalName Service does not list the port, or a headless Service lists no ports. Both accept any
    /// port.
    port: Option<&'a Port>,
}

/// Checks that a route may use a Service. Call this before [`find`], so that the error does not reveal what exists.
pub fn permit(view: &View<'_>, kind: Kind, namespace: &str, service: &Key) -> Result<(), Problem> {
    grant::check(view, (kind, namespace), (Service::KIND, service))
}

pub fn find<'a>(view: &View<'a>, target: &'a ServicePort) -> Result<ResolvedServicePort<'a>, Problem> {
    let ServicePort { service: key, port: number, udp, selector } = target;
    let not_found = |message| Problem::new(Reason::BackendNotFound, message);
    let service = view.get::<Service>(key).ok_or_else(|| not_found(format!("Service {key} does not exist")))?;
    let port = service.port(*number, *udp);
    let takes_any_port = service.external_name().is_some() || (service.is_headless() && service.spec.ports.is_empty());
    if port.is_none() && !takes_any_port {
        return Err(not_found(format!("Service {key} has no {} port {number}", if *udp { "UDP" } else { "TCP" })));
    }
    if selector.as_deref() == Some(&EndpointSelector::ClusterIp)
        && service.cluster_ip().is_none()
        && service.external_name().is_none()
    {
        return Err(not_found(format!("Service {key} has no cluster IP to resolve to")));
    }
    Ok(ResolvedServicePort { target, service, port })
}

/// Looks up the number of a Service's named port.
pub fn named_port(view: &View<'_>, service: &Key, name: &str) -> Result<u16, Problem> {
    let number = view.get::<Service>(service).and_then(|service| service.port_number(name));
    number.ok_or_else(|| {
        Problem::new(Reason::BackendNotFound, format!("There is no Service {service} with a port called {name}"))
    })
}

impl<'a> ResolvedServicePort<'a> {
    /// The DNS names that stand in for pods: an ExternalName, or the addresses in FQDN slices.
    pub fn external_names(&self, view: &View<'a>) -> Vec<&'a str> {
        if let Some(name) = self.service.external_name() {
            return vec![name];
        }
        let slices = view.find(&EndpointSlice::FQDN_BY_SERVICE, &self.target.service);
        let endpoints = slices.flat_map(|(_, slice)| &slice.endpoints);
        endpoints.filter_map(|endpoint| Some(&**endpoint.addresses.first()?)).collect()
    }

    /// The protocol that the port's `appProtocol` names, and whether the port expects WebSockets.
    pub fn protocol(&self) -> (Protocol, bool) {
        match self.port.and_then(|port| port.app_protocol.as_deref()) {
            Some("kubernetes.io/h2c") => (Protocol::H2c, false),
            Some("https" | "HTTPS") => (Protocol::Https, false),
            Some("kubernetes.io/wss") => (Protocol::Https, true),
            other => (Protocol::Http1, other == Some("kubernetes.io/ws")),
        }
    }

    /// The ready endpoints. If there are none, it returns those that still serve while they terminate.
    pub fn serving_endpoints(&self, view: &View<'_>) -> Vec<String> {
        let ready = self.endpoints(view, EndpointConditions::is_ready);
        if ready.is_empty() { self.endpoints(view, EndpointConditions::is_draining) } else { ready }
    }

    pub fn cluster_address(&self) -> Option<SocketAddr> {
        self.service.cluster_ip().map(|ip| SocketAddr::new(ip, self.target.port))
    }

    /// The sorted `host:port` of each endpoint whose conditions pass `wanted`. Only one address family is returned, so
    /// that a dual-stack pod counts once.
    pub fn endpoints(&self, view: &View<'_>, wanted: fn(EndpointConditions) -> bool) -> Vec<String> {
        if let Some(name) = self.service.external_name() {
            return vec![format!("{name}:{}", self.target.port)];
        }
        let labels = match (self.target.selector.as_deref(), self.cluster_address()) {
            (Some(EndpointSelector::ClusterIp), Some(address)) => return vec![address.to_string()],
            (Some(EndpointSelector::Pods(labels)), _) => Some(labels),
            _ => None,
        };
        let is_selected = |endpoint: &Endpoint| {
            labels.is_none_or(|labels| {
                let pod_key = endpoint.target.as_ref().map(|pod| self.target.service.sibling(&pod.name));
                let pod = pod_key.and_then(|key| view.get::<PodLabels>(&key));
                pod.is_some_and(|pod| labels.iter().all(|(name, value)| pod.metadata.labels.get(name) == Some(value)))
            })
        };
        let mut found = BTreeSet::new();
        for (_, slice) in view.find(&EndpointSlice::BY_SERVICE, &self.target.service) {
            let port = match self.port {
                Some(service_port) => {
                    slice.ports.iter().find(|port| port.name == service_port.name).and_then(|port| port.port)
                }
                None => Some(self.target.port.into()),
            };
            let Some(port @ 1..=65535) = port else { continue };
            let endpoints =
                slice.endpoints.iter().filter(|endpoint| wanted(endpoint.conditions) && is_selected(endpoint));
            // An endpoint's addresses are interchangeable, so only the first is used.
            for host in endpoints.filter_map(|endpoint| endpoint.addresses.first()) {
                let address = match slice.address_type {
                    AddressType::IPv6 => format!("[{host}]:{port}"),
                    AddressType::IPv4 | AddressType::Name => format!("{host}:{port}"),
                };
                found.insert((slice.address_type, address));
            }
        }
        let preferred = found.first().map(|(family, _)| *family);
        found.into_iter().filter(|(family, _)| Some(*family) == preferred).map(|(_, address)| address).collect()
    }
}
