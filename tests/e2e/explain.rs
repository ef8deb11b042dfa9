//! `troupe explain`.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{
    Backend, Cluster, GatewayEnv, Jaeger, PooledCluster, Ref, Relay, RelayAction, eventually, until, until_mentions,
};

use crate::traffic::TrafficEnv;
use crate::traffic::manifests::{exact, listener, prefix, rule, secure, whole_host};
use crate::traffic::policies::{OFFICE, only_office};
use crate::{command, exclusive_cluster, gateway_env, launch, merged, shared_cluster};

/// Runs `troupe explain`, and returns both output streams with whitespace collapsed.
fn explain(kubeconfig: &Path, arguments: &[&str]) -> Result<String> {
    let result = command(kubeconfig, &[&["explain"], arguments].concat())?;
    ensure!((result.code == Some(0)) == result.err.is_empty(), "{result:?}");
    Ok((result.out + &result.err).split_whitespace().collect::<Vec<_>>().join(" "))
}

/// Waits until `troupe explain`, run as the admin, prints all of `expected`.
pub fn expect_explanation(cluster: &Cluster, arguments: &[&str], expected: &[&str]) -> Result<String> {
    eventually("an explanation", || {
        let message = explain(&cluster.kubeconfig("admin", None)?, arguments)?;
        expected
            .iter()
            .find(|part| !message.contains(**part))
            .map_or(Ok(message.clone()), |part| anyhow::bail!("{part:?} is not in: {message}"))
    })
}

#[test]
fn an_explanation_has_the_trigger_missing_references_last_error_and_trace() -> Result<()> {
    let (cluster, jaeger) = (exclusive_cluster()?, Jaeger::start()?);
    let (env, relay) = (GatewayEnv::start(&cluster)?, Relay::to_cluster(&cluster)?);
    let traced =
        || launch(&cluster).traced(&jaeger.collector, "http/protobuf").args(&["--trace-url=http://jaeger/trace/"]);
    let _replicas = (traced().through(relay.url()).lead()?, traced().start()?);
    let (route, service) =
        (["httproute/shop", "-n", &env.namespace, "--verbose"], format!("Service {}/app", env.namespace));
    env.api.apply(&env.route("shop", "app"))?;
    expect_explanation(
        &cluster,
        &route,
        &[&format!("Missing {service}"), "ResolvedRefs is False", "HTTPRoutePolicy: 0 found", "Wrote its status"],
    )?;

    relay.set_policy(|request| {
        if request.is_write() && request.path.contains("/httproutes/") {
            RelayAction::Refuse(403)
        } else {
            RelayAction::Forward
        }
    });
    // The Service has no EndpointSlice, which would come by another watch and could be the last to wake the route.
    env.api.apply(&Backend::service(&env.namespace, "app"))?;
    let expected = [
        &format!("Woken by A change to {service}"),
        "To write its status",
        "Last error cannot write its status: an injected fault",
    ];
    let message = expect_explanation(&cluster, &route, &expected)?;
    assert!(!message.contains(&format!("Missing {service}")), "{message}");
    let id = message.split("http://jaeger/trace/").nth(1).and_then(|rest| rest.split(' ').next()).unwrap_or("no link");
    until_mentions("the trace", id.trim_start_matches('0'), || {
        Ok(jaeger
            .traces_of("Service", &format!("{}/app", env.namespace))?
            .iter()
            .map(|trace| jaeger.link(trace))
            .collect())
    })?;

    expect_explanation(
        &cluster,
        &[&format!("svc/{}/app", env.namespace)],
        &[&format!("Used by HTTPRoute {}/shop", env.namespace)],
    )?;
    expect_explanation(&cluster, &["GatewayClass/troupe", "-v"], &["Wrote patch GatewayClass troupe"])?;
    env.api
        .patch(&env.at("HTTPRoute", "shop"), &json!({"metadata": {"annotations": {"troupe.dev/paused": "true"}}}))?;
    expect_explanation(&cluster, &route, &["Problem It has the annotation troupe.dev/paused Change End the pause"])?;
    expect_explanation(&cluster, &["httproute/none"], &["It does not exist"])?;
    expect_explanation(&cluster, &["widget/a"], &[r#"error: no running module reads a kind called "widget""#])?;
    assert_eq!(cluster.api.list("Explanation", "")?, [json!(null); 0]);
    Ok(())
}

#[test]
fn a_url_leads_where_the_proxy_sends_it() -> Result<()> {
    let (cluster, mut env) =
        (shared_cluster()?, gateway_env(&["wide", "prefix", "exact", "pattern", "header", "query", "post"])?);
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
        env.api.apply(
            &env.route_with(name, json!({"hostnames": [hostnames], "rules": [GatewayEnv::rule(matcher, name)]})),
        )?;
    }
    env.wait_for_attached(7)?;
    let (port, namespace) = (env.proxy.web.number, env.namespace.clone());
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
            let request = testbed::http().request(method.parse()?, format!("{}{path}", env.proxy.web.url()));
            Ok(request.header("host", &host).header("x-canary", canary).send()?.text()?)
        })?;
        let arguments = [&*format!("http://{host}:{port}{path}"), "-X", method, "-H", &format!("X-Canary: {canary}")];
        let backend = format!("Backend 100% to Service {namespace}/{winner}:80, which has 1 ready pod: 127.");
        expect_explanation(cluster, &arguments, &[&format!("Route HTTPRoute {namespace}/{winner}, rule 1"), &backend])?;
    }

    let url = format!("http://shop.example.com:{port}/a/b");
    let shadowed = format!("HTTPRoute {namespace}/wide, rule 1 matches too, but its hostname is less specific");
    expect_explanation(
        cluster,
        &[&url, "-v"],
        &[&format!("Listener http of Gateway {namespace}/edge"), &shadowed, "is in sync"],
    )?;
    expect_explanation(
        cluster,
        &[&format!("http://elsewhere.org:{port}/")],
        &["Answer No route matches, so the request gets 404"],
    )?;
    expect_explanation(cluster, &["https://shop.example.com:1/"], &["o listener has that scheme"])?;
    env.proxy.stop();
    expect_explanation(cluster, &[&url], &["1 of 1 may answer differently"]).map(drop)
}

