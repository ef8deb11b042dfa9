//! What a proxy has made of its configuration. Standbys send this to the leader as JSON.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The longest reason that is kept. A proxy's message can quote a whole resource.
const MAX_REASON: usize = 512;

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct ProxyReport {
    /// The digest of the last snapshot that the proxy has answered for in full.
    pub digest: Option<u64>,
    /// Why the proxy does not count as serving.
    pub problem: Option<String>,
    pub rejections: Rejections,
}

/// What a proxy has rejected, by name, each with the proxy's reason.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
pub struct Rejections {
    pub routes: BTreeMap<String, String>,
    pub clusters: BTreeMap<String, String>,
    pub secrets: BTreeMap<String, String>,
    pub listeners: BTreeMap<String, String>,
}

/// A proxy's message, as one line that fits in a condition.
pub fn reason(message: &str) -> String {
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    line[..line.floor_char_boundary(MAX_REASON)].into()
}
