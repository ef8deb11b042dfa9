//! Formats each log record as one line of text or JSON, with the ids of its trace.

use std::fmt::{self, Write as _};

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::{Event, Subscriber};
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::registry::LookupSpan;

use crate::Cause;

/// How log records are written to standard error.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LogFormat {
    /// `time LEVEL message key=value`
    #[default]
    Human,
    /// One JSON object per line.
    Json,
}

/// Formats an error and its sources on one line, leaving out text that a wrapping error repeats.
pub fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    let mut line = String::new();
    for step in std::iter::successors(Some(error), |error| error.source()) {
        let text = step.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        if !line.contains(&text) {
            line += if line.is_empty() { "" } else { ": " };
            line += &text;
        }
    }
    line
}

/// Formats only the innermost source of an error. The errors that wrap a failed request add nothing useful.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}

#[derive(Default)]
struct Fields {
    message: String,
    others: Vec<(&'static str, Value)>,
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "message" => value.clone_into(&mut self.message),
            name => self.others.push((name, value.into())),
        }
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.others.push((field.name(), value.into()));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.others.push((field.name(), value.into()));
    }
}

impl LogFormat {
    fn line(self, time: &str, level: &str, fields: Fields) -> String {
        match self {
            Self::Json => {
                let head = [("time", time.into()), ("level", level.into()), ("message", fields.message.into())];
                let all = head.into_iter().chain(fields.others).map(|(name, value)| (name.to_owned(), value));
                Value::Object(all.collect::<Map<_, _>>()).to_string()
            }
            Self::Human => {
                // Control characters are replaced, so that text from a cluster cannot forge a log line.
                let mut line = format!("{time} {level:5} {}", fields.message.replace(char::is_control, " "));
                let is_word = |text: &str| text.chars().all(|c| c.is_ascii_graphic() && c != '"');
                for (name, value) in fields.others {
                    let _ = match value.as_str().filter(|text| is_word(text)) {
                        Some(word) => write!(line, " {name}={word}"),
                        None => write!(line, " {name}={value}"),
                    };
                }
                line
            }
        }
    }
}

impl<S, N> FormatEvent<S, N> for LogFormat
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, _: &FmtContext<'_, S, N>, mut writer: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        let mut fields = Fields::default();
        event.record(&mut fields);
        if let Some((trace, span)) = Cause::current().map(Cause::ids) {
            fields.others.extend([("trace_id", trace.to_string().into()), ("span_id", span.to_string().into())]);
        }
        let time = format!("{:.3}", jiff::Timestamp::now());
        writeln!(writer, "{}", self.line(&time, event.metadata().level().as_str(), fields))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fields() -> Fields {
        let others = vec![("key", "shop/cart".into()), ("error", "a\nb".into()), ("tries", 3.into())];
        Fields { message: "two\nlines".into(), others }
    }

    #[test]
    fn a_human_record_stays_on_one_line() {
        assert_eq!(
            LogFormat::Human.line("noon", "WARN", fields()),
            r#"noon WARN  two lines key=shop/cart error="a\nb" tries=3"#
        );
    }

    #[test]
    fn a_json_record_is_flat_and_keeps_numbers() {
        let record: Value = serde_json::from_str(&LogFormat::Json.line("noon", "WARN", fields())).unwrap();
        let expected = serde_json::json!({
            "time": "noon", "level": "WARN", "message": "two\nlines", "key": "shop/cart", "error": "a\nb", "tries": 3,
        });
        assert_eq!(record, expected);
    }
}
