//! Envoy's listeners: one for each port, with a filter chain for each server name.
//!
//! A change to one chain drains only that chain's connections. Any other change to a listener drains them all, so
//! nothing else in it depends on a route or a certificate.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::Duration;

use envoy_types::pb::envoy::config::core::v3::{SocketAddress, TcpKeepalive, TransportSocket, socket_address};
use envoy_types::pb::envoy::config::listener::v3::{
    Filter, FilterChain, FilterChainMatch, Listener, ListenerFilter, listener_filter,
};
use envoy_types::pb::envoy::extensions::filters::listener::proxy_protocol::v3::ProxyProtocol;
use envoy_types::pb::envoy::extensions::filters::listener::tls_inspector::v3::TlsInspector;
use envoy_types::pb::envoy::extensions::filters::network::tcp_proxy::v3::{TcpProxy, tcp_proxy};
use envoy_types::pb::envoy::extensions::filters::udp::udp_proxy::v3::{Route, UdpProxyConfig, udp_proxy_config};
use envoy_types::pb::google::protobuf::Any;
use xxhash_rust::xxh3::xxh3_64;

use super::cluster::BUFFER_BYTES;
use super::connection_manager::{self, Peer};
use super::layout::{HttpPort, Layout, Scope, route_configuration_name};
use super::matching::cidr;
use super::secret::{DEFAULT_CERTIFICATE, towards_clients};
use super::server_names::{self, ServerNames};
use super::stream;
use crate::gateway::engine::translation::Rejected;
use crate::gateway::engine::xds::proto::{
    address, always, any, default, duration, network_filter, socket, uint, unlimited,
};
use crate::gateway::ir::{Config, IpRules, ProxySettings, Socket, Stream, Transport, hostname, port_name};

/// As long as RFC 4787 has a NAT keep a session.
const UDP_IDLE: Duration = Duration::from_secs(120);
/// The time for a TLS handshake.
const HANDSHAKE_LIMIT: Duration = Duration::from_secs(30);
const KEEPALIVE_SECONDS: u32 = 60;

/// What becomes of the connections for one server name.
#[derive(Clone)]
enum Chain<'a> {
    /// They are served by this route configuration. The number is a hash of the narrower hostnames that have their own,
    /// so that a new one drains the connections which would get 421 from then on.
    Http(Scope, Option<TransportSocket>, u64),
    /// They are forwarded to the cluster of this name, if their address passes the rules.
    Tcp(String, Option<TransportSocket>, Vec<&'a IpRules>),
    Closed,
}

/// By server name. The empty name is for all other connections.
type Chains<'a> = BTreeMap<&'a str, Chain<'a>>;

pub struct Listeners {
    pub all: Vec<Listener>,
    /// The route configurations that they refer to.
    pub scopes: BTreeSet<Scope>,
    /// Why a certificate is not presented.
    pub skipped: Rejected,
}

