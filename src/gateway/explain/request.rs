//! Which rules a request would meet, worked out from the model and not by a proxy.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use reqwest::Url;

use crate::gateway::ir::{
    Binding, Conditions, Config, Match, Path, RankedMatch, StringMatch, Transport, Wildcard, decoded, hostname,
};

pub struct Request<'a> {
    url: Url,
    method: &'a str,
    /// By name, in lower case.
    headers: BTreeMap<String, &'a str>,
    host: String,
    port: u16,
    transports: &'static [Transport],
}

/// A match that a request meets.
pub struct Candidate<'a> {
    pub ranked: RankedMatch<'a>,
    /// If not, it has a test that only the proxy can make.
    pub is_certain: bool,
    /// Whether a more specific listener keeps the request from it.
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
        let given = headers.get("host").map(|host| host.rsplit_once(':').map_or(&**host, |(name, _)| name));
        let host = given.or(url.host_str()).unwrap_or_default().trim_end_matches('.').to_ascii_lowercase();
        Ok(Self { url, method, headers, host, port, transports })
    }

    /// How specific a binding is, if the request arrives at it.
    pub fn reaches(&self, config: &Config, binding: &Binding, wildcard: Wildcard) -> Option<u8> {
        let name = binding.hostname.as_deref();
        let fits = self.transports.contains(&binding.transport)
            && config.port_map().real(binding.port) == config.port_map().real(self.port)
            && name.is_none_or(|name| wildcard.covers(name, &self.host));
        fits.then(|| hostname::specificity(name))
    }

    /// The strongest first.
    pub fn candidates<'c>(&self, config: &'c Config) -> Vec<Candidate<'c>> {
        let floor = config
            .listeners
            .isolated
            .iter()
            .filter_map(|binding| self.reaches(config, binding, Wildcard::AnyDepth))
            .max()
            .unwrap_or(0);
        let met = config.matches_covering(&self.host).into_iter().filter_map(|ranked| {
            let wildcard = ranked.effective.route.semantics.wildcard;
            let bindings = ranked.bindings().filter(|(_, binding)| !ranked.effective.excludes(binding, &self.host));
            let reach = bindings.filter_map(|(_, binding)| self.reaches(config, binding, wildcard)).max()?;
            let verdict = self.meets(ranked.matcher);
            (verdict != Some(false))
                .then_some((reach, Candidate { ranked, is_certain: verdict.is_some(), is_isolated: reach < floor }))
        });
        let mut met: Vec<_> = met.collect();
        met.sort_by_key(|(reach, _)| Reverse(*reach));
        met.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// `None` if that cannot be told here.
    fn meets(&self, matcher @ Match { path, method, headers, query, .. }: &Match) -> Option<bool> {
        let Conditions { methods, addresses, vars, function, .. } = matcher.conditions();
        let mut verdicts = vec![
            self.has_path(path),
            Some(method.as_deref().is_none_or(|method| method == self.method)),
            Some(methods.is_empty() || methods.iter().any(|method| **method == *self.method)),
            (addresses.is_empty() && vars.is_empty() && function.is_none()).then_some(true),
        ];
        verdicts.extend(
            headers.iter().map(|(name, text)| fits(text, self.headers.get(&name.to_ascii_lowercase()).copied())),
        );
        verdicts.extend(query.iter().map(|(name, text)| {
            fits(text, self.url.query_pairs().find(|(own, _)| **own == **name).map(|(_, value)| value).as_deref())
        }));
        if verdicts.contains(&Some(false)) { Some(false) } else { verdicts.iter().all(Option::is_some).then_some(true) }
    }

    fn has_path(&self, path: &Path) -> Option<bool> {
        let own = decoded(self.url.path());
        Some(match path {
            Path::Exact(path) => own == decoded(path),
            Path::Prefix(prefix) => {
                own.strip_prefix(&*decoded(prefix)).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            }
            Path::Regex(pattern) => return finds(pattern, &own),
            Path::Starts(start) => own.starts_with(&*decoded(start)),
            Path::Method(method) => own.splitn(3, '/').nth(2) == Some(method),
            Path::Fallback => true,
            Path::Uris(uris) if uris.iter().any(|uri| self.has_path(&Path::of_uri(uri)) == Some(true)) => true,
            // APISIX has a syntax of its own for parameters.
            Path::Uris(uris) => {
                return uris.iter().all(|uri| !uri.trim_end_matches('*').contains(['*', ':'])).then_some(false);
            }
        })
    }
}

fn fits(text: &StringMatch, value: Option<&str>) -> Option<bool> {
    match (text, value) {
        (_, None) => Some(false),
        (StringMatch::Exact(wanted), Some(value)) => Some(**wanted == *value),
        (StringMatch::Regex(pattern), Some(value)) => finds(pattern, value),
    }
}

fn finds(pattern: &str, text: &str) -> Option<bool> {
    regex_lite::Regex::new(pattern).ok().map(|regex| regex.is_match(text))
}
