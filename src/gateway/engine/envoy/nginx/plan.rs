//! The data from which the scripts process one route's requests.

use envoy_types::pb::envoy::config::route::v3::Route;
use envoy_types::pb::envoy::extensions::filters::http::header_to_metadata::v3::{self as to_metadata, config};
use envoy_types::pb::envoy::r#type::matcher::v3::RegexMatchAndSubstitute;
use envoy_types::pb::google::protobuf::Any;
use serde_json::{Value, json};

use super::original::header_of;
use super::scripts::metadata;
use crate::gateway::engine::envoy::bootstrap::XDS_CLUSTER;
use crate::gateway::engine::envoy::cluster::{Clusters, HttpVersion};
use crate::gateway::engine::envoy::headers::{OVERWRITE, formatted};
use crate::gateway::engine::envoy::lua::quote;
use crate::gateway::engine::envoy::matching::{header, matching, regex};
use crate::gateway::engine::envoy::policy::{admitting_header, challenge};
use crate::gateway::engine::xds::PASSWORD_PATH;
use crate::gateway::engine::xds::proto::{any, default};
use crate::gateway::ir::{
    AccessPolicy, Binding, ErrorPages, ExternalAuth, Filters, HeaderChange, HeaderOperation, Headers, Part, Policies,
    Processing, ServerAddress, Subrequest, Template, Test, Transport, UrlMirror,
};

pub struct Plan<'a> {
    pub processing: &'a Processing,
    pub filters: &'a Filters,
    pub policies: &'a Policies<'a>,
    pub binding: &'a Binding,
}

impl Plan<'_> {
    /// The filters that must run before the route's policies.
    pub fn filters(&self) -> Vec<Any> {
        let subject = self.processing.client_certificate.as_ref().and_then(|check| check.subject.as_ref());
        let subject =
            subject.map(|it| admitting_header(header("ssl-client-subject-dn", matching(format!(".*(?:{it}).*")))));
        self.processing.groups.as_ref().map(groups).into_iter().chain(subject).collect()
    }

    pub fn apply(&self, route: &mut Route, clusters: &mut Clusters<'_>) {
        let Self { processing, filters, policies, binding } = *self;
        let mut plan = json!(processing);
        plan["scheme"] = if binding.transport == Transport::Https { "https" } else { "http" }.into();
        plan["port"] = binding.port.to_string().into();
        plan["has_new_path"] = filters.path.is_some().into();
        plan["has_proxy_protocol"] = clusters.config.data_plane.settings.proxy_protocol.into();

        // Envoy leaves a route's own header changes out of some of the answers that filters give.
        (route.response_headers_to_add, route.response_headers_to_remove) = default();
        let location = processing
            .answer
            .iter()
            .flat_map(|it| &it.location)
            .map(|it| change(HeaderOperation::Set, "location", it.clone()));
        let constant = filters.response_headers.iter().flat_map(changes);
        plan["response_headers"] =
            json!(Vec::from_iter(location.chain(constant).chain(processing.response_headers.clone())));
        route.response_headers_to_add.push(formatted("x-troupe-details", "%RESPONSE_CODE_DETAILS%", OVERWRITE));

        if let Some(ErrorPages { statuses, covers_backend, server, headers }) = &processing.error_pages {
            let cluster = clusters.server(server, HttpVersion::Http1, None);
            plan["error_pages"] =
                json!({"statuses": statuses, "covers_backend": covers_backend, "cluster": cluster, "headers": headers});
        }
        if processing.connection.as_ref().is_some_and(|it| !it.retries_any_method) {
            plan["retry_on"] = json!(policies.retry().map(|it| if it.only_unsent {
                "retriable-status-codes"
            } else {
                "reset,retriable-status-codes"
            }));
        }
        if let Some((policy, (limit, status))) = policies.tuning(|it| it.client_limits.as_ref()?.in_progress) {
            let seconds = processing.connection.as_ref().map_or(60, |it| it.read_seconds);
            plan["in_progress"] =
                json!({"name": policy.origin.key, "limit": limit, "status": status.to_string(), "seconds": seconds});
        }
        let checks = policies.access().flat_map(|(_, access)| match access {
            AccessPolicy::AnyOf(all) => &all[..],
            AccessPolicy::ExternalAuth(external) if external.subrequest.is_some() => access.parts(),
            _ => &[],
        });
        plan["checks"] = checks.map(|access| check(access, clusters)).collect();
        route.metadata = metadata(&plan);
        // A snippet can pass on the password that a policy has finished with.
        route.request_headers_to_remove.retain(|name| {
            processing
                .request_headers
                .iter()
                .all(|it| it.name != *name || it.value != Template::of([Part::Header(name.clone())]))
                || policies.applied.iter().any(|it| !it.policy.is_inline)
        });
    }
}

