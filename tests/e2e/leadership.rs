//! Leader election: only the leader writes.

use anyhow::{Context, Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use testbed::{
    AuditedWrite, Cluster, GatewayCrds, GatewayEnv, PooledCluster, Ref, Relay, RelayAction, Troupe, eventually, until,
};

use crate::{binary, exclusive_cluster, launch};

fn writes_by(cluster: &Cluster, troupe: &Troupe) -> Result<Vec<AuditedWrite>> {
    Ok(cluster.audit()?.into_iter().filter(|write| write.user == troupe.user && !write.is_lease()).collect())
}

fn holder(cluster: &Cluster) -> Result<String> {
    let lease = cluster.api.get(&Ref::new("Lease", "default", "troupe"))?;
    Ok(lease["spec"]["holderIdentity"].as_str().unwrap_or_default().into())
}

#[test]
fn a_restart_makes_no_write_and_drops_no_request() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut first = launch(&cluster).lead()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    // Create more routes than one page of a list holds, an unresolved route, and an object with a lasting Event.
    (0..520).try_for_each(|number| env.api.create(&env.route(&format!("r{number}"), "app")).map(drop))?;
    env.api.apply(&env.route("unresolved", "missing"))?;
    env.api.apply(
        &env.at("DataPlane", "idle")
            .manifest(json!({"spec": {"engine": "Traefik", "external": {"service": {"name": "none", "port": 1}}}})),
    )?;
    until("the Event", 1, || Ok(env.api.events(&env.namespace, "idle")?.len()))?;
    env.serve("zebra", "app")?;
    env.wait_for_attached(522)?;
    first.wait_until_idle()?;

    let traffic = env.proxy.traffic("/zebra");
    first.stop()?;
    let second = launch(&cluster).lead()?;
    until("the proxy to be checked", 1.0, || second.metric("troupe_proxy_in_sync", ""))?;
    second.wait_until_idle()?;

    assert_eq!(traffic.finish()?.1, [""; 0]);
    assert_eq!(format!("{:?}", writes_by(&cluster, &second)?), "[]");
    assert_eq!(second.metric("troupe_pushes_total", "")?, 0.0);
    // Show that the new leader can write, so that the checks above mean something.
    env.serve("after", "app")?;
    assert!(!writes_by(&cluster, &second)?.is_empty());
    Ok(())
}

/// The Lease lasts an hour and is not polled, so the standby can take over only by watching for its release.
#[test]
fn only_the_leader_writes_and_sigterm_hands_over_without_waiting_for_the_lease() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut leader = launch(&cluster).long_lease().lead()?;
    let standby = launch(&cluster).long_lease().start()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.serve("before", "app")?;
    env.wait_for_attached(1)?;
    standby.wait_until_idle()?;
    assert!(writes_by(&cluster, &leader)?.len() >= 4);
    assert!(standby.metric("troupe_reconciles_total", "httproute")? > 0.0);
    assert!(cluster.audit()?.iter().all(|write| write.user == leader.user));
    assert_eq!(standby.metric("troupe_pushes_total", "")?, 0.0);

    let lists = standby.metric("troupe_watch_lists_total", "")?;
    leader.stop()?;
    standby.wait_to_lead()?;
    let audit = cluster.audit()?;
    let claim = audit.iter().position(|write| write.user == standby.user).context("the standby has claimed nothing")?;
    let (release, claim) = (&audit[claim - 1], &audit[claim]);
    assert!(release.user == leader.user && release.is_lease() && claim.is_lease(), "{release:?}, and then {claim:?}");

    standby.wait_until_idle()?;
    assert_eq!(format!("{:?}", writes_by(&cluster, &standby)?), "[]");
    assert_eq!(standby.metric("troupe_watch_lists_total", "")?, lists);
    env.serve("after", "app")
}

#[test]
fn a_leader_paused_past_its_lease_starts_no_write_when_it_resumes() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let old = launch(&cluster).short_lease().lead()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.serve("before", "app")?;
    env.wait_for_attached(1)?;
    old.wait_until_idle()?;
    let (writes, pushes) = (writes_by(&cluster, &old)?.len(), old.metric("troupe_pushes_total", "")?);

    old.process.pause()?;
    let mut new = launch(&cluster).long_lease().lead()?;
    // The new leader is paused too, so that only the old leader could handle the next route.
    new.process.pause()?;
    env.api.apply(&env.route("during", "app"))?;
    old.process.resume()?;
    until("the old leader to see the route", 2.0, || old.metric("troupe_cached_objects", "HTTPRoute"))?;
    old.wait_until_idle()?;

    assert_eq!((writes_by(&cluster, &old)?.len(), old.metric("troupe_pushes_total", "")?), (writes, pushes));
    assert_eq!((old.metric("troupe_leader", "")?, old.probe("/readyz")?), (0.0, "200 ok".into()));
    assert_eq!(env.proxy.get("/during")?, "404");

    // The old leader has become a standby, so it takes over again when the new one stops.
    new.process.resume()?;
    new.stop()?;
    old.wait_to_lead()?;
    env.serve("after", "app")
}

