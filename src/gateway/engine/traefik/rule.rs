//! Traefik's rule language. A rule is a Go expression, so all of a user's text goes through [`quote`].

use std::fmt::Write;

use crate::gateway::ir::{Match, Path, StringMatch, Wildcard, hostname, normalized};

/// Matches `.` or `..` between any characters that some backend takes for the edge of a path segment.
pub const DOT_SEGMENT: &str = r"(?:/|%2F|\\)\.\.?(?:/|%2F|\\|;|%3B|$)";
/// Matches a path that some backend would take for another.
pub const AMBIGUOUS: &str = r"//|%2F|\\|;|%3B";
/// One or more of whatever some backend takes for a slash, each after any parameters of the segment before it.
const SLASHES: &str = r"(?:(?:;[^/]*)?(?:/|%2F|\\))+";
pub const METHODS: [&str; 9] = ["GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"];
/// The methods in common use that no rule can match.
const OTHER_METHODS: [&str; 10] =
    ["PROPFIND", "PROPPATCH", "MKCOL", "COPY", "MOVE", "LOCK", "UNLOCK", "REPORT", "SEARCH", "QUERY"];
/// Matches a host that has two dots in a row or two ports, which a backend may take for another.
pub const MALFORMED_HOST: &str = r#"HostRegexp("\\.\\.|[g-z.].*:")"#;

pub fn rule(hostname: Option<&str>, wildcard: Wildcard, matcher: &Match) -> String {
    let mut terms = Vec::new();
    terms.extend(hostname.map(|name| host("Host", name, wildcard)));
    terms.push(match &matcher.path {
        Path::Exact(path) => format!("Path({})", quote(normalized(path))),
        Path::Regex(pattern) => format!("PathRegexp({})", quote(&**pattern)),
        Path::Starts(start) => format!("PathPrefix({})", quote(normalized(start))),
        Path::Method(method) => format!("PathRegexp({})", quote(format!("^/[^/]+/{}$", regex_syntax::escape(method)))),
        // A rule with APISIX's URI patterns is refused for Traefik, so `Uris` needs no translation.
        Path::Fallback | Path::Uris(_) => r#"PathPrefix("/")"#.into(),
        Path::Prefix(prefix) if prefix.is_empty() => r#"PathPrefix("/")"#.into(),
        // Traefik's `PathPrefix` compares characters and not segments, so on its own `/app` would match `/apple`.
        Path::Prefix(prefix) => {
            let below = normalized(&format!("{prefix}/"));
            format!("(Path({}) || PathPrefix({}))", quote(normalized(prefix)), quote(below))
        }
    });
    terms.extend(matcher.method.iter().map(|method| format!("Method({})", quote(&**method))));
    for (function, matches) in [("Header", &matcher.headers), ("Query", &matcher.query)] {
        terms.extend(matches.iter().map(|(name, text)| match text {
            StringMatch::Exact(value) => format!("{function}({}, {})", quote(&**name), quote(&**value)),
            StringMatch::Regex(pattern) => format!("{function}Regexp({}, {})", quote(&**name), quote(&**pattern)),
        }));
    }
    terms.join(" && ")
}

/// A test of the Host header or of the SNI, as `function` says.
pub fn host(function: &str, name: &str, wildcard: Wildcard) -> String {
    let Some(suffix) = name.strip_prefix('*') else { return format!("{function}({})", quote(name)) };
    let labels = match wildcard {
        Wildcard::OneLabel => "[^.]+",
        Wildcard::AnyDepth => ".+",
    };
    format!("{function}Regexp({})", quote(format!(r"^{labels}{}\.?$", regex_syntax::escape(suffix))))
}

/// The text to append to a rule so that it matches none of the hostnames in `names`.
pub fn except(function: &str, names: &[Box<str>]) -> String {
    if names.is_empty() { String::new() } else { format!(" && !{function}Regexp({})", quote(hostname::pattern(names))) }
}

/// The text to append to a rule so that it matches only under a prefix of whole segments.
pub fn under(prefix: &str) -> String {
    format!(" && {}", rule(None, Wildcard::AnyDepth, &Match::of(Path::Prefix(prefix.into()))))
}

/// As [`rule`], with HEAD as well as GET, since backends answer both with the same code.
pub fn with_head(hostname: Option<&str>, wildcard: Wildcard, matcher: &Match) -> String {
    match matcher.method.as_deref() {
        Some("GET") => {
            rule(hostname, wildcard, &Match { method: None, ..matcher.clone() })
                + r#" && (Method("GET") || Method("HEAD"))"#
        }
        _ => rule(hostname, wildcard, matcher),
    }
}

/// As [`rule`], for every spelling of the path and the method that a backend might treat as the same, so that a client
/// cannot bypass a rule that refuses requests.
pub fn in_any_spelling(hostname: Option<&str>, wildcard: Wildcard, matcher: &Match) -> String {
    let path = lenient_path(&matcher.path).unwrap_or_else(|| matcher.path.clone());
    // Traefik cannot ignore a method's case, so the rule takes all but the other known ones. Backends answer HEAD with
    // the code for GET.
    let others = matcher.method.iter().flat_map(|own| {
        METHODS
            .into_iter()
            .chain(OTHER_METHODS)
            .filter(move |other| *other != &**own && (&**own, *other) != ("GET", "HEAD"))
    });
    let text = rule(hostname, wildcard, &Match { path, method: None, ..matcher.clone() });
    others.fold(text, |text, other| format!("{text} && !Method({})", quote(other)))
}

fn lenient_path(path: &Path) -> Option<Path> {
    let (path, end) = match path {
        Path::Exact(path) => (path, "(?:;|%3B|$)"),
        Path::Prefix(prefix) if !prefix.is_empty() => (prefix, r"(?:/|%2F|\\|;|%3B|$)"),
        Path::Starts(start) => (start, ""),
        _ => return None,
    };
    let path = String::from_utf8(normalized(path)).ok()?;
    let segments: Vec<_> = path.split('/').map(regex_syntax::escape).collect();
    Some(Path::Regex(format!("^{}{end}", segments.join(SLASHES)).into()))
}

/// Quotes `text` as a Go string literal in printable ASCII, so that it cannot inject anything into a rule.
fn quote(text: impl AsRef<[u8]>) -> String {
    let mut literal = String::from('"');
    for byte in text.as_ref() {
        match byte {
            b'"' | b'\\' => literal.extend(['\\', char::from(*byte)]),
            b' '..=b'~' => literal.push(char::from(*byte)),
            _ => _ = write!(literal, "\\x{byte:02x}"),
        }
    }
    literal + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_end_its_string() {
        assert_eq!(quote("a\") || Path(`/\\\né"), r#""a\") || Path(`/\\\x0a\xc3\xa9""#);
    }

    #[test]
    fn paths_are_decoded_as_traefik_decodes_requests() {
        assert_eq!(normalized("/a%20b/c%2Fd%3a/%41%+1%"), b"/a b/c%2Fd%3A/A%+1%");
    }
}
