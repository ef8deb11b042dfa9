//! A fresh cluster with Deployments, each with a ReplicaSet and an AuthProxyWorkload.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Result;
use axum::body::Bytes;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};
use testbed::{Authority, Cluster, Ref, runtime, until};

use crate::clients::in_parallel;

pub struct PodBench {
    pub cluster: Cluster,
    namespace: String,
    /// For each ReplicaSet, the `ownerReferences` of its pods.
    owners: Vec<Value>,
}

pub fn has_proxy(pod: &Value) -> bool {
    pod["spec"]["initContainers"][0]["restartPolicy"] == "Always"
}

fn template(app: usize) -> Value {
    let container = json!({
        "name": "app", "image": "app:1", "ports": [{"containerPort": 8080}], "env": [{"name": "MODE", "value": "production"}],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}}, "readinessProbe": {"httpGet": {"path": "/", "port": 8080}},
    });
    json!({"metadata": {"labels": {"app": format!("app{app}"), "pod-template-hash": "5d8f7c9b4"}}, "spec": {"containers": [container]}})
}

fn reference(owner: &Value) -> Value {
    let metadata = &owner["metadata"];
    json!([{"apiVersion": "apps/v1", "kind": owner["kind"], "name": metadata["name"], "uid": metadata["uid"], "controller": true}])
}

impl PodBench {
    pub fn start(binary: &Path, workloads: usize) -> Result<Self> {
        let cluster = crate::all_modules::cluster(binary)?;
        let (namespace, owners) = (cluster.namespace("pods")?, Mutex::new(BTreeMap::new()));
        in_parallel(workloads, |app| {
            let name = format!("app{app}");
            let create = |kind, body| cluster.api.create(&Ref::new(kind, &namespace, &name).manifest(body));
            let instance = json!({"connectionString": "project:region:orders", "hostEnvName": "DB_HOST", "portEnvName": "DB_PORT"});
            create(
                "AuthProxyWorkload",
                json!({"spec": {"workloadSelector": {"kind": "Deployment", "name": name}, "instances": [instance]}}),
            )?;
            let spec = json!({"selector": {"matchLabels": {"app": name}}, "template": template(app)});
            let deployment = create("Deployment", json!({"spec": spec}))?;
            let set =
                create("ReplicaSet", json!({"metadata": {"ownerReferences": reference(&deployment)}, "spec": spec}))?;
            owners.lock().insert(app, reference(&set));
            Ok(())
        })?;
        Ok(Self { cluster, namespace, owners: owners.into_inner().into_values().collect() })
    }

    /// Starts the cluster with a webhook that admits every pod unchanged, as the baseline for troupe's webhook.
    pub fn allowing_everything(binary: &Path, workloads: usize) -> Result<Self> {
        let (bench, authority) = (Self::start(binary, workloads)?, Authority::new("storm")?);
        let mut tls = (**authority.issue("webhook", &["127.0.0.1"])?.acceptor()?.config()).clone();
        // Without ALPN the webhook speaks only HTTP/1.1, as troupe's server does.
        tls.alpn_protocols.clear();
        let (tls, was_called) = (tokio_rustls::TlsAcceptor::from(Arc::new(tls)), Arc::new(AtomicBool::new(false)));
        let listener = runtime().block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))?;
        let (url, called) = (format!("https://{}", listener.local_addr()?), was_called.clone());
        runtime().spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let tls = tls.clone();
                called.store(true, Relaxed);
                tokio::spawn(async move {
                    stream.set_nodelay(true)?;
                    let (stream, service) =
                        (TokioIo::new(tls.accept(stream).await?), hyper::service::service_fn(allow));
                    anyhow::Ok(hyper::server::conn::http1::Builder::new().serve_connection(stream, service).await?)
                });
            }
        });
        let webhook = json!({
            "name": "all.example.com", "sideEffects": "None", "admissionReviewVersions": ["v1"],
            "clientConfig": {"url": url, "caBundle": k8s_openapi::ByteString(authority.pem().into())},
            "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"], "operations": ["CREATE"]}],
        });
        bench
            .cluster
            .api
            .create(&Ref::new("MutatingWebhookConfiguration", "", "all").manifest(json!({"webhooks": [webhook]})))?;
        until("the webhook", true, || bench.cluster.api.admitted(&bench.pod(0)).map(|_| was_called.load(Relaxed)))?;
        Ok(bench)
    }

    pub fn pod(&self, number: usize) -> Value {
        let app = number % self.owners.len();
        let mut pod = template(app);
        pod["metadata"]["ownerReferences"] = self.owners[app].clone();
        Ref::new("Pod", &self.namespace, &format!("app{app}-5d8f7c9b4-{number}")).manifest(pod)
    }
}

async fn allow(request: hyper::Request<hyper::body::Incoming>) -> Result<hyper::Response<http_body_util::Full<Bytes>>> {
    #[derive(Deserialize)]
    struct Review {
        request: Request,
    }
    #[derive(Deserialize)]
    struct Request {
        uid: String,
    }
    let Review { request } =
        serde_json::from_slice(&http_body_util::BodyExt::collect(request.into_body()).await?.to_bytes())?;
    let review = json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": request.uid, "allowed": true}});
    Ok(hyper::Response::builder().header("content-type", "application/json").body(review.to_string().into())?)
}
