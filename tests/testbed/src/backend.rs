//! A backend that answers with its name.

use anyhow::Result;
use axum::Router;
use serde_json::{Value, json};

use crate::Ref;
use crate::net::Server;

pub struct Backend(Server);

impl Backend {
    pub fn start(answer: &str) -> Result<Self> {
        let answer = answer.to_owned();
        Ok(Self(Server::start(Router::new().fallback(async move || answer))?))
    }

    /// A Service with one port, 80.
    pub fn service(namespace: &str, name: &str) -> Value {
        Ref::new("Service", namespace, name).manifest(json!({"spec": {"ports": [{"name": "http", "port": 80}]}}))
    }

    /// The slice that points a [`service`](Self::service) here. The API server refuses loopback in an IPv4 slice,
    /// and takes it in an FQDN one.
    pub fn slice(&self, namespace: &str, service: &str) -> Value {
        Ref::new("EndpointSlice", namespace, service).manifest(json!({
            "metadata": {"labels": {"kubernetes.io/service-name": service}},
            "addressType": "FQDN",
            "ports": [{"name": "http", "port": self.0.port.number}],
            "endpoints": [{"addresses": ["127.0.0.1"]}],
        }))
    }
}
