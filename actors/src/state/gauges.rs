//! The gauges that are computed from the runtime's state.

use std::collections::BTreeMap;

use hashbrown::{HashMap, HashSet};

use super::runtime::RuntimeState;
use crate::types::{Key, Nothing, Resource, metrics};

/// Sets the gauges that are cheaper to compute once a second than to update on every change.
pub(crate) fn sample_gauges(state: &RuntimeState) {
    #[derive(Default)]
    struct Counts<'a> {
        objects: usize,
        undecodable: HashSet<&'a Key>,
        refused: usize,
        paused: HashSet<&'a Key>,
    }

    let mut kinds: HashMap<&str, Counts<'_>> = HashMap::new();
    let mut failing = HashSet::new();
    for (id, table) in
        state.store.tables().filter(|(_, table)| table.spec.as_ref().is_some_and(|spec| spec.kind != Nothing::KIND))
    {
        let counts = kinds.entry(table.label).or_default();
        // A kind has one table for each projection, so take the largest to count each object once.
        counts.objects = counts.objects.max(table.len());
        counts.undecodable.extend(table.decode_errors.keys());
        counts.paused.extend(&table.paused);
        for reconciler in state.reconcilers.iter().filter(|reconciler| reconciler.primary == id) {
            let statuses = &reconciler.statuses;
            for slot in statuses.slots() {
                let failures = statuses[slot].failures();
                counts.refused += usize::from(failures.iter().any(|(condition, _)| *condition == "Accepted"));
                failing.extend(failures.into_iter().map(|failure| (table.label, statuses.key(slot), failure)));
            }
            // Some kinds have no conditions.
            for (key, warnings) in &reconciler.warnings {
                failing.extend(warnings.iter().map(|warning| (table.label, key, ("Event", warning.event.reason))));
            }
        }
    }
    let mut series = BTreeMap::<_, i64>::new();
    for (kind, key, (condition, reason)) in failing {
        *series.entry([kind, key.namespace(), condition, reason]).or_default() += 1;
    }
    metrics::FAILING.set_all(series.into_iter().map(|(labels, count)| (labels.map(String::from), count)).collect());
    for (kind, counts) in kinds {
        metrics::OBJECTS.with([kind]).set(counts.objects as i64);
        metrics::UNDECODABLE.with([kind]).set(counts.undecodable.len() as i64);
        metrics::REFUSED.with([kind]).set(counts.refused as i64);
        metrics::PAUSED.with([kind]).set(counts.paused.len() as i64);
    }
}
