//! Parses apisix-ingress-controller's annotations. Their values are in APISIX's terms and may hold its variables, so
//! they are passed on unchanged.

use std::str::FromStr;

use serde_json::{Map, Value, json};

use crate::api::document::Strings;
use crate::api::parse_range;
use crate::gateway::ir::{
    AccessPolicy, ConsumerAuth, ExternalAuth, Filters, IpRules, Retry, Timeouts, UpstreamSettings,
};

const PREFIX: &str = "k8s.apisix.apache.org/";
const KEYLESS_CSRF: &str = "k8s.apisix.apache.org/enable-csrf needs csrf-key";

#[derive(Default)]
pub struct ParsedAnnotations {
    pub filters: Filters,
    pub settings: UpstreamSettings,
    /// Whether `ImplementationSpecific` paths are regular expressions.
    pub use_regex: bool,
    pub backend_namespace: Option<String>,
    pub plugin_config: Option<String>,
    /// Errors in annotations that the Ingress can safely be served without.
    pub ignored: Vec<String>,
    /// Errors in annotations that enforce access control. With any of these, the Ingress fails closed.
    pub fatal: Vec<String>,
    /// The one fatal error for which the webhook denies the Ingress, as apisix-ingress-controller's webhook does.
    pub denial: Option<&'static str>,
}

/// Parses the supported annotations and removes them from `annotations`, so that the caller can report the rest as
/// unsupported.
pub fn take(annotations: &mut Strings) -> ParsedAnnotations {
    let mut reader = Reader { annotations, parsed: ParsedAnnotations::default() };
    let plugins = [
        ("cors", reader.cors()),
        ("csrf", reader.csrf()),
        ("redirect", reader.redirect()),
        ("proxy-rewrite", reader.rewrite()),
        ("response-rewrite", reader.response_rewrite()),
        ("fault-injection", reader.methods()),
    ];
    let plugins = plugins.into_iter().filter_map(|(name, settings)| Some((name, settings?)));
    let settings = plugins.map(|(name, settings)| (name.into(), without_nulls(settings))).collect();
    let mut filters = Filters { websocket: reader.flag("enable-websocket").then_some(true), ..Filters::default() };
    filters.plugins.settings = settings;
    filters.access =
        [reader.ip_rules(), reader.external_auth(), reader.authentication()].into_iter().flatten().collect();
    ParsedAnnotations {
        filters,
        settings: reader.upstream_settings(),
        use_regex: reader.flag("use-regex"),
        backend_namespace: reader.text("svc-namespace"),
        plugin_config: reader.text("plugin-config-name"),
        ..reader.parsed
    }
}

/// As [`take`], for an engine without extensions: only the annotations that mean the same as a part of a RoutePolicy.
pub fn take_portable(annotations: &mut Strings, has_retries: bool) -> ParsedAnnotations {
    let mut reader = Reader { annotations, parsed: ParsedAnnotations::default() };
    let access = [reader.ip_rules(), reader.external_auth()].into_iter().flatten().collect();
    let retry = has_retries.then(|| reader.retries()).flatten().map(|attempts| Retry {
        codes: Vec::new(),
        attempts: attempts.into(),
        backoff_ms: None,
        attempt_timeout_ms: None,
        only_unsent: true,
        budget_percent: None,
    });
    ParsedAnnotations { filters: Filters { access, retry, ..Filters::default() }, ..reader.parsed }
}

fn without_nulls(mut settings: Value) -> Value {
    settings.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, field| !field.is_null()));
    settings
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
}

struct Reader<'a> {
    annotations: &'a mut Strings,
    parsed: ParsedAnnotations,
}

