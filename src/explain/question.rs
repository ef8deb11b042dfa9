//! Explanation. Doc comments here become the CRD's descriptions.

use std::collections::BTreeMap;

use kube::{CustomResource, CustomResourceExt};
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use troupe_actors::{Kind, Resource};

use crate::api::{Anything, nullable};

#[derive(PartialEq, Deserialize)]
pub struct Explanation {
    pub spec: Question,
    #[serde(default, deserialize_with = "nullable")]
    status: BTreeMap<String, IgnoredAny>,
}

impl Resource for Explanation {
    const KIND: Kind = Kind::namespaced("troupe.dev/v1alpha1", "Explanation", "explanations");
    const OPTIONAL: bool = true;
    const AWAITED: bool = false;
}

impl Explanation {
    pub fn is_open(&self) -> bool {
        self.status.is_empty()
    }
}

pub fn crd() -> Json {
    json!(Whole::crd())
}

/// Outside the operator's own namespace, only that namespace's objects and URLs can be asked about.
#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema, CustomResource)]
#[kube(group = "troupe.dev", version = "v1alpha1", kind = "Explanation", root = "Whole", namespaced)]
#[kube(
    status = "Status",
    doc = "A question from `troupe explain`. The leader answers it, and deletes it after a minute."
)]
#[kube(printcolumn = r#"{"name": "Kind", "type": "string", "jsonPath": ".spec.object.kind"}"#)]
#[kube(printcolumn = r#"{"name": "Object", "type": "string", "jsonPath": ".spec.object.name"}"#)]
#[kube(printcolumn = r#"{"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}"#)]
#[serde(rename_all = "camelCase")]
pub enum Question {
    /// Why an object is as it is.
    Object(Subject),
    /// Where a request would go.
    Request(Request),
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Subject {
    #[schemars(length(max = 320))]
    pub kind: String,
    #[schemars(length(max = 63))]
    pub namespace: String,
    #[schemars(length(max = 253))]
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize, JsonSchema)]
pub struct Request {
    #[schemars(length(max = 2048))]
    pub url: String,
    #[schemars(length(max = 32))]
    pub method: String,
    /// Each as `NAME: VALUE`.
    #[serde(default)]
    #[schemars(length(max = 16), inner(length(max = 512)))]
    pub headers: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
pub struct Status {
    /// For the command to print. Its form may change.
    answer: Option<Anything>,
}
