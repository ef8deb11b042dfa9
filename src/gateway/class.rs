//! GatewayClass status.

use std::sync::Arc;

use troupe_actors::{Key, Needs, Object, Plan, Reconciler, Status, View};

use super::condition;
use super::data_plane::{self, DataPlane};
use crate::api::gateway::GatewayClass;

/// The class at `key`, if it names `controller`.
pub fn ours<'a>(view: &View<'a>, key: &Key, controller: &str) -> Option<&'a Object<GatewayClass>> {
    view.get::<GatewayClass>(key).filter(|class| *class.spec.controller_name == *controller)
}

pub struct Classes {
    pub controller: Arc<str>,
}

impl Reconciler for Classes {
    type Object = GatewayClass;
    const NAME: &str = "gatewayclass";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.watch::<DataPlane>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(class) = ours(view, key, &self.controller) {
            let problem =
                class.spec.parameters_ref.as_ref().and_then(|reference| data_plane::find(view, reference, None).err());
            plan.status(Status::new().condition(condition(
                "Accepted",
                problem.as_ref(),
                "The class is served by troupe",
            )));
        }
        plan
    }
}
