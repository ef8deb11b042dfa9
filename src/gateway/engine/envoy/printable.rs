//! Envoy's resources in the JSON form that Envoy itself reads, for `troupe render`.
//!
//! `envoy-types` has neither serde nor descriptors. Only a message's `Debug` text names its fields, so that is read.

use envoy_types::pb::envoy::config::{cluster, endpoint, listener, route, trace};
use envoy_types::pb::envoy::extensions::filters::{http, listener as listener_filters, network, udp};
use envoy_types::pb::envoy::extensions::http::{early_header_mutation, original_ip_detection, stateful_session};
use envoy_types::pb::envoy::extensions::{access_loggers, clusters, compression, retry, transport_sockets, upstreams};
use prost::Message;
use serde_json::{Map, Value, json};

use crate::gateway::engine::xds::proto::type_url;
use crate::gateway::engine::xds::{PASSWORD_PATH, ResourceType, Snapshot};
use crate::util::redact;

pub fn snapshot(snapshot: &Snapshot) -> Value {
    let all = |kind: ResourceType| -> Value {
        snapshot.get(kind).values().map(|resource| message(&kind.url(), &resource.bytes)).collect()
    };
    json!({
        "listeners": all(ResourceType::Listener),
        "routes": all(ResourceType::Routes),
        "clusters": all(ResourceType::Cluster),
        "endpoints": all(ResourceType::Endpoints),
        "secrets": snapshot.get(ResourceType::Secret).keys().map(|name| json!({"name": name})).collect::<Value>(),
    })
}

/// Null for a type that is not listed here.
fn message(url: &str, bytes: &[u8]) -> Value {
    macro_rules! one_of {
        ($($message:ty),* $(,)?) => {$(
            if url == type_url::<$message>() {
                return <$message>::decode(bytes).ok().and_then(|it| Text(&format!("{it:?}")).value()).unwrap_or_default();
            }
        )*};
    }
    one_of!(
        cluster::v3::Cluster,
        endpoint::v3::ClusterLoadAssignment,
        route::v3::RouteConfiguration,
        retry::host::previous_hosts::v3::PreviousHostsPredicate,
        listener::v3::Listener,
        access_loggers::stream::v3::StdoutAccessLog,
        clusters::dns::v3::DnsCluster,
        compression::gzip::compressor::v3::Gzip,
        early_header_mutation::header_mutation::v3::HeaderMutation,
        route::v3::FilterConfig,
        http::api_key_auth::v3::ApiKeyAuth,
        http::basic_auth::v3::BasicAuth,
        http::body_size_limit::v3::BodySizeLimit,
        http::composite::v3::Composite,
        http::composite::v3::CompositePerRoute,
        http::composite::v3::ExecuteFilterAction,
        http::compressor::v3::Compressor,
        http::header_to_metadata::v3::Config,
        transport_sockets::proxy_protocol::v3::ProxyProtocolUpstreamTransport,
        transport_sockets::raw_buffer::v3::RawBuffer,
        http::ext_authz::v3::ExtAuthz,
        http::filter_chain::v3::FilterChainConfig,
        http::filter_chain::v3::FilterChainConfigPerRoute,
        http::header_mutation::v3::HeaderMutation,
        http::jwt_authn::v3::JwtAuthentication,
        http::local_ratelimit::v3::LocalRateLimit,
        http::oauth2::v3::OAuth2,
        http::rbac::v3::Rbac,
        http::set_metadata::v3::Config,
        http::stateful_session::v3::StatefulSession,
        http::upstream_codec::v3::UpstreamCodec,
        stateful_session::cookie::v3::CookieBasedSessionState,
        stateful_session::header::v3::HeaderBasedSessionState,
        http::cors::v3::Cors,
        http::cors::v3::CorsPolicy,
        http::lua::v3::Lua,
        http::lua::v3::LuaPerRoute,
        http::router::v3::Router,
        listener_filters::proxy_protocol::v3::ProxyProtocol,
        listener_filters::tls_inspector::v3::TlsInspector,
        network::http_connection_manager::v3::HttpConnectionManager,
        network::tcp_proxy::v3::TcpProxy,
        original_ip_detection::xff::v3::XffConfig,
        trace::v3::OpenTelemetryConfig,
        transport_sockets::tls::v3::DownstreamTlsContext,
        transport_sockets::tls::v3::UpstreamTlsContext,
        udp::udp_proxy::v3::Route,
        udp::udp_proxy::v3::UdpProxyConfig,
        upstreams::http::v3::HttpProtocolOptions,
    );
    Value::Null
}

/// What is left of a message's `Debug` text.
struct Text<'a>(&'a str);

impl<'a> Text<'a> {
    fn value(&mut self) -> Option<Value> {
        if self.eat("\"") {
            return self.string().map(Value::from);
        } else if self.eat("[") {
            return self.list("]", Self::value).map(Value::from);
        } else if self.eat("{") {
            let entry =
                |text: &mut Self| Some((text.value()?.as_str()?.to_owned(), text.eat(": ").then(|| text.value())??));
            return self.list("}", entry).map(Value::from_iter);
        }
        let word = self.word();
        if self.eat(" { ") {
            let fields = self.list(" }", Self::field)?;
            return Some(well_known(word, fields.into_iter().flatten().collect()));
        }
        Some(match serde_json::from_str(word) {
            Ok(number_or_bool) => number_or_bool,
            Err(_) if word.starts_with("TlSv1") => word.replace("TlSv1", "TLSv1_").into(),
            // A message with no fields at all is printed as its name, like the value of an enum.
            Err(_) if EMPTY_MESSAGES.contains(&word) => json!({}),
            Err(_) => snake_case(word).to_uppercase().into(),
        })
    }

