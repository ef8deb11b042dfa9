//! Writes a GatewayClass's status and finalizer.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{Cache, Condition, Event, Key, Kind, Needs, Plan, Reconciler, Resource, Status, View};

use crate::api::condition;
use crate::api::document::{Crd, Metadata};
use crate::api::gateway::{Gateway, GatewayClass};
use crate::config::GatewaySettings;
use crate::gateway::ir::COMMON_FEATURES;
use crate::gateway::resolve::{data_plane, gateway_class};
use crate::module::rbac::{Permission, WATCH};

/// This is apisix-ingress-controller's finalizer, so that after a migration either controller can remove the one that
/// the other added.
const FINALIZER: &str = "apisix.apache.org/gc-protection";
const SUPPORTED_VERSION: &str = "SupportedVersion";
const CRD: &str = "gatewayclasses.gateway.networking.k8s.io";
const MINOR_VERSIONS: RangeInclusive<u32> = 0..=6;

pub struct GatewayClassStatuses;

impl Reconciler for GatewayClassStatuses {
    type Object = GatewayClass;
    const NAME: &str = "gatewayclass";

    fn needs(&self, needs: &mut Needs<'_>) {
        data_plane::needs(needs.read::<GatewaySettings>().watch::<Gateway>().index(&Gateway::BY_CLASS).status());
        needs.watch::<Bundle>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(class) = gateway_class::find(view, key) else { return plan };
        // The Helm chart's class gets no finalizer, because it is uninstalled together with troupe, which could then
        // not remove one.
        if view.count(&Gateway::BY_CLASS, key) == 0 || class.metadata.annotations.managed.is_some() {
            plan.release_finalizer(FINALIZER);
        } else {
            plan.hold_finalizer(FINALIZER);
            if class.meta.deleting {
                plan.event(Event::warning("DeletionBlocked", "The class stays until no Gateway uses it"));
            }
        }

        let data_plane = data_plane::of_class(view, class, None);
        // If the class names no data plane, each Gateway picks its engine, so only the features of all engines are
        // listed.
        let features = match &data_plane {
            Some(Ok(data_plane)) => data_plane.capabilities().supported_features(data_plane.managed.is_some()),
            _ => COMMON_FEATURES.iter().copied().collect(),
        };
        let accepted =
            condition("Accepted", data_plane.and_then(Result::err).as_ref(), "The class is served by troupe");
        let features: Vec<_> = features.into_iter().map(|name| json!({"name": name})).collect();
        let status = Status::new().condition(accepted).field("supportedFeatures", features);
        plan.status(match supported_version(view) {
            Some(condition) => status.condition(condition),
            None => status.without_condition(SUPPORTED_VERSION),
        });
        plan
    }
}

/// A Gateway API CRD. It is read only for its `bundle-version` annotation, which names the installed release.
#[derive(PartialEq, Deserialize)]
struct Bundle {
    metadata: Metadata,
}

impl Resource for Bundle {
    const KIND: Kind = Crd::KIND;
    const CACHE: Cache = Cache::Named;
}

/// The permission to watch the one CRD from which the installed Gateway API version is read.
pub fn permission() -> Permission {
    Permission::everywhere(Crd::KIND, WATCH).named(CRD)
}

/// Returns the `SupportedVersion` condition, or `None` if troupe's role may not read the CRD.
fn supported_version(view: &View<'_>) -> Option<Condition> {
    let crd = view.try_get::<Bundle>(&Key::global(CRD)).ok()??;
    let version = crd.metadata.annotation("gateway.networking.k8s.io/bundle-version").unwrap_or("of no known release");
    let minor = version.strip_prefix("v1.").and_then(|rest| rest.split('.').next()?.parse().ok());
    let (first, last) = (MINOR_VERSIONS.start(), MINOR_VERSIONS.end());
    let message = format!("Gateway API's CRDs are {version}, and troupe supports v1.{first} to v1.{last}");
    Some(match minor.is_some_and(|minor| MINOR_VERSIONS.contains(&minor)) {
        true => Condition::yes(SUPPORTED_VERSION, SUPPORTED_VERSION, message),
        false => {
            Condition::no(SUPPORTED_VERSION, "UnsupportedVersion", message + ". It serves the fields that it knows")
        }
    })
}
