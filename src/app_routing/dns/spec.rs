//! ExternalDNS and ClusterExternalDNS. Doc comments here become the CRDs' descriptions.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::{Kind, Resource};

use crate::api::Condition;
use crate::app_routing::schema::{DnsName, Managed, VERSION};
use crate::config::AppRoutingSettings;

pub trait Dns: Resource {
    const RECONCILER: &str;

    fn is_on(settings: &AppRoutingSettings) -> bool;

    fn spec(&self) -> &Spec;

    /// The namespace in which external-dns runs. `None` for an ExternalDNS, which runs in its own namespace.
    fn namespace(&self) -> Option<&str>;
}

#[derive(PartialEq, Deserialize)]
pub struct Local {
    spec: Spec,
}

impl Resource for Local {
    const KIND: Kind = Kind::namespaced(VERSION, "ExternalDNS", "externaldnses");
    const FROZEN_BY_PAUSE: bool = true;
}

impl Dns for Local {
    const RECONCILER: &str = "externaldns";

    fn is_on(settings: &AppRoutingSettings) -> bool {
        settings.enable_workload_identity
    }

    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn namespace(&self) -> Option<&str> {
        None
    }
}

#[derive(PartialEq, Deserialize)]
pub struct ClusterWide {
    spec: ClusterSpec,
}

impl Resource for ClusterWide {
    const KIND: Kind = Kind::global(VERSION, "ClusterExternalDNS", "clusterexternaldnses");
    const FROZEN_BY_PAUSE: bool = true;
}

impl Dns for ClusterWide {
    const RECONCILER: &str = "clusterexternaldns";

    fn is_on(settings: &AppRoutingSettings) -> bool {
        settings.enable_workload_identity || settings.enable_default_domain
    }

    fn spec(&self) -> &Spec {
        &self.spec.common
    }

    fn namespace(&self) -> Option<&str> {
        Some(&self.spec.resource_namespace)
    }
}

/// Which hosts go into which zones, and who may write there.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "approuting.kubernetes.azure.com",
    version = "v1alpha1",
    kind = "ClusterExternalDNS",
    root = "WholeCluster"
)]
#[kube(
    plural = "clusterexternaldnses",
    shortname = "cedns",
    status = "Status",
    doc = "An external-dns for hosts in all namespaces."
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// Where external-dns runs.
    #[schemars(extend("default" = "app-routing-system"))]
    resource_namespace: DnsName,
    #[serde(flatten)]
    common: Spec,
}

/// Which hosts go into which zones, and who may write there.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(
    group = "approuting.kubernetes.azure.com",
    version = "v1alpha1",
    kind = "ExternalDNS",
    root = "WholeLocal",
    namespaced
)]
#[kube(
    plural = "externaldnses",
    shortname = "edns",
    status = "Status",
    doc = "An external-dns for hosts in this namespace."
)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    /// Its objects are called this, with `-external-dns`.
    pub resource_name: DnsName,
    /// By default the operator's.
    pub tenant_id: Option<Uuid>,
    /// Azure's ids of the zones.
    #[serde(rename = "dnsZoneResourceIDs")]
    #[schemars(length(min = 1, max = 7), extend("x-kubernetes-list-type" = "set", "x-kubernetes-validations" = [
        {"rule": "self.all(id, id.split('/')[2] == self[0].split('/')[2])", "message": "the zones must have the same subscription ID"},
        {"rule": "self.all(id, id.split('/')[4] == self[0].split('/')[4])", "message": "the zones must have the same resource group"},
        {"rule": "self.all(id, id.split('/')[7] == self[0].split('/')[7])", "message": "the zones must be of the same resource type"},
    ]))]
    pub zones: Vec<String>,
    /// `ingress`, `gateway` or both.
    #[schemars(length(min = 1, max = 2), extend("x-kubernetes-list-type" = "set", "x-kubernetes-validations" = [
        {"rule": "self.all(kind, kind.matches('(?i)(gateway|ingress)'))", "message": "each must be 'gateway' or 'ingress'"},
    ]))]
    pub resource_types: Vec<String>,
    pub identity: Identity,
    pub filters: Option<Filters>,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Uuid(
    #[schemars(pattern("[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}"), extend("format" = "uuid"))]
    pub String,
);

/// Who external-dns is to Azure.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(extend("x-kubernetes-validations" = [
    {"rule": "self.type != 'workloadIdentity' || has(self.serviceAccount)", "message": "a workloadIdentity needs a serviceAccount"},
    {"rule": "self.type != 'managedIdentity' || has(self.clientID)", "message": "a managedIdentity needs a clientID"},
]))]
pub struct Identity {
    #[schemars(extend("enum" = ["workloadIdentity", "managedIdentity"], "default" = "workloadIdentity"))]
    pub r#type: Option<String>,
    /// One where external-dns runs, with the annotation `azure.workload.identity/client-id`.
    pub service_account: Option<DnsName>,
    #[serde(rename = "clientID")]
    pub client_id: Option<Uuid>,
}

/// By default every host in the zones counts.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Filters {
    /// One label, as `NAME=VALUE`.
    #[schemars(pattern("^[^=]+=[^=]+$"))]
    pub gateway_labels: Option<String>,
    /// One label, as `NAME=VALUE`.
    #[schemars(pattern("^[^=]+=[^=]+$"))]
    pub route_and_ingress_labels: Option<String>,
    /// The only classes whose Ingresses count.
    pub ingress_classes: Option<Vec<DnsName>>,
    /// Domains to leave out, such as a private zone below one of these.
    pub excluded_domains: Option<Vec<DnsName>>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// `Accepted`: its objects are as the spec says. `Available`: external-dns is running.
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Option<Vec<Condition>>,
    #[serde(rename = "externalDNSReadyReplicas")]
    ready: i32,
    #[serde(rename = "externalDNSUnavailableReplicas")]
    unavailable: i32,
    /// Not used.
    #[schemars(range(max = 5))]
    collision_count: Option<i32>,
    managed_resource_refs: Option<Vec<Managed>>,
}
