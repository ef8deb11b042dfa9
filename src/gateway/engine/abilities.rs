//! What each engine can do. Whatever it cannot is refused in status, and never sent.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Apisix, Engine, Traefik};
use crate::gateway::model::{Rule, Transport};

/// The kind of proxy.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum EngineKind {
    Traefik,
    #[serde(rename = "APISIX")]
    Apisix,
}

/// Gateway API's names for what both can do. One that an engine has only in part is left out.
const SHARED: &[&str] = &[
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
const TRAEFIK: &[&str] = &[
    "BackendTLSPolicy",
    "HTTPRouteBackendProtocolH2C",
    "HTTPRouteBackendRequestHeaderModification",
    "HTTPRouteRequestMultipleMirrors",
    "TLSRoute",
    "TLSRouteModeMixed",
];
const APISIX: &[&str] = &[
    "HTTPRoute303RedirectStatusCode",
    "HTTPRoute307RedirectStatusCode",
    "HTTPRoute308RedirectStatusCode",
    "HTTPRouteCORS",
];

const MANAGED: &[&str] = &["GatewayInfrastructure", "GatewayStaticAddresses"];
/// These hold for a whole port or proxy, which must therefore be one Gateway's.
const MANAGED_TRAEFIK: &[&str] = &[
    "GatewayBackendClientCertificate",
    "GatewayFrontendClientCertificateValidation",
    "GatewayFrontendClientCertificateValidationInsecureFallback",
];

impl EngineKind {
    /// Those of one engine, or of whichever is chosen.
    pub fn features(engine: Option<Self>, is_managed: bool) -> BTreeSet<&'static str> {
        let is_traefik = engine == Some(Self::Traefik);
        let lists = [
            (SHARED, true),
            (TRAEFIK, is_traefik),
            (APISIX, engine == Some(Self::Apisix)),
            (MANAGED, is_managed),
            (MANAGED_TRAEFIK, is_managed && is_traefik),
        ];
        lists.into_iter().filter(|(_, applies)| *applies).flat_map(|(names, _)| names).copied().collect()
    }

    /// APISIX takes any certificate from a backend, whatever it is told.
    pub fn verifies_backends(self) -> bool {
        self == Self::Traefik
    }

    pub fn carries(self, transport: Transport) -> bool {
        self == Self::Traefik || transport != Transport::Passthrough
    }

    /// Whether listeners of these two kinds can have one port number. Without an engine, as Gateway API allows.
    pub fn can_share(engine: Option<Self>, one: Transport, other: Transport) -> bool {
        let is_tls = |transport| matches!(transport, Transport::Https | Transport::Tls | Transport::Passthrough);
        // APISIX's stream routes cannot tell TCP from UDP, and each of its ports has one protocol.
        let is_told_apart = one == Transport::Udp || other == Transport::Udp || (is_tls(one) && is_tls(other));
        one == other || (is_told_apart && engine != Some(Self::Apisix))
    }

    /// Finds matches that cannot be served. The error follows the rule's name.
    pub fn check(self, rule: &Rule) -> Result<(), String> {
        match self {
            Self::Traefik => Traefik::check(rule),
            Self::Apisix => Apisix::check(rule),
        }
    }

    /// Whether it can serve rules as they are, which may have been translated for another engine.
    pub fn can_serve(self, rules: &[Rule]) -> bool {
        rules.iter().all(|rule| self.check(rule).is_ok() && self.lacks(rule).is_none())
    }

    /// Names something that the rule does to its requests, and that this engine cannot.
    pub fn lacks(self, rule: &Rule) -> Option<&'static str> {
        match self {
            Self::Traefik => Traefik::lacks(rule),
            Self::Apisix => Apisix::lacks(rule),
        }
    }
}

impl fmt::Display for EngineKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Traefik { "Traefik" } else { "APISIX" })
    }
}
