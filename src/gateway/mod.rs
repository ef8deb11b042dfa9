//! The `gateway` module: Gateway API and Ingress, translated to one routing model and pushed to proxies.
//!
//! ```text
//! DataPlane, GatewayProxy ─► Target ────────────────────────────────────────┐
//! Gateway ─► Claim ─► Site ─► routes ─┬─► Fragment, Frontage ─► data-plane actor ─► engine ─► proxy
//! IngressClass ─► Serving ─► Ingress ─┘                               │
//!                                                              Report, Refusal ─► statuses and Events
//! ```

mod backend;
mod certificate;
mod class;
mod data_plane;
mod engine;
mod grant;
mod hostname;
mod ingress;
mod model;
mod plugin;
mod proxy;
mod route;
mod site;
#[cfg(test)]
mod tests;

use serde_json::json;
use troupe_actors::{Condition, Key, Kind, Operator, Resource};

use crate::api::consumer::{self, ApisixConsumer};
use crate::api::core::{ConfigMap, EndpointSlice, Namespace, Secret, Service};
use crate::api::gateway::{Gateway, GatewayClass, ReferenceGrant};
use crate::api::gateway_proxy::{self, GatewayProxy};
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::plugins::{self, ApisixGlobalRule, ApisixPluginConfig, PluginConfig};
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::module::Declaration;
use crate::permission::{Permission, READ, WATCH};
use crate::problem::Problem;
use data_plane::DataPlane;
use route::Routes;

pub fn install(operator: Operator) -> Operator {
    operator
        .reconciler(class::Classes)
        .reconciler(site::Claims)
        .reconciler(ingress::Classes)
        .reconciler(data_plane::Targets::<DataPlane>::default())
        .reconciler(data_plane::Targets::<GatewayProxy>::default())
        .reconciler(data_plane::Statuses)
        .reconciler(data_plane::Notices)
        .reconciler(site::Sites)
        .reconciler(Routes::<HttpRoute>::default())
        .reconciler(Routes::<GrpcRoute>::default())
        .reconciler(Routes::<TcpRoute>::default())
        .reconciler(Routes::<UdpRoute>::default())
        .reconciler(Routes::<TlsRoute>::default())
        .reconciler(ingress::Ingresses)
        .reconciler(plugin::GlobalRules)
        .reconciler(plugin::SharedConfigs)
        .reconciler(plugin::Consumers)
        .reconciler(site::Statuses)
        .agent(proxy::Proxies)
}

pub fn declaration() -> Declaration {
    let routes = [HttpRoute::KIND, GrpcRoute::KIND, TcpRoute::KIND, UdpRoute::KIND, TlsRoute::KIND, Ingress::KIND];
    let reconciled = [
        GatewayClass::KIND,
        Gateway::KIND,
        DataPlane::KIND,
        ApisixGlobalRule::KIND,
        ApisixPluginConfig::KIND,
        ApisixConsumer::KIND,
    ]
    .into_iter()
    .chain(routes);
    let read = [
        Namespace::KIND,
        Service::KIND,
        EndpointSlice::KIND,
        ReferenceGrant::KIND,
        IngressClass::KIND,
        GatewayProxy::KIND,
        PluginConfig::KIND,
    ];
    let watches = read.into_iter().chain(reconciled.clone()).map(|kind| Permission::everywhere(kind, WATCH));
    let statuses = reconciled.map(|kind| Permission::everywhere(kind, &["patch"]).on_status());
    // These are watched as metadata. One is read only while something names it.
    let named = [Secret::KIND, ConfigMap::KIND].map(|kind| Permission::everywhere(kind, READ));
    let finalizer = Permission::everywhere(GatewayClass::KIND, &["patch"]);
    Declaration {
        crds: [data_plane::crd(), gateway_proxy::crd(), consumer::crd()]
            .into_iter()
            .chain(plugins::crds())
            .map(|crd| json!(crd))
            .collect(),
        permissions: watches.chain(statuses).chain(named).chain([finalizer]).collect(),
        webhooks: Vec::new(),
    }
}

/// The key of a fact about an object, where objects of several kinds can have one name.
fn id_of(kind: Kind, key: &Key) -> Key {
    key.sibling(&format!("{}/{kind}", key.name()))
}

/// A condition that is true, for the reason of its own name, unless there is a problem.
fn condition(kind: &'static str, problem: Option<&Problem>, all_well: &'static str) -> Condition {
    match problem {
        None => Condition::yes(kind, kind, all_well),
        Some(problem) => Condition::no(kind, problem.reason, problem.message.clone()),
    }
}
