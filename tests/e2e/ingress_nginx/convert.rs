//! `troupe migrate ingress-nginx --to-gateway-api`.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Ref, documents};

use super::cases::{self, Case, Request};
use super::env::{NginxEnv, ingress, with_file};
use crate::traffic::manifests::listener;
use crate::{CommandOutput, elements, merged};

const CONVERT: [&str; 3] = ["migrate", "ingress-nginx", "--to-gateway-api"];
/// The cases about what the command says of every host: nginx's time-outs, and its reading of escapes.
const ALWAYS_CHANGED: [&str; 4] =
    ["read-timeout", "path-normalised-for-matching", "path-escapes-kept", "rewrite-normalises"];

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn a_converted_case_changes_only_the_requests_that_the_command_names() -> Result<()> {
    let (mut converted, mut checked) = (0, 0);
    cases::run(&cases::recorded()?, |case, env| {
        let count = convert(case, env)?;
        (converted, checked) = (converted + usize::from(count.is_some()), checked + count.unwrap_or(0));
        Ok(())
    })?;
    ensure!(converted >= 55 && checked >= 100, "only {converted} cases were converted, and {checked} requests checked");
    Ok(())
}

/// Returns how many requests were checked, if any Ingress was converted.
fn convert(case: &Case, env: &NginxEnv) -> Result<Option<usize>> {
    let (api, mut checked) = (&env.cluster.api, None);
    _ = api.delete(&Ref::new("Ingress", "default", "marker"));
    case.with_objects(env, |pairs| {
        let CommandOutput { code, out, err } = env.command(&CONVERT)?;
        ensure!(code == Some(if err.contains("stays as it is") { 3 } else { 0 }), "it exited with {code:?}: {err}");
        let objects = documents(&out)?;
        if objects.is_empty() {
            return Ok(());
        }
        objects.iter().try_for_each(|object| env.apply(object))?;
        for command in err.lines().filter_map(|line| line.split_once("--cascade=orphan -n ")) {
            let words = Vec::from_iter(command.1.split(' '));
            words[1..].iter().try_for_each(|name| api.delete(&Ref::new("Ingress", words[0], name)))?;
        }

        let is_named = |request: &Request| {
            let host = request.host.split(':').next().unwrap_or_default();
            let hosts = [host, "*"].map(|host| format!("    {}://{host}", request.scheme));
            ALWAYS_CHANGED.contains(&&*case.id)
                || hosts.iter().any(|start| err.lines().any(|line| line.starts_with(start)))
        };
        let mut requests = Vec::from_iter(case.requests.iter().filter(|request| !is_named(request)).cloned());
        let routing = ["status", "backend", "upstream_path", "certificate", "pods"];
        requests.iter_mut().for_each(|request| request.expect.retain(|key, _| routing.contains(&&**key)));
        checked = Some(requests.len());
        let outcome = case.expect(env, &requests, pairs);

        env.traffic.gateway(&[listener("http", "HTTP", 80, "")])?;
        objects.iter().filter(|it| it["kind"] != "Gateway").try_for_each(|object| api.delete(&Ref::of(object)))?;
        outcome
    })?;
    Ok(checked)
}

#[test]
fn converted_access_control_and_rewrites_hold_on_a_real_proxy() -> Result<()> {
    let env = NginxEnv::start(json!({}))?;
    let users = json!({"stringData": {"auth": "bob:{SHA}rXguzax3D8brmmLkT5CHP7l/sms="}});
    let signed_in = json!({"auth-url": "http://$host/oauth2/auth", "auth-signin": "https://$host/oauth2/start?rd=$escaped_request_uri"});
    let objects = [
        Ref::new("Secret", "default", "users").manifest(users),
        ingress("staff", "a.test", &[("/staff", "a")], json!({"auth-type": "basic", "auth-secret": "users"})),
        ingress("far", "a.test", &[("/far", "a")], json!({"whitelist-source-range": "192.0.2.0/24"})),
        ingress("app", "b.test", &[("/", "b")], signed_in),
        ingress("oauth2", "b.test", &[("/oauth2", "auth")], json!({})),
        ingress(
            "other/api",
            "c.test",
            &[("/api(/|$)(.*)", "c")],
            json!({"rewrite-target": "/v1/$2", "auth-url": "http://auth.default.svc/"}),
        ),
    ];
    objects.iter().try_for_each(|object| env.apply(object))?;
    let converted = env.command(&CONVERT)?;
    assert_eq!(converted.code, Some(0), "{converted:?}");
    documents(&converted.out)?.iter().try_for_each(|object| env.apply(object))?;
    objects[1..].iter().try_for_each(|object| env.cluster.api.delete(&Ref::of(object)))?;
    env.wait_for_ingresses()?;

    let answer = |reply: &testbed::Reply| match &*reply.status {
        "200" => format!("{} {}", reply.body, env.seen().last().map_or(String::new(), |(_, it)| it.path.clone())),
        status => format!("{status}{}", reply.headers.get("location").map_or(String::new(), |to| format!(" {to:.26}"))),
    };
    env.traffic.expect_output(
        answer,
        &[
            ("http://a.test/staff", "401"),
            ("http://a.test/staff | authorization: Basic Ym9iOnR3bw==", "a /staff"),
            ("http://a.test/far", "403"),
            ("http://b.test/x", "302 /oauth2/start?rd=http%3A%2"),
            ("http://b.test/x | authorization: Bearer good", "b /x"),
            ("http://c.test/api/x", "401"),
            ("http://c.test/api/x | authorization: Bearer good", "c /v1/x"),
        ],
    )
}

