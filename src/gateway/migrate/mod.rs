//! What `troupe migrate` and `troupe compare` learn from a simulation that serves ingress-nginx's classes.

mod assess;
mod convert;
mod requests;

pub use assess::{Assessment, Verdict, has_nginx_ingresses};
pub use convert::Conversion;
pub use requests::HostRequests;
