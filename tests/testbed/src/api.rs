//! A small, untyped, blocking client for the API server.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use reqwest::Method;
use reqwest::blocking::{Client, Response};
use serde_json::{Value, json};

/// Identifies an object, or a collection if the name is empty.
#[derive(Clone, Debug)]
pub struct Ref {
    api_version: String,
    kind: String,
    namespace: String,
    name: String,
}

impl Ref {
    /// The kind's group is looked up; pass `example.com/v1/Widget` for one that the testbed does not know.
    pub fn new(kind: &str, namespace: &str, name: &str) -> Self {
        let (api_version, kind) = kind.rsplit_once('/').unwrap_or_else(|| {
            let api_version = match kind {
                "GatewayClass" | "Gateway" | "HTTPRoute" | "ListenerSet" | "BackendTLSPolicy" => {
                    "gateway.networking.k8s.io/v1"
                }
                "GRPCRoute" | "TCPRoute" | "TLSRoute" | "UDPRoute" => "gateway.networking.k8s.io/v1",
                "Ingress" | "IngressClass" => "networking.k8s.io/v1",
                "ReferenceGrant" => "gateway.networking.k8s.io/v1beta1",
                "GatewayProxy" | "PluginConfig" | "Consumer" => "apisix.apache.org/v1alpha1",
                "BackendTrafficPolicy" | "HTTPRoutePolicy" | "L4RoutePolicy" => "apisix.apache.org/v1alpha1",
                _ if kind.starts_with("Apisix") => "apisix.apache.org/v2",
                "DataPlane" | "Explanation" | "RoutePolicy" => "troupe.dev/v1alpha1",
                "OperatorConfig" => "troupe.dev/v1",
                "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet" => "apps/v1",
                "Job" | "CronJob" => "batch/v1",
                "NginxIngressController" | "DefaultDomainCertificate" => "approuting.kubernetes.azure.com/v1alpha1",
                "ExternalDNS" | "ClusterExternalDNS" => "approuting.kubernetes.azure.com/v1alpha1",
                "SecretProviderClass" => "secrets-store.csi.x-k8s.io/v1",
                "IngressBackend" => "policy.openservicemesh.io/v1alpha1",
                "MeshConfig" => "config.openservicemesh.io/v1alpha2",
                "HorizontalPodAutoscaler" => "autoscaling/v1",
                "PodDisruptionBudget" => "policy/v1",
                "AuthProxyWorkload" => "cloudsql.cloud.google.com/v1",
                _ if kind.starts_with("Validating") || kind.starts_with("Mutating") => {
                    "admissionregistration.k8s.io/v1"
                }
                "EndpointSlice" => "discovery.k8s.io/v1",
                "Lease" => "coordination.k8s.io/v1",
                "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
                "ClusterRole" | "ClusterRoleBinding" | "Role" | "RoleBinding" => "rbac.authorization.k8s.io/v1",
                _ => "v1",
            };
            (api_version, kind)
        });
        Self { api_version: api_version.into(), kind: kind.into(), namespace: namespace.into(), name: name.into() }
    }

    pub fn of(object: &Value) -> Self {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap_or_default();
        let kind = format!("{}/{}", text("/apiVersion"), text("/kind"));
        Self::new(&kind, text("/metadata/namespace"), text("/metadata/name"))
    }

    /// Returns `body` with this object's apiVersion, kind, name and namespace.
    pub fn manifest(&self, mut body: Value) -> Value {
        (body["apiVersion"], body["kind"]) = (self.api_version.clone().into(), self.kind.clone().into());
        body["metadata"]["name"] = self.name.clone().into();
        if !self.namespace.is_empty() {
            body["metadata"]["namespace"] = self.namespace.clone().into();
        }
        body
    }

    pub fn collection(&self) -> String {
        let root = if self.api_version.contains('/') { "apis" } else { "api" };
        let scope = if self.namespace.is_empty() { String::new() } else { format!("/namespaces/{}", self.namespace) };
        format!("/{root}/{}{scope}/{}", self.api_version, plural(&self.kind))
    }

