//! Data planes: the proxies that a `DataPlane`, troupe's own kind, or an APISIX `GatewayProxy` names.

mod address;
mod named;
mod spec;
mod status;
mod target;
mod usage;

use std::sync::Arc;

use troupe_actors::{Key, Needs, Object, Resource, View};

pub use address::Addresses;
pub use named::Named;
pub use spec::{DataPlane, crd};
pub use status::{Notices, Statuses};
pub use target::{Access, Credentials, Pin, Target, Targets};
pub use usage::Use;

use super::Problem;
use super::engine::EngineKind;
use super::model::PortMap;
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::gateway::{GatewayClass, ParametersRef};
use crate::config::{GatewaySettings, Managed, Section};

/// A data plane that exists.
#[derive(Clone, Debug, PartialEq)]
pub struct PlaneRef {
    /// The key of the facts about it.
    pub key: Key,
    pub engine: EngineKind,
    /// Its kind and name, for messages.
    pub title: String,
    /// As far as its own spec says.
    pub ports: PortMap,
    /// With the defaults from the settings. Present if troupe runs the proxy.
    pub managed: Option<Arc<Managed>>,
}

impl PlaneRef {
    /// The proxy that one Gateway gets.
    pub fn serving(self, gateway: &Key) -> Self {
        match self.managed {
            Some(_) => Self { key: gateway.sibling(&format!("gateway/{}", gateway.name())), ..self },
            None => self,
        }
    }

    /// Whether it has what Traefik can only do for a whole port or proxy.
    pub fn is_own_traefik(&self) -> bool {
        self.managed.is_some() && self.engine == EngineKind::Traefik
    }
}

/// Declares what [`find`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    needs.read::<GatewaySettings>().watch::<DataPlane>().watch::<GatewayProxy>();
}

/// Follows a `parametersRef`. A Gateway's is confined to its own `namespace`; a class's names one.
pub fn find(view: &View<'_>, reference: &ParametersRef, namespace: Option<&str>) -> Result<PlaneRef, Problem> {
    let ParametersRef { group, kind, name, .. } = reference;
    let look_up = match () {
        () if reference.is(DataPlane::KIND) => look_up::<DataPlane>,
        () if reference.is(GatewayProxy::KIND) => look_up::<GatewayProxy>,
        () => {
            return Err(invalid(format!(
                "The parameters name a {kind}.{group}, not a DataPlane.troupe.dev or a GatewayProxy.apisix.apache.org"
            )));
        }
    };
    let namespace = namespace.or(reference.namespace.as_deref());
    look_up(view, &Key::new(namespace.ok_or_else(|| invalid("parametersRef needs a namespace".into()))?, name))
}

/// What a class gives the Gateways that name nothing themselves.
pub fn of_class(view: &View<'_>, class: &Object<GatewayClass>) -> Option<Result<PlaneRef, Problem>> {
    if let Some(reference) = &class.spec.parameters_ref {
        return Some(find(view, reference, None));
    }
    let name = class.metadata.annotations.managed.as_deref()?;
    let engine = [EngineKind::Traefik, EngineKind::Apisix].into_iter().find(|engine| engine.to_string() == name);
    let title = format!("GatewayClass {}", class.key);
    let engine = engine.ok_or_else(|| invalid(format!("troupe.dev/managed on {title} is neither Traefik nor APISIX")));
    Some(engine.and_then(|engine| {
        let (ports, managed) =
            (PortMap { is_complete: true, ..PortMap::default() }, completed(view, &Managed::default())?);
        Ok(PlaneRef { key: class.key.clone(), engine, title, ports, managed: Some(managed) })
    }))
}

fn completed(view: &View<'_>, own: &Managed) -> Result<Arc<Managed>, Problem> {
    match GatewaySettings::of(view) {
        GatewaySettings { disable_managed_proxies: true, .. } => {
            Err(invalid("troupe starts no proxies here, as gateway.disableManagedProxies is set".into()))
        }
        GatewaySettings { proxy_defaults, .. } => Ok(own.over(proxy_defaults).into()),
    }
}

fn look_up<P: Named>(view: &View<'_>, key: &Key) -> Result<PlaneRef, Problem> {
    let title = format!("{} {key}", P::KIND);
    match view.try_get::<P>(key) {
        Ok(Some(plane)) => {
            let managed = plane.managed().map(|own| completed(view, own)).transpose()?;
            Ok(PlaneRef { key: P::plane(key), engine: plane.engine(), title, ports: plane.declared_ports(), managed })
        }
        Ok(None) => Err(invalid(format!("{title} does not exist"))),
        Err(fault) => Err(invalid(format!("{title} cannot be read: {fault}"))),
    }
}

fn invalid(message: String) -> Problem {
    Problem::new("InvalidParameters", message)
}
