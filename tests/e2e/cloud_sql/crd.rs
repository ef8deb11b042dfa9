//! troupe's AuthProxyWorkload CRD, compared with the Go operator's.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{documents, printed_crds, required_oracles};

use super::env::{CloudSqlEnv, named};
use super::{IMAGE, cluster_with_controllers, module, serve};
use crate::schemas::all_constraints;
use crate::{binary, merged};

fn go_crd() -> Result<Value> {
    let folder = required_oracles()?;
    Ok(documents(&std::fs::read_to_string(folder.join("cloud-sql/authproxyworkloads.crd.v1.4.2.yaml"))?)?.remove(0))
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_crd_takes_all_that_the_go_operators_does() -> Result<()> {
    let go_crd = go_crd()?;
    let [go_crd, troupe_crd] = [&go_crd, &printed_crds(binary(), "cloud-sql")?[0]].map(all_constraints);
    let is_under = |constraint: &str, fields: &[&str]| {
        let rest = constraint.strip_prefix("AuthProxyWorkload.spec.authProxyContainer.").unwrap_or_default();
        fields.iter().any(|field| rest.strip_prefix(field).is_some_and(|rest| rest.starts_with(['.', ':'])))
    };
    // These fields preserve unknown fields, so they accept whatever the Go operator's schema does.
    let whole = ["container", "resources"];
    for field in whole {
        assert!(troupe_crd.contains(&format!(
            "AuthProxyWorkload.spec.authProxyContainer.{field}: x-kubernetes-preserve-unknown-fields true"
        )));
    }
    // The Go operator's later releases have the first three fields, and accept DNS names as connection strings.
    let added = [
        "securityContext",
        "minSigtermDelay",
        "refreshStrategy",
        "containerPatch",
        "sidecar",
        "authentication.credentialsFileSecret",
    ];
    let missing = go_crd.difference(&troupe_crd).filter(|constraint| !constraint.contains("connectionString: pattern"));
    let mut differences: Vec<_> =
        missing.chain(troupe_crd.difference(&go_crd).filter(|constraint| !is_under(constraint, &added))).collect();
    differences.retain(|constraint| !is_under(constraint, &whole));
    assert!(
        go_crd.len() > 100 && differences.is_empty(),
        "{:#?}",
        differences.iter().map(|constraint| (go_crd.contains(*constraint), constraint)).collect::<Vec<_>>()
    );
    Ok(())
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn troupe_runs_with_the_go_operators_crd() -> Result<()> {
    let go_crd = go_crd()?;
    let (cluster, _controllers) = cluster_with_controllers()?;
    cluster.install_crds(&[go_crd])?;
    let (env, troupe) = (CloudSqlEnv::new(&cluster)?, serve(&cluster, module(&cluster))?);
    env.run("Deployment", "web")?;
    env.put(
        "db",
        merged(named("Deployment", "web"), json!({"authProxyContainer": {"resources": {"limits": {"cpu": 1}}}})),
    )?;
    assert_eq!(
        env.wait_for_pod("web", &format!("db 1,{IMAGE}"))?["spec"]["initContainers"][0]["resources"]["limits"]["cpu"],
        "1"
    );
    env.wait_for_status("db", "True FinishedReconcile")?;
    troupe.wait_until_idle()
}
