//! What a module needs in a cluster.

use serde_json::Value as Json;

use super::admission::Webhook;
use super::rbac::Permission;

/// What a module needs of a cluster. The chart's CRDs, roles and webhook configuration are generated from this.
pub struct Declaration {
    pub crds: Vec<Json>,
    pub permissions: Vec<Permission>,
    pub webhooks: Vec<Webhook>,
}
