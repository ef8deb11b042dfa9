//! A route that a real Envoy serves, and its trace in Jaeger.

use std::path::Path;

use anyhow::{Context, Result};
use testbed::{Backend, Cluster, Envoy, Jaeger, Port, Ref, Troupe, condition, documents, http, until};

use crate::Summary;

const EXAMPLE: &str = include_str!("../../../../../deploy/examples/envoy.yaml");
pub const GREETING: &str = "Hello from behind troupe";

/// The example's objects, with the listener on `web`. The route is the last.
fn example(web: &Port) -> Result<Vec<serde_json::Value>> {
    documents(&EXAMPLE.replace("port: 8000", &format!("port: {}", web.number)))
}

pub fn start_envoy(binary: &Path, cluster: &Cluster, web: &Port, backend: &Backend) -> Result<Envoy> {
    let mut objects = example(web)?;
    objects.pop();
    objects.extend([Backend::service("default", "hello"), backend.slice("default", "hello")]);
    objects.iter().try_for_each(|object| cluster.api.apply(object).map(drop))?;
    Envoy::start(binary, cluster, ["default", "edge"], &[])
}

pub fn run(cluster: &Cluster, leader: &Troupe, web: &Port, jaeger: &Jaeger) -> Result<Summary> {
    // The route is applied once troupe is idle, so that its trace shows only that change.
    let (api, gateway) = (&cluster.api, Ref::new("Gateway", "default", "edge"));
    until("the Gateway", "True Programmed", || Ok(condition(&api.get(&gateway)?["status"], "Programmed")))?;
    leader.wait_until_idle()?;
    api.apply(example(web)?.last().context("the example is empty")?)?;
    until("the route", GREETING, || Ok(http().get(format!("{}/hello", web.url())).send()?.text()?))?;

    let trace = jaeger.link(&jaeger.trace_of_route("default/hello")?);
    Ok(Summary {
        outcome: format!("Envoy serves an HTTPRoute. Its trace is at {trace}"),
        to_try: vec![
            format!("curl {}/hello    # {GREETING}", web.url()),
            "kubectl get dataplanes,gateways,httproutes".into(),
        ],
    })
}
