//! Keeps one [`DataPlaneActor`] running for each data plane, for as long as this replica serves it.

use std::collections::BTreeMap;
use std::rc::Rc;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, SpawnHandle, StreamHandler, WrapFuture};
use tokio::time::Instant;
use troupe_actors::{Changed, CrashGuard, Key, Leadership, Subscription};
use troupe_observability::Causes;

use super::actor::{DataPlaneActor, SetTarget, Stop};
use super::clear::clear;
use super::shared::Shared;
use crate::gateway::engine::{AdminEndpoint, Engine};
use crate::gateway::resolve::data_plane::{DataPlaneInUse, DataPlaneTarget};

pub struct DataPlaneManager {
    shared: Rc<Shared>,
    subscription: Subscription,
    running: BTreeMap<Key, Running>,
    /// The proxies of deleted data planes that something still names. They go on serving until nothing does.
    orphaned: BTreeMap<Key, Proxies>,
    /// The proxies of deleted data planes, by URL, while they are being emptied.
    clearing: BTreeMap<String, SpawnHandle>,
    term: Option<u64>,
    _crash_guard: CrashGuard,
}

struct Running {
    actor: Addr<DataPlaneActor>,
    target: DataPlaneTarget,
    /// The last proxies that were known, since a data plane's Secret or Service is often deleted just before it is.
    last_known: Proxies,
}

type Proxies = Vec<(&'static dyn Engine, AdminEndpoint)>;

impl DataPlaneManager {
    pub fn new(shared: Rc<Shared>) -> Self {
        Self {
            subscription: shared.runtime.subscribe(),
            _crash_guard: shared.runtime.crash_guard("data-plane manager"),
            shared,
            running: BTreeMap::new(),
            orphaned: BTreeMap::new(),
            clearing: BTreeMap::new(),
            term: None,
        }
    }

    fn sync_data_planes(&mut self, causes: &Causes, context: &mut Context<Self>) {
        let known = self.subscription.read(|view| (DataPlaneTarget::all(view), DataPlaneInUse::missing(view)));
        let Some((mut targets, still_named)) = known else { return };
        if self.shared.runtime.gate().permit().is_none() {
            // Answering a proxy that subscribes needs no permit. A pause leaves the other data planes as they are.
            targets.retain(|_, target| target.engine.xds().is_some());
            let gone =
                self.running.extract_if(.., |key, it| it.target.engine.xds().is_some() && !targets.contains_key(key));
            gone.for_each(|(_, running)| running.actor.do_send(Stop::Deleted));
            return targets.into_iter().for_each(|(key, target)| self.set_target(key, target, causes));
        }

        for (key, Running { actor, mut last_known, .. }) in
            self.running.extract_if(.., |key, _| !targets.contains_key(key))
        {
            actor.do_send(Stop::Deleted);
            // A proxy that troupe runs is not emptied. It serves for as long as its pods do.
            last_known.retain(|(_, endpoint)| endpoint.pin.is_none());
            self.orphaned.insert(key, last_known);
        }
        for (key, proxies) in self.orphaned.extract_if(.., |key, _| !still_named.contains(key)).collect::<Vec<_>>() {
            // A data plane that is back keeps its proxies, even if its Secret is not back and so it has none yet.
            for (engine, endpoint) in proxies.into_iter().filter(|_| !targets.contains_key(&key)) {
                self.start_clearing(key.clone(), engine, endpoint, context);
            }
        }
        for (key, target) in targets {
            // A proxy that has a new data plane is that one's to overwrite.
            for clearing in target.instances.keys().filter_map(|url| self.clearing.remove(url)) {
                context.cancel_future(clearing);
            }
            self.set_target(key, target, causes);
        }
    }

    fn set_target(&mut self, key: Key, target: DataPlaneTarget, causes: &Causes) {
        let (actor, earlier, mut last_known) = match self.running.remove(&key) {
            Some(Running { actor, target, last_known }) => (actor, Some(target), last_known),
            None => {
                let actor = DataPlaneActor::new(key.clone(), self.shared.clone());
                (actor.start(), None, Proxies::new())
            }
        };
        if earlier.as_ref() != Some(&target) {
            actor.do_send(SetTarget(target.clone(), causes.clone()));
        }
        if !target.instances.is_empty() {
            last_known = target.instances.values().map(|endpoint| (target.engine, endpoint.clone())).collect();
        }
        self.running.insert(key, Running { actor, target, last_known });
    }

    fn start_clearing(
        &mut self,
        key: Key,
        engine: &'static dyn Engine,
        endpoint: AdminEndpoint,
        context: &mut Context<Self>,
    ) {
        let (url, cleared) = (endpoint.url.clone(), endpoint.url.clone());
        let task = clear(key, engine, endpoint, self.shared.runtime.gate().clone()).into_actor(self);
        self.clearing.insert(url, context.spawn(task.map(move |(), manager, _| _ = manager.clearing.remove(&cleared))));
    }
}

impl Actor for DataPlaneManager {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.subscription.changes());
        context.add_stream(self.shared.runtime.gate().changes());
    }
}

impl StreamHandler<Changed> for DataPlaneManager {
    fn handle(&mut self, changed: Changed, context: &mut Context<Self>) {
        self.sync_data_planes(&changed.causes, context);
    }
}

impl StreamHandler<Leadership> for DataPlaneManager {
    /// Every term starts from what the proxies hold, since another leader may have pushed. A pause is not a new term.
    fn handle(&mut self, _: Leadership, context: &mut Context<Self>) {
        let term = self.shared.runtime.gate().term();
        if std::mem::replace(&mut self.term, term) != term {
            self.shared.term_started.set(Instant::now());
            let pushing = self.running.extract_if(.., |_, running| running.target.engine.xds().is_none());
            pushing.for_each(|(_, running)| running.actor.do_send(Stop::LeadershipLost));
        }
        self.sync_data_planes(&Causes::default(), context);
    }
}
