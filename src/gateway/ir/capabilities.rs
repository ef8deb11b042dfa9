//! What an engine can do. Sources read this, and never an engine's name, to refuse in status what cannot be served.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::binding::Transport;

pub struct Capabilities {
    /// Gateway API's names for the features that it has in full, besides [`COMMON_FEATURES`].
    pub features: &'static [&'static str],
    /// Whether it takes extensions: plugins, conditions and upstream settings in its own terms, and consumers.
    pub extensions: bool,
    /// Whether it can give a rule its [`Processing`](super::Processing), and match a [`Test`](super::Test).
    pub processing: bool,
    /// Whether it can verify a backend's certificate.
    pub verifies_backends: bool,
    /// Whether it can accept any one of several names in that certificate. If not, it checks only one.
    pub verifies_any_name: bool,
    /// Whether it can route TLS by server name without terminating it.
    pub tls_passthrough: bool,
    /// Whether one port number can carry TCP and UDP, and HTTPS beside TLS.
    pub mixes_protocols: bool,
    /// Whether a route is always confined to its port. If not, routes with no hostname compete across ports.
    pub routes_by_port: bool,
    /// Whether a hostname's client validation can differ from port to port.
    pub validates_clients_by_port: bool,
    /// Whether it can limit the length of a client's certificate chain.
    pub limits_chain_depth: bool,
    /// Whether it can send h2c for requests that are not gRPC.
    pub h2c: bool,
    /// Whether it can mirror a gRPC call without holding up the stream.
    pub mirrors_grpc: bool,
    /// Whether it applies all of a data plane's [`ProxySettings`](super::ProxySettings), whoever runs the proxy.
    pub proxy_settings: bool,
    /// Whether it decodes a path before it matches a regular expression.
    pub decodes_paths: bool,
    /// How long it waits for a backend if a rule has no time-out. Zero means no limit.
    pub default_timeout_ms: u64,
    pub managed: ManagedCapabilities,
}

/// What an engine can do besides when troupe runs its proxy, which then serves only one Gateway.
pub struct ManagedCapabilities {
    /// Gateway API's names for the features that this adds.
    pub features: &'static [&'static str],
    /// Whether it can validate the clients of a whole port, strictly or leniently.
    pub validates_whole_ports: bool,
    /// Whether it can present a certificate to backends.
    pub client_certificate: bool,
    /// Whether its pods serve metrics unless they are told not to.
    pub metrics_by_default: bool,
    /// The fields under a data plane's `traffic` that it cannot honour.
    pub lacking_traffic_settings: &'static [&'static str],
    /// The ports that the proxy needs for itself.
    pub reserved_ports: RangeInclusive<u16>,
}

/// Gateway API's names for the features that every engine has.
pub const COMMON_FEATURES: &[&str] = &[
    "GRPCRoute",
    "GRPCRouteNamedRouteRule",
    "Gateway",
    "GatewayAddressEmpty",
    "GatewayHTTPListenerIsolation",
    "GatewayPort8080",
    "HTTPRoute",
    "HTTPRouteBackendProtocolWebSocket",
    "HTTPRouteBackendTimeout",
    "HTTPRouteDestinationPortMatching",
    "HTTPRouteHostRewrite",
    "HTTPRouteMethodMatching",
    "HTTPRouteNamedRouteRule",
    "HTTPRouteParentRefPort",
    "HTTPRoutePathRedirect",
    "HTTPRoutePathRewrite",
    "HTTPRoutePortRedirect",
    "HTTPRouteQueryParamMatching",
    "HTTPRouteRequestMirror",
    "HTTPRouteRequestPercentageMirror",
    "HTTPRouteRequestTimeout",
    "HTTPRouteResponseHeaderModification",
    "HTTPRouteSchemeRedirect",
    "ListenerSet",
    "ReferenceGrant",
    "TCPRoute",
    "TLSRouteModeTerminate",
    "UDPRoute",
];

impl Capabilities {
    /// A GatewayClass's `supportedFeatures`.
    pub fn supported_features(&self, is_managed: bool) -> BTreeSet<&'static str> {
        let managed = [&["GatewayInfrastructure", "GatewayStaticAddresses"], self.managed.features];
        let lists = [COMMON_FEATURES, self.features].into_iter().chain(managed.into_iter().filter(|_| is_managed));
        lists.flatten().copied().collect()
    }

    pub fn carries(&self, transport: Transport) -> bool {
        self.tls_passthrough || transport != Transport::Passthrough
    }

    /// Whether listeners with these two transports can have the same port number.
    pub fn can_share_port(&self, one: Transport, other: Transport) -> bool {
        one == other || (self.mixes_protocols && can_be_told_apart(one, other))
    }
}

/// Whether Gateway API lets listeners with these two transports have the same port number.
pub fn can_be_told_apart(one: Transport, other: Transport) -> bool {
    let is_tls = |transport| matches!(transport, Transport::Https | Transport::Tls | Transport::Passthrough);
    one == other || one == Transport::Udp || other == Transport::Udp || (is_tls(one) && is_tls(other))
}
