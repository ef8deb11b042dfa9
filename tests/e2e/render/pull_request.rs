//! `troupe render` on a repository, which holds no Secret and has other teams' faults.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Backend, CLASS, CONTROLLER, Ref, Scratch};

use super::{render, stream};
use crate::merged;
use crate::traffic::manifests::{prefix, rule, secure};

fn at(kind: &str, name: &str, spec: Value) -> Value {
    Ref::new(kind, "default", name).manifest(json!({"spec": spec}))
}

fn route(name: &str, service: &str) -> Value {
    at(
        "HTTPRoute",
        name,
        json!({"parentRefs": [{"name": "edge"}], "rules": [rule(prefix(&format!("/{name}")), service)]}),
    )
}

fn repository() -> Vec<Value> {
    let class =
        json!({"metadata": {"annotations": {"troupe.dev/managed": "Envoy"}}, "spec": {"controllerName": CONTROLLER}});
    let policy = json!({
        "targetRefs": [{"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": "shop"}],
        "basicAuth": {"secretRef": {"name": "users"}},
        "apiKey": {"secretRefs": [{"name": "keys"}, {"name": "more-keys", "key": "ann"}]},
        "oidc": {"issuer": "https://id.example.org/", "clientID": "shop", "clientSecretRef": {"name": "client"}},
    });
    vec![
        Ref::new("GatewayClass", "", CLASS).manifest(class),
        at("Gateway", "edge", json!({"gatewayClassName": CLASS, "listeners": [secure("web", "HTTPS", 443, "*.test")]})),
        Backend::service("default", "app"),
        route("shop", "app"),
        at("RoutePolicy", "shop", policy),
    ]
}

#[test]
fn what_a_repository_never_holds_is_assumed_in_one_note_that_fails_nothing() -> Result<()> {
    let rendered = render(&["-f", "-", "--strict"], stream(&repository()))?;
    let note = "note: Assumed to be in the cluster: 5 Secrets (default/client, default/keys, default/more-keys, …); the keys of \
                policies' issuers; ready pods behind each Service.\n";
    assert_eq!((rendered.code, &*rendered.stderr), (Some(0), note));
    assert_eq!(render(&["-f", "-"], stream(&repository()))?.text, rendered.text);

    let whole = render(&["-f", "-", "--complete"], stream(&repository()))?;
    assert!(whole.code == Some(3) && whole.stderr.contains("Secret default/users does not exist"), "{}", whole.stderr);
    Ok(())
}

#[test]
fn only_new_findings_count_and_the_summary_is_a_few_lines() -> Result<()> {
    let (scratch, theirs) =
        (Scratch::new()?, merged(route("theirs", "missing"), json!({"spec": {"hostname": "a.test"}})));
    let base = scratch.write("main.json", stream(&[repository(), vec![theirs.clone()]].concat()))?;
    let check = |own: Value| {
        let arguments = ["-f", "-", "--base", &base.to_string_lossy(), "--strict", "-o", "summary"];
        render(&arguments, stream(&[vec![own, theirs.clone()], repository()].concat()))
    };
    let good = check(route("ours", "app"))?;
    assert!(good.code == Some(0) && good.text.starts_with("0 refused, 0 warnings, and "), "{}", good.text);
    assert!(
        good.text.lines().count() <= 5 && good.text.contains("has 3 routes on Envoy") && good.stderr.is_empty(),
        "{}",
        good.text
    );
    let bad = check(route("ours", "ap"))?;
    assert!(
        bad.code == Some(3) && bad.text.contains("standard input:1: warning: HTTPRoute default/ours"),
        "{}",
        bad.text
    );
    assert!(!bad.text.contains("theirs"), "{}", bad.text);
    Ok(())
}

#[test]
fn only_two_different_objects_of_one_name_in_one_path_are_warned_of() -> Result<()> {
    let (scratch, edited) = (Scratch::new()?, merged(route("shop", "app"), json!({"spec": {"hostnames": ["a.test"]}})));
    let earlier = scratch.write("cluster.json", stream(&[repository(), repository()].concat()))?;
    let laid_over = render(&["-f", &earlier.to_string_lossy(), "-", "--strict"], edited.to_string())?;
    assert_eq!(laid_over.code, Some(0), "{}", laid_over.stderr);
    let twice = render(&["-f", "-"], stream(&[repository(), vec![edited]].concat()))?;
    assert!(twice.stderr.contains("It replaces the one at standard input:4"), "{}", twice.stderr);
    Ok(())
}

#[test]
fn with_a_base_the_charts_classes_are_assumed_and_the_change_is_blamed() -> Result<()> {
    let ingress = |namespace| {
        let backend = json!({"service": {"name": "app", "port": {"number": 80}}});
        let rules =
            json!([{"host": "a.test", "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}]);
        Ref::new("Ingress", namespace, "web").manifest(json!({"spec": {"ingressClassName": CLASS, "rules": rules}}))
    };
    let with_rules = |rules: &[Value]| merged(route("shop", "app"), json!({"spec": {"rules": rules}}));
    let [good, bad] =
        ["^/a", "^/(?!a)"].map(|it| rule(json!({"path": {"type": "RegularExpression", "value": it}}), "app"));
    let before = [&repository()[1..3], &[ingress("default"), with_rules(std::slice::from_ref(&bad))]].concat();
    let scratch = Scratch::new()?;
    let base = scratch.write("main.json", stream(&before))?;
    for (own, expected) in [
        (route("ours", "ap"), "warning: HTTPRoute default/ours"),
        (ingress("blog"), "refused: Ingress blog/web"),
        (with_rules(&[good, bad]), "0 refused, 0 warnings"),
    ] {
        let arguments = ["-f", &base.to_string_lossy(), "-", "--base", &base.to_string_lossy(), "-o", "summary"];
        let text = render(&arguments, own.to_string())?.text;
        assert!(text.contains(expected) && !text.contains("Ingress default/web"), "{text}");
    }
    Ok(())
}
