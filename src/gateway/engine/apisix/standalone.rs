//! The standalone API: one document, each of whose lists is replaced when its version rises.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::{Method, StatusCode};
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Number, Value};
use tokio::time::{Instant, sleep};
use troupe_actors::Permit;

use super::item::{Id, Item, Items, List, pull_in};
use super::live::{Lists, LiveConfig};
use super::rejection::{RejectedItems, error_message};
use super::validate::find_invalid;
use crate::gateway::engine::admin::{Admin, Failure};
use crate::gateway::engine::resources::to_json;

pub const PATH: &str = "/apisix/admin/configs";
/// How long APISIX may take to apply a document. Its workers apply each list on a separate 100 ms timer.
pub const APPLIED_AFTER: Duration = Duration::from_millis(150);
/// How often APISIX's stream workers look for a new document.
const STREAM_POLL: Duration = Duration::from_secs(1);
/// A proxy that answered this recently cannot have restarted since, so it is not asked again before a write.
const NO_RESTART_WITHIN: Duration = Duration::from_millis(250);
/// In the digest of a document that concerns streams, this comes before the time of the document that it replaces.
const AFTER: &str = "-after-";

#[derive(Default)]
pub struct Standalone {
    /// What identifies the proxy's document. It is `None` until the document has been read, and whenever it is in
    /// doubt.
    seen: Option<Seen>,
    /// The version of each list, by the list's name.
    versions: BTreeMap<String, f64>,
    /// The lists that troupe never writes to, as JSON, in case all must be put back.
    untouched: BTreeMap<String, Box<RawValue>>,
    /// When to send the document again. APISIX's stream workers miss the second of two documents that arrive within one
    /// second.
    pub repeat_at: Option<Instant>,
    /// When the stream workers will have looked for the last document, if there are stream routes.
    pub polled_at: Option<Instant>,
    /// The size of a document that the proxy had no room for.
    too_large: Option<usize>,
}

struct Seen {
    /// The document's digest, which is `None` while the proxy holds nothing.
    digest: Option<String>,
    modified: Option<String>,
    at: Instant,
}

impl Seen {
    /// Whether the stream workers may have missed the document, because it has the time of the one before it. The digest
    /// holds that time, so that whoever reads the proxy next can tell too.
    fn is_missed(&self) -> bool {
        let earlier = self.digest.as_ref().and_then(|digest| digest.split_once(AFTER));
        earlier.is_some_and(|(_, earlier)| self.modified.as_deref() == Some(earlier))
    }
}

fn no_room() -> Failure {
    Failure::Unexpected(
        "it has no room for the configuration, and keeps the last; raise lua_shared_dict.standalone-config".into(),
    )
}

impl Standalone {
    /// Reads the proxy's items, unless its digest shows that they have not changed.
    pub async fn read_if_changed(&mut self, admin: &Admin) -> Result<Option<Lists>, Failure> {
        if self.is_unchanged(admin).await? {
            return Ok(None);
        }
        let answer = admin.ask(Method::GET, PATH, None).await?.ok()?;
        // A proxy with no document may answer with an empty value of any JSON type.
        let mut document = if let Value::Object(document) = answer.json()? { document } else { Map::new() };
        let mut take =
            |list: List| if let Some(Value::Array(items)) = document.remove(list.name()) { items } else { Vec::new() };
        let lists = List::ALL.map(|list| (list, take(list))).into();
        let versions = document
            .iter()
            .filter_map(|(name, version)| Some((name.strip_suffix("_conf_version")?.into(), version.as_f64()?)));
        let untouched =
            document.iter().filter(|(_, list)| list.is_array()).map(|(name, list)| (name.clone(), to_json(list)));
        let seen =
            Seen { digest: answer.header("x-digest"), modified: answer.header("x-last-modified"), at: Instant::now() };
        *self = Self {
            repeat_at: self.repeat_at.or(seen.is_missed().then(|| seen.at + STREAM_POLL)),
            seen: Some(seen),
            versions: versions.collect(),
            untouched: untouched.collect(),
            polled_at: self.polled_at,
            too_large: None,
        };
        Ok(Some(lists))
    }

    async fn is_unchanged(&mut self, admin: &Admin) -> Result<bool, Failure> {
        let Some(seen) = &mut self.seen else { return Ok(false) };
        let digest = admin.ask(Method::HEAD, PATH, None).await?.ok()?.header("x-digest");
        seen.at = Instant::now();
        Ok(seen.digest == digest)
    }

