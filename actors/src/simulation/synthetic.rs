//! Runs the real actors on generated watch streams, with no API server and no Lease, for benchmarks.

use std::cell::RefCell;
use std::rc::Rc;

use actix::System;
use compact_str::ToCompactString;
use futures::stream::{LocalBoxStream, Stream, StreamExt};
use tokio::time::Instant;

use crate::actor::{FatalErrors, Freshness, Watch};
use crate::client::{Api, Content, ObservedObject};
use crate::gate::GateWriter;
use crate::operator::{Operator, start_actors};
use crate::state::{Batch, Change};
use crate::store::TableName;
use crate::types::{Error, Key, Meta, Object, Resource, ResourceVersion};

/// What a watch would report, already decoded. The number is the object's version.
pub enum Event<R> {
    ListStarted,
    Listed(Key, u64, Meta, R),
    ListEnded,
    Put(Key, u64, Meta, R),
}

/// The watch stream of one kind. Each item is the events that one read of the connection would have returned.
pub struct Source(TableName, LocalBoxStream<'static, Vec<Change>>);

impl Source {
    pub fn new<R: Resource, B: IntoIterator<Item = Event<R>>>(batches: impl Stream<Item = B> + 'static) -> Self {
        let observed = |key: Key, version: u64, meta, data| ObservedObject {
            content: Content::Value(Box::new(Object::<R> { key: key.clone(), meta, data })),
            key,
            version: ResourceVersion(version.to_compact_string()),
            status: None,
        };
        let change = move |event| match event {
            Event::ListStarted => Change::ListStarted,
            Event::Listed(key, version, meta, data) => Change::Listed(observed(key, version, meta, data)),
            Event::ListEnded => Change::ListEnded(ResourceVersion::default()),
            Event::Put(key, version, meta, data) => Change::Put(observed(key, version, meta, data)),
        };
        Self(
            TableName::of::<Object<R>>(),
            batches.map(move |batch| batch.into_iter().map(change).collect()).boxed_local(),
        )
    }
}

/// Runs `operator` as a standby until `stop` completes.
pub fn run(operator: Operator, sources: Vec<Source>, stop: impl Future<Output = ()>) -> Result<(), Error> {
    System::new().block_on(async {
        let name = operator.name;
        let (state, runnables) = operator.wire()?;
        let (state, (fatal_errors, mut fatal), (_gate_writer, gate)) =
            (Rc::new(RefCell::new(state)), FatalErrors::new(), GateWriter::new());
        // The gate never opens, so this client never connects.
        let api = Api::connect(kube::Config::new(http::Uri::from_static("http://127.0.0.1:1")), name)?;
        let (router, _) = start_actors(&state, runnables, &api, &gate, &Freshness::default(), name, &fatal_errors)?;
        for Source(table, mut batches) in sources {
            let (Some(table), router) = (state.borrow().store.find(table), router.clone()) else { continue };
            Watch::start(fatal_errors.guard("synthetic watch"), async move {
                while let Some(changes) = batches.next().await {
                    let _ = router.send(Batch { table, changes, received: Instant::now() }).await;
                }
                std::future::pending().await
            });
        }
        tokio::select! {
            Some(error) = fatal.recv() => Err(error),
            () = stop => Ok(()),
        }
    })
}
