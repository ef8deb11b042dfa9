//! Keeps one [`Plane`] running per DataPlane, for as long as this replica leads.

use std::collections::BTreeMap;

use actix::{Actor, ActorFutureExt, Addr, AsyncContext, Context, SpawnHandle, StreamHandler, WrapFuture};
use troupe_actors::{Changed, Hub, Key, Leadership, Subscription, Vital, Worker};
use troupe_observability::Causes;

use super::instance;
use super::plane::{Plane, Retarget, Stop};
use crate::gateway::data_plane::Target;

pub struct Fleet {
    hub: Hub,
    encoder: Worker,
    subscription: Subscription,
    planes: BTreeMap<Key, (Addr<Plane>, Target)>,
    /// The proxies of deleted DataPlanes, while they are being emptied.
    clearing: BTreeMap<Key, SpawnHandle>,
    _vital: Vital,
}

impl Fleet {
    pub fn new(hub: Hub, encoder: Worker) -> Self {
        let (subscription, vital) = (hub.subscribe(), hub.vital("data-plane fleet"));
        Self { hub, encoder, subscription, planes: BTreeMap::new(), clearing: BTreeMap::new(), _vital: vital }
    }

    fn muster(&mut self, causes: &Causes, context: &mut Context<Self>) {
        let targets = self.subscription.read(|view| {
            let all = view.all::<Target>().into_iter();
            all.map(|(key, target)| (key.clone(), target.clone())).collect::<BTreeMap<_, _>>()
        });
        let Some(targets) = targets.filter(|_| self.hub.gate().permit().is_some()) else { return };

        for (key, (plane, target)) in
            self.planes.extract_if(.., |key, _| !targets.contains_key(key)).collect::<Vec<_>>()
        {
            plane.do_send(Stop);
            self.clear(key, target, context);
        }
        for (key, target) in targets {
            if let Some(clearing) = self.clearing.remove(&key) {
                context.cancel_future(clearing);
            }
            let plane = match self.planes.remove(&key) {
                Some((plane, known)) if known == target => plane,
                running => {
                    let start = || Plane::new(key.clone(), self.hub.clone(), self.encoder.clone()).start();
                    let plane = running.map_or_else(start, |(plane, _)| plane);
                    plane.do_send(Retarget(target.clone(), causes.clone()));
                    plane
                }
            };
            self.planes.insert(key, (plane, target));
        }
    }

    /// A deleted DataPlane takes its routes with it. No finalizer holds it for this, so that it can always be deleted.
    fn clear(&mut self, key: Key, target: Target, context: &mut Context<Self>) {
        let instances = target.instances.unwrap_or_default().into_values();
        let clear = instances.map(|access| instance::clear(key.clone(), access, self.hub.gate().clone()));
        let (clear_all, cleared) = (futures::future::join_all(clear).into_actor(self), key.clone());
        let handle = context.spawn(clear_all.map(move |_, fleet, _| _ = fleet.clearing.remove(&cleared)));
        self.clearing.insert(key, handle);
    }
}

impl Actor for Fleet {
    type Context = Context<Self>;

    fn started(&mut self, context: &mut Context<Self>) {
        context.add_stream(self.subscription.changes());
        context.add_stream(self.hub.gate().changes());
    }
}

impl StreamHandler<Changed> for Fleet {
    fn handle(&mut self, changed: Changed, context: &mut Context<Self>) {
        self.muster(&changed.causes, context);
    }
}

impl StreamHandler<Leadership> for Fleet {
    /// Every term starts from what the proxies hold: another leader may have pushed in between.
    fn handle(&mut self, _: Leadership, context: &mut Context<Self>) {
        std::mem::take(&mut self.planes).into_values().for_each(|(plane, _)| plane.do_send(Stop));
        self.muster(&Causes::default(), context);
    }
}
