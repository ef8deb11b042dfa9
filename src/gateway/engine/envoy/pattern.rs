//! Regular expressions in RE2's syntax. Envoy matches one against a whole value, which it does not decode first.

use std::fmt::Write;

use regex_syntax::hir::{Class, Hir, HirKind, Look};
use regex_syntax::{ParserBuilder, escape};

const MAX_CHOICES: usize = 256;
/// One or more of whatever some backend takes for a slash, each after any parameters of the segment before it.
const SLASHES: &str = "(?:(?:;[^/]*)?(?:/|%2[Ff]|%5[Cc]))+";
/// Matches a part of a path that some backend would take for another.
pub const AMBIGUOUS: &str = "//|%2[Ff]|%5[Cc]|;|%3[Bb]";
/// Matches a host that has two ports, or still ends with a dot once Envoy has removed one. A backend may take it for another.
pub const MALFORMED_HOST: &str = r".*\.(?::.*)?|[^\[]*:.*:.*";
/// Matches a path with `.` or `..` between any characters that some backend takes for the edge of a segment. Envoy has
/// resolved those between plain slashes already.
pub const DOT_SEGMENT: &str = r".*(?:/|%2[Ff]|%5[Cc])\.\.?(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?";
/// What may follow a whole path, and a prefix of whole segments, in the eyes of some backend.
pub const LENIENT_END: &str = "(?:(?:;|%3[Bb]).*)?";
pub const LENIENT_REST: &str = "(?:(?:/|%2[Ff]|%5[Cc]|;|%3[Bb]).*)?";

/// Matches the values that hold a match of `pattern`, which is what a route's regular expression means.
pub fn anywhere(pattern: &str) -> String {
    format!(".*(?:{pattern}).*")
}

/// Matches every spelling of a path that means the same: an escape in either case, but not a reserved character in
/// place of its escape.
pub fn path(path: &str) -> String {
    let each = bytes_of(path).map(|(byte, is_escaped)| match b":/?#[]@!$&'()*+,;=%".contains(&byte) {
        true if is_escaped => escaped(byte),
        true => raw(byte),
        false => either(byte),
    });
    each.collect()
}

/// Matches every spelling of a path that some backend might take for the same.
pub fn lenient_path(path: &str) -> String {
    bytes_of(path).map(|(byte, _)| if byte == b'/' { SLASHES.into() } else { either(byte) }).collect()
}

/// Matches every spelling of `text` as a value in a query.
pub fn query_text(text: &str) -> String {
    text.bytes().map(|byte| query_class(&[byte])).collect()
}

/// Matches the values in a query that hold a match of `pattern` once they are decoded. `None` if the pattern has a
/// class of characters beyond ASCII, which cannot be matched byte by byte.
pub fn query_regex(pattern: &str) -> Option<String> {
    let parsed = ParserBuilder::new().octal(true).unicode(false).utf8(false).build().parse(pattern).ok()?;
    Some(format!("(?:%..|[^%])*{}.*", in_query(&parsed)?))
}

fn in_query(hir: &Hir) -> Option<String> {
    let all = |parts: &[Hir]| parts.iter().map(in_query).collect::<Option<Vec<_>>>();
    Some(match hir.kind() {
        HirKind::Empty => String::new(),
        HirKind::Literal(literal) => literal.0.iter().map(|byte| query_class(&[*byte])).collect(),
        HirKind::Class(Class::Bytes(bytes)) => {
            query_class(&Vec::from_iter(bytes.iter().flat_map(|range| range.start()..=range.end())))
        }
        // The parser makes such a class of a choice between single characters. Only `(?u)` can give a large one.
        HirKind::Class(Class::Unicode(class)) => {
            let characters = class.iter().flat_map(|range| range.start()..=range.end()).take(MAX_CHOICES + 1);
            let choices: Vec<_> = characters.map(|it| query_text(&it.to_string())).collect();
            (choices.len() <= MAX_CHOICES).then(|| format!("(?:{})", choices.join("|")))?
        }
        HirKind::Look(Look::Start | Look::StartLF) => "^".into(),
        HirKind::Look(Look::End | Look::EndLF) => "$".into(),
        HirKind::Look(_) => return None,
        HirKind::Repetition(repeated) => {
            let max = repeated.max.map(|max| max.to_string()).unwrap_or_default();
            format!("(?:{}){{{},{max}}}", in_query(&repeated.sub)?, repeated.min)
        }
        HirKind::Capture(group) => in_query(&group.sub)?,
        HirKind::Concat(parts) => all(parts)?.concat(),
        HirKind::Alternation(parts) => format!("(?:{})", all(parts)?.join("|")),
    })
}

