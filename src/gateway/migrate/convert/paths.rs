//! Says nginx's locations and rewrites with Gateway API's path matches.

use serde_json::{Value as Json, json};

use super::output::Obstacle;
use crate::gateway::ir::{Match, Part, Path, RequestPart, StringMatch, Template};

/// The usual ways to capture the rest of a path, each with the number of the group that holds it.
const TAILS: [(&str, u8); 9] = [
    ("(/|$)(.*)", 2),
    ("($|/)(.*)", 2),
    ("(?:/|$)(.*)", 1),
    ("/?(.*)", 1),
    ("/(.*)", 1),
    ("/(.+)", 1),
    ("(/.*)?", 1),
    ("(/.*)", 1),
    ("(.*)", 1),
];

/// An HTTPRoute's match.
pub fn matcher(Match { path, headers, tests, .. }: &Match) -> Result<Json, Obstacle> {
    let header = |name: &str, value: &StringMatch| match value {
        StringMatch::Exact(text) => json!({"name": name, "value": text}),
        StringMatch::Regex(pattern) => json!({"type": "RegularExpression", "name": name, "value": pattern}),
    };
    let (mut path, mut headers) =
        (path.clone(), Vec::from_iter(headers.iter().map(|(name, value)| header(name, value))));
    if let Path::Regex(pattern) = &path
        && ["", "/", "/.*", "/(.*)", "/?(.*)"].contains(&pattern.trim_start_matches("(?i)^").trim_end_matches('$'))
        && !pattern.ends_with("/$")
    {
        path = Path::Prefix("".into());
    }
    for test in tests {
        let pattern = StringMatch::Regex(test.pattern[..].into());
        match &test.on {
            RequestPart::ForwardedScheme if !test.is_negated => headers.push(header("x-forwarded-proto", &pattern)),
            RequestPart::Path if !test.is_negated && path == Path::Prefix("".into()) => {
                path = Path::Regex(test.pattern[..].into())
            }
            // The value may be a key.
            RequestPart::Header(name) => return Err(format!("its snippet tests the header {name}")),
            _ => return Err(format!("no match can ask for {test}")),
        }
    }
    let regex = |start: &str, end| ("RegularExpression", format!("^{}{end}", regex_syntax::escape(start)));
    let (kind, value) = match &path {
        Path::Fallback => ("PathPrefix", "/".into()),
        Path::Exact(text) if is_plain(text) => ("Exact", text.to_string()),
        Path::Exact(text) => regex(text, "$"),
        Path::Prefix(text) if is_plain(text) => ("PathPrefix", if text.is_empty() { "/" } else { text }.into()),
        Path::Prefix(text) => regex(text, "(/|$)"),
        Path::Starts(text) if is_plain(text) && text.ends_with('/') => ("PathPrefix", text.to_string()),
        Path::Starts(text) => regex(text, ""),
        Path::Regex(pattern) if pattern.len() <= 1024 => ("RegularExpression", pattern.to_string()),
        _ => return Err(format!("no match can ask for the path {path}")),
    };
    Ok(json!({"path": {"type": kind, "value": value}, "headers": headers}))
}

/// The prefix that a rewrite with a group replaces, and what it puts in its place.
pub fn replaced_prefix(path: &Path, uri: &Template) -> Result<(String, String), Obstacle> {
    let prefixes = || {
        let [Part::Text(new), Part::Group(number), Part::Query(_)] = &uri.0[..] else { return None };
        let Path::Regex(pattern) = path else { return None };
        let pattern = pattern.strip_prefix("(?i)^")?.trim_end_matches('$');
        let mut tails = TAILS.iter().filter(|(_, group)| group == number);
        let old = tails.find_map(|(tail, _)| pattern.strip_suffix(tail))?.replace(r"\.", ".").replace(r"\-", "-");
        let is_literal = |text: &str| is_plain(text) && !text.contains(['(', ')', '*', '+', '$']);
        (is_literal(&old) && is_literal(new) && new.starts_with('/')).then_some((old, new))
    };
    let (old, new) =
        prefixes().ok_or_else(|| format!("a filter can replace a prefix, and cannot rewrite{path} to {uri}"))?;
    let whole_segments = |text: &str| format!("/{}", text.trim_matches('/'));
    Ok((whole_segments(&old), whole_segments(new)))
}

/// Whether Gateway API allows this in an exact path or a prefix.
fn is_plain(path: &str) -> bool {
    let has_only_allowed = path.chars().all(|c| c.is_ascii_alphanumeric() || "-/._~!$&'()*+,;=:@%".contains(c));
    let has_dots = path.split('/').any(|segment| [".", ".."].contains(&segment));
    has_only_allowed && !has_dots && !path.contains("//") && path.len() <= 1024
}
