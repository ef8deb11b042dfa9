//! Runnables: tasks that do the I/O that reconcilers may not, such as reading files or configuring a proxy.

use std::hash::Hash;
use std::rc::Rc;

use futures::Stream;
use jiff::Timestamp;
use tokio::time::Instant;
use troupe_observability::{Cause, Causes, Provenance};

use super::crash_guard::{CrashGuard, FatalErrors};
use super::watch::Freshness;
use crate::client::Api;
use crate::gate::Gate;
use crate::reconcile::{Declared, Needs, View};
use crate::state::{
    Barrier, BarrierState, KeyedReads, KeyedView, Notifier, Origin, Reader, RuntimeState, SharedState, Subscriber,
};
use crate::store::TableName;
use crate::types::{Derived, Error, Key, Unreadable, Value, WatchPosition};

/// A part of an operator that talks to something other than the API server.
///
/// No barrier waits for the derived values that a runnable publishes, so their readers must treat an absent value as
/// "not known yet".
pub trait Runnable: 'static {
    /// Declares what the runnable's subscriptions read, and what it publishes.
    fn needs(&self, needs: &mut Needs<'_>);

    /// Starts the runnable's tasks. It is called on the operator's thread, before any reconciler runs.
    fn start(self, runtime: Handle) -> Result<(), Error>;
}

/// A [`Runnable`]'s access to the store, the write gate and the API server.
#[derive(Clone)]
pub struct Handle {
    pub(crate) state: SharedState,
    pub(crate) declared: Rc<Declared>,
    pub(crate) barrier: Barrier,
    pub(crate) gate: Gate,
    pub(crate) fatal_errors: FatalErrors,
    pub(crate) api: Api,
    pub(crate) freshness: Freshness,
}

impl Handle {
    /// Starts a subscription, which reads the store and reports when what it read changes.
    pub fn subscribe(&self) -> Subscription {
        let id = self.state.borrow_mut().subscribers.insert(Subscriber::new(self.barrier.for_subscription()));
        Subscription(Rc::new(Registration { state: self.state.clone(), id }))
    }

    /// Starts a subscription that records its reads separately for each key.
    pub fn subscribe_by_key<K>(&self) -> KeyedSubscription<K> {
        let subscription = self.subscribe();
        KeyedSubscription { reads: KeyedReads::new(subscription.0.id), subscription }
    }

    /// Publishes a derived value, or removes it if `value` is `None`. Its readers continue the trace of `cause`.
    pub fn publish<F: Derived>(&self, key: &Key, value: Option<F>, cause: Option<Cause>) {
        let state = &mut *self.state.borrow_mut();
        let table = self.declared.publishes.iter().find(|table| state.store[**table].name == TableName::of::<F>());
        let table = *table.expect("a derived type is declared in `needs` before it is published");
        let value = value.map(|value| Box::new(value) as Box<dyn Value>);
        state.publish(table, key, value, Origin::Derived(Provenance { cause, received: None }), Instant::now());
    }

    /// Sends a GET for a path of the API server that is not an object, such as `/version` or a pod's proxy.
    pub async fn ask(&self, path: &str) -> Result<Vec<u8>, Unreadable> {
        self.api.get(path, "*/*").await.map(Vec::from).map_err(|error| match error.code() {
            Some(403) => Unreadable::Forbidden(error.to_string()),
            Some(404) => Unreadable::NotServed,
            _ => Unreadable::Failed(error.to_string()),
        })
    }

    /// Whether every watch is connected, and has delivered what it missed while it was not.
    pub fn is_fresh(&self) -> bool {
        self.freshness.is_fresh()
    }

    /// How far the watch of each kind has got. A kind that is watched twice is listed twice.
    pub fn watch_positions(&self) -> Vec<WatchPosition> {
        self.state.borrow().store.tables().filter_map(|(_, table)| table.position()).collect()
    }

    /// The gate that every write must go through.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Returns a guard that stops the operator when it is dropped. Keep one in each task that must not end.
    pub fn crash_guard(&self, name: &str) -> CrashGuard {
        self.fatal_errors.guard(name)
    }
}

/// Reads the store as a reconciler does, but when the runnable chooses to.
pub struct Subscription(Rc<Registration>);

struct Registration {
    state: SharedState,
    id: usize,
}

/// Something that a [`Subscription`] read has changed.
#[non_exhaustive]
pub struct Changed {
    /// The trace causes of the changes that were merged into this one.
    pub causes: Causes,
}

