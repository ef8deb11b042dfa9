//! Sends spans to an OTLP collector, and counts those that are dropped or fail to export.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::{Duration, Instant};

use opentelemetry::trace::TracerProvider as _;
use opentelemetry::{Context, KeyValue};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::resource::EnvResourceDetector;
use opentelemetry_sdk::trace::{
    BatchConfigBuilder, BatchSpanProcessor, SdkTracer, SdkTracerProvider, Span, SpanData, SpanExporter, SpanProcessor,
};
use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::metrics::{self, Counter, Family};
use crate::otlp::{self, variable};
use crate::sampling::{Budget, Interest};

static SPANS: LazyLock<Family<1, Counter>> =
    LazyLock::new(|| Family::counters("spans", "Finished spans, by what became of them", ["result"]));
static UNSAMPLED: LazyLock<Counter> = LazyLock::new(|| {
    metrics::register("traces_skipped", "Changes that the default sampler left untraced", Counter::default())
});
static ROOT_TRACER: OnceLock<RootTracer> = OnceLock::new();

struct RootTracer {
    tracer: SdkTracer,
    /// The default sampler, or `None` when `OTEL_TRACES_SAMPLER` leaves the decision to the SDK.
    budget: Option<Mutex<Budget>>,
}

pub(crate) fn tracer_for(interest: Interest) -> Option<&'static SdkTracer> {
    let root = ROOT_TRACER.get()?;
    if root.budget.as_ref().is_some_and(|budget| !budget.lock().spend(interest, Instant::now())) {
        UNSAMPLED.inc();
        return None;
    }
    Some(&root.tracer)
}

/// Starts the exporter that the `OTEL_*` variables ask for, if they ask for one.
pub(crate) fn start(
    service: &'static str,
    version: &'static str,
    runtime: &Handle,
) -> Result<Option<(SdkTracerProvider, SdkTracer)>, crate::Error> {
    let Some(endpoint) = otlp::endpoint() else { return Ok(None) };
    let inner = otlp::exporter(&endpoint, runtime).map_err(crate::Error::Tracing)?;

    let backlog = Arc::new(AtomicUsize::new(0));
    let exporter = CountingExporter { inner, runtime: runtime.clone(), backlog: backlog.clone() };
    let capacity = variable("OTEL_BSP_MAX_QUEUE_SIZE").and_then(|size| size.parse().ok()).unwrap_or(2048);
    let batches = BatchConfigBuilder::default().with_max_queue_size(capacity).build();
    let inner = BatchSpanProcessor::builder(exporter).with_batch_config(batches).build();

    let provider = SdkTracerProvider::builder()
        .with_resource(resource(service, version))
        .with_span_processor(BoundedProcessor { inner, backlog, capacity })
        .build();
    let tracer = provider.tracer(service);
    let budget = variable("OTEL_TRACES_SAMPLER").is_none().then(|| Mutex::new(Budget::new(Instant::now())));
    ROOT_TRACER.get_or_init(|| RootTracer { tracer: tracer.clone(), budget });
    Ok(Some((provider, tracer)))
}

/// The `defaults` that the user's attributes lack.
fn missing(defaults: Vec<KeyValue>, given: &Resource) -> impl Iterator<Item = KeyValue> {
    defaults.into_iter().filter(|default| given.get(&default.key).is_none())
}

fn resource(service: &'static str, version: &'static str) -> Resource {
    let mut defaults = vec![KeyValue::new("service.version", version)];
    defaults.extend(variable("OTEL_SERVICE_NAME").is_none().then(|| KeyValue::new("service.name", service)));
    // A pod's name tells the replicas apart.
    defaults.extend(variable("HOSTNAME").map(|pod| KeyValue::new("service.instance.id", pod)));
    let given = Resource::builder_empty().with_detector(Box::new(EnvResourceDetector::new())).build();
    Resource::builder().with_attributes(missing(defaults, &given)).build()
}

/// Drops and counts spans when the queue is full, because the SDK would drop them silently.
#[derive(Debug)]
struct BoundedProcessor {
    inner: BatchSpanProcessor,
    backlog: Arc<AtomicUsize>,
    capacity: usize,
}

impl SpanProcessor for BoundedProcessor {
    fn on_start(&self, _: &mut Span, _: &Context) {}

    fn on_end(&self, span: SpanData) {
        match self.backlog.fetch_update(Relaxed, Relaxed, |queued| (queued < self.capacity).then_some(queued + 1)) {
            Ok(_) => self.inner.on_end(span),
            Err(_) => _ = SPANS.with(["dropped"]).inc(),
        }
    }

    fn force_flush(&self) -> OTelSdkResult {
        self.inner.force_flush()
    }

    fn shutdown_with_timeout(&self, timeout: Duration) -> OTelSdkResult {
        self.inner.shutdown_with_timeout(timeout)
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

/// Turns `reconcile` into `reconcile HTTPRoute`. It is done at export, so that the actors' thread formats no name.
fn name_by_kind(span: &mut SpanData) {
    if let Some(kind) = span.attributes.iter().find(|attribute| attribute.key.as_str() == "kind") {
        span.name = format!("{} {}", span.name, kind.value).into();
    }
}

/// Counts the spans that are exported or fail, and tells `BoundedProcessor` when they leave the queue.
#[derive(Debug)]
struct CountingExporter {
    inner: opentelemetry_otlp::SpanExporter,
    runtime: Handle,
    backlog: Arc<AtomicUsize>,
}

impl SpanExporter for CountingExporter {
    async fn export(&self, mut batch: Vec<SpanData>) -> OTelSdkResult {
        batch.iter_mut().for_each(name_by_kind);
        let spans = batch.len();
        self.backlog.fetch_sub(spans, Relaxed);
        // The batch thread has no runtime of its own, and gRPC needs one for its timers.
        let mut export = std::pin::pin!(self.inner.export(batch));
        let result = std::future::poll_fn(|context| {
            let _timers = self.runtime.enter();
            export.as_mut().poll(context)
        })
        .await;
        let outcome = SPANS.with([if result.is_ok() { "exported" } else { "failed" }]);
        if outcome.inc_by(spans as u64) == 0
            && let Err(error) = &result
        {
            tracing::warn!(%error, "cannot export spans; further losses show in troupe_spans_total");
        }
        result
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.inner.set_resource(resource);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_variables_come_first() {
        let given = [KeyValue::new("k8s.service.name", "edge"), KeyValue::new("service.version", "2")];
        let defaults = vec![KeyValue::new("service.name", "troupe"), KeyValue::new("service.version", "1")];
        let given = Resource::builder_empty().with_attributes(given).build();
        assert_eq!(Vec::from_iter(missing(defaults, &given)), [KeyValue::new("service.name", "troupe")]);
    }
}
