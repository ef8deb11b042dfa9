//! A Prometheus that scrapes and evaluates its rules twice a second.

use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::{Port, Process, Scratch, http, program};

pub struct Prometheus {
    port: Port,
    _process: Process,
    _scratch: Scratch,
}

impl Prometheus {
    /// Each target is an address with its labels.
    pub fn start(targets: &[(String, Value)], rules: &Value) -> Result<Self> {
        let (scratch, port, mut command) = (Scratch::new()?, Port::reserve()?, Command::new(program("prometheus")?));
        let targets =
            Value::from_iter(targets.iter().map(|(address, labels)| json!({"targets": [address], "labels": labels})));
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [scratch.write("rules.json", rules.to_string())?],
            "scrape_configs": [{"job_name": "troupe", "honor_labels": true, "static_configs": targets}],
        });
        command.arg("--config.file").arg(scratch.write("config.json", config.to_string())?);
        command.arg("--storage.tsdb.path").arg(scratch.path("data")).arg(format!("--web.listen-address={port}"));
        let mut process = Process::start(&mut command, scratch.path("prometheus.log"))?;
        process.wait_until_up(|| {
            Ok(http().get(format!("{}/-/ready", port.url())).send()?.error_for_status().map(drop)?)
        })?;
        Ok(Self { port, _process: process, _scratch: scratch })
    }

    /// The labels of each series that an expression gives now.
    pub fn query(&self, expression: &str) -> Result<Vec<Value>> {
        let url =
            reqwest::Url::parse_with_params(&format!("{}/api/v1/query", self.port.url()), [("query", expression)])?;
        let answer: Value = http().get(url).send()?.json()?;
        let series =
            answer["data"]["result"].as_array().with_context(|| format!("{expression}: {}", answer["error"]))?;
        Ok(series.iter().map(|series| series["metric"].clone()).collect())
    }
}
