//! Durations in Go's grammar, such as `1m30s`.

use std::time::Duration;

/// Parses a duration that may be negative. kube's parser alone would take a unit with no number.
pub fn parse_signed_duration(text: &str) -> Option<kube::core::Duration> {
    text.parse().ok().filter(|_| text.contains(|c: char| c.is_ascii_digit()))
}

pub fn parse_duration(text: &str) -> Option<Duration> {
    parse_signed_duration(text).filter(|duration| !duration.is_negative()).map(Duration::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_have_gos_grammar() {
        let seconds = |text| parse_signed_duration(text).map(|parsed| Duration::from(parsed).as_secs_f64());
        assert_eq!(["0", "1.5h", "1m30s", ".5s"].map(seconds), [0.0, 5400.0, 90.0, 0.5].map(Some));
        assert_eq!(["", "-", "30", "1d", "99999999999999999999h"].map(seconds), [None; 5]);
    }
}
