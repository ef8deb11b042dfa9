//! The webhooks' certificate and `caBundle`, under each CA.

use std::time::{Duration, SystemTime};

use anyhow::{Result, anyhow};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use testbed::{Cluster, Ref, Troupe, eventually, stand_in_crd, until, without_failure};

use crate::guard::{OPERATOR_CONFIG_CRD, cluster_version_crd, new_ca};
use crate::webhooks::Connection;
use crate::{configure, crd, exclusive_cluster, launch, singleton, wait_for_config, writes};

fn secret() -> Ref {
    Ref::new("Secret", "default", "troupe-cert")
}

fn configuration() -> Ref {
    Ref::new("ValidatingWebhookConfiguration", "", "troupe.default")
}

/// The `caBundle` of the webhook configuration, and that of the CRD.
fn bundles(cluster: &Cluster) -> Result<[Value; 2]> {
    let (configuration, crd) = (cluster.api.get(&configuration())?, cluster.api.get(&crd(OPERATOR_CONFIG_CRD))?);
    Ok([&configuration["webhooks"][0], &crd["spec"]["conversion"]["webhook"]]
        .map(|webhook| webhook["clientConfig"]["caBundle"].clone()))
}

/// Sets the `caBundle` of the webhook configuration and of the CRD, as a CA injector does.
fn inject(cluster: &Cluster, bundle: &Value) -> Result<()> {
    let mut webhooks = cluster.api.get(&configuration())?["webhooks"].clone();
    webhooks[0]["clientConfig"]["caBundle"] = bundle.clone();
    cluster.api.patch(&configuration(), &json!({"webhooks": webhooks}))?;
    cluster
        .api
        .patch(
            &crd(OPERATOR_CONFIG_CRD),
            &json!({"spec": {"conversion": {"webhook": {"clientConfig": {"caBundle": bundle}}}}}),
        )
        .map(drop)
}

/// A Secret's data, for a certificate that is `days[0]` old and has `days[1]` left.
fn issued(host: &str, days: [u64; 2]) -> Result<Value> {
    let ([age, left], now) = (days.map(|days| Duration::from_secs(days * 86400)), SystemTime::now());
    let (mut ca, mut leaf) = (rcgen::CertificateParams::new([])?, rcgen::CertificateParams::new([host.into()])?);
    ca.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    ca.distinguished_name.push(rcgen::DnType::CommonName, "another CA");
    (leaf.not_before, leaf.not_after) = ((now - age).into(), (now + left).into());
    let (ca, key) =
        (rcgen::CertifiedIssuer::self_signed(ca, rcgen::KeyPair::generate()?)?, rcgen::KeyPair::generate()?);
    let [ca, certificate, key] =
        [ca.pem(), leaf.signed_by(&key, &ca)?.pem(), key.serialize_pem()].map(|pem| STANDARD.encode(pem));
    Ok(json!({"ca.crt": ca, "tls.crt": certificate, "tls.key": key}))
}

fn wait_until_served(troupe: &Troupe, host: &str, bundle: &Value) -> Result<()> {
    eventually("the certificate to be served", || Connection::open(troupe, host, bundle).map(drop))
}

/// Makes the API server call the conversion webhook and the validating webhook.
fn review(cluster: &Cluster) -> Result<()> {
    cluster.api.get(&Ref::new("troupe.dev/v1beta1/OperatorConfig", "default", "troupe"))?;
    let outcome =
        cluster.api.try_create(&singleton("default").manifest(json!({"spec": {"gateway": {"controllerName": "x"}}})));
    outcome.contains("expected DOMAIN/PATH").then_some(()).ok_or_else(|| anyhow!(outcome))
}

