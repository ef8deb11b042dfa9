//! The module's CRDs: their schemas, and their installation.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{documents, printed_crds, required_oracles};

use super::{AppRoutingEnv, CLIENT, NIC, at, cluster_scoped, zone};
use crate::schemas::all_constraints;
use crate::{binary, crd, merged};

/// Fields that the Go operator's CRDs do not have.
const ADDED: [&str; 8] = [
    "image",
    "resources",
    "tolerations",
    "nodeSelector",
    "config",
    "streams",
    "filters.ingressClasses",
    "filters.excludedDomains",
];

/// Returns `[the Go operator's CRD, troupe's CRD]` for each kind.
pub fn pairs() -> Result<Vec<[Value; 2]>> {
    let folder = required_oracles()?;
    let pair = |troupe_crd: Value| {
        let file = format!(
            "app-routing/crds/approuting.kubernetes.azure.com_{}.yaml",
            troupe_crd["spec"]["names"]["plural"].as_str().unwrap_or_default()
        );
        Ok([documents(&std::fs::read_to_string(folder.join(file))?)?.remove(0), troupe_crd])
    };
    printed_crds(binary(), "app-routing")?
        .into_iter()
        .filter(|crd| crd["spec"]["group"] != "troupe.dev")
        .map(pair)
        .collect()
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_crds_have_every_field_default_and_limit_of_the_go_operators() -> Result<()> {
    for pair in pairs()? {
        // troupe's CEL rules are written differently, so only the fields that have rules are compared.
        let placed = |constraint: String| {
            constraint
                .split_once("x-kubernetes-validations")
                .map_or(constraint.clone(), |(path, _)| path.to_owned() + "rules")
        };
        let [go_crd, mut troupe_crd] = pair
            .each_ref()
            .map(|crd| all_constraints(crd).into_iter().map(placed).collect::<std::collections::BTreeSet<_>>());
        troupe_crd.retain(|constraint| {
            !ADDED.iter().any(|field| {
                constraint.split_once(".spec.").is_some_and(|(_, rest)| {
                    rest.strip_prefix(field).is_some_and(|rest| rest.starts_with(['.', ':', '[']))
                })
            })
        });
        let (missing, added): (Vec<_>, Vec<_>) =
            (go_crd.difference(&troupe_crd).collect(), troupe_crd.difference(&go_crd).collect());
        assert!(
            go_crd.len() > 10 && missing.is_empty() && added.is_empty(),
            "missing {missing:#?}, and added {added:#?}"
        );
        let columns = pair
            .each_ref()
            .map(|crd| crd["spec"]["versions"][0]["additionalPrinterColumns"].as_array().cloned().unwrap_or_default());
        assert_eq!(columns[0], columns[1]);
    }
    Ok(())
}

#[test]
fn the_validation_rules_accept_valid_specs_and_refuse_the_others() -> Result<()> {
    let examples = documents(include_str!("../../../deploy/examples/app-routing.yaml"))?;
    check_rules(&printed_crds(binary(), "app-routing")?, &examples)
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_go_operators_rules_take_and_refuse_the_same() -> Result<()> {
    check_rules(&pairs()?.into_iter().map(|[go_crd, _]| go_crd).collect::<Vec<_>>(), &[])
}

fn check_rules(crds: &[Value], examples: &[Value]) -> Result<()> {
    let secret = json!({"name": "ab", "namespace": "ab"});
    let certificate = |more| json!({"defaultSSLCertificate": more});
    let dns = |more| {
        merged(
            json!({"resourceName": "ab", "dnsZoneResourceIDs": [zone("dnszones", "a")], "resourceTypes": ["Ingress"], "identity": {"serviceAccount": "ab"}}),
            more,
        )
    };
    let beside =
        |from, to| dns(json!({"dnsZoneResourceIDs": [zone("dnszones", "a"), zone("dnszones", "b").replace(from, to)]}));
    let cases = [
        (cluster_scoped(NIC, "new"), certificate(json!({"secret": secret, "forceSSLRedirect": true})), true),
        (cluster_scoped(NIC, "new"), certificate(json!({"keyVaultURI": "https://a/b/c"})), true),
        (cluster_scoped(NIC, "new"), certificate(json!({"keyVaultURI": "a b"})), false),
        (cluster_scoped(NIC, "new"), certificate(json!({"forceSSLRedirect": true})), false),
        (cluster_scoped(NIC, "new"), certificate(json!({"secret": secret, "keyVaultURI": "https://a/b/c"})), false),
        (cluster_scoped(NIC, "new"), json!({"scaling": {"minReplicas": 3, "maxReplicas": 3}}), true),
        (cluster_scoped(NIC, "new"), json!({"scaling": {"minReplicas": 3, "maxReplicas": 2}}), false),
        (cluster_scoped(NIC, "old"), json!({"ingressClassName": "other"}), false),
        (cluster_scoped(NIC, "old"), json!({"controllerNamePrefix": "other"}), false),
        (at("DefaultDomainCertificate", "old"), json!({"target": {"secret": "other"}}), false),
        (at("DefaultDomainCertificate", "new"), json!({"target": {}}), false),
    ];
    let mut cases = Vec::from(cases);
    for object in [cluster_scoped("ClusterExternalDNS", "new"), at("ExternalDNS", "new")] {
        let specs = [
            (beside("/b", "/c"), true),
            (beside("/s/", "/t/"), false),
            (beside("/G/", "/H/"), false),
            (beside("dnszones", "privatednszones"), false),
            (dns(json!({"resourceTypes": ["service"]})), false),
            (dns(json!({"identity": {"serviceAccount": null}})), false),
            (dns(json!({"identity": {"type": "managedIdentity"}})), false),
            (dns(json!({"identity": {"type": "managedIdentity", "clientID": CLIENT}})), true),
        ];
        cases.extend(specs.map(|(spec, is_valid)| (object.clone(), spec, is_valid)));
    }
    let env = AppRoutingEnv::bare()?;
    env.cluster.install_crds(crds)?;
    env.put(&cluster_scoped(NIC, "old"), json!({}))?;
    env.put(&at("DefaultDomainCertificate", "old"), json!({"spec": {"target": {"secret": "old"}}}))?;
    for (object, spec, is_valid) in &cases {
        let outcome = env.api.try_apply(&object.manifest(json!({"spec": spec})));
        assert_eq!(outcome == "ok", *is_valid, "{spec}: {outcome}");
    }
    examples
        .iter()
        .for_each(|example| assert!(env.api.try_apply(example).ends_with("ok"), "{}", env.api.try_apply(example)));
    Ok(())
}

#[test]
fn only_the_leader_installs_the_crds_and_none_in_use_is_deleted() -> Result<()> {
    let env = AppRoutingEnv::bare()?;
    let [nginx, cluster_wide, local] = ["nginxingresscontrollers", "clusterexternaldnses", "externaldnses"]
        .map(|plural| crd(&format!("{plural}.approuting.kubernetes.azure.com")));
    env.put(&at("Lease", "troupe"), json!({"spec": {"holderIdentity": "other", "leaseDurationSeconds": 3600}}))?;
    let flags = ["--modules=app-routing", &env.config_flag(json!({}))?];
    let troupe = crate::launch(&env.cluster).args(&flags).start()?;
    troupe.wait_until_idle()?;
    assert!(!env.api.exists(&nginx)?);

    env.api.patch(&at("Lease", "troupe"), &json!({"spec": {"holderIdentity": ""}}))?;
    env.wait_for_object(&cluster_scoped(NIC, "default"))?;
    env.wait_for_condition(&cluster_scoped(NIC, "default"), "IngressClassReady", "True IngressClassIsReady")?;
    assert!(!env.api.exists(&local)?);
    env.configure(json!({"enableWorkloadIdentity": true}))?;
    [&cluster_wide, &local].iter().try_for_each(|crd| env.wait_for_object(crd).map(drop))?;
    env.api.patch(&local, &json!({"spec": {"names": {"shortNames": ["old"]}}}))?;
    env.wait_for_field(&local, "/spec/names/shortNames", json!(["edns"]))?;
    let troupe = env.restart_without_writes(troupe, json!({}))?;

    env.configure(json!({"disableIngressNginx": true}))?;
    troupe.wait_until_idle()?;
    assert!(
        env.api.exists(&local)?
            && env.api.exists(&cluster_scoped(NIC, "default"))?
            && env.managed_names("Deployment")?.contains("nginx")
    );
    env.api.delete(&cluster_scoped(NIC, "default"))?;
    env.wait_for_deletion(&nginx)
}
