//! Works out which settings are in force, and publishes them for the modules.

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Needs, Paused, Plan, Reconciler, Resource, Unreadable, View};

use crate::api::Problem;
use crate::config::{
    AppRoutingSettings, CloudSqlSettings, ConfigState, GatewaySettings, GuardSettings, OperatorConfig, Section, Spec,
    flat,
};
use crate::module::{ModuleName, ModuleProblems, Requirement};

pub struct EffectiveConfig {
    pub key: Key,
    pub base: Json,
}

impl EffectiveConfig {
    fn with(&self, spec: &Json) -> Result<Spec, String> {
        // Unknown settings are ignored, so that a later release's do not make the rest invalid after a rollback.
        Spec::layered(&self.base, &flat::known(spec).0).map_err(|invalid| invalid.to_string())
    }
}

impl Reconciler for EffectiveConfig {
    type Object = OperatorConfig;
    const NAME: &str = "operatorconfig";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs
            .at_start(self.key.clone())
            .publish::<GatewaySettings>()
            .publish::<GuardSettings>()
            .publish::<AppRoutingSettings>();
        needs.publish::<CloudSqlSettings>().publish::<ConfigState>().publish::<Paused>().publish::<ModuleProblems>();
        // `troupe plan` collects requirements whichever modules run, so a reconciler that always runs declares them.
        Requirement::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let base = || self.with(&json!({})).unwrap_or_default();
        let (mut spec, state) = match view.try_get::<OperatorConfig>(key) {
            // The status is not written while the object is paused, so `lastValid` holds the spec from before the
            // pause.
            Ok(Some(config)) => {
                match self.with(if config.meta.paused { &config.status.last_valid } else { &config.spec }) {
                    Ok(spec) => (spec, ConfigState::Valid),
                    Err(why) => {
                        (self.with(&config.status.last_valid).unwrap_or_else(|_| base()), ConfigState::Invalid(why))
                    }
                }
            }
            Ok(None) | Err(Unreadable::NotServed) => (base(), ConfigState::Valid),
            Err(why) => {
                let problem = Problem::unreadable(OperatorConfig::KIND, key, &why);
                ModuleProblems::report(&mut plan, view, ModuleName::Gateway, Self::NAME, [problem]);
                // `Forbidden` counts as no OperatorConfig, because a replaced operator's role does not cover troupe's
                // kinds.
                (
                    base(),
                    if matches!(why, Unreadable::Forbidden(_)) { ConfigState::Valid } else { ConfigState::Unknown },
                )
            }
        };

        // The reconcilers of managed proxies are installed only at start-up, so the OperatorConfig cannot switch them
        // on.
        spec.gateway.disable_managed_proxies |= base().gateway.disable_managed_proxies;
        // Modules pause while the settings are unknown, because wrong ones would empty proxies and roll workloads. The
        // guard keeps running, because it may have to repair the conversion webhook first.
        let is_unknown = state == ConfigState::Unknown;
        for (module, paused) in [
            (ModuleName::Gateway, spec.gateway.paused || is_unknown),
            (ModuleName::CloudSql, spec.cloud_sql.paused || is_unknown),
            (ModuleName::AppRouting, spec.app_routing.paused || is_unknown),
            (ModuleName::Guard, spec.guard.paused),
        ] {
            if paused {
                plan.publish(Key::global(module.name()), Paused);
            }
        }
        spec.gateway.publish(&mut plan);
        spec.guard.publish(&mut plan);
        spec.cloud_sql.publish(&mut plan);
        spec.app_routing.publish(&mut plan);
        state.publish(&mut plan);
        plan
    }
}
