//! The gauges that are computed from the runtime's state.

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
    for (id, table) in
        state.store.tables().filter(|(_, table)| table.spec.as_ref().is_some_and(|spec| spec.kind != Nothing::KIND))
    {
        let counts = kinds.entry(table.label).or_default();
        // A kind has one table for each projection, so take the largest to count each object once.
        counts.objects = counts.objects.max(table.len());
        counts.undecodable.extend(table.decode_errors.keys());
        counts.paused.extend(&table.paused);
        for statuses in state
            .reconcilers
            .iter()
            .filter(|reconciler| reconciler.primary == id)
            .map(|reconciler| &reconciler.statuses)
        {
            counts.refused += statuses.slots().filter(|slot| statuses[*slot].is_rejected()).count();
        }
    }
    for (kind, counts) in kinds {
        metrics::OBJECTS.with([kind]).set(counts.objects as i64);
        metrics::UNDECODABLE.with([kind]).set(counts.undecodable.len() as i64);
        metrics::REFUSED.with([kind]).set(counts.refused as i64);
        metrics::PAUSED.with([kind]).set(counts.paused.len() as i64);
    }
}
