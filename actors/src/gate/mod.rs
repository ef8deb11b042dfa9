//! The write gate: whether this replica, and each group of reconcilers in it, may write right now.

mod leadership;
mod pause;

pub(crate) use leadership::GateWriter;
pub use leadership::{Gate, Leadership, LeadershipLost, Permit};
pub use pause::Paused;
pub(crate) use pause::{Pause, PauseGroup};
