//! The `cloud-sql` module, with the real workload controllers. There is no kubelet, so tests set pods' statuses.

mod admission;
mod compat;
mod crd;
mod env;
mod faults;
mod replacing;
mod rollouts;
mod takeover;

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use testbed::{Cluster, Launch, PooledCluster, Process, Troupe};

use crate::{binary, launch};
use env::CloudSqlEnv;

const KIND: &str = "AuthProxyWorkload";
const FINALIZER: &str = "cloudsql.cloud.google.com/AuthProxyWorkload-finalizer";
const IMAGE: &str = "gcr.io/cloud-sql-connectors/cloud-sql-proxy:2.24.1";

fn bare_cluster() -> Result<PooledCluster> {
    PooledCluster::with_setup("cloud-sql", |cluster| cluster.install_module(binary(), "cloud-sql"))
}

/// Borrows a cluster, and starts the workload controllers on it.
fn cluster_with_controllers() -> Result<(PooledCluster, Process)> {
    let cluster = bare_cluster()?;
    let controllers =
        cluster.run_controllers(&["deployment", "replicaset", "statefulset", "daemonset", "job", "cronjob"])?;
    Ok((cluster, controllers))
}

fn module(cluster: &Cluster) -> Launch<'_> {
    launch(cluster).args(&["--modules=cloud-sql"])
}

/// Starts troupe, and waits until the API server calls its webhooks.
fn serve(cluster: &Cluster, launch: Launch<'_>) -> Result<Troupe> {
    let troupe = launch.with_webhooks().lead()?;
    CloudSqlEnv::new(cluster)?.wait_for_webhooks().map(|()| troupe)
}

fn shared_env() -> Result<(CloudSqlEnv, &'static Troupe)> {
    static SHARED: LazyLock<Result<(PooledCluster, Process, Troupe)>> = LazyLock::new(|| {
        let (cluster, controllers) = cluster_with_controllers()?;
        let troupe = serve(&cluster, module(&cluster).long_lease())?;
        Ok((cluster, controllers, troupe))
    });
    let (cluster, _, troupe) = SHARED.as_ref().map_err(|error| anyhow!("{error:#}"))?;
    Ok((CloudSqlEnv::new(cluster)?, troupe))
}
