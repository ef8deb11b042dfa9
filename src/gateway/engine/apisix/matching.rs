//! Matches as APISIX's `uris` and `vars`, for its default router, `radixtree_host_uri`.

use std::borrow::Cow;
use std::cmp::Reverse;

use serde_json::{Value, json};

use crate::gateway::ir::{Match, Path, ServedMatch, StringMatch, check_pcre, decoded, hostname};

/// What a route's path becomes.
pub struct Uris {
    /// The router compares priorities only between routes that share one of these.
    pub keys: Vec<String>,
    /// Further tests of the path.
    pub tests: Vec<Value>,
}

/// Whether a character is safe in `uris`. APISIX's router gives some other characters a meaning, and never matches the
/// rest.
pub fn is_plain(c: char) -> bool {
    c.is_ascii_alphanumeric() || "/.~-_@,=!&;".contains(c)
}

pub fn uris(path: &Path) -> Uris {
    let under = |prefix: &str, pattern: String| Uris {
        keys: vec![format!("{prefix}/*")],
        tests: vec![json!(["uri", "~~", pattern])],
    };
    let (text, ending) = match path {
        Path::Uris(uris) => return Uris { keys: uris.iter().map(|uri| uri.to_string()).collect(), tests: Vec::new() },
        Path::Regex(pattern) => return under("", pattern.to_string()),
        Path::Method(method) => return under("", format!(r"^/[^/]+/{}\z", regex_syntax::escape(method))),
        Path::Fallback => (String::new(), "/"),
        Path::Exact(path) => (decoded(path), r"\z"),
        Path::Prefix(prefix) => (decoded(prefix), r"(?:/|\z)"),
        Path::Starts(start) => (decoded(start), ""),
    };
    if let Some(odd) = text.find(|c| !is_plain(c)) {
        // Every path that competes with this one has the same odd segment, and so the same key.
        let plain = text[..odd].rsplit_once('/').map_or("", |(plain, _)| plain);
        return under(plain, format!("^{}{ending}", regex_syntax::escape(&text)));
    }
    let keys = match path {
        _ if text.is_empty() => vec!["/*".into()],
        Path::Exact(_) => vec![text],
        Path::Starts(_) => vec![text + "*"],
        _ => vec![text.clone(), text + "/*"],
    };
    Uris { keys, tests: Vec::new() }
}

/// The router tries the exact URI and then ever shorter prefixes. Priorities decide only among the routes of one.
pub fn order(served: Vec<ServedMatch<'_>>) -> Vec<ServedMatch<'_>> {
    let each = served.into_iter().flat_map(|whole| {
        let parts = match &*whole.path {
            Path::Uris(uris) => uris.iter().map(|uri| Path::Uris([uri.clone()].into())).collect(),
            Path::Prefix(prefix) if !prefix.is_empty() && whole.ranked.rule.priority.is_some() => {
                vec![Path::Exact(prefix.clone()), Path::Starts(format!("{prefix}/").into())]
            }
            _ => return vec![whole],
        };
        parts.into_iter().map(|part| ServedMatch { path: Cow::Owned(part), ..whole.clone() }).collect()
    });
    let mut all: Vec<_> = each.collect();
    all.sort_by_cached_key(|ServedMatch { ranked, binding, path, takes_head: _ }| {
        let key = uris(path).keys.pop().unwrap_or_default();
        let host = hostname::specificity(binding.hostname.as_deref());
        Reverse((host, !key.ends_with('*'), key.len(), ranked.rule.priority.unwrap_or(0)))
    });
    all
}

/// APISIX matches on the resolved path and forwards the client's, so `/guarded/../open` would pass as `/open`.
pub fn no_dot_segment() -> Value {
    json!(["real_request_uri", "!", "~*", r"^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)"])
}

/// Returns a match's header, query and `vars` conditions. APISIX expands no variables in their values, so they need no
/// escaping.
pub fn vars(matcher: &Match) -> impl Iterator<Item = Value> {
    let Match { headers, query, path: _, method: _, conditions: _, tests: _ } = matcher;
    let headers = headers.iter().map(|(name, text)| (format!("http_{}", name.replace('-', "_")), text));
    let query = query.iter().map(|(name, text)| (format!("arg_{name}"), text));
    let neutral = headers.chain(query).map(|(variable, text)| match text {
        StringMatch::Exact(value) => json!([variable, "==", value]),
        StringMatch::Regex(pattern) => json!([variable, "~~", pattern]),
    });
    neutral.chain(matcher.conditions().vars.iter().cloned())
}

/// Finds what APISIX would take and then never match.
pub fn check(matcher: &Match) -> Result<(), String> {
    let is_variable = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_');
    if let Some((name, _)) = matcher.headers.iter().find(|(name, _)| !is_variable(name)) {
        return Err(format!("matches on the header {name:?}, whose name APISIX cannot test"));
    }
    if let Path::Exact(path) | Path::Prefix(path) | Path::Starts(path) = &matcher.path
        && percent_encoding::percent_decode_str(path).decode_utf8().map_or(true, |path| path.contains(char::is_control))
    {
        return Err(format!("has the path {path:?}, which APISIX cannot match"));
    }
    matcher.regexes().try_for_each(|pattern| {
        check_pcre(pattern)?;
        // `check_pcre` skips the checks that need Unicode's tables, so the pattern is parsed again in full.
        let parsed = regex_syntax::ParserBuilder::new().octal(true).build().parse(pattern);
        let invalid = matches!(parsed, Err(regex_syntax::Error::Translate(_)));
        let mut escapes = pattern.split(r"\\").flat_map(|part| part.split('\\').skip(1));
        match invalid || escapes.any(|rest| rest.starts_with(['u', 'U'])) {
            true => Err(format!("has a regular expression that APISIX cannot read, {pattern:?}")),
            false => Ok(()),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_the_router_would_misread_is_tested_under_a_plain_prefix() {
        for (path, keys, test) in [
            (Path::Prefix("/a".into()), json!(["/a", "/a/*"]), None),
            (Path::Prefix("".into()), json!(["/*"]), None),
            (Path::Exact("/%61".into()), json!(["/a"]), None),
            (Path::Starts("/a".into()), json!(["/a*"]), None),
            (Path::Prefix("/a/c++/d".into()), json!(["/a/*"]), Some(r"^/a/c\+\+/d(?:/|\z)")),
            (Path::Exact("/a*b".into()), json!(["/*"]), Some(r"^/a\*b\z")),
        ] {
            let uris = uris(&path);
            assert_eq!(json!(uris.keys), keys);
            assert_eq!(uris.tests, test.map(|test| json!(["uri", "~~", test])).as_slice());
        }
    }
}
