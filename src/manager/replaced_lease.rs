//! `--replace`: a module that replaces another operator writes only while it also holds that operator's Lease.

use clap::ValueEnum;
use serde::Deserialize;
use troupe_actors::{Cache, Key, Kind, Needs, Plan, Reconciler, Resource, View};

use crate::api::Reason;
use crate::api::document::{LEASE, read};
use crate::api::{Problem, is_dns_name};
use crate::module::{ModuleName, ModuleProblems};

#[derive(Clone)]
pub struct ReplacedLease {
    pub module: ModuleName,
    pub lease: Key,
}

impl ReplacedLease {
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let parsed = text.split_once('=').and_then(|(module, lease)| {
            let (namespace, name) =
                lease.split_once('/').filter(|(namespace, name)| is_dns_name(namespace) && is_dns_name(name))?;
            Some(Self { module: ModuleName::from_str(module, false).ok()?, lease: Key::new(namespace, name) })
        });
        parsed.ok_or("expected MODULE=NAMESPACE/LEASE")
    }
}

#[derive(PartialEq, Deserialize)]
pub struct Lease {
    #[serde(default)]
    spec: LeaseSpec,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct LeaseSpec {
    holder_identity: Option<String>,
}

impl Resource for Lease {
    const KIND: Kind = LEASE;
    const CACHE: Cache = Cache::Named;
}

/// Reports why a module is waiting for a replaced operator's Lease. It reads only the Lease, so that every replica
/// reports the same.
pub struct LeaseReporter(pub Vec<ReplacedLease>);

impl Reconciler for LeaseReporter {
    type Object = Lease;
    const NAME: &str = "replaced-lease";

    fn needs(&self, needs: &mut Needs<'_>) {
        self.0.iter().for_each(|replaced| _ = needs.at_start(replaced.lease.clone()));
        needs.publish::<ModuleProblems>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        for ReplacedLease { module, .. } in self.0.iter().filter(|replaced| replaced.lease == *key) {
            let waits = |why: String| {
                Problem::new(
                    Reason::WaitingForLease,
                    format!("The module {} writes nothing, since the Lease {key} {why}", module.name()),
                )
            };
            let is_foreign =
                |holder: &&String| !holder.is_empty() && !holder.ends_with(&format!("_{}", crate::util::NAME));
            let problem = match read::<Lease>(view, key) {
                Ok(Some(lease)) => lease
                    .spec
                    .holder_identity
                    .as_ref()
                    .filter(is_foreign)
                    .map(|holder| waits(format!("is held by {holder}"))),
                Ok(None) => Some(waits("does not exist".into())),
                Err(problem) => Some(problem),
            };
            if let Some(problem) = problem {
                plan.publish(
                    Key::global(&format!("{} {}", Self::NAME, module.name())),
                    ModuleProblems { module: *module, problems: vec![problem] },
                );
            }
        }
        plan
    }
}
