//! troupe's side: one reconciler, and no watch mappings.

use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use kube::runtime::watcher;
use serde::Deserialize;
use tokio::sync::mpsc;
use troupe_actors::synthetic::{self, Event, Source};
use troupe_actors::{Key, Kind, Meta, Needs, Operator, Plan, Reconciler, Resource, View};

use super::Shape;
use super::load::{Batch, NAMESPACE, Observed, SETTING, Spec, Streams, UID};

#[derive(PartialEq, Deserialize)]
struct Item(Spec);

impl Resource for Item {
    const KIND: Kind = Kind::namespaced("storm/v1", "Item", "items");
}

#[derive(PartialEq, Deserialize)]
struct Note(Spec);

impl Resource for Note {
    const KIND: Kind = Kind::namespaced("storm/v1", "Note", "notes");
}

struct Items(Arc<Observed>);

impl Reconciler for Items {
    type Object = Item;
    const NAME: &str = "item";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.watch::<Note>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (observed, read) = (&self.0, |key: &Key| view.get::<Note>(key).map(|note| note.0));
        if let Some(item) = view.get::<Item>(key) {
            let index = item.0.index;
            let note = observed.has_note(index).then(|| read(key)).flatten();
            let setting = observed.has_setting(index).then(|| read(&Key::new(NAMESPACE, SETTING))).flatten();
            if let Shape::Reads(count) = observed.shape {
                // Like a route, each key shares half of its reads with every other key.
                (0..count).for_each(|nth| _ = read(&key.sibling(&format!("{nth}-{}", index * (nth % 2)))));
            }
            observed.reconcile(item.0, note, setting);
        }
        Plan::new()
    }
}

fn source<R: Resource>(mut batches: mpsc::Receiver<Batch>, project: fn(Spec) -> R) -> Source {
    let convert = move |spec: Spec, event: fn(Key, u64, Meta, R) -> Event<R>| {
        let mut meta = Meta::default();
        (meta.uid, meta.generation) = (UID.into(), spec.value as i64);
        event(Key::new(NAMESPACE, &spec.name()), spec.value, meta, project(spec))
    };
    Source::new(futures::stream::poll_fn(move |context| batches.poll_recv(context)).map(move |batch| {
        batch.into_iter().filter_map(move |event| match event {
            watcher::Event::Init => Some(Event::ListStarted),
            watcher::Event::InitApply(spec) => Some(convert(spec, Event::Listed)),
            watcher::Event::InitDone => Some(Event::ListEnded),
            watcher::Event::Apply(spec) => Some(convert(spec, Event::Put)),
            watcher::Event::Delete(_) => None,
        })
    }))
}

pub fn run(observed: Arc<Observed>, Streams { items, notes, done }: Streams) -> Result<()> {
    let operator = Operator::new("storm").reconciler(Items(observed));
    Ok(synthetic::run(operator, vec![source(items, Item), source(notes, Note)], async { _ = done.await })?)
}
