//! Installs the CRDs of the enabled features, as aks-app-routing-operator does. A CRD that a chart manages is left
//! alone.

use kube::CustomResourceExt;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Needs, Nothing, Object, Plan, Reconciler, Resource, View};

use super::dns::{self, Dns};
use super::{domain, nginx};
use crate::api::document::Crd;
use crate::api::with_optional_spec;
use crate::config::{AppRoutingSettings, Section};
use crate::module::ensure::MANAGED_BY;
use crate::module::{ModuleName, ModuleProblems};

const KINDS: [Kind; 4] =
    [nginx::Nginx::KIND, dns::ClusterWide::KIND, dns::Local::KIND, domain::DomainCertificate::KIND];

/// The module's CRDs, in the order of `KINDS`.
pub fn all() -> [Json; 4] {
    [
        nginx::crd(),
        json!(dns::WholeCluster::crd()),
        json!(dns::WholeLocal::crd()),
        json!(with_optional_spec(domain::Whole::crd())),
    ]
}

pub fn name(kind: Kind) -> String {
    format!("{}.{}", kind.plural(), kind.group())
}

/// An NginxIngressController with no fields, so that one whose spec does not decode is counted too.
#[derive(PartialEq, serde::Deserialize)]
struct AnyNginx {}

impl Resource for AnyNginx {
    const KIND: Kind = nginx::Nginx::KIND;
}

pub struct Crds;

impl Reconciler for Crds {
    type Object = Nothing;
    const NAME: &str = "app-routing-crd";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .read::<AppRoutingSettings>()
            .watch::<Crd>()
            .watch::<AnyNginx>()
            .share(Crd::KIND)
            .publish::<ModuleProblems>();
        KINDS.into_iter().for_each(|kind| _ = needs.at_start(Key::global(&name(kind))));
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, settings, live) = (Plan::new(), AppRoutingSettings::of(view), view.get::<Crd>(key));
        if live.is_some_and(|live| live.metadata.labels.contains_key(MANAGED_BY)) {
            return plan;
        }
        let desired = [
            !settings.disable_ingress_nginx,
            dns::ClusterWide::is_on(settings),
            dns::Local::is_on(settings),
            settings.enable_default_domain,
        ];
        match all().into_iter().zip(desired).find(|(crd, _)| crd["metadata"]["name"] == key.name()) {
            Some((crd, true)) => _ = plan.share(crd),
            // With nginx switched off its CRD is deleted, but only once no controller would be deleted with it.
            _ if key.name() == name(nginx::Nginx::KIND) && view.all::<Object<AnyNginx>>().is_empty() => {
                live.into_iter().for_each(|live| _ = plan.delete(live));
            }
            _ => {}
        }
        ModuleProblems::report(&mut plan, view, ModuleName::AppRouting, key, None);
        plan
    }
}
