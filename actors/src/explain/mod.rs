//! Why an object is as it is.

mod narrator;
mod story;

use serde::{Deserialize, Serialize};
use tokio::time::Instant;

use narrator::Narrator;
pub(crate) use story::{Story, Waker};

use crate::store::{Aspect, Lookup, TableId};
use crate::{Cache, Handle, Key, Kind};

/// The most lines under one label, since a list can grow with the cluster.
const MOST_LINES: usize = 40;

/// One section of the output of `troupe explain`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ExplainSection {
    /// The object, and the reconciler if any, that the section is about.
    pub heading: String,
    /// Pairs of a label, such as `Read`, and its text.
    pub lines: Vec<(String, String)>,
}

impl ExplainSection {
    /// Creates a section with no lines.
    pub fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), lines: Vec::new() }
    }

    /// Adds a line for each text. After 40, one last line counts the rest.
    pub fn push(&mut self, label: &str, texts: impl IntoIterator<Item = String>) {
        let mut texts = texts.into_iter();
        self.lines.extend(texts.by_ref().take(MOST_LINES).map(|text| (label.into(), text)));
        let more = texts.count();
        self.lines.extend((more > 0).then(|| (label.into(), format!("and {more} more"))));
    }
}

/// One read of a run, by name. Only `troupe explain` needs these; other runs record hashes.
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
    /// Reports what each reconciler did with an object, and which other keys read it. Returns `None` for an unknown
    /// kind.
    ///
    /// `kind` is a name or a plural, in any case, and may end in `.GROUP`. With `confined_to`, an object outside that
    /// namespace gets an empty report, and names in other namespaces are redacted. `trace_prefix` is put before a
    /// trace's id.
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
        // Sections with a status come first, since the status is what users look for.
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
