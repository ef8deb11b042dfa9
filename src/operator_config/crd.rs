//! The OperatorConfig's CRD, with the versions `v1` and `v1beta1`.

use kube::CustomResourceExt;
use serde_json::{Map, Value as Json, json};

use crate::config::Spec;
use crate::config::flat::SETTINGS;
use crate::config::{SINGLETON, Whole};
use crate::module::Installation;
use crate::module::admission::CONVERT_PATH;
use crate::webhook::Address;

pub fn crd(installation: &Installation) -> Json {
    let mut crd = json!(Whole::crd());
    let mut stored = crd["spec"]["versions"][0].take();
    let column = |name, kind, path: &str| json!({"name": name, "type": kind, "jsonPath": path});
    let condition = |name, kind| column(name, "string", &format!(r#".status.conditions[?(@.type=="{kind}")].status"#));
    stored["additionalPrinterColumns"] = json!([
        condition("Accepted", "Accepted"),
        condition("Gateway", "GatewayReady"),
        condition("Guard", "GuardReady"),
        condition("App-Routing", "AppRoutingReady"),
        condition("Cloud-SQL", "CloudSqlReady"),
        column("Age", "date", ".metadata.creationTimestamp"),
    ]);
    let schema = &mut stored["schema"]["openAPIV3Schema"];
    remove_defaults(schema);
    schema["required"] = json!([]);
    schema["properties"]["metadata"] =
        json!({"type": "object", "properties": {"name": {"type": "string", "pattern": format!("^{SINGLETON}$")}}});

    // The spec and its sections are nullable, because server-side apply leaves a null where it removes the last field.
    let spec = &mut schema["properties"]["spec"];
    spec["nullable"] = true.into();
    Spec::fields().keys().for_each(|section| spec["properties"][section]["nullable"] = true.into());

    let sections = &schema["properties"]["spec"]["properties"];
    let settings = SETTINGS.iter().map(|it| (it.flat.to_owned(), sections[it.section]["properties"][it.field].clone()));
    let flat_spec = json!({
        "type": "object",
        "nullable": true,
        "description": "The settings in one list, under the names that the replaced operators give them.",
        "properties": settings.collect::<Map<_, _>>(),
    });
    let mut flat = stored.clone();
    (flat["name"], flat["storage"]) = ("v1beta1".into(), false.into());
    flat["schema"]["openAPIV3Schema"]["properties"]["spec"] = flat_spec;

    crd["spec"]["versions"] = json!([stored, flat]);
    // The CRD is installed with its conversion webhook. If the guard added that later, a `v1beta1` write in between
    // would lose every setting.
    crd["spec"]["conversion"] = Address::of(installation, installation.service()).conversion(CONVERT_PATH, None);
    remove_empty_lists(&mut crd);
    crd
}

/// A default that the API server filled in would hide the value from `--config`.
fn remove_defaults(schema: &mut Json) {
    if let Some(members) = schema.as_object_mut() {
        members.remove("default");
        members.values_mut().for_each(remove_defaults);
    }
}

/// The API server drops empty lists from a CRD, which GitOps tools would show as drift.
fn remove_empty_lists(json: &mut Json) {
    match json {
        Json::Object(members) => {
            members.retain(|_, member| member.as_array().is_none_or(|items| !items.is_empty()));
            members.values_mut().for_each(remove_empty_lists);
        }
        Json::Array(items) => items.iter_mut().for_each(remove_empty_lists),
        _ => {}
    }
}
