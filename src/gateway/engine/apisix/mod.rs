//! APISIX 3.16 and later, through its standalone API or its etcd-backed Admin API.
//!
//! ```text
//! Config ─► translator ─► Document ─┐
//!                                   ├─► the items that the proxy should have ─► standalone: one PUT
//! the proxy ─► LiveConfig ──────────┘                                           etcd: one request for each change
//! ```

mod access;
mod client;
mod consumers;
mod destination;
mod dry_run;
mod encoder;
mod etcd;
mod foreign;
mod globals;
mod ids;
mod item;
mod live;
mod matching;
mod naming;
mod output;
mod place;
mod plugins;
mod pod;
mod priorities;
mod privilege;
mod rejection;
mod routes;
mod spellings;
mod ssl;
mod stamp;
mod standalone;
mod streams;
mod support;
mod takeover;
mod translator;
mod unit;
mod upstream;
mod validate;

use futures::FutureExt;
use futures::future::BoxFuture;

use super::admin::Failure;
use super::delivery::Delivery;
use super::endpoint::AdminEndpoint;
use super::interface::{Certificates, Engine};
use super::push::Push;
use super::translation::{Offline, Renderer};
use crate::gateway::ir::{
    AttachedPolicy, Capabilities, Config, Consumer, Filters, ManagedCapabilities, ManagedProxy, ProxyContainer,
    ProxySettings, RESERVED_PORTS, Rule, ServedMatch,
};
use client::ApisixClient;
use translator::ApisixTranslator;

pub use access::as_plugins;

const CAPABILITIES: Capabilities = Capabilities {
    features: &[
        "HTTPRoute303RedirectStatusCode",
        "HTTPRoute307RedirectStatusCode",
        "HTTPRoute308RedirectStatusCode",
        "HTTPRouteCORS",
    ],
    extensions: true,
    processing: false,
    // APISIX takes any certificate from a backend, whatever it is told.
    verifies_backends: false,
    verifies_any_name: false,
    tls_passthrough: false,
    // Its stream routes cannot tell TCP from UDP, and each of its ports has one protocol.
    mixes_protocols: false,
    routes_by_port: false,
    validates_clients_by_port: false,
    limits_chain_depth: true,
    h2c: false,
    mirrors_grpc: true,
    proxy_settings: false,
    decodes_paths: true,
    default_timeout_ms: 60_000,
    managed: ManagedCapabilities {
        features: &[],
        validates_whole_ports: false,
        client_certificate: false,
        metrics_by_default: false,
        lacking_traffic_settings: &[
            "idleStreamTimeout",
            "maxRequestHeadersKiB",
            "accessLogFields",
            "compression",
            "tracing",
            "routeMetrics",
        ],
        reserved_ports: RESERVED_PORTS,
    },
};

pub struct Apisix;

impl Engine for Apisix {
    fn name(&self) -> &'static str {
        "APISIX"
    }

    fn capabilities(&self) -> &'static Capabilities {
        &CAPABILITIES
    }

    fn validate(&self, rule: &Rule) -> Result<(), String> {
        support::validate(rule)
    }

    fn unsupported_feature(&self, rule: &Rule) -> Option<&'static str> {
        support::unsupported_feature(rule)
    }

    fn unsupported_policy(&self, attached: &AttachedPolicy, _: &ProxySettings) -> Option<&'static str> {
        support::unsupported_policy(attached)
    }

    fn conflict_with_policies(&self, rule: &Rule) -> Option<&'static str> {
        // A route has one instance of each plugin. Another, or a consumer's, can replace it or change the client's address.
        rule.filters().has_policies().then_some("APISIX's plugins")
    }

    fn is_as_strict(&self, old: &Filters, new: &Filters) -> bool {
        access::is_as_strict(old, new)
    }

    fn privilege_of_rule(&self, rule: &Rule) -> Option<String> {
        privilege::of_rule(rule)
    }

    fn privilege_of_consumer(&self, consumer: &Consumer) -> Option<String> {
        privilege::of_consumer(consumer)
    }

    fn order<'a>(&self, served: Vec<ServedMatch<'a>>) -> Vec<ServedMatch<'a>> {
        matching::order(served)
    }

    fn certificates<'a>(&self, config: &'a Config) -> Certificates<'a> {
        ssl::presented(config)
    }

    fn pod(&self, proxy: &ManagedProxy<'_>) -> ProxyContainer {
        pod::container(proxy)
    }

    fn delivery(&self) -> Option<Box<dyn Delivery>> {
        Some(Push::<ApisixClient>::boxed())
    }

    fn renderer(&self) -> Box<dyn Renderer> {
        Offline::<ApisixTranslator>::boxed()
    }

    fn dry_run(
        &self,
        endpoint: &AdminEndpoint,
        config: Config,
    ) -> Option<BoxFuture<'static, Result<Vec<String>, Failure>>> {
        Some(dry_run::objections(endpoint.clone(), config.into()).boxed())
    }
}