fn change(operation: HeaderOperation, name: &str, value: Template) -> HeaderChange {
    HeaderChange { operation, name: name.into(), value }
}

fn changes(Headers { set, add, remove }: &Headers) -> impl Iterator<Item = HeaderChange> {
    let written = [(HeaderOperation::Set, set), (HeaderOperation::Add, add)].into_iter();
    let written = written.flat_map(|(operation, all)| {
        all.iter().map(move |(name, value)| change(operation, name, Template::text(value)))
    });
    remove.iter().map(|name| change(HeaderOperation::Set, name, default())).chain(written)
}

/// One of the checks of which a request must pass any one.
fn check(access: &AccessPolicy, clusters: &mut Clusters<'_>) -> Value {
    match access {
        AccessPolicy::IpRules(_) => json!({"kind": "address"}),
        AccessPolicy::BasicAuth(basic) => {
            let path = format!("{PASSWORD_PATH}{}", basic.id.0);
            json!({"kind": "password", "cluster": XDS_CLUSTER, "path": path, "challenge": challenge(basic)})
        }
        AccessPolicy::ExternalAuth(external)
            if let ExternalAuth { server: Some(server), subrequest: Some(subrequest), upstream_headers, .. } =
                &**external =>
        {
            let Subrequest { method, host, uri, headers, sign_in, always_sets_cookies } = subrequest;
            json!({
                "kind": "subrequest",
            "own_port": if let ServerAddress::Proxy(port) = server.address { Some(clusters.config.port_map().real(port).to_string()) } else { None },
                "cluster": clusters.server(server, HttpVersion::Http1, None),
                "method": method,
                "host": host,
                "uri": uri,
                "headers": headers,
                "copied": upstream_headers,
                "sign_in": sign_in,
                "always_sets_cookies": always_sets_cookies,
            })
        }
        // The script answers 500 for a check that it does not know.
        _ => json!({"kind": "unknown"}),
    }
}

/// Lua has no regular expressions, so a filter finds the groups. They are parted by spaces, which no path has.
fn groups(Test { on, pattern, is_negated: _ }: &Test) -> Any {
    let count = regex_syntax::parse(pattern).map_or(0, |parsed| parsed.properties().explicit_captures_len());
    let substitution = (1..=count.min(9)).map(|number| format!(r"\{number} ")).collect::<String>() + ".";
    let regex_value_rewrite =
        Some(RegexMatchAndSubstitute { pattern: Some(regex(format!(r"^\C*?(?:{pattern})\C*$"))), substitution });
    let pair = config::KeyValuePair {
        metadata_namespace: "troupe".into(),
        key: "groups".into(),
        regex_value_rewrite,
        ..default()
    };
    let rule = config::Rule { header: header_of(on), on_header_present: Some(pair), ..default() };
    any(&to_metadata::Config { request_rules: vec![rule], ..default() })
}

/// The script of a mirror's cluster, which gives each copy its path.
pub fn mirror_script(UrlMirror { path, appends_uri, server: _, host: _ }: &UrlMirror) -> Option<String> {
    let rest = if *appends_uri { r#" .. headers:get(":path")"# } else { "" };
    let replace = format!(r#"local headers = request:headers() headers:replace(":path", {}{rest})"#, quote(path));
    (!path.is_empty()).then(|| format!("function envoy_on_request(request) {replace} end"))
}
