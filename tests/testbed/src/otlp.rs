//! An OTLP collector, over gRPC and HTTP on one port. It forwards spans as Zipkin JSON, because conda-forge's Jaeger
//! predates OTLP.

use std::sync::Arc;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::post;
use opentelemetry_proto::tonic::collector::trace::v1::trace_service_server::{TraceService, TraceServiceServer};
use opentelemetry_proto::tonic::collector::trace::v1::{ExportTraceServiceRequest, ExportTraceServiceResponse};
use opentelemetry_proto::tonic::common::v1::{KeyValue, any_value};
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Map, Value, json};
use tonic::codec::CompressionEncoding;

use crate::net::{Server, install_crypto};

pub struct Collector(Server);

#[derive(Clone)]
struct Forwarder(Option<Arc<(reqwest::Client, String)>>);

impl Collector {
    /// Starts a collector that forwards spans to a Zipkin endpoint, or drops them if there is none.
    pub fn start(zipkin: Option<String>) -> Result<Self> {
        Ok(Self(Server::start(Self::routes(zipkin)?)?))
    }

    pub fn routes(zipkin: Option<String>) -> Result<axum::Router> {
        install_crypto();
        let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
        let forwarder = Forwarder(zipkin.map(|url| Arc::new((client, url))));
        // Traefik always compresses.
        let grpc = TraceServiceServer::new(forwarder.clone()).accept_compressed(CompressionEncoding::Gzip);
        let http = async move |body: Bytes| match ExportTraceServiceRequest::decode(body) {
            Ok(request) if forwarder.forward(&request).await.is_ok() => StatusCode::OK,
            Ok(_) => StatusCode::BAD_GATEWAY,
            Err(_) => StatusCode::BAD_REQUEST,
        };
        let routes = axum::Router::new().route("/v1/traces", post(http)).fallback_service(grpc);
        Ok(routes.layer(DefaultBodyLimit::disable()))
    }

    pub fn url(&self) -> String {
        self.0.port.url()
    }
}

#[tonic::async_trait]
impl TraceService for Forwarder {
    async fn export(
        &self,
        request: tonic::Request<ExportTraceServiceRequest>,
    ) -> Result<tonic::Response<ExportTraceServiceResponse>, tonic::Status> {
        self.forward(request.get_ref()).await.map_err(|error| tonic::Status::unavailable(error.to_string()))?;
        Ok(tonic::Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Forwarder {
    async fn forward(&self, request: &ExportTraceServiceRequest) -> Result<()> {
        let Some((client, url)) = self.0.as_deref() else { return Ok(()) };
        let mut spans = Vec::new();
        for batch in &request.resource_spans {
            let resource = tags(batch.resource.as_ref().map_or(&[], |resource| &resource.attributes));
            let service = resource.get("service.name").unwrap_or(&Value::Null);
            spans.extend(batch.scope_spans.iter().flat_map(|scope| &scope.spans).map(|span| zipkin(span, service)));
        }
        client.post(url).json(&spans).send().await?.error_for_status()?;
        Ok(())
    }
}

fn zipkin(span: &Span, service: &Value) -> Value {
    let mut tags = tags(&span.attributes);
    if !span.links.is_empty() {
        // Zipkin has no span links, so they become a tag.
        tags.insert(
            "links".into(),
            span.links.iter().map(|link| hex(&link.trace_id)).collect::<Vec<_>>().join(" ").into(),
        );
    }
    if let Some(status) = span.status.as_ref().filter(|status| !status.message.is_empty()) {
        tags.insert("error".into(), status.message.clone().into());
    }
    let mut converted = json!({
        "traceId": hex(&span.trace_id),
        "id": hex(&span.span_id),
        "name": span.name,
        "timestamp": span.start_time_unix_nano / 1000,
        "duration": (span.end_time_unix_nano.saturating_sub(span.start_time_unix_nano) / 1000).max(1),
        "localEndpoint": {"serviceName": service},
        "tags": tags,
    });
    if !span.parent_span_id.is_empty() {
        converted["parentId"] = hex(&span.parent_span_id).into();
    }
    converted
}

fn tags(attributes: &[KeyValue]) -> Map<String, Value> {
    let tag = |attribute: &KeyValue| {
        let text = match attribute.value.as_ref()?.value.as_ref()? {
            any_value::Value::StringValue(text) => text.clone(),
            any_value::Value::IntValue(number) => number.to_string(),
            other => format!("{other:?}"),
        };
        Some((attribute.key.clone(), text.into()))
    };
    attributes.iter().filter_map(tag).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
