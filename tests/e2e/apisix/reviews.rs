//! The gateway module's validating webhooks, called by a real API server.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{AdminMode, ApisixAdmin, CLASS, CONTROLLER, Ref, until, until_mentions};

use super::env::{ApisixEnv, apisix_backend, apisix_rule, backends};
use crate::{exclusive_cluster, launch};

impl ApisixEnv {
    /// Waits until a dry run of `manifest` is admitted with a warning that contains `mention`.
    pub fn expect_warning(&self, manifest: &Value, mention: &str) -> Result<()> {
        until_mentions("a warning", mention, || {
            Ok(Some(self.api.try_apply(manifest)).filter(|message| message.ends_with("\nok")).unwrap_or_default())
        })
    }

    pub fn expect_denial(&self, manifest: &Value, mention: &str) -> Result<()> {
        until_mentions("a denial", mention, || {
            Ok(Some(self.api.try_apply(manifest))
                .filter(|message| message.contains("denied the request"))
                .unwrap_or_default())
        })
    }

    fn expect_admission(&self, manifest: &Value) -> Result<()> {
        until("admission with no warning", "ok", || Ok(self.api.try_apply(manifest)))
    }

    fn spec(&self, kind: &str, name: &str, spec: Value) -> Value {
        self.at(kind, name).manifest(json!({"spec": spec}))
    }
}

/// Each part has its own namespace. They share one troupe, whose webhooks are registered.
#[test]
fn the_webhooks_warn_of_what_is_missing_and_deny_what_is_wrong() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let _troupe = launch(&cluster).args(&["--modules=gateway"]).with_webhooks().lead()?;
    for part in [missing_things, certificates, translations, proxies] {
        let env = ApisixEnv::start(&cluster, AdminMode::Standalone)?;
        env.gateway_proxy(json!({}), json!({}))?;
        env.classes("GatewayProxy")?;
        env.wait_for("Gateway", "edge", "Programmed", "True")?;
        part(&env)?;
    }
    Ok(())
}

fn ingress(env: &ApisixEnv, service: &str, tls: Value) -> Value {
    env.with_class(
        "Ingress",
        "web",
        json!({"defaultBackend": {"service": {"name": service, "port": {"number": 80}}}, "tls": tls}),
    )
}

fn gateway(env: &ApisixEnv, proxy: &str, secret: &str) -> Value {
    let listener = json!({"name": "https", "protocol": "HTTPS", "port": 443, "hostname": "secure.example.com", "tls": {"certificateRefs": [{"name": secret}]}});
    let infrastructure =
        json!({"parametersRef": {"group": "apisix.apache.org", "kind": "GatewayProxy", "name": proxy}});
    env.spec(
        "Gateway",
        "another",
        json!({"gatewayClassName": CLASS, "infrastructure": infrastructure, "listeners": [listener]}),
    )
}

fn consumer(env: &ApisixEnv, name: &str, credential: Value) -> Value {
    env.spec("Consumer", name, json!({"gatewayRef": {"name": "edge"}, "credentials": [credential]}))
}

fn missing_things(env: &ApisixEnv) -> Result<()> {
    let absent = |kind: &str| format!("{kind} {}/absent does not exist", env.namespace);
    for kind in ["HTTPRoute", "GRPCRoute", "TCPRoute", "UDPRoute"] {
        let route = |parent, service| {
            env.spec(
                kind,
                "a",
                json!({"parentRefs": [{"name": parent}], "rules": [{"backendRefs": backends(&[service])}]}),
            )
        };
        env.expect_warning(&route("edge", "absent"), &absent("Service"))?;
        env.expect_admission(&route("edge", "app"))?;
        env.expect_admission(&route("foreign", "absent"))?;
    }
    let parameters = json!({"apiGroup": "apisix.apache.org", "kind": "GatewayProxy", "name": "absent", "namespace": env.namespace, "scope": "Namespace"});
    let class = |controller| {
        Ref::new("IngressClass", "", "another")
            .manifest(json!({"spec": {"controller": controller, "parameters": parameters}}))
    };
    env.expect_admission(&class("example.com/other"))?;
    let tls = |secret, client: Value| {
        env.with_class(
            "ApisixTls",
            "a",
            json!({"hosts": ["a.example.com"], "secret": env.secret_name(secret), "client": client}),
        )
    };
    let route = |more| env.with_class("ApisixRoute", "a", json!({"http": [apisix_rule("a", more)]}));
    for (manifest, kind) in [
        (class(CONTROLLER), "GatewayProxy"),
        (ingress(env, "absent", json!([])), "Service"),
        (ingress(env, "app", json!([{"secretName": "absent"}])), "Secret"),
        (gateway(env, "absent", "cert"), "GatewayProxy"),
        (gateway(env, "edge", "absent"), "Secret"),
        (tls("absent", json!({"caSecret": env.secret_name("cert")})), "Secret"),
        (tls("cert", json!({"caSecret": env.secret_name("absent")})), "Secret"),
        (route(json!({"backends": [apisix_backend("absent")]})), "Service"),
        (
            env.with_class(
                "ApisixConsumer",
                "a",
                json!({"authParameter": {"keyAuth": {"secretRef": {"name": "absent"}}}}),
            ),
            "Secret",
        ),
        (consumer(env, "a", json!({"type": "key-auth", "secretRef": {"name": "absent"}})), "Secret"),
    ] {
        env.expect_warning(&manifest, &absent(kind))?;
    }
    env.expect_warning(
        &route(json!({"plugins": [{"name": "gzip", "secretRef": "absent"}]})),
        "absent, which does not exist",
    )?;
    let elsewhere =
        consumer(env, "a", json!({"type": "key-auth", "secretRef": {"name": "absent", "namespace": "default"}}));
    env.expect_warning(&elsewhere, "No ReferenceGrant")?;
    assert!(!env.api.try_apply(&elsewhere).contains("exist"));
    Ok(())
}

