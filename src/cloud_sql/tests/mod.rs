//! Injection and validation, rehearsed with no cluster.

mod checking;
mod injecting;

use serde::Deserialize;
use serde_json::{Value, json};
use troupe_actors::{Operator, TestHarness, View};

use crate::module::Installation;
use crate::module::admission::{Request, Response};

struct Stage(TestHarness);

impl Stage {
    fn new(settings: Value) -> Self {
        let operator =
            crate::operator_config::install(Operator::new("test"), "troupe", json!({"cloudSql": settings}), &[]);
        let mut rehearsal =
            TestHarness::new(super::install(operator, &Installation::named("troupe", "troupe"))).unwrap();
        rehearsal.settle();
        Self(rehearsal)
    }

    fn with(proxies: &[Value]) -> Self {
        let mut stage = Self::new(json!({}));
        proxies.iter().for_each(|proxy| stage.0.put(proxy).unwrap());
        stage
    }

    fn review(&self, judge: fn(&Request, &View<'_>) -> Response, object: &Value, old: &Value) -> Response {
        let request = json!({"uid": "", "namespace": "shop", "object": object, "oldObject": old});
        self.0.read(|view| judge(&Request::deserialize(request).unwrap(), view))
    }
}

fn merged(mut base: Value, more: Value) -> Value {
    json_patch::merge(&mut base, &more);
    base
}

/// For every pod, with one instance; `more` is laid over its spec.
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
