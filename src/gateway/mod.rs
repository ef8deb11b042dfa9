//! The `gateway` module: Gateway API and Ingress, translated to one routing model and pushed to proxies.
//!
//! ```text
//! DataPlane, GatewayProxy ─► Target ──────────────────────────────────────────┐
//! Gateway, ListenerSet ─► Claim ─► a managed proxy's objects, and its Target ─┤
//!                  Claim ─► Site ─► routes ────┬─► Fragment, Offered ─► data-plane actor ─► engine ─► proxy
//! IngressClass ─► Serving ─► Ingress, Apisix* ─┤                              │
//!            policies' statuses ◄─ Rulings ◄───┘                       Report, Refusal ─► statuses and Events
//! ```

mod annotations;
mod backend;
mod certificate;
mod class;
mod data_plane;
mod engine;
mod external;
mod grant;
mod hostname;
mod ingress;
mod locate;
mod managed;
mod model;
mod namespaces;
mod native;
mod ownership;
mod plugin;
mod policy;
mod proxy;
mod review;
mod route;
mod site;
#[cfg(test)]
mod tests;
mod tuning;

use std::fmt::Display;
use std::marker::PhantomData;

use serde_json::json;
use troupe_actors::{Condition, Event, Key, Operator, Plan, Resource};

use crate::api::apisix::consumer::{ApisixConsumer, Consumer};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::apisix::plugins::{ApisixGlobalRule, ApisixPluginConfig, PluginConfig};
use crate::api::apisix::policy::{BackendPolicy, HttpPolicy, StreamPolicy};
use crate::api::apisix::route::ApisixRoute;
use crate::api::apisix::tls::ApisixTls;
use crate::api::apisix::upstream::ApisixUpstream;
use crate::api::backend_tls::BackendTlsPolicy;
use crate::api::core::{ConfigMap, EndpointSlice, Namespace, PodLabels, Secret, Service};
use crate::api::gateway::{Gateway, GatewayClass, ReferenceGrant};
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::listener_set::ListenerSet;
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::api::{Problem, apisix};
use crate::module::rbac::{Permission, READ, WATCH};
use crate::module::{Declaration, Installation};
pub use data_plane::DataPlane;
pub use managed::declaration as proxies;
use namespaces::Filtered;
use native::Natives;
use proxy::Records;
pub use proxy::{Push, assemble_all, forecast, preview};
use route::Routes;

pub fn install(operator: Operator, install: &Installation) -> Operator {
    let base = &install.base.gateway;
    let operator = if base.disable_managed_proxies { operator } else { operator.reconciler(managed::Deployer) };
    operator
        .reconciler(class::Classes)
        .reconciler(Filtered(site::Claims))
        .reconciler(ingress::Classes)
        .reconciler(data_plane::Targets::<DataPlane>(PhantomData))
        .reconciler(data_plane::Targets::<GatewayProxy>(PhantomData))
        .reconciler(data_plane::Statuses)
        .reconciler(data_plane::Notices)
        .reconciler(site::Sites)
        .reconciler(policy::TlsChecks)
        .reconciler(Filtered(Routes::<HttpRoute>(PhantomData)))
        .reconciler(Filtered(Routes::<GrpcRoute>(PhantomData)))
        .reconciler(Filtered(Routes::<TcpRoute>(PhantomData)))
        .reconciler(Filtered(Routes::<UdpRoute>(PhantomData)))
        .reconciler(Filtered(Routes::<TlsRoute>(PhantomData)))
        .reconciler(Filtered(ingress::Ingresses))
        .reconciler(Filtered(Natives::<ApisixRoute>(PhantomData)))
        .reconciler(Filtered(Natives::<ApisixUpstream>(PhantomData)))
        .reconciler(Filtered(Natives::<ApisixTls>(PhantomData)))
        .reconciler(Filtered(Natives::<ApisixGlobalRule>(PhantomData)))
        .reconciler(Filtered(Natives::<ApisixPluginConfig>(PhantomData)))
        .reconciler(Filtered(Natives::<ApisixConsumer>(PhantomData)))
        .reconciler(Filtered(Natives::<Consumer>(PhantomData)))
        .reconciler(Filtered(policy::Statuses::<BackendPolicy>(PhantomData)))
        .reconciler(Filtered(policy::Statuses::<HttpPolicy>(PhantomData)))
        .reconciler(Filtered(policy::Statuses::<StreamPolicy>(PhantomData)))
        .reconciler(Filtered(policy::Statuses::<BackendTlsPolicy>(PhantomData)))
        .reconciler(site::Statuses)
        .reconciler(Filtered(site::SetStatuses))
        .reconciler(locate::Locator { home: install.namespace.clone() })
        .reconciler(Records::of(install))
        .runnable(proxy::Proxies(Records::of(install)))
}

pub fn declaration() -> Declaration {
    let routes = [HttpRoute::KIND, GrpcRoute::KIND, TcpRoute::KIND, UdpRoute::KIND, TlsRoute::KIND, Ingress::KIND];
    let native = [
        ApisixRoute::KIND,
        ApisixUpstream::KIND,
        ApisixTls::KIND,
        ApisixGlobalRule::KIND,
        ApisixPluginConfig::KIND,
        ApisixConsumer::KIND,
        Consumer::KIND,
    ];
    let policies = [BackendTlsPolicy::KIND, BackendPolicy::KIND, HttpPolicy::KIND, StreamPolicy::KIND];
    let reconciled =
        [&[GatewayClass::KIND, Gateway::KIND, ListenerSet::KIND, DataPlane::KIND][..], &routes, &native, &policies]
            .concat();
    let read = [
        Namespace::KIND,
        Service::KIND,
        EndpointSlice::KIND,
        PodLabels::KIND,
        ReferenceGrant::KIND,
        IngressClass::KIND,
        GatewayProxy::KIND,
        PluginConfig::KIND,
    ];
    let watches = read.iter().chain(&reconciled).map(|kind| Permission::everywhere(*kind, WATCH));
    let statuses = reconciled.iter().map(|kind| Permission::everywhere(*kind, &["patch"]).on_status());
    // These are watched as metadata. One is read only while something names it.
    let named = [Secret::KIND, ConfigMap::KIND].map(|kind| Permission::everywhere(kind, READ));
    let finalizers = [GatewayClass::KIND, DataPlane::KIND].map(|kind| Permission::everywhere(kind, &["patch"]));
    let others = named.into_iter().chain(finalizers).chain(Records::permissions()).chain([class::permission()]);
    Declaration {
        crds: [data_plane::crd()].into_iter().chain(apisix::crds()).map(|crd| json!(crd)).collect(),
        permissions: watches.chain(statuses).chain(others).collect(),
        webhooks: review::webhooks(),
    }
}

/// The key of a fact about an object, where objects of several kinds can have one name.
fn id_of(kind: impl Display, key: &Key) -> Key {
    key.sibling(&format!("{}/{kind}", key.name()))
}

/// A condition that is true, for the reason of its own name, unless there is a problem.
fn condition(kind: &'static str, problem: Option<&Problem>, all_well: &'static str) -> Condition {
    match problem {
        None => Condition::yes(kind, kind, all_well),
        Some(problem) => problem.condition(kind),
    }
}

fn report_ignored(plan: &mut Plan, fields: impl Iterator<Item = impl Display>) {
    for field in fields {
        plan.event(Event::warning("UnsupportedField", format!("spec.{field} is not supported, and has no effect")));
    }
}
