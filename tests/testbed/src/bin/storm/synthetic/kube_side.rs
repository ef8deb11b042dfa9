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

use super::load::{Batch, Board, NAMESPACE, SETTING, Streams, Thing};

impl Resource for Thing {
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

fn reflect(mut batches: mpsc::Receiver<Batch>) -> (Store<Thing>, impl Stream<Item = watcher::Result<Thing>> + Send) {
    let (store, writer) = reflector::store();
    let events = stream::poll_fn(move |context| batches.poll_recv(context)).flat_map(stream::iter).map(Ok);
    (store, events.reflect(writer).applied_objects())
}

async fn reconcile(item: Arc<Thing>, context: Arc<(Arc<Board>, Store<Thing>)>) -> Result<Action, Infallible> {
    let (board, notes) = &*context;
    let read = |name: &str| notes.get(&ObjectRef::new(name).within(NAMESPACE)).map(|note| note.spec);
    let note = item.metadata.name.as_deref().filter(|_| board.has_note(item.spec.index)).and_then(read);
    let setting = board.has_setting(item.spec.index).then(|| read(SETTING)).flatten();
    board.reconcile(item.spec, note, setting);
    Ok(Action::await_change())
}

pub fn run(board: Arc<Board>, Streams { items, notes, done }: Streams, concurrency: u16) -> Result<()> {
    let ((items, item_events), (notes, note_events)) = (reflect(items), reflect(notes));
    let (all, readers) = (items.clone(), board.clone());
    let affected = move |note: Thing| match note.metadata.name.as_deref() {
        Some(SETTING) => {
            let reading = all.state().into_iter().filter(|item| readers.has_setting(item.spec.index));
            reading.map(|item| ObjectRef::from_obj(&*item)).collect()
        }
        _ => vec![ObjectRef::from_obj(&note)],
    };
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        let controller = Controller::for_stream(item_events, items)
            .watches_stream(note_events, affected)
            .with_config(Config::default().concurrency(concurrency))
            .run(reconcile, |_, _, _| Action::await_change(), Arc::new((board, notes)));
        tokio::select! {
            () = controller.for_each(async |_| {}) => {}
            _ = done => {}
        }
    });
    Ok(())
}
