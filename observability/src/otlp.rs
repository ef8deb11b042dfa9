//! Connects to the collector that the `OTEL_EXPORTER_OTLP_*` variables name.

use std::time::Duration;

use opentelemetry_otlp::tonic_types::transport::{self, ClientTlsConfig};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig, WithTonicConfig};
use tokio::runtime::Handle;

type Failure = Box<dyn std::error::Error + Send + Sync>;

/// The specification's default, in milliseconds.
const TIMEOUT: u64 = 10_000;

/// The specification takes an empty variable to be unset.
pub(crate) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn option(suffix: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{suffix}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{suffix}")))
}

/// The collector's URL, unless tracing is off.
pub(crate) fn endpoint() -> Option<String> {
    let disabled = variable("OTEL_SDK_DISABLED").is_some_and(|value| value.eq_ignore_ascii_case("true"))
        || variable("OTEL_TRACES_EXPORTER").is_some_and(|all| !lists_otlp(&all));
    option("ENDPOINT").filter(|_| !disabled)
}

fn lists_otlp(exporters: &str) -> bool {
    exporters.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp"))
}

/// Logs each value that is ignored. The specification asks for that in place of an error.
pub(crate) fn warn_of_unknown_values() {
    let exporter = variable("OTEL_TRACES_EXPORTER").filter(|all| !lists_otlp(all) && !all.eq_ignore_ascii_case("none"));
    if let Some(exporter) = exporter {
        tracing::warn!("tracing is off, because OTEL_TRACES_EXPORTER is {exporter:?} and the only exporter is otlp");
    }
    for (suffix, known) in [("PROTOCOL", ["http/protobuf", "grpc"]), ("COMPRESSION", ["none", "gzip"])] {
        if let Some(value) = option(suffix).filter(|value| !known.contains(&&*value.to_lowercase())) {
            let [default, other] = known;
            tracing::warn!("OTEL_EXPORTER_OTLP_{suffix} is {value:?}, and not {default} or {other}; using {default}");
        }
    }
}

/// The PEM files for TLS.
struct Tls {
    /// The CAs to trust in place of the system's.
    authority: Option<Vec<u8>>,
    /// A client's certificate and its key.
    identity: Option<[Vec<u8>; 2]>,
}

impl Tls {
    fn read() -> Result<Self, Failure> {
        let file = |suffix| {
            let read = |path| std::fs::read(&path).map_err(|error| format!("cannot read {path}: {error}"));
            option(suffix).map(read).transpose()
        };
        let identity = match (file("CLIENT_CERTIFICATE")?, file("CLIENT_KEY")?) {
            (Some(certificate), Some(key)) => Some([certificate, key]),
            (None, None) => None,
            _ => return Err("set both of OTEL_EXPORTER_OTLP_CLIENT_CERTIFICATE and _CLIENT_KEY, or neither".into()),
        };
        Ok(Self { authority: file("CERTIFICATE")?, identity })
    }

    fn for_grpc(self) -> ClientTlsConfig {
        let config = match self.authority {
            Some(pem) => ClientTlsConfig::new().ca_certificate(transport::Certificate::from_pem(pem)),
            None => ClientTlsConfig::new().with_native_roots(),
        };
        match self.identity {
            Some([certificate, key]) => config.identity(transport::Identity::from_pem(certificate, key)),
            None => config,
        }
    }

    fn http_client(self) -> reqwest::Result<reqwest::blocking::Client> {
        let timeout = option("TIMEOUT").and_then(|millis| millis.parse().ok()).unwrap_or(TIMEOUT);
        let mut client = reqwest::blocking::Client::builder().timeout(Duration::from_millis(timeout));
        if let Some(pem) = self.authority {
            client = client.tls_certs_only(reqwest::Certificate::from_pem_bundle(&pem)?);
        }
        if let Some(identity) = self.identity {
            client = client.identity(reqwest::Identity::from_pem(&identity.join(&b'\n'))?);
        }
        client.build()
    }
}

pub(crate) fn exporter(endpoint: &str, runtime: &Handle) -> Result<SpanExporter, Failure> {
    let (builder, tls) = (SpanExporter::builder(), Tls::read()?);
    if !option("PROTOCOL").is_some_and(|protocol| protocol.eq_ignore_ascii_case("grpc")) {
        let http = builder.with_http().with_protocol(Protocol::HttpBinary);
        return Ok(http.with_http_client(tls.http_client()?).build()?);
    }
    let _spawn_connection_here = runtime.enter();
    let grpc = builder.with_tonic();
    Ok(if endpoint.starts_with("https://") { grpc.with_tls_config(tls.for_grpc()) } else { grpc }.build()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exporters_name_has_no_case() {
        assert_eq!(["console, OTLP", "NONE", "console"].map(lists_otlp), [true, false, false]);
    }
}
