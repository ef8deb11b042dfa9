//! Jaeger, and traces read back from its query API.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Collector, Port, Process, Scratch, eventually, go_program, http, program};

pub struct Jaeger {
    pub collector: Collector,
    traces: Traces,
    _process: Process,
    pub ui: Port,
    _ports: [Port; 3],
    _scratch: Scratch,
}

/// A client of Jaeger's query API. The function fetches a path, so that it can also go through the API server's proxy.
pub struct Traces(pub Box<Get>);

type Get = dyn Fn(&str) -> Result<Value> + Send + Sync;

impl std::ops::Deref for Jaeger {
    type Target = Traces;

    fn deref(&self) -> &Traces {
        &self.traces
    }
}

#[derive(Debug)]
pub struct Trace {
    pub id: String,
    pub spans: Vec<Span>,
}

#[derive(Debug)]
pub struct Span {
    pub id: String,
    pub parent: Option<String>,
    pub name: String,
    pub tags: BTreeMap<String, String>,
}

impl Jaeger {
    pub fn start() -> Result<Self> {
        let (scratch, ui) = (Scratch::new()?, Port::reserve()?);
        let ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [zipkin, collector, query] = &ports;
        let mut command = Command::new(program("jaeger-all-in-one")?);
        // Jaeger would otherwise open each of these ports on all addresses.
        let unused = ["admin.http.host-port", "collector.http-server.host-port", "http-server.host-port"];
        let agents = ["jaeger-binary", "jaeger-compact", "zipkin-compact"]
            .map(|name| format!("processor.{name}.server-host-port"));
        command.args(unused.into_iter().map(String::from).chain(agents).map(|flag| format!("--{flag}=127.0.0.1:0")));
        command.args([
            format!("--collector.zipkin.host-port={zipkin}"),
            format!("--collector.grpc-server.host-port={collector}"),
            format!("--query.grpc-server.host-port={query}"),
            format!("--query.http-server.host-port={ui}"),
            "--memory.max-traces=100000".into(),
        ]);
        // Jaeger's tracing of itself is off, because it would send to the default agent port, which another program may
        // own.
        let mut process = Process::start(command.env("JAEGER_DISABLED", "true"), scratch.path("jaeger.log"))?;
        let intake = format!("{}/api/v2/spans", zipkin.url());
        process.wait_until_up(|| {
            http().post(&intake).json(&json!([])).send()?.error_for_status()?;
            Ok(http().get(format!("{}/api/services", ui.url())).send()?.error_for_status().map(drop)?)
        })?;
        let traces = Traces::at(ui.url());
        Ok(Self {
            collector: Collector::start(Some(intake))?,
            traces,
            _process: process,
            ui,
            _ports: ports,
            _scratch: scratch,
        })
    }

    pub fn link(&self, trace: &Trace) -> String {
        format!("{}/trace/{}", self.ui.url(), trace.id)
    }
}

/// A Jaeger that takes OTLP itself. It is built from `tests/peers/jaeger`, which needs Go.
pub struct OtlpJaeger {
    pub traces: Traces,
    pub grpc: Port,
    pub http: Port,
    _process: Process,
    _ui: Port,
    _scratch: Scratch,
}

impl OtlpJaeger {
    pub fn start() -> Result<Self> {
        let mut command = Command::new(go_program("jaeger", "github.com/jaegertracing/jaeger/cmd/all-in-one")?);
        let (scratch, ui, grpc, http) = (Scratch::new()?, Port::reserve()?, Port::reserve()?, Port::reserve()?);
        let unused = ["admin.http", "collector.http-server", "collector.grpc-server", "query.grpc-server"];
        command.args(unused.map(|server| format!("--{server}.host-port=127.0.0.1:0")));
        let used = [("query.http-server", &ui), ("collector.otlp.grpc", &grpc), ("collector.otlp.http", &http)];
        command.args(used.map(|(server, port)| format!("--{server}.host-port={port}")));
        // Jaeger would send its own spans to the default port, which another program may own.
        command.env("OTEL_TRACES_SAMPLER", "always_off").env("OTEL_EXPORTER_OTLP_ENDPOINT", grpc.url());
        let (mut process, traces) = (Process::start(&mut command, scratch.path("jaeger.log"))?, Traces::at(ui.url()));
        process.wait_until_up(|| traces.0("/api/services").map(drop))?;
        Ok(Self { traces, grpc, http, _process: process, _ui: ui, _scratch: scratch })
    }
}

impl Traces {
    fn at(url: String) -> Self {
        Self(Box::new(move |path| Ok(http().get(format!("{url}{path}")).send()?.error_for_status()?.json()?)))
    }

    /// The traces that have a span of this name, with these tags.
    pub fn with_span(&self, name: &str, tags: &Value) -> Result<Vec<Trace>> {
        let query = [("service", "troupe"), ("operation", name), ("limit", "100"), ("tags", &tags.to_string())];
        let url = reqwest::Url::parse_with_params("http://jaeger", query)?;
        let found = self.0(&format!("/api/traces?{}", url.query().unwrap_or_default()))?;
        Ok(items(&found["data"]).map(Trace::read).collect())
    }

    /// The traces that begin with a change to one object.
    pub fn traces_of(&self, kind: &str, key: &str) -> Result<Vec<Trace>> {
        self.with_span(&format!("watch {kind}"), &json!({"key": key}))
    }

    /// Waits for the trace in which a change to a route was both pushed and written to its status.
    pub fn trace_of_route(&self, key: &str) -> Result<Trace> {
        eventually("the route's trace", || {
            let mut traces = self.traces_of("HTTPRoute", key)?;
            let complete = |trace: &Trace| {
                ["push", "status"]
                    .iter()
                    .all(|end| trace.paths().contains(&format!("watch > dispatch > reconcile > {end}")))
            };
            let position = traces.iter().position(complete);
            let position = position
                .with_context(|| format!("found only {:?}", traces.iter().map(Trace::paths).collect::<Vec<_>>()))?;
            Ok(traces.swap_remove(position))
        })
    }
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

impl Trace {
    fn read(trace: &Value) -> Self {
        let spans = items(&trace["spans"]).map(|span| Span {
            id: text(&span["spanID"]),
            parent: items(&span["references"]).next().map(|parent| text(&parent["spanID"])),
            name: text(&span["operationName"]),
            tags: items(&span["tags"]).map(|tag| (text(&tag["key"]), text(&tag["value"]))).collect(),
        });
        Self { id: format!("{:0>32}", text(&trace["traceID"])), spans: spans.collect() }
    }

    /// Each span's ancestry, without kinds, as `watch > dispatch`. A parent that is not in the trace shows as `?`.
    pub fn paths(&self) -> Vec<String> {
        self.spans.iter().map(|span| self.path(span)).collect()
    }

    pub fn path(&self, span: &Span) -> String {
        let step = span.name.split(' ').next().unwrap_or_default();
        match span.parent.as_ref().map(|parent| self.spans.iter().find(|other| other.id == *parent)) {
            None => step.into(),
            Some(parent) => format!("{} > {}", parent.map_or("?".into(), |parent| self.path(parent)), step),
        }
    }
}
