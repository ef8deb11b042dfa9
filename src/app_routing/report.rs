//! Helpers for the module's Events and statuses, which use aks-app-routing-operator's reasons.

use serde_json::{Value as Json, json};
use troupe_actors::{Event, Plan, View};

use super::manifest::Manifest;

use crate::api::Reason;

/// Emits an Event for a write that keeps failing, and returns its message.
pub fn failure(plan: &mut Plan, view: &View<'_>, reason: Reason) -> Option<String> {
    let failure = view.lasting_failure()?.to_string();
    plan.event(Event::warning(reason.as_str(), failure.clone()));
    Some(failure)
}

/// The value of a setting that a feature needs, or a message that names the missing setting.
pub fn require_setting<'a>(value: Option<&'a str>, name: &str) -> Result<&'a str, String> {
    value.ok_or_else(|| format!("This needs the operator's setting appRouting.{name}"))
}

/// The entries of `status.managedResourceRefs`.
pub fn references(manifests: &[Manifest]) -> Vec<Json> {
    let reference = |Manifest { kind, key, .. }: &Manifest| json!({"apiGroup": kind.group(), "kind": kind.name(), "namespace": key.namespace(), "name": key.name()});
    manifests.iter().map(reference).collect()
}
