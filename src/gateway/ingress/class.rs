//! Which Ingresses are ours, and on which proxy.

use troupe_actors::{Derived, Index, Key, Needs, Plan, Reconciler, View};

use crate::api::gateway::ParametersRef;
use crate::api::ingress::IngressClass;
use crate::config::{GatewaySettings, Section};
use crate::gateway::Problem;
use crate::gateway::data_plane::{self, PlaneRef, Use};
use crate::gateway::model::WEB_PORTS;
use crate::gateway::proxy::Inspected;

/// Published under the key of every IngressClass of ours.
#[derive(PartialEq)]
pub struct Serving(pub Result<PlaneRef, Problem>);

impl Derived for Serving {}

impl Serving {
    pub const BY_PLANE: Index<Self> =
        Index::new("plane", |serving| serving.0.iter().map(|plane| plane.key.clone()).collect());

    /// Declares what [`of`](Self::of) reads.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.read::<Self>().watch::<IngressClass>().index(&IngressClass::DEFAULTS);
    }

    pub fn of<'a>(view: &View<'a>, class: Option<&str>) -> Option<&'a Self> {
        view.derived(&Self::class(view, class)?)
    }

    /// For a kind that no other controller serves, so that another's default class does not count.
    pub fn of_native<'a>(view: &View<'a>, class: Option<&str>) -> Option<&'a Self> {
        if class.is_some() {
            return Self::of(view, class);
        }
        let defaults = view.find(&IngressClass::DEFAULTS, &IngressClass::default_term());
        let own = defaults.filter_map(|(key, class)| Some((class.meta.created, view.derived(key)?)));
        own.min_by_key(|(created, _)| std::cmp::Reverse(*created)).map(|(_, serving)| serving)
    }

    /// The class that is named, or else the default. Of several the newest counts, as it does for the API server.
    pub fn class(view: &View<'_>, named: Option<&str>) -> Option<Key> {
        named.filter(|name| !name.is_empty()).map(Key::global).or_else(|| {
            let defaults = view.find(&IngressClass::DEFAULTS, &IngressClass::default_term());
            defaults.min_by_key(|(_, class)| std::cmp::Reverse(class.meta.created)).map(|(key, _)| key.clone())
        })
    }
}

/// The proxy that a class names; `None` if the class is another controller's.
pub fn plane_of(view: &View<'_>, key: &Key, class: &IngressClass) -> Option<Result<PlaneRef, Problem>> {
    if *class.spec.controller != *GatewaySettings::of(view).controller_name {
        return None;
    }
    let Some(reference) = reference(class) else {
        let message =
            format!("IngressClass {key} names no proxy: set its spec.parameters to a DataPlane or a GatewayProxy");
        return Some(Err(Problem::new("Pending", message)));
    };
    Some(data_plane::find(view, &reference, None).and_then(|plane| match plane.managed {
        None => Ok(plane),
        Some(_) => {
            Err(Problem::new("InvalidParameters", format!("{} is managed, and so only for Gateways", plane.title)))
        }
    }))
}

fn reference(class: &IngressClass) -> Option<ParametersRef> {
    let parameters = class.spec.parameters.as_ref()?;
    let (group, kind, name) = (parameters.api_group.clone(), parameters.kind.clone(), parameters.name.clone());
    Some(ParametersRef { group, kind, name, namespace: Some(class.parameters_namespace().into()) })
}

/// Why no Ingress on this proxy gets any traffic.
pub fn missing_ports(view: &View<'_>, plane: &PlaneRef) -> Option<Problem> {
    let ports = view.derived::<Inspected>(&plane.key)?.0.ports.as_ref()?;
    let message = format!(
        "The proxy of {} has neither port 80 nor 443, so no Ingress is served; map them in its spec",
        plane.title
    );
    let has_none = WEB_PORTS.iter().all(|(port, _)| !ports.contains(&(plane.ports.real(*port), false)));
    has_none.then(|| Problem::new("PortUnavailable", message))
}

pub struct Classes;

impl Reconciler for Classes {
    type Object = IngressClass;
    const NAME: &str = "ingressclass";

    fn needs(&self, needs: &mut Needs<'_>) {
        data_plane::needs(needs.read::<GatewaySettings>().read::<Inspected>().publish::<Serving>().publish::<Use>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(class) = view.get::<IngressClass>(key) else { return plan };
        let Some(plane) = plane_of(view, key, class) else { return plan };
        if let Some(used) = reference(class).and_then(|reference| Use::of(view, &reference, None)) {
            plan.publish(key.clone(), used);
        }
        if let Some(problem) =
            plane.as_ref().map_or_else(|problem| Some(problem.clone()), |plane| missing_ports(view, plane))
        {
            plan.event(problem.event());
        }
        plan.publish(key.clone(), Serving(plane));
        plan
    }
}
