//! Tests of injection and validation that need no cluster.

mod checking;
mod injecting;

use serde::Deserialize;
use serde_json::{Value, json};
use troupe_actors::{Operator, TestHarness, View};

use crate::module::Installation;
use crate::module::admission::{Request, Response};

struct TestEnv(TestHarness);

impl TestEnv {
    fn new(settings: Value) -> Self {
        let operator =
            crate::operator_config::install(Operator::new("test"), "troupe", json!({"cloudSql": settings}), &[]);
        let mut harness = TestHarness::new(super::install(operator, &Installation::named("troupe", "troupe"))).unwrap();
        harness.settle();
        Self(harness)
    }

    fn with(proxies: &[Value]) -> Self {
        let mut env = Self::new(json!({}));
        proxies.iter().for_each(|proxy| env.0.put(proxy).unwrap());
        env
    }

    fn review(&self, review: fn(&Request, &View<'_>) -> Response, object: &Value, old: &Value) -> Response {
        let request = json!({"uid": "", "namespace": "shop", "object": object, "oldObject": old});
        self.0.read(|view| review(&Request::deserialize(request).unwrap(), view))
    }
}

fn merged(mut base: Value, more: Value) -> Value {
    json_patch::merge(&mut base, &more);
    base
}

/// An AuthProxyWorkload with one instance that selects every pod. `more` is merged into its spec.
fn proxy(name: &str, more: Value) -> Value {
    let spec = json!({"workloadSelector": {"kind": "Pod", "selector": {}}, "instances": [instance(json!({"portEnvName": name}))]});
    json!({
        "apiVersion": "cloudsql.cloud.google.com/v1", "kind": "AuthProxyWorkload",
        "metadata": {"namespace": "shop", "name": name, "generation": 3}, "spec": merged(spec, more),
    })
}

fn instance(more: Value) -> Value {
    merged(json!({"connectionString": "p:r:i"}), more)
}
