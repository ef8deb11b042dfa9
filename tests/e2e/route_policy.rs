//! What the webhook says of a RoutePolicy, and that troupe prints none of its credentials. `traffic::policies` has what
//! clients see.

use anyhow::Result;
use data_encoding::BASE64;
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{CLASS, Engine, Issuer, Jaeger, OpenIdProvider, Proxy, Ref, Scratch, until_mentions};

use crate::explain::expect_explanation;
use crate::plan::plan;
use crate::traffic::TrafficEnv;
use crate::traffic::policies::{BCRYPT, WIKI, basic, oidc, wiki_in, with_password};
use crate::{command, exclusive_cluster, launch, merged};

#[test]
fn the_webhook_refuses_a_policy_that_can_never_work_and_names_the_field() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let _troupe = launch(&cluster).with_webhooks().lead()?;
    let env = TrafficEnv::in_cluster(&cluster, Proxy::managed(None))?;
    let review = |target, spec| Ok(env.api.try_apply(&env.policy_manifest("policy", target, spec)));
    let token = |more| json!({"jwt": merged(json!({"issuer": "https://id.example.org", "audiences": ["a"]}), more)});
    let asking = |more| json!({"externalAuth": merged(json!({"backendRef": {"name": "auth", "port": 80}}), more)});
    let sign_on = json!({"issuer": "id.example.org", "clientID": "a", "clientSecretRef": {"name": "missing"}});
    for (spec, expected) in [
        (json!({}), "spec has none of the parts"),
        (json!({"clients": {}}), "spec.clients needs"),
        (json!({"clients": {"allow": ["10.0.0.0/8", "10.0.0.0/33"]}}), "spec.clients.allow[1]"),
        (merged(with_password(), json!({"exceptPaths": ["/a/../b"]})), "spec.exceptPaths[0]"),
        (merged(with_password(), json!({"basicAuth": {"realm": "a\"b"}})), "spec.basicAuth.realm"),
        (merged(with_password(), token(json!({}))), "spec.jwt cannot go with basicAuth"),
        (json!({"apiKey": {"secretRefs": [{"name": "keys"}], "header": "Host"}}), "spec.apiKey.header"),
        (token(json!({"audiences": []})), "spec.jwt needs audiences"),
        (token(json!({"jwks": "{}"})), "spec.jwt.jwks"),
        (token(json!({"jwksURI": "file:///etc/passwd"})), "spec.jwt.jwksURI"),
        (json!({"oidc": sign_on}), "spec.oidc.issuer"),
        (asking(json!({"backendRef": {"port": null}})), "spec.externalAuth.backendRef.port"),
        (asking(json!({"protocol": "GRPC", "path": "/check"})), "spec.externalAuth.path"),
        (asking(json!({"signIn": {"url": "javascript:alert(1)"}})), "spec.externalAuth.signIn.url"),
        (json!({"rateLimit": {"requests": 1, "per": "soon"}}), "spec.rateLimit.per"),
        (json!({"rateLimit": {"requests": 0, "per": "1s"}}), "spec.rateLimit.requests"),
        (json!({"rateLimit": {"requests": 1, "per": "1s", "by": "Header"}}), "spec.rateLimit.header"),
        (json!({"maxRequestBody": "0"}), "spec.maxRequestBody"),
        (json!({"retry": {"codes": [200]}}), "spec.retry.codes[0]"),
        (json!({"sessionAffinity": {}}), "spec.sessionAffinity needs exactly one"),
        (json!({"healthCheck": {"path": "healthz"}}), "spec.healthCheck.path"),
    ] {
        until_mentions("the refusal", expected, || review("HTTPRoute/app", spec.clone()))?;
        assert!(!review("HTTPRoute/app", spec)?.ends_with("\nok"), "{expected} is only a warning");
    }
    for target in ["Service/app", "TCPRoute/db", "Ingress/shop/rule"] {
        assert!(review(target, with_password())?.contains("spec.targetRefs[0]"), "{target}");
    }

    // The Secret may be the next object of the same apply.
    let admitted = review("HTTPRoute/app", with_password())?;
    assert!(admitted.contains("users does not exist") && admitted.ends_with("\nok"), "{admitted}");
    Ok(())
}

