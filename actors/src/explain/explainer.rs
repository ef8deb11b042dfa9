//! Describes one key's state in text.
//!
//! Reads are stored only as hashes. A reconciler is pure, so their names are found by running it once more.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use jiff::Timestamp;
use serde_json::Value as Json;
use tokio::time::Instant;

use super::section::{ExplainSection, Report};
use crate::gate::Gate;
use crate::reconcile::{NamedRead, View};
use crate::state::{History, Reader, ReconcilerState, RuntimeState, Slot, Trigger, WriteRecord, write_records};
use crate::store::{Lookup, ReadScope, TableId, TableName};
use crate::types::Key;

const REDACTED: &str = "(withheld)";

/// Every condition in a status, including those in nested lists such as `parents`.
fn conditions(status: &Json) -> Vec<Report> {
    match (status, ["type", "status", "message"].map(|field| status[field].as_str())) {
        (_, [Some(kind), Some(state), Some(message)]) => {
            let report = Report::new(status["reason"].as_str().unwrap_or_default(), message);
            vec![Report { condition: Some([kind.into(), state.into()]), ..report }]
        }
        (Json::Object(members), _) => members.values().flat_map(conditions).collect(),
        (Json::Array(items), _) => items.iter().flat_map(conditions).collect(),
        _ => Vec::new(),
    }
}

fn has_text(status: &Json) -> bool {
    match status {
        Json::Object(members) => members.values().any(has_text),
        Json::Array(items) => items.iter().any(has_text),
        other => other.is_string(),
    }
}

#[derive(Default)]
struct Rerun {
    /// Pairs of a label and a description of what was read.
    reads: BTreeSet<(&'static str, String)>,
    unwritten: Box<[WriteRecord]>,
    warnings: Vec<Report>,
}

pub struct Explainer<'a> {
    pub state: &'a RuntimeState,
    pub gate: &'a Gate,
    pub confined_to: Option<&'a str>,
    pub trace_prefix: &'a str,
    pub now: Instant,
}

