//! GatewayClass status.

use troupe_actors::{Key, Needs, Object, Plan, Reconciler, Status, View};

use super::condition;
use super::data_plane::{self, DataPlane};
use crate::api::gateway::GatewayClass;
use crate::config::{GatewaySettings, Section};

/// The class at `key`, if it names our controller.
pub fn ours<'a>(view: &View<'a>, key: &Key) -> Option<&'a Object<GatewayClass>> {
    let controller = &GatewaySettings::of(view).controller_name;
    view.get::<GatewayClass>(key).filter(|class| *class.spec.controller_name == **controller)
}

pub struct Classes;

impl Reconciler for Classes {
    type Object = GatewayClass;
    const NAME: &str = "gatewayclass";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<GatewaySettings>().watch::<DataPlane>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(class) = ours(view, key) {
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
