//! Keeps one proxy holding its data plane's configuration, through edits, restarts and drift.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};
use tracing::{Instrument, field, info_span};
use troupe_actors::{Backoff, Gate, Permit, Worker};
use troupe_observability::{Cause, Causes, Interest};

use super::coordinator::Coordinator;
use crate::gateway::deliver::conflict::Conflict;
use crate::gateway::engine::metrics::{CHANGE_SECONDS, IN_SYNC, PUSH_SECONDS, PUSHES};
use crate::gateway::engine::{Connection, Engine, Failure, Inspection, OwnershipMarker, Update};
use crate::gateway::ir::{Config, PolicySet, ProxyFeatures};

/// How often a proxy is asked what it holds, which is how a restart is noticed.
const POLL: Duration = Duration::from_millis(500);
/// The interval for a proxy that is slow to answer, as APISIX is with thousands of routes.
const LONGEST_POLL: Duration = Duration::from_millis(1500);
/// The interval while a proxy holds policies that it does not serve yet.
const POLICY_POLL: Duration = Duration::from_millis(100);
/// A proxy rebuilds everything on each push. Resting this many times as long as that took leaves it most of its CPU.
const REST_FACTOR: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(1);
/// How long an older data plane that has been edited is given to show that it still reaches the proxy.
const CONFLICT_GRACE: Duration = Duration::from_secs(5);

pub struct InstanceContext {
    /// The data plane's key, as metrics and markers hold it.
    pub data_plane: String,
    pub url: String,
    pub engine: &'static dyn Engine,
    pub coordinator: Rc<RefCell<Coordinator>>,
    pub wake: Rc<Notify>,
    pub gate: Gate,
    pub worker: Worker,
}

/// Runs until it is cancelled.
pub async fn run(context: InstanceContext, connection: Result<Box<dyn Connection>, Failure>) {
    match connection {
        Ok(connection) => Instance::new(context).run(connection).await,
        Err(failure) => {
            context.coordinator.borrow_mut().attempted(&context.url, Err(failure), ProxyFeatures::default(), None)
        }
    }
}

struct Instance {
    context: InstanceContext,
    /// Whether the coordinator has taken the proxy's memo.
    has_restored: bool,
    /// Whether the proxy held anything of troupe's when it was last asked. `None` if it did not answer.
    was_filled: Option<bool>,
    wanted: Option<Arc<Config>>,
    /// Whether the proxy has been asked what it rejects of `wanted`, since the last push.
    is_verified: bool,
    /// The policies that the proxy is known to enforce. `None` until that is first known.
    enforced: Option<PolicySet>,
    /// Later policies that it holds, and when it will serve them.
    pending: Option<(PolicySet, Instant)>,
    /// The changes that the proxy has yet to take.
    causes: Causes,
    /// The push that the next status is about.
    cause: Option<Cause>,
    /// As they were last seen, so that an outage does not make a port unavailable.
    features: ProxyFeatures,
    /// Another data plane's marker, and since when the proxy has had it. It is remembered while the proxy is empty.
    foreign_marker: Option<(OwnershipMarker, Instant)>,
    failed_pushes: Backoff,
    /// How long to leave the proxy alone after this attempt.
    rest: Duration,
    /// How long until the proxy is asked again, if nothing changes.
    poll: Duration,
}

/// What an attempt has come to, short of a failure.
enum Progress {
    InSync,
    /// There is no configuration, permit or word on policies yet, or the proxy has rejected a part and another
    /// configuration follows.
    Unsettled,
}

impl Instance {
    fn new(context: InstanceContext) -> Self {
        Self {
            context,
            has_restored: false,
            was_filled: None,
            wanted: None,
            is_verified: false,
            enforced: None,
            pending: None,
            causes: Causes::default(),
            cause: None,
            features: ProxyFeatures::default(),
            foreign_marker: None,
            failed_pushes: Backoff::default(),
            rest: Duration::ZERO,
            poll: POLL,
        }
    }

