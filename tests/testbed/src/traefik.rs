//! A Traefik with one listener, and traffic through it.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::{Port, Process, Scratch, documents, eventually, http, net, program, until};

pub struct Traefik {
    process: Option<Process>,
    pub admin: Port,
    pub web: Port,
    arguments: Vec<String>,
    environment: Vec<(String, String)>,
    scratch: Scratch,
}

/// A backend's name, or the status of any answer other than 200.
pub type Answer = String;

impl Traefik {
    /// Starts Traefik with an admin API that needs no credentials.
    pub fn start() -> Result<Self> {
        Self::start_with(&["--api.insecure", "--providers.rest.insecure"], json!({}), &[])
    }

    /// Starts Traefik as `docs/guides/engines.md` describes. Its admin API needs the user `troupe` and the password
    /// `PASSWORD`.
    pub fn start_with_password() -> Result<Self> {
        let manual =
            crate::Page(include_str!("../../../docs/guides/engines.md")).section("Running your own Traefik")?;
        let yaml = manual.fenced("yaml").pop().context("the manual has no file")?;
        let mut dynamic = documents(yaml)?.pop().context("the manual's file is empty")?;
        dynamic["http"]["middlewares"]["admin"]["basicAuth"] =
            json!({"users": ["troupe:{SHA}ESu3kTBHkd3PaS4p/VzxSbNf6jc="]});
        Self::start_with(&["--api", "--providers.rest"], dynamic, &[])
    }

    /// Starts Traefik with these flags, and with `dynamic` as the file provider's configuration.
    pub fn start_with(arguments: &[&str], mut dynamic: Value, environment: &[(&str, &str)]) -> Result<Self> {
        let (scratch, admin, web) = (Scratch::new()?, Port::reserve()?, Port::reserve()?);
        // Without a default certificate, Traefik generates an RSA key on every push.
        let (certificate, key) = net::certificate()?;
        dynamic["tls"] =
            json!({"stores": {"default": {"defaultCertificate": {"certFile": certificate, "keyFile": key}}}});
        let defaults = [
            format!("--providers.file.filename={}", scratch.write("dynamic.yaml", dynamic.to_string())?.display()),
            format!("--entrypoints.traefik.address={admin}"),
            format!("--entrypoints.web.address={web}"),
            "--providers.file.watch=false".into(),
            "--providers.providersthrottleduration=0".into(),
            "--global.checknewversion=false".into(),
            "--global.sendanonymoususage=false".into(),
        ];
        let arguments = defaults.into_iter().chain(arguments.iter().map(|argument| (*argument).into())).collect();
        let environment = environment.iter().map(|(name, value)| ((*name).into(), (*value).into())).collect();
        let mut traefik = Self { process: None, admin, web, arguments, environment, scratch };
        traefik.restart()?;
        Ok(traefik)
    }

    pub fn stop(&mut self) {
        self.process = None;
    }

    /// Starts a new process, which has no routes, and waits until its admin API responds.
    pub fn restart(&mut self) -> Result<()> {
        self.stop();
        let mut command = Command::new(program("traefik")?);
        command.args(&self.arguments).envs(self.environment.iter().cloned()).current_dir(self.scratch.path(""));
        let process = self.process.insert(Process::start(&mut command, self.scratch.path("traefik.log"))?);
        process.wait_until_up(|| {
            let status = http().get(format!("{}/api/version", self.admin.url())).send()?.status();
            ensure!(status != 404, "its API is not routed yet");
            Ok(())
        })
    }

    pub fn process(&self) -> Result<&Process> {
        self.process.as_ref().ok_or_else(|| anyhow!("Traefik is stopped"))
    }

    pub fn request(&self, path: &str) -> RequestBuilder {
        unpooled(&format!("{}{path}", self.web.url()))
    }

    pub fn get(&self, path: &str) -> Result<Answer> {
        Self::answer(self.request(path))
    }

    pub fn answer(request: RequestBuilder) -> Result<Answer> {
        let response = request.send()?;
        let (status, body) = (response.status(), response.text()?);
        Ok(if status == 200 { body } else { status.as_str().into() })
    }

    pub fn wait_for(&self, path: &str, expected: &str) -> Result<()> {
        until(&format!("GET {path}"), expected, || self.get(path))
    }

    /// The running configuration.
    pub fn raw_data(&self) -> Result<Value> {
        Ok(http().get(format!("{}/api/rawdata", self.admin.url())).send()?.error_for_status()?.json()?)
    }

    /// Requests `path` about a hundred times a second, for ten minutes at the most.
    pub fn traffic(&self, path: &str) -> Traffic {
        let url = format!("{}{path}", self.web.url());
        let (stop, sent) = (Arc::new(AtomicBool::new(false)), Arc::new(AtomicUsize::new(0)));
        let (stopped, counter, began) = (stop.clone(), sent.clone(), Instant::now());
        let thread = std::thread::spawn(move || {
            let mut failures = Vec::new();
            while !stopped.load(Relaxed) && began.elapsed() < Duration::from_secs(600) {
                let answer = unpooled(&url).send().and_then(|response| response.error_for_status()?.bytes());
                failures.extend(answer.err().map(|error| error.to_string()));
                counter.fetch_add(1, Relaxed);
                std::thread::sleep(Duration::from_millis(10));
            }
            failures
        });
        Traffic { stop, sent, thread: Some(thread) }
    }
}

/// A request on a new connection, because a reused connection would keep the TCP route that it was opened under.
fn unpooled(url: &str) -> RequestBuilder {
    http().get(url).header("connection", "close")
}

pub struct Traffic {
    stop: Arc<AtomicBool>,
    sent: Arc<AtomicUsize>,
    thread: Option<JoinHandle<Vec<String>>>,
}

impl Traffic {
    /// Waits for ten more requests, and then returns the number sent and the failures.
    pub fn finish(mut self) -> Result<(usize, Vec<String>)> {
        let enough = self.sent.load(Relaxed) + 10;
        eventually("more traffic", || {
            (self.sent.load(Relaxed) >= enough).then_some(()).ok_or_else(|| anyhow!("it has stopped"))
        })?;
        self.stop.store(true, Relaxed);
        let failures =
            self.thread.take().and_then(|thread| thread.join().ok()).ok_or_else(|| anyhow!("the traffic panicked"))?;
        Ok((self.sent.load(Relaxed), failures))
    }
}

impl Drop for Traffic {
    fn drop(&mut self) {
        self.stop.store(true, Relaxed);
    }
}
