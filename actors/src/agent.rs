//! Runnables: tasks that do the I/O that reconcilers may not, such as reading files or configuring a proxy.

use std::hash::Hash;
use std::rc::Rc;

use futures::Stream;
use jiff::Timestamp;
use tokio::time::Instant;
use troupe_observability::{Cause, Causes};

use crate::api::Api;
use crate::barrier::{Barrier, Verdict};
use crate::doorbell::Doorbell;
use crate::needs::Declared;
use crate::object::Value;
use crate::queue::Urgency;
use crate::reconciler::time_until;
use crate::router::Origin;
use crate::store::TableName;
use crate::subscriptions::{Reader, Reads};
use crate::vitals::Vitals;
use crate::world::{Shared, World};
use crate::{CrashGuard, Derived, Error, Gate, Key, KeyedReads, KeyedView, Needs, Unreadable, View};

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
    pub(crate) world: Shared,
    pub(crate) declared: Rc<Declared>,
    pub(crate) barrier: Barrier,
    pub(crate) gate: Gate,
    pub(crate) vitals: Vitals,
    pub(crate) api: Api,
}

impl Handle {
    /// Starts a subscription, which reads the store and reports when what it read changes.
    pub fn subscribe(&self) -> Subscription {
        let id = self.world.borrow_mut().listeners.insert(Listener::new(self.barrier.clone()));
        Subscription(Rc::new(Registration { world: self.world.clone(), id }))
    }

    /// Starts a subscription that records its reads separately for each key.
    pub fn subscribe_by_key<K>(&self) -> KeyedSubscription<K> {
        let subscription = self.subscribe();
        KeyedSubscription { reads: KeyedReads::new(subscription.0.id), subscription }
    }

    /// Publishes a derived value, or removes it if `value` is `None`. Its readers continue the trace of `cause`.
    pub fn publish<F: Derived>(&self, key: &Key, fact: Option<F>, cause: Option<Cause>) {
        let world = &mut *self.world.borrow_mut();
        let table = self.declared.publishes.iter().find(|table| world.store[**table].name == TableName::of::<F>());
        let table = *table.expect("a fact is declared in `needs` before it is published");
        let fact = fact.map(|fact| Box::new(fact) as Box<dyn Value>);
        world.publish(table, key, fact, Origin::Derived { cause, urgency: Urgency::Edit }, Instant::now());
    }

    /// Sends a GET for a path of the API server that is not an object, such as `/version` or a pod's proxy.
    pub async fn ask(&self, path: &str) -> Result<Vec<u8>, Unreadable> {
        self.api.get(path, "*/*").await.map(Vec::from).map_err(|error| match error.code() {
            Some(403) => Unreadable::Forbidden(error.to_string()),
            Some(404) => Unreadable::NotServed,
            _ => Unreadable::Failed(error.to_string()),
        })
    }

    /// The gate that every write must go through.
    pub fn gate(&self) -> &Gate {
        &self.gate
    }

    /// Returns a guard that stops the operator when it is dropped. Keep one in each task that must not end.
    pub fn crash_guard(&self, name: &str) -> CrashGuard {
        self.vitals.guard(name)
    }
}

/// Reads the store as a reconciler does, but when the runnable chooses to.
pub struct Subscription(Rc<Registration>);

struct Registration {
    world: Shared,
    id: usize,
}

/// Something that a [`Subscription`] read has changed.
#[non_exhaustive]
pub struct Changed {
    /// The trace causes of the changes that were merged into this one.
    pub causes: Causes,
}

/// The runtime's side of one subscription of a runnable.
pub(crate) struct Listener {
    pub bell: Doorbell,
    pub barrier: Barrier,
    reads: Reads,
    /// For a keyed subscription, the slots of the keys that have to be read again.
    pub stale: Vec<u32>,
    /// Present while there is a change that the runnable has not been told of.
    pending: Option<Causes>,
    /// The earliest time that a read passed to `View::has_passed`.
    deadline: Option<Instant>,
}

impl Listener {
    pub fn new(barrier: Barrier) -> Self {
        let (bell, reads, stale) = Default::default();
        Self { bell, barrier, reads, stale, pending: Some(Causes::default()), deadline: None }
    }

