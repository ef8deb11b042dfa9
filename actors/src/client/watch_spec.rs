//! What a table watches, and how each object is decoded for it.

use super::decode::RawObject;
use crate::types::{Cache, Key, Kind, Meta, Resource, ResourceVersion, Value};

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