    /// Whether a document must be sent even if no item differs. A proxy is not ready until it has had one, and a repeat
    /// may be due.
    pub fn needs_a_put(&self) -> bool {
        self.seen.as_ref().is_none_or(|seen| seen.digest.is_none())
            || self.repeat_at.is_some_and(|at| at <= Instant::now())
    }

    /// Writes `next` in up to three stages. APISIX does not apply a document atomically, so a changed route could
    /// otherwise refer to an upstream that is missing.
    pub async fn write(
        &mut self,
        admin: &Admin,
        permit: &Permit,
        live: &mut LiveConfig,
        next: Items,
    ) -> Result<RejectedItems, Failure> {
        if self.too_large.is_some_and(|limit| size(&next) >= limit) {
            let within = without_growth(&live.ours, &next);
            let fits = self.too_large.is_some_and(|limit| size(&within) < limit) && !within.is_empty();
            let rejected = if fits { self.put(admin, permit, live, within).await? } else { Vec::new() };
            return if rejected.is_empty() { Err(no_room()) } else { Ok(rejected) };
        }
        let was_used = |id: &Id| live.ours.get(id).map(|before| &before.refers_to);
        let repointed = next
            .iter()
            .filter_map(|(id, item)| Some((was_used(id).filter(|before| **before != item.refers_to)?, item)));
        let (mut before, mut during) = (live.ours.clone(), next.clone());
        for (used, item) in repointed {
            pull_in(&item.refers_to, &next, &mut before);
            pull_in(used, &live.ours, &mut during);
        }
        let stages = [
            (before.len() > live.ours.len()).then_some(before),
            (during.len() > next.len()).then_some(during),
            Some(next),
        ];

        for (position, stage) in stages.into_iter().flatten().enumerate() {
            if position > 0 {
                sleep(APPLIED_AFTER).await;
            }
            let rejected = self.put(admin, permit, live, stage).await?;
            if !rejected.is_empty() {
                return Ok(rejected);
            }
        }
        Ok(Vec::new())
    }

    async fn put(
        &mut self,
        admin: &Admin,
        permit: &Permit,
        live: &mut LiveConfig,
        next: Items,
    ) -> Result<RejectedItems, Failure> {
        let changed: BTreeSet<_> = live.differences(&next).map(|((list, _), _)| *list).collect();
        if changed.is_empty() && !self.needs_a_put() {
            return Ok(Vec::new());
        }

        // A proxy that had restarted would take the same request, and be left without the lists that it leaves out.
        let is_recent = self.seen.as_ref().is_some_and(|seen| seen.at.elapsed() < NO_RESTART_WITHIN);
        if !is_recent && !self.is_unchanged(admin).await? {
            self.seen = None;
            return Err(Failure::Unexpected("it restarted, or was written to by somebody else".into()));
        }

        let mut versions = self.versions.clone();
        for list in &changed {
            // Versions are times in milliseconds, as apisix-ingress-controller's are, so that either controller can
            // take over from the other.
            let version = versions.entry(list.name().into()).or_default();
            *version = (*version + 1.0).max(jiff::Timestamp::now().as_millisecond() as f64).floor();
        }
        let sent = Instant::now();
        let has_streams = self.repeat_at.is_some()
            || next.keys().chain(live.ours.keys()).any(|(list, _)| *list == List::StreamRoutes);
        let next_second = || has_streams.then(|| Instant::now() + STREAM_POLL);
        let outcome = self.send(admin, permit, document(&versions, &changed, live, &next, None), has_streams).await;
        // A document whose answer was lost may have landed, in any second.
        match outcome.inspect_err(|_| self.repeat_at = next_second())? {
            Sent::Taken { is_missed } => {
                self.polled_at = next_second();
                self.repeat_at = self.polled_at.filter(|_| is_missed);
                live.foreign.retain(|id, _| !next.contains_key(id));
                (self.versions, live.ours) = (versions, next);
                // After a slow write the document is read again, because the proxy may have restarted in between.
                self.seen.take_if(|_| sent.elapsed() > NO_RESTART_WITHIN * 4);
                Ok(Vec::new())
            }
            // APISIX does not say which item it refuses, so the changed items are validated separately.
            Sent::Invalid(why) => match find_invalid(admin, live.written(&next).collect()).await? {
                rejected if rejected.is_empty() => {
                    self.seen = None;
                    Err(Failure::Unexpected(format!("it refuses the configuration: {why}")))
                }
                rejected => Ok(rejected),
            },
            Sent::NoRoom => {
                // The failed write has erased the stored document. It is put back, or the next reload would find no
                // routes.
                let everything = document(&self.versions, &List::ALL.into(), live, &live.ours, Some(&self.untouched));
                self.send(admin, permit, everything, false).await?;
                self.too_large = Some(size(&next));
                Err(no_room())
            }
        }
    }