#[test]
fn the_lease_is_shared_with_a_go_elector() -> Result<()> {
    let cluster = PooledCluster::without_crds()?;
    let mut first = launch(&cluster).lead()?;
    let troupe_identity = holder(&cluster)?;
    let mut go = cluster.start_go_elector("default", "troupe")?;
    eventually("Go to defer to troupe", || {
        ensure!(go.log().contains(&format!("lock is held by {troupe_identity}")), "{}", go.log_tail());
        Ok(())
    })?;
    first.stop()?;
    until("Go to lead", true, || Ok(go.log().contains("successfully acquired lease")))?;

    // The replica must wait out the duration that Go wrote to the Lease, although its own duration is far shorter.
    let (go_identity, second) = (holder(&cluster)?, launch(&cluster).short_lease().start()?);
    go.kill();
    let last_renewal: Timestamp =
        serde_json::from_value(cluster.api.get(&Ref::new("Lease", "default", "troupe"))?["spec"]["renewTime"].take())?;
    second.wait_to_lead()?;
    let lease = cluster.api.get(&Ref::new("Lease", "default", "troupe"))?["spec"].take();
    let acquired: Timestamp = serde_json::from_value(lease["acquireTime"].clone())?;
    assert!(acquired.duration_since(last_renewal) >= SignedDuration::from_secs(12), "{lease}");
    assert!(lease["holderIdentity"] != go_identity && lease["leaseTransitions"] == 2, "{lease}");
    Ok(())
}

#[test]
fn a_missing_api_server_and_missing_crds_are_waited_for() -> Result<()> {
    let cluster = PooledCluster::without_crds()?;
    cluster.stop_api_server();
    let troupe = launch(&cluster).short_lease().spawn()?;
    until("the probe", "503 connecting to the API server", || troupe.probe("/readyz"))?;
    assert_eq!(troupe.probe("/healthz")?, "200 ok");

    cluster.start_api_server()?;
    troupe.wait_to_lead()?;
    assert_eq!(troupe.probe("/readyz")?, "200 ok");
    cluster.install_gateway(binary(), GatewayCrds::Best)?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.serve("before", "app")?;

    let traffic = env.proxy.traffic("/before");
    cluster.stop_api_server();
    until("the leader to stand down", 0.0, || troupe.metric("troupe_leader", ""))?;
    cluster.start_api_server()?;
    eventually("the CRDs", || env.api.apply(&env.route("after", "app")))?;
    env.serve("after", "app")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);
    Ok(())
}

#[test]
fn a_standby_does_not_take_over_on_stale_caches() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (mut leader, relay) = (launch(&cluster).lead()?, Relay::to_cluster(&cluster)?);
    let standby = launch(&cluster).through(relay.url()).start()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    relay.set_policy(|request| {
        if request.path.ends_with("/httproutes") { RelayAction::Refuse(500) } else { RelayAction::Forward }
    });
    relay.cut("httproutes");
    until("the watch to be down", 0.0, || standby.metric("troupe_watch_up", "HTTPRoute"))?;
    env.serve("unseen", "app")?;

    let traffic = env.proxy.traffic("/unseen");
    leader.stop()?;
    let lease_requests = || relay.requests().iter().filter(|request| request.is_lease()).count();
    let before = lease_requests();
    until("several reads of the free Lease", true, || Ok(lease_requests() >= before + 5))?;
    assert_eq!(holder(&cluster)?, "");

    relay.set_policy(|_| RelayAction::Forward);
    env.serve("after", "app")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);
    Ok(())
}

#[test]
fn an_unreadable_secret_or_a_transient_404_takes_nothing_else_down() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, relay) = (GatewayEnv::start(&cluster)?, Relay::to_cluster(&cluster)?);
    env.service("app")?;
    env.api.apply(&env.at("Secret", "locked").manifest(json!({})))?;
    let external = json!({"service": {"name": "app", "port": 80}, "credentialsRef": {"name": "locked"}});
    env.api
        .apply(&env.at("DataPlane", "other").manifest(json!({"spec": {"engine": "Traefik", "external": external}})))?;
    relay.set_policy(
        |request| if request.path.ends_with("/locked") { RelayAction::Refuse(403) } else { RelayAction::Forward },
    );
    let troupe = launch(&cluster).through(relay.url()).lead()?;
    env.serve("shop", "app")?;

    let traffic = env.proxy.traffic("/shop");
    relay.set_policy(|request| match request.path.rsplit('/').next() {
        Some("locked") => RelayAction::Refuse(403),
        Some("httproutes") => RelayAction::Refuse(404),
        _ => RelayAction::Forward,
    });
    relay.expire("httproutes");
    until("some 404s", true, || Ok(troupe.metric("troupe_watch_errors_total", "HTTPRoute")? >= 2.0))?;
    relay.set_policy(
        |request| if request.path.ends_with("/locked") { RelayAction::Refuse(403) } else { RelayAction::Forward },
    );
    env.serve("after", "app")?;
    assert_eq!(traffic.finish()?.1, [""; 0]);
    Ok(())
}
