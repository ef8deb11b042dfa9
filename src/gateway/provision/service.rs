//! Builds a managed proxy's Service, and reads the proxy's addresses and pods from the live one.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Plan, View};

use super::proxy::{Proxy, protocol};
use crate::api::core::{EndpointConditions, EndpointSlice, Service};
use crate::api::kinds::SERVICE;
use crate::api::manifest::Manifest;
use crate::api::{Problem, Reason};
use crate::config::ServiceType;
use crate::gateway::ir::{ServicePort, Socket, port_name};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::{Addresses, name};

impl Proxy<'_> {
    /// Returns the IP address in the Gateway's `spec.addresses`, if there is one.
    pub(super) fn requested_address(&self) -> Result<Option<IpAddr>, Problem> {
        let unusable = |why: String| Problem::new(Reason::AddressNotUsable, why);
        let mut values = self
            .owner
            .gateway
            .iter()
            .flat_map(|gateway| &gateway.spec.addresses)
            .filter_map(|address| address.value.as_deref());
        let first =
            values.next().map(|value| value.parse().map_err(|_| unusable(format!("{value:?} is no IP address"))));
        match values.next() {
            Some(_) => Err(unusable("A managed proxy can be given only one address".into())),
            None => first.transpose(),
        }
    }

    /// Returns the Service to apply, or `None` while a Service is being deleted for a change of cluster IP. It never
    /// sets `externalIPs`, with which a Gateway's author could capture the traffic of any address.
    pub(super) fn service(&self, plan: &mut Plan, view: &View<'_>, address: Option<IpAddr>) -> Option<Manifest> {
        let (kind, settings) = (self.spec.service_type(), self.spec.service.clone().unwrap_or_default());
        let ports = self.sockets.keys().map(|socket| {
            json!({"name": port_name(*socket), "port": socket.0, "protocol": protocol(*socket), "targetPort": port_name(*socket)})
        });
        let (ports, is_load_balancer) = (ports.collect::<Json>(), kind == ServiceType::LoadBalancer);
        let cluster_ip = address.filter(|_| !is_load_balancer);
        let spec = json!({
            "type": kind,
            "selector": self.selector(),
            "ports": ports,
            "clusterIP": cluster_ip,
            "loadBalancerIP": address.filter(|_| is_load_balancer),
            "loadBalancerClass": settings.load_balancer_class.filter(|_| is_load_balancer),
            "loadBalancerSourceRanges": settings.load_balancer_source_ranges.filter(|_| is_load_balancer),
            "ipFamilyPolicy": settings.ip_family_policy,
            "externalTrafficPolicy": settings.external_traffic_policy.filter(|_| kind != ServiceType::ClusterIp),
        });
        let body = json!({"metadata": {"annotations": settings.annotations.unwrap_or_default()}, "spec": spec});
        let service = self.object(SERVICE, &self.key, body);

        // A cluster IP is immutable, so the Service must be recreated. It is deleted only after a temporary Service has
        // reserved the new address, which proves that the address is available.
        let replacement = self.key.sibling(&name::replacement(self.key.name()));
        let [current, reserved] =
            [&self.key, &replacement].map(|key| controlled_service(view, key).and_then(Service::cluster_ip));
        match cluster_ip.filter(|wanted| current != Some(*wanted)) {
            Some(wanted) if reserved.is_some() => {
                // Only one Service is deleted at a time, so the temporary one holds the address until the old one is
                // gone.
                match (reserved == Some(wanted), current) {
                    (true, Some(_)) => _ = plan.retain(SERVICE, replacement),
                    (true, None) => {}
                    (false, _) => _ = plan.retain(SERVICE, self.key.clone()),
                }
                None
            }
            Some(wanted) if current.is_some() => {
                plan.retain(SERVICE, self.key.clone());
                Some(self.object(SERVICE, &replacement, json!({"spec": {"clusterIP": wanted, "ports": ports}})))
            }
            _ => Some(service),
        }
    }
}

/// Returns the Service at `key`, if the object that is being reconciled controls it.
fn controlled_service<'a>(view: &View<'a>, key: &Key) -> Option<&'a Service> {
    view.controlled(SERVICE).contains(&key).then(|| view.get::<Service>(key)).flatten().map(|service| &**service)
}

pub struct ServiceState {
    pub addresses: Addresses,
    /// The addresses of the pods that are not terminating. Unready pods are included, because a pod becomes ready only
    /// once it is configured.
    pub pods: BTreeSet<IpAddr>,
    /// The ports that have a ready endpoint.
    pub ready: BTreeSet<Socket>,
}

impl ServiceState {
    pub(super) fn of(view: &View<'_>, proxy: &Proxy<'_>) -> Self {
        let Some(service) = controlled_service(view, &proxy.key) else {
            return Self { addresses: Addresses::listing([]), pods: BTreeSet::new(), ready: BTreeSet::new() };
        };
        let addresses = match service.is_load_balancer() {
            true => Addresses::listing(service.status.addresses()),
            false => Addresses::listing(service.cluster_ip().map(|ip| ip.to_string()).as_deref()),
        };
        let endpoints = view.find(&EndpointSlice::BY_SERVICE, &proxy.key).flat_map(|(_, slice)| &slice.endpoints);
        let not_terminating = endpoints.filter(|endpoint| !endpoint.conditions.is_terminating());
        let mut pods: BTreeSet<IpAddr> =
            not_terminating.filter_map(|endpoint| endpoint.addresses.first()?.parse().ok()).collect();
        // Only one IP family is kept, so that a dual-stack pod counts once.
        let has_v4 = pods.iter().any(IpAddr::is_ipv4);
        pods.retain(|pod| pod.is_ipv4() == has_v4);

        let is_ready = |(port, udp): &Socket| {
            let target = ServicePort::new(proxy.key.clone(), *port, *udp);
            backend::find(view, &target)
                .is_ok_and(|found| !found.endpoints(view, EndpointConditions::is_ready).is_empty())
        };
        Self { addresses, pods, ready: proxy.sockets.keys().copied().filter(is_ready).collect() }
    }
}
