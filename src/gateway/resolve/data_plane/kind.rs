//! One interface over the two kinds that name a proxy: DataPlane and GatewayProxy.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use reqwest::Url;
use serde_json::json;
use troupe_actors::{Key, Resource, View};

use super::address::service_key;
use super::engine::EngineKind;
use super::spec::{DataPlane, PREVIOUS_TOKEN, TOKEN};
use crate::api::apisix::gateway_proxy::{AdminKey, ControlPlane, GatewayProxy};
use crate::api::core::{EndpointSlice, Secret, Service};
use crate::api::{Problem, Reason};
use crate::config::Managed;
use crate::gateway::engine::Credentials;
use crate::gateway::ir::{Globals, PortMap};

/// Where to reach the admin API of a data plane's instances.
pub struct AdminApi<'a> {
    /// The path of the field that `urls` came from, for use in messages.
    pub field: &'static str,
    pub urls: &'a [String],
    /// The name and port of a Service whose pods are the instances.
    pub service: Option<(&'a str, u16)>,
    /// Whether the instances share their configuration, as APISIX does through etcd, so that writing to one is enough.
    pub shares_storage: bool,
    pub verify_tls: bool,
}

pub trait DataPlaneKind: Resource {
    /// The name of the reconciler for this kind.
    const NAME: &str;
    /// Whether an object of this kind is served even if none of troupe's Gateways or IngressClasses names it. An
    /// unnamed GatewayProxy is not, because it may belong to apisix-ingress-controller.
    const IS_ALWAYS_OURS: bool;

    /// The data plane key for the object at `key`. It differs between kinds, so that objects of the same name do not
    /// collide.
    fn data_plane(key: &Key) -> Key;
    fn engine(&self) -> EngineKind;
    fn admin_api(&self) -> AdminApi<'_>;
    fn credentials(&self, key: &Key, view: &View<'_>) -> Result<Option<Credentials>, Problem>;
    /// The addresses that the spec lists, and the Service whose addresses are used if it lists none.
    fn addresses(&self) -> (&[String], Option<&str>);

    /// Keys for the admin URLs and the Service. Two data planes that share a key name the same proxy.
    fn proxies(&self, key: &Key) -> Vec<Key> {
        let admins = self.admin_api();
        let urls = admins.urls.iter().filter_map(|url| admin_url(url).ok()).map(|url| Key::global(&url));
        urls.chain(admins.service.map(|(name, _)| key.sibling(name))).collect()
    }

    /// The managed proxy's spec, if troupe is to run a proxy for each Gateway that names this object.
    fn managed(&self) -> Option<&Managed> {
        None
    }

    /// An external proxy's settings for all of its traffic.
    fn proxy_settings(&self) -> Managed {
        Managed::default()
    }

    /// The tokens that admit a proxy which subscribes to its configuration.
    fn tokens(&self, _: &Key, _: &View<'_>) -> Vec<String> {
        Vec::new()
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

/// Trims a token, because one that came from a file usually ends in a line break, which no header can carry.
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

    fn admin_api(&self) -> AdminApi<'_> {
        let external = Some(self.external()).filter(|_| self.spec.engine.engine().xds().is_none());
        AdminApi {
            field: "spec.external.endpoints",
            urls: external.and_then(|external| external.endpoints.as_deref()).unwrap_or_default(),
            service: external
                .and_then(|external| external.service.as_ref())
                .map(|service| (&*service.name, service.port)),
            shares_storage: false,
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

    fn proxy_settings(&self) -> Managed {
        self.external().proxy_settings()
    }

    fn tokens(&self, key: &Key, view: &View<'_>) -> Vec<String> {
        let secret = view.get::<Secret>(&key.sibling(&self.token_secret(key.name())));
        let tokens = [TOKEN, PREVIOUS_TOKEN].into_iter().filter_map(|name| Some(secret?.text(name)?.trim()));
        tokens.filter(|token| !token.is_empty()).map(String::from).collect()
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

    fn admin_api(&self) -> AdminApi<'_> {
        let control_plane = self.control_plane();
        AdminApi {
            field: "spec.provider.controlPlane.endpoints",
            urls: control_plane.and_then(|spec| spec.endpoints.as_deref()).unwrap_or_default(),
            service: control_plane
                .and_then(|spec| spec.service.as_ref())
                .map(|service| (&*service.name, service.port.unwrap_or(9180))),
            shares_storage: control_plane.is_some_and(|spec| spec.mode.as_deref() == Some("apisix")),
            verify_tls: control_plane.is_some_and(|spec| spec.tls_verify == Some(true)),
        }
    }

    fn credentials(&self, key: &Key, view: &View<'_>) -> Result<Option<Credentials>, Problem> {
        let missing = || Problem::new(Reason::InvalidCredentials, "spec.provider.controlPlane.auth has no admin key");
        let AdminKey { value, value_from } =
            self.control_plane().and_then(|spec| spec.auth.admin_key.as_ref()).ok_or_else(missing)?;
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

    /// Reads the port mappings from `publishService`, because APISIX does not report its ports.
    fn port_map(&self, key: &Key, view: &View<'_>) -> PortMap {
        let Some(key) = self.addresses().1.map(|name| service_key(name, key.namespace())) else {
            return PortMap::default();
        };
        let ports = view.get::<Service>(&key).into_iter().flat_map(|service| &service.spec.ports);
        let mut mapped = BTreeMap::new();
        for port in ports {
            let target = match &port.target_port {
                Some(IntOrString::Int(number)) => Some(*number),
                // The number of a named `targetPort` appears only in the EndpointSlices.
                Some(IntOrString::String(_)) => {
                    let mut slice_ports =
                        view.find(&EndpointSlice::BY_SERVICE, &key).flat_map(|(_, slice)| &slice.ports);
                    slice_ports.find(|slice_port| slice_port.name == port.name).and_then(|slice_port| slice_port.port)
                }
                None => port.port,
            };
            // If a TCP port and a UDP port have the same number, the TCP port's mapping wins.
            if let [Some(service_port), Some(target)] = [port.port, target].map(|number| u16::try_from(number?).ok())
                && !(port.is_udp() && mapped.contains_key(&service_port))
            {
                mapped.insert(service_port, target);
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

/// Validates and normalizes an admin URL. An error completes a sentence that begins with the field's path.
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
