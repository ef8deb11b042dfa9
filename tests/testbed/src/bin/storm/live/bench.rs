//! A new cluster with one Gateway and one controller under test, and the measurements that can be made on it.

use std::collections::HashSet;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use serde_json::{Value, json};
use testbed::{CLASS, Cluster, Collector, GatewayEnv, Process, Ref, Scratch, Traefik, Troupe, Usage, condition, until};

use super::Options;
use crate::all_modules;
use crate::clients::in_parallel;
use crate::report::median;

pub enum ControllerUnderTest<'a> {
    Troupe,
    Traced(&'a Collector),
    /// Another build of troupe.
    Baseline(&'a Path),
    Floor,
    Traefik,
    /// A shell command, and its controller name.
    Other(&'a str, &'a str),
}

pub struct GatewayBench {
    pub troupe: Option<Troupe>,
    other: Option<Process>,
    pub env: GatewayEnv,
    pub cluster: Cluster,
    _scratch: Scratch,
}

/// The time, CPU, memory and writes that it took until every route was accepted.
pub struct Cost {
    pub seconds: f64,
    pub cpu_seconds: f64,
    pub peak_mib: f64,
    pub writes: usize,
    pub route_writes: usize,
}

impl Cost {
    pub fn median(rounds: &[Self]) -> Self {
        let of = |figure: fn(&Self) -> f64| median(rounds.iter().map(figure).collect());
        Self {
            seconds: of(|cost| cost.seconds),
            cpu_seconds: of(|cost| cost.cpu_seconds),
            peak_mib: of(|cost| cost.peak_mib),
            writes: of(|cost| cost.writes as f64) as usize,
            route_writes: of(|cost| cost.route_writes as f64) as usize,
        }
    }
}

impl GatewayBench {
    /// Starts the cluster and the controller, and waits until a first route, `/first`, is accepted.
    pub fn start(under_test: &ControllerUnderTest<'_>, options: &Options) -> Result<Self> {
        let (cluster, scratch) = (all_modules::cluster(&options.troupe)?, Scratch::new()?);
        let kubeconfig = cluster.kubeconfig(&cluster.new_operator(), None)?;
        let foreign = |controller: &str| {
            cluster.grant_everything()?;
            let class = Ref::new("GatewayClass", "", CLASS);
            cluster.api.delete(&class)?;
            cluster.api.create(&class.manifest(json!({"spec": {"controllerName": controller}})))
        };
        let spawn =
            |command: &mut Command| Process::start(command.env("KUBECONFIG", &kubeconfig), scratch.path("peer.log"));
        let launch = || all_modules::troupe(&options.troupe, &cluster);

        let (mut troupe, mut other, mut proxy) = (None, None, None);
        match under_test {
            ControllerUnderTest::Troupe => troupe = Some(launch().lead()?),
            ControllerUnderTest::Traced(collector) => {
                troupe = Some(launch().env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url()).lead()?);
            }
            // The testbed's settings allow its backends. An older build allows them anyway, and would refuse the settings.
            ControllerUnderTest::Baseline(binary) => {
                troupe = Some(all_modules::troupe(binary, &cluster).without_settings().lead()?);
            }
            ControllerUnderTest::Floor => other = Some(spawn(Command::new(std::env::current_exe()?).arg("floor"))?),
            ControllerUnderTest::Other(command, controller) => {
                foreign(controller)?;
                other = Some(spawn(Command::new("sh").args(["-c", &format!("exec {command}")]))?);
            }
            ControllerUnderTest::Traefik => {
                foreign("traefik.io/gateway-controller")?;
                let environment = [("KUBECONFIG", &*kubeconfig.to_string_lossy())];
                proxy = Some(Traefik::start_with(
                    &["--api.insecure", "--providers.kubernetesgateway"],
                    json!({}),
                    &environment,
                )?);
            }
        }

        let env = GatewayEnv::bare(&cluster, proxy.map_or_else(Traefik::start, Ok)?)?;
        let mut gateway = env.gateway();
        match troupe {
            Some(_) => _ = env.api.apply(&env.data_plane())?,
            None => _ = gateway["spec"].as_object_mut().map(|spec| spec.remove("infrastructure")),
        }
        env.api.apply(&gateway)?;
        env.service("app")?;
        env.api.apply(&env.route("first", "app"))?;
        until("the first route", true, || Ok(is_accepted(&env.api.get(&env.at("HTTPRoute", "first"))?)))?;
        let bench = Self { troupe, other, env, cluster, _scratch: scratch };
        bench.wait_until_idle()?;
        Ok(bench)
    }

    pub fn wait_until_idle(&self) -> Result<()> {
        self.troupe.as_ref().map_or(Ok(()), Troupe::wait_until_idle)
    }

    /// The resource usage of the controller under test, which for Traefik's controller is the proxy's process.
    fn usage(&self) -> Result<Usage> {
        let controller = self.troupe.as_ref().map(|troupe| &troupe.process).or(self.other.as_ref());
        Usage::of(controller.map_or_else(|| self.env.proxy.process(), Ok)?.id())
    }

    /// The path of every write so far, except those to Leases.
    pub fn writes(&self) -> Result<Vec<String>> {
        Ok(self.cluster.audit()?.into_iter().filter(|write| !write.is_lease()).map(|write| write.path).collect())
    }

    pub fn measure_creation(&self, routes: usize) -> Result<Cost> {
        let (before, earlier_writes) = (self.usage()?, self.writes()?.len());
        let took = create(&self.env, routes, || Ok(()))?;
        if self.troupe.is_some() {
            self.wait_until_serving(routes)?;
        }
        let after = self.usage()?;
        self.wait_until_idle()?;
        let writes = self.writes()?.split_off(earlier_writes);
        Ok(Cost {
            seconds: took.as_secs_f64(),
            cpu_seconds: (after.cpu - before.cpu).as_secs_f64(),
            peak_mib: after.peak_bytes as f64 / f64::from(1 << 20),
            route_writes: writes.iter().filter(|path| path.contains("/httproutes/")).count(),
            writes: writes.len(),
        })
    }

    /// Waits until the proxy and the Gateway's status both hold exactly the first route and `routes` more.
    pub fn wait_until_serving(&self, routes: usize) -> Result<()> {
        self.env.wait_for_attached(routes + 1)?;
        until("the proxy's routers", routes + 1, || {
            let routers = self.env.proxy.raw_data()?["routers"].as_object().cloned().unwrap_or_default();
            Ok(routers.iter().filter(|(name, router)| name.ends_with("@rest") && router["status"] == "enabled").count())
        })
    }

    pub fn delete(&self, routes: usize) -> Result<()> {
        in_parallel(routes, |number| self.env.api.delete(&self.env.at("HTTPRoute", &format!("r{number}"))))
    }
}

