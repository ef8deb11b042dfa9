//! The other spellings of a guarded path. APISIX decodes a path and merges its slashes, but a backend may also drop a
//! segment's `;parameters`, or take `\` for a slash.

use std::collections::BTreeSet;

use serde_json::json;

use super::matching::{Uris, is_plain};
use crate::gateway::ir::{Path, decoded};

/// The most segments that are told apart. Past them, any `;` or `\` counts, so that the route stays small.
const MOST_SEGMENTS: usize = 32;

/// What matches the other spellings of `path`, ahead of any shorter prefix that would take them.
pub fn of(path: &Path) -> Vec<Uris> {
    match path {
        Path::Exact(path) => vec![of_text(&decoded(path))],
        Path::Prefix(start) | Path::Starts(start) if start.len() > 1 => vec![of_text(&decoded(start))],
        Path::Uris(uris) => uris.iter().flat_map(|uri| of(&Path::of_uri(uri))).collect(),
        // A regular expression cannot be widened to other spellings, so any other path with `;` or `\` counts.
        Path::Regex(own) => {
            let tests = vec![json!(["uri", "~~", r"[;\\]"]), json!(["uri", "!", "~~", own])];
            vec![Uris { keys: vec!["/*".into()], tests }]
        }
        Path::Prefix(_) | Path::Starts(_) | Path::Method(_) | Path::Fallback => Vec::new(),
    }
}

/// Another spelling, such as `/api;x/keys` for `/api/keys`, has `;` or `\` after some whole segments of the path, and
/// still has the last one. One pattern for all of it would be more exact, but a client could make PCRE backtrack in it.
fn of_text(path: &str) -> Uris {
    let mut edges = path.match_indices('/').map(|(at, _)| at).chain([path.len()]);
    let starts = Vec::from_iter(edges.by_ref().take(MOST_SEGMENTS).map(|at| &path[..at]));
    let plain = starts.iter().filter(|start| start.chars().all(is_plain));
    let keys = plain.flat_map(|start| {
        [(!start.is_empty()).then(|| format!("{start}*")), (start.len() < path.len()).then(|| format!("{start}/*"))]
    });
    let choices = Vec::from_iter(starts.iter().map(|start| regex_syntax::escape(start))).join("|");
    let rest = if edges.next().is_some() { r"[^;\\]*" } else { "" };
    let last = path
        .rsplit('/')
        .find(|segment| !segment.is_empty())
        .map(|last| format!(r"[/\\]{}", regex_syntax::escape(last)));
    let patterns = [format!(r"^(?:{choices}{rest})/?[;\\]")].into_iter().chain(last);
    let tests = patterns.map(|pattern| json!(["uri", "~~", pattern])).collect();
    Uris { keys: BTreeSet::from_iter(keys.flatten()).into_iter().collect(), tests }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(guarded: &str, request: &str) -> bool {
        let Uris { keys, tests } = of_text(guarded);
        keys.iter().any(|key| request.starts_with(key.trim_end_matches('*')))
            && tests.iter().all(|test| regex_lite::Regex::new(test[2].as_str().unwrap()).unwrap().is_match(request))
    }

    #[test]
    fn only_what_a_backend_could_take_for_the_path_is_refused() {
        let spellings = ["/api/;/keys", "/api;a=b/keys", "/;/api/keys", r"/api\keys", r"/api/keys\x", "/api/keys;a"];
        assert_eq!(spellings.map(|request| is_refused("/api/keys", request)), [true; 6]);
        let others = ["/api/keys", "/api/keys/x;a", "/;jsessionid=1", "/api;a/users", "/shop/keys;a", "/apix;/keys"];
        assert_eq!(others.map(|request| is_refused("/api/keys", request)), [false; 6]);
        assert!(!is_refused("/session", "/;jsessionid=1"));
    }

    #[test]
    fn the_keys_are_as_long_as_those_of_any_route_for_a_part_of_the_path() {
        assert_eq!(of_text("/api/keys").keys, ["/*", "/api*", "/api/*", "/api/keys*"]);
        assert_eq!(of_text("/a/c++/d").keys, ["/*", "/a*", "/a/*"]);
    }

    #[test]
    fn a_deep_path_is_guarded_to_its_end_by_a_small_route() {
        let deep = "/a".repeat(1000);
        assert!(is_refused(&deep, &format!("{deep};x")) && !is_refused(&deep, &deep));
        assert!(of_text(&deep).keys.len() < 2 * MOST_SEGMENTS);
    }
}
