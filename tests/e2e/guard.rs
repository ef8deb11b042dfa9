//! The admission policies that restrict a kind to one namespace, and the configuration of conversion webhooks.

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use testbed::{Cluster, GatewayCrds, Ref, chart, condition, documents, stand_in_crd, until, until_mentions};

use crate::{binary, configure, crd, exclusive_cluster, launch, singleton, wait_for_config, writes};

pub const OPERATOR_CONFIG_CRD: &str = "operatorconfigs.troupe.dev";

pub fn policy(kind: &str) -> Ref {
    Ref::new("ValidatingAdmissionPolicy", "", &format!("{kind}-namespace-policy"))
}

pub fn binding(kind: &str) -> Ref {
    Ref::new("ValidatingAdmissionPolicyBinding", "", &format!("{kind}-namespace-policy-binding"))
}

/// Installs another operator's CRD, and returns its name.
pub fn foreign_crd(cluster: &Cluster, kind: &str) -> Result<String> {
    cluster.install_crds(&[stand_in_crd("example.com", "v1", kind)])?;
    Ok(format!("{}s.example.com", kind.to_lowercase()))
}

/// Gives the operators what the chart grants for guarding these CRDs.
pub fn grant(cluster: &Cluster, listed: &[Value]) -> Result<()> {
    cluster.grant_roles(&["--set-json", &format!("settings.guard.crds={}", json!(listed))])
}

/// A CA certificate, in base64.
pub fn new_ca() -> Result<String> {
    Ok(STANDARD.encode(rcgen::generate_simple_self_signed(["ca".into()])?.cert.pem()))
}

fn wait_for_confinement(cluster: &Cluster, misplaced: &Ref, namespace: &str) -> Result<()> {
    let refusal = format!("may only be created in the namespace {namespace}");
    until_mentions("the policy", &refusal, || Ok(cluster.api.try_create(&misplaced.manifest(json!({})))))
}

#[test]
fn the_singleton_is_confined_by_a_policy_that_repairs_itself() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (api, policy, binding) = (&cluster.api, policy("operatorconfig"), binding("operatorconfig"));
    api.create(&singleton("kube-public").manifest(json!({})))?;
    let mut troupe = launch(&cluster).lead()?;
    wait_for_confinement(&cluster, &singleton("kube-system"), "default")?;
    assert_eq!(api.try_create(&singleton("default").manifest(json!({}))), "ok");
    assert!(
        api.try_create(&Ref::new("OperatorConfig", "default", "troupe-2").manifest(json!({}))).contains("^troupe$")
    );

    // An OperatorConfig that predates the policy is marked Ignored, and can still be edited and deleted.
    until("the misplaced OperatorConfig", "False Ignored", || {
        Ok(condition(&api.get(&singleton("kube-public"))?["status"], "Accepted"))
    })?;
    api.patch(&singleton("kube-public"), &json!({"spec": {"guard": {"paused": true}}}))?;
    api.delete(&singleton("kube-public"))?;

    let [right_policy, right_binding] = [api.get(&policy)?, api.get(&binding)?];
    assert_eq!(
        right_policy["metadata"]["ownerReferences"][0]["uid"],
        api.get(&crd(OPERATOR_CONFIG_CRD))?["metadata"]["uid"]
    );
    let managed_fields = |object: &Value| {
        let metadata = &object["metadata"];
        json!([
            object["spec"],
            metadata["labels"]["app"],
            metadata["labels"]["app.kubernetes.io/managed-by"],
            metadata["ownerReferences"]
        ])
    };
    let drifts = [
        (&policy, json!({"spec": {"validations": [{"expression": "true"}]}})),
        (&policy, json!({"spec": {"matchConditions": [{"name": "never", "expression": "false"}]}})),
        (
            &policy,
            json!({"metadata": {"labels": {"app": null, "app.kubernetes.io/managed-by": null, "team": "a"}, "ownerReferences": null}}),
        ),
        (
            &binding,
            json!({"spec": {"validationActions": ["Warn"], "matchResources": {"objectSelector": {"matchLabels": {"a": "b"}}}}}),
        ),
    ];
    for (position, (object, drift)) in drifts.iter().enumerate() {
        api.patch(object, drift)?;
        let right = if position < 3 { &right_policy } else { &right_binding };
        until(&format!("the repair of {drift}"), managed_fields(right), || Ok(managed_fields(&api.get(object)?)))?;
    }
    assert_eq!(api.get(&policy)?["metadata"]["labels"]["team"], "a");
    for (object, right) in [(&policy, &right_policy), (&binding, &right_binding)] {
        api.delete(object)?;
        until("a new one", managed_fields(right), || Ok(managed_fields(&api.get(object)?)))?;
    }
    wait_for_confinement(&cluster, &singleton("kube-system"), "default")?;

    let expected = [
        "Created x1: It was missing, and has been created",
        "Created x1: It was missing, and has been created",
        "Repaired x1: Put right: metadata.labels, metadata.ownerReferences",
        "Repaired x1: Put right: spec.matchConditions",
        "Repaired x1: Put right: spec.validations",
    ];
    until("the Events", expected, || api.events("default", "operatorconfig-namespace-policy"))?;
    assert_eq!(
        [troupe.metric("troupe_repairs_total", "drift")?, troupe.metric("troupe_repairs_total", "missing")?],
        [4.0, 4.0]
    );

    // A recreated CRD has a new UID. With the old UID as its owner, the policy would be garbage collected over and
    // over.
    api.delete(&crd(OPERATOR_CONFIG_CRD))?;
    until("the pair to go with its CRD", false, || {
        Ok(api.exists(&policy)? || api.exists(&binding)? || api.exists(&crd(OPERATOR_CONFIG_CRD))?)
    })?;
    cluster.install_gateway(binary(), GatewayCrds::Best)?;
    let uid = api.get(&crd(OPERATOR_CONFIG_CRD))?["metadata"]["uid"].clone();
    until("the new owner", uid, || Ok(api.get(&policy)?["metadata"]["ownerReferences"][0]["uid"].clone()))?;

    troupe.wait_until_idle()?;
    troupe.stop()?;
    let before = writes(&cluster)?;
    launch(&cluster).lead()?.wait_until_idle()?;
    assert_eq!(writes(&cluster)?, before);
    Ok(())
}

