//! Answers `troupe explain URL`: what a request would get, from which rule, and why not from another.

mod audience;
mod locate;
mod near_misses;
mod policies;
mod winner;

pub use locate::Locator;
