//! Acquires, renews and releases a Lease, and opens and closes the write gate to match.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use tokio::time::{Instant, sleep_until, timeout};

use super::election::Election;
use super::{Keeper, LeaseTiming};
use crate::Error;
use crate::api::{ApiError, Outage};
use crate::decode::Version;
use crate::watch::Freshness;

pub(super) const DRAIN_LIMIT: Duration = Duration::from_secs(3);
const FRESHNESS_POLL: Duration = Duration::from_millis(100);
const RELEASE_LIMIT: Duration = Duration::from_secs(2);

/// Access to the Lease, like client-go's `resourcelock.Interface`. Tests replace it with one in memory.
pub(super) trait Lock {
    /// Names the Lease in log messages.
    fn describe(&self) -> String;
    async fn read(&self) -> Result<Option<Lease>, ApiError>;
    /// Creates the Lease if it has no version, and otherwise updates it on condition of that version.
    async fn write(&self, lease: Lease) -> Result<Lease, ApiError>;
    /// Returns when the Lease may have changed.
    async fn changed(&self);
    fn wall_clock(&self) -> Timestamp;
}

pub(super) struct Campaign<'a, L> {
    lock: &'a L,
    keeper: &'a Keeper,
    freshness: &'a Freshness,
    /// Whether the last request for the Lease got no response at all.
    was_cut_off: bool,
    /// The Lease's latest `resourceVersion`. It goes down only if the cluster is restored from a backup.
    version: Version,
    timing: LeaseTiming,
    election: Election,
    /// The Lease as we last wrote it, which saves a read before each renewal.
    held: Option<Lease>,
    /// Whether a claim has been sent. It may have been stored even if it seemed to fail, so the Lease must be released.
    has_claimed: bool,
    is_borrowed: bool,
    reading: Outage,
    writing: Outage,
}

impl<'a, L: Lock> Campaign<'a, L> {
    pub fn new(
        lock: &'a L,
        keeper: &'a Keeper,
        freshness: &'a Freshness,
        identity: String,
        timing: LeaseTiming,
    ) -> Self {
        let [reading, writing] = ["read", "write"].map(|verb| Outage::new(format!("{verb} {}", lock.describe())));
        let election = Election::new(identity, timing.duration);
        Self {
            lock,
            keeper,
            freshness,
            was_cut_off: false,
            version: Version::default(),
            timing,
            election,
            held: None,
            has_claimed: false,
            is_borrowed: false,
            reading,
            writing,
        }
    }

    /// Marks the Lease as another operator's. It is never created, because a misspelt name would then lock nobody out.
    /// If access to it is forbidden, only the group that needs it stops.
    pub fn borrowing(mut self) -> Self {
        self.is_borrowed = true;
        [&mut self.reading, &mut self.writing].into_iter().for_each(Outage::reached);
        self
    }

    /// Takes part in the election until `shutdown` completes; then drains the gate and releases the Lease.
    pub async fn run(mut self, resign: impl Future<Output = ()>) -> Result<(), Error> {
        let keeper = self.keeper;
        // The Lease is still renewed while the last writes finish.
        let drained = async {
            resign.await;
            keeper.drain(DRAIN_LIMIT).await;
        };
        let outcome = tokio::select! {
            biased;
            () = drained => Ok(()),
            _ = keeper.close_on_time() => Ok(()),
            error = self.contend() => Err(error),
        };
        keeper.close("stopping");
        if self.has_claimed && !timeout(RELEASE_LIMIT, self.release()).await.is_ok_and(|released| released) {
            tracing::warn!("cannot release {}; the next leader will wait for it to expire", self.lock.describe());
        }
        outcome
    }

    async fn contend(&mut self) -> Error {
        loop {
            let may_contend = self.keeper.may_contend();
            let next = match self.round(may_contend).await {
                Ok(next) => next,
                Err(error) => return error,
            };
            tokio::select! {
                biased;
                () = sleep_until(next) => {}
                () = self.keeper.standing_changed(may_contend) => {}
                // A leader ignores watch events on the Lease, because its own renewals cause them.
                () = self.lock.changed(), if !self.keeper.is_leading() => {}
            }
        }
    }

