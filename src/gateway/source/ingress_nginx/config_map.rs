//! The settings in a controller's ConfigMap. A value that cannot be read leaves the default, unless it limits access.

use std::str::FromStr;
use std::time::Duration;

use ipnet::{IpNet, Ipv4Net, Ipv6Net};
use troupe_actors::Key;

use super::definitions::{DEFINITIONS, IfInvalid, Risk, flag, list, size};
use super::snippet::could_restrict;
use super::values::Values;
use crate::api::document::Strings;
use crate::api::{Problem, Reason, is_token, parse_range};
use crate::gateway::ir::{Forwarding, ProxySettings, SettingsOverlay, TlsVersion};

/// The keys that can change an answer and that troupe does not act on, each with its default and what happens instead.
const NOT_HONOURED: [(&str, &str, &str); 9] = [
    ("use-http2", "true", "clients are offered HTTP/2"),
    ("ssl-ciphers", "", "the proxy has its own ciphers"),
    ("ssl-reject-handshake", "false", "an unknown name gets the default certificate"),
    ("enable-brotli", "false", "answers are compressed with gzip alone, under use-gzip"),
    ("server-tokens", "false", "no Server header names the proxy"),
    ("ignore-invalid-headers", "true", "a request with an invalid header name is refused"),
    ("main-snippet", "", "nothing takes its place"),
    ("http-snippet", "", "a variable that it defines is not known to other snippets"),
    ("stream-snippet", "", "write a TCPRoute or a UDPRoute"),
];

#[derive(Default, PartialEq)]
pub struct ControllerConfig {
    data: Strings,
    /// The defaults of annotations.
    pub defaults: Values,
    /// The `global-auth-*` keys, under the names of their annotations.
    pub global_auth: Values,
    /// The entries of the ConfigMaps that `proxy-set-headers` and `add-headers` name.
    pub request_headers: Strings,
    pub response_headers: Strings,
    /// Why no Ingress may be served.
    pub closed: Option<Problem>,
}

impl ControllerConfig {
    /// `read` gives the entries of another ConfigMap. Returns what is wrong with the settings too.
    pub fn new(data: Strings, mut read: impl FnMut(&Key) -> Strings) -> (Self, Vec<Problem>) {
        let (mut config, mut problems) = (Self { data, ..Self::default() }, Vec::new());
        let mut closing = Vec::new();
        for definition in DEFINITIONS {
            let is_global = definition.name.starts_with("auth-");
            let key = if is_global { &format!("global-{}", definition.name) } else { definition.name };
            let Some(text) = config.text(key).filter(|_| is_global || definition.has_default) else { continue };
            let value = definition.form.read(text, false);
            let why = || format!("The ConfigMap's {key} must be {}", definition.form.expected());
            match value {
                Some(value) if is_global => _ = config.global_auth.0.insert(definition.name, value),
                Some(value) => _ = config.defaults.0.insert(definition.name, value),
                None if [IfInvalid::Ignore, IfInvalid::Drop].contains(&definition.if_invalid) => {
                    problems.push(Problem::new(Reason::IgnoredAnnotation, why() + ", so it has no effect"))
                }
                None => closing.push(Problem::new(Reason::InvalidSpec, why())),
            }
        }
        if config.global_auth.text("auth-url").is_none() {
            config.global_auth.0.clear();
        }
        for key in ["block-cidrs", "proxy-real-ip-cidr"] {
            let wrong = config.list(key).find(|range| parse_range(range).is_none());
            closing.extend(wrong.map(|range| {
                Problem::new(
                    Reason::InvalidSpec,
                    format!("The ConfigMap's {key} has {range:?}, which is no address or range"),
                )
            }));
        }

        let unsupported = |key: &str, instead: &str| {
            Problem::new(Reason::UnsupportedAnnotation, format!("The ConfigMap's {key} is not honoured: {instead}"))
        };
        for (key, default, instead) in NOT_HONOURED {
            let Some(text) = config.text(key).filter(|text| !text.eq_ignore_ascii_case(default)) else { continue };
            let is_closing = key == "http-snippet" && could_restrict(text);
            match unsupported(key, instead) {
                problem if is_closing => closing.push(problem),
                problem if key.ends_with("-snippet") => problems.push(problem),
                problem => problems.push(Problem { reason: Reason::BehavesDifferently, ..problem }),
            }
        }
        let rules = config.text("modsecurity-snippet").filter(|rules| could_restrict(rules));
        closing.extend(rules.map(|_| unsupported("modsecurity-snippet", "put a web firewall in front of the proxy")));
        let header = config.text("forwarded-for-header").filter(|name| config.reads_client_header() && !is_token(name));
        closing
            .extend(header.map(|_| {
                Problem::new(Reason::InvalidSpec, "The ConfigMap's forwarded-for-header is no header's name")
            }));

        let mut headers = |name| config.text(name).and_then(namespaced).map(|key| read(&key)).unwrap_or_default();
        (config.request_headers, config.response_headers) = (headers("proxy-set-headers"), headers("add-headers"));
        config.closed = closing.first().cloned();
        problems.extend(closing);
        (config, problems)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.data.get(key).map(|text| text.trim()).filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str, default: bool) -> bool {
        self.text(key).and_then(flag).unwrap_or(default)
    }