#[test]
fn what_gateway_api_cannot_say_keeps_its_whole_host_as_ingresses() -> Result<()> {
    let objects = [
        ingress("pages", "a.test", &[("/", "a")], json!({"proxy-cookie-path": "/ /app"})),
        ingress("api", "a.test", &[("/api", "b")], json!({})),
        ingress("shop", "b.test", &[("/", "b")], json!({})),
        ingress("waf", "c.test", &[("/", "b")], json!({"enable-modsecurity": "true"})),
    ];
    let CommandOutput { code, out, err } = with_file(&CONVERT, &objects)?;
    assert_eq!(code, Some(3), "{err}");
    let expected = "Converted 1 of 4 Ingresses.
Ingress default/api stays as it is, because it shares a.test with Ingress default/pages.
Ingress default/pages stays as it is, because no filter edits the backend's redirects or cookies.
Ingress default/waf stays as it is, because it needs a person: enable-modsecurity is not honoured";
    assert!(err.starts_with(expected) && err.contains("-n default shop\n"), "{err}");
    assert_eq!(names(&documents(&out)?), ["Gateway nginx", "HTTPRoute shop", "RoutePolicy shop"]);
    Ok(())
}

#[test]
fn many_hosts_and_paths_stay_within_gateway_apis_limits_and_take_no_name_that_exists() -> Result<()> {
    let paths = Vec::from_iter((0..20).map(|number| (format!("/p{number}"), format!("s{number}"))));
    let paths = Vec::from_iter(paths.iter().map(|(path, service)| (&**path, &**service)));
    let secure = |number| {
        let host = format!("h{number}.test");
        let tls = json!({"spec": {"tls": [{"hosts": [host], "secretName": host}]}});
        merged(ingress(&format!("app-{number}"), &host, &paths[..if number == 0 { 20 } else { 1 }], json!({})), tls)
    };
    let taken = Ref::new("HTTPRoute", "default", "app-1").manifest(json!({"spec": {}}));
    let CommandOutput { code, out, err } = with_file(&CONVERT, &Vec::from_iter((0..70).map(secure).chain([taken])))?;
    assert!(code == Some(0) && err.contains("No other request changes"), "{err}");
    let objects = documents(&out)?;
    let listeners = objects.iter().map(|it| elements(&it["spec"]["listeners"]).len()).filter(|count| *count > 0);
    assert_eq!(Vec::from_iter(listeners), [64, 64, 13]);
    let has = |name: &str| names(&objects).iter().any(|it| it == name);
    assert_eq!(["HTTPRoute app-0-2", "HTTPRoute app-1", "HTTPRoute app-1-2"].map(has), [true, false, true]);
    Ok(())
}

#[test]
fn paths_that_are_treated_alike_share_a_rule_and_a_certificate_is_still_renewed() -> Result<()> {
    let tls = json!({
        "metadata": {"annotations": {"acme.cert-manager.io/http01-edit-in-place": "true"}},
        "spec": {"tls": [{"hosts": ["a.test"], "secretName": "a"}]},
    });
    let web = merged(
        ingress("web", "a.test", &[("/", "ui"), ("/api", "core"), ("/docs", "ui"), ("/c/", "core")], json!({})),
        tls,
    );
    let CommandOutput { out, err, .. } = with_file(&CONVERT, &[web])?;
    assert!(
        err.contains("No other request changes") && err.contains("annotate certificate -n default a acme"),
        "{err}"
    );
    let paths =
        |rule: &Value| Value::from_iter(elements(&rule["matches"]).iter().map(|it| it["path"]["value"].clone()));
    let routes = documents(&out)?.into_iter().filter(|it| it["kind"] == "HTTPRoute");
    let routes =
        Value::from_iter(routes.map(|route| Value::from_iter(elements(&route["spec"]["rules"]).iter().map(paths))));
    assert_eq!(routes, json!([[["/docs", "/"], ["/api", "/c/"], ["/c"]], [["/c"], ["/"]]]));
    Ok(())
}

fn names(objects: &[Value]) -> Vec<String> {
    objects.iter().map(|it| format!("{} {}", it["kind"], it["metadata"]["name"]).replace('"', "")).collect()
}
