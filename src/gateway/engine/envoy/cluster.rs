//! Backends as Envoy's clusters, each with its endpoints.

use std::net::IpAddr;
use std::time::Duration;

use envoy_types::pb::envoy::config::cluster::v3::cluster::{
    ClusterDiscoveryType, CustomClusterType, DiscoveryType, EdsClusterConfig, LbConfig, LbPolicy, OriginalDstLbConfig,
};
use envoy_types::pb::envoy::config::cluster::v3::{CircuitBreakers, Cluster, circuit_breakers::Thresholds};
use envoy_types::pb::envoy::config::core::v3::{
    self as core, Address, EnvoyInternalAddress, Http2ProtocolOptions, TransportSocket,
    envoy_internal_address::AddressNameSpecifier,
};
use envoy_types::pb::envoy::config::endpoint::v3::{
    ClusterLoadAssignment, Endpoint, LbEndpoint, LocalityLbEndpoints, lb_endpoint::HostIdentifier,
};
use envoy_types::pb::envoy::extensions::clusters::common::dns::v3::DnsLookupFamily;
use envoy_types::pb::envoy::extensions::clusters::dns::v3::DnsCluster;
use envoy_types::pb::envoy::extensions::filters::http::{lua::v3::Lua, upstream_codec::v3::UpstreamCodec};
use envoy_types::pb::envoy::extensions::upstreams::http::v3::HttpProtocolOptions;
use envoy_types::pb::envoy::extensions::upstreams::http::v3::http_protocol_options::{
    AutoHttpConfig, ExplicitHttpConfig, UpstreamProtocolOptions, explicit_http_config::ProtocolConfig,
};
use prost::Name as _;
use xxhash_rust::xxh3::xxh3_64;

use super::balancing::Balancing;
use super::secret::towards_backend;
use crate::gateway::engine::resources::Batch;
use crate::gateway::engine::xds::proto::{
    address, ads, any, boolean, default, duration, http_filter, inline, socket, uint,
};
use crate::gateway::engine::xds::{Name, Resource};
use crate::gateway::ir::{Config, Protocol, Server, ServerAddress, ServicePort, Tracing, Upstream};

pub const TRACING_CLUSTER: &str = "troupe-tracing";
/// A pod that has gone does not refuse connections, and another is tried only after this time.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// Envoy's limits of 1,024 requests and 3 retries for each cluster would refuse ordinary traffic.
pub const NO_LIMIT: u32 = 1 << 30;
/// What Envoy holds of one connection's data while the other side is slow.
pub const BUFFER_BYTES: u32 = 32 << 10;

/// A cluster, and its endpoints if they are sent apart from it.
pub struct ClusterResources {
    pub cluster: Resource,
    pub endpoints: Option<Resource>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum HttpVersion {
    Http1,
    Http2,
    /// As the port's `appProtocol` says, or as the TLS handshake agrees.
    AsBackendAsks,
}

/// Adds clusters to the resources of one virtual host, or of the streams.
pub struct Clusters<'a> {
    pub config: &'a Config,
    pub batch: &'a mut Batch<Name, ClusterResources>,
}

/// What the name of each cluster for a Service's port begins with.
pub fn name_of(target: &ServicePort) -> String {
    format!("{}/{}", target.service, target.port)
}

/// What a policy changes in a cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ClusterOptions {
    pub balancing: Balancing,
    /// Lua that runs for each request to the cluster.
    pub script: Option<String>,
    /// The seconds for a connection, and the KiB for a response's headers.
    pub limits: Option<(u32, u32)>,
    /// Whether each request's host is the server name for TLS.
    pub names_host: bool,
}

