//! Applies policies, and waits for their status.

use anyhow::{Context, Result, ensure};
use data_encoding::BASE64;
use serde_json::{Value, json};
use testbed::{Backend, condition, eventually};

use crate::traffic::capability::Capability;
use crate::traffic::manifests::{merged, prefix, rule};
use crate::traffic::{TrafficEnv, slice};

/// A range on loopback, which calls can be made from.
pub const OFFICE: &str = "127.0.7.0/24";

/// What `htpasswd` makes of the password `open sesame`: by default, with `-B` and with `-s`.
pub const APR1: &str = "$apr1$TfPXGR1d$eNhNiI4JgEOlHFWc1cSMK/";
pub const BCRYPT: &str = "$2y$04$YaSYKzPc.CxQhh8eBqcXY.t7hVCqqwr9xzCkTanSM4n24.5FWzyW6";
pub const SHA: &str = "{SHA}W8r/fyL/UzygmbNAjq2HbA67qac=";

pub fn only_office() -> Value {
    json!({"clients": {"allow": [OFFICE]}})
}

/// A policy that demands a password from the Secret `users`.
pub fn with_password() -> Value {
    json!({"basicAuth": {"secretRef": {"name": "users"}}})
}

/// Adds `USER:PASSWORD` to a call.
pub fn basic(call: &str, credentials: &str) -> String {
    format!("{call} | authorization: Basic {}", BASE64.encode(credentials.as_bytes()))
}

/// A proxy whose route `app` sends every request on port 80 to the Service `app`.
pub fn serving() -> Result<TrafficEnv> {
    let env = TrafficEnv::http(&["app"])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    Ok(env)
}

impl TrafficEnv {
    /// A policy for `KIND/NAME` or `KIND/NAME/SECTION`.
    pub fn policy_manifest(&self, name: &str, target: &str, spec: Value) -> Value {
        let mut parts = target.split('/');
        let kind = parts.next().unwrap_or_default();
        let group = if kind == "Ingress" { "networking.k8s.io" } else { "gateway.networking.k8s.io" };
        let target = json!({"group": group, "kind": kind, "name": parts.next()});
        let target = merged(target, json!({"sectionName": parts.next()}));
        self.at("RoutePolicy", name).manifest(json!({"spec": merged(json!({"targetRefs": [target]}), spec)}))
    }

    pub fn policy(&self, name: &str, target: &str, spec: Value) -> Result<()> {
        self.api.apply(&self.policy_manifest(name, target, spec)).map(drop)
    }

    /// Applies a policy and waits until it is `Accepted`. It then holds for the very next request.
    pub fn enforce(&self, name: &str, target: &str, spec: Value) -> Result<()> {
        self.policy(name, target, spec)?;
        self.wait_for_policy(name, "True Accepted").map(drop)
    }

    /// As [`enforce`](Self::enforce), and returns true, if the engine has `capability`. Otherwise the engine has to
    /// refuse the policy, and answer `call` with 500.
    pub fn enforce_if(&self, capability: Capability, target: &str, spec: Value, call: &str) -> Result<bool> {
        self.policy("policy", target, spec)?;
        self.wait_for_policy("policy", capability.pick("True Accepted", "False UnsupportedValue"))?;
        if !capability.is_supported() {
            self.expect_responses(&[(call, "500")])?;
        }
        Ok(capability.is_supported())
    }

    /// Waits until `Accepted` is as expected for the policy's current generation, and returns its message.
    pub fn wait_for_policy(&self, name: &str, expected: &str) -> Result<String> {
        let waited = eventually(&format!("{expected} on RoutePolicy {name}"), || {
            let policy = self.api.get(&self.at("RoutePolicy", name))?;
            let ancestor = &policy["status"]["ancestors"][0];
            let accepted = crate::elements(&ancestor["conditions"]).iter().find(|it| it["type"] == "Accepted");
            let accepted = accepted.filter(|it| it["observedGeneration"] == policy["metadata"]["generation"]);
            ensure!(accepted.is_some() && condition(ancestor, "Accepted") == expected, "its status is {ancestor}");
            Ok(accepted.and_then(|it| it["message"].as_str()).unwrap_or_default().into())
        });
        waited.with_context(|| self.diagnosis())
    }

    pub fn secret(&self, name: &str, entries: Value) -> Result<()> {
        self.apply("Secret", name, json!({"stringData": entries}))
    }

    /// Puts `ann` in the Secret `users`.
    pub fn users(&self, hash: &str) -> Result<()> {
        self.secret("users", json!({"auth": format!("ann:{hash}\n")}))
    }

    /// Creates a Service with a pod for each name, which is what that pod answers with.
    pub fn pods<const N: usize>(&self, service: &str, names: [&str; N]) -> Result<Vec<Backend>> {
        let spec = json!({"clusterIP": "None", "ports": [{"name": "main", "port": 80}]});
        let pods = names.into_iter().map(|name| {
            let pod = Backend::web(name, None)?;
            self.apply("EndpointSlice", name, slice(service, &[json!({"name": "main", "port": pod.port})], json!({})))?;
            Ok(pod)
        });
        let pods = pods.collect();
        self.apply("Service", service, json!({"spec": spec})).and(pods)
    }
}