    async fn run(mut self, mut connection: Box<dyn Connection>) {
        let mut reported = None;
        loop {
            match self.attempt(&mut *connection).await {
                Ok(Progress::Unsettled) | Err(Failure::LeadershipLost(_)) => {}
                Ok(Progress::InSync) => self.report(Ok(()), &mut reported),
                Err(failure) => {
                    self.rest = self.rest.max(POLL / 2);
                    self.report(Err(failure), &mut reported);
                }
            }
            let rest = std::mem::take(&mut self.rest);
            if !rest.is_zero() {
                sleep(rest).await;
            }
            let _ = timeout(self.poll.saturating_sub(rest), self.context.wake.notified()).await;
        }
    }

    /// Logs an outcome only if it differs from the `last` one.
    fn report(&mut self, outcome: Result<(), Failure>, last: &mut Option<Result<(), Failure>>) {
        let InstanceContext { data_plane: dataplane, url: endpoint, coordinator, .. } = &self.context;
        IN_SYNC.with([dataplane, endpoint]).set(outcome.is_ok().into());
        match &outcome {
            _ if last.replace(outcome.clone()).as_ref() == Some(&outcome) => {}
            Ok(()) => tracing::info!(dataplane, endpoint, "the proxy is in sync"),
            Err(problem) => tracing::warn!(dataplane, endpoint, "the proxy is out of sync: {problem}"),
        }
        coordinator.borrow_mut().attempted(endpoint, outcome, self.features.clone(), self.cause.take());
    }

    async fn attempt(&mut self, connection: &mut dyn Connection) -> Result<Progress, Failure> {
        let asked = Instant::now();
        let inspection = connection.inspect().await;
        self.poll = if inspection.is_ok() { (asked.elapsed() * 20).clamp(POLL, LONGEST_POLL) } else { POLL };
        // Even for a proxy that does not answer, so that routes get a status and its first answer finds a configuration.
        let Some(config) = self.pull(inspection.as_ref().ok()) else { return Ok(Progress::Unsettled) };
        let Inspection { marker, features } = inspection?;
        self.features = features;
        if !self.is_free(marker)? {
            return Ok(Progress::Unsettled);
        }
        match self.sync(connection, &config).await? {
            Progress::InSync => Ok(self.follow_policies(connection, &config.policies)),
            Progress::Unsettled => Ok(Progress::Unsettled),
        }
    }

    /// Reports the policies that the proxy `holds` only once it serves them, since no request may get past a policy that
    /// is `Accepted`.
    fn follow_policies(&mut self, connection: &dyn Connection, holds: &PolicySet) -> Progress {
        if self.enforced.as_ref() != Some(holds) && self.pending.is_none() && connection.repeat_at().is_none() {
            self.pending = Some((holds.clone(), connection.served_at().unwrap_or_else(Instant::now)));
        }
        if let Some((policies, _)) = self.pending.take_if(|(_, served_at)| *served_at <= Instant::now()) {
            self.context.coordinator.borrow_mut().enforces(&self.context.url, self.context.engine, &policies);
            self.enforced = Some(policies);
        }
        if self.enforced.as_ref() != Some(holds) {
            self.poll = POLICY_POLL;
        }
        // A new leader's first report must not take back what the last leader has accepted.
        if self.enforced.is_none() && !holds.is_empty() { Progress::Unsettled } else { Progress::InSync }
    }

    /// Tells the coordinator what the inspection has shown, and returns the configuration that the proxy should hold.
    fn pull(&mut self, inspection: Option<&Inspection>) -> Option<Arc<Config>> {
        let mut coordinator = self.context.coordinator.borrow_mut();
        let is_filled = inspection.map(|inspection| inspection.marker.is_some());
        let was_filled = std::mem::replace(&mut self.was_filled, is_filled);
        if self.has_restored && matches!((was_filled, is_filled), (None, Some(_)) | (Some(true), Some(false))) {
            self.is_verified = false;
            coordinator.reconnected();
        }
        if let Some(inspection) = inspection.filter(|_| !self.has_restored) {
            let marker = inspection.marker.as_ref().filter(|marker| marker.owner == self.context.data_plane);
            // A configuration from before the memo was known may lack last good rules.
            self.wanted = None;
            self.has_restored = coordinator.restore(marker.map(|marker| &*marker.memo));
            self.has_restored.then_some(())?;
        }
        if let Some((config, causes)) = coordinator.pull(&self.context.url, self.context.engine) {
            self.causes.merge(&causes);
            self.is_verified &= self.wanted.as_ref().is_some_and(|wanted| Arc::ptr_eq(wanted, &config));
            self.wanted = Some(config);
        }
        self.wanted.clone()
    }

