//! `cargo pods upgrade`: from the last release's chart, image and stored objects to this checkout's, under load.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use testbed::{Ref, cache, chart, documents, eventually, output, until};

use crate::REPOSITORY;
use crate::checks::{Check, Checks, config};
use crate::images::{DEFAULT_ENVOY, DEFAULT_TRAEFIK, RELEASED_TRAEFIK, TROUPE};
use crate::target::NAMESPACE;
use crate::{fixtures, managed};

pub const RELEASE: &str = "c8016f3";

pub const ALL: [(&str, Check); 4] = [
    ("the release serves a managed and an external Traefik", install),
    ("the upgrade keeps every object, moves the proxy to the new default image, and loses no request", upgrade),
    ("a new Gateway gets Envoy", add_gateway),
    ("uninstalling keeps CRDs and users' objects, and leaves nothing in the way", |checks| checks.uninstall()),
];

/// The release's files, from this repository's history.
pub fn checkout() -> Result<PathBuf> {
    let folder = cache()?.join("releases").join(RELEASE);
    std::fs::create_dir_all(&folder)?;
    let script = r#"git -C "$1" archive "$2" | tar -x -C "$3""#;
    output(Command::new("bash").args(["-o", "pipefail", "-c", script, "bash", REPOSITORY, RELEASE]).arg(&folder))?;
    Ok(folder)
}

/// No proxy's image is pinned.
fn values(checks: &Checks<'_>, tag: &str) -> [Value; 2] {
    [json!({"image": {"repository": TROUPE, "tag": tag, "pullPolicy": "Never"}}), checks.managed.values()]
}

fn wait_for_images(checks: &Checks<'_>, expected: &[&str]) -> Result<()> {
    until("the proxies' images", BTreeSet::from_iter(expected.iter().map(|it| json!(it).to_string())), || {
        let pods = checks.api().list("Pod", managed::NAMESPACE)?;
        Ok(BTreeSet::from_iter(pods.iter().map(|pod| pod["spec"]["containers"][0]["image"].to_string())))
    })
}

fn install(checks: &Checks<'_>) -> Result<()> {
    let chart = checkout()?.join("deploy/chart").display().to_string();
    checks.target.restricted_namespace(NAMESPACE)?;
    checks.target.release("install", &chart, checks.scratch, &values(checks, RELEASE))?;
    let settings = config("v1beta1", NAMESPACE).manifest(json!({"spec": {"guard_fence": true}}));
    eventually("conversion", || checks.api().apply(&settings))?;
    checks.serve()?;
    checks.managed.create_shop()?;
    wait_for_images(checks, &[RELEASED_TRAEFIK])
}

/// The UID of each of the `chart`'s objects, and what users and troupe have stored.
fn stored(checks: &Checks<'_>, chart: &[Value]) -> Result<BTreeMap<String, Value>> {
    let uids = chart.iter().map(|object| (Ref::of(object), "/metadata/uid"));
    let proxy = |kind| Ref::new(kind, managed::NAMESPACE, "shop-proxy");
    let contents = [
        (config("v1", NAMESPACE), "/spec"),
        (config("v1beta1", NAMESPACE), "/spec"),
        (Ref::new("DataPlane", fixtures::NAMESPACE, "edge"), "/spec"),
        (Ref::new("Secret", NAMESPACE, "troupe-cert"), "/data"),
        (proxy("Secret"), "/data"),
        (proxy("Service"), "/spec/clusterIP"),
        (proxy("Deployment"), "/metadata/uid"),
    ];
    let read = |(object, part): (Ref, &str)| {
        let value = checks.api().get(&object)?.pointer(part).cloned().unwrap_or_default();
        ensure!(!value.is_null(), "{object:?} has no {part}");
        Ok((object.path() + part, value))
    };
    uids.chain(contents).map(read).collect()
}

fn upgrade(checks: &Checks<'_>) -> Result<()> {
    let released = documents(&checks.target.run("helm", &["get", "manifest", "troupe", "--namespace", NAMESPACE])?)?;
    let before = stored(checks, &released)?;
    checks.managed.under_load(|| {
        checks.target.release("upgrade", chart::PATH, checks.scratch, &values(checks, &checks.images.tag))?;
        checks.replicas()?;
        wait_for_images(checks, &[DEFAULT_TRAEFIK])
    })?;
    let after = stored(checks, &released)?;
    let changed = Vec::from_iter(before.keys().filter(|part| before[*part] != after[*part]));
    ensure!(changed.is_empty(), "these have changed: {changed:?}");
    checks.add_route("after-upgrade")
}

fn add_gateway(checks: &Checks<'_>) -> Result<()> {
    checks.managed.apply_gateway(&managed::gateway("blog", &[80]))?;
    wait_for_images(checks, &[DEFAULT_ENVOY, DEFAULT_TRAEFIK])
}
