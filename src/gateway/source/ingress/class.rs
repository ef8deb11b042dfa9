//! Binds each IngressClass that names troupe to its data plane.

use troupe_actors::{Key, Needs, Plan, Reconciler, View};

use crate::api::gateway::ParametersRef;
use crate::api::ingress::IngressClass;
use crate::api::{Problem, Reason};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::{InitialSyncDone, WEB_PORTS};
use crate::gateway::resolve::data_plane::{self, DataPlaneInUse, DataPlaneRef};
use crate::gateway::resolve::ingress_class::IngressClassBinding;

/// Returns the data plane that an IngressClass names, or `None` if the class belongs to another controller.
pub fn data_plane_of(view: &View<'_>, key: &Key, class: &IngressClass) -> Option<Result<DataPlaneRef, Problem>> {
    if *class.spec.controller != *GatewaySettings::of(view).controller_name {
        return None;
    }
    let named = parameters_ref(class).map(|reference| data_plane::find(view, &reference, None));
    Some(named.or_else(|| data_plane::of_ingress_class(view, key, class)).unwrap_or_else(|| {
        let how = "set its spec.parameters to a DataPlane or a GatewayProxy";
        Err(Problem::new(Reason::Pending, format!("IngressClass {key} names no proxy: {how}")))
    }))
}

fn parameters_ref(class: &IngressClass) -> Option<ParametersRef> {
    let parameters = class.spec.parameters.as_ref()?;
    let (group, kind, name) = (parameters.api_group.clone(), parameters.kind.clone(), parameters.name.clone());
    Some(ParametersRef { group, kind, name, namespace: Some(class.parameters_namespace().into()) })
}

/// Returns a problem if the proxy cannot open port 80 or port 443, or listens on neither.
pub fn missing_ports(view: &View<'_>, data_plane: &DataPlaneRef) -> Option<Problem> {
    let features = &view.derived::<InitialSyncDone>(&data_plane.key)?.0;
    let mut web_ports = WEB_PORTS.iter().map(|(port, _)| data_plane.ports.real(*port));
    if let Some((port, why)) = web_ports.find_map(|port| Some((port, features.unavailable_ports.get(&(port, false))?)))
    {
        return Some(Problem::new(
            Reason::PortUnavailable,
            format!("The proxy has refused to set up port {port}: {why}"),
        ));
    }
    let ports = features.ports.as_ref()?;
    let message = format!(
        "The proxy of {} has neither port 80 nor 443, so no Ingress is served; map them in its spec",
        data_plane.title
    );
    let has_none = WEB_PORTS.iter().all(|(port, _)| !ports.contains(&(data_plane.ports.real(*port), false)));
    has_none.then(|| Problem::new(Reason::PortUnavailable, message))
}

pub struct IngressClasses;

impl Reconciler for IngressClasses {
    type Object = IngressClass;
    const NAME: &str = "ingressclass";

    fn needs(&self, needs: &mut Needs<'_>) {
        data_plane::needs(
            needs
                .read::<GatewaySettings>()
                .read::<InitialSyncDone>()
                .publish::<IngressClassBinding>()
                .publish::<DataPlaneInUse>(),
        );
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(class) = view.get::<IngressClass>(key) else { return plan };
        let Some(data_plane) = data_plane_of(view, key, class) else { return plan };
        if let Some(in_use) =
            parameters_ref(class).and_then(|parameters_ref| DataPlaneInUse::of(view, &parameters_ref, None))
        {
            plan.publish(key.clone(), in_use);
        }
        let problem = match &data_plane {
            Ok(data_plane) => missing_ports(view, data_plane),
            Err(problem) => Some(problem.clone()),
        };
        if let Some(problem) = problem {
            plan.event(problem.event());
        }
        plan.publish(key.clone(), IngressClassBinding(data_plane));
        plan
    }
}
