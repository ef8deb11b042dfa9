//! A troupe with every module enabled, whichever one a storm measures, and a cluster with all of their CRDs.

use std::path::Path;

use anyhow::Result;
use serde_json::json;
use testbed::{Cluster, GatewayCrds, Launch, Ref, printed_crds, stand_in_crd};

pub fn cluster(binary: &Path) -> Result<Cluster> {
    let crds = if testbed::oracles().is_some() { GatewayCrds::AllOfficial } else { GatewayCrds::StandIns };
    let cluster = Cluster::for_troupe(binary, crds)?;
    cluster.grant_roles(&["--set=modules.cloud-sql=true,modules.app-routing=true"])?;
    let classes = stand_in_crd("secrets-store.csi.x-k8s.io", "v1", "SecretProviderClass");
    cluster.install_crds(&[printed_crds(binary, "cloud-sql,app-routing")?, vec![classes]].concat())?;
    let settings = json!({"spec": {"appRouting": {"msi": "msi", "tenantId": "tenant"}}});
    cluster.api.create(&Ref::new("OperatorConfig", "default", "troupe").manifest(settings))?;
    Ok(cluster)
}

pub fn troupe<'a>(binary: &Path, cluster: &'a Cluster) -> Launch<'a> {
    Launch::new(binary, cluster).args(&["--modules=gateway,guard,cloud-sql,app-routing"])
}
