//! Pushes each data plane's configuration to its proxies. It runs only on the leader.
//!
//! One [`manager::DataPlaneManager`] starts a [`actor::DataPlaneActor`] for each data plane. That runs a task for each
//! proxy, so that a slow proxy delays no other, and the tasks share one [`coordinator::Coordinator`].

mod actor;
mod clear;
mod coordinator;
mod instance;
mod manager;
mod metrics;

use actix::Actor;
use troupe_actors::{Error, Handle, Needs, Runnable, Worker};

use super::current::CurrentConfig;
use super::record::{Record, Records};
use super::state::DataPlaneState;
use crate::gateway::ir::{InitialSyncDone, Outage, Rejection, SyncStatus, Unserved};
use crate::gateway::resolve::data_plane::DataPlaneInUse;
use manager::DataPlaneManager;

/// The runnable that starts the manager.
pub struct Pusher(pub Records);

impl Runnable for Pusher {
    fn needs(&self, needs: &mut Needs<'_>) {
        DataPlaneState::needs(needs);
        DataPlaneInUse::needs(needs);
        Records::needs_to_read(needs);
        needs.publish::<SyncStatus>().publish::<InitialSyncDone>().publish::<Outage>().publish::<CurrentConfig>();
        needs.publish::<Rejection>().publish::<Unserved>().publish::<Record>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        DataPlaneManager::new(runtime, Worker::spawn("encoder")?, self.0).start();
        Ok(())
    }
}
