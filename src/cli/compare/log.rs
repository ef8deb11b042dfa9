//! Reads the requests in an access log: ingress-nginx's own format, the combined format, or JSON.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value as Json;

use super::client::Request;
use crate::api::{is_dns_name, is_token};
use crate::gateway::HostRequests;
use crate::util::counted;

/// How many different requests are kept. At the default rate they take three hours.
const MAX_REQUESTS: usize = 100_000;
const MAX_LINE_BYTES: u64 = 1 << 20;

struct Entry {
    method: String,
    target: String,
    host: Option<String>,
    is_https: Option<bool>,
    /// ingress-nginx's name for the backend.
    upstream: Option<String>,
}

/// A line that names no host is for `named_hosts`, or else for the hosts that have its backend, which `derive` gives.
pub fn requests(
    path: &Path,
    schemes: &[bool],
    named_hosts: &[String],
    derive: impl FnOnce() -> Result<BTreeMap<String, HostRequests>>,
) -> Result<BTreeSet<Request>> {
    let entries = read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let needs_cluster = named_hosts.is_empty() && entries.iter().any(|entry| entry.host.is_none());
    let derived = needs_cluster.then(derive).transpose().context("the log names no hosts, and neither does --host")?;
    let mut by_upstream = BTreeMap::<_, Vec<_>>::new();
    for (host, requests) in derived.iter().flatten() {
        requests.upstreams.iter().for_each(|upstream| by_upstream.entry(upstream).or_default().push(host.clone()));
    }

    let (mut requests, mut unplaced) = (BTreeSet::new(), 0);
    for Entry { method, target, host, is_https, upstream } in &entries {
        let of_backend = upstream.as_ref().and_then(|name| by_upstream.get(name)).map_or(named_hosts, Vec::as_slice);
        let hosts = host.as_ref().map_or(of_backend, std::slice::from_ref);
        unplaced += usize::from(hosts.is_empty());
        for is_https in schemes.iter().copied().filter(|scheme| is_https.is_none_or(|own| own == *scheme)) {
            let request = |host: &String| Request {
                host: host.clone(),
                target: target.clone(),
                is_https,
                method: method.clone(),
                origin: None,
            };
            requests.extend(hosts.iter().map(request));
        }
    }
    if unplaced > 0 {
        eprintln!("Skipping {} whose host is not known.", counted(unplaced, "request"));
    }
    Ok(requests)
}

fn read(path: &Path) -> Result<Vec<Entry>> {
    let source: Box<dyn Read> =
        if path == Path::new("-") { Box::new(std::io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let (mut source, mut line, mut others) = (BufReader::new(source), Vec::new(), 0);
    let mut entries = BTreeMap::new();
    while source.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line)? > 0 {
        let text = String::from_utf8_lossy(&line);
        match parse(text.trim_start_matches('\u{feff}').trim()) {
            Some(it) => {
                _ = entries.insert(
                    (it.host.clone(), it.upstream.clone(), it.method.clone(), it.target.clone(), it.is_https),
                    it,
                )
            }
            None => others += usize::from(!text.trim().is_empty()),
        }
        ensure!(entries.len() <= MAX_REQUESTS, "it has more than {MAX_REQUESTS} different requests; give a part of it");
        line.clear();
    }
    ensure!(!entries.is_empty(), "it has no request, in nginx's format or as JSON");
    if others > 0 {
        eprintln!("Skipping {} with no request.", counted(others, "line"));
    }
    Ok(entries.into_values().collect())
}

fn parse(line: &str) -> Option<Entry> {
    let json: Json = line.find('{').and_then(|start| serde_json::from_str(&line[start..]).ok()).unwrap_or_default();
    let field =
        |names: &str| names.split(' ').find_map(|name| json[name].as_str().filter(|text| !["", "-"].contains(text)));
    let request_line = if json.is_object() { field("request") } else { line.split('"').nth(1) };
    let mut words = request_line.into_iter().flat_map(|line| line.split(' '));
    let (method, target) = match (words.next(), words.next()) {
        (Some(method), Some(target)) => (method, target.to_owned()),
        _ => {
            let path = field("request_uri path uri")?;
            let query = field("request_query args query").filter(|_| !path.contains('?'));
            (field("method request_method")?, query.map_or(path.into(), |query| format!("{path}?{query}")))
        }
    };
    let uri: http::Uri = target.parse().ok().filter(|_| is_token(method))?;
    let host = uri.host().or(field("host vhost http_host authority")).and_then(|host| host.split(':').next());
    // In ingress-nginx's format, the backend is in the first brackets after the user agent.
    let upstream = field("proxy_upstream_name").or_else(|| line.rsplit('"').next()?.split(['[', ']']).nth(1));
    Some(Entry {
        method: method.into(),
        target: uri.path_and_query().map(ToString::to_string).filter(|target| target.starts_with('/'))?,
        host: host.map(str::to_ascii_lowercase).filter(|host| is_dns_name(host)),
        is_https: uri.scheme_str().or(field("scheme")).map(|scheme| scheme == "https"),
        upstream: upstream.map(String::from),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_format_gives_its_request() {
        let shown = |line| {
            let Entry { method, target, host, is_https, upstream } = parse(line)?;
            Some(format!("{method} {target} {host:?} {is_https:?} {upstream:?}").replace('"', ""))
        };
        let own = r#"10.0.0.1 - - [01/Jan/2027:00:00:00 +0000] "GET /a?b={} HTTP/1.1" 200 1 "-" "x [y]" 9 0.1 [shop-web-80] [] 10.1.1.1:80"#;
        let cases = [
            (own, Some("GET /a?b={} None None Some(shop-web-80)")),
            (r#"::1 - - [x] "HEAD https://A.test/b HTTP/2.0" 200 1"#, Some("HEAD /b Some(a.test) Some(true) None")),
            (
                r#"{"vhost": "a.test:80", "method": "GET", "path": "/p", "request_query": "q"}"#,
                Some("GET /p?q Some(a.test) None None"),
            ),
            (
                r#"pod/x {"request": "PUT /p HTTP/1.1", "scheme": "http", "host": "-"}"#,
                Some("PUT /p None Some(false) None"),
            ),
            (r#"I0101 00:00:00 controller.go:1] "Configuration changes detected""#, None),
            (r#"10.0.0.1 - - [x] "\x16\x03" 400 1"#, None),
        ];
        cases.into_iter().for_each(|(line, expected)| assert_eq!(shown(line).as_deref(), expected, "{line}"));
    }
}
