//! Keeps one proxy process holding its DataPlane's configuration, through edits, restarts and drift.

use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use actix::{Addr, MailboxError};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until, timeout};
use tracing::{Instrument, field, info_span};
use troupe_actors::{Backoff, Gate, Key, Permit, Worker};
use troupe_observability::metrics::{Counter, Family, Gauge, Histogram};
use troupe_observability::{Cause, Causes, Interest};

use super::plane::{Applied, Attempted, Found, Plane, Pull, Recall, Returned};
use super::rival::Rival;
use crate::gateway::data_plane::Access;
use crate::gateway::engine::{Abilities, Admin, Apisix, Engine, EngineKind, Failure, Inspection, Note, Traefik};
use crate::gateway::model::Config;

/// How often a proxy is asked what it holds, which is how a restart is noticed.
const POLL: Duration = Duration::from_millis(500);
/// For a proxy that is slow to say, as APISIX is with thousands of routes.
const LONGEST_POLL: Duration = Duration::from_millis(1500);
/// A proxy rebuilds everything on each push. Resting this many times as long as that took leaves it most of its CPU.
const REST_FACTOR: u32 = 3;
const LONGEST_REST: Duration = Duration::from_secs(1);
/// How long an older data plane that has been edited is given to show that it still reaches the proxy.
const RIVAL_PATIENCE: Duration = Duration::from_secs(5);

static PUSHES: LazyLock<Family<2, Counter>> =
    LazyLock::new(|| Family::counters("pushes", "Configurations pushed to proxies", ["dataplane", "result"]));
static PUSH_SECONDS: LazyLock<Family<1, Histogram>> =
    LazyLock::new(|| Family::durations("push_duration_seconds", "From a push until it is served", ["dataplane"]));
static IN_SYNC: LazyLock<Family<2, Gauge>> = LazyLock::new(|| {
    Family::gauges("proxy_in_sync", "Whether the last attempt left the proxy up to date", ["dataplane", "endpoint"])
});

/// Ends a plane's series: planes come and go with Gateways.
pub fn forget(plane: &Key) {
    let label = plane.to_string();
    ["ok", "error"].into_iter().for_each(|result| PUSHES.remove([&label, result]));
    PUSH_SECONDS.remove([&label]);
}

pub struct Assignment {
    pub owner: Key,
    pub access: Access,
    pub plane: Addr<Plane>,
    pub wake: Rc<Notify>,
    pub gate: Gate,
    pub encoder: Worker,
}

/// Runs until it is cancelled.
pub async fn run(assignment: Assignment) {
    match Admin::new(assignment.access.clone()) {
        Ok(admin) => match assignment.access.engine {
            EngineKind::Traefik => Instance::new(assignment, Traefik::new(admin)).run().await,
            EngineKind::Apisix => Instance::new(assignment, Apisix::new(admin)).run().await,
        },
        Err(failure) => {
            let (url, abilities) = (assignment.access.url, Abilities::default());
            assignment.plane.do_send(Attempted { url, outcome: Err(failure), abilities, cause: None });
        }
    }
}

/// Empties a proxy, unless another data plane has taken it over.
pub async fn clear(owner: Key, access: Access, gate: Gate) {
    async fn attempt<E: Engine>(owner: &Key, access: &Access, gate: &Gate) -> Result<(), Failure> {
        let mut engine = E::new(Admin::new(access.clone())?);
        let Inspection { note, layout, .. } = engine.inspect().await?;
        let Some(permit) = gate.permit().filter(|_| note.is_some_and(|note| note.owner == owner.to_string())) else {
            return Ok(());
        };
        let nothing = E::encode(&Config::empty(owner.clone()), &layout);
        engine.push(&nothing, &permit).await?;
        if let Some(later) = engine.repeat_at() {
            sleep_until(later).await;
            // Another data plane may have come meanwhile.
            if engine.inspect().await?.note.is_none_or(|note| note.owner == owner.to_string()) {
                engine.push(&nothing, &permit).await?;
            }
        }
        Ok(())
    }

    for attempts_left in (0..10).rev() {
        let outcome = match access.engine {
            EngineKind::Traefik => attempt::<Traefik>(&owner, &access, &gate).await,
            EngineKind::Apisix => attempt::<Apisix>(&owner, &access, &gate).await,
        };
        match outcome {
            Ok(()) => return,
            Err(_) if attempts_left > 0 => sleep(POLL).await,
            Err(failure) => {
                tracing::warn!(dataplane = %owner, endpoint = access.url, "cannot empty a proxy: {failure}")
            }
        }
    }
}

