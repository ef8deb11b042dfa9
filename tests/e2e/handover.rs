//! `--replace`, against a real client-go leader elector.

use anyhow::Result;
use serde_json::json;
use testbed::{Cluster, GatewayEnv, Ref, Troupe, until, until_mentions};

use crate::explain::expect_explanation;
use crate::{command, configure, exclusive_cluster, launch, wait_for_config, writes};

const LEASE: &str = "apisix-ingress-gateway-leader";

pub fn holder(cluster: &Cluster, namespace: &str, name: &str) -> Result<String> {
    let lease = cluster.api.get(&Ref::new("Lease", namespace, name))?;
    Ok(lease["spec"]["holderIdentity"].as_str().unwrap_or_default().into())
}

#[test]
fn a_module_writes_only_while_the_leader_holds_the_replaced_operators_lease_too() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (old, env) = (cluster.namespace("old")?, GatewayEnv::start(&cluster)?);
    cluster.grant_roles(&[&format!("--set=replace.gateway.enabled=true,replace.gateway.namespace={old}")])?;
    configure(&cluster, json!({}))?;
    env.service("app")?;
    env.api.apply(&env.route("shop", "app"))?;
    let replica = || launch(&cluster).args(&[&format!("--replace=gateway={old}/{LEASE}")]);
    let is_module_leader = |troupe: &Troupe| troupe.metric("troupe_module_leader", "gateway");
    let gateway_writes = || {
        anyhow::Ok(
            writes(&cluster)?
                .iter()
                .filter(|path| path.contains("gateway.networking") || path.contains("dataplanes"))
                .count(),
        )
    };

    // troupe waits for a missing Lease and does not create it, because its name may be misspelt.
    let mut first = replica().lead()?;
    wait_for_config(&cluster, "default", "GatewayReady", "False WaitingForLease")?;
    until_mentions("the guard's writes", "validatingadmissionpolicies", || Ok(writes(&cluster)?.concat()))?;
    let mut go = cluster.start_go_elector(&old, LEASE)?;
    until_mentions("Go to lead", "successfully acquired lease", || Ok(go.log()))?;
    let route = ["httproute/shop", "-n", &env.namespace];
    expect_explanation(&cluster, &route, &["Its module does not hold the Lease"])?;
    first.wait_until_idle()?;
    assert_eq!((gateway_writes()?, is_module_leader(&first)?, &*env.proxy.get("/shop")?), (0, 0.0, "404"));

    let mut second = replica().start()?;
    go.kill();
    env.proxy.wait_for("/shop", "app")?;
    env.wait_for("HTTPRoute", "shop", "Accepted", "True Accepted")?;
    wait_for_config(&cluster, "default", "GatewayReady", "True Running")?;
    assert_eq!((is_module_leader(&first)?, is_module_leader(&second)?), (1.0, 0.0));

    // Both Leases pass to the other replica.
    first.stop()?;
    env.serve("later", "app")?;
    let (troupe_identity, go) = (holder(&cluster, &old, LEASE)?, cluster.start_go_elector(&old, LEASE)?);
    assert_eq!(troupe_identity, holder(&cluster, "default", "troupe")? + "_troupe");
    until_mentions("Go to defer", &format!("lock is held by {troupe_identity}"), || Ok(go.log()))?;

    // A replica that loses troupe's Lease also releases the replaced operator's.
    let other_holder = json!({"spec": {"holderIdentity": "another", "leaseDurationSeconds": 3600}});
    cluster.api.patch(&Ref::new("Lease", "default", "troupe"), &other_holder)?;
    until_mentions("Go to lead again", "successfully acquired lease", || Ok(go.log()))?;
    let before = gateway_writes()?;
    cluster.api.patch(&Ref::new("Lease", "default", "troupe"), &json!({"spec": {"holderIdentity": ""}}))?;
    env.api.apply(&env.route("last", "app"))?;
    wait_for_config(&cluster, "default", "GatewayReady", "False WaitingForLease")?;
    second.wait_until_idle()?;
    assert_eq!((gateway_writes()?, is_module_leader(&second)?, &*env.proxy.get("/last")?), (before, 0.0, "404"));
    until("the leader", 1.0, || second.metric("troupe_leader", ""))?;
    second.stop()
}

#[test]
fn a_mistake_in_the_flag_gives_one_line() -> Result<()> {
    for (value, cause) in [
        ("gateway=lease", "expected MODULE=NAMESPACE/LEASE"),
        ("cloud-sql=a/b", "not among --modules"),
        ("gateway=a/b,gateway=a/c", "twice"),
    ] {
        let result = command("/nonexistent".as_ref(), &["run", "--replace", value])?;
        assert!(result.code != Some(0) && result.err.contains(cause) && result.err.lines().count() == 1, "{result:?}");
    }
    Ok(())
}
