//! Rewrites nginx's regular expressions, which are PCRE, in the syntax that RE2 and Rust share.

use crate::gateway::ir::{RequestPart, Test, canonical};

/// A regular expression whose look-aheads have become tests of their own.
pub struct Translated {
    pub pattern: String,
    pub look_aheads: Vec<Test>,
}

impl Translated {
    /// The tests that a request passes exactly if it matches.
    pub fn tests(self, on: RequestPart) -> Vec<Test> {
        [Test::new(on, self.pattern)].into_iter().chain(self.look_aheads).collect()
    }
}

/// An Ingress's path on a host whose paths are regular expressions.
pub fn of_path(path: &str) -> Result<Translated, String> {
    translate(&format!("(?i)^{path}"), &RequestPart::Path)
}

/// An error completes "the regular expression …".
pub fn translate(pcre: &str, on: &RequestPart) -> Result<Translated, String> {
    let (mut translator, mut rest) =
        (Translator { on, text: String::new(), groups: vec![Group::default()], look_aheads: Vec::new() }, pcre);
    while let Some(next) = rest.chars().next() {
        rest = &rest[translator.add(next, rest)?..];
    }
    let Translator { text, look_aheads, .. } = translator;
    for pattern in look_aheads.iter().map(|test| &test.pattern).chain([&text]) {
        regex_syntax::ast::parse::Parser::new()
            .parse(pattern)
            .map_err(|error| format!("cannot be read: {}", error.kind()))?;
    }
    Ok(Translated { pattern: text, look_aheads })
}

/// RE2's limit.
const MAX_REPEATS: u32 = 1000;
const LOOK_AHEAD: &str =
    "has a look-ahead that is repeated, is one of several choices, or follows text of no fixed length";

struct Translator<'a> {
    on: &'a RequestPart,
    text: String,
    /// The whole expression, and then each group that is open.
    groups: Vec<Group>,
    look_aheads: Vec<Test>,
}

#[derive(Default)]
struct Group {
    has_choices: bool,
    has_look_ahead: bool,
}

impl Translator<'_> {
    /// Translates what `rest` begins with, whose first character is `next`. Returns how many bytes that is.
    fn add(&mut self, next: char, rest: &str) -> Result<usize, String> {
        let after = &rest[next.len_utf8()..];
        if let Some(length) = quantifier(rest) {
            if quantifier(&rest[length..]).is_some() {
                return Err("has two quantifiers in a row".into());
            }
            let counts = rest[..length].split(|c: char| !c.is_ascii_digit()).filter(|count| !count.is_empty());
            if counts.into_iter().any(|count| count.parse().ok().is_none_or(|count: u32| count > MAX_REPEATS)) {
                return Err(format!("repeats something more than {MAX_REPEATS} times"));
            }
            self.text += &rest[..length];
            return Ok(length);
        }
        match next {
            '(' if after.starts_with("?!") || after.starts_with("?=") => return self.look_ahead(rest),
            '(' if after
                .strip_prefix('?')
                .and_then(|it| it.split([':', ')', '<']).next())
                .is_some_and(|flags| flags.contains('x')) =>
            {
                return Err("has the flag x".into());
            }
            '(' => {
                self.groups.push(Group::default());
                let name =
                    after.strip_prefix("?P<").or(after.strip_prefix("?<")).filter(|name| !name.starts_with(['=', '!']));
                let length = match name.and_then(|name| name.split_once('>')) {
                    Some((_, inside)) => rest.len() - inside.len(),
                    None => 1 + usize::from(after.starts_with('?')),
                };
                self.text += if name.is_some() { "(" } else { &rest[..length.min(2)] };
                return Ok(length);
            }
            ')' | '|' => {
                let group = if next == ')' {
                    self.groups.pop()
                } else {
                    self.groups.pop().inspect(|_| self.groups.push(Group { has_choices: true, has_look_ahead: false }))
                };
                if group.is_some_and(|it| it.has_look_ahead) && (next == '|' || quantifier(after).is_some()) {
                    return Err(LOOK_AHEAD.into());
                }
                self.text.push(next);
            }
            '[' => return Ok(self.class(rest)),
            '\\' => {
                match after.chars().next().ok_or("ends with a backslash")? {
                    'Z' => self.text.push('$'),
                    's' => self.add_class(r"\s"),
                    letter if letter.is_ascii_alphanumeric() => self.text.extend(['\\', letter]),
                    other => self.literal(other),
                }
                return Ok(1 + after.chars().next().map_or(0, char::len_utf8));
            }
            '.' | '^' | '$' => self.text.push(next),
            ':' | '-' | '=' | '!' | '<'
                if self.text.rsplit('(').next().is_some_and(|it| it.starts_with('?') && !it.contains([':', ')'])) =>
            {
                self.text.push(next)
            }
            _ => self.literal(next),
        }
        Ok(next.len_utf8())
    }

    /// A path is matched with its escapes in place.
    fn literal(&mut self, character: char) {
        let text = character.to_string();
        match canonical(&text) {
            escaped if escaped != text && *self.on == RequestPart::Path => self.text += &format!("(?:{escaped})"),
            _ => self.text += &regex_syntax::escape(&text),
        }
    }

    fn class(&mut self, rest: &str) -> usize {
        let (length, mut is_escaped, mut class) = (class_length(rest), false, String::new());
        for (position, character) in rest[..length].char_indices() {
            // Rust gives these a meaning within a class.
            let is_special = ['&', '~'].contains(&character)
                || character == '[' && position > 0 && !rest[position..].starts_with("[:");
            class.extend((is_special && !is_escaped).then_some('\\').into_iter().chain([character]));
            is_escaped = character == '\\' && !is_escaped;
        }
        self.add_class(&class);
        length
    }

    /// In a path, some of a class's characters stand as their escapes.
    fn add_class(&mut self, class: &str) {
        let regex =
            regex_lite::Regex::new(class).ok().filter(|_| *self.on == RequestPart::Path && !class.starts_with("[^"));
        let characters = (' '..='~').chain(class.chars().filter(|c| !c.is_ascii())).map(String::from);
        let members = characters.filter(|text| regex.as_ref().is_some_and(|regex| regex.is_match(text)));
        let escapes: String =
            members.map(|text| canonical(&text)).filter(|it| it.len() > 1).map(|it| format!("|{it}")).collect();
        self.text += &if escapes.is_empty() { class.into() } else { format!("(?:{class}{escapes})") };
    }

    /// `A(?!B)C` matches where `AC` does and `AB` does not, provided that `A` can end in only one place.
    fn look_ahead(&mut self, rest: &str) -> Result<usize, String> {
        let length = group_length(rest).ok_or("cannot be read: unclosed group")?;
        let close = ")".repeat(self.groups.len().saturating_sub(1));
        let before = regex_syntax::ParserBuilder::new()
            .unicode(false)
            .utf8(false)
            .build()
            .parse(&format!("{}{close}", self.text));
        let has_fixed_end = before.is_ok_and(|it| {
            let properties = it.properties();
            properties.minimum_len() == properties.maximum_len()
                && properties.look_set().contains(regex_syntax::hir::Look::Start)
        });
        let inside = &rest[3..length - 1];
        let is_nested = inside.contains("(?!") || inside.contains("(?=");
        if !has_fixed_end
            || is_nested
            || self.groups.iter().any(|it| it.has_choices)
            || quantifier(&rest[length..]).is_some()
        {
            return Err(LOOK_AHEAD.into());
        }
        let inside = translate(inside, self.on)?.pattern;
        let test = Test::new(self.on.clone(), format!("{}(?:{inside}){close}", self.text));
        self.look_aheads.push(if rest.starts_with("(?!") { test.negated() } else { test });
        self.groups.iter_mut().for_each(|group| group.has_look_ahead = true);
        // Later groups keep their numbers.
        self.text += &"()".repeat(regex_syntax::parse(&inside).map_or(0, |it| it.properties().explicit_captures_len()));
        Ok(length)
    }
}

