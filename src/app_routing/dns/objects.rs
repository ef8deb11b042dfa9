//! The reconciler of ExternalDNS and of ClusterExternalDNS.

use std::marker::PhantomData;

use serde::Deserialize;
use serde_json::json;
use troupe_actors::{
    Cache, Condition, Event, Index, Key, Kind, Needs, Object, Ownership, Plan, Reconciler, Resource, Status, View,
};

use super::render::{Identity, Instance, KINDS};
use super::{ClusterWide, Dns, listing};
use crate::api::Reason;
use crate::api::{Problem, is_dns_label, is_dns_name};
use crate::app_routing::active::active_object;
use crate::app_routing::kinds;
use crate::app_routing::live::{Account, Deployment, DeploymentStatus};
use crate::app_routing::manifest::{self, Manifest};
use crate::app_routing::report::{self, require_setting};
use crate::config::{AppRoutingSettings, Zone};

const FAILED: Reason = Reason::FailedUpdateOrCreateExternalDNSResources;

const BY_ZONE: Index<Object<ClusterWide>> =
    Index::new("zone", |dns| dns.spec().zones.iter().map(|id| zone_term(id)).collect());

fn zone_term(id: &str) -> Key {
    Key::global(&id.to_ascii_lowercase())
}

#[derive(PartialEq, Deserialize)]
struct Namespace {}

impl Resource for Namespace {
    const KIND: Kind = kinds::NAMESPACE;
    const CACHE: Cache = Cache::Named;
}

fn deployment_key<D: Dns>(key: &Key, dns: &D) -> Key {
    Key::new(dns.namespace().unwrap_or(key.namespace()), &format!("{}-external-dns", &*dns.spec().resource_name))
}

pub fn instance<'a, D: Dns>(
    key: &Key,
    uid: &str,
    dns: &'a D,
    settings: &'a AppRoutingSettings,
) -> Result<Instance<'a>, String> {
    let (spec, deployment_key, is_confined) = (dns.spec(), deployment_key(key, dns), dns.namespace().is_none());
    if !is_dns_name(deployment_key.name()) || !is_dns_label(deployment_key.namespace()) {
        return Err(format!("{deployment_key} cannot be the namespace and name of a Deployment"));
    }
    let zones = spec.zones.iter().map(|id| Zone::try_from(id.clone())).collect::<Result<Vec<_>, _>>()?;
    if zones.is_empty()
        || zones.iter().any(|zone| !zone.is_in_same_group(&zones[0]) || zone.is_private != zones[0].is_private)
    {
        return Err("spec.dnsZoneResourceIDs must have zones, all of one type, subscription and resource group".into());
    }
    let has = |kind: &str| spec.resource_types.iter().any(|listed| listed.eq_ignore_ascii_case(kind));
    if spec.resource_types.len() != usize::from(has("ingress")) + usize::from(has("gateway")) {
        return Err("spec.resourceTypes may have only ingress and gateway, each once".into());
    }
    let identity = match spec.identity.r#type.as_deref() {
        Some("managedIdentity") => {
            Identity::Managed(&spec.identity.client_id.as_ref().ok_or("spec.identity has no clientID")?.0)
        }
        _ => Identity::Workload(spec.identity.service_account.as_deref().ok_or("spec.identity has no serviceAccount")?),
    };
    let mut owner_id = require_setting(settings.cluster_uid.as_deref(), "clusterUid")?.to_owned();
    if is_confined {
        owner_id.extend(['-'].into_iter().chain(uid.chars().filter(|c| *c != '-').take(16)));
    }
    Ok(Instance {
        listing: has("gateway").then(|| listing::plain(&deployment_key)),
        key: deployment_key,
        zones,
        identity,
        tenant: require_setting(
            spec.tenant_id.as_ref().map(|id| &*id.0).or(settings.tenant_id.as_deref()),
            "tenantId",
        )?,
        cloud: &settings.cloud,
        location: require_setting(settings.location.as_deref(), "location")?,
        registry: &settings.registry,
        owner_id,
        watches_ingresses: has("ingress"),
        filters: spec.filters.clone().unwrap_or_default(),
        is_confined,
        settings,
    })
}

pub struct Objects<D>(pub PhantomData<D>);

