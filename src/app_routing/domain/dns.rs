//! A ClusterExternalDNS for the default domain's zone.

use serde_json::json;
use troupe_actors::{Key, Needs, Nothing, Ownership, Plan, Reconciler, Resource, View};

use crate::app_routing::dns::ClusterWide;
use crate::app_routing::kinds;
use crate::app_routing::live::CLIENT_ID;
use crate::app_routing::manifest::{self, Manifest};
use crate::config::{AppRoutingSettings, Section};
use crate::module::{ModuleName, ModuleProblems};

const NAME: &str = "default-domain-dns";

pub struct DefaultDomainDns;

impl Reconciler for DefaultDomainDns {
    type Object = Nothing;
    const NAME: &str = NAME;

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(Key::global(NAME)).read::<AppRoutingSettings>().publish::<ModuleProblems>();
        needs.share(kinds::NAMESPACE).own(kinds::ACCOUNT).own(ClusterWide::KIND);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, settings) = (Plan::new(), AppRoutingSettings::of(view));
        let (account, none) = (Key::new(&settings.namespace, "default-domain-sa"), json!({}));
        let desired = settings.default_domain_zone_id.as_ref().zip(settings.default_domain_client_id.as_ref());
        match desired {
            None => _ = plan.discard(ClusterWide::KIND, key.clone()),
            // The ClusterExternalDNS CRD has not been installed yet.
            Some(_) if view.ownership(ClusterWide::KIND, key) == Ownership::Unserved => {}
            Some((zone, client)) => {
                manifest::share_namespace(settings, &mut plan);
                let identity = if settings.enable_workload_identity {
                    plan.apply(
                        Manifest::new(
                            kinds::ACCOUNT,
                            account.clone(),
                            &none,
                            json!({"metadata": {"annotations": {CLIENT_ID: client}}}),
                        )
                        .json,
                    );
                    json!({"type": "workloadIdentity", "serviceAccount": account.name()})
                } else {
                    json!({"type": "managedIdentity", "clientID": client})
                };
                let types = &["ingress", "gateway"][..if settings.enable_default_domain_gateway { 2 } else { 1 }];
                let spec = json!({
                    "resourceName": NAME, "resourceNamespace": settings.namespace, "dnsZoneResourceIDs": [zone.id],
                    "resourceTypes": types, "identity": identity,
                });
                plan.apply(Manifest::new(ClusterWide::KIND, key.clone(), &none, json!({"spec": spec})).json);
            }
        }
        if desired.is_none() || !settings.enable_workload_identity {
            plan.discard(kinds::ACCOUNT, account);
        }
        ModuleProblems::report(&mut plan, view, ModuleName::AppRouting, NAME, None);
        plan
    }
}
