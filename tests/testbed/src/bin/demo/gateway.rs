//! A route that a real Traefik serves, and its trace in Jaeger.

use anyhow::{Context, Result};
use testbed::{Api, Backend, Jaeger, Ref, Traefik, Troupe, condition, documents, until};

use crate::Summary;

const EXAMPLE: &str = include_str!("../../../../../deploy/examples/hello.yaml");
pub const GREETING: &str = "Hello from behind troupe";

pub fn run(api: &Api, leader: &Troupe, proxy: &Traefik, backend: &Backend, jaeger: &Jaeger) -> Result<Summary> {
    let example = EXAMPLE.replace("http://127.0.0.1:8080", &proxy.admin.url());
    let mut objects = documents(&example.replace("port: 8000", &format!("port: {}", proxy.web.number)))?;
    let route = objects.pop().context("the example is empty")?;
    objects.extend([Backend::service("default", "hello"), backend.slice("default", "hello")]);
    objects.iter().try_for_each(|object| api.apply(object).map(drop))?;
    // The route is applied once troupe is idle, so that its trace shows only that change.
    let gateway = Ref::new("Gateway", "default", "edge");
    until("the Gateway", "True Programmed", || Ok(condition(&api.get(&gateway)?["status"], "Programmed")))?;
    leader.wait_until_idle()?;
    api.apply(&route)?;
    proxy.wait_for("/hello", GREETING)?;

    let trace = jaeger.link(&jaeger.trace_of_route("default/hello")?);
    Ok(Summary {
        outcome: format!("Traefik serves an HTTPRoute. Its trace is at {trace}"),
        to_try: vec![
            format!("curl {}/hello    # {GREETING}", proxy.web.url()),
            "kubectl get dataplanes,gateways,httproutes".into(),
        ],
    })
}
