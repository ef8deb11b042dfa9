//! Finds the requests that a data plane treats differently after a change. It compares behaviour, and not objects.
//!
//! ```text
//! hosts ─► for each: two tables ─► paths ─► methods, headers and queries ─► pairs of winners ─► differences
//! ```
//!
//! Each step splits the requests into classes that every rule of both sides treats alike, and keeps one example of each.

mod class;
mod compare;
mod difference;
mod exposure;
mod hosts;
mod partition;
mod preview;
mod proxy;
mod service;
mod split;

pub use class::Class;
pub use difference::{Difference, Involved};
pub use partition::path_matching;
pub use preview::{Comparison, Preview};
