//! The settings that isolate namespaces: `namespaceSelector` and `strictReferences`.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, Authority, Ref};

use super::env::{ApisixEnv, apisix_rule};
use super::plugins::blocking_plugins;
use crate::{configure, exclusive_cluster, launch, wait_for_config};

#[test]
fn only_selected_namespaces_are_served_and_the_others_objects_are_left_alone() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, troupe) = (ApisixEnv::start(&cluster, AdminMode::Standalone)?, launch(&cluster).with_webhooks().lead()?);
    let label = |value: Value| {
        cluster.api.patch(&Ref::new("Namespace", "", &env.namespace), &json!({"metadata": {"labels": {"edge": value}}}))
    };
    configure(&cluster, json!({"gateway": {"namespaceSelector": {"matchLabels": {"edge": "on"}}}}))?;
    wait_for_config(&cluster, "default", "Accepted", "True Accepted")?;
    env.attach_proxy()?;
    env.one_of_each()?;
    env.wait_for("DataPlane", "edge", "Ready", "True")?;
    troupe.wait_until_idle()?;
    for (kind, name) in [("Gateway", "edge"), ("HTTPRoute", "all"), ("ApisixRoute", "all"), ("HTTPRoutePolicy", "all")]
    {
        assert!(!env.status(kind, name)?.to_string().contains("observedGeneration"), "{kind}");
    }
    assert_eq!(["routes", "ssls", "consumers", "global_rules"].map(|list| env.admin.live(list).len()), [0; 4]);

    label(json!("on"))?;
    env.wait_for_one_of_each()?;
    let typo = json!({"gateway": {"namespaceSelector": {"matchExpressions": [{"key": "edge", "operator": "in", "values": ["on"]}]}}});
    assert!(configure(&cluster, typo).is_err_and(|refusal| refusal.to_string().contains("namespaceSelector")));
    label(Value::Null)?;
    ["routes", "ssls", "consumers"].iter().try_for_each(|list| env.wait_for_owners(list, &[]))
}

#[test]
fn each_reference_across_namespaces_needs_a_grant_unless_strict_references_is_off() -> Result<()> {
    let cluster = exclusive_cluster()?;
    configure(&cluster, json!({"gateway": {"strictReferences": false}}))?;
    let (env, _troupe) = (ApisixEnv::start(&cluster, AdminMode::Standalone)?, launch(&cluster).lead()?);
    let other = env.other_namespace()?;
    env.gateway_proxy(json!({}), json!({"publishService": format!("{other}/proxy")}))?;
    env.classes("GatewayProxy")?;
    env.api.apply(&Authority::new("other")?.issue("other", &[])?.secret(&other, "pair"))?;
    env.api.apply(
        &Ref::new("ApisixPluginConfig", &other, "shared").manifest(json!({"spec": {"plugins": [{"name": "gzip"}]}})),
    )?;
    let gateway = json!({"gatewayRef": {"name": "edge", "namespace": env.namespace}});
    env.api.apply(&Ref::new("Consumer", &other, "guest").manifest(json!({"spec": gateway})))?;
    let pair = json!({"name": "pair", "namespace": other});
    env.put("ApisixTls", "all", json!({"hosts": ["a.example.com"], "secret": pair}))?;
    env.put("ApisixUpstream", "all", json!({"tlsSecret": pair}))?;
    env.apply_apisix_route(
        "all",
        &[apisix_rule("a", json!({"plugin_config_name": "shared", "plugin_config_namespace": other}))],
    )?;
    let kinds = ["ApisixTls", "ApisixUpstream", "ApisixRoute"];
    let all_are = |state| kinds.iter().try_for_each(|kind| env.wait_for(kind, "all", "Accepted", state));
    all_are("True")?;
    env.wait_for_owners("consumers", &["Consumer/guest"])?;

    configure(&cluster, json!({}))?;
    kinds.iter().try_for_each(|kind| env.wait_for_message(kind, "all", "No ReferenceGrant"))?;
    env.wait_for_message("GatewayProxy", "edge", "No ReferenceGrant")?;
    env.wait_for_plugins("all", blocking_plugins())?;
    env.wait_for_owners("ssls", &["Gateway/edge"])?;
    env.wait_for_owners("consumers", &[])?;

    env.grant(&other, "ApisixTls", ("", "Secret"))?;
    env.grant(&other, "ApisixUpstream", ("", "Secret"))?;
    env.grant(&other, "ApisixRoute", ("apisix.apache.org", "ApisixPluginConfig"))?;
    all_are("True")?;
    env.wait_for_plugins("all", json!({"gzip": {}}))
}
