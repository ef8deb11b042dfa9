//! mockoidc, an OpenID provider. It is built from `tests/peers/openid`, which needs Go.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;

use crate::{Port, Process, Scratch, go_program, http};

pub struct OpenIdProvider {
    process: Process,
    port: Port,
    _scratch: Scratch,
}

impl OpenIdProvider {
    pub const CLIENT_ID: &str = "wiki";
    pub const CLIENT_SECRET: &str = "the-secret-of-the-wiki";

    /// Starts a provider whose tokens last for `lifetime`.
    pub fn start(lifetime: Duration) -> Result<Self> {
        let (scratch, port) = (Scratch::new()?, Port::reserve()?);
        let mut command = Command::new(go_program("openid", ".")?);
        command.args(["-client-id", Self::CLIENT_ID, "-client-secret", Self::CLIENT_SECRET]);
        command.args([format!("-address={port}"), format!("-lifetime={}s", lifetime.as_secs())]);
        let mut process = Process::start(&mut command, scratch.path("openid.log"))?;
        process.wait_until_up(|| Ok(http().get(port.url()).send().map(drop)?))?;
        Ok(Self { process, port, _scratch: scratch })
    }

    pub fn issuer(&self) -> String {
        format!("{}/oidc", self.port.url())
    }

    /// How often it has given tokens for an `authorization_code` or a `refresh_token`.
    pub fn grants(&self, grant_type: &str) -> usize {
        self.process.log().matches(&format!("grant {grant_type}: 200")).count()
    }
}
