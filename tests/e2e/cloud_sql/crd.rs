//! troupe's CRD, held to the Go operator's.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{documents, printed_crds, required_oracles};

use super::site::{Site, named};
use super::{IMAGE, module, own_cluster, serve};
use crate::schemas::all_demands;
use crate::{binary, merged};

fn theirs() -> Result<Value> {
    let folder = required_oracles()?;
    Ok(documents(&std::fs::read_to_string(folder.join("cloud-sql/authproxyworkloads.crd.v1.4.2.yaml"))?)?.remove(0))
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_crd_takes_all_that_the_go_operators_does() -> Result<()> {
    let theirs = theirs()?;
    let [theirs, ours] = [&theirs, &printed_crds(binary(), "cloud-sql")?[0]].map(all_demands);
    let is_under = |demand: &str, fields: &[&str]| {
        let rest = demand.strip_prefix("AuthProxyWorkload.spec.authProxyContainer.").unwrap_or_default();
        fields.iter().any(|field| rest.strip_prefix(field).is_some_and(|rest| rest.starts_with(['.', ':'])))
    };
    // Parts of a pod are kept whole, and so hold whatever that schema does.
    let whole = ["container", "resources"];
    for field in whole {
        assert!(ours.contains(&format!(
            "AuthProxyWorkload.spec.authProxyContainer.{field}: x-kubernetes-preserve-unknown-fields true"
        )));
    }
    // Its later releases have the first three, and take DNS names.
    let added = [
        "securityContext",
        "minSigtermDelay",
        "refreshStrategy",
        "containerPatch",
        "sidecar",
        "authentication.credentialsFileSecret",
    ];
    let missing = theirs.difference(&ours).filter(|demand| !demand.contains("connectionString: pattern"));
    let mut differences: Vec<_> =
        missing.chain(ours.difference(&theirs).filter(|demand| !is_under(demand, &added))).collect();
    differences.retain(|demand| !is_under(demand, &whole));
    assert!(
        theirs.len() > 100 && differences.is_empty(),
        "{:#?}",
        differences.iter().map(|demand| (theirs.contains(*demand), demand)).collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn troupe_runs_with_the_go_operators_crd() -> Result<()> {
    let theirs = theirs()?;
    let (cluster, _controllers) = own_cluster()?;
    cluster.install_crds(&[theirs])?;
    let (site, troupe) = (Site::new(&cluster)?, serve(&cluster, module(&cluster))?);
    site.run("Deployment", "web")?;
    site.put(
        "db",
        merged(named("Deployment", "web"), json!({"authProxyContainer": {"resources": {"limits": {"cpu": 1}}}})),
    )?;
    assert_eq!(
        site.runs("web", &format!("db 1,{IMAGE}"))?["spec"]["initContainers"][0]["resources"]["limits"]["cpu"],
        "1"
    );
    site.says("db", "True FinishedReconcile")?;
    troupe.wait_until_idle()
}