#[test]
fn a_listed_crd_is_confined_and_wired_in_each_ca_mode() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (api, namespace, widgets) = (&cluster.api, cluster.namespace("widgets")?, foreign_crd(&cluster, "Widget")?);
    cluster.install_crds(&[stand_in_crd("cert-manager.io", "v1", "Certificate"), cluster_version_crd()])?;
    let listed = |ca: Value| json!({"name": widgets, "namespace": namespace, "conversion": {"service": "hooks", "port": 4343, "ca": ca}});
    let list = |ca: &str| configure(&cluster, json!({"guard": {"crds": [listed(ca.into())]}}));
    let wait_for_guard = |expected| wait_for_config(&cluster, "default", "GuardReady", expected);
    let wiring = || -> Result<Value> {
        let live = api.get(&crd(&widgets))?;
        let annotations = live["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        let injectors: Vec<_> = annotations.iter().filter(|(name, _)| name.contains("/inject-")).collect();
        Ok(json!([live["spec"]["conversion"], injectors]))
    };
    let wired = |bundle: &str, injectors: Value| {
        let service = json!({"namespace": namespace, "name": "hooks", "port": 4343, "path": "/convert"});
        let webhook =
            json!({"clientConfig": {"service": service, "caBundle": bundle}, "conversionReviewVersions": ["v1"]});
        json!([{"strategy": "Webhook", "webhook": webhook}, injectors])
    };
    let mut troupe = launch(&cluster).with_webhooks().lead()?;

    // Another operator already has a policy of the name that troupe would use.
    let rule =
        json!({"apiGroups": ["example.com"], "apiVersions": ["*"], "resources": ["widgets"], "operations": ["CREATE"]});
    let spec = json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}]});
    api.create(
        &policy("widget")
            .manifest(json!({"metadata": {"labels": {"app.kubernetes.io/managed-by": "third-party"}}, "spec": spec})),
    )?;
    list("OLM")?;
    wait_for_guard("False Forbidden")?;
    grant(&cluster, &[json!({"name": widgets, "namespace": namespace, "conversion": {"service": "hooks"}})])?;
    wait_for_guard("False Clash")?;
    api.delete(&policy("widget"))?;
    wait_for_guard("False NoCa")?;
    wait_for_confinement(&cluster, &Ref::new("example.com/v1/Widget", "default", "stray"), &namespace)?;
    assert_eq!(wiring()?, json!([{"strategy": "None"}, []]));

    let [olm, rotated, secret_ca, injected] = [new_ca()?, new_ca()?, new_ca()?, new_ca()?];
    for ca in [&olm, &rotated] {
        api.apply(
            &Ref::new("Secret", &namespace, "hooks-cert")
                .manifest(json!({"data": {"olmCAKey": ca, "ca.crt": secret_ca}})),
        )?;
        until("OLM's CA", wired(ca, json!([])), wiring)?;
    }
    list("Secret")?;
    until("the Secret's CA", wired(&secret_ca, json!([])), wiring)?;

    list("CertManager")?;
    wait_for_guard("False NoCa")?;
    api.create(&Ref::new("cert-manager.io/v1/Certificate", &namespace, "hooks-cert").manifest(json!({})))?;
    let cert_manager = json!([["cert-manager.io/inject-ca-from", format!("{namespace}/hooks-cert")]]);
    until("the annotation", wired(&secret_ca, cert_manager.clone()), wiring)?;
    // The injector's bundle survives a repair of the fields around it.
    let drift = json!({"clientConfig": {"caBundle": injected, "service": {"port": 1}}, "conversionReviewVersions": ["v1beta1"]});
    api.patch(&crd(&widgets), &json!({"spec": {"conversion": {"webhook": drift}}}))?;
    until("the repair", wired(&injected, cert_manager), wiring)?;

    api.create(&Ref::new("config.openshift.io/v1/ClusterVersion", "", "version").manifest(json!({})))?;
    list("OpenShift")?;
    until(
        "the other annotation",
        wired(&injected, json!([["service.beta.openshift.io/inject-cabundle", "true"]])),
        wiring,
    )?;
    wait_for_guard("True Running")?;
    api.patch(&crd(&widgets), &json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}))?;
    wait_for_guard("False NoCaBundle")?;

    // The CRD is removed from the settings while troupe is down.
    troupe.stop()?;
    configure(&cluster, json!({}))?;
    let _troupe = launch(&cluster).lead()?;
    until("the pair to go", false, || Ok(api.exists(&policy("widget"))? || api.exists(&binding("widget"))?))?;
    assert!(api.exists(&policy("operatorconfig"))?);
    Ok(())
}

