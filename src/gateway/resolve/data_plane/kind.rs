//! What the two kinds that name a proxy have in common.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use reqwest::Url;
use serde_json::json;
use troupe_actors::{Key, Resource, View};

use super::address::service_key;
use super::engine::EngineKind;
use super::spec::DataPlane;
use crate::api::apisix::gateway_proxy::{AdminKey, ControlPlane, GatewayProxy};
use crate::api::core::{EndpointSlice, Secret, Service};
use crate::api::{Problem, Reason};
use crate::config::Managed;
use crate::gateway::engine::Credentials;
use crate::gateway::ir::{Globals, PortMap};

/// Where the instances are.
pub struct Admins<'a> {
    /// The field that `urls` came from.
    pub field: &'static str,
    pub urls: &'a [String],
    /// Its name and port.
    pub service: Option<(&'a str, u16)>,
    /// Whether what is written to one reaches them all.
    pub are_linked: bool,
    pub verify_tls: bool,
}

pub trait DataPlaneKind: Resource {
    const NAME: &str;
    /// Whether it is served even while nothing of ours names it. One of another project's kind may be that project's.
    const IS_ALWAYS_OURS: bool;

    /// The key of the facts about the one at `key`.
    fn data_plane(key: &Key) -> Key;
    fn engine(&self) -> EngineKind;
    fn admins(&self) -> Admins<'_>;
    fn credentials(&self, key: &Key, view: &View<'_>) -> Result<Option<Credentials>, Problem>;
    /// Those that are listed, and the Service that stands in if there are none.
    fn addresses(&self) -> (&[String], Option<&str>);

    /// What tells its instances from those of another plane: their URLs, or their Service.
    fn proxies(&self, key: &Key) -> Vec<Key> {
        let admins = self.admins();
        let urls = admins.urls.iter().filter_map(|url| admin_url(url).ok()).map(|url| Key::global(&url));
        urls.chain(admins.service.map(|(name, _)| key.sibling(name))).collect()
    }

    /// If it stands for no proxy, but for one to each Gateway that names it.
    fn managed(&self) -> Option<&Managed> {
        None
    }

    fn declared_ports(&self) -> PortMap {
        PortMap::default()
    }

    fn port_map(&self, _: &Key, _: &View<'_>) -> PortMap {
        self.declared_ports()
    }

    fn globals(&self) -> Globals {
        Globals::default()
    }
}

fn invalid_credentials(secret: &Key, why: &str) -> Problem {
    Problem::new(Reason::InvalidCredentials, format!("Secret {secret} {why}"))
}

/// One that came from a file usually ends in a line break, which no header can carry.
fn token(text: &str) -> Option<Credentials> {
    Some(text.trim()).filter(|token| !token.is_empty()).map(|token| Credentials::Token(token.into()))
}

impl DataPlaneKind for DataPlane {
    const NAME: &str = "dataplane";
    const IS_ALWAYS_OURS: bool = true;

    fn data_plane(key: &Key) -> Key {
        key.clone()
    }

    fn engine(&self) -> EngineKind {
        self.spec.engine
    }

    fn admins(&self) -> Admins<'_> {
        let external = self.external();
        Admins {
            field: "spec.external.endpoints",
            urls: external.endpoints.as_deref().unwrap_or_default(),
            service: external.service.as_ref().map(|service| (&*service.name, service.port)),
            are_linked: false,
            verify_tls: true,
        }
    }

    fn credentials(&self, key: &Key, view: &View<'_>) -> Result<Option<Credentials>, Problem> {
        let Some(key) = self.external().credentials_ref.as_ref().map(|secret| key.sibling(&secret.name)) else {
            return Ok(None);
        };
        let secret = view.get::<Secret>(&key).ok_or_else(|| invalid_credentials(&key, "does not exist"))?;
        let basic = secret.text("username").zip(secret.text("password"));
        let basic = basic
            .map(|(username, password)| Credentials::Basic { username: username.into(), password: password.into() });
        let found = basic.or_else(|| token(secret.text("token")?));
        found.map(Some).ok_or_else(|| invalid_credentials(&key, "has neither `username` and `password` nor `token`"))
    }

    fn addresses(&self) -> (&[String], Option<&str>) {
        (&self.external().addresses, None)
    }

    fn managed(&self) -> Option<&Managed> {
        self.spec.managed.as_ref()
    }

    fn declared_ports(&self) -> PortMap {
        let mapped = self.external().ports.iter().map(|mapping| (mapping.port, mapping.target_port));
        PortMap { mapped: mapped.collect(), is_complete: true }
    }
}

