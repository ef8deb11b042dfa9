//! The `app-routing` module: what AKS's application routing add-on does.
//!
//! ```text
//! NginxIngressController ─► twelve objects, and Served ─┬─► Ingress ─► IngressBackend, a warning
//! Service ─► Ingress                                    └─► Ingress ─┐
//!                                       NginxIngressController, Gateway ─┴─► SecretProviderClass ─► placeholder ─► Events
//! settings, ExternalDNS, ClusterExternalDNS ─► external-dns
//! files or a server ─► Issued ─► DefaultDomainCertificate ─► Secret           nginx's metrics ─► Overloaded ─► eviction
//! ```

mod active;
mod crds;
mod dns;
mod domain;
#[cfg(test)]
mod golden;
mod key_vault;
mod kinds;
mod live;
mod manifest;
mod nginx;
mod osm;
mod report;
mod schema;
mod service;

use troupe_actors::{Operator, Resource};

use crate::api::document::Crd;
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::ingress::Ingress;
use crate::module::rbac::{OWN, Permission, READ, WATCH, WATCH_AND_PATCH};
use crate::module::{Declaration, Installation};
pub use domain::{fetch_certificate_once, seconds_to_expiry};
pub use manifest::MANAGER;

pub fn install(operator: Operator, installation: &Installation) -> Operator {
    operator.managing_as(MANAGER, |operator| {
        let operator = operator
            .reconciler(crds::Crds)
            .reconciler(service::Services)
            .reconciler(osm::Mesh)
            .reconciler(osm::Backends);
        domain::install(dns::install(key_vault::install(nginx::install(operator))), &installation.base.app_routing)
    })
}

pub fn declaration() -> Declaration {
    const SHARE: &[&str] = &["list", "watch", "create", "patch"];
    let reconciled = [nginx::Nginx::KIND, dns::Local::KIND, dns::ClusterWide::KIND, domain::DomainCertificate::KIND];
    let mut permissions = vec![
        Permission::everywhere(kinds::NAMESPACE, SHARE),
        Permission::everywhere(nginx::Nginx::KIND, SHARE),
        Permission::everywhere(Gateway::KIND, WATCH_AND_PATCH),
        Permission::everywhere(GatewayClass::KIND, WATCH),
        Permission::everywhere(osm::MeshConfig::KIND, WATCH_AND_PATCH).named(osm::MESH_CONFIG),
        Permission::on("", "events", WATCH),
        Permission::on("", "pods", READ),
        Permission::on("", "pods/proxy", &["get"]),
        Permission::on("", "pods/eviction", &["create"]),
    ];
    let others = [kinds::SECRET, kinds::PROVIDER_CLASS, kinds::INGRESS_BACKEND, Ingress::KIND, dns::ClusterWide::KIND];
    permissions.extend(nginx::KINDS.into_iter().chain(others).map(|kind| Permission::everywhere(kind, OWN)));
    for kind in reconciled {
        permissions.extend([Permission::everywhere(kind, WATCH), Permission::everywhere(kind, &["patch"]).on_status()]);
        // Unlike a POST, a server-side apply that creates an object can be authorized by name.
        permissions.push(Permission::everywhere(Crd::KIND, SHARE).named(crds::name(kind)));
    }
    permissions.push(Permission::everywhere(Crd::KIND, &["delete"]).named(crds::name(nginx::Nginx::KIND)));
    // RBAC lets troupe grant only permissions that it holds. The alternative, `escalate`, would let it grant any.
    permissions.extend(nginx::rules().chain(dns::rules()).flat_map(manifest::Rule::permissions));
    Declaration { crds: crds::all().into(), permissions, webhooks: Vec::new() }
}
