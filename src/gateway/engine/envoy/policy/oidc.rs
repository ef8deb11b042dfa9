//! Browser sign-on. The session is in encrypted cookies, so any replica of the proxy can carry it on.

use std::time::Duration;

use envoy_types::pb::envoy::extensions::filters::http::oauth2::v3::o_auth2_credentials::{CookieNames, TokenFormation};
use envoy_types::pb::envoy::extensions::filters::http::oauth2::v3::{
    CookieConfig, CookieConfigs, OAuth2, OAuth2Config, OAuth2Credentials, OAuth2TokenForwarding,
    cookie_config::SameSite, o_auth2_config::AuthType,
};
use envoy_types::pb::envoy::extensions::transport_sockets::tls::v3::{GenericSecret, Secret, secret};
use envoy_types::pb::envoy::r#type::matcher::v3::{PathMatcher, path_matcher};
use envoy_types::pb::google::protobuf::Any;

use super::external_auth::{DEFAULT_TIMEOUT, http_uri};
use super::script::remove_cookies;
use crate::gateway::engine::envoy::cluster::{Clusters, HttpVersion};
use crate::gateway::engine::envoy::matching::{exact, header, matching};
use crate::gateway::engine::envoy::secret::by_sds;
use crate::gateway::engine::xds::proto::{any, default, duration, inline};
use crate::gateway::ir::{AccessPolicy, Oidc, Policy};

/// Carries the session's ID token to the filter that checks it.
pub const ID_TOKEN_HEADER: &str = "x-troupe-id-token";
/// For a provider that does not say how long its tokens last.
const DEFAULT_LIFETIME: Duration = Duration::from_secs(300);
const ORIGIN: &str = "%REQ(X-FORWARDED-PROTO)%://%REQ(:AUTHORITY)%";

/// The paths that the filter answers itself, each with the name of a cookie that its requests have.
pub fn paths(oidc: &Oidc) -> [(&str, String); 2] {
    [(&oidc.redirect_path, named(oidc, "nonce")), (&oidc.logout_path, named(oidc, "hmac"))]
}

pub fn secrets(policy: &Policy) -> impl Iterator<Item = Secret> {
    let all = policy.access.iter().filter_map(|it| if let AccessPolicy::Oidc(oidc) = it { Some(oidc) } else { None });
    all.flat_map(|oidc| {
        [("client", &oidc.client_secret), ("session", &oidc.session_secret)].map(|(name, text)| {
            let content = GenericSecret { secret: inline(&text.0), ..default() };
            Secret { name: named(oidc, name), r#type: Some(secret::Type::GenericSecret(content)) }
        })
    })
}

pub fn filter(oidc: &Oidc, clusters: &mut Clusters<'_>) -> Any {
    let Oidc {
        client_id,
        scopes,
        authorization_endpoint,
        token_endpoint,
        token_server,
        posts_secret,
        end_session_endpoint,
        redirect_path,
        logout_path,
        // These are in the cookies' names, in secrets of their own, and in the next filter.
        name: _,
        client_secret: _,
        session_secret: _,
        id_token: _,
    } = oidc;
    let cookie_names = CookieNames {
        bearer_token: named(oidc, "access"),
        oauth_hmac: named(oidc, "hmac"),
        oauth_expires: named(oidc, "expires"),
        id_token: named(oidc, "id"),
        refresh_token: named(oidc, "refresh"),
        oauth_nonce: named(oidc, "nonce"),
        code_verifier: named(oidc, "verifier"),
    };
    let credentials = OAuth2Credentials {
        client_id: client_id.clone(),
        token_secret: Some(by_sds(&named(oidc, "client"))),
        token_formation: Some(TokenFormation::HmacSecret(by_sds(&named(oidc, "session")))),
        cookie_names: Some(cookie_names),
        ..default()
    };
    let lax = || Some(CookieConfig { same_site: SameSite::Lax.into(), ..default() });
    let cookies = CookieConfigs {
        bearer_token_cookie_config: lax(),
        oauth_hmac_cookie_config: lax(),
        oauth_expires_cookie_config: lax(),
        id_token_cookie_config: lax(),
        refresh_token_cookie_config: lax(),
        oauth_nonce_cookie_config: lax(),
        code_verifier_cookie_config: lax(),
    };
    let at = |path: &str| Some(PathMatcher { rule: Some(path_matcher::Rule::Path(exact(path))) });
    let cluster = clusters.server(token_server, HttpVersion::AsBackendAsks, None);
    let config = OAuth2Config {
        credentials: Some(credentials),
        cookie_configs: Some(cookies),
        authorization_endpoint: authorization_endpoint.clone(),
        token_endpoint: http_uri(token_endpoint, &cluster, DEFAULT_TIMEOUT),
        end_session_endpoint: end_session_endpoint.clone().unwrap_or_default(),
        auth_type: if *posts_secret { AuthType::UrlEncodedBody } else { AuthType::BasicAuth }.into(),
        auth_scopes: scopes.clone(),
        redirect_uri: format!("{ORIGIN}{redirect_path}"),
        original_request_uri: ORIGIN.into(),
        redirect_path_matcher: at(redirect_path),
        signout_path: at(logout_path),
        default_expires_in: duration(DEFAULT_LIFETIME),
        forward_id_token: Some(OAuth2TokenForwarding { header: ID_TOKEN_HEADER.into() }),
        // Another policy, or the backend, may need it.
        preserve_authorization_header: true,
        // Nothing uses it, and browsers and proxies limit the size of cookies.
        disable_access_token_set_cookie: true,
        // A page's own requests cannot follow a redirect to the provider, so they get 401.
        deny_redirect_matcher: vec![header("sec-fetch-mode", matching("cors|no-cors|same-origin|websocket".into()))],
        ..default()
    };
    any(&OAuth2 { config: Some(config) })
}

/// Envoy would pass the ID token on in its cookie, decrypted, and a backend could then use it elsewhere.
pub fn remove_session(oidc: &Oidc) -> Any {
    remove_cookies(&named(oidc, ""))
}

fn named(oidc: &Oidc, part: &str) -> String {
    format!("{}-{part}", oidc.name)
}
