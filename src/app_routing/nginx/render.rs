//! The objects of one nginx.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use troupe_actors::Key;

use super::rules;
use super::spec::{Scaling, Spec, Stream};
use crate::api::manifest::{as_stored, toleration};
use crate::api::non_empty;
use crate::app_routing::manifest::{self, FQDN_ANNOTATION, Manifest, NO_SIDECAR, Rule, grant};
use crate::app_routing::{key_vault, kinds};
use crate::config::AppRoutingSettings;
use crate::util::json::merged;
use crate::util::literal;

pub const BLOCKLIST: &str = "annotation-value-word-blocklist";
pub const METRICS_PORT: u16 = 10254;
const COMPONENT: (&str, &str) = ("app.kubernetes.io/component", "ingress-controller");
const PROTOCOLS: [&str; 2] = ["TCP", "UDP"];

const LOGGED: &str = "remote_addr remote_user time_local request status body_bytes_sent http_referer http_user_agent \
    request_length request_time proxy_upstream_name proxy_alternative_upstream_name upstream_addr upstream_response_length \
    upstream_response_time upstream_status req_id http_x_forwarded_for http_x_ms_client_ip_address \
    http_x_ms_correlation_request_id";

pub struct NginxObjects<'a> {
    /// The name of the NginxIngressController.
    pub owner: &'a str,
    pub spec: &'a Spec,
    /// The namespace and name of most of the objects.
    pub key: Key,
    pub controller_class: &'a str,
    pub settings: &'a AppRoutingSettings,
}

