//! What the proxies of one data plane share: its state machine, and what is published about it.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use imbl::OrdMap;
use tokio::sync::Notify;
use tokio::time::Instant;
use troupe_actors::{Derived, Handle, Key, KeyedSubscription, KeyedView, Subscription};
use troupe_observability::{Cause, Causes};

use crate::gateway::deliver::conflict::{self, Conflict};
use crate::gateway::deliver::current::CurrentConfig;
use crate::gateway::deliver::record::{Record, Records};
use crate::gateway::deliver::state::{DataPlaneState, Input, other_rejections};
use crate::gateway::engine::{Engine, Failure, OwnershipMarker, Rejected};
use crate::gateway::ir::{
    AppliedPolicies, Config, InitialSyncDone, Outage, PolicySet, ProxyFeatures, Rejection, SyncStatus, Unserved,
    differences,
};

/// An outage changes the status of many objects, so one failed request is not taken for one.
const OUTAGE_AFTER: Duration = Duration::from_secs(3);

pub struct Coordinator {
    key: Key,
    runtime: Handle,
    records: Records,
    pub subscription: KeyedSubscription<Input>,
    /// For reads that the configuration does not depend on.
    lookups: Subscription,
    /// `None` until the record has been read. From then on, this is the record's only writer.
    state: Option<DataPlaneState>,
    /// Whether the state has been updated since the last change.
    is_current: bool,
    /// Whether any proxy has answered in this term.
    has_answer: bool,
    /// When a proxy last held the configuration, in this term.
    served_at: Option<Instant>,
    /// By URL. `None` until the data plane's proxies are known.
    instances: Option<BTreeMap<String, InstanceState>>,
    rejected_backends: BTreeMap<Key, Rejection>,
    published_rejections: OrdMap<Key, Rejection>,
    published_unserved: OrdMap<Key, Unserved>,
}

#[derive(Default)]
struct InstanceState {
    wake: Rc<Notify>,
    /// The changes that its proxy has yet to be offered.
    causes: Causes,
    /// `None` until its first attempt ends.
    outcome: Option<Result<(), Failure>>,
    features: ProxyFeatures,
    /// What its proxy last rejected, apart from routes.
    rejections: BTreeMap<Key, Rejection>,
    /// The policies that its proxy was last seen to hold.
    policies: PolicySet,
}

impl Coordinator {
    pub fn new(key: Key, runtime: Handle, records: Records) -> Self {
        Self {
            subscription: runtime.subscribe_by_key(),
            lookups: runtime.subscribe(),
            key,
            runtime,
            records,
            state: None,
            is_current: false,
            has_answer: false,
            served_at: None,
            instances: None,
            rejected_backends: BTreeMap::new(),
            published_rejections: OrdMap::new(),
            published_unserved: OrdMap::new(),
        }
    }

    /// Forgets the proxies whose URLs `is_kept` refuses.
    pub fn retain_instances(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.instances.get_or_insert_default().retain(|url, _| is_kept(url));
    }

    /// Returns what wakes the proxy's task when there may be something new to push.
    pub fn add_instance(&mut self, url: &str) -> Rc<Notify> {
        self.instances.get_or_insert_default().entry(url.into()).or_default().wake.clone()
    }

    /// Has the next [`pull`](Self::pull) wait for the reconcilers, and read what has changed, even if nothing has said so.
    pub fn mark_stale(&mut self) {
        self.is_current = false;
    }

    /// Notes a change. The state is updated only when a proxy asks, which paces the work by what the proxies can take.
    pub fn invalidate(&mut self, causes: &Causes) {
        self.is_current = false;
        let Some(instances) = &mut self.instances else { return };
        for instance in instances.values_mut() {
            instance.causes.merge(causes);
            instance.wake.notify_one();
        }
        // Routes need their statuses even with no proxy to ask.
        if instances.is_empty() && self.current(causes.first()).is_some() {
            self.publish_status(causes.first());
        }
    }

    /// Takes a proxy's first answer: the memo in it, if it holds this data plane's configuration. Returns false while
    /// the record has yet to be read.
    pub fn restore(&mut self, memo: Option<&str>) -> bool {
        let is_first = !self.has_answer;
        let Some(state) = self.state() else { return false };
        match memo {
            Some(memo) => state.restore(memo),
            // The proxy has restarted since the record was written, perhaps with the plugins that it lacked.
            None if is_first => _ = state.clear_rejections(),
            None => {}
        }
        self.has_answer = true;
        self.invalidate(&Causes::default());
        true
    }