    /// A field's name and value, or `Some(None)` if it is not set. A oneof takes the name of its case.
    fn field(&mut self) -> Option<Option<(String, Value)>> {
        let name = self.word().trim_start_matches("r#");
        self.eat(": ");
        if self.eat("None") {
            return Some(None);
        } else if !self.eat("Some(") {
            let (is_case, value) = (!self.0.starts_with('"'), self.value()?);
            let is_default = is_default(&value) || (is_case && DEFAULT_CASES.split(' ').any(|case| value == case));
            return Some((!is_default).then(|| (name.into(), value)));
        }
        let mut inside = Text(self.0);
        let case = inside.word();
        let field = match inside.eat("(") {
            true => {
                let value = inside.value().filter(|_| inside.eat(")"))?;
                self.0 = inside.0;
                (snake_case(case), value)
            }
            false => (name.into(), self.value()?),
        };
        self.eat(")").then_some(Some(field))
    }

    fn list<T>(&mut self, end: &str, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(end) {
            items.push(item(self).filter(|_| self.eat(", ") || self.0.starts_with(end))?);
        }
        Some(items)
    }

    fn string(&mut self) -> Option<String> {
        let (mut text, mut characters) = (String::new(), self.0.chars());
        loop {
            text.push(match characters.next()? {
                '"' => break,
                '\\' => match characters.next()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    '0' => '\0',
                    'u' => {
                        let digits: String = characters.by_ref().skip(1).take_while(|digit| *digit != '}').collect();
                        char::from_u32(u32::from_str_radix(&digits, 16).ok()?)?
                    }
                    itself => itself,
                },
                plain => plain,
            });
        }
        self.0 = characters.as_str();
        Some(text)
    }

    fn word(&mut self) -> &'a str {
        let end = self.0.find(|c: char| !c.is_ascii_alphanumeric() && !"_#.-".contains(c)).unwrap_or(self.0.len());
        let word = &self.0[..end];
        self.0 = &self.0[end..];
        word
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.0.strip_prefix(prefix).map(|rest| self.0 = rest).is_some()
    }
}

const EMPTY_MESSAGES: [&str; 7] = [
    "AggregatedConfigSource",
    "Cors",
    "InternalListenerConfig",
    "LocalityWeightedLbConfig",
    "PreviousHostsPredicate",
    "RawBuffer",
    "UpstreamCodec",
];
/// The first values of the enums in the messages that troupe builds. They are left out, like all defaults.
const DEFAULT_CASES: &str = "ALLOW ANY APPEND_IF_EXISTS_OR_ADD AUTO DEFAULT HUNDRED LENIENT_STAPLING NONE ROUND_ROBIN \
                             SANITIZE TCP UNKNOWN UNSPECIFIED USE_CONFIGURED_PROTOCOL VERIFY_TRUST_CHAIN";

fn is_default(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(members) => members.is_empty(),
    }
}

/// Protobuf's own types have a short form in JSON, and credentials are not printed.
fn well_known(name: &str, mut fields: Map<String, Value>) -> Value {
    let mut take = |field: &str, default: Value| fields.remove(field).unwrap_or(default);
    match name {
        "BoolValue" => take("value", false.into()),
        "UInt32Value" | "UInt64Value" => take("value", 0.into()),
        "Struct" => take("fields", json!({})),
        "Value" => fields.into_values().next().unwrap_or_default(),
        "Duration" => {
            let [seconds, nanos] = ["seconds", "nanos"].map(|field| take(field, 0.into()).as_f64().unwrap_or_default());
            format!("{}s", seconds + nanos / 1e9).into()
        }
        "Any" => {
            let (url, bytes) = (take("type_url", "".into()), take("value", json!([])));
            let bytes: Vec<u8> = serde_json::from_value(bytes).unwrap_or_default();
            let mut inner = message(url.as_str().unwrap_or_default(), &bytes);
            inner["@type"] = url;
            inner
        }
        _ => {
            let is_password_check =
                fields.get("path_override").and_then(Value::as_str).is_some_and(|it| it.starts_with(PASSWORD_PATH));
            let mut message = fields.into();
            match name {
                "BasicAuth" => redact::fields(&mut message, "users"),
                "Credential" => redact::fields(&mut message, "key"),
                "HttpService" if is_password_check => redact::fields(&mut message, "path_override"),
                _ => {}
            }
            message
        }
    }
}

fn snake_case(camel_case: &str) -> String {
    let words = camel_case.chars().enumerate().flat_map(|(position, letter)| {
        (position > 0 && letter.is_ascii_uppercase()).then_some('_').into_iter().chain([letter.to_ascii_lowercase()])
    });
    words.collect()
}
