//! Compares the module's manifests with aks-app-routing-operator's golden files.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use troupe_actors::Key;

use super::dns::{self, ClusterWide, Instance, Local};
use super::manifest::{self, Manifest};
use super::nginx::{DEFAULT_CLASS, Nginx, NginxObjects};
use crate::config::AppRoutingSettings;
use crate::util::json::merged;

fn settings(more: Value) -> AppRoutingSettings {
    let base = json!({
        "namespace": "test-namespace", "registry": "test-registry", "msi": "test-client-id", "tenantId": "test-tenant-id",
        "location": "unused", "clusterUid": "test-cluster-uid",
    });
    serde_json::from_value(merged(base, more)).unwrap()
}

/// Removes what Go writes for unset fields, and a `fieldRef`'s `apiVersion`, a default that only troupe writes out.
fn normalize(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(normalize).collect(),
        Value::Object(fields) => {
            let is_reference = fields.contains_key("fieldPath");
            let kept =
                fields.into_iter().filter(|(name, _)| name != "status" && !(is_reference && name == "apiVersion"));
            kept.map(|(name, field)| (name, normalize(field)))
                .filter(|(_, field)| !field.is_null() && *field != json!({}))
                .collect()
        }
        scalar => scalar,
    }
}

fn with_namespace(settings: &AppRoutingSettings, manifests: impl IntoIterator<Item = Manifest>) -> Vec<Value> {
    [manifest::namespace(settings)].into_iter().chain(manifests.into_iter().map(|manifest| manifest.json)).collect()
}

fn nginx_cases() -> Vec<(String, Vec<Value>)> {
    let full = json!({
        "ingressClassName": DEFAULT_CLASS, "loadBalancerSourceRanges": ["127.1.000.1"],
        "loadBalancerAnnotations": {"service.beta.kubernetes.io/azure-load-balancer-internal": "true"},
    });
    let secret =
        |prefix| json!({"secret": {"namespace": format!("{prefix}namespace"), "name": format!("{prefix}name")}});
    let forced = |certificate| json!({"defaultSSLCertificate": merged(certificate, json!({"forceSSLRedirect": true}))});
    let backend = json!({"defaultBackendService": {"namespace": "fakebackendnamespace", "name": "fakebackendname"}});
    let none = || json!({});
    let cases = [
        ("full", none(), none()),
        ("no-ownership", none(), none()),
        ("optional-features-disabled", none(), json!({"disableKeyvault": true, "disableOsm": true})),
        ("full-with-target-cpu", json!({"scaling": {"minReplicas": 15, "maxReplicas": 30}}), none()),
        ("full-with-http-disabled", json!({"httpDisabled": true}), none()),
        ("full-with-client-ip-logging", none(), json!({"enableInternalLogging": true})),
        (
            "full-with-custom-log-format",
            json!({"logFormat": "custom format with only request: \"$request\""}),
            json!({"enableInternalLogging": true}),
        ),
        (
            "full-with-other-ip-source-ranges",
            json!({"loadBalancerSourceRanges": ["100.00.000.0/22", "222.22.222.2/22"]}),
            none(),
        ),
        ("full-with-no-source-ranges", json!({"loadBalancerSourceRanges": null}), none()),
        ("internal", none(), none()),
        ("internal-with-ssl-cert", json!({"defaultSSLCertificate": secret("fake")}), none()),
        ("internal-with-ssl-cert-and-force-ssl", forced(secret("fake")), none()),
        ("internal-with-nil-ssl-cert-and-force-ssl", forced(none()), none()),
        ("internal-with-custom-http-errors", json!({"customHTTPErrors": [404, 503]}), none()),
        ("internal-with-default-backend-service-and-ssl-cert", merged(forced(secret("fakessl")), backend), none()),
    ];
    let mut all = Vec::new();
    for (folder, is_dalec) in [("nginx", false), ("nginx/dalec", true)] {
        for (name, more, flags) in cases.clone() {
            let (base, controller_class) = match name.starts_with("internal") {
                true => (json!({"ingressClassName": "nginx-private"}), "test-controller-class"),
                false => (full.clone(), "webapprouting.kubernetes.azure.com/nginx"),
            };
            let spec = merged(
                merged(base, json!({"controllerNamePrefix": "nginx", "scaling": {"threshold": "steady"}})),
                more,
            );
            let Nginx { spec, .. } = serde_json::from_value(json!({"spec": spec})).unwrap();
            let settings = settings(merged(flags, json!({"enableDalecNginx": is_dalec})));
            let nginx = NginxObjects {
                owner: "default",
                spec: &spec,
                key: Key::new("test-namespace", "nginx"),
                controller_class,
                settings: &settings,
            };
            let mut objects = with_namespace(&settings, nginx.manifests());
            if name == "full-with-target-cpu" {
                // This golden file has a target of 63%, which no `threshold` gives.
                assert_eq!(
                    std::mem::replace(&mut objects[11]["spec"]["targetCPUUtilizationPercentage"], json!(63)),
                    80
                );
            }
            all.push((format!("{folder}/default_version/{name}"), objects));
        }
    }
    all
}

