//! The dashboard and the alerts name only metrics that troupe serves.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use serde_json::json;
use testbed::{GatewayEnv, Ref, eventually, until};

use crate::{configure, exclusive_cluster, launch};

const SOURCES: [&str; 2] =
    [include_str!("../../observability/dashboard.json"), include_str!("../../observability/alerts.yaml")];

fn metric_names(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("troupe_")).collect()
}

#[test]
fn every_metric_in_the_dashboard_and_alerts_is_served() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let (env, troupe) = (GatewayEnv::start(&cluster)?, launch(&cluster).with_webhooks().lead()?);
    env.service("app")?;
    env.serve("shop", "app")?;
    env.api.apply(&env.route_with("refused", json!({"parentRefs": [{"name": "edge", "sectionName": "none"}]})))?;
    until("the refused route", 1.0, || troupe.metric("troupe_refused_objects", "HTTPRoute"))?;
    configure(&cluster, json!({}))?;
    eventually("a review", || cluster.api.get(&Ref::new("troupe.dev/v1beta1/OperatorConfig", "default", "troupe")))?;

    // These have series only in an outage, or with a certificate. `outages.rs` causes them.
    let elsewhere = ["troupe_backends_without_endpoints", "troupe_served_certificate_expiry_timestamp_seconds"];
    let named: BTreeSet<_> = SOURCES.into_iter().flat_map(metric_names).filter(|it| !elsewhere.contains(it)).collect();
    assert!(named.len() > 15, "{named:?}");
    eventually("every metric", || {
        let metrics = troupe.metrics()?;
        let missing: Vec<_> = named.difference(&metric_names(&metrics)).map(|name| name.to_string()).collect();
        ensure!(missing.is_empty(), "not served: {missing:?}");
        Ok(())
    })
}
