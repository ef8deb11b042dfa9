//! Follows a `parametersRef` to its data plane.

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{Key, Needs, Object, Resource, View};

use super::engine::EngineKind;
use super::kind::DataPlaneKind;
use super::spec::DataPlane;
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::gateway::{GatewayClass, ParametersRef};
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Managed, Section};
use crate::gateway::engine::{ENGINES, Engine};
use crate::gateway::ir::{Capabilities, ManagedCapabilities, PortMap};

/// A data plane that exists. Every route reads this, so it holds only what routes depend on.
#[derive(Clone, Debug, PartialEq)]
pub struct DataPlaneRef {
    /// The key under which values about this data plane are published.
    pub key: Key,
    pub engine: &'static dyn Engine,
    /// The kind and name of the object that defines the data plane, for use in messages.
    pub title: String,
    /// The port mappings that the object's spec declares.
    pub ports: PortMap,
    /// Present if troupe runs the proxy.
    pub managed: Option<ManagedRef>,
}

/// A reference to a managed proxy's spec. The spec itself is left out, so that editing `replicas` reconciles no route.
#[derive(Clone, Debug, PartialEq)]
pub struct ManagedRef {
    pub engine: EngineKind,
    /// `None` for a GatewayClass that asks for a proxy by its annotation, and so gets `gateway.proxyDefaults`.
    data_plane: Option<Key>,
}

impl ManagedRef {
    /// The spec, with the defaults from the settings. `None` if the DataPlane has just changed.
    pub fn spec(&self, view: &View<'_>) -> Option<Managed> {
        match &self.data_plane {
            Some(key) => with_defaults(view, view.get::<DataPlane>(key)?.spec.managed.as_ref()?).ok(),
            None => with_defaults(view, &Managed::default()).ok(),
        }
    }
}

impl DataPlaneRef {
    /// The data plane that one Gateway uses. Each Gateway gets a separate managed proxy, so a managed data plane gets a
    /// key for that Gateway.
    pub fn for_gateway(self, gateway: &Key) -> Self {
        match self.managed {
            Some(_) => Self { key: gateway.sibling(&format!("gateway/{}", gateway.name())), ..self },
            None => self,
        }
    }

    pub fn capabilities(&self) -> &'static Capabilities {
        self.engine.capabilities()
    }

    /// What the engine can do as a managed proxy. Returns `None` unless troupe runs the proxy.
    pub fn managed_capabilities(&self) -> Option<&'static ManagedCapabilities> {
        self.managed.as_ref().map(|_| &self.capabilities().managed)
    }

    pub fn validates_whole_ports(&self) -> bool {
        self.managed_capabilities().is_some_and(|managed| managed.validates_whole_ports)
    }

    pub fn reserves_port(&self, port: u16) -> bool {
        self.managed_capabilities().is_some_and(|managed| managed.reserved_ports.contains(&port))
    }
}

/// Declares what [`find`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<GatewaySettings>().watch::<DataPlane>().watch::<GatewayProxy>();
}

/// Follows a `parametersRef`. For a Gateway, pass its `namespace`, which the reference cannot leave. For a class, pass
/// `None`, and the reference must name a namespace.
pub fn find(view: &View<'_>, reference: &ParametersRef, namespace: Option<&str>) -> Result<DataPlaneRef, Problem> {
    let ParametersRef { group, kind, name, .. } = reference;
    let look_up = if reference.is(DataPlane::KIND) {
        look_up::<DataPlane>
    } else if reference.is(GatewayProxy::KIND) {
        look_up::<GatewayProxy>
    } else {
        return Err(invalid(format!(
            "The parameters name a {kind}.{group}, not a DataPlane.troupe.dev or a GatewayProxy.apisix.apache.org"
        )));
    };
    let namespace = namespace.or(reference.namespace.as_deref());
    look_up(view, &Key::new(namespace.ok_or_else(|| invalid("parametersRef needs a namespace".into()))?, name))
}

/// The data plane for Gateways that have no `parametersRef`: the one that their GatewayClass names, or else a managed
/// proxy if the class has the annotation `troupe.dev/managed`.
pub fn of_class(view: &View<'_>, class: &Object<GatewayClass>) -> Option<Result<DataPlaneRef, Problem>> {
    if let Some(reference) = &class.spec.parameters_ref {
        return Some(find(view, reference, None));
    }
    let name = class.metadata.annotations.managed.as_deref()?;
    let title = format!("GatewayClass {}", class.key);
    let Ok(engine) = EngineKind::deserialize(json!(name)) else {
        let names = ENGINES.map(Engine::name).join(" nor ");
        return Some(Err(invalid(format!("troupe.dev/managed on {title} is neither {names}"))));
    };
    let ports = PortMap { is_complete: true, ..PortMap::default() };
    let managed = Some(ManagedRef { engine, data_plane: None });
    let data_plane = DataPlaneRef { key: class.key.clone(), engine: engine.engine(), title, ports, managed };
    Some(check_managed_proxies_enabled(view).map(|()| data_plane))
}

/// Fills a managed proxy's spec in from `gateway.proxyDefaults`.
pub fn with_defaults(view: &View<'_>, spec: &Managed) -> Result<Managed, Problem> {
    check_managed_proxies_enabled(view).map(|()| spec.over(&GatewaySettings::of(view).proxy_defaults))
}

fn check_managed_proxies_enabled(view: &View<'_>) -> Result<(), Problem> {
    match GatewaySettings::of(view).disable_managed_proxies {
        true => Err(invalid("troupe starts no proxies here, as gateway.disableManagedProxies is set".into())),
        false => Ok(()),
    }
}

fn look_up<P: DataPlaneKind>(view: &View<'_>, key: &Key) -> Result<DataPlaneRef, Problem> {
    let title = format!("{} {key}", P::KIND);
    let object = view.try_get::<P>(key).map_err(|why| invalid(format!("{title} cannot be read: {why}")))?;
    let object = object.ok_or_else(|| invalid(format!("{title} does not exist")))?;
    let (engine, ports) = (object.engine(), object.declared_ports());
    let managed = object.managed().map(|_| ManagedRef { engine, data_plane: Some(key.clone()) });
    if managed.is_some() {
        check_managed_proxies_enabled(view)?;
    }
    Ok(DataPlaneRef { key: P::data_plane(key), engine: engine.engine(), title, ports, managed })
}

fn invalid(message: String) -> Problem {
    Problem::new(Reason::InvalidParameters, message)
}