/// `open` has the HTTP ports that are to be listened on.
pub fn translate(config: &Config, layout: &Layout, open: &BTreeSet<u16>) -> Listeners {
    let ((names, skipped), streams) = (server_names::by_port(config), config.streams());
    let (no_names, mut listeners, mut ports) =
        (ServerNames::default(), Vec::new(), BTreeMap::<_, (bool, Chains<'_>)>::new());
    for (transport, port) in config.listeners.ports.iter().filter(|(transport, _)| *transport != Transport::Udp) {
        ports.entry(*port).or_default().0 |= !matches!(transport, Transport::Http | Transport::Tcp);
    }
    for stream @ Stream { binding, port, route } in &streams {
        if binding.transport == Transport::Udp {
            listeners.extend(route.map(|_| udp_listener(*port)));
            continue;
        }
        let (is_tls, chains) = ports.entry(*port).or_default();
        *is_tls |= binding.transport != Transport::Tcp;
        chains.insert(binding.virtual_host(), stream_chain(config, stream, names.get(port).unwrap_or(&no_names)));
    }
    for (number, port) in layout.0.iter().filter(|(number, _)| open.contains(number)) {
        let (is_tls, chains) = ports.entry(*number).or_default();
        *is_tls |= port.transport == Transport::Https;
        match port.transport {
            Transport::Https => add_https(config, (*number, port), names.get(number).unwrap_or(&no_names), chains),
            _ => _ = chains.entry("").or_insert(Chain::Http((*number, default()), None, 0)),
        }
    }
    for Stream { binding, port, route } in &streams {
        let excluded = route.iter().flat_map(|(effective, _)| effective.excluded_from(binding));
        if let Some((true, chains)) = ports.get_mut(port).filter(|_| binding.transport != Transport::Udp) {
            excluded.for_each(|name| _ = chains.entry(name).or_insert(Chain::Closed));
        }
    }
    let chains = ports.values().flat_map(|(_, chains)| chains.values());
    let scopes = chains.filter_map(|chain| if let Chain::Http(scope, ..) = chain { Some(scope.clone()) } else { None });
    let scopes = scopes.collect();
    let chosen: HashMap<_, _> =
        streams.iter().filter_map(|it| Some((it.port, stream::takes_proxy_protocol(it)?))).collect();
    listeners.extend(ports.into_iter().map(|(port, (is_tls, chains))| {
        let takes_proxy_protocol = chosen.get(&port).copied().unwrap_or(config.data_plane.settings.proxy_protocol);
        tcp_listener(config, (port, is_tls, takes_proxy_protocol), chains)
    }));
    Listeners { all: listeners, scopes, skipped }
}

/// The socket that a listener's name stands for.
pub fn socket_of(name: &str) -> Option<Socket> {
    let (protocol, port) = name.split_once('-')?;
    Some((port.parse().ok()?, protocol == "udp"))
}

fn stream_chain<'a>(config: &Config, stream: &Stream<'a>, names: &ServerNames<'_>) -> Chain<'a> {
    let host = stream.binding.virtual_host();
    let cluster = stream::cluster_name((stream.port, false), host);
    let secrets = names.lookup(host).map(|entry| entry.secrets()).unwrap_or_default();
    match stream.binding.transport {
        _ if stream.route.is_none() => Chain::Closed,
        Transport::Tls if secrets.is_empty() => Chain::Closed,
        Transport::Tls => {
            let alpn = stream::speaks_http2(stream).then_some("h2");
            Chain::Tcp(cluster, Some(towards_clients(config, &secrets, None, alpn.as_slice())), stream.ip_rules())
        }
        _ => Chain::Tcp(cluster, None, stream.ip_rules()),
    }
}

fn add_https<'a>(
    config: &Config,
    (number, port): (u16, &'a HttpPort),
    names: &ServerNames<'a>,
    chains: &mut Chains<'a>,
) {
    let mut narrower = HashMap::<_, u64>::new();
    for scope in &port.scopes {
        let wider = hostname::covering(scope).filter(|wider| **wider != **scope);
        wider.for_each(|wider| *narrower.entry(wider).or_default() ^= xxh3_64(scope.as_bytes()));
    }
    let named = names.0.iter().filter(|(_, entry)| entry.transport == Transport::Https).map(|(name, _)| *name);
    for name in named.chain(port.scopes.iter().map(|scope| &**scope)) {
        let (scope, entry) = (port.scope_of(name), names.lookup(name).filter(|it| it.transport == Transport::Https));
        let default = config.data_plane.default_certificate.iter().map(|_| DEFAULT_CERTIFICATE.to_owned());
        let secrets = entry.map_or_else(|| default.collect(), |entry| entry.secrets());
        chains.entry(name).or_insert_with(|| {
            if secrets.is_empty() {
                return Chain::Closed;
            }
            let tls =
                towards_clients(config, &secrets, config.listeners.validation_at(number, scope), &["h2", "http/1.1"]);
            Chain::Http((number, scope.into()), Some(tls), narrower.get(name).copied().unwrap_or_default())
        });
    }
}

fn tcp_listener(
    config: &Config,
    (port, is_tls, takes_proxy_protocol): (u16, bool, bool),
    mut chains: Chains<'_>,
) -> Listener {
    let settings = &config.data_plane.settings;
    // A chain for the range of all addresses would be no more specific than the one with no range.
    let halves = settings.trusted_proxies.iter().flat_map(|range| range.subnets(range.prefix_len().max(1)));
    let trusted: Vec<_> = halves.flatten().map(|range| cidr(&range)).collect();
    // Envoy picks a chain by the address that the connection really came from.
    let peers = match (trusted.is_empty(), settings.proxy_protocol) {
        (true, _) => vec![(Peer::Client, Vec::new())],
        (false, false) => vec![(Peer::Client, Vec::new()), (Peer::TrustedProxy, trusted)],
        (false, true) => vec![(Peer::UntrustedProxy, Vec::new()), (Peer::Client, trusted)],
    };
    chains.entry("").or_insert(Chain::Closed);
    let (mut filter_chains, mut managers) = (Vec::new(), HashMap::new());
    for (name, chain) in &chains {
        let server_names = Vec::from_iter((!name.is_empty()).then(|| name.to_string()));
        let label = if let Chain::Http(_, _, narrower @ 1..) = chain { format!("{narrower:016x}") } else { default() };
        let mut add = |filters, transport_socket: &Option<TransportSocket>, sources: FilterChainMatch| {
            let matcher = FilterChainMatch { server_names: server_names.clone(), ..sources };
            filter_chains.push(FilterChain {
                name: label.clone(),
                filter_chain_match: Some(matcher),
                filters,
                transport_socket_connect_timeout: transport_socket.as_ref().and(duration(HANDSHAKE_LIMIT)),
                transport_socket: transport_socket.clone(),
                ..default()
            });
        };
        match chain {
            Chain::Http((_, scope), tls, _) => peers.iter().enumerate().for_each(|(position, (peer, ranges))| {
                let manager = || {
                    connection_manager::filter(&config.data_plane, port, &route_configuration_name(port, scope), *peer)
                };
                let sources = FilterChainMatch { direct_source_prefix_ranges: ranges.clone(), ..default() };
                add(vec![managers.entry((scope, position)).or_insert_with(manager).clone()], tls, sources);
            }),
            Chain::Tcp(cluster, tls, rules) => {
                stream_sources(rules, settings).into_iter().for_each(|it| add(vec![tcp_proxy(port, cluster)], tls, it))
            }
            Chain::Closed => add(Vec::new(), &None, default()),
        }
    }
    // A client that sends nothing first would wait for ever, so where one may, the header is not optional.
    let is_http = is_tls || matches!(chains.get(""), Some(Chain::Http(..)));
    let proxy_protocol = ProxyProtocol { allow_requests_without_proxy_protocol: is_http, ..default() };
    let listener_filters = [
        takes_proxy_protocol.then(|| listener_filter("proxy_protocol", any(&proxy_protocol))),
        is_tls.then(|| listener_filter("tls_inspector", any(&TlsInspector::default()))),
    ];
    Listener {
        filter_chains,
        listener_filters: listener_filters.into_iter().flatten().collect(),
        per_connection_buffer_limit_bytes: uint(BUFFER_BYTES),
        tcp_keepalive: Some(TcpKeepalive { keepalive_time: uint(KEEPALIVE_SECONDS), ..default() }),
        ..listener((port, false))
    }
}

/// The addresses whose connections a stream takes. Envoy closes a connection that no chain takes, whereas its RBAC
/// filter would let the backend's greeting through.
fn stream_sources(rules: &[&IpRules], settings: &ProxySettings) -> Vec<FilterChainMatch> {
    if rules.is_empty() {
        return vec![default()];
    }
    let admitted =
        |also: Option<&IpRules>| IpRules::admitted(rules.iter().copied().chain(also)).iter().map(cidr).collect();
    let by_client = FilterChainMatch { source_prefix_ranges: admitted(None), ..default() };
    if !settings.proxy_protocol {
        return vec![by_client];
    }
    // What others say by the PROXY protocol does not count.
    let trusted = settings.trusted_proxies.iter().map(cidr).collect();
    let untrusted = admitted(Some(&IpRules { allow: None, deny: Some(settings.trusted_proxies.clone()) }));
    let through_proxy = FilterChainMatch { direct_source_prefix_ranges: trusted, ..by_client };
    let direct = FilterChainMatch { direct_source_prefix_ranges: untrusted, ..default() };
    [direct].into_iter().chain((!settings.trusted_proxies.is_empty()).then_some(through_proxy)).collect()
}

/// A stream may be idle for any time, since keep-alive probes find the clients that have gone.
fn tcp_proxy(port: u16, cluster: &str) -> Filter {
    let cluster_specifier = Some(tcp_proxy::ClusterSpecifier::Cluster(cluster.into()));
    let stat_prefix = port_name((port, false));
    network_filter("tcp", &TcpProxy { stat_prefix, cluster_specifier, idle_timeout: unlimited(), ..default() })
}

fn udp_listener(port: u16) -> Listener {
    let route = Route { cluster: stream::cluster_name((port, true), "") };

    let proxy = UdpProxyConfig {
        stat_prefix: port_name((port, true)),
        route_specifier: Some(udp_proxy_config::RouteSpecifier::Matcher(always(&route))),
        idle_timeout: duration(UDP_IDLE),
        ..default()
    };
    Listener { listener_filters: vec![listener_filter("udp_proxy", any(&proxy))], ..listener((port, true)) }
}

/// Each proxy is sent the address that it has asked to listen on, in place of this one.
fn listener((port, udp): Socket) -> Listener {
    let protocol = if udp { socket_address::Protocol::Udp } else { socket_address::Protocol::Tcp };
    let (name, socket) =
        (port_name((port, udp)), SocketAddress { protocol: protocol.into(), ..socket("0.0.0.0", port) });
    Listener { stat_prefix: name.clone(), name, address: address(socket), ..default() }
}

fn listener_filter(name: &str, config: Any) -> ListenerFilter {
    let config_type = Some(listener_filter::ConfigType::TypedConfig(config));
    ListenerFilter { name: name.into(), config_type, filter_disabled: None }
}
