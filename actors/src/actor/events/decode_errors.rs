//! Decides which objects that do not decode get a warning Event from this replica.

use crate::gate::Gate;
use crate::state::RuntimeState;
use crate::store::TableId;
use crate::types::Kind;

/// Returns the table's kind, if the table has objects that do not decode and this replica may record Events for them.
pub(super) fn kind_with_decode_errors(state: &RuntimeState, id: TableId, gate: &Gate) -> Option<Kind> {
    let table = Some(&state.store[id]).filter(|table| !table.decode_errors.is_empty() && gate.permit().is_some())?;
    let mut readers = state.reconcilers.iter().filter(|reconciler| reconciler.declared.reads.contains(&id)).peekable();
    let may_write =
        readers.peek().is_none() || readers.any(|reconciler| gate.with(&reconciler.pause).permit().is_some());
    table.spec.as_ref().map(|spec| spec.kind).filter(|_| may_write)
}
