//! Parts that the module's manifests share. Pod templates must equal aks-app-routing-operator's in every value and in
//! list order, or taking over from it would replace the pods.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Plan};

use super::kinds;
pub use crate::api::manifest::{Manifest, label_value};
use crate::config::AppRoutingSettings;
use crate::module::rbac::Permission;
use crate::util::json::merged;

/// aks-app-routing-operator's field manager. Under any other, troupe could not remove the fields that it applied.
pub const MANAGER: &str = "aks-app-routing-operator";

pub const FQDN_ANNOTATION: &str = "kubernetes.azure.com/set-kube-service-host-fqdn";
pub const NO_SIDECAR: (&str, &str) = ("openservicemesh.io/sidecar-injection", "disabled");

impl Manifest {
    /// A manifest with `labels`, and with the labels that mark all of the module's objects.
    pub fn new(kind: Kind, key: Key, labels: &Json, body: Json) -> Self {
        let mut manifest = Self::bare(kind, key, body);
        manifest.json["metadata"]["labels"] = managed(labels.clone());
        manifest
    }
}

pub fn managed(mut labels: Json) -> Json {
    (labels[crate::module::ensure::MANAGED_BY], labels["kubernetes.azure.com/managedby"]) =
        (MANAGER.into(), "aks".into());
    labels
}

pub fn namespace(settings: &AppRoutingSettings) -> Json {
    let labels = if settings.disable_osm { json!({}) } else { json!({"openservicemesh.io/monitored-by": "osm"}) };
    Manifest::bare(kinds::NAMESPACE, Key::global(&settings.namespace), json!({"metadata": {"labels": labels}})).json
}

/// Applies the module's namespace. Call this before applying anything in it.
pub fn share_namespace(settings: &AppRoutingSettings, plan: &mut Plan) {
    if *settings.namespace != *"kube-system" {
        plan.share(namespace(settings));
    }
}

pub fn image(registry: &str, path: &str) -> String {
    let mut image = format!("{registry}/{path}");
    while image.contains("//") {
        image = image.replace("//", "/");
    }
    image
}

/// Adds the scheduling rules that prefer AKS's system nodes to a pod's spec.
pub fn with_node_placement(spec: Json) -> Json {
    let preferred = json!([{"key": "kubernetes.azure.com/mode", "operator": "In", "values": ["system"]}]);
    let required = json!([
        {"key": "kubernetes.azure.com/cluster", "operator": "Exists"},
        {"key": "type", "operator": "NotIn", "values": ["virtual-kubelet"]},
        {"key": "kubernetes.io/os", "operator": "In", "values": ["linux"]},
        {"key": "kubernetes.azure.com/hostedvm", "operator": "NotIn", "values": ["true"]},
    ]);
    let placement = json!({
        "priorityClassName": "system-cluster-critical",
        "tolerations": [{"key": "CriticalAddonsOnly", "operator": "Exists"}],
        "affinity": {"nodeAffinity": {
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": {"matchExpressions": preferred}}],
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": required}]},
        }},
    });
    merged(placement, spec)
}

pub fn probe(port: u16, failures: u8) -> Json {
    json!({
        "httpGet": {"path": "/healthz", "port": port, "scheme": "HTTP"}, "initialDelaySeconds": 10, "periodSeconds": 5,
        "timeoutSeconds": 1, "successThreshold": 1, "failureThreshold": failures,
    })
}

pub fn restricted_security_context(user: u16) -> Json {
    json!({
        "runAsNonRoot": true, "runAsUser": user, "runAsGroup": user, "privileged": false, "allowPrivilegeEscalation": false,
        "readOnlyRootFilesystem": true, "capabilities": {"drop": ["ALL"]},
    })
}

/// An RBAC rule: API groups, resources and verbs.
#[derive(Clone, Copy)]
pub struct Rule(pub &'static [&'static str], pub &'static [&'static str], pub &'static [&'static str]);

impl Rule {
    pub fn json(self) -> Json {
        json!({"apiGroups": self.0, "resources": self.1, "verbs": self.2})
    }

    pub fn permissions(self) -> impl Iterator<Item = Permission> {
        self.0.iter().flat_map(move |group| self.1.iter().map(move |resource| Permission::on(group, resource, self.2)))
    }
}

/// A Role and its binding to `account`, or a ClusterRole and its binding if `key` has no namespace.
pub fn grant(key: &Key, labels: &Json, rules: Vec<Json>, account: &Key) -> [Manifest; 2] {
    let (role, binding) = if key.namespace().is_empty() {
        (kinds::CLUSTER_ROLE, kinds::CLUSTER_BINDING)
    } else {
        (kinds::ROLE, kinds::BINDING)
    };
    let bound = json!({
        "roleRef": {"apiGroup": role.group(), "kind": role.name(), "name": key.name()},
        "subjects": [{"kind": "ServiceAccount", "namespace": account.namespace(), "name": account.name()}],
    });
    [
        Manifest::new(role, key.clone(), labels, json!({"rules": rules})),
        Manifest::new(binding, key.clone(), labels, bound),
    ]
}
