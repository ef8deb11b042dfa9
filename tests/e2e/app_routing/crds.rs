//! The module's CRDs: their schemas, and their installation.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{documents, printed_crds, required_oracles};

use super::{CLIENT, NIC, Site, at, global, zone};
use crate::schemas::all_demands;
use crate::{binary, crd, merged};

/// Fields that the Go operator's do not have.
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

/// Each of troupe's, after the Go operator's of that name.
pub fn pairs() -> Result<Vec<[Value; 2]>> {
    let folder = required_oracles()?;
    let pair = |ours: Value| {
        let file = format!(
            "app-routing/crds/approuting.kubernetes.azure.com_{}.yaml",
            ours["spec"]["names"]["plural"].as_str().unwrap_or_default()
        );
        Ok([documents(&std::fs::read_to_string(folder.join(file))?)?.remove(0), ours])
    };
    printed_crds(binary(), "app-routing")?
        .into_iter()
        .filter(|crd| crd["spec"]["group"] != "troupe.dev")
        .map(pair)
        .collect()
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn they_have_every_field_default_and_limit_of_the_go_operators() -> Result<()> {
    for pair in pairs()? {
        // Rules are in troupe's own terms, so only where they stand is compared here.
        let placed = |demand: String| {
            demand.split_once("x-kubernetes-validations").map_or(demand.clone(), |(path, _)| path.to_owned() + "rules")
        };
        let [theirs, mut ours] = pair
            .each_ref()
            .map(|crd| all_demands(crd).into_iter().map(placed).collect::<std::collections::BTreeSet<_>>());
        ours.retain(|demand| {
            !ADDED.iter().any(|field| {
                demand.split_once(".spec.").is_some_and(|(_, rest)| {
                    rest.strip_prefix(field).is_some_and(|rest| rest.starts_with(['.', ':', '[']))
                })
            })
        });
        let (missing, added): (Vec<_>, Vec<_>) =
            (theirs.difference(&ours).collect(), ours.difference(&theirs).collect());
        assert!(
            theirs.len() > 10 && missing.is_empty() && added.is_empty(),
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
fn their_rules_take_valid_specs_and_refuse_the_others() -> Result<()> {
    let examples = documents(include_str!("../../../deploy/examples/app-routing.yaml"))?;
    check_rules(&printed_crds(binary(), "app-routing")?, &examples)
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn the_go_operators_rules_take_and_refuse_the_same() -> Result<()> {
    check_rules(&pairs()?.into_iter().map(|[theirs, _]| theirs).collect::<Vec<_>>(), &[])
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
        (global(NIC, "new"), certificate(json!({"secret": secret, "forceSSLRedirect": true})), true),
        (global(NIC, "new"), certificate(json!({"keyVaultURI": "https://a/b/c"})), true),
        (global(NIC, "new"), certificate(json!({"keyVaultURI": "a b"})), false),
        (global(NIC, "new"), certificate(json!({"forceSSLRedirect": true})), false),
        (global(NIC, "new"), certificate(json!({"secret": secret, "keyVaultURI": "https://a/b/c"})), false),
        (global(NIC, "new"), json!({"scaling": {"minReplicas": 3, "maxReplicas": 3}}), true),
        (global(NIC, "new"), json!({"scaling": {"minReplicas": 3, "maxReplicas": 2}}), false),
        (global(NIC, "old"), json!({"ingressClassName": "other"}), false),
        (global(NIC, "old"), json!({"controllerNamePrefix": "other"}), false),
        (at("DefaultDomainCertificate", "old"), json!({"target": {"secret": "other"}}), false),
        (at("DefaultDomainCertificate", "new"), json!({"target": {}}), false),
    ];
    let mut cases = Vec::from(cases);
    for object in [global("ClusterExternalDNS", "new"), at("ExternalDNS", "new")] {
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
    let site = Site::bare()?;
    site.cluster.install_crds(crds)?;
    site.put(&global(NIC, "old"), json!({}))?;
    site.put(&at("DefaultDomainCertificate", "old"), json!({"spec": {"target": {"secret": "old"}}}))?;
    for (object, spec, is_valid) in &cases {
        let outcome = site.api.try_apply(&object.manifest(json!({"spec": spec})));
        assert_eq!(outcome == "ok", *is_valid, "{spec}: {outcome}");
    }
    examples
        .iter()
        .for_each(|example| assert!(site.api.try_apply(example).ends_with("ok"), "{}", site.api.try_apply(example)));
    Ok(())
}

#[test]
fn only_the_leader_installs_them_and_none_in_use_is_deleted() -> Result<()> {
    let site = Site::bare()?;
    let [nginx, cluster_wide, local] = ["nginxingresscontrollers", "clusterexternaldnses", "externaldnses"]
        .map(|plural| crd(&format!("{plural}.approuting.kubernetes.azure.com")));
    site.put(&at("Lease", "troupe"), json!({"spec": {"holderIdentity": "other", "leaseDurationSeconds": 3600}}))?;
    let flags = ["--modules=app-routing", &site.config_flag(json!({}))?];
    let troupe = crate::launch(&site.cluster).args(&flags).start()?;
    troupe.wait_until_idle()?;
    assert!(!site.api.exists(&nginx)?);

    site.api.patch(&at("Lease", "troupe"), &json!({"spec": {"holderIdentity": ""}}))?;
    site.gets(&global(NIC, "default"))?;
    site.says(&global(NIC, "default"), "IngressClassReady", "True IngressClassIsReady")?;
    assert!(!site.api.exists(&local)?);
    site.configure(json!({"enableWorkloadIdentity": true}))?;
    [&cluster_wide, &local].iter().try_for_each(|crd| site.gets(crd).map(drop))?;
    site.api.patch(&local, &json!({"spec": {"names": {"shortNames": ["old"]}}}))?;
    site.has(&local, "/spec/names/shortNames", json!(["edns"]))?;
    let troupe = site.is_at_rest(troupe, json!({}))?;

    site.configure(json!({"disableIngressNginx": true}))?;
    troupe.wait_until_idle()?;
    assert!(
        site.api.exists(&local)?
            && site.api.exists(&global(NIC, "default"))?
            && site.made("Deployment")?.contains("nginx")
    );
    site.api.delete(&global(NIC, "default"))?;
    site.loses(&nginx)
}
