//! troupe against an API server that is restored, throttles, expires Events, stops responding, or is behind a proxy.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{Cluster, GatewayCrds, GatewayEnv, Ref, Relay, RelayAction, Tunnel, eventually, output, until};

use crate::{binary, command, exclusive_cluster, launch, shared_cluster};

#[test]
fn after_a_restore_of_etcd_traffic_follows_the_restored_objects() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let _troupe = launch(&cluster).short_lease().lead()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.serve("kept", "app")?;
    let backup = cluster.back_up()?;
    // These writes keep the restored cluster's revision below that of troupe's watches for the rest of the test.
    for number in 0..600 {
        env.api.apply(&env.at("ConfigMap", "filler").manifest(json!({"data": {"number": number.to_string()}})))?;
    }
    env.serve("lost", "app")?;
    env.service_in(&env.namespace, "app", "before")?;
    env.proxy.wait_for("/kept", "before")?;

    cluster.restore(&backup)?;
    env.proxy.wait_for("/lost", "404")?;
    env.service_in(&env.namespace, "app", "app")?;
    eventually("the CRDs", || env.api.apply(&env.route("new", "app")))?;
    env.serve("new", "app")?;
    env.proxy.wait_for("/kept", "app")
}

#[test]
fn connections_that_go_silent_are_replaced_as_soon_as_a_lease_request_has_failed() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let tunnel = Tunnel::to(cluster.port.to_string())?;
    let troupe = launch(&cluster).through(format!("https://{}", tunnel.port)).lead()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.serve("shop", "app")?;
    let (renewals, lists) = (lease_writes(&cluster)?, troupe.metric("troupe_watch_lists_total", "")?);

    tunnel.silence();
    env.service_in(&env.namespace, "app", "moved")?;
    env.proxy.wait_for("/shop", "moved")?;
    env.api.apply(&env.route("after", "app"))?;
    env.wait_for("HTTPRoute", "after", "Accepted", "True Accepted")?;
    // The Lease is renewed every two seconds. Counting renewals bounds the recovery without reading a clock.
    assert!(lease_writes(&cluster)? - renewals < 15);
    assert_eq!(troupe.metric("troupe_watch_lists_total", "")?, lists);
    Ok(())
}

fn lease_writes(cluster: &Cluster) -> Result<usize> {
    Ok(cluster.audit()?.iter().filter(|write| write.is_lease()).count())
}

#[test]
fn a_list_goes_on_from_the_page_that_was_throttled() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (namespace, relay) = (cluster.namespace("many")?, Relay::to_cluster(&cluster)?);
    for number in 0..1001 {
        let slice = Ref::new("EndpointSlice", &namespace, &format!("s{number}"));
        let labels = json!({"kubernetes.io/service-name": "app"});
        cluster.api.create(&slice.manifest(json!({"metadata": {"labels": labels}, "addressType": "IPv4"})))?;
    }
    let mut requests = 0;
    relay.set_policy(move |request| {
        requests += usize::from(request.path.ends_with("/endpointslices"));
        if request.path.ends_with("/endpointslices") && requests % 2 == 0 {
            RelayAction::Refuse(429)
        } else {
            RelayAction::Forward
        }
    });

    let troupe = launch(&cluster).through(relay.url()).start()?;
    assert_eq!(troupe.metric("troupe_watch_events_total", "EndpointSlice")?, 1001.0);
    let planned = command(&cluster.kubeconfig("admin", Some(&relay.url()))?, &["plan"])?;
    assert_eq!(planned.err, "");
    Ok(())
}

#[test]
fn a_warning_comes_back_after_it_has_expired_for_as_long_as_it_holds() -> Result<()> {
    let cluster = Cluster::start(&["--event-ttl=2s"])?;
    cluster.install_gateway(binary(), GatewayCrds::Best)?;
    let (_troupe, namespace) = (launch(&cluster).lead()?, cluster.namespace("events")?);
    let spec = json!({"engine": "Traefik", "external": {"service": {"name": "none", "port": 1}}});
    for name in ["lasting", "deleted"] {
        cluster.api.apply(&Ref::new("DataPlane", &namespace, name).manifest(json!({"spec": spec})))?;
    }
    let events = |name| Ok(cluster.api.events(&namespace, name)?.len());

    until("the Event", 1, || events("lasting"))?;
    cluster.api.delete(&Ref::new("DataPlane", &namespace, "deleted"))?;
    for _ in 0..2 {
        until("the Event to expire", 0, || events("lasting"))?;
        until("the Event to come back", 1, || events("lasting"))?;
        assert_eq!(events("deleted")?, 0);
    }
    Ok(())
}

#[test]
fn a_kubeconfig_is_found_and_its_server_is_reached_as_kubectl_would() -> Result<()> {
    let cluster = shared_cluster()?;
    let proxy = Tunnel::proxy_to(cluster.port.to_string())?;
    let plan = |kubeconfig: String, variables: &[(&str, &str)]| {
        let mut troupe = Command::new(binary());
        troupe.env_clear().env("KUBECONFIG", kubeconfig).envs(variables.iter().copied());
        output(troupe.args(["plan", "--modules=cloud-sql"])).map(drop)
    };
    let at = |url| anyhow::Ok(cluster.kubeconfig("admin", url)?.display().to_string());
    let nowhere = testbed::Port::reserve()?;

    plan(format!("/absent:{}:/gone", at(None)?), &[])?;
    plan(at(None)?, &[("HTTPS_PROXY", &nowhere.url())])?;
    // Nothing listens at this address, so only the proxy can have answered.
    let remote = format!("https://127.0.0.2:{}", nowhere.number);
    plan(at(Some(&remote))?, &[("HTTPS_PROXY", &proxy.port.url())])?;
    assert!(plan(at(Some(&remote))?, &[("HTTPS_PROXY", &proxy.port.url()), ("NO_PROXY", "127.0.0.2")]).is_err());
    Ok(())
}
