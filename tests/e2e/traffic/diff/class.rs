//! Reads a printed class of requests as the manual describes it, with none of troupe's own code.

use serde_json::Value;

use super::generate::Sample;
use crate::elements;

/// `hostnames` are those that the report classes on their own.
pub fn contains(class: &Value, hostnames: &[Value], request: &Sample) -> bool {
    let passes_all = |tests: &Value| elements(tests).iter().all(|test| passes(test, request));
    class["scheme"] == "http"
        && class["port"] == request.port
        && class["host"] == host_class(request.host, hostnames, &class["host"])
        && passes_all(&class["matches"])
        && !elements(&class["except"]).iter().any(passes_all)
}

fn host_class(host: &str, hostnames: &[Value], printed: &Value) -> String {
    let is_listed = |name: &str| printed == name || hostnames.iter().any(|listed| listed == name);
    let mut wildcards = host.match_indices('.').map(|(dot, _)| format!("*{}", &host[dot..])).enumerate();
    match wildcards.find(|(_, wildcard)| is_listed(wildcard)) {
        _ if is_listed(host) => host.into(),
        Some((0, wildcard)) => wildcard,
        Some((_, wildcard)) => format!("*.{wildcard}"),
        None => "*".into(),
    }
}

fn passes(test: &Value, request: &Sample) -> bool {
    let subject = match test["on"].as_str() {
        Some("path") => Some(&*request.path),
        Some("method") => Some(request.method),
        Some("header") => request.header,
        _ => request.query,
    };
    let value = test["value"].as_str().unwrap_or_default();
    subject.is_some_and(|subject| match test["type"].as_str() {
        Some("exact") => subject == value,
        Some("prefix") => subject == value || subject.starts_with(&format!("{value}/")),
        Some("starts") => subject.starts_with(value),
        Some("regex") => regex_lite::Regex::new(value).is_ok_and(|regex| regex.is_match(subject)),
        _ => elements(&test["value"]).iter().any(|method| method == subject),
    })
}