    /// Notes that a proxy answers again after an outage, or has been found empty.
    pub fn reconnected(&mut self) {
        if self.state.as_mut().is_some_and(DataPlaneState::clear_rejections) {
            self.invalidate(&Causes::default());
        }
    }

    /// Whether another data plane's `marker` keeps this one off a proxy. `None` while that cannot be told.
    pub fn find_conflict(&self, marker: &OwnershipMarker) -> Option<Option<Conflict>> {
        self.lookups.read(|view| conflict::find(view, &self.key, marker))
    }

    /// The configuration for a proxy of this engine, and the changes since it last asked. There is none while
    /// reconcilers are still working through a change.
    pub fn pull(&mut self, url: &str, engine: &dyn Engine) -> Option<(Arc<Config>, Causes)> {
        let cause = self.instance(url)?.causes.first();
        let config = self.current(cause)?.config().clone();
        // After a change of engine, the state can be ahead of the tasks, which are about to be replaced.
        if !self.has_engine(engine) {
            return None;
        }
        Some((config, std::mem::take(&mut self.instance(url)?.causes)))
    }

    /// Notes that a proxy holds `config`, apart from what it has `rejected`. Returns false if another one must follow.
    pub fn applied(
        &mut self,
        url: &str,
        engine: &dyn Engine,
        config: &Arc<Config>,
        rejected: &Rejected,
        cause: Option<Cause>,
    ) -> bool {
        if !self.has_engine(engine) {
            return true;
        }
        let rejections = other_rejections(config, rejected);
        if let Some(instance) = self.instance(url).filter(|instance| instance.rejections != rejections) {
            instance.rejections = rejections;
            self.publish_rejections(cause);
        }
        let needs_update = self.state.as_mut().is_some_and(|state| state.applied(config, rejected));
        if needs_update {
            self.invalidate(&cause.into());
        }
        !needs_update
    }

    /// Notes that no request gets past these policies on a proxy.
    pub fn enforces(&mut self, url: &str, engine: &dyn Engine, policies: &PolicySet) {
        if self.has_engine(engine)
            && let Some(instance) = self.instance(url)
        {
            instance.policies = policies.clone();
        }
    }

    /// Notes how an attempt to bring a proxy up to date has ended.
    pub fn attempted(
        &mut self,
        url: &str,
        outcome: Result<(), Failure>,
        features: ProxyFeatures,
        cause: Option<Cause>,
    ) {
        let Some(instance) = self.instance(url) else { return };
        (instance.outcome, instance.features) = (Some(outcome), features);
        self.publish_status(cause);
    }

    /// Notes why a proxy has rejected a backend of each of these routes, which keep their rules.
    pub fn set_rejected_backends(&mut self, config: &Config, problems: Rejected, cause: Option<Cause>) {
        let rejections = problems.into_iter().filter_map(|(id, problem)| {
            let generation = config.routes.get(&id)?.route.generation;
            Some((id, Rejection { generation, problem, serving: Some(generation) }))
        });
        if std::mem::replace(&mut self.rejected_backends, rejections.collect()) != self.rejected_backends {
            self.publish_rejections(cause);
        }
    }

    pub fn forget_rejected_backends(&mut self) {
        self.rejected_backends.clear();
    }

    /// Has the state take over the leader's record.
    pub fn follow(&mut self, record: Record) {
        self.state.iter_mut().for_each(|state| state.follow(record.clone()));
        self.invalidate(&Causes::default());
    }

    pub fn learn_rejections(&mut self, memo: &str) {
        if self.state.as_mut().is_some_and(|state| state.learn_rejections(memo)) {
            self.invalidate(&Causes::default());
        }
    }

    /// Publishes the state of the proxies, for the reconcilers that write status.
    pub fn publish_sync_status(&mut self, status: SyncStatus, policies: AppliedPolicies, cause: Option<Cause>) {
        self.served_at = status.is_serving().then(Instant::now).or(self.served_at);
        let is_down = status.instances.is_empty() || self.served_at.is_none_or(|at| at.elapsed() > OUTAGE_AFTER);
        let features = status.features.clone();
        self.runtime.publish(&self.key, is_down.then_some(Outage), cause);
        self.runtime.publish(&self.key, Some(status), cause);
        self.runtime.publish(&self.key, Some(policies), cause);
        self.runtime.publish(&self.key, Some(InitialSyncDone(features)), cause);
    }