/// Matches any one of these sorted bytes, as a query may spell it.
fn query_class(bytes: &[u8]) -> String {
    let plain = bytes.iter().filter_map(|byte| match byte {
        b' ' => Some(raw(b'+')),
        b'%' | b'+' => None,
        _ => byte.is_ascii_graphic().then(|| raw(*byte)),
    });
    let mut choices =
        Vec::from_iter(Some(plain.collect::<String>()).filter(|it| !it.is_empty()).map(|it| format!("[{it}]")));
    for same_first_digit in bytes.chunk_by(|one, next| one >> 4 == next >> 4) {
        let mut digits = String::new();
        same_first_digit.iter().for_each(|byte| _ = write!(digits, "{:X}", byte & 0xF));
        choices.push(format!("(?i:%{:X}[{digits}])", same_first_digit[0] >> 4));
    }
    format!("(?:{})", choices.join("|"))
}

/// The bytes of a path, each with whether it was written as an escape.
fn bytes_of(path: &str) -> impl Iterator<Item = (u8, bool)> {
    let mut rest = path.as_bytes();
    std::iter::from_fn(move || {
        let (first, tail) = rest.split_first()?;
        let digits = tail.get(..2).filter(|digits| *first == b'%' && digits.iter().all(u8::is_ascii_hexdigit));
        let byte = digits.and_then(|digits| u8::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok());
        rest = if byte.is_some() { &tail[2..] } else { tail };
        Some((byte.unwrap_or(*first), byte.is_some()))
    })
}

/// Envoy has decoded letters, digits and `-._~` before it matches a path, and has escaped all that is not ASCII.
fn either(byte: u8) -> String {
    match byte {
        _ if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) => raw(byte),
        _ if byte.is_ascii_graphic() => format!("(?:{}|{})", raw(byte), escaped(byte)),
        _ => escaped(byte),
    }
}

fn raw(byte: u8) -> String {
    escape(char::from(byte).encode_utf8(&mut [0; 4]))
}

fn escaped(byte: u8) -> String {
    format!("(?i:%{byte:02X})")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, value: &str) -> bool {
        regex_lite::Regex::new(&format!("^(?:{pattern})$")).unwrap().is_match(value)
    }

    #[test]
    fn a_query_is_matched_as_it_is_once_decoded() {
        for (pattern, value, expected) in [
            ("^a b$", "a+b", true),
            ("^a b$", "%61%20b", true),
            (r"^a\+b$", "a+b", false),
            (r"^a\+b$", "a%2bb", true),
            ("2", "%20", false),
            ("2", "x%32", true),
            ("^.{3}$", "a%2Fb", true),
            ("^[^/]+$", "a%2Fb", false),
            ("^caf(é|e)$", "caf%C3%A9", true),
        ] {
            assert_eq!(matches(&query_regex(pattern).unwrap(), value), expected, "{pattern} {value}");
        }
        assert_eq!(query_regex("[é-ü]"), None);
    }

    #[test]
    fn only_a_lenient_path_takes_an_escape_for_a_reserved_character() {
        assert!(matches(&path("/%61%3ab"), "/a%3Ab") && !matches(&path("/a%3ab"), "/a:b"));
        assert!(matches(&lenient_path("/a%3ab"), "/%2fa:b"));
    }
}
