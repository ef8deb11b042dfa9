//! Runs a scenario once cleanly, and then under every fault. Each run must end in the clean run's state, with no extra
//! create or delete, and then stop writing.

mod run;
mod schedule;
mod xds;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::{ApisixAdmin, GatewayEnv, PooledCluster, Relay, Traefik};
use run::Run;
use schedule::Fault;
pub use schedule::FaultGroup;
use xds::Subscriber;

type Step<'a, T = ()> = Box<dyn Fn(&FaultEnv) -> Result<T> + 'a>;

/// A series of changes to a cluster. The end state must not depend on which intermediate states the operator sees.
pub struct Scenario<'a> {
    binary: PathBuf,
    kinds: Vec<&'a str>,
    arguments: Vec<&'a str>,
    steps: Vec<Step<'a>>,
    extra_state: Option<ExtraState<'a>>,
    apisix: Option<&'a ApisixAdmin>,
    uses_envoy: bool,
    skips_delays: bool,
    group: Option<FaultGroup>,
}

struct ExtraState<'a> {
    reset: Step<'a>,
    observe: Step<'a, Vec<serde_json::Value>>,
}

/// What a scenario's steps act on. It dereferences to a [`GatewayEnv`] that starts with no objects.
pub struct FaultEnv {
    inner: GatewayEnv,
    to_proxy: Relay,
    /// False once the clean run has shown that the scenario sends Traefik nothing.
    uses_traefik: bool,
    subscriber: Option<Subscriber>,
}

impl std::ops::Deref for FaultEnv {
    type Target = GatewayEnv;

    fn deref(&self) -> &GatewayEnv {
        &self.inner
    }
}

impl FaultEnv {
    /// The DataPlane. Its pushes go through a relay, so that faults affect them too.
    pub fn data_plane(&self) -> serde_json::Value {
        let mut plane = self.inner.data_plane();
        match self.subscriber {
            Some(_) => plane["spec"] = serde_json::json!({"engine": "Envoy", "external": {"addresses": ["127.0.0.1"]}}),
            None => plane["spec"]["external"]["endpoints"][0] = self.to_proxy.url().into(),
        }
        plane
    }
}

impl<'a> Scenario<'a> {
    /// Runs are compared by the proxy's configuration and the namespace's objects of these `kinds`, which must include
    /// every kind that the steps create.
    pub fn new(binary: &Path, kinds: &[&'a str]) -> Self {
        let (arguments, steps, extra_state, apisix, group) = Default::default();
        Self {
            binary: binary.into(),
            kinds: kinds.into(),
            arguments,
            steps,
            extra_state,
            apisix,
            uses_envoy: false,
            skips_delays: false,
            group,
        }
    }

    /// More flags for the operator.
    pub fn args(self, arguments: &[&'a str]) -> Self {
        Self { arguments: arguments.into(), ..self }
    }

    /// Uses this stand-in in place of Traefik. Add its items to the compared state with
    /// [`with_extra_state`](Self::with_extra_state).
    pub fn pushing_to(self, admin: &'a ApisixAdmin) -> Self {
        Self { apisix: Some(admin), ..self }
    }

    /// Uses an Envoy in place of Traefik. The first step must create the DataPlane.
    pub fn on_envoy(self) -> Self {
        Self { uses_envoy: true, ..self }
    }

    /// Skips the `Delay` faults, for a scenario whose kinds another scenario already delays, or whose outcome a delay
    /// changes.
    pub fn without_delays(self) -> Self {
        Self { skips_delays: true, ..self }
    }

    /// Runs only one group of faults, so that a long scenario can be split into tests that run side by side.
    pub fn only(self, group: FaultGroup) -> Self {
        Self { group: Some(group), ..self }
    }

    /// Adds the objects from `observe` to the compared state, replacing those of the same kind and name. `reset` undoes
    /// a run.
    pub fn with_extra_state(
        self,
        reset: impl Fn(&FaultEnv) -> Result<()> + 'a,
        observe: impl Fn(&FaultEnv) -> Result<Vec<serde_json::Value>> + 'a,
    ) -> Self {
        Self { extra_state: Some(ExtraState { reset: Box::new(reset), observe: Box::new(observe) }), ..self }
    }

    pub fn step<T>(mut self, step: impl Fn(&FaultEnv) -> Result<T> + 'a) -> Self {
        self.steps.push(Box::new(move |env| step(env).map(drop)));
        self
    }

    /// Runs the scenario. The seed is `TROUPE_FAULT_SEED`, or 1. `TROUPE_FAULT_ONLY` keeps the faults whose names
    /// contain it.
    pub fn survives_faults(self, cluster: &PooledCluster) -> Result<()> {
        let seed =
            std::env::var("TROUPE_FAULT_SEED").map_or(Ok(1), |seed| seed.parse()).context("TROUPE_FAULT_SEED")?;
        let only = std::env::var("TROUPE_FAULT_ONLY").unwrap_or_default();
        let inner = GatewayEnv::bare(cluster, Traefik::start()?)?;
        let admin = self.apisix.map_or_else(|| inner.proxy.admin.url(), ApisixAdmin::url);
        let (subscriber, uses_traefik) = (self.uses_envoy.then(Subscriber::new).transpose()?, !self.uses_envoy);
        let mut env = FaultEnv { to_proxy: Relay::start(admin, None)?, inner, uses_traefik, subscriber };
        if self.uses_envoy {
            // Envoy listens on the same port.
            env.inner.proxy.stop();
        }

        let clean = Run::start(&self, cluster, &mut env)?.clean().context("in the clean run")?;
        if self.apisix.is_some() || env.to_proxy.requests().is_empty() {
            env.uses_traefik = false;
            env.inner.proxy.stop();
        }
        for (position, fault) in (0..).zip(Fault::all(self.steps.len(), &clean)) {
            let applies = match fault {
                Fault::Delay(_) => !self.skips_delays,
                Fault::RestartProxy => env.uses_traefik || self.apisix.is_some() || self.uses_envoy,
                Fault::PauseProxy | Fault::ReconnectProxy => self.uses_envoy,
                _ => true,
            };
            let in_group = self.group.is_none_or(|group| group == fault.group());
            if applies && in_group && format!("{fault:?}").contains(&only) {
                // Each fault has a separate random stream, so that it repeats exactly whichever other faults are run.
                let random = fastrand::Rng::with_seed(u64::wrapping_mul(seed, 1_000_003).wrapping_add(position));
                let run = Run::start(&self, cluster, &mut env)?;
                fault
                    .inject(run, random, &clean)
                    .with_context(|| format!("under {fault:?}, with TROUPE_FAULT_SEED={seed}"))?;
            }
        }
        Ok(())
    }
}
