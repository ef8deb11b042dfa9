//! The write gate, which hands out permits while this replica leads, and the `GateWriter` that opens and closes it.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use futures::Stream;
use tokio::sync::{RwLock, watch};
use tokio::time::{Instant, sleep_until};
use troupe_observability::metrics::Gauge;

use super::pause::Pause;
use crate::types::metrics;

/// Whether this replica may write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leadership {
    /// A term has begun, or a pause has ended.
    Leading,
    /// There is no term, or this part of the operator is paused.
    Standby,
}

#[derive(Default)]
struct TermState {
    /// The number of the current term. A term is one unbroken period of leadership.
    term: u64,
    /// When the term ends, unless the Lease is renewed first.
    deadline: Option<Instant>,
    /// Set at shutdown. Writes in flight may finish, and no new ones start.
    draining: bool,
    /// For a group's Lease: the state of the operator's Lease, and its term when the group's Lease was last renewed.
    parent: Option<(watch::Receiver<TermState>, u64)>,
}

impl TermState {
    /// Whether the term is still running. It reads the clock, because after the process was suspended the term may be
    /// over although no timer has fired yet.
    fn is_live(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() < deadline)
            && self.parent.as_ref().is_none_or(|(parent_state, term)| parent_state.borrow().is_in(*term))
    }

    fn is_in(&self, term: u64) -> bool {
        self.term == term && self.is_live()
    }

    fn is_draining(&self) -> bool {
        self.draining || self.parent.as_ref().is_some_and(|(parent_state, _)| parent_state.borrow().draining)
    }
}

