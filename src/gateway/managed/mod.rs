//! Proxies that troupe runs: one for each Gateway, in its namespace.
//!
//! ```text
//! Claim ─► Secret, Deployment, Service, autoscaler, budget
//!                                 └─► EndpointSlices ─► Target (every pod) and Rollout (the ready ones)
//! ```
//!
//! A mistake holds back changes to those objects. It never removes them, and what runs is still configured.

mod apisix;
mod keys;
mod live;
mod service;
mod traefik;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use serde_json::{Value as Json, json};
use troupe_actors::{Derived, Key, Kind, Needs, Object, Ownership, Plan, Reconciler, View};

use super::data_plane::{Addresses, PlaneRef, Target};
use super::engine::EngineKind;
use super::model::{Globals, Socket, Transport, port_name};
use super::site::Claim;
use super::{Problem, backend};
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::kinds::{AUTOSCALER, BUDGET, DEPLOYMENT, SECRET, SERVICE};
use crate::api::manifest::{Manifest, label_value};
use crate::config::{GatewaySettings, Managed};
use crate::module::Declaration;
use crate::module::rbac::{OWN, Permission};
use crate::util::json::merged;
use keys::Keys;
use live::{Budget, Deployment};

/// Above the range from which Linux picks the ports of outgoing connections.
pub const RESERVED_PORTS: RangeInclusive<u16> = 61001..=61005;
const ADMIN_PORT: u16 = 61001;
const PROBES_PORT: u16 = 61002;
const METRICS_PORT: u16 = 61003;
/// Where a pod finds its keys and its configuration.
const FOLDER: &str = "/etc/troupe";
const GATEWAY_LABEL: &str = "gateway.networking.k8s.io/gateway-name";
const CLASS_LABEL: &str = "gateway.networking.k8s.io/gateway-class-name";
const KINDS: [Kind; 4] = [DEPLOYMENT, SERVICE, AUTOSCALER, BUDGET];

/// What the gateway module needs besides, unless it starts no proxies.
pub fn declaration() -> Declaration {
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

/// All that one Gateway's proxy is made from.
struct Proxy<'a> {
    gateway: &'a Object<Gateway>,
    plane: &'a PlaneRef,
    spec: &'a Managed,
    /// That of its objects.
    key: Key,
    sockets: BTreeMap<Socket, Transport>,
}

pub struct Deployer;

impl Reconciler for Deployer {
    type Object = Gateway;
    const NAME: &str = "gateway-proxy";

