//! Reaching proxies, and keeping them filled.

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, Edge, Relay, Traefik, condition, until};

use crate::{edge_with, launch, own_cluster, shared_cluster};

#[test]
fn an_outage_clears_nothing_and_a_restarted_proxy_is_refilled() -> Result<()> {
    let mut edge = edge_with(&["app"])?;
    edge.serve("shop", "app")?;

    edge.proxy.stop();
    edge.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    edge.wait_for("Gateway", "edge", "Programmed", "False Pending")?;
    let gateway = edge.status("Gateway", "edge")?;
    assert_eq!(
        (condition(&gateway, "Accepted"), &gateway["addresses"][0]["value"]),
        ("True Accepted".into(), &json!("127.0.0.1"))
    );
    edge.api.apply(&edge.route("new", "app"))?;
    edge.wait_for("HTTPRoute", "new", "Accepted", "True Accepted")?;

    // Once after a noticed outage, and once with hardly any.
    for _ in 0..2 {
        edge.proxy.restart()?;
        edge.proxy.wait_for("/new", "app")?;
    }
    edge.wait_for("Gateway", "edge", "Programmed", "True Programmed")
}

#[test]
fn the_first_look_at_an_emptied_proxy_is_followed_by_a_push() -> Result<()> {
    let mut edge = Edge::bare(shared_cluster()?, Traefik::start()?)?;
    let (relay, mut plane) = (Relay::start(edge.proxy.admin.url(), None)?, edge.data_plane());
    plane["spec"]["external"]["endpoints"][0] = relay.url().into();
    edge.api.apply(&plane)?;
    edge.api.apply(&edge.gateway())?;
    edge.service("app")?;
    edge.serve("shop", "app")?;
    edge.wait_for("DataPlane", "edge", "Ready", "True Ready")?;

    relay.set_policy(|_| testbed::Verdict::Refuse(502));
    edge.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    edge.proxy.restart()?;
    let from = relay.seen().len();
    relay.set_policy(|_| testbed::Verdict::Pass);
    edge.proxy.wait_for("/shop", "app")?;

    let reads = relay.seen().into_iter().skip(from).take_while(|seen| !seen.is_write());
    let paths: Vec<_> = reads.filter(|seen| seen.status.is_some()).map(|seen| seen.path).collect();
    assert_eq!(paths.iter().filter(|path| **path == paths[0]).count(), 1, "{paths:?}");
    Ok(())
}

#[test]
fn a_frozen_instance_delays_no_other() -> Result<()> {
    let (edge, second) = (edge_with(&["app"])?, Traefik::start()?);
    let mut gateway = edge.gateway();
    gateway["spec"]["listeners"] =
        json!([gateway["spec"]["listeners"][0], {"name": "second", "protocol": "HTTP", "port": second.web.number}]);
    edge.api.apply(&gateway)?;
    let endpoints = json!([edge.proxy.admin.url(), second.admin.url()]);
    edge.api.patch(&edge.at("DataPlane", "edge"), &json!({"spec": {"external": {"endpoints": endpoints}}}))?;
    edge.serve("shop", "app")?;
    second.wait_for("/shop", "app")?;

    second.process()?.pause()?;
    edge.serve("new", "app")?;
    edge.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    second.process()?.resume()?;
    second.wait_for("/new", "app")?;
    edge.wait_for("DataPlane", "edge", "Ready", "True Ready")
}

#[test]
fn a_proxy_is_found_through_its_service_and_a_port_mapping() -> Result<()> {
    let edge = Edge::bare(shared_cluster()?, Traefik::start()?)?;
    edge.service("app")?;
    let external =
        json!({"service": {"name": "admin", "port": 80}, "ports": [{"port": 80, "targetPort": edge.proxy.web.number}]});
    edge.api
        .apply(&edge.at("DataPlane", "edge").manifest(json!({"spec": {"engine": "Traefik", "external": external}})))?;
    let mut gateway = edge.gateway();
    gateway["spec"]["listeners"][0]["port"] = 80.into();
    edge.api.apply(&gateway)?;
    edge.wait_for("DataPlane", "edge", "Accepted", "False BackendNotFound")?;

    edge.api.apply(&Backend::service(&edge.namespace, "admin"))?;
    edge.wait_for("DataPlane", "edge", "Ready", "False NoInstances")?;
    edge.api.apply(&edge.at("EndpointSlice", "admin").manifest(json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "admin"}},
        "addressType": "FQDN",
        "ports": [{"name": "http", "port": edge.proxy.admin.number}],
        "endpoints": [{"addresses": ["127.0.0.1"], "conditions": {"ready": false}}],
    })))?;
    edge.serve("shop", "app")?;
    edge.wait_for("Gateway", "edge", "Programmed", "True Programmed")
}

