//! `troupe diff`. `traffic::diff` holds it to what real proxies do.

mod behaviour;
mod kinds;
mod live;
mod output;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Ref, Scratch};

use crate::traffic::manifests::{listener, secure};
use crate::{CommandOutput, command, elements, merged};

/// The Gateway `shop/edge` with HTTP and HTTPS for all namespaces, on `engine`, and some Services.
fn platform(engine: &str) -> Vec<Value> {
    let open = json!({"allowedRoutes": {"namespaces": {"from": "All"}}});
    let listeners =
        [listener("http", "HTTP", 80, ""), secure("https", "HTTPS", 443, ""), listener("db", "TCP", 5432, "")];
    let plane = json!({"parametersRef": {"group": "troupe.dev", "kind": "DataPlane", "name": "edge"}});
    let spec = json!({"gatewayClassName": "troupe", "infrastructure": plane, "listeners": listeners.map(|it| merged(it, open.clone()))});
    let services =
        ["shop/app", "shop/next", "blog/app"].map(|name| object("Service", name, json!({"ports": [{"port": 80}]})));
    let edge = [
        object("Gateway", "shop/edge", spec),
        object("DataPlane", "shop/edge", json!({"engine": engine, "managed": {}})),
    ];
    [&edge[..], &services].concat()
}

/// `name` is `NAMESPACE/NAME`.
fn object(kind: &str, name: &str, spec: Value) -> Value {
    let (namespace, name) = name.split_once('/').unwrap_or(("", name));
    Ref::new(kind, namespace, name).manifest(json!({"spec": spec}))
}

/// An HTTPRoute for `shop.test` on both HTTP listeners.
fn route(name: &str, rules: &[Value]) -> Value {
    let parents = json!([{"name": "edge", "namespace": "shop"}]);
    object("HTTPRoute", name, json!({"parentRefs": parents, "hostnames": ["shop.test"], "rules": rules}))
}

fn with_spec(object: Value, spec: Value) -> Value {
    merged(object, json!({"spec": spec}))
}

fn policy(name: &str, target: &str, spec: Value) -> Value {
    let targets = json!([{"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": target}]);
    object("RoutePolicy", name, merged(json!({"targetRefs": targets}), spec))
}

fn write(scratch: &Scratch, name: &str, objects: &[Value]) -> Result<String> {
    let text: String = objects.iter().map(|object| format!("{object}\n")).collect();
    Ok(scratch.write(name, text)?.display().to_string())
}

/// Runs the command on two whole sides, with no cluster.
fn run(sides: [&[Value]; 2], arguments: &[&str]) -> Result<CommandOutput> {
    let scratch = Scratch::new()?;
    let (base, next) = (write(&scratch, "base.json", sides[0])?, write(&scratch, "next.json", sides[1])?);
    command(Path::new("none"), &[&["diff", "--base", &base, "-f", &next], arguments].concat())
}

/// Each entry of the text, as its first two lines: `KINDS: REQUESTS | BEFORE → AFTER`.
fn entries(printed: &CommandOutput) -> Result<Vec<String>> {
    let entries = printed.out.split("\n\n").filter(|entry| entry.contains(" → "));
    let entries = Vec::from_iter(entries.map(|entry| Vec::from_iter(entry.lines().take(2).map(str::trim)).join(" | ")));
    ensure!(printed.code == Some((!entries.is_empty()).into()), "{printed:?}");
    Ok(entries)
}

/// The entries for two sets of objects on the [`platform`], with Envoy.
fn changes(before: &[Value], after: &[Value]) -> Result<Vec<String>> {
    let [before, after] = [before, after].map(|own| [&platform("Envoy"), own].concat());
    entries(&run([&before, &after], &[])?)
}

fn report(before: &[Value], after: &[Value]) -> Result<Vec<Value>> {
    let [before, after] = [before, after].map(|own| [&platform("Envoy"), own].concat());
    Ok(elements(&serde_json::from_str::<Value>(&run([&before, &after], &["-o", "json"])?.out)?["changes"]).into())
}

const NONE: [&str; 0] = [];
