//! Gateway API's experimental `retry`, `sessionPersistence` and `ExternalAuth`, which mean the same as parts of a policy.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Backend, Cluster, GatewayCrds, PooledCluster, Protocol, Proxy, until};

use super::balancing::{answers, session};
use super::external_auth::auth_service;
use crate::traffic::TrafficEnv;
use crate::traffic::capability::Capability::{AllPolicies, CommonPolicies};
use crate::traffic::expect::{backend_or_refused, sent_headers};
use crate::traffic::manifests::{backend, listener, prefix, rule};
use crate::{binary, launch, merged};

fn start(cluster: &Cluster) -> Result<(TrafficEnv, Vec<Backend>)> {
    let env = TrafficEnv::in_cluster(cluster, Proxy::start(&[(80, Protocol::Http)])?)?;
    env.gateway(&[listener("http", "HTTP", 80, "")])?;
    let pods = env.pods("app", ["a", "b"])?;
    Ok((env, pods))
}

fn rule_with(path: &str, fields: Value) -> Value {
    merged(rule(prefix(path), "app"), fields)
}

#[test]
fn they_are_applied_or_their_rule_is_closed() -> Result<()> {
    // The standard channel's CRDs would drop these fields.
    let cluster = PooledCluster::for_troupe(binary(), GatewayCrds::StandIns)?;
    let (_troupe, (env, pods)) = (launch(&cluster).lead()?, start(&cluster)?);
    let service = auth_service(&env)?;
    let ask = |path, settings| {
        let settings = merged(json!({"backendRef": backend("auth")}), settings);
        rule_with(path, json!({"filters": [{"type": "ExternalAuth", "externalAuth": settings}]}))
    };
    let rules = [
        rule_with("/", json!({"sessionPersistence": {"sessionName": "route"}})),
        rule_with("/retry", json!({"retry": {"attempts": 3, "codes": [503], "backoff": "1ms"}})),
        ask("/http", json!({"protocol": "HTTP", "http": {"path": "/check", "allowedResponseHeaders": ["X-User"]}})),
        ask("/grpc", json!({"protocol": "GRPC", "grpc": {}})),
    ];
    env.route("app", &rules)?;
    until("sessions", CommonPolicies.pick("a b", "500"), || answers(|_| session(&env, "/")))?;
    if !AllPolicies.is_supported() {
        env.wait_for_condition(
            "HTTPRoute",
            "app",
            CommonPolicies.pick("PartiallyInvalid True UnsupportedValue", "Accepted False UnsupportedValue"),
        )?;
        return env.check_output(backend_or_refused, &["/retry", "/http", "/grpc"].map(|path| (path, "refused")));
    }
    env.expect_output(
        sent_headers(&["x-user", "x-extra"]),
        &[
            ("/grpc", "401"),
            ("/grpc | authorization: ann", "ann extra"),
            ("/http", "401"),
            ("/http | authorization: guest | x-user: root", "- -"),
            ("PUT /http/cart?a=1 | authorization: ann", "ann -"),
        ],
    )?;
    assert_eq!(service.last_asked(&[":method", ":path"]), "PUT /check/http/cart?a=1");

    pods.iter().for_each(|pod| pod.fail_with(Some(503)));
    env.check_responses(&[("/retry", "503")])?;
    assert_eq!(pods.iter().map(|pod| pod.hits("/retry")).sum::<usize>(), 4);
    Ok(())
}
