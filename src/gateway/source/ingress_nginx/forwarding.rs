//! What an Ingress's annotations do to the requests that it sends on, and to their responses.

use super::backend::first_port;
use super::definitions::list;
use super::translator::{Translator, invalid, unsupported};
use super::values::Values;
use super::variables::Variables;
use crate::api::{Problem, Reason, is_token};
use crate::gateway::ir::{
    BackendConnection, BlanketCors, CookieAttributes, ErrorPages, HASH_HEADER, HeaderChange, HeaderOperation, Part,
    Processing, Protocol, ReplacedPart, Replacement, SessionAffinity, Template, UrlMirror,
};

const DEFAULT_METHODS: &str = "GET, PUT, POST, DELETE, PATCH, OPTIONS";
const DEFAULT_HEADERS: &str =
    "DNT,Keep-Alive,User-Agent,X-Requested-With,If-Modified-Since,Cache-Control,Content-Type,Range,Authorization";

/// The headers that tell a default backend whose request it has.
const ERROR_HEADERS: [(&str, &str); 7] = [
    ("x-format", "$http_accept"),
    ("x-original-uri", "$request_uri"),
    ("x-namespace", "$namespace"),
    ("x-ingress-name", "$ingress_name"),
    ("x-service-name", "$service_name"),
    ("x-service-port", "$service_port"),
    ("x-forwarded-for", "$remote_addr"),
];

pub fn error_headers(variables: &Variables) -> impl Iterator<Item = HeaderChange> {
    ERROR_HEADERS.into_iter().flat_map(|(name, value)| variables.header(HeaderOperation::Set, name, value))
}

