//! The actors that fill the cache: the watches, and the fetcher for cache misses.

mod fetcher;
mod freshness;
mod named;
mod watcher;

pub(crate) use fetcher::Fetcher;
pub(crate) use freshness::Freshness;
pub(crate) use watcher::{Watch, start_watches};
