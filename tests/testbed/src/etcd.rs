//! One etcd, which keeps nothing safe.

use std::process::Command;

use anyhow::Result;

use crate::{Port, Process, Scratch, http, output, program};

pub(crate) struct Etcd {
    process: Option<Process>,
    client: Port,
    peer: Port,
    scratch: Scratch,
}

/// All that etcd held at one revision.
#[derive(Clone)]
pub struct Backup(Vec<u8>);

impl Etcd {
    /// Starts empty, or from a backup.
    pub fn start(backup: Option<&Backup>) -> Result<Self> {
        let mut etcd =
            Self { process: None, client: Port::reserve()?, peer: Port::reserve()?, scratch: Scratch::new()? };
        match backup {
            Some(backup) => etcd.restore(backup)?,
            None => etcd.run()?,
        }
        Ok(etcd)
    }

    pub fn url(&self) -> String {
        self.client.url()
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
            "--heartbeat-interval=10",
            "--election-timeout=100",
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
