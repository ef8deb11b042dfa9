//! Kubernetes' list-then-watch protocol, for one kind and selector.
//!
//! kube's watcher is not used. It decodes whole pages, so one invalid object blocks its kind, and it hides bookmarks
//! and the list's version, which the writer waits on.

use std::time::Duration;

use http::StatusCode;
use http_body_util::BodyExt;
use kube::client::Body;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, timeout};

use super::api::{Api, JSON, METADATA, METADATA_LIST, response_text};
use super::decode::RawObject;
use super::error::ApiError;
use super::pool::ReconnectSignal;
use super::retry::RetryState;
use super::watch_spec::WatchSpec;
use crate::types::{Cache, Error, Key, Kind, ResourceVersion, escape, metrics};

const PAGE: usize = 500;
/// How often one page is retried before the list starts again. A continue token from before a restore never succeeds.
const PAGE_ATTEMPTS: u8 = 10;
/// How long a watch may be silent. Bookmarks come every minute, so a longer silence most likely means a dead
/// connection.
const SILENCE_LIMIT: Duration = Duration::from_secs(90);
/// A watch that ends sooner than this is restarted with backoff.
const HEALTHY_AFTER: Duration = Duration::from_secs(5);

/// How long a kind that was served must return 404 before its cache is emptied. Deleting a CRD deletes its objects
/// through the watch first, so waiting loses nothing, and one spurious 404 must not remove a proxy's routes.
const GONE_AFTER: Duration = Duration::from_secs(10);

/// The objects that one list and watch ask for.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Selection {
    pub kind: Kind,
    pub other_versions: &'static [&'static str],
    /// The namespace, or empty for all namespaces.
    pub namespace: String,
    /// The selectors as query parameters, each ending in `&`.
    pub filter: String,
    pub metadata_only: bool,
    /// Whether a 403 counts as an empty list.
    pub optional: bool,
}

impl Selection {
    /// Selects the objects that fill a table.
    pub fn of(spec: &WatchSpec) -> Self {
        Self {
            kind: spec.kind,
            other_versions: spec.other_versions,
            namespace: String::new(),
            filter: match &spec.cache {
                Cache::Labelled(selector) => format!("labelSelector={}&", escape(selector)),
                Cache::Selected(selector) => format!("fieldSelector={}&", escape(selector)),
                _ => String::new(),
            },
            metadata_only: matches!(spec.cache, Cache::OnDemand | Cache::Metadata),
            optional: spec.optional,
        }
    }

    /// Selects one object by name, which a role can grant with `resourceNames`.
    pub fn named(kind: Kind, key: &Key) -> Self {
        let filter = format!("fieldSelector=metadata.name%3D{}&", escape(key.name()));
        Self {
            kind,
            other_versions: &[],
            namespace: key.namespace().into(),
            filter,
            metadata_only: false,
            optional: false,
        }
    }
}

