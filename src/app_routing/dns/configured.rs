//! One external-dns for the public zones in the settings, and one for the private ones.

use troupe_actors::{Key, Needs, Nothing, Plan, Reconciler, View};

use super::render::{Identity, Instance, KINDS};
use super::spec::Filters;
use crate::api::{Problem, Reason};
use crate::app_routing::live::Deployment;
use crate::app_routing::report::require_setting;
use crate::app_routing::schema::DnsName;
use crate::app_routing::{kinds, manifest};
use crate::config::{AppRoutingSettings, Section, Zone};
use crate::module::{ModuleName, ModuleProblems};

const PUBLIC: &str = "external-dns";
const PRIVATE: &str = "external-dns-private";

/// The external-dns called `name`, or `None` if the settings have no zone of its type.
pub fn instance<'a>(name: &str, settings: &'a AppRoutingSettings) -> Result<Option<Instance<'a>>, String> {
    let mut zones: Vec<Zone> = Vec::new();
    for zone in settings.dns_zone_ids.iter().filter(|zone| zone.is_private == (name == PRIVATE)) {
        zones.extend(Some(Zone::try_from(zone.id.to_ascii_lowercase())?).filter(|zone| !zones.contains(zone)));
    }
    if zones.is_empty() {
        return Ok(None);
    }
    let lists = [&settings.dns_public_ingress_classes, &settings.dns_public_excluded_domains];
    let [ingress_classes, excluded_domains] =
        lists.map(|names| (name == PUBLIC).then(|| names.iter().map(|name| DnsName(name.to_string())).collect()));
    Ok(Some(Instance {
        key: Key::new(&settings.namespace, name),
        zones,
        identity: Identity::Managed(require_setting(settings.msi.as_deref(), "msi")?),
        tenant: require_setting(settings.tenant_id.as_deref(), "tenantId")?,
        cloud: &settings.cloud,
        location: require_setting(settings.location.as_deref(), "location")?,
        registry: &settings.registry,
        owner_id: require_setting(settings.cluster_uid.as_deref(), "clusterUid")?.into(),
        watches_ingresses: true,
        listing: None,
        filters: Filters { ingress_classes, excluded_domains, ..Filters::default() },
        is_confined: false,
        settings,
    }))
}

pub struct Configured;

impl Reconciler for Configured {
    type Object = Nothing;
    const NAME: &str = "externaldns-settings";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(Key::global(PUBLIC)).at_start(Key::global(PRIVATE));
        Deployment::needs(needs.read::<AppRoutingSettings>().share(kinds::NAMESPACE).publish::<ModuleProblems>());
        KINDS.into_iter().for_each(|kind| _ = needs.own(kind));
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, settings) = (Plan::new(), AppRoutingSettings::of(view));
        let problem = match instance(key.name(), settings) {
            Ok(Some(mut instance)) => {
                instance.order_zones(view);
                let manifests = instance.manifests();
                let obstacles: Vec<_> = manifests.iter().filter_map(|manifest| manifest.obstacle(view)).collect();
                if obstacles.is_empty() {
                    manifest::share_namespace(settings, &mut plan);
                    manifests.into_iter().for_each(|manifest| _ = plan.apply(manifest.json));
                }
                obstacles.first().map(|why| Problem::new(Reason::NameCollision, why))
            }
            Ok(None) => {
                for kind in [kinds::DEPLOYMENT, kinds::CONFIG_MAP, kinds::ACCOUNT] {
                    plan.discard(kind, Key::new(&settings.namespace, key.name()));
                }
                plan.discard(kinds::CLUSTER_BINDING, key.clone()).discard(kinds::CLUSTER_ROLE, key.clone());
                None
            }
            Err(why) => Some(Problem::new(Reason::MissingSetting, format!("dnsZoneIds is not served. {why}"))),
        };
        ModuleProblems::report(&mut plan, view, ModuleName::AppRouting, key, problem);
        plan
    }
}
