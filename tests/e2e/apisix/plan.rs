//! `troupe plan`, on apisix-ingress-controller's command line.

use anyhow::Result;
use serde_json::json;
use testbed::{AdminMode, ApisixAdmin};

use super::identity::left_behind;
use super::site::{Site, rule};
use crate::plan::{becomes_empty, changes, plan, titles};
use crate::{elements, launch, own_cluster};

const LINE: [&str; 4] = ["as", "apisix-ingress-controller", "--log-level", "debug"];

#[test]
fn the_items_that_are_planned_are_those_that_are_pushed_and_no_secret_shows() -> Result<()> {
    let cluster = own_cluster()?;
    for mode in [AdminMode::Standalone, AdminMode::Etcd] {
        let site = Site::start(&cluster, mode)?;
        site.open()?;
        site.one_of_each()?;
        let consumer = |key: &str| {
            site.put("ApisixConsumer", "all", json!({"authParameter": {"keyAuth": {"value": {"key": key}}}}))
        };
        consumer("hunter2")?;
        let planned = changes(&cluster, &LINE)?;
        assert!(
            ["hunter2", "PRIVATE", ApisixAdmin::KEY].iter().all(|secret| !planned.to_string().contains(secret)),
            "{planned:#}"
        );
        assert!(site.admin.writes().is_empty());

        // Under the Lease's name that `plan as` assumes, which the chart's role does not allow.
        let arguments = ["--modules=gateway", "--lease-name=apisix-ingress-gateway-leader"];
        let mut troupe = launch(&cluster).user("admin").args(&arguments).lead()?;
        site.wait_for_one_of_each()?;
        becomes_empty(&cluster, &LINE)?;
        let lists = ["ssl", "upstream", "consumer", "global_rule", "service", "route", "stream_route"];
        let pushed = lists.iter().flat_map(|list| {
            site.admin.live(&format!("{list}s")).into_keys().map(move |id| format!("create {list} {id}"))
        });
        assert_eq!(titles(&planned["proxies"][0]["items"]), pushed.collect::<Vec<_>>());

        troupe.stop()?;
        consumer("hunter3")?;
        let told = plan(&cluster, &LINE)?.out;
        assert!(told.contains("plugins.key-auth.key\n") && !told.contains("hunter"), "{told}");
        ["Gateway", "DataPlane"].into_iter().try_for_each(|kind| site.api.force_delete(&site.at(kind, "edge")))?;
    }
    Ok(())
}

#[test]
fn a_takeovers_plan_begins_with_the_traffic_that_changes() -> Result<()> {
    let cluster = own_cluster()?;
    let site = Site::start(&cluster, AdminMode::Standalone)?;
    site.open()?;
    for name in ["steady", "gone", "variable", "secure"] {
        site.admin.load(&left_behind(&site, "HTTPRoute", name, &format!("{name}_0"), &format!("{name}_0-0")));
    }
    site.admin.load(&left_behind(&site, "Ingress", "guarded", "guarded_0-0", "guarded_0-0"));
    site.route("steady")?;
    let mut variable = rule("/variable", &["app"]);
    let header = json!({"set": [{"name": "x-client", "value": "$remote_addr"}]});
    variable["filters"] = json!([{"type": "RequestHeaderModifier", "requestHeaderModifier": header}]);
    site.route_with("HTTPRoute", "variable", json!([variable]))?;
    site.apply("Service", "secure", json!({"spec": {"ports": [{"port": 80, "appProtocol": "https"}]}}))?;
    site.route_with("HTTPRoute", "secure", json!([rule("/secure", &["secure"])]))?;
    ["guarded", "wide", "fallback"].into_iter().try_for_each(|name| site.ingress(name, json!([])))?;
    let guard = json!({"metadata": {"annotations": {"nginx.ingress.kubernetes.io/auth-url": "http://login.test"}}});
    site.api.patch(&site.at("Ingress", "guarded"), &guard)?;
    let mut rules = site.api.get(&site.at("Ingress", "wide"))?["spec"]["rules"].take();
    site.patch(
        "Ingress",
        "fallback",
        json!({"rules": null, "defaultBackend": rules[0]["http"]["paths"][0]["backend"]}),
    )?;
    rules[0]["host"] = "*.w.test".into();
    site.patch("Ingress", "wide", json!({"rules": rules}))?;

    let planned = changes(&cluster, &LINE)?;
    let impacts = elements(&planned["impacts"]).iter().map(|impact| {
        format!("{} {} {}", impact["object"], impact["requests"], impact["effect"]).replace(&site.namespace, "")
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
