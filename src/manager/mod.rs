//! Builds the operator from the modules that are switched on, and runs it.

#[cfg(test)]
mod field_reference;
#[cfg(test)]
mod manifests;
mod modules;
mod replaced_lease;
mod run;

pub use modules::{build_operator, core_declaration, declaration};
pub use replaced_lease::ReplacedLease;
pub use run::RunOptions;
