//! Decodes the API server's JSON one object at a time, so that an invalid object does not affect the others.

use std::borrow::Cow;
use std::cmp::Ordering;

use compact_str::CompactString;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::object::Value;
use crate::{Cache, Key, Kind, Meta, Object, Resource};

/// A `resourceVersion`. Those of one kind are ordered as integers of any length.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub(crate) struct ResourceVersion(pub CompactString);

impl Ord for ResourceVersion {
    fn cmp(&self, other: &Self) -> Ordering {
        (self.0.len(), &self.0).cmp(&(other.0.len(), &other.0))
    }
}

impl PartialOrd for ResourceVersion {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// An object whose metadata has been read, and whose other fields are still JSON.
pub(crate) struct RawObject<'a> {
    pub key: Key,
    pub version: ResourceVersion,
    pub meta: Meta,
    pub status: Option<&'a str>,
    pub json: &'a str,
}

impl<'a> RawObject<'a> {
    pub fn parse(json: &'a str) -> serde_json::Result<Self> {
        #[derive(Deserialize)]
        struct Envelope<'a> {
            #[serde(default, borrow)]
            metadata: Metadata<'a>,
            #[serde(borrow)]
            status: Option<&'a RawValue>,
        }

        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Metadata<'a> {
            #[serde(borrow)]
            namespace: Cow<'a, str>,
            #[serde(borrow)]
            name: Cow<'a, str>,
            uid: Box<str>,
            resource_version: ResourceVersion,
            generation: i64,
            creation_timestamp: Option<Timestamp>,
            deletion_timestamp: Option<Timestamp>,
            finalizers: Box<[Box<str>]>,
            #[serde(borrow)]
            annotations: Option<Annotations<'a>>,
        }

        #[derive(Deserialize)]
        struct Annotations<'a> {
            #[serde(borrow, rename = "troupe.dev/paused")]
            paused: Option<&'a RawValue>,
        }

        let Envelope { metadata, status } = serde_json::from_str(json)?;
        let deleting = metadata.deletion_timestamp.is_some();
        let paused = metadata.annotations.and_then(|annotations| annotations.paused);
        let meta = Meta {
            uid: metadata.uid,
            generation: metadata.generation,
            created: metadata.creation_timestamp.unwrap_or_default(),
            deleting,
            deleted: metadata.deletion_timestamp,
            paused: !deleting && paused.is_some_and(|value| value.get() == r#""true""#),
            finalizers: metadata.finalizers,
        };
        let key = Key::new(&metadata.namespace, &metadata.name);
        Ok(Self { key, version: metadata.resource_version, meta, status: status.map(RawValue::get), json })
    }

    /// Decodes a projection, or says which field is wrong.
    pub fn decode<T: DeserializeOwned>(&self, kind: Kind) -> Result<T, String> {
        // Tracking the field path is slow, so it is done only after a failure, for the message.
        serde_json::from_str(self.json).or_else(|_| {
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(self.json)).map_err(|error| {
                let detail = without_position(error.inner());
                format!("{}: {}", error.path(), if kind.is_secret() { "not valid" } else { &detail })
            })
        })
    }

    pub fn object<T: PartialEq + Send + Sync + 'static>(&self, data: T) -> Box<dyn Value> {
        Box::new(Object { key: self.key.clone(), meta: self.meta.clone(), data })
    }
}

/// The error's text without its line and column, which change with every unrelated edit and mean nothing to a user.
pub(crate) fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(cause, _)| cause).into()
}

type Project = fn(&RawObject<'_>, &WatchSpec) -> Result<Box<dyn Value>, String>;

/// How a table is filled from the cluster: what to watch, and how to decode it. Most fields come from `Resource`.
#[derive(Clone)]
pub(crate) struct WatchSpec {
    /// The kind, at the API version that the cluster serves.
    pub kind: Kind,
    pub other_versions: &'static [&'static str],
    pub cache: Cache,
    pub optional: bool,
    pub keep_last_good: bool,
    pub frozen_by_pause: bool,
    pub awaited: bool,
    /// Whether rows keep their status as JSON, for the status updater.
    pub keep_status: bool,
    /// The operator's field manager.
    pub manager: &'static str,
    pub project: Project,
}

/// One version of an object, decoded and ready to be stored in a table.
pub(crate) struct ObservedObject {
    pub key: Key,
    pub version: ResourceVersion,
    pub status: Option<Box<str>>,
    pub content: Content,
}

pub(crate) enum Content {
    Value(Box<dyn Value>),
    /// The object exists, but only its metadata was watched.
    Unfetched,
    /// The object's metadata, and why the rest did not decode.
    Undecodable(Box<(Meta, String)>),
}

impl Content {
    pub fn meta(&self) -> Option<&Meta> {
        match self {
            Self::Value(value) => value.meta(),
            Self::Unfetched => None,
            Self::Undecodable(undecodable) => Some(&undecodable.0),
        }
    }
}

impl WatchSpec {
    pub fn of<R: Resource>(manager: &'static str) -> Self {
        Self {
            kind: R::KIND,
            other_versions: R::OTHER_VERSIONS,
            cache: R::CACHE,
            optional: R::OPTIONAL,
            keep_last_good: R::KEEP_LAST_GOOD,
            frozen_by_pause: R::FROZEN_BY_PAUSE,
            awaited: R::AWAITED && R::CACHE != Cache::Metadata,
            keep_status: false,
            manager,
            project: |raw, _| Ok(raw.object(raw.decode::<R>(R::KIND)?)),
        }
    }

    /// Decodes an object that came from the watch. An on-demand cache keeps only its key and version.
    pub fn watched(&self, raw: &RawObject<'_>) -> ObservedObject {
        match self.cache {
            Cache::OnDemand => ObservedObject {
                key: raw.key.clone(),
                version: raw.version.clone(),
                status: None,
                content: Content::Unfetched,
            },
            _ => self.fetched(raw),
        }
    }

    /// Decodes an object that was read in full.
    pub fn fetched(&self, raw: &RawObject<'_>) -> ObservedObject {
        let content = match (self.project)(raw, self) {
            Ok(value) => Content::Value(value),
            Err(problem) => Content::Undecodable(Box::new((raw.meta.clone(), problem))),
        };
        let status = raw.status.filter(|_| self.keep_status).map(Box::from);
        ObservedObject { key: raw.key.clone(), version: raw.version.clone(), status, content }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_are_ordered_as_numbers() {
        assert!(ResourceVersion("99".into()) < ResourceVersion("100".into()));
    }

    #[test]
    fn an_error_names_the_field_but_never_a_secret_value() {
        #[derive(Debug, Deserialize)]
        struct Numbers {
            #[expect(dead_code, reason = "only decoded")]
            data: std::collections::BTreeMap<String, u8>,
        }
        let raw = RawObject::parse(r#"{"metadata": {"name": "a"}, "data": {"pin": "hunter2"}}"#).unwrap();
        let problem = |name| raw.decode::<Numbers>(Kind::namespaced("v1", name, "")).unwrap_err();

        assert_eq!(problem("ConfigMap"), r#"data.pin: invalid type: string "hunter2", expected u8"#);
        assert_eq!(problem("Secret"), "data.pin: not valid");
    }
}
