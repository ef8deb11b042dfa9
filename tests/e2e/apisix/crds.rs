//! troupe's CRDs for the `apisix.apache.org` kinds, compared with the Go controller's.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, documents, printed_crds, required_oracles};

use super::env::ApisixEnv;
use crate::schemas::all_constraints;
use crate::{binary, exclusive_cluster, launch};

/// Fields that the Go controller's CRDs do not have.
const ADDED: [&str; 1] = ["PluginConfig.spec.plugins[].secretRef"];

/// Returns `[the Go controller's CRD, troupe's CRD]` for each kind.
fn pairs() -> Result<Vec<[Value; 2]>> {
    let folder = required_oracles()?;
    let mut troupe_crd = printed_crds(binary(), "gateway")?;
    troupe_crd.retain(|crd| crd["spec"]["group"] == "apisix.apache.org");
    assert_eq!(troupe_crd.len(), 12);
    let pair = |troupe_crd: Value| {
        let plural = troupe_crd["spec"]["names"]["plural"].as_str().unwrap_or_default();
        let read = |file: &str| {
            anyhow::Ok(documents(&std::fs::read_to_string(folder.join("gateway/apisix-crds").join(file))?)?.remove(0))
        };
        let mut go_crd = read(&format!("apisix.apache.org_{plural}.yaml"))?;
        let patches = [("apisixconsumers", "hmac_auth_validation"), ("consumers", "consumer_credential_oneof")];
        for (_, name) in patches.iter().filter(|(patched, _)| *patched == plural) {
            let patch: json_patch::Patch = serde_json::from_value(read(&format!("patches/{name}.yaml"))?)?;
            json_patch::patch(&mut go_crd, &patch)?;
        }
        Ok([go_crd, troupe_crd])
    };
    troupe_crd.into_iter().map(pair).collect()
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_crds_take_and_refuse_what_the_go_controllers_do() -> Result<()> {
    for pair in pairs()? {
        let [go_crd, mut troupe_crd] = pair.each_ref().map(all_constraints);
        assert!(go_crd.len() > 10, "{go_crd:?}");
        troupe_crd.retain(|constraint| !ADDED.iter().any(|field| constraint.starts_with(field)));
        let (missing, added): (Vec<_>, Vec<_>) =
            (go_crd.difference(&troupe_crd).collect(), troupe_crd.difference(&go_crd).collect());
        assert!(missing.is_empty() && added.is_empty(), "missing {missing:#?}, and added {added:#?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn troupe_runs_with_the_go_controllers_crds() -> Result<()> {
    let go_crds: Vec<_> = pairs()?.into_iter().map(|[go_crd, _]| go_crd).collect();
    let cluster = exclusive_cluster()?;
    cluster.install_crds(&go_crds)?;
    let (env, _troupe) = (ApisixEnv::start(&cluster, AdminMode::Standalone)?, launch(&cluster).lead()?);
    env.gateway_proxy(json!({}), json!({}))?;
    env.classes("GatewayProxy")?;
    env.one_of_each()?;
    env.wait_for_one_of_each()
}
