//! Detects other controllers' annotations, which troupe does not honour. If one of them asks for access control, the
//! object fails closed, so that it is never served unprotected.

use crate::api::annotations::controller_setting;
use crate::api::document::Strings;
use crate::api::{Problem, Reason};

/// An annotation is taken for access control if its name has one of these words, whichever controller it is for.
const ACCESS_CONTROL_WORDS: [&str; 23] = [
    "acl",
    "allowed",
    "allowlist",
    "auth",
    "authentication",
    "authenticated",
    "authorization",
    "blacklist",
    "blocklist",
    "cidrs",
    "csrf",
    "denylist",
    "jwt",
    "middlewares",
    "oauth",
    "oidc",
    "plugins",
    "policies",
    "policy",
    "protect",
    "waf",
    "wafv2",
    "whitelist",
];
/// An annotation is also taken for access control if its name contains one of these substrings.
const ACCESS_CONTROL_PHRASES: [&str; 16] = [
    "allow-list",
    "allow-methods",
    "backend-config",
    "block-methods",
    "client-ca",
    "conditions.",
    "deny-list",
    "plugin-config-name",
    "private-ip",
    "security-group",
    "skipper-filter",
    "skipper-predicate",
    "skipper-routes",
    "source-range",
    "ssl-profile",
    "tls.options",
];
/// Substrings of the annotations that apply to every Ingress of a host, and not only to the annotated one.
const HOST_WIDE_PHRASES: [&str; 7] = [
    "auth-tls-",
    "client-ca",
    "mutual-authentication",
    "server-snippet",
    "ssl-profile",
    "tls.options",
    "config-frontend",
];

#[derive(Default)]
pub struct UnsupportedAnnotations<'a> {
    pub names: Vec<&'a str>,
    /// The first annotation that asks for access control.
    pub access_control: Option<&'a str>,
    /// Whether any annotation asks for access control on a whole host.
    pub blocks_hosts: bool,
    /// The annotation that makes an Ingress a canary, which should get only a share of another Ingress's requests.
    pub canary: Option<&'a str>,
}

impl<'a> UnsupportedAnnotations<'a> {
    pub fn among(annotations: &'a Strings) -> Self {
        let mut found = Self::default();
        for (name, value) in annotations {
            let Some((domain, setting)) = controller_setting(name) else { continue };
            // An allow list of all addresses restricts nothing. cert-manager puts one on every solver Ingress, to
            // override a controller-wide list.
            if ["whitelist-source-range", "allowlist-source-range", "inbound-cidrs"].contains(&setting)
                && allows_all_addresses(value)
            {
                continue;
            }
            found.names.push(name);
            if setting == "canary" && ["true", "t", "1"].contains(&&*value.trim().to_ascii_lowercase()) {
                found.canary = Some(name);
            }
            if is_access_control(domain, setting, value) {
                found.access_control.get_or_insert(name);
                found.blocks_hosts |= HOST_WIDE_PHRASES.iter().any(|phrase| setting.contains(phrase));
            }
        }
        found
    }

    pub fn problem(&self) -> Option<Problem> {
        let consequence = match (self.canary, self.access_control) {
            (Some(name), _) => format!("It gets no traffic, rather than all of it, because it has {name}. "),
            (_, Some(name)) => format!("Every request is answered with 500, rather than served without {name}. "),
            (None, None) => String::new(),
        };
        let message = format!("{consequence}These annotations are not honoured: {}", self.names.join(", "));
        (!self.names.is_empty()).then(|| Problem::new(Reason::UnsupportedAnnotation, message))
    }
}

fn is_access_control(domain: &str, setting: &str, value: &str) -> bool {
    let is_off = ["false", "off", "none"].contains(&&*value.trim().to_ascii_lowercase());
    match setting {
        // apisix-ingress-controller turns CSRF protection off only for the exact value `false`.
        "enable-csrf" => value != "false",
        _ if is_off => false,
        _ if setting.contains("cors")
            || ["ssl-policy", "lb-policy", "retry-policy"].iter().any(|other| setting.ends_with(other)) =>
        {
            false
        }
        "scheme" => value != "internet-facing",
        "router.entrypoints" => {
            value.split(',').any(|name| !["web", "websecure", "http", "https"].contains(&name.trim()))
        }
        "methods" => domain == "konghq.com",
        _ if setting.starts_with("headers.") => domain == "konghq.com",
        _ if !setting.starts_with("auth-") && (setting.contains("snippet") || setting.starts_with("config-")) => {
            can_deny_requests(value)
        }
        _ => {
            setting.split(['-', '_', '.']).any(|word| ACCESS_CONTROL_WORDS.contains(&word))
                || ACCESS_CONTROL_PHRASES.iter().any(|phrase| setting.contains(phrase))
        }
    }
}

/// Whether a snippet for nginx, HAProxy or ModSecurity has a directive that can deny a request.
pub fn can_deny_requests(snippet: &str) -> bool {
    let lines = snippet.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.flat_map(|line| line.split([';', '{', '}'])).any(|statement| {
        let words: Vec<_> = statement.split_whitespace().take(3).map(str::to_ascii_lowercase).collect();
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["return", status, ..] => status.starts_with('4'),
            ["secruleengine", mode, ..] => *mode == "on",
            ["http-request" | "tcp-request", rest @ ..] => {
                rest.iter().any(|word| ["auth", "deny", "reject", "silent-drop", "tarpit"].contains(word))
            }
            [directive, ..] => {
                ["allow", "deny", "include", "internal", "limit_except", "secrule", "valid_referers"]
                    .contains(directive)
                    || ["access_by_", "auth_", "rewrite_by_", "secure_link", "ssl_client_", "ssl_verify_"]
                        .iter()
                        .any(|prefix| directive.starts_with(prefix))
            }
            [] => false,
        }
    })
}

