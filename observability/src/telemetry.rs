//! Sets up a process's telemetry, and flushes it at exit.

use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use opentelemetry_sdk::trace::SdkTracerProvider;
use tracing::Level;
use tracing_subscriber::filter::{Targets, filter_fn};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::{Layer, fmt};

use crate::{Error, Health, LogFormat, export, server};

/// The longest that a dead collector can delay an exit.
const FLUSH_LIMIT: Duration = Duration::from_secs(1);

/// The telemetry settings. Tracing is configured by the standard `OTEL_*` variables, and is off without an endpoint.
#[derive(Clone, Debug)]
pub struct Options {
    service: &'static str,
    version: &'static str,
    /// The form of log records.
    pub log_format: LogFormat,
    /// The least severe level that is logged. Libraries log only warnings and errors.
    pub log_level: Level,
    /// Where to serve `/healthz` and `/readyz`.
    pub probe_address: Option<SocketAddr>,
    /// Where to serve `/metrics`. It may equal the probe address.
    pub metrics_address: Option<SocketAddr>,
}

impl Options {
    /// The defaults: human-readable logs at the info level, and no ports.
    pub fn new(service: &'static str, version: &'static str) -> Self {
        let (probe_address, metrics_address) = (None, None);
        Self { service, version, log_format: LogFormat::Human, log_level: Level::INFO, probe_address, metrics_address }
    }
}

/// Running telemetry. Dropping it flushes the spans that are still queued.
#[must_use = "spans are no longer exported once this is dropped"]
pub struct Telemetry {
    traces: Option<SdkTracerProvider>,
}

impl Telemetry {
    /// Installs logging and tracing for the process, and serves `health` and the metrics.
    ///
    /// Call it before entering an async runtime.
    pub fn start(options: &Options, health: &Health) -> Result<Self, Error> {
        // This sets the provider for every TLS client in the process. An error means that one is already installed,
        // which is fine.
        #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds in a fraction of the time")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().map_err(Error::Thread)?;
        let handle = runtime.handle().clone();
        std::thread::Builder::new()
            .name("telemetry".into())
            .spawn(move || runtime.block_on(std::future::pending::<()>()))
            .map_err(Error::Thread)?;

        let (traces, tracer) = export::start(options.service, options.version, &handle)?.unzip();
        let spans = tracer.map(|tracer| {
            let layer = tracing_opentelemetry::layer().with_tracer(tracer);
            let minimal =
                layer.with_location(false).with_threads(false).with_tracked_inactivity(false).with_target(false);
            minimal.with_filter(filter_fn(|metadata| {
                metadata.target().starts_with("troupe") && (metadata.is_span() || *metadata.level() <= Level::WARN)
            }))
        });
        // kube's logs are off: they contain whole response bodies, which may hold a Secret, and errors that callers
        // report better.
        let levels = Targets::new()
            .with_default(options.log_level.min(Level::WARN))
            .with_target("kube_client", tracing::level_filters::LevelFilter::OFF)
            .with_target("troupe", options.log_level)
            .with_target(options.service, options.log_level);
        let logs = fmt::layer().event_format(options.log_format).with_writer(io::stderr);
        let logs = logs.with_filter(filter_fn(move |metadata| {
            metadata.is_event() && levels.would_enable(metadata.target(), metadata.level())
        }));
        tracing::subscriber::set_global_default(tracing_subscriber::registry().with(spans).with(logs))
            .map_err(|_| Error::AlreadyStarted)?;
        crate::otlp::warn_of_unknown_values();
        std::panic::set_hook(Box::new(|panic| {
            let at = panic.location().map(ToString::to_string);
            tracing::error!(at, "panic: {}", panic.payload_as_str().unwrap_or("no message"));
        }));

        let (probes, metrics) = (server::probes(health), server::metrics());
        match (options.probe_address, options.metrics_address) {
            (Some(both), Some(same)) if both == same => server::serve("probes", both, probes.merge(metrics), &handle)?,
            (probe_address, metrics_address) => {
                probe_address.map(|address| server::serve("probes", address, probes, &handle)).transpose()?;
                metrics_address.map(|address| server::serve("metrics", address, metrics, &handle)).transpose()?;
            }
        }
        Ok(Self { traces })
    }
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(traces) = &self.traces {
            // Spans that are not flushed in time are dropped, so that a dead collector cannot keep the pod from
            // stopping.
            let _ = traces.shutdown_with_timeout(FLUSH_LIMIT);
        }
    }
}