pub struct Instance<E: Engine> {
    assignment: Assignment,
    label: String,
    engine: E,
    has_recalled: bool,
    /// Whether it held anything of ours when last asked. Absent if it did not answer.
    was_filled: Option<bool>,
    wanted: Option<Wanted<E>>,
    /// The changes that the proxy has yet to take.
    causes: Causes,
    /// The push that the next report is about.
    cause: Option<Cause>,
    /// As last seen: an outage does not make a port unavailable.
    abilities: Abilities,
    /// Another data plane's note, and since when the proxy has had it. It is kept while the proxy is empty.
    foreign: Option<(Note, Instant)>,
    failed_pushes: Backoff,
    /// How long to leave the proxy alone after this attempt.
    rest: Duration,
    /// How long until it is asked again, if nothing changes.
    poll: Duration,
}

struct Wanted<E: Engine> {
    config: Arc<Config>,
    /// Kept, so that a restarted proxy is refilled with no more work.
    encoded: Option<(E::Layout, E::Payload)>,
    /// Whether the proxy has been asked what it rejected of this.
    verified: bool,
}

/// What an attempt came to, short of a failure.
#[derive(PartialEq)]
enum Progress {
    InSync,
    /// There is no configuration or permit yet, or the proxy rejected a part and another configuration follows.
    Unsettled,
}

impl From<MailboxError> for Failure {
    fn from(error: MailboxError) -> Self {
        Self::Unexpected(error.to_string())
    }
}

impl<E: Engine> Instance<E> {
    fn new(assignment: Assignment, engine: E) -> Self {
        let (label, (causes, failed_pushes, rest)) = (assignment.owner.to_string(), Default::default());
        Self {
            assignment,
            label,
            engine,
            has_recalled: false,
            was_filled: None,
            wanted: None,
            causes,
            cause: None,
            abilities: Abilities::default(),
            foreign: None,
            failed_pushes,
            rest,
            poll: POLL,
        }
    }

    async fn run(mut self) {
        let mut reported = None;
        loop {
            let outcome = match self.attempt().await {
                Ok(Progress::Unsettled) | Err(Failure::LeadershipLost(_)) => None,
                Ok(Progress::InSync) => Some(Ok(())),
                Err(failure) => {
                    self.rest = self.rest.max(POLL / 2);
                    Some(Err(failure))
                }
            };
            if let Some(outcome) = outcome {
                let (url, label) = (self.assignment.access.url.clone(), &self.label);
                IN_SYNC.with([label, &url]).set(outcome.is_ok().into());
                match &outcome {
                    _ if reported.as_ref() == Some(&outcome) => {}
                    Ok(()) => tracing::info!(dataplane = label, endpoint = url, "the proxy is in sync"),
                    Err(problem) => {
                        tracing::warn!(dataplane = label, endpoint = url, "the proxy is out of sync: {problem}")
                    }
                }
                reported = Some(outcome.clone());
                self.assignment.plane.do_send(Attempted {
                    url,
                    outcome,
                    abilities: self.abilities.clone(),
                    cause: self.cause.take(),
                });
            }
            let rest = std::mem::take(&mut self.rest);
            if !rest.is_zero() {
                sleep(rest).await;
            }
            let _ = timeout(self.poll.saturating_sub(rest), self.assignment.wake.notified()).await;
        }
    }

    /// Brings the proxy up to date.
    async fn attempt(&mut self) -> Result<Progress, Failure> {
        let asked = Instant::now();
        let inspection = self.engine.inspect().await;
        self.poll = if inspection.is_ok() { (asked.elapsed() * 20).clamp(POLL, LONGEST_POLL) } else { POLL };
        let is_filled = inspection.as_ref().ok().map(|inspection| inspection.note.is_some());
        let was_filled = std::mem::replace(&mut self.was_filled, is_filled);
        if self.has_recalled && matches!((was_filled, is_filled), (None, Some(_)) | (Some(true), Some(false))) {
            self.assignment.plane.send(Returned).await?;
        }
        if let Ok(Inspection { note, .. }) = &inspection
            && !self.has_recalled
        {
            let memo = note.as_ref().filter(|note| note.owner == self.label).map(|note| note.memo.clone());
            self.wanted = None;
            self.has_recalled = self.assignment.plane.send(Recall(memo)).await?;
            if !self.has_recalled {
                return Ok(Progress::Unsettled);
            }
        }
        // Even for an unreachable proxy, so that the first answer finds a configuration waiting.
        if let Some((config, causes)) = self.assignment.plane.send(Pull(self.assignment.access.url.clone())).await? {
            self.causes.merge(&causes);
            if !self.wanted.as_ref().is_some_and(|wanted| Arc::ptr_eq(&wanted.config, &config)) {
                self.wanted = Some(Wanted { config, encoded: None, verified: false });
            }
        }
        let Some(mut wanted) = self.wanted.take() else { return Ok(Progress::Unsettled) };
        let settled = async { self.sync(&mut wanted, inspection?).await }.await;
        self.wanted = Some(wanted);
        settled
    }

