//! The stored form of a route's last good rules. It is kept in the cluster, and in the proxy as the memo.

mod convert;
mod v1;

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::gateway::ir::Rule;

/// What is known of one route on one data plane.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(from = "v1::Entry", into = "v1::Entry")]
pub struct Entry {
    pub uid: Box<str>,
    /// The last generation that the proxy accepted, with its rules.
    pub good: Option<(i64, Arc<[Rule]>)>,
    pub rejected: Option<RejectedRules>,
    /// Whether rejected rules are being tried again. The good ones stay stored until the proxy has answered.
    pub is_retried: bool,
}

#[derive(Clone, PartialEq)]
pub struct RejectedRules {
    pub generation: i64,
    pub reason: String,
    /// The rules' [`digest`]. A plugin config, a Secret or an annotation can change them within one generation.
    pub digest: u64,
}

/// A digest of the stored form, which stays the same from one release to the next.
pub fn digest(rules: &[Rule]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(json!(convert::all::<_, v1::Rule, Vec<_>>(rules)).to_string().as_bytes())
}

impl From<v1::Entry> for Entry {
    fn from(v1::Entry { uid, good, rejected, digest }: v1::Entry) -> Self {
        let good = good.map(|(generation, rules)| (generation, convert::all(&rules)));
        let rejected = rejected.zip(digest);
        let rejected = rejected.map(|((generation, reason), digest)| RejectedRules { generation, reason, digest });
        Self { uid, good, rejected, is_retried: false }
    }
}

impl From<Entry> for v1::Entry {
    fn from(Entry { uid, good, rejected, is_retried: _ }: Entry) -> Self {
        let good = good.map(|(generation, rules)| (generation, convert::all(&rules)));
        let (rejected, digest) = rejected.map(|it| ((it.generation, it.reason), it.digest)).unzip();
        Self { uid, good, rejected, digest }
    }
}
