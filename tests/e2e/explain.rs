//! `troupe explain`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::{Cluster, Edge, Jaeger, PooledCluster, Ref, Relay, Verdict, eventually, until, until_mentions};

use crate::{command, edge_with, launch, own_cluster, shared_cluster};

/// What it prints, on either stream, with single spaces.
fn explain(kubeconfig: &Path, arguments: &[&str]) -> Result<String> {
    let ran = command(kubeconfig, &[&["explain"], arguments].concat())?;
    ensure!((ran.code == Some(0)) == ran.err.is_empty(), "{ran:?}");
    Ok((ran.out + &ran.err).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Waits until the administrator is told all of `expected`.
pub fn tells(cluster: &Cluster, arguments: &[&str], expected: &[&str]) -> Result<String> {
    eventually("an explanation", || {
        let told = explain(&cluster.kubeconfig("admin", None)?, arguments)?;
        expected
            .iter()
            .find(|part| !told.contains(**part))
            .map_or(Ok(told.clone()), |part| anyhow::bail!("{part:?} is not in: {told}"))
    })
}

#[test]
fn it_tells_what_woke_an_object_what_it_lacks_what_failed_and_where_its_trace_is() -> Result<()> {
    let (cluster, jaeger) = (own_cluster()?, Jaeger::start()?);
    let (edge, relay) = (Edge::start(&cluster)?, Relay::to_cluster(&cluster)?);
    let traced =
        || launch(&cluster).traced(&jaeger.collector, "http/protobuf").args(&["--trace-url=http://jaeger/trace/"]);
    let _replicas = (traced().through(relay.url()).lead()?, traced().start()?);
    let (route, service) = (["httproute/shop", "-n", &edge.namespace], format!("Service {}/app", edge.namespace));
    edge.api.apply(&edge.route("shop", "app"))?;
    tells(
        &cluster,
        &route,
        &[&format!("Missing {service}"), "ResolvedRefs is False", "HTTPRoutePolicy: 0 found", "Wrote its status"],
    )?;

    relay.set_policy(|seen| {
        if seen.is_write() && seen.path.contains("/httproutes/") { Verdict::Refuse(403) } else { Verdict::Pass }
    });
    edge.service("app")?;
    let expected = [
        &format!("Woken by A change to {service}"),
        "To write its status",
        "Last error cannot write its status: an injected fault",
    ];
    let told = tells(&cluster, &route, &expected)?;
    assert!(!told.contains(&format!("Missing {service}")), "{told}");
    let id = told.split("http://jaeger/trace/").nth(1).and_then(|rest| rest.split(' ').next()).unwrap_or("no link");
    until_mentions("the trace", id.trim_start_matches('0'), || {
        Ok(jaeger
            .traces_of("Service", &format!("{}/app", edge.namespace))?
            .iter()
            .map(|trace| jaeger.link(trace))
            .collect())
    })?;

    tells(
        &cluster,
        &[&format!("services/{}/app", edge.namespace)],
        &[&format!("Read by HTTPRoute {}/shop", edge.namespace)],
    )?;
    tells(&cluster, &["GatewayClass/troupe"], &["Wrote patch GatewayClass troupe"])?;
    edge.api
        .patch(&edge.at("HTTPRoute", "shop"), &json!({"metadata": {"annotations": {"troupe.dev/paused": "true"}}}))?;
    tells(&cluster, &route, &["Waiting It has the annotation troupe.dev/paused"])?;
    tells(&cluster, &["httproute/none"], &["It does not exist"])?;
    tells(&cluster, &["widget/a"], &[r#"error: no running module reads a kind called "widget""#])?;
    assert_eq!(cluster.api.list("Explanation", "")?, [json!(null); 0]);
    Ok(())
}

#[test]
fn a_url_leads_where_the_proxy_sends_it() -> Result<()> {
    let (cluster, mut edge) =
        (shared_cluster()?, edge_with(&["wide", "prefix", "exact", "pattern", "header", "query", "post"])?);
    let rules = [
        ("wide", json!({"path": {"value": "/"}})),
        ("prefix", json!({"path": {"value": "/a"}})),
        ("exact", json!({"path": {"type": "Exact", "value": "/a/b"}})),
        ("pattern", json!({"path": {"type": "RegularExpression", "value": "^/a/[0-9]+$"}})),
        ("header", json!({"path": {"value": "/a"}, "headers": [{"name": "X-Canary", "value": "yes"}]})),
        ("query", json!({"path": {"value": "/a"}, "queryParams": [{"name": "v", "value": "a b"}]})),
        ("post", json!({"path": {"value": "/a"}, "method": "POST"})),
    ];
    for (name, matcher) in rules {
        let hostnames = if name == "wide" { "*.example.com" } else { "shop.example.com" };
        edge.api
            .apply(&edge.route_with(name, json!({"hostnames": [hostnames], "rules": [Edge::rule(matcher, name)]})))?;
    }
    edge.wait_for_attached(7)?;
    let (port, namespace) = (edge.proxy.web.number, edge.namespace.clone());
    for (host, path, method, canary, winner) in [
        ("shop", "/ab", "GET", "no", "wide"),
        ("other", "/a/b", "GET", "no", "wide"),
        ("shop", "/a/c", "GET", "no", "prefix"),
        ("shop", "/a/b", "POST", "yes", "exact"),
        ("shop", "/a/42", "GET", "no", "pattern"),
        ("shop", "/a", "GET", "yes", "header"),
        ("shop", "/a?v=a%20b", "GET", "no", "query"),
        ("shop", "/a", "POST", "yes", "post"),
    ] {
        let host = format!("{host}.example.com");
        until("the proxy", winner, || {
            let request = testbed::http().request(method.parse()?, format!("{}{path}", edge.proxy.web.url()));
            Ok(request.header("host", &host).header("x-canary", canary).send()?.text()?)
        })?;
        let arguments = [&*format!("http://{host}:{port}{path}"), "-X", method, "-H", &format!("X-Canary: {canary}")];
        let backend = format!("Backend 100% to Service {namespace}/{winner}:80, at 127.");
        tells(cluster, &arguments, &[&format!("Route HTTPRoute {namespace}/{winner}, rule 1"), &backend])?;
    }

    let url = format!("http://shop.example.com:{port}/a/b");
    let shadowed = format!("Shadowed HTTPRoute {namespace}/prefix, rule 1 HTTPRoute {namespace}/wide, rule 1 Proxy");
    tells(cluster, &[&url], &[&format!("Listener http of Gateway {namespace}/edge"), &shadowed, "is in sync"])?;
    tells(cluster, &[&format!("http://elsewhere.org:{port}/")], &["Route None is sure to take it"])?;
    tells(cluster, &["https://shop.example.com:1/"], &["No listener"])?;
    edge.proxy.stop();
    tells(cluster, &[&url], &["is out of sync"]).map(drop)
}

#[test]
fn a_caller_is_told_only_what_their_own_permissions_cover() -> Result<()> {
    let (cluster, edge) = (shared_cluster()?, edge_with(&[])?);
    let other = cluster.namespace("other")?;
    edge.service_in(&other, "app", "app")?;
    edge.api.apply(&edge.grant(&other))?;
    edge.api.apply(
        &edge
            .route_with("shop", json!({"rules": [{"backendRefs": [{"name": "app", "namespace": other, "port": 80}]}]})),
    )?;
    let route = ["httproute/shop", "-n", &edge.namespace];
    tells(cluster, &route, &[&format!("Service {other}/app")])?;

    edge.api.apply(&edge.at("ServiceAccount", "tenant").manifest(json!({})))?;
    let tenant = cluster.kubeconfig_with("tenant", &edge.api.token(&edge.namespace, "tenant", None)?, None)?;
    assert!(explain(&tenant, &route)?.contains("is forbidden"));
    assert!(explain(&cluster.kubeconfig_with("stranger", "no-token", None)?, &route)?.contains("Unauthorized"));
    edge.api.apply(&edge.at("RoleBinding", "tenant").manifest(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "troupe.default.explain"},
        "subjects": [{"kind": "ServiceAccount", "namespace": edge.namespace, "name": "tenant"}],
    })))?;
    until_mentions("the tenant's answer", "Service (withheld)", || explain(&tenant, &route))?;
    let told = explain(&tenant, &route)?;
    assert!(!told.contains(&other), "{told}");
    for subject in [&*format!("service/{other}/app"), "gatewayclass/troupe", "http://example.com/"] {
        let told = explain(&tenant, &[subject, "-n", &edge.namespace])?;
        assert!(
            told.starts_with("error: this is told only to those who may create Explanations in the namespace default"),
            "{told}"
        );
    }
    Ok(())
}

#[test]
fn a_mistake_or_a_missing_leader_gives_one_line_and_a_forgotten_question_goes() -> Result<()> {
    let cluster = PooledCluster::without_crds()?;
    let admin = cluster.kubeconfig("admin", None)?;
    assert!(explain(&admin, &["gateway/a"])?.contains("lacks the CRD"));
    cluster.install_gateway(crate::binary(), testbed::GatewayCrds::Best)?;
    assert!(explain(&admin, &["gateway"])?.contains("expected KIND/NAME"));
    assert!(explain(&admin, &["gateway/a", "--timeout=2s"])?.contains("is troupe running"));

    assert!(
        explain(&admin, &["http://a/", "--namespace=default", "-H", &format!("a: {}", "b".repeat(999))])?
            .contains("Too long")
    );

    let forgotten = Ref::new("Explanation", "default", "forgotten");
    cluster.api.create(&forgotten.manifest(json!({"spec": {"request": {"url": "no URL", "method": ""}}})))?;
    let _troupe = launch(&cluster).lead()?;
    until_mentions("the answer", "not a URL", || Ok(cluster.api.get(&forgotten)?["status"].to_string()))?;
    until("the question", false, || cluster.api.exists(&forgotten))
}
