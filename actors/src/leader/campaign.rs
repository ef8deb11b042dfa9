//! Acquires, renews and releases a Lease, and keeps the gate in step with it.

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

/// Where the Lease is kept.
pub(super) trait Lock {
    /// For messages.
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
    /// Whether a request for the Lease has got no answer at all, and none has been answered since.
    was_cut_off: bool,
    /// The Lease's latest version. Only a restore of the cluster makes it go down.
    version: Version,
    timing: LeaseTiming,
    election: Election,
    /// The Lease as we last wrote it, which saves a read before each renewal.
    held: Option<Lease>,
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

    /// For somebody else's Lease. It is never created, since a misspelt name would then keep nobody out. Being
    /// refused it stops only the group that needs it.
    pub fn borrowing(mut self) -> Self {
        self.is_borrowed = true;
        [&mut self.reading, &mut self.writing].into_iter().for_each(Outage::reached);
        self
    }

    /// Contends until `resign` completes; then drains the gate and gives the Lease up.
    pub async fn run(mut self, resign: impl Future<Output = ()>) -> Result<(), Error> {
        let keeper = self.keeper;
        // Renewals go on while the last writes finish.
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
                // A leader's own renewals are no news to it.
                () = self.lock.changed(), if !self.keeper.is_leading() => {}
            }
        }
    }

    /// One look at the Lease and, if it is free or ours, one claim. Returns when to look again.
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
        // It looks all the same, so that it need not wait out a dead holder once it may.
        if !may_contend {
            return Ok(now + retry);
        }

        // If the Lease is still ours, nobody has got ahead of our caches.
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
                // From before the request was sent: the others cannot have seen it any earlier.
                self.keeper.extend(now + self.timing.renew_deadline);
                Ok(now + retry)
            }
            // Somebody else changed the Lease, or deleted it.
            Err(error) if error.code() == Some(409) || (error.code() == Some(404) && record.is_some()) => {
                Ok(Instant::now() + retry / 20)
            }
            Err(error) => {
                self.was_cut_off |= error.code().is_none();
                Ok(Instant::now() + self.writing.failed(&error)?.min(retry))
            }
        }
    }

    /// The Lease is the one thing that is asked for all the time, so it also shows when the watches cannot be trusted.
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

    /// Half the deadline, so that one hung request leaves time for another.
    async fn limited<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        timeout(self.timing.renew_deadline / 2, request).await.unwrap_or(Err(ApiError::TimedOut))
    }

    /// Says whether the Lease is now known not to be ours. It is read afresh, as an abandoned renewal may have landed.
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