    async fn sync(&mut self, wanted: &mut Wanted<E>, inspection: Inspection<E::Layout>) -> Result<Progress, Failure> {
        let Inspection { layout, abilities, note } = inspection;
        self.abilities = abilities;
        if !self.is_free(note).await? {
            return Ok(Progress::Unsettled);
        }
        let (layout, encoded) = match wanted.encoded.take().filter(|(encoded_for, _)| *encoded_for == layout) {
            Some(kept) => kept,
            None => {
                let (config, started) = (wanted.config.clone(), Instant::now());
                let job = self.assignment.encoder.run(move || (layout.clone(), E::encode(&config, &layout)));
                let encoded = job.await.map_err(|panic| Failure::Unexpected(panic.to_string()))?;
                self.rest = (started.elapsed() * REST_FACTOR).min(LONGEST_REST);
                encoded
            }
        };
        let (_, encoded) = wanted.encoded.insert((layout, encoded));
        if !self.engine.holds(encoded) {
            wanted.verified = false;
            let Some(permit) = self.assignment.gate.permit() else { return Ok(Progress::Unsettled) };
            self.push(encoded, &permit, wanted.config.routes.len()).await?;
        }
        self.causes = Causes::default();
        if !wanted.verified {
            let (config, rejections) = (wanted.config.clone(), self.engine.rejections(&wanted.config, encoded).await?);
            let applied = Applied { url: self.assignment.access.url.clone(), config, rejections, cause: self.cause };
            wanted.verified = self.assignment.plane.send(applied).await?;
        }
        if wanted.verified {
            return Ok(Progress::InSync);
        }
        // A rejected route's requests fall through to other routes until its last good rules are back.
        self.rest = Duration::ZERO;
        Ok(Progress::Unsettled)
    }

    /// Whether the proxy is known to be no older data plane's. It fails if it is known to be one's.
    async fn is_free(&mut self, note: Option<Note>) -> Result<bool, Failure> {
        match note {
            Some(note) if note.owner == self.label => self.foreign = None,
            Some(note) if self.foreign.as_ref().is_none_or(|(known, _)| *known != note) => {
                self.foreign = Some((note, Instant::now()))
            }
            _ => {}
        }
        let Some((note, since)) = &self.foreign else { return Ok(true) };
        match self.assignment.plane.send(Found(note.clone())).await? {
            None => Ok(false),
            Some(None) => Ok(true),
            Some(Some(Rival::Edited)) => Ok(since.elapsed() > RIVAL_PATIENCE),
            Some(Some(Rival::Current(why))) => {
                self.foreign = Some((note.clone(), Instant::now()));
                Err(Failure::Conflicted(why))
            }
        }
    }

    async fn push(&mut self, encoded: &E::Payload, permit: &Permit, routes: usize) -> Result<(), Failure> {
        let (dataplane, endpoint, started) = (&self.label, &self.assignment.access.url, Instant::now());
        if self.causes.is_empty() {
            self.causes
                .add(Cause::root("resync", Interest::Low, started.into_std(), || [("endpoint", endpoint.clone())]));
        }
        let span = self.causes.span(|| {
            info_span!("push", dataplane, endpoint, routes = routes as i64, otel.status_description = field::Empty)
        });
        self.cause = Cause::of(&span);
        let pushed = self.engine.push(encoded, permit).instrument(span.clone()).await;

        PUSHES.with([dataplane, if pushed.is_ok() { "ok" } else { "error" }]).inc();
        match &pushed {
            Ok(()) => {
                PUSH_SECONDS.with([dataplane]).observe(started.elapsed().as_secs_f64());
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

impl<E: Engine> Drop for Instance<E> {
    fn drop(&mut self) {
        IN_SYNC.remove([&self.label, &self.assignment.access.url]);
    }
}
