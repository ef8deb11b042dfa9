//! Evicts an nginx pod that keeps holding far more connections than its siblings, so that its clients spread out again.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::pin::pin;
use std::time::Duration;

use futures::{StreamExt, stream};
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};
use troupe_actors::{
    Cache, Derived, Error, Event, Handle, Key, Kind, Needs, Object, Plan, Reconciler, Resource, Runnable, View,
};

use super::render::METRICS_PORT;
use super::served::Served;
use crate::api::core::Labelled;
use crate::api::kinds;
use crate::config::{AppRoutingSettings, Section};

const METRIC: &str = "nginx_ingress_controller_nginx_process_connections{";
const SCRAPE_LIMIT: Duration = Duration::from_secs(30);
const SCRAPES_AT_ONCE: usize = 8;
const MIN_SAMPLES: usize = 3;
/// How old a pod must be to get a vote, and how long a vote counts, in passes of the watchdog.
const MIN_AGE_IN_PASSES: u32 = 5;
const VOTE_LIFETIME_IN_PASSES: u64 = 10;

#[derive(PartialEq, Deserialize)]
pub struct Pod {
    metadata: Labelled,
    #[serde(default)]
    status: PodStatus,
}

#[derive(Default, PartialEq, Deserialize)]
struct PodStatus {
    #[serde(default)]
    conditions: Vec<PodCondition>,
}

#[derive(PartialEq, Deserialize)]
struct PodCondition {
    r#type: String,
    status: String,
}

impl Resource for Pod {
    const KIND: Kind = kinds::POD;
    const CACHE: Cache = Cache::Labelled(Cow::Borrowed(
        "app.kubernetes.io/managed-by=aks-app-routing-operator,app.kubernetes.io/component=ingress-controller",
    ));
}

/// Asks for a pod's eviction. Published under the pod's key, until the watchdog's next pass.
#[derive(PartialEq)]
struct Overloaded {
    uid: Box<str>,
}

impl Derived for Overloaded {}

#[derive(Clone)]
struct Candidate {
    key: Key,
    uid: Box<str>,
    is_old_enough: bool,
}

/// The ready pods of each controller.
fn candidates(view: &View<'_>) -> Vec<Vec<Candidate>> {
    let settings = AppRoutingSettings::of(view);
    let mut pods = view.all::<Object<Pod>>();
    pods.retain(|(key, pod)| {
        let is_ready =
            pod.status.conditions.iter().any(|condition| condition.r#type == "Ready" && condition.status == "True");
        is_ready && !pod.meta.deleting && key.namespace() == &*settings.namespace
    });
    let of = |served: &Served| {
        let selected =
            pods.iter().filter(|(_, pod)| pod.metadata.labels.get("app").is_some_and(|app| **app == *served.name));
        let age =
            |pod: &Object<Pod>| Duration::try_from(view.now().duration_since(pod.meta.created)).unwrap_or_default();
        let grace = settings.concurrency_watchdog_interval.0 * MIN_AGE_IN_PASSES;
        selected
            .map(|(key, pod)| Candidate {
                key: (*key).clone(),
                uid: pod.meta.uid.clone(),
                is_old_enough: age(pod) >= grace,
            })
            .collect::<Vec<_>>()
    };
    view.all::<Served>().into_iter().map(|(_, served)| of(served)).filter(|pods| pods.len() >= MIN_SAMPLES).collect()
}

fn active_connections(metrics: &str) -> Option<f64> {
    let mut series = metrics.lines().filter_map(|line| line.strip_prefix(METRIC)?.rsplit_once('}'));
    let (_, rest) = series.find(|(labels, _)| labels.split(',').any(|label| label == r#"state="active""#))?;
    rest.split_whitespace().next()?.parse().ok().filter(|count: &f64| count.is_finite() && *count >= 0.0)
}

async fn scrape(runtime: &Handle, pod: &Key) -> Option<f64> {
    let path = format!("/api/v1/namespaces/{}/pods/{}:{METRICS_PORT}/proxy/metrics", pod.namespace(), pod.name());
    let answer = timeout(SCRAPE_LIMIT, runtime.ask(&path)).await.map_err(|_| "it did not answer in time".to_owned());
    let count = answer.and_then(|answer| {
        let metrics = answer.map_err(|why| why.to_string())?;
        active_connections(&String::from_utf8_lossy(&metrics)).ok_or("it has no count of active connections".into())
    });
    count.inspect_err(|why| tracing::warn!(%pod, "cannot read nginx's metrics: {why}")).ok()
}

/// The passes in which each pod, by UID, had a vote.
#[derive(Default)]
struct Votes {
    pass: u64,
    cast: BTreeMap<Box<str>, Vec<u64>>,
}

impl Votes {
    fn next_pass(&mut self) {
        self.pass += 1;
        self.cast.values_mut().for_each(|passes| passes.retain(|pass| self.pass - pass < VOTE_LIFETIME_IN_PASSES));
        self.cast.retain(|_, passes| !passes.is_empty());
    }

    /// Gives a vote to each overloaded pod among one controller's samples. Returns the busiest of those that now have
    /// enough votes to be evicted.
    fn count<'a>(&mut self, samples: &[(&'a Candidate, f64)], settings: &AppRoutingSettings) -> Option<&'a Candidate> {
        let mean = samples.iter().map(|(_, count)| count).sum::<f64>() / samples.len() as f64;
        if samples.len() < MIN_SAMPLES || mean <= 0.0 {
            return None;
        }
        let busy = samples.iter().filter(|(pod, count)| {
            pod.is_old_enough && count / mean * 100.0 >= settings.concurrency_watchdog_threshold
        });
        let voted_out = busy.filter(|(pod, _)| {
            let passes = self.cast.entry(pod.uid.clone()).or_default();
            passes.push(self.pass);
            passes.len() >= settings.concurrency_watchdog_votes.get().into()
        });
        voted_out.max_by(|one, other| one.1.total_cmp(&other.1)).map(|(pod, _)| *pod)
    }
}

