//! Reads each object of a live cluster at most once, for simulations.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

use hashbrown::HashMap;
use tokio::runtime::Runtime;
use tokio::sync::watch;

use crate::client::{Api, ApiError, Item, JSON, ListWatch, Selection, WatchSpec, new_runtime, response_text};
use crate::types::{Error, Key, Kind, Settings, Unreadable};

/// What a [`Simulation`](crate::Simulation) has read of a cluster. Nothing is read twice, so simulations that share a
/// snapshot see the same cluster. It makes the same lists and gets as the operator, and so needs no other permission.
#[derive(Clone)]
pub struct Snapshot(Rc<Inner>);

/// How many 429 responses in a row are retried.
const THROTTLED_LIMIT: u8 = 8;

/// An object's JSON.
type Text = Rc<str>;

struct Inner {
    api: Api,
    lists: RefCell<HashMap<Selection, Rc<Listing>>>,
    objects: RefCell<HashMap<(Kind, Key), Option<Text>>>,
    forbidden: RefCell<BTreeSet<String>>,
    failure: RefCell<Option<String>>,
    runtime: Runtime,
}

pub(crate) struct Listing {
    /// The kind, at the API version that the cluster serves.
    pub kind: Kind,
    pub objects: Vec<Text>,
    pub unreadable: Option<Unreadable>,
}

impl Snapshot {
    /// Creates a client, and reads nothing yet. `name` is its user agent. Call this, and run simulations, outside any
    /// async runtime.
    pub fn connect(settings: &Settings, name: &'static str) -> Result<Self, Error> {
        let runtime = new_runtime()?;
        let api = runtime.block_on(async { Api::connect(settings.load_config().await?, name) })?;
        let (lists, objects, forbidden, failure) = Default::default();
        Ok(Self(Rc::new(Inner { api, lists, objects, forbidden, failure, runtime })))
    }

    /// Returns the reads that were forbidden and that the operator can do without. If any other read failed, returns
    /// the first such error, because no simulation's outcome can then be trusted.
    pub fn gaps(&self) -> Result<BTreeSet<String>, Error> {
        self.0
            .failure
            .borrow()
            .clone()
            .map_or_else(|| Ok(self.0.forbidden.borrow().clone()), |why| Err(Error::Refused(why)))
    }

    /// Lists a selection, or returns the earlier result. With `may_be_forbidden`, a 403 is reported in the listing and
    /// is no error.
    pub(crate) fn list(&self, selection: Selection, may_be_forbidden: bool) -> Rc<Listing> {
        let selection = Selection { optional: selection.optional || may_be_forbidden, ..selection };
        let mut lists = self.0.lists.borrow_mut();
        let listing = lists.entry(selection).or_insert_with_key(|selection| {
            let listed = self.attempt(format!("list {}", selection.kind), self.pages(selection.clone()));
            listed.unwrap_or(Listing { kind: selection.kind, objects: Vec::new(), unreadable: None }).into()
        });
        listing.clone()
    }

    /// The lists that have been read so far.
    pub(crate) fn listings(&self) -> Vec<Rc<Listing>> {
        self.0.lists.borrow().values().cloned().collect()
    }

    async fn pages(&self, selection: Selection) -> Result<Listing, ApiError> {
        let mut source = ListWatch::new(self.0.api.clone(), selection, watch::channel(0).1);
        let (mut objects, mut has_ended, mut throttled) = (Vec::new(), false, 0);
        while !has_ended {
            let step = source.advance(|item| match item {
                Item::Listed(raw) => objects.push(raw.json.into()),
                item => has_ended = matches!(item, Item::ListEnded(_)),
            });
            step.await.map_err(ApiError::invalid_response)?;
            // A 404 is not an error here, because the next step tries another API version.
            match source.list_error().filter(|error| !has_ended && error.code() != Some(404)) {
                Some(error) if error.code() == Some(429) && throttled < THROTTLED_LIMIT => throttled += 1,
                Some(error) => return Err(error.clone()),
                None => throttled = 0,
            }
        }
        let unreadable = source.list_error().map(|error| match error.code() {
            Some(403) => Unreadable::Forbidden(self.record_forbidden(error)),
            _ => Unreadable::NotServed,
        });
        Ok(Listing { kind: source.kind(), objects, unreadable })
    }

    pub(crate) fn get(&self, WatchSpec { kind, optional, .. }: &WatchSpec, key: &Key) -> Option<Text> {
        let read = async {
            match self.0.api.get(&kind.path(key), JSON).await {
                Ok(body) => Ok(Some(response_text(&body)?.into())),
                Err(error) if error.code() == Some(404) => Ok(None),
                Err(error) if error.code() == Some(403) && *optional => {
                    self.record_forbidden(&error);
                    Ok(None)
                }
                Err(error) => Err(error),
            }
        };
        let mut objects = self.0.objects.borrow_mut();
        let object = objects.entry((*kind, key.clone()));
        object.or_insert_with(|| kind.can_name(key).then(|| self.attempt(format!("read {kind} {key}"), read))??).clone()
    }

    fn attempt<T>(&self, what: String, request: impl Future<Output = Result<T, ApiError>>) -> Option<T> {
        if self.0.failure.borrow().is_some() {
            return None;
        }
        self.0
            .runtime
            .block_on(request)
            .map_err(|error| self.0.failure.replace(Some(format!("cannot {what}: {error}"))))
            .ok()
    }

    fn record_forbidden(&self, error: &ApiError) -> String {
        self.0.forbidden.borrow_mut().insert(error.to_string());
        error.to_string()
    }
}