#[test]
fn the_self_signed_ca_rotates_with_overlap_and_repairs_damage() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (api, data) = (&cluster.api, || Ok::<_, anyhow::Error>(cluster.api.get(&secret())?["data"].clone()));
    configure(&cluster, json!({}))?;
    let leader = launch(&cluster).with_webhooks().lead()?;
    let standby = launch(&cluster).with_webhooks().start()?;
    eventually("the webhooks", || review(&cluster))?;

    // An old certificate is due for rotation at once. It must stay in use while a paused CRD cannot get the next CA.
    let pause = |value: Option<&str>| {
        api.patch(&crd(OPERATOR_CONFIG_CRD), &json!({"metadata": {"annotations": {"troupe.dev/paused": value}}}))
    };
    let old = issued("127.0.0.1", [80, 10])?;
    pause(Some("true"))?;
    until("the pause", 1.0, || leader.metric("troupe_paused_objects", "CustomResourceDefinition"))?;
    inject(&cluster, &old["ca.crt"])?;
    leader.wait_until_idle()?;
    api.patch(&secret(), &json!({"data": old}))?;
    until("the next pair", true, || Ok(data()?["next.crt"].is_string()))?;
    leader.wait_until_idle()?;
    assert_eq!((&data()?["tls.crt"], &api.get(&secret())?["metadata"]["annotations"]), (&old["tls.crt"], &Value::Null));
    eventually("the webhooks", || review(&cluster))?;

    // The API server reuses its connections, so only a new connection shows which certificate is served.
    let connect = |bundle: &Value| Connection::open(&standby, "127.0.0.1", bundle).map(drop);
    without_failure(
        || review(&cluster).and_then(|()| bundles(&cluster)?.iter().try_for_each(connect)),
        || {
            pause(None)?;
            until("the old certificate to go", true, || Ok(connect(&old["ca.crt"]).is_err()))
        },
    )?;
    let days_left = (standby.metric("troupe_certificate_expiry_timestamp_seconds", "")?
        - jiff::Timestamp::now().as_second() as f64)
        / 86400.0;
    assert_eq!(days_left.round(), 365.0);

    let damage: [&dyn Fn() -> Result<()>; 5] = [
        &|| api.patch(&secret(), &json!({"data": {"tls.key": "bm90IGEga2V5"}})).map(drop),
        &|| api.patch(&secret(), &json!({"data": issued("another.host", [1, 89])?})).map(drop),
        &|| api.delete(&secret()),
        &|| api.delete(&configuration()),
        &|| inject(&cluster, &new_ca()?.into()),
    ];
    for damage in damage {
        let repairs = leader.metric("troupe_repairs_total", "")?;
        damage()?;
        until("a repair", true, || Ok(leader.metric("troupe_repairs_total", "")? > repairs))?;
        until("both bundles", true, || {
            Ok(bundles(&cluster)? == [data()?["ca.crt"].clone(), data()?["ca.crt"].clone()])
        })?;
        wait_until_served(&standby, "127.0.0.1", &data()?["ca.crt"])?;
        eventually("the webhooks", || review(&cluster))?;
    }

    // Once an object has an injector's annotation, troupe leaves its `caBundle` to that injector.
    for object in [configuration(), crd(OPERATOR_CONFIG_CRD)] {
        api.patch(&object, &json!({"metadata": {"annotations": {"cert-manager.io/inject-ca-from-secret": "a/b"}}}))?;
    }
    let injected_ca = Value::from(new_ca()?);
    inject(&cluster, &injected_ca)?;
    wait_for_config(&cluster, "default", "GuardReady", "False WrongCaBundle")?;
    leader.wait_until_idle()?;
    assert_eq!(bundles(&cluster)?, [injected_ca.clone(), injected_ca]);
    Ok(())
}

