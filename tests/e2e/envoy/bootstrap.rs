//! `troupe bootstrap`, and what its token admits a proxy to.

use anyhow::Result;
use serde_json::json;
use testbed::{Envoy, until, until_mentions};

use super::{move_app, serving, under_load};
use crate::{binary, command, gateway_env, shared_cluster};

#[test]
fn a_token_is_good_for_its_own_data_plane_only() -> Result<()> {
    let (cluster, victim, tenant) = (shared_cluster()?, serving()?, serving()?);
    let [own, other] = [&tenant, &victim].map(|env| format!("{}/edge", env.namespace));
    for claimed in [&other, "absent/edge"] {
        let impostor =
            Envoy::start_edited(binary(), cluster, [&tenant.namespace, "edge"], &[], |it| it.replace(&own, claimed))?;
        until_mentions("the refusal", "the token is not one of that data plane", || Ok(impostor.process.log()))?;
    }
    Ok(())
}

#[test]
fn a_token_stays_valid_for_one_rotation_and_no_request_is_lost() -> Result<()> {
    let (cluster, env) = (shared_cluster()?, serving()?);
    let elsewhere = |file: String| file.replace(r#""value": "127.0.0.1""#, r#""value": "127.0.0.2""#);
    let rotate = || Envoy::start_edited(binary(), cluster, [&env.namespace, "edge"], &["--rotate"], elsewhere);
    let is_connected = || Ok(testbed::sum(&env.proxy.envoy()?.metrics()?, "envoy_control_plane_connected_state", ""));
    let mut backends = Vec::new();
    under_load(&env.proxy, "/", || {
        rotate()?.wait_until_ready()?;
        backends.push(move_app(&env, "moved")?);
        env.expect_responses(&[("/", "moved")])?;
        rotate()?.wait_until_ready()?;
        until("the first proxy to be disconnected", 0.0, is_connected)?;
        until_mentions("the refusal", "the token is not one", || Ok(env.proxy.log_tail()))
    })
}

#[test]
fn the_status_says_when_no_proxy_is_connected() -> Result<()> {
    let env = serving()?;
    env.wait_for_condition("Gateway", "edge", "Programmed True Programmed")?;
    env.proxy.envoy()?.process.terminate()?;
    env.wait_for_condition("DataPlane", "edge", "Ready False NoInstances")?;
    env.wait_for_condition("Gateway", "edge", "Programmed False Pending")
}

#[test]
fn a_mistake_gives_one_line() -> Result<()> {
    let (kubeconfig, env) = (shared_cluster()?.kubeconfig("admin", None)?, gateway_env(&[])?);
    for (name, expected) in [("absent", "not found"), ("edge", "it needs `engine: Envoy` and `external`")] {
        let result = command(&kubeconfig, &["bootstrap", name, "-n", &env.namespace])?;
        assert!(result.code == Some(1) && result.out.is_empty() && result.err.lines().count() == 1, "{result:?}");
        assert!(result.err.contains(expected), "{result:?}");
    }
    let without_endpoints =
        env.at("DataPlane", "other").manifest(json!({"spec": {"engine": "Traefik", "external": {}}}));
    assert!(env.api.try_create(&without_endpoints).contains("set either endpoints or service"));
    Ok(())
}
