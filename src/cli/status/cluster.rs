//! The objects that `troupe status` reads.

use std::collections::BTreeMap;

use anyhow::Result;
use futures::future::try_join_all;
use serde_json::Value as Json;
use troupe_actors::{Key, Kind, Resource};

use super::ingresses;
use crate::api::apisix::route::ApisixRoute;
use crate::api::apisix::tls::ApisixTls;
use crate::api::backend_tls::BackendTlsPolicy;
use crate::api::core::{EndpointSlice, Service};
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::Ingress;
use crate::api::kinds::DEPLOYMENT;
use crate::api::listener_set::ListenerSet;
use crate::api::route_policy::RoutePolicy;
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::cli::client::{Client, Refusal};
use crate::cli::object::{items, key_of, text};
use crate::config::OperatorConfig;
use crate::gateway::DataPlane;

const EVENT: Kind = Kind::namespaced("v1", "Event", "events");
/// A problem of an earlier group touches more traffic.
const GROUPS: [&[Kind]; 3] = [
    &[Gateway::KIND, DataPlane::KIND, GatewayClass::KIND, ListenerSet::KIND],
    &[
        HttpRoute::KIND,
        GrpcRoute::KIND,
        TlsRoute::KIND,
        TcpRoute::KIND,
        UdpRoute::KIND,
        Ingress::KIND,
        ApisixRoute::KIND,
        ApisixTls::KIND,
    ],
    &[RoutePolicy::KIND, BackendTlsPolicy::KIND, OperatorConfig::KIND],
];

pub struct Cluster {
    /// Gateways and what they name.
    pub gateways: Vec<Json>,
    /// Routes of every kind, Ingresses among them.
    pub routes: Vec<Json>,
    pub policies: Vec<Json>,
    /// The Deployments of troupe and of its proxies.
    pub deployments: Vec<Json>,
    pub slices: Vec<Json>,
    /// The Services of troupe's proxies.
    pub services: Vec<Json>,
    pub ingress_problems: BTreeMap<Key, String>,
}

impl Cluster {
    /// A kind that is not installed, or that the caller may not list, counts as empty.
    pub async fn read(client: &Client) -> Result<Self> {
        let list = async |kind: Kind, selectors| match client.list(kind, selectors).await {
            Err(error) if error.is::<Refusal>() => {
                if let Some(Refusal::Forbidden(why)) = error.downcast_ref() {
                    eprintln!("warning: taken to be empty: {why}");
                }
                Ok(Vec::new())
            }
            listed => listed,
        };
        let group = async |position: usize| {
            let lists = try_join_all(GROUPS[position].iter().map(|kind| list(*kind, ["", ""]))).await?;
            anyhow::Ok(Vec::from_iter(lists.into_iter().flatten()))
        };
        let routes = group(1).await?;
        let warnings = list(EVENT, ["type=Warning,involvedObject.kind=Ingress", ""]).await?;
        Ok(Self {
            gateways: group(0).await?,
            policies: group(2).await?,
            deployments: list(DEPLOYMENT, ["", "app.kubernetes.io/name in (troupe,troupe-proxy)"]).await?,
            slices: list(EndpointSlice::KIND, ["", ""]).await?,
            services: list(Service::KIND, ["", "app.kubernetes.io/name=troupe-proxy"]).await?,
            ingress_problems: ingresses::problems(client, &routes, &warnings).await,
            routes,
        })
    }
}

/// The key of what `reference` names, which is beside `object` unless it has a namespace.
pub fn referent(object: &Json, reference: &Json) -> Key {
    Key::new(reference["namespace"].as_str().unwrap_or(key_of(object).namespace()), text(&reference["name"]))
}

pub fn is_of_kind(reference: &Json, default: &str) -> bool {
    reference["kind"].as_str().is_none_or(|kind| kind == default)
}

pub fn condition<'a>(holder: &'a Json, kind: &str) -> Option<&'a str> {
    items(&holder["conditions"]).iter().find(|it| it["type"] == kind).map(|it| text(&it["status"]))
}

/// How many of a Deployment's pods are ready, and how many it wants.
pub fn replicas(deployment: &Json) -> [u64; 2] {
    [&deployment["status"]["readyReplicas"], &deployment["spec"]["replicas"]].map(|it| it.as_u64().unwrap_or(0))
}