impl Clusters<'_> {
    /// Adds the cluster for HTTP to a Service's port, and returns its name.
    pub fn http(
        &mut self,
        target: &ServicePort,
        upstream: &Upstream,
        version: HttpVersion,
        options: &ClusterOptions,
    ) -> String {
        self.add(ServerAddress::Service(target.clone()), upstream, version, options)
    }

    /// Adds the cluster for a server that a policy asks, and returns its name.
    pub fn server(&mut self, server: &Server, version: HttpVersion, script: Option<String>) -> String {
        let names_host = matches!(server.address, ServerAddress::Proxy(_)) && server.upstream.uses_tls();
        self.add(server.address.clone(), &server.upstream, version, &ClusterOptions { script, names_host, ..default() })
    }

    /// The name holds all that the cluster is made from, so a cluster that carries traffic is never changed, only replaced.
    fn add(
        &mut self,
        address: ServerAddress,
        upstream: &Upstream,
        version: HttpVersion,
        options: &ClusterOptions,
    ) -> String {
        let Upstream { protocol, verification, websocket: _, cluster_address: _ } = upstream;
        let uses_tls = upstream.uses_tls();
        let version = match version {
            HttpVersion::AsBackendAsks if *protocol == Protocol::H2c && !uses_tls => HttpVersion::Http2,
            HttpVersion::AsBackendAsks if !uses_tls => HttpVersion::Http1,
            chosen => chosen,
        };
        let (suffix, alpn): (_, &[_]) = match version {
            HttpVersion::Http1 => ("", &["http/1.1"]),
            HttpVersion::Http2 => ("/h2", &["h2"]),
            HttpVersion::AsBackendAsks => ("/alpn", &["h2", "http/1.1"]),
        };
        let tls = uses_tls.then(|| towards_backend(self.config, verification.as_deref(), alpn));
        let (mut name, target) = match &address {
            ServerAddress::Service(target) => (name_of(target) + suffix, Some(target.clone())),
            ServerAddress::Proxy(port) => (format!("self:{port}"), None),
            ServerAddress::External(address) => {
                (format!("external:{}{suffix}", address.replace(['.', ':'], "_")), None)
            }
        };
        let selector = target.as_ref().and_then(|target| target.selector.as_ref());
        let options = (*options != default()).then(|| Box::new(options.clone()));
        if uses_tls || selector.is_some() || options.is_some() || target.is_none() {
            let variant = (tls.as_ref().map(prost::Message::encode_to_vec), &address, &options);
            name += &format!("/{:016x}", xxh3_64(format!("{variant:?}").as_bytes()));
        }
        // The template lives as long as the routes that use it, so it holds no whole message.
        let (shared, tls) = (Name::from(&*name), tls.map(Box::new));
        self.batch.add_shared(shared.clone(), target.as_slice(), move |config| {
            let mut cluster =
                http_cluster(&shared, version, tls.as_deref().cloned(), options.as_deref().unwrap_or(&default()));
            let endpoints = match &address {
                ServerAddress::Service(target) => {
                    options
                        .iter()
                        .for_each(|it| it.balancing.apply(&mut cluster, target, version == HttpVersion::Http2));
                    config.endpoints_of(target)
                }
                ServerAddress::External(address) => std::slice::from_ref(address),
                ServerAddress::Proxy(_) => return to_own_address(cluster),
            };
            let lb_endpoints = endpoints.iter().map(|address| endpoint(address)).collect();
            resources(cluster, vec![LocalityLbEndpoints { lb_endpoints, ..default() }])
        });
        name
    }

    /// Adds a cluster that leads to the internal listener of the same name.
    pub fn internal(&mut self, name: &str) {
        let shared = Name::from(name);
        self.batch.add_shared(shared.clone(), &[], move |_| {
            let address_name_specifier = Some(AddressNameSpecifier::ServerListenerName(shared.to_string()));
            let internal = EnvoyInternalAddress { address_name_specifier, ..default() };
            let address = Some(Address { address: Some(core::address::Address::EnvoyInternalAddress(internal)) });
            let host_identifier = Some(HostIdentifier::Endpoint(Endpoint { address, ..default() }));
            let lb_endpoints = vec![LbEndpoint { host_identifier, ..default() }];
            let endpoints = vec![LocalityLbEndpoints { lb_endpoints, ..default() }];
            let load_assignment =
                Some(ClusterLoadAssignment { cluster_name: shared.to_string(), endpoints, ..default() });
            ClusterResources {
                cluster: Resource::of(&Cluster { load_assignment, ..cluster(&shared) }),
                endpoints: None,
            }
        });
    }

    pub fn tracing(&mut self, Tracing { host, port, percent: _ }: &Tracing) {
        let collector = LocalityLbEndpoints { lb_endpoints: vec![endpoint(&format!("{host}:{port}"))], ..default() };
        self.batch.add_shared(TRACING_CLUSTER.into(), &[], move |_| {
            resources(http_cluster(TRACING_CLUSTER, HttpVersion::Http2, None, &default()), vec![collector.clone()])
        });
    }
}

pub fn cluster(name: &str) -> Cluster {
    let limit = uint(NO_LIMIT);
    let (max_connections, max_pending_requests, max_requests, max_retries) = (limit, limit, limit, limit);
    let limits = Thresholds { max_connections, max_pending_requests, max_requests, max_retries, ..default() };
    Cluster {
        name: name.into(),
        connect_timeout: duration(CONNECT_TIMEOUT),
        per_connection_buffer_limit_bytes: uint(BUFFER_BYTES),
        circuit_breakers: Some(CircuitBreakers { thresholds: vec![limits], ..default() }),
        ..default()
    }
}

/// Each proxy can listen on another address, so the script that asks names it in a header.
fn to_own_address(cluster: Cluster) -> ClusterResources {
    let cluster = Cluster {
        cluster_discovery_type: Some(ClusterDiscoveryType::Type(DiscoveryType::OriginalDst.into())),
        lb_policy: LbPolicy::ClusterProvided.into(),
        lb_config: Some(LbConfig::OriginalDstLbConfig(OriginalDstLbConfig { use_http_header: true, ..default() })),
        ..cluster
    };
    ClusterResources { cluster: Resource::of(&cluster), endpoints: None }
}

