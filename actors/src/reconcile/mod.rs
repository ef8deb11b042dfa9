//! What the author of a reconciler uses, and the pure code that turns a plan into writes.

mod failure;
mod needs;
mod ownership;
mod plan;
mod reconciler;
mod resolve;
mod view;
mod write;

pub(crate) use failure::FailureCause;
pub use failure::WriteFailure;
pub(crate) use needs::Declared;
pub use needs::Needs;
pub use ownership::Ownership;
pub use plan::Plan;
pub(crate) use plan::{Generate, Patch};
pub use reconciler::Reconciler;
pub(crate) use resolve::{Primary, resolve};
pub(crate) use view::NamedRead;
pub use view::View;
pub(crate) use write::{Action, ExpectedState, Write};
