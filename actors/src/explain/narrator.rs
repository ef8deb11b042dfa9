//! Describes one key's state in text.
//!
//! Reads are stored only as hashes. A reconciler is pure, so their names are found by running it once more.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use jiff::Timestamp;
use serde_json::Value as Json;
use tokio::time::Instant;

use super::story::{self, Deed};
use super::{ExplainSection, Read, Story, Waker};
use crate::queue::Slot;
use crate::reconciler::Desk;
use crate::store::{Aspect, Lookup, TableId, TableName};
use crate::subscriptions::Reader;
use crate::world::World;
use crate::{Gate, Key, View};

const WITHHELD: &str = "(withheld)";

/// Describes every condition in a status, including those in nested lists such as `parents`.
fn conditions(status: &Json) -> Vec<String> {
    match (status, ["type", "status", "message"].map(|field| status[field].as_str())) {
        (_, [Some(kind), Some(state), Some(message)]) => vec![format!("{kind} is {state}: {message}")],
        (Json::Object(members), _) => members.values().flat_map(conditions).collect(),
        (Json::Array(items), _) => items.iter().flat_map(conditions).collect(),
        _ => Vec::new(),
    }
}

#[derive(Default)]
struct Rerun {
    /// Pairs of a label and a description of what was read.
    reads: BTreeSet<(&'static str, String)>,
    unwritten: Box<[Deed]>,
    warnings: Vec<String>,
}

pub struct Narrator<'a> {
    pub world: &'a World,
    pub gate: &'a Gate,
    pub confined_to: Option<&'a str>,
    pub trace_prefix: &'a str,
    pub now: Instant,
}

