//! Acquires, renews and releases a Lease, and opens and closes the write gate to match.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use tokio::time::{Instant, sleep_until, timeout};

use super::observer::LeaseObserver;
use crate::actor::watch::Freshness;
use crate::client::{ApiError, RetryState};
use crate::gate::GateWriter;
use crate::types::{Error, LeaseTiming, ResourceVersion};

pub(super) const DRAIN_LIMIT: Duration = Duration::from_secs(3);
const FRESHNESS_POLL: Duration = Duration::from_millis(100);
const RELEASE_LIMIT: Duration = Duration::from_secs(2);

/// Access to the Lease, like client-go's `resourcelock.Interface`. Tests replace it with one in memory.
pub(super) trait ResourceLock {
    /// Names the Lease in log messages.
    fn describe(&self) -> String;
    async fn read(&self) -> Result<Option<Lease>, ApiError>;
    /// Creates the Lease if it has no version, and otherwise updates it on condition of that version.
    async fn write(&self, lease: Lease) -> Result<Lease, ApiError>;
    /// Returns when the Lease may have changed.
    async fn changed(&self);
    fn wall_clock(&self) -> Timestamp;
}

pub(super) struct LeaderElector<'a, L> {
    lock: &'a L,
    gate_writer: &'a GateWriter,
    freshness: &'a Freshness,
    /// Whether the last request for the Lease got no response at all.
    was_unreachable: bool,
    /// The Lease's latest `resourceVersion`. It goes down only if the cluster is restored from a backup.
    version: ResourceVersion,
    timing: LeaseTiming,
    observer: LeaseObserver,
    /// The Lease as we last wrote it, which saves a read before each renewal.
    held: Option<Lease>,
    /// Whether a claim has been sent. It may have been stored even if it seemed to fail, so the Lease must be released.
    has_claimed: bool,
    is_foreign: bool,
    read_retry: RetryState,
    write_retry: RetryState,
}

impl<'a, L: ResourceLock> LeaderElector<'a, L> {
    pub fn new(
        lock: &'a L,
        gate_writer: &'a GateWriter,
        freshness: &'a Freshness,
        identity: String,
        timing: LeaseTiming,
    ) -> Self {
        let [read_retry, write_retry] =
            ["read", "write"].map(|verb| RetryState::new(format!("{verb} {}", lock.describe())));
        let observer = LeaseObserver::new(identity, timing.duration);
        Self {
            lock,
            gate_writer,
            freshness,
            was_unreachable: false,
            version: ResourceVersion::default(),
            timing,
            observer,
            held: None,
            has_claimed: false,
            is_foreign: false,
            read_retry,
            write_retry,
        }
    }

    /// Marks the Lease as another operator's. It is never created, because a misspelt name would then lock nobody out.
    /// If access to it is forbidden, only the group that needs it stops.
    pub fn for_foreign_lease(mut self) -> Self {
        self.is_foreign = true;
        [&mut self.read_retry, &mut self.write_retry].into_iter().for_each(RetryState::mark_accepted);
        self
    }

    /// Takes part in the election until `shutdown` completes; then drains the gate and releases the Lease.
    pub async fn run(mut self, shutdown: impl Future<Output = ()>) -> Result<(), Error> {
        let gate_writer = self.gate_writer;
        // The Lease is still renewed while the last writes finish.
        let drained = async {
            shutdown.await;
            gate_writer.drain(DRAIN_LIMIT).await;
        };
        let outcome = tokio::select! {
            biased;
            () = drained => Ok(()),
            _ = gate_writer.close_on_time() => Ok(()),
            error = self.acquire_loop() => Err(error),
        };
        gate_writer.close("stopping");
        if self.has_claimed && !timeout(RELEASE_LIMIT, self.release()).await.is_ok_and(|released| released) {
            tracing::warn!("cannot release {}; the next leader will wait for it to expire", self.lock.describe());
        }
        outcome
    }

    async fn acquire_loop(&mut self) -> Error {
        loop {
            let may_acquire = self.gate_writer.may_acquire();
            let next = match self.try_acquire_or_renew(may_acquire).await {
                Ok(next) => next,
                Err(error) => return error,
            };
            tokio::select! {
                biased;
                () = sleep_until(next) => {}
                () = self.gate_writer.may_acquire_changed(may_acquire) => {}
                // A leader ignores watch events on the Lease, because its own renewals cause them.
                () = self.lock.changed(), if !self.gate_writer.is_leading() => {}
            }
        }
    }

