//! Runs this replica's xDS server while any data plane needs one, and keeps a standby reporting to the leader.

use std::net::SocketAddr;
use std::pin::pin;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use futures::StreamExt;
use serde::Deserialize;
use tokio::task::{JoinSet, spawn_local};
use tokio::time::{Instant, sleep, timeout};
use troupe_actors::{Cache, Kind, Needs, Resource, View};
use troupe_observability::describe;

use super::shared::Shared;
use crate::api::document::LEASE;
use crate::gateway::engine::xds::{Server, ServerIdentity, report_to_leader};
use crate::gateway::ir::{AccessPolicy, BasicAuth, PublishedPasswords};
use crate::gateway::resolve::data_plane::{DataPlaneTarget, Xds};
use crate::gateway::resolve::route_policy::ResolvedPolicy;

/// The annotation on the Lease that says where its holder serves xDS.
pub const LEADER_ADDRESS: &str = "troupe.dev/xds-address";

const TICK: Duration = Duration::from_millis(250);
/// A watch that is resumed is down for a moment, which is no reason to send proxies away.
const STALE_AFTER: Duration = Duration::from_secs(3);

#[derive(PartialEq, Deserialize)]
struct Lease {
    metadata: Metadata,
}

#[derive(PartialEq, Deserialize)]
struct Metadata {
    #[serde(default)]
    annotations: Annotations,
}

#[derive(Default, PartialEq, Deserialize)]
struct Annotations {
    #[serde(rename = "troupe.dev/xds-address")]
    address: Option<String>,
}

impl Resource for Lease {
    const KIND: Kind = LEASE;
    const CACHE: Cache = Cache::Named;
}

/// What the server is run from.
#[derive(PartialEq)]
struct Inputs {
    keys: Result<[String; 4], String>,
    leader: Option<SocketAddr>,
    password_files: Vec<Arc<BasicAuth>>,
}

pub struct XdsServer {
    shared: Rc<Shared>,
    xds: Xds,
    /// `None` while no data plane needs the server.
    inputs: Option<Inputs>,
    identity: Option<Arc<ServerIdentity>>,
    server: Option<Server>,
    /// The leader that is being reported to. The task ends when its set is dropped.
    reporting: Option<(SocketAddr, JoinSet<()>)>,
    fresh_at: Instant,
}

impl XdsServer {
    pub fn needs(needs: &mut Needs<'_>) {
        DataPlaneTarget::needs(needs.watch::<Lease>());
        Xds::needs(needs);
        ResolvedPolicy::needs(needs.read::<PublishedPasswords>());
    }

    pub fn start(shared: Rc<Shared>, xds: Xds) {
        let (inputs, identity, server, reporting) = Default::default();
        spawn_local(Self { shared, xds, inputs, identity, server, reporting, fresh_at: Instant::now() }.run());
    }

    async fn run(mut self) {
        let (subscription, _guard) = (self.shared.runtime.subscribe(), self.shared.runtime.crash_guard("xDS server"));
        let mut changes = pin!(subscription.changes());
        loop {
            tokio::select! {
                _ = changes.next() => subscription.read(|view| self.read(view)).into_iter().for_each(|it| self.set_inputs(it)),
                () = sleep(TICK), if self.inputs.is_some() => {}
            }
            if self.inputs.is_some() {
                self.serve();
                self.report_to_leader();
                self.check_watches();
            }
        }
    }

    fn read(&self, view: &View<'_>) -> Option<Inputs> {
        DataPlaneTarget::any_subscribes(view).then(|| {
            let lease = view.try_get::<Lease>(&self.xds.lease).ok().flatten();
            let leader = lease.and_then(|lease| lease.metadata.annotations.address.as_ref()?.parse().ok());
            let access = view.all::<ResolvedPolicy>().into_iter().flat_map(|(_, resolved)| &resolved.policy.access);
            let files =
                access.filter_map(|it| if let AccessPolicy::BasicAuth(file) = it { Some(file.clone()) } else { None });
            let files = files.chain(view.all::<PublishedPasswords>().into_iter().map(|(_, file)| file.0.clone()));
            let keys = self.xds.keys(view).map(|keys| keys.map(String::from)).map_err(|it| it.message);
            Inputs { keys, leader, password_files: files.collect() }
        })
    }

