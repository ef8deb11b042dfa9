//! How troupe reaches external proxies, and keeps them configured.

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, GatewayEnv, Relay, Traefik, condition, until};

use crate::{exclusive_cluster, gateway_env, launch, shared_cluster};

#[test]
fn an_outage_clears_nothing_and_a_restarted_proxy_is_refilled() -> Result<()> {
    let mut env = gateway_env(&["app"])?;
    env.serve("shop", "app")?;

    env.proxy.stop();
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    env.wait_for("Gateway", "edge", "Programmed", "False Pending")?;
    let gateway = env.status("Gateway", "edge")?;
    assert_eq!(
        (condition(&gateway, "Accepted"), &gateway["addresses"][0]["value"]),
        ("True Accepted".into(), &json!("127.0.0.1"))
    );
    env.api.apply(&env.route("new", "app"))?;
    env.wait_for("HTTPRoute", "new", "Accepted", "True Accepted")?;

    // The first restart ends an outage that troupe has noticed. The second may fall between two polls.
    for _ in 0..2 {
        env.proxy.restart()?;
        env.proxy.wait_for("/new", "app")?;
    }
    env.wait_for("Gateway", "edge", "Programmed", "True Programmed")
}

#[test]
fn the_first_poll_of_an_emptied_proxy_is_followed_by_a_push() -> Result<()> {
    let mut env = GatewayEnv::bare(shared_cluster()?, Traefik::start()?)?;
    let (relay, mut plane) = (Relay::start(env.proxy.admin.url(), None)?, env.data_plane());
    plane["spec"]["external"]["endpoints"][0] = relay.url().into();
    env.api.apply(&plane)?;
    env.api.apply(&env.gateway())?;
    env.service("app")?;
    env.serve("shop", "app")?;
    env.wait_for("DataPlane", "edge", "Ready", "True Ready")?;

    relay.set_policy(|_| testbed::RelayAction::Refuse(502));
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    env.proxy.restart()?;
    let from = relay.requests().len();
    relay.set_policy(|_| testbed::RelayAction::Forward);
    env.proxy.wait_for("/shop", "app")?;

    let reads = relay.requests().into_iter().skip(from).take_while(|request| !request.is_write());
    let paths: Vec<_> = reads.filter(|request| request.status.is_some()).map(|request| request.path).collect();
    assert_eq!(paths.iter().filter(|path| **path == paths[0]).count(), 1, "{paths:?}");
    Ok(())
}

#[test]
fn a_frozen_instance_delays_no_other() -> Result<()> {
    let (env, second) = (gateway_env(&["app"])?, Traefik::start()?);
    let mut gateway = env.gateway();
    gateway["spec"]["listeners"] =
        json!([gateway["spec"]["listeners"][0], {"name": "second", "protocol": "HTTP", "port": second.web.number}]);
    env.api.apply(&gateway)?;
    let endpoints = json!([env.proxy.admin.url(), second.admin.url()]);
    env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"external": {"endpoints": endpoints}}}))?;
    env.serve("shop", "app")?;
    second.wait_for("/shop", "app")?;

    second.process()?.pause()?;
    env.serve("new", "app")?;
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    second.process()?.resume()?;
    second.wait_for("/new", "app")?;
    env.wait_for("DataPlane", "edge", "Ready", "True Ready")
}

#[test]
fn a_proxy_is_found_through_its_service_and_a_port_mapping() -> Result<()> {
    let env = GatewayEnv::bare(shared_cluster()?, Traefik::start()?)?;
    env.service("app")?;
    let external =
        json!({"service": {"name": "admin", "port": 80}, "ports": [{"port": 80, "targetPort": env.proxy.web.number}]});
    env.api
        .apply(&env.at("DataPlane", "edge").manifest(json!({"spec": {"engine": "Traefik", "external": external}})))?;
    let mut gateway = env.gateway();
    gateway["spec"]["listeners"][0]["port"] = 80.into();
    env.api.apply(&gateway)?;
    env.wait_for("DataPlane", "edge", "Accepted", "False BackendNotFound")?;

    env.api.apply(&Backend::service(&env.namespace, "admin"))?;
    env.wait_for("DataPlane", "edge", "Ready", "False NoInstances")?;
    env.api.apply(&env.at("EndpointSlice", "admin").manifest(json!({
        "metadata": {"labels": {"kubernetes.io/service-name": "admin"}},
        "addressType": "FQDN",
        "ports": [{"name": "http", "port": env.proxy.admin.number}],
        "endpoints": [{"addresses": ["127.0.0.1"], "conditions": {"ready": false}}],
    })))?;
    env.serve("shop", "app")?;
    env.wait_for("Gateway", "edge", "Programmed", "True Programmed")
}