#[test]
fn a_caller_sees_only_what_their_permissions_cover() -> Result<()> {
    let (cluster, env) = (shared_cluster()?, gateway_env(&[])?);
    let other = cluster.namespace("other")?;
    env.service_in(&other, "app", "app")?;
    env.api.apply(&env.grant(&other))?;
    env.api.apply(
        &env.route_with("shop", json!({"rules": [{"backendRefs": [{"name": "app", "namespace": other, "port": 80}]}]})),
    )?;
    let route = ["httproute/shop", "-n", &env.namespace, "--verbose"];
    expect_explanation(cluster, &route, &[&format!("Service {other}/app")])?;

    env.api.apply(&env.at("ServiceAccount", "tenant").manifest(json!({})))?;
    let tenant = cluster.kubeconfig_with("tenant", &env.api.token(&env.namespace, "tenant", None)?, None)?;
    assert!(explain(&tenant, &route)?.contains("is forbidden"));
    assert!(explain(&cluster.kubeconfig_with("unrelated", "no-token", None)?, &route)?.contains("Unauthorized"));
    env.api.apply(&env.at("RoleBinding", "tenant").manifest(json!({
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "troupe.default.explain"},
        "subjects": [{"kind": "ServiceAccount", "namespace": env.namespace, "name": "tenant"}],
    })))?;
    until_mentions("the tenant's answer", "Service (withheld)", || explain(&tenant, &route))?;
    let message = explain(&tenant, &route)?;
    assert!(!message.contains(&other), "{message}");
    for subject in [&*format!("service/{other}/app"), "gatewayclass/troupe"] {
        let message = explain(&tenant, &[subject, "-n", &env.namespace])?;
        assert!(
            message
                .starts_with("error: this is told only to those who may create Explanations in the namespace default"),
            "{message}"
        );
    }
    Ok(())
}

#[test]
fn an_owner_is_told_what_is_wrong_and_what_to_change_and_no_internals() -> Result<()> {
    let (cluster, env) = (shared_cluster()?, TrafficEnv::for_ingresses(&["app"])?);
    env.gateway(&[listener("http", "HTTP", 80, "")])?;
    env.route("shop", &[rule(prefix("/"), "ap")])?;
    env.ingress("shop", json!({"konghq.com/plugins": "key-auth"}), whole_host("shop"))?;
    for (subject, expected) in [
        ("httproute/shop", "Change Create the Service with that port"),
        ("ing/shop", "Change Remove the annotation"),
        ("gtw/edge", "State Nothing is wrong with it"),
    ] {
        let told = expect_explanation(cluster, &[subject, "-n", &env.namespace], &[expected])?;
        assert!(["reconciler", "derived", "Woken"].iter().all(|word| !told.contains(word)), "{told}");
    }
    Ok(())
}

