//! Shorthands for building protobuf messages.

use envoy_types::pb::envoy::config::core::v3::{
    Address, AggregatedConfigSource, ApiVersion, ConfigSource, DataSource, SocketAddress, TypedExtensionConfig,
    address, config_source, data_source, socket_address,
};
use envoy_types::pb::envoy::config::listener::v3::{Filter, filter};
use envoy_types::pb::envoy::config::route::v3::FilterConfig;
use envoy_types::pb::envoy::extensions::filters::network::http_connection_manager::v3::{HttpFilter, http_filter};
use envoy_types::pb::google::protobuf::{Any, BoolValue, Duration, Struct, UInt32Value, Value, value};
use envoy_types::pb::xds::core::v3 as xds;
use envoy_types::pb::xds::r#type::matcher::v3::{Matcher, matcher};
use prost::{Message, Name};

pub fn default<T: Default>() -> T {
    T::default()
}

pub fn type_url<M: Name>() -> String {
    format!("type.googleapis.com/{}", M::full_name())
}

/// A map in `message` may have only one entry. Maps are encoded in a random order, and a version is a hash of the bytes.
pub fn any<M: Message + Name>(message: &M) -> Any {
    Any { type_url: type_url::<M>(), value: message.encode_to_vec() }
}

/// The union of `messages`, which protobuf reads from their concatenation. It gives a map its entries in a fixed order.
pub fn merged<M: Message + Name>(messages: impl IntoIterator<Item = M>) -> Any {
    Any { type_url: type_url::<M>(), value: messages.into_iter().flat_map(|message| message.encode_to_vec()).collect() }
}

pub fn uint(value: u32) -> Option<UInt32Value> {
    Some(UInt32Value { value })
}

pub fn boolean(value: bool) -> Option<BoolValue> {
    Some(BoolValue { value })
}

pub fn duration(duration: std::time::Duration) -> Option<Duration> {
    Some(Duration { seconds: duration.as_secs() as i64, nanos: duration.subsec_nanos() as i32 })
}

/// The time-out that never expires.
pub fn unlimited() -> Option<Duration> {
    Some(default())
}

pub fn one_field(name: &str, value: value::Kind) -> Struct {
    Struct { fields: [(name.into(), Value { kind: Some(value) })].into() }
}

pub fn socket(host: &str, port: u16) -> SocketAddress {
    let port_specifier = Some(socket_address::PortSpecifier::PortValue(port.into()));
    SocketAddress { address: host.into(), port_specifier, ..default() }
}

pub fn address(socket: SocketAddress) -> Option<Address> {
    Some(Address { address: Some(address::Address::SocketAddress(socket)) })
}

/// Asks for a resource over the one ADS stream. With a time-out, Envoy would go on without the resource.
pub fn ads() -> Option<ConfigSource> {
    Some(ConfigSource {
        config_source_specifier: Some(config_source::ConfigSourceSpecifier::Ads(AggregatedConfigSource {})),
        initial_fetch_timeout: unlimited(),
        resource_api_version: ApiVersion::V3.into(),
        ..default()
    })
}

pub fn inline(text: &str) -> Option<DataSource> {
    Some(DataSource { specifier: Some(data_source::Specifier::InlineString(text.into())), ..default() })
}

pub fn extension<M: Message + Name>(name: &str, config: &M) -> TypedExtensionConfig {
    TypedExtensionConfig { name: name.into(), typed_config: Some(any(config)) }
}

/// Turns a filter off for a route.
pub fn disabled() -> Any {
    any(&FilterConfig { disabled: true, ..default() })
}

pub fn network_filter<M: Message + Name>(name: &str, config: &M) -> Filter {
    Filter { name: name.into(), config_type: Some(filter::ConfigType::TypedConfig(any(config))) }
}

pub fn http_filter<M: Message + Name>(name: &str, config: &M) -> HttpFilter {
    HttpFilter { name: name.into(), config_type: Some(http_filter::ConfigType::TypedConfig(any(config))), ..default() }
}

/// A matcher that picks `action` for everything.
pub fn always<M: Message + Name>(action: &M) -> Matcher {
    let action = xds::TypedExtensionConfig { name: "action".into(), typed_config: Some(any(action)) };
    let on_no_match = matcher::OnMatch { on_match: Some(matcher::on_match::OnMatch::Action(action)), ..default() };
    Matcher { on_no_match: Some(on_no_match.into()), ..default() }
}
