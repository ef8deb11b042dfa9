//! The reconcilers that decide which managed proxies there are.

use troupe_actors::{Key, Needs, Plan, Reconciler, View};

use super::live::Deployment;
use super::proxy::{Owner, Proxy};
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::ingress::{Ingress, IngressClass};
use crate::gateway::ir::WEB_PORTS;
use crate::gateway::resolve::data_plane::{DataPlane, DataPlaneRef, RunningEngine, Xds, name};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::source::gateway::GatewayBinding;
use crate::gateway::source::ingress_nginx::NginxClass;

/// Runs a proxy for each Gateway whose data plane is managed.
pub struct GatewayProxies(pub Xds);

impl Reconciler for GatewayProxies {
    type Object = Gateway;
    const NAME: &str = "gateway-proxy";

    fn needs(&self, needs: &mut Needs<'_>) {
        Proxy::needs(
            needs.watch::<GatewayClass>().read::<GatewayBinding>().read::<NginxClass>().index(&NginxClass::BY_GATEWAY),
        );
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(gateway) = view.get::<Gateway>(key) else { return plan };
        let (binding, key) = (view.derived::<GatewayBinding>(key), name::of_gateway(key));
        let class = &gateway.spec.gateway_class_name;
        let has_changed_class = || {
            Deployment::at(view, &key).is_some_and(|live| {
                !live.is_for_class(class) && view.get::<GatewayClass>(&Key::global(class)).is_some()
            })
        };
        match binding.map(|binding| (binding.data_plane.as_ref(), &binding.sockets)) {
            Some((Ok(data_plane @ DataPlaneRef { managed: Some(managed), .. }), sockets)) => {
                let (owner, mut sockets, xds) = (Owner::gateway(gateway), sockets.clone(), &self.0);
                for (socket, transport) in
                    view.find(&NginxClass::BY_GATEWAY, &gateway.key).flat_map(|(_, it)| &it.sockets)
                {
                    sockets.entry(*socket).or_insert(*transport);
                }
                sockets.retain(|(port, _), _| !data_plane.reserves_port(*port));
                match managed.spec(view) {
                    Some(spec) => Proxy { owner, data_plane, managed, spec, key, sockets, xds }.plan(&mut plan, view),
                    None => _ = plan.keep_owned(),
                }
            }
            // An empty plan deletes the proxy and releases its address. That happens only when the Gateway's owner
            // chooses it, by naming an external data plane or another class.
            Some((Ok(_), _)) => {}
            None if has_changed_class() => {}
            _ => _ = plan.keep_owned(),
        }
        plan
    }
}

/// Runs one proxy for each managed DataPlane that IngressClasses name.
pub struct DataPlaneProxies(pub Xds);

impl Reconciler for DataPlaneProxies {
    type Object = DataPlane;
    const NAME: &str = "dataplane-proxy";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs_ingresses(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        // Only a DataPlane that stops being managed loses its proxy, and so its address.
        if let Some(data_plane) = view.get::<DataPlane>(key).filter(|it| it.spec.managed.is_some()) {
            plan_for_ingresses(&mut plan, view, Owner::of_ingresses(data_plane), (key, key.name()), &self.0);
        }
        plan
    }
}

/// Runs the proxy of each IngressClass that asks for one by its annotations.
pub struct IngressClassProxies(pub Xds);

impl Reconciler for IngressClassProxies {
    type Object = IngressClass;
    const NAME: &str = "ingressclass-proxy";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs_ingresses(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(class) = view.get::<IngressClass>(key).filter(|class| class.spec.parameters.is_none()) else {
            return plan;
        };
        match view.derived::<IngressClassBinding>(key) {
            Some(IngressClassBinding(Ok(data_plane))) => {
                plan_for_ingresses(&mut plan, view, Owner::of_ingresses(class), (&data_plane.key, key.name()), &self.0);
            }
            _ => _ = plan.keep_owned(),
        }
        plan
    }
}

fn needs_ingresses(needs: &mut Needs<'_>) {
    IngressClassBinding::needs(needs);
    Proxy::needs(needs.index(&IngressClassBinding::BY_DATA_PLANE).watch::<Ingress>().index(&Ingress::BY_CLASS));
}

/// The proxy starts with the first Ingress, since its load balancer costs money. It outlives the last, with its address.
fn plan_for_ingresses(plan: &mut Plan, view: &View<'_>, owner: Owner<'_>, (data_plane, name): (&Key, &str), xds: &Xds) {
    let classes: Vec<_> = view.find(&IngressClassBinding::BY_DATA_PLANE, data_plane).collect();
    let (key, default) = (name::of_ingresses(data_plane.namespace(), name), IngressClassBinding::class(view, None));
    let has_ingresses = |class: &Key| {
        let count = |class| view.count(&Ingress::BY_CLASS, class);
        count(class) > 0 || (default.as_ref() == Some(class) && count(&Key::global("")) > 0)
    };
    let is_started = Deployment::at(view, &key).is_some() || classes.iter().any(|(class, _)| has_ingresses(class));
    if let Some((_, IngressClassBinding(Ok(data_plane @ DataPlaneRef { managed: Some(managed), .. })))) =
        classes.first()
        && let Some(spec) = managed.spec(view).filter(|_| is_started)
    {
        let sockets = WEB_PORTS.map(|(port, transport)| ((port, false), transport)).into();
        Proxy { owner, data_plane, managed, spec, key, sockets, xds }.plan(plan, view);
    } else {
        plan.keep_owned();
    }
}

/// Publishes which engine each proxy runs, so that a Gateway can keep it.
pub struct RunningEngines;

impl Reconciler for RunningEngines {
    type Object = Deployment;
    const NAME: &str = "running-engine";

    fn needs(&self, needs: &mut Needs<'_>) {
        Deployment::needs(needs.publish::<RunningEngine>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(engine) = Deployment::at(view, key).and_then(Deployment::engine) {
            plan.publish(key.clone(), RunningEngine(engine));
        }
        plan
    }
}