pub struct Watchdog;

impl Runnable for Watchdog {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<AppRoutingSettings>().read::<Served>().watch::<Pod>().publish::<Overloaded>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let (subscription, crash_guard) = (runtime.subscribe(), runtime.crash_guard("watchdog"));
        actix::spawn(async move {
            let (_crash_guard, mut changes, mut last) = (crash_guard, pin!(subscription.changes()), Instant::now());
            let (mut votes, mut overloaded) = (Votes::default(), Vec::<Key>::new());
            loop {
                let Some((settings, controllers)) =
                    subscription.read(|view| (AppRoutingSettings::of(view).clone(), candidates(view)))
                else {
                    changes.next().await;
                    continue;
                };
                if timeout_at(last + settings.concurrency_watchdog_interval.0, changes.next()).await.is_ok() {
                    continue;
                }
                votes.next_pass();
                overloaded.drain(..).for_each(|pod| runtime.publish::<Overloaded>(&pod, None, None));
                for pods in controllers.iter().filter(|_| runtime.gate().permit().is_some()) {
                    let scrapes = stream::iter(pods).map(async |pod| Some((pod, scrape(&runtime, &pod.key).await?)));
                    let samples: Vec<_> =
                        scrapes.buffered(SCRAPES_AT_ONCE).filter_map(std::future::ready).collect().await;
                    if let Some(Candidate { key, uid, .. }) = votes.count(&samples, &settings) {
                        runtime.publish(key, Some(Overloaded { uid: uid.clone() }), None);
                        overloaded.push(key.clone());
                    }
                }
                last = Instant::now();
            }
        });
        Ok(())
    }
}

pub struct Evictions;

impl Reconciler for Evictions {
    type Object = Pod;
    const NAME: &str = "nginx-eviction";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Overloaded>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        if let Some(pod) = view
            .get::<Pod>(key)
            .filter(|pod| view.derived::<Overloaded>(key).is_some_and(|overloaded| overloaded.uid == pod.meta.uid))
        {
            plan.evict(pod).event(Event::warning(
                "Overloaded",
                "It keeps holding far more connections than its siblings, and is to be evicted",
            ));
        }
        plan
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The pod that is evicted at each pass, for these counts. Pod 3 is too young.
    fn evicted(passes: &[&[f64]]) -> Vec<Option<usize>> {
        let pod = |nth: usize| Candidate { key: Key::global(""), uid: nth.to_string().into(), is_old_enough: nth != 3 };
        let (pods, mut votes): (Vec<_>, _) = ((0..8).map(pod).collect(), Votes::default());
        let pass = |counts: &&[f64]| {
            votes.next_pass();
            let samples: Vec<_> = pods.iter().zip(counts.iter().copied()).collect();
            votes.count(&samples, &AppRoutingSettings::default()).map(|pod| pod.uid.parse().unwrap())
        };
        passes.iter().map(pass).collect()
    }

    #[test]
    fn it_takes_four_votes_in_ten_passes_from_three_samples_or_more() {
        let (busy, calm) = (&[10.0, 100.0, 10.0][..], &[10.0, 12.0, 10.0][..]);
        assert_eq!(evicted(&[busy, busy, calm, busy, busy, calm]), [None, None, None, None, Some(1), None]);
        assert_eq!(evicted(&[[busy; 3].as_slice(), &[calm; 7], &[busy]].concat()), [None; 11]);
        assert_eq!(evicted(&[&[1.0, 90.0, 99.0, 1.0, 1.0, 1.0, 1.0, 1.0][..]; 4])[3], Some(2));
        for useless in [&[][..], &[1.0, 100.0], &[0.0; 3], &[1.0, 1.0, 1.0, 100.0]] {
            assert_eq!(evicted(&[useless; 5]), [None; 5]);
        }
    }

    #[test]
    fn only_the_active_count_is_read() {
        let line = |state, value| format!("{METRIC}controller_class=\"a\",state=\"{state}\"}} {value}\n");
        assert_eq!(active_connections(&(line("reading", "7") + &line("active", "1.2e+01 1700000000"))), Some(12.0));
        assert_eq!(
            [line("active", "NaN"), line("reading", "1"), "<html>".into()].map(|text| active_connections(&text)),
            [None; 3]
        );
    }
}
