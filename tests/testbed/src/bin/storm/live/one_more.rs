//! How soon one more route serves, beside pushing the same configuration to another Traefik directly.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Map, Value, json};
use testbed::{Traefik, http};

use super::bench::GatewayBench;

/// Returns three medians in milliseconds: from creating a route until it serves, the direct push, and the create
/// request alone.
pub fn measure(bench: &GatewayBench, rounds: usize) -> Result<[f64; 3]> {
    let (env, bare) = (&bench.env, Traefik::start()?);
    let push = |body: String| {
        http().put(format!("{}/api/providers/rest", bare.admin.url())).body(body).send()?.error_for_status()?.bytes()
    };
    push(pushed_configuration(&env.proxy)?)?;
    bare.wait_for("/first", "app")?;

    let mut times = [Vec::new(), Vec::new(), Vec::new()];
    for name in (0..rounds).map(|round| format!("more{round}")) {
        bench.wait_until_idle()?;
        let [creating, serving] =
            time_to_serve(&env.proxy, &name, || env.api.create(&env.route(&name, "app")).map(drop))?;
        times[0].push(serving);
        times[2].push(creating);
        let same = pushed_configuration(&env.proxy)?;
        bench.wait_until_idle()?;
        times[1].push(time_to_serve(&bare, &name, || Ok(push(same).map(drop)?))?[1]);
    }
    (0..rounds).try_for_each(|round| env.api.delete(&env.at("HTTPRoute", &format!("more{round}"))))?;
    Ok(times.map(|mut times| {
        times.sort_unstable();
        times[rounds / 2].as_secs_f64() * 1e3
    }))
}

/// Returns how long `change` took, and how long it took until the route served.
fn time_to_serve(proxy: &Traefik, route: &str, change: impl FnOnce() -> Result<()>) -> Result<[Duration; 2]> {
    let began = Instant::now();
    change()?;
    let changed = began.elapsed();
    while proxy.get(&format!("/{route}"))? != "app" {
        ensure!(began.elapsed() < Duration::from_secs(60), "/{route} is not served");
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok([changed, began.elapsed()])
}

/// What troupe pushed, recovered from the proxy's running configuration.
fn pushed_configuration(proxy: &Traefik) -> Result<String> {
    let running = proxy.raw_data()?;
    let section = |name: &str, fields: &[&str]| -> Map<String, Value> {
        let entries = running[name].as_object().into_iter().flatten();
        let kept = |entry: &Value| {
            fields.iter().filter_map(|field| Some(((*field).to_owned(), entry.get(field)?.clone()))).collect()
        };
        entries
            .filter_map(|(name, entry)| Some((name.strip_suffix("@rest")?.into(), Value::Object(kept(entry)))))
            .collect()
    };
    let http = json!({
        "routers": section("routers", &["entryPoints", "rule", "priority", "service"]),
        "services": section("services", &["loadBalancer", "weighted", "middlewares"]),
        "middlewares": section("middlewares", &["ipAllowList", "headers"]),
    });
    Ok(json!({"http": http}).to_string())
}
