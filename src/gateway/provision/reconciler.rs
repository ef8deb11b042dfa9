//! Applies the objects of each Gateway's managed proxy, and publishes the state of its rollout.

use std::collections::BTreeSet;

use troupe_actors::{Derived, Key, Kind, Needs, Ownership, Plan, Reconciler, View};

use super::live::{Budget, Deployment};
use super::proxy::{Proxy, name_for};
use super::secret::AdminSecret;
use super::service::ServiceState;
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::kinds::{AUTOSCALER, BUDGET, DEPLOYMENT, SECRET, SERVICE};
use crate::api::{Problem, Reason};
use crate::gateway::ir::Socket;
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::{self, Addresses, DataPlaneRef, DataPlaneTarget};
use crate::gateway::source::gateway::GatewayBinding;
use crate::module::Declaration;
use crate::module::rbac::{OWN, Permission};

const KINDS: [Kind; 4] = [DEPLOYMENT, SERVICE, AUTOSCALER, BUDGET];

/// Declares the extra permissions that the gateway module needs unless managed proxies are disabled.
pub fn managed_proxies() -> Declaration {
    let permissions = KINDS.into_iter().map(|kind| Permission::everywhere(kind, OWN));
    let permissions = permissions.chain([Permission::everywhere(SECRET, &["create"])]).collect();
    Declaration { crds: Vec::new(), permissions, webhooks: Vec::new() }
}

/// The state of a managed proxy's rollout. It is published under the data plane's key.
#[derive(PartialEq)]
pub struct Rollout {
    /// The namespace and name of the proxy's objects.
    pub name: Key,
    /// Why the proxy's objects could not be applied.
    pub problem: Option<Problem>,
    /// The ports on which the proxy's Service has a ready endpoint.
    pub ready: BTreeSet<Socket>,
}

impl Derived for Rollout {}

pub struct Provisioner;

impl Reconciler for Provisioner {
    type Object = Gateway;
    const NAME: &str = "gateway-proxy";

    fn needs(&self, needs: &mut Needs<'_>) {
        KINDS.into_iter().for_each(|kind| _ = needs.own(kind));
        Deployment::needs(needs);
        Budget::needs(needs);
        AdminSecret::needs(needs);
        backend::needs_services(needs);
        backend::needs_endpoints(needs.watch::<GatewayClass>().read::<GatewayBinding>());
        data_plane::needs(needs);
        needs.publish::<DataPlaneTarget>().publish::<Addresses>().publish::<Rollout>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(gateway) = view.get::<Gateway>(key) else { return plan };
        let binding = view.derived::<GatewayBinding>(key);
        let key = key.sibling(&name_for(key.name()));
        let class = &gateway.spec.gateway_class_name;
        let has_changed_class = || {
            Deployment::at(view, &key).is_some_and(|live| {
                !live.is_for_class(class) && view.get::<GatewayClass>(&Key::global(class)).is_some()
            })
        };
        match binding.map(|binding| (binding.data_plane.as_ref(), &binding.sockets)) {
            Some((Ok(data_plane @ DataPlaneRef { managed: Some(managed), .. }), sockets)) => {
                let mut sockets = sockets.clone();
                sockets.retain(|(port, _), _| !data_plane.reserves_port(*port));
                match managed.spec(view) {
                    Some(spec) => Proxy { gateway, data_plane, managed, spec, key, sockets }.plan(&mut plan, view),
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

impl Proxy<'_> {
    fn plan(&self, plan: &mut Plan, view: &View<'_>) {
        let secret = AdminSecret::read(view, self);
        let problem = self.plan_objects(plan, view, &secret).err();
        if let Some(problem) = &problem {
            plan.keep_owned().event(problem.event());
        }
        let failure = view.lasting_failure().map(|failure| {
            // A Service can be invalid for other reasons than its address. The API server quotes the value that it
            // rejects, so the failure is about the address only if the message contains it.
            let is_about_address = failure.kind() == SERVICE
                && self
                    .requested_address()
                    .is_ok_and(|address| address.is_some_and(|ip| failure.to_string().contains(&ip.to_string())));
            let reason = if is_about_address { Reason::AddressNotUsable } else { Reason::NoResources };
            Problem::new(reason, failure.to_string())
        });

        let service_state = ServiceState::of(view, self);
        let secret = secret.ok().flatten();
        let instances = secret.iter().flat_map(|secret| {
            service_state.pods.iter().map(|pod| secret.admin_endpoint(view, self.data_plane.engine, *pod))
        });
        let target = DataPlaneTarget {
            engine: self.data_plane.engine,
            instances: instances.map(|endpoint| (endpoint.url.clone(), endpoint)).collect(),
            problem: None,
            port_map: self.data_plane.ports.clone(),
            globals: self.container().globals,
            default_certificate: secret.map(|secret| secret.default_certificate),
            external: None,
        };
        let rollout = Rollout { name: self.key.clone(), problem: problem.or(failure), ready: service_state.ready };
        let data_plane = &self.data_plane.key;
        plan.publish(data_plane.clone(), target)
            .publish(data_plane.clone(), service_state.addresses)
            .publish(data_plane.clone(), rollout);
    }

    /// Adds all of the proxy's objects to the plan, or none of them if there is a problem.
    fn plan_objects(
        &self,
        plan: &mut Plan,
        view: &View<'_>,
        secret: &Result<Option<AdminSecret>, Problem>,
    ) -> Result<(), Problem> {
        if let Some(error) = self.spec.validation_error() {
            return Err(Problem::new(Reason::Invalid, format!("In {}, {error}", self.data_plane.title)));
        }
        let (address, secret) = (self.requested_address()?, secret.as_ref().map_err(Clone::clone)?);
        if self.gateway.meta.deleting || self.sockets.is_empty() {
            plan.keep_owned();
            return Ok(());
        }
        let Some(secret) = secret else {
            AdminSecret::create(plan.keep_owned(), view, self);
            return Ok(());
        };
        // The Service is applied last, so that an unavailable address does not block the other objects.
        let mut manifests = self.workload(view, secret);
        manifests.extend(self.service(plan, view, address));
        if let Some(foreign) = manifests.iter().find(|manifest| manifest.ownership(view) == Ownership::Foreign) {
            return Err(Problem::new(Reason::NoResources, foreign.obstacle(view).unwrap_or_default()));
        }
        manifests.into_iter().for_each(|manifest| _ = plan.apply(manifest.json));
        Ok(())
    }
}