#[test]
fn credentials_come_from_a_secret_and_follow_its_rotation() -> Result<()> {
    let env = GatewayEnv::bare(shared_cluster()?, Traefik::start_with_password()?)?;
    env.service("app")?;
    let mut plane = env.data_plane();
    plane["spec"]["external"]["credentialsRef"] = json!({"name": "login"});
    env.api.apply(&plane)?;
    env.api.apply(&env.gateway())?;
    env.wait_for("DataPlane", "edge", "Accepted", "False InvalidCredentials")?;

    let secret = |password| {
        env.at("Secret", "login").manifest(json!({"stringData": {"username": "troupe", "password": password}}))
    };
    env.api.apply(&secret("hunter2"))?;
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    let message = format!("{} {:?}", env.status("DataPlane", "edge")?, env.api.events(&env.namespace, "edge")?);
    assert!(message.contains("401 Unauthorized") && !message.contains("hunter2"), "{message}");

    env.api.apply(&secret("PASSWORD"))?;
    env.serve("shop", "app")
}

#[test]
fn a_proxy_has_one_owner_and_is_emptied_once_that_is_deleted_and_unused() -> Result<()> {
    let env = gateway_env(&["app"])?;
    env.serve("shop", "app")?;
    let mut younger = env.data_plane();
    younger["metadata"]["name"] = "younger".into();
    env.api.apply(&younger)?;
    env.wait_for("DataPlane", "younger", "Accepted", "False Conflicted")?;
    env.api.delete(&env.at("DataPlane", "younger"))?;
    env.serve("still", "app")?;

    env.api.delete(&env.at("DataPlane", "edge"))?;
    env.serve("deleted", "app")?;
    assert_eq!(env.proxy.get("/shop")?, "app");
    env.api.delete(&env.at("Gateway", "edge"))?;
    env.proxy.wait_for("/shop", "404")?;
    until("the DataPlane to go", false, || env.api.exists(&env.at("DataPlane", "edge")))
}

#[test]
fn of_two_data_planes_that_reach_one_proxy_under_two_urls_the_newer_is_refused() -> Result<()> {
    let env = gateway_env(&["app"])?;
    env.serve("shop", "app")?;
    let (traffic, mut second) = (env.proxy.traffic("/shop"), env.data_plane());
    second["metadata"]["name"] = "second".into();
    second["spec"]["external"]["endpoints"][0] = env.proxy.admin.url().replace("127.0.0.1", "localhost").into();
    env.api.apply(&second)?;
    env.wait_for("DataPlane", "second", "Accepted", "False Conflicted")?;
    env.serve("still", "app")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);
    Ok(())
}

#[test]
fn last_good_rules_outlive_a_restart_of_troupe_and_the_proxy_together() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (mut troupe, mut env) = (launch(&cluster).lead()?, GatewayEnv::start(&cluster)?);
    env.service("app")?;
    env.serve("shop", "app")?;
    let broken = GatewayEnv::rule(json!({"path": {"type": "RegularExpression", "value": "/shop("}}), "app");
    env.api.apply(&env.route_with("shop", json!({"rules": [broken]})))?;
    env.wait_for("HTTPRoute", "shop", "PartiallyInvalid", "True UnsupportedValue")?;
    troupe.wait_until_idle()?;

    troupe.stop()?;
    env.proxy.restart()?;
    let _troupe = launch(&cluster).lead()?;
    env.proxy.wait_for("/shop", "app")
}

#[test]
fn a_traefik_without_the_rest_provider_is_reported_in_status() -> Result<()> {
    let env = GatewayEnv::bare(shared_cluster()?, Traefik::start_with(&["--api.insecure"], json!({}), &[])?)?;
    env.api.apply(&env.data_plane())?;
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    let status = env.status("DataPlane", "edge")?.to_string();
    assert!(status.contains("is Traefik's REST provider on?"), "{status}");
    Ok(())
}

#[test]
fn a_mistake_in_one_address_or_url_leaves_the_proxy_served() -> Result<()> {
    let env = gateway_env(&["app"])?;
    for (route, external, reason) in [
        ("one", json!({"endpoints": [env.proxy.admin.url(), "http://a:b@localhost"]}), "False InvalidEndpoint"),
        ("two", json!({"addresses": ["Edge.example.com"]}), "False InvalidAddress"),
    ] {
        env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"external": external}}))?;
        env.wait_for("DataPlane", "edge", "Accepted", reason)?;
        env.serve(route, "app")?;
    }
    Ok(())
}

#[test]
fn a_proxy_is_emptied_though_its_secret_went_first() -> Result<()> {
    let env = gateway_env(&["app"])?;
    env.api.apply(&env.at("Secret", "login").manifest(json!({"stringData": {"token": "any\n"}})))?;
    env.api
        .patch(&env.at("DataPlane", "edge"), &json!({"spec": {"external": {"credentialsRef": {"name": "login"}}}}))?;
    env.serve("shop", "app")?;

    env.api.delete(&env.at("Secret", "login"))?;
    env.wait_for("DataPlane", "edge", "Accepted", "False InvalidCredentials")?;
    env.wait_for("Gateway", "edge", "Programmed", "False Pending")?;
    env.api.delete(&env.at("DataPlane", "edge"))?;
    env.api.delete(&env.at("Gateway", "edge"))?;
    env.proxy.wait_for("/shop", "404")
}