fn http_cluster(
    name: &str,
    version: HttpVersion,
    transport_socket: Option<TransportSocket>,
    ClusterOptions { script, limits, names_host, balancing: _ }: &ClusterOptions,
) -> Cluster {
    let (script, has_options) = (script.as_deref(), script.is_some() || limits.is_some() || *names_host);
    let only =
        |protocol| UpstreamProtocolOptions::ExplicitHttpConfig(ExplicitHttpConfig { protocol_config: Some(protocol) });
    let options = match version {
        HttpVersion::Http1 => has_options.then(|| only(ProtocolConfig::HttpProtocolOptions(default()))),
        HttpVersion::Http2 => Some(only(ProtocolConfig::Http2ProtocolOptions(http2()))),
        HttpVersion::AsBackendAsks => Some(UpstreamProtocolOptions::AutoConfig(AutoHttpConfig {
            http2_protocol_options: Some(http2()),
            ..default()
        })),
    };
    let filters = script.map(|script| vec![http_filter("lua", &lua(script)), http_filter("codec", &UpstreamCodec {})]);
    let http_filters = filters.unwrap_or_default();
    let options = options.map(|it| HttpProtocolOptions {
        upstream_protocol_options: Some(it),
        http_filters,
        common_http_protocol_options: limits
            .map(|(_, kib)| core::HttpProtocolOptions { max_response_headers_kb: uint(kib), ..default() }),
        upstream_http_protocol_options: names_host
            .then(|| core::UpstreamHttpProtocolOptions { auto_sni: true, ..default() }),
        ..default()
    });
    let options = options.iter().map(|options| (HttpProtocolOptions::full_name(), any(options)));
    let connect_timeout = duration(limits.map_or(CONNECT_TIMEOUT, |(seconds, _)| Duration::from_secs(seconds.into())));
    Cluster { typed_extension_protocol_options: options.collect(), transport_socket, connect_timeout, ..cluster(name) }
}

/// A filter that runs `script`, and leaves the request on its route whatever that changes.
pub fn lua(script: &str) -> Lua {
    Lua { default_source_code: inline(script), clear_route_cache: boolean(false), ..default() }
}

/// Envoy's own windows would let one connection take hundreds of megabytes.
pub fn http2() -> Http2ProtocolOptions {
    Http2ProtocolOptions {
        max_concurrent_streams: uint(100),
        initial_stream_window_size: uint(64 << 10),
        initial_connection_window_size: uint(1 << 20),
        ..default()
    }
}

/// `text` is `host:port`. The host is also the name that a TLS backend is asked for, unless a policy gives another.
pub fn endpoint(text: &str) -> LbEndpoint {
    let (host, port) = text.rsplit_once(':').unwrap_or_default();
    let host = host.trim_matches(['[', ']']);
    let address = address(socket(host, port.parse().unwrap_or_default()));
    let endpoint = Endpoint { address, hostname: host.trim_end_matches('.').into(), ..default() };
    LbEndpoint { host_identifier: Some(HostIdentifier::Endpoint(endpoint)), ..default() }
}

/// Endpoints are sent apart from their cluster, so that a change to them leaves its connections alone. Envoy resolves
/// only those that are in the cluster itself.
pub fn resources(mut cluster: Cluster, localities: Vec<LocalityLbEndpoints>) -> ClusterResources {
    let has_names = localities.iter().flat_map(|locality| &locality.lb_endpoints).any(|endpoint| {
        matches!(&endpoint.host_identifier, Some(HostIdentifier::Endpoint(it)) if it.hostname.parse::<IpAddr>().is_err())
    });
    let assignment = ClusterLoadAssignment { cluster_name: cluster.name.clone(), endpoints: localities, ..default() };
    if has_names {
        let dns = DnsCluster { dns_lookup_family: DnsLookupFamily::V4Preferred.into(), ..default() };
        let dns = CustomClusterType { name: "envoy.cluster.dns".into(), typed_config: Some(any(&dns)) };
        cluster.cluster_discovery_type = Some(ClusterDiscoveryType::ClusterType(dns));
        cluster.load_assignment = Some(assignment);
        return ClusterResources { cluster: Resource::of(&cluster), endpoints: None };
    }
    cluster.cluster_discovery_type = Some(ClusterDiscoveryType::Type(DiscoveryType::Eds.into()));
    cluster.eds_cluster_config = Some(EdsClusterConfig { eds_config: ads(), ..default() });
    ClusterResources { cluster: Resource::of(&cluster), endpoints: Some(Resource::of(&assignment)) }
}
