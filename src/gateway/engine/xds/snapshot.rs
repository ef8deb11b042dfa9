//! The encoded resources that one data plane's proxies should hold.

use std::sync::Arc;

use envoy_types::pb::envoy::config::cluster::v3::Cluster;
use envoy_types::pb::envoy::config::endpoint::v3::ClusterLoadAssignment;
use envoy_types::pb::envoy::config::listener::v3::Listener;
use envoy_types::pb::envoy::config::route::v3::RouteConfiguration;
use envoy_types::pb::envoy::extensions::transport_sockets::tls::v3::Secret;
use imbl::OrdMap;
use xxhash_rust::xxh3::xxh3_64;

use super::proto::type_url;

/// What the name of a listener begins with if only the proxy itself connects to it. Such a listener has no address.
pub const INTERNAL_LISTENER: &str = "internal/";

pub type Name = Arc<str>;
/// A hash of a resource's bytes, so that every replica gives the same resource the same version.
pub type Version = u64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ResourceType {
    Cluster,
    Endpoints,
    Secret,
    Listener,
    Routes,
}

impl ResourceType {
    pub const ALL: [Self; 5] = [Self::Cluster, Self::Endpoints, Self::Secret, Self::Listener, Self::Routes];

    pub fn url(self) -> String {
        match self {
            Self::Cluster => type_url::<Cluster>(),
            Self::Endpoints => type_url::<ClusterLoadAssignment>(),
            Self::Secret => type_url::<Secret>(),
            Self::Listener => type_url::<Listener>(),
            Self::Routes => type_url::<RouteConfiguration>(),
        }
    }

    /// Whether a proxy takes every resource of this type. It asks for the others by name, and drops them itself.
    pub fn is_wildcard(self) -> bool {
        matches!(self, Self::Cluster | Self::Listener)
    }
}

/// A resource, encoded once for all proxies. The type is not `Debug`, since it may hold a private key.
#[derive(Clone)]
pub struct Resource {
    pub version: Version,
    pub bytes: Arc<[u8]>,
}

impl Resource {
    pub fn new(bytes: Vec<u8>) -> Self {
        Self { version: xxh3_64(&bytes), bytes: bytes.into() }
    }

    pub fn of(message: &impl prost::Message) -> Self {
        Self::new(message.encode_to_vec())
    }
}

impl PartialEq for Resource {
    fn eq(&self, other: &Self) -> bool {
        self.version == other.version
    }
}

/// Its maps are persistent, so a copy is free, and comparing two snapshots costs as much as their difference.
#[derive(Clone, Default)]
pub struct Snapshot {
    resources: [OrdMap<Name, Resource>; 5],
    digest: u64,
}

impl Snapshot {
    pub fn get(&self, kind: ResourceType) -> &OrdMap<Name, Resource> {
        &self.resources[kind as usize]
    }

    /// Adds, replaces or removes a resource.
    pub fn set(&mut self, kind: ResourceType, name: &Name, resource: Option<Resource>) {
        let resources = &mut self.resources[kind as usize];
        if resources.get(name) == resource.as_ref() {
            return;
        }
        let new = resource.as_ref().map(|resource| resource.version);
        let old = match resource {
            Some(resource) => resources.insert(name.clone(), resource),
            None => resources.remove(name),
        };
        if kind != ResourceType::Endpoints {
            self.digest ^= old.map_or(0, |old| old.version) ^ new.unwrap_or(0);
        }
    }

    /// Identifies all but the endpoints, on any replica.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    pub fn resource_count(&self) -> usize {
        self.resources.iter().map(OrdMap::len).sum()
    }
}
