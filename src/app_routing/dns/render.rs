//! The objects of one external-dns.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, View};

use super::spec::Filters;
use crate::api::non_empty;
use crate::app_routing::kinds;
use crate::app_routing::live::Deployment;
use crate::app_routing::manifest::{self, FQDN_ANNOTATION, Manifest, Rule, grant, label_value};
use crate::config::{AppRoutingSettings, Zone};
use crate::util::json::merged;
use crate::util::literal;
use data_encoding::HEXLOWER;

/// The kinds of the objects that one external-dns consists of.
pub const KINDS: [Kind; 7] = [
    kinds::ACCOUNT,
    kinds::CLUSTER_ROLE,
    kinds::CLUSTER_BINDING,
    kinds::ROLE,
    kinds::BINDING,
    kinds::CONFIG_MAP,
    kinds::DEPLOYMENT,
];

const READ: &[&str] = &["get", "watch", "list"];
const ALWAYS: [Rule; 2] =
    [Rule(&[""], &["endpoints", "pods", "services", "configmaps"], READ), Rule(&[""], &["nodes"], READ)];
const INGRESSES: Rule = Rule(&["extensions", "networking.k8s.io"], &["ingresses"], READ);
const GATEWAYS: Rule = Rule(&["gateway.networking.k8s.io"], &["gateways", "httproutes", "grpcroutes"], READ);
const NAMESPACES: Rule = Rule(&[""], &["namespaces"], READ);

pub fn rules() -> impl Iterator<Item = Rule> {
    ALWAYS.into_iter().chain([INGRESSES, GATEWAYS, NAMESPACES])
}

pub enum Identity<'a> {
    /// A managed identity, by its client id.
    Managed(&'a str),
    /// A workload identity, by the name of its ServiceAccount.
    Workload(&'a str),
}

pub struct Instance<'a> {
    pub key: Key,
    /// At least one zone. All have the same type and resource group.
    pub zones: Vec<Zone>,
    pub identity: Identity<'a>,
    pub tenant: &'a str,
    pub cloud: &'a str,
    pub location: &'a str,
    pub registry: &'a str,
    /// `--txt-owner-id`, by which external-dns recognizes its own records.
    pub owner_id: String,
    pub watches_ingresses: bool,
    /// The name of the ClusterRole that lets it list namespaces. It is set only if external-dns watches Gateways.
    pub listing: Option<String>,
    pub filters: Filters,
    /// Whether external-dns watches only its own namespace.
    pub is_confined: bool,
    pub settings: &'a AppRoutingSettings,
}

