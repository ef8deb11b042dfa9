//! Gateway API's TCPRoute, UDPRoute and TLSRoute, which have had the same shape in every version.

use serde::Deserialize;
use troupe_actors::{Kind, Resource};

use super::OtherFields;
use super::annotations::Annotated;
use super::gateway::V1;
use super::http_route::{BackendRef, RouteSpec};

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct StreamRule {
    /// Has no effect. It is decoded so that it is not reported as unsupported.
    name: Option<Box<str>>,
    pub backend_refs: Box<[BackendRef]>,
    #[serde(flatten)]
    pub other: OtherFields,
}

macro_rules! stream_route {
    ($name:ident, $kind:literal, $plural:literal, [$($older:literal),+]) => {
        #[derive(PartialEq, Deserialize)]
        pub struct $name {
            #[serde(default)]
            pub metadata: Annotated,
            pub spec: RouteSpec<StreamRule>,
        }

        impl Resource for $name {
            const KIND: Kind = Kind::namespaced(V1, $kind, $plural);
            const OTHER_VERSIONS: &[&str] = &[$(concat!("gateway.networking.k8s.io/", $older)),+];
            const FROZEN_BY_PAUSE: bool = true;
        }
    };
}

stream_route!(TcpRoute, "TCPRoute", "tcproutes", ["v1alpha2"]);
stream_route!(UdpRoute, "UDPRoute", "udproutes", ["v1alpha2"]);
stream_route!(TlsRoute, "TLSRoute", "tlsroutes", ["v1alpha3", "v1alpha2"]);
