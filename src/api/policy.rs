//! The parts that all of Gateway API's policies have: their targets, and their status for each ancestor.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use troupe_actors::Key;

use super::schema::Condition;

// Gateway API's rules for the parts of a reference.
const GROUP: &str = r"^$|^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const KIND: &str = "^[a-zA-Z]([-a-zA-Z0-9]*[a-zA-Z0-9])?$";
const NAMESPACE: &str = "^[a-z0-9]([-a-z0-9]*[a-z0-9])?$";
const SECTION: &str = r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$";
const CONTROLLER: &str =
    r"^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\/[A-Za-z0-9\/\-._~%!$&'()*+,;=:]+$";

/// An object in this namespace, or a part of it.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Target {
    #[schemars(length(max = 253), pattern(GROUP))]
    pub group: String,
    #[schemars(length(min = 1, max = 63), pattern(KIND))]
    pub kind: String,
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    #[schemars(length(min = 1, max = 253), pattern(SECTION))]
    pub section_name: Option<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct PolicyStatus {
    /// The Gateways and IngressClasses through which a target is in use.
    #[schemars(length(max = 16), extend("x-kubernetes-list-type" = "atomic"))]
    ancestors: Vec<AncestorStatus>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AncestorStatus {
    ancestor_ref: Ancestor,
    #[schemars(length(min = 1, max = 253), pattern(CONTROLLER))]
    controller_name: String,
    /// `Accepted` is false for a policy that is `Conflicted` or `Invalid`.
    #[schemars(length(min = 1, max = 8), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["type"]))]
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Ancestor {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 253), pattern(GROUP), extend("default" = "gateway.networking.k8s.io"))]
    pub group: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63), pattern(KIND), extend("default" = "Gateway"))]
    pub kind: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 63), pattern(NAMESPACE))]
    pub namespace: Option<String>,
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 253), pattern(SECTION))]
    pub section_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<i32>", range(min = 1, max = 65535))]
    pub port: Option<u16>,
}

impl Ancestor {
    /// A whole object.
    pub fn of(group: &str, kind: &str, key: &Key) -> Self {
        let namespace = Some(key.namespace()).filter(|namespace| !namespace.is_empty()).map(String::from);
        Self {
            group: Some(group.into()),
            kind: Some(kind.into()),
            namespace,
            name: key.name().into(),
            section_name: None,
            port: None,
        }
    }
}
