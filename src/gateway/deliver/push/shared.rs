//! What all data planes' actors share.

use std::cell::Cell;
use std::sync::Arc;

use tokio::time::Instant;
use troupe_actors::{Handle, Worker};

use crate::gateway::deliver::record::Records;
use crate::gateway::engine::xds::Hub;

pub struct Shared {
    pub runtime: Handle,
    pub worker: Worker,
    pub records: Records,
    pub hub: Arc<Hub>,
    /// When this replica last began or ceased to lead.
    pub term_started: Cell<Instant>,
}
