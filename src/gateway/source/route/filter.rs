//! Validates a rule's filters and translates them to the IR.
//!
//! An error completes the sentence "The rule uses …". That rule then answers with 500, so that no filter is skipped.

use std::collections::BTreeSet;

use percent_encoding::percent_decode_str;
use troupe_actors::Resource;

use crate::api::apisix::plugins::PluginConfig;
use crate::api::http_route::{
    self as api, Filter, Header, HeaderModifier, PathModifier, RequestMirror, RequestRedirect,
};
use crate::api::{Problem, Reason, is_dns_name, is_token};
use crate::gateway::ir::{
    AccessPolicy, AuthCall, Cors, ExternalAuth, Filters, Headers, Match, Mirror, NewPath, Path, Redirect,
};
use crate::gateway::resolve::route_policy::header_names;
use crate::gateway::resolve::{plugin, server};
use crate::gateway::source::translator::RouteTranslator;

/// The proxy holds this much of each request in memory.
const MAX_AUTH_BODY_BYTES: u32 = 1 << 20;

impl RouteTranslator<'_> {
    /// Translates `sources` and adds them to `filters`. A redirect is returned separately, because it is the rule's
    /// action.
    pub(super) fn filters(
        &mut self,
        sources: &[Filter],
        matches: &[Match],
        mut filters: Filters,
    ) -> Result<(Filters, Option<Redirect>), String> {
        let (mut redirect, mut seen) = (None, BTreeSet::new());
        for source in sources {
            let kind = &*source.r#type;
            if !seen.insert(kind) && !["RequestMirror", "ExtensionRef", "ExternalAuth"].contains(&kind) {
                return Err(format!("the filter {kind} twice"));
            }
            match (kind, source) {
                ("RequestHeaderModifier", Filter { request_header_modifier: Some(config), .. }) => {
                    filters.request_headers = headers(config, true)?
                }
                ("ResponseHeaderModifier", Filter { response_header_modifier: Some(config), .. }) => {
                    filters.response_headers = headers(config, false)?
                }
                ("RequestMirror", Filter { request_mirror: Some(config), .. }) => {
                    filters.mirrors.extend(self.mirror(config))
                }
                ("RequestRedirect", Filter { request_redirect: Some(config), .. }) => {
                    redirect = Some(request_redirect(config, matches)?)
                }
                ("URLRewrite", Filter { url_rewrite: Some(config), .. }) => {
                    (filters.host, filters.path) =
                        (host(config.hostname.as_deref())?, new_path(config.path.as_ref(), matches)?);
                }
                ("CORS", Filter { cors: Some(config), .. }) => filters.cors = Some(cors(config)?),
                ("ExternalAuth", Filter { external_auth: Some(config), .. }) => {
                    filters.access.push(self.external_auth(config)?)
                }
                ("ExtensionRef", Filter { extension_ref: Some(config), .. }) if config.is(PluginConfig::KIND) => {
                    match plugin::of_plugin_config(self.view, &self.key.sibling(&config.name)) {
                        Ok(plugins) => filters.plugins.extend(plugins),
                        Err(problem) => {
                            self.note_unresolved(problem);
                            return Err("an ExtensionRef that cannot be resolved".into());
                        }
                    }
                }
                ("ExtensionRef", Filter { extension_ref: Some(config), .. }) => {
                    let kind = format!("{}.{}", config.kind.as_deref().unwrap_or_default(), config.group);
                    self.note_unresolved(Problem::new(
                        Reason::InvalidKind,
                        format!("Filter {} is a {kind}, which is not supported", config.name),
                    ));
                    return Err("the filter ExtensionRef".into());
                }
                _ => return Err(format!("the filter {kind}")),
            }
        }
        if redirect.is_some() && seen.contains("URLRewrite") {
            return Err("a redirect together with a rewrite".into());
        }
        Ok((filters, redirect))
    }

    fn external_auth(&mut self, source: &api::ExternalAuth) -> Result<AccessPolicy, String> {
        let api::ExternalAuth { protocol, backend_ref, http, grpc, forward_body } = source;
        let (call, config) = match &**protocol {
            "HTTP" => (AuthCall::Prefixed, http),
            "GRPC" => (AuthCall::Grpc, grpc),
            other => return Err(format!("ExternalAuth by the protocol {other}")),
        };
        let (server, origin) = server::of_reference(self.view, (self.kind, self.key.namespace()), backend_ref)
            .map_err(|problem| {
                self.note_unresolved(problem);
                "an ExternalAuth backend that cannot be resolved"
            })?;
        let api::AuthConfig { path, allowed_headers, allowed_response_headers } =
            config.as_ref().unwrap_or(api::AuthConfig::NONE);
        // The service is sent these two in any case.
        let sent =
            allowed_headers.iter().filter(|name| !["host", "content-length"].contains(&&*name.to_ascii_lowercase()));
        let [sent, set] = [header_names(sent), header_names(allowed_response_headers)]
            .map(|names| names.map_err(|why| format!("an ExternalAuth that {why}")));
        let max_body_bytes = forward_body.as_ref().map_or(0, |body| body.max_size);
        if max_body_bytes > MAX_AUTH_BODY_BYTES || !path.chars().all(|c| c.is_ascii_graphic()) {
            return Err("an ExternalAuth with a body over 1 MiB or a path that is not encoded".into());
        }
        Ok(AccessPolicy::ExternalAuth(Box::new(ExternalAuth {
            url: format!("{origin}/{}", path.trim_start_matches('/')),
            verifies_tls: true,
            server: Some(server),
            call,
            request_headers: Some(sent?),
            upstream_headers: Some(set?),
            copies_all_headers: call == AuthCall::Prefixed && allowed_response_headers.is_empty(),
            max_body_bytes,
            ..ExternalAuth::default()
        })))
    }

    /// Translates a mirror. An invalid one is dropped and does not fail the rule, because no response depends on it.
    fn mirror(&mut self, source: &RequestMirror) -> Option<Mirror> {
        let target = self.service_port(&source.backend_ref, false)?;
        let (numerator, denominator) = match &source.fraction {
            Some(fraction) => (fraction.numerator, fraction.denominator.unwrap_or(100)),
            None => (source.percent.unwrap_or(100), 100),
        };
        (numerator > 0).then(|| Mirror { target, share: (f64::from(numerator) / f64::from(denominator)).min(1.0) })
    }
}