    fn set_inputs(&mut self, inputs: Option<Inputs>) {
        if self.inputs.as_ref().map(|old| &old.keys) != inputs.as_ref().map(|new| &new.keys) {
            (self.identity, self.reporting) = (None, None);
        }
        self.shared.hub.password_files.set(inputs.iter().flat_map(|inputs| inputs.password_files.clone()).collect());
        self.inputs = inputs;
    }

    /// Opens the port, or gives it new keys. What fails is tried again, and every data plane's status says why.
    fn serve(&mut self) {
        let problem = self.try_to_serve().err();
        if self.shared.hub.set_problem(problem.clone()) {
            problem.filter(|_| self.identity.is_some()).iter().for_each(|problem| tracing::warn!("{problem}"));
        }
    }

    fn try_to_serve(&mut self) -> Result<(), String> {
        let address = self.xds.address.ok_or("troupe serves no xDS, because it has no --xds-addr")?;
        let Some(inputs) = &self.inputs else { return Ok(()) };
        let identity = match &self.identity {
            Some(identity) => identity,
            None => {
                let [ca, certificate, key, token] = inputs.keys.as_ref()?;
                let identity = ServerIdentity::read(ca, certificate, key, token);
                let identity = Arc::new(identity.map_err(|why| format!("Secret {} {why}", self.xds.secret))?);
                self.server.iter().for_each(|server| server.set_identity(identity.clone()));
                self.identity.insert(identity)
            }
        };
        if self.server.is_none() {
            let server = Server::start(address, identity.clone(), self.shared.hub.clone());
            self.server = Some(server.map_err(|error| describe(&*error))?);
            tracing::info!(%address, "serving xDS");
        }
        Ok(())
    }

    fn report_to_leader(&mut self) {
        let is_standby = self.shared.runtime.gate().term().is_none();
        let leader = self.inputs.as_ref().and_then(|inputs| inputs.leader).filter(|_| is_standby);
        self.reporting.take_if(|(address, _)| Some(*address) != leader);
        let Some((leader, identity)) = leader.zip(self.identity.clone()).filter(|_| self.reporting.is_none()) else {
            return;
        };
        let (hub, mut task) = (self.shared.hub.clone(), JoinSet::new());
        task.spawn_local(async move {
            loop {
                let Err(error) = report_to_leader(leader, &identity, &hub).await;
                tracing::debug!(%leader, "cannot report to the leader: {error}");
                sleep(TICK).await;
            }
        });
        self.reporting = Some((leader, task));
    }

    fn check_watches(&mut self) {
        let (now, hub, runtime) = (Instant::now(), self.shared.hub.clone(), self.shared.runtime.clone());
        self.fresh_at = if runtime.is_fresh() { now } else { self.fresh_at };
        let is_stale = now - self.fresh_at > STALE_AFTER;
        hub.is_stale.send_if_modified(|was_stale| std::mem::replace(was_stale, is_stale) != is_stale);
        if hub.is_version_wanted.swap(false, Relaxed) {
            spawn_local(async move {
                let Ok(Ok(list)) = timeout(STALE_AFTER, runtime.ask("/api/v1/namespaces?limit=1")).await else {
                    return;
                };
                let list = serde_json::from_slice::<serde_json::Value>(&list).unwrap_or_default();
                let version = list["metadata"]["resourceVersion"].as_str().and_then(|version| version.parse().ok());
                *hub.cluster_version.lock() = version.map(|version| (now, version));
            });
        }
    }
}
