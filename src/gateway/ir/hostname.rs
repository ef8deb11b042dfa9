//! Gateway API's hostnames: exact names, and wildcards that cover one or more labels.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::ops::Deref;

/// Returns the narrower of two hostnames, or `None` if they have no host in common.
pub fn intersect<'a>(one: &'a str, other: &'a str) -> Option<&'a str> {
    if covers(one, other) { Some(other) } else { covers(other, one).then_some(one) }
}

pub fn covers(wide: &str, narrow: &str) -> bool {
    wide == narrow
        || wide.strip_prefix('*').is_some_and(|suffix| narrow.len() > suffix.len() && narrow.ends_with(suffix))
}

/// The hostnames that cover `host`, from itself through ever wider wildcards to the empty name, which stands for none.
pub fn covering(host: &str) -> impl Iterator<Item = Cow<'_, str>> {
    let wildcards = host.match_indices('.').map(|(dot, _)| format!("*{}", &host[dot..]).into());
    [host.into()].into_iter().chain(wildcards).chain(["".into()])
}

/// An order in which the names under a wildcard stand together.
pub fn by_suffix(one: &str, other: &str) -> Ordering {
    one.bytes().rev().cmp(other.bytes().rev())
}

/// Whether a list in the settings covers `name`. There, `*` alone covers every name.
pub fn is_listed(list: &[impl Deref<Target = str>], name: &str) -> bool {
    list.iter().any(|entry| covers(entry, name))
}

/// Whether `wide` covers `narrow` when a wildcard stands for exactly one label, as in certificates and Ingresses.
pub fn covers_by_one_label(wide: &str, narrow: &str) -> bool {
    covers(wide, narrow) && wide.matches('.').count() == narrow.matches('.').count()
}

/// The wildcard that a certificate would cover `host` with.
pub fn parent_wildcard(host: &str) -> Option<String> {
    host.split_once('.').map(|(_, parent)| format!("*.{parent}"))
}

/// A regular expression for any of `names`, which Go and PCRE read alike.
pub fn pattern<'a>(names: impl IntoIterator<Item = &'a Box<str>>) -> String {
    let one = |name: &str| match name.strip_prefix('*') {
        Some(suffix) => format!(".+{}", regex_syntax::escape(suffix)),
        None => regex_syntax::escape(name),
    };
    format!(r"^(?:{})\.?$", names.into_iter().map(|name| one(name)).collect::<Vec<_>>().join("|"))
}

/// Ranks hostnames that match the same request. Exact names rank highest, then longer wildcards, then no name at all.
pub fn specificity(name: Option<&str>) -> u8 {
    match name {
        None => 0,
        Some(wildcard) if wildcard.starts_with('*') => wildcard.len().min(254) as u8,
        Some(_) => u8::MAX,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wildcard_covers_any_depth_but_not_its_own_domain() {
        for (one, other, expected) in [
            ("a.com", "a.com", Some("a.com")),
            ("*.a.com", "x.y.a.com", Some("x.y.a.com")),
            ("*.a.com", "*.y.a.com", Some("*.y.a.com")),
            ("*.a.com", "a.com", None),
            ("*.a.com", "xa.com", None),
            ("*.x.a.com", "*.y.a.com", None),
        ] {
            assert_eq!((intersect(one, other), intersect(other, one)), (expected, expected), "{one} {other}");
        }
    }
}