pub fn cluster_version_crd() -> Value {
    let mut crd = stand_in_crd("config.openshift.io", "v1", "ClusterVersion");
    crd["spec"]["scope"] = "Cluster".into();
    crd
}

#[test]
fn a_second_installation_reports_the_clash_and_takes_over_once_the_first_has_gone() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let other = cluster.namespace("second")?;
    cluster.api.create(&singleton(&other).manifest(json!({})))?;
    configure(&cluster, json!({}))?;
    let mut first = launch(&cluster).with_webhooks().lead()?;
    wait_for_config(&cluster, "default", "GuardReady", "True Running")?;
    first.wait_until_idle()?;
    let guarded = || -> Result<Value> {
        Ok(json!([cluster.api.get(&crd(OPERATOR_CONFIG_CRD))?["spec"], cluster.api.get(&policy("operatorconfig"))?]))
    };
    let before = guarded()?;

    let roles = documents(&chart::render("troupe", &other, &[])?)?;
    let is_rbac =
        |object: &&Value| object["kind"].as_str().is_some_and(|kind| kind.contains("Role") || kind == "ServiceAccount");
    roles.iter().filter(is_rbac).try_for_each(|object| cluster.api.apply(object).map(drop))?;
    let token = cluster.api.token(&other, "troupe", None)?;
    let second = launch(&cluster).token(&token).with_webhooks().args(&["--namespace", &other]).lead()?;
    wait_for_config(&cluster, &other, "GuardReady", "False Clash")?;
    wait_for_config(&cluster, "default", "Accepted", "True Accepted")?;
    [&first, &second].iter().try_for_each(|troupe| troupe.wait_until_idle())?;
    assert_eq!(guarded()?, before);
    // The second installation's webhook must not refuse the first installation's OperatorConfig.
    cluster.api.delete(&singleton("default"))?;
    configure(&cluster, json!({}))?;

    first.stop()?;
    cluster.api.delete(&binding("operatorconfig"))?;
    wait_for_config(&cluster, &other, "GuardReady", "True Running")?;
    wait_for_confinement(&cluster, &singleton("kube-public"), &other)
}

#[test]
fn without_admission_policies_the_webhook_confines_the_singleton() -> Result<()> {
    let kinds = ["validatingadmissionpolicies", "validatingadmissionpolicybindings"];
    let off = kinds.map(|kind| format!("admissionregistration.k8s.io/v1/{kind}=false")).join(",");
    let cluster =
        Cluster::start(&[&format!("--runtime-config={off}"), "--disable-admission-plugins=ValidatingAdmissionPolicy"])?;
    cluster.install_gateway(binary(), GatewayCrds::Best)?;
    configure(&cluster, json!({}))?;
    let _troupe = launch(&cluster).with_webhooks().lead()?;

    wait_for_config(&cluster, "default", "GuardReady", "False NoPolicyApi")?;
    until("the CRD's kept-by annotation", "troupe.default", || {
        Ok(cluster.api.get(&crd(OPERATOR_CONFIG_CRD))?["metadata"]["annotations"]["troupe.dev/kept-by"].take())
    })?;
    let misplaced = singleton("kube-public").manifest(json!({}));
    until_mentions("the refusal", "reads only the OperatorConfig default/troupe", || {
        Ok(cluster.api.try_create(&misplaced))
    })
}
