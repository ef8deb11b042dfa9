//! A proxy's Service, and what it says about the proxy's address and pods.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Plan, View};

use super::proxy::{Proxy, protocol, replacement_name};
use crate::api::core::{EndpointConditions, EndpointSlice, Service};
use crate::api::kinds::SERVICE;
use crate::api::manifest::Manifest;
use crate::api::{Problem, Reason};
use crate::config::ServiceType;
use crate::gateway::ir::{ServicePort, Socket, port_name};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::Addresses;

impl Proxy<'_> {
    pub(super) fn asked_address(&self) -> Result<Option<IpAddr>, Problem> {
        let unusable = |why: String| Problem::new(Reason::AddressNotUsable, why);
        let mut values = self.gateway.spec.addresses.iter().filter_map(|asked| asked.value.as_deref());
        let first =
            values.next().map(|value| value.parse().map_err(|_| unusable(format!("{value:?} is no IP address"))));
        match values.next() {
            Some(_) => Err(unusable("A managed proxy can be given only one address".into())),
            None => first.transpose(),
        }
    }

    /// Never with `externalIPs`, by which a Gateway's author could take any address's traffic.
    pub(super) fn service(&self, plan: &mut Plan, view: &View<'_>, address: Option<IpAddr>) -> Option<Manifest> {
        let (kind, given) = (self.spec.service_type(), self.spec.service.clone().unwrap_or_default());
        let ports = self.sockets.keys().map(|socket| {
            json!({"name": port_name(*socket), "port": socket.0, "protocol": protocol(*socket), "targetPort": port_name(*socket)})
        });
        let (ports, is_balanced) = (ports.collect::<Json>(), kind == ServiceType::LoadBalancer);
        let cluster_ip = address.filter(|_| !is_balanced);
        let spec = json!({
            "type": kind,
            "selector": self.selector(),
            "ports": ports,
            "clusterIP": cluster_ip,
            "loadBalancerIP": address.filter(|_| is_balanced),
            "loadBalancerClass": given.load_balancer_class.filter(|_| is_balanced),
            "externalTrafficPolicy": given.external_traffic_policy.filter(|_| kind != ServiceType::ClusterIp),
        });
        let body = json!({"metadata": {"annotations": given.annotations.unwrap_or_default()}, "spec": spec});
        let service = self.object(SERVICE, &self.key, body);

        // A cluster IP cannot be changed. The Service is replaced only once a spare has shown that the new one can be had.
        let replacement = self.key.sibling(&replacement_name(self.key.name()));
        let [own, reserved] = [&self.key, &replacement].map(|key| held(view, key).and_then(Service::cluster_ip));
        match cluster_ip.filter(|wanted| own != Some(*wanted)) {
            Some(wanted) if reserved.is_some() => {
                // One goes at a time, so the spare holds the address for as long as the old Service takes to go.
                match (reserved == Some(wanted), own) {
                    (true, Some(_)) => _ = plan.retain(SERVICE, replacement),
                    (true, None) => {}
                    (false, _) => _ = plan.retain(SERVICE, self.key.clone()),
                }
                None
            }
            Some(wanted) if own.is_some() => {
                plan.retain(SERVICE, self.key.clone());
                Some(self.object(SERVICE, &replacement, json!({"spec": {"clusterIP": wanted, "ports": ports}})))
            }
            _ => Some(service),
        }
    }
}

/// The Service at `key`, if it is the reconciled Gateway's.
fn held<'a>(view: &View<'a>, key: &Key) -> Option<&'a Service> {
    view.controlled(SERVICE).contains(&key).then(|| view.get::<Service>(key)).flatten().map(|service| &**service)
}

pub struct ServiceState {
    pub addresses: Addresses,
    /// Ready or not, since a pod becomes ready by being configured.
    pub pods: BTreeSet<IpAddr>,
    pub ready: BTreeSet<Socket>,
}

impl ServiceState {
    pub(super) fn of(view: &View<'_>, proxy: &Proxy<'_>) -> Self {
        let Some(service) = held(view, &proxy.key) else {
            return Self { addresses: Addresses::listing([]), pods: BTreeSet::new(), ready: BTreeSet::new() };
        };
        let addresses = match service.is_load_balancer() {
            true => Addresses::listing(service.status.addresses()),
            false => Addresses::listing(service.cluster_ip().map(|ip| ip.to_string()).as_deref()),
        };
        let endpoints = view.find(&EndpointSlice::BY_SERVICE, &proxy.key).flat_map(|(_, slice)| &slice.endpoints);
        let staying = endpoints.filter(|endpoint| !endpoint.conditions.is_terminating());
        let mut pods: BTreeSet<IpAddr> =
            staying.filter_map(|endpoint| endpoint.addresses.first()?.parse().ok()).collect();
        // A dual-stack pod counts once.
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
