//! The chart's values that serve the classes. A proxy's Service must not be reachable by more clients than the old one.

use serde_json::{Map, Value as Json, json};

use crate::cli::ingress_nginx::Setup;

/// Parts of the names of annotations that tools write, or that ask for an address or a name which the old Service has.
const NOT_COPIED: &str = "kubectl.kubernetes.io/ meta.helm.sh/ argocd. fluxcd.io/ external-dns. prometheus.io/ neg-status \
    service.kubernetes.io/backend-service service.kubernetes.io/firewall service.kubernetes.io/health service.kubernetes.io/tcp- \
    service.kubernetes.io/udp- ip-allocated-from-pool load-balancer-id load-balancer-name load-balancer-ip load-balancer-private-ip \
    loadbalancerips loadbalancer-id lb-ipam-ips lbipam.cilium.io/ips eip-allocations pip-name dns-label-name load-balancer.hetzner.cloud/name";
/// The fields of a Service that only `gateway.proxyDefaults` can set, for all proxies, each with the chart's default.
const SHARED_FIELDS: [(&str, &str); 3] =
    [("type", "LoadBalancer"), ("externalTrafficPolicy", "Cluster"), ("loadBalancerClass", "")];

/// Adds to the controllers' problems what the values cannot say.
pub fn of(setup: &mut Setup) -> Json {
    let classes = setup.controllers.iter().map(|controller| {
        let (mut class, annotations) = (controller.class.clone(), controller.service.as_ref().map(annotations));
        // The chart makes the Gateway of a class that names none.
        let is_of_chart = setup.with_gateway(&json!({"className": controller.name()}))["gateway"] == class["gateway"];
        let gateway = Some(class["gateway"].clone()).filter(|_| !is_of_chart);
        let annotations = annotations.filter(|all| !all.is_empty() && gateway.as_ref().is_none_or(Json::is_null));
        json_patch::merge(&mut class, &json!({"gateway": gateway, "serviceAnnotations": annotations}));
        class
    });
    let mut values = json!({"ingressNginx": Json::from_iter(classes)});
    for (field, entries) in setup.lists.iter().filter(|(_, entries)| !entries.is_empty()) {
        values["settings"]["gateway"][*field] = json!(entries);
    }

    for (field, default) in SHARED_FIELDS {
        let value = |service: &Json| match (field, service["spec"][field].as_str()) {
            ("type", None) => "ClusterIP".into(),
            (_, value) => value.unwrap_or(default).to_owned(),
        };
        let all = Vec::from_iter(setup.controllers.iter().flat_map(|it| &it.service).map(value));
        // ClusterIP sorts first, and opens nothing.
        let Some(chosen) = all.iter().min_by_key(|it| (*it == default, *it)).filter(|it| *it != default) else {
            continue;
        };
        values["settings"]["gateway"]["proxyDefaults"]["service"][field] = json!(chosen);
        for controller in &mut setup.controllers {
            let own = controller.service.as_ref().map(value).filter(|own| own != chosen);
            let problem = own.map(|own| {
                format!("Its Service has {field} {own:?}, and the values say {chosen:?}. Give its Gateway a DataPlane")
            });
            controller.problems.extend(problem);
        }
    }
    values
}

fn annotations(service: &Json) -> Map<String, Json> {
    let mut all = service["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    all.retain(|name, _| !NOT_COPIED.split_whitespace().any(|part| name.to_ascii_lowercase().contains(part)));
    let ranges = service["spec"]["loadBalancerSourceRanges"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let ranges = Some(Vec::from_iter(ranges).join(",")).filter(|ranges| !ranges.is_empty());
    all.extend(ranges.map(|ranges| ("service.beta.kubernetes.io/load-balancer-source-ranges".into(), ranges.into())));
    all
}
