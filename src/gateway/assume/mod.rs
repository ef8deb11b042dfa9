//! Stand-ins for what a repository never holds, so that `troupe render` and `troupe diff` can do without it.

mod documents;
mod secrets;

pub use documents::assume_documents;
pub use secrets::AssumedSecrets;