    async fn send(
        &mut self,
        admin: &Admin,
        permit: &Permit,
        document: String,
        has_streams: bool,
    ) -> Result<Sent, Failure> {
        let before = self.seen.take();
        // The digest is different each time, because APISIX ignores a document whose digest it already has.
        let mut digest = format!(
            "troupe-{:016x}-{}",
            xxhash_rust::xxh3::xxh3_64(document.as_bytes()),
            jiff::Timestamp::now().as_nanosecond()
        );
        if let Some(modified) = before.as_ref().and_then(|it| it.modified.as_ref()).filter(|_| has_streams) {
            digest.extend([AFTER, modified]);
        }
        let headers =
            HeaderMap::from_iter(digest.parse().map(|digest| (http::HeaderName::from_static("x-digest"), digest)));
        let answer = admin.write(permit, Method::PUT, PATH, Some(document.into()), headers).await?;
        match (answer.status, error_message(&answer)) {
            (status, _) if status.is_success() => {
                let modified = answer.header("x-last-modified");
                let seen = self.seen.insert(Seen { digest: Some(digest), modified, at: Instant::now() });
                Ok(Sent::Taken { is_missed: seen.is_missed() })
            }
            (StatusCode::BAD_REQUEST, Some(why)) => {
                self.seen = before;
                Ok(Sent::Invalid(why))
            }
            _ if String::from_utf8_lossy(&answer.body).contains("no memory") => Ok(Sent::NoRoom),
            _ => Err(answer.into_failure()),
        }
    }
}

enum Sent {
    Taken { is_missed: bool },
    Invalid(String),
    NoRoom,
}

fn size(items: &Items) -> usize {
    items.values().map(Item::size).sum()
}

/// The part of a change that a full store can still take, so that endpoints and revoked grants are followed.
fn without_growth(live: &Items, next: &Items) -> Items {
    const SLACK: usize = 256;
    let kept = live.iter().filter_map(|(id, old)| match next.get(id) {
        None if matches!(id.0, List::Routes | List::StreamRoutes | List::Ssls | List::Consumers) => None,
        Some(new) if id.0 == List::Upstreams => Some((id.clone(), new.clone())),
        Some(new) if new.size() <= old.size() + SLACK && new.refers_to.iter().all(|id| live.contains_key(id)) => {
            Some((id.clone(), new.clone()))
        }
        _ => Some((id.clone(), old.clone())),
    });
    kept.collect()
}

/// Builds a document that replaces `lists`. It has every list's version, because APISIX keeps an omitted list only if
/// its version is the stored one.
fn document(
    versions: &BTreeMap<String, f64>,
    lists: &BTreeSet<List>,
    live: &LiveConfig,
    ours: &Items,
    untouched: Option<&BTreeMap<String, Box<RawValue>>>,
) -> String {
    #[derive(Serialize)]
    #[serde(untagged)]
    enum Field<'a> {
        Version(Number),
        Untouched(&'a RawValue),
        Items(Vec<&'a RawValue>),
    }

    let mut fields = BTreeMap::new();
    for (name, version) in versions {
        let number = Number::from_f64(*version).filter(|_| version.fract() != 0.0).unwrap_or((*version as i64).into());
        fields.insert(format!("{name}_conf_version"), Field::Version(number));
    }
    fields.extend(untouched.into_iter().flatten().map(|(name, list)| (name.clone(), Field::Untouched(list))));
    for list in lists {
        let foreign = live.foreign.iter().filter(|(id, _)| id.0 == *list && !ours.contains_key(*id));
        let ours = ours.iter().filter(|(id, _)| id.0 == *list).map(|(_, item)| &*item.json);
        fields.insert(list.name().into(), Field::Items(foreign.map(|(_, json)| &**json).chain(ours).collect()));
    }
    Box::<str>::from(to_json(&fields)).into()
}
