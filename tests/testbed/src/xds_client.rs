//! A simulated Envoy, for when a hundred real ones would not fit, or a real one would not send what a test needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use envoy_types::pb::envoy::service::discovery::v3::aggregated_discovery_service_client::AggregatedDiscoveryServiceClient;
use envoy_types::pb::envoy::service::discovery::v3::{DeltaDiscoveryRequest, DeltaDiscoveryResponse};
use futures::channel::mpsc::{self, UnboundedSender};
use serde_json::Value;
use tokio::task::JoinHandle;
use tonic::metadata::MetadataKey;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};
use tonic::{Request, Streaming};

use crate::net::install_crypto;
use crate::runtime;

const CLUSTERS: &str = "type.googleapis.com/envoy.config.cluster.v3.Cluster";
const ENDPOINTS: &str = "type.googleapis.com/envoy.config.endpoint.v3.ClusterLoadAssignment";

/// Subscribes to all clusters and their endpoints, and acknowledges everything.
pub struct XdsClient {
    requests: UnboundedSender<DeltaDiscoveryRequest>,
    endpoints: Arc<AtomicUsize>,
    task: JoinHandle<Result<()>>,
}

impl XdsClient {
    /// Connects to the server in a file from `troupe bootstrap`, with that file's credentials.
    pub fn connect(bootstrap: &Value) -> Result<Self> {
        let (requests, outgoing) = mpsc::unbounded();
        requests.unbounded_send(DeltaDiscoveryRequest { type_url: CLUSTERS.into(), ..Default::default() })?;
        let mut request = Request::new(outgoing);
        let headers = &bootstrap["dynamic_resources"]["ads_config"]["grpc_services"][0]["initial_metadata"];
        for header in headers.as_array().into_iter().flatten() {
            let [key, value] = ["key", "value"].map(|field| header[field].as_str().unwrap_or_default());
            request.metadata_mut().insert(key.parse::<MetadataKey<_>>()?, value.parse()?);
        }
        let responses = runtime().block_on(async {
            let client = AggregatedDiscoveryServiceClient::new(server(bootstrap)?.connect().await?);
            anyhow::Ok(client.max_decoding_message_size(usize::MAX).delta_aggregated_resources(request).await?)
        })?;
        let endpoints = Arc::<AtomicUsize>::default();
        let task = runtime().spawn(acknowledge(responses.into_inner(), requests.clone(), endpoints.clone()));
        Ok(Self { requests, endpoints, task })
    }

    /// How many sets of endpoints it has been sent.
    pub fn endpoints_received(&self) -> usize {
        self.endpoints.load(Relaxed)
    }

    pub fn subscribe_to_endpoints(&self, cluster: String) -> Result<()> {
        Ok(self.requests.unbounded_send(subscription(vec![cluster]))?)
    }

    /// Why the stream has ended. It fails while the stream is open.
    pub fn ending(&mut self) -> Result<String> {
        anyhow::ensure!(self.task.is_finished(), "the stream is open");
        Ok(format!("{:?}", runtime().block_on(&mut self.task)?))
    }
}

impl Drop for XdsClient {
    fn drop(&mut self) {
        self.task.abort();
    }
}

fn server(bootstrap: &Value) -> Result<Endpoint> {
    let cluster = &bootstrap["static_resources"]["clusters"][0];
    let port =
        cluster.pointer("/load_assignment/endpoints/0/lb_endpoints/0/endpoint/address/socket_address/port_value");
    let tls = &cluster["transport_socket"]["typed_config"];
    let ca =
        tls["common_tls_context"]["validation_context"]["trusted_ca"]["inline_string"].as_str().context("no CA")?;
    let tls = ClientTlsConfig::new().domain_name(tls["sni"].as_str().context("no name")?);
    install_crypto();
    let endpoint = Endpoint::from_shared(format!("https://127.0.0.1:{}", port.context("no port")?))?;
    Ok(endpoint.tls_config(tls.ca_certificate(Certificate::from_pem(ca)))?)
}

fn subscription(resource_names_subscribe: Vec<String>) -> DeltaDiscoveryRequest {
    DeltaDiscoveryRequest { type_url: ENDPOINTS.into(), resource_names_subscribe, ..Default::default() }
}

async fn acknowledge(
    mut responses: Streaming<DeltaDiscoveryResponse>,
    requests: UnboundedSender<DeltaDiscoveryRequest>,
    endpoints: Arc<AtomicUsize>,
) -> Result<()> {
    while let Some(DeltaDiscoveryResponse { type_url, nonce, resources, .. }) = responses.message().await? {
        match &*type_url {
            CLUSTERS => requests.unbounded_send(subscription(resources.into_iter().map(|it| it.name).collect()))?,
            _ => _ = endpoints.fetch_add(resources.len(), Relaxed),
        }
        requests.unbounded_send(DeltaDiscoveryRequest { type_url, response_nonce: nonce, ..Default::default() })?;
    }
    Ok(())
}
