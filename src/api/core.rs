//! Kubernetes' built-in kinds.

use std::collections::BTreeMap;

use k8s_openapi::ByteString;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use serde::Deserialize;
use troupe_actors::{Cache, Index, Kind, Object, Resource};

use super::nullable;
use super::selector::Labels;
use crate::api::kinds;

#[derive(PartialEq, Deserialize)]
pub struct Namespace {
    pub metadata: Labelled,
}

#[derive(PartialEq, Deserialize)]
pub struct Labelled {
    #[serde(default)]
    pub labels: Labels,
}

impl Resource for Namespace {
    const KIND: Kind = kinds::NAMESPACE;
}

/// A Pod's labels, by which an ApisixUpstream's subsets select endpoints.
#[derive(PartialEq, Deserialize)]
pub struct PodLabels {
    pub metadata: Labelled,
}

impl Resource for PodLabels {
    const KIND: Kind = kinds::POD;
    const CACHE: Cache = Cache::Metadata;
    const OPTIONAL: bool = true;
}

#[derive(PartialEq, Deserialize)]
pub struct Secret {
    #[serde(default, deserialize_with = "nullable")]
    data: BTreeMap<String, ByteString>,
}

impl Resource for Secret {
    const KIND: Kind = kinds::SECRET;
    const CACHE: Cache = Cache::OnDemand;
}

impl Secret {
    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.data.keys().map(String::as_str)
    }

    pub fn bytes(&self, key: &str) -> Option<&[u8]> {
        self.data.get(key).map(|bytes| &*bytes.0)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        std::str::from_utf8(self.bytes(key)?).ok()
    }
}

#[derive(PartialEq, Deserialize)]
pub struct ConfigMap {
    #[serde(default, deserialize_with = "nullable")]
    pub data: BTreeMap<String, String>,
}

impl Resource for ConfigMap {
    const KIND: Kind = kinds::CONFIG_MAP;
    const CACHE: Cache = Cache::OnDemand;
}

/// The status of a Service or an Ingress.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Published {
    load_balancer: LoadBalancer,
}

#[derive(Default, PartialEq, Deserialize)]
struct LoadBalancer {
    #[serde(default, deserialize_with = "nullable")]
    ingress: Box<[PublishedAddress]>,
}

#[derive(PartialEq, Deserialize)]
struct PublishedAddress {
    ip: Option<Box<str>>,
    hostname: Option<Box<str>>,
}

impl Published {
    pub fn addresses(&self) -> impl Iterator<Item = &str> {
        let entries = self.load_balancer.ingress.iter();
        entries
            .flat_map(|entry| [entry.ip.as_deref(), entry.hostname.as_deref()])
            .flatten()
            .filter(|text| !text.is_empty())
    }
}

#[derive(PartialEq, Deserialize)]
pub struct Service {
    #[serde(default)]
    pub spec: ServiceSpec,
    #[serde(default, deserialize_with = "nullable")]
    pub status: Published,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServiceSpec {
    r#type: Option<Box<str>>,
    external_name: Option<Box<str>>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Option<Box<str>>,
    #[serde(deserialize_with = "nullable")]
    pub ports: Box<[Port]>,
}

/// A port of a Service or an EndpointSlice.
#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Port {
    pub name: Box<str>,
    /// Not a `u16`, because the API server does not validate an EndpointSlice's ports.
    pub port: Option<i32>,
    protocol: Option<Box<str>>,
    pub app_protocol: Option<Box<str>>,
    pub target_port: Option<IntOrString>,
}

impl Port {
    pub fn is_udp(&self) -> bool {
        self.protocol.as_deref() == Some("UDP")
    }
}

impl Resource for Service {
    const KIND: Kind = kinds::SERVICE;
}

impl Service {
    pub fn external_name(&self) -> Option<&str> {
        self.spec.external_name.as_deref().filter(|_| self.spec.r#type.as_deref() == Some("ExternalName"))
    }

    pub fn port(&self, number: u16, udp: bool) -> Option<&Port> {
        let protocol = if udp { "UDP" } else { "TCP" };
        let mut ports = self.spec.ports.iter();
        ports.find(|port| port.port == Some(number.into()) && port.protocol.as_deref().unwrap_or("TCP") == protocol)
    }

    pub fn port_number(&self, name: &str) -> Option<u16> {
        u16::try_from(self.spec.ports.iter().find(|port| *port.name == *name)?.port?).ok()
    }

    pub fn is_headless(&self) -> bool {
        self.spec.cluster_ip.as_deref() == Some("None")
    }

    pub fn is_load_balancer(&self) -> bool {
        self.spec.r#type.as_deref() == Some("LoadBalancer")
    }

    pub fn cluster_ip(&self) -> Option<std::net::IpAddr> {
        self.spec.cluster_ip.as_ref()?.parse().ok()
    }
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EndpointSlice {
    metadata: SliceMetadata,
    pub address_type: AddressType,
    #[serde(default, deserialize_with = "nullable")]
    pub ports: Box<[Port]>,
    #[serde(default, deserialize_with = "nullable")]
    pub endpoints: Box<[Endpoint]>,
}

#[derive(PartialEq, Deserialize)]
struct SliceMetadata {
    #[serde(default)]
    labels: SliceLabels,
}

#[derive(Default, PartialEq, Deserialize)]
struct SliceLabels {
    #[serde(rename = "kubernetes.io/service-name")]
    service: Option<Box<str>>,
}

/// An EndpointSlice's `addressType`. The variants are in order of preference.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
pub enum AddressType {
    IPv4,
    IPv6,
    #[serde(rename = "FQDN")]
    Name,
}

#[derive(PartialEq, Deserialize)]
pub struct Endpoint {
    pub addresses: Box<[Box<str>]>,
    #[serde(rename = "targetRef")]
    pub target: Option<Named>,
    #[serde(default)]
    pub conditions: EndpointConditions,
}

#[derive(PartialEq, Deserialize)]
pub struct Named {
    #[serde(default)]
    pub name: Box<str>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub struct EndpointConditions {
    ready: Option<bool>,
    serving: Option<bool>,
    terminating: Option<bool>,
}

impl EndpointConditions {
    pub fn is_ready(self) -> bool {
        self.ready.unwrap_or(true)
    }

    pub fn is_terminating(self) -> bool {
        self.terminating.unwrap_or(false)
    }

    /// Whether the endpoint is terminating but still serving.
    pub fn is_draining(self) -> bool {
        self.is_terminating() && self.serving.unwrap_or(true)
    }
}

impl Resource for EndpointSlice {
    const KIND: Kind = Kind::namespaced("discovery.k8s.io/v1", "EndpointSlice", "endpointslices");
}

impl EndpointSlice {
    pub const BY_SERVICE: Index<Object<Self>> = Index::new("service", |slice| {
        slice.metadata.labels.service.iter().map(|name| slice.key.sibling(name)).collect()
    });
    /// Indexes only FQDN slices, so that its readers are not woken when pods come and go.
    pub const FQDN_BY_SERVICE: Index<Object<Self>> = Index::new("fqdn-service", |slice| {
        let service = slice.metadata.labels.service.iter().filter(|_| slice.address_type == AddressType::Name);
        service.map(|name| slice.key.sibling(name)).collect()
    });
}
