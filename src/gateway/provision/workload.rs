//! Builds a managed proxy's Deployment, HorizontalPodAutoscaler and PodDisruptionBudget.
//!
//! Any change to the pod template restarts every proxy on the next upgrade, so a new setting must leave the template
//! unchanged until somebody sets it. A test compares the template with a golden file.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Ownership, View};

use super::live::{Budget, Deployment};
use super::proxy::{Proxy, protocol};
use super::secret::AdminSecret;
use crate::api::core::Service;
use crate::api::kinds::{AUTOSCALER, BUDGET, DEPLOYMENT};
use crate::api::manifest::{Manifest, as_stored, toleration};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{
    ADMIN_PORT, FINISH_SECONDS, METRICS_PORT, MOUNT_PATH, ManagedProxy, PROBES_PORT, ProxyContainer, XdsServer,
    port_name,
};
use crate::gateway::resolve::data_plane::settings;
use crate::util::json::merged;

/// Two replicas keep the Gateway serving when one pod is lost.
const DEFAULT_REPLICAS: u16 = 2;
/// The annotation that holds the proxy's startup configuration. It is part of the pod template, so each pod keeps the
/// configuration that it was created with.
const CONFIG_ANNOTATION: &str = "troupe.dev/config";

impl Proxy<'_> {
    /// Returns the engine's part of the pod template.
    pub(super) fn container(
        &self,
        view: &View<'_>,
        keys_fingerprint: &str,
        xds_server: Option<&XdsServer>,
    ) -> ProxyContainer {
        // The API server's own Service has an address of the cluster's first family.
        let first_family = view.get::<Service>(&Key::new("default", "kubernetes")).and_then(|it| it.cluster_ip());
        self.data_plane.engine.pod(&ManagedProxy {
            data_plane: &self.data_plane.key,
            secret: self.key.name(),
            keys_fingerprint,
            xds_server,
            has_ipv6: self.spec.is_dual_stack() || first_family.is_some_and(|address| address.is_ipv6()),
            sockets: &self.sockets,
            trusted_proxies: self.spec.trusted(),
            settings: &settings::translate(&self.spec),
            metrics: self.has_metrics(),
            drain_seconds: self.spec.drain(),
        })
    }

    pub(super) fn pinned_image<'a>(&self, view: &View<'a>) -> Option<&'a str> {
        self.managed.engine.configured_image(&GatewaySettings::of(view).proxy_images)
    }

    pub(super) fn workload(
        &self,
        view: &View<'_>,
        secret: &AdminSecret,
        xds_server: Option<&XdsServer>,
    ) -> Vec<Manifest> {
        let (live, container_spec) =
            (Deployment::at(view, &self.key), self.container(view, &secret.fingerprint(), xds_server));
        let image = self.pinned_image(view).unwrap_or(container_spec.default_image);
        let default_replicas = match (&self.spec.autoscaling, live) {
            // troupe keeps applying `replicas` until the autoscaler takes the field over, because dropping it earlier
            // would reset it to 1. The count is at least 1, because an autoscaler ignores a Deployment at 0.
            (Some(_), _) => live.and_then(|live| live.applied_replicas).map(|applied| applied.max(1)),
            (None, Some(live)) if live.is_scaled_by_others => None,
            (None, _) => Some(DEFAULT_REPLICAS.into()),
        };
        let selector = json!({"matchLabels": self.selector()});
        let spec = json!({
            "replicas": self.spec.replicas.map(u64::from).or(default_replicas),
            "selector": selector,
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxUnavailable": 0, "maxSurge": "25%"}},
            "revisionHistoryLimit": 2,
            "template": self.template(container_spec, image, secret),
        });
        let mut deployment = self.object(DEPLOYMENT, &self.key, json!({"spec": spec}));
        self.add_placement(&mut deployment.json["spec"]["template"]["spec"]);

        let autoscaler = self.spec.autoscaling.iter().map(|autoscaling| {
            let spec = json!({
                "scaleTargetRef": {"apiVersion": DEPLOYMENT.api_version(), "kind": DEPLOYMENT.name(), "name": self.key.name()},
                "minReplicas": autoscaling.min_replicas.unwrap_or(DEFAULT_REPLICAS.min(autoscaling.max_replicas)),
                "maxReplicas": autoscaling.max_replicas,
                "targetCPUUtilizationPercentage": autoscaling.target_cpu_percent.unwrap_or(80),
            });
            self.object(AUTOSCALER, &self.key, json!({"spec": spec}))
        });
        let budget = self.spec.disruption_budget.as_ref().map_or(json!({"maxUnavailable": 1}), |budget| json!(budget));
        let budget = merged(json!({"selector": selector, "unhealthyPodEvictionPolicy": "AlwaysAllow"}), budget);
        let budget = self.object(BUDGET, &self.key, json!({"spec": budget}));
        // The default budget is skipped if another one selects the pods, because two budgets block every eviction. It
        // is also skipped if its name is taken, so that it never stops the proxy from being created.
        let needs_budget = self.spec.disruption_budget.is_some()
            || budget.ownership(view) != Ownership::Foreign && !Budget::another_selects(view, self);
        [deployment].into_iter().chain(autoscaler).chain(needs_budget.then_some(budget)).collect()
    }

    fn template(&self, container_spec: ProxyContainer, image: &str, secret: &AdminSecret) -> Json {
        let ProxyContainer { name, user, probes: [liveness_path, readiness_path], config, container, .. } =
            container_spec;
        let (has_metrics, has_admin_api) = (self.has_metrics(), self.data_plane.engine.xds().is_none());
        let built_in = [
            has_admin_api.then_some(("admin", ADMIN_PORT)),
            Some(("probes", PROBES_PORT)),
            has_metrics.then_some(("metrics", METRICS_PORT)),
        ];
        let built_in = built_in.into_iter().flatten().map(|(name, port)| (name.to_owned(), (port, false)));
        let ports = self.sockets.keys().map(|socket| (port_name(*socket), *socket)).chain(built_in);
        let ports =
            ports.map(|(name, socket)| json!({"name": name, "containerPort": socket.0, "protocol": protocol(socket)}));
        let probe = |path, period: u32, failures: u32| json!({"httpGet": {"path": path, "port": "probes"}, "periodSeconds": period, "timeoutSeconds": 5, "failureThreshold": failures});
        let default_resources = json!({"requests": {"cpu": "100m", "memory": "128Mi"}});
        let base = json!({
            "name": name,
            "image": image,
            "ports": ports.collect::<Json>(),
            "resources": self.spec.resources.as_ref().map_or(default_resources, as_stored),
            "readinessProbe": probe(readiness_path, 1, 5),
            "livenessProbe": probe(liveness_path, 10, 6),
            "securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}},
            "terminationMessagePolicy": "FallbackToLogsOnError",
            "volumeMounts": [{"name": "troupe", "mountPath": MOUNT_PATH, "readOnly": true}],
        });
        let config_file = json!({"path": "config.yaml", "fieldRef": {"apiVersion": "v1", "fieldPath": format!("metadata.annotations['{CONFIG_ANNOTATION}']")}});
        let sources = json!([{"secret": {"name": self.key.name()}}, {"downwardAPI": {"items": [config_file]}}]);
        let mut annotations = json!({CONFIG_ANNOTATION: config.to_string(), "troupe.dev/keys": secret.fingerprint()});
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
                    // This lets the proxy bind a listener's port below 1024 without a capability.
                    "sysctls": [{"name": "net.ipv4.ip_unprivileged_port_start", "value": "0"}],
                },
                "containers": [merged(base, container)],
                "volumes": [{"name": "troupe", "projected": {"sources": sources}}],
            },
        })
    }

    /// Adds the scheduling settings to a pod spec. They are added after empty values have been pruned from the
    /// manifest, because an empty selector here means "everything" and must be kept.
    fn add_placement(&self, pod: &mut Json) {
        let settings = self.spec.placement.clone().unwrap_or_default();
        let default_spread = ["kubernetes.io/hostname", "topology.kubernetes.io/zone"]
            .map(|key| json!({"topologyKey": key, "maxSkew": 1, "whenUnsatisfiable": "ScheduleAnyway"}));
        let spread = settings
            .topology_spread_constraints
            .map_or(default_spread.into(), |all| Vec::from_iter(all.into_iter().map(|constraint| constraint.0)));
        let spread = spread.into_iter().map(|constraint| match constraint.get("labelSelector") {
            Some(_) => constraint,
            None => merged(constraint, json!({"labelSelector": {"matchLabels": self.selector()}})),
        });
        let placement = json!({
            "topologySpreadConstraints": spread.collect::<Json>(),
            "tolerations": settings.tolerations.map(|all| all.iter().map(toleration).collect::<Json>()),
            "nodeSelector": settings.node_selector,
            "affinity": settings.affinity,
            "priorityClassName": settings.priority_class_name.filter(|name| !name.is_empty()),
        });
        json_patch::merge(pod, &placement);
    }
}
