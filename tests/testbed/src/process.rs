//! Child processes and scratch folders that never outlive the testbed.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::eventually;

/// A shell that runs a command once this process has died. It cleans up where `Drop` cannot: for statics, and after
/// SIGKILL.
pub struct ExitHook(Child);

impl ExitHook {
    pub fn register(command: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("read -r _; {command}"), "sh"]).arg(argument).process_group(0);
        Ok(Self(shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?))
    }
}

impl Drop for ExitHook {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

/// Runs a command to its end, and returns its standard output. A failure carries its standard error.
pub fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().display().to_string();
    let ended = command.stdin(Stdio::null()).output().with_context(|| format!("cannot run {name}"))?;
    if !ended.status.success() {
        bail!("{name} failed: {}", String::from_utf8_lossy(&ended.stderr).trim_end());
    }
    Ok(String::from_utf8(ended.stdout)?)
}

/// A temporary folder.
pub struct Scratch {
    folder: tempfile::TempDir,
    _exit_hook: ExitHook,
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("troupe-").tempdir()?;
        // The folder is removed twice, because a program that is being killed at the same moment may still add a file.
        let exit_hook = ExitHook::register(r#"rm -rf "$1"; sleep 1; rm -rf "$1""#, folder.path())?;
        Ok(Self { folder, _exit_hook: exit_hook })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        fs::write(self.path(name), contents)?;
        Ok(self.path(name))
    }
}

/// A running program, whose output goes to a file.
pub struct Process {
    name: String,
    child: Child,
    log: PathBuf,
    exit_hook: Option<ExitHook>,
    /// Keeps the pool from lending the process's cluster to another test while this value exists.
    pub(crate) cluster_guard: Option<Arc<()>>,
}

/// The CPU time and memory that a process has used so far.
#[derive(Clone, Copy)]
pub struct Usage {
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub resident_bytes: u64,
}

impl Process {
    pub fn start(command: &mut Command, log: PathBuf) -> Result<Self> {
        Self::start_with(command, log, Signal::SIGKILL)
    }

    /// Starts a program that gets `last_signal` if the testbed dies first.
    pub(crate) fn start_with(command: &mut Command, log: PathBuf, last_signal: Signal) -> Result<Self> {
        let name = Path::new(command.get_program()).file_name().unwrap_or_default().to_string_lossy().into_owned();
        let output = File::options().create(true).append(true).open(&log)?;
        // The child gets a separate process group, so that Ctrl-C reaches only the testbed, which then stops things in
        // order.
        command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output).process_group(0);
        let child = command.spawn().with_context(|| format!("cannot start {name}"))?;
        let exit_hook = ExitHook::register(&format!(r#"kill -{} "$1""#, last_signal as i32), child.id().to_string())?;
        Ok(Self { name, child, log, exit_hook: Some(exit_hook), cluster_guard: None })
    }

    /// Waits for `probe` to succeed, and fails at once, with the log, if the program exits first.
    pub fn wait_until_up(&mut self, mut probe: impl FnMut() -> Result<()>) -> Result<()> {
        let exited = eventually(&format!("{} to start", self.name), || match self.exited()? {
            Some(status) => Ok(Some(status)),
            None => probe().map(|()| None),
        });
        if let Some(status) = exited.with_context(|| self.log_tail())? {
            bail!("{} stopped as it started ({status}):\n{}", self.name, self.log_tail());
        }
        Ok(())
    }

    pub fn terminate(&self) -> Result<()> {
        self.signal(Signal::SIGTERM)
    }

    pub fn pause(&self) -> Result<()> {
        self.signal(Signal::SIGSTOP)
    }

    pub fn resume(&self) -> Result<()> {
        self.signal(Signal::SIGCONT)
    }

    pub fn kill(&mut self) {
        self.exit_hook = None;
        let _ = (self.child.kill(), self.child.wait());
    }

    pub fn wait(&mut self) -> Result<ExitStatus> {
        eventually(&format!("{} to exit", self.name), || self.exited()?.context("it is still running"))
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(&self.log).unwrap_or_default()).into_owned()
    }

    pub fn log_tail(&self) -> String {
        let log = self.log();
        let lines: Vec<_> = log.lines().collect();
        lines[lines.len().saturating_sub(30)..].join("\n")
    }

    fn exited(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        // Cancel the exit hook once the child has exited, because its process id may be reused.
        self.exit_hook.take_if(|_| status.is_some());
        Ok(status)
    }

    fn signal(&self, signal: Signal) -> Result<()> {
        self.exit_hook.as_ref().with_context(|| format!("{} has exited", self.name))?;
        Ok(kill(Pid::from_raw(self.id().try_into()?), signal)?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Usage {
    /// Reads a process's usage from `/proc`, which only Linux has.
    pub fn of(process: u32) -> Result<Self> {
        let status = fs::read_to_string(format!("/proc/{process}/status"))?;
        let bytes = |field: &str| -> Result<u64> {
            let line = status.lines().find_map(|line| line.strip_prefix(field)).context("no memory figures")?;
            Ok(line.trim().trim_end_matches(" kB").parse::<u64>()? * 1024)
        };
        let clock = nix::time::clock_getcpuclockid(Pid::from_raw(process.try_into()?))?;
        Ok(Self { cpu: clock.now()?.into(), peak_bytes: bytes("VmHWM:")?, resident_bytes: bytes("VmRSS:")? })
    }
}
