//! Keeps a client on one pod.

use std::time::Duration;

use envoy_types::pb::envoy::config::route::v3::route_action::hash_policy::{self, PolicySpecifier};
use envoy_types::pb::envoy::config::route::v3::route_action::{ClusterSpecifier, HashPolicy};
use envoy_types::pb::envoy::config::route::v3::weighted_cluster::RandomValueSpecifier;
use envoy_types::pb::envoy::config::route::v3::{Route, WeightedCluster, route};
use envoy_types::pb::envoy::extensions::filters::http::stateful_session::v3::StatefulSession;
use envoy_types::pb::envoy::extensions::http::stateful_session::cookie::v3::CookieBasedSessionState;
use envoy_types::pb::envoy::extensions::http::stateful_session::header::v3::HeaderBasedSessionState;
use envoy_types::pb::envoy::r#type::http::v3::{Cookie, CookieAttribute};
use envoy_types::pb::google::protobuf::{Any, BoolValue};

use crate::gateway::engine::envoy::headers::{APPEND, literal};
use crate::gateway::engine::envoy::matching::cookie;
use crate::gateway::engine::xds::proto::{any, default, duration, extension};
use crate::gateway::ir::{SessionAffinity, WeightedBackend, backend_id};

/// The filter that tells the client its pod, and sends it back there.
pub fn filter(affinity: &SessionAffinity, is_https: bool) -> Option<Any> {
    let state = match affinity {
        SessionAffinity::Cookie { name, lifetime_seconds } => {
            let attributes = Vec::from_iter(is_https.then(|| CookieAttribute { name: "Secure".into(), ..default() }));
            let ttl = lifetime_seconds.map(Duration::from_secs).and_then(duration);
            let cookie = Some(Cookie { name: name.clone(), ttl, path: "/".into(), attributes });
            extension("envoy.http.stateful_session.cookie", &CookieBasedSessionState { cookie })
        }
        SessionAffinity::IssuedHeader(name) => {
            extension("envoy.http.stateful_session.header", &HeaderBasedSessionState { name: name.clone() })
        }
        SessionAffinity::Header(_) | SessionAffinity::ClientAddress => return None,
    };
    Some(any(&StatefulSession { session_state: Some(state), ..default() }))
}

/// The routes that take the place of `route`, whose shares are `backends`.
pub fn routes(mut route: Route, affinity: &SessionAffinity, backends: &[WeightedBackend<'_>]) -> Vec<Route> {
    let key = match affinity {
        SessionAffinity::Cookie { name, lifetime_seconds } if backends.len() > 1 => {
            return by_backend_cookie(route, &format!("{name}-backend"), *lifetime_seconds, backends);
        }
        SessionAffinity::Cookie { .. } | SessionAffinity::IssuedHeader(_) => return vec![route],
        SessionAffinity::Header(name) => {
            PolicySpecifier::Header(hash_policy::Header { header_name: name.clone(), ..default() })
        }
        SessionAffinity::ClientAddress => {
            PolicySpecifier::ConnectionProperties(hash_policy::ConnectionProperties { source_ip: true })
        }
    };
    if let Some(route::Action::Route(action)) = &mut route.action {
        action.hash_policy = vec![HashPolicy { policy_specifier: Some(key), terminal: true }];
    }
    if let Some(shares) = shares(&mut route) {
        shares.random_value_specifier = Some(RandomValueSpecifier::UseHashPolicy(BoolValue { value: true }));
    }
    vec![route]
}

/// Envoy picks a backend by weight before it looks for the pod. So a second cookie names the backend, and each backend
/// has a route for those who bring it.
fn by_backend_cookie(
    mut route: Route,
    name: &str,
    lifetime: Option<u64>,
    backends: &[WeightedBackend<'_>],
) -> Vec<Route> {
    let (plain, mut routes) = (route.clone(), Vec::new());
    let lifetime = lifetime.map(|seconds| format!("; Max-Age={seconds}")).unwrap_or_default();
    for (share, backend) in shares(&mut route).into_iter().flat_map(|shares| &mut shares.clusters).zip(backends) {
        let Some((target, _)) = backend.to else { continue };
        let (mut pinned, pair) = (plain.clone(), format!("{name}={}", backend_id(target)));
        pinned.r#match.iter_mut().for_each(|matcher| matcher.headers.push(cookie(&pair)));
        shares(&mut pinned).into_iter().for_each(|shares| shares.clusters = vec![share.clone()]);
        routes.push(pinned);
        share.response_headers_to_add.push(literal(
            "set-cookie",
            &format!("{pair}; Path=/; HttpOnly{lifetime}"),
            APPEND,
        ));
    }
    routes.into_iter().chain([route]).collect()
}

fn shares(route: &mut Route) -> Option<&mut WeightedCluster> {
    let Some(route::Action::Route(action)) = &mut route.action else { return None };
    if let Some(ClusterSpecifier::WeightedClusters(shares)) = &mut action.cluster_specifier {
        Some(shares)
    } else {
        None
    }
}
