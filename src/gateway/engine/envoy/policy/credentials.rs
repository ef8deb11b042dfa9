//! Passwords and API keys.

use std::time::Duration;

use envoy_types::pb::envoy::config::core::v3::{HeaderValue, RetryPolicy};
use envoy_types::pb::envoy::extensions::filters::http::api_key_auth::v3::{
    ApiKeyAuth, Credential, Forwarding, KeySource,
};
use envoy_types::pb::envoy::extensions::filters::http::basic_auth::v3 as basic_auth;
use envoy_types::pb::envoy::extensions::filters::http::ext_authz::v3::{
    AuthorizationResponse, HttpService, ext_authz::Services,
};
use envoy_types::pb::google::protobuf::Any;

use super::external_auth::{closed_on_error, http_service, names};
use super::script::{on_401, remove_parameter};
use crate::gateway::engine::envoy::bootstrap::XDS_CLUSTER;
use crate::gateway::engine::envoy::lua::quote;
use crate::gateway::engine::xds::proto::{any, default, inline, uint};
use crate::gateway::engine::xds::{PASSWORD_PATH, USER_HEADER};
use crate::gateway::ir::{ApiKey, BasicAuth};

/// A check may have to wait its turn.
const CHECK_LIMIT: Duration = Duration::from_secs(30);

pub fn basic_auth(basic: &BasicAuth) -> Vec<Any> {
    let BasicAuth { id, users, user_header, realm: _, names_charset: _ } = basic;
    let filter = if users.0.values().all(|hash| hash.is_sha()) {
        let file: String = users.0.iter().map(|(name, hash)| format!("{name}:{}\n", hash.as_str())).collect();
        let forward_username_header = user_header.clone().unwrap_or_default();
        any(&basic_auth::BasicAuth { users: inline(&file), forward_username_header, ..default() })
    } else {
        let headers = user_header.iter().map(|name| HeaderValue {
            key: USER_HEADER.into(),
            value: name.replace('%', "%%"),
            ..default()
        });
        let answer = AuthorizationResponse { allowed_upstream_headers: names(user_header), ..default() };
        // Another replica may be up.
        let retries = RetryPolicy { retry_on: "5xx,reset,connect-failure".into(), num_retries: uint(2), ..default() };
        let service = HttpService {
            path_override: format!("{PASSWORD_PATH}{}", id.0),
            authorization_response: Some(answer),
            retry_policy: Some(retries),
            ..http_service(XDS_CLUSTER, CHECK_LIMIT, headers.collect())
        };
        any(&closed_on_error(Services::HttpService(service)))
    };
    // Envoy's realm is the request's URL, for which a browser would ask again in each folder.
    on_401(filter, &format!(r#"headers:replace("www-authenticate", {})"#, quote(&challenge(basic))))
}

pub fn challenge(basic: &BasicAuth) -> String {
    format!(r#"Basic realm="{}"{}"#, basic.realm, if basic.names_charset { r#", charset="UTF-8""# } else { "" })
}

pub fn api_key(ApiKey { clients, header, query_parameter, client_header }: &ApiKey) -> Vec<Any> {
    let credentials = clients.0.iter().map(|(key, client)| Credential { key: key.clone(), client: client.clone() });
    let in_header = header.iter().map(|name| KeySource { header: name.clone(), ..default() });
    let in_query = query_parameter.iter().map(|name| KeySource { query: name.clone(), ..default() });
    // The route removes a header, so that a later policy can still read it.
    let forwarding = Forwarding { header: client_header.clone().unwrap_or_default(), hide_credentials: false };
    let check = any(&ApiKeyAuth {
        credentials: credentials.collect(),
        key_sources: in_header.chain(in_query).collect(),
        forwarding: Some(forwarding),
    });
    [check].into_iter().chain(query_parameter.as_deref().map(remove_parameter)).collect()
}