/// Hands out permits while this replica leads.
#[derive(Clone)]
pub struct Gate {
    state: watch::Receiver<TermState>,
    /// Each write holds this lock for reading, so taking it for writing waits for all writes in flight.
    attempts: Arc<RwLock<()>>,
    pause: Pause,
    /// The groups that have Leases of their own.
    groups: Arc<[(&'static str, watch::Receiver<TermState>)]>,
}

/// The right to write during one term. It can expire, so it is checked at each [`attempt`](Self::attempt).
#[derive(Clone)]
pub struct Permit {
    gate: Gate,
    term: u64,
}

/// A write was not started, or was abandoned, because the term ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this replica no longer leads")]
#[non_exhaustive]
pub struct LeadershipLost;

impl LeadershipLost {
    /// An API error that contains this text comes from the admission policy that checks the Lease. The write is
    /// retried, because the policy's copy of the Lease lags after a change of leader.
    pub const REFUSAL: &str = "this pod does not hold the operator's Lease";
}

impl Gate {
    /// Returns a group's gate, which is also closed while the group is paused or does not hold its own Lease.
    pub(crate) fn with(&self, pause: &Pause) -> Self {
        let group_state = self.groups.iter().find(|(group, _)| *group == pause.group);
        Self {
            state: group_state.map_or(&self.state, |(_, state)| state).clone(),
            pause: pause.clone(),
            ..self.clone()
        }
    }

    /// Makes a group's gate depend on a second Lease, which counts only while the operator's Lease is held too.
    pub(crate) fn add_lease(&mut self, group: &'static str) -> GateWriter {
        let (state, receiver) =
            watch::channel(TermState { parent: Some((self.state.clone(), 0)), ..TermState::default() });
        self.groups = self.groups.iter().cloned().chain([(group, receiver)]).collect();
        let gate_writer = GateWriter { state, attempts: self.attempts.clone(), group: Some(group) };
        gate_writer.gauge().set(0);
        gate_writer
    }

    /// The number of the current term, if this replica leads. Pausing a group does not end the term.
    pub fn term(&self) -> Option<u64> {
        let state = self.state.borrow();
        state.is_live().then_some(state.term)
    }

    /// Whether the group is paused, on any replica.
    pub fn is_paused(&self) -> bool {
        self.pause.is_on()
    }

    /// A permit for the current term, if there is one.
    pub fn permit(&self) -> Option<Permit> {
        let state = self.state.borrow();
        (state.is_live() && !state.is_draining() && !self.pause.is_on())
            .then(|| Permit { gate: self.clone(), term: state.term })
    }

    /// Yields the current leadership, and again whenever a term or a pause begins or ends.
    pub fn changes(&self) -> impl Stream<Item = Leadership> + use<> {
        let mut gate = self.clone();
        gate.state.mark_changed();
        futures::stream::unfold(gate, async |mut gate| {
            tokio::select! {
                biased;
                Ok(()) = gate.state.changed() => {}
                Ok(()) = gate.pause.state.changed() => {}
                // The stream never ends, since that would stop the actor that reads it.
                else => std::future::pending().await,
            }
            Some((if gate.permit().is_some() { Leadership::Leading } else { Leadership::Standby }, gate))
        })
    }
}

impl Permit {
    /// Runs one attempt at a write, and cancels it if the term ends. The clock is checked before every poll.
    ///
    /// A request that has been sent cannot be cancelled, so writes should also carry preconditions.
    pub async fn attempt<F: Future>(&self, write: F) -> Result<F::Output, LeadershipLost> {
        let is_current = |state: &TermState| state.is_in(self.term);
        let _in_flight = self.gate.attempts.try_read().map_err(|_| LeadershipLost)?;
        if self.gate.state.borrow().is_draining() || self.gate.pause.is_on() {
            return Err(LeadershipLost);
        }
        let mut changes = self.gate.state.clone();
        let mut ended = pin!(async { _ = changes.wait_for(|state| !is_current(state)).await });
        let mut write = pin!(write);
        poll_fn(|context| {
            if !is_current(&self.gate.state.borrow()) || ended.as_mut().poll(context).is_ready() {
                return Poll::Ready(Err(LeadershipLost));
            }
            write.as_mut().poll(context).map(Ok)
        })
        .await
    }
}

/// Opens and closes a [`Gate`]. Only the leader actor has one.
pub(crate) struct GateWriter {
    state: watch::Sender<TermState>,
    attempts: Arc<RwLock<()>>,
    /// The group whose Lease this follows, or `None` for the operator's Lease.
    group: Option<&'static str>,
}

impl GateWriter {
    pub fn new() -> (Self, Gate) {
        let (state, receiver) = watch::channel(TermState::default());
        let attempts = Arc::new(RwLock::new(()));
        metrics::LEADER.set(0);
        let gate =
            Gate { state: receiver, attempts: attempts.clone(), pause: Pause::default(), groups: Arc::default() };
        (Self { state, attempts, group: None }, gate)
    }

    fn gauge(&self) -> Gauge {
        self.group.map_or_else(|| metrics::LEADER.clone(), |group| metrics::GROUP_LEADER.with([group]))
    }

    fn parent_state(&self) -> Option<watch::Receiver<TermState>> {
        self.state.borrow().parent.as_ref().map(|(parent_state, _)| parent_state.clone())
    }

    /// Whether the Lease may be acquired. A group's Lease may be acquired only by the holder of the operator's Lease.
    pub fn may_acquire(&self) -> bool {
        self.parent_state().is_none_or(|parent_state| parent_state.borrow().is_live())
    }

    /// Returns when [`may_acquire`](Self::may_acquire) differs from `was`.
    pub async fn may_acquire_changed(&self, was: bool) {
        let Some(mut parent_state) = self.parent_state() else { return std::future::pending().await };
        _ = parent_state.wait_for(|parent_state| parent_state.is_live() != was).await;
    }

    pub fn is_leading(&self) -> bool {
        self.state.borrow().is_live()
    }

    /// Keeps the gate open until `deadline`. If the term had expired, however briefly, a new term begins.
    pub fn extend(&self, deadline: Instant) {
        let began = self.state.send_if_modified(|state| {
            let lapsed = !state.is_live();
            state.deadline = Some(deadline);
            state.parent.iter_mut().for_each(|(parent_state, term)| *term = parent_state.borrow().term);
            state.term += u64::from(lapsed);
            lapsed
        });
        if began {
            self.gauge().set(1);
            metrics::TERMS.inc_by(self.group.is_none().into());
            tracing::info!(module = self.group, "leading");
        }
    }

    pub fn close(&self, why: &str) {
        if self.state.send_if_modified(|state| state.deadline.take().is_some()) {
            self.gauge().set(0);
            tracing::info!(module = self.group, "no longer leading: {why}");
        }
    }

    /// Closes the gate when the term expires, which notifies its watchers. Permits do not rely on this: they read the
    /// clock.
    pub async fn close_on_time(&self) -> ! {
        let mut changes = self.state.subscribe();
        loop {
            let deadline = changes.borrow_and_update().deadline;
            match deadline {
                Some(deadline) if deadline <= Instant::now() => self.close("the Lease was not renewed in time"),
                Some(deadline) => sleep_until(deadline).await,
                None => _ = changes.changed().await,
            }
        }
    }

    /// Refuses new writes, and waits up to `limit` for those in flight.
    pub async fn drain(&self, limit: Duration) {
        self.state.send_if_modified(|state| {
            state.draining = true;
            false
        });
        if tokio::time::timeout(limit, self.attempts.write()).await.is_err() {
            tracing::warn!("abandoning writes that did not finish within {limit:?}");
        }
    }
}
