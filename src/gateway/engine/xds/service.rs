//! What a proxy can ask for: its configuration, and the check of a password. Its headers must entitle it to either,
//! before any message is read.

use std::convert::Infallible;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::sync::{Arc, LazyLock};

use envoy_types::pb::envoy::service::discovery::v3::aggregated_discovery_service_server::{
    AggregatedDiscoveryService, AggregatedDiscoveryServiceServer,
};
use envoy_types::pb::envoy::service::discovery::v3::{
    DeltaDiscoveryRequest, DeltaDiscoveryResponse, DiscoveryRequest, DiscoveryResponse,
};
use futures::channel::mpsc::{self, Receiver};
use futures::stream::Empty;
use http::HeaderMap;
use hyper::body::Incoming;
use hyper::service::Service;
use hyper_util::service::TowerToHyperService;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tonic::{Request, Response, Status, Streaming};

use super::hub::{Hub, Published};
use super::passwords::PASSWORD_PATH;
use super::report::ProxyReport;
use super::stream::Proxy;

/// The headers with which a proxy introduces itself.
pub const DATA_PLANE_HEADER: &str = "troupe-dataplane";
pub const TOKEN_HEADER: &str = "troupe-token";
pub const LISTEN_ADDRESS_HEADER: &str = "troupe-listen-address";

/// On one replica, so that a tenant cannot use up the connections of all data planes.
const MAX_PROXIES_PER_DATA_PLANE: usize = 500;
/// Each thread of a proxy has a connection for checking passwords. Further ones stay anonymous, and are soon closed.
const MAX_CHECKING_CONNECTIONS: usize = 2048;
/// A proxy that reconnects lists all that it holds, so the limit on a request grows with its configuration.
const BASE_REQUEST_BYTES: usize = 4 << 20;
const REQUEST_BYTES_PER_RESOURCE: usize = 512;
/// One response of each type, a trial and a last error.
const QUEUE: usize = 8;

/// How far a connection has got. It carries one xDS stream, so that a proxy's next one can reach another replica.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Anonymous,
    Admitted,
    Ended,
}

pub struct Connection {
    pub hub: Arc<Hub>,
    pub peer: SocketAddr,
    pub phase: watch::Sender<Phase>,
    /// Its place among the connections that have yet to prove anything, or among those that check passwords.
    pub place: parking_lot::Mutex<Option<OwnedSemaphorePermit>>,
}

impl Connection {
    pub async fn respond(
        self: Arc<Self>,
        request: http::Request<Incoming>,
    ) -> Result<http::Response<tonic::body::Body>, Infallible> {
        if let Some(id) = request.uri().path().strip_prefix(PASSWORD_PATH) {
            return Ok(self.check_password(id, request.headers()).await);
        }
        let (proxy, published) = match self.admit(request.headers()) {
            Ok(admitted) => admitted,
            Err(refusal) => {
                self.phase.send_replace(Phase::Ended);
                // tonic would escape each space, and Envoy logs the message as it comes.
                let (message, mut response) = (refusal.message().parse().ok(), refusal.into_http());
                response.headers_mut().extend(message.map(|message| (Status::GRPC_MESSAGE, message)));
                return Ok(response);
            }
        };
        let limit = BASE_REQUEST_BYTES + REQUEST_BYTES_PER_RESOURCE * published.snapshot.resource_count();
        let service = Discovery { connection: self, proxy: proxy.into(), published };
        let service = AggregatedDiscoveryServiceServer::new(service).max_decoding_message_size(limit);
        TowerToHyperService::new(service).call(request).await
    }