impl<D: Dns> Reconciler for Objects<D> {
    type Object = D;
    const NAME: &str = D::RECONCILER;

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .read::<AppRoutingSettings>()
            .watch::<Account>()
            .watch::<Namespace>()
            .watch::<ClusterWide>()
            .index(&BY_ZONE);
        Deployment::needs(needs.share(kinds::NAMESPACE).status());
        KINDS.into_iter().for_each(|kind| _ = needs.own(kind));
        listing::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((dns, settings)) = active_object::<D>(key, view, &mut plan, |_| true) else { return plan };
        let (deployment_key, mut status) = (deployment_key(key, &**dns), Status::new());
        let manifests = manifests(dns, settings, view);
        if dns.namespace().is_none() {
            listing::publish_in_use(key, manifests.as_deref().ok(), &mut plan);
        }
        let accepted = match manifests {
            Err(Problem { reason, message }) => {
                plan.keep_owned().event(Event::warning(FAILED.as_str(), message.clone()));
                Condition::no("Accepted", reason.as_str(), message)
            }
            Ok(manifests) => {
                if deployment_key.namespace() == &*settings.namespace {
                    manifest::share_namespace(settings, &mut plan);
                } else if dns.namespace().is_some() {
                    plan.create_if_absent::<Namespace>(Key::global(deployment_key.namespace()), || Ok(json!({})));
                }
                status = status.field("managedResourceRefs", report::references(&manifests));
                manifests.into_iter().for_each(|manifest| _ = plan.apply(manifest.json));
                let overlap = overlap(key, &**dns, settings, view)
                    .inspect(|why| _ = plan.event(Event::warning("ZoneOverlap", why.clone())));
                match (report::failure(&mut plan, view, FAILED), overlap) {
                    (Some(why), _) => Condition::no("Accepted", "WriteFailed", why),
                    (None, Some(why)) => Condition::yes("Accepted", "ZoneOverlap", why),
                    (None, None) => Condition::yes("Accepted", "Accepted", "Its objects are as the spec says"),
                }
            }
        };
        let running = Deployment::at(view, &deployment_key)
            .filter(|_| view.ownership(kinds::DEPLOYMENT, &deployment_key) == Ownership::Controlled);
        let none = DeploymentStatus::default();
        let live = running.map_or(&none, |running| &running.status);
        let available = match live.is("Available") {
            Some(true) => Condition::yes("Available", "DeploymentAvailable", "external-dns is running"),
            _ => Condition::no("Available", "DeploymentNotAvailable", "external-dns is not running"),
        };
        let status = status
            .field("externalDNSReadyReplicas", live.ready_replicas)
            .field("externalDNSUnavailableReplicas", live.unavailable_replicas);
        plan.status(status.condition(accepted).condition(available));
        plan
    }
}

fn manifests<D: Dns>(
    dns: &Object<D>,
    settings: &AppRoutingSettings,
    view: &View<'_>,
) -> Result<Vec<Manifest>, Problem> {
    if !D::is_on(settings) {
        return Err(Problem::new(
            Reason::Disabled,
            "This needs the operator's setting appRouting.enableWorkloadIdentity",
        ));
    }
    let mut instance =
        instance(&dns.key, &dns.meta.uid, &**dns, settings).map_err(|why| Problem::new(Reason::InvalidSpec, why))?;
    if let Identity::Workload(name) = instance.identity {
        Account::client_id(view, &instance.key.sibling(name))
            .map_err(|why| Problem::new(Reason::InvalidIdentity, why))?;
    }
    if instance.is_confined && instance.listing.is_some() {
        instance.listing = Some(listing::choose(&instance.key, view));
    }
    instance.order_zones(view);
    let manifests = instance.manifests();
    let obstacles: Vec<_> = manifests.iter().filter_map(|manifest| manifest.obstacle(view)).collect();
    obstacles.first().map_or(Ok(manifests), |why| Err(Problem::new(Reason::NameCollision, why)))
}

/// Warns if a ClusterExternalDNS shares a zone with another, or with `dnsZoneIds`. They all use the cluster's TXT owner
/// id, so each can delete the other's records.
fn overlap<D: Dns>(key: &Key, dns: &D, settings: &AppRoutingSettings, view: &View<'_>) -> Option<String> {
    dns.namespace()?;
    dns.spec().zones.iter().find_map(|id| {
        let other = view
            .find(&BY_ZONE, &zone_term(id))
            .find(|(other, _)| *other != key)
            .map(|(other, _)| format!("ClusterExternalDNS {other}"));
        let configured = settings
            .dns_zone_ids
            .iter()
            .any(|zone| zone.id.eq_ignore_ascii_case(id))
            .then(|| "the operator's dnsZoneIds".into());
        Some(format!(
            "The zone {id} is also that of {}, and each may delete the other's records",
            other.or(configured)?
        ))
    })
}
