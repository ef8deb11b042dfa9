//! The addresses that Gateways and Ingresses report in their status. They do not depend on whether a proxy is up.

use std::collections::BTreeSet;
use std::net::IpAddr;

use troupe_actors::{Derived, Key, Needs, View};

use crate::api::core::Service;
use crate::api::ingress::Ingress;
use crate::api::is_dns_name;

/// A data plane's addresses, published under its key. They are kept out of [`DataPlaneTarget`](super::DataPlaneTarget),
/// which changes with the proxy's pods.
#[derive(PartialEq)]
pub struct Addresses {
    pub listed: BTreeSet<String>,
    /// The Service whose addresses are reported if none are listed.
    pub(super) service: Option<String>,
}

impl Derived for Addresses {}

pub(super) fn is_address(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok() || is_dns_name(text)
}

/// Parses a Service reference, which is either `namespace/name` or a name in `namespace`.
pub(super) fn service_key(name: &str, namespace: &str) -> Key {
    name.split_once('/').map_or(Key::new(namespace, name), |(namespace, name)| Key::new(namespace, name))
}

impl Addresses {
    pub fn listing<'a>(addresses: impl IntoIterator<Item = &'a str>) -> Self {
        Self { listed: addresses.into_iter().map(String::from).collect(), service: None }
    }

    /// Declares what [`of`](Self::of) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().watch::<Service>().watch::<Ingress>().index(&Ingress::BY_BACKEND);
    }

    /// The addresses of a data plane. A Service name with no namespace is looked up in `namespace`. `ingress` is the
    /// Ingress whose status is being written, if any, which must not copy its own addresses.
    pub fn of<'a>(view: &View<'a>, data_plane: &Key, namespace: &str, ingress: Option<&Key>) -> BTreeSet<&'a str> {
        let Some(Self { listed, service }) = view.derived(data_plane) else { return BTreeSet::new() };
        let key = service.as_ref().filter(|_| listed.is_empty()).map(|name| service_key(name, namespace));
        let mut addresses: BTreeSet<_> = match key.and_then(|key| view.get::<Service>(&key)) {
            None => listed.iter().map(String::as_str).collect(),
            Some(service) if service.is_load_balancer() => service.status.addresses().collect(),
            // A Service that is not a LoadBalancer is taken to be behind other Ingresses, whose addresses are reported.
            Some(service) => {
                let ingresses = view.find(&Ingress::BY_BACKEND, &service.key).filter(|(key, _)| Some(*key) != ingress);
                ingresses.flat_map(|(_, other)| other.status.addresses()).collect()
            }
        };
        addresses.retain(|address| is_address(address));
        addresses
    }
}
