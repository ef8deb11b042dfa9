//! The actor for one DataPlane: assembles its configuration when an instance is ready for it, and reports.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use actix::{Actor, ActorContext, AsyncContext, Context, Handler, Message, SpawnHandle, StreamHandler, WrapFuture};
use tokio::sync::Notify;
use tokio::time::Instant;
use troupe_actors::{Changed, CrashGuard, Derived, Handle, Key, Subscription, View, Worker};
use troupe_observability::{Cause, Causes};

use super::assemble::{Assembly, assemble, needed};
use super::instance::{self, Assignment};
use super::ledger::Ledger;
use super::record::{Record, Records};
use super::rival::{self, Rival};
use super::{Assembled, Inspected, Outage, Refusal, Report};
use crate::gateway::data_plane::{Access, Target};
use crate::gateway::engine::{Abilities, EngineKind, Failure, Note};
use crate::gateway::model::{Config, Unserved};

/// An outage changes the status of every object of APISIX's kinds, so one failed request is not taken for one.
const OUTAGE_AFTER: Duration = Duration::from_secs(3);

pub struct Plane {
    key: Key,
    runtime: Handle,
    encoder: Worker,
    records: Records,
    subscription: Subscription,
    /// For reads that the configuration does not depend on.
    lookups: Subscription,
    /// Absent until the record has been read.
    ledger: Option<Ledger>,
    /// Absent while it is out of date.
    config: Option<Arc<Config>>,
    /// Those of routes, as last assembled.
    refusals: BTreeMap<Key, Refusal>,
    /// The ids under which refusals are published, and what is unserved.
    published: [Vec<Key>; 2],
    engine: Option<EngineKind>,
    /// Whether any instance has answered in this term.
    has_answer: bool,
    /// When an instance last held the configuration, in this term.
    served_at: Option<Instant>,
    /// By URL. Absent until the first [`Retarget`].
    members: Option<BTreeMap<String, Member>>,
    crash_guard: CrashGuard,
}

struct Member {
    access: Access,
    task: SpawnHandle,
    wake: Rc<Notify>,
    /// The changes that it has yet to push.
    causes: Causes,
    /// Absent until its first attempt ends.
    outcome: Option<Result<(), Failure>>,
    abilities: Abilities,
    /// What it last rejected of the things that are not routes.
    rejected: BTreeMap<Key, Refusal>,
}

#[derive(Message)]
#[rtype("()")]
pub struct Retarget(pub Target, pub Causes);

#[derive(Message)]
#[rtype("()")]
pub enum Stop {
    Deleted,
    /// Its counters stay, since this replica may lead again.
    LeadershipLost,
}

/// An instance has had its first answer, and hands over the memo in its proxy, if that holds this plane's configuration.
/// The answer is false while the record has yet to be read.
#[derive(Message)]
#[rtype("bool")]
pub struct Recall(pub Option<String>);

/// An instance has found another data plane's note in its proxy. There is no answer while that cannot be told.
#[derive(Message)]
#[rtype("Option<Option<Rival>>")]
pub struct Found(pub Note);

/// An instance answers again after an outage, or has been found empty.
#[derive(Message)]
#[rtype("()")]
pub struct Returned;

/// An instance asks for the current configuration. There is none while routes are still being worked through.
#[derive(Message)]
#[rtype("Option<(Arc<Config>, Causes)>")]
pub struct Pull(pub String);

/// An instance's proxy holds a configuration. The answer is whether that can stand.
#[derive(Message)]
#[rtype("bool")]
pub struct Applied {
    pub url: String,
    pub config: Arc<Config>,
    pub rejections: Vec<(Key, String)>,
    pub cause: Option<Cause>,
}

/// An instance has ended an attempt.
#[derive(Message)]
#[rtype("()")]
pub struct Attempted {
    pub url: String,
    pub outcome: Result<(), Failure>,
    pub abilities: Abilities,
    pub cause: Option<Cause>,
}

impl Plane {
    pub fn new(key: Key, runtime: Handle, encoder: Worker, records: Records) -> Self {
        Self {
            subscription: runtime.subscribe(),
            lookups: runtime.subscribe(),
            crash_guard: runtime.crash_guard(&format!("DataPlane {key}")),
            key,
            runtime,
            encoder,
            records,
            ledger: None,
            config: None,
            refusals: BTreeMap::new(),
            published: Default::default(),
            engine: None,
            has_answer: false,
            served_at: None,
            members: None,
        }
    }