    pub fn number<T: FromStr>(&self, key: &str) -> Option<T> {
        self.text(key)?.parse().ok()
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.text(key).into_iter().flat_map(list)
    }

    pub fn ranges(&self, key: &str) -> Vec<IpNet> {
        self.list(key).filter_map(parse_range).collect()
    }

    /// The status in `key`, if it is an error's.
    pub fn error_status(&self, key: &str) -> u16 {
        self.number(key).filter(|status| (400..600).contains(status)).unwrap_or(503)
    }

    pub fn redirect_status(&self) -> u16 {
        self.number("http-redirect-code").filter(|status| [301, 302, 307].contains(status)).unwrap_or(308)
    }

    /// Whether the list in `key` has a beginning of an Ingress's path.
    pub fn exempts(&self, key: &str, path: &str) -> bool {
        list(self.data.get(key).map_or("/.well-known/acme-challenge", |it| it)).any(|start| path.starts_with(start))
    }

    pub fn risk_level(&self) -> Risk {
        match self.text("annotations-risk-level").map(str::to_ascii_lowercase).as_deref() {
            Some("critical") => Risk::Critical,
            Some("high") | None => Risk::High,
            Some("medium") => Risk::Medium,
            Some(_) => Risk::Low,
        }
    }

    pub fn blocked_words(&self) -> impl Iterator<Item = &str> {
        self.list("annotation-value-word-blocklist")
    }

    pub fn hsts(&self) -> Option<String> {
        let age = self.number("hsts-max-age").unwrap_or(31_536_000_u64);
        let part = |key, default, text| if self.flag(key, default) { text } else { "" };
        let rest =
            [part("hsts-include-subdomains", true, "; includeSubDomains"), part("hsts-preload", false, "; preload")];
        self.flag("hsts", true).then(|| format!("max-age={age}{}", rest.concat()))
    }

    pub fn forwarding(&self) -> Forwarding {
        let trusts_headers = self.flag("use-forwarded-headers", false);
        Forwarding {
            trusts_headers,
            appends_peer: trusts_headers && self.flag("compute-full-forwarded-for", false),
            allows_underscores: self.flag("enable-underscores-in-headers", false),
            generates_request_id: self.flag("generate-request-id", true),
            sends_original_uri: self.flag("proxy-add-original-uri-header", false),
            keeps_server_header: self.flag("allow-backend-server-header", false),
            max_header_bytes: self.header_buffers().1,
        }
    }

    /// What these settings ask of the whole proxy.
    pub fn overlay(&self) -> SettingsOverlay {
        let proxy_protocol = self.flag("use-proxy-protocol", false);
        let trusted_proxies = match self.text("proxy-real-ip-cidr") {
            _ if !proxy_protocol && !self.reads_client_header() => Vec::new(),
            Some(_) => self.ranges("proxy-real-ip-cidr"),
            None => vec![Ipv4Net::default().into(), Ipv6Net::default().into()],
        };
        let lacks = |version| self.text("ssl-protocols").is_some_and(|all| !all.contains(version));
        let tls_versions = match (lacks("TLSv1.2"), lacks("TLSv1.3")) {
            (true, false) => [TlsVersion::V1_3; 2],
            (false, true) => [TlsVersion::V1_2; 2],
            _ => [TlsVersion::V1_2, TlsVersion::V1_3],
        };
        let (count, bytes) = self.header_buffers();
        let kib = count.saturating_mul(bytes) >> 10;
        let header = self.text("forwarded-for-header").map(str::to_ascii_lowercase);
        SettingsOverlay(ProxySettings {
            client_header: header.filter(|name| name != "x-forwarded-for" && is_token(name)),
            trusted_proxies,
            proxy_protocol,
            tls_versions,
            compression: self.flag("use-gzip", false),
            request_headers_timeout: self.number("client-header-timeout").map(|it: u32| Duration::from_secs(it.into())),
            idle_connection_timeout: self.number("keep-alive").map(|it: u32| Duration::from_secs(it.max(1).into())),
            max_request_headers_kib: (kib > 60).then(|| kib.min(8192) as u16),
            ..ProxySettings::default()
        })
    }

    fn reads_client_header(&self) -> bool {
        self.flag("use-forwarded-headers", false) || self.flag("enable-real-ip", false)
    }

    /// How many buffers there are for a request's headers, and the bytes in each.
    fn header_buffers(&self) -> (u32, u32) {
        let parse = |(count, bytes): (&str, &str)| Some((count.parse().ok()?, size(bytes.trim())?.try_into().ok()?));
        self.text("large-client-header-buffers").and_then(|text| parse(text.split_once(' ')?)).unwrap_or((4, 8 << 10))
    }
}

/// Reads `NAMESPACE/NAME`.
pub fn namespaced(text: &str) -> Option<Key> {
    text.split_once('/').map(|(namespace, name)| Key::new(namespace, name))
}
