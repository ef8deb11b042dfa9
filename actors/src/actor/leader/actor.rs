//! The leader actor. It has its own thread and connections, so no amount of reconciling can delay a renewal.

use std::time::Duration;

use actix::{Actor, ActorContext, ActorFutureExt, Arbiter, AsyncContext, Context, WrapFuture};
use futures::future::{join, join_all};
use http::Method;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use super::elector::{DRAIN_LIMIT, LeaderElector, ResourceLock};
use crate::actor::crash_guard::CrashGuard;
use crate::actor::watch::Freshness;
use crate::client::{Api, ApiError, JSON, ListWatch, Pod, Selection};
use crate::gate::GateWriter;
use crate::types::{Error, Key, Kind, LeaseTiming};

const LEASES: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");

const CHECK_EVERY: Duration = Duration::from_secs(10);
const FOREVER: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(crate) struct ElectionConfig {
    pub config: kube::Config,
    pub manager: &'static str,
    /// The operator's Lease. With `None`, election is skipped and this replica always leads.
    pub lease: Option<Key>,
    pub annotations: Vec<(String, String)>,
    pub timing: LeaseTiming,
    pub gate_writer: GateWriter,
    /// The further Leases that some groups need, each with the writer of that group's gate.
    pub group_leases: Vec<(Key, GateWriter)>,
    pub freshness: Freshness,
}

struct Leader {
    crash_guard: CrashGuard,
    _stopped: oneshot::Sender<()>,
}

impl Actor for Leader {
    type Context = Context<Self>;
}

/// The main thread's handle for stopping the leader actor.
pub(crate) struct LeaderHandle {
    arbiter: Arbiter,
    shutdown: oneshot::Sender<()>,
    stopped: oneshot::Receiver<()>,
}

impl LeaderHandle {
    pub fn start(election: ElectionConfig, crash_guard: CrashGuard) -> Self {
        let (shutdown, shutdown_requested) = oneshot::channel();
        let (on_stop, stopped) = oneshot::channel();
        let arbiter = Arbiter::new();
        Leader::start_in_arbiter(&arbiter.handle(), move |context| {
            let leader = Leader { crash_guard, _stopped: on_stop };
            let elector = election.run(async { _ = shutdown_requested.await }).into_actor(&leader);
            context.spawn(elector.map(|outcome, leader, context| {
                if let Err(error) = outcome {
                    leader.crash_guard.fail(error);
                }
                leader.crash_guard.retire();
                context.stop();
            }));
            leader
        });
        Self { arbiter, shutdown, stopped }
    }

    /// Lets the writes in flight finish, and releases the Lease.
    pub async fn release(self) {
        let _ = self.shutdown.send(());
        let _ = self.stopped.await;
        self.arbiter.stop();
    }
}

impl ElectionConfig {
    async fn run(self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let Some(lease) = self.lease else {
            self.gate_writer.extend(Instant::now() + FOREVER);
            let api = Api::connect(self.config, self.manager)?;
            tokio::select! {
                () = shutdown => {}
                () = check_connection(&api, &self.freshness) => {}
            }
            self.gate_writer.drain(DRAIN_LIMIT).await;
            return Ok(());
        };
        // The identity is unique per process, like controller-runtime's, so that a restarted pod cannot inherit the old
        // term.
        let host = || gethostname::gethostname().to_string_lossy().into_owned();
        let replica = Pod::of(&self.config).map_or_else(host, |pod| pod.name);
        let identity = format!("{replica}_{:016x}", fastrand::u64(..));
        tracing::info!(%lease, identity, "standing for election");
        let (api, freshness, timing) = (Api::connect(self.config, self.manager)?, &self.freshness, self.timing);
        let lock = |key| LeaseLock { api: api.clone(), key, annotations: Vec::new(), changed: Notify::new() };
        let ended = watch::Sender::new(false);
        let operator_election = async {
            let lock = LeaseLock { annotations: self.annotations.clone(), ..lock(lease) };
            let elector = LeaderElector::new(&lock, &self.gate_writer, freshness, identity.clone(), timing);
            let outcome = lock.while_watching(freshness, elector.run(shutdown)).await;
            ended.send_replace(true);
            outcome
        };
        let group_leases = self.group_leases.iter().map(async |(lease, gate_writer)| {
            let (lock, identity) = (lock(lease.clone()), format!("{identity}_{}", self.manager));
            let elector = LeaderElector::new(&lock, gate_writer, freshness, identity, timing).for_foreign_lease();
            let shutdown = async { _ = ended.subscribe().wait_for(|ended| *ended).await };
            lock.while_watching(freshness, elector.run(shutdown)).await
        });
        join(operator_election, join_all(group_leases)).await.0
    }
}

/// Detects dead connections when election is skipped. Otherwise the requests for the Lease detect them.
async fn check_connection(api: &Api, freshness: &Freshness) {
    loop {
        sleep(CHECK_EVERY).await;
        if timeout(CHECK_EVERY, api.get("/livez", "*/*")).await.is_err() {
            freshness.reconnect_all();
        }
    }
}

struct LeaseLock {
    api: Api,
    key: Key,
    annotations: Vec<(String, String)>,
    changed: Notify,
}

impl LeaseLock {
    /// Runs `elector` while watching the Lease, so that a release is seen at once. If the watch is forbidden, polling
    /// finds it.
    async fn while_watching<T>(&self, freshness: &Freshness, elector: impl Future<Output = T>) -> T {
        let selection = Selection { metadata_only: true, ..Selection::named(LEASES, &self.key) };
        let mut watch = ListWatch::new(self.api.clone(), selection, freshness.reconnects());
        let follow = async {
            while watch.advance(|_| self.changed.notify_one()).await.is_ok() {}
            std::future::pending().await
        };
        tokio::select! {
            outcome = elector => outcome,
            never = follow => never,
        }
    }
}

impl ResourceLock for LeaseLock {
    fn describe(&self) -> String {
        format!("Lease {}", self.key)
    }

    async fn read(&self) -> Result<Option<Lease>, ApiError> {
        match self.api.get(&LEASES.path(&self.key), JSON).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            response => serde_json::from_slice(&response?).map_err(ApiError::invalid_response),
        }
    }

    async fn write(&self, mut lease: Lease) -> Result<Lease, ApiError> {
        lease.metadata.name = Some(self.key.name().into());
        for (name, value) in &self.annotations {
            lease.metadata.annotations.get_or_insert_default().insert(name.clone(), value.clone());
        }
        let (method, path) = match lease.metadata.resource_version {
            Some(_) => (Method::PUT, LEASES.path(&self.key)),
            None => (Method::POST, LEASES.collection(self.key.namespace())),
        };
        let body = serde_json::to_vec(&lease).map_err(ApiError::invalid_response)?;
        serde_json::from_slice(&self.api.write_lease(method, &path, body).await?).map_err(ApiError::invalid_response)
    }

    async fn changed(&self) {
        self.changed.notified().await;
    }

    fn wall_clock(&self) -> Timestamp {
        Timestamp::now()
    }
}
