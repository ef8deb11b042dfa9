//! The faults, and when each is injected among a scenario's steps.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use anyhow::{Result, ensure};
use fastrand::Rng;

use super::run::{Outcome, Run};
use crate::{Launch, RecordedRequest, Relay, RelayAction, until};

#[derive(Debug)]
pub enum Fault {
    /// The operator is killed once this many writes have reached the server, before it gets the last response.
    KillAfterWrite(usize),
    /// Watches see nothing from this step on, and then expire: only the relist shows what happened.
    GapFromStep(usize),
    /// A resource that changes in the clean run lags behind all the others, until the end.
    Delay(String),
    /// At every step, watches are stalled, cut or expired at random.
    UnsteadyWatches,
    /// A third of all requests fail, some of them after the server has applied them.
    Errors,
    /// One write reaches the server, and its response never arrives.
    TimeOut,
    /// The leader cannot reach its Lease, and can reach everything else.
    PartitionFromLease,
    PartitionFromServer,
    PauseLeader,
    RestartProxy,
    RestartApiServer,
    /// Envoy reads nothing from some step until after the last.
    PauseProxy,
    /// Envoy's stream is cut in the middle of every step.
    ReconnectProxy,
}

/// Each fault is in exactly one group.
#[derive(Clone, Copy, PartialEq)]
pub enum FaultGroup {
    /// The operator is killed.
    Crashes,
    /// Watches lag or break, and requests fail.
    BadConnections,
    /// The leader loses its Lease, or a server restarts.
    Outages,
}

impl Fault {
    pub fn group(&self) -> FaultGroup {
        match self {
            Self::KillAfterWrite(_) => FaultGroup::Crashes,
            Self::GapFromStep(_) | Self::Delay(_) | Self::UnsteadyWatches | Self::Errors | Self::TimeOut => {
                FaultGroup::BadConnections
            }
            Self::PartitionFromLease
            | Self::PartitionFromServer
            | Self::PauseLeader
            | Self::RestartProxy
            | Self::PauseProxy
            | Self::ReconnectProxy
            | Self::RestartApiServer => FaultGroup::Outages,
        }
    }

    pub fn all(steps: usize, clean: &Outcome) -> impl Iterator<Item = Self> {
        let kills = (1..=clean.writes).map(Self::KillAfterWrite);
        let (gaps, delays) = ((0..steps).map(Self::GapFromStep), clean.changed.iter().cloned().map(Self::Delay));
        let random = [Self::UnsteadyWatches, Self::UnsteadyWatches, Self::Errors, Self::Errors, Self::TimeOut];
        let outages = [
            Self::PartitionFromLease,
            Self::PartitionFromServer,
            Self::PauseLeader,
            Self::RestartProxy,
            Self::RestartApiServer,
            Self::PauseProxy,
            Self::ReconnectProxy,
        ];
        kills.chain(gaps).chain(delays).chain(random).chain(outages)
    }

    pub fn inject(&self, mut run: Run<'_>, mut random: Rng, clean: &Outcome) -> Result<()> {
        let (steps, watched) = (run.steps(), &clean.watched);
        let replaces_leader = matches!(self, Self::PartitionFromLease | Self::PartitionFromServer | Self::PauseLeader);
        let lease = if replaces_leader { Launch::short_lease } else { stable_lease };
        run.launch(lease)?.troupe.wait_to_lead()?;
        run.quiet_for(Duration::from_millis(100), || false)?;
        // The fault comes after the first step, so that the operator has something in its caches.
        let at = random.usize(1.min(steps - 1)..steps);

        match self {
            Self::KillAfterWrite(count) => kill_after_write(&mut run, *count)?,
            Self::GapFromStep(from) => {
                run_steps(&run, 0..*from)?;
                watched.iter().for_each(|resource| run.replicas[0].relay.hold(resource));
                (*from..steps).try_for_each(|step| run.step(step))?;
                watched.iter().for_each(|resource| run.replicas[0].relay.expire(resource));
            }
            Self::Delay(resource) => {
                let from = random.usize(0..=at);
                run_steps(&run, 0..from)?;
                run.replicas[0].relay.hold(resource);
                run_steps(&run, from..steps)?;
            }
            Self::UnsteadyWatches => {
                for step in 0..steps {
                    let relay = &run.replicas[0].relay;
                    for resource in watched {
                        let actions: [fn(&Relay, &str); 5] =
                            [Relay::hold, Relay::cut, Relay::expire, |_, _| {}, |relay, _| relay.release()];
                        actions[random.usize(..actions.len())](relay, resource);
                    }
                    run_steps(&run, step..step + 1)?;
                }
            }
            Self::Errors => {
                run.replicas[0].relay.set_policy(errors(random.fork()));
                run.to_proxy().set_policy(errors(random.fork()));
                for step in 0..steps {
                    random.choice(watched).inspect(|resource| run.replicas[0].relay.expire(resource));
                    run_steps(&run, step..step + 1)?;
                }
                [&run.replicas[0].relay, run.to_proxy()]
                    .iter()
                    .for_each(|relay| relay.set_policy(|_| RelayAction::Forward));
            }
            Self::TimeOut => {
                run_steps(&run, 0..at)?;
                let _ = hang_after_write(&run, 1);
                run_steps(&run, at..steps)?;
            }
            Self::PartitionFromLease | Self::PartitionFromServer | Self::PauseLeader => {
                return self.replace_leader(run, at, clean);
            }
            Self::RestartProxy => {
                run_steps(&run, 0..at)?;
                run.step(at)?;
                run.restart_proxy()?;
                run_steps(&run, at + 1..steps)?;
                run.restart_proxy()?;
            }
            Self::PauseProxy => {
                run_steps(&run, 0..at)?;
                run.envoy()?.0.process.pause()?;
                run_steps(&run, at..steps)?;
                run.envoy()?.0.process.resume()?;
            }
            Self::ReconnectProxy => {
                for step in 0..steps {
                    until("Envoy to connect", true, || {
                        Ok(step == 0 || run.replicas[0].troupe.metric("troupe_proxy_in_sync", "")? > 0.0)
                    })?;
                    run.step(step)?;
                    run.envoy()?.1.cut();
                }
            }
            Self::RestartApiServer => {
                run_steps(&run, 0..at)?;
                run.step(at)?;
                run.cluster.stop_api_server();
                run.cluster.start_api_server()?;
                run_steps(&run, at + 1..steps)?;
            }
        }
        run.replicas[0].relay.release();
        run.check_against(clean)
    }

