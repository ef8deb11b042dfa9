//! Asks a service whether a request may pass.

use std::time::Duration;

use envoy_types::pb::envoy::config::common::mutation_rules::v3::HeaderMutationRules;
use envoy_types::pb::envoy::config::core::v3::grpc_service::{EnvoyGrpc, TargetSpecifier};
use envoy_types::pb::envoy::config::core::v3::{GrpcService, HeaderValue, HttpUri, http_uri::HttpUpstreamType};
use envoy_types::pb::envoy::extensions::filters::http::ext_authz::v3::{
    AuthorizationRequest, AuthorizationResponse, BufferSettings, ExtAuthz, HttpService, ext_authz::Services,
};
use envoy_types::pb::envoy::r#type::matcher::v3::ListStringMatcher;
use envoy_types::pb::envoy::r#type::v3::{HttpStatus, StatusCode};
use envoy_types::pb::google::protobuf::Any;

use super::script::on_401;
use crate::gateway::engine::envoy::cluster::{Clusters, HttpVersion};
use crate::gateway::engine::envoy::lua::quote;
use crate::gateway::engine::envoy::matching::{exact, matching, regex};
use crate::gateway::engine::xds::proto::{any, default, duration};
use crate::gateway::ir::{AuthCall, ExternalAuth, Server, ServerAddress};

pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// The request, in the headers that services written for Traefik, APISIX and ingress-nginx read.
const DESCRIPTION: [(&str, &str); 7] = [
    ("x-forwarded-for", "%DOWNSTREAM_REMOTE_ADDRESS_WITHOUT_PORT%"),
    ("x-forwarded-host", "%REQ(:AUTHORITY)%"),
    ("x-forwarded-method", "%REQ(:METHOD)%"),
    ("x-forwarded-proto", "%REQ(X-FORWARDED-PROTO)%"),
    ("x-forwarded-uri", "%REQ(:PATH)%"),
    ("x-original-method", "%REQ(:METHOD)%"),
    ("x-original-url", "%REQ(X-FORWARDED-PROTO)%://%REQ(:AUTHORITY)%%REQ(:PATH)%"),
];
/// These describe the service's own answer, and would garble the request's body.
const NOT_COPIED: &str = "content-.*|transfer-encoding|connection|keep-alive";

/// Whether the service is sent a header that it also sets. The client's then has to be removed after the check.
pub fn is_sent(external: &ExternalAuth, name: &str) -> bool {
    external.call != AuthCall::Grpc
        && (name == "authorization" || external.request_headers.iter().flatten().any(|sent| sent == name))
}

