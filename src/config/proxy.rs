//! The settings of proxies that troupe runs. Doc comments on the types become the CRDs' descriptions.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{Affinity, Toleration, TopologySpreadConstraint};
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::traffic::{Traffic, trusted_proxies_error};
use super::values::Image;
use crate::api::{Anything, Resources, parse_range};
use crate::util::json::{merge_patch, merged};

/// Pins the image of every managed proxy of an engine. Without it, the proxies follow the default of troupe's release.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ProxyImages {
    pub envoy: Option<Image>,
    pub traefik: Option<Image>,
    pub apisix: Option<Image>,
}

/// How troupe runs a proxy for each Gateway, in that Gateway's namespace.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Managed {
    /// How many pods run. With neither this nor `autoscaling` there are two, until somebody else scales the Deployment.
    #[schemars(with = "Option<i32>", range(min = 0, max = 65535))]
    pub replicas: Option<u16>,
    pub autoscaling: Option<Autoscaling>,
    /// The PodDisruptionBudget. By default one pod may be evicted at a time, unless a budget of yours covers the pods.
    pub disruption_budget: Option<DisruptionBudget>,
    /// The container's resources. By default 100m of CPU and 128Mi of memory are requested.
    pub resources: Option<Resources>,
    pub placement: Option<Placement>,
    pub service: Option<ProxyService>,
    /// The addresses or ranges of load balancers whose `X-Forwarded-*` or PROXY headers are believed.
    #[schemars(length(max = 64), inner(length(max = 43)))]
    pub trusted_proxies: Option<Vec<String>>,
    /// Expects the PROXY protocol from `trustedProxies`, on every TCP port.
    pub proxy_protocol: Option<bool>,
    /// Whether Envoy and Traefik turn `//` in a path into `/`, as they do by default.
    pub merge_slashes: Option<bool>,
    /// Logs each request to standard output.
    pub access_logs: Option<bool>,
    /// Serves Prometheus metrics on each pod's port `metrics`, with no authentication. On by default for Envoy.
    pub metrics: Option<bool>,
    /// How long a stopping pod still takes connections, while load balancers drop it. 10 by default.
    #[schemars(with = "Option<i32>", range(min = 0, max = 3600))]
    pub drain_seconds: Option<u16>,
    pub traffic: Option<Traffic>,
}

/// A HorizontalPodAutoscaler.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Autoscaling {
    /// The fewest pods. 2 by default, or `maxReplicas` if that is 1.
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub min_replicas: Option<u16>,
    /// The most pods.
    #[schemars(with = "i32", range(min = 1, max = 65535))]
    pub max_replicas: u16,
    /// The CPU to aim for, in percent of what is requested. 80 by default.
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub target_cpu_percent: Option<u16>,
}

/// A PodDisruptionBudget. Set one of the two, to a number or a percentage.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct DisruptionBudget {
    #[schemars(with = "Option<crate::api::Quantity>")]
    pub min_available: Option<IntOrString>,
    #[schemars(with = "Option<crate::api::Quantity>")]
    pub max_unavailable: Option<IntOrString>,
}

/// Where the pods run. The fields mean what they do in a pod.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Placement {
    pub node_selector: Option<BTreeMap<String, String>>,
    pub tolerations: Option<Vec<Anything>>,
    pub affinity: Option<Anything>,
    /// A constraint with no `labelSelector` is for the proxy's own pods. By default they prefer separate nodes and zones.
    pub topology_spread_constraints: Option<Vec<Anything>>,
    pub priority_class_name: Option<String>,
}

