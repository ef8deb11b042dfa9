//! Keeps one data plane's snapshot current for the proxies that subscribe to it, and gathers what they report.
//!
//! It runs on every replica. A standby follows the leader's record, and passes its proxies' reports on to the leader.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};
use troupe_actors::{Key, Subscription};
use troupe_observability::{Cause, Causes};

use super::coordinator::Coordinator;
use super::shared::Shared;
use crate::gateway::engine::xds::{Feed, ProxyReport, Published, Rejections, Source, StandbyReport, Traced, XdsEngine};
use crate::gateway::engine::{Engine, Rejected};
use crate::gateway::ir::{AppliedPolicies, Config, PolicySet, ProxyFeatures, SyncStatus};

/// The name under which the coordinator knows all of the subscribing proxies together.
pub const XDS: &str = "xDS";
/// How long proxies get to reconnect, to this replica or another, before the status says that there are none.
const RECONNECT_GRACE: Duration = Duration::from_secs(4);
/// How many snapshots a proxy may be behind, and still have its answer counted for the routes in its own.
const HISTORY: usize = 16;

/// What is kept of a snapshot, to make sense of an answer to it. Its encoded routes would take much memory.
struct Offered {
    config: Arc<Config>,
    digest: u64,
    skipped: Rejected,
}

pub struct FeedTask {
    key: Key,
    engine: &'static dyn Engine,
    xds: &'static dyn XdsEngine,
    shared: Rc<Shared>,
    coordinator: Rc<RefCell<Coordinator>>,
    feed: Arc<Feed>,
    source: Arc<Mutex<Box<dyn Source>>>,
    has_read_record: bool,
    /// The newest last. Snapshots that differ only in their endpoints share an entry.
    history: VecDeque<Offered>,
    /// The last answer that the coordinator has been given, so that it is not given twice.
    answered: Option<(Arc<Config>, Rejected)>,
    features: ProxyFeatures,
    /// When a proxy was last seen to serve.
    served_at: Option<Instant>,
    is_serving: bool,
    /// The change that the next status is about.
    cause: Option<Cause>,
}

impl FeedTask {
    pub fn new(
        key: Key,
        (engine, xds): (&'static dyn Engine, &'static dyn XdsEngine),
        shared: Rc<Shared>,
        coordinator: Rc<RefCell<Coordinator>>,
    ) -> Self {
        Self {
            feed: shared.hub.open(&key.to_string()),
            source: Arc::new(Mutex::new(xds.source())),
            key,
            engine,
            xds,
            shared,
            coordinator,
            has_read_record: false,
            history: VecDeque::new(),
            answered: None,
            features: ProxyFeatures::default(),
            served_at: None,
            is_serving: false,
            cause: None,
        }
    }

    pub fn feed(&self) -> Arc<Feed> {
        self.feed.clone()
    }

    /// Runs until it is cancelled.
    pub async fn run(mut self, wake: Rc<Notify>) {
        let (record, feed) = (self.shared.runtime.subscribe(), self.feed.clone());
        let (mut records, mut terms) = (pin!(record.changes()), pin!(self.shared.runtime.gate().changes()));
        loop {
            self.publish().await;
            let deadline = self.gather();
            tokio::select! {
                () = wake.notified() => {}
                () = feed.wake.notified() => {}
                _ = records.next() => self.follow(&record),
                _ = terms.next() => self.follow(&record),
                () = sleep_until(deadline.unwrap_or_else(Instant::now)), if deadline.is_some() => {}
            }
        }
    }

    fn is_leader(&self) -> bool {
        self.shared.runtime.gate().term().is_some()
    }

    fn follow(&mut self, subscription: &Subscription) {
        if self.is_leader() {
            return;
        }
        let mut coordinator = self.coordinator.borrow_mut();
        coordinator.withdraw_sync_status();
        if let Some(record) = subscription.read(|view| self.shared.records.read(view, &self.key)) {
            coordinator.follow(record);
            self.answered = None;
        }
    }

    /// Translates what has changed, and offers it to the proxies.
    async fn publish(&mut self) {
        if self.shared.runtime.gate().is_paused() {
            self.feed.published.send_if_modified(|published| published.take().is_some());
            return;
        }
        let is_refresh = self.feed.is_refresh_wanted.load(Relaxed) || self.feed.published.borrow().is_none();
        let Some((config, causes)) = self.pull(is_refresh) else { return };
        if !is_refresh && self.history.back().is_some_and(|last| Arc::ptr_eq(&last.config, &config)) {
            return;
        }
        let (watches, source, input) = (self.shared.runtime.watch_positions(), self.source.clone(), config.clone());
        self.feed.is_refresh_wanted.store(false, Relaxed);
        let Ok(translated) = self.shared.worker.run(move || source.lock().translate(&input)).await else { return };
        let snapshot = translated.snapshot.clone();
        self.history.retain(|earlier| earlier.digest != snapshot.digest());
        self.history.drain(..self.history.len().saturating_sub(HISTORY - 1));
        self.history.push_back(Offered { config, digest: snapshot.digest(), skipped: translated.skipped.clone() });
        self.cause = causes.first();
        self.feed.published.send_replace(Some(Published { snapshot, watches, causes }.into()));
    }

