//! The trait that a reconciler implements.

use super::needs::Needs;
use super::plan::Plan;
use super::view::View;
use crate::types::{Key, Resource};

/// Computes the desired state for the objects of one kind.
///
/// [`reconcile`](Self::reconcile) is a pure function: it has no client, and must not block or do I/O. It runs on every
/// replica, and only the leader's plans are carried out. If it panics, the key is retried with backoff.
pub trait Reconciler: 'static {
    /// The kind whose objects are the keys. It is watched without being declared.
    type Object: Resource;

    /// Names the reconciler in logs, spans and metrics.
    const NAME: &'static str;

    /// Declares what else is read, and what is produced.
    fn needs(&self, needs: &mut Needs<'_>);

    /// Returns the plan for one key. It also runs once after the key's object is deleted.
    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan;
}
