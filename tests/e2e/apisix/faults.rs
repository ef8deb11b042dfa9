//! Pushes to APISIX's standalone API under the fault harness.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, Backend, CONTROLLER, FaultEnv, Ref, Scenario};

use super::env::apisix_rule;
use crate::{binary, exclusive_cluster};

#[test]
fn pushes_to_a_standalone_gateway_survive_faults() -> Result<()> {
    let (admin, backend) = (ApisixAdmin::start(AdminMode::Standalone)?, Backend::text("app")?);
    let apply = |env: &FaultEnv, objects: &[_]| objects.iter().try_for_each(|object| env.api.apply(object).map(drop));
    Scenario::new(binary(), &["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice"])
        .args(&["--modules=gateway"])
        .pushing_to(&admin)
        .without_delays()
        .with_extra_state(
            |env| {
                let key = json!({"stringData": {"token": ApisixAdmin::KEY}});
                apply(env, &[env.at("Secret", "admin").manifest(key)])
            },
            |_| Ok(live(&admin, ["routes", "services", "upstreams"])),
        )
        .step(|env| {
            apply(
                env,
                &[Backend::service(&env.namespace, "app"), on_apisix(env), env.gateway(), env.route("shop", "app")],
            )
        })
        // An endpoint change causes a partial push, which omits most lists.
        .step(|env| apply(env, &[backend.slice(&env.namespace, "app")]))
        .survives_faults(&exclusive_cluster()?)?;
    assert_eq!(admin.violations(), [""; 0]);
    Ok(())
}

#[test]
fn apisixs_own_kinds_survive_faults() -> Result<()> {
    let admin = ApisixAdmin::start(AdminMode::Standalone)?;
    let apply = |env: &FaultEnv, kind, mut spec: Value| {
        spec["ingressClassName"] = "native".into();
        env.api.apply(&env.at(kind, "app").manifest(json!({"spec": spec})))
    };
    Scenario::new(binary(), &["DataPlane", "ApisixRoute", "ApisixUpstream", "ApisixConsumer"])
        .args(&["--modules=gateway"])
        .pushing_to(&admin)
        .without_delays()
        .with_extra_state(
            |env| {
                let parameters = json!({"apiGroup": "troupe.dev", "kind": "DataPlane", "name": "edge", "namespace": env.namespace, "scope": "Namespace"});
                let class = json!({"spec": {"controller": CONTROLLER, "parameters": parameters}});
                env.api.apply(&Ref::new("IngressClass", "", "native").manifest(class))?;
                env.api.apply(&Backend::service(&env.namespace, "app"))?;
                let keys = json!({"stringData": {"token": ApisixAdmin::KEY, "key": "secret"}});
                env.api.apply(&env.at("Secret", "admin").manifest(keys)).map(drop)
            },
            |_| Ok(live(&admin, ["routes", "upstreams", "consumers"])),
        )
        .step(|env| {
            env.api.apply(&on_apisix(env))?;
            apply(env, "ApisixConsumer", json!({"authParameter": {"keyAuth": {"secretRef": {"name": "admin"}}}}))?;
            let rule = apisix_rule("shop", json!({"authentication": {"enable": true, "type": "keyAuth"}}));
            apply(env, "ApisixRoute", json!({"http": [rule]}))
        })
        .step(|env| apply(env, "ApisixUpstream", json!({"retries": 2})))
        .survives_faults(&exclusive_cluster()?)?;
    assert_eq!(admin.violations(), [""; 0]);
    Ok(())
}

fn on_apisix(env: &FaultEnv) -> Value {
    let mut plane = env.data_plane();
    plane["spec"]["engine"] = "APISIX".into();
    plane["spec"]["external"]["credentialsRef"] = json!({"name": "admin"});
    plane
}

fn live(admin: &ApisixAdmin, lists: [&str; 3]) -> Vec<Value> {
    let items = |list| {
        admin
            .live(list)
            .into_iter()
            .map(move |(id, item)| json!({"kind": list, "metadata": {"name": id}, "item": item}))
    };
    lists.into_iter().flat_map(items).collect()
}
