//! Generates the chart's CRDs, roles and webhooks from the modules' declarations, and fails when they are stale.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use clap::ValueEnum;
use serde_json::{Value as Json, json};

use super::modules::{core_declaration, declaration};
use crate::api::document::{MutatingWebhooks, Webhooks};
use crate::module::rbac::Permission;
use crate::module::{Installation, ModuleName};
use crate::webhook::{self, Address};
use crate::{gateway, operator_config};

fn rules(permissions: &[Permission], cluster_wide: bool) -> Vec<Json> {
    let mut resources: BTreeMap<_, Vec<&String>> = BTreeMap::new();
    for permission in permissions.iter().filter(|permission| permission.is_cluster_wide == cluster_wide) {
        resources.entry((permission.group, &permission.name, permission.verbs)).or_default().push(&permission.resource);
    }
    let rules = resources.into_iter().map(|((group, name, verbs), mut resources)| {
        let mut seen = BTreeSet::new();
        resources.retain(|resource| seen.insert(*resource));
        let mut rule = json!({"apiGroups": [group], "resources": resources, "verbs": verbs});
        name.iter().for_each(|name| rule["resourceNames"] = json!([name]));
        rule
    });
    rules.collect()
}

/// The chart's schema has the settings, so that Helm refuses a misspelt one before any pod starts.
#[test]
fn the_schema_of_the_charts_settings_is_current() {
    fn close(schema: &mut Json) {
        let Some(members) = schema.as_object_mut() else { return };
        members.retain(|name, _| {
            !name.starts_with("x-") && !["nullable", "description", "format"].contains(&name.as_str())
        });
        members.values_mut().for_each(close);
        if members.contains_key("properties") {
            members.insert("additionalProperties".into(), false.into());
        }
    }

    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy/chart/values.schema.json");
    let mut values: Json = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let crd = operator_config::crd(&Installation::named("a", "b"));
    values["properties"]["settings"] =
        crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"].clone();
    close(&mut values["properties"]["settings"]);
    let mut classes = values["properties"]["settings"]["properties"]["gateway"]["properties"]["ingressNginx"].clone();
    let annotations = json!({"type": "object", "additionalProperties": {"type": "string"}});
    json_patch::merge(
        &mut classes["items"],
        &json!({"required": ["className"], "properties": {"serviceAnnotations": annotations}}),
    );
    values["properties"]["ingressNginx"] = classes;
    testbed::assert_current(&path, &format!("{values:#}\n")).unwrap();
}

#[test]
fn the_charts_generated_files_are_current() {
    let installation = Installation::named("{namespace}", "{name}");
    let modules =
        ModuleName::value_variants().iter().map(|module| (module.name(), declaration(*module, &installation)));
    let parts = [
        ("core", core_declaration(&installation)),
        ("webhooks", webhook::declaration(&installation)),
        ("proxies", gateway::managed_proxies()),
    ];
    for (name, declaration) in modules.chain(parts) {
        let address = Address::of(&installation, installation.service());
        let generated = json!({
            "clusterRules": rules(&declaration.permissions, true),
            "rules": rules(&declaration.permissions, false),
            "webhooks": webhook::entries::<Webhooks>(&declaration.webhooks, &address),
            "mutatingWebhooks": webhook::entries::<MutatingWebhooks>(&declaration.webhooks, &address),
            "crds": declaration.crds,
        });
        let text = format!(
            "# Generated from the code. The chart fills in {{name}} and {{namespace}}.\n{}",
            serde_saphyr::to_string(&generated).unwrap()
        );
        let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("deploy/chart/generated/{name}.yaml"));
        testbed::assert_current(&path, &text).unwrap();
    }
}