    /// Cuts the leader off, and starts a new one. Besides the usual checks, the old leader must start no write after
    /// that.
    fn replace_leader(&self, mut run: Run<'_>, at: usize, clean: &Outcome) -> Result<()> {
        run_steps(&run, 0..at)?;
        let old = &run.replicas[0];
        old.troupe.wait_until_idle()?;
        match self {
            Self::PauseLeader => old.troupe.process.pause()?,
            Self::PartitionFromLease => old
                .relay
                .set_policy(|request| if request.is_lease() { RelayAction::Hang } else { RelayAction::Forward }),
            _ => {
                old.relay.set_policy(|_| RelayAction::Hang);
                clean.watched.iter().for_each(|resource| old.relay.hold(resource));
            }
        }
        run.launch(stable_lease)?.troupe.wait_to_lead()?;
        let old = &run.replicas[0];
        let writes = || old.relay.requests().into_iter().filter(RecordedRequest::is_write).collect::<Vec<_>>();
        let before = writes().len();

        run_steps(&run, at..run.steps())?;
        old.troupe.process.resume()?;
        old.relay.set_policy(|_| RelayAction::Forward);
        old.relay.release();
        run.check_against(clean)?;
        ensure!(writes().len() == before, "the old leader wrote: {:?}", &writes()[before..]);
        Ok(())
    }
}

/// A Lease that is renewed often, so that faults hit its requests, and lasts so long that a busy machine cannot lose
/// it.
fn stable_lease(launch: Launch<'_>) -> Launch<'_> {
    launch.args(&["--lease-duration=10m", "--renew-deadline=5m", "--retry-period=250ms"])
}

/// Runs steps, with a short pause after each for the operator to react. No check depends on that pause.
fn run_steps(run: &Run<'_>, steps: Range<usize>) -> Result<()> {
    steps
        .into_iter()
        .try_for_each(|step| run.step(step).and_then(|()| run.quiet_for(Duration::from_millis(80), || false)))
}

fn errors(mut random: Rng) -> impl FnMut(&RecordedRequest) -> RelayAction + Send {
    move |request| match (random.u8(..18), request.method != "GET") {
        (0, true) => RelayAction::Refuse(409),
        (1, _) => RelayAction::Refuse(429),
        (2, _) => RelayAction::Refuse(500),
        (3, _) => RelayAction::ForwardThenRefuse(500),
        (4, _) => RelayAction::ForwardThenRefuse(504),
        (5, _) => RelayAction::ForwardThenCut,
        _ => RelayAction::Forward,
    }
}

/// Withholds the response to the `count`th write or push from now. Returns a function that says whether that has
/// happened.
fn hang_after_write(run: &Run<'_>, count: usize) -> impl Fn() -> bool + use<> {
    let writes = Arc::new(AtomicUsize::new(0));
    for relay in [&run.replicas[0].relay, run.to_proxy()] {
        let writes = writes.clone();
        relay.set_policy(move |request| {
            if request.is_write() && writes.fetch_add(1, SeqCst) + 1 == count {
                RelayAction::ForwardThenHang
            } else {
                RelayAction::Forward
            }
        });
    }
    move || writes.load(SeqCst) >= count
}

/// Kills the operator at its `count`th write. If it merges writes and never makes that many, it is killed after the
/// last step.
fn kill_after_write(run: &mut Run<'_>, count: usize) -> Result<()> {
    let (reached, mut next) = (hang_after_write(run, count), 0);
    while next < run.steps() && !reached() {
        run.step(next)?;
        run.quiet_for(Duration::from_millis(150), &reached)?;
        next += 1;
    }
    run.quiet_for(Duration::from_millis(600), &reached)?;
    run.replicas[0].troupe.process.kill();
    // A Lease renewal that is still in flight could recreate the Lease after its deletion.
    until("the dead replica's requests", true, || Ok(run.replicas[0].relay.is_drained()))?;
    run.to_proxy().set_policy(|_| RelayAction::Forward);
    run.free_lease()?;
    run.launch(stable_lease)?;
    run_steps(run, next..run.steps())?;
    run.replicas[1].troupe.wait_to_lead()
}
