//! `troupe diff` is held to a real proxy, through seeded edits to a live cluster.
//!
//! Each printed example must differ as printed, and no sampled request outside the printed classes may differ.

mod class;
mod generate;

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https};
use testbed::{Proxy, Reply, Scratch, eventually};

use super::TrafficEnv;
use super::capability::Capability::Subscribes;
use super::manifests::listener;
use crate::{command, elements, exclusive_cluster, launch, merged};
use generate::{Generator, SERVICES, Sample};

const SAMPLES: usize = 80;
/// How many of a change's classes have their example sent.
const EXAMPLES: usize = 6;

/// What a client in the office gets, and the status for one outside.
#[derive(Debug, PartialEq)]
struct Seen {
    answer: String,
    details: String,
    outside: String,
}

/// `call` has no headers, which follow it in `headers`.
fn observe(env: &TrafficEnv, (call, headers): &(String, String)) -> Result<Seen> {
    let [inside, outside] =
        [" from 127.0.7.1", ""].map(|from| env.proxy.send(&format!("{call}{from}{headers}").into()));
    // The command does not tell one way of having no route from another.
    let answer = |reply: &Reply| reply.answer().replace("closed", "404").replace("421", "404");
    let (inside, outside) = (inside?, outside?);
    let received = inside.received.as_ref().map(|it| (&it.path, it.headers.get("x-set")));
    Ok(Seen {
        answer: answer(&inside),
        details: format!("{received:?} {:?}", inside.headers.get("location")),
        outside: answer(&outside),
    })
}

fn call_of_example(example: &Value) -> (String, String) {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let headers = example["headers"].as_object().into_iter().flatten();
    let call = format!("{} {}", text(&example["method"]), text(&example["url"]));
    (call, headers.map(|(name, value)| format!(" | {name}: {}", text(value))).collect())
}

fn call_of_sample(Sample { method, port, host, path, header, query }: &Sample) -> (String, String) {
    let [header, query] =
        [(" | x-v: ", header), ("?q=", query)].map(|(name, value)| value.map(|it| format!("{name}{it}")));
    (format!("{method} http://{host}:{port}{path}{}", query.unwrap_or_default()), header.unwrap_or_default())
}

/// Checks an example against the words of its change.
fn check_example(change: &Value, seen: [&Seen; 2]) -> Result<()> {
    ensure!(seen[0] != seen[1], "it gets the same");
    let differs = |detail: &str| elements(&change["details"]).iter().any(|name| name == detail);
    for (words, seen) in [&change["before"], &change["after"]].into_iter().zip(seen) {
        let words = words.as_str().unwrap_or_default().replace("no TLS handshake", "404");
        let is_named = words.starts_with(&seen.answer) || words.contains(&format!("/{}:80", seen.answer));
        ensure!(is_named || !differs("answer"), "the answer is not {words}");
        ensure!(
            (seen.outside == "403") == words.contains("clients allows") || !differs("access control"),
            "access is not {words}"
        );
    }
    ensure!(differs("answer") || seen[0].answer == seen[1].answer, "the answer differs too");
    Ok(())
}

#[test]
fn requests_differ_exactly_as_printed() -> Result<()> {
    let (cluster, scratch) = (exclusive_cluster()?, Scratch::new()?);
    let troupe = launch(&cluster).long_lease().lead()?;
    let env = TrafficEnv::in_cluster(&cluster, Proxy::start(&[(80, Http), (81, Http), (443, Https)])?)?;
    env.gateway(&[
        listener("any", "HTTP", 80, ""),
        listener("shop", "HTTP", 80, "*.shop.test"),
        listener("other", "HTTP", 81, ""),
    ])?;
    env.ingress_class()?;
    env.services(&SERVICES)?;
    env.wait_for_condition("Gateway", "edge", "Programmed True Programmed")?;
    let manifest = |(kind, name): &(&str, String), spec: &Value| {
        let class = json!({"ingressClassName": (*kind == "Ingress").then_some(&env.namespace)});
        env.at(kind, name)
            .manifest(json!({"metadata": {"labels": {"random": "yes"}}, "spec": merged(spec.clone(), class)}))
    };

    let seed = std::env::var("TROUPE_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let (mut generator, mut objects) = (Generator(fastrand::Rng::with_seed(seed)), BTreeMap::new());
    let (kubeconfig, mut counts) = (cluster.kubeconfig("admin", None)?, [0; 3]);
    for round in 0..Subscribes.pick(30, 12) {
        let key @ (kind, _) = &generator.edit(&mut objects);
        let all = objects
            .iter()
            .map(|(key, spec)| manifest(key, spec).to_string())
            .chain([env.at("ConfigMap", "none").manifest(json!({})).to_string()]);
        let file = scratch.write("all.json", Vec::from_iter(all).join("\n"))?.display().to_string();
        let printed = command(
            &kubeconfig,
            &["diff", "--namespace=default", "-f", &file, "--prune", "-l", "random", "-o", "json"],
        )?;
        let report: Value = serde_json::from_str(&printed.out).context(printed.err)?;
        let (changes, hostnames) =
            (elements(&report["changes"]), elements(&report["hostnames"][format!("{}/edge", env.namespace)]));
        let classes = |most| {
            changes.iter().flat_map(move |it| elements(&it["classes"]).iter().take(most).map(move |class| (it, class)))
        };

        let examples =
            Vec::from_iter(classes(EXAMPLES).map(|(change, class)| (change, call_of_example(&class["example"]))));
        let samples = Vec::from_iter((0..SAMPLES).map(|_| generator.request()));
        let calls =
            Vec::from_iter(examples.iter().map(|(_, call)| call.clone()).chain(samples.iter().map(call_of_sample)));
        let observe_all = || calls.iter().map(|call| observe(&env, call)).collect::<Result<Vec<_>>>();
        let before = observe_all()?;
        match objects.get(key) {
            Some(spec) => env.api.apply(&manifest(key, spec)).and_then(|_| env.wait_until_older(kind, &key.1))?,
            None => env.delete(kind, &key.1)?,
        }
        let checked = eventually("the proxy to agree", || {
            troupe.wait_until_idle()?;
            let (after, mut differing) = (observe_all()?, 0);
            for (nth, (change, call)) in examples.iter().enumerate() {
                let seen = [&before[nth], &after[nth]];
                check_example(change, seen).with_context(|| format!("{call:?} gets {seen:?}"))?;
            }
            for (sample, nth) in samples.iter().zip(examples.len()..).filter(|(_, nth)| before[*nth] != after[*nth]) {
                let is_printed = classes(usize::MAX).any(|(_, class)| class::contains(class, hostnames, sample));
                ensure!(
                    is_printed,
                    "{sample:?} is in no class, and has gone from {:?} to {:?}",
                    before[nth],
                    after[nth]
                );
                differing += 1;
            }
            Ok(differing)
        });
        let differing = checked.with_context(|| {
            format!("TROUPE_SEED={seed}, round {round}, {key:?} of {}: {report}", json!(Vec::from_iter(&objects)))
        })?;
        counts = [counts[0] + examples.len(), counts[1] + differing, counts[2] + SAMPLES - differing];
    }
    eprintln!("  {counts:?} examples, differing samples and other samples");
    ensure!(counts.iter().all(|count| *count > 20), "too few requests were tried: {counts:?}");
    Ok(())
}
