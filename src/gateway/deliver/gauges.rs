//! The gauges that tell whether each data plane can serve its traffic. Only the leader has them, since only it hears from
//! every proxy.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use futures::StreamExt;
use troupe_actors::{Error, Handle, Key, Needs, Runnable, View};
use troupe_observability::metrics::Sampled;

use crate::gateway::deliver::current::CurrentConfig;
use crate::gateway::ir::SyncStatus;
use crate::gateway::provision::Rollout;
use crate::gateway::resolve::data_plane::{DataPlaneTarget, RunningEngine};

const INTERVAL: Duration = Duration::from_secs(2);
/// How many of a namespace's certificates have a series. With only one, an abandoned certificate would hide the rest.
const CERTIFICATES: usize = 10;

static PROXIES: LazyLock<Sampled<2>> = LazyLock::new(|| {
    Sampled::new("proxies", "Proxies, by whether they are connected and up to date", ["dataplane", "state"])
});
static WITHOUT_ENDPOINTS: LazyLock<Sampled<2>> = LazyLock::new(|| {
    let help = "Service ports that routes send to, and that have no endpoint";
    Sampled::new("backends_without_endpoints", help, ["dataplane", "object_namespace"])
});
static EXPIRY: LazyLock<Sampled<3>> = LazyLock::new(|| {
    let help = "When a served certificate expires, for the ten earliest of each namespace";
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
        needs.read::<Rollout>().read::<RunningEngine>();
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
            let known =
                Vec::from_iter(view.derived::<SyncStatus>(key).into_iter().flat_map(|it| it.instances.values()));
            let in_sync = known.iter().filter(|problem| problem.is_none()).count();
            let pods = view.derived::<Rollout>(key).map_or(0, |rollout| rollout.pods);
            samples.add_proxies(key, [in_sync, known.len() - in_sync, pods.saturating_sub(known.len())]);
            let Some(CurrentConfig(config)) = view.derived(key) else { continue };
            for (target, _) in config.endpoints.iter().filter(|(_, endpoints)| endpoints.is_empty()) {
                *samples.without_endpoints.entry([key.to_string(), target.service.namespace().into()]).or_default() +=
                    1;
            }
            let mut by_namespace = BTreeMap::<_, BTreeSet<_>>::new();
            for served in config.frontends.iter().flat_map(|frontend| &frontend.certificates) {
                let expiry = (served.certificate.not_after, served.secret.name());
                by_namespace.entry(served.secret.namespace()).or_default().insert(expiry);
            }
            for (namespace, all) in by_namespace {
                for (expiry, secret) in all.into_iter().take(CERTIFICATES) {
                    samples.expiry.insert([key.to_string(), namespace.into(), secret.into()], expiry.as_second());
                }
            }
        }
        // A managed proxy whose class or DataPlane has gone keeps running, and nothing configures it.
        let planned = BTreeSet::from_iter(view.all::<Rollout>().into_iter().map(|(_, rollout)| &rollout.name));
        for (deployment, _) in view.all::<RunningEngine>().into_iter().filter(|(key, _)| !planned.contains(key)) {
            samples.add_proxies(deployment, [0; 3]);
        }
        samples
    }

    /// All three series are there with no proxy at all, which is the worst case.
    fn add_proxies(&mut self, data_plane: &Key, counts: [usize; 3]) {
        for (state, count) in ["in_sync", "out_of_sync", "missing"].into_iter().zip(counts) {
            self.proxies.entry([data_plane.to_string(), state.into()]).or_insert(count as i64);
        }
    }
}