    pub fn path(&self) -> String {
        if self.name.is_empty() { self.collection() } else { format!("{}/{}", self.collection(), self.name) }
    }
}

pub(crate) fn plural(kind: &str) -> String {
    match kind.strip_suffix('y').filter(|stem| !stem.ends_with('a')) {
        Some(stem) => stem.to_lowercase() + "ies",
        None => kind.to_lowercase() + if kind.ends_with(['s', 'S']) { "es" } else { "s" },
    }
}

/// The objects in a YAML stream.
pub fn documents(yaml: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(yaml)?)
}

/// Formats a condition in `holder.conditions` as `True Reason`, or as `absent` if there is none.
pub fn condition(holder: &Value, kind: &str) -> String {
    let found = holder["conditions"].as_array().into_iter().flatten().find(|condition| condition["type"] == kind);
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    found.map_or("absent".into(), |found| format!("{} {}", text(&found["status"]), text(&found["reason"])))
}

#[derive(Clone)]
pub struct Api {
    client: Client,
    url: String,
    token: String,
}

impl Api {
    pub(crate) fn new(url: String, certificate: &str, token: String) -> Result<Self> {
        crate::net::install_crypto();
        let root = reqwest::Certificate::from_pem(certificate.as_bytes())?;
        let client = Client::builder().no_proxy().tls_certs_only([root]).timeout(Duration::from_secs(900)).build()?;
        Ok(Self { client, url, token })
    }

    /// Connects through a `kubectl proxy` that listens on this Unix socket.
    pub fn over_socket(socket: &Path) -> Result<Self> {
        crate::net::install_crypto();
        let client =
            Client::builder().no_proxy().tls_certs_only([]).unix_socket(socket).timeout(Duration::from_secs(60));
        Ok(Self { client: client.build()?, url: "http://localhost".into(), token: String::new() })
    }

    pub fn with_token(&self, token: &str) -> Self {
        Self { token: token.into(), ..self.clone() }
    }

    pub fn send(&self, method: Method, path: &str, content_type: &str, body: Option<&Value>) -> Result<Response> {
        let mut request = self.client.request(method.clone(), format!("{}{path}", self.url));
        if !self.token.is_empty() {
            request = request.bearer_auth(&self.token);
        }
        let body = body.map(Value::to_string).unwrap_or_default();
        let response = request.header("content-type", content_type).body(body).send()?;
        let status = response.status();
        ensure!(status.is_success(), "{method} {path}: {status}: {}", response.text()?);
        Ok(response)
    }

    pub fn read(&self, path: &str) -> Result<Response> {
        self.send(Method::GET, path, "application/json", None)
    }

    /// The resources that aggregated discovery lists, as `plural.group`, which is how their CRDs are named.
    pub(crate) fn discovered_resources(&self) -> Result<BTreeSet<String>> {
        const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";
        let request = self.client.get(format!("{}/apis", self.url)).bearer_auth(&self.token);
        let groups: Value = request.header("accept", AGGREGATED).send()?.error_for_status()?.json()?;
        let mut names = BTreeSet::new();
        for group in groups["items"].as_array().into_iter().flatten() {
            let versions = group["versions"].as_array().into_iter().flatten();
            for resource in versions.filter_map(|version| version["resources"].as_array()).flatten() {
                let parts = [&resource["resource"], &group["metadata"]["name"]];
                names.insert(parts.map(|part| part.as_str().unwrap_or_default()).join("."));
            }
        }
        Ok(names)
    }

    pub fn get(&self, object: &Ref) -> Result<Value> {
        Ok(self.read(&object.path())?.json()?)
    }