impl Translator<'_> {
    /// What happens to every request of a path, also to one that the proxy answers itself.
    pub(super) fn for_all_answers(&mut self, variables: &Variables) -> Result<Processing, Problem> {
        let config = self.config;
        let hidden = config.list("hide-headers").map(|name| (name, ""));
        let added = config.response_headers.iter().map(|(name, value)| (&**name, &**value));
        let mut response_headers = self.headers("The ConfigMap's response headers", hidden.chain(added), variables);
        for (name, value) in self.config_map("custom-headers")? {
            let is_allowed = config.list("global-allowed-response-headers").any(|allowed| allowed == name);
            if !is_allowed || !is_token(name) || value.contains(char::is_control) {
                return Err(invalid(
                    "custom-headers",
                    format!("has {name}, which the ConfigMap's global-allowed-response-headers does not allow"),
                ));
            }
            response_headers.push(HeaderChange {
                operation: HeaderOperation::Set,
                name: name.to_ascii_lowercase(),
                value: Template::text(value),
            });
        }
        let cors = self.values.flag("enable-cors", false).then(|| self.cors());
        Ok(Processing {
            forwarding: self.can_process.then(|| config.forwarding()),
            cors,
            response_headers,
            ..Processing::default()
        })
    }

    /// Adds what happens to a request that is sent to a backend.
    pub(super) fn add_forwarding(&mut self, processing: &mut Processing, variables: &Variables) {
        let (values, config) = (self.values, self.config);
        let seconds = |name, default| values.number(name).filter(|seconds| *seconds > 0).unwrap_or(default);
        let header_bytes = values.number("proxy-buffer-size").unwrap_or(4096_u64);
        processing.connection = self.can_process.then(|| BackendConnection {
            connect_seconds: seconds("proxy-connect-timeout", 5),
            read_seconds: seconds("proxy-read-timeout", 60),
            send_seconds: seconds("proxy-send-timeout", 60),
            max_response_header_kib: header_bytes.div_ceil(1024).clamp(1, 8192) as u32,
            is_http1: !values.text("backend-protocol").is_some_and(|it| it.starts_with("grpc")),
            retries_any_method: config.flag("retry-non-idempotent", false)
                || values.text("proxy-next-upstream").is_some_and(|cases| cases.contains("non_idempotent")),
        });
        if values.text("proxy-http-version") == Some("1.0") {
            self.differs("proxy-http-version has no effect, so the backend is sent HTTP/1.1");
        }
        if values.text("load-balance") == Some("ewma") {
            self.differs("load-balance has no effect, so pods take turns");
        }

        let host = values.text("upstream-vhost").map(|host| ("host", host));
        processing.request_headers = self.headers("upstream-vhost", host.into_iter(), variables);
        let set = config.request_headers.iter().map(|(name, value)| (&**name, &**value));
        processing.request_headers.extend(self.headers("The ConfigMap's proxy-set-headers", set, variables));
        processing.replacements = self.replacements(variables);
        processing.mirror = values.text("mirror-target").and_then(|url| {
            let mirror = self.mirror(url, variables);
            self.or_note(mirror)
        });
    }

    /// A header that cannot be translated is noted, and left out.
    pub(super) fn headers<'h>(
        &mut self,
        subject: &str,
        all: impl Iterator<Item = (&'h str, &'h str)>,
        variables: &Variables,
    ) -> Vec<HeaderChange> {
        let each = all.map(|(name, value)| {
            variables
                .header(HeaderOperation::Set, name, value)
                .map_err(|why| unsupported(subject, format!("{name} {why}")))
        });
        each.filter_map(|header| self.or_note(header)).collect()
    }

    fn cors(&mut self) -> BlanketCors {
        let values = self.values;
        let is_origin = |origin: &&str| {
            let host = origin.split_once("://").map(|(_, host)| host.strip_prefix("*.").unwrap_or(host));
            ["*", "null"].contains(origin)
                || host.is_some_and(|it| it.chars().all(|c| c.is_ascii_alphanumeric() || "-.:".contains(c)))
        };
        let (origins, wrong): (Vec<_>, Vec<_>) =
            list(values.text("cors-allow-origin").unwrap_or("*")).partition(is_origin);
        for origin in wrong {
            // ingress-nginx allows every origin after most such mistakes.
            let reason = if origin.contains("://") { Reason::BehavesDifferently } else { Reason::IgnoredAnnotation };
            self.note(Problem::new(
                reason,
                format!("cors-allow-origin has {origin:?}, which is not SCHEME://HOST[:PORT] and allows nobody"),
            ));
        }
        BlanketCors {
            origins: origins.into_iter().map(str::to_ascii_lowercase).collect(),
            methods: values.text("cors-allow-methods").unwrap_or(DEFAULT_METHODS).into(),
            headers: values.text("cors-allow-headers").unwrap_or(DEFAULT_HEADERS).into(),
            exposed: values.text("cors-expose-headers").map(String::from),
            credentials: values.flag("cors-allow-credentials", true),
            max_age: values.number("cors-max-age").unwrap_or(1_728_000),
        }
    }

    fn replacements(&mut self, variables: &Variables) -> Vec<Replacement> {
        let values = self.values;
        let of_location = values.text("proxy-redirect-from").zip(values.text("proxy-redirect-to"));
        let pairs = [
            (
                "proxy-redirect-from",
                ReplacedPart::Location,
                of_location.filter(|(from, to)| !["off", "default"].contains(from) && *to != "off"),
            ),
            (
                "proxy-cookie-path",
                ReplacedPart::CookiePath,
                values.text("proxy-cookie-path").and_then(|it| it.split_once(' ')),
            ),
            (
                "proxy-cookie-domain",
                ReplacedPart::CookieDomain,
                values.text("proxy-cookie-domain").and_then(|it| it.split_once(' ')),
            ),
        ];
        let each = pairs.into_iter().filter_map(|(name, within, pair)| {
            let (from, to) = pair?;
            let replacement = match (variables.template(from), variables.template(to.trim())) {
                _ if from.starts_with('~') => Err("is a regular expression".into()),
                (from, to) => from.and_then(|from| Ok(Replacement { within, from, to: to? })),
            };
            self.or_note(
                replacement.map_err(|why| unsupported(name, format!("it {why}. Have the backend send the right text"))),
            )
        });
        each.collect()
    }

    fn mirror(&mut self, text: &str, variables: &Variables) -> Result<UrlMirror, Problem> {
        let url = self.url("mirror-target", text, variables)?;
        let (path, appends_uri) = match (&url.uri.0[..], url.host.constant()) {
            ([], Some(_)) => ("/", false),
            ([Part::Uri], Some(_)) => ("", true),
            ([Part::Text(path)], Some(_)) => (&**path, false),
            ([Part::Text(path), Part::Uri], Some(_)) => (&**path, true),
            _ => return Err(unsupported("mirror-target", "its only variable may be $request_uri, at its end")),
        };
        if self.values.text("mirror-request-body") == Some("off") {
            return Err(unsupported("mirror-request-body", "a copy would have the body, so none is sent"));
        }
        if appends_uri && self.values.text("rewrite-target").is_some() {
            self.differs("A mirror's copy has the rewritten path in place of $request_uri");
        }
        let host = self.values.text("mirror-host").filter(|host| crate::api::is_dns_name(host)).or(url.host.constant());
        Ok(UrlMirror {
            host: host.unwrap_or_default().into(),
            path: path.replace(' ', "%20"),
            appends_uri,
            server: url.server,
        })
    }

    pub(super) fn error_pages(&mut self, variables: &Variables) -> Option<ErrorPages> {
        let statuses = list(self.values.text("custom-http-errors")?).filter_map(|status| status.parse().ok());
        let own = self
            .values
            .text("default-backend")
            .and_then(|name| self.or_note(first_port(self.view, self.key().sibling(name))));
        let Some(target) = own.filter(|target| self.has_pods(target)).or(self.class.default_backend.clone()) else {
            self.differs(
                "custom-http-errors has no default backend to ask, so errors are passed on and not turned into 404",
            );
            return None;
        };
        let server = self.service_server(target, Protocol::Http1);
        Some(ErrorPages {
            statuses: statuses.collect(),
            covers_backend: !self.values.flag("disable-proxy-intercept-errors", false),
            server: self.or_note(server)?,
            headers: error_headers(variables).collect(),
        })
    }

    /// `values` are those of the Ingress that sets `affinity`, and `path` is the default for the cookie's.
    pub(super) fn cookie_affinity(
        &mut self,
        values: &Values,
        path: &str,
        is_https: bool,
        processing: &mut Processing,
    ) -> SessionAffinity {
        let name = values.text("session-cookie-name").filter(|name| is_token(name)).unwrap_or("INGRESSCOOKIE");
        let same_site = values.text("session-cookie-samesite").map(|mode| mode[..1].to_ascii_uppercase() + &mode[1..]);
        let attributes = [
            values.text("session-cookie-max-age").map(|seconds| format!("Max-Age={seconds}")),
            values.text("session-cookie-domain").map(|domain| format!("Domain={domain}")),
            Some(format!("Path={}", values.text("session-cookie-path").unwrap_or(path))),
            (is_https || values.flag("session-cookie-secure", false)).then(|| "Secure".into()),
            Some("HttpOnly".into()),
            same_site.map(|mode| format!("SameSite={mode}")),
        ];
        let text = attributes
            .into_iter()
            .flatten()
            .map(|it| format!("; {}", it.replace(|c: char| c.is_control() || c == ';', "")));
        let attributes = CookieAttributes {
            name: name.into(),
            text: text.collect(),
            expires_in_seconds: values.number("session-cookie-expires"),
        };
        processing.affinity_cookie = self.can_process.then_some(attributes);
        SessionAffinity::Cookie { name: name.into(), lifetime_seconds: None }
    }

    pub(super) fn hash_affinity(
        &mut self,
        key: &str,
        variables: &Variables,
        processing: &mut Processing,
    ) -> Option<SessionAffinity> {
        let key =
            self.or_note(variables.template(key).map_err(|why| unsupported("upstream-hash-by", format!("it {why}"))))?;
        Some(match &key.0[..] {
            [Part::ClientAddress] => SessionAffinity::ClientAddress,
            [Part::Header(name)] if name != "host" && !name.starts_with("x-forwarded-") => {
                SessionAffinity::Header(name.clone())
            }
            _ => {
                processing.hash_key = Some(key);
                SessionAffinity::Header(HASH_HEADER.into())
            }
        })
    }
}
