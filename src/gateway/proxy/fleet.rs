//! Keeps one [`Plane`] running per DataPlane, for as long as this replica leads.

use std::collections::BTreeMap;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, SpawnHandle, StreamHandler, WrapFuture};
use troupe_actors::{Changed, CrashGuard, Handle, Key, Leadership, Subscription, Worker};
use troupe_observability::Causes;

use super::instance;
use super::plane::{Plane, Retarget, Stop};
use super::record::Records;
use crate::gateway::data_plane::{Access, Target, Use};

pub struct Fleet {
    runtime: Handle,
    encoder: Worker,
    records: Records,
    subscription: Subscription,
    planes: BTreeMap<Key, Running>,
    /// The proxies of deleted DataPlanes that something still names. They serve on until nothing does.
    awaited: BTreeMap<Key, Vec<Access>>,
    /// The proxies of deleted DataPlanes, by URL, while they are being emptied.
    clearing: BTreeMap<String, SpawnHandle>,
    term: Option<u64>,
    _crash_guard: CrashGuard,
}

struct Running {
    plane: Addr<Plane>,
    target: Target,
    /// The last that could be reached. A DataPlane's Secret or Service is often deleted just before it.
    instances: BTreeMap<String, Access>,
}

impl Fleet {
    pub fn new(runtime: Handle, encoder: Worker, records: Records) -> Self {
        let (subscription, crash_guard) = (runtime.subscribe(), runtime.crash_guard("data-plane fleet"));
        Self {
            runtime,
            encoder,
            records,
            subscription,
            awaited: BTreeMap::new(),
            planes: BTreeMap::new(),
            clearing: BTreeMap::new(),
            term: None,
            _crash_guard: crash_guard,
        }
    }

    fn muster(&mut self, causes: &Causes, context: &mut Context<Self>) {
        let known = self.subscription.read(|view| (Target::all(view), Use::awaited(view)));
        let Some((targets, awaited)) = known.filter(|_| self.runtime.gate().permit().is_some()) else { return };

        let deleted: Vec<_> = self.planes.extract_if(.., |key, _| !targets.contains_key(key)).collect();
        for (key, Running { plane, instances, .. }) in deleted {
            plane.do_send(Stop::Deleted);
            // A proxy that troupe runs serves for as long as its pods do.
            self.awaited.insert(key, instances.into_values().filter(|access| access.pin.is_none()).collect());
        }
        for (key, instances) in self.awaited.extract_if(.., |key, _| !awaited.contains(key)).collect::<Vec<_>>() {
            // One that is back may not have its Secret yet, and so no instances.
            let instances = instances.into_iter().filter(|_| !targets.contains_key(&key));
            instances.for_each(|access| self.clear(key.clone(), access, context));
        }
        for (key, target) in targets {
            // A proxy that has a new owner is that one's to overwrite.
            for clearing in target.instances.keys().filter_map(|url| self.clearing.remove(url)) {
                context.cancel_future(clearing);
            }
            let (plane, known, instances) = match self.planes.remove(&key) {
                Some(Running { plane, target, instances }) => (plane, Some(target), instances),
                None => {
                    let plane =
                        Plane::new(key.clone(), self.runtime.clone(), self.encoder.clone(), self.records.clone());
                    (plane.start(), None, BTreeMap::new())
                }
            };
            if known.as_ref() != Some(&target) {
                plane.do_send(Retarget(target.clone(), causes.clone()));
            }
            let instances = if target.instances.is_empty() { instances } else { target.instances.clone() };
            self.planes.insert(key, Running { plane, target, instances });
        }
    }

    /// Empties the proxy of a DataPlane that is gone.
    fn clear(&mut self, owner: Key, access: Access, context: &mut Context<Self>) {
        let (url, cleared) = (access.url.clone(), access.url.clone());
        let clear = instance::clear(owner, access, self.runtime.gate().clone()).into_actor(self);
        let handle = context.spawn(clear.map(move |(), fleet, _| _ = fleet.clearing.remove(&cleared)));
        self.clearing.insert(url, handle);
    }
}

impl Actor for Fleet {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.subscription.changes());
        context.add_stream(self.runtime.gate().changes());
    }
}

impl StreamHandler<Changed> for Fleet {
    fn handle(&mut self, changed: Changed, context: &mut Context<Self>) {
        self.muster(&changed.causes, context);
    }
}

impl StreamHandler<Leadership> for Fleet {
    /// Every term starts from what the proxies hold: another leader may have pushed in between. A pause forgets nothing.
    fn handle(&mut self, _: Leadership, context: &mut Context<Self>) {
        let term = self.runtime.gate().term();
        if std::mem::replace(&mut self.term, term) != term {
            std::mem::take(&mut self.planes)
                .into_values()
                .for_each(|running| running.plane.do_send(Stop::LeadershipLost));
        }
        self.muster(&Causes::default(), context);
    }
}
