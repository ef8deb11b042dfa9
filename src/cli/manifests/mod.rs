//! Reads manifests and checks them as the API server would, for `troupe render` and `troupe diff`.

mod admit;
mod assumed;
mod findings;
mod input;
mod references;
mod schema;

pub use admit::{Admission, Admitted, converted};
pub use assumed::Assumed;
pub use findings::{Finding, Findings, Subject};
pub use input::{Location, Manifest, check_inputs, read, read_base};
pub use references::missing_references;
