//! Applies the objects of one managed proxy, and publishes the state of its rollout.

use std::collections::BTreeSet;

use troupe_actors::{Derived, Event, Key, Kind, Needs, Ownership, Plan, View};

use super::image;
use super::live::{Budget, Deployment};
use super::proxy::Proxy;
use super::secret::AdminSecret;
use super::service::ServiceState;
use crate::api::kinds::{AUTOSCALER, BUDGET, DEPLOYMENT, SECRET, SERVICE};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{ProxyContainer, Socket};
use crate::gateway::resolve::backend;
use crate::gateway::resolve::data_plane::{self, Addresses, DataPlaneTarget, Xds, settings};
use crate::module::Declaration;
use crate::module::rbac::{OWN, Permission};

/// The condition of a Gateway whose proxy is pinned to an older image than the default.
pub const IMAGE_BEHIND: &str = "troupe.dev/ImageBehind";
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
    /// How many pods there are, ready or not, apart from those that are stopping.
    pub pods: usize,
    /// What to tell the owner, if the pinned image is older than the default.
    pub image_behind: Option<String>,
}

impl Derived for Rollout {}

impl Proxy<'_> {
    /// Declares what [`plan`](Self::plan) reads, owns and publishes.
    pub(super) fn needs(needs: &mut Needs<'_>) {
        KINDS.into_iter().for_each(|kind| _ = needs.own(kind));
        Deployment::needs(needs);
        Budget::needs(needs);
        AdminSecret::needs(needs);
        Xds::needs(needs);
        backend::needs_services(needs);
        backend::needs_endpoints(needs);
        data_plane::needs(needs);
        needs.publish::<DataPlaneTarget>().publish::<Addresses>().publish::<Rollout>();
    }

    pub(super) fn plan(&self, plan: &mut Plan, view: &View<'_>) {
        let secret = AdminSecret::read(view, self);
        let problem = self.plan_objects(plan, view, &secret).err();
        if let Some(problem) = &problem {
            plan.keep_owned().event(problem.event());
        }
        let (engine, traffic) = (self.data_plane.engine, serde_json::json!(self.spec.traffic));
        let lacking = engine.capabilities().managed.lacking_traffic_settings;
        for name in lacking.iter().filter(|name| !traffic[name].is_null()) {
            plan.event(Event::warning("UnsupportedField", format!("traffic.{name} has no effect on {engine}")));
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

        let ProxyContainer { globals, default_image, .. } = self.container(view, "", None);
        let image_behind = self.pinned_image(view).filter(|it| image::is_behind(it, default_image)).map(|pinned| {
            format!("gateway.proxyImages pins the proxy to {pinned}, which is behind the default {default_image}")
        });
        image_behind.iter().for_each(|message| _ = plan.event(Event::warning("ImageBehind", message.clone())));

        let service_state = ServiceState::of(view, self);
        let secret = secret.ok().flatten();
        let pushed_to = service_state.pods.iter().filter(|_| engine.xds().is_none());
        let instances = pushed_to.filter_map(|pod| Some(secret.as_ref()?.admin_endpoint(view, engine, *pod)));
        let target = DataPlaneTarget {
            engine,
            instances: instances.map(|endpoint| (endpoint.url.clone(), endpoint)).collect(),
            tokens: secret.iter().map(|secret| secret.token.clone()).collect(),
            settings: settings::translate(&self.spec),
            problem: None,
            port_map: self.data_plane.ports.clone(),
            globals,
            default_certificate: secret.map(|secret| secret.default_certificate),
            external: None,
        };
        let rollout = Rollout {
            name: self.key.clone(),
            problem: problem.or(failure),
            pods: service_state.pods.len(),
            ready: service_state.ready,
            image_behind,
        };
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
        if self.owner.is_deleting || self.sockets.is_empty() {
            plan.keep_owned();
            return Ok(());
        }
        let Some(secret) = secret else {
            AdminSecret::create(plan.keep_owned(), view, self);
            return Ok(());
        };
        let subscribes = self.data_plane.engine.xds().is_some();
        let Ok(xds) = subscribes.then(|| self.xds.status(view)).transpose() else {
            // The xDS server's Secret follows in a moment. If it is damaged, the Gateway's status says so.
            plan.keep_owned();
            return Ok(());
        };
        // The Service is applied last, so that an unavailable address does not block the other objects.
        let mut manifests = self.workload(view, secret, xds.and_then(|xds| xds.server()).as_ref());
        manifests.extend(self.service(plan, view, address));
        if let Some(foreign) = manifests.iter().find(|manifest| manifest.ownership(view) == Ownership::Foreign) {
            return Err(Problem::new(Reason::NoResources, foreign.obstacle(view).unwrap_or_default()));
        }
        manifests.into_iter().for_each(|manifest| _ = plan.apply(manifest.json));
        Ok(())
    }
}