    /// Assembly waits until an instance asks, which paces it by what the proxies can take.
    fn invalidate(&mut self, causes: &Causes) {
        self.config = None;
        let Some(members) = &mut self.members else { return };
        for member in members.values_mut() {
            member.causes.merge(causes);
            member.wake.notify_one();
        }
        // Routes need their statuses even with no proxy to ask.
        if members.is_empty() && self.current(causes.first()).is_some() {
            self.report(causes.first());
        }
    }

    /// Reads the record on first use. From then on this actor is its only writer.
    fn ledger(&mut self) -> Option<&mut Ledger> {
        if self.ledger.is_none() {
            self.ledger = self.subscription.read(|view| self.records.read(view, &self.key)).map(Ledger::from_record);
        }
        self.ledger.as_mut()
    }

    fn current(&mut self, cause: Option<Cause>) -> Option<Arc<Config>> {
        if self.config.is_none() {
            self.ledger()?;
            let ledger = self.ledger.as_mut()?;
            // A plane with no target is about to be stopped, and its routes have only been withdrawn with it.
            let assembled = |view: &View<'_>| Some(assemble(&self.key, view.derived(&self.key)?, ledger, view));
            let Assembly { config, refusals, owners } = self.subscription.read(assembled)??;
            ledger.retain(&config);
            ledger.owners = owners;
            self.runtime.publish(&self.key, Some(ledger.to_record(needed(&config, &refusals))), cause);

            self.refusals = refusals;
            self.publish_refusals(cause);
            replace(&self.runtime, &mut self.published[1], config.unserved.clone(), cause);
            self.config = Some(config.into());
            self.runtime.publish(&self.key, self.config.clone().map(Assembled), None);
        }
        self.config.clone()
    }

    /// What any one instance rejects counts as rejected.
    fn publish_refusals(&mut self, cause: Option<Cause>) {
        let rejected = self.members.iter().flatten().flat_map(|(_, member)| member.rejected.clone());
        // Until a proxy has answered, it may hold last good rules that nobody here has seen.
        let all = self.refusals.clone().into_iter().chain(rejected).filter(|_| self.has_answer).collect();
        replace(&self.runtime, &mut self.published[0], all, cause);
    }

    /// Waits for every instance's first answer, so that a new leader's first report is the last leader's last.
    fn report(&mut self, cause: Option<Cause>) {
        let members = || self.members.iter().flatten();
        let problem = |member: &Member| Some(member.outcome.as_ref()?.as_ref().err().map(Failure::to_string));
        let Some(instances) = members().map(|(url, member)| Some((url.clone(), problem(member)?))).collect() else {
            return;
        };
        let abilities = Abilities::shared_by(members().map(|(_, member)| &member.abilities));
        let conflict = members().find_map(|(url, member)| match &member.outcome {
            Some(Err(Failure::Conflicted(why))) => Some(format!("{url}: {why}")),
            _ => None,
        });
        let report = Report { instances, abilities: abilities.clone(), conflict };
        self.served_at = report.is_serving().then(Instant::now).or(self.served_at);
        let is_down = report.instances.is_empty() || self.served_at.is_none_or(|at| at.elapsed() > OUTAGE_AFTER);
        self.runtime.publish(&self.key, is_down.then_some(Outage), cause);
        self.runtime.publish(&self.key, Some(report), cause);
        self.runtime.publish(&self.key, Some(Inspected(abilities)), cause);
    }

    fn member(&mut self, url: &str) -> Option<&mut Member> {
        self.members.as_mut()?.get_mut(url)
    }
}

/// Publishes `facts`, and withdraws the others under `published`.
fn replace<F: Derived>(runtime: &Handle, published: &mut Vec<Key>, facts: BTreeMap<Key, F>, cause: Option<Cause>) {
    published.iter().filter(|id| !facts.contains_key(id)).for_each(|id| runtime.publish::<F>(id, None, cause));
    *published = facts.keys().cloned().collect();
    facts.into_iter().for_each(|(id, fact)| runtime.publish(&id, Some(fact), cause));
}

impl Actor for Plane {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.subscription.changes());
    }
}

impl StreamHandler<Changed> for Plane {
    fn handle(&mut self, changed: Changed, _: &mut Context<Self>) {
        self.invalidate(&changed.causes);
    }
}

impl Handler<Retarget> for Plane {
    type Result = ();

