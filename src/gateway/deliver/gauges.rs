//! The gauges that tell whether each data plane can serve its traffic. Only the leader has them, since only it hears from
//! every proxy.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;

use futures::StreamExt;
use troupe_actors::{Error, Handle, Needs, Runnable, View};
use troupe_observability::metrics::Sampled;

use crate::gateway::deliver::current::CurrentConfig;
use crate::gateway::ir::SyncStatus;
use crate::gateway::resolve::data_plane::DataPlaneTarget;

const INTERVAL: Duration = Duration::from_secs(2);

static PROXIES: LazyLock<Sampled<2>> = LazyLock::new(|| {
    Sampled::new("proxies", "Known proxies, by whether they hold the current configuration", ["dataplane", "state"])
});
static WITHOUT_ENDPOINTS: LazyLock<Sampled<2>> = LazyLock::new(|| {
    let help = "Service ports that routes send to, and that have no endpoint";
    Sampled::new("backends_without_endpoints", help, ["dataplane", "object_namespace"])
});
static EXPIRY: LazyLock<Sampled<3>> = LazyLock::new(|| {
    let help = "When the first of a namespace's served certificates expires";
    Sampled::new("served_certificate_expiry_timestamp_seconds", help, ["dataplane", "object_namespace", "secret"])
});

#[derive(Default)]
struct Samples {
    proxies: BTreeMap<[String; 2], i64>,
    without_endpoints: BTreeMap<[String; 2], i64>,
    expiry: BTreeMap<[String; 3], i64>,
}

pub struct Gauges;

impl Runnable for Gauges {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<DataPlaneTarget>().read::<SyncStatus>().read::<CurrentConfig>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        actix::spawn(sample(runtime));
        Ok(())
    }
}

async fn sample(runtime: Handle) {
    let (subscription, _crash_guard) = (runtime.subscribe(), runtime.crash_guard("gauges"));
    let mut changes = std::pin::pin!(subscription.changes());
    loop {
        let read =
            |view: &View<'_>| if runtime.gate().term().is_some() { Samples::of(view) } else { Samples::default() };
        let Some(Samples { proxies, without_endpoints, expiry }) = subscription.read(read) else {
            changes.next().await;
            continue;
        };
        PROXIES.set_all(proxies);
        WITHOUT_ENDPOINTS.set_all(without_endpoints);
        EXPIRY.set_all(expiry);
        tokio::time::sleep(INTERVAL).await;
    }
}

impl Samples {
    fn of(view: &View<'_>) -> Self {
        let mut samples = Self::default();
        for (key, _) in view.all::<DataPlaneTarget>() {
            // Both series are there with no proxy at all, which is the worst case.
            for (state, is_in_sync) in [("in_sync", true), ("out_of_sync", false)] {
                let problems = view.derived::<SyncStatus>(key).into_iter().flat_map(|status| status.instances.values());
                let count = problems.filter(|problem| problem.is_none() == is_in_sync).count();
                samples.proxies.insert([key.to_string(), state.into()], count as i64);
            }
            let Some(CurrentConfig(config)) = view.derived(key) else { continue };
            for (target, _) in config.endpoints.iter().filter(|(_, endpoints)| endpoints.is_empty()) {
                *samples.without_endpoints.entry([key.to_string(), target.service.namespace().into()]).or_default() +=
                    1;
            }
            let mut first = BTreeMap::new();
            for served in config.frontends.iter().flat_map(|frontend| &frontend.certificates) {
                let expiry = (served.certificate.not_after, served.secret.name());
                first
                    .entry(served.secret.namespace())
                    .and_modify(|other| *other = expiry.min(*other))
                    .or_insert(expiry);
            }
            for (namespace, (expiry, secret)) in first {
                samples.expiry.insert([key.to_string(), namespace.into(), secret.into()], expiry.as_second());
            }
        }
        samples
    }
}