pub fn filters(external: &ExternalAuth, server: &Server, clusters: &mut Clusters<'_>) -> Vec<Any> {
    let ExternalAuth {
        call,
        request_headers,
        upstream_headers,
        copies_all_headers,
        client_headers,
        admitted_client_headers,
        sign_in,
        timeout,
        max_body_bytes,
        // These are resolved to `server`.
        url: _,
        verifies_tls: _,
        server: _,
        // A script asks in this way.
        subrequest: _,
    } = external;
    let timeout = timeout.unwrap_or(DEFAULT_TIMEOUT);
    let service = if *call == AuthCall::Grpc {
        let cluster_name = clusters.server(server, HttpVersion::Http2, None);
        let target =
            TargetSpecifier::EnvoyGrpc(EnvoyGrpc { cluster_name, authority: authority(external).into(), ..default() });
        Services::GrpcService(GrpcService { target_specifier: Some(target), timeout: duration(timeout), ..default() })
    } else {
        let cluster = clusters.server(server, HttpVersion::AsBackendAsks, Some(adapter(external, server)));
        let described =
            DESCRIPTION.map(|(key, value)| HeaderValue { key: key.into(), value: value.into(), ..default() });
        let all_headers = copies_all_headers.then(|| ListStringMatcher { patterns: vec![matching("[^:].*".into())] });
        let answer = AuthorizationResponse {
            allowed_upstream_headers: all_headers.or_else(|| names(upstream_headers.iter().flatten())),
            allowed_client_headers: names(client_headers.iter().flatten()),
            allowed_client_headers_on_success: names(admitted_client_headers),
            ..default()
        };
        let mut service =
            HttpService { authorization_response: Some(answer), ..http_service(&cluster, timeout, described.into()) };
        match call {
            AuthCall::Get => service.path_override = format!("/{}", external.path().trim_start_matches('/')),
            _ => service.path_prefix = external.path().trim_end_matches('/').into(),
        }
        Services::HttpService(service)
    };
    let filter = any(&ExtAuthz {
        allowed_headers: names(request_headers.iter().flatten()),
        with_request_body: (*max_body_bytes > 0).then(|| BufferSettings {
            max_request_bytes: *max_body_bytes,
            pack_as_bytes: true,
            ..default()
        }),
        decoder_header_mutation_rules: copies_all_headers
            .then(|| HeaderMutationRules { disallow_expression: Some(regex(NOT_COPIED.into())), ..default() }),
        ..closed_on_error(service)
    });
    let Some(start) = sign_in else { return vec![filter] };
    let url = r#"url:gsub("[^%w%-._~]", function(byte) return string.format("%%%02X", byte:byte()) end)"#;
    on_401(
        filter,
        &format!(r#"headers:replace(":status", "302") headers:replace("location", {} .. {url})"#, quote(start)),
    )
}

/// Envoy asks with the request's own method and host, and admits only on 200. oauth2-proxy, for one, answers 202.
fn adapter(external: &ExternalAuth, server: &Server) -> String {
    let (mut on_request, mut on_response) = (Vec::new(), Vec::new());
    if external.call == AuthCall::Get {
        on_request.push(r#"headers:replace(":method", "GET")"#.to_owned());
        on_response
            .push(r#"if headers:get(":status"):sub(1, 1) == "2" then headers:replace(":status", "200") end"#.into());
    }
    if matches!(server.address, ServerAddress::External(_)) {
        on_request.push(format!(r#"headers:replace(":authority", {})"#, quote(authority(external))));
    }
    let exchanged =
        external.upstream_headers.iter().flatten().filter(|name| is_sent(external, name)).map(|name| quote(name));
    on_response.extend(exchanged.map(|name| {
        format!(r#"if not headers:get({name}) then headers:add("x-envoy-auth-headers-to-remove", {name}) end"#)
    }));
    let function = |(name, lines): (&str, Vec<String>)| {
        format!(
            "function envoy_on_{name}(message)\n  local headers = message:headers()\n  {}\nend\n",
            lines.join("\n  ")
        )
    };
    [("request", on_request), ("response", on_response)].map(function).concat()
}

fn authority(external: &ExternalAuth) -> &str {
    external.url.split('/').nth(2).unwrap_or_default()
}

pub fn closed_on_error(service: Services) -> ExtAuthz {
    let status_on_error = Some(HttpStatus { code: StatusCode::ServiceUnavailable.into() });
    ExtAuthz { services: Some(service), status_on_error, validate_mutations: true, ..default() }
}

pub fn http_service(cluster: &str, timeout: Duration, headers_to_add: Vec<HeaderValue>) -> HttpService {
    let authorization_request = Some(AuthorizationRequest { headers_to_add, ..default() });
    HttpService { server_uri: http_uri("http://unused", cluster, timeout), authorization_request, ..default() }
}

pub fn http_uri(uri: &str, cluster: &str, timeout: Duration) -> Option<HttpUri> {
    let http_upstream_type = Some(HttpUpstreamType::Cluster(cluster.into()));
    Some(HttpUri { uri: uri.into(), timeout: duration(timeout), http_upstream_type })
}

/// `None` for no names, since Envoy refuses an empty list.
pub fn names<'a>(headers: impl IntoIterator<Item = &'a String>) -> Option<ListStringMatcher> {
    let patterns: Vec<_> = headers.into_iter().map(|name| exact(name)).collect();
    (!patterns.is_empty()).then_some(ListStringMatcher { patterns })
}