/// The proxy's Service. The fields mean what they do in a Service.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ProxyService {
    /// The Service's type. `LoadBalancer` by default.
    pub r#type: Option<ServiceType>,
    pub external_traffic_policy: Option<TrafficPolicy>,
    pub load_balancer_class: Option<String>,
    #[schemars(length(max = 256), inner(length(max = 43)))]
    pub load_balancer_source_ranges: Option<Vec<String>>,
    pub ip_family_policy: Option<IpFamilyPolicy>,
    /// The Service's annotations. They win over those of the Gateway's `infrastructure`.
    pub annotations: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum ServiceType {
    LoadBalancer,
    NodePort,
    #[serde(rename = "ClusterIP")]
    ClusterIp,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum TrafficPolicy {
    Cluster,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[expect(clippy::enum_variant_names, reason = "they are Kubernetes' own")]
pub enum IpFamilyPolicy {
    SingleStack,
    PreferDualStack,
    RequireDualStack,
}

impl Managed {
    /// These settings, with the fields that they leave out taken from `defaults`.
    pub fn over(&self, defaults: &Self) -> Self {
        let mut defaults = defaults.clone();
        if self.replicas.is_some() || self.autoscaling.is_some() {
            (defaults.replicas, defaults.autoscaling) = (None, None);
        }
        defaults.disruption_budget.take_if(|_| self.disruption_budget.is_some());
        serde_json::from_value(merged(json!(defaults), without_nulls(json!(self)))).unwrap_or_else(|_| self.clone())
    }

    pub fn service_type(&self) -> ServiceType {
        self.service.as_ref().and_then(|service| service.r#type).unwrap_or(ServiceType::LoadBalancer)
    }

    pub fn is_dual_stack(&self) -> bool {
        let policy = self.service.as_ref().and_then(|service| service.ip_family_policy);
        policy.is_some_and(|policy| policy != IpFamilyPolicy::SingleStack)
    }

    pub fn trusted(&self) -> &[String] {
        self.trusted_proxies.as_deref().unwrap_or_default()
    }

    pub fn drain(&self) -> u16 {
        self.drain_seconds.unwrap_or(10)
    }

    /// The first validation error. Its message begins with the field's name.
    pub fn validation_error(&self) -> Option<String> {
        let Self { autoscaling, disruption_budget: budget, .. } = self;
        let rules = [
            (self.replicas.is_some() && autoscaling.is_some(), "replicas cannot be set beside autoscaling"),
            (
                autoscaling.as_ref().is_some_and(|scaling| scaling.max_replicas < scaling.min_replicas.unwrap_or(1)),
                "autoscaling.maxReplicas is below minReplicas",
            ),
            (
                budget
                    .as_ref()
                    .is_some_and(|budget| budget.min_available.is_some() == budget.max_unavailable.is_some()),
                "disruptionBudget needs either minAvailable or maxUnavailable",
            ),
        ];
        let broken = rules.into_iter().find_map(|(is_broken, why)| is_broken.then(|| why.to_owned()));
        let mut sources = self.service.iter().flat_map(|service| service.load_balancer_source_ranges.iter().flatten());
        let source = sources.find(|range| !range.contains('/') || parse_range(range).is_none());
        broken
            .or_else(|| trusted_proxies_error(self.trusted(), self.proxy_protocol))
            .or(source.map(|range| format!("service.loadBalancerSourceRanges has {range:?}, which is no range")))
            .or_else(|| self.traffic.as_ref()?.validation_error())
            .or_else(|| self.placement.as_ref()?.validation_error())
    }
}

impl Placement {
    fn validation_error(&self) -> Option<String> {
        type_error::<Vec<Toleration>>("tolerations", json!(self.tolerations))
            .or_else(|| type_error::<Affinity>("affinity", json!(self.affinity)))
            .or_else(|| {
                type_error::<Vec<TopologySpreadConstraint>>(
                    "topologySpreadConstraints",
                    json!(self.topology_spread_constraints),
                )
            })
    }
}

/// Why `value` is not a valid `T`. It is checked here because the API server answers an unknown field in an apply with
/// a 500, which looks like an outage.
fn type_error<T: DeserializeOwned + Serialize>(field: &str, value: Json) -> Option<String> {
    let why = match serde_json::from_value::<Option<T>>(value.clone()) {
        Ok(read) => format!("a pod has other fields than {}", merge_patch(&json!(read), &value)?),
        Err(error) => error.to_string(),
    };
    Some(format!("placement.{field} is not valid: {why}"))
}

fn without_nulls(json: Json) -> Json {
    merged(json!({}), json)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn managed(json: Json) -> Managed {
        serde_json::from_value(json).unwrap()
    }

    #[test]
    fn defaults_fill_in_fields_but_not_the_other_half_of_a_choice() {
        let defaults = json!({
            "autoscaling": {"maxReplicas": 5},
            "disruptionBudget": {"minAvailable": 1},
            "service": {"type": "NodePort", "annotations": {"a": "1"}},
        });
        let spec = json!({"replicas": 2, "disruptionBudget": {"maxUnavailable": "50%"}, "service": {"annotations": {"b": "2"}}});
        let expected = merged(spec.clone(), json!({"service": {"type": "NodePort", "annotations": {"a": "1"}}}));
        assert_eq!(managed(spec).over(&managed(defaults)), managed(expected));
    }

    #[test]
    fn an_error_names_its_field() {
        for (spec, expected) in [
            (json!({"replicas": 1, "autoscaling": {"maxReplicas": 2}}), "replicas cannot"),
            (json!({"autoscaling": {"minReplicas": 3, "maxReplicas": 2}}), "autoscaling.maxReplicas"),
            (json!({"disruptionBudget": {}}), "disruptionBudget needs"),
            (json!({"proxyProtocol": true}), "proxyProtocol needs"),
            (json!({"trustedProxies": ["10.0.0.0/8;"]}), "trustedProxies has"),
            (json!({"service": {"loadBalancerSourceRanges": ["10.0.0.1"]}}), "service.loadBalancerSourceRanges"),
            (json!({"traffic": {"idleStreamTimeout": "5"}}), "traffic.idleStreamTimeout"),
            (json!({"traffic": {"minTLSVersion": "1.3", "maxTLSVersion": "1.2"}}), "traffic.maxTLSVersion"),
            (json!({"traffic": {"tracing": {"host": "http://a"}}}), "traffic.tracing.host"),
            (json!({"placement": {"affinity": {"nodeAfinity": {}}}}), "nodeAfinity"),
            (json!({"placement": {"tolerations": [{"key": 7}]}}), "placement.tolerations"),
        ] {
            assert!(managed(spec).validation_error().unwrap().contains(expected), "{expected}");
        }
        let placement = json!({"tolerations": [{"operator": "Exists"}], "affinity": {"nodeAffinity": {}}});
        assert_eq!(managed(json!({"placement": placement, "trustedProxies": ["::1"]})).validation_error(), None);
    }
}
