//! Ingress and IngressClass.

use std::collections::BTreeSet;

use serde::Deserialize;
use troupe_actors::{Index, Key, Kind, Object, Resource};

use super::annotations::Annotated;
use super::core::Published;
use super::nullable;

const V1: &str = "networking.k8s.io/v1";

#[derive(PartialEq, Deserialize)]
pub struct IngressClass {
    metadata: Annotated,
    #[serde(default)]
    pub spec: IngressClassSpec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressClassSpec {
    pub controller: Box<str>,
    pub parameters: Option<Parameters>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Parameters {
    #[serde(default)]
    pub api_group: Box<str>,
    pub kind: Box<str>,
    pub name: Box<str>,
    namespace: Option<Box<str>>,
}

impl Resource for IngressClass {
    const KIND: Kind = Kind::global(V1, "IngressClass", "ingressclasses");
    const FROZEN_BY_PAUSE: bool = true;
}

impl IngressClass {
    /// Indexes the default IngressClasses under [`Self::default_term`].
    pub const DEFAULTS: Index<Object<Self>> = Index::new("default", |class| {
        let marked = class.metadata.annotations.get("ingressclass.kubernetes.io/is-default-class");
        marked.filter(|value| *value == "true").map(|_| Self::default_term()).into_iter().collect()
    });

    pub fn default_term() -> Key {
        Key::global("default")
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.metadata.annotations.get(name).map(String::as_str)
    }

    pub fn parameters_namespace(&self) -> &str {
        let annotated = self.metadata.annotations.get("apisix.apache.org/parameters-namespace").map(String::as_str);
        annotated.or_else(|| self.spec.parameters.as_ref()?.namespace.as_deref()).unwrap_or("default")
    }
}

#[derive(PartialEq, Deserialize)]
pub struct Ingress {
    pub metadata: Annotated,
    #[serde(default)]
    pub spec: IngressSpec,
    #[serde(default, deserialize_with = "nullable")]
    pub status: Published,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressSpec {
    pub ingress_class_name: Option<Box<str>>,
    pub default_backend: Option<IngressBackend>,
    pub tls: Box<[IngressTls]>,
    pub rules: Box<[IngressRule]>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct IngressTls {
    pub hosts: Box<[Box<str>]>,
    pub secret_name: Box<str>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressRule {
    host: Box<str>,
    pub http: IngressPaths,
}

impl IngressRule {
    pub fn host(&self) -> Option<&str> {
        Some(&*self.host).filter(|host| !host.is_empty())
    }
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct IngressPaths {
    pub paths: Box<[HttpPath]>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HttpPath {
    pub path: Box<str>,
    pub path_type: Box<str>,
    pub backend: IngressBackend,
}

/// An Ingress's backend. `service` is absent for a `resource` backend.
#[derive(Default, PartialEq, Deserialize)]
pub struct IngressBackend {
    pub service: Option<ServiceBackend>,
}

#[derive(Clone, PartialEq, Deserialize)]
pub struct ServiceBackend {
    pub name: Box<str>,
    #[serde(default)]
    pub port: ServiceBackendPort,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct ServiceBackendPort {
    pub name: Box<str>,
    pub number: u16,
}

impl Resource for Ingress {
    const KIND: Kind = Kind::namespaced(V1, "Ingress", "ingresses");
    const FROZEN_BY_PAUSE: bool = true;
}

impl Ingress {
    /// An Ingress that names no class is under the empty name.
    pub const BY_CLASS: Index<Object<Self>> =
        Index::new("class", |ingress| vec![Key::global(ingress.class().unwrap_or_default())]);

    pub const BY_BACKEND: Index<Object<Self>> = Index::new("backend", |ingress| {
        let paths = ingress.spec.rules.iter().flat_map(|rule| &rule.http.paths).map(|path| &path.backend);
        let services = paths.chain(&ingress.spec.default_backend).filter_map(|backend| backend.service.as_ref());
        services.map(|service| ingress.key.sibling(&service.name)).collect()
    });

    /// Each path, with the host of its rule, which is empty for none.
    pub fn paths(&self) -> impl Iterator<Item = (&str, &HttpPath)> {
        self.spec.rules.iter().flat_map(|rule| rule.http.paths.iter().map(|path| (&*rule.host, path)))
    }

    /// The hosts of its rules, which are empty for none.
    pub fn hosts(&self) -> BTreeSet<&str> {
        self.spec.rules.iter().map(|rule| &*rule.host).collect()
    }

    pub fn class(&self) -> Option<&str> {
        let legacy = || self.metadata.annotations.get("kubernetes.io/ingress.class").map(String::as_str);
        self.spec.ingress_class_name.as_deref().or_else(legacy)
    }
}
