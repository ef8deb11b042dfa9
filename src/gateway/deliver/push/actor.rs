//! The actor for one data plane. It runs a task for each of its proxies, and wakes them when anything changes.

use std::cell::RefCell;
use std::rc::Rc;

use actix::{Actor, ActorContext, AsyncContext, Context, Handler, Message, SpawnHandle, StreamHandler, WrapFuture};
use troupe_actors::{Changed, CrashGuard, Gate, Handle, Key, Worker};
use troupe_observability::Causes;

use super::coordinator::Coordinator;
use super::instance::{self, InstanceContext};
use super::metrics;
use crate::gateway::deliver::record::Records;
use crate::gateway::engine::{AdminEndpoint, Delivery, Engine};
use crate::gateway::resolve::data_plane::DataPlaneTarget;

pub struct DataPlaneActor {
    key: Key,
    coordinator: Rc<RefCell<Coordinator>>,
    gate: Gate,
    worker: Worker,
    /// `None` until the first [`SetTarget`].
    delivery: Option<(&'static dyn Engine, Box<dyn Delivery>)>,
    tasks: Vec<(AdminEndpoint, SpawnHandle)>,
    crash_guard: CrashGuard,
}

/// Says which proxies the data plane now has.
#[derive(Message)]
#[rtype("()")]
pub struct SetTarget(pub DataPlaneTarget, pub Causes);

#[derive(Message)]
#[rtype("()")]
pub enum Stop {
    Deleted,
    /// The data plane's metrics stay, since this replica may lead again.
    LeadershipLost,
}

impl DataPlaneActor {
    pub fn new(key: Key, runtime: &Handle, worker: Worker, records: Records) -> Self {
        Self {
            coordinator: Rc::new(Coordinator::new(key.clone(), runtime.clone(), records).into()),
            crash_guard: runtime.crash_guard(&format!("DataPlane {key}")),
            gate: runtime.gate().clone(),
            key,
            worker,
            delivery: None,
            tasks: Vec::new(),
        }
    }
}

impl Actor for DataPlaneActor {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.coordinator.borrow().subscription.changes());
    }
}

impl StreamHandler<Changed> for DataPlaneActor {
    fn handle(&mut self, changed: Changed, _: &mut Context<Self>) {
        self.coordinator.borrow_mut().invalidate(&changed.causes);
    }
}

impl Handler<SetTarget> for DataPlaneActor {
    type Result = ();

    fn handle(&mut self, SetTarget(target, causes): SetTarget, context: &mut Context<Self>) {
        let DataPlaneTarget { engine, mut instances, .. } = target;
        let has_new_engine = self.delivery.take_if(|(earlier, _)| *earlier != engine).is_some();
        let is_obsolete =
            |(endpoint, _): &mut (AdminEndpoint, _)| has_new_engine || instances.get(&endpoint.url) != Some(endpoint);
        self.tasks.extract_if(.., is_obsolete).for_each(|(_, task)| _ = context.cancel_future(task));
        self.tasks.iter().for_each(|(endpoint, _)| _ = instances.remove(&endpoint.url));

        let mut coordinator = self.coordinator.borrow_mut();
        coordinator.retain_instances(|url| self.tasks.iter().any(|(endpoint, _)| endpoint.url == url));
        for (url, endpoint) in instances {
            let (_, delivery) = self.delivery.get_or_insert_with(|| (engine, engine.delivery()));
            let connection = delivery.connect(&endpoint);
            let instance = InstanceContext {
                data_plane: self.key.to_string(),
                wake: coordinator.add_instance(&url),
                url,
                engine,
                coordinator: self.coordinator.clone(),
                gate: self.gate.clone(),
                worker: self.worker.clone(),
            };
            let task = context.spawn(instance::run(instance, connection).into_actor(self));
            self.tasks.push((endpoint, task));
        }
        coordinator.invalidate(&causes);
    }
}

impl Handler<Stop> for DataPlaneActor {
    type Result = ();

    fn handle(&mut self, stop: Stop, context: &mut Context<Self>) {
        // A task that ran once more before the actor stops would publish again.
        self.tasks.drain(..).for_each(|(_, task)| _ = context.cancel_future(task));
        let mut coordinator = self.coordinator.borrow_mut();
        coordinator.withdraw();
        if matches!(stop, Stop::Deleted) {
            metrics::forget(&self.key);
        }
        self.crash_guard.retire();
        context.stop();
    }
}