/// The length of the quantifier that `text` begins with, with the `?` that makes it lazy.
fn quantifier(text: &str) -> Option<usize> {
    let is_count = |inside: &&str| {
        inside.starts_with(|c: char| c.is_ascii_digit()) && inside.chars().all(|c| c.is_ascii_digit() || c == ',')
    };
    let length = match text.chars().next()? {
        '*' | '+' | '?' => 1,
        '{' => text[1..].split_once('}').map(|(inside, _)| inside).filter(is_count)?.len() + 2,
        _ => return None,
    };
    Some(length + usize::from(text[length..].starts_with('?')))
}

/// The length of the class that `text` begins with, or of all of it if that is never closed.
fn class_length(text: &str) -> usize {
    let (bytes, mut position) = (text.as_bytes(), 1 + usize::from(text.starts_with("[^")));
    let first = position;
    while let Some(byte) = bytes.get(position) {
        position += match byte {
            b']' if position > first => return position + 1,
            b'\\' => 2,
            b'[' if bytes.get(position + 1) == Some(&b':') => text[position..].find(":]").map_or(1, |end| end + 2),
            _ => 1,
        };
    }
    text.len()
}

fn group_length(text: &str) -> Option<usize> {
    let (bytes, mut position, mut depth) = (text.as_bytes(), 0, 0);
    loop {
        match bytes.get(position)? {
            b'\\' => position += 1,
            b'[' => position += class_length(&text[position..]) - 1,
            b'(' => depth += 1,
            b')' if depth == 1 => return Some(position + 1),
            b')' => depth -= 1,
            _ => {}
        }
        position += 1;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn matches(path: &str, request: &str) -> bool {
        let passes = |test: &Test| regex_lite::Regex::new(&test.pattern).unwrap().is_match(request) != test.is_negated;
        of_path(path).unwrap().tests(RequestPart::Path).iter().all(passes)
    }

    #[test]
    fn a_path_matches_what_pcre_would() {
        let table = [
            ("/api(/|$)(.*)", "/API/x", "/apix"),
            ("/(?!admin)(.*)", "/shop", "/admin/x"),
            ("/((?!api/|(b|c)d).*)", "/api", "/cd"),
            ("/v1/(?=[a-z]+$).*", "/v1/abc", "/v1/ab1"),
            ("/users/{id}", "/users/%7Bid%7D", "/users/7"),
            ("/a{2}", "/aa", "/a"),
            (r"/(?<name>x|y)\/z\Z", "/y/z", "/y/zz"),
            ("/café?s", "/cafs", "/cafes"),
            ("/(?:a|b)[[&&]", "/a&", "/ab"),
        ];
        for (path, taken, left) in table {
            assert_eq!((matches(path, taken), matches(path, left)), (true, false), "{path}");
        }
    }

    #[test]
    fn what_cannot_be_matched_exactly_is_refused() {
        let paths =
            ["/.*(?!x)", "/((?!x).)*$", "/((?!x)a|b)", "/a|/(?!x)", r"/(a)\1", "/(?<!a)b", "/a++", "/**", "/(a", "/[a"];
        assert_eq!(Vec::from_iter(paths.into_iter().filter(|path| of_path(path).is_ok())), [""; 0]);
    }

    proptest! {
        #[test]
        fn no_text_makes_it_panic(path in r"([()\[\]{}\\|*?^<>:!=,1aé]|\(\?!|\(\?<|\[:){0,12}") {
            _ = of_path(&path);
        }
    }
}
