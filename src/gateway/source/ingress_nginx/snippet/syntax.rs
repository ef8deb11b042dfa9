//! Reads nginx's language into directives.

use std::iter::Peekable;
use std::str::Chars;

const MAX_DEPTH: usize = 8;

pub struct Directive {
    /// Its name, and then its arguments.
    pub words: Vec<String>,
    pub block: Option<Vec<Directive>>,
}

/// An error completes a sentence about the snippet.
pub fn parse(text: &str) -> Result<Vec<Directive>, String> {
    block(&mut text.chars().peekable(), 0)
}

fn block(characters: &mut Peekable<Chars<'_>>, depth: usize) -> Result<Vec<Directive>, String> {
    let (mut directives, mut words) = (Vec::new(), Vec::<String>::new());
    loop {
        let block = match characters.next() {
            None | Some('}') if !words.is_empty() => return Err(format!("lacks a semicolon after {}", words[0])),
            None if depth == 0 => return Ok(directives),
            Some('}') if depth > 0 => return Ok(directives),
            None | Some('}') => return Err("has a brace that no other matches".into()),
            Some(';' | '{') if words.is_empty() => return Err("has a semicolon or a brace with no directive".into()),
            Some('{') if depth == MAX_DEPTH => return Err("has too many blocks within one another".into()),
            Some('{') => Some(block(characters, depth + 1)?),
            Some(';') => None,
            Some(first) => {
                match first {
                    '#' => _ = characters.find(|character| *character == '\n'),
                    _ if first.is_whitespace() => {}
                    _ => words.push(word(first, characters)?),
                }
                continue;
            }
        };
        directives.push(Directive { words: std::mem::take(&mut words), block });
    }
}

fn word(first: char, characters: &mut Peekable<Chars<'_>>) -> Result<String, String> {
    let (quote, mut text) = (['"', '\''].contains(&first).then_some(first), String::new());
    let mut next = if quote.is_some() { characters.next() } else { Some(first) };
    loop {
        match next {
            None if quote.is_some() => return Err("has a quote that is never closed".into()),
            None => return Ok(text),
            Some(_) if next == quote => return Ok(text),
            Some('\\') => match characters.next() {
                Some(itself @ ('"' | '\'' | '\\')) => text.push(itself),
                Some('n') => text.push('\n'),
                Some('r') => text.push('\r'),
                Some('t') => text.push('\t'),
                other => text.extend(['\\'].into_iter().chain(other)),
            },
            Some(character) => text.push(character),
        }
        let ends_word = |c: char| c.is_whitespace() || c == ';' || c == '{' && !text.ends_with('$');
        next = characters.next_if(|character| quote.is_some() || !ends_word(*character));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(directives: &[Directive]) -> String {
        let each = directives
            .iter()
            .map(|it| format!("{}[{}]", it.words.join("|"), it.block.as_deref().map(shown).unwrap_or_default()));
        each.collect()
    }

    #[test]
    fn quotes_comments_and_braces_are_read_as_nginx_reads_them() {
        let text = "# a; b\r\nset $a \"x; \\\"y\\\"\";\r\nif ($b ~ '^a{2}\\.') { return 301 ${c}#d; } # end";
        assert_eq!(shown(&parse(text).unwrap()), r#"set|$a|x; "y"[]if|($b|~|^a{2}\.|)[return|301|${c}#d[]]"#);
    }

    #[test]
    fn a_snippet_cannot_leave_its_block() {
        for text in ["} location / {", "deny all", "a { b;", "a \"b;", &"a {".repeat(100_000)] {
            assert!(parse(text).is_err(), "{text:.20}");
        }
    }
}
