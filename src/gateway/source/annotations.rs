//! Other controllers' annotations, which are not honoured. Nothing is served without a protection that it asks for.

use crate::api::annotations::controller_setting;
use crate::api::document::Strings;
use crate::api::{Problem, Reason};

/// In any controller's settings, a name with one of these words keeps somebody out.
const PROTECTIVE_WORDS: [&str; 23] = [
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
/// And so does a name with one of these in it.
const PROTECTIVE_PHRASES: [&str; 16] = [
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
/// These hold for every Ingress of a host, and not only for the one that has them.
const FOR_WHOLE_HOSTS: [&str; 7] = [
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
    /// One that would keep somebody out.
    pub protection: Option<&'a str>,
    /// Whether one would keep somebody out of a whole host.
    pub protects_hosts: bool,
    /// The one that makes an Ingress a canary, which gets only a share of another's requests.
    pub canary: Option<&'a str>,
}

impl<'a> UnsupportedAnnotations<'a> {
    pub fn among(annotations: &'a Strings) -> Self {
        let mut found = Self::default();
        for (name, value) in annotations {
            let Some((domain, setting)) = controller_setting(name) else { continue };
            // cert-manager puts this on every solver, to undo a controller-wide list.
            if ["whitelist-source-range", "allowlist-source-range", "inbound-cidrs"].contains(&setting)
                && admits_everybody(value)
            {
                continue;
            }
            found.names.push(name);
            if setting == "canary" && ["true", "t", "1"].contains(&&*value.trim().to_ascii_lowercase()) {
                found.canary = Some(name);
            }
            if protects(domain, setting, value) {
                found.protection.get_or_insert(name);
                found.protects_hosts |= FOR_WHOLE_HOSTS.iter().any(|wide| setting.contains(wide));
            }
        }
        found
    }

    pub fn problem(&self) -> Option<Problem> {
        let consequence = match (self.canary, self.protection) {
            (Some(name), _) => format!("It gets no traffic, rather than all of it, because it has {name}. "),
            (_, Some(name)) => format!("Every request is answered with 500, rather than served without {name}. "),
            (None, None) => String::new(),
        };
        let message = format!("{consequence}These annotations are not honoured: {}", self.names.join(", "));
        (!self.names.is_empty()).then(|| Problem::new(Reason::UnsupportedAnnotation, message))
    }
}

fn protects(domain: &str, setting: &str, value: &str) -> bool {
    let is_off = ["false", "off", "none"].contains(&&*value.trim().to_ascii_lowercase());
    match setting {
        // Its own controller takes no other spelling for off.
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
            restricts(value)
        }
        _ => {
            setting.split(['-', '_', '.']).any(|word| PROTECTIVE_WORDS.contains(&word))
                || PROTECTIVE_PHRASES.iter().any(|phrase| setting.contains(phrase))
        }
    }
}

/// Whether configuration for nginx, HAProxy or ModSecurity has a directive that can turn a request away.
fn restricts(snippet: &str) -> bool {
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
                        .any(|family| directive.starts_with(family))
            }
            [] => false,
        }
    })
}

fn admits_everybody(ranges: &str) -> bool {
    ["0.0.0.0/0", "::/0"].iter().all(|all| ranges.split(',').any(|range| range.trim() == *all))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether it is reported, whether it closes its own paths, and whether it closes its hosts.
    fn effect(name: &str, value: &str) -> [bool; 3] {
        let annotations = Strings::from([(name.into(), value.into())]);
        let found = UnsupportedAnnotations::among(&annotations);
        [found.problem().is_some(), found.protection.is_some(), found.protects_hosts]
    }

    #[test]
    fn each_controllers_access_control_fails_closed() {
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
    fn some_protections_are_for_whole_hosts() {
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
    fn what_keeps_nobody_out_is_only_reported() {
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