    fn set_deadline(&mut self, deadline: Option<Timestamp>, now: Instant) {
        self.deadline = deadline.map(|deadline| now + time_until(deadline, None));
        if self.deadline.is_some() {
            self.bell.ring();
        }
    }

    pub fn wake(&mut self, cause: Option<Cause>) {
        self.pending.get_or_insert_default().add(cause);
        self.bell.ring();
    }
}

impl Subscription {
    /// Yields once every declared kind is listed, and then whenever what was last read has changed and the upstream
    /// reconcilers have caught up. Changes in between are merged.
    pub fn changes(&self) -> impl Stream<Item = Changed> + use<> {
        futures::stream::unfold(self.0.clone(), async |registration| {
            loop {
                match registration.poll() {
                    Ok(causes) => return Some((Changed { causes }, registration)),
                    Err(bell) => bell.wait().await,
                }
            }
        })
    }

    /// Runs `read`, and subscribes to what it reads in place of the last call's reads.
    ///
    /// Returns `None` if an object has to be fetched first, or upstream reconcilers are still processing a change.
    /// [`changes`](Self::changes) yields when to try again.
    pub fn read<T>(&self, read: impl FnOnce(&View<'_>) -> T) -> Option<T> {
        let (world, now) = (&mut *self.0.world.borrow_mut(), Instant::now());
        self.0.pass_barrier(world, now)?;
        let listener = &mut world.listeners[self.0.id];
        let view = View::new(&world.store, &listener.barrier.reads, None);
        let result = read(&view);
        let record = view.into_record();
        world.subscriptions.replace(Reader::Agent(self.0.id as u32), &mut listener.reads, record.topics);
        listener.set_deadline(record.deadline, now);
        let complete = record.unknown.is_empty();
        world.fetches.request(record.unknown);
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
        let (world, now) = (&mut *registration.world.borrow_mut(), Instant::now());
        registration.pass_barrier(world, now)?;
        let result = KeyedView::run(world, &mut self.reads, Timestamp::now(), update);
        world.listeners[registration.id].set_deadline(self.reads.next_deadline(), now);
        result
    }
}

impl Registration {
    /// Returns `None`, and schedules a later wake-up, while upstream reconcilers are still processing a change.
    fn pass_barrier(&self, world: &mut World, now: Instant) -> Option<()> {
        let listener = &mut world.listeners[self.id];
        if listener.barrier.check(&world.store, &world.desks, now) != Verdict::Go {
            listener.wake(None);
            return None;
        }
        listener.barrier.release();
        Some(())
    }

    /// Takes the pending change if the barrier is open. Otherwise returns the notifier to wait on.
    fn poll(&self) -> Result<Causes, Doorbell> {
        let (world, now) = (&mut *self.world.borrow_mut(), Instant::now());
        let listener = &mut world.listeners[self.id];
        if listener.deadline.take_if(|deadline| *deadline <= now).is_some() {
            listener.pending.get_or_insert_default();
        }
        let alarm = match listener.pending.as_ref().map(|_| listener.barrier.check(&world.store, &world.desks, now)) {
            Some(Verdict::Go) => return Ok(listener.pending.take().unwrap_or_default()),
            Some(Verdict::Hold(limit)) => {
                listener.barrier.hold(now);
                limit
            }
            None => listener.deadline,
        };
        listener.bell.set_alarm(alarm);
        Err(listener.bell.clone())
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let world = &mut *self.world.borrow_mut();
        let mut listener = world.listeners.remove(self.id);
        world.subscriptions.replace(Reader::Agent(self.id as u32), &mut listener.reads, Vec::new());
        world.keyed_reads.retain(|slot, state| {
            let is_ours = state.listener as usize == self.id;
            if is_ours {
                world.subscriptions.replace(Reader::Keyed(slot as u32), &mut state.reads, Vec::new());
            }
            !is_ours
        });
        for table in &listener.barrier.reads {
            world.store[*table].forget_unread(|topic| world.subscriptions.readers(topic).next().is_some());
        }
    }
}
