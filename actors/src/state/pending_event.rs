//! An Event that is waiting to be recorded, or to be renewed.

use serde_json::{Value as Json, json};
use troupe_observability::Cause;

use crate::store::DecodeError;
use crate::types::{Event, Key, Kind};

/// An Event that is to be recorded, and the object that it is about.
#[derive(Clone)]
pub(crate) struct PendingEvent {
    pub kind: Kind,
    pub key: Key,
    uid: Box<str>,
    pub event: Event,
    pub cause: Option<Cause>,
    /// Whether it reports something that has just happened. If so, an existing Event with the same text has its count
    /// raised.
    pub is_new: bool,
}

impl PendingEvent {
    pub fn new(kind: Kind, key: &Key, uid: &str, event: Event, cause: Option<Cause>) -> Self {
        Self { kind, key: key.clone(), uid: uid.into(), event, cause, is_new: false }
    }

    /// The warning for an object that does not decode.
    pub fn undecodable(kind: Kind, key: &Key, decode_error: &DecodeError, has_last_good: bool) -> Self {
        let consequence = match has_last_good {
            true => "Its last good version stays in force",
            false => "No earlier version is in force, so it has no effect",
        };
        let event =
            Event::warning("Undecodable", format!("{consequence}. It cannot be read: {}", decode_error.problem));
        Self::new(kind, key, &decode_error.uid, event, None)
    }

    /// Returns a copy to renew later, if this is a warning.
    pub fn for_renewal(&self) -> Option<Self> {
        self.event.as_warning().map(|_| Self { cause: None, ..self.clone() })
    }

    /// Marks the Event as a new occurrence, which is counted even if the same Event exists.
    pub fn always_counted(self) -> Self {
        Self { is_new: true, ..self }
    }

    /// Returns the object's kind and key, and the Event's reason and message, if this is a warning.
    pub fn into_warning(self) -> Option<(Kind, Key, (&'static str, String))> {
        let Event { severity, reason, message, .. } = self.event;
        (severity == "Warning").then(|| (self.kind, self.key, (reason, message.into_owned())))
    }

    /// A hash of the object's UID, the reason and the message. It is part of the Event's name, so it must be the same
    /// in every process and release.
    pub fn fingerprint(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64([&self.uid, self.event.reason, &self.event.message].join("\n").as_bytes())
    }

    /// Like the fingerprint, but different for each occurrence.
    pub fn occurrence_id(&self) -> u64 {
        self.fingerprint().wrapping_add(self.event.occurrence)
    }

    pub fn event_key(&self) -> Key {
        let name = self.key.name();
        let prefix = name[..name.floor_char_boundary(200)].trim_end_matches(['.', '-']);
        let namespace = if self.key.namespace().is_empty() { "default" } else { self.key.namespace() };
        Key::new(namespace, &format!("{prefix}.{:016x}", self.fingerprint()))
    }

    pub fn manifest(&self, name: &str, component: &str, now: &str) -> Json {
        json!({
            "metadata": {"name": name},
            "involvedObject": {
                "apiVersion": self.kind.api_version(),
                "kind": self.kind.name(),
                "namespace": self.key.namespace(),
                "name": self.key.name(),
                "uid": self.uid,
            },
            "type": self.event.severity,
            "reason": self.event.reason,
            "message": self.event.message,
            "source": {"component": component},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        })
    }
}
