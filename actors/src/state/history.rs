//! Each key's recent history, for `troupe explain`. It is kept for every key, so it has to be small.

use tokio::time::Instant;
use troupe_observability::Cause;

use crate::client::ApiError;
use crate::reconcile::{Write, WriteFailure};
use crate::store::TableId;
use crate::types::{Key, Kind};

#[derive(Default)]
pub(crate) struct History {
    pub trigger: Trigger,
    pub ran: Option<Instant>,
    /// The trace of the last run that was sampled.
    pub trace: Option<Cause>,
    pub status_written: Option<Instant>,
    /// Boxed and optional, because most keys never write an object or fail.
    pub write_history: Option<Box<WriteHistory>>,
}

/// What caused a key's last run.
#[derive(Default)]
pub(crate) enum Trigger {
    #[default]
    Start,
    /// A change to the reconciled object.
    Edit,
    /// A change to something that the key read.
    Change(TableId, Key),
    Timer,
    /// The write gate opened.
    Permit,
}

#[derive(Default)]
pub(crate) struct WriteHistory {
    pub sending: Box<[WriteRecord]>,
    pub wrote: Option<(Instant, Box<[WriteRecord]>)>,
    pub error: Option<(Instant, String)>,
}

/// The verb of a write, and the table and key of its object.
pub(crate) type WriteRecord = (&'static str, TableId, Key);

pub(crate) fn write_records(writes: &[Write]) -> Box<[WriteRecord]> {
    writes.iter().map(|write| (write.action.verb(), write.table, write.key.clone())).collect()
}

impl History {
    pub fn record_sending(&mut self, writes: &[Write]) {
        self.write_history.get_or_insert_default().sending = write_records(writes);
    }

    pub fn record_sent(
        &mut self,
        outcome: &Result<(), WriteFailure>,
        kind_of: impl Fn(TableId) -> Option<Kind>,
        now: Instant,
    ) {
        let write_history = self.write_history.get_or_insert_default();
        let has_failed = |(_, table, key): &WriteRecord| {
            outcome.as_ref().is_err_and(|failure| kind_of(*table).is_some_and(|kind| failure.is_about(kind, key)))
        };
        let done: Box<[_]> =
            std::mem::take(&mut write_history.sending).into_iter().take_while(|record| !has_failed(record)).collect();
        if !done.is_empty() {
            write_history.wrote = Some((now, done));
        }
        if let Some(failure) = outcome.as_ref().err().filter(|failure| !failure.is_conflict()) {
            self.record_error(failure.to_string(), now);
        }
    }

    pub fn record_status<T>(&mut self, outcome: &Result<T, ApiError>, now: Instant) {
        match outcome {
            Ok(_) => self.status_written = Some(now),
            Err(error) if error.code() == Some(409) => {}
            Err(error) => self.record_error(format!("cannot write its status: {error}"), now),
        }
    }

    pub fn record_error(&mut self, error: String, now: Instant) {
        self.write_history.get_or_insert_default().error = Some((now, error));
    }
}