impl Instance<'_> {
    /// Sorts the zones by name. If the live Deployment has the same zones, its order is kept, so that its pod is not
    /// replaced.
    pub fn order_zones(&mut self, view: &View<'_>) {
        let live: Vec<_> =
            Deployment::at(view, &self.key).into_iter().flat_map(|live| live.values_of("--domain-filter=")).collect();
        let position = |zone: &Zone| live.iter().position(|name| *name == zone.name);
        let is_same = live.len() == self.zones.len() && self.zones.iter().all(|zone| position(zone).is_some());
        self.zones.sort_by_key(|zone| (position(zone).filter(|_| is_same), zone.name.clone()));
    }

    pub fn manifests(&self) -> Vec<Manifest> {
        let (key, mut all) = (&self.key, Vec::new());
        let labels = json!({"app.kubernetes.io/name": label_value(key.name())});
        let account = match self.identity {
            Identity::Workload(name) => key.sibling(name),
            Identity::Managed(_) => {
                all.push(Manifest::new(kinds::ACCOUNT, key.clone(), &labels, json!({})));
                key.clone()
            }
        };
        let rules = ALWAYS
            .into_iter()
            .chain(self.watches_ingresses.then_some(INGRESSES))
            .chain(self.listing.as_ref().map(|_| GATEWAYS));
        let role = if self.is_confined { key.clone() } else { Key::global(key.name()) };
        all.extend(grant(&role, &labels, rules.map(Rule::json).collect(), &account));
        all.extend(
            self.listing.iter().flat_map(|name| grant(&Key::global(name), &labels, vec![NAMESPACES.json()], &account)),
        );
        let config = self.azure_json();
        all.push(Manifest::new(kinds::CONFIG_MAP, key.clone(), &labels, json!({"data": {"azure.json": config}})));
        all.push(Manifest::new(
            kinds::DEPLOYMENT,
            key.clone(),
            &labels,
            json!({"spec": self.deployment(&config, &account)}),
        ));
        all
    }

    /// The config file, byte for byte as Go writes it. Its hash is a label of the pod, so any difference would replace
    /// the pod.
    fn azure_json(&self) -> String {
        let identity = match self.identity {
            Identity::Managed(id) => json!({"useManagedIdentityExtension": true, "userAssignedIdentityID": id}),
            Identity::Workload(_) => json!({"useWorkloadIdentityExtension": true}),
        };
        let (subscription, group) = self.zones.first().map(|zone| (&zone.subscription, &zone.group)).unzip();
        let mut config = json!({"cloud": self.cloud, "location": self.location, "resourceGroup": group, "subscriptionId": subscription, "tenantId": self.tenant});
        config = merged(config, identity);
        config.sort_all_objects();
        config.to_string().replace('<', r"\u003c").replace('>', r"\u003e").replace('&', r"\u0026")
    }

    fn deployment(&self, config: &str, account: &Key) -> Json {
        let digest = ring::digest::digest(&ring::digest::SHA256, config.as_bytes());
        let checksum = HEXLOWER.encode(&digest.as_ref()[..8]);
        let (selector, uses_workload) =
            (json!({"app": label_value(self.key.name())}), matches!(self.identity, Identity::Workload(_)));
        let labels =
            json!({"checksum/configmap": checksum, "azure.workload.identity/use": uses_workload.then_some("true")});
        let (amounts, image) = (json!({"cpu": "100m", "memory": "250Mi"}), self.settings.external_dns_image.as_deref());
        let container = json!({
            "name": "controller",
            "image": image.map_or_else(|| manifest::image(self.registry, "oss/v2/kubernetes/external-dns:v0.21.0"), String::from),
            "args": self.arguments(),
            "resources": {"requests": amounts, "limits": amounts},
            "livenessProbe": manifest::probe(7979, 3),
            "readinessProbe": manifest::probe(7979, 3),
            "securityContext": manifest::restricted_security_context(65532),
            "volumeMounts": [{"name": "azure-config", "mountPath": "/etc/kubernetes", "readOnly": true}],
        });
        let volume = json!({"name": "azure-config", "configMap": {"name": self.key.name()}});
        let template = json!({
            "metadata": {"labels": manifest::managed(merged(selector.clone(), labels)), "annotations": {FQDN_ANNOTATION: "true"}},
            "spec": manifest::with_node_placement(json!({"serviceAccountName": account.name(), "containers": [container], "volumes": [volume]})),
        });
        json!({"replicas": 1, "revisionHistoryLimit": 2, "selector": {"matchLabels": selector}, "template": template})
    }

    fn arguments(&self) -> Vec<String> {
        let (filters, mut all) = (&self.filters, Vec::new());
        let mut add = |flag: &str, value: &str| all.push(format!("--{flag}={}", literal(value)));
        add("provider", if self.zones.iter().any(|zone| zone.is_private) { "azure-private-dns" } else { "azure" });
        add("interval", &String::from(self.settings.dns_sync_interval));
        add("txt-owner-id", &self.owner_id);
        add("txt-wildcard-replacement", "approutingwildcard");
        for (flag, label) in
            [("gateway-label-filter", &filters.gateway_labels), ("label-filter", &filters.route_and_ingress_labels)]
        {
            non_empty(label).into_iter().for_each(|label| add(flag, &label.replace('=', "==")));
        }
        let sources = self.listing.iter().flat_map(|_| ["gateway-grpcroute", "gateway-httproute"]);
        sources.chain(self.watches_ingresses.then_some("ingress")).for_each(|source| add("source", source));
        self.zones.iter().for_each(|zone| add("domain-filter", &zone.name));
        let scopes = ["namespace"].into_iter().chain(self.listing.as_ref().map(|_| "gateway-namespace"));
        scopes.filter(|_| self.is_confined).for_each(|flag| add(flag, self.key.namespace()));
        for (flag, names) in
            [("ingress-class", &filters.ingress_classes), ("exclude-domains", &filters.excluded_domains)]
        {
            names.iter().flatten().for_each(|name| add(flag, name));
        }
        all
    }
}
