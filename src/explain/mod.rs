//! The operator's side of `troupe explain`. A question is an Explanation object, so the API server authorizes it, and it
//! reaches whichever replica leads.
//!
//! ```text
//! the command ─► Explanation ─┬─► Explainer, for an object ─┬─► Answer ─► its status ─► the command
//!                             └─► gateway, for a URL ───────┘
//! ```

mod answer;
mod question;
mod summary;

pub use answer::{Answer, install};
pub use question::{Explanation, Question, Request, Subject, crd};
pub use summary::{HEALTHY, PROBLEM};
