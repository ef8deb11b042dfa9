//! Collects reconcilers and runnables, and builds the runtime's state from their declarations.

use std::rc::Rc;

use futures::future::LocalBoxFuture;

use crate::barrier::Barrier;
use crate::needs::Declared;
use crate::pause::{Group, Pause};
use crate::reconciler::{Desk, Reconcile};
use crate::store::{Store, TableId, TableName};
use crate::world::World;
use crate::{Error, Handle, Kind, Needs, Nothing, Object, Paused, Reconciler, Runnable};

pub(crate) type StartAgent = Box<dyn FnOnce(Handle) -> Result<(), Error>>;

/// A set of reconcilers and runnables that share their watches, their store and a Lease.
pub struct Operator {
    pub(crate) name: &'static str,
    /// The field manager for the reconcilers that are added next.
    manager: &'static str,
    store: Store,
    reconcilers: Vec<Registered>,
    agents: Vec<(Declared, Pause, StartAgent)>,
    groups: Vec<Group>,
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

pub(crate) struct WiredAgent {
    pub declared: Declared,
    pub barrier: Barrier,
    pub pause: Pause,
    pub start: StartAgent,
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
            agents: Vec::new(),
            groups: Vec::new(),
            pause: None,
            on_shutdown: None,
        }
    }

    /// Adds a group of reconcilers and runnables that write nothing while [`Paused`] is published under
    /// `Key::global(name)`.
    #[must_use]
    pub fn pausable(mut self, name: &'static str, add: impl FnOnce(Self) -> Self) -> Self {
        let group = Group::new(name);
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
        if let Some(feed) = &mut self.store[primary].feed {
            feed.keep_status |= declared.writes_status;
        }
        let reconcile: Reconcile = Rc::new(move |key, view| reconciler.reconcile(key, view));
        self.reconcilers.push(Registered { name: R::NAME, primary, declared, reconcile, pause });
        self
    }

    /// Adds a runnable.
    #[must_use]
    pub fn runnable(mut self, agent: impl Runnable) -> Self {
        let (declared, pause) = self.declare(|needs| agent.needs(needs));
        self.agents.push((declared, pause, Box::new(move |runtime| agent.start(runtime))));
        self
    }

    /// Makes an already declared kind count as empty if the operator may not list it, whatever its
    /// [`Resource::OPTIONAL`](crate::Resource::OPTIONAL) says.
    #[must_use]
    pub fn optional(mut self, kind: Kind) -> Self {
        for table in self.store.ids() {
            self.store[table].feed.iter_mut().for_each(|feed| feed.optional |= feed.kind == kind);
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

    pub(crate) fn wire(self) -> Result<(World, Vec<WiredAgent>), Error> {
        let all: Vec<_> = self.reconcilers.iter().map(|reconciler| &reconciler.declared).collect();
        let barriers: Vec<_> = all.iter().map(|own| Barrier::new(own, &all)).collect();
        for (position, reconciler) in self.reconcilers.iter().enumerate() {
            barriers[position].check_acyclic(position, reconciler.name)?;
            if self.store[reconciler.primary].name != TableName::of::<Object<Nothing>>() {
                self.reconcilers[..position].iter().try_for_each(|earlier| reconciler.check_beside(earlier))?;
            }
        }

        let agents = self.agents.into_iter();
        let agents = agents.map(|(declared, pause, start)| WiredAgent {
            barrier: Barrier::new(&declared, &all),
            declared,
            pause,
            start,
        });
        let agents = agents.collect();
        let desks = self.reconcilers.into_iter().zip(barriers).map(|(reconciler, barrier)| {
            let Registered { name, primary, declared, reconcile, pause } = reconciler;
            Desk::new(name, primary, reconcile, declared, barrier, pause)
        });
        Ok((World { store: self.store, desks: desks.collect(), groups: self.groups, ..World::default() }, agents))
    }
}

impl Registered {
    /// Rejects two reconcilers that own the same kind for the same objects. Pruning goes by owner reference, so each
    /// would delete the other's objects.
    fn check_beside(&self, other: &Self) -> Result<(), Error> {
        if self.primary == other.primary && self.declared.owns.iter().any(|kind| other.declared.owns.contains(kind)) {
            let names = format!("{} and {}", other.name, self.name);
            return Err(Error::Wiring(format!("reconcilers {names} own the same kind for the same objects")));
        }
        Ok(())
    }
}
