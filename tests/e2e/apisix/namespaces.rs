//! The settings that keep tenants apart.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, Authority, Ref};

use super::plugins::closed;
use super::site::{Site, native_rule};
use crate::{configure, launch, own_cluster, wait_for_config};

#[test]
fn only_selected_namespaces_are_served_and_the_others_objects_are_left_alone() -> Result<()> {
    let cluster = own_cluster()?;
    let (site, troupe) = (Site::start(&cluster, AdminMode::Standalone)?, launch(&cluster).with_webhooks().lead()?);
    let label = |value: Value| {
        cluster
            .api
            .patch(&Ref::new("Namespace", "", &site.namespace), &json!({"metadata": {"labels": {"edge": value}}}))
    };
    configure(&cluster, json!({"gateway": {"namespaceSelector": {"matchLabels": {"edge": "on"}}}}))?;
    wait_for_config(&cluster, "default", "Accepted", "True Accepted")?;
    site.open()?;
    site.one_of_each()?;
    site.wait_for("DataPlane", "edge", "Ready", "True")?;
    troupe.wait_until_idle()?;
    for (kind, name) in [("Gateway", "edge"), ("HTTPRoute", "all"), ("ApisixRoute", "all"), ("HTTPRoutePolicy", "all")]
    {
        assert!(!site.status(kind, name)?.to_string().contains("observedGeneration"), "{kind}");
    }
    assert_eq!(["routes", "ssls", "consumers", "global_rules"].map(|list| site.admin.live(list).len()), [0; 4]);

    label(json!("on"))?;
    site.wait_for_one_of_each()?;
    let typo = json!({"gateway": {"namespaceSelector": {"matchExpressions": [{"key": "edge", "operator": "in", "values": ["on"]}]}}});
    assert!(configure(&cluster, typo).is_err_and(|refusal| refusal.to_string().contains("namespaceSelector")));
    label(Value::Null)?;
    ["routes", "ssls", "consumers"].iter().try_for_each(|list| site.wait_for_owners(list, &[]))
}

#[test]
fn each_reference_across_namespaces_needs_a_grant_unless_strict_references_is_off() -> Result<()> {
    let cluster = own_cluster()?;
    configure(&cluster, json!({"gateway": {"strictReferences": false}}))?;
    let (site, _troupe) = (Site::start(&cluster, AdminMode::Standalone)?, launch(&cluster).lead()?);
    let other = site.other_namespace()?;
    site.gateway_proxy(json!({}), json!({"publishService": format!("{other}/proxy")}))?;
    site.classes("GatewayProxy")?;
    site.api.apply(&Authority::new("other")?.issue("other", &[])?.secret(&other, "pair"))?;
    site.api.apply(
        &Ref::new("ApisixPluginConfig", &other, "shared").manifest(json!({"spec": {"plugins": [{"name": "gzip"}]}})),
    )?;
    let gateway = json!({"gatewayRef": {"name": "edge", "namespace": site.namespace}});
    site.api.apply(&Ref::new("Consumer", &other, "guest").manifest(json!({"spec": gateway})))?;
    let pair = json!({"name": "pair", "namespace": other});
    site.put("ApisixTls", "all", json!({"hosts": ["a.example.com"], "secret": pair}))?;
    site.put("ApisixUpstream", "all", json!({"tlsSecret": pair}))?;
    site.native_route(
        "all",
        &[native_rule("a", json!({"plugin_config_name": "shared", "plugin_config_namespace": other}))],
    )?;
    let kinds = ["ApisixTls", "ApisixUpstream", "ApisixRoute"];
    let all_are = |verdict| kinds.iter().try_for_each(|kind| site.wait_for(kind, "all", "Accepted", verdict));
    all_are("True")?;
    site.wait_for_owners("consumers", &["Consumer/guest"])?;

    configure(&cluster, json!({}))?;
    kinds.iter().try_for_each(|kind| site.wait_to_be_told(kind, "all", "No ReferenceGrant"))?;
    site.wait_to_be_told("GatewayProxy", "edge", "No ReferenceGrant")?;
    site.wait_for_plugins("all", closed())?;
    site.wait_for_owners("ssls", &["Gateway/edge"])?;
    site.wait_for_owners("consumers", &[])?;

    site.grant(&other, "ApisixTls", ("", "Secret"))?;
    site.grant(&other, "ApisixUpstream", ("", "Secret"))?;
    site.grant(&other, "ApisixRoute", ("apisix.apache.org", "ApisixPluginConfig"))?;
    all_are("True")?;
    site.wait_for_plugins("all", json!({"gzip": {}}))
}