    fn handle(&mut self, Retarget(target, causes): Retarget, context: &mut Context<Self>) {
        if self.engine.replace(target.engine).is_some_and(|earlier| earlier != target.engine) {
            self.ledger.iter_mut().for_each(Ledger::forgive);
        }
        let wanted = target.instances;
        let mut members = self.members.take().unwrap_or_default();
        for (_, gone) in members.extract_if(.., |url, member| wanted.get(url) != Some(&member.access)) {
            context.cancel_future(gone.task);
        }
        for (url, access) in wanted {
            members.entry(url).or_insert_with(|| {
                let wake = Rc::new(Notify::new());
                let assignment = Assignment {
                    owner: self.key.clone(),
                    access: access.clone(),
                    plane: context.address(),
                    wake: wake.clone(),
                    gate: self.runtime.gate().clone(),
                    encoder: self.encoder.clone(),
                };
                let task = context.spawn(instance::run(assignment).into_actor(self));
                let (causes, abilities, rejected) = Default::default();
                Member { access, task, wake, causes, outcome: None, abilities, rejected }
            });
        }
        self.members = Some(members);
        self.invalidate(&causes);
    }
}

impl Handler<Recall> for Plane {
    type Result = bool;

    fn handle(&mut self, Recall(memo): Recall, _: &mut Context<Self>) -> bool {
        let is_first = !self.has_answer;
        let Some(ledger) = self.ledger() else { return false };
        match memo {
            Some(memo) => ledger.recall(&memo),
            // The proxy has restarted since the record was written, perhaps with the plugins that it lacked.
            None if is_first => ledger.forgive(),
            None => {}
        }
        self.has_answer = true;
        self.invalidate(&Causes::default());
        true
    }
}

impl Handler<Found> for Plane {
    type Result = Option<Option<Rival>>;

    fn handle(&mut self, Found(note): Found, _: &mut Context<Self>) -> Self::Result {
        self.lookups.read(|view| rival::find(view, &self.key, &note))
    }
}

impl Handler<Returned> for Plane {
    type Result = ();

    fn handle(&mut self, _: Returned, _: &mut Context<Self>) {
        if !self.refusals.is_empty() {
            self.ledger.iter_mut().for_each(Ledger::forgive);
            self.invalidate(&Causes::default());
        }
    }
}

impl Handler<Pull> for Plane {
    type Result = Option<(Arc<Config>, Causes)>;

    fn handle(&mut self, Pull(url): Pull, _: &mut Context<Self>) -> Self::Result {
        let cause = self.member(&url)?.causes.first();
        let config = self.current(cause)?;
        Some((config, std::mem::take(&mut self.member(&url)?.causes)))
    }
}

impl Handler<Applied> for Plane {
    type Result = bool;

    fn handle(&mut self, Applied { url, config, rejections, cause }: Applied, _: &mut Context<Self>) -> bool {
        let rejected = Refusal::of_parts(&config, &rejections);
        if let Some(member) = self.member(&url).filter(|member| member.rejected != rejected) {
            member.rejected = rejected;
            self.publish_refusals(cause);
        }
        let must_reassemble = self.ledger.as_mut().is_some_and(|ledger| ledger.record(&config, &rejections));
        if must_reassemble {
            self.invalidate(&cause.into());
        }
        !must_reassemble
    }
}

impl Handler<Attempted> for Plane {
    type Result = ();

    fn handle(&mut self, Attempted { url, outcome, abilities, cause }: Attempted, _: &mut Context<Self>) {
        let Some(member) = self.member(&url) else { return };
        (member.outcome, member.abilities) = (Some(outcome), abilities);
        self.report(cause);
    }
}

impl Handler<Stop> for Plane {
    type Result = ();

    fn handle(&mut self, stop: Stop, context: &mut Context<Self>) {
        self.runtime.publish::<Report>(&self.key, None, None);
        self.runtime.publish::<Inspected>(&self.key, None, None);
        self.runtime.publish::<Assembled>(&self.key, None, None);
        self.runtime.publish::<Outage>(&self.key, None, None);
        self.runtime.publish::<Record>(&self.key, None, None);
        replace::<Refusal>(&self.runtime, &mut self.published[0], BTreeMap::new(), None);
        replace::<Unserved>(&self.runtime, &mut self.published[1], BTreeMap::new(), None);
        if matches!(stop, Stop::Deleted) {
            instance::forget(&self.key);
        }
        self.crash_guard.retire();
        context.stop();
    }
}
