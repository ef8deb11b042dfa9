//! Where the API server finds a webhook.

use std::sync::LazyLock;

use reqwest::Url;
use serde_json::{Value as Json, json};
use troupe_actors::{Derived, Key, Plan, View};

use crate::config::Ca;
use crate::module::Installation;

static KEY: LazyLock<Key> = LazyLock::new(|| Key::global("webhooks"));

#[derive(PartialEq)]
pub enum WebhookLocation {
    At(Endpoint),
    /// There is no Service, as outside a cluster or during an uninstall.
    Nowhere,
    Unknown(String),
}

impl Derived for WebhookLocation {}

impl WebhookLocation {
    /// `None` if troupe does not register its webhooks.
    pub fn of<'a>(view: &View<'a>) -> Option<&'a Self> {
        view.derived(&KEY)
    }

    pub(super) fn publish(self, plan: &mut Plan) {
        plan.publish(KEY.clone(), self);
    }
}

#[derive(Clone, PartialEq)]
pub struct Endpoint {
    pub address: Address,
    /// The Secret that holds the certificate. cert-manager's Certificate has the same name.
    pub secret: Key,
    /// Who issues the certificate. `None` until that has been detected.
    pub ca: Option<Ca>,
}

impl Endpoint {
    pub fn of<'a>(view: &View<'a>) -> Option<&'a Self> {
        if let WebhookLocation::At(endpoint) = WebhookLocation::of(view)? { Some(endpoint) } else { None }
    }

    pub fn behind(service: Key, port: u16, ca: Option<Ca>) -> Self {
        Self { secret: secret_of(&service), address: Address::Service(service, port), ca }
    }
}

#[derive(Clone, PartialEq)]
pub enum Address {
    Service(Key, u16),
    Url(Url),
}

impl Address {
    pub fn of(installation: &Installation, service: Key) -> Self {
        installation.url.clone().map_or(Self::Service(service, 443), Self::Url)
    }

    /// The name that the certificate must have.
    pub fn host(&self) -> String {
        match self {
            Self::Service(service, _) => format!("{}.{}.svc", service.name(), service.namespace()),
            Self::Url(url) => url.host_str().unwrap_or_default().trim_matches(['[', ']']).into(),
        }
    }

    pub fn client_config(&self, path: &str, bundle: Option<&str>) -> Json {
        let mut config = match self {
            Self::Service(service, port) => {
                json!({"service": {"namespace": service.namespace(), "name": service.name(), "port": port, "path": path}})
            }
            Self::Url(url) => json!({"url": format!("{}{path}", url.as_str().trim_end_matches('/'))}),
        };
        if let Some(bundle) = bundle {
            config["caBundle"] = bundle.into();
        }
        config
    }

    /// A CRD's `spec.conversion` for a webhook at this address.
    pub fn conversion(&self, path: &str, bundle: Option<&str>) -> Json {
        let webhook = json!({"clientConfig": self.client_config(path, bundle), "conversionReviewVersions": ["v1"]});
        json!({"strategy": "Webhook", "webhook": webhook})
    }
}

/// The Secret for a Service's certificate. OLM requires this name, and troupe uses it with every CA.
pub fn secret_of(service: &Key) -> Key {
    service.sibling(&format!("{}-cert", service.name()))
}