pub(crate) enum Item<'a> {
    ListStarted,
    Listed(RawObject<'a>),
    ListEnded(ResourceVersion),
    Put(RawObject<'a>),
    Removed(RawObject<'a>),
    Bookmark(ResourceVersion),
}

enum State {
    Listing { continuation: Option<String>, failures: u8 },
    Connecting { from: ResourceVersion },
    Watching { at: ResourceVersion, body: Body, partial_line: Vec<u8>, since: Instant },
}

const RELIST: State = State::Listing { continuation: None, failures: 0 };

pub(crate) struct ListWatch {
    api: Api,
    selection: Selection,
    state: State,
    list_retry: RetryState,
    watch_retry: RetryState,
    pause: Option<Duration>,
    availability: Availability,
    /// Which API version is requested: 0 for that of `selection.kind`, and from 1 those in `other_versions`.
    version: usize,
    /// Why the last list failed, if it did.
    list_error: Option<ApiError>,
    reconnects: ReconnectSignal,
    /// The count of cluster restores when the current list began. A different count forces a relist.
    restores: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Availability {
    Unknown,
    Served,
    MissingSince(Instant),
    Absent,
}

impl ListWatch {
    pub fn new(api: Api, selection: Selection, reconnects: ReconnectSignal) -> Self {
        let [list_retry, watch_retry] =
            ["list", "watch"].map(|verb| RetryState::new(format!("{verb} {}", selection.kind)));
        let restores = *reconnects.borrow();
        Self {
            api,
            selection,
            state: RELIST,
            list_retry,
            watch_retry,
            pause: None,
            availability: Availability::Unknown,
            version: 0,
            list_error: None,
            reconnects,
            restores,
        }
    }

    /// Lists one page, connects, or reads some events, and passes the items to `sink`. It fails only if the kind has
    /// never been readable.
    pub async fn advance(&mut self, mut sink: impl FnMut(Item<'_>)) -> Result<(), Error> {
        if let Some(pause) = self.pause.take() {
            sleep(pause).await;
        }
        let restores = *self.reconnects.borrow();
        if std::mem::replace(&mut self.restores, restores) != restores {
            self.state = RELIST;
        }
        self.state = match std::mem::replace(&mut self.state, RELIST) {
            State::Listing { continuation, failures } => {
                let listed = self.list(continuation.as_deref(), &mut sink).await;
                self.list_error = listed.as_ref().err().cloned();
                match listed {
                    Ok(next) => next,
                    Err(error) => {
                        self.list_failed(&error, &mut sink)?;
                        let is_token_good =
                            !error.is_lasting() && error.code() != Some(410) && failures < PAGE_ATTEMPTS;
                        if is_token_good { State::Listing { continuation, failures: failures + 1 } } else { RELIST }
                    }
                }
            }
            State::Connecting { from } => match self.connect(&from).await {
                Ok(body) => State::Watching { at: from, body, partial_line: Vec::new(), since: Instant::now() },
                Err(error) => self.watch_failed(&error, from)?,
            },
            State::Watching { mut at, mut body, mut partial_line, since } => {
                let step = tokio::select! {
                    biased;
                    Ok(()) = self.reconnects.changed() => Ok(false),
                    step = read(&mut body, &mut partial_line, &mut at, &mut sink) => step,
                };
                match step {
                    Ok(true) => {
                        self.watch_retry.succeeded();
                        State::Watching { at, body, partial_line, since }
                    }
                    Ok(false) if since.elapsed() < HEALTHY_AFTER => {
                        self.pause = Some(self.watch_retry.delay());
                        State::Connecting { from: at }
                    }
                    Ok(false) => {
                        self.watch_retry.succeeded();
                        State::Connecting { from: at }
                    }
                    Err(error) => self.watch_failed(&error, at)?,
                }
            }
        };
        Ok(())
    }

    pub fn list_error(&self) -> Option<&ApiError> {
        self.list_error.as_ref()
    }

    pub fn is_watching(&self) -> bool {
        matches!(self.state, State::Watching { .. })
    }

    /// Whether changes arrive as they happen. A kind that is not served has no changes, so it counts as current.
    pub fn is_current(&self) -> bool {
        self.is_watching() || self.availability == Availability::Absent
    }

    pub fn kind(&self) -> Kind {
        let Selection { kind, other_versions, .. } = self.selection;
        self.version.checked_sub(1).map_or(kind, |other| kind.at(other_versions[other]))
    }

    fn path(&self) -> String {
        format!("{}?{}", self.kind().collection(&self.selection.namespace), self.selection.filter)
    }

    async fn list(&mut self, continuation: Option<&str>, sink: &mut impl FnMut(Item<'_>)) -> Result<State, ApiError> {
        #[derive(Deserialize)]
        struct Page<'a> {
            metadata: Position,
            #[serde(borrow)]
            items: Option<Vec<&'a RawValue>>,
        }

        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Position {
            resource_version: ResourceVersion,
            r#continue: Option<String>,
        }

        let resume = continuation.map_or(String::new(), |token| format!("&continue={}", escape(token)));
        let accept = if self.selection.metadata_only { METADATA_LIST } else { JSON };
        let body = self.api.get(&format!("{}limit={PAGE}{resume}", self.path()), accept).await?;
        let page: Page<'_> = serde_json::from_slice(&body).map_err(ApiError::invalid_response)?;

        match continuation {
            None => sink(Item::ListStarted),
            Some(_) => self.list_retry.succeeded(),
        }
        for item in page.items.unwrap_or_default() {
            sink(Item::Listed(RawObject::parse(item.get()).map_err(ApiError::invalid_response)?));
        }
        if let Some(token) = page.metadata.r#continue.filter(|token| !token.is_empty()) {
            return Ok(State::Listing { continuation: Some(token), failures: 0 });
        }
        sink(Item::ListEnded(page.metadata.resource_version.clone()));
        self.list_retry.succeeded();
        if std::mem::replace(&mut self.availability, Availability::Served) == Availability::Absent {
            tracing::info!(kind = %self.selection.kind, "the kind is now served");
        }
        Ok(State::Connecting { from: page.metadata.resource_version })
    }

    /// Handles a failed list. A kind that is not installed counts as empty and is polled, which needs no access to
    /// CRDs.
    fn list_failed(&mut self, error: &ApiError, sink: &mut impl FnMut(Item<'_>)) -> Result<(), Error> {
        if error.code() == Some(404) {
            self.version = (self.version + 1) % (self.selection.other_versions.len() + 1);
            if self.version != 0 {
                return Ok(());
            }
        }
        let is_absent = self.means_unavailable(error)
            && match self.availability {
                Availability::Unknown | Availability::Absent => true,
                Availability::MissingSince(since) => since.elapsed() >= GONE_AFTER,
                Availability::Served => {
                    self.availability = Availability::MissingSince(Instant::now());
                    false
                }
            };
        if is_absent {
            self.list_retry.mark_accepted();
            if std::mem::replace(&mut self.availability, Availability::Absent) != Availability::Absent {
                tracing::info!(kind = %self.selection.kind, "the kind is not served; it counts as empty until it is");
            }
            sink(Item::ListStarted);
            sink(Item::ListEnded(ResourceVersion::default()));
            self.pause = Some(self.list_retry.delay());
        } else {
            metrics::WATCH_ERRORS.with([self.selection.kind.name()]).inc();
            self.pause = Some(self.list_retry.failed(error)?);
        }
        Ok(())
    }

    async fn connect(&mut self, from: &ResourceVersion) -> Result<Body, ApiError> {
        // The timeout is random, so that the watches do not all reconnect together.
        let seconds = fastrand::u32(300..600);
        self.reconnects.mark_unchanged();
        let query = format!("watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={}", from.0);
        let accept = if self.selection.metadata_only { METADATA } else { JSON };
        let body = self.api.stream(&(self.path() + &query), accept).await?;
        self.watch_retry.mark_accepted();
        Ok(body)
    }

    fn watch_failed(&mut self, error: &ApiError, at: ResourceVersion) -> Result<State, Error> {
        // A 410 means that the version is too old, and a 504 that it is too new. Only a new list can fix either.
        if matches!(error.code(), Some(410 | 504)) || self.means_unavailable(error) {
            self.version = 0;
            self.pause = Some(self.watch_retry.delay());
            return Ok(RELIST);
        }
        metrics::WATCH_ERRORS.with([self.selection.kind.name()]).inc();
        self.pause = Some(self.watch_retry.failed(error)?);
        // Relist after a server error, since the server may return from a backup, and after an invalid event, which
        // would be sent again.
        let can_resume = error.code().is_some_and(|code| code < 500) || *error == ApiError::TimedOut;
        Ok(if can_resume { State::Connecting { from: at } } else { RELIST })
    }

    fn means_unavailable(&self, error: &ApiError) -> bool {
        error.code() == Some(404) || (error.code() == Some(403) && self.selection.optional)
    }
}

/// Reads until at least one event is complete, and returns whether the stream is still open.
async fn read(
    body: &mut Body,
    buffer: &mut Vec<u8>,
    at: &mut ResourceVersion,
    sink: &mut impl FnMut(Item<'_>),
) -> Result<bool, ApiError> {
    loop {
        // A broken connection is handled like a closed one: the watch resumes from its last version.
        let Ok(Some(Ok(frame))) = timeout(SILENCE_LIMIT, body.frame()).await else { return Ok(false) };
        let Some(data) = frame.data_ref() else { continue };
        let Some(last_break) = data.iter().rposition(|byte| *byte == b'\n') else {
            buffer.extend_from_slice(data);
            continue;
        };
        buffer.extend_from_slice(&data[..last_break]);
        let lines = std::mem::replace(buffer, data[last_break + 1..].to_vec());
        for line in response_text(&lines)?.lines().filter(|line| !line.is_empty()) {
            *at = event(line, sink)?;
        }
        return Ok(true);
    }
}

fn event(line: &str, sink: &mut impl FnMut(Item<'_>)) -> Result<ResourceVersion, ApiError> {
    #[derive(Deserialize)]
    struct Event<'a> {
        r#type: &'a str,
        object: &'a RawValue,
    }

    let event: Event<'_> = serde_json::from_str(line).map_err(ApiError::invalid_response)?;
    let json = event.object.get();
    if event.r#type == "ERROR" {
        let status: kube::core::Status = serde_json::from_str(json).map_err(ApiError::invalid_response)?;
        let code = StatusCode::from_u16(status.code).map_err(ApiError::invalid_response)?;
        return Err(ApiError::refusal(code, json.as_bytes(), Duration::ZERO));
    }
    let raw = RawObject::parse(json).map_err(ApiError::invalid_response)?;
    let version = raw.version.clone();
    sink(match event.r#type {
        "ADDED" | "MODIFIED" => Item::Put(raw),
        "DELETED" => Item::Removed(raw),
        _ => Item::Bookmark(raw.version),
    });
    Ok(version)
}
