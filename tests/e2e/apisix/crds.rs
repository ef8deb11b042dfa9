//! troupe's CRDs for the `apisix.apache.org` kinds, held to the Go controller's.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, documents, printed_crds, required_oracles};

use super::site::Site;
use crate::schemas::all_demands;
use crate::{binary, launch, own_cluster};

/// Fields that the Go controller's CRDs do not have.
const ADDED: [&str; 1] = ["PluginConfig.spec.plugins[].secretRef"];

/// Each of troupe's, after the Go controller's of that name.
fn pairs() -> Result<Vec<[Value; 2]>> {
    let folder = required_oracles()?;
    let mut ours = printed_crds(binary(), "gateway")?;
    ours.retain(|crd| crd["spec"]["group"] == "apisix.apache.org");
    assert_eq!(ours.len(), 12);
    let pair = |ours: Value| {
        let plural = ours["spec"]["names"]["plural"].as_str().unwrap_or_default();
        let read = |file: &str| {
            anyhow::Ok(documents(&std::fs::read_to_string(folder.join("gateway/apisix-crds").join(file))?)?.remove(0))
        };
        let mut theirs = read(&format!("apisix.apache.org_{plural}.yaml"))?;
        let patches = [("apisixconsumers", "hmac_auth_validation"), ("consumers", "consumer_credential_oneof")];
        for (_, name) in patches.iter().filter(|(patched, _)| *patched == plural) {
            let patch: json_patch::Patch = serde_json::from_value(read(&format!("patches/{name}.yaml"))?)?;
            json_patch::patch(&mut theirs, &patch)?;
        }
        Ok([theirs, ours])
    };
    ours.into_iter().map(pair).collect()
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_crds_take_and_refuse_what_the_go_controllers_do() -> Result<()> {
    for pair in pairs()? {
        let [theirs, mut ours] = pair.each_ref().map(all_demands);
        assert!(theirs.len() > 10, "{theirs:?}");
        ours.retain(|demand| !ADDED.iter().any(|field| demand.starts_with(field)));
        let (missing, added): (Vec<_>, Vec<_>) =
            (theirs.difference(&ours).collect(), ours.difference(&theirs).collect());
        assert!(missing.is_empty() && added.is_empty(), "missing {missing:#?}, and added {added:#?}");
    }
    Ok(())
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn troupe_runs_with_the_go_controllers_crds() -> Result<()> {
    let theirs: Vec<_> = pairs()?.into_iter().map(|[theirs, _]| theirs).collect();
    let cluster = own_cluster()?;
    cluster.install_crds(&theirs)?;
    let (site, _troupe) = (Site::start(&cluster, AdminMode::Standalone)?, launch(&cluster).lead()?);
    site.gateway_proxy(json!({}), json!({}))?;
    site.classes("GatewayProxy")?;
    site.one_of_each()?;
    site.wait_for_one_of_each()
}
