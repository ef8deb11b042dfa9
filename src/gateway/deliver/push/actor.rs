//! The actor for one data plane. It runs the tasks that serve its proxies, and wakes them when anything changes.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use actix::{Actor, ActorContext, AsyncContext, Context, Handler, Message, SpawnHandle, StreamHandler, WrapFuture};
use troupe_actors::{Changed, CrashGuard, Key};
use troupe_observability::Causes;

use super::coordinator::Coordinator;
use super::feed::{FeedTask, XDS};
use super::instance::{self, InstanceContext};
use super::shared::Shared;
use crate::gateway::engine::xds::Feed;
use crate::gateway::engine::{AdminEndpoint, Delivery, Engine, metrics};
use crate::gateway::resolve::data_plane::DataPlaneTarget;

pub struct DataPlaneActor {
    key: Key,
    coordinator: Rc<RefCell<Coordinator>>,
    shared: Rc<Shared>,
    /// `None` until the first [`SetTarget`].
    engine: Option<&'static dyn Engine>,
    /// For proxies with an admin API: what they share, and the task of each.
    delivery: Option<Box<dyn Delivery>>,
    tasks: Vec<(AdminEndpoint, SpawnHandle)>,
    /// For proxies that subscribe.
    feed: Option<(Arc<Feed>, SpawnHandle)>,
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
    pub fn new(key: Key, shared: Rc<Shared>) -> Self {
        Self {
            coordinator: Rc::new(Coordinator::new(key.clone(), shared.runtime.clone(), shared.records.clone()).into()),
            crash_guard: shared.runtime.crash_guard(&format!("DataPlane {key}")),
            key,
            shared,
            engine: None,
            delivery: None,
            tasks: Vec::new(),
            feed: None,
        }
    }

    fn cancel_tasks(&mut self, context: &mut Context<Self>) {
        let tasks = self.tasks.drain(..).map(|(_, task)| task).chain(self.feed.take().map(|(_, task)| task));
        tasks.for_each(|task| _ = context.cancel_future(task));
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
        let DataPlaneTarget { engine, mut instances, tokens, .. } = target;
        if self.engine.replace(engine) != Some(engine) {
            self.cancel_tasks(context);
            self.delivery = engine.delivery();
        }
        let is_obsolete = |(endpoint, _): &mut (AdminEndpoint, _)| instances.get(&endpoint.url) != Some(endpoint);
        self.tasks.extract_if(.., is_obsolete).for_each(|(_, task)| _ = context.cancel_future(task));
        self.tasks.iter().for_each(|(endpoint, _)| _ = instances.remove(&endpoint.url));

        let mut coordinator = self.coordinator.borrow_mut();
        coordinator.retain_instances(|url| self.feed.is_some() || self.tasks.iter().any(|(it, _)| it.url == url));
        if engine.xds().is_none() {
            coordinator.forget_rejected_backends();
        }
        if let Some(xds) = engine.xds().filter(|_| self.feed.is_none()) {
            let task = FeedTask::new(self.key.clone(), (engine, xds), self.shared.clone(), self.coordinator.clone());
            self.feed = Some((task.feed(), context.spawn(task.run(coordinator.add_instance(XDS)).into_actor(self))));
        }
        self.feed.iter().for_each(|(feed, _)| _ = feed.tokens.send_replace(tokens.clone()));
        for (url, endpoint) in instances {
            let Some(delivery) = &self.delivery else { break };
            let connection = delivery.connect(&endpoint);
            let instance = InstanceContext {
                data_plane: self.key.to_string(),
                wake: coordinator.add_instance(&url),
                url,
                engine,
                coordinator: self.coordinator.clone(),
                gate: self.shared.runtime.gate().clone(),
                worker: self.shared.worker.clone(),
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
        self.cancel_tasks(context);
        let mut coordinator = self.coordinator.borrow_mut();
        coordinator.withdraw();
        if matches!(stop, Stop::Deleted) {
            metrics::forget(&self.key);
        }
        self.crash_guard.retire();
        context.stop();
    }
}