#[test]
fn credentials_come_from_a_secret_and_follow_its_rotation() -> Result<()> {
    let edge = Edge::bare(shared_cluster()?, Traefik::start_with_password()?)?;
    edge.service("app")?;
    let mut plane = edge.data_plane();
    plane["spec"]["external"]["credentialsRef"] = json!({"name": "login"});
    edge.api.apply(&plane)?;
    edge.api.apply(&edge.gateway())?;
    edge.wait_for("DataPlane", "edge", "Accepted", "False InvalidCredentials")?;

    let secret = |password| {
        edge.at("Secret", "login").manifest(json!({"stringData": {"username": "troupe", "password": password}}))
    };
    edge.api.apply(&secret("hunter2"))?;
    edge.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    let told = format!("{} {:?}", edge.status("DataPlane", "edge")?, edge.api.events(&edge.namespace, "edge")?);
    assert!(told.contains("401 Unauthorized") && !told.contains("hunter2"), "{told}");

    edge.api.apply(&secret("PASSWORD"))?;
    edge.serve("shop", "app")
}

#[test]
fn a_proxy_has_one_owner_and_is_emptied_once_that_is_deleted_and_unused() -> Result<()> {
    let edge = edge_with(&["app"])?;
    edge.serve("shop", "app")?;
    let mut rival = edge.data_plane();
    rival["metadata"]["name"] = "rival".into();
    edge.api.apply(&rival)?;
    edge.wait_for("DataPlane", "rival", "Accepted", "False Conflicted")?;
    edge.api.delete(&edge.at("DataPlane", "rival"))?;
    edge.serve("still", "app")?;

    edge.api.delete(&edge.at("DataPlane", "edge"))?;
    edge.serve("deleted", "app")?;
    assert_eq!(edge.proxy.get("/shop")?, "app");
    edge.api.delete(&edge.at("Gateway", "edge"))?;
    edge.proxy.wait_for("/shop", "404")?;
    until("the DataPlane to go", false, || edge.api.exists(&edge.at("DataPlane", "edge")))
}

#[test]
fn of_two_data_planes_that_reach_one_proxy_under_two_urls_the_newer_is_refused() -> Result<()> {
    let edge = edge_with(&["app"])?;
    edge.serve("shop", "app")?;
    let (traffic, mut second) = (edge.proxy.traffic("/shop"), edge.data_plane());
    second["metadata"]["name"] = "second".into();
    second["spec"]["external"]["endpoints"][0] = edge.proxy.admin.url().replace("127.0.0.1", "localhost").into();
    edge.api.apply(&second)?;
    edge.wait_for("DataPlane", "second", "Accepted", "False Conflicted")?;
    edge.serve("still", "app")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);
    Ok(())
}

#[test]
fn last_good_rules_outlive_a_restart_of_troupe_and_the_proxy_together() -> Result<()> {
    let cluster = own_cluster()?;
    let (mut troupe, mut edge) = (launch(&cluster).lead()?, Edge::start(&cluster)?);
    edge.service("app")?;
    edge.serve("shop", "app")?;
    let broken = Edge::rule(json!({"path": {"type": "RegularExpression", "value": "/shop("}}), "app");
    edge.api.apply(&edge.route_with("shop", json!({"rules": [broken]})))?;
    edge.wait_for("HTTPRoute", "shop", "PartiallyInvalid", "True UnsupportedValue")?;
    troupe.wait_until_idle()?;

    troupe.stop()?;
    edge.proxy.restart()?;
    let _troupe = launch(&cluster).lead()?;
    edge.proxy.wait_for("/shop", "app")
}

#[test]
fn a_traefik_without_the_rest_provider_is_told_so() -> Result<()> {
    let edge = Edge::bare(shared_cluster()?, Traefik::start_with(&["--api.insecure"], json!({}), &[])?)?;
    edge.api.apply(&edge.data_plane())?;
    edge.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    let status = edge.status("DataPlane", "edge")?.to_string();
    assert!(status.contains("is Traefik's REST provider on?"), "{status}");
    Ok(())
}

#[test]
fn a_mistake_in_one_address_or_url_leaves_the_proxy_served() -> Result<()> {
    let edge = edge_with(&["app"])?;
    for (route, external, reason) in [
        ("one", json!({"endpoints": [edge.proxy.admin.url(), "http://a:b@localhost"]}), "False InvalidEndpoint"),
        ("two", json!({"addresses": ["Edge.example.com"]}), "False InvalidAddress"),
    ] {
        edge.api.patch(&edge.at("DataPlane", "edge"), &json!({"spec": {"external": external}}))?;
        edge.wait_for("DataPlane", "edge", "Accepted", reason)?;
        edge.serve(route, "app")?;
    }
    Ok(())
}

#[test]
fn a_proxy_is_emptied_though_its_secret_went_first() -> Result<()> {
    let edge = edge_with(&["app"])?;
    edge.api.apply(&edge.at("Secret", "login").manifest(json!({"stringData": {"token": "any\n"}})))?;
    edge.api
        .patch(&edge.at("DataPlane", "edge"), &json!({"spec": {"external": {"credentialsRef": {"name": "login"}}}}))?;
    edge.serve("shop", "app")?;

    edge.api.delete(&edge.at("Secret", "login"))?;
    edge.wait_for("DataPlane", "edge", "Accepted", "False InvalidCredentials")?;
    edge.wait_for("Gateway", "edge", "Programmed", "False Pending")?;
    edge.api.delete(&edge.at("DataPlane", "edge"))?;
    edge.api.delete(&edge.at("Gateway", "edge"))?;
    edge.proxy.wait_for("/shop", "404")
}
