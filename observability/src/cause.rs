//! Carries a trace through queues, where a span cannot stay open and many changes merge into one piece of work.

use std::time::{Instant, SystemTime};

use opentelemetry::trace::{
    Span as _, SpanContext, SpanId, SpanKind, TraceContextExt, TraceFlags, TraceId, TraceState, Tracer,
};
use opentelemetry::{Context, KeyValue};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::export;
use crate::sampling::Interest;

/// How many causes one piece of work keeps: enough to find the changes that were merged, and few enough for every queue
/// slot.
const MAX_CAUSES: usize = 16;

/// A sampled span that later work can continue from. Changes that are not sampled have none, and cost no spans.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cause {
    trace: TraceId,
    span: SpanId,
}

impl Cause {
    /// Starts a trace with a span that ran from `started` until now. Returns `None` if tracing is off or it is not
    /// sampled.
    ///
    /// The span is recorded afterwards, so that callers can first check whether the change caused any work.
    pub fn root<const N: usize>(
        name: &'static str,
        interest: Interest,
        started: Instant,
        attributes: impl FnOnce() -> [(&'static str, String); N],
    ) -> Option<Self> {
        let tracer = export::tracer_for(interest)?;
        let builder = tracer
            .span_builder(name)
            .with_kind(SpanKind::Consumer)
            .with_start_time(SystemTime::now() - started.elapsed())
            .with_attributes(attributes().map(|(key, value)| KeyValue::new(key, value)));
        Self::sampled(tracer.build_with_context(builder, &Context::new()).span_context())
    }

    /// Returns the cause from which later work continues `span`, if that is sampled.
    pub fn of(span: &Span) -> Option<Self> {
        if span.is_none() { None } else { Self::sampled(span.context().span().span_context()) }
    }

    pub(crate) fn current() -> Option<Self> {
        Context::map_current(|context| Self::sampled(context.span().span_context()))
    }

    /// The trace's id, in hexadecimal.
    pub fn trace_id(self) -> String {
        self.trace.to_string()
    }

    pub(crate) fn ids(self) -> (TraceId, SpanId) {
        (self.trace, self.span)
    }

    /// Makes `span`, which must not have been entered yet, a child of this cause.
    pub fn adopt(self, span: Span) -> Span {
        // Setting the parent fails only if no tracer is installed, and then the span is not exported anyway.
        let _ = span.set_parent(Context::new().with_remote_span_context(self.context()));
        span
    }

    fn sampled(context: &SpanContext) -> Option<Self> {
        context.is_sampled().then(|| Self { trace: context.trace_id(), span: context.span_id() })
    }

    fn context(self) -> SpanContext {
        SpanContext::new(self.trace, self.span, TraceFlags::SAMPLED, false, TraceState::NONE)
    }
}

/// What is known about the change behind a wake-up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Provenance {
    /// Its span, if it is traced.
    pub cause: Option<Cause>,
    /// When a watch delivered it. Lists and timers have no such time.
    pub received: Option<Instant>,
}

/// The causes of one queued piece of work. It allocates nothing while nothing is sampled.
#[derive(Clone, Debug, Default)]
pub struct Causes {
    sampled: Option<Box<Coalesced>>,
    received: Option<Instant>,
}

#[derive(Clone, Debug, Default)]
struct Coalesced {
    kept: Vec<Cause>,
    total: u32,
}

impl Causes {
    /// Adds a cause. After the first 16, causes are only counted.
    pub fn add(&mut self, cause: Option<Cause>) {
        let Some(cause) = cause else { return };
        let coalesced = self.sampled.get_or_insert_default();
        if !coalesced.kept.contains(&cause) {
            coalesced.total = coalesced.total.saturating_add(1);
            if coalesced.kept.len() < MAX_CAUSES {
                coalesced.kept.push(cause);
            }
        }
    }

    /// Adds a change, traced or not.
    pub fn record(&mut self, Provenance { cause, received }: Provenance) {
        self.add(cause);
        self.received = self.received.into_iter().chain(received).min();
    }

    /// When a watch delivered the oldest of the changes.
    pub fn received(&self) -> Option<Instant> {
        self.received
    }

    /// Adds all of `other`'s causes.
    pub fn merge(&mut self, other: &Self) {
        self.record(Provenance { cause: None, received: other.received });
        let Some(other) = &other.sampled else { return };
        other.kept.iter().for_each(|cause| self.add(Some(*cause)));
        let coalesced = self.sampled.get_or_insert_default();
        coalesced.total = coalesced.total.saturating_add(other.total - other.kept.len() as u32);
    }

    /// The first cause, which is the parent of the work's span.
    pub fn first(&self) -> Option<Cause> {
        self.sampled.as_ref()?.kept.first().copied()
    }

    /// Whether no sampled change caused this work.
    pub fn is_empty(&self) -> bool {
        self.sampled.is_none()
    }

    /// Opens the span for the work: a child of the first cause, linked to the others. Without a cause there is no
    /// span, and `open` is not called.
    pub fn span(&self, open: impl FnOnce() -> Span) -> Span {
        let Some(coalesced) = &self.sampled else { return Span::none() };
        let Some((parent, others)) = coalesced.kept.split_first() else { return Span::none() };
        let span = parent.adopt(open());
        others.iter().for_each(|other| span.add_link(other.context()));
        span.set_attribute("causes", i64::from(coalesced.total));
        span
    }
}

impl From<Option<Cause>> for Causes {
    fn from(cause: Option<Cause>) -> Self {
        let mut causes = Self::default();
        causes.add(cause);
        causes
    }
}

/// The W3C `traceparent` header for a request made inside the current span, if that is sampled.
pub fn traceparent() -> Option<String> {
    Cause::current().map(|cause| format!("00-{}-{}-01", cause.trace, cause.span))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cause(number: u64) -> Option<Cause> {
        Some(Cause { trace: u128::from(number).into(), span: number.into() })
    }

    #[test]
    fn causes_past_the_limit_are_counted_but_not_kept() {
        let mut many = Causes::default();
        (1..=100).for_each(|number| many.add(cause(number)));
        let mut merged = Causes::from(cause(500));
        merged.merge(&many);
        merged.add(cause(500));

        let coalesced = merged.sampled.unwrap();
        assert_eq!((coalesced.kept.len(), coalesced.total), (MAX_CAUSES, 101));
        assert_eq!(coalesced.kept.first().copied(), cause(500));
    }

    #[test]
    fn merged_changes_date_from_the_oldest() {
        let (older, mut merged) = (Instant::now(), Causes::default());
        for received in [Some(older + std::time::Duration::from_secs(1)), Some(older), None] {
            let mut one = Causes::default();
            one.record(Provenance { cause: None, received });
            merged.merge(&one);
        }
        assert_eq!(merged.received(), Some(older));
    }
}