    pub fn withdraw_sync_status(&self) {
        self.runtime.publish::<SyncStatus>(&self.key, None, None);
        self.runtime.publish::<InitialSyncDone>(&self.key, None, None);
        self.runtime.publish::<Outage>(&self.key, None, None);
        self.runtime.publish::<AppliedPolicies>(&self.key, None, None);
    }

    /// Withdraws all that has been published about the data plane.
    pub fn withdraw(&mut self) {
        self.rejected_backends.clear();
        self.instances = None;
        self.withdraw_sync_status();
        self.runtime.publish::<CurrentConfig>(&self.key, None, None);
        self.runtime.publish::<Record>(&self.key, None, None);
        publish_differences(&self.runtime, &mut self.published_rejections, OrdMap::new(), None);
        publish_differences(&self.runtime, &mut self.published_unserved, OrdMap::new(), None);
    }

    fn state(&mut self) -> Option<&mut DataPlaneState> {
        if self.state.is_none() {
            let read =
                |view: &mut KeyedView<'_, _>| view.read(&Input::Record, |view| self.records.read(view, &self.key));
            self.state = self.subscription.read(read).map(|record| DataPlaneState::new(self.key.clone(), record));
        }
        self.state.as_mut()
    }

    /// The state, once it is up to date and its results are published.
    fn current(&mut self, cause: Option<Cause>) -> Option<&DataPlaneState> {
        if !self.is_current {
            self.state()?;
            let state = self.state.as_mut()?;
            self.subscription.read(|view| state.update(view)).filter(|exists| *exists)?;
            self.is_current = true;
            state.take_record().into_iter().for_each(|record| self.runtime.publish(&self.key, Some(record), cause));
            publish_differences(&self.runtime, &mut self.published_unserved, state.unserved().clone(), cause);
            self.runtime.publish(&self.key, Some(CurrentConfig(state.config().clone())), None);
            self.publish_rejections(cause);
        }
        self.state.as_ref()
    }

    /// What any one proxy rejects counts as rejected.
    fn publish_rejections(&mut self, cause: Option<Cause>) {
        // Until a proxy has answered, it may hold last good rules that this process has not seen.
        let Some(state) = self.state.as_ref().filter(|_| self.has_answer) else { return };
        let mut all = state.rejections().clone();
        self.rejected_backends.iter().for_each(|(id, it)| _ = all.entry(id.clone()).or_insert_with(|| it.clone()));
        all.extend(self.instances.iter().flatten().flat_map(|(_, instance)| instance.rejections.clone()));
        publish_differences(&self.runtime, &mut self.published_rejections, all, cause);
    }

    /// Waits for every proxy's first answer, so that a new leader's first status equals the last leader's last.
    fn publish_status(&mut self, cause: Option<Cause>) {
        let all = || self.instances.iter().flatten();
        let problem =
            |instance: &InstanceState| Some(instance.outcome.as_ref()?.as_ref().err().map(Failure::to_string));
        let Some(instances) = all().map(|(url, instance)| Some((url.clone(), problem(instance)?))).collect() else {
            return;
        };
        let features = ProxyFeatures::common_to(all().map(|(_, instance)| &instance.features));
        let conflict = all().find_map(|(url, instance)| match &instance.outcome {
            Some(Err(Failure::Conflicted(why))) => Some(format!("{url}: {why}")),
            _ => None,
        });
        let policies = AppliedPolicies(all().map(|(_, instance)| instance.policies.clone()).collect());
        self.publish_sync_status(SyncStatus { instances, features, conflict }, policies, cause);
    }

    /// After a change of engine, what the old one reports says nothing about the new one.
    fn has_engine(&self, engine: &dyn Engine) -> bool {
        self.state.as_ref().and_then(DataPlaneState::engine).map(Engine::name) == Some(engine.name())
    }

    fn instance(&mut self, url: &str) -> Option<&mut InstanceState> {
        self.instances.as_mut()?.get_mut(url)
    }
}

/// Publishes the values of `new` that differ from the `published` ones, and withdraws those that it lacks.
fn publish_differences<D: Derived + Clone>(
    runtime: &Handle,
    published: &mut OrdMap<Key, D>,
    new: OrdMap<Key, D>,
    cause: Option<Cause>,
) {
    differences(published, &new).for_each(|(id, [_, value])| runtime.publish(id, value.cloned(), cause));
    *published = new;
}
