//! What every module is given, and what it declares. The modules themselves are in folders of their own.

pub mod admission;
mod declaration;
pub mod ensure;
mod installation;
mod name;
mod problems;
pub mod rbac;
mod requirement;

pub use declaration::Declaration;
pub use installation::Installation;
pub use name::ModuleName;
pub use problems::{ModuleProblems, ProblemLogger};
pub use requirement::{Requirement, Requirements};
