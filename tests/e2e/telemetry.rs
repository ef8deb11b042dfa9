//! Traces, logs, metrics and probes.

use std::net::TcpListener;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{
    Authority, Backend, GatewayEnv, Identity, Jaeger, OtlpJaeger, Relay, Scratch, eventually, until, until_mentions,
};

use crate::{exclusive_cluster, launch};

#[test]
fn a_change_is_one_trace_over_either_protocol() -> Result<()> {
    let (cluster, jaeger) = (exclusive_cluster()?, Jaeger::start()?);
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    let (to_api, to_proxy) = (Relay::to_cluster(&cluster)?, Relay::start(env.proxy.admin.url(), None)?);
    env.api.patch(&env.at("DataPlane", "edge"), &json!({"spec": {"external": {"endpoints": [to_proxy.url()]}}}))?;

    for (route, protocol) in [("one", "grpc"), ("two", "http/protobuf")] {
        let launch = launch(&cluster).through(to_api.url()).traced(&jaeger.collector, protocol);
        let mut troupe = launch.args(&["--log-format=json", "--log-level=debug"]).lead()?;
        until("the proxy", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
        troupe.wait_until_idle()?;
        env.serve(route, "app")?;

        let key = format!("{}/{route}", env.namespace);
        let trace = jaeger.trace_of_route(&key)?;
        let span = |path: &str| trace.spans.iter().find(|span| trace.path(span) == path).context(path.to_owned());
        let reconcile = span("watch > dispatch > reconcile")?;
        assert_eq!((&*reconcile.tags["reconciler"], &reconcile.tags["key"]), ("httproute", &key));
        assert_eq!(reconcile.name, "reconcile HTTPRoute");
        assert!(trace.paths().iter().all(|path| path.starts_with("watch")), "{:?}", trace.paths());

        // Both requests carried their own span, and the log names the same trace.
        for (relay, name) in [(&to_api, "status"), (&to_proxy, "push")] {
            let expected =
                format!("00-{}-{}-01", trace.id, span(&format!("watch > dispatch > reconcile > {name}"))?.id);
            assert!(
                relay
                    .requests()
                    .iter()
                    .any(|request| request.is_write() && request.traceparent.as_ref() == Some(&expected)),
                "{name}"
            );
        }
        troupe.stop()?;
        let records: Vec<Value> = troupe.process.log().lines().map(serde_json::from_str).collect::<Result<_, _>>()?;
        assert!(records.iter().any(|record| record["message"] == "pushed" && record["trace_id"] == trace.id));
    }
    Ok(())
}

#[test]
#[ignore = "needs Go, and minutes to build Jaeger"]
fn spans_go_straight_to_an_otlp_jaeger() -> Result<()> {
    let jaeger = OtlpJaeger::start()?;
    let cluster = exclusive_cluster()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    for (route, protocol, port) in [("one", "grpc", &jaeger.grpc), ("two", "http/protobuf", &jaeger.http)] {
        let launch = launch(&cluster).env("OTEL_EXPORTER_OTLP_ENDPOINT", &port.url());
        let launch = launch.env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol).env("OTEL_EXPORTER_OTLP_COMPRESSION", "gzip");
        let mut troupe = launch.lead()?;
        until("the proxy", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
        troupe.wait_until_idle()?;
        env.serve(route, "app")?;
        let trace = jaeger.traces.trace_of_route(&format!("{}/{route}", env.namespace))?;
        for name in ["watch HTTPRoute", "dispatch HTTPRoute", "reconcile HTTPRoute", "status HTTPRoute", "push"] {
            assert!(trace.spans.iter().any(|span| span.name == name), "{name} is not in {trace:?}");
        }
        troupe.stop()?;
    }
    Ok(())
}

#[test]
fn spans_are_compressed_and_reach_a_collector_with_a_private_ca_that_checks_its_clients() -> Result<()> {
    let (cluster, authority, scratch) = (exclusive_cluster()?, Authority::new("private")?, Scratch::new()?);
    let server = Identity { clients: Some(authority.pem()), ..authority.issue("collector", &["localhost"])? };
    let client = authority.issue("troupe", &["troupe.test"])?;
    let files =
        [("CERTIFICATE", authority.pem()), ("CLIENT_CERTIFICATE", client.certificate), ("CLIENT_KEY", client.key)];
    // A value has no case, and one that troupe lacks gives way to the default.
    for (protocol, header) in [("GRPC", "grpc-encoding"), ("http/json", "content-encoding")] {
        let collector = Backend::web("collector", Some(&server))?;
        let mut launch = launch(&cluster)
            .env("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("https://localhost:{}", collector.port))
            .env("OTEL_EXPORTER_OTLP_PROTOCOL", protocol)
            .env("OTEL_EXPORTER_OTLP_COMPRESSION", "GZIP")
            .env("OTEL_BSP_SCHEDULE_DELAY", "100");
        for (name, pem) in &files {
            launch =
                launch.env(&format!("OTEL_EXPORTER_OTLP_{name}"), &scratch.write(name, pem)?.display().to_string());
        }
        let mut troupe = launch.lead()?;
        until_mentions("a batch of spans", "gzip", || {
            collector.last_header(header).context(troupe.process.log_tail())
        })?;
        assert_eq!(troupe.process.log().contains("using http/protobuf"), protocol == "http/json");
        troupe.stop()?;
    }
    Ok(())
}

#[test]
fn changes_that_are_pushed_together_are_linked() -> Result<()> {
    let (cluster, jaeger) = (exclusive_cluster()?, Jaeger::start()?);
    let troupe = launch(&cluster).traced(&jaeger.collector, "grpc").lead()?;
    let mut env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.serve("first", "app")?;
    troupe.wait_until_idle()?;

    env.proxy.stop();
    env.wait_for("DataPlane", "edge", "Ready", "False OutOfSync")?;
    for name in ["parent", "linked"] {
        env.api.apply(&env.route(name, "app"))?;
        env.wait_for("HTTPRoute", name, "Accepted", "True Accepted")?;
    }
    troupe.wait_until_idle()?;
    env.proxy.restart()?;

    let parent = jaeger.trace_of_route(&format!("{}/parent", env.namespace))?;
    let linked = eventually("the other trace", || {
        jaeger.traces_of("HTTPRoute", &format!("{}/linked", env.namespace))?.pop().context("none")
    })?;
    let push = parent.spans.iter().find(|span| span.name == "push").context("no push")?;
    assert_eq!((&*push.tags["causes"], &push.tags["links"]), ("2", &linked.id));
    Ok(())
}

#[test]
fn a_dead_collector_holds_nothing_up_and_every_part_is_counted() -> Result<()> {
    let cluster = exclusive_cluster()?;
    // This collector accepts connections and never responds, so an export would block for an hour.
    let collector = TcpListener::bind("127.0.0.1:0")?;
    let launch = launch(&cluster)
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &format!("http://{}", collector.local_addr()?))
        .env("OTEL_EXPORTER_OTLP_TIMEOUT", "3600000")
        .env("OTEL_BSP_SCHEDULE_DELAY", "1")
        .env("OTEL_BSP_MAX_QUEUE_SIZE", "8");
    let mut troupe = launch.lead()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    ["a", "b", "c"].iter().try_for_each(|name| env.serve(name, "app"))?;

    for (name, labels) in [
        ("spans_total", "dropped"),
        ("watch_events_total", "HTTPRoute"),
        ("watch_up", "HTTPRoute"),
        ("cached_objects", "HTTPRoute"),
        ("router_wakes_total", ""),
        ("queue_wait_seconds_count", "httproute"),
        ("reconciles_total", r#"reconciler="httproute",result="planned""#),
        ("reconcile_duration_seconds_count", "httproute"),
        ("writes_total", r#"kind="HTTPRoute",verb="status",result="ok""#),
        ("pushes_total", r#"result="ok""#),
        ("push_duration_seconds_count", &env.namespace),
        ("change_served_seconds_count", &env.namespace),
        ("leader_terms_total", ""),
    ] {
        eventually(name, || {
            ensure!(troupe.metric(&format!("troupe_{name}"), labels)? > 0.0, "{}", troupe.metrics()?);
            Ok(())
        })?;
    }
    troupe.stop()
}

#[test]
fn nothing_is_ready_or_pushed_while_a_kind_is_unlisted() -> Result<()> {
    let cluster = exclusive_cluster()?;
    let env = GatewayEnv::start(&cluster)?;
    env.service("app")?;
    env.api.apply(&env.route("shop", "app"))?;
    let relay = Relay::to_cluster(&cluster)?;
    relay.hold("endpointslices");

    let troupe = launch(&cluster).through(relay.url()).spawn()?;
    until("the probe", "503 listing EndpointSlice", || troupe.probe("/readyz"))?;
    until("the class to run", true, || Ok(troupe.metric("troupe_reconciles_total", "gatewayclass")? > 0.0))?;
    until("the DataPlane to be held back", 1.0, || troupe.metric("troupe_queue_depth", r#""dataplane""#))?;
    assert_eq!((cluster.audit()?.len(), env.proxy.get("/shop")?), (0, "404".into()));

    relay.release();
    env.proxy.wait_for("/shop", "app")?;
    until("troupe to see the push served", 1.0, || troupe.metric("troupe_proxy_in_sync", ""))?;
    assert_eq!((troupe.probe("/readyz")?, troupe.metric("troupe_pushes_total", "")?), ("200 ok".into(), 1.0));
    Ok(())
}
