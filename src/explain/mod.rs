//! `troupe explain`. A question is an object, so the API server checks who asks, and it reaches whichever replica leads.
//!
//! ```text
//! the command ─► Explanation ─┬─► narrator, for an object ─┬─► Answer ─► its status ─► the command
//!                             └─► gateway, for a URL ──────┘
//! ```

mod answer;
mod question;

pub use answer::{Answer, install};
pub use question::{Explanation, Question, Request, Subject, crd};
