//! Hostname ownership across a restart of troupe, and the settings that relax it. Each test runs its own troupe.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::Http;
use testbed::{Backend, Cluster, Proxy, Troupe, documents, until};

use super::capability::Capability::Subscribes;
use super::env::TrafficEnv;
use super::manifests::{backend, ingress_rule, listener, merged, prefix, rule};
use crate::plan::plan;
use crate::{configure, exclusive_cluster, launch};

fn start(cluster: &Cluster) -> Result<(Troupe, TrafficEnv, TrafficEnv)> {
    let (troupe, shop) = (
        launch(cluster).lead()?,
        TrafficEnv::in_cluster(cluster, Proxy::start(&[(80, Http), (443, testbed::Protocol::Https)])?)?,
    );
    shop.ingress_class()?;
    shop.services(&["app"])?;
    let neighbour = shop.neighbour()?;
    neighbour.service("app", Backend::web("neighbour", None)?, json!({}))?;
    Ok((troupe, shop, neighbour))
}

fn serving(host: &str, path: &str) -> Value {
    json!({"rules": [ingress_rule(host, &[("Prefix", path, "app")])]})
}

#[test]
fn editing_an_older_object_wins_no_hostname_even_while_troupe_is_down() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (mut troupe, shop, neighbour) = start(&cluster)?;
    neighbour.ingress("old", json!({}), serving("old.test", "/"))?;
    neighbour.wait_until_older("Ingress", "old")?;
    shop.ingress("shop", json!({}), serving("shop.test", "/"))?;
    shop.expect_responses(&[("http://old.test/", "neighbour"), ("http://shop.test/pay", "app")])?;
    troupe.wait_until_idle()?;

    troupe.stop()?;
    neighbour.ingress("old", json!({}), serving("shop.test", "/pay"))?;
    let _troupe = launch(&cluster).lead()?;
    neighbour.wait_for_event("old", "HostnameConflict")?;
    shop.expect_responses(&[("http://old.test/", "404"), ("http://shop.test/pay", "app")])?;

    configure(&cluster, json!({"gateway": {"sharedHostnames": ["*.test"]}}))?;
    shop.expect_responses(&[("http://shop.test/pay", "neighbour"), ("http://shop.test/", "app")])
}

#[test]
fn what_the_plan_prints_is_all_that_a_cluster_needs_to_keep_its_traffic() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (mut troupe, shop, neighbour) = start(&cluster)?;
    configure(&cluster, json!({"gateway": {"externalNames": ["127.0.0.1"]}}))?;
    troupe.stop()?;
    let outside = Backend::web("outside", None)?;
    let external = json!({"type": "ExternalName", "externalName": "localhost", "ports": [{"port": outside.port}]});
    shop.apply("Service", "outside", json!({"spec": external}))?;
    shop.gateway(&[listener("http", "HTTP", 80, "outside.test")])?;
    shop.route("outside", &[json!({"backendRefs": [merged(backend("outside"), json!({"port": outside.port}))]})])?;
    shop.ingress("shop", json!({}), serving("shop.test", "/"))?;
    shop.wait_until_older("Ingress", "shop")?;
    neighbour.ingress("blog", json!({}), serving("shop.test", "/blog"))?;
    shop.certificate("tls", "shop", &["blog.test"])?;
    let secret = json!({"name": "tls", "namespace": shop.namespace});
    neighbour.apply_with_class("ApisixTls", "borrowed", json!({"hosts": ["blog.test"], "secret": secret}))?;

    let printed = plan(&cluster, &[])?.out;
    let manifests = printed.split_once("---\n").and_then(|(_, rest)| rest.split_once("...\n")).unwrap_or_default().0;
    let [settings, grant] = &documents(manifests)?[..] else { anyhow::bail!("{printed}") };
    assert_eq!(
        settings["spec"],
        json!({"gateway": {"externalNames": ["localhost"], "sharedHostnames": ["shop.test"]}})
    );

    let _troupe = launch(&cluster).lead()?;
    shop.wait_for_condition("HTTPRoute", "outside", "ResolvedRefs False RefNotPermitted")?;
    shop.expect_responses(&[("http://outside.test/", "500"), ("http://shop.test/blog", "app")])?;

    configure(
        &cluster,
        merged(settings["spec"].clone(), json!({"gateway": {"externalNames": ["127.0.0.1", "localhost"]}})),
    )?;
    cluster.api.apply(grant)?;
    shop.expect_responses(&[("http://outside.test/", "outside"), ("http://shop.test/blog", "neighbour")])?;
    neighbour.wait_for_condition("ApisixTls", "borrowed", "Accepted True Accepted")?;
    until("no more requirements", false, || Ok(plan(&cluster, &[])?.out.contains("These are missing")))
}

#[test]
fn the_plan_begins_with_the_requests_that_would_be_refused() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (mut troupe, shop, _) = start(&cluster)?;
    shop.gateway(&[listener("http", "HTTP", 80, "")])?;
    shop.route("steady", &[rule(prefix("/steady"), "app")])?;
    shop.ingress("shop", json!({}), serving("shop.test", "/cart"))?;
    shop.expect_responses(&[("http://shop.test/cart", "app"), ("/steady", "app")])?;
    troupe.stop()?;

    let guard = "nginx.ingress.kubernetes.io/whitelist-source-range";
    shop.ingress("shop", json!({guard: "192.0.2.0/24"}), serving("shop.test", "/cart"))?;
    let printed = plan(&cluster, &[])?.out;
    let opening: Vec<_> = printed.lines().take_while(|line| !line.is_empty()).map(str::trim).collect();
    let refused = format!("Ingress {}/shop: these requests are refused", shop.namespace);
    let heading = Subscribes.pick("This is refused, now or already:", "This changes what is served today:");
    let summary = "1 outage, 0 exposures, 0 takeovers and 0 other changes.";
    assert_eq!(opening[..4], [summary, heading, &refused, "shop.test/cart/*"], "{printed}");
    assert!(opening.len() == 5 && opening[4].contains(guard), "{printed}");
    Ok(())
}
