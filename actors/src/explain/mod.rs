//! Reports why an object is in its current state, for `troupe explain`.

mod explainer;
mod lookup;
mod section;

pub use section::{ExplainSection, Report};
