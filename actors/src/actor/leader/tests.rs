//! Tests the real elector and gate on a paused clock, with a Lease in memory behind an unreliable network.

use std::cell::{Cell, RefCell};
use std::future::{pending, poll_fn};
use std::pin::pin;
use std::rc::Rc;
use std::task::Poll;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use proptest::prelude::*;
use tokio::sync::Notify;
use tokio::task::{LocalSet, spawn_local};
use tokio::time::{Instant, sleep, sleep_until};

use super::elector::{LeaderElector, ResourceLock};
use crate::actor::watch::Freshness;
use crate::client::ApiError;
use crate::gate::{Gate, GateWriter, LeadershipLost};
use crate::types::LeaseTiming;
use crate::types::testing::seeded;

const TICK: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Server {
    lease: RefCell<Option<Lease>>,
    versions: Cell<u32>,
    changed: Notify,
}

impl Server {
    fn store(&self, mut lease: Lease) -> Result<Lease, ApiError> {
        let current = self.lease.borrow().as_ref().and_then(|lease| lease.metadata.resource_version.clone());
        if current != lease.metadata.resource_version {
            return Err(ApiError::Refused { code: 409, message: "conflict".into(), retry_after: Duration::ZERO });
        }
        self.versions.set(self.versions.get() + 1);
        lease.metadata.resource_version = Some(self.versions.get().to_string());
        self.lease.replace(Some(lease.clone()));
        self.changed.notify_waiters();
        Ok(lease)
    }

    fn holder(&self) -> Option<String> {
        self.lease.borrow().as_ref()?.spec.as_ref()?.holder_identity.clone()
    }
}

/// One replica's connection to the server. Until `healthy_from`, requests and responses are delayed or lost.
struct Connection {
    server: Rc<Server>,
    random: RefCell<fastrand::Rng>,
    began: Instant,
    healthy_from: Instant,
    clock_error: SignedDuration,
}

impl Connection {
    /// How long a request or a response takes, and whether it arrives.
    fn one_way(&self) -> (Duration, bool) {
        match self.random.borrow_mut().u8(..if Instant::now() < self.healthy_from { 10 } else { 1 }) {
            0..=6 => (Duration::from_millis(5), true),
            7 => (Duration::from_secs(3), true),
            8 => (Duration::from_secs(8), true),
            _ => (Duration::from_secs(1), false),
        }
    }

    /// Sends a request. It reaches the server even if the caller has timed out meanwhile.
    async fn call<T: 'static>(
        &self,
        serve: impl FnOnce(&Server) -> Result<T, ApiError> + 'static,
    ) -> Result<T, ApiError> {
        let ((there, arrives), (back, returns), server) = (self.one_way(), self.one_way(), self.server.clone());
        let exchange = spawn_local(async move {
            sleep(there).await;
            let response = arrives.then(|| serve(&server));
            sleep(back).await;
            response.filter(|_| returns).unwrap_or(Err(ApiError::TimedOut))
        });
        exchange.await.unwrap()
    }
}

impl ResourceLock for Connection {
    fn describe(&self) -> String {
        "the Lease".into()
    }

    async fn read(&self) -> Result<Option<Lease>, ApiError> {
        self.call(|server| Ok(server.lease.borrow().clone())).await
    }

    async fn write(&self, lease: Lease) -> Result<Lease, ApiError> {
        self.call(|server| server.store(lease)).await
    }

    async fn changed(&self) {
        self.server.changed.notified().await;
    }

    fn wall_clock(&self) -> Timestamp {
        Timestamp::UNIX_EPOCH + self.clock_error + self.began.elapsed()
    }
}

#[derive(Clone, Debug, Default)]
struct Faults {
    seed: u64,
    clock_error_seconds: u32,
    /// The second at which the process is frozen, and for how many.
    pause: (u64, u64),
    shutdown_at: Option<u64>,
}

fn faults() -> impl Strategy<Value = Faults> {
    (any::<u64>(), 0..100_000u32, (0..90u64, 0..30u64), prop::option::of(0..120u64)).prop_map(
        |(seed, clock_error_seconds, pause, shutdown_at)| Faults { seed, clock_error_seconds, pause, shutdown_at },
    )
}

fn start(name: &str, server: &Rc<Server>, faults: Faults, healthy_after: u64) -> Gate {
    let began = Instant::now();
    let at = move |seconds| began + Duration::from_secs(seconds);
    let connection = Connection {
        server: server.clone(),
        random: fastrand::Rng::with_seed(faults.seed).into(),
        began,
        healthy_from: at(healthy_after),
        clock_error: SignedDuration::from_secs(faults.clock_error_seconds.into()),
    };
    let (gate_writer, gate) = GateWriter::new();
    let identity = name.to_owned();
    spawn_local(async move {
        let shutdown = async {
            match faults.shutdown_at {
                Some(second) => sleep_until(at(second)).await,
                None => pending().await,
            }
        };
        let no_watches = Freshness::default();
        let mut elector = pin!(
            LeaderElector::new(&connection, &gate_writer, &no_watches, identity, LeaseTiming::default()).run(shutdown)
        );
        let frozen = at(faults.pause.0)..at(faults.pause.0 + faults.pause.1);
        let mut resume = pin!(sleep_until(frozen.end));
        poll_fn(|context| match frozen.contains(&Instant::now()) && resume.as_mut().poll(context).is_pending() {
            true => Poll::Pending,
            false => elector.as_mut().poll(context),
        })
        .await
        .unwrap();
    });
    gate
}