/// Translates a header modifier. If a header name is repeated, only its first entry counts, as Gateway API requires.
fn headers(source: &HeaderModifier, is_request: bool) -> Result<Option<Headers>, String> {
    let name = |name: &str| match name.to_ascii_lowercase() {
        name if !is_token(&name) => Err(format!("the header name {name:?}")),
        name if is_request && name == "host" => Err("a change to the Host header other than by URLRewrite".into()),
        name => Ok(name.into_boxed_str()),
    };
    let pairs = |sources: &[Header]| {
        let mut pairs: Vec<(Box<str>, Box<str>)> = Vec::new();
        for header in sources {
            let (name, value) = (name(&header.name)?, header.value.trim_matches([' ', '\t']));
            if value.is_empty() || value.chars().any(|c| c.is_ascii_control() && c != '\t') {
                return Err(format!("an empty value or a control character in the header {name}"));
            }
            if pairs.iter().all(|(earlier, _)| *earlier != name) {
                pairs.push((name, value.into()));
            }
        }
        Ok(pairs)
    };
    let remove: BTreeSet<_> = source.remove.iter().map(|header| name(header)).collect::<Result<_, _>>()?;
    let (set, add) = (pairs(&source.set)?, pairs(&source.add)?);
    Ok((set.len() + add.len() + remove.len() > 0).then(|| Headers { set, add, remove: remove.into_iter().collect() }))
}

fn host(name: Option<&str>) -> Result<Option<Box<str>>, String> {
    name.map(|name| is_dns_name(name).then(|| name.into()).ok_or_else(|| format!("the hostname {name:?}"))).transpose()
}

fn new_path(source: Option<&PathModifier>, matches: &[Match]) -> Result<Option<NewPath>, String> {
    let Some(source) = source else { return Ok(None) };
    let decoded = |text: &str| match percent_decode_str(text).decode_utf8() {
        Ok(path) if !path.contains(char::is_control) => Ok(format!("/{}", path.trim_start_matches('/'))),
        _ => Err(format!("the path {text:?}")),
    };
    match (&*source.r#type, &source.replace_full_path, &source.replace_prefix_match) {
        ("ReplaceFullPath", Some(path), _) => Ok(Some(NewPath::Whole(decoded(path)?.into()))),
        ("ReplacePrefixMatch", _, Some(prefix))
            if matches.iter().all(|matcher| matches!(matcher.path, Path::Prefix(_))) =>
        {
            Ok(Some(NewPath::Prefix(decoded(prefix)?.trim_end_matches('/').into())))
        }
        ("ReplacePrefixMatch", _, Some(_)) => Err("ReplacePrefixMatch on a match that is not a prefix".into()),
        (other, ..) => Err(format!("the path modifier {other}")),
    }
}

fn request_redirect(source: &RequestRedirect, matches: &[Match]) -> Result<Redirect, String> {
    let https = match source.scheme.as_deref() {
        None => None,
        Some(scheme @ ("http" | "https")) => Some(scheme == "https"),
        Some(other) => return Err(format!("the scheme {other:?}")),
    };
    match source.status_code.unwrap_or(302) {
        status @ (301 | 302 | 303 | 307 | 308) => Ok(Redirect {
            status,
            https,
            host: host(source.hostname.as_deref())?,
            port: source.port,
            path: new_path(source.path.as_ref(), matches)?,
        }),
        other => Err(format!("the redirect status {other}")),
    }
}

fn cors(source: &api::Cors) -> Result<Cors, String> {
    let names = |names: &[Box<str>]| match names.iter().find(|name| !is_token(name) || &***name == "**") {
        Some(bad) => Err(format!("the name {bad:?} in CORS")),
        None if names.contains(&"*".into()) => Ok(vec!["*".into()]),
        None => Ok(names.to_vec()),
    };
    let mut exposed = source.expose_headers.to_vec();
    // In a request with credentials, browsers read `*` as a literal header name.
    exposed.retain(|name| !source.allow_credentials || &**name != "*");
    Ok(Cors {
        origins: source.allow_origins.iter().map(|origin| origin_pattern(origin)).collect(),
        methods: names(&source.allow_methods)?,
        headers: names(&source.allow_headers)?,
        exposed: names(&exposed)?,
        credentials: source.allow_credentials,
        max_age: source.max_age.unwrap_or(5),
    })
}

fn origin_pattern(origin: &str) -> String {
    let origin = origin.to_ascii_lowercase();
    // Browsers leave the scheme's default port out of the `Origin` header.
    let default_port = if origin.starts_with("https:") { ":443" } else { ":80" };
    let parts: Vec<_> =
        origin.strip_suffix(default_port).unwrap_or(&origin).split('*').map(regex_syntax::escape).collect();
    format!("^{}$", parts.join(if origin == "*" { ".+" } else { "[^/:]+" }))
}
