//! What a plan would do to requests or pods that are served today.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use troupe_actors::Key;

/// How many of an object's hosts and paths are printed for people.
const MAX_SHOWN: usize = 6;

/// One object's change in traffic. Users' scripts read its JSON, so the field names are stable.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Impact {
    object: String,
    /// The affected requests, as hosts and paths, or as ports.
    requests: BTreeSet<String>,
    effect: String,
    /// What the object's status and Events would say.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    reasons: BTreeSet<String>,
    /// Whether troupe refuses something, and so has reasons to give.
    #[serde(skip)]
    is_refusal: bool,
}

impl Impact {
    pub fn new(kind: &str, key: &Key, requests: impl IntoIterator<Item = String>, effect: impl Into<String>) -> Self {
        let (object, requests) = (format!("{kind} {key}"), requests.into_iter().collect());
        Self { object, requests, effect: effect.into(), reasons: BTreeSet::new(), is_refusal: false }
    }

    pub fn refusal(self) -> Self {
        Self { is_refusal: true, ..self }
    }

    /// The object's kind and key, such as `HTTPRoute shop/cart`. Impacts sort by this first.
    pub fn object(&self) -> &str {
        &self.object
    }

    /// Records why troupe refuses the object. It has no effect on an impact that is not a refusal.
    pub fn set_reasons(&mut self, reasons: impl Iterator<Item = String>) {
        if self.is_refusal {
            self.reasons = reasons.collect();
        }
    }
}

impl fmt::Display for Impact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plain = |text: &str| text.replace(char::is_control, " ");
        writeln!(f, "    {}: {}", self.object, plain(&self.effect))?;
        if !self.requests.is_empty() {
            writeln!(f, "        {}", plain(&first_few(&self.requests, MAX_SHOWN)))?;
        }
        self.reasons.iter().try_for_each(|reason| writeln!(f, "        Because: {}", plain(reason)))
    }
}

pub fn first_few(all: &BTreeSet<String>, count: usize) -> String {
    let shown: Vec<_> = all.iter().take(count).map(String::as_str).collect();
    match all.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
