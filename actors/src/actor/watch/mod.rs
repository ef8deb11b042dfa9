//! The actors that fill the cache: the watches, and the fetcher for cache misses.

mod fetcher;
mod freshness;
mod named;
mod watcher;

pub(crate) use fetcher::Fetcher;
pub(crate) use freshness::Freshness;
#[cfg(feature = "synthetic")]
pub(crate) use watcher::Watch;
pub(crate) use watcher::start_watches;