fn allows_all_addresses(ranges: &str) -> bool {
    ["0.0.0.0/0", "::/0"].iter().all(|all| ranges.split(',').any(|range| range.trim() == *all))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an annotation is reported, whether its object fails closed, and whether its whole hosts do.
    fn effect(name: &str, value: &str) -> [bool; 3] {
        let annotations = Strings::from([(name.into(), value.into())]);
        let found = UnsupportedAnnotations::among(&annotations);
        [found.problem().is_some(), found.access_control.is_some(), found.blocks_hosts]
    }

    #[test]
    fn access_control_annotations_fail_closed() {
        for (name, value) in [
            ("nginx.ingress.kubernetes.io/auth-url", "https://sso"),
            ("nginx.ingress.kubernetes.io/denylist-source-range", "0.0.0.0/0,::/0"),
            ("nginx.ingress.kubernetes.io/whitelist-source-range", "0.0.0.0/0"),
            ("nginx.ingress.kubernetes.io/configuration-snippet", "if ($http_x != 1) {return 403;}"),
            ("nginx.ingress.kubernetes.io/configuration-snippet", "gzip on;\n  allow 10.0.0.0/8;"),
            ("nginx.ingress.kubernetes.io/modsecurity-snippet", "SecRuleEngine On"),
            ("ingress.kubernetes.io/auth-type", "basic"),
            ("k8s.apisix.apache.org/auth-type", "keyAuth"),
            ("k8s.apisix.apache.org/enable-csrf", "False"),
            ("k8s.apisix.apache.org/http-allow-methods", "GET"),
            ("traefik.ingress.kubernetes.io/router.middlewares", "sso@kubernetescrd"),
            ("traefik.ingress.kubernetes.io/router.entrypoints", "internal"),
            ("konghq.com/plugins", "key-auth"),
            ("konghq.com/headers.x-token", "a"),
            ("haproxy.org/allow-list", "10.0.0.0/8"),
            ("haproxy.org/backend-config-snippet", "http-request deny if { src 10.0.0.1 }"),
            ("haproxy-ingress.github.io/oauth", "oauth2_proxy"),
            ("haproxy.router.openshift.io/ip_whitelist", "10.0.0.0/8"),
            ("projectcontour.io/auth-context", "a"),
            ("alb.ingress.kubernetes.io/auth-type", "oidc"),
            ("alb.ingress.kubernetes.io/inbound-cidrs", "10.0.0.0/8"),
            ("alb.ingress.kubernetes.io/scheme", "internal"),
            ("alb.ingress.kubernetes.io/security-groups", "sg-1"),
            ("alb.ingress.kubernetes.io/wafv2-acl-arn", "arn"),
            ("appgw.ingress.kubernetes.io/use-private-ip", "true"),
            ("appgw.ingress.kubernetes.io/waf-policy-for-path", "a"),
            ("cloud.google.com/backend-config", "{}"),
            ("nginx.org/basic-auth-secret", "users"),
            ("nginx.com/jwt-key", "key"),
            ("ingress.pomerium.io/allowed_domains", "a.test"),
            ("zalando.org/skipper-filter", "oauthTokeninfoAllScope()"),
        ] {
            assert_eq!(effect(name, value), [true, true, false], "{name}: {value}");
        }
    }

    #[test]
    fn some_access_control_applies_to_whole_hosts() {
        for (name, value) in [
            ("nginx.ingress.kubernetes.io/auth-tls-secret", "a/b"),
            ("nginx.ingress.kubernetes.io/server-snippet", "location /admin { deny all; }"),
            ("nginx.org/server-snippets", "auth_basic on;"),
            ("traefik.ingress.kubernetes.io/router.tls.options", "clients@file"),
        ] {
            assert_eq!(effect(name, value), [true; 3], "{name}: {value}");
        }
    }

    #[test]
    fn other_annotations_are_only_reported() {
        for (name, value) in [
            ("nginx.ingress.kubernetes.io/ssl-redirect", "true"),
            ("nginx.ingress.kubernetes.io/server-snippet", "gzip on;"),
            (
                "nginx.ingress.kubernetes.io/configuration-snippet",
                "more_set_headers \"X-Frame-Options: deny\";\n# deny all;",
            ),
            ("nginx.ingress.kubernetes.io/enable-global-auth", "false"),
            ("nginx.ingress.kubernetes.io/cors-allow-methods", "GET"),
            ("traefik.ingress.kubernetes.io/router.entrypoints", "web, websecure"),
            ("alb.ingress.kubernetes.io/scheme", "internet-facing"),
            ("alb.ingress.kubernetes.io/ssl-policy", "a"),
            ("konghq.com/strip-path", "true"),
        ] {
            assert_eq!(effect(name, value), [true, false, false], "{name}: {value}");
        }
        assert_eq!(effect("nginx.ingress.kubernetes.io/whitelist-source-range", "0.0.0.0/0, ::/0"), [false; 3]);
        assert_eq!(effect("kubernetes.io/ingress.class", "a"), [false; 3]);
    }
}
