//! One run of a scenario: its replicas, its steps, and the checks at its end.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Value, json};

use super::xds::Subscriber;
use super::{FaultEnv, Scenario};
use crate::{Cluster, Envoy, Launch, RecordedRequest, Ref, Relay, RelayAction, Troupe, Tunnel, eventually};

/// How long troupe must write nothing at the end of a run. It exceeds a proxy poll and a paced status write together.
const SILENCE: Duration = Duration::from_millis(1100);

pub struct Replica {
    pub troupe: Troupe,
    pub relay: Relay,
}

pub struct Run<'a> {
    scenario: &'a Scenario<'a>,
    pub cluster: &'a Cluster,
    pub env: &'a mut FaultEnv,
    /// Every replica of this run in the order of starting, including dead ones.
    pub replicas: Vec<Replica>,
    pushes_before: usize,
}

/// The result of the clean run, which the other runs are compared with.
pub struct Outcome {
    state: BTreeMap<String, Value>,
    lifecycle: BTreeMap<String, usize>,
    pub writes: usize,
    pub watched: BTreeSet<String>,
    pub changed: BTreeSet<String>,
}

impl<'a> Run<'a> {
    /// Deletes what the last run left. No replica is started yet.
    pub fn start(scenario: &'a Scenario<'a>, cluster: &'a Cluster, env: &'a mut FaultEnv) -> Result<Self> {
        for kind in &scenario.kinds {
            let objects = env.api.list(kind, &env.namespace)?;
            for object in objects.iter().filter(|object| object["metadata"]["finalizers"].is_array()) {
                let name = env.at(kind, object["metadata"]["name"].as_str().unwrap_or_default());
                env.api.patch(&name, &json!({"metadata": {"finalizers": null}}))?;
            }
            env.api.delete(&env.at(kind, ""))?;
        }
        // No replica has seen the data plane go, so its record is still there.
        for kind in ["ConfigMap", "Secret"] {
            let is_record =
                |object: &Value| object["metadata"]["labels"]["app.kubernetes.io/component"] == "dataplane-record";
            let mut records = env.api.list(kind, "default")?.into_iter().filter(is_record);
            records.try_for_each(|record| {
                env.api.delete(&Ref::new(kind, "default", record["metadata"]["name"].as_str().unwrap_or_default()))
            })?;
        }
        scenario.extra_state.iter().try_for_each(|extra_state| (extra_state.reset)(env))?;
        env.to_proxy.set_policy(|_| RelayAction::Forward);
        let pushes_before = env.to_proxy.requests().len();
        let mut run = Self { scenario, cluster, env, replicas: Vec::new(), pushes_before };
        run.restart_proxy()?;
        run.free_lease()?;
        Ok(run)
    }

    pub fn steps(&self) -> usize {
        self.scenario.steps.len()
    }

    pub fn step(&self, position: usize) -> Result<()> {
        self.scenario.steps[position](self.env).with_context(|| format!("in step {position}"))
    }

