//! The cluster to install on. Everything goes through its API server, so that any cluster will do.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use testbed::{Api, Process, Scratch, Undertaker, cache, output, program};

use crate::REPOSITORY;

pub struct Target {
    /// As the administrator.
    pub api: Api,
    _proxy: Process,
    place: Place,
}

enum Place {
    Own(Node),
    Given { kubeconfig: PathBuf, load: String },
}

/// A one-node cluster from `tests/podcluster`. Its logs stay in the cache folder until the next run.
struct Node {
    folder: PathBuf,
    _undertaker: Undertaker,
    _lock: File,
}

fn podcluster(verb: &str, folder: &Path) -> Command {
    let mut command = Command::new(format!("{REPOSITORY}/tests/podcluster"));
    command.arg(verb).arg(folder);
    command
}

impl Node {
    fn start() -> Result<Self> {
        let (folder, lock) = (cache()?.join("pods"), File::create(cache()?.join("pods.lock"))?);
        lock.lock()?;
        output(&mut podcluster("down", &folder))?;
        let _ = std::fs::remove_dir_all(folder.join("logs"));
        let undertaker = Undertaker::hire(&format!(r#"'{REPOSITORY}/tests/podcluster' down "$1""#), &folder)?;
        let node = Self { folder, _undertaker: undertaker, _lock: lock };
        output(podcluster("up", &node.folder).env("K8S_BIN", program("kubelet")?.parent().context("no folder")?))?;
        Ok(node)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = output(&mut podcluster("down", &self.folder));
    }
}

impl Place {
    fn command(&self, name: &str) -> Result<Command> {
        let mut command = match self {
            Self::Own(node) => podcluster("exec", &node.folder),
            Self::Given { .. } => Command::new("env"),
        };
        if let Self::Given { kubeconfig, .. } = self {
            command.env("KUBECONFIG", kubeconfig);
        }
        command.arg(program(name)?);
        Ok(command)
    }
}

impl Target {
    /// `given` is a kubeconfig and the command that loads images.
    pub fn connect(scratch: &Scratch, given: Option<(PathBuf, String)>) -> Result<Self> {
        let place = match given {
            Some((kubeconfig, load)) => Place::Given { kubeconfig, load },
            None => Place::Own(Node::start()?),
        };
        // A socket in a private folder: it asks for no credentials, and it crosses network namespaces.
        let socket = scratch.path("api.sock");
        let mut proxy = place.command("kubectl")?;
        let mut proxy = Process::start(proxy.args(["proxy", "--unix-socket"]).arg(&socket), scratch.path("proxy.log"))?;
        let api = Api::over_socket(&socket)?;
        proxy.wait_until_up(|| api.read("/readyz").map(drop))?;
        Ok(Self { api, _proxy: proxy, place })
    }

    pub fn load(&self, archive: &Path) -> Result<()> {
        match &self.place {
            Place::Own(node) => output(podcluster("import", &node.folder).arg(archive)),
            Place::Given { load, .. } => {
                output(Command::new("sh").args(["-c", &format!(r#"{load} "$1""#), "sh"]).arg(archive))
            }
        }
        .map(drop)
    }

    /// Runs helm or kubectl, and returns what it printed.
    pub fn run(&self, name: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        output(self.place.command(name)?.args(arguments))
    }
}

/// The path at which the API server passes requests on to a pod's port.
pub fn pod_port(namespace: &str, pod: &str, port: u16) -> String {
    format!("/api/v1/namespaces/{namespace}/pods/{pod}:{port}/proxy")
}
