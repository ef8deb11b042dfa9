//! troupe against a real API server, Traefik and Jaeger.

mod bad_input;
mod command_line;
mod data_planes;
mod faults;
mod leadership;
mod routing;
mod runtime;
mod statuses;
mod telemetry;

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use testbed::{Cluster, Edge, GatewayCrds, Launch, Troupe};

fn binary() -> &'static Path {
    Path::new(env!("CARGO_BIN_EXE_troupe"))
}

fn launch(cluster: &Cluster) -> Launch<'_> {
    Launch::new(binary(), cluster)
}

/// For a test that starts, stops or counts the writes of its own operator.
fn own_cluster() -> Result<Cluster> {
    Cluster::for_troupe(binary(), GatewayCrds::Best)
}

/// One cluster and one troupe, for all the tests that need only a namespace.
fn shared_cluster() -> Result<&'static Cluster> {
    static SHARED: LazyLock<Result<(Cluster, Troupe)>> = LazyLock::new(|| {
        let cluster = own_cluster()?;
        let troupe = launch(&cluster).long_lease().lead()?;
        Ok((cluster, troupe))
    });
    SHARED.as_ref().map(|(cluster, _)| cluster).map_err(|error| anyhow!("{error:#}"))
}

/// An edge on the shared cluster, with these Services.
fn edge_with(services: &[&str]) -> Result<Edge> {
    let edge = Edge::start(shared_cluster()?)?;
    services.iter().try_for_each(|name| edge.service(name))?;
    Ok(edge)
}
