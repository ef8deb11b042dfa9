//! The `cloud-sql` module in real pods. This program stands in for the proxy, and for its client.

use std::io::Read;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Api, Ref, condition, eventually, runtime, until};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use crate::fixtures::NAMESPACE;

const INSTANCE: &str = "project:region:orders";

/// Acts as the Auth Proxy, and sends each client its instance's name. It starts slowly, so that a container that did
/// not wait for it would fail.
pub fn proxy(argument: &str) -> Result<()> {
    let (instance, port) = argument.split_once("?port=").context("expected INSTANCE?port=PORT")?;
    let health = format!("{}:{}", std::env::var("CSQL_PROXY_HTTP_ADDRESS")?, std::env::var("CSQL_PROXY_HTTP_PORT")?);
    runtime().block_on(async {
        let mut terminate = signal(SignalKind::terminate())?;
        tokio::time::sleep(Duration::from_secs(3)).await;
        let (database, well) =
            (TcpListener::bind(format!("127.0.0.1:{port}")).await?, || axum::routing::get(async || "ok"));
        let probes = axum::Router::new().route("/startup", well()).route("/liveness", well());
        tokio::spawn(axum::serve(TcpListener::bind(health).await?, probes).into_future());
        loop {
            tokio::select! {
                client = database.accept() => client?.0.write_all(instance.as_bytes()).await?,
                _ = terminate.recv() => return Ok(()),
            }
        }
    })
}

/// Acts as a database client. It does not retry, so it fails unless the proxy started first.
pub fn query(address: &str) -> Result<()> {
    let mut answer = String::new();
    std::net::TcpStream::connect(address)?.read_to_string(&mut answer)?;
    ensure!(answer == INSTANCE, "the proxy said {answer:?}");
    Ok(())
}

fn object() -> Ref {
    Ref::new("AuthProxyWorkload", NAMESPACE, "orders")
}

fn template(image: &str) -> Value {
    let client = |name| {
        let env = [json!({"name": "ADDRESS", "value": "$(DB_HOST):$(DB_PORT)"})];
        json!({"name": name, "image": image, "command": ["/pods", "query", "$(ADDRESS)"], "env": env})
    };
    let spec =
        json!({"restartPolicy": "Never", "initContainers": [client("migrate")], "containers": [client("report")]});
    json!({"metadata": {"labels": {"database": "orders"}}, "spec": spec})
}

pub fn probe(api: &Api) -> Result<()> {
    let pod = api.admitted(&Ref::new("Pod", NAMESPACE, "probe").manifest(template("any")))?;
    ensure!(pod["spec"]["initContainers"][0]["restartPolicy"] == "Always", "a pod missed its proxy");
    Ok(())
}

pub fn run_job(api: &Api, image: &str) -> Result<()> {
    let spec = json!({
        "workloadSelector": {"kind": "Pod", "selector": {"matchLabels": {"database": "orders"}}},
        "instances": [{"connectionString": INSTANCE, "hostEnvName": "DB_HOST", "portEnvName": "DB_PORT"}],
    });
    eventually("the webhooks", || api.apply(&object().manifest(json!({"spec": spec}))))?;
    until("its status", "True NoWorkloadsFound", || Ok(condition(&api.get(&object())?["status"], "UpToDate")))?;
    eventually("injection", || probe(api))?;
    let job = Ref::new("Job", NAMESPACE, "report");
    api.create(&job.manifest(json!({"spec": {"backoffLimit": 0, "template": template(image)}})))?;
    eventually("the Job", || {
        let status = api.get(&job)?["status"].take();
        ensure!(condition(&status, "Complete").starts_with("True"), "its status is {status}");
        Ok(())
    })
}

/// Deletes the AuthProxyWorkload. Call this before the uninstall, because troupe has to remove the finalizer.
pub fn remove(api: &Api) -> Result<()> {
    api.delete(&object())?;
    until("the AuthProxyWorkload to go", false, || api.exists(&object()))
}
