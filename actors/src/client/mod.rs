//! Talks to the API server: credentials, requests, the list-and-watch protocol, and decoding.

mod api;
mod connect;
mod decode;
mod error;
mod identity;
mod list_watch;
mod pool;
mod retry;
mod watch_spec;

pub(crate) use api::{Api, JSON, MERGE_PATCH, METADATA, Mutation, response_text};
pub(crate) use connect::{new_runtime, wait_until_ready};
pub(crate) use decode::{RawObject, without_position};
pub(crate) use error::ApiError;
pub use identity::{Identity, Pod};
pub(crate) use list_watch::{Item, ListWatch, Selection};
pub(crate) use pool::ReconnectSignal;
pub(crate) use retry::RetryState;
pub(crate) use watch_spec::{Content, ObservedObject, WatchSpec};