fn on_paused_clock<T>(test: impl AsyncFnOnce(Rc<Server>) -> T) -> T {
    fastrand::seed(1);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    LocalSet::new().block_on(&runtime, test(Rc::default()))
}

async fn time_to_lead(gate: &Gate) -> Duration {
    let began = Instant::now();
    while gate.permit().is_none() {
        assert!(began.elapsed() < Duration::from_secs(600), "never led");
        sleep(TICK).await;
    }
    began.elapsed()
}

proptest! {
    #![proptest_config(seeded(128))]

    /// Through delays, losses, pauses, shutdowns and wrong clocks:
    /// - only the replica that the Lease names ever has a permit, so there is at most one;
    /// - once the faults stop, there is a leader within a lease duration and a retry, and it stays.
    #[test]
    fn at_most_one_replica_may_write_and_in_the_end_one_does(mut all_faults in prop::collection::vec(faults(), 2..5)) {
        all_faults[0].shutdown_at = None;
        on_paused_clock(async |server| {
            let gates: Vec<_> = all_faults.into_iter().enumerate().map(|(n, faults)| start(&n.to_string(), &server, faults, 120)).collect();
            let began = Instant::now();
            while began.elapsed() < Duration::from_secs(200) {
                sleep(TICK).await;
                let leaders: Vec<_> = (0..gates.len()).filter(|n| gates[*n].permit().is_some()).map(|n| n.to_string()).collect();
                prop_assert!(leaders.iter().all(|leader| Some(leader) == server.holder().as_ref()), "{leaders:?} at {:?}", began.elapsed());
                // Requests from before the network recovers can take 16 s to arrive, and a pause may last until then.
                prop_assert!(leaders.len() == 1 || began.elapsed() < Duration::from_secs(120 + 16 + 15 + 5));
            }
            Ok(())
        })?;
    }
}

#[test]
fn a_new_replica_waits_for_the_lease_duration_however_old_the_renew_time_is() {
    on_paused_clock(async |server| {
        let long_dead = r#"{"spec": {"holderIdentity": "go", "leaseDurationSeconds": 40, "leaseTransitions": 6,
            "renewTime": "1960-01-01T00:00:00.000000Z"}}"#;
        server.store(serde_json::from_str(long_dead).unwrap()).unwrap();

        assert_eq!(time_to_lead(&start("new", &server, Faults::default(), 0)).await.as_secs(), 40);

        sleep(Duration::from_secs(10)).await;
        let record = serde_json::to_value(server.lease.borrow().clone().unwrap().spec).unwrap();
        assert_eq!((&record["leaseTransitions"], &record["leaseDurationSeconds"]), (&7.into(), &15.into()));
        // Go's `MicroTime` parser needs exactly six fractional digits.
        let acquired = record["acquireTime"].as_str().unwrap();
        assert!(acquired.starts_with("1970-01-01T00:00:40.") && acquired.len() == 27, "{acquired}");
    });
}

#[test]
fn shutdown_waits_for_writes_and_then_releases_the_lease() {
    on_paused_clock(async |server| {
        let first = start("first", &server, Faults { shutdown_at: Some(5), ..Faults::default() }, 0);
        time_to_lead(&first).await;
        let second = start("second", &server, Faults::default(), 0);
        let permit = first.permit().unwrap();

        assert_eq!(permit.attempt(sleep(Duration::from_secs(7))).await, Ok(()));
        assert_eq!(server.holder().as_deref(), Some("first"));
        assert_eq!(permit.attempt(async {}).await, Err(LeadershipLost));
        assert!(time_to_lead(&second).await <= TICK);
    });
}

#[test]
fn a_permit_expires_with_its_term_even_if_the_same_replica_leads_again() {
    on_paused_clock(async |server| {
        let gate = start("only", &server, Faults { pause: (1, 20), ..Faults::default() }, 0);
        time_to_lead(&gate).await;
        let permit = gate.permit().unwrap();

        let written = Cell::new(false);
        let slow_write = async {
            sleep(Duration::from_secs(12)).await;
            written.set(true);
        };
        assert_eq!((permit.attempt(slow_write).await, written.get()), (Err(LeadershipLost), false));

        time_to_lead(&gate).await;
        assert_eq!(permit.attempt(async {}).await, Err(LeadershipLost));
        assert_eq!(gate.permit().unwrap().attempt(async {}).await, Ok(()));
    });
}

#[test]
fn a_standby_does_not_acquire_a_deleted_lease() {
    on_paused_clock(async |server| {
        let leader = start("leader", &server, Faults::default(), 0);
        time_to_lead(&leader).await;
        let standby = start("standby", &server, Faults::default(), 0);
        sleep(Duration::from_millis(2500)).await;

        server.lease.take();
        server.changed.notify_waiters();
        for _ in 0..600 {
            sleep(TICK).await;
            assert!(leader.permit().is_some() && standby.permit().is_none());
        }
    });
}