#[test]
fn a_mended_ingress_has_no_problem_although_its_warning_stays() -> Result<()> {
    let (cluster, env) = (shared_cluster()?, TrafficEnv::for_ingresses(&[])?);
    let status = || Ok(command(&cluster.kubeconfig("admin", None)?, &["status", "--all"])?.out);
    env.ingress("shop", json!({}), whole_host("shop"))?;
    env.wait_for_event("shop", "BackendNotFound")?;
    let subject = format!("Ingress {}/shop: ", env.namespace);
    until_mentions("the problem", &format!("{subject}Service {}/app does not exist", env.namespace), status)?;

    env.services(&["app"])?;
    expect_explanation(cluster, &["ing/shop", "-n", &env.namespace], &["State Nothing is wrong with it"])?;
    // Another controller's Ingresses are asked about first, and the leader knows nothing of them.
    for name in (0..40).map(|number| format!("foreign-{number}")) {
        env.ingress(&name, json!({}), merged(whole_host(&name), json!({"ingressClassName": "foreign"})))?;
        let about = json!({"kind": "Ingress", "namespace": env.namespace, "name": name});
        env.apply("Event", &name, json!({"involvedObject": about, "type": "Warning", "reason": "Foreign"}))?;
    }
    until("the problem", false, || Ok(status()?.contains(&subject)))
}

#[test]
fn a_misspelt_host_or_a_missing_scheme_gets_a_hint() -> Result<()> {
    let (cluster, env) = (shared_cluster()?, TrafficEnv::http(&["app"])?);
    env.route_with("HTTPRoute", "shop", json!({"hostnames": ["hinted.test"], "rules": [rule(prefix("/"), "app")]}))?;
    expect_explanation(
        cluster,
        &["http://hitned.test/", "-n", &env.namespace],
        &["/shop has the hostname hinted.test"],
    )?;
    expect_explanation(cluster, &["hinted.test/", "-n", &env.namespace], &["a URL needs its scheme"]).map(drop)
}

#[test]
fn a_tenant_is_told_what_their_own_url_gets_and_nothing_of_other_namespaces() -> Result<()> {
    let (cluster, platform) = (shared_cluster()?, TrafficEnv::start(&[(80, Http), (443, Https)])?);
    let (env, shared) = (platform.neighbour()?, json!({"allowedRoutes": {"namespaces": {"from": "All"}}}));
    platform.certificate("https", "any", &["*.test"])?;
    platform.gateway(&[listener("http", "HTTP", 80, ""), merged(secure("https", "HTTPS", 443, ""), shared)])?;
    platform.enforce("office", "Gateway/edge", only_office())?;
    platform.route_with(
        "HTTPRoute",
        "status",
        json!({"hostnames": ["own.test"], "rules": [rule(prefix("/status"), "none")]}),
    )?;
    env.services(&["app"])?;
    let posting = merged(prefix("/cart/pay"), json!({"method": "POST"}));
    let rules = [
        rule(prefix("/cart"), "app"),
        rule(posting, "app"),
        rule(exact("/Cart/Pay"), "app"),
        rule(prefix("/ca"), "app"),
    ];
    let parents = json!([{"name": "edge", "namespace": platform.namespace}]);
    env.route_with("HTTPRoute", "cart", json!({"parentRefs": parents, "hostnames": ["own.test"], "rules": rules}))?;

    let rights = crate::rule("troupe.dev", "explanations", "create get delete");
    env.apply("ServiceAccount", "owner", json!({}))?;
    let tenant = cluster.kubeconfig_with(&env.namespace, &env.api.token(&env.namespace, "owner", None)?, None)?;
    env.apply("Role", "owner", json!({"rules": [rights]}))?;
    let role = json!({"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "owner"});
    env.apply(
        "RoleBinding",
        "owner",
        json!({"roleRef": role, "subjects": [{"kind": "ServiceAccount", "namespace": env.namespace, "name": "owner"}]}),
    )?;
    let ask = |url: &str| {
        let told = explain(&tenant, &[url, "-n", &env.namespace, "--verbose"])?.replace(&env.namespace, "own");
        ensure!(!told.contains(&platform.namespace) && !told.contains(OFFICE), "it is told too much: {told}");
        Ok(told)
    };
    for expected in [
        "Answer That of Service own/app:80, for /cart/pay, if the request passes the policies Route HTTPRoute own/cart, rule 1",
        "Policy RoutePolicy (withheld), on the Gateway: clients Backend 100% to Service own/app:80, which has 1 ready pod",
        "rule 2 needs method POST",
        "rule 3 has the path /Cart/Pay, and case counts",
        "rule 4 has the prefix /ca, which must end at a slash",
        "Certificate That in Secret (withheld), which expires on ",
    ] {
        until_mentions("the answer", expected, || ask("https://own.test/cart/pay"))?;
    }
    assert!(ask("http://own.test/cart")?.contains("rule 1 would match, but it is served with https on port 443"));
    assert!(ask("https://own.test/status")?.contains("Answer That of a route in another namespace"));
    assert!(ask("https://theirs.test/")?.starts_with("error: nothing in the namespace own is served at that host"));
    Ok(())
}

#[test]
fn a_mistake_or_a_missing_leader_gives_one_line_and_an_abandoned_explanation_is_deleted() -> Result<()> {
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
