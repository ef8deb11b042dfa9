//! The settings that an operator runs with.

use std::path::PathBuf;
use std::time::Duration;

use troupe_observability::Health;

use super::error::Error;
use super::key::Key;

/// Where and how an [`Operator`](crate::Operator) runs.
#[derive(Default)]
#[non_exhaustive]
pub struct Settings {
    /// The kubeconfig's path. By default it is the one that kubectl would use, or else the pod's service account is
    /// used.
    pub kubeconfig: Option<PathBuf>,
    /// A file with the bearer token, in place of the kubeconfig's.
    pub token_file: Option<PathBuf>,
    /// The Lease's namespace. By default it is the kubeconfig's namespace, or the pod's.
    pub namespace: Option<String>,
    /// The Lease's name. By default it is the operator's name.
    pub lease_name: Option<String>,
    /// What this replica puts on the Lease while it holds it, for the standbys to read.
    pub lease_annotations: Vec<(String, String)>,
    /// For some [groups](crate::Operator::pausable), a second Lease that they must hold to write, such as that of the
    /// operator which they replace. Each Lease must already exist. Only the leader tries to acquire them, under an
    /// identity that ends in `_` and the operator's name.
    pub group_leases: Vec<(&'static str, Key)>,
    /// The timing of leader election.
    pub lease_timing: LeaseTiming,
    /// Whether to write without holding any Lease. Nothing then keeps two replicas from writing at once.
    pub skips_election: bool,
    /// The probes' state. The operator reports to it when its caches are filled, and that its event loop is running.
    pub health: Health,
}

/// The timing of leader election. The defaults are client-go's: 15, 10 and 2 seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LeaseTiming {
    pub(crate) duration: Duration,
    pub(crate) renew_deadline: Duration,
    pub(crate) retry_period: Duration,
}

impl Default for LeaseTiming {
    fn default() -> Self {
        let [duration, renew_deadline, retry_period] = [15, 10, 2].map(Duration::from_secs);
        Self { duration, renew_deadline, retry_period }
    }
}

impl LeaseTiming {
    /// Checks the three durations against client-go's rules.
    ///
    /// - `duration`: how long others wait for a Lease that has stopped changing.
    /// - `renew_deadline`: how long a leader may write after it sent its last successful renewal.
    /// - `retry_period`: how often a leader renews.
    pub fn new(duration: Duration, renew_deadline: Duration, retry_period: Duration) -> Result<Self, Error> {
        let problem = if duration > Duration::from_secs(24 * 3600) {
            format!("the lease duration ({duration:?}) must be at most a day")
        } else if renew_deadline >= duration {
            format!("the renew deadline ({renew_deadline:?}) must be shorter than the lease duration ({duration:?})")
        } else if retry_period.is_zero() {
            "the retry period must be longer than zero".into()
        } else if retry_period.as_secs_f64() * 1.2 >= renew_deadline.as_secs_f64() {
            format!("the renew deadline ({renew_deadline:?}) must exceed 1.2 times the retry period ({retry_period:?})")
        } else {
            return Ok(Self { duration, renew_deadline, retry_period });
        };
        Err(Error::Lease(problem))
    }
}