    async fn sync(&mut self, connection: &mut dyn Connection, config: &Arc<Config>) -> Result<Progress, Failure> {
        let started = Instant::now();
        let mut update = connection.prepare(config, Some(&self.context.worker)).await?;
        if !update.is_in_sync() {
            (self.is_verified, self.rest) = (false, (started.elapsed() * REST_FACTOR).min(LONGEST_REST));
            let Some(permit) = self.context.gate.permit() else { return Ok(Progress::Unsettled) };
            self.push(&mut *update, &permit, config.routes.by_id.len()).await?;
        }
        self.causes = Causes::default();
        if !self.is_verified {
            let rejected = update.rejections().await?;
            self.is_verified = self.context.coordinator.borrow_mut().applied(
                &self.context.url,
                self.context.engine,
                config,
                &rejected,
                self.cause,
            );
        }
        if self.is_verified {
            return Ok(Progress::InSync);
        }
        // A rejected route's requests fall through to other routes until its last good rules are back.
        self.rest = Duration::ZERO;
        Ok(Progress::Unsettled)
    }

    /// Whether the proxy is known not to be an older data plane's. It fails if the proxy is known to be one's.
    fn is_free(&mut self, marker: Option<OwnershipMarker>) -> Result<bool, Failure> {
        match marker {
            Some(marker) if marker.owner == self.context.data_plane => self.foreign_marker = None,
            Some(marker) if self.foreign_marker.as_ref().is_none_or(|(known, _)| *known != marker) => {
                self.foreign_marker = Some((marker, Instant::now()))
            }
            _ => {}
        }
        let Some((marker, since)) = &mut self.foreign_marker else { return Ok(true) };
        match self.context.coordinator.borrow().find_conflict(marker) {
            None => Ok(false),
            Some(None) => Ok(true),
            Some(Some(Conflict::Edited)) => Ok(since.elapsed() > CONFLICT_GRACE),
            Some(Some(Conflict::Current(why))) => {
                *since = Instant::now();
                Err(Failure::Conflicted(why))
            }
        }
    }

    async fn push(&mut self, update: &mut (dyn Update + '_), permit: &Permit, routes: usize) -> Result<(), Failure> {
        let (dataplane, endpoint, started) = (&self.context.data_plane, &self.context.url, Instant::now());
        if self.causes.is_empty() {
            self.causes
                .add(Cause::root("resync", Interest::Low, started.into_std(), || [("endpoint", endpoint.clone())]));
        }
        let span = self.causes.span(|| {
            info_span!("push", dataplane, endpoint, routes = routes as i64, otel.status_description = field::Empty)
        });
        self.cause = Cause::of(&span);
        let pushed = update.push(permit).instrument(span.clone()).await;

        PUSHES.with([dataplane, if pushed.is_ok() { "ok" } else { "error" }]).inc();
        match &pushed {
            Ok(()) => {
                PUSH_SECONDS.with([dataplane]).observe(started.elapsed().as_secs_f64());
                if let Some(received) = self.causes.received() {
                    CHANGE_SECONDS.with([dataplane]).observe(received.elapsed().as_secs_f64());
                }
                span.in_scope(|| tracing::debug!(dataplane, endpoint, routes, "pushed"));
                self.failed_pushes.reset();
                self.rest = (self.rest + started.elapsed() * REST_FACTOR).min(LONGEST_REST);
            }
            Err(failure) => {
                span.record("otel.status_description", failure.to_string());
                self.rest = self.failed_pushes.next(POLL / 2, Duration::from_secs(10));
            }
        }
        pushed
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        IN_SYNC.remove([&self.context.data_plane, &self.context.url]);
    }
}
