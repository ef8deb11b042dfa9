//! What is particular to Envoy: its delivery over xDS, and its settings. `traffic` has what clients see.

mod bootstrap;
mod changes;
mod limits;
mod managed;
mod policies;
mod rejections;
mod replicas;
mod settings;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::{Result, anyhow, ensure};
use serde_json::{Value, json};
use testbed::{Backend, Call, Cluster, Engine, Protocol, Proxy};

use crate::shared_cluster;
use crate::traffic::manifests::{listener, prefix, rule};
use crate::traffic::{TrafficEnv, slice};

/// An Envoy of the user's own on the shared cluster, with no Gateway yet.
fn start(ports: &[(u16, Protocol)]) -> Result<TrafficEnv> {
    TrafficEnv::in_cluster(shared_cluster()?, Proxy::start_engine(Engine::Envoy, ports)?)
}

/// An Envoy that sends every request on port 80 to the Service `app`.
fn serving_in(cluster: &Cluster) -> Result<TrafficEnv> {
    let env = TrafficEnv::in_cluster(cluster, Proxy::start_engine(Engine::Envoy, &[(80, Protocol::Http)])?)?;
    env.gateway(&[listener("http", "HTTP", 80, "")])?;
    env.services(&["app"])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.expect_responses(&[("/", "app")])?;
    Ok(env)
}

fn serving() -> Result<TrafficEnv> {
    serving_in(shared_cluster()?)
}

/// Moves the Service `app` to a new backend, which answers with `name`. Only its EndpointSlice changes.
fn move_app(env: &TrafficEnv, name: &str) -> Result<Backend> {
    let backend = Backend::web(name, None)?;
    env.apply("EndpointSlice", "app", slice("app", &[json!({"name": "main", "port": backend.port})], json!({})))?;
    Ok(backend)
}

/// A rule whose regular expression troupe's own check passes, and RE2 rejects.
pub fn rejected_rule(service: &str) -> Value {
    rule(json!({"path": {"type": "RegularExpression", "value": "(?x)/new"}}), service)
}

/// Sends `call` without a pause during `work`, and fails unless every one reaches a backend.
fn under_load(proxy: &Proxy, call: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    const MOST: usize = 100_000;
    let (is_done, call) = (AtomicBool::new(false), Call::from(call));
    std::thread::scope(|scope| {
        let load = scope.spawn(|| {
            let replies = (0..MOST).take_while(|_| !is_done.load(Relaxed)).map(|_| proxy.send(&call));
            let each =
                replies.map(|reply| reply.and_then(|it| it.received.map(drop).ok_or(anyhow!("it got {}", it.status))));
            each.collect::<Result<Vec<()>>>()
        });
        let worked = work();
        is_done.store(true, Relaxed);
        let served = load.join().map_err(|_| anyhow!("the load panicked"))??.len();
        ensure!(served > 0, "no request was sent");
        worked
    })
}
