//! `troupe plan`, on apisix-ingress-controller's command line.

use anyhow::Result;
use serde_json::json;
use testbed::{AdminMode, ApisixAdmin};

use super::env::{ApisixEnv, rule};
use super::identity::go_controller_items;
use crate::plan::{changes, plan, titles, wait_for_empty_plan};
use crate::{elements, exclusive_cluster, launch};

const LINE: [&str; 4] = ["as", "apisix-ingress-controller", "--log-level", "debug"];

#[test]
fn the_items_that_are_planned_are_those_that_are_pushed_and_no_secret_shows() -> Result<()> {
    let cluster = exclusive_cluster()?;
    for mode in [AdminMode::Standalone, AdminMode::Etcd] {
        let env = ApisixEnv::start(&cluster, mode)?;
        env.attach_proxy()?;
        env.one_of_each()?;
        let consumer = |key: &str| {
            env.put("ApisixConsumer", "all", json!({"authParameter": {"keyAuth": {"value": {"key": key}}}}))
        };
        consumer("hunter2")?;
        let planned = changes(&cluster, &LINE)?;
        assert!(
            ["hunter2", "PRIVATE", ApisixAdmin::KEY].iter().all(|secret| !planned.to_string().contains(secret)),
            "{planned:#}"
        );
        assert!(env.admin.writes().is_empty());

        // `plan as` assumes this Lease name. The chart's role does not allow that Lease, so troupe runs as the admin.
        let arguments = ["--modules=gateway", "--lease-name=apisix-ingress-gateway-leader"];
        let mut troupe = launch(&cluster).user("admin").args(&arguments).lead()?;
        env.wait_for_one_of_each()?;
        wait_for_empty_plan(&cluster, &LINE)?;
        let lists = ["ssl", "upstream", "consumer", "global_rule", "service", "route", "stream_route"];
        let pushed = lists.iter().flat_map(|list| {
            env.admin.live(&format!("{list}s")).into_keys().map(move |id| format!("create {list} {id}"))
        });
        assert_eq!(titles(&planned["proxies"][0]["items"]), pushed.collect::<Vec<_>>());

        troupe.stop()?;
        consumer("hunter3")?;
        let message = plan(&cluster, &LINE)?.out;
        assert!(message.contains("plugins.key-auth.key\n") && !message.contains("hunter"), "{message}");
        ["Gateway", "DataPlane"].into_iter().try_for_each(|kind| env.api.force_delete(&env.at(kind, "edge")))?;
    }
    Ok(())
}

#[test]
fn a_takeovers_plan_begins_with_the_traffic_that_changes() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let env = ApisixEnv::start(&cluster, AdminMode::Standalone)?;
    env.attach_proxy()?;
    for name in ["steady", "gone", "variable", "secure"] {
        env.admin.load(&go_controller_items(&env, "HTTPRoute", name, &format!("{name}_0"), &format!("{name}_0-0")));
    }
    env.admin.load(&go_controller_items(&env, "Ingress", "guarded", "guarded_0-0", "guarded_0-0"));
    env.route("steady")?;
    let mut variable = rule("/variable", &["app"]);
    let header = json!({"set": [{"name": "x-client", "value": "$remote_addr"}]});
    variable["filters"] = json!([{"type": "RequestHeaderModifier", "requestHeaderModifier": header}]);
    env.route_with("HTTPRoute", "variable", json!([variable]))?;
    env.apply("Service", "secure", json!({"spec": {"ports": [{"port": 80, "appProtocol": "https"}]}}))?;
    env.route_with("HTTPRoute", "secure", json!([rule("/secure", &["secure"])]))?;
    ["guarded", "wide", "fallback"].into_iter().try_for_each(|name| env.ingress(name, json!([])))?;
    let guard = json!({"metadata": {"annotations": {"nginx.ingress.kubernetes.io/auth-url": "http://login.test"}}});
    env.api.patch(&env.at("Ingress", "guarded"), &guard)?;
    let mut rules = env.api.get(&env.at("Ingress", "wide"))?["spec"]["rules"].take();
    env.patch(
        "Ingress",
        "fallback",
        json!({"rules": null, "defaultBackend": rules[0]["http"]["paths"][0]["backend"]}),
    )?;
    rules[0]["host"] = "*.w.test".into();
    env.patch("Ingress", "wide", json!({"rules": rules}))?;

    let planned = changes(&cluster, &LINE)?;
    let impacts = elements(&planned["impacts"]).iter().map(|impact| {
        format!("{} {} {}", impact["object"], impact["requests"], impact["effect"]).replace(&env.namespace, "")
    });
    let expected = [
        ("HTTPRoute /gone", "*/gone", "no longer served"),
        ("HTTPRoute /secure", "*/secure/*", "by https in place of http"),
        ("HTTPRoute /variable", "*/variable/*", "sent as text"),
        ("Ingress /fallback", "*/*", "defaultBackend"),
        ("Ingress /guarded", "ingress.example.com/guarded/*", "are refused"),
        ("Ingress /wide", "*.w.test/wide/*", "one label"),
    ];
    assert_eq!(impacts.len(), expected.len(), "{:#}", planned["impacts"]);
    for (impact, (object, requests, effect)) in impacts.zip(expected) {
        assert!(impact.starts_with(&format!(r#""{object}" ["{requests}"]"#)) && impact.contains(effect), "{impact}");
    }
    Ok(())
}
