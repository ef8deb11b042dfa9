//! The OperatorConfig in the cluster: its CRD, its webhooks, and the reconcilers that put its settings into effect.

mod crd;
mod effective;
mod status;
mod webhooks;

use serde_json::Value as Json;
use troupe_actors::{Key, Operator};

use crate::config::SINGLETON;
use crate::module::ModuleName;
pub use crd::crd;
pub use webhooks::{ignored_because, webhooks};

/// `base` is the command line's settings, as a valid `v1` spec. The OperatorConfig overrides them.
pub fn install(operator: Operator, namespace: &str, base: Json, modules: &[ModuleName]) -> Operator {
    let key = Key::new(namespace, SINGLETON);
    operator
        .reconciler(effective::EffectiveConfig { key: key.clone(), base })
        .reconciler(status::Statuses { key, modules: modules.into() })
}
