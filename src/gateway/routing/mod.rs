//! Works out from the IR what a proxy does with a request. `troupe explain` asks about one request, and `troupe diff`
//! about all of them. No proxy is asked.
//!
//! ```text
//! Router ─(a scheme, port and host)─► Table ─(a Request)─► Candidate ─► Outcome
//! ```

mod access;
mod candidate;
mod detail;
mod outcome;
mod processing;
mod request;
mod router;
mod text;

pub use access::{Protection, are_most, demand};
pub use candidate::{Candidate, Condition, Verdict};
pub use detail::Detail;
pub use outcome::{Answer, Outcome, affinity, is_external_name};
pub use request::{Arrival, Field, Request, Scheme};
pub use router::{Router, Table};
pub use text::{Literal, Regex, TextTest, on_wire};
