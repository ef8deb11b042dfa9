//! The pods that the checks need beside troupe: Traefik, Jaeger, and this program as a backend and an OTLP relay.

use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Collector, Ref, eventually, runtime};

use crate::images::Images;
use crate::target::Target;

pub const NAMESPACE: &str = "troupe-fixtures";
pub const GREETING: &str = "Hello from a pod";

/// Serves the backend and the OTLP relay, on all of the pod's addresses.
pub fn serve() -> Result<()> {
    let routes = Collector::routes(Some("http://127.0.0.1:9411/api/v2/spans".into()))?;
    let routes = routes.route("/hello", axum::routing::get(async || GREETING));
    let routes = routes.route("/slow", axum::routing::get(async || tokio::time::sleep(Duration::from_secs(3)).await));
    runtime().block_on(async { Ok(axum::serve(tokio::net::TcpListener::bind("0.0.0.0:4318").await?, routes).await?) })
}

/// Stands in for the first hour's application, whose answer begins with its pod's name.
pub fn whoami() -> Result<()> {
    let routes =
        axum::Router::new().fallback(async || format!("Hostname: {}\n", std::env::var("HOSTNAME").unwrap_or_default()));
    runtime().block_on(async { Ok(axum::serve(tokio::net::TcpListener::bind("0.0.0.0:80").await?, routes).await?) })
}

pub fn container(image: &str, command: &[&str], port: u16) -> Value {
    json!({
        "name": command[0].trim_start_matches('/'),
        "image": image,
        "imagePullPolicy": "Never",
        "command": command,
        "env": [{"name": "JAEGER_DISABLED", "value": "true"}],
        "readinessProbe": {"tcpSocket": {"port": port}, "periodSeconds": 1},
    })
}

/// Creates the fixture pods, and Gateway API's CRDs if the cluster has none.
pub fn install(target: &Target, images: &Images<'_>) -> Result<()> {
    let (api, image) = (&target.api, &images.name("fixtures"));
    target.add_gateway_api()?;
    let traefik = [
        "/traefik",
        "--entrypoints.web.address=:8000",
        "--api.insecure",
        "--providers.rest.insecure",
        "--providers.providersthrottleduration=0",
        "--global.checknewversion=false",
        "--global.sendanonymoususage=false",
    ];
    let jaeger = container(image, &["/jaeger", "--collector.zipkin.host-port=:9411"], 16686);
    let pods = [
        ("proxy", json!([container(&images.name("traefik"), &traefik, 8080)]), [8080, 8080]),
        ("hello", json!([container(image, &["/pods", "serve"], 4318), jaeger]), [80, 4318]),
    ];

    api.create(&Ref::new("Namespace", "", NAMESPACE).manifest(json!({})))?;
    for (name, containers, [port, target_port]) in pods {
        let spec = json!({"containers": containers, "enableServiceLinks": false, "terminationGracePeriodSeconds": 0});
        let pod =
            Ref::new("Pod", NAMESPACE, name).manifest(json!({"metadata": {"labels": {"app": name}}, "spec": spec}));
        eventually("the namespace's service account", || api.create(&pod))?;
        let spec = json!({"selector": {"app": name}, "ports": [{"port": port, "targetPort": target_port}]});
        api.create(&Ref::new("Service", NAMESPACE, name).manifest(json!({"spec": spec})))?;
    }
    target
        .run("kubectl", &["wait", "--namespace", NAMESPACE, "pod", "--all", "--for=condition=Ready", "--timeout=3m"])
        .map(drop)
}
