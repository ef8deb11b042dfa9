//! The `gateway` module: Gateway API, Ingress and APISIX's kinds, translated to one IR and delivered to proxies.
//!
//! ```text
//! objects ─► resolve ─► source ─► IR, by key ─► deliver ─► engine ─► proxy
//!                          │                       │
//!                        status ◄── SyncStatus, Rejection, Unserved
//! ```
//!
//! A folder imports only the folders that are declared before it below. The blank lines stop rustfmt from sorting them.

mod ir;

mod engine;

mod resolve;

mod source;

mod provision;

mod deliver;

mod status;

mod routing;

mod admission;

mod assume;

mod diff;

mod explain;

mod migrate;

#[cfg(test)]
mod tests;

use std::marker::PhantomData;

use serde_json::json;
use troupe_actors::{Operator, Resource};

use crate::api::apisix;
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
use crate::api::route_policy::{self, RoutePolicy};
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::module::rbac::{Permission, READ, WATCH};
use crate::module::{Declaration, Installation};
use deliver::{Gauges, Pusher, Records};
use explain::Locator;
use provision::{DataPlaneProxies, GatewayProxies, IngressClassProxies, RunningEngines, XdsSecret};
use resolve::data_plane::{self, DataPlaneTargets, Xds};
use resolve::namespaces::Filtered;
use resolve::policy::TlsChecks;
use resolve::route_policy::{DocumentFetcher, RoutePolicies};
use source::apisix::ApisixKinds;
use source::gateway::{GatewayBindings, GatewayResolver};
use source::ingress::{IngressClasses, Ingresses};
use source::ingress_nginx::{NginxClasses, NginxIngresses};
use source::route::RouteReconciler;
use status::{
    DataPlaneStatuses, GatewayClassStatuses, GatewayProxyEvents, GatewayStatuses, ListenerSetStatuses, PolicyStatuses,
    RoutePolicyStatuses,
};

pub use assume::{AssumedSecrets, assume_documents};
pub use deliver::{LEADER_ADDRESS, PlannedDelivery, PlannedPush, diff_live, record_requirements, render};
pub use diff::{Class, Comparison, Difference, Involved, Preview};
pub use engine::xds::ExternalProxy;
pub use ir::hostname::covers_by_one_label;
pub use migrate::{Assessment, Conversion, HostRequests, Verdict, has_nginx_ingresses};
pub use provision::IMAGE_BEHIND;
pub use provision::managed_proxies;
pub use resolve::data_plane::{DataPlane, PREVIOUS_TOKEN, TOKEN, XdsStatus};
pub use resolve::server::service_of;
pub use source::route::NO_TRAFFIC;

/// Registers the module's reconcilers, and the task that pushes configuration to proxies.
pub fn install(operator: Operator, installation: &Installation) -> Operator {
    let xds = Xds::of(installation);
    let operator = match installation.base.gateway.disable_managed_proxies {
        true => operator,
        false => operator
            .reconciler(RunningEngines)
            .reconciler(GatewayProxies(xds.clone()))
            .reconciler(DataPlaneProxies(xds.clone()))
            .reconciler(IngressClassProxies(xds.clone())),
    };
    operator
        .reconciler(GatewayClassStatuses)
        .reconciler(Filtered(GatewayBindings))
        .reconciler(IngressClasses)
        .reconciler(DataPlaneTargets::<DataPlane>(PhantomData))
        .reconciler(DataPlaneTargets::<GatewayProxy>(PhantomData))
        .reconciler(DataPlaneStatuses(xds.clone()))
        .reconciler(XdsSecret(xds.clone()))
        .reconciler(GatewayProxyEvents)
        .reconciler(GatewayResolver)
        .reconciler(TlsChecks)
        .reconciler(Filtered(RoutePolicies))
        .reconciler(Filtered(RouteReconciler::<HttpRoute>(PhantomData)))
        .reconciler(Filtered(RouteReconciler::<GrpcRoute>(PhantomData)))
        .reconciler(Filtered(RouteReconciler::<TcpRoute>(PhantomData)))
        .reconciler(Filtered(RouteReconciler::<UdpRoute>(PhantomData)))
        .reconciler(Filtered(RouteReconciler::<TlsRoute>(PhantomData)))
        .reconciler(NginxClasses::of(installation))
        .reconciler(Filtered(NginxIngresses))
        .reconciler(Filtered(Ingresses))
        .reconciler(Filtered(ApisixKinds::<ApisixRoute>(PhantomData)))
        .reconciler(Filtered(ApisixKinds::<ApisixUpstream>(PhantomData)))
        .reconciler(Filtered(ApisixKinds::<ApisixTls>(PhantomData)))
        .reconciler(Filtered(ApisixKinds::<ApisixGlobalRule>(PhantomData)))
        .reconciler(Filtered(ApisixKinds::<ApisixPluginConfig>(PhantomData)))
        .reconciler(Filtered(ApisixKinds::<ApisixConsumer>(PhantomData)))
        .reconciler(Filtered(ApisixKinds::<Consumer>(PhantomData)))
        .reconciler(Filtered(PolicyStatuses::<BackendPolicy>(PhantomData)))
        .reconciler(Filtered(PolicyStatuses::<HttpPolicy>(PhantomData)))
        .reconciler(Filtered(PolicyStatuses::<StreamPolicy>(PhantomData)))
        .reconciler(Filtered(PolicyStatuses::<BackendTlsPolicy>(PhantomData)))
        .reconciler(Filtered(RoutePolicyStatuses))
        .reconciler(GatewayStatuses)
        .reconciler(Filtered(ListenerSetStatuses))
        .reconciler(Locator { operator_namespace: installation.namespace.clone() })
        .reconciler(Records::of(installation))
        .runnable(DocumentFetcher)
        .runnable(Gauges)
        .runnable(Pusher { records: Records::of(installation), xds })
}

/// Declares the module's CRDs, permissions and webhooks.
pub fn declaration() -> Declaration {
    let routes = [HttpRoute::KIND, GrpcRoute::KIND, TcpRoute::KIND, UdpRoute::KIND, TlsRoute::KIND, Ingress::KIND];
    let apisix_kinds = [
        ApisixRoute::KIND,
        ApisixUpstream::KIND,
        ApisixTls::KIND,
        ApisixGlobalRule::KIND,
        ApisixPluginConfig::KIND,
        ApisixConsumer::KIND,
        Consumer::KIND,
    ];
    let policies =
        [RoutePolicy::KIND, BackendTlsPolicy::KIND, BackendPolicy::KIND, HttpPolicy::KIND, StreamPolicy::KIND];
    let reconciled = [
        &[GatewayClass::KIND, Gateway::KIND, ListenerSet::KIND, DataPlane::KIND][..],
        &routes,
        &apisix_kinds,
        &policies,
    ]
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
    // Secrets and ConfigMaps are watched as metadata only. The content of one is read only while another object refers
    // to it.
    let referenced = [Secret::KIND, ConfigMap::KIND].map(|kind| Permission::everywhere(kind, READ));
    let finalizers = [GatewayClass::KIND, DataPlane::KIND].map(|kind| Permission::everywhere(kind, &["patch"]));
    let others = referenced.into_iter().chain(finalizers).chain(Records::permissions()).chain([status::permission()]);
    Declaration {
        crds: [data_plane::crd(), route_policy::crd()]
            .into_iter()
            .chain(apisix::crds())
            .map(|crd| json!(crd))
            .collect(),
        permissions: watches.chain(statuses).chain(others).collect(),
        webhooks: admission::webhooks(),
    }
}
