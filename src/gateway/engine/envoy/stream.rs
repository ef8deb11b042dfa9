//! Stream routes as clusters.
//!
//! A port, or a hostname on it, always sends to the same cluster, and the route's backends are that cluster's weighted
//! localities. So an edit of the route changes no listener, and closes no connection.

use envoy_types::pb::envoy::config::cluster::v3::Cluster;
use envoy_types::pb::envoy::config::cluster::v3::cluster::common_lb_config::LocalityConfigSpecifier;
use envoy_types::pb::envoy::config::cluster::v3::cluster::{CommonLbConfig, TransportSocketMatch};
use envoy_types::pb::envoy::config::core::v3::{Locality, Metadata, TransportSocket, transport_socket};
use envoy_types::pb::envoy::config::endpoint::v3::{LbEndpoint, LocalityLbEndpoints};
use envoy_types::pb::envoy::extensions::transport_sockets::proxy_protocol::v3::ProxyProtocolUpstreamTransport;
use envoy_types::pb::envoy::extensions::transport_sockets::raw_buffer::v3::RawBuffer;
use envoy_types::pb::google::protobuf::value::Kind;

use super::cluster::{self, Clusters, endpoint};
use super::secret::towards_backend;
use crate::gateway::engine::xds::proto::{any, default, one_field, uint};
use crate::gateway::ir::{Protocol, ServicePort, Socket, Stream, Transport, WeightedBackend, port_name};

/// Nothing can listen on port 0, so the share of a backend that is invalid or has no endpoints is refused.
const REFUSING: &str = "127.0.0.1:0";

pub fn cluster_name(socket: Socket, hostname: &str) -> String {
    if hostname.is_empty() { port_name(socket) } else { format!("{}/{hostname}", port_name(socket)) }
}

/// Whether a client of a terminated stream may agree on HTTP/2.
pub fn speaks_http2(stream: &Stream<'_>) -> bool {
    backends(stream).iter().filter_map(|backend| backend.to).any(|(_, upstream)| upstream.protocol == Protocol::H2c)
}

/// Whether the clients of a TCP port begin with the PROXY protocol, if its route says so itself.
pub fn takes_proxy_protocol(stream: &Stream<'_>) -> Option<bool> {
    let (effective, _) = stream.route.filter(|_| stream.binding.transport == Transport::Tcp)?;
    effective.route.semantics.follows_nginx.then(|| proxy_protocol(stream)[0])
}

fn proxy_protocol(stream: &Stream<'_>) -> [bool; 2] {
    let processing = stream.route.and_then(|(effective, position)| effective.rules[position].processing());
    processing.map(|it| it.proxy_protocol).unwrap_or_default()
}

fn sending_proxy_protocol() -> TransportSocket {
    let socket = |name: &str, config| TransportSocket {
        name: name.into(),
        config_type: Some(transport_socket::ConfigType::TypedConfig(config)),
    };
    let transport_socket = Some(socket("raw_buffer", any(&RawBuffer {})));
    socket(
        "proxy_protocol",
        any(&ProxyProtocolUpstreamTransport { config: Some(default()), transport_socket, ..default() }),
    )
}

fn backends<'a>(stream: &Stream<'a>) -> Vec<WeightedBackend<'a>> {
    stream
        .route
        .map(|(effective, position)| effective.weighted_backends(&effective.rules[position]))
        .unwrap_or_default()
}

pub fn add_cluster(stream: &Stream<'_>, clusters: &mut Clusters<'_>) {
    let Stream { binding, port, route: _ } = stream;
    let name = cluster_name((*port, binding.transport == Transport::Udp), binding.virtual_host());
    let by_weight = Some(LocalityConfigSpecifier::LocalityWeightedLbConfig(default()));
    let mut cluster = Cluster {
        common_lb_config: Some(CommonLbConfig { locality_config_specifier: by_weight, ..default() }),
        transport_socket: proxy_protocol(stream)[1].then(sending_proxy_protocol),
        ..cluster::cluster(&name)
    };
    let (mut shares, mut invalid) = (Vec::new(), 0);
    for WeightedBackend { position, to, weight, filters: _, settings: _ } in backends(stream) {
        let Some((target, upstream)) = to else {
            invalid += weight;
            continue;
        };
        // Only a terminated stream can be encrypted again towards its backend.
        let verification = upstream.verification.as_deref().filter(|_| binding.transport == Transport::Tls);
        let selector = verification.map(|verification| {
            let selector = one_field("backend", Kind::StringValue(position.to_string()));
            let transport_socket = Some(towards_backend(clusters.config, Some(verification), &[]));
            let (name, r#match) = (position.to_string(), Some(selector.clone()));
            cluster.transport_socket_matches.push(TransportSocketMatch { name, r#match, transport_socket });
            Metadata { filter_metadata: [("envoy.transport_socket_match".into(), selector)].into(), ..default() }
        });
        shares.push((target.clone(), weight, selector));
    }
    let targets: Vec<ServicePort> = shares.iter().map(|(target, ..)| target.clone()).collect();
    clusters.batch.add_shared(name.into(), &targets, move |config| {
        let (mut localities, mut refused) = (Vec::new(), invalid);
        for (target, weight, metadata) in &shares {
            let endpoints = config.endpoints_of(target).iter();
            let endpoints = endpoints.map(|address| LbEndpoint { metadata: metadata.clone(), ..endpoint(address) });
            match endpoints.collect::<Vec<_>>() {
                none if none.is_empty() => refused += weight,
                endpoints => localities.push(locality(cluster::name_of(target), *weight, endpoints)),
            }
        }
        localities.extend((refused > 0).then(|| locality("refused".into(), refused, vec![endpoint(REFUSING)])));
        cluster::resources(cluster.clone(), localities)
    });
}

fn locality(zone: String, weight: u64, lb_endpoints: Vec<LbEndpoint>) -> LocalityLbEndpoints {
    let load_balancing_weight = uint(weight.try_into().unwrap_or(u32::MAX));
    LocalityLbEndpoints {
        locality: Some(Locality { zone, ..default() }),
        load_balancing_weight,
        lb_endpoints,
        ..default()
    }
}