    /// With `is_refresh`, there is a configuration only if no change is on its way through the reconcilers.
    fn pull(&mut self, is_refresh: bool) -> Option<(Arc<Config>, Causes)> {
        let mut coordinator = self.coordinator.borrow_mut();
        // These proxies hold no memo. Last good rules come from the record alone.
        self.has_read_record = self.has_read_record || coordinator.restore(Some(""));
        if is_refresh {
            coordinator.mark_stale();
        }
        coordinator.pull(XDS, self.engine).filter(|_| self.has_read_record)
    }

    /// Passes the proxies' reports on. Returns when that has to be done again, even if nothing changes.
    fn gather(&mut self) -> Option<Instant> {
        let latest = self.history.back()?.config.clone();
        let (name, hub) = (self.key.to_string(), self.shared.hub.clone());
        let mut proxies = self.feed.proxies.lock().clone();
        proxies.retain(|_, report| *report != ProxyReport::default());
        if !self.is_leader() {
            // With no proxy to ask, a standby takes the rules for good. The leader's record corrects that.
            self.answer(&proxies, proxies.is_empty());
            let report = (!proxies.is_empty()).then(|| StandbyReport { proxies, memo: latest.memo.to_string() });
            hub.outgoing.send_if_modified(|all| match report {
                Some(report) => all.insert(name, report.clone()) != Some(report),
                None => all.remove(&name).is_some(),
            });
            return None;
        }
        for StandbyReport { proxies: remote, memo } in hub.standby_reports(&name) {
            proxies.extend(remote);
            self.coordinator.borrow_mut().learn_rejections(&memo);
        }
        self.answer(&proxies, false);

        let policies = AppliedPolicies(proxies.values().map(|report| self.policies_held(report)).collect());
        let mut instances: BTreeMap<_, _> = proxies.into_iter().map(|(name, report)| (name, report.problem)).collect();
        let (now, was_serving) = (Instant::now(), self.is_serving);
        self.is_serving = instances.values().any(Option::is_none);
        self.served_at = (self.is_serving || was_serving).then_some(now).or(self.served_at);
        let grace_ends =
            self.served_at.into_iter().fold(self.shared.term_started.get(), Instant::max) + RECONNECT_GRACE;
        if !self.is_serving && now < grace_ends {
            return Some(grace_ends);
        }
        instances.extend(hub.problem().map(|problem| (XDS.into(), Some(problem))));
        let status = SyncStatus { instances, features: self.features.clone(), conflict: None };
        self.coordinator.borrow_mut().publish_sync_status(status, policies, self.cause.take());
        None
    }

    /// A proxy that has rejected routes goes on with an older configuration, whose policies are not known.
    fn policies_held(&self, report: &ProxyReport) -> PolicySet {
        let is_whole = report.problem.is_none() && report.rejections.routes.is_empty();
        let held = self.history.iter().rfind(|offered| is_whole && Some(offered.digest) == report.digest);
        held.map(|offered| offered.config.policies.clone()).unwrap_or_default()
    }

    /// Tells the coordinator of the newest snapshot that a proxy has answered for. What any proxy rejects is rejected.
    fn answer(&mut self, proxies: &BTreeMap<String, ProxyReport>, is_assumed: bool) {
        let is_answered = |digest| is_assumed || proxies.values().any(|report| report.digest == Some(digest));
        let Some(Offered { config, digest, skipped }) = self.history.iter().rfind(|it| is_answered(it.digest)) else {
            return;
        };
        let mut rejections = Rejections::default();
        for report in proxies.values() {
            let Rejections { routes, clusters, secrets, listeners } = report.rejections.clone();
            rejections.secrets.extend(secrets);
            rejections.listeners.extend(listeners);
            // A route has the same name in every version, so a rejection of an older one says nothing about it.
            if report.digest == Some(*digest) {
                rejections.routes.extend(routes);
                rejections.clusters.extend(clusters);
            }
        }
        let Traced { mut rejected, backends, features } = self.xds.trace(config, &rejections);
        rejected.extend(skipped.clone());
        self.coordinator.borrow_mut().set_rejected_backends(config, backends, self.cause);
        self.features = features;
        if !self.answered.as_ref().is_some_and(|(last, was)| Arc::ptr_eq(last, config) && *was == rejected) {
            let mut coordinator = self.coordinator.borrow_mut();
            if coordinator.applied(XDS, self.engine, config, &rejected, self.cause) {
                coordinator.enforces(XDS, self.engine, &config.policies);
            }
            self.answered = Some((config.clone(), rejected));
        }
    }
}

impl Drop for FeedTask {
    fn drop(&mut self) {
        self.shared.hub.close(&self.key.to_string(), &self.feed);
    }
}
