//! Finds the object that is asked about, and collects the sections of its explanation.

use tokio::time::Instant;

use super::explainer::Explainer;
use super::section::ExplainSection;
use crate::actor::Handle;
use crate::store::{Lookup, TableId};
use crate::types::{Cache, Key, Kind};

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
        let state = &*self.state.borrow();
        let explainer = Explainer { state, gate: &self.gate, confined_to, trace_prefix, now: Instant::now() };
        let tables = state.store.tables().filter_map(|(id, table)| Some((id, table.spec.as_ref()?.kind)));
        let tables: Vec<_> = tables.filter(|(_, candidate)| matches_name(*candidate, kind)).collect();
        let (_, kind) = *tables.first()?;
        let (key, tables) = (kind.key(key.namespace(), key.name()), Vec::from_iter(tables.iter().map(|(id, _)| *id)));
        if confined_to.is_some_and(|namespace| namespace != key.namespace()) {
            return Some(Vec::new());
        }

        let reconcilers = state.reconcilers.iter().filter(|reconciler| tables.contains(&reconciler.primary));
        let mut sections: Vec<_> = reconcilers
            .filter_map(|reconciler| Some(explainer.describe_key(reconciler, reconciler.keys.find(&key)?)))
            .collect();
        // Sections with a status come first, since the status is what users look for.
        sections.sort_by_key(|section| section.lines.iter().all(|(label, _)| label != "Status"));
        let mut others = ExplainSection::new(format!("{kind} {key}"));
        others.push("Read by", explainer.readers(&tables, &key));
        if sections.is_empty() {
            let lookups = || tables.iter().map(|table| state.store[*table].lookup(&key));
            let caches_every_key = |table: &TableId| {
                state.store[*table].spec.as_ref().is_some_and(|spec| matches!(spec.cache, Cache::All | Cache::OnDemand))
            };
            let note = match () {
                () if lookups().any(|found| matches!(found, Lookup::Present(_))) => "No reconciler runs for it",
                () if tables.iter().any(caches_every_key) => "It does not exist",
                () => "It does not exist, or is not among those that are watched",
            };
            others.push("Note", [note.into()]);
        }
        sections.extend(Some(others).filter(|others| !others.lines.is_empty()));
        Some(sections)
    }
}

fn matches_name(kind: Kind, text: &str) -> bool {
    let (name, group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
    !kind.plural().is_empty()
        && [kind.name(), kind.plural()].iter().any(|candidate| candidate.eq_ignore_ascii_case(name))
        && group.is_none_or(|group| group == kind.group())
}