#[test]
#[ignore = "needs Go"]
fn no_credential_reaches_a_log_a_status_a_trace_a_plan_or_an_explanation() -> Result<()> {
    const SHA: &str = "W8r/fyL/UzygmbNAjq2HbA67qac=";
    const KEY: &str = "the-key-of-acme";
    let (cluster, jaeger, scratch) = (exclusive_cluster()?, Jaeger::start()?, Scratch::new()?);
    let (provider, issuer) = (OpenIdProvider::start(std::time::Duration::from_secs(60))?, Issuer::start()?);
    let mut troupe = launch(&cluster).traced(&jaeger.collector, "http/protobuf").args(&["--log-level=debug"]).lead()?;
    let env = wiki_in(&cluster, Proxy::start_engine(Engine::Envoy, &[(80, Http), (443, Https)])?)?;
    env.users(BCRYPT)?;
    env.secret("more", json!({"auth": format!("ann:{{SHA}}{SHA}"), "acme": KEY}))?;
    let keys = json!({"apiKey": {"secretRefs": [{"name": "more", "key": "acme"}]}});
    env.enforce("first", "Gateway/edge", with_password())?;
    env.enforce("second", "HTTPRoute/app", merged(keys, json!({"basicAuth": {"secretRef": {"name": "more"}}})))?;
    let call = basic(&format!("{WIKI} | x-api-key: {KEY}"), "ann:open sesame");
    env.check_responses(&[(&*call, "app"), (&basic(WIKI, "ann:open sesame?"), "401")])?;
    env.enforce("third", "HTTPRoute/app", oidc(&provider, json!({})))?;
    env.policy(
        "fourth",
        "HTTPRoute/none",
        json!({"jwt": {"issuer": issuer.url.replace("//", "//ann:open sesame@"), "audiences": ["a"]}}),
    )?;
    env.wait_for_policy("fourth", "False Invalid")?;

    let (namespace, mut printed) = (&*env.namespace, Vec::new());
    for subject in [WIKI, "routepolicy/second", "routepolicy/third", "httproute/app"] {
        printed.push(expect_explanation(&cluster, &[subject, "-n", namespace, "--verbose"], &["RoutePolicy"])?);
    }
    printed.extend(env.api.list("RoutePolicy", namespace)?.iter().map(|policy| policy["status"].to_string()));
    printed.push(json!([env.api.list("HTTPRoute", namespace)?, env.api.list("Event", namespace)?]).to_string());
    let traces = || Ok(format!("{:?}", jaeger.with_span("reconcile RoutePolicy", &json!({}))?));
    until_mentions("the traces", "routepolicy", traces)?;
    troupe.stop()?;
    printed.extend([traces()?, troupe.process.log(), env.proxy.log_tail(), plan(&cluster, &[])?.out]);

    let kinds = ["DataPlane", "Gateway", "HTTPRoute", "Service", "EndpointSlice", "Secret", "RoutePolicy"];
    let mut objects = vec![env.api.get(&Ref::new("GatewayClass", "", CLASS))?];
    for kind in kinds {
        // The items of a built-in kind's list have no `kind`.
        let names = env
            .api
            .list(kind, namespace)?
            .into_iter()
            .filter_map(|it| it["metadata"]["name"].as_str().map(String::from));
        objects.extend(names.map(|name| env.api.get(&env.at(kind, &name))).collect::<Result<Vec<_>>>()?);
    }
    let file = scratch.write("all.json", json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())?;
    let rendered = command(&file, &["render", "-f", &file.to_string_lossy()])?;
    assert!(rendered.out.contains("ApiKeyAuth") && rendered.out.contains("OAuth2"), "{rendered:?}");
    printed.extend([rendered.out, rendered.err]);

    for secret in [BCRYPT, SHA, KEY, OpenIdProvider::CLIENT_SECRET, "open sesame"] {
        for spelling in [secret.into(), BASE64.encode(secret.as_bytes())] {
            let leak = printed.iter().flat_map(|text| text.lines()).find(|line| line.contains(&spelling));
            assert_eq!(leak, None);
        }
    }
    Ok(())
}
