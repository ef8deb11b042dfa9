//! The Service in front of a managed proxy, which decides who can reach the proxy at all.

use std::collections::BTreeMap;

use ipnet::IpNet;
use troupe_actors::{Key, View};

use crate::api::gateway::Gateway;
use crate::config::ServiceType;
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::routing::{Detail, are_most};
use crate::gateway::source::gateway::GatewayBinding;

/// An external proxy has the default, since nothing is known of the way to it.
#[derive(Default)]
pub struct ProxyService {
    pub details: Vec<Detail>,
    /// Whether it keeps most addresses out.
    pub is_internal: bool,
}

impl ProxyService {
    /// By the key of each managed data plane.
    pub fn all(view: &View<'_>) -> BTreeMap<Key, Self> {
        let gateways =
            view.all::<GatewayBinding>().into_iter().map(|(key, it)| (&it.data_plane, view.get::<Gateway>(key)));
        let classes = view.all::<IngressClassBinding>().into_iter().map(|(_, it)| (&it.0, None));
        let each = gateways.chain(classes).filter_map(|(data_plane, gateway)| {
            let data_plane = data_plane.as_ref().ok()?;
            Some((data_plane.key.clone(), Self::of(data_plane, gateway.map(|it| &**it), view)?))
        });
        each.collect()
    }

    fn of(data_plane: &DataPlaneRef, gateway: Option<&Gateway>, view: &View<'_>) -> Option<Self> {
        let spec = data_plane.managed.as_ref()?.spec(view)?;
        let (kind, service) = (spec.service_type(), spec.service.unwrap_or_default());
        let ranges = service.load_balancer_source_ranges.iter().flatten().filter(|_| kind == ServiceType::LoadBalancer);
        let ranges = IpNet::aggregate(&ranges.filter_map(|range| range.trim().parse().ok()).collect());
        let inherited =
            gateway.iter().flat_map(|it| &it.spec.infrastructure.annotations).map(|(name, it)| (&**name, &**it));
        let own = service.annotations.iter().flatten().map(|(name, value)| (&**name, &**value));
        // The clouds' annotations for this all have the word, in their name or as their value.
        let mut annotations = BTreeMap::<&str, &str>::from_iter(inherited.chain(own)).into_iter();
        let is_private = annotations.any(|(name, value)| {
            value.eq_ignore_ascii_case("internal") || name.ends_with("-internal") && value != "false"
        });
        let addresses = gateway.iter().flat_map(|it| &it.spec.addresses).filter_map(|it| it.value.as_deref());
        let addresses = Vec::from_iter(addresses).join(", ");
        let reach = match kind {
            ServiceType::LoadBalancer if is_private => "an internal load balancer",
            ServiceType::LoadBalancer => "a load balancer",
            ServiceType::NodePort => "node ports",
            ServiceType::ClusterIp => "a cluster IP",
        };
        let details = [
            ("Service type", Some(reach.into())),
            ("loadBalancerClass", service.load_balancer_class.map(|class| format!("loadBalancerClass {class}"))),
            ("loadBalancerSourceRanges", (!ranges.is_empty()).then(|| format!("loadBalancerSourceRanges {ranges:?}"))),
            ("address", (!addresses.is_empty()).then(|| format!("address {addresses}"))),
        ];
        let is_limited = !ranges.is_empty() && are_most(&ranges) == [false; 2];
        Some(Self {
            details: details.into_iter().filter_map(|(name, text)| Some(Detail::plain(name, text?))).collect(),
            is_internal: is_private || is_limited || kind == ServiceType::ClusterIp,
        })
    }
}
