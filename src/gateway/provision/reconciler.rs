//! Keeps each managed Gateway's objects as they should be, and publishes how far its proxy has come.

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

/// What the gateway module needs besides, unless it starts no proxies.
pub fn managed_proxies() -> Declaration {
    let permissions = KINDS.into_iter().map(|kind| Permission::everywhere(kind, OWN));
    let permissions = permissions.chain([Permission::everywhere(SECRET, &["create"])]).collect();
    Declaration { crds: Vec::new(), permissions, webhooks: Vec::new() }
}

/// How far a Gateway's own proxy has come. Published under its plane's key.
#[derive(PartialEq)]
pub struct Rollout {
    /// That of its objects.
    pub name: Key,
    /// Why they are not as they should be.
    pub problem: Option<Problem>,
    /// The ports on which its Service leads to a pod.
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
        let (binding, key) = (view.derived::<GatewayBinding>(key), key.sibling(&name_for(key.name())));
        let class = &gateway.spec.gateway_class_name;
        match binding.map(|binding| (binding.data_plane.as_ref(), &binding.sockets)) {
            Some((Ok(data_plane @ DataPlaneRef { managed: Some(managed), .. }), sockets)) => {
                let mut sockets = sockets.clone();
                sockets.retain(|(port, _), _| !data_plane.reserves_port(*port));
                match managed.spec(view) {
                    Some(spec) => Proxy { gateway, data_plane, managed, spec, key, sockets }.plan(&mut plan, view),
                    None => _ = plan.keep_owned(),
                }
            }
            // Only its owner can give up a proxy and its address: by naming an external one, or another class.
            Some((Ok(_), _)) => {}
            None if Deployment::at(view, &key)
                .is_some_and(|live| !live.is_for(class) && view.get::<GatewayClass>(&Key::global(class)).is_some()) => {
            }
            _ => _ = plan.keep_owned(),
        }
        plan
    }
}

impl Proxy<'_> {
    fn plan(&self, plan: &mut Plan, view: &View<'_>) {
        let secret = AdminSecret::read(view, self);
        let problem = self.converge(plan, view, &secret).err();
        if let Some(problem) = &problem {
            plan.keep_owned().event(problem.event());
        }
        let failure = view.lasting_failure().map(|failure| {
            // A Service can be invalid for other reasons, and the API server quotes the value that it refuses.
            let is_about_address = failure.kind() == SERVICE
                && self
                    .asked_address()
                    .is_ok_and(|asked| asked.is_some_and(|ip| failure.to_string().contains(&ip.to_string())));
            Problem::new(
                if is_about_address { Reason::AddressNotUsable } else { Reason::NoResources },
                failure.to_string(),
            )
        });

        let service_state = ServiceState::of(view, self);
        let secret = secret.ok().flatten();
        let instances = secret
            .iter()
            .flat_map(|secret| service_state.pods.iter().map(|pod| secret.access(view, self.data_plane.engine, *pod)));
        let target = DataPlaneTarget {
            engine: self.data_plane.engine,
            instances: instances.map(|access| (access.url.clone(), access)).collect(),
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

    /// Plans the proxy's objects, or none of them.
    fn converge(
        &self,
        plan: &mut Plan,
        view: &View<'_>,
        secret: &Result<Option<AdminSecret>, Problem>,
    ) -> Result<(), Problem> {
        if let Some(mistake) = self.spec.mistake() {
            return Err(Problem::new(Reason::Invalid, format!("In {}, {mistake}", self.data_plane.title)));
        }
        let (address, secret) = (self.asked_address()?, secret.as_ref().map_err(Clone::clone)?);
        if self.gateway.meta.deleting || self.sockets.is_empty() {
            plan.keep_owned();
            return Ok(());
        }
        let Some(secret) = secret else {
            AdminSecret::create(plan.keep_owned(), view, self);
            return Ok(());
        };
        // The Service comes last, so that an address which cannot be had holds nothing else up.
        let mut manifests = self.workload(view, secret);
        manifests.extend(self.service(plan, view, address));
        if let Some(foreign) = manifests.iter().find(|manifest| manifest.ownership(view) == Ownership::Foreign) {
            return Err(Problem::new(Reason::NoResources, foreign.obstacle(view).unwrap_or_default()));
        }
        manifests.into_iter().for_each(|manifest| _ = plan.apply(manifest.json));
        Ok(())
    }
}
