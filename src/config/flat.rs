//! `v1beta1`, the flat form, and conversion to and from it.

use serde_json::{Map, Value as Json, json};

use super::resource::{V1, V1BETA1};
use super::spec::{Invalid, Spec};

/// The annotation that holds the fields that the other version cannot express, until the object is converted back.
const CARRIED: &str = "troupe.dev/unconverted";

pub struct Setting {
    pub section: &'static str,
    pub field: &'static str,
    /// The `v1beta1` name, which is the replaced operator's name for the setting if it has one.
    pub flat: &'static str,
}

/// Every setting of `v1beta1`. This table is frozen: a new setting exists only in `v1`, and [`convert`] carries it through
/// `v1beta1` in an annotation.
pub const SETTINGS: &[Setting] = &[
    Setting { section: "gateway", field: "controllerName", flat: "controller_name" },
    Setting { section: "gateway", field: "paused", flat: "gateway_paused" },
    Setting { section: "gateway", field: "strictReferences", flat: "gateway_strict_references" },
    Setting { section: "gateway", field: "sharedHostnames", flat: "gateway_shared_hostnames" },
    Setting { section: "gateway", field: "externalNames", flat: "gateway_external_names" },
    Setting { section: "gateway", field: "unverifiedExternalNames", flat: "gateway_unverified_external_names" },
    Setting { section: "gateway", field: "trustedNamespaces", flat: "gateway_trusted_namespaces" },
    Setting { section: "gateway", field: "namespaceSelector", flat: "gateway_namespace_selector" },
    Setting { section: "gateway", field: "disableGatewayAPI", flat: "disable_gateway_api" },
    Setting { section: "gateway", field: "disableManagedProxies", flat: "gateway_disable_managed_proxies" },
    Setting { section: "gateway", field: "proxyImages", flat: "gateway_proxy_images" },
    Setting { section: "gateway", field: "proxyDefaults", flat: "gateway_proxy_defaults" },
    Setting { section: "guard", field: "paused", flat: "guard_paused" },
    Setting { section: "guard", field: "fence", flat: "guard_fence" },
    Setting { section: "guard", field: "crds", flat: "guard_crds" },
    Setting { section: "cloudSql", field: "paused", flat: "cloud_sql_paused" },
    Setting { section: "cloudSql", field: "image", flat: "cloud_sql_image" },
    Setting { section: "cloudSql", field: "sidecar", flat: "cloud_sql_sidecar" },
    Setting { section: "cloudSql", field: "resources", flat: "cloud_sql_resources" },
    Setting { section: "cloudSql", field: "replaceFailingPods", flat: "cloud_sql_replace_failing_pods" },
    Setting { section: "appRouting", field: "paused", flat: "app_routing_paused" },
    Setting { section: "appRouting", field: "namespace", flat: "namespace" },
    Setting { section: "appRouting", field: "registry", flat: "registry" },
    Setting { section: "appRouting", field: "msi", flat: "msi" },
    Setting { section: "appRouting", field: "tenantId", flat: "tenant_id" },
    Setting { section: "appRouting", field: "location", flat: "location" },
    Setting { section: "appRouting", field: "clusterUid", flat: "cluster_uid" },
    Setting { section: "appRouting", field: "cloud", flat: "cloud" },
    Setting { section: "appRouting", field: "defaultController", flat: "default_controller" },
    Setting { section: "appRouting", field: "disableIngressNginx", flat: "disable_ingress_nginx" },
    Setting { section: "appRouting", field: "enableDalecNginx", flat: "enable_dalec_nginx" },
    Setting { section: "appRouting", field: "enableInternalLogging", flat: "enable_internal_logging" },
    Setting { section: "appRouting", field: "concurrencyWatchdogThreshold", flat: "concurrency_watchdog_threshold" },
    Setting { section: "appRouting", field: "concurrencyWatchdogVotes", flat: "concurrency_watchdog_votes" },
    Setting { section: "appRouting", field: "concurrencyWatchdogInterval", flat: "concurrency_watchdog_interval" },
    Setting { section: "appRouting", field: "disableKeyvault", flat: "disable_keyvault" },
    Setting { section: "appRouting", field: "allowedVaults", flat: "allowed_vaults" },
    Setting { section: "appRouting", field: "enableGatewayTls", flat: "enable_gateway_tls" },
    Setting { section: "appRouting", field: "enableWorkloadIdentity", flat: "enable_workload_identity" },
    Setting { section: "appRouting", field: "disableOsm", flat: "disable_osm" },
    Setting { section: "appRouting", field: "dnsZoneIds", flat: "dns_zone_ids" },
    Setting { section: "appRouting", field: "dnsSyncInterval", flat: "dns_sync_interval" },
    Setting { section: "appRouting", field: "dnsPublicIngressClasses", flat: "dns_public_ingress_classes" },
    Setting { section: "appRouting", field: "dnsPublicExcludedDomains", flat: "dns_public_excluded_domains" },
    Setting { section: "appRouting", field: "externalDnsImage", flat: "external_dns_image" },
    Setting { section: "appRouting", field: "enableDefaultDomain", flat: "enable_default_domain" },
    Setting { section: "appRouting", field: "defaultDomainServerAddress", flat: "default_domain_server_address" },
    Setting { section: "appRouting", field: "defaultDomainCertCacheTtl", flat: "default_domain_cert_cache_ttl" },
    Setting { section: "appRouting", field: "defaultDomainCertPath", flat: "default_domain_cert_path" },
    Setting { section: "appRouting", field: "defaultDomainKeyPath", flat: "default_domain_key_path" },
    Setting { section: "appRouting", field: "defaultDomainZoneId", flat: "default_domain_zone_id" },
    Setting { section: "appRouting", field: "defaultDomainClientId", flat: "default_domain_client_id" },
    Setting { section: "appRouting", field: "enableDefaultDomainGateway", flat: "enable_default_domain_gateway" },
];