impl NginxObjects<'_> {
    /// All of the objects, in the order that `status.managedResourceRefs` lists them.
    pub fn manifests(&self) -> Vec<Manifest> {
        let (key, name, spec) = (&self.key, self.key.name(), self.spec);
        let named = json!({"app.kubernetes.io/name": "nginx"});
        let (labels, selector) = (merged(named.clone(), json!({COMPONENT.0: COMPONENT.1})), json!({"app": name}));
        let object =
            |kind, suffix: &str, body| Manifest::new(kind, key.sibling(&format!("{name}{suffix}")), &labels, body);

        let mut namespaced_rules = Vec::from(rules::NAMESPACED.map(Rule::json));
        namespaced_rules[rules::OWN_LEASE]["resourceNames"] = json!([name]);
        let [cluster_role, cluster_binding] =
            grant(&Key::global(name), &labels, rules::CLUSTER_WIDE.map(Rule::json).into(), key);
        let [role, binding] = grant(key, &labels, namespaced_rules, key);
        let ports = self
            .ports()
            .map(|(name, port, protocol)| merged(protocol, json!({"name": name, "port": port, "targetPort": name})));
        let balancer = json!({
            "type": "LoadBalancer", "externalTrafficPolicy": "Local", "selector": selector, "ports": ports.collect::<Json>(),
            "loadBalancerSourceRanges": spec.load_balancer_source_ranges,
        });
        let metrics = json!({"type": "ClusterIP", "selector": selector, "ports": [{"name": "prometheus", "port": METRICS_PORT, "targetPort": "prometheus"}]});
        let service = |annotations: Json, spec| {
            merged(json!({}), json!({"metadata": {"annotations": annotations}, "spec": spec}))
        };
        let mut all = vec![
            Manifest::new(
                kinds::INGRESS_CLASS,
                Key::global(&spec.ingress_class_name),
                &named,
                json!({"spec": {"controller": self.controller_class}}),
            ),
            object(kinds::ACCOUNT, "", json!({})),
            cluster_role,
            role,
            cluster_binding,
            binding,
            object(kinds::SERVICE, "", service(json!(spec.load_balancer_annotations), balancer)),
            object(kinds::SERVICE, "-metrics", service(prometheus_annotations(), metrics)),
            object(
                kinds::DEPLOYMENT,
                "",
                json!({"spec": {"revisionHistoryLimit": 2, "selector": {"matchLabels": selector}, "template": self.template()}}),
            ),
            object(kinds::CONFIG_MAP, "", json!({"data": self.config()})),
            object(kinds::AUTOSCALER, "", json!({"spec": autoscaler(name, &spec.scaling.clone().unwrap_or_default())})),
            object(kinds::BUDGET, "", json!({"spec": {"maxUnavailable": 1, "selector": {"matchLabels": selector}}})),
        ];
        for (protocol, streams) in self.streams() {
            let entries = streams
                .iter()
                .map(|stream| (stream.port.to_string(), format!("{}:{}", stream.service, stream.service_port)));
            all.push(object(kinds::CONFIG_MAP, &format!("-{protocol}"), json!({"data": entries.collect::<Json>()})));
        }
        all
    }

    /// The streams, grouped by their protocol's lower-case name.
    fn streams(&self) -> impl Iterator<Item = (String, Vec<&Stream>)> {
        let of = |protocol| {
            self.spec.streams.iter().flatten().filter(|stream| stream.protocol == protocol).collect::<Vec<_>>()
        };
        PROTOCOLS
            .map(|protocol| (protocol.to_lowercase(), of(protocol)))
            .into_iter()
            .filter(|(_, streams)| !streams.is_empty())
    }

    /// Each port's name, number and further fields.
    fn ports(&self) -> impl Iterator<Item = (String, i32, Json)> {
        let web = [("http", 80), ("https", 443)].into_iter().skip(usize::from(self.spec.http_disabled == Some(true)));
        let streams = self.spec.streams.iter().flatten();
        let streams = streams.map(|Stream { port, protocol, .. }| {
            (format!("{}-{port}", protocol.to_lowercase()), *port, json!({"protocol": protocol}))
        });
        web.map(|(name, port)| (name.into(), port, json!({}))).chain(streams)
    }

    fn default_certificate(&self) -> Option<String> {
        let secret = self.spec.default_certificate.as_ref()?.secret.as_ref().map(ToString::to_string);
        secret.or_else(|| {
            self.spec.vault_uri().map(|_| self.key.sibling(&key_vault::name_for_nginx(self.owner)).to_string())
        })
    }

    pub fn config(&self) -> BTreeMap<String, String> {
        let Self { spec, settings, .. } = self;
        let forces = spec.default_certificate.as_ref().is_some_and(|certificate| certificate.force_redirect)
            && self.default_certificate().is_some();
        let errors: Vec<_> = spec.custom_errors.iter().flatten().map(i32::to_string).collect();
        let as_json = || {
            format!(
                "{{{}}}",
                LOGGED.split(' ').map(|name| format!(r#""{name}":"${name}""#)).collect::<Vec<_>>().join(",")
            )
        };
        let entries = [
            ("allow-snippet-annotations", Some("true".into())),
            ("allow-cross-namespace-resources", Some("true".into())),
            ("annotations-risk-level", Some("Critical".into())),
            (BLOCKLIST, Some("load_module,lua_package,_by_lua,location,root,proxy_pass,serviceaccount,{,},'".into())),
            ("force-ssl-redirect", forces.then(|| "true".into())),
            ("custom-http-errors", (!errors.is_empty()).then(|| errors.join(","))),
            (
                "log-format-upstream",
                non_empty(&spec.log_format)
                    .map(String::from)
                    .or_else(|| settings.enable_internal_logging.then(as_json)),
            ),
        ];
        let defaults = entries.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        defaults.chain(spec.config.clone().into_iter().flatten()).collect()
    }

    fn template(&self) -> Json {
        let (name, spec, settings) = (self.key.name(), self.spec, self.settings);
        let mut annotations = merged(
            prometheus_annotations(),
            json!({FQDN_ANNOTATION: "true", NO_SIDECAR.0: (!settings.disable_osm).then_some(NO_SIDECAR.1)}),
        );
        if settings.enable_dalec_nginx {
            annotations =
                merged(annotations, json!({"dynatrace.com/inject": "false", "oneagent.dynatrace.com/inject": "false"}));
        }
        let spread = json!({
            "topologyKey": "kubernetes.io/hostname", "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway",
            "labelSelector": {"matchLabels": {"app": name}}, "matchLabelKeys": ["pod-template-hash"],
        });
        let mut pod = manifest::with_node_placement(json!({
            "serviceAccountName": name, "topologySpreadConstraints": [spread], "containers": [self.container()], "nodeSelector": spec.node_selector,
        }));
        if let Some(all) = pod["tolerations"].as_array_mut() {
            all.extend(spec.tolerations.iter().flatten().map(toleration));
        }
        json!({"metadata": {"labels": manifest::managed(json!({"app": name, COMPONENT.0: COMPONENT.1})), "annotations": annotations}, "spec": pod})
    }

    fn container(&self) -> Json {
        let (name, spec, settings) = (self.key.name(), self.spec, self.settings);
        let (path, user) = match settings.enable_dalec_nginx {
            true => ("oss/v2/ingress-nginx/controller:v1.13.9", 1000),
            false => ("oss/kubernetes/ingress/nginx-ingress-controller:v1.13.7", 101),
        };
        let mut arguments = vec![
            "/nginx-ingress-controller".into(),
            format!("--ingress-class={}", &*spec.ingress_class_name),
            format!("--controller-class={}", literal(self.controller_class)),
            format!("--election-id={name}"),
            format!("--publish-service=$(POD_NAMESPACE)/{name}"),
            format!("--configmap=$(POD_NAMESPACE)/{name}"),
            "--enable-annotation-validation=true".into(),
            "--shutdown-grace-period=15".into(),
            "--enable-metrics=true".into(),
        ];
        arguments.extend(self.default_certificate().map(|secret| format!("--default-ssl-certificate={secret}")));
        arguments
            .extend(spec.default_backend_service.iter().map(|service| format!("--default-backend-service={service}")));
        arguments.extend((spec.passthrough == Some(true)).then(|| "--enable-ssl-passthrough=true".into()));
        arguments.extend(
            self.streams()
                .map(|(protocol, _)| format!("--{protocol}-services-configmap=$(POD_NAMESPACE)/{name}-{protocol}")),
        );
        let ports = self.ports().chain([("prometheus".into(), METRICS_PORT.into(), json!({}))]);
        let variable =
            |name, field| json!({"name": name, "valueFrom": {"fieldRef": {"apiVersion": "v1", "fieldPath": field}}});
        json!({
            "name": "controller",
            "image": non_empty(&spec.image).map_or_else(|| manifest::image(&settings.registry, path), String::from),
            "args": arguments,
            "ports": ports.map(|(name, port, protocol)| merged(protocol, json!({"name": name, "containerPort": port}))).collect::<Json>(),
            "env": [variable("POD_NAME", "metadata.name"), variable("POD_NAMESPACE", "metadata.namespace")],
            "resources": spec.resources().unwrap_or_default().as_ref().map_or(json!({"requests": {"cpu": "500m", "memory": "127Mi"}}), as_stored),
            "readinessProbe": manifest::probe(METRICS_PORT, 3),
            "livenessProbe": manifest::probe(METRICS_PORT, 6),
            "securityContext": {
                "runAsNonRoot": true, "runAsUser": user, "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"], "add": ["NET_BIND_SERVICE"]}, "seccompProfile": {"type": "RuntimeDefault"},
            },
        })
    }
}

fn prometheus_annotations() -> Json {
    json!({"prometheus.io/scrape": "true", "prometheus.io/port": METRICS_PORT.to_string()})
}

/// The HorizontalPodAutoscaler's spec. If only one bound is set, the other's default is moved so that the two do not
/// cross.
fn autoscaler(name: &str, Scaling { min_replicas, max_replicas, threshold }: &Scaling) -> Json {
    let least = min_replicas.unwrap_or(max_replicas.unwrap_or(2).min(2));
    let target = match threshold.as_deref() {
        Some("rapid") => 55,
        Some("steady") => 80,
        _ => 70,
    };
    json!({
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "minReplicas": least, "maxReplicas": max_replicas.unwrap_or(least.max(100)), "targetCPUUtilizationPercentage": target,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_bound_moves_the_others_default() {
        for (min_replicas, max_replicas, expected) in
            [(None, None, [2, 100]), (None, Some(1), [1, 1]), (Some(120), None, [120, 120]), (None, Some(5), [2, 5])]
        {
            let spec = autoscaler("a", &Scaling { min_replicas, max_replicas, threshold: None });
            assert_eq!(json!([spec["minReplicas"], spec["maxReplicas"]]), json!(expected));
        }
    }
}
