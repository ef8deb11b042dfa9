//! What one small change costs troupe when it already serves many routes. No request is sent to the endpoints.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::{Backend, Cluster, GatewayEnv, Troupe, Usage, http, until};

use crate::all_modules;
use crate::clients::in_parallel;
use crate::report::Report;
use crate::waiting::wait_until_idle;

/// A cluster and a Traefik that each troupe binary is measured on in turn.
struct EndpointsBench {
    env: GatewayEnv,
    cluster: Cluster,
    services: usize,
    /// How many changes of each kind are measured.
    changes: usize,
}

struct ChangeCost {
    cpu_millis: f64,
    pushes: f64,
}

struct Measurement {
    endpoint_change: ChangeCost,
    route_edit: ChangeCost,
    peak_mib: f64,
}

pub fn measure(report: &mut Report, binary: &Path, baseline: Option<&Path>, small: bool) -> Result<()> {
    let (routes, services, changes) = if small { (20, 4, 2) } else { (10_000, 100, 10) };
    eprintln!("• {routes} routes that share {services} Services");
    let cluster = all_modules::cluster(binary)?;
    let bench = EndpointsBench { env: GatewayEnv::start(&cluster)?, cluster, services, changes };
    bench.populate(binary, routes)?;

    eprintln!("• One change at a time");
    let current = bench.measure(binary)?;
    let baseline = baseline.map(|baseline| {
        eprintln!("• The same changes, with the baseline");
        bench.measure(baseline).context("with the baseline")
    });
    let baseline = baseline.transpose()?;

    let mut compare = |what: &str, unit, limit, value: fn(&Measurement) -> f64| {
        let figure = report.add(format!("{what}, {routes} routes"), value(&current), unit);
        if let Some(baseline) = &baseline {
            figure.against("baseline", value(baseline)).limit = limit;
        }
    };
    compare("CPU per endpoint change", "ms", Some(0.2), |run| run.endpoint_change.cpu_millis);
    compare("CPU per route edit", "ms", None, |run| run.route_edit.cpu_millis);
    compare("Peak memory", "MiB", None, |run| run.peak_mib);
    report.add(format!("Pushes per endpoint change, {routes} routes"), current.endpoint_change.pushes, "");
    report.add(format!("Pushes per route edit, {routes} routes"), current.route_edit.pushes, "");
    Ok(())
}

impl EndpointsBench {
    /// Creates the objects, and has a separate troupe process write their statuses. Each measured binary therefore
    /// starts from the same state, and its peak memory does not include that work.
    fn populate(&self, binary: &Path, routes: usize) -> Result<()> {
        in_parallel(self.services, |service| {
            self.env.api.apply(&Backend::service(&self.env.namespace, &format!("s{service}")))?;
            self.apply_slice(service, 0)
        })?;
        in_parallel(routes, |route| self.apply_route(route, 0))?;

        let mut troupe = self.start_troupe(binary)?;
        let written = || troupe.metric("troupe_writes_total", r#"kind="HTTPRoute",verb="status",result="ok""#);
        // Waits for a tenth at a time, because all of the writes together may take longer than one wait allows.
        for tenths in 1..=10 {
            until("the routes' statuses", true, || Ok(written()? >= (routes * tenths / 10) as f64))?;
        }
        self.env.wait_for_attached(routes)?;
        wait_until_in_sync(&troupe)?;
        troupe.stop()
    }

    /// Leaves out the testbed's settings, because an older baseline would refuse the fields that it does not know.
    fn start_troupe(&self, binary: &Path) -> Result<Troupe> {
        all_modules::troupe(binary, &self.cluster).without_settings().lead()
    }

    fn measure(&self, binary: &Path) -> Result<Measurement> {
        let mut troupe = self.start_troupe(binary)?;
        wait_until_in_sync(&troupe)?;
        let endpoint_change = self.cost_per_change(&troupe, |version| self.apply_slice(0, version))?;
        let route_edit = self.cost_per_change(&troupe, |version| self.apply_route(0, version))?;
        let peak_mib = Usage::of(troupe.process.id())?.peak_bytes as f64 / f64::from(1 << 20);
        troupe.stop()?;
        Ok(Measurement { endpoint_change, route_edit, peak_mib })
    }

    /// Applies versions 1, 2 and so on of an object, each after Traefik serves the last. Returns the mean cost.
    fn cost_per_change(&self, troupe: &Troupe, apply: impl Fn(usize) -> Result<()>) -> Result<ChangeCost> {
        // A push is counted once Traefik serves it.
        let pushes = || troupe.metric("troupe_pushes_total", r#"result="ok""#);
        let stamp = format!("{}/api/http/middlewares/troupe-stamp@rest", self.env.proxy.admin.url());
        let stamp = || anyhow::Ok(http().get(&stamp).send()?.error_for_status()?.text()?);
        let (pushes_before, cpu_before) = (pushes()?, wait_until_idle(&troupe.process)?);
        for version in 1..=self.changes {
            let earlier = stamp()?;
            apply(version)?;
            until("the push", true, || Ok(stamp()? != earlier))?;
            wait_until_idle(&troupe.process)?;
        }
        let (cpu, changes) = (wait_until_idle(&troupe.process)? - cpu_before, self.changes as f64);
        Ok(ChangeCost { cpu_millis: cpu.as_secs_f64() * 1e3 / changes, pushes: (pushes()? - pushes_before) / changes })
    }

    /// Applies a Service's EndpointSlice. It has two endpoints, and `version` picks the address of the second.
    fn apply_slice(&self, service: usize, version: usize) -> Result<()> {
        let name = format!("s{service}");
        let endpoints = [1 + service, 200 + version].map(|host| json!({"addresses": [format!("192.0.2.{host}")]}));
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4",
            "ports": [{"name": "http", "port": 8080}],
            "endpoints": endpoints,
        });
        self.env.api.apply(&self.env.at("EndpointSlice", &name).manifest(slice)).map(drop)
    }

    /// Applies an HTTPRoute with a hostname that no other route has. `version` picks its path.
    fn apply_route(&self, route: usize, version: usize) -> Result<()> {
        let service = format!("s{}", route % self.services);
        let rule = GatewayEnv::rule(json!({"path": {"value": format!("/v{version}")}}), &service);
        let spec = json!({"hostnames": [format!("r{route}.example.com")], "rules": [rule]});
        self.env.api.apply(&self.env.route_with(&format!("r{route}"), spec)).map(drop)
    }
}

fn wait_until_in_sync(troupe: &Troupe) -> Result<()> {
    until("the proxy to be in sync", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
    troupe.wait_until_idle()
}
