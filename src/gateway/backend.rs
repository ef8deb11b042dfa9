//! From a reference to a Service to the addresses behind it. Route statuses and proxy configurations both ask here.

use std::collections::BTreeSet;

use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::Problem;
use super::model::{Protocol, ServicePort, Upstream};
use crate::api::core::{AddressType, EndpointConditions, EndpointSlice, Service};
use crate::api::gateway::ReferenceGrant;

/// Declares what [`permit`] and [`find`] read.
pub fn needs_services(needs: &mut Needs<'_>) {
    needs.watch::<Service>().watch::<ReferenceGrant>().index(&ReferenceGrant::BY_NAMESPACE);
}

/// Declares what [`Found`]'s methods read.
pub fn needs_endpoints(needs: &mut Needs<'_>) {
    needs.watch::<EndpointSlice>().index(&EndpointSlice::BY_SERVICE);
}

/// Checks that a route may use a Service. Ask before [`find`], so that a refusal does not reveal what exists.
pub fn permit(view: &View<'_>, kind: Kind, namespace: &str, service: &Key) -> Result<(), Problem> {
    let granted = || {
        let mut grants = view.find(&ReferenceGrant::BY_NAMESPACE, &Key::global(service.namespace()));
        grants.any(|(_, grant)| grant.permits(kind, namespace, Service::KIND, service.name()))
    };
    if service.namespace() == namespace || granted() {
        return Ok(());
    }
    let message = format!("No ReferenceGrant lets {kind}s in namespace {namespace} use Service {service}");
    Err(Problem::new("RefNotPermitted", message))
}

/// A Service port that exists.
pub struct Found<'a> {
    target: &'a ServicePort,
    external_name: Option<&'a str>,
    port_name: &'a str,
    protocol: Protocol,
}

pub fn find<'a>(view: &View<'a>, target: &'a ServicePort) -> Result<Found<'a>, Problem> {
    let ServicePort { service: key, port: number } = target;
    let not_found = |message| Problem::new("BackendNotFound", message);
    let service = view.get::<Service>(key).ok_or_else(|| not_found(format!("Service {key} does not exist")))?;
    let (port, external_name) = (service.tcp_port(*number), service.external_name());
    if port.is_none() && external_name.is_none() {
        return Err(not_found(format!("Service {key} has no TCP port {number}")));
    }
    let protocol = match port.and_then(|port| port.app_protocol.as_deref()) {
        Some("kubernetes.io/h2c") => Protocol::H2c,
        Some(tls @ ("https" | "HTTPS" | "kubernetes.io/wss")) => {
            let message = format!("Port {number} of Service {key} speaks {tls}, and TLS to backends is not supported");
            return Err(Problem::new("UnsupportedProtocol", message));
        }
        _ => Protocol::Http1,
    };
    Ok(Found { target, external_name, port_name: port.map_or("", |port| &port.name), protocol })
}

impl Found<'_> {
    /// The ready endpoints; or if there are none, those that still serve while they terminate.
    pub fn upstream(&self, view: &View<'_>) -> Upstream {
        let mut endpoints = self.endpoints(view, EndpointConditions::is_ready);
        if endpoints.is_empty() {
            endpoints = self.endpoints(view, EndpointConditions::is_draining);
        }
        Upstream { protocol: self.protocol, endpoints }
    }

    /// Sorted `host:port`s, of one address family, so that a dual-stack pod counts once.
    pub fn endpoints(&self, view: &View<'_>, wanted: fn(EndpointConditions) -> bool) -> Vec<String> {
        if let Some(name) = self.external_name {
            return vec![format!("{name}:{}", self.target.port)];
        }
        let mut found = BTreeSet::new();
        for (_, slice) in view.find(&EndpointSlice::BY_SERVICE, &self.target.service) {
            let port = slice.ports.iter().find(|port| *port.name == *self.port_name).and_then(|port| port.port);
            let Some(port @ 1..=65535) = port else { continue };
            // An endpoint's addresses are interchangeable, so the first stands for all.
            let hosts = slice.endpoints.iter().filter(|endpoint| wanted(endpoint.conditions));
            found.extend(hosts.filter_map(|endpoint| endpoint.addresses.first()).map(
                |host| match slice.address_type {
                    AddressType::IPv6 => (slice.address_type, format!("[{host}]:{port}")),
                    AddressType::IPv4 | AddressType::Name => (slice.address_type, format!("{host}:{port}")),
                },
            ));
        }
        let preferred = found.first().map(|(family, _)| *family);
        found.into_iter().filter(|(family, _)| Some(*family) == preferred).map(|(_, address)| address).collect()
    }
}
