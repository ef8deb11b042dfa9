//! RoutePolicy. Where an engine lacks a part, the test checks that it refuses the policy and closes its target.

mod attachment;
mod balancing;
mod clients;
mod closing;
mod env;
mod external_auth;
mod limits;
mod passwords;
mod recipes;
mod sign_on;
mod spellings;
mod standard_fields;
mod tokens;

pub use env::{BCRYPT, OFFICE, basic, only_office, with_password};
pub use sign_on::{WIKI, oidc, wiki_in};
