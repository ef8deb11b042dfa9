//! client-go's rules for holding a Lease, as plain functions of the records that were observed and when.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::LeaseSpec;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use tokio::time::Instant;

pub(super) struct LeaseObserver {
    identity: String,
    duration: Duration,
    /// The last record, and when it was first observed. Expiry counts from then, so another machine's clock is never
    /// trusted.
    seen: Option<(LeaseSpec, Instant)>,
}

impl LeaseObserver {
    pub fn new(identity: String, duration: Duration) -> Self {
        Self { identity, duration, seen: None }
    }

    /// Records the Lease's spec. A deleted Lease is ignored: its holder may still be writing, so its term must expire
    /// first.
    pub fn observe(&mut self, record: Option<&LeaseSpec>, now: Instant) {
        if let Some(record) = record.filter(|record| self.seen.as_ref().is_none_or(|(seen, _)| seen != *record)) {
            self.seen = Some((record.clone(), now));
        }
    }

    pub fn is_ours(&self, record: &LeaseSpec) -> bool {
        record.holder_identity.as_ref() == Some(&self.identity)
    }

    /// When another replica's claim expires, if there is one that has not expired yet.
    pub fn held_until(&self, now: Instant) -> Option<Instant> {
        let (record, since) = self.seen.as_ref()?;
        let held = !self.is_ours(record) && record.holder_identity.as_ref().is_some_and(|holder| !holder.is_empty());
        let seconds = u64::try_from(record.lease_duration_seconds.unwrap_or(0)).unwrap_or(0);
        Some(*since + Duration::from_secs(seconds)).filter(|expiry| held && now < *expiry)
    }

    /// The record that acquires or renews the Lease.
    pub fn claim(&self, current: Option<&LeaseSpec>, wall: Timestamp) -> LeaseSpec {
        let mut record = current.cloned().unwrap_or_default();
        if !self.is_ours(&record) {
            record.holder_identity = Some(self.identity.clone());
            record.acquire_time = Some(MicroTime(wall));
            record.lease_transitions =
                Some(current.map_or(0, |_| record.lease_transitions.unwrap_or(0).saturating_add(1)));
        }
        record.renew_time = Some(MicroTime(wall));
        record.lease_duration_seconds = Some(self.duration.as_secs_f64().ceil() as i32);
        record
    }

    /// The record that releases the Lease, so that another replica can acquire it at once.
    pub fn release(current: &LeaseSpec, wall: Timestamp) -> LeaseSpec {
        LeaseSpec {
            holder_identity: Some(String::new()),
            lease_duration_seconds: Some(1),
            acquire_time: Some(MicroTime(wall)),
            renew_time: Some(MicroTime(wall)),
            ..current.clone()
        }
    }
}
