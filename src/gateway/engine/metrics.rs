//! The metrics of pushes.

use std::sync::LazyLock;

use troupe_actors::Key;
use troupe_observability::metrics::{Counter, Family, Gauge, Histogram};

pub static PUSHES: LazyLock<Family<2, Counter>> =
    LazyLock::new(|| Family::counters("pushes", "Configurations pushed to proxies", ["dataplane", "result"]));
pub static PUSH_SECONDS: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("push_duration_seconds", "From a push until it is served", ["dataplane"]));
pub static CHANGE_SECONDS: LazyLock<Family<1, Histogram>> = LazyLock::new(|| {
    Family::durations("change_served_seconds", "From when troupe sees a change until a proxy serves it", ["dataplane"])
});
pub static ENCODED: LazyLock<Family<1, Counter>> =
    LazyLock::new(|| Family::counters("xds_translations", "Resources translated and encoded for xDS", ["dataplane"]));
pub static IN_SYNC: LazyLock<Family<2, Gauge>> = LazyLock::new(|| {
    Family::gauges("proxy_in_sync", "Whether the last attempt left the proxy up to date", ["dataplane", "endpoint"])
});

/// Removes a data plane's series, since data planes come and go with Gateways.
pub fn forget(data_plane: &Key) {
    let label = data_plane.to_string();
    ["ok", "error"].into_iter().for_each(|result| PUSHES.remove([&label, result]));
    PUSH_SECONDS.remove([&label]);
    CHANGE_SECONDS.remove([&label]);
    ENCODED.remove([&label]);
}
