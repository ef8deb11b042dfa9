//! Follows a `parametersRef` to its data plane.

use troupe_actors::{Key, Needs, Object, Resource, View};

use super::engine::{EngineKind, RunningEngine};
use super::kind::DataPlaneKind;
use super::name;
use super::spec::DataPlane;
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::gateway::{GatewayClass, ParametersRef};
use crate::api::ingress::IngressClass;
use crate::api::{Problem, Reason, is_dns_name};
use crate::config::{GatewaySettings, Managed, Section};
use crate::gateway::engine::{ENGINES, Engine};
use crate::gateway::ir::{Capabilities, ManagedCapabilities, PortMap};

const MANAGED: &str = "troupe.dev/managed";
const PROXY_NAMESPACE: &str = "troupe.dev/proxy-namespace";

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
    /// `None` for a class that asks for a proxy by its annotation, and so gets `gateway.proxyDefaults`.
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
    needs.read::<GatewaySettings>().watch::<DataPlane>().watch::<GatewayProxy>().read::<RunningEngine>();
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

/// The data plane for a Gateway that has no `parametersRef`: the one that its GatewayClass names, or else a managed
/// proxy if the class has the annotation `troupe.dev/managed`. With no `gateway`, it is the one for a new Gateway.
pub fn of_class(
    view: &View<'_>,
    class: &Object<GatewayClass>,
    gateway: Option<&Key>,
) -> Option<Result<DataPlaneRef, Problem>> {
    if let Some(reference) = &class.spec.parameters_ref {
        return Some(find(view, reference, None));
    }
    let (annotations, title) = (&class.metadata.annotations, format!("GatewayClass {}", class.key));
    let for_all = annotations.managed.as_deref()?;
    let engine = match &annotations.new_gateways {
        None => engine_in(MANAGED, for_all, &title),
        Some(for_new) => match gateway.and_then(|gateway| view.derived::<RunningEngine>(&name::of_gateway(gateway))) {
            Some(RunningEngine(running)) => Ok(*running),
            None => engine_in("troupe.dev/new-gateways", for_new, &title),
        },
    };
    Some(engine.and_then(|engine| by_annotation(view, class.key.clone(), engine, title)))
}

/// The managed proxy that an IngressClass asks for by its annotations, if it does.
pub fn of_ingress_class(view: &View<'_>, key: &Key, class: &IngressClass) -> Option<Result<DataPlaneRef, Problem>> {
    let title = format!("IngressClass {key}");
    let engine = engine_in(MANAGED, class.annotation(MANAGED)?, &title);
    let namespace = class.annotation(PROXY_NAMESPACE).filter(|name| is_dns_name(name) && !name.contains('.'));
    let namespace = namespace.ok_or_else(|| invalid(format!("{title} needs a namespace in {PROXY_NAMESPACE}")));
    Some(engine.and_then(|engine| {
        by_annotation(view, Key::new(namespace?, &format!("ingressclass/{}", key.name())), engine, title)
    }))
}

fn engine_in(annotation: &str, name: &str, title: &str) -> Result<EngineKind, Problem> {
    let names = || ENGINES.map(Engine::name).join(" nor ");
    EngineKind::named(name).ok_or_else(|| invalid(format!("{annotation} on {title} is neither {}", names())))
}

fn by_annotation(view: &View<'_>, key: Key, engine: EngineKind, title: String) -> Result<DataPlaneRef, Problem> {
    check_managed_proxies_enabled(view)?;
    let (ports, managed) =
        (PortMap { is_complete: true, ..PortMap::default() }, ManagedRef { engine, data_plane: None });
    Ok(DataPlaneRef { key, engine: engine.engine(), title, ports, managed: Some(managed) })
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
