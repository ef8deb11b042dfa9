//! The default domain's certificate and DNS.

use std::os::unix::fs::symlink;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use axum::http::StatusCode;
use k8s_openapi::ByteString;
use serde_json::{Value, json};
use testbed::{Authority, Identity, Ref, Server, until};

use super::{AppRoutingEnv, CLIENT, at, cluster_scoped, in_system_namespace, zone};

const KIND: &str = "DefaultDomainCertificate";

fn issue(name: &str) -> Result<Identity> {
    Authority::new("domain")?.issue(name, &[&format!("*.{name}.example.com")])
}

fn encoded(text: &str) -> Value {
    json!(ByteString(text.into()))
}

impl AppRoutingEnv {
    fn ask_for_certificate(&self, name: &str, secret: &str) -> Result<Ref> {
        testbed::eventually("the CRD", || self.put(&at(KIND, name), json!({"spec": {"target": {"secret": secret}}})))
            .map(|_| at(KIND, name))
    }

    fn wait_for_certificate(&self, secret: &str, identity: &Identity) -> Result<()> {
        self.wait_for_field(
            &at("Secret", secret),
            "/data",
            json!({"tls.crt": encoded(&identity.certificate), "tls.key": encoded(&identity.key)}),
        )
    }
}

#[test]
fn a_mounted_certificate_is_followed_while_its_key_matches() -> Result<()> {
    let (env, [first, second]) = (AppRoutingEnv::bare()?, [issue("first")?, issue("second")?]);
    // Updates the files as the kubelet updates a Secret volume, by swapping the `..data` symlink.
    let project = |version: &str, chain: &Identity, key: &Identity| -> Result<()> {
        std::fs::create_dir(env.scratch.path(version))?;
        env.scratch.write(&format!("{version}/tls.crt"), &chain.certificate)?;
        env.scratch.write(&format!("{version}/tls.key"), &key.key)?;
        symlink(version, env.scratch.path("..next"))?;
        Ok(std::fs::rename(env.scratch.path("..next"), env.scratch.path("..data"))?)
    };
    ["tls.crt", "tls.key"].iter().try_for_each(|name| symlink(format!("..data/{name}"), env.scratch.path(name)))?;
    let settings = json!({
        "defaultController": "off", "enableDefaultDomain": true,
        "defaultDomainCertPath": env.scratch.path("tls.crt"), "defaultDomainKeyPath": env.scratch.path("tls.key"),
    });
    let (troupe, object) = (env.run(settings.clone())?, env.ask_for_certificate("shop", "tls")?);
    env.wait_for_condition(&object, "Available", "False CertificateNotReady")?;
    project("..1", &first, &first)?;
    env.wait_for_certificate("tls", &first)?;
    env.wait_for_condition(&object, "Available", "True CertificateSecretApplied")?;
    env.wait_for_field(&object, "/status/domain", json!("*.first.example.com"))?;
    env.wait_for_field(&object, "/status/expirationTime", json!("4096-01-01T00:00:00Z"))?;
    let troupe = env.restart_without_writes(troupe, settings)?;

    project("..2", &second, &first)?;
    until("the mismatch to be seen", true, || Ok(troupe.process.log().contains("does not fit")))?;
    env.api.delete(&at("Secret", "tls"))?;
    env.wait_for_certificate("tls", &first)?;
    project("..3", &second, &second)?;
    env.wait_for_certificate("tls", &second)?;

    let foreign = env.put(&at("Secret", "own"), json!({"stringData": {"a": "b"}}))?;
    for (name, secret) in [("unrelated", "own"), ("twin", "tls")] {
        env.wait_for_condition(&env.ask_for_certificate(name, secret)?, "Available", "False ConflictingSecretExists")?;
    }
    assert_eq!(env.api.get(&at("Secret", "own"))?, foreign);
    assert!(!troupe.process.log().contains(first.key.lines().nth(1).unwrap_or_default()));
    Ok(())
}

#[test]
fn a_servers_certificate_is_renewed_and_outlives_bad_answers_and_the_zone_gets_its_dns() -> Result<()> {
    let (env, [first, second], answer) = (
        AppRoutingEnv::new()?,
        [issue("first")?, issue("second")?],
        Arc::new(Mutex::new((StatusCode::NOT_FOUND, String::new()))),
    );
    let served = answer.clone();
    let server = Server::start(
        axum::Router::new().route("/certificate", axum::routing::get(async move || served.lock().unwrap().clone())),
    )?;
    let set_response = |status, body: String| *answer.lock().unwrap() = (status, body);
    let pair = |chain: &Identity, key: &Identity| {
        json!({"cert": encoded(&chain.certificate), "key": encoded(&key.key)}).to_string()
    };
    let settings = json!({
        "defaultController": "off", "enableDefaultDomain": true, "defaultDomainServerAddress": server.port.url() + "/certificate",
        "defaultDomainCertCacheTtl": "100ms", "defaultDomainZoneId": zone("dnszones", "a.com"), "defaultDomainClientId": CLIENT,
    });
    let (troupe, object) = (env.run(settings.clone())?, env.ask_for_certificate("shop", "tls")?);
    env.wait_for_condition(&object, "Available", "False CertificateNotReady")?;
    set_response(StatusCode::OK, pair(&first, &first));
    env.wait_for_certificate("tls", &first)?;
    env.wait_for_object(&in_system_namespace("Deployment", "default-domain-dns-external-dns"))?;
    let mut troupe = env.restart_without_writes(troupe, settings)?;

    let errors = || troupe.metric("troupe_default_domain_fetches_total", "error");
    for (status, body) in
        [(500, String::new()), (200, "<html>".into()), (200, pair(&second, &first)), (200, " ".repeat(2 << 20))]
    {
        set_response(StatusCode::from_u16(status)?, body);
        let before = errors()?;
        until("two more failures", true, || Ok(errors()? >= before + 2.0))?;
    }
    env.wait_for_certificate("tls", &first)?;
    env.wait_for_condition(&object, "Available", "True CertificateSecretApplied")?;
    set_response(StatusCode::OK, pair(&second, &second));
    env.wait_for_certificate("tls", &second)?;

    let dns = cluster_scoped("ClusterExternalDNS", "default-domain-dns");
    env.wait_for_field(&dns, "/spec/identity", json!({"type": "managedIdentity", "clientID": CLIENT}))?;
    env.configure(json!({"enableWorkloadIdentity": true, "enableDefaultDomainGateway": true}))?;
    env.wait_for_field(
        &in_system_namespace("Deployment", "default-domain-dns-external-dns"),
        "/spec/template/spec/serviceAccountName",
        json!("default-domain-sa"),
    )?;
    env.wait_for_field(&dns, "/spec/resourceTypes", json!(["ingress", "gateway"]))?;
    troupe.stop()?;
    env.api.delete(&crate::singleton("default"))?;
    let _troupe = env.run(json!({"defaultController": "off"}))?;
    ["ClusterExternalDNS", "ServiceAccount", "Deployment"]
        .iter()
        .try_for_each(|kind| env.wait_for_managed(kind, &[]))?;
    env.wait_for_certificate("tls", &second)
}
