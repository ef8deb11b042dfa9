//! Works out which settings are in force, and publishes them for the modules.

use std::sync::LazyLock;

use serde_json::{Value as Json, json};
use troupe_actors::{Derived, Key, Needs, Paused, Plan, Reconciler, Resource, Unreadable, View};

use super::spec::Spec;
use super::{AppRoutingSettings, CloudSqlSettings, GatewaySettings, GuardSettings, OperatorConfig, flat};
use crate::module::Module;
use crate::problem::{Problem, Trouble};
use crate::requirement::Requirement;

static ONLY: LazyLock<Key> = LazyLock::new(|| Key::global("settings"));

/// A part of the settings in force. Each is a fact of its own, so that a change wakes only its readers.
pub trait Section: Derived + Sized {
    fn of<'a>(view: &View<'a>) -> &'a Self {
        view.derived(&ONLY).expect("every run publishes it, and its readers wait for the first")
    }
}

impl Derived for GatewaySettings {}
impl Section for GatewaySettings {}
impl Derived for GuardSettings {}
impl Section for GuardSettings {}
impl Derived for CloudSqlSettings {}
impl Section for CloudSqlSettings {}
impl Derived for AppRoutingSettings {}
impl Section for AppRoutingSettings {}
impl Derived for Standing {}
impl Section for Standing {}

/// How the object in the cluster fared.
#[derive(PartialEq)]
pub enum Standing {
    /// Or there is none.
    Valid,
    Invalid(String),
    /// Nothing may be pruned for being absent from the settings.
    Unknown,
}

pub struct InForce {
    pub key: Key,
    pub base: Json,
}

impl InForce {
    fn with(&self, spec: &Json) -> Result<Spec, String> {
        // A later release's settings must not make the rest invalid, least of all during a rollback.
        Spec::layered(&self.base, &flat::known(spec).0).map_err(|invalid| invalid.to_string())
    }
}

impl Reconciler for InForce {
    type Object = OperatorConfig;
    const NAME: &str = "operatorconfig";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .at_start(self.key.clone())
            .publish::<GatewaySettings>()
            .publish::<GuardSettings>()
            .publish::<AppRoutingSettings>();
        needs.publish::<CloudSqlSettings>().publish::<Standing>().publish::<Paused>().publish::<Trouble>();
        // `troupe plan` collects requirements whichever modules run.
        Requirement::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let base = || self.with(&json!({})).unwrap_or_default();
        let (mut spec, standing) = match view.try_get::<OperatorConfig>(key) {
            // Its status is not written during a pause, and so holds the spec from before.
            Ok(Some(config)) => {
                match self.with(if config.meta.paused { &config.status.last_valid } else { &config.spec }) {
                    Ok(spec) => (spec, Standing::Valid),
                    Err(why) => {
                        (self.with(&config.status.last_valid).unwrap_or_else(|_| base()), Standing::Invalid(why))
                    }
                }
            }
            Ok(None) | Err(Unreadable::NotServed) => (base(), Standing::Valid),
            Err(why) => {
                let problem = Problem::unreadable(OperatorConfig::KIND, key, &why);
                Trouble::report(&mut plan, view, Module::Gateway, Self::NAME, [problem]);
                // A role need not cover troupe's own kinds.
                (base(), if matches!(why, Unreadable::Forbidden(_)) { Standing::Valid } else { Standing::Unknown })
            }
        };

        // What runs them is only there if it was wanted at the start.
        spec.gateway.disable_managed_proxies |= base().gateway.disable_managed_proxies;
        // With the wrong settings, proxies would be emptied and workloads rolled. The guard's repair may be the cure.
        let is_unknown = standing == Standing::Unknown;
        for (module, paused) in [
            (Module::Gateway, spec.gateway.paused || is_unknown),
            (Module::CloudSql, spec.cloud_sql.paused || is_unknown),
            (Module::AppRouting, spec.app_routing.paused || is_unknown),
            (Module::Guard, spec.guard.paused),
        ] {
            if paused {
                plan.publish(Key::global(module.name()), Paused);
            }
        }
        plan.publish(ONLY.clone(), spec.gateway).publish(ONLY.clone(), spec.guard);
        plan.publish(ONLY.clone(), spec.cloud_sql)
            .publish(ONLY.clone(), spec.app_routing)
            .publish(ONLY.clone(), standing);
        plan
    }
}