    pub fn list(&self, kind: &str, namespace: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(&Ref::new(kind, namespace, ""))?["items"].take())?)
    }

    pub fn exists(&self, object: &Ref) -> Result<bool> {
        let path = format!("{}?fieldSelector=metadata.name={}", object.collection(), object.name);
        Ok(self.read(&path)?.json::<Value>()?["items"][0].is_object())
    }

    pub fn create(&self, manifest: &Value) -> Result<Value> {
        Ok(self.send(Method::POST, &Ref::of(manifest).collection(), "application/json", Some(manifest))?.json()?)
    }

    /// Creates an object as a dry run, and returns it as admission changed it.
    pub fn admitted(&self, manifest: &Value) -> Result<Value> {
        let path = format!("{}?dryRun=All", Ref::of(manifest).collection());
        Ok(self.send(Method::POST, &path, "application/json", Some(manifest))?.json()?)
    }

    /// Creates an object as a dry run, and returns `ok` or the error.
    pub fn try_create(&self, manifest: &Value) -> String {
        self.admitted(manifest).map_or_else(|error| error.to_string(), |_| "ok".into())
    }

    /// Applies an object as a dry run. Returns the error, or else each warning on a line and then `ok`.
    pub fn try_apply(&self, manifest: &Value) -> String {
        let path = format!("{}?fieldManager=testbed&force=true&dryRun=All", Ref::of(manifest).path());
        let response = match self.send(Method::PATCH, &path, "application/apply-patch+yaml", Some(manifest)) {
            Ok(response) => response,
            Err(refusal) => return refusal.to_string(),
        };
        let warnings = response.headers().get_all("warning").iter();
        warnings.map(|warning| format!("{}\n", String::from_utf8_lossy(warning.as_bytes()))).collect::<String>() + "ok"
    }

    /// Requests a service account's token, which is bound to `pod` if one is given.
    pub fn token(&self, namespace: &str, account: &str, pod: Option<&str>) -> Result<String> {
        let bound = pod.map(|name| json!({"apiVersion": "v1", "kind": "Pod", "name": name}));
        let (path, request) = (
            Ref::new("ServiceAccount", namespace, account).path() + "/token",
            json!({"spec": {"boundObjectRef": bound}}),
        );
        let issued: Value = self.send(Method::POST, &path, "application/json", Some(&request))?.json()?;
        Ok(issued["status"]["token"].as_str().context("no token")?.into())
    }

    /// Server-side apply, forced.
    pub fn apply(&self, manifest: &Value) -> Result<Value> {
        let path = format!("{}?fieldManager=testbed&force=true", Ref::of(manifest).path());
        Ok(self.send(Method::PATCH, &path, "application/apply-patch+yaml", Some(manifest))?.json()?)
    }

    pub fn patch(&self, object: &Ref, merge: &Value) -> Result<Value> {
        Ok(self.send(Method::PATCH, &object.path(), "application/merge-patch+json", Some(merge))?.json()?)
    }

    pub fn patch_status(&self, object: &Ref, operations: &Value) -> Result<()> {
        self.send(Method::PATCH, &(object.path() + "/status"), "application/json-patch+json", Some(operations))
            .map(drop)
    }

    /// Deletes an object without waiting for its finalizers.
    pub fn force_delete(&self, object: &Ref) -> Result<()> {
        self.delete(object)?;
        // The patch fails if the object had no finalizers, and is already gone.
        _ = self.patch(object, &json!({"metadata": {"finalizers": null}}));
        Ok(())
    }

    pub fn delete(&self, object: &Ref) -> Result<()> {
        self.send(Method::DELETE, &object.path(), "application/json", None)?.bytes().map(drop).context("cut short")
    }

    /// The Events about objects called `name`, as `Reason xCount: message`, sorted.
    pub fn events(&self, namespace: &str, name: &str) -> Result<Vec<String>> {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let events = self.list("Event", namespace)?.into_iter().filter(|event| event["involvedObject"]["name"] == name);
        let lines =
            events.map(|event| format!("{} x{}: {}", text(&event["reason"]), event["count"], text(&event["message"])));
        let mut lines: Vec<_> = lines.collect();
        lines.sort();
        Ok(lines)
    }
}
