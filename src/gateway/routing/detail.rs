//! One thing that happens to a request, in a form that can be compared and printed.

use std::fmt::Debug;

use xxhash_rust::xxh3::xxh3_64;

#[derive(Clone)]
pub struct Detail {
    pub name: &'static str,
    pub text: String,
    /// It is equal for details that treat requests alike. It leaves out new paths, which depend on the request.
    pub digest: u64,
}

impl Detail {
    pub const ANSWER: &str = "answer";
    pub const ACCESS: &str = "access control";
    pub const REWRITE: &str = "path rewrite";

    pub fn new(name: &'static str, text: impl Into<String>, identity: impl Debug) -> Self {
        Self { name, text: text.into(), digest: xxh3_64(format!("{identity:?}").as_bytes()) }
    }

    /// A detail whose text says it all.
    pub fn plain(name: &'static str, text: impl Into<String>) -> Self {
        let text = text.into();
        Self::new(name, &text, &text)
    }
}