/// The test acts as each CA's controller: it fills the Secret, and the `caBundle`s if that controller would.
#[test]
fn cert_manager_openshift_and_olm_are_detected_and_not_overwritten() -> Result<()> {
    const HOST: &str = "troupe.default.svc";
    let cluster = exclusive_cluster()?;
    let (api, service) = (&cluster.api, Ref::new("Service", "default", "troupe"));
    cluster.install_crds(&[stand_in_crd("cert-manager.io", "v1", "Certificate"), cluster_version_crd()])?;
    api.create(&service.manifest(json!({"spec": {"ports": [{"port": 443}]}})))?;
    configure(&cluster, json!({}))?;
    let injectors = |object: Ref| -> Result<Value> {
        let mut annotations = api.get(&object)?["metadata"]["annotations"].as_object().cloned().unwrap_or_default();
        annotations.retain(|name, _| name.contains("/inject-"));
        Ok(annotations.into())
    };
    let wait_for_annotations = |expected: Value| {
        until("the annotations", [expected.clone(), expected], || {
            Ok([injectors(configuration())?, injectors(crd(OPERATOR_CONFIG_CRD))?])
        })
    };
    let wait_for_guard = |expected| wait_for_config(&cluster, "default", "GuardReady", expected);

    let certificate =
        api.create(&Ref::new("cert-manager.io/v1/Certificate", "default", "troupe-cert").manifest(json!({})))?;
    let mut troupe = launch(&cluster).spawn()?;
    wait_for_annotations(json!({"cert-manager.io/inject-ca-from": "default/troupe-cert"}))?;
    wait_for_guard("False NoCaBundle")?;
    assert_eq!(troupe.probe("/readyz")?, "503 Secret default/troupe-cert does not exist");
    // troupe serves cert-manager's certificate unchanged, even one so old that troupe would rotate its own.
    for data in [issued(HOST, [1, 89])?, issued(HOST, [80, 10])?] {
        api.apply(&secret().manifest(json!({"data": data})))?;
        wait_until_served(&troupe, HOST, &data["ca.crt"])?;
        inject(&cluster, &data["ca.crt"])?;
        wait_for_guard("True Running")?;
    }
    assert_eq!(troupe.probe("/readyz")?, "200 ok");
    let (injected, mut webhooks) = (bundles(&cluster)?, api.get(&configuration())?["webhooks"].clone());
    webhooks[0]["failurePolicy"] = "Fail".into();
    api.patch(&configuration(), &json!({"webhooks": webhooks}))?;
    until("the repair", "Ignore", || Ok(api.get(&configuration())?["webhooks"][0]["failurePolicy"].clone()))?;
    assert_eq!(bundles(&cluster)?, injected);

    api.create(&Ref::new("config.openshift.io/v1/ClusterVersion", "", "version").manifest(json!({})))?;
    api.delete(&Ref::of(&certificate))?;
    wait_for_annotations(json!({"service.beta.openshift.io/inject-cabundle": "true"}))?;
    let annotations = json!({"service.beta.openshift.io/serving-cert-secret-name": "troupe-cert"});
    until("the Service's annotation", annotations, || Ok(api.get(&service)?["metadata"]["annotations"].clone()))?;
    troupe.stop()?;
    assert!(!writes(&cluster)?.iter().any(|path| path.contains("/secrets")));

    // OLM names the Service after the Deployment, and grants what its bundle asks for.
    let owned_by = |kind, name| json!({"ownerReferences": [{"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "u", "controller": true}]});
    let pod = json!({"serviceAccountName": "olm", "containers": [{"name": "troupe", "image": "troupe"}]});
    let template = json!({"metadata": {"labels": {"a": "b"}}, "spec": pod});
    let replicas = json!({"metadata": owned_by("Deployment", "edge"), "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": template}});
    let mut data = issued("edge-service.default.svc", [1, 89])?;
    data["olmCAKey"] = std::mem::take(&mut data["ca.crt"]);
    for object in [
        Ref::new("ServiceAccount", "default", "olm").manifest(json!({})),
        Ref::new("ReplicaSet", "default", "edge-1").manifest(replicas),
        Ref::new("Pod", "default", "edge-1-a")
            .manifest(json!({"metadata": owned_by("ReplicaSet", "edge-1"), "spec": pod})),
        Ref::new("Service", "default", "edge-service").manifest(json!({"spec": {"ports": [{"port": 443}]}})),
        Ref::new("Secret", "default", "edge-service-cert").manifest(json!({"data": data})),
    ] {
        api.create(&object)?;
    }
    cluster.run(
        "kubectl",
        &["create", "clusterrolebinding", "olm", "--clusterrole=cluster-admin", "--serviceaccount=default:olm"],
    )?;
    let token = api.token("default", "olm", Some("edge-1-a"))?;
    let troupe = launch(&cluster).token(&token).env("OPERATOR_CONDITION_NAME", "").lead()?;
    wait_for_annotations(json!({}))?;
    until("OLM's CA", [data["olmCAKey"].clone(), data["olmCAKey"].clone()], || bundles(&cluster))?;
    assert_eq!(api.get(&configuration())?["webhooks"][0]["clientConfig"]["service"]["name"], "edge-service");
    wait_until_served(&troupe, "edge-service.default.svc", &data["olmCAKey"])
}

/// This happens in an upgrade from a release with no webhooks, whose leader stays until the new pod is ready.
#[test]
fn a_replica_becomes_ready_under_a_leader_that_issues_no_certificate() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut old = launch(&cluster).args(&["--modules=gateway"]).lead()?;
    let new = launch(&cluster).with_webhooks().start()?;
    assert!(!cluster.api.exists(&secret())?);
    old.stop()?;
    until("the certificate", true, || cluster.api.exists(&secret()))?;
    wait_until_served(&new, "127.0.0.1", &cluster.api.get(&secret())?["data"]["ca.crt"])
}
