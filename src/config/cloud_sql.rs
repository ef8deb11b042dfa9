//! The `cloud-sql` module's settings. Doc comments on the types become the CRD's descriptions.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::values::Image;
use crate::api::Resources;

/// Cloud SQL Auth Proxies for pods.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct CloudSqlSettings {
    /// Stops all of this module's writes. New pods still get their proxies.
    pub paused: bool,
    /// The image of proxies that name none. Setting it rolls every workload whose proxy has another.
    pub image: Option<Image>,
    /// Where proxies go. `Auto`, the default, is `Native` from Kubernetes 1.29 on. Choose `Classic` while kubelets are older than that.
    pub sidecar: Sidecar,
    /// Those of proxies that have none of their own. It applies to new pods, and rolls nothing.
    pub resources: Option<Resources>,
    /// Deletes a failing pod that has missed its proxy, if a controller will make another. On by default.
    pub replace_failing_pods: bool,
}

impl Default for CloudSqlSettings {
    fn default() -> Self {
        Self { paused: false, image: None, sidecar: Sidecar::Auto, resources: None, replace_failing_pods: true }
    }
}

// `Native` is an init container that keeps running, and `Classic` an ordinary container.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub enum Sidecar {
    Auto,
    Native,
    Classic,
}
