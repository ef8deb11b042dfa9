//! The runtime's metrics.

use std::sync::LazyLock;

use troupe_observability::metrics::{Counter, Family, Gauge, Histogram, Sampled, register};

pub static WATCH_EVENTS: LazyLock<Family<1, Counter>> =
    LazyLock::new(|| Family::counters("watch_events", "Objects received in lists and watches", ["kind"]));
pub static WATCH_LISTS: LazyLock<Family<1, Counter>> =
    LazyLock::new(|| Family::counters("watch_lists", "Completed lists; all but the first are relists", ["kind"]));
pub static WATCH_ERRORS: LazyLock<Family<1, Counter>> =
    LazyLock::new(|| Family::counters("watch_errors", "Failed list and watch requests", ["kind"]));
pub static WATCH_UP: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("watch_up", "Whether the watch is connected", ["kind"]));
pub static OBJECTS: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("cached_objects", "Objects in the store", ["kind"]));
pub static UNDECODABLE: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("undecodable_objects", "Objects whose latest version does not decode", ["kind"]));
pub static PAUSED: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("paused_objects", "Objects that an annotation has paused", ["kind"]));
pub static REFUSED: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("refused_objects", "Objects with an Accepted condition that is false", ["kind"]));
pub static FAILING: LazyLock<Sampled<4>> = LazyLock::new(|| {
    let labels = ["kind", "object_namespace", "condition", "reason"];
    Sampled::new("failing_objects", "Objects with a condition or a warning Event that reports a problem", labels)
});
pub static GROUP_PAUSED: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("module_paused", "Whether the module is writing nothing", ["module"]));
pub static REPAIRS: LazyLock<Family<2, Counter>> =
    LazyLock::new(|| Family::counters("repairs", "Guarded objects that were made or put right", ["kind", "cause"]));
pub static FETCHES: LazyLock<Family<1, Counter>> =
    LazyLock::new(|| Family::counters("fetches", "Objects fetched because a partial cache was read", ["kind"]));
pub static WAKES: LazyLock<Counter> =
    LazyLock::new(|| register("router_wakes", "Keys woken by the router, before coalescing", Counter::default()));

pub static WRITES: LazyLock<Family<3, Counter>> =
    LazyLock::new(|| Family::counters("writes", "Writes sent to the API server", ["kind", "verb", "result"]));
pub static WRITE_SECONDS: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("write_duration_seconds", "How long writes took", ["verb"]));
pub static STATUS_DEPTH: LazyLock<Gauge> =
    LazyLock::new(|| register("status_queue_depth", "Statuses waiting to be compared or written", Gauge::default()));
pub static EVENTS_DROPPED: LazyLock<Counter> =
    LazyLock::new(|| register("events_dropped", "Kubernetes Events that could not be recorded", Counter::default()));

pub static LEADER: LazyLock<Gauge> =
    LazyLock::new(|| register("leader", "Whether this replica may write", Gauge::default()));
pub static GROUP_LEADER: LazyLock<Family<1, Gauge>> = LazyLock::new(|| {
    Family::gauges("module_leader", "Whether this replica also holds the Lease that a module needs", ["module"])
});
pub static TERMS: LazyLock<Counter> =
    LazyLock::new(|| register("leader_terms", "Times that this replica became the leader", Counter::default()));

static DEPTH: LazyLock<Family<1, Gauge>> =
    LazyLock::new(|| Family::gauges("queue_depth", "Keys waiting to be reconciled", ["reconciler"]));
static WAITED: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("queue_wait_seconds", "How long keys waited", ["reconciler"]));
static TOOK: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("reconcile_duration_seconds", "How long runs took", ["reconciler"]));
static RUNS: LazyLock<Family<2, Counter>> =
    LazyLock::new(|| Family::counters("reconciles", "Runs of a key", ["reconciler", "result"]));

/// One reconciler's series. They are looked up once, because a look-up allocates.
pub struct ReconcilerMetrics {
    pub depth: Gauge,
    pub waited: Histogram,
    pub took: Histogram,
    pub planned: Counter,
    pub deferred: Counter,
    pub panicked: Counter,
    pub failed: Counter,
}

impl ReconcilerMetrics {
    pub fn of(name: &str) -> Self {
        Self {
            depth: DEPTH.with([name]),
            waited: WAITED.with([name]),
            took: TOOK.with([name]),
            planned: RUNS.with([name, "planned"]),
            deferred: RUNS.with([name, "deferred"]),
            panicked: RUNS.with([name, "panicked"]),
            failed: RUNS.with([name, "failed"]),
        }
    }
}
