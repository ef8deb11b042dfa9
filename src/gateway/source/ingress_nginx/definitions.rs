//! ingress-nginx's annotations: what each may hold, and what becomes of an Ingress that has another value.

use crate::api::parse_range;

pub struct Definition {
    pub name: &'static str,
    pub form: Form,
    pub if_invalid: IfInvalid,
    pub risk: Risk,
    /// Whether the ConfigMap's key of the same name gives it a default.
    pub has_default: bool,
}

#[derive(Clone, Copy)]
pub enum Form {
    Flag,
    Number,
    Size,
    /// One of these words, which are parted by spaces.
    OneOf(&'static str),
    /// Any number of these words, parted by spaces.
    Words(&'static str),
    /// Letters, digits, `-._~/:` and these characters. It is not checked while validation is off.
    Text(&'static str),
    /// Addresses and ranges, parted by commas.
    Ranges,
    Any,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IfInvalid {
    Ignore,
    /// The whole Ingress is left out.
    Drop,
    /// Its paths answer 503.
    Close,
    /// As `Drop`, and no other Ingress gets its requests.
    DropAndClose,
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Risk {
    Low,
    Medium,
    High,
    Critical,
}

const URL: Form = Form::Text(",?&=");
const URL_WITH_VARIABLES: Form = Form::Text(",?&=$ ");
const SWITCH: Form = Form::OneOf("on off");

macro_rules! definitions {
    ($($if_invalid:ident $risk:ident $form:expr => $($name:literal $($star:ident)?),+;)+) => {
        &[$($(Definition {
            name: $name,
            form: $form,
            if_invalid: IfInvalid::$if_invalid,
            risk: Risk::$risk,
            has_default: !stringify!($($star)?).is_empty(),
        },)+)+]
    };
}

pub const DEFINITIONS: &[Definition] = definitions! {
    Ignore Low Form::Flag => "use-regex", "ssl-redirect" default, "use-port-in-redirects" default, "canary", "enable-cors",
        "cors-allow-credentials", "enable-global-auth", "service-upstream" default, "disable-proxy-intercept-errors",
        "session-cookie-secure", "session-cookie-conditional-samesite-none", "session-cookie-change-on-failure",
        "enable-access-log", "enable-rewrite-log", "enable-opentelemetry", "opentelemetry-trust-incoming-span",
        "enable-modsecurity" default, "enable-owasp-core-rules", "ssl-prefer-server-ciphers", "auth-keepalive-share-vars";
    Ignore Medium Form::Flag => "force-ssl-redirect" default, "preserve-trailing-slash" default;
    Drop Low Form::Flag => "from-to-www-redirect", "relative-redirects" default, "upstream-hash-by-subset",
        "ssl-passthrough", "http2-push-preload";
    Close Low Form::Flag => "auth-always-set-cookie";
    DropAndClose Low Form::Flag => "auth-tls-pass-certificate-to-upstream";

    Ignore Low Form::Number => "proxy-connect-timeout" default, "proxy-read-timeout" default, "proxy-send-timeout" default,
        "proxy-next-upstream-tries" default, "proxy-next-upstream-timeout" default, "proxy-buffers-number",
        "permanent-redirect-code", "temporal-redirect-code", "canary-weight", "canary-weight-total", "cors-max-age",
        "limit-burst-multiplier", "limit-rate" default, "limit-rate-after", "auth-keepalive", "auth-keepalive-requests",
        "auth-keepalive-timeout", "auth-tls-verify-depth", "proxy-ssl-verify-depth";
    Ignore Medium Form::Number => "session-cookie-max-age", "session-cookie-expires";
    Drop Low Form::Number => "limit-rps", "limit-rpm", "limit-connections", "upstream-hash-by-subset-size";

    Ignore Medium Form::Size => "proxy-body-size" default;
    Ignore Low Form::Size => "proxy-buffer-size" default, "proxy-busy-buffers-size", "proxy-max-temp-file-size";
    Drop Low Form::Size => "client-body-buffer-size";

    Ignore Low SWITCH => "proxy-request-buffering", "proxy-buffering" default, "mirror-request-body", "proxy-ssl-verify",
        "proxy-ssl-server-name";
    Ignore Low Form::OneOf("http https grpc grpcs auto_http fcgi") => "backend-protocol";
    Ignore Low Form::OneOf("1.0 1.1") => "proxy-http-version" default;
    Ignore Low Form::OneOf("cookie") => "affinity";
    Ignore Medium Form::OneOf("balanced persistent") => "affinity-mode";
    Ignore Low Form::OneOf("sticky legacy") => "affinity-canary-behavior";
    Ignore Low Form::OneOf("none lax strict") => "session-cookie-samesite";
    Ignore Low Form::OneOf("all any") => "satisfy";
    Ignore Medium Form::OneOf("on off optional optional_no_ca") => "auth-tls-verify-client";
    Drop Low Form::OneOf("close keep-alive") => "connection-proxy-header";
    Drop Low Form::OneOf("round_robin ewma") => "load-balance" default;
    DropAndClose Low Form::OneOf("basic digest") => "auth-type";
    DropAndClose Low Form::OneOf("auth-file auth-map") => "auth-secret-type";
    Close Low Form::OneOf("get head post put patch delete connect options trace") => "auth-method";
    Ignore Medium Form::Words(
        "error timeout invalid_header http_403 http_404 http_429 http_500 http_502 http_503 http_504 non_idempotent off"
    ) => "proxy-next-upstream" default;

    Close Medium Form::Ranges => "allowlist-source-range", "whitelist-source-range" default, "denylist-source-range" default;
    Drop Low Form::Ranges => "limit-allowlist", "limit-whitelist";

    Ignore Medium Form::Text("$") => "rewrite-target", "app-root";
    Drop Medium Form::Text("$") => "x-forwarded-prefix";
    Drop Medium URL => "permanent-redirect", "temporal-redirect";
    Ignore Medium Form::Text(",?&= ") => "proxy-redirect-from" default, "proxy-redirect-to" default,
        "proxy-cookie-path" default, "proxy-cookie-domain" default, "session-cookie-path", "auth-signin-redirect-param";
    Ignore Medium Form::Text("") => "session-cookie-name", "session-cookie-domain", "canary-by-header",
        "canary-by-header-value", "canary-by-cookie";
    Ignore Medium Form::Text(r"^$[](){}*+?|&=\") => "canary-by-header-pattern";
    Ignore Medium Form::Text(", \n") => "cors-allow-methods", "cors-allow-headers";
    Ignore Medium Form::Text(", *") => "cors-expose-headers";
    Close Medium Form::Text("") => "auth-secret", "auth-proxy-set-headers", "custom-headers", "proxy-ssl-secret";
    Close Medium Form::Text(", \n") => "auth-response-headers";
    Close Medium URL => "auth-request-redirect";
    DropAndClose Medium Form::Text(" ") => "auth-realm";
    DropAndClose High URL_WITH_VARIABLES => "auth-url";
    Ignore High URL_WITH_VARIABLES => "auth-signin";
    DropAndClose High Form::Text("@") => "auth-tls-error-page";
    Drop Low Form::Text("") => "default-backend";
    Drop Low Form::Text(", ") => "custom-http-errors" default;
    Drop High Form::Text("${} ") => "upstream-hash-by" default;
    Drop Low Form::Text(r"^$[](){}*+?|&=\") => "upstream-vhost";
    Drop High Form::Text(r"^$[](){}*+?|&=\, ") => "server-alias";

    Ignore Medium Form::Any => "cors-allow-origin", "auth-tls-secret", "auth-cache-key", "auth-cache-duration",
        "fastcgi-index", "fastcgi-params-configmap", "proxy-ssl-ciphers", "opentelemetry-operation-name";
    Ignore Low Form::Any => "proxy-ssl-protocols", "ssl-ciphers";
    Ignore High Form::Any => "mirror-target", "mirror-host", "proxy-ssl-name", "auth-tls-match-cn", "modsecurity-transaction-id";
    Ignore Critical Form::Any => "configuration-snippet", "server-snippet", "auth-snippet", "stream-snippet",
        "modsecurity-snippet";
};

/// The annotations that troupe does not act on although they can change an answer, each with what to do instead. A flag
/// counts only if it is true.
pub const NOT_HONOURED: [(&str, &str); 8] = [
    ("use-port-in-redirects", "redirects name the listener's port, and never the pod's"),
    ("relative-redirects", "redirects are absolute"),
    ("upstream-hash-by-subset", "each key goes to one pod"),
    (
        "ssl-ciphers",
        "every host has the proxy's ciphers, and a DataPlane's traffic.minTLSVersion can raise the version",
    ),
    ("enable-modsecurity", "put a web firewall in front of the proxy, or behind auth-url"),
    ("modsecurity-snippet", "put a web firewall in front of the proxy, or behind auth-url"),
    ("stream-snippet", "write a TCPRoute or a UDPRoute"),
    ("limit-rate", "limit the bandwidth in the backend"),
];

impl Form {
    /// Returns a valid value in its one spelling: a flag as `true` or `false`, a size in bytes, a word in lower case.
    pub fn read(self, text: &str, validates: bool) -> Option<String> {
        let (trimmed, lower) = (text.trim(), text.trim().to_ascii_lowercase());
        let is_among = |words: &str, word: &str| words.split(' ').any(|known| known == word);
        match self {
            Self::Flag => flag(trimmed).map(|flag| flag.to_string()),
            Self::Number => trimmed.parse::<u32>().ok().map(|number| number.to_string()),
            Self::Size => size(trimmed).map(|bytes| bytes.to_string()),
            Self::OneOf(words) => is_among(words, &lower).then_some(lower),
            Self::Words(words) => lower.split_whitespace().all(|word| is_among(words, word)).then_some(lower),
            Self::Text(others) => {
                let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._~/:".contains(c) || others.contains(c);
                trimmed
                    .chars()
                    .all(|c| is_allowed(c) || !validates && !c.is_control())
                    .then(|| trimmed.replace('\n', " "))
            }
            Self::Ranges => (list(trimmed).count() > 0 && list(trimmed).all(|range| parse_range(range).is_some()))
                .then(|| trimmed.into()),
            Self::Any => Some(trimmed.into()),
        }
    }

    /// Completes "it must be …".
    pub fn expected(self) -> String {
        match self {
            Self::Flag => "true or false".into(),
            Self::Number => "a whole number with no unit".into(),
            Self::Size => "digits and an optional k, m or g".into(),
            Self::OneOf(words) | Self::Words(words) => format!("among {}", words.replace(' ', ", ")),
            Self::Text(others) => format!("letters, digits and -._~/:{}", others.trim_end()),
            Self::Ranges => "addresses and ranges, parted by commas".into(),
            Self::Any => "text".into(),
        }
    }
}

pub fn flag(text: &str) -> Option<bool> {
    match text {
        "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true),
        "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false),
        _ => None,
    }
}

/// Reads one of nginx's sizes, whose units are powers of 1,024.
pub fn size(text: &str) -> Option<u64> {
    let lower = text.to_ascii_lowercase();
    let units = [("k", 10), ("m", 20), ("g", 30), ("", 0)];
    let (digits, shift) = units.into_iter().find_map(|(unit, shift)| Some((lower.strip_suffix(unit)?, shift)))?;
    digits.parse::<u64>().ok().filter(|_| !digits.starts_with('+'))?.checked_mul(1 << shift)
}

/// The entries of a list that is parted by commas.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|entry| !entry.is_empty())
}
