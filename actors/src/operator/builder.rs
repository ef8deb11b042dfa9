//! Collects reconcilers and runnables, and builds the runtime's state from their declarations.

use std::rc::Rc;

use futures::future::LocalBoxFuture;

use crate::actor::{Handle, Runnable};
use crate::gate::{Pause, PauseGroup, Paused};
use crate::reconcile::{Declared, Needs, Reconciler};
use crate::state::{Barrier, Reconcile, ReconcilerState, RuntimeState};
use crate::store::{Store, TableId, TableName};
use crate::types::{Error, Kind, Nothing, Object};

pub(crate) type StartRunnable = Box<dyn FnOnce(Handle) -> Result<(), Error>>;

/// A set of reconcilers and runnables that share their watches, their store and a Lease.
pub struct Operator {
    pub(crate) name: &'static str,
    /// The field manager for the reconcilers that are added next.
    manager: &'static str,
    store: Store,
    reconcilers: Vec<Registered>,
    runnables: Vec<(Declared, Pause, StartRunnable)>,
    groups: Vec<PauseGroup>,
    /// The pause state of the group that is being added to, if any.
    pause: Option<Pause>,
    pub(crate) on_shutdown: Option<LocalBoxFuture<'static, ()>>,
}

struct Registered {
    name: &'static str,
    primary: TableId,
    declared: Declared,
    reconcile: Reconcile,
    pause: Pause,
}

pub(crate) struct WiredRunnable {
    pub declared: Declared,
    pub barrier: Barrier,
    pub pause: Pause,
    pub start: StartRunnable,
}

impl Operator {
    /// Creates an operator with no reconcilers. `name` is its field manager, its user agent and its Lease's default
    /// name.
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            manager: name,
            store: Store::default(),
            reconcilers: Vec::new(),
            runnables: Vec::new(),
            groups: Vec::new(),
            pause: None,
            on_shutdown: None,
        }
    }

    /// Adds a group of reconcilers and runnables that write nothing while [`Paused`] is published under
    /// `Key::global(name)`.
    #[must_use]
    pub fn pausable(mut self, name: &'static str, add: impl FnOnce(Self) -> Self) -> Self {
        let group = PauseGroup::new(name);
        let outer = self.pause.replace(group.pause());
        self.groups.push(group);
        Self { pause: outer, ..add(self) }
    }

    /// Adds reconcilers that apply and label their objects as another field manager, such as the operator that created
    /// them.
    #[must_use]
    pub fn managing_as(self, manager: &'static str, add: impl FnOnce(Self) -> Self) -> Self {
        Self { manager: self.manager, ..add(Self { manager, ..self }) }
    }

    /// Adds a reconciler.
    #[must_use]
    pub fn reconciler<R: Reconciler>(mut self, reconciler: R) -> Self {
        let (declared, pause) = self.declare(|needs| reconciler.needs(needs.watch::<R::Object>()));
        let primary = declared.reads[0];
        if let Some(spec) = &mut self.store[primary].spec {
            spec.keep_status |= declared.writes_status;
        }
        let reconcile: Reconcile = Rc::new(move |key, view| reconciler.reconcile(key, view));
        self.reconcilers.push(Registered { name: R::NAME, primary, declared, reconcile, pause });
        self
    }

    /// Adds a runnable.
    #[must_use]
    pub fn runnable(mut self, runnable: impl Runnable) -> Self {
        let (declared, pause) = self.declare(|needs| runnable.needs(needs));
        self.runnables.push((declared, pause, Box::new(move |runtime| runnable.start(runtime))));
        self
    }

    /// Makes an already declared kind count as empty if the operator may not list it, whatever its
    /// [`Resource::OPTIONAL`](crate::Resource::OPTIONAL) says.
    #[must_use]
    pub fn optional(mut self, kind: Kind) -> Self {
        for table in self.store.ids() {
            self.store[table].spec.iter_mut().for_each(|spec| spec.optional |= spec.kind == kind);
        }
        self
    }

    /// Sets work to run at shutdown, after the Lease is released and while the watches still update the store.
    #[must_use]
    pub fn on_shutdown(self, work: impl Future<Output = ()> + 'static) -> Self {
        Self { on_shutdown: Some(Box::pin(work)), ..self }
    }

    fn declare(&mut self, declare: impl FnOnce(&mut Needs<'_>)) -> (Declared, Pause) {
        let mut needs = Needs::new(&mut self.store, self.manager);
        declare(&mut needs);
        if self.pause.is_some() {
            // Reading `Paused` keeps a member of a group from starting before it is known whether the group may write.
            needs.read::<Paused>();
        }
        (needs.declared, self.pause.clone().unwrap_or_default())
    }

    pub(crate) fn wire(self) -> Result<(RuntimeState, Vec<WiredRunnable>), Error> {
        let all: Vec<_> = self.reconcilers.iter().map(|reconciler| &reconciler.declared).collect();
        let barriers: Vec<_> = all.iter().map(|declared| Barrier::new(declared, &all)).collect();
        for (position, reconciler) in self.reconcilers.iter().enumerate() {
            barriers[position].check_acyclic(position, reconciler.name)?;
            if self.store[reconciler.primary].name != TableName::of::<Object<Nothing>>() {
                self.reconcilers[..position]
                    .iter()
                    .try_for_each(|earlier| reconciler.check_ownership_conflict(earlier))?;
            }
        }

        let runnables = self.runnables.into_iter();
        let runnables = runnables.map(|(declared, pause, start)| WiredRunnable {
            barrier: Barrier::new(&declared, &all),
            declared,
            pause,
            start,
        });
        let runnables = runnables.collect();
        let reconcilers = self.reconcilers.into_iter().zip(barriers).map(|(reconciler, barrier)| {
            let Registered { name, primary, declared, reconcile, pause } = reconciler;
            ReconcilerState::new(name, primary, reconcile, declared, barrier, pause)
        });
        Ok((
            RuntimeState {
                store: self.store,
                reconcilers: reconcilers.collect(),
                groups: self.groups,
                ..RuntimeState::default()
            },
            runnables,
        ))
    }
}

impl Registered {
    /// Rejects two reconcilers that own the same kind for the same objects. Pruning goes by owner reference, so each
    /// would delete the other's objects.
    fn check_ownership_conflict(&self, other: &Self) -> Result<(), Error> {
        if self.primary == other.primary && self.declared.owns.iter().any(|kind| other.declared.owns.contains(kind)) {
            let names = format!("{} and {}", other.name, self.name);
            return Err(Error::Wiring(format!("reconcilers {names} own the same kind for the same objects")));
        }
        Ok(())
    }
}
