use serde_json::{Value, json};

use super::{TestEnv, instance, proxy};
use crate::cloud_sql::webhooks;

fn fields(object: &Value, old: &Value) -> Vec<String> {
    TestEnv::with(&[]).review(webhooks::check, object, old).causes.into_iter().map(|(field, _)| field).collect()
}

fn with_instance(more: Value) -> Value {
    json!({"instances": [instance(json!({"port": 1})), instance(more)]})
}

#[test]
fn each_error_has_its_field() {
    let with_container = |more| json!({"authProxyContainer": more});
    for (more, field) in [
        (json!({"workloadSelector": {"name": "both"}}), "workload.name"),
        (json!({"workloadSelector": {"selector": null}}), "workload.name"),
        (json!({"workloadSelector": {"selector": {"matchLabels": {"a b": ""}}}}), "workload.selector"),
        (json!({"workloadSelector": {"kind": "deployment"}}), "workload.kind"),
        (json!({"instances": []}), "instances"),
        (with_instance(json!({})), "instances"),
        (with_instance(json!({"port": 2, "connectionString": "p:r"})), "instances"),
        (with_instance(json!({"port": 2, "connectionString": "DB.example.com"})), "instances"),
        (with_instance(json!({"port": 2, "connectionString": "p:r:i?psc=true"})), "instances.1.connectionString"),
        (with_instance(json!({"port": 65536})), "instances.1.port"),
        (with_instance(json!({"port": 1})), "instances.1.port"),
        (with_instance(json!({"portEnvName": "1A"})), "instances.1.portEnvName"),
        (with_instance(json!({"portEnvName": "CSQL_PROXY_QUIT_URLS"})), "instances.1.portEnvName"),
        (with_instance(json!({"portEnvName": "A", "hostEnvName": "A"})), "instances.1.portEnvName"),
        (with_instance(json!({"port": 2, "hostEnvName": "..a"})), "instances.1.hostEnvName"),
        (with_instance(json!({"port": 2, "psc": true, "privateIP": true})), "instances.1.psc"),
        (with_instance(json!({"unixSocketPath": "a/b"})), "instances.1.unixSocketPath"),
        (with_instance(json!({"unixSocketPath": "/a"})), "instances.1.unixSocketPath"),
        (with_instance(json!({"unixSocketPath": "/a/b", "port": 2})), "instances.1.unixSocketPath"),
        (with_container(json!({"adminServer": {"enableAPIs": ["Debug"]}})), "authProxyContainer.adminServer.port"),
        (with_container(json!({"adminServer": {"port": 2}})), "authProxyContainer.adminServer.enableAPIs"),
        (
            with_container(json!({"adminServer": {"port": 2, "enableAPIs": ["Debug", "debug"]}})),
            "authProxyContainer.adminServer.enableAPIs.1",
        ),
        (with_container(json!({"telemetry": {"httpPort": 0}})), "authProxyContainer.telemetry.httpPort"),
        (
            with_container(json!({"resources": {"limits": {"cpu": "1 core"}}})),
            "authProxyContainer.resources.limits.cpu",
        ),
        (
            with_container(json!({"securityContext": {"runAsUser": "root"}})),
            "authProxyContainer.securityContext.runAsUser",
        ),
        (with_container(json!({"containerPatch": {"args": "a"}})), "authProxyContainer.containerPatch.args"),
        (with_container(json!({"containerPatch": {}, "container": {}})), "authProxyContainer.containerPatch"),
    ] {
        assert_eq!(fields(&proxy("db", more.clone()), &Value::Null), [format!("spec.{field}")], "{more}");
    }
    assert_eq!(fields(&proxy(&"a".repeat(64), json!({})), &Value::Null), ["metadata.name"]);
    for connection in ["a.com:p:r:i", "_a.example.com."] {
        let valid = with_instance(json!({"port": 2, "connectionString": connection}));
        assert_eq!(fields(&proxy("a.b", valid), &Value::Null), [""; 0]);
    }
}

#[test]
fn an_update_keeps_its_workloads_and_strategy_and_may_keep_an_old_error() {
    let lax = || with_instance(json!({"port": 2, "psc": true, "privateIP": true}));
    let changed = |more| fields(&proxy("db", super::merged(lax(), more)), &proxy("db", lax()));
    assert_eq!(changed(json!({"authProxyContainer": {"rolloutStrategy": "Workload"}})), [""; 0]);
    assert_eq!(
        changed(json!({"authProxyContainer": {"rolloutStrategy": "None"}})),
        ["spec.authProxyContainer.rolloutStrategy"]
    );
    assert_eq!(
        fields(
            &proxy("db", json!({"workloadSelector": {"kind": "Pod.v1", "name": "a", "selector": null}})),
            &proxy("db", json!({}))
        ),
        ["spec.workload.kind", "spec.workload.name", "spec.workload.selector"]
    );
    let broken = proxy("db", json!({"instances": []}));
    assert_eq!(fields(&broken, &broken), [""; 0]);
}

#[test]
fn a_conflict_with_another_object_is_a_warning() {
    let fixed = |name| proxy(name, json!({"instances": [instance(json!({"port": 5432}))]}));
    let response = TestEnv::with(&[fixed("a")]).review(webhooks::check, &fixed("b"), &Value::Null);
    assert!(
        response.causes.is_empty()
            && response.warnings[0].contains("AuthProxyWorkload a and spec.instances.0.port of AuthProxyWorkload b")
    );
}

#[test]
fn a_conflict_with_an_object_for_what_a_workload_makes_is_one_too() {
    let fixed = |name, kind| {
        proxy(name, json!({"workloadSelector": {"kind": kind}, "instances": [instance(json!({"port": 5432}))]}))
    };
    let deployment =
        json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"namespace": "shop", "name": "web"}});
    let response = TestEnv::with(&[deployment, fixed("a", "ReplicaSet")]).review(
        webhooks::check,
        &fixed("b", "Deployment"),
        &Value::Null,
    );
    assert!(response.warnings[0].contains("PortConflict"));
}
