//! Delivers each data plane's configuration to its running proxies.
//!
//! One [`manager::DataPlaneManager`] starts a [`actor::DataPlaneActor`] for each data plane. For proxies with an admin
//! API, that runs only on the leader, with a task for each proxy, so that a slow one delays no other. For proxies that
//! subscribe, it runs on every replica, with one [`feed::FeedTask`]. The tasks share a [`coordinator::Coordinator`].

mod actor;
mod clear;
mod coordinator;
mod feed;
mod instance;
mod manager;
mod shared;
mod xds_server;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use actix::Actor;
use tokio::time::Instant;
use troupe_actors::{Error, Handle, Needs, Runnable, Worker};

use super::current::CurrentConfig;
use super::record::{Record, Records};
use super::state::DataPlaneState;
use crate::gateway::ir::{AppliedPolicies, InitialSyncDone, Outage, Rejection, SyncStatus, Unserved};
use crate::gateway::resolve::data_plane::{DataPlaneInUse, Xds};
use manager::DataPlaneManager;
use shared::Shared;
use xds_server::XdsServer;

pub use xds_server::LEADER_ADDRESS;

/// The runnable that starts the manager and the xDS server.
pub struct Pusher {
    pub records: Records,
    pub xds: Xds,
}

impl Runnable for Pusher {
    fn needs(&self, needs: &mut Needs<'_>) {
        DataPlaneState::needs(needs);
        DataPlaneInUse::needs(needs);
        Records::needs_to_read(needs);
        XdsServer::needs(needs);
        needs.publish::<SyncStatus>().publish::<InitialSyncDone>().publish::<Outage>().publish::<CurrentConfig>();
        needs.publish::<Rejection>().publish::<Unserved>().publish::<Record>().publish::<AppliedPolicies>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let (worker, term_started) = (Worker::spawn("encoder")?, Cell::new(Instant::now()));
        let shared = Rc::new(Shared { runtime, worker, records: self.records, hub: Arc::default(), term_started });
        XdsServer::start(shared.clone(), self.xds);
        DataPlaneManager::new(shared).start();
        Ok(())
    }
}