impl Subscription {
    /// Yields once every declared kind is listed, and then whenever what was last read has changed and the upstream
    /// reconcilers have caught up. Changes in between are merged.
    pub fn changes(&self) -> impl Stream<Item = Changed> + use<> {
        futures::stream::unfold(self.0.clone(), async |registration| {
            loop {
                match registration.poll() {
                    Ok(causes) => return Some((Changed { causes }, registration)),
                    Err(notifier) => notifier.wait().await,
                }
            }
        })
    }

    /// Runs `read`, and subscribes to what it reads in place of the last call's reads.
    ///
    /// Returns `None` if an object has to be fetched first, or upstream reconcilers are still processing a change.
    /// [`changes`](Self::changes) yields when to try again.
    pub fn read<T>(&self, read: impl FnOnce(&View<'_>) -> T) -> Option<T> {
        let (state, now) = (&mut *self.0.state.borrow_mut(), Instant::now());
        self.0.pass_barrier(state, now)?;
        let subscriber = &mut state.subscribers[self.0.id];
        let view = View::new(&state.store, &subscriber.barrier.reads, None);
        let result = read(&view);
        let record = view.into_record();
        state.subscriptions.replace(Reader::Subscriber(self.0.id as u32), &mut subscriber.reads, record.topics);
        subscriber.set_deadline(record.deadline, now);
        let complete = record.unknown.is_empty();
        state.fetches.request(record.unknown);
        complete.then_some(result)
    }
}

/// A [`Subscription`] whose reads are recorded key by key.
pub struct KeyedSubscription<K> {
    subscription: Subscription,
    reads: KeyedReads<K>,
}

impl<K: Clone + Eq + Hash> KeyedSubscription<K> {
    /// Yields as [`Subscription::changes`] does, when the reads of any key have changed.
    pub fn changes(&self) -> impl Stream<Item = Changed> + use<K> {
        self.subscription.changes()
    }

    /// Runs `update`, which reads the stale keys again. Returns `None` as [`Subscription::read`] does.
    pub fn read<T>(&mut self, update: impl FnOnce(&mut KeyedView<'_, K>) -> T) -> Option<T> {
        let registration = &self.subscription.0;
        let (state, now) = (&mut *registration.state.borrow_mut(), Instant::now());
        registration.pass_barrier(state, now)?;
        let result = KeyedView::run(state, &mut self.reads, Timestamp::now(), update);
        state.subscribers[registration.id].set_deadline(self.reads.next_deadline(), now);
        result
    }
}

impl Registration {
    /// Returns `None`, and schedules a later wake-up, while upstream reconcilers are still processing a change.
    fn pass_barrier(&self, state: &mut RuntimeState, now: Instant) -> Option<()> {
        let barrier_state = state.check_barrier(&state.subscribers[self.id].barrier, now);
        let subscriber = &mut state.subscribers[self.id];
        if barrier_state != BarrierState::Open {
            subscriber.wake(Provenance::default());
            return None;
        }
        subscriber.barrier.release();
        Some(())
    }

    /// Takes the pending change if the barrier is open. Otherwise returns the notifier to wait on.
    fn poll(&self) -> Result<Causes, Notifier> {
        let (state, now) = (&mut *self.state.borrow_mut(), Instant::now());
        let subscriber = &mut state.subscribers[self.id];
        if subscriber.deadline.take_if(|deadline| *deadline <= now).is_some() {
            subscriber.pending.get_or_insert_default();
        }
        let subscriber = &state.subscribers[self.id];
        let barrier_state = subscriber.pending.as_ref().map(|_| state.check_barrier(&subscriber.barrier, now));
        let subscriber = &mut state.subscribers[self.id];
        let timer = match barrier_state {
            Some(BarrierState::Open) => return Ok(subscriber.pending.take().unwrap_or_default()),
            Some(BarrierState::Blocked(limit)) => {
                subscriber.barrier.mark_blocked(now);
                limit
            }
            None => subscriber.deadline,
        };
        subscriber.notifier.set_timer(timer);
        Err(subscriber.notifier.clone())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let state = &mut *self.state.borrow_mut();
        let mut subscriber = state.subscribers.remove(self.id);
        state.subscriptions.replace(Reader::Subscriber(self.id as u32), &mut subscriber.reads, Vec::new());
        state.keyed_reads.retain(|slot, keyed| {
            let is_ours = keyed.subscriber as usize == self.id;
            if is_ours {
                state.subscriptions.replace(Reader::Keyed(slot as u32), &mut keyed.reads, Vec::new());
            }
            !is_ours
        });
        for table in &subscriber.barrier.reads {
            state.store[*table].forget_unread(|topic| state.subscriptions.readers(topic).next().is_some());
        }
    }
}
