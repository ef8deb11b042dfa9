//! kube's side: a `Controller` over reflectors, with no debounce, on a single-threaded runtime like troupe's.

use std::borrow::Cow;
use std::convert::Infallible;
use std::sync::Arc;

use anyhow::Result;
use futures::{Stream, StreamExt, stream};
use k8s_openapi::NamespaceResourceScope;
use kube::core::{ObjectMeta, Resource};
use kube::runtime::controller::{Action, Config};
use kube::runtime::reflector::{self, ObjectRef, Store};
use kube::runtime::{Controller, WatchStreamExt, watcher};
use tokio::sync::mpsc;

use super::load::{Batch, NAMESPACE, Observed, SETTING, Spec, Streams, UID};

/// kube's default is no limit, which takes several times as long on a relist.
const CONCURRENCY: u16 = 16;

/// The object that kube caches, with only the metadata that every object has.
#[derive(Clone, Debug, serde::Deserialize)]
struct KubeObject {
    metadata: ObjectMeta,
    spec: Spec,
}

fn decode(event: watcher::Event<Spec>) -> watcher::Result<watcher::Event<KubeObject>> {
    let object = |spec: Spec| {
        let metadata = ObjectMeta {
            name: Some(spec.name()),
            namespace: Some(NAMESPACE.into()),
            uid: Some(UID.into()),
            resource_version: Some(spec.value.to_string()),
            generation: Some(spec.value as i64),
            ..ObjectMeta::default()
        };
        KubeObject { metadata, spec }
    };
    Ok(match event {
        watcher::Event::Init => watcher::Event::Init,
        watcher::Event::InitApply(spec) => watcher::Event::InitApply(object(spec)),
        watcher::Event::InitDone => watcher::Event::InitDone,
        watcher::Event::Apply(spec) => watcher::Event::Apply(object(spec)),
        watcher::Event::Delete(spec) => watcher::Event::Delete(object(spec)),
    })
}

impl Resource for KubeObject {
    type DynamicType = ();
    type Scope = NamespaceResourceScope;

    fn kind((): &()) -> Cow<'_, str> {
        "Thing".into()
    }

    fn group((): &()) -> Cow<'_, str> {
        "storm".into()
    }

    fn version((): &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural((): &()) -> Cow<'_, str> {
        "things".into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

/// Returns a store and its triggers. Listed objects trigger only when the list ends, as in kube's shared stores. With
/// `applied_objects` they would be reconciled against the store from before the list, and end on their old values.
fn reflect(mut batches: mpsc::Receiver<Batch>) -> (Store<KubeObject>, impl Stream<Item = Arc<KubeObject>> + Send) {
    let (store, writer) = reflector::store();
    let events = stream::poll_fn(move |context| batches.poll_recv(context)).flat_map(stream::iter).map(decode);
    let listed = store.clone();
    let triggers = events.reflect(writer).flat_map(move |event| {
        let (one, all) = match event {
            Ok(watcher::Event::Apply(object)) => (Some(Arc::new(object)), Vec::new()),
            Ok(watcher::Event::InitDone) => (None, listed.state()),
            _ => (None, Vec::new()),
        };
        stream::iter(one.into_iter().chain(all))
    });
    (store, triggers)
}

async fn reconcile(
    item: Arc<KubeObject>,
    context: Arc<(Arc<Observed>, Store<KubeObject>)>,
) -> Result<Action, Infallible> {
    let (observed, notes) = &*context;
    let read = |name: &str| notes.get(&ObjectRef::new(name).within(NAMESPACE)).map(|note| note.spec);
    let note = item.metadata.name.as_deref().filter(|_| observed.has_note(item.spec.index)).and_then(read);
    let setting = observed.has_setting(item.spec.index).then(|| read(SETTING)).flatten();
    observed.reconcile(item.spec, note, setting);
    Ok(Action::await_change())
}

pub fn run(observed: Arc<Observed>, Streams { items, notes, done }: Streams) -> Result<()> {
    let ((items, item_events), (notes, note_events)) = (reflect(items), reflect(notes));
    let (all, readers) = (items.clone(), observed.clone());
    let affected = move |note: Arc<KubeObject>| match note.metadata.name.as_deref() {
        Some(SETTING) => {
            let reading = all.state().into_iter().filter(|item| readers.has_setting(item.spec.index));
            reading.map(|item| ObjectRef::from_obj(&*item)).collect()
        }
        _ => vec![ObjectRef::from_obj(&*note)],
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let controller = Controller::for_shared_stream(item_events, items)
            .watches_shared_stream(note_events, affected)
            .with_config(Config::default().concurrency(CONCURRENCY))
            .run(reconcile, |_, _, _| Action::await_change(), Arc::new((observed, notes)));
        tokio::select! {
            () = controller.for_each(async |_| {}) => {}
            _ = done => {}
        }
    });
    Ok(())
}
