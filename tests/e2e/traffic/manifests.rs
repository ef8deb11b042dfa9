//! Builders for parts of manifests.

use serde_json::{Value, json};

pub(super) use crate::merged;

/// A Gateway listener. An empty `hostname` means none.
pub fn listener(name: &str, protocol: &str, port: u16, hostname: &str) -> Value {
    let hostname = Some(hostname).filter(|hostname| !hostname.is_empty());
    merged(json!({"name": name, "protocol": protocol, "port": port}), json!({"hostname": hostname}))
}

/// A listener that terminates TLS with the Secret of the same name.
pub fn secure(name: &str, protocol: &str, port: u16, hostname: &str) -> Value {
    let tls = json!({"mode": "Terminate", "certificateRefs": [{"name": name}]});
    merged(listener(name, protocol, port, hostname), json!({"tls": tls}))
}

/// The spec of a route that sends everything on one listener of `edge` to a Service.
pub fn section(listener: &str, service: &str) -> Value {
    json!({"parentRefs": [{"name": "edge", "sectionName": listener}], "rules": [{"backendRefs": [backend(service)]}]})
}

pub fn backend(service: &str) -> Value {
    json!({"name": service, "port": 80})
}

pub fn weighted(weights: &[(&str, u32)]) -> Value {
    weights.iter().map(|(service, weight)| merged(backend(service), json!({"weight": weight}))).collect()
}

pub fn prefix(path: &str) -> Value {
    json!({"path": {"type": "PathPrefix", "value": path}})
}

pub fn exact(path: &str) -> Value {
    json!({"path": {"type": "Exact", "value": path}})
}

pub fn rule(matcher: Value, service: &str) -> Value {
    json!({"matches": [matcher], "backendRefs": [backend(service)]})
}

/// A rule from a prefix to the Service `app`.
pub fn filtered(path: &str, filters: &[Value]) -> Value {
    merged(rule(prefix(path), "app"), json!({"filters": filters}))
}

pub fn request_headers(changes: Value) -> Value {
    json!({"type": "RequestHeaderModifier", "requestHeaderModifier": changes})
}

pub fn response_headers(changes: Value) -> Value {
    json!({"type": "ResponseHeaderModifier", "responseHeaderModifier": changes})
}

pub fn header(name: &str, value: &str) -> Value {
    json!({"name": name, "value": value})
}

pub fn mirror(target: Value) -> Value {
    json!({"type": "RequestMirror", "requestMirror": target})
}

pub fn cors(policy: Value) -> Value {
    json!({"type": "CORS", "cors": policy})
}

/// A rule with a URLRewrite filter for a path prefix.
pub fn rewrite(path: &str, to: Value) -> Value {
    filtered(path, &[json!({"type": "URLRewrite", "urlRewrite": to})])
}

/// A rule with a RequestRedirect filter for a path prefix.
pub fn redirect(path: &str, to: Value) -> Value {
    json!({"matches": [prefix(path)], "filters": [{"type": "RequestRedirect", "requestRedirect": to}]})
}

pub fn new_prefix(path: &str) -> Value {
    json!({"path": {"type": "ReplacePrefixMatch", "replacePrefixMatch": path}})
}

pub fn new_path(path: &str) -> Value {
    json!({"path": {"type": "ReplaceFullPath", "replaceFullPath": path}})
}

/// A Gateway's `spec.tls`, which asks every client for a certificate from this CA.
pub fn client_validation(authority: Value) -> Value {
    json!({"frontend": {"default": {"validation": {"caCertificateRefs": [authority]}}}})
}

/// An Ingress's rule, from `(pathType, path, Service)`. An empty `host` means none.
pub fn ingress_rule(host: &str, paths: &[(&str, &str, &str)]) -> Value {
    let paths =
        paths.iter().map(|(kind, path, name)| json!({"pathType": kind, "path": path, "backend": service(name)}));
    json!({"host": host, "http": {"paths": paths.collect::<Vec<_>>()}})
}

/// An Ingress's backend.
pub fn service(name: &str) -> Value {
    json!({"service": {"name": name, "port": {"number": 80}}})
}

/// A filter that names a PluginConfig.
pub fn extension(name: &str) -> Value {
    json!({"type": "ExtensionRef", "extensionRef": {"group": "apisix.apache.org", "kind": "PluginConfig", "name": name}})
}

/// An Ingress's spec that sends all of `NAME.test` to the Service `app`.
pub fn whole_host(name: &str) -> Value {
    json!({"rules": [ingress_rule(&format!("{name}.test"), &[("Prefix", "/", "app")])]})
}
