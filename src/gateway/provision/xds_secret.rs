//! Creates the Secret with which every replica serves xDS, once a data plane needs it.

use serde_json::json;
use troupe_actors::{Key, Needs, Nothing, Plan, Reconciler, View};

use super::secret::LIFETIME;
use crate::api::core::Secret;
use crate::gateway::engine::xds::SERVER_NAME;
use crate::gateway::resolve::data_plane::{DataPlaneTarget, Xds};
use crate::module::{ModuleName, ModuleProblems};
use crate::util::tls::{self, Issued};
use crate::util::{NAME, random_token};

pub struct XdsSecret(pub Xds);

impl Reconciler for XdsSecret {
    type Object = Nothing;
    const NAME: &str = "xds-secret";

    fn needs(&self, needs: &mut Needs<'_>) {
        DataPlaneTarget::needs(needs.at_start(self.0.secret.clone()).publish::<ModuleProblems>());
        Xds::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, now) = (Plan::new(), view.now());
        if DataPlaneTarget::any_subscribes(view) && view.get::<Secret>(key).is_none() {
            plan.create_if_absent::<Secret>(key.clone(), move || {
                let issued = tls::issue(SERVER_NAME, now, LIFETIME);
                let Issued { ca, certificate, key } =
                    issued.map_err(|error| format!("cannot make its keys: {error}"))?;
                let labels = json!({"app.kubernetes.io/part-of": NAME, "app.kubernetes.io/component": "xds"});
                let data =
                    json!({"ca.crt": ca, "tls.crt": certificate, "tls.key": key, "replica-token": random_token()?});
                Ok(json!({"metadata": {"labels": labels}, "immutable": true, "stringData": data}))
            });
        }
        ModuleProblems::report(&mut plan, view, ModuleName::Gateway, format_args!("{} {key}", Self::NAME), []);
        plan
    }
}
