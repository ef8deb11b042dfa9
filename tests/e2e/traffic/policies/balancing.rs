//! `retry`, `sessionAffinity`, `healthCheck` and `outlierDetection`.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::json;
use testbed::{Backend, Browser, until};

use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::{AllPolicies, CommonPolicies};
use crate::traffic::manifests::{prefix, rule, weighted};

/// A route `app` to the pods `a`, `b` and `c`.
fn three_pods() -> Result<(TrafficEnv, Vec<Backend>)> {
    let env = TrafficEnv::http(&[])?;
    let pods = env.pods("app", ["a", "b", "c"])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    until("every pod", "a b c", || answers(|_| Ok(env.proxy.send(&"/".into())?.answer())))?;
    Ok((env, pods))
}

/// The different answers to 60 requests, in order.
pub fn answers(send: impl FnMut(usize) -> Result<String>) -> Result<String> {
    Ok(Vec::from_iter((1..=60).map(send).collect::<Result<BTreeSet<_>>>()?).join(" "))
}

/// Sends 10 requests from a new browser, and returns their different answers.
pub fn session(env: &TrafficEnv, call: &str) -> Result<String> {
    let mut browser = Browser::default();
    let each = (0..10).map(|_| Ok(browser.send(&env.proxy, call)?.answer()));
    Ok(Vec::from_iter(each.collect::<Result<BTreeSet<_>>>()?).join("+"))
}

#[test]
fn chosen_codes_are_retried_on_another_pod_as_often_as_the_policy_says() -> Result<()> {
    let (env, pods) = three_pods()?;
    let policy = json!({"retry": {"attempts": 4, "codes": [503], "backoff": "1ms"}});
    if !env.enforce_if(AllPolicies, "HTTPRoute/app", policy, "/")? {
        return Ok(());
    }
    pods[0].fail_with(Some(503));
    assert_eq!(answers(|_| Ok(env.proxy.send(&"/".into())?.answer()))?, "b c");
    for (status, attempts) in [(503, 5), (500, 1)] {
        pods.iter().for_each(|pod| pod.fail_with(Some(status)));
        let path = format!("/{status}");
        assert_eq!(env.proxy.send(&(&path).into())?.status, status.to_string());
        assert_eq!(pods.iter().map(|pod| pod.hits(&path)).sum::<usize>(), attempts);
    }
    Ok(())
}

#[test]
fn the_budget_keeps_retries_from_multiplying_the_load() -> Result<()> {
    const CLIENTS: usize = 30;
    let (env, pods) = three_pods()?;
    pods.iter().for_each(|pod| pod.fail_with(Some(503)));
    let mut retries = Vec::new();
    for percent in [1, 100] {
        let policy = json!({"retry": {"attempts": 1, "codes": [503], "backoff": "1ms", "budgetPercent": percent}});
        if !env.enforce_if(AllPolicies, "HTTPRoute/app", policy, "/")? {
            return Ok(());
        }
        let (proxy, path) = (&*env.proxy, format!("/{percent}"));
        let call = format!("{path} | x-delay: 1500").into();
        std::thread::scope(|scope| (0..CLIENTS).for_each(|_| _ = scope.spawn(|| proxy.send(&call))));
        retries.push(pods.iter().map(|pod| pod.hits(&path)).sum::<usize>() - CLIENTS);
    }
    assert!(retries[0] > 0 && retries[0] * 2 < retries[1], "{retries:?}");
    Ok(())
}

#[test]
fn a_cookie_keeps_a_browser_on_its_pod_until_that_goes() -> Result<()> {
    let (env, _pods) = three_pods()?;
    let policy = json!({"sessionAffinity": {"cookie": {"name": "route", "lifetime": "1h"}}});
    if !env.enforce_if(CommonPolicies, "HTTPRoute/app", policy, "/")? {
        return Ok(());
    }
    assert_eq!(answers(|_| session(&env, "/"))?, "a b c");
    let mut browser = Browser::default();
    let first = browser.send(&env.proxy, "/")?;
    let is_as_asked = |cookie: &String| ["route=", "Max-Age=3600", "HttpOnly"].iter().all(|part| cookie.contains(part));
    assert!(first.cookies.iter().any(is_as_asked), "{first:?}");
    env.delete("EndpointSlice", &first.answer())?;
    until("another pod", true, || {
        Ok(browser.send(&env.proxy, "/")?.received.is_some_and(|it| it.backend != first.answer()))
    })?;
    assert_eq!(answers(|_| Ok(browser.send(&env.proxy, "/")?.answer()))?.len(), 1);

    let _canary = env.pods("canary", ["d"])?;
    env.route("app", &[json!({"backendRefs": weighted(&[("app", 2), ("canary", 1)])})])?;
    let others = Vec::from_iter(["a", "b", "c", "d"].into_iter().filter(|pod| *pod != first.answer()));
    until("sessions on both Services", others.join(" "), || answers(|_| session(&env, "/")))
}

#[test]
fn a_header_or_the_address_picks_the_pod() -> Result<()> {
    let (env, _pods) = three_pods()?;
    for (affinity, call) in
        [(json!({"header": {"name": "X-Cart"}}), "/ | x-cart: "), (json!({"clientAddress": {}}), "/ from 127.0.7.")]
    {
        if env.enforce_if(AllPolicies, "HTTPRoute/app", json!({"sessionAffinity": affinity}), "/")? {
            let send = |client| Ok(env.proxy.send(&format!("{call}{client}").into())?.answer());
            let pods = || (1..=60).map(send).collect::<Result<Vec<_>>>();
            assert_eq!((answers(send)?, pods()?), ("a b c".into(), pods()?));
        }
    }
    Ok(())
}

#[test]
fn a_pod_that_fails_its_check_or_its_requests_is_left_out_until_it_recovers() -> Result<()> {
    let (env, pods) = three_pods()?;
    let served = || answers(|_| Ok(env.proxy.send(&"/".into())?.answer()));
    let checked = json!({"healthCheck": {"path": "/healthz", "interval": "1s"}});
    let ejecting = json!({"outlierDetection": {"consecutiveErrors": 2, "ejectionTime": "3s"}});
    for policy in [checked, ejecting] {
        if env.enforce_if(AllPolicies, "HTTPRoute/app", policy, "/")? {
            pods[0].fail_with(Some(500));
            until("the pod to be left out", "b c", served)?;
            pods[0].fail_with(None);
            until("the pod to come back", "a b c", served)?;
            assert!(pods[1].hits("/healthz") > 0);
        }
    }
    Ok(())
}
