//! Why an object is as it is.

mod narrator;
mod story;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use narrator::Narrator;
pub(crate) use story::{Story, Waker};

use crate::store::{Aspect, Lookup, TableId};
use crate::{Cache, Handle, Key, Kind};

/// Of a list that can grow with the cluster.
const MOST_LINES: usize = 40;

/// A part of an explanation, for people.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplainSection {
    /// What it is about.
    pub heading: String,
    /// Each is a label, such as `Read`, and its text.
    pub lines: Vec<(String, String)>,
}

impl ExplainSection {
    /// One with no lines yet.
    pub fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), lines: Vec::new() }
    }

    /// Adds a line for each text. Past a few dozen, they are only counted.
    pub fn push(&mut self, label: &str, texts: impl IntoIterator<Item = String>) {
        let mut texts = texts.into_iter();
        self.lines.extend(texts.by_ref().take(MOST_LINES).map(|text| (label.into(), text)));
        let more = texts.count();
        self.lines.extend((more > 0).then(|| (label.into(), format!("and {more} more"))));
    }
}

/// One thing that a run has read.
pub(crate) enum Read {
    Row(Key),
    Index(String, Key),
    All,
}

impl Read {
    pub fn of(aspect: &Aspect<'_>) -> Option<Self> {
        match *aspect {
            Aspect::Row(key) => Some(Self::Row(key.clone())),
            Aspect::Rows(index, term) | Aspect::Count(index, term) => Some(Self::Index(index.into(), term.clone())),
            Aspect::AnyRow => Some(Self::All),
            Aspect::Served => None,
        }
    }
}

impl Handle {
    /// Tells what each reconciler has made of an object, and who else reads it; `None` if no kind is so called.
    ///
    /// `kind` is a name or a plural, in any case, and may end in `.GROUP`. With `confined_to`, nothing is told of an
    /// object outside that namespace, and no name in another is given. A trace's id follows `trace_prefix`.
    pub fn explain(
        &self,
        kind: &str,
        key: &Key,
        confined_to: Option<&str>,
        trace_prefix: &str,
    ) -> Option<Vec<ExplainSection>> {
        let world = &*self.world.borrow();
        let narrator = Narrator { world, gate: &self.gate, confined_to, trace_prefix, now: Instant::now() };
        let tables = world.store.tables().filter_map(|(id, table)| Some((id, table.feed.as_ref()?.kind)));
        let tables: Vec<_> = tables.filter(|(_, own)| is_called(*own, kind)).collect();
        let (_, kind) = *tables.first()?;
        let (key, tables) = (kind.key(key.namespace(), key.name()), Vec::from_iter(tables.iter().map(|(id, _)| *id)));
        if confined_to.is_some_and(|namespace| namespace != key.namespace()) {
            return Some(Vec::new());
        }

        let desks = world.desks.iter().filter(|desk| tables.contains(&desk.primary));
        let mut passages: Vec<_> = desks.filter_map(|desk| Some(narrator.run(desk, desk.keys.find(&key)?))).collect();
        // The verdict comes first.
        passages.sort_by_key(|passage| passage.lines.iter().all(|(label, _)| label != "Status"));
        let mut others = ExplainSection::new(format!("{kind} {key}"));
        others.push("Read by", narrator.readers(&tables, &key));
        if passages.is_empty() {
            let lookups = || tables.iter().map(|table| world.store[*table].lookup(&key));
            let is_whole = |table: &TableId| {
                world.store[*table].feed.as_ref().is_some_and(|feed| matches!(feed.cache, Cache::All | Cache::OnDemand))
            };
            let note = match () {
                () if lookups().any(|found| matches!(found, Lookup::Present(_))) => "No reconciler runs for it",
                () if tables.iter().any(is_whole) => "It does not exist",
                () => "It does not exist, or is not among those that are watched",
            };
            others.push("Note", [note.into()]);
        }
        passages.extend(Some(others).filter(|others| !others.lines.is_empty()));
        Some(passages)
    }
}

fn is_called(kind: Kind, text: &str) -> bool {
    let (name, group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
    !kind.plural().is_empty()
        && [kind.name(), kind.plural()].iter().any(|own| own.eq_ignore_ascii_case(name))
        && group.is_none_or(|group| group == kind.group())
}
