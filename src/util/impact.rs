//! What a change would do to requests or pods that are served today.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;
use troupe_actors::Key;

use super::{counted, printable};

/// How many of an object's hosts and paths are printed for people.
const MAX_SHOWN: usize = 6;

/// The changes that must not be overlooked in a review.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum ImpactKind {
    /// Requests that were served get 404, 500 or no handshake
    Outage,
    /// Requests or a backend no longer need a credential, an allowed address or TLS
    Exposure,
    /// Requests move to another namespace
    Takeover,
}

impl ImpactKind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Outage => "outage",
            Self::Exposure => "exposure",
            Self::Takeover => "takeover",
        }
    }
}

/// How many changes there are of each kind. `troupe diff` and `troupe plan` open with it.
#[derive(Default, Serialize)]
pub struct Summary {
    outage: usize,
    exposure: usize,
    takeover: usize,
    other: usize,
}

impl Summary {
    /// Takes the kinds of each change.
    pub fn of<'a>(changes: impl Iterator<Item = &'a [ImpactKind]>) -> Self {
        changes.fold(Self::default(), |Self { outage, exposure, takeover, other }, kinds| {
            let count = |kind| usize::from(kinds.contains(&kind));
            Self {
                outage: outage + count(ImpactKind::Outage),
                exposure: exposure + count(ImpactKind::Exposure),
                takeover: takeover + count(ImpactKind::Takeover),
                other: other + usize::from(kinds.is_empty()),
            }
        })
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { outage, exposure, takeover, other } = *self;
        let [outages, exposures, takeovers, others] =
            [(outage, "outage"), (exposure, "exposure"), (takeover, "takeover"), (other, "other change")]
                .map(|(count, noun)| counted(count, noun));
        write!(f, "{outages}, {exposures}, {takeovers} and {others}.")
    }
}

/// One object's change in traffic. Users' scripts read its JSON, so the field names are stable.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Impact {
    object: String,
    /// The affected requests, as hosts and paths, or as ports.
    requests: BTreeSet<String>,
    effect: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    kind: Option<ImpactKind>,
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
        Self { object, requests, effect: effect.into(), kind: None, reasons: BTreeSet::new(), is_refusal: false }
    }

    pub fn refusal(self, kind: ImpactKind) -> Self {
        Self { is_refusal: true, ..self.of_kind(kind) }
    }

    pub fn of_kind(self, kind: ImpactKind) -> Self {
        Self { kind: Some(kind), ..self }
    }

    pub fn kinds(&self) -> &[ImpactKind] {
        self.kind.as_slice()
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
        writeln!(f, "    {}: {}", self.object, printable(&self.effect))?;
        if !self.requests.is_empty() {
            writeln!(f, "        {}", printable(&first_few(&self.requests, MAX_SHOWN)))?;
        }
        self.reasons.iter().try_for_each(|reason| writeln!(f, "        Because: {}", printable(reason)))
    }
}

pub fn first_few(all: &BTreeSet<String>, count: usize) -> String {
    let shown: Vec<_> = all.iter().take(count).map(String::as_str).collect();
    match all.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
