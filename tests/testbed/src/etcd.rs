//! One etcd, which keeps nothing safe.

use std::process::Command;

use anyhow::Result;

use crate::{Port, Process, Scratch, http, program};

pub(crate) struct Etcd {
    _process: Process,
    ports: [Port; 2],
}

impl Etcd {
    pub fn start(scratch: &Scratch) -> Result<Self> {
        let ports = [Port::reserve()?, Port::reserve()?];
        let [client, peer] = ports.each_ref().map(Port::url);
        let mut command = Command::new(program("etcd")?);
        command.arg("--data-dir").arg(scratch.path("etcd")).args([
            "--unsafe-no-fsync",
            "--heartbeat-interval=10",
            "--election-timeout=100",
            &format!("--listen-client-urls={client}"),
            &format!("--advertise-client-urls={client}"),
            &format!("--listen-peer-urls={peer}"),
            &format!("--initial-advertise-peer-urls={peer}"),
            &format!("--initial-cluster=default={peer}"),
        ]);
        let mut process = Process::start(&mut command, scratch.path("etcd.log"))?;
        process.wait_until_up(|| Ok(http().get(format!("{client}/health")).send()?.error_for_status().map(drop)?))?;
        Ok(Self { _process: process, ports })
    }

    pub fn url(&self) -> String {
        self.ports[0].url()
    }
}
