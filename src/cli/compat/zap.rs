//! The flags and level names of zap, the logger that controller-runtime uses.

use clap::Args;
use clap::builder::PossibleValuesParser;
use tracing::Level;
use troupe_observability::{LogFormat, Options};

use super::go_flags::boolean;

#[derive(Args)]
pub struct Zap {
    /// Logs for people, and not as JSON
    #[arg(long, require_equals = true, value_parser = boolean, value_name = "BOOL")]
    zap_devel: Option<bool>,
    /// The form of log records
    #[arg(long, value_name = "FORMAT", value_parser = PossibleValuesParser::new(["json", "console"]), ignore_case = true)]
    zap_encoder: Option<String>,
    /// The least severe level to log; any number is debug
    #[arg(long, value_name = "LEVEL", value_parser = level, default_value = "info")]
    zap_log_level: Level,
    /// Has no effect
    #[arg(long, value_name = "LEVEL")]
    zap_stacktrace_level: Option<String>,
    /// Has no effect
    #[arg(long, value_name = "FORMAT")]
    zap_time_encoding: Option<String>,
}

fn level(text: &str) -> Result<Level, String> {
    if text.parse::<u8>().is_ok_and(|verbosity| verbosity > 0) { Ok(Level::DEBUG) } else { log_level(text) }
}

impl Zap {
    pub fn apply(&self, telemetry: &mut Options) {
        let is_json =
            self.zap_encoder.as_ref().map_or(self.zap_devel == Some(false), |name| name.eq_ignore_ascii_case("json"));
        telemetry.log_format = if is_json { LogFormat::Json } else { LogFormat::Human };
        telemetry.log_level = self.zap_log_level;
    }
}

/// Parses one of zap's level names.
pub fn log_level(name: &str) -> Result<Level, String> {
    match &*name.to_ascii_lowercase() {
        "debug" => Ok(Level::DEBUG),
        "info" | "" => Ok(Level::INFO),
        "warn" | "warning" => Ok(Level::WARN),
        "error" | "dpanic" | "panic" | "fatal" => Ok(Level::ERROR),
        _ => Err(format!("expected debug, info, warn or error, and not {name:?}")),
    }
}