impl GatewayProxy {
    fn control_plane(&self) -> Option<&ControlPlane> {
        self.spec.provider.as_ref()?.control_plane.as_ref()
    }
}

impl DataPlaneKind for GatewayProxy {
    const NAME: &str = "gatewayproxy";
    const IS_ALWAYS_OURS: bool = false;

    fn data_plane(key: &Key) -> Key {
        key.sibling(&format!("gatewayproxy/{}", key.name()))
    }

    fn engine(&self) -> EngineKind {
        EngineKind::OF_GATEWAY_PROXY
    }

    fn admins(&self) -> Admins<'_> {
        let control = self.control_plane();
        Admins {
            field: "spec.provider.controlPlane.endpoints",
            urls: control.and_then(|control| control.endpoints.as_deref()).unwrap_or_default(),
            service: control
                .and_then(|control| control.service.as_ref())
                .map(|service| (&*service.name, service.port.unwrap_or(9180))),
            are_linked: control.is_some_and(|control| control.mode.as_deref() == Some("apisix")),
            verify_tls: control.is_some_and(|control| control.tls_verify == Some(true)),
        }
    }

    fn credentials(&self, key: &Key, view: &View<'_>) -> Result<Option<Credentials>, Problem> {
        let missing = || Problem::new(Reason::InvalidCredentials, "spec.provider.controlPlane.auth has no admin key");
        let AdminKey { value, value_from } =
            self.control_plane().and_then(|control| control.auth.admin_key.as_ref()).ok_or_else(missing)?;
        let Some(source) = value_from.as_ref().and_then(|source| source.secret_key_ref.as_ref()) else {
            return value.as_deref().and_then(token).map(Some).ok_or_else(missing);
        };
        let key = key.sibling(&source.name);
        let secret = view.get::<Secret>(&key).ok_or_else(|| invalid_credentials(&key, "does not exist"))?;
        let found = secret.text(&source.key).and_then(token);
        found.map(Some).ok_or_else(|| invalid_credentials(&key, &format!("has nothing under `{}`", source.key)))
    }

    fn addresses(&self) -> (&[String], Option<&str>) {
        (
            self.spec.status_address.as_deref().unwrap_or_default(),
            self.spec.publish_service.as_deref().filter(|name| !name.is_empty()),
        )
    }

    /// APISIX does not say which ports it has, so only its Service can.
    fn port_map(&self, key: &Key, view: &View<'_>) -> PortMap {
        let Some(key) = self.addresses().1.map(|name| service_key(name, key.namespace())) else {
            return PortMap::default();
        };
        let ports = view.get::<Service>(&key).into_iter().flat_map(|service| &service.spec.ports);
        let mut mapped = BTreeMap::new();
        for port in ports {
            let target = match &port.target_port {
                Some(IntOrString::Int(number)) => Some(*number),
                // Only the pods know a named one.
                Some(IntOrString::String(_)) => {
                    let mut theirs = view.find(&EndpointSlice::BY_SERVICE, &key).flat_map(|(_, slice)| &slice.ports);
                    theirs.find(|theirs| theirs.name == port.name).and_then(|theirs| theirs.port)
                }
                None => port.port,
            };
            if let [Some(own), Some(target)] = [port.port, target].map(|number| u16::try_from(number?).ok())
                && !(port.is_udp() && mapped.contains_key(&own))
            {
                mapped.insert(own, target);
            }
        }
        PortMap { mapped, is_complete: false }
    }

    fn globals(&self) -> Globals {
        let enabled = self.spec.plugins.iter().flatten().filter(|plugin| plugin.enabled == Some(true));
        let plugins = enabled.map(|plugin| {
            (
                plugin.name.clone().unwrap_or_default(),
                plugin.config.as_ref().map_or(json!({}), |config| config.0.clone()),
            )
        });
        let metadata =
            self.spec.plugin_metadata.iter().flatten().map(|(name, settings)| (name.clone(), settings.0.clone()));
        Globals { plugins: plugins.collect(), metadata: metadata.collect() }
    }
}

pub(super) fn admin_url(text: &str) -> Result<String, String> {
    let url = Url::parse(text).map_err(|error| format!("is not a URL: {error}"))?;
    if !matches!(url.scheme(), "http" | "https") || url.query().is_some() || url.fragment().is_some() {
        Err("must be an http or https URL with no query".into())
    } else if !url.username().is_empty() || url.password().is_some() {
        Err("holds credentials; put them in a Secret, and name it in credentialsRef".into())
    } else {
        Ok(url.as_str().trim_end_matches('/').into())
    }
}
