//! Envoy 1.40, which subscribes to its configuration over xDS.

mod balancing;
mod bootstrap;
mod cluster;
mod connection_manager;
mod drain;
mod headers;
mod layout;
mod listener;
mod lua;
mod matching;
mod nginx;
mod pattern;
mod pod;
mod policy;
mod printable;
mod rejection;
mod route;
mod secret;
mod server_names;
mod slots;
mod stream;
mod support;
mod translator;
mod virtual_host;

use serde_json::Value;

use super::interface::{Certificates, Engine};
use super::translation::{Offline, Renderer, Translation};
use super::xds::{ExternalProxy, Rejections, Source, Traced, XdsEngine};
use crate::gateway::ir::{
    AttachedPolicy, Capabilities, Config, ManagedCapabilities, ManagedProxy, ProxyContainer, ProxySettings,
    RESERVED_PORTS, Rule, ServedMatch,
};
use translator::EnvoyTranslator;

const CAPABILITIES: Capabilities = Capabilities {
    features: &[
        "BackendTLSPolicy",
        "BackendTLSPolicySANValidation",
        "GatewayHTTPSListenerDetectMisdirectedRequests",
        "HTTPRoute303RedirectStatusCode",
        "HTTPRoute307RedirectStatusCode",
        "HTTPRoute308RedirectStatusCode",
        "HTTPRouteBackendProtocolH2C",
        "HTTPRouteBackendRequestHeaderModification",
        "HTTPRouteCORS",
        "HTTPRouteRequestMultipleMirrors",
        "HTTPRouteRetry",
        "HTTPRouteRetryBackendTimeout",
        "HTTPRouteRetryConnectionError",
        "TLSRoute",
        "TLSRouteModeMixed",
    ],
    extensions: false,
    processing: true,
    verifies_backends: true,
    verifies_any_name: true,
    tls_passthrough: true,
    mixes_protocols: true,
    routes_by_port: true,
    validates_clients_by_port: true,
    limits_chain_depth: true,
    h2c: true,
    mirrors_grpc: true,
    proxy_settings: true,
    decodes_paths: false,
    default_timeout_ms: 0,
    managed: ManagedCapabilities {
        features: &[
            "GatewayBackendClientCertificate",
            "GatewayFrontendClientCertificateValidation",
            "GatewayFrontendClientCertificateValidationInsecureFallback",
        ],
        validates_whole_ports: true,
        client_certificate: true,
        metrics_by_default: true,
        lacking_traffic_settings: &[],
        reserved_ports: RESERVED_PORTS,
    },
};

pub struct Envoy;

impl Engine for Envoy {
    fn name(&self) -> &'static str {
        "Envoy"
    }

    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn validate(&self, rule: &Rule) -> Result<(), String> {
        rule.matches.iter().try_for_each(support::validate)
    }

    fn unsupported_feature(&self, rule: &Rule) -> Option<&'static str> {
        support::unsupported_feature(rule)
    }

    fn unsupported_policy(&self, _: &AttachedPolicy, _: &ProxySettings) -> Option<&'static str> {
        None
    }

    fn order<'a>(&self, served: Vec<ServedMatch<'a>>) -> Vec<ServedMatch<'a>> {
        virtual_host::order(served)
    }

    fn certificates<'a>(&self, config: &'a Config) -> Certificates<'a> {
        server_names::presented(config)
    }

    fn pod(&self, proxy: &ManagedProxy<'_>) -> ProxyContainer {
        pod::container(proxy)
    }

    fn xds(&self) -> Option<&'static dyn XdsEngine> {
        Some(&Self)
    }

    fn renderer(&self) -> Box<dyn Renderer> {
        Offline::<EnvoyTranslator>::boxed()
    }
}

impl XdsEngine for Envoy {
    fn source(&self) -> Box<dyn Source> {
        Box::new(Translation::<EnvoyTranslator>::new(()))
    }

    fn trace(&self, config: &Config, rejections: &Rejections) -> Traced {
        rejection::trace(config, rejections)
    }

    fn bootstrap(&self, proxy: &ExternalProxy<'_>) -> Value {
        bootstrap::external(proxy)
    }
}
