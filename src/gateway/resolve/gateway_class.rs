//! Which GatewayClasses are troupe's.

use troupe_actors::{Key, Object, View};

use crate::api::gateway::GatewayClass;
use crate::config::{GatewaySettings, Section};

/// The GatewayClass at `key`, if it names troupe's controller and Gateway API support is enabled.
pub fn find<'a>(view: &View<'a>, key: &Key) -> Option<&'a Object<GatewayClass>> {
    let settings = Some(GatewaySettings::of(view)).filter(|settings| !settings.disable_gateway_api)?;
    view.get::<GatewayClass>(key).filter(|class| *class.spec.controller_name == *settings.controller_name)
}
