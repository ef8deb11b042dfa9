//! Policies through restarts, on several replicas of Envoy, and under a flood of wrong passwords.

use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Browser, Cluster, Engine, Envoy, Issuer, OpenIdProvider, Proxy, until, until_mentions};

use super::{serving, serving_in};
use crate::traffic::TrafficEnv;
use crate::traffic::manifests::{prefix, rule};
use crate::traffic::policies::{BCRYPT, OFFICE, WIKI, basic, oidc, wiki_in, with_password};
use crate::{binary, exclusive_cluster, launch, shared_cluster};

/// Replaces the Envoy with one that has never run, as a new pod is.
fn replace_envoy(env: &mut TrafficEnv, cluster: &Cluster) -> Result<()> {
    Rc::get_mut(&mut env.proxy).context("the proxy is shared")?.connect(binary(), cluster, [&env.namespace, "edge"])
}

#[test]
#[ignore = "needs Go"]
fn a_session_outlives_troupe_and_the_proxy_and_works_on_another_replica() -> Result<()> {
    let (cluster, provider) = (exclusive_cluster()?, OpenIdProvider::start(Duration::from_secs(3600))?);
    let mut troupe = launch(&cluster).lead()?;
    let mut env = wiki_in(&cluster, Proxy::start_engine(Engine::Envoy, &[(80, Http), (443, Https)])?)?;
    env.enforce("sign-on", "HTTPRoute/app", oidc(&provider, json!({})))?;
    let mut ann = Browser::of("ann@example.com", &[]);
    assert_eq!(ann.visit(&env.proxy, WIKI)?.answer(), "app");

    troupe.stop()?;
    replace_envoy(&mut env, &cluster)?;
    let _troupe = launch(&cluster).lead()?;
    let first = testbed::eventually("the new proxy", || {
        let reply = ann.send(&env.proxy, WIKI)?;
        anyhow::ensure!(reply.status != "closed", "it is not serving yet");
        Ok(reply)
    })?;
    assert_eq!((&*first.answer(), provider.grants("authorization_code")), ("app", 1));
    Ok(())
}

#[test]
fn keys_outlive_a_restart_of_everything_while_their_issuer_is_down() -> Result<()> {
    let (cluster, mut issuer) = (exclusive_cluster()?, Issuer::start()?);
    let (mut troupe, mut env) = (launch(&cluster).lead()?, serving_in(&cluster)?);
    env.enforce("tokens", "HTTPRoute/app", json!({"jwt": {"issuer": issuer.url, "audiences": ["shop"]}}))?;
    troupe.stop()?;
    issuer.stop();
    replace_envoy(&mut env, &cluster)?;

    let _troupe = launch(&cluster).lead()?;
    env.wait_for_event("tokens", "Its last good copy is used")?;
    let signed = format!("/ | authorization: Bearer {}", issuer.sign(json!({"aud": "shop"}))?);
    env.expect_responses(&[(&*signed, "app"), ("/", "401")])
}

#[test]
fn only_a_password_that_troupe_checks_gets_503_while_no_replica_is_up() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (mut troupe, env) = (launch(&cluster).lead()?, serving_in(&cluster)?);
    env.route("staff", &[rule(prefix("/staff"), "app")])?;
    env.users(BCRYPT)?;
    env.enforce("staff", "HTTPRoute/staff", with_password())?;
    let call = basic("/staff", "ann:open sesame");
    troupe.stop()?;
    env.check_responses(&[(&*call, "503"), ("/", "app")])?;
    let _troupe = launch(&cluster).start()?;
    env.expect_responses(&[(&*call, "app"), ("/staff", "401")])
}

#[test]
fn a_flood_of_wrong_passwords_stalls_no_other_user_route_or_change() -> Result<()> {
    const SLOW: &str = "$2y$10$S7RCPOsYvOcDlJ5bzKxpV.vCaYqurPKmgfSGfhNwKQbq8PGSAH7vS";
    const CLIENTS: usize = 48;
    const MOST_GUESSES: usize = 20_000;
    let cluster = exclusive_cluster()?;
    let (_troupe, env) = (launch(&cluster).lead()?, serving_in(&cluster)?);
    env.route("staff", &[rule(prefix("/staff"), "app")])?;
    env.secret("users", json!({"auth": format!("ann:{SLOW}\nbob:{SLOW}\n")}))?;
    env.enforce("staff", "HTTPRoute/staff", with_password())?;
    let [ann, bob] = ["ann", "bob"].map(|user| basic("/staff", &format!("{user}:open sesame")));
    env.check_responses(&[(&ann, "app")])?;

    let (proxy, is_done, turned_away) = (&*env.proxy, AtomicBool::new(false), AtomicUsize::new(0));
    let guess = || {
        for number in (0..MOST_GUESSES).take_while(|_| !is_done.load(Relaxed)) {
            let reply = proxy.send(&basic("/staff", &format!("ann:guess {number}")).into());
            turned_away.fetch_add(reply.is_ok_and(|reply| reply.status == "429").into(), Relaxed);
        }
    };
    std::thread::scope(|scope| {
        (0..CLIENTS).for_each(|_| _ = scope.spawn(guess));
        let meanwhile = until("the queue to be full", true, || Ok(turned_away.load(Relaxed) > 0)).and_then(|()| {
            env.check_responses(&[(&*ann, "app"), (&*bob, "app"), ("/", "app")])?;
            env.services(&["new"])?;
            env.route("new", &[rule(prefix("/new"), "new")])?;
            env.expect_responses(&[("/new", "new")])
        });
        is_done.store(true, Relaxed);
        meanwhile
    })
}

#[test]
fn a_policy_is_accepted_only_once_every_replica_holds_it_and_judges_ipv6_connections() -> Result<()> {
    let env = serving()?;
    let mut other = Envoy::start(binary(), shared_cluster()?, [&env.namespace, "edge"], &["--listen-address=::1"])?;
    other.wait_until_ready()?;
    let url = format!("http://[::1]:{}/", env.proxy.port(80));
    let status = || anyhow::Ok(testbed::http().get(&url).send()?.status().as_u16());

    other.process.pause()?;
    env.policy("office", "HTTPRoute/app", json!({"clients": {"allow": [OFFICE]}}))?;
    env.expect_responses(&[("/", "403")])?;
    until_mentions("the policy", "Not every proxy", || env.wait_for_policy("office", "False Pending"))?;
    other.process.resume()?;
    env.wait_for_policy("office", "True Accepted")?;
    assert_eq!(status()?, 403);
    env.enforce("office", "HTTPRoute/app", json!({"clients": {"allow": ["::/64"]}}))?;
    assert_eq!(status()?, 200);
    env.check_responses(&[("/", "403")])
}
