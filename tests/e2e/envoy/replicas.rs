//! Every replica serves Envoy, and the leader's status speaks for all of them.

use anyhow::Result;
use testbed::{Cluster, Launch, Port, Relay, Troupe, Tunnel, until, until_mentions};

use super::{move_app, rejected_rule, serving_in, under_load};
use crate::traffic::manifests::{prefix, rule};
use crate::{exclusive_cluster, launch};

/// A replica with an xDS port of its own.
struct Replica {
    troupe: Troupe,
    xds: Port,
}

/// Two replicas, and the Service in front of them. It leads to the standby at first.
fn start<'a>(cluster: &'a Cluster, standby: Launch<'a>) -> Result<(Tunnel, Replica, Replica)> {
    let [first, second] = [Port::reserve()?, Port::reserve()?];
    let service = Tunnel::to(second.to_string())?;
    let behind = |launch: Launch<'a>, xds: &Port| {
        launch.args(&[&format!("--xds-addr={xds}"), &format!("--xds-url=https://{}", service.port)])
    };
    let leader = Replica { troupe: behind(launch(cluster).long_lease(), &first).lead()?, xds: first };
    let standby = Replica { troupe: behind(standby, &second).start()?, xds: second };
    Ok((service, leader, standby))
}

impl Replica {
    fn wait_for_proxy(&self) -> Result<()> {
        until("a proxy that is in sync", 1.0, || self.troupe.metric("troupe_proxy_in_sync", ""))
    }
}

#[test]
fn a_standby_serves_and_reports_and_goes_on_when_the_leader_is_killed() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (_service, mut leader, standby) = start(&cluster, launch(&cluster))?;
    let env = serving_in(&cluster)?;
    env.wait_for_condition("Gateway", "edge", "Programmed True Programmed")?;
    env.route("shop", &[rule(prefix("/shop"), "app")])?;
    env.services(&["shop"])?;
    env.route("shop", &[rule(prefix("/shop"), "shop")])?;
    env.expect_responses(&[("/shop", "shop")])?;
    env.route("shop", &[rejected_rule("app")])?;
    until_mentions("the route", "Envoy has rejected it", || Ok(env.status("HTTPRoute", "shop")?.to_string()))?;
    assert_eq!(leader.troupe.metric("troupe_pushes_total", "")?, 0.0);

    // The Lease outlasts the test, so nobody leads from here on.
    under_load(&env.proxy, "/shop", || {
        leader.troupe.process.kill();
        let _backend = move_app(&env, "moved")?;
        env.expect_responses(&[("/", "moved"), ("/shop", "shop")])
    })?;
    assert_eq!(standby.troupe.metric("troupe_leader", "")?, 0.0);
    Ok(())
}

#[test]
fn a_proxy_that_moves_to_another_replica_is_sent_nothing_and_no_status_changes() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (service, leader, standby) = start(&cluster, launch(&cluster))?;
    let env = serving_in(&cluster)?;
    env.wait_for_condition("DataPlane", "edge", "Ready True Ready")?;
    leader.troupe.wait_until_idle()?;
    let (writes, pushes) = (crate::writes(&cluster)?, standby.troupe.metric("troupe_pushes_total", "")?);

    service.retarget(leader.xds.to_string());
    leader.wait_for_proxy()?;
    service.retarget(standby.xds.to_string());
    until("the proxy to leave", 0.0, || leader.troupe.metric("troupe_proxy_in_sync", ""))?;
    standby.wait_for_proxy()?;
    leader.troupe.wait_until_idle()?;
    assert_eq!(leader.troupe.metric("troupe_pushes_total", "")?, 0.0);
    assert_eq!((crate::writes(&cluster)?, standby.troupe.metric("troupe_pushes_total", "")?), (writes, pushes));
    Ok(())
}

#[test]
fn a_replica_that_is_behind_takes_no_proxy_back() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let relay = Relay::to_cluster(&cluster)?;
    let (service, leader, standby) =
        start(&cluster, launch(&cluster).through(relay.url()).args(&["--log-level=debug"]))?;
    let env = serving_in(&cluster)?;
    service.retarget(leader.xds.to_string());
    leader.wait_for_proxy()?;
    relay.hold("endpointslices");
    let _moved = move_app(&env, "moved")?;
    env.expect_responses(&[("/", "moved")])?;

    service.retarget(standby.xds.to_string());
    until_mentions("the standby", "this replica is behind", || Ok(standby.troupe.process.log()))?;
    assert_eq!(env.proxy.send(&"/".into())?.answer(), "moved");
    relay.release();
    let _again = move_app(&env, "again")?;
    env.expect_responses(&[("/", "again")])
}

#[test]
fn a_replica_whose_watches_are_down_lets_its_proxies_go() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let relay = Relay::to_cluster(&cluster)?;
    let (_service, _leader, standby) = start(&cluster, launch(&cluster).through(relay.url()))?;
    let env = serving_in(&cluster)?;
    standby.wait_for_proxy()?;
    under_load(&env.proxy, "/", || {
        relay.set_policy(|_| testbed::RelayAction::Refuse(503));
        relay.cut("endpointslices");
        until("the proxy to be let go", 0.0, || standby.troupe.metric("troupe_proxy_in_sync", ""))?;
        env.wait_for_condition("DataPlane", "edge", "Ready False NoInstances")?;
        relay.set_policy(|_| testbed::RelayAction::Forward);
        env.wait_for_condition("DataPlane", "edge", "Ready True Ready")
    })
}

#[test]
fn last_good_rules_outlive_a_restart_of_troupe_and_envoy_together() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).lead()?;
    let mut env = serving_in(&cluster)?;
    env.wait_for_condition("HTTPRoute", "app", "Accepted True Accepted")?;
    env.route("app", &[rejected_rule("app")])?;
    until_mentions("the route", "Envoy has rejected it", || Ok(env.status("HTTPRoute", "app")?.to_string()))?;
    troupe.wait_until_idle()?;
    troupe.stop()?;

    let (stopped, namespace) = (env.proxy.envoy()?.process.id(), env.namespace.clone());
    let proxy = std::rc::Rc::get_mut(&mut env.proxy).ok_or(anyhow::anyhow!("the proxy is shared"))?;
    proxy.connect(crate::binary(), &cluster, [&namespace, "edge"])?;
    assert_ne!(env.proxy.envoy()?.process.id(), stopped);
    let _troupe = launch(&cluster).lead()?;
    env.expect_responses(&[("/", "app")])
}
