//! A single etcd member with fsync turned off.

use std::collections::BTreeMap;
use std::process::Command;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Port, Process, Scratch, http, output, program};

pub(crate) struct Etcd {
    process: Option<Process>,
    client: Port,
    peer: Port,
    scratch: Scratch,
}

/// A snapshot of etcd at one revision.
pub struct Backup(Vec<u8>);

impl Etcd {
    pub fn start() -> Result<Self> {
        let mut etcd =
            Self { process: None, client: Port::reserve()?, peer: Port::reserve()?, scratch: Scratch::new()? };
        etcd.run()?;
        Ok(etcd)
    }

    pub fn url(&self) -> String {
        self.client.url()
    }

    /// Every key that starts with `prefix`, with its value in base64.
    pub fn read_prefix(&self, prefix: &str) -> Result<BTreeMap<String, String>> {
        #[derive(Deserialize)]
        struct Range {
            #[serde(default)]
            kvs: Vec<Entry>,
        }
        #[derive(Deserialize)]
        struct Entry {
            key: String,
            value: String,
        }

        let [first, end] = [prefix, &format!("{prefix}{}", char::MAX)].map(|key| BASE64_STANDARD.encode(key));
        let range: Range = self.call("range", &json!({"key": first, "range_end": end}))?.json()?;
        let decode = |entry: Entry| Ok((String::from_utf8(BASE64_STANDARD.decode(entry.key)?)?, entry.value));
        range.kvs.into_iter().map(decode).collect()
    }

    /// Writes a key. `value` is in base64.
    pub fn put(&self, key: &str, value: &str) -> Result<()> {
        self.call("put", &json!({"key": BASE64_STANDARD.encode(key), "value": value}))?.bytes()?;
        Ok(())
    }

    pub fn delete(&self, key: &str) -> Result<()> {
        self.call("deleterange", &json!({"key": BASE64_STANDARD.encode(key)}))?.bytes()?;
        Ok(())
    }

    fn call(&self, method: &str, request: &Value) -> Result<reqwest::blocking::Response> {
        Ok(http().post(format!("{}/v3/kv/{method}", self.url())).json(request).send()?.error_for_status()?)
    }

    pub fn back_up(&self) -> Result<Backup> {
        output(self.command("etcdctl")?.args(["--endpoints", &self.url(), "snapshot", "save", "backup"]))?;
        Ok(Backup(std::fs::read(self.scratch.path("backup"))?))
    }

    /// Restarts with the backup's data, at the backup's revision.
    pub fn restore(&mut self, backup: &Backup) -> Result<()> {
        if self.process.take().is_some() {
            std::fs::remove_dir_all(self.scratch.path("data"))?;
        }
        self.scratch.write("backup", &backup.0)?;
        output(self.command("etcdctl")?.args(["snapshot", "restore", "backup"]).args(self.member_flags()))?;
        self.run()
    }

    fn run(&mut self) -> Result<()> {
        let (client, mut command) = (self.url(), self.command("etcd")?);
        command.args(self.member_flags()).args([
            "--unsafe-no-fsync",
            // A new etcd waits out one election timeout. A faster heartbeat would cost CPU for as long as it runs.
            "--heartbeat-interval=100",
            "--election-timeout=500",
            &format!("--listen-client-urls={client}"),
            &format!("--advertise-client-urls={client}"),
            &format!("--listen-peer-urls={}", self.peer.url()),
        ]);
        let process = self.process.insert(Process::start(&mut command, self.scratch.path("etcd.log"))?);
        process.wait_until_up(|| Ok(http().get(format!("{client}/health")).send()?.error_for_status().map(drop)?))
    }

    fn command(&self, name: &str) -> Result<Command> {
        let mut command = Command::new(program(name)?);
        command.env_clear().current_dir(self.scratch.path(""));
        Ok(command)
    }

    fn member_flags(&self) -> [String; 3] {
        let peer = self.peer.url();
        [
            "--data-dir=data".into(),
            format!("--initial-advertise-peer-urls={peer}"),
            format!("--initial-cluster=default={peer}"),
        ]
    }
}