impl Explainer<'_> {
    pub fn describe_key(&self, reconciler: &ReconcilerState, slot: Slot) -> ExplainSection {
        let (key, key_state) = (reconciler.keys.key(slot), &reconciler.keys[slot]);
        let History { trigger, ran, trace, status_written, write_history } = &key_state.history;
        let mut section = ExplainSection::new(format!(
            "{}, by the reconciler {}",
            self.title(reconciler.primary, key),
            reconciler.name
        ));
        let desired =
            reconciler.statuses.find(key).and_then(|slot| reconciler.statuses[slot].standalone(Timestamp::now()));
        section.has_status = desired.iter().any(has_text);
        let conditions: BTreeSet<_> = desired.iter().flat_map(conditions).collect();
        let described = conditions.iter().filter_map(|it| Some((it.condition.as_ref()?, &it.message)));
        section.push("Status", described.map(|([kind, state], message)| format!("{kind} is {state}: {message}")));
        // A reconciler whose barrier has never opened must not be run: it may rely on inputs that are not there yet.
        let Rerun { reads, unwritten, warnings } =
            if reconciler.started { self.rerun(reconciler, slot) } else { Rerun::default() };
        section.push("Warning", warnings.iter().map(|warning| warning.message.clone()));
        section.push("Last run", [ran.map_or("Never".into(), |ran| self.ago(ran))]);
        let trigger = match trigger {
            Trigger::Start => "The operator's start".into(),
            Trigger::Edit => "A new version of it, or its first listing".into(),
            Trigger::Change(table, key) => format!("A change to {}", self.title(*table, key)),
            Trigger::Timer => "Its timer".into(),
            Trigger::Permit => "The start of a term, or the end of a pause".into(),
        };
        section.push("Woken by", [trigger]);

        for label in ["Missing", "Fetching", "Read", "Searched"] {
            section
                .push(label, reads.iter().filter(|(read_label, _)| *read_label == label).map(|(_, text)| text.clone()));
        }
        let write_history = write_history.as_deref();
        let wrote = write_history
            .iter()
            .flat_map(|writes| &writes.wrote)
            .flat_map(|(at, all)| all.iter().map(|record| (*at, self.describe_write(record))));
        let wrote = wrote.chain(status_written.map(|at| (at, "its status".into())));
        section.push("Wrote", wrote.map(|(at, what)| format!("{what}, {}", self.ago(at))));
        section.push(
            "To write",
            unwritten
                .iter()
                .map(|record| self.describe_write(record))
                .chain(self.lacks_status(reconciler, key).then(|| "its status".into())),
        );
        let holds = self.holds(reconciler, key);
        section.push("Waiting", holds.iter().map(|hold| hold.message.clone()).chain(self.delays(reconciler, slot)));
        let is_unwritten = !unwritten.is_empty() || self.lacks_status(reconciler, key);
        let error = write_history.and_then(|writes| writes.error.as_ref()).filter(|_| is_unwritten);
        let error = error.map(|(_, error)| Report::new("WriteFailed", format!("troupe {error}")));
        section.reports = conditions.into_iter().chain(warnings).chain(holds).chain(error).collect();
        section.push(
            "Last error",
            write_history
                .and_then(|writes| writes.error.as_ref())
                .map(|(at, error)| format!("{error}, {}", self.ago(*at))),
        );
        section.push("Trace", trace.map(|cause| format!("{}{}", self.trace_prefix, cause.trace_id())));
        section
    }

    fn rerun(&self, reconciler: &ReconcilerState, slot: Slot) -> Rerun {
        let (store, key) = (&self.state.store, reconciler.keys.key(slot));
        let view = View::new(store, &reconciler.barrier.reads, None).naming_reads();
        let view = view.for_key(reconciler.primary, key, reconciler.keys[slot].failure.as_deref());
        let resolved = catch_unwind(AssertUnwindSafe(|| reconciler.plan(key, &view, true)));
        let record = view.into_record();
        let mut searches = BTreeMap::<_, BTreeSet<&Key>>::new();
        let reads = record.named.into_iter().flatten().filter_map(|(id, read)| {
            let (table, name) = (&store[id], self.name(id));
            Some(match read {
                NamedRead::All => ("Read", format!("every {name}")),
                NamedRead::Index(index, term) => {
                    let found = table.indexes.iter().find(|data| data.name == index).map(|data| data.members(&term));
                    // Pruning searches every owned kind on every run, so listing those searches would only be noise.
                    if !matches!(table.name, TableName::Owned(..)) {
                        searches.entry(name).or_default().extend(found.into_iter().flatten());
                    }
                    return None;
                }
                // An object in another namespace is always shown as read, so that its existence is not revealed.
                NamedRead::Row(key) if !self.may_show(id, &key) => ("Read", self.title(id, &key)),
                NamedRead::Row(key) => match (table.lookup(&key), table.unreadable(&key)) {
                    (Lookup::Present(_), _) => ("Read", self.title(id, &key)),
                    // Most derived values are absent when nothing is wrong, so an absent one is not listed as missing.
                    _ if table.spec.is_none() => return None,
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
            unwritten: resolved.as_ref().map(|resolved| write_records(&resolved.writes)).unwrap_or_default(),
            warnings: events.filter_map(|it| it.as_warning()).map(|(reason, text)| Report::new(reason, text)).collect(),
        }
    }

    fn lacks_status(&self, reconciler: &ReconcilerState, key: &Key) -> bool {
        let found = reconciler.statuses.find(key).zip(self.state.store[reconciler.primary].row(key));
        found.is_some_and(|(slot, row)| reconciler.statuses[slot].to_write(row, Timestamp::now()).is_some())
    }

    /// What keeps a key from being reconciled until somebody acts.
    fn holds(&self, reconciler: &ReconcilerState, key: &Key) -> Vec<Report> {
        let table = &self.state.store[reconciler.primary];
        let lacks_lease = self.gate.with(&reconciler.pause).term().is_none();
        let undecodable =
            table.decode_errors.get(key).map(|it| format!("Its latest version cannot be read: {}", it.problem));
        let all = [
            table.paused.contains(key).then(|| Report::new("Paused", "It has the annotation troupe.dev/paused")),
            reconciler.is_paused().then(|| Report::new("Paused", "Its module is paused")),
            lacks_lease.then(|| Report::new("WaitingForLease", "Its module does not hold the Lease that it needs")),
            undecodable.map(|message| Report::new("Invalid", message)),
        ];
        all.into_iter().flatten().collect()
    }

    fn delays(&self, reconciler: &ReconcilerState, slot: Slot) -> Vec<String> {
        let (key_state, mut all) = (&reconciler.keys[slot], Vec::new());
        let mut note = |applies: bool, text: &str| all.extend(applies.then(|| text.to_owned()));
        note(!reconciler.started, "Its reconciler has yet to see all that it reads");
        note(reconciler.started && reconciler.keys.is_waiting(slot), "It is in the queue");
        note(
            key_state.history.write_history.as_ref().is_some_and(|writes| !writes.sending.is_empty()),
            "Its writes are under way",
        );
        let timer = reconciler.keys.timer(slot).map(|at| at.saturating_duration_since(self.now).as_secs());
        let action = if key_state.backoff.is_reset() { "runs again" } else { "has failed, and is tried again" };
        all.extend(timer.map(|seconds| format!("It {action} in {seconds} s")));
        all
    }

    pub fn readers(&self, tables: &[TableId], key: &Key) -> BTreeSet<String> {
        let RuntimeState { store, subscriptions, reconcilers, .. } = self.state;
        let readers =
            tables.iter().flat_map(|table| subscriptions.readers(store[*table].topics.of(ReadScope::Row(key))));
        let keys = readers.filter_map(|reader| match reader {
            Reader::Key(position, slot) => Some((&reconcilers[usize::from(position)], slot)),
            Reader::Subscriber(_) | Reader::Keyed(_) => None,
        });
        let others = keys
            .filter(|(reconciler, slot)| !tables.contains(&reconciler.primary) || reconciler.keys.key(*slot) != key);
        others.map(|(reconciler, slot)| self.title(reconciler.primary, reconciler.keys.key(slot))).collect()
    }

    fn describe_write(&self, (verb, table, key): &WriteRecord) -> String {
        format!("{verb} {}", self.title(*table, key))
    }

    fn title(&self, table: TableId, key: &Key) -> String {
        if self.may_show(table, key) {
            format!("{} {key}", self.name(table))
        } else {
            format!("{} {REDACTED}", self.name(table))
        }
    }

    fn may_show(&self, table: TableId, key: &Key) -> bool {
        let namespace = if self.state.store[table].label == "Namespace" { key.name() } else { key.namespace() };
        self.confined_to.is_none_or(|allowed| ["", allowed].contains(&namespace))
    }

    /// The name to show for a table. A derived value's label is its type's full path, of which only the last part is
    /// shown.
    fn name(&self, table: TableId) -> String {
        let table = &self.state.store[table];
        let last = table.label.split('<').next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
        if table.spec.is_some() { last.into() } else { format!("derived {last}") }
    }

    fn ago(&self, then: Instant) -> String {
        format!("{} s ago", (self.now - then).as_secs())
    }
}
