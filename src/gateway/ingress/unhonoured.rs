//! Annotations that are not honoured. An Ingress is never served without a protection that it asks for.

use crate::api::document::Strings;
use crate::gateway::Problem;

const PREFIXES: [&str; 3] = ["nginx.ingress.kubernetes.io/", "ingress.kubernetes.io/", "k8s.apisix.apache.org/"];

pub struct Unhonoured<'a> {
    pub names: Vec<&'a str>,
    /// One that would keep somebody out.
    pub protection: Option<&'a str>,
}

impl Unhonoured<'_> {
    pub fn problem(&self) -> Option<Problem> {
        let mut message = format!("These annotations are not honoured: {}", self.names.join(", "));
        if let Some(name) = self.protection {
            message = format!("Every request is answered with 500, rather than served without {name}. {message}");
        }
        (!self.names.is_empty()).then(|| Problem::new("UnsupportedAnnotation", message))
    }
}

pub fn unhonoured(annotations: &Strings) -> Unhonoured<'_> {
    let mut found = Unhonoured { names: Vec::new(), protection: None };
    for (name, value) in annotations {
        let Some(setting) = PREFIXES.iter().find_map(|prefix| name.strip_prefix(prefix)) else { continue };
        let protects = match setting {
            // cert-manager puts this on every solver, to undo a controller-wide list.
            "whitelist-source-range" | "allowlist-source-range" if admits_everybody(value) => continue,
            "auth-tls-verify-client" => value != "off",
            "enable-csrf" => value != "false",
            "plugin-config-name" | "http-allow-methods" | "http-block-methods" => true,
            _ if setting.ends_with("-snippet") => {
                ["deny", "auth_", "return 40"].iter().any(|word| value.contains(word))
            }
            _ => setting.starts_with("auth-") || setting.ends_with("-source-range"),
        };
        found.names.push(name);
        found.protection = found.protection.or(protects.then_some(name));
    }
    found
}

fn admits_everybody(ranges: &str) -> bool {
    ["0.0.0.0/0", "::/0"].iter().all(|all| ranges.split(',').any(|range| range.trim() == *all))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_would_keep_somebody_out_fails_closed() {
        for (name, value, reported, protects) in [
            ("nginx.ingress.kubernetes.io/auth-url", "https://sso", true, true),
            ("nginx.ingress.kubernetes.io/auth-tls-secret", "a/b", true, true),
            ("nginx.ingress.kubernetes.io/denylist-source-range", "0.0.0.0/0,::/0", true, true),
            ("nginx.ingress.kubernetes.io/whitelist-source-range", "0.0.0.0/0", true, true),
            ("nginx.ingress.kubernetes.io/whitelist-source-range", "0.0.0.0/0, ::/0", false, false),
            ("nginx.ingress.kubernetes.io/ssl-redirect", "true", true, false),
            ("nginx.ingress.kubernetes.io/server-snippet", "location /admin { deny all; }", true, true),
            ("nginx.ingress.kubernetes.io/server-snippet", "gzip on;", true, false),
            ("ingress.kubernetes.io/auth-type", "basic", true, true),
            ("k8s.apisix.apache.org/auth-type", "keyAuth", true, true),
            ("k8s.apisix.apache.org/enable-csrf", "True", true, true),
            ("kubernetes.io/ingress.class", "a", false, false),
        ] {
            let annotations = Strings::from([(name.into(), value.into())]);
            let found = unhonoured(&annotations);
            assert_eq!((!found.names.is_empty(), found.protection.is_some()), (reported, protects), "{name}: {value}");
        }
    }
}
