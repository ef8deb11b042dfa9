//! What a module needs in a cluster.

use serde_json::Value as Json;

use super::admission::Webhook;
use super::rbac::Permission;

/// The chart's CRDs, roles and webhook configurations are generated from the modules' declarations.
pub struct Declaration {
    pub crds: Vec<Json>,
    pub permissions: Vec<Permission>,
    pub webhooks: Vec<Webhook>,
}