fn is_accepted(route: &Value) -> bool {
    condition(&route["status"]["parents"][0], "Accepted") == "True Accepted"
}

/// Creates routes, and returns how long it took until all were accepted. `midway` runs when half are accepted.
pub fn create(env: &GatewayEnv, routes: usize, midway: impl FnOnce() -> Result<()>) -> Result<Duration> {
    let collection = env.at("HTTPRoute", "");
    let mut version =
        env.api.get(&collection)?["metadata"]["resourceVersion"].as_str().context("no version")?.to_owned();
    let (began, mut accepted, mut midway) = (Instant::now(), HashSet::new(), Some(midway));
    std::thread::scope(|scope| {
        let creating = scope
            .spawn(|| in_parallel(routes, |number| env.api.create(&env.route(&format!("r{number}"), "app")).map(drop)));
        while began.elapsed() < Duration::from_secs(900) {
            let watch = env
                .api
                .read(&format!("{}?watch=true&timeoutSeconds=10&resourceVersion={version}", collection.path()))?;
            for line in BufReader::new(watch).lines() {
                let route = serde_json::from_str::<Value>(&line?)?["object"].take();
                version = route["metadata"]["resourceVersion"]
                    .as_str()
                    .with_context(|| format!("the watch failed: {route}"))?
                    .into();
                if is_accepted(&route) && route["metadata"]["name"] != "first" {
                    accepted.insert(route["metadata"]["name"].to_string());
                }
                midway.take_if(|_| accepted.len() >= routes / 2).map_or(Ok(()), |midway| midway())?;
                if accepted.len() == routes {
                    return Ok(began.elapsed());
                }
            }
            if creating.is_finished() && env.api.list("HTTPRoute", &env.namespace)?.len() <= routes {
                return Err(creating.join().ok().and_then(Result::err).unwrap_or(anyhow!("routes are missing")));
            }
        }
        bail!("only {} of {routes} routes were accepted", accepted.len())
    })
}
