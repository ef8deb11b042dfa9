//! Checks regular expressions that are written for PCRE.

/// Finds the mistakes that PCRE is sure to refuse. A proxy may take such a pattern and then never match it.
///
/// PCRE has syntax that Rust's parser lacks, so any other error of that parser is ignored.
pub fn check_pcre(pattern: &str) -> Result<(), String> {
    use regex_syntax::ast::ErrorKind::*;
    let Err(error) = regex_syntax::ast::parse::Parser::new().parse(pattern) else { return Ok(()) };
    let is_certain = match error.kind() {
        GroupUnclosed | GroupUnopened | ClassRangeInvalid | RepetitionCountInvalid => true,
        ClassUnclosed => pattern.rfind('[') > pattern.rfind(']'),
        RepetitionMissing => pattern.starts_with(['*', '+', '?']),
        EscapeUnexpectedEof => pattern.ends_with('\\'),
        _ => false,
    };
    if is_certain { Err(format!("has an invalid regular expression, {pattern:?}: {}", error.kind())) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_patterns_that_pcre_refuses_too_are_refused() {
        for pattern in ["^(?!/admin).*", r"(a)\1", r"\h+", "(?>a)", "[^[]+", "a{,", r"\Q(\E"] {
            assert_eq!(check_pcre(pattern), Ok(()));
        }
        for pattern in ["(a", "a)", "[a", "*a", "[z-a]", "a\\"] {
            assert!(check_pcre(pattern).is_err(), "{pattern}");
        }
    }
}