    fn needs(&self, needs: &mut Needs<'_>) {
        KINDS.into_iter().for_each(|kind| _ = needs.own(kind));
        Deployment::needs(needs);
        Budget::needs(needs);
        Keys::needs(needs);
        backend::needs_services(needs);
        backend::needs_endpoints(needs.read::<GatewaySettings>().watch::<GatewayClass>().read::<Claim>());
        needs.publish::<Target>().publish::<Addresses>().publish::<Rollout>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(gateway) = view.get::<Gateway>(key) else { return plan };
        let (claim, key) = (view.derived::<Claim>(key), key.sibling(&name_for(key.name())));
        let class = &gateway.spec.gateway_class_name;
        match claim.map(|claim| (claim.plane.as_ref(), &claim.sockets)) {
            Some((Ok(plane @ PlaneRef { managed: Some(spec), .. }), sockets)) => {
                let mut sockets = sockets.clone();
                sockets.retain(|(port, _), _| !RESERVED_PORTS.contains(port));
                Proxy { gateway, plane, spec, key, sockets }.plan(&mut plan, view);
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
        let keys = Keys::read(view, self);
        let problem = self.converge(plan, view, &keys).err();
        if let Some(problem) = &problem {
            plan.keep_owned().event(problem.event());
        }
        let failure = view.lasting_failure().map(|failure| {
            let is_about_address = self
                .asked_address()
                .is_ok_and(|asked| asked.is_some_and(|ip| failure.to_string().contains(&ip.to_string())));
            Problem::new(if is_about_address { "AddressNotUsable" } else { "NoResources" }, failure.to_string())
        });

        let front = service::Front::of(view, self);
        let keys = keys.ok().flatten();
        let instances =
            keys.iter().flat_map(|keys| front.pods.iter().map(|pod| keys.access(view, self.plane.engine, *pod)));
        let target = Target {
            engine: self.plane.engine,
            instances: instances.map(|access| (access.url.clone(), access)).collect(),
            problem: None,
            port_map: self.plane.ports.clone(),
            globals: self.globals(),
            placeholder: keys.map(|keys| keys.placeholder),
            external: None,
        };
        let rollout = Rollout { name: self.key.clone(), problem: problem.or(failure), ready: front.ready };
        let plane = &self.plane.key;
        plan.publish(plane.clone(), target).publish(plane.clone(), front.addresses).publish(plane.clone(), rollout);
    }

    /// Plans the proxy's objects, or none of them.
    fn converge(&self, plan: &mut Plan, view: &View<'_>, keys: &Result<Option<Keys>, Problem>) -> Result<(), Problem> {
        if let Some(mistake) = self.spec.mistake() {
            return Err(Problem::new("Invalid", format!("In {}, {mistake}", self.plane.title)));
        }
        let (address, keys) = (self.asked_address()?, keys.as_ref().map_err(Clone::clone)?);
        if self.gateway.meta.deleting || self.sockets.is_empty() {
            plan.keep_owned();
            return Ok(());
        }
        let Some(keys) = keys else {
            Keys::create(plan.keep_owned(), view, self);
            return Ok(());
        };
        // The Service comes last, so that an address which cannot be had holds nothing else up.
        let mut manifests = self.workload(view, keys);
        manifests.extend(self.service(plan, view, address));
        if let Some(foreign) = manifests.iter().find(|manifest| manifest.ownership(view) == Ownership::Foreign) {
            return Err(Problem::new("NoResources", foreign.obstacle(view).unwrap_or_default()));
        }
        manifests.into_iter().for_each(|manifest| _ = plan.apply(manifest.json));
        Ok(())
    }

    /// APISIX counts only the requests that this plugin runs for.
    fn globals(&self) -> Globals {
        let counts = self.plane.engine == EngineKind::Apisix && self.spec.metrics == Some(true);
        Globals { plugins: BTreeMap::from_iter(counts.then(|| ("prometheus".into(), json!({})))), ..Globals::default() }
    }

    fn selector(&self) -> Json {
        json!({"app.kubernetes.io/name": "troupe-proxy", GATEWAY_LABEL: label_value(self.gateway.key.name())})
    }

    /// The labels and annotations of all of its objects and pods.
    fn metadata(&self) -> Json {
        let given = &self.gateway.spec.infrastructure;
        // The first would pause the objects or replace the pods' configuration, and the second be fought over for ever.
        let is_reserved =
            |name: &str| ["troupe.dev/", "deployment.kubernetes.io/"].iter().any(|prefix| name.starts_with(prefix));
        let annotations = given.annotations.iter().filter(|(name, _)| !is_reserved(name));
        let ours = json!({crate::module::ensure::MANAGED_BY: crate::util::NAME, CLASS_LABEL: label_value(&self.gateway.spec.gateway_class_name)});
        json!({
            "labels": merged(merged(json!(given.labels), ours), self.selector()),
            "annotations": annotations.collect::<BTreeMap<_, _>>(),
        })
    }

    fn object(&self, kind: Kind, key: &Key, body: Json) -> Manifest {
        Manifest::bare(kind, key.clone(), merged(json!({"metadata": self.metadata()}), body))
    }
}

fn protocol((_, udp): Socket) -> &'static str {
    if udp { "UDP" } else { "TCP" }
}

/// The name of a Gateway's objects. A Service's is the most restricted, and needs room for a suffix.
fn name_for(gateway: &str) -> String {
    if gateway.len() <= 52 && !gateway.contains('.') && gateway.starts_with(char::is_alphabetic) {
        return format!("{gateway}-proxy");
    }
    let start = gateway[..gateway.floor_char_boundary(32)].replace('.', "-");
    format!("gw-{start}-{:016x}-proxy", xxhash_rust::xxh3::xxh3_64(gateway.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_gateway_has_a_name_of_its_own_that_a_service_can_have() {
        let gateways =
            ["edge".into(), "a.b".into(), "a-b".into(), "1st".into(), "a".repeat(52), "a".repeat(53), "a".repeat(253)];
        let names: BTreeSet<_> = gateways.iter().map(|gateway| name_for(gateway)).collect();
        assert_eq!(names.len(), gateways.len());
        for name in names.iter().map(|name| service::spare_name(name)) {
            assert!(name.len() <= 63 && !name.contains('.') && name.starts_with(char::is_alphabetic), "{name}");
        }
    }
}
