//! The leader actor. It has its own thread and connections, so no amount of reconciling can delay a renewal.

mod campaign;
mod election;
mod gate;
#[cfg(test)]
mod tests;

use std::time::Duration;

use actix::{Actor, ActorContext, ActorFutureExt, Arbiter, AsyncContext, Context, WrapFuture};
use futures::future::{join, join_all};
use http::Method;
use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use tokio::sync::{Notify, oneshot, watch};
use tokio::time::{Instant, sleep, timeout};

use campaign::{Campaign, DRAIN_LIMIT, Lock};
pub use election::LeaseTiming;
pub(crate) use gate::Keeper;
pub use gate::{Gate, Leadership, LeadershipLost, Permit};

use crate::api::{self, Api, ApiError};

use crate::vitals::CrashGuard;
use crate::watch::{Freshness, ListWatch, Selection};
use crate::{Error, Key, Kind, Pod};

const LEASES: Kind = Kind::namespaced("coordination.k8s.io/v1", "Lease", "leases");

const CHECK_EVERY: Duration = Duration::from_secs(10);
const FOR_GOOD: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

pub(crate) struct Candidacy {
    pub config: kube::Config,
    pub manager: &'static str,
    /// The operator's Lease. With `None`, election is skipped and this replica always leads.
    pub lease: Option<Key>,
    pub timing: LeaseTiming,
    pub keeper: Keeper,
    /// The further Leases that some groups need, each with the writer of that group's gate.
    pub others: Vec<(Key, Keeper)>,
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
    resign: oneshot::Sender<()>,
    stopped: oneshot::Receiver<()>,
}

impl LeaderHandle {
    pub fn start(candidacy: Candidacy, crash_guard: CrashGuard) -> Self {
        let (resign, resigned) = oneshot::channel();
        let (on_stop, stopped) = oneshot::channel();
        let arbiter = Arbiter::new();
        Leader::start_in_arbiter(&arbiter.handle(), move |context| {
            let leader = Leader { crash_guard, _stopped: on_stop };
            let campaign = candidacy.run(async { _ = resigned.await }).into_actor(&leader);
            context.spawn(campaign.map(|outcome, leader, context| {
                if let Err(error) = outcome {
                    leader.crash_guard.fail(error);
                }
                leader.crash_guard.retire();
                context.stop();
            }));
            leader
        });
        Self { arbiter, resign, stopped }
    }

    /// Lets the writes in flight finish, and releases the Lease.
    pub async fn resign(self) {
        let _ = self.resign.send(());
        let _ = self.stopped.await;
        self.arbiter.stop();
    }
}

impl Candidacy {
    async fn run(self, resign: impl Future<Output = ()>) -> Result<(), Error> {
        let Some(lease) = self.lease else {
            self.keeper.extend(Instant::now() + FOR_GOOD);
            let api = Api::connect(self.config, self.manager)?;
            tokio::select! {
                () = resign => {}
                () = check_connection(&api, &self.freshness) => {}
            }
            self.keeper.drain(DRAIN_LIMIT).await;
            return Ok(());
        };
        // The identity is unique per process, like controller-runtime's, so that a restarted pod cannot inherit the old
        // term.
        let host = || gethostname::gethostname().to_string_lossy().into_owned();
        let replica = Pod::of(&self.config).map_or_else(host, |pod| pod.name);
        let identity = format!("{replica}_{:016x}", fastrand::u64(..));
        tracing::info!(%lease, identity, "standing for election");
        let (api, freshness, timing) = (Api::connect(self.config, self.manager)?, &self.freshness, self.timing);
        let lock = |key| ClusterLock { api: api.clone(), key, changed: Notify::new() };
        let ended = watch::Sender::new(false);
        let own = async {
            let lock = lock(lease);
            let campaign = Campaign::new(&lock, &self.keeper, freshness, identity.clone(), timing);
            let outcome = lock.followed(freshness, campaign.run(resign)).await;
            ended.send_replace(true);
            outcome
        };
        let others = self.others.iter().map(async |(lease, keeper)| {
            let (lock, identity) = (lock(lease.clone()), format!("{identity}_{}", self.manager));
            let campaign = Campaign::new(&lock, keeper, freshness, identity, timing).borrowing();
            let resign = async { _ = ended.subscribe().wait_for(|ended| *ended).await };
            lock.followed(freshness, campaign.run(resign)).await
        });
        join(own, join_all(others)).await.0
    }
}

/// Detects dead connections when election is skipped. Otherwise the requests for the Lease detect them.
async fn check_connection(api: &Api, freshness: &Freshness) {
    loop {
        sleep(CHECK_EVERY).await;
        if timeout(CHECK_EVERY, api.get("/livez", "*/*")).await.is_err() {
            freshness.reconnect();
        }
    }
}

struct ClusterLock {
    api: Api,
    key: Key,
    changed: Notify,
}

impl ClusterLock {
    /// Runs `elector` while watching the Lease, so that a release is seen at once. If the watch is forbidden, polling
    /// finds it.
    async fn followed<T>(&self, freshness: &Freshness, campaign: impl Future<Output = T>) -> T {
        let selection = Selection { metadata_only: true, ..Selection::named(LEASES, &self.key) };
        let mut watch = ListWatch::new(self.api.clone(), selection, freshness.doubts());
        let follow = async {
            while watch.advance(|_| self.changed.notify_one()).await.is_ok() {}
            std::future::pending().await
        };
        tokio::select! {
            outcome = campaign => outcome,
            never = follow => never,
        }
    }
}

impl Lock for ClusterLock {
    fn describe(&self) -> String {
        format!("Lease {}", self.key)
    }

    async fn read(&self) -> Result<Option<Lease>, ApiError> {
        match self.api.get(&LEASES.path(&self.key), api::WHOLE).await {
            Err(error) if error.code() == Some(404) => Ok(None),
            answer => serde_json::from_slice(&answer?).map_err(ApiError::garbled),
        }
    }

    async fn write(&self, mut lease: Lease) -> Result<Lease, ApiError> {
        lease.metadata.name = Some(self.key.name().into());
        let (method, path) = match lease.metadata.resource_version {
            Some(_) => (Method::PUT, LEASES.path(&self.key)),
            None => (Method::POST, LEASES.collection(self.key.namespace())),
        };
        let body = serde_json::to_vec(&lease).map_err(ApiError::garbled)?;
        serde_json::from_slice(&self.api.write_lease(method, &path, body).await?).map_err(ApiError::garbled)
    }

    async fn changed(&self) {
        self.changed.notified().await;
    }

    fn wall_clock(&self) -> Timestamp {
        Timestamp::now()
    }
}