    /// Reads the Lease and, if it is free or ours, claims it. Returns when to try again.
    async fn try_acquire_or_renew(&mut self, may_acquire: bool) -> Result<Instant, Error> {
        let retry = self.timing.retry_period;
        if !may_acquire {
            self.gate_writer.close("another replica may hold the operator's Lease");
            self.held = None;
            if self.has_claimed {
                self.has_claimed = !timeout(RELEASE_LIMIT, self.release()).await.unwrap_or(false);
            }
        }
        let current = match self.held.take() {
            Some(held) => Some(held),
            None => match self.with_timeout(self.lock.read()).await {
                Ok(current) => {
                    self.read_retry.succeeded();
                    self.check_response(current.as_ref());
                    current
                }
                Err(error) => {
                    self.was_unreachable |= error.code().is_none();
                    return Ok(Instant::now() + self.read_retry.failed(&error)?.min(retry));
                }
            },
        };

        let now = Instant::now();
        let mut lease = current.clone().unwrap_or_default();
        let record = current.map(|lease| lease.spec.unwrap_or_default());
        self.observer.observe(record.as_ref(), now);
        if let Some(expiry) = self.observer.held_until(now) {
            self.gate_writer.close("somebody else holds the Lease");
            return Ok(expiry.min(now + retry.mul_f64(1.0 + 1.2 * fastrand::f64())));
        }

        if self.is_foreign && record.is_none() {
            self.gate_writer.close("the Lease does not exist");
            return Ok(now + retry);
        }
        // The Lease is observed even while it may not be acquired, so that a dead holder's term has expired by the time
        // it may.
        if !may_acquire {
            return Ok(now + retry);
        }

        // Acquiring needs fresh caches. Renewing does not, because no other replica can have written meanwhile.
        let is_renewal =
            self.gate_writer.is_leading() || record.as_ref().is_some_and(|record| self.observer.is_ours(record));
        if !is_renewal && !self.freshness.is_fresh() {
            return Ok(now + FRESHNESS_POLL);
        }

        lease.spec = Some(self.observer.claim(record.as_ref(), self.lock.wall_clock()));
        self.has_claimed = true;
        match self.with_timeout(self.lock.write(lease)).await {
            Ok(written) => {
                self.write_retry.succeeded();
                self.observer.observe(written.spec.as_ref(), Instant::now());
                self.check_response(Some(&written));
                self.held = Some(written);
                // The deadline counts from before the request was sent, since other replicas cannot have seen the
                // renewal any earlier.
                self.gate_writer.extend(now + self.timing.renew_deadline);
                Ok(now + retry)
            }
            // Another client changed or deleted the Lease, so read it again soon.
            Err(error) if error.code() == Some(409) || (error.code() == Some(404) && record.is_some()) => {
                Ok(Instant::now() + retry / 20)
            }
            Err(error) => {
                self.was_unreachable |= error.code().is_none();
                Ok(Instant::now() + self.write_retry.failed(&error)?.min(retry))
            }
        }
    }

    /// Restarts the watches after a lost connection or a restore from backup. The Lease is the only object that is
    /// polled constantly, so its responses are the first to show either.
    fn check_response(&mut self, lease: Option<&Lease>) {
        let version = lease.and_then(|lease| lease.metadata.resource_version.as_deref()).unwrap_or_default();
        let before = std::mem::replace(&mut self.version, ResourceVersion(version.into()));
        let was_unreachable = std::mem::take(&mut self.was_unreachable);
        if self.version < before {
            tracing::warn!("{} has gone back to an earlier state; listing everything again", self.lock.describe());
            self.freshness.relist_all();
        } else if was_unreachable {
            self.freshness.reconnect_all();
        }
    }

    /// Limits a request to half the renew deadline, so that one hung request leaves time for another.
    async fn with_timeout<T>(&self, request: impl Future<Output = Result<T, ApiError>>) -> Result<T, ApiError> {
        timeout(self.timing.renew_deadline / 2, request).await.unwrap_or(Err(ApiError::TimedOut))
    }

    /// Releases the Lease, and returns whether it is now known not to be ours. It is read first, because a renewal that
    /// timed out may still have been stored.
    async fn release(&self) -> bool {
        loop {
            let Ok(current) = self.lock.read().await else { return false };
            let mut lease = current.unwrap_or_default();
            let Some(record) = lease.spec.as_ref().filter(|record| self.observer.is_ours(record)) else { return true };
            lease.spec = Some(LeaseObserver::release(record, self.lock.wall_clock()));
            match self.lock.write(lease).await {
                Err(error) if error.code() == Some(409) => {}
                outcome => return outcome.is_ok(),
            }
        }
    }
}