fn certificates(env: &ApisixEnv) -> Result<()> {
    env.certificate("second", &["secure.example.com"])?;
    let tls = |secret| {
        // The name sorts after the Gateway's, because names break ties between timestamps of the same second.
        env.with_class(
            "ApisixTls",
            "younger",
            json!({"hosts": ["secure.example.com"], "secret": env.secret_name(secret)}),
        )
    };
    let each =
        |secret| [tls(secret), gateway(env, "edge", secret), ingress(env, "app", json!([{"secretName": secret}]))];
    each("second").iter().try_for_each(|manifest| {
        env.expect_denial(manifest, "Gateway edge has another certificate for secure.example.com")
    })?;
    each("cert").iter().try_for_each(|manifest| env.expect_admission(manifest))?;

    // A conflict that a later Secret caused must not block edits of the ApisixTls.
    env.api.apply(&tls("late"))?;
    env.certificate("late", &["secure.example.com"])?;
    env.wait_for_message("ApisixTls", "younger", "is presented for")?;
    env.patch("ApisixTls", "younger", json!({"hosts": ["secure.example.com", "more.example.com"]}))
}

fn translations(env: &ApisixEnv) -> Result<()> {
    env.admin.reject(|_, item| item["plugins"].get("echo").is_some() || item.to_string().contains("os.exit"));
    let route = |more| env.with_class("ApisixRoute", "a", json!({"http": [apisix_rule("a", more)]}));
    let echo = json!([{"name": "echo", "config": {"body": "a"}}]);
    let writes = env.wait_until_idle().map(|()| env.admin.writes().len())?;
    env.expect_admission(&route(json!({})))?;
    env.expect_denial(&route(json!({"match": {"remoteAddrs": [":/8"]}})), ":/8")?;
    env.expect_denial(&route(json!({"plugins": [{"name": "gzip", "config": 1}]})), "not a map")?;
    env.expect_denial(&route(json!({"plugins": echo})), "APISIX would reject it")?;
    env.expect_denial(&env.with_class("ApisixConsumer", "a", json!({"plugins": echo})), "APISIX would reject it")?;
    // The webhook must not send Lua code to APISIX for validation. The stand-in would reject this code.
    let code = json!([{"name": "serverless-pre-function", "config": {"functions": ["os.exit()"]}}]);
    env.expect_admission(&route(json!({"plugins": code, "match": {"filter_func": "function() end, os.exit()"}})))?;
    assert_eq!(env.admin.writes().len(), writes);

    let mut csrf = ingress(env, "app", json!([]));
    csrf["metadata"]["annotations"] = json!({"k8s.apisix.apache.org/enable-csrf": "true"});
    env.expect_denial(&csrf, "needs csrf-key")?;
    csrf["spec"]["ingressClassName"] = "another".into();
    env.expect_admission(&csrf)?;

    let keyed = |name, key| consumer(env, name, json!({"type": "key-auth", "config": {"key": key}}));
    env.api.apply(&keyed("first", "same"))?;
    env.expect_denial(&keyed("second", "same"), "Consumer first has the same key")?;
    env.expect_admission(&keyed("second", "other"))?;

    env.admin.stall();
    env.api.apply(&route(json!({"plugins": echo})))?;
    env.admin.resume();
    env.wait_for("ApisixRoute", "a", "Accepted", "False SyncFailed")?;
    env.api.patch(&env.at("ApisixRoute", "a"), &json!({"metadata": {"labels": {"still": "editable"}}})).map(drop)
}

fn proxies(env: &ApisixEnv) -> Result<()> {
    let proxy = |mut control: Value, key: Value| {
        control["auth"] = json!({"type": "AdminKey", "adminKey": key});
        env.spec("GatewayProxy", "another", json!({"provider": {"type": "ControlPlane", "controlPlane": control}}))
    };
    let (same, key) = (
        || json!({"endpoints": [env.admin.url() + "/"]}),
        |key| json!({"valueFrom": {"secretKeyRef": {"name": "admin", "key": key}}}),
    );
    env.expect_denial(&proxy(same(), key("token")), "GatewayProxy edge has http")?;
    env.expect_admission(&proxy(same(), json!({"value": ApisixAdmin::VIEWER_KEY})))?;
    env.expect_warning(&proxy(same(), key("absent")), "has nothing under")?;
    env.expect_warning(&proxy(json!({"service": {"name": "absent"}}), key("token")), "absent does not exist")
}
