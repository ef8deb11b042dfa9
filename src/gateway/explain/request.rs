//! Works out from the IR which rules a request would match. No proxy is asked.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use reqwest::Url;

use crate::gateway::ir::{
    Binding, Conditions, Config, Match, Path, RankedMatch, StringMatch, Transport, Wildcard, decoded, hostname,
    is_under,
};

pub struct Request<'a> {
    url: Url,
    method: &'a str,
    /// The header values, by their names in lower case.
    headers: BTreeMap<String, &'a str>,
    host: String,
    port: u16,
    transports: &'static [Transport],
}

/// A rule's match that the request satisfies, or may satisfy.
pub struct Candidate<'a> {
    pub ranked: RankedMatch<'a>,
    /// The binding at which the request arrives.
    pub binding: &'a Binding,
    /// False if the match has a condition that only the proxy can evaluate.
    pub is_certain: bool,
    /// Whether listener isolation keeps the request from this match, because a more specific listener matches its host.
    pub is_isolated: bool,
}

impl<'a> Request<'a> {
    pub fn new(url: &str, method: &'a str, headers: &'a [String]) -> Result<Self, String> {
        let url = Url::parse(url).map_err(|error| format!("that is not a URL: {error}"))?;
        let transports: &[_] = match url.scheme() {
            "http" | "ws" => &[Transport::Http],
            "https" | "wss" => &[Transport::Https, Transport::Tls, Transport::Passthrough],
            "tls" => &[Transport::Tls, Transport::Passthrough],
            "tcp" => &[Transport::Tcp],
            "udp" => &[Transport::Udp],
            _ => return Err("the scheme must be http, https, ws, wss, tcp, tls or udp".into()),
        };
        let port = url.port_or_known_default().ok_or("the URL needs a port")?;
        let named = headers.iter().filter_map(|header| header.split_once(':'));
        let headers: BTreeMap<_, _> =
            named.map(|(name, value)| (name.trim().to_ascii_lowercase(), value.trim())).collect();
        let host_header = headers.get("host").and_then(|host| host.parse::<http::uri::Authority>().ok());
        let host = host_header
            .as_ref()
            .map(|authority| authority.host())
            .or(url.host_str())
            .unwrap_or_default()
            .trim_end_matches('.')
            .to_ascii_lowercase();
        Ok(Self { url, method, headers, host, port, transports })
    }

    pub fn path(&self) -> &str {
        self.url.path()
    }

    /// Returns how specific a binding's hostname is, or `None` if the request does not arrive at that binding.
    pub fn specificity_at(&self, config: &Config, binding: &Binding, wildcard: Wildcard) -> Option<u8> {
        let name = binding.hostname.as_deref();
        let arrives = self.transports.contains(&binding.transport)
            && config.port_map().real(binding.port) == config.port_map().real(self.port)
            && name.is_none_or(|name| wildcard.covers(name, &self.host));
        arrives.then(|| hostname::specificity(name))
    }

    /// Returns the matches that the request may satisfy, in order of precedence.
    pub fn candidates<'c>(&self, config: &'c Config) -> Vec<Candidate<'c>> {
        let isolated_specificity = config
            .listeners
            .isolated
            .iter()
            .filter_map(|binding| self.specificity_at(config, binding, Wildcard::AnyDepth))
            .max()
            .unwrap_or(0);
        let candidates = config.matches_covering(&self.host).into_iter().filter_map(|ranked| {
            let wildcard = ranked.effective.route.semantics.wildcard;
            let bindings = ranked.bindings().filter(|(_, binding)| !ranked.effective.excludes(binding, &self.host));
            let reached = bindings.filter_map(|(_, at)| Some((self.specificity_at(config, at, wildcard)?, at)));
            let (specificity, binding) = reached.max_by_key(|(specificity, _)| *specificity)?;
            let outcome = self.satisfies(ranked.matcher);
            (outcome != Some(false)).then_some((
                specificity,
                Candidate {
                    ranked,
                    binding,
                    is_certain: outcome.is_some(),
                    is_isolated: specificity < isolated_specificity,
                },
            ))
        });
        let mut candidates: Vec<_> = candidates.collect();
        candidates.sort_by_key(|(specificity, _)| Reverse(*specificity));
        candidates.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// Whether the request satisfies a match. Returns `None` if only the proxy can tell.
    fn satisfies(&self, matcher @ Match { path, method, headers, query, .. }: &Match) -> Option<bool> {
        let Conditions { methods, addresses, vars, function, .. } = matcher.conditions();
        let mut outcomes = vec![
            self.matches_path(path),
            Some(method.as_deref().is_none_or(|method| method == self.method)),
            Some(methods.is_empty() || methods.iter().any(|method| **method == *self.method)),
            (addresses.is_empty() && vars.is_empty() && function.is_none()).then_some(true),
        ];
        outcomes.extend(
            headers
                .iter()
                .map(|(name, text)| matches_string(text, self.headers.get(&name.to_ascii_lowercase()).copied())),
        );
        outcomes.extend(query.iter().map(|(name, text)| {
            matches_string(
                text,
                self.url.query_pairs().find(|(parameter, _)| **parameter == **name).map(|(_, value)| value).as_deref(),
            )
        }));
        if outcomes.contains(&Some(false)) { Some(false) } else { outcomes.iter().all(Option::is_some).then_some(true) }
    }

    fn matches_path(&self, path: &Path) -> Option<bool> {
        let request_path = decoded(self.url.path());
        Some(match path {
            Path::Exact(path) => request_path == decoded(path),
            Path::Prefix(prefix) => is_under(&request_path, &decoded(prefix)),
            Path::Regex(pattern) => return matches_regex(pattern, &request_path),
            Path::Starts(start) => request_path.starts_with(&*decoded(start)),
            Path::Method(method) => request_path.splitn(3, '/').nth(2) == Some(method),
            Path::Fallback => true,
            Path::Uris(uris) if uris.iter().any(|uri| self.matches_path(&Path::of_uri(uri)) == Some(true)) => true,
            // APISIX's path parameters (`:name`, or an inner `*`) are not evaluated here, so such a path is uncertain.
            Path::Uris(uris) => {
                return uris.iter().all(|uri| !uri.trim_end_matches('*').contains(['*', ':'])).then_some(false);
            }
        })
    }
}

fn matches_string(text: &StringMatch, value: Option<&str>) -> Option<bool> {
    match (text, value) {
        (_, None) => Some(false),
        (StringMatch::Exact(wanted), Some(value)) => Some(**wanted == *value),
        (StringMatch::Regex(pattern), Some(value)) => matches_regex(pattern, value),
    }
}

fn matches_regex(pattern: &str, text: &str) -> Option<bool> {
    regex_lite::Regex::new(pattern).ok().map(|regex| regex.is_match(text))
}
