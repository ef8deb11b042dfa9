//! Runs an operator: connects, fills the caches, joins the leader election, and shuts down gracefully.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use actix::{Actor, Addr, System};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use troupe_observability::{Health, Heartbeat, NotReady};

use super::builder::{Operator, WiredRunnable};
use crate::actor::{
    ElectionConfig, EventRecorder, FatalErrors, Fetcher, Freshness, Handle, LeaderHandle, ReconcilerActor, Router,
    StatusUpdater, Worker, Writer, start_watches,
};
use crate::client::{Api, wait_until_ready};
use crate::gate::{Gate, GateWriter};
use crate::state::{SharedState, sample_gauges};
use crate::store::Table;
use crate::types::{Error, Key, Settings};

impl Operator {
    /// Runs on the current thread until SIGTERM or SIGINT; then lets its writes finish and releases the Lease.
    pub fn run(self, settings: Settings) -> Result<(), Error> {
        System::new().block_on(async {
            let listen = |kind| signal(kind).map_err(|error| Error::System("listen for signals".into(), error));
            let (mut terminate, mut interrupt) = (listen(SignalKind::terminate())?, listen(SignalKind::interrupt())?);
            let signalled = async {
                tokio::select! {
                    _ = terminate.recv() => {}
                    _ = interrupt.recv() => {}
                }
            };
            self.start_and_wait(settings, signalled).await
        })
    }

    /// Like [`run`](Self::run), but stops when `stop` completes, and leaves signals alone.
    pub fn run_until(self, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), Error> {
        System::new().block_on(self.start_and_wait(settings, stop))
    }

    async fn start_and_wait(mut self, settings: Settings, stop: impl Future<Output = ()>) -> Result<(), Error> {
        let (name, health, on_shutdown) = (self.name, &settings.health, self.on_shutdown.take());
        let connecting = health.not_ready("connecting to the API server");
        let (state, runnables) = self.wire()?;
        let state = Rc::new(RefCell::new(state));
        let (fatal_errors, mut fatal) = FatalErrors::new();
        let mut leader = None;

        let work = async {
            let config = settings.load_config().await?;
            let namespace = settings.namespace.as_ref().unwrap_or(&config.default_namespace);
            let lease = Key::new(namespace, settings.lease_name.as_deref().unwrap_or(name));
            let freshness = Freshness::default();
            let api = Api::reconnecting(config.clone(), name, freshness.reconnects())?;
            wait_until_ready(&api).await?;

            let (gate_writer, mut gate) = GateWriter::new();
            let group_leases =
                settings.group_leases.iter().map(|(group, lease)| (lease.clone(), gate.add_lease(group))).collect();
            let (router, progress) = start_actors(&state, runnables, &api, &gate, &freshness, name, &fatal_errors)?;
            start_watches(&state.borrow().store, &api, &router, &freshness, &fatal_errors);
            wait_for_caches(&state, progress, health, connecting).await;
            // The election starts only after the caches are filled, so that a replica that cannot work never wins.
            let lease = (!settings.skips_election).then_some(lease);
            let election = ElectionConfig {
                config,
                manager: name,
                lease,
                annotations: settings.lease_annotations.clone(),
                timing: settings.lease_timing,
                gate_writer,
                group_leases,
                freshness,
            };
            leader = Some(LeaderHandle::start(election, fatal_errors.guard("leader")));
            std::future::pending().await
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            Some(error) = fatal.recv() => Err(error),
            () = stop => Ok(()),
            _ = run_heartbeat(&state, health.heartbeat("actor")) => Ok(()),
        };

        let _stopping = health.not_ready("stopping");
        if let Some(leader) = leader {
            leader.release().await;
        }
        if let Some(on_shutdown) = on_shutdown {
            on_shutdown.await;
        }
        outcome
    }
}

/// Starts every actor except the watches and the leader. Returns the router, and a channel that changes after each
/// batch.
pub(crate) fn start_actors(
    state: &SharedState,
    runnables: Vec<WiredRunnable>,
    api: &Api,
    gate: &Gate,
    freshness: &Freshness,
    name: &'static str,
    fatal_errors: &FatalErrors,
) -> Result<(Addr<Router>, watch::Receiver<()>), Error> {
    for WiredRunnable { declared, barrier, pause, start } in runnables {
        start(Handle {
            state: state.clone(),
            declared: declared.into(),
            barrier,
            gate: gate.with(&pause),
            fatal_errors: fatal_errors.clone(),
            api: api.clone(),
            freshness: freshness.clone(),
        })?;
    }
    let (ticks, progress) = watch::channel(());
    let router = Router { state: state.clone(), progress: ticks, _crash_guard: fatal_errors.guard("router") }.start();
    let generator = Worker::spawn("generator")?;
    let events =
        EventRecorder::start(state.clone(), api.clone(), gate.clone(), name, fatal_errors.guard("event recorder"));
    let writer = Writer::new(
        state.clone(),
        api.clone(),
        progress.clone(),
        generator,
        events.clone(),
        fatal_errors.guard("writer"),
    )
    .start();
    StatusUpdater::new(state.clone(), api.clone(), gate, fatal_errors.guard("status updater")).start();
    Fetcher::new(state.clone(), api.clone(), router.clone(), freshness.clone(), fatal_errors.guard("fetcher")).start();

    for (position, reconciler) in state.borrow().reconcilers.iter().enumerate() {
        let (state, gate, writer, events) =
            (state.clone(), gate.with(&reconciler.pause), writer.clone(), events.clone());
        let crash_guard = fatal_errors.guard(format!("{} reconciler", reconciler.name));
        ReconcilerActor { position, state, gate, writer, events, _crash_guard: crash_guard }.start();
    }
    Ok((router, progress))
}

/// Keeps the process unready, naming the kinds that are missing, until every one has been listed.
async fn wait_for_caches(
    state: &SharedState,
    mut progress: watch::Receiver<()>,
    health: &Health,
    mut reason: NotReady,
) {
    loop {
        let unlisted = |state: &SharedState| -> Vec<_> {
            let is_missing = |table: &Table| !table.listed && table.spec.as_ref().is_some_and(|spec| spec.awaited);
            state.borrow().store.tables().filter(|(_, table)| is_missing(table)).map(|(_, table)| table.label).collect()
        };
        let unlisted = unlisted(state);
        if unlisted.is_empty() {
            return;
        }
        drop(std::mem::replace(&mut reason, health.not_ready(format!("listing {}", unlisted.join(", ")))));
        if progress.changed().await.is_err() {
            // The router has died, and its guard ends the process.
            return std::future::pending().await;
        }
    }
}

/// Feeds the liveness probe and samples the gauges, once a second.
async fn run_heartbeat(state: &SharedState, heartbeat: Heartbeat) -> ! {
    loop {
        heartbeat.beat();
        sample_gauges(&state.borrow());
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