    /// Starts a replica behind a new relay.
    pub fn launch(&mut self, lease: fn(Launch<'a>) -> Launch<'a>) -> Result<&Replica> {
        let relay = Relay::to_cluster(self.cluster)?;
        let mut launch = lease(Launch::new(&self.scenario.binary, self.cluster)).args(&self.scenario.arguments);
        if let Some(subscriber) = &mut self.env.subscriber {
            launch = subscriber.serve_from(launch)?;
        }
        let troupe = launch.through(relay.url()).spawn()?;
        self.replicas.push(Replica { troupe, relay });
        self.replicas.last().context("just pushed")
    }

    /// Deletes the Lease of a dead replica, so that the next replica need not wait for it to expire.
    pub fn free_lease(&self) -> Result<()> {
        self.cluster.api.delete(&Ref::new("Lease", "default", ""))
    }

    pub fn to_proxy(&self) -> &Relay {
        &self.env.to_proxy
    }

    pub fn restart_proxy(&mut self) -> Result<()> {
        match self.scenario.apisix {
            Some(admin) => admin.restart(),
            None if self.env.uses_traefik => self.env.inner.proxy.restart()?,
            None => self.env.subscriber.iter_mut().flat_map(|it| &mut it.envoy).try_for_each(Envoy::restart)?,
        }
        Ok(())
    }

    /// The Envoy, and the tunnel through which it reaches the replicas.
    pub fn envoy(&self) -> Result<(&Envoy, &Tunnel)> {
        let subscriber = self.env.subscriber.as_ref();
        subscriber.and_then(|it| Some((it.envoy.as_ref()?, &it.service))).context("the scenario has no Envoy")
    }

    /// The writes and pushes so far.
    pub fn writes(&self) -> Vec<RecordedRequest> {
        let pushes = self.env.to_proxy.requests().into_iter().skip(self.pushes_before);
        self.replicas
            .iter()
            .flat_map(|replica| replica.relay.requests())
            .chain(pushes)
            .filter(RecordedRequest::is_write)
            .collect()
    }

    /// Waits until nothing has been written for `span`, or until `interrupt` returns true.
    pub fn quiet_for(&self, span: Duration, interrupt: impl Fn() -> bool) -> Result<()> {
        let relays = || self.replicas.iter().map(|replica| &replica.relay).chain([self.to_proxy()]);
        let count = || relays().map(Relay::count_writes).sum::<usize>();
        let (mut writes, mut last_write) = (count(), Instant::now());
        eventually("the writes to stop", || {
            while !interrupt() {
                let quiet = last_write.elapsed();
                if count() != writes {
                    (writes, last_write) = (count(), Instant::now());
                    bail!("it keeps writing: {:?}", self.writes().last());
                } else if quiet >= span {
                    break;
                }
                std::thread::sleep(Duration::from_millis(20));
            }
            Ok(())
        })
    }

    /// Runs the scenario with no fault. The operator finishes each step before the next, so no other run should need
    /// more creates or deletes.
    pub fn clean(mut self) -> Result<Outcome> {
        self.launch(Launch::long_lease)?.troupe.wait_to_lead()?;
        for position in 0..self.steps() {
            self.step(position)?;
            if let Some(subscriber) = &mut self.env.subscriber {
                subscriber.start(&self.scenario.binary, self.cluster, &self.env.inner.namespace)?;
            }
            self.replicas[0].troupe.wait_until_idle()?;
        }
        self.quiet_for(SILENCE, || false)?;
        let (writes, relay) = (self.writes().len(), &self.replicas[0].relay);
        let (watched, changed) = (relay.watched(), relay.changed());
        ensure!(writes > 0, "the scenario causes no writes");
        Ok(Outcome { state: self.state()?, lifecycle: self.lifecycle(), writes, watched, changed })
    }

    pub fn check_against(&self, clean: &Outcome) -> Result<()> {
        let log = || self.replicas.last().map(|replica| replica.troupe.process.log_tail()).unwrap_or_default();
        let same_state = || {
            let state = self.state()?;
            match state.keys().chain(clean.state.keys()).find(|name| state.get(*name) != clean.state.get(*name)) {
                Some(name) => bail!("{name} is {}, and was {}", json!(state.get(name)), json!(clean.state.get(name))),
                None => Ok(()),
            }
        };
        eventually("the clean run's state, and then no more writes", || {
            same_state()?;
            self.quiet_for(SILENCE, || false)?;
            same_state()
        })
        .map_err(|error| anyhow!("{error:#}\n\nThe operator's log ends:\n{}", log()))?;
        for (what, count) in self.lifecycle() {
            let allowed = clean.lifecycle.get(&what).copied().unwrap_or(0);
            ensure!(count <= allowed, "{count} times {what}, against {allowed} in the clean run");
        }
        Ok(())
    }

    /// Counts the creates and deletes of each object. Events are left out, because faults are expected to cause some.
    fn lifecycle(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        for write in self.writes().into_iter().filter(|write| !write.path.contains("/events")) {
            let verb = match write.status {
                Some(201) => "create",
                Some(200 | 202) if write.method == "DELETE" => "delete",
                _ => continue,
            };
            *counts.entry(format!("{verb} {}", write.path)).or_default() += 1;
        }
        counts
    }

    fn state(&self) -> Result<BTreeMap<String, Value>> {
        let mut state = BTreeMap::new();
        for kind in &self.scenario.kinds {
            for object in self.env.api.list(kind, &self.env.namespace)? {
                state.insert(format!("{kind} {}", object["metadata"]["name"]), object);
            }
        }
        if let Some(extra_state) = &self.scenario.extra_state {
            for object in (extra_state.observe)(self.env)? {
                state.insert(
                    format!("{} {}", object["kind"].as_str().unwrap_or_default(), object["metadata"]["name"]),
                    object,
                );
            }
        }
        // UIDs differ between runs, so each is replaced by the name of its object.
        let names: BTreeMap<_, _> =
            state.iter().map(|(name, object)| (object["metadata"]["uid"].to_string(), name.clone())).collect();
        let served = if self.env.uses_traefik { self.env.proxy.raw_data()? } else { Value::Null };
        for section in ["routers", "services"] {
            let entries = served[section].as_object().cloned().unwrap_or_default();
            let pushed = entries.into_iter().filter(|(name, _)| name.ends_with("@rest"));
            state.extend(pushed.map(|(name, entry)| (format!("the proxy's {name}"), entry)));
        }
        state.extend(self.env.subscriber.as_ref().map(Subscriber::state).transpose()?.into_iter().flatten());
        state.values_mut().for_each(|value| strip(value, &names));
        Ok(state)
    }
}

/// Removes the fields that differ between runs, such as server-assigned values and timestamps.
fn strip(value: &mut Value, names: &BTreeMap<String, String>) {
    const VOLATILE: [&str; 7] = [
        "resourceVersion",
        "creationTimestamp",
        "managedFields",
        "lastTransitionTime",
        "clusterIP",
        "clusterIPs",
        "usedBy",
    ];
    match value {
        Value::Object(fields) => {
            fields.retain(|name, _| !VOLATILE.contains(&name.as_str()));
            if let Some(uid) = fields.get_mut("uid") {
                *uid = json!(names.get(&uid.to_string()));
            }
            fields.values_mut().for_each(|field| strip(field, names));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| strip(item, names)),
        _ => {}
    }
}