impl Reader<'_> {
    /// Removes an annotation and returns its value. An empty value counts as absent.
    fn text(&mut self, name: &str) -> Option<String> {
        self.annotations.remove(&format!("{PREFIX}{name}")).filter(|text| !text.is_empty())
    }

    fn list(&mut self, name: &str) -> Option<Vec<String>> {
        Some(items(&self.text(name)?).map(String::from).collect())
    }

    /// Removes and parses an annotation. An invalid value is recorded as an error that says what was `expected`.
    fn parse_with<T>(&mut self, name: &str, expected: &str, parse: impl Fn(&str) -> Option<T>) -> Option<T> {
        let text = self.text(name)?;
        parse(&text).or_else(|| {
            let is_fatal =
                ["enable-csrf", "auth-type", "allowlist-source-range", "blocklist-source-range"].contains(&name);
            let problems = if is_fatal { &mut self.parsed.fatal } else { &mut self.parsed.ignored };
            problems.push(format!("{PREFIX}{name} is {text:?}, and not {expected}"));
            None
        })
    }

    fn boolean(&mut self, name: &str) -> Option<bool> {
        self.parse_with(name, "true or false", |text| text.parse().ok())
    }

    fn flag(&mut self, name: &str) -> bool {
        self.boolean(name).unwrap_or(false)
    }

    fn number<T: FromStr + PartialOrd>(&mut self, name: &str, expected: &str, [min, max]: [T; 2]) -> Option<T> {
        self.parse_with(name, expected, |text| text.parse().ok().filter(|number| (&min..=&max).contains(&number)))
    }

    fn retries(&mut self) -> Option<u16> {
        self.number("upstream-retries", "a whole number", [0, u16::MAX])
    }

    fn upstream_settings(&mut self) -> UpstreamSettings {
        let scheme = self.parse_with("upstream-scheme", "http, https, grpc or grpcs", |text| {
            ["http", "https", "grpc", "grpcs"].into_iter().find(|scheme| scheme.eq_ignore_ascii_case(text))
        });
        let timeouts = ["connect", "send", "read"].map(|phase| {
            let seconds = self.parse_with(&format!("upstream-{phase}-timeout"), "a number of seconds", |text| {
                text.strip_suffix('s').unwrap_or(text).parse().ok().filter(|seconds| (0.0..=1e6).contains(seconds))
            });
            seconds.filter(|seconds| *seconds > 0.0)
        });
        let retries = self.retries();
        let mut settings = UpstreamSettings::default();
        settings.set("scheme", scheme);
        settings.set("retries", retries);
        settings.set("timeout", timeouts.iter().any(Option::is_some).then(|| Timeouts::with_defaults(timeouts)));
        settings
    }

    fn cors(&mut self) -> Option<Value> {
        let [origins, headers, methods] =
            ["origin", "headers", "methods"].map(|part| self.text(&format!("cors-allow-{part}")));
        self.flag("enable-cors")
            .then(|| json!({"allow_origins": origins, "allow_headers": headers, "allow_methods": methods}))
    }

    fn csrf(&mut self) -> Option<Value> {
        let (is_enabled, key) = (self.flag("enable-csrf"), self.text("csrf-key"));
        if is_enabled && key.is_none() {
            self.parsed.denial = Some(KEYLESS_CSRF);
        }
        is_enabled.then_some(json!({"key": key?}))
    }

    fn redirect(&mut self) -> Option<Value> {
        let status = self.number("http-redirect-code", "a status from 301 to 308", [301, 308]).unwrap_or(301);
        let to_uri = self.text("http-redirect").map(|uri| json!({"uri": uri, "ret_code": status}));
        self.flag("http-to-https").then(|| json!({"http_to_https": true})).or(to_uri)
    }

    fn rewrite(&mut self) -> Option<Value> {
        let [uri, pattern, template] =
            ["", "-regex", "-regex-template"].map(|part| self.text(&format!("rewrite-target{part}")));
        if pattern.is_some() != template.is_some() {
            self.parsed.ignored.push(format!("{PREFIX}rewrite-target-regex and its template need each other"));
        }
        let substitution = pattern.zip(template);
        (uri.is_some() || substitution.is_some()).then(|| json!({"uri": uri, "regex_uri": substitution}))
    }

    fn response_rewrite(&mut self) -> Option<Value> {
        let name = |part| format!("response-rewrite-{part}");
        let set = self.parse_with(&name("set-header"), "a list of Name:value", |text| {
            let pairs = text.split(',').map(|pair| pair.split_once(':'));
            pairs
                .map(|pair| pair.map(|(name, value)| (name.trim().into(), value.trim().into())))
                .collect::<Option<Map<_, _>>>()
        });
        let [add, remove] = ["add-header", "remove-header"].map(|part| self.list(&name(part)));
        let headers =
            Some(without_nulls(json!({"add": add, "set": set, "remove": remove}))).filter(|all| *all != json!({}));
        let settings = json!({
            "status_code": self.number(&name("status-code"), "a status from 200 to 598", [200, 598]),
            "body": self.text(&name("body")),
            "body_base64": self.boolean(&name("body-base64")),
            "headers": headers,
        });
        self.flag("enable-response-rewrite").then_some(settings)
    }

    fn external_auth(&mut self) -> Option<AccessPolicy> {
        let [request, upstream, client] =
            ["request", "upstream", "client"].map(|part| self.list(&format!("auth-{part}-headers")));
        let (verify, uri) = (self.boolean("auth-ssl-verify").unwrap_or(true), self.text("auth-uri"));
        if uri.is_none() && [&request, &upstream, &client].iter().any(|headers| headers.is_some()) {
            self.parsed.fatal.push(format!(
                "{PREFIX}auth-request-headers, auth-upstream-headers and auth-client-headers need auth-uri"
            ));
        }
        Some(AccessPolicy::ExternalAuth(Box::new(ExternalAuth {
            url: uri?,
            verifies_tls: verify,
            request_headers: request,
            upstream_headers: upstream,
            client_headers: client,
            ..ExternalAuth::default()
        })))
    }

    fn ip_rules(&mut self) -> Option<AccessPolicy> {
        let [allow, deny] = ["allow", "block"].map(|list| {
            let parse = |text: &str| items(text).map(parse_range).collect();
            self.parse_with(&format!("{list}list-source-range"), "a list of addresses and ranges", parse)
        });
        (allow.is_some() || deny.is_some()).then_some(AccessPolicy::IpRules(IpRules { allow, deny }))
    }

    fn methods(&mut self) -> Option<Value> {
        let [allowed, blocked] = ["allow", "block"].map(|list| {
            let methods = self.list(&format!("http-{list}-methods"))?;
            Some(methods.iter().map(|method| method.to_ascii_uppercase()).collect::<Vec<_>>())
        });
        let abort_when = allowed.map(|methods| json!(["request_method", "!", "in", methods]));
        let abort_when = abort_when.or(blocked.map(|methods| json!(["request_method", "in", methods])))?;
        Some(json!({"abort": {"http_status": 405, "vars": [[abort_when]]}}))
    }

    fn authentication(&mut self) -> Option<AccessPolicy> {
        self.parse_with("auth-type", "basicAuth or keyAuth", |text| match text {
            "basicAuth" => Some(AccessPolicy::Consumer(ConsumerAuth::Password)),
            "keyAuth" => Some(AccessPolicy::Consumer(ConsumerAuth::Key { header: None })),
            _ => None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(pairs: &[(&str, &str)]) -> ParsedAnnotations {
        let mut annotations = pairs.iter().map(|(name, value)| (format!("{PREFIX}{name}"), (*value).into())).collect();
        let parsed = take(&mut annotations);
        assert_eq!(annotations, Strings::new());
        parsed
    }

    #[test]
    fn conflicting_annotations_follow_precedence_and_zero_retries_is_kept() {
        let parsed = read(&[
            ("http-to-https", "true"),
            ("http-redirect", "/elsewhere"),
            ("http-allow-methods", "get, HEAD"),
            ("http-block-methods", "GET"),
            ("enable-cors", "false"),
            ("cors-allow-origin", "*"),
            ("upstream-retries", "0"),
            ("upstream-read-timeout", "1.5s"),
        ]);
        let abort = json!({"http_status": 405, "vars": [[["request_method", "!", "in", ["GET", "HEAD"]]]]});
        let expected = json!({"redirect": {"http_to_https": true}, "fault-injection": {"abort": abort}});
        assert_eq!(json!(parsed.filters.plugins.settings), expected);
        let timeout = json!({"connect": 60.0, "send": 60.0, "read": 1.5});
        assert_eq!(json!(parsed.settings.fields), json!({"retries": 0, "timeout": timeout}));
    }

    #[test]
    fn an_invalid_annotation_is_reported_and_is_fatal_only_for_access_control() {
        for (name, value, is_fatal) in [
            ("auth-type", "jwtAuth", true),
            ("enable-csrf", "true", true),
            ("enable-csrf", "True", true),
            ("auth-upstream-headers", "X-User", true),
            ("allowlist-source-range", "10.0.0.0/8, office", true),
            ("blocklist-source-range", "10.0.0.0/33", true),
            ("enable-cors", "yes", false),
            ("upstream-scheme", "ftp", false),
            ("upstream-retries", "-1", false),
            ("upstream-send-timeout", "NaN", false),
            ("http-redirect-code", "200", false),
            ("rewrite-target-regex", "^/a", false),
            ("response-rewrite-set-header", "no colon", false),
        ] {
            let ParsedAnnotations { filters, ignored, mut fatal, denial, .. } = read(&[(name, value)]);
            fatal.extend(denial.map(String::from));
            let (named, other) = if is_fatal { (fatal, ignored) } else { (ignored, fatal) };
            assert!(
                named.concat().contains(name) && other.is_empty() && filters == Filters::default(),
                "{name}: {value}"
            );
        }
    }
}
