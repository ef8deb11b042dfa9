//! `OperatorConfig`: the modules' settings. Defaults come first, then `--config`, then the object in the cluster.

mod app_routing;
mod cloud_sql;
mod crd;
mod file;
mod flat;
mod in_force;
mod proxy;
mod review;
mod spec;
mod status;
mod values;

use serde::Deserialize;
use serde_json::Value as Json;
use troupe_actors::{Cache, Key, Kind, Operator, Resource};

pub use app_routing::{AppRoutingSettings, DefaultController, Zone};
pub use cloud_sql::{CloudSqlSettings, Sidecar};
pub use crd::{CRD, crd};
pub use file::{at_line, from_flat, parse_yaml, read_file, read_text};
pub use in_force::{Section, Standing};
pub use proxy::{Managed, ServiceType};
pub use review::{misplacement, webhooks};
pub use spec::{Conversion, GatewaySettings, GuardSettings, GuardedCrd, Invalid, Spec, decode};
pub use values::{Ca, ControllerName, Quantity, Resources, SharedHostname};

use crate::api::nullable;
use crate::module::Module;

/// The one name that an OperatorConfig may have.
pub const SINGLETON: &str = "troupe";

const V1: &str = "troupe.dev/v1";
const V1BETA1: &str = "troupe.dev/v1beta1";

/// Untyped, so that an invalid one is still read, and can be told why it is.
#[derive(PartialEq, Deserialize)]
pub struct OperatorConfig {
    #[serde(default)]
    spec: Json,
    #[serde(default, deserialize_with = "nullable")]
    status: Remembered,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Remembered {
    last_valid: Json,
}

impl Resource for OperatorConfig {
    const KIND: Kind = Kind::namespaced(V1, "OperatorConfig", "operatorconfigs");
    const CACHE: Cache = Cache::Named;
}

/// `base` is a valid `v1` spec, which the object is laid over.
pub fn install(operator: Operator, namespace: &str, base: Json, modules: &[Module]) -> Operator {
    let key = Key::new(namespace, SINGLETON);
    operator
        .reconciler(in_force::InForce { key: key.clone(), base })
        .reconciler(status::Statuses { key, modules: modules.into() })
}