type Members = Map<String, Json>;

/// Removes one field from a `v1` spec, and its section too if that is then empty.
fn take_field(spec: &mut Members, section: &str, field: &str) -> Option<Json> {
    let fields = spec.get_mut(section)?.as_object_mut()?;
    let value = fields.remove(field)?;
    if fields.is_empty() {
        spec.remove(section);
    }
    Some(value)
}

fn put_field(spec: &mut Members, section: &str, field: &str, value: Json) {
    let section = spec.entry(section).or_insert(Json::Null);
    if !section.is_object() {
        *section = json!({});
    }
    section[field] = value;
}

/// Moves the settings that have a `v1beta1` name from `from`, which may have either version's shape, to `to`, in the
/// shape of `version`.
fn move_settings(from: &mut Members, to: &mut Members, version: &str) {
    for Setting { section, field, flat } in SETTINGS {
        match take_field(from, section, field).or_else(|| from.remove(*flat)) {
            Some(value) if version == V1BETA1 => _ = to.insert((*flat).into(), value),
            Some(value) => put_field(to, section, field, value),
            None => {}
        }
    }
}

/// Splits a spec of either version into the settings that this release knows, in their `v1` form, and the names of the
/// others.
pub fn known(spec: &Json) -> (Json, Vec<String>) {
    let (mut rest, mut known) = (spec.as_object().cloned().unwrap_or_default(), Members::new());
    move_settings(&mut rest, &mut known, V1);
    for (section, fields) in Spec::fields() {
        for field in fields {
            take_field(&mut rest, section, field)
                .into_iter()
                .for_each(|value| put_field(&mut known, section, field, value));
        }
    }
    rest.retain(|name, value| !value.is_null() || !Spec::fields().contains_key(name));
    let others = rest.iter().flat_map(|(name, value)| match value.as_object() {
        Some(section) => section.keys().map(|field| format!("{name}.{field}")).collect(),
        None => vec![name.clone()],
    });
    (known.into(), others.collect())
}

/// Rewrites an error's path to the name that the setting has in `version`.
pub fn rename(mut invalid: Invalid, version: &str) -> Invalid {
    let is_at = |setting: &&Setting| invalid.path.iter().take(2).eq([setting.section, setting.field]);
    if let Some(setting) = SETTINGS.iter().find(is_at).filter(|_| version == V1BETA1) {
        invalid.path.splice(..2, [setting.flat.to_owned()]);
    }
    invalid
}

