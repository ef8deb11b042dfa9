//! A proxy's Deployment, and what scales and protects it.
//!
//! Any change to a pod's template restarts every proxy on the next upgrade, so a new setting must leave it as it is
//! until somebody sets it. A test holds the template to a file.

use serde_json::{Value as Json, json};
use troupe_actors::{Ownership, View};

use super::live::{Budget, Deployment};
use super::proxy::{Proxy, protocol};
use super::secret::AdminSecret;
use crate::api::kinds::{AUTOSCALER, BUDGET, DEPLOYMENT};
use crate::api::manifest::{Manifest, as_stored, toleration};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{
    ADMIN_PORT, FINISH_SECONDS, METRICS_PORT, MOUNT_PATH, PROBES_PORT, ProxyContainer, port_name,
};
use crate::util::json::merged;

/// So that one can be lost.
const USUAL_REPLICAS: u16 = 2;
/// As an annotation the configuration is part of the template, so each pod keeps the one that it was made for.
const CONFIG: &str = "troupe.dev/config";

impl Proxy<'_> {
    pub(super) fn workload(&self, view: &View<'_>, secret: &AdminSecret) -> Vec<Manifest> {
        let (images, live) = (&GatewaySettings::of(view).proxy_images, Deployment::at(view, &self.key));
        let (container_spec, image) = (self.container(), self.managed.engine.configured_image(images));
        // A later release's default restarts nothing.
        let image = image.or_else(|| live?.image_of(container_spec.name)).unwrap_or(container_spec.default_image);
        let usual = match (&self.spec.autoscaling, live) {
            // Giving the count up before the autoscaler has taken it would set it back to one. At zero it never would.
            (Some(_), _) => live.and_then(|live| live.applied_replicas).map(|applied| applied.max(1)),
            (None, Some(live)) if live.is_scaled_by_others => None,
            (None, _) => Some(USUAL_REPLICAS.into()),
        };
        let selector = json!({"matchLabels": self.selector()});
        let spec = json!({
            "replicas": self.spec.replicas.map(u64::from).or(usual),
            "selector": selector,
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}},
            "revisionHistoryLimit": 2,
            "template": self.template(container_spec, image, secret),
        });
        let mut deployment = self.object(DEPLOYMENT, &self.key, json!({"spec": spec}));
        self.place(&mut deployment.json["spec"]["template"]["spec"]);

        let autoscaler = self.spec.autoscaling.iter().map(|own| {
            let spec = json!({
                "scaleTargetRef": {"apiVersion": DEPLOYMENT.api_version(), "kind": DEPLOYMENT.name(), "name": self.key.name()},
                "minReplicas": own.min_replicas.unwrap_or(USUAL_REPLICAS.min(own.max_replicas)),
                "maxReplicas": own.max_replicas,
                "targetCPUUtilizationPercentage": own.target_cpu_percent.unwrap_or(80),
            });
            self.object(AUTOSCALER, &self.key, json!({"spec": spec}))
        });
        let budget = self.spec.disruption_budget.as_ref().map_or(json!({"maxUnavailable": 1}), |own| json!(own));
        let budget = merged(json!({"selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"}), budget);
        let budget = self.object(BUDGET, &self.key, json!({"spec": budget}));
        // Two budgets for one pod would block every eviction, and the usual one must not stop the proxy being made.
        let is_wanted = self.spec.disruption_budget.is_some()
            || budget.ownership(view) != Ownership::Foreign && !Budget::covers(view, self);
        [deployment].into_iter().chain(autoscaler).chain(is_wanted.then_some(budget)).collect()
    }

    fn template(&self, container_spec: ProxyContainer, image: &str, secret: &AdminSecret) -> Json {
        let ProxyContainer { name, user, probes: [alive, ready], config, container, .. } = container_spec;
        let has_metrics = self.spec.metrics == Some(true);
        let own = [("admin", ADMIN_PORT), ("probes", PROBES_PORT)]
            .into_iter()
            .chain(has_metrics.then_some(("metrics", METRICS_PORT)));
        let own = own.map(|(name, port)| (name.to_owned(), (port, false)));
        let ports = self.sockets.keys().map(|socket| (port_name(*socket), *socket)).chain(own);
        let ports =
            ports.map(|(name, socket)| json!({"name": name, "containerPort": socket.0, "protocol": protocol(socket)}));
        let probe = |path, period: u32, failures: u32| json!({"httpGet": {"path": path, "port": "probes"}, "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures});
        let usual = json!({"requests": {"cpu": "100m", "memory": "128Mi"}});
        let base = json!({
            "name": name,
            "image": image,
            "ports": ports.collect::<Json>(),
            "resources": self.spec.resources.as_ref().map_or(usual, as_stored),
            "readinessProbe": probe(ready, 1, 5),
            "livenessProbe": probe(alive, 10, 6),
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [{"name": "troupe", "mountPath": MOUNT_PATH, "readOnly": true}],
        });
        let config_file = json!({"path": "config.yaml", "fieldRef": {"apiVersion": "v1", "fieldPath": format!("metadata.annotations['{CONFIG}']")}});
        let sources = json!([{"secret": {"name": self.key.name()}}, {"downwardAPI": {"items": [config_file]}}]);
        let mut annotations = json!({CONFIG: config.to_string(), "troupe.dev/keys": secret.fingerprint()});
        if has_metrics {
            annotations = merged(
                annotations,
                json!({"prometheus.io/scrape": "true", "prometheus.io/port": METRICS_PORT.to_string()}),
            );
        }
        json!({
            "metadata": merged(self.metadata(), json!({"annotations": annotations})),
            "spec": {
                "automountServiceAccountToken": false,
                "enableServiceLinks": false,
                "terminationGracePeriodSeconds": u32::from(self.spec.drain()) + FINISH_SECONDS + 5,
                "securityContext": {
                    "runAsNonRoot": true,
                    "runAsUser": user,
                    "runAsGroup": user,
                    "seccompProfile": {"type": "RuntimeDefault"},
                    // So that a listener's port is the pod's own, with no capability.
                    "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
                },
                "containers": [merged(base, container)],
                "volumes": [{"name": "troupe", "projected": {"sources": sources}}],
            },
        })
    }

    /// Added last, since an empty selector here means everything, and must not be tidied away.
    fn place(&self, pod: &mut Json) {
        let given = self.spec.placement.clone().unwrap_or_default();
        let usual = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"]
            .map(|key| json!({"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}));
        let spread = given
            .topology_spread_constraints
            .map_or(usual.into(), |all| Vec::from_iter(all.into_iter().map(|own| own.0)));
        let spread = spread.into_iter().map(|constraint| match constraint.get("labelSelector") {
            Some(_) => constraint,
            None => merged(constraint, json!({"labelSelector": {"matchLabels": self.selector()}})),
        });
        let placement = json!({
            "topologySpreadConstraints": spread.collect::<Json>(),
            "tolerations": given.tolerations.map(|all| all.iter().map(toleration).collect::<Json>()),
            "nodeSelector": given.node_selector,
            "affinity": given.affinity,
            "priorityClassName": given.priority_class_name.filter(|name| !name.is_empty()),
        });
        json_patch::merge(pod, &placement);
    }
}