    /// Only a proxy has been told a file's id, so one that is known admits the connection.
    async fn check_password(&self, id: &str, headers: &HeaderMap) -> http::Response<tonic::body::Body> {
        static CHECKING: LazyLock<Arc<Semaphore>> = LazyLock::new(|| Semaphore::new(MAX_CHECKING_CONNECTIONS).into());
        let Some(file) = self.hub.password_files.get(id) else {
            let mut response = http::Response::default();
            *response.status_mut() = http::StatusCode::SERVICE_UNAVAILABLE;
            return response;
        };
        if *self.phase.borrow() == Phase::Anonymous
            && let Ok(place) = CHECKING.clone().try_acquire_owned()
        {
            *self.place.lock() = Some(place);
            self.phase.send_replace(Phase::Admitted);
        }
        file.respond(headers).await
    }

    fn admit(&self, headers: &HeaderMap) -> Result<(Proxy, Arc<Published>), Status> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let [data_plane, token] = [DATA_PLANE_HEADER, TOKEN_HEADER].map(|name| header(name).unwrap_or_default());
        // An unknown data plane gets the same answer as a wrong token, so that nobody learns which exist.
        let feed = self.hub.feed(data_plane).filter(|feed| feed.admits(token));
        let feed = feed.ok_or_else(|| Status::unauthenticated("the token is not one of that data plane"))?;
        let published = feed.published.borrow().clone();
        let published = published.ok_or_else(|| Status::unavailable("this replica is starting, or paused"))?;
        let listen_address =
            header(LISTEN_ADDRESS_HEADER).map_or(Ok(Ipv4Addr::UNSPECIFIED.into()), str::parse::<IpAddr>);
        let listen_address = listen_address
            .map_err(|_| Status::invalid_argument(format!("{LISTEN_ADDRESS_HEADER} is no IP address")))?;

        let name = SocketAddr::new(self.peer.ip().to_canonical(), self.peer.port()).to_string();
        let mut proxies = feed.proxies.lock();
        if proxies.len() >= MAX_PROXIES_PER_DATA_PLANE || proxies.contains_key(&name) {
            let limits = format!("a data plane may have {MAX_PROXIES_PER_DATA_PLANE} connections, of one stream each");
            return Err(Status::resource_exhausted(limits));
        }
        proxies.insert(name.clone(), ProxyReport::default());
        drop(proxies);
        let hub = self.hub.clone();
        let proxy = Proxy { hub, feed, data_plane: data_plane.into(), token: token.into(), name, listen_address };
        Ok((proxy, published))
    }
}

struct Discovery {
    connection: Arc<Connection>,
    proxy: Arc<Proxy>,
    published: Arc<Published>,
}

#[async_trait::async_trait]
impl AggregatedDiscoveryService for Discovery {
    type StreamAggregatedResourcesStream = Empty<Result<DiscoveryResponse, Status>>;
    type DeltaAggregatedResourcesStream = Receiver<Result<DeltaDiscoveryResponse, Status>>;

    async fn stream_aggregated_resources(
        &self,
        _: Request<Streaming<DiscoveryRequest>>,
    ) -> Result<Response<Self::StreamAggregatedResourcesStream>, Status> {
        Err(Status::unimplemented("troupe speaks only delta xDS: set api_type to DELTA_GRPC"))
    }

    async fn delta_aggregated_resources(
        &self,
        request: Request<Streaming<DeltaDiscoveryRequest>>,
    ) -> Result<Response<Self::DeltaAggregatedResourcesStream>, Status> {
        let (connection, proxy, published) = (self.connection.clone(), self.proxy.clone(), self.published.clone());
        connection.place.lock().take();
        connection.phase.send_replace(Phase::Admitted);
        let (mut responses, receiver) = mpsc::channel(QUEUE);
        tokio::spawn(async move {
            if let Err(status) = proxy.serve(published, request.into_inner(), &mut responses).await {
                let (dataplane, endpoint) = (&proxy.data_plane, &proxy.name);
                tracing::debug!(dataplane, endpoint, "the stream has ended: {}", status.message());
                _ = responses.try_send(Err(status));
            }
            connection.phase.send_replace(Phase::Ended);
        });
        Ok(Response::new(receiver))
    }
}