impl Narrator<'_> {
    pub fn run(&self, desk: &Desk, slot: Slot) -> ExplainSection {
        let (key, state) = (desk.keys.key(slot), &desk.keys[slot]);
        let Story { woken_by, ran, trace, status_written, deeds } = &state.story;
        let mut passage =
            ExplainSection::new(format!("{}, by the reconciler {}", self.title(desk.primary, key), desk.name));
        let wanted = desk.statuses.find(key).and_then(|slot| desk.statuses[slot].alone(Timestamp::now()));
        passage.push("Status", wanted.iter().flat_map(conditions).collect::<BTreeSet<_>>());
        // A reconciler whose barrier has never opened must not be run: it may rely on inputs that are not there yet.
        let Rerun { reads, unwritten, warnings } = if desk.started { self.rerun(desk, slot) } else { Rerun::default() };
        passage.push("Warning", warnings);
        passage.push("Last run", [ran.map_or("Never".into(), |ran| self.ago(ran))]);
        let waker = match woken_by {
            Waker::Start => "The operator's start".into(),
            Waker::Edit => "A new version of it, or its first listing".into(),
            Waker::Change(table, key) => format!("A change to {}", self.title(*table, key)),
            Waker::Timer => "Its timer".into(),
            Waker::Permit => "The start of a term, or the end of a pause".into(),
        };
        passage.push("Woken by", [waker]);

        for label in ["Missing", "Fetching", "Read", "Searched"] {
            passage.push(label, reads.iter().filter(|(own, _)| *own == label).map(|(_, text)| text.clone()));
        }
        let deeds = deeds.as_deref();
        let wrote = deeds
            .iter()
            .flat_map(|deeds| &deeds.wrote)
            .flat_map(|(at, all)| all.iter().map(|deed| (*at, self.deed(deed))));
        let wrote = wrote.chain(status_written.map(|at| (at, "its status".into())));
        passage.push("Wrote", wrote.map(|(at, what)| format!("{what}, {}", self.ago(at))));
        passage.push(
            "To write",
            unwritten
                .iter()
                .map(|deed| self.deed(deed))
                .chain(self.lacks_status(desk, key).then(|| "its status".into())),
        );
        passage.push("Waiting", self.obstacles(desk, slot));
        passage.push(
            "Last error",
            deeds.and_then(|deeds| deeds.error.as_ref()).map(|(at, error)| format!("{error}, {}", self.ago(*at))),
        );
        passage.push("Trace", trace.map(|cause| format!("{}{}", self.trace_prefix, cause.trace_id())));
        passage
    }

    fn rerun(&self, desk: &Desk, slot: Slot) -> Rerun {
        let (store, key) = (&self.world.store, desk.keys.key(slot));
        let view = View::new(store, &desk.barrier.reads, None).naming_reads();
        let view = view.for_key(desk.primary, key, desk.keys[slot].failure.as_deref());
        let resolved = catch_unwind(AssertUnwindSafe(|| desk.plan(key, &view, true)));
        let record = view.into_record();
        let mut searches = BTreeMap::<_, BTreeSet<&Key>>::new();
        let reads = record.named.into_iter().flatten().filter_map(|(id, read)| {
            let (table, name) = (&store[id], self.name(id));
            Some(match read {
                Read::All => ("Read", format!("every {name}")),
                Read::Index(index, term) => {
                    let found = table.indexes.iter().find(|own| own.name == index).map(|own| own.members(&term));
                    // Pruning searches every owned kind on every run, so listing those searches would only be noise.
                    if !matches!(table.name, TableName::Owned(..)) {
                        searches.entry(name).or_default().extend(found.into_iter().flatten());
                    }
                    return None;
                }
                // An object in another namespace is always shown as read, so that its existence is not revealed.
                Read::Row(key) if !self.may_name(id, &key) => ("Read", self.title(id, &key)),
                Read::Row(key) => match (table.lookup(&key), table.unreadable(&key)) {
                    (Lookup::Present(_), _) => ("Read", self.title(id, &key)),
                    // Most derived values are absent when nothing is wrong, so an absent one is not listed as missing.
                    _ if table.feed.is_none() => return None,
                    (_, Some(why)) => ("Missing", format!("{}: {why}", self.title(id, &key))),
                    (Lookup::Absent, None) => ("Missing", self.title(id, &key)),
                    (Lookup::Unknown, None) => ("Fetching", self.title(id, &key)),
                },
            })
        });
        let mut reads: BTreeSet<_> = reads.collect();
        reads.extend(searches.into_iter().map(|(name, found)| match self.confined_to {
            // The matches may be in any namespace, so their number is not shown.
            Some(_) => ("Searched", name),
            None => ("Searched", format!("{name}: {} found", found.len())),
        }));
        let resolved = resolved.ok().filter(|_| record.unknown.is_empty());
        let events = resolved.iter().flat_map(|resolved| &resolved.plan.events);
        Rerun {
            reads,
            unwritten: resolved.as_ref().map(|resolved| story::deeds(&resolved.writes)).unwrap_or_default(),
            warnings: events.filter_map(|event| Some(event.as_warning()?.into())).collect(),
        }
    }

    fn lacks_status(&self, desk: &Desk, key: &Key) -> bool {
        let found = desk.statuses.find(key).zip(self.world.store[desk.primary].row(key));
        found.is_some_and(|(slot, row)| desk.statuses[slot].to_write(row, Timestamp::now()).is_some())
    }

    fn obstacles(&self, desk: &Desk, slot: Slot) -> Vec<String> {
        let (table, key, state) = (&self.world.store[desk.primary], desk.keys.key(slot), &desk.keys[slot]);
        let mut all = Vec::new();
        let mut note = |applies: bool, text: &str| all.extend(applies.then(|| text.to_owned()));
        note(table.paused.contains(key), "It has the annotation troupe.dev/paused");
        note(desk.is_paused(), "Its module is paused");
        note(self.gate.with(&desk.pause).term().is_none(), "Its module does not hold the Lease that it needs");
        note(!desk.started, "Its reconciler has yet to see all that it reads");
        note(desk.started && desk.keys.is_waiting(slot), "It is in the queue");
        note(state.story.deeds.as_ref().is_some_and(|deeds| !deeds.sending.is_empty()), "Its writes are under way");
        all.extend(table.faults.get(key).map(|fault| format!("Its latest version cannot be read: {}", fault.problem)));
        let timer = desk.keys.timer(slot).map(|at| at.saturating_duration_since(self.now).as_secs());
        let action = if state.backoff.is_reset() { "runs again" } else { "has failed, and is tried again" };
        all.extend(timer.map(|seconds| format!("It {action} in {seconds} s")));
        all
    }

    pub fn readers(&self, tables: &[TableId], key: &Key) -> BTreeSet<String> {
        let World { store, subscriptions, desks, .. } = self.world;
        let readers = tables.iter().flat_map(|table| subscriptions.readers(store[*table].topics.of(Aspect::Row(key))));
        let keys = readers.filter_map(|reader| match reader {
            Reader::Key(position, slot) => Some((&desks[usize::from(position)], slot)),
            Reader::Agent(_) | Reader::Keyed(_) => None,
        });
        let others = keys.filter(|(desk, slot)| !tables.contains(&desk.primary) || desk.keys.key(*slot) != key);
        others.map(|(desk, slot)| self.title(desk.primary, desk.keys.key(slot))).collect()
    }

    fn deed(&self, (verb, table, key): &Deed) -> String {
        format!("{verb} {}", self.title(*table, key))
    }

    fn title(&self, table: TableId, key: &Key) -> String {
        if self.may_name(table, key) {
            format!("{} {key}", self.name(table))
        } else {
            format!("{} {WITHHELD}", self.name(table))
        }
    }

    fn may_name(&self, table: TableId, key: &Key) -> bool {
        let namespace = if self.world.store[table].label == "Namespace" { key.name() } else { key.namespace() };
        self.confined_to.is_none_or(|own| ["", own].contains(&namespace))
    }

    /// The name to show for a table. A derived value's label is its type's full path, of which only the last part is
    /// shown.
    fn name(&self, table: TableId) -> String {
        let table = &self.world.store[table];
        let last = table.label.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
        if table.feed.is_some() { last.into() } else { format!("derived {last}") }
    }

    fn ago(&self, then: Instant) -> String {
        format!("{} s ago", (self.now - then).as_secs())
    }
}
