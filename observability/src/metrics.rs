//! The process's Prometheus metrics. Each crate declares its own, in statics, and all names get the prefix `troupe_`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use parking_lot::Mutex;
pub use prometheus_client::metrics::{counter::Counter, gauge::Gauge, histogram::Histogram};
use prometheus_client::metrics::{family, histogram::exponential_buckets};
use prometheus_client::registry::{Metric, Registry};

pub use crate::alias::{alias, computed};

/// The content type of the text that [`encode`] returns.
pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(|| Mutex::new(Registry::with_prefix("troupe")));

/// Adds `metric` to what `/metrics` serves, and returns it.
pub fn register<M: Metric + Clone>(name: &str, help: &str, metric: M) -> M {
    REGISTRY.lock().register(name, help, metric.clone());
    metric
}

/// All metrics, in the OpenMetrics text format.
pub fn encode() -> String {
    let mut text = String::new();
    // Writing to a string cannot fail.
    let _ = prometheus_client::encoding::text::encode(&mut text, &REGISTRY.lock());
    text.insert_str(text.rfind("# EOF").unwrap_or_default(), &crate::alias::copies(&text));
    text
}

type Labels<const N: usize> = [(&'static str, String); N];

/// A metric with `N` labels.
pub struct Family<const N: usize, M> {
    labels: [&'static str; N],
    series: family::Family<Labels<N>, M>,
}

impl<const N: usize> Family<N, Counter> {
    /// Registers counters. Their name gets the suffix `_total`.
    pub fn counters(name: &str, help: &str, labels: [&'static str; N]) -> Self {
        Self { labels, series: register(name, help, family::Family::default()) }
    }
}

impl<const N: usize> Family<N, Gauge> {
    /// Registers gauges.
    pub fn gauges(name: &str, help: &str, labels: [&'static str; N]) -> Self {
        Self { labels, series: register(name, help, family::Family::default()) }
    }
}

impl<const N: usize> Family<N, Histogram> {
    /// Registers histograms of seconds, with buckets from 25 µs to 26 s.
    pub fn durations(name: &str, help: &str, labels: [&'static str; N]) -> Self {
        let new: fn() -> Histogram = || Histogram::new(exponential_buckets(25e-6, 4.0, 11));
        Self { labels, series: register(name, help, family::Family::new_with_constructor(new)) }
    }
}

impl<const N: usize, M: Clone> Family<N, M> {
    /// The series with these label values. The look-up allocates, so hot paths keep the result.
    pub fn with(&self, values: [&str; N]) -> M {
        self.series.get_or_create(&self.labelled(values)).clone()
    }

    /// Removes the series with these label values, such as those of a deleted object.
    pub fn remove(&self, values: [&str; N]) {
        self.series.remove(&self.labelled(values));
    }

    fn labelled(&self, values: [&str; N]) -> Labels<N> {
        std::array::from_fn(|position| (self.labels[position], values[position].to_owned()))
    }
}

/// Gauges that are all computed at once, and whose label values come and go with objects.
pub struct Sampled<const N: usize> {
    family: Family<N, Gauge>,
    last: Mutex<BTreeSet<[String; N]>>,
}

impl<const N: usize> Sampled<N> {
    /// Registers the gauges.
    pub fn new(name: &str, help: &str, labels: [&'static str; N]) -> Self {
        Self { family: Family::gauges(name, help, labels), last: Mutex::default() }
    }

    /// Sets these series and removes the others. A series that stays is in every scrape meanwhile.
    pub fn set_all(&self, all: BTreeMap<[String; N], i64>) {
        let mut last = self.last.lock();
        for (labels, value) in &all {
            self.family.with(labels.each_ref().map(String::as_str)).set(*value);
        }
        for gone in last.iter().filter(|labels| !all.contains_key(*labels)) {
            self.family.remove(gone.each_ref().map(String::as_str));
        }
        *last = all.into_keys().collect();
    }
}