/// Converts an OperatorConfig to the version `to`, without defaulting or validating it. The status is the same in both
/// versions.
pub fn convert(mut object: Json, to: &str) -> Result<Json, String> {
    let from = object["apiVersion"].as_str().unwrap_or_default().to_owned();
    if let Some(unknown) = [&*from, to].into_iter().find(|version| ![V1, V1BETA1].contains(version)) {
        return Err(format!("{unknown:?} is not a version of OperatorConfig"));
    }
    if object["kind"] != "OperatorConfig" || !object["metadata"].is_object() {
        return Err("expected an OperatorConfig with metadata".into());
    }
    if from == to {
        return Ok(object);
    }
    object["apiVersion"] = to.into();

    let mut annotations = object["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
    let carried = annotations.remove(CARRIED);
    let restored = carried.as_ref().and_then(|text| serde_json::from_str::<Members>(text.as_str()?).ok());
    if let Some(mut rest) = object["spec"].as_object().cloned() {
        let mut spec = restored.unwrap_or_default();
        move_settings(&mut rest, &mut spec, to);
        object["spec"] = spec.into();
        annotations.extend((!rest.is_empty()).then(|| (CARRIED.into(), Json::from(rest).to_string().into())));
    }
    if !annotations.is_empty() {
        object["metadata"]["annotations"] = annotations.into();
    } else if let Some(metadata) = object["metadata"].as_object_mut().filter(|_| carried.is_some()) {
        metadata.remove("annotations");
    }
    Ok(object)
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, vec};
    use proptest::option;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;

    fn anything() -> BoxedStrategy<Json> {
        let scalar = prop_oneof![
            Just(Json::Null),
            any::<bool>().prop_map_into(),
            any::<i64>().prop_map_into(),
            ".{0,6}".prop_map_into()
        ];
        let nested = |inner: BoxedStrategy<Json>| {
            prop_oneof![
                vec(inner.clone(), 0..3).prop_map_into(),
                btree_map("[a-z]{1,3}", inner, 0..3).prop_map(|map| json!(map))
            ]
        };
        scalar.prop_recursive(2, 8, 3, nested).boxed()
    }

    /// Maps with some of `names` as keys, and sometimes a key that only a later release knows.
    fn members(mut names: Vec<&'static str>, values: BoxedStrategy<Json>) -> BoxedStrategy<Json> {
        names.push("later");
        btree_map(select(names), values, 0..6).prop_map(|map| json!(map)).boxed()
    }

    fn objects(version: &'static str) -> impl Strategy<Value = Json> {
        let all = |name: fn(&Setting) -> &'static str| SETTINGS.iter().map(name).collect();
        let spec = if version == V1 {
            let section = prop_oneof![4 => members(all(|setting| setting.field), anything()), 1 => anything()];
            members(all(|setting| setting.section), section.boxed())
        } else {
            members(all(|setting| setting.flat), anything())
        };
        let parts = (option::of(spec), option::of(anything()), option::of(".{0,6}"));
        parts.prop_map(move |(spec, status, note)| {
            let mut object = json!({"apiVersion": version, "kind": "OperatorConfig", "metadata": {"name": "troupe"}});
            spec.into_iter().for_each(|spec| object["spec"] = spec);
            status.into_iter().for_each(|status| object["status"] = status);
            note.into_iter().for_each(|note| object["metadata"]["annotations"] = json!({"note": note}));
            object
        })
    }

    /// Prunes unknown fields, as the API server does with the `v1beta1` schema.
    fn pruned(mut object: Json) -> Json {
        if let Some(spec) = object.get_mut("spec").and_then(Json::as_object_mut) {
            spec.retain(|name, _| SETTINGS.iter().any(|setting| setting.flat == name));
        }
        object
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn v1_survives_a_round_trip(object in objects(V1)) {
            let flat = pruned(convert(object.clone(), V1BETA1).unwrap());
            prop_assert_eq!(convert(flat, V1).unwrap(), object);
        }

        #[test]
        fn v1beta1_survives_a_round_trip(object in objects(V1BETA1)) {
            let structured = convert(object.clone(), V1).unwrap();
            prop_assert!(known(&structured["spec"]).1.is_empty());
            prop_assert_eq!(convert(structured, V1BETA1).unwrap(), object);
        }
    }

    #[test]
    fn the_flat_names_are_frozen_and_each_names_a_v1_setting() {
        assert_eq!(SETTINGS.len(), 53);
        for Setting { section, field, flat } in SETTINGS {
            assert!(Spec::fields()[*section].iter().any(|name| name == field), "{flat}");
        }
    }

    #[test]
    fn every_v1_setting_is_known_and_survives_v1beta1() {
        let defaults = json!(Spec::default());
        assert_eq!(known(&defaults), (defaults.clone(), Vec::new()));
        let flat = pruned(convert(object(V1, defaults.clone()), V1BETA1).unwrap());
        assert_eq!(convert(flat, V1), Ok(object(V1, defaults)));
    }

    fn object(version: &str, spec: Json) -> Json {
        json!({"apiVersion": version, "kind": "OperatorConfig", "metadata": {}, "spec": spec})
    }

    #[test]
    fn an_edit_in_the_flat_form_keeps_a_later_releases_settings() {
        let stored = object(V1, json!({"gateway": {"controllerName": "a.io/old", "later": 1}}));
        let mut flat = convert(stored, V1BETA1).unwrap();
        assert_eq!(flat["spec"], json!({"controller_name": "a.io/old"}));
        flat["spec"] = json!({"guard_fence": false});
        assert_eq!(convert(flat, V1), Ok(object(V1, json!({"gateway": {"later": 1}, "guard": {"fence": false}}))));
    }

    #[test]
    fn data_that_was_stored_in_the_other_versions_shape_is_understood() {
        let (flat, structured) = (json!({"guard_fence": false}), json!({"guard": {"fence": false}}));
        assert_eq!(convert(object(V1BETA1, structured.clone()), V1), Ok(object(V1, structured)));
        assert_eq!(convert(object(V1, flat.clone()), V1BETA1), Ok(object(V1BETA1, flat)));
    }

    #[test]
    fn anything_else_is_refused() {
        assert!(convert(object(V1, json!({})), "troupe.dev/v9").unwrap_err().contains("v9"));
        for other in [json!(null), json!([]), json!({"apiVersion": V1, "kind": "OperatorConfig", "metadata": 1})] {
            assert!(convert(other, V1BETA1).is_err());
        }
    }
}
