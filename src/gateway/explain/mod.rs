//! Answers `troupe explain URL`: which listener, route and backend a request would reach.

mod locate;
mod policies;
mod request;

pub use locate::Locator;
