//! The webhook server, called directly over TLS.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use serde_json::{Value, json};
use testbed::{Cluster, Jaeger, Ref, Troupe, eventually, until};

use crate::{exclusive_cluster, launch};

const VALIDATE: &str = "/validate/operatorconfigs";

/// A TLS connection to the webhook server that trusts only the given CA bundle.
pub struct Connection(StreamOwned<ClientConnection, TcpStream>);

impl Connection {
    pub fn open(troupe: &Troupe, host: &str, bundle: &Value) -> Result<Self> {
        let (pem, mut roots) = (STANDARD.decode(bundle.as_str().context("no bundle")?)?, RootCertStore::empty());
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());
        let provider = CryptoProvider::get_default().context("the testbed installs one")?.clone();
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let mut tls = ClientConnection::new(Arc::new(config), host.to_owned().try_into()?)?;
        let mut socket = TcpStream::connect(troupe.webhooks.to_string())?;
        tls.complete_io(&mut socket)?;
        Ok(Self(StreamOwned::new(tls, socket)))
    }

    fn to(cluster: &Cluster, troupe: &Troupe) -> Result<Self> {
        let secret = Ref::new("Secret", "default", "troupe-cert");
        eventually("the certificate", || Self::open(troupe, "127.0.0.1", &cluster.api.get(&secret)?["data"]["ca.crt"]))
    }

    fn send(&mut self, text: &str) -> Result<&mut Self> {
        self.0.write_all(text.as_bytes())?;
        Ok(self)
    }

    /// Reads one HTTP response, with its head and body.
    fn answer(&mut self) -> Result<String> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            let mut byte = [0];
            self.0.read_exact(&mut byte)?;
            head.extend(byte);
        }
        let head = String::from_utf8(head)?;
        let mut body =
            vec![0; head.lines().find_map(|line| line.strip_prefix("content-length: ")).unwrap_or("0").parse()?];
        self.0.read_exact(&mut body)?;
        Ok(head + &String::from_utf8(body)?)
    }
}

fn head(path: &str, length: usize) -> String {
    format!(
        "POST {path}?timeout=5s HTTP/1.1\r\nhost: a\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n"
    )
}

fn post(path: &str, body: impl ToString) -> String {
    let body = body.to_string();
    head(path, body.len()) + &body
}

fn admission(request: Value) -> Value {
    json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request})
}

fn conversion(objects: Value) -> Value {
    let request = json!({"uid": "u", "desiredAPIVersion": "troupe.dev/v1", "objects": objects});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request})
}

#[test]
fn a_malformed_review_is_refused_cleanly_and_every_review_is_a_span() -> Result<()> {
    let (cluster, jaeger) = (exclusive_cluster()?, Jaeger::start()?);
    let _leader = launch(&cluster).with_webhooks().lead()?;
    let standby = launch(&cluster).with_webhooks().traced(&jaeger.collector, "grpc").start()?;
    let mut stalled = Connection::to(&cluster, &standby)?;
    stalled.send(&head(VALIDATE, 100))?;

    let config = |version: &str, spec: Value| json!({"apiVersion": version, "kind": "OperatorConfig", "metadata": {}, "spec": spec});
    let mixed = json!([config("troupe.dev/v1beta1", json!({"guard_fence": true})), config("troupe.dev/v1", json!({}))]);
    let converted = json!([config("troupe.dev/v1", json!({"guard": {"fence": true}})), mixed[1]]);
    let review =
        |object: Value| admission(json!({"uid": "u", "namespace": "default", "name": "troupe", "object": object}));
    let chunk = format!("{:x}\r\n{}", (7 << 20) + 1, " ".repeat((7 << 20) + 1));
    let chunked = head(VALIDATE, 0).replace("content-length: 0", "transfer-encoding: chunked") + &chunk;
    for (request, status, text) in [
        (post(VALIDATE, review(config("troupe.dev/v1", json!({})))), 200, r#"{"allowed":true,"uid":"u"}"#),
        (post(VALIDATE, review(Value::Null)), 200, r#""allowed":true"#),
        (post(VALIDATE, review(json!([1]))), 200, r#""uid":"u""#),
        (post(VALIDATE, review(config("troupe.dev/v1", json!({"guard": {"fence": 1}})))), 200, r#""allowed":false"#),
        (post("/convert", conversion(mixed.clone())), 200, &converted.to_string()),
        (post("/convert", conversion(json!([7]))), 200, r#""status":"Failure""#),
        (post("/convert", review(Value::Null)), 400, "expected a request of kind ConversionReview"),
        (post(VALIDATE, admission(json!({}))), 400, "missing field `uid`"),
        (post(VALIDATE, admission(Value::Null)), 400, "expected a request of kind AdmissionReview"),
        (post(VALIDATE, review(Value::Null).to_string().replace("/v1", "/v1beta1")), 400, "another kind or version"),
        (
            post(VALIDATE, review("x".into()).to_string().replace(r#""x""#, &"[".repeat(100_000))),
            400,
            "recursion limit",
        ),
        (post("/convert", conversion(json!(vec![0; 300_000]))), 413, "too many values"),
        (post(VALIDATE, "{"), 400, "EOF"),
        (post(VALIDATE, "").replace("application/json", "text/yaml"), 415, "application/json"),
        (post(VALIDATE, "").replace("POST", "GET"), 405, "POST"),
        (post("/other", ""), 404, "no webhook"),
        (head(VALIDATE, 1 << 30), 413, "at most 7 MiB"),
        (chunked, 413, "at most 7 MiB"),
    ] {
        let answer = Connection::to(&cluster, &standby)?.send(&request)?.answer()?;
        assert!(
            answer.starts_with(&format!("HTTP/1.1 {status}")) && answer.contains(text),
            "{answer} for {request:.300}"
        );
    }
    assert!(stalled.answer()?.starts_with("HTTP/1.1 408"));

    assert_eq!(standby.metric("troupe_webhook_reviews_total", "malformed")?, 12.0);
    let denied = json!({"webhook": VALIDATE, "subject": "default/troupe", "result": "denied"});
    until("the span", 1, || Ok(jaeger.with_span("review", &denied)?.len()))
}

#[test]
fn a_stopping_replica_gives_up_the_lease_at_once_and_finishes_its_reviews() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let mut troupe = launch(&cluster).with_webhooks().args(&["--webhook-drain=3s"]).long_lease().lead()?;
    let (mut kept, mut unfinished) = (Connection::to(&cluster, &troupe)?, Connection::to(&cluster, &troupe)?);
    let request = post("/convert", conversion(json!([])));
    assert!(!kept.send(&request)?.answer()?.contains("connection: close"));
    let (most, rest) = request.split_at(request.len() - 1);
    unfinished.send(most)?;

    troupe.process.terminate()?;
    let lease = Ref::new("Lease", "default", "troupe");
    until("the Lease", "", || Ok(cluster.api.get(&lease)?["spec"]["holderIdentity"].clone()))?;
    until("the probe", "503 stopping", || troupe.probe("/readyz"))?;
    until("an answer that closes its connection", true, || {
        Ok(kept.send(&request)?.answer()?.contains("connection: close"))
    })?;
    until("the port to close", true, || Ok(TcpStream::connect(troupe.webhooks.to_string()).is_err()))?;
    assert!(unfinished.send(rest)?.answer()?.contains("Success"));
    assert!(troupe.process.wait()?.success());
    Ok(())
}