fn dns_cases() -> Vec<(String, Vec<Value>)> {
    let zones = |group, kind, names: [&str; 2]| {
        names.map(|name| format!("/subscriptions/test-subscription-id/resourcegroups/test-resource-group-{group}/providers/microsoft.network/{kind}/test-{name}.com"))
    };
    let (public, private) =
        (zones("public", "dnszones", ["one", "two"]), zones("private", "privatednszones", ["three", "four"]));
    // The golden files were made with these three settings empty, which the flags do not allow.
    let render = |instance: Instance<'_>| Instance { registry: "", cloud: "", location: "", ..instance }.manifests();
    let mut all = Vec::new();
    let both = [public.clone(), private.clone()].concat();
    for (name, interval, ids) in [
        ("full", "3m", &both[..]),
        ("short-sync-interval", "10s", &both),
        ("no-ownership", "3m", &public),
        ("private", "3m", &private),
    ] {
        let settings = settings(json!({"dnsSyncInterval": interval, "dnsZoneIds": ids}));
        let instances = ["external-dns", "external-dns-private"]
            .into_iter()
            .filter_map(|name| dns::from_settings(name, &settings).unwrap());
        all.push((name, with_namespace(&settings, instances.flat_map(render))));
    }
    let object_with = |more| {
        let spec = json!({
            "resourceName": "test-dns-config-private", "resourceNamespace": "test-namespace", "dnsZoneResourceIDs": private,
            "resourceTypes": ["gateway"], "identity": {"serviceAccount": "test-private-service-account"},
        });
        json!({"spec": merged(spec, more)})
    };
    let filtered = json!({
        "resourceName": "crd-test", "dnsZoneResourceIDs": public, "identity": {"serviceAccount": "test-service-account"},
        "filters": {"gatewayLabels": "app=test", "routeAndIngressLabels": "app=test"},
    });
    for (name, interval, more) in [
        ("gateway-crd", "3m", filtered),
        ("private-gateway", "10s", json!({})),
        ("gateway-and-ingress-crd", "3m", json!({"resourceTypes": ["Gateway", "ingress"]})),
    ] {
        let (settings, object): (_, ClusterWide) =
            (settings(json!({"dnsSyncInterval": interval})), serde_json::from_value(object_with(more)).unwrap());
        all.push((
            name,
            with_namespace(&settings, render(dns::from_object(&Key::global("a"), "", &object, &settings).unwrap())),
        ));
    }
    let (settings, object): (_, Local) = (settings(json!({})), serde_json::from_value(object_with(json!({}))).unwrap());
    let local = dns::from_object(&Key::new("test-namespace", "a"), "resource-uid", &object, &settings).unwrap();
    all.push(("gateway-namespace-scoped-crd", with_namespace(&settings, render(local))));
    all.into_iter().map(|(name, objects)| (format!("external_dns/{name}"), objects)).collect()
}

fn files(folder: &Path) -> BTreeSet<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries
        .flat_map(|path| if path.is_dir() { files(&path) } else { [path].into() })
        .filter(|path| path.extension().is_some_and(|extension| extension == "yaml"))
        .collect()
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn every_golden_file_matches() {
    let cases =
        [nginx_cases(), dns_cases(), vec![("common/namespace".into(), with_namespace(&settings(json!({})), []))]]
            .concat();
    assert_eq!(cases.len(), 39);
    let folder = testbed::required_oracles().unwrap().join("app-routing/golden");
    let mut unmatched = files(&folder);
    for (name, actual) in cases {
        let path = unmatched.take(&folder.join(format!("{name}.yaml"))).unwrap();
        let mut expected = testbed::documents(&std::fs::read_to_string(path).unwrap()).unwrap();
        expected.retain(Value::is_object);
        assert_eq!(actual.len(), expected.len(), "{name}");
        for (actual, expected) in actual.into_iter().map(normalize).zip(expected.into_iter().map(normalize)) {
            assert!(
                actual == expected,
                "in {name}, the {} differs by {}",
                actual["kind"],
                json!(crate::util::json::merge_patch(&actual, &expected))
            );
        }
    }
    assert!(unmatched.is_empty(), "{unmatched:?}");
}