    /// Reads the Lease and, if it is free or ours, claims it. Returns when to try again.
    async fn round(&mut self, may_contend: bool) -> Result<Instant, Error> {
        let retry = self.timing.retry_period;
        if !may_contend {
            self.keeper.close("another replica may hold the operator's Lease");
            self.held = None;
            if self.has_claimed {
                self.has_claimed = !timeout(RELEASE_LIMIT, self.release()).await.unwrap_or(false);
            }
        }
        let current = match self.held.take() {
            Some(held) => Some(held),
            None => match self.limited(self.lock.read()).await {
                Ok(current) => {
                    self.reading.succeeded();
                    self.note_answer(current.as_ref());
                    current
                }
                Err(error) => {
                    self.was_cut_off |= error.code().is_none();
                    return Ok(Instant::now() + self.reading.failed(&error)?.min(retry));
                }
            },
        };

        let now = Instant::now();
        let mut lease = current.clone().unwrap_or_default();
        let record = current.map(|lease| lease.spec.unwrap_or_default());
        self.election.observe(record.as_ref(), now);
        if let Some(expiry) = self.election.held_until(now) {
            self.keeper.close("somebody else holds the Lease");
            return Ok(expiry.min(now + retry.mul_f64(1.0 + 1.2 * fastrand::f64())));
        }

        if self.is_borrowed && record.is_none() {
            self.keeper.close("the Lease does not exist");
            return Ok(now + retry);
        }
        // The Lease is observed even while it may not be acquired, so that a dead holder's term has expired by the time
        // it may.
        if !may_contend {
            return Ok(now + retry);
        }

        // Acquiring needs fresh caches. Renewing does not, because no other replica can have written meanwhile.
        let is_renewal =
            self.keeper.is_leading() || record.as_ref().is_some_and(|record| self.election.is_ours(record));
        if !is_renewal && !self.freshness.is_fresh() {
            return Ok(now + FRESHNESS_POLL);
        }

        lease.spec = Some(self.election.claim(record.as_ref(), self.lock.wall_clock()));
        self.has_claimed = true;
        match self.limited(self.lock.write(lease)).await {
            Ok(written) => {
                self.writing.succeeded();
                self.election.observe(written.spec.as_ref(), Instant::now());
                self.note_answer(Some(&written));
                self.held = Some(written);
                // The deadline counts from before the request was sent, since other replicas cannot have seen the
                // renewal any earlier.
                self.keeper.extend(now + self.timing.renew_deadline);
                Ok(now + retry)
            }
            // Another client changed or deleted the Lease, so read it again soon.
            Err(error) if error.code() == Some(409) || (error.code() == Some(404) && record.is_some()) => {
                Ok(Instant::now() + retry / 20)
            }
            Err(error) => {
                self.was_cut_off |= error.code().is_none();
                Ok(Instant::now() + self.writing.failed(&error)?.min(retry))
            }
        }
    }

    /// Restarts the watches after a lost connection or a restore from backup. The Lease is the only object that is
    /// polled constantly, so its responses are the first to show either.
    fn note_answer(&mut self, lease: Option<&Lease>) {
        let version = lease.and_then(|lease| lease.metadata.resource_version.as_deref()).unwrap_or_default();
        let before = std::mem::replace(&mut self.version, Version(version.into()));
        let was_cut_off = std::mem::take(&mut self.was_cut_off);
        if self.version < before {
            tracing::warn!("{} has gone back to an earlier state; listing everything again", self.lock.describe());
            self.freshness.relist();
        } else if was_cut_off {
            self.freshness.reconnect();
        }
    }

    /// Limits a request to half the renew deadline, so that one hung request leaves time for another.
    async fn limited<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        timeout(self.timing.renew_deadline / 2, request).await.unwrap_or(Err(ApiError::TimedOut))
    }

    /// Releases the Lease, and returns whether it is now known not to be ours. It is read first, because a renewal that
    /// timed out may still have been stored.
    async fn release(&self) -> bool {
        loop {
            let Ok(current) = self.lock.read().await else { return false };
            let mut lease = current.unwrap_or_default();
            let Some(record) = lease.spec.as_ref().filter(|record| self.election.is_ours(record)) else { return true };
            lease.spec = Some(Election::release(record, self.lock.wall_clock()));
            match self.lock.write(lease).await {
                Err(error) if error.code() == Some(409) => {}
                outcome => return outcome.is_ok(),
            }
        }
    }
}
