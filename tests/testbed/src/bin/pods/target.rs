//! The cluster to install on. Everything goes through its API server, so that any cluster will do.

use std::ffi::OsStr;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{Api, ExitHook, GatewayCrds, Process, Ref, Scratch, cache, chart, output, program};

use crate::REPOSITORY;

pub const NAMESPACE: &str = "troupe-system";

pub struct Target {
    /// A client with the administrator's permissions.
    pub api: Api,
    _proxy: Process,
    kind: ClusterKind,
}

enum ClusterKind {
    Local(Node),
    Existing { kubeconfig: PathBuf, load: String },
}

/// A one-node cluster from `tests/podcluster`. Its logs stay in the cache folder until the next run.
struct Node {
    folder: PathBuf,
    _exit_hook: ExitHook,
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
        let exit_hook = ExitHook::register(&format!(r#"'{REPOSITORY}/tests/podcluster' down "$1""#), &folder)?;
        let node = Self { folder, _exit_hook: exit_hook, _lock: lock };
        output(podcluster("up", &node.folder).env("K8S_BIN", program("kubelet")?.parent().context("no folder")?))?;
        Ok(node)
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        let _ = output(&mut podcluster("down", &self.folder));
    }
}

impl ClusterKind {
    fn command(&self, program: &Path) -> Command {
        let mut command = match self {
            Self::Local(node) => podcluster("exec", &node.folder),
            Self::Existing { .. } => Command::new("env"),
        };
        if let Self::Existing { kubeconfig, .. } = self {
            command.env("KUBECONFIG", kubeconfig);
        }
        command.arg(program);
        command
    }
}

impl Target {
    /// `existing` is a kubeconfig and the command that loads images.
    pub fn connect(scratch: &Scratch, existing: Option<(PathBuf, String)>) -> Result<Self> {
        let kind = match existing {
            Some((kubeconfig, load)) => ClusterKind::Existing { kubeconfig, load },
            None => ClusterKind::Local(Node::start()?),
        };
        // The proxy listens on a Unix socket, which crosses network namespaces. It needs no credentials, so its folder
        // is private.
        let socket = scratch.path("api.sock");
        let mut proxy = kind.command(&program("kubectl")?);
        let mut proxy = Process::start(proxy.args(["proxy", "--unix-socket"]).arg(&socket), scratch.path("proxy.log"))?;
        let api = Api::over_socket(&socket)?;
        proxy.wait_until_up(|| api.read("/readyz").map(drop))?;
        Ok(Self { api, _proxy: proxy, kind })
    }

    pub fn load(&self, archive: &Path) -> Result<()> {
        match &self.kind {
            ClusterKind::Local(node) => output(podcluster("import", &node.folder).arg(archive)),
            ClusterKind::Existing { load, .. } => {
                output(Command::new("sh").args(["-c", &format!(r#"{load} "$1""#), "sh"]).arg(archive))
            }
        }
        .map(drop)
    }

    /// Runs helm or kubectl, and returns what it printed.
    pub fn run(&self, name: &str, arguments: &[impl AsRef<OsStr>]) -> Result<String> {
        output(self.command(&program(name)?).args(arguments))
    }

    /// A command that runs as the cluster's administrator. On the local cluster it runs on the node, where it can reach
    /// Services.
    pub fn command(&self, program: &Path) -> Command {
        self.kind.command(program)
    }

    pub fn is_local(&self) -> bool {
        matches!(self.kind, ClusterKind::Local(_))
    }

    /// Runs helm in troupe's namespace, and waits until the release is ready.
    pub fn helm(&self, arguments: &[&str]) -> Result<()> {
        self.run("helm", &[arguments, &["--namespace", NAMESPACE, "--wait", "--timeout=4m"]].concat()).map(drop)
    }

    /// Installs the chart under `restricted` Pod Security. Later `values` override earlier ones.
    pub fn install(&self, scratch: &Scratch, values: &[Value]) -> Result<()> {
        self.restricted_namespace(NAMESPACE)?;
        self.release("install", chart::PATH, scratch, values)
    }

    /// Runs `helm install` or `helm upgrade`.
    pub fn release(&self, verb: &str, chart: &str, scratch: &Scratch, values: &[Value]) -> Result<()> {
        let mut arguments = vec![verb.to_owned(), "troupe".into(), chart.into()];
        for (position, values) in values.iter().enumerate() {
            arguments.push(format!(
                "--values={}",
                scratch.write(&format!("values-{position}.json"), values.to_string())?.display()
            ));
        }
        self.helm(&arguments.iter().map(String::as_str).collect::<Vec<_>>())
    }

    pub fn restricted_namespace(&self, name: &str) -> Result<()> {
        let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
        self.api.create(&Ref::new("Namespace", "", name).manifest(json!({"metadata": {"labels": labels}}))).map(drop)
    }

    /// Creates Gateway API's CRDs, unless the cluster has some.
    pub fn add_gateway_api(&self) -> Result<()> {
        let crds = if self.has_gateway_api()? { Vec::new() } else { GatewayCrds::Best.manifests()? };
        crds.iter().try_for_each(|crd| self.api.apply(crd).map(drop))
    }

    pub fn has_gateway_api(&self) -> Result<bool> {
        self.api.exists(&Ref::new("CustomResourceDefinition", "", "httproutes.gateway.networking.k8s.io"))
    }

    /// The pods, Events and troupe's logs, to print after a failure.
    pub fn report(&self) -> String {
        let commands = [
            &["get", "pods,events", "--all-namespaces"][..],
            &["logs", "--namespace", NAMESPACE, "--selector=app.kubernetes.io/name=troupe", "--prefix", "--tail=40"],
        ];
        commands.map(|command| self.run("kubectl", command).unwrap_or_else(|error| error.to_string())).join("\n")
    }
}

/// The path at which the API server passes requests on to a pod's port.
pub fn pod_port(namespace: &str, pod: &str, port: u16) -> String {
    format!("/api/v1/namespaces/{namespace}/pods/{pod}:{port}/proxy")
}
