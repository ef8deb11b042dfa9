//! The `app-routing` module's watchdog in real pods. This program stands in for nginx, and serves only its one metric.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use anyhow::{Result, ensure};
use axum::extract::Path;
use axum::http::StatusCode;
use axum::routing::get;
use serde_json::json;
use testbed::{Api, Ref, condition, eventually, runtime, until, until_mentions};
use tokio::signal::unix::{SignalKind, signal};

use crate::fixtures::NAMESPACE;
use crate::target::pod_port;

const PORT: u16 = 10254;

/// Acts as nginx. Scrapes fail until a request to `/connections/N` sets the metric's value.
pub fn emulate() -> Result<()> {
    static CONNECTIONS: AtomicU32 = AtomicU32::new(0);
    static SCRAPES: AtomicU32 = AtomicU32::new(0);
    let metrics = async || {
        SCRAPES.fetch_add(1, Relaxed);
        match CONNECTIONS.load(Relaxed) {
            0 => Err(StatusCode::INTERNAL_SERVER_ERROR),
            count => Ok(format!(
                "nginx_ingress_controller_nginx_process_connections{{controller_pod=\"a\",state=\"active\"}} {count}\n"
            )),
        }
    };
    let routes = axum::Router::new()
        .route("/healthz", get(async || "ok"))
        .route("/metrics", get(metrics))
        .route("/scrapes", get(async || SCRAPES.load(Relaxed).to_string()))
        .route("/connections/{count}", get(async |Path(count)| CONNECTIONS.store(count, Relaxed)));
    runtime().block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::spawn(axum::serve(tokio::net::TcpListener::bind(("0.0.0.0", PORT)).await?, routes).into_future());
        terminate.recv().await;
        Ok(())
    })
}

fn pods(api: &Api) -> Result<BTreeSet<String>> {
    let nginx_pods = api.list("Pod", NAMESPACE)?.into_iter().filter(|pod| pod["metadata"]["labels"]["app"] == "busy-0");
    Ok(nginx_pods.filter_map(|pod| pod["metadata"]["name"].as_str().map(String::from)).collect())
}

pub fn overload(api: &Api, image: &str) -> Result<()> {
    // nginx runs only on nodes that have AKS's label.
    for node in api.list("Node", "")? {
        let node = Ref::new("Node", "", node["metadata"]["name"].as_str().unwrap_or_default());
        api.patch(&node, &json!({"metadata": {"labels": {"kubernetes.azure.com/cluster": "pods"}}}))?;
    }
    let controller = Ref::new("NginxIngressController", "", "busy");
    let spec = json!({"controllerNamePrefix": "busy", "image": image, "resources": {"requests": {"cpu": "10m"}}, "scaling": {"minReplicas": 3, "maxReplicas": 3}});
    api.apply(&controller.manifest(json!({"spec": spec})))?;
    eventually("three pods", || {
        let status = api.get(&controller)?["status"].take();
        ensure!(
            status["controllerReadyReplicas"] == 3 && condition(&status, "Available").starts_with("True"),
            "its status is {status}"
        );
        Ok(())
    })?;

    let (before, get_path) =
        (pods(api)?, |pod: &str, path: &str| anyhow::Ok(api.read(&(pod_port(NAMESPACE, pod, PORT) + path))?.text()?));
    // Wait for twice as many scrapes as the watchdog needs for an eviction.
    before.iter().try_for_each(|pod| {
        until("eight failed scrapes", true, || Ok(get_path(pod, "/scrapes")?.parse::<u32>()? >= 8))
    })?;
    ensure!(pods(api)? == before, "a pod was evicted with no sample");

    let mut survivors = before.clone();
    let busy = survivors.pop_last().unwrap_or_default();
    survivors.iter().try_for_each(|pod| get_path(pod, "/connections/10").map(drop))?;
    get_path(&busy, "/connections/100")?;
    until("the eviction", survivors, || Ok(&pods(api)? & &before))?;
    until_mentions("its Event", "Overloaded", || Ok(api.events(NAMESPACE, &busy)?.join("\n")))?;
    api.delete(&controller)?;
    until("its pods to go", 0, || Ok(pods(api)?.len()))
}
