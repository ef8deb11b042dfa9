//! Traefik 3.7, through its REST provider.

mod certificates;
mod client;
mod diff;
mod document;
mod entry_point;
mod middleware;
mod names;
mod pod;
mod policy;
mod router;
mod rule;
mod section;
mod service;
mod stamp;
mod stream;
mod support;
mod tls;
mod translator;

use super::delivery::Delivery;
use super::endpoint::Credentials;
use super::interface::{Certificates, Engine};
use super::push::Push;
use super::translation::{Offline, Renderer};
use crate::gateway::ir::{
    AttachedPolicy, Capabilities, Config, ManagedCapabilities, ManagedProxy, ProxyContainer, ProxySettings,
    RESERVED_PORTS, Rule,
};
use crate::util::NAME;
use client::TraefikClient;
use translator::TraefikTranslator;

const CAPABILITIES: Capabilities = Capabilities {
    features: &[
        "BackendTLSPolicy",
        "HTTPRouteBackendProtocolH2C",
        "HTTPRouteBackendRequestHeaderModification",
        "HTTPRouteRequestMultipleMirrors",
        "TLSRoute",
        "TLSRouteModeMixed",
    ],
    extensions: false,
    processing: false,
    verifies_backends: true,
    verifies_any_name: false,
    tls_passthrough: true,
    mixes_protocols: true,
    routes_by_port: true,
    validates_clients_by_port: true,
    limits_chain_depth: false,
    h2c: true,
    // Traefik reads a body to its end before it mirrors it.
    mirrors_grpc: false,
    proxy_settings: false,
    decodes_paths: true,
    default_timeout_ms: 0,
    managed: ManagedCapabilities {
        features: &[
            "GatewayBackendClientCertificate",
            "GatewayFrontendClientCertificateValidation",
            "GatewayFrontendClientCertificateValidationInsecureFallback",
        ],
        validates_whole_ports: true,
        client_certificate: true,
        metrics_by_default: false,
        lacking_traffic_settings: &["requestHeadersTimeout", "idleStreamTimeout", "accessLogFields"],
        reserved_ports: RESERVED_PORTS,
    },
};

pub struct Traefik;

impl Engine for Traefik {
    fn name(&self) -> &'static str {
        "Traefik"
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

    fn unsupported_policy(&self, attached: &AttachedPolicy, settings: &ProxySettings) -> Option<&'static str> {
        support::unsupported_policy(&attached.policy, settings)
    }

    fn certificates<'a>(&self, config: &'a Config) -> Certificates<'a> {
        certificates::presented(config)
    }

    fn pod(&self, proxy: &ManagedProxy<'_>) -> ProxyContainer {
        pod::container(proxy)
    }

    fn managed_credentials(&self, token: &str) -> Credentials {
        Credentials::Basic { username: NAME.into(), password: token.into() }
    }

    fn delivery(&self) -> Option<Box<dyn Delivery>> {
        Some(Push::<TraefikClient>::boxed())
    }

    fn renderer(&self) -> Box<dyn Renderer> {
        Offline::<TraefikTranslator>::boxed()
    }
}
