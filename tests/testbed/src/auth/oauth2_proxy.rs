//! oauth2-proxy, set up as it is behind ingress-nginx: it signs users on, and is asked about each request.

use std::process::Command;

use anyhow::Result;

use super::OpenIdProvider;
use crate::{Port, Process, Scratch, http, program};

pub struct OAuth2Proxy {
    pub port: Port,
    _process: Process,
    _scratch: Scratch,
}

impl OAuth2Proxy {
    /// Starts one for the site `https://HOST`.
    pub fn start(provider: &OpenIdProvider, host: &str) -> Result<Self> {
        let (scratch, port, mut command) = (Scratch::new()?, Port::reserve()?, Command::new(program("oauth2-proxy")?));
        command.args(["--provider=oidc", "--email-domain=example.com", "--upstream=static://200", "--reverse-proxy"]);
        command.args(["--set-xauthrequest", "--cookie-secret=sixteen-letters!"]).args([
            format!("--http-address={port}"),
            format!("--oidc-issuer-url={}", provider.issuer()),
            format!("--client-id={}", OpenIdProvider::CLIENT_ID),
            format!("--client-secret={}", OpenIdProvider::CLIENT_SECRET),
            format!("--redirect-url=https://{host}/oauth2/callback"),
            format!("--whitelist-domain={host}"),
        ]);
        let mut process = Process::start(command.env_clear(), scratch.path("oauth2-proxy.log"))?;
        process
            .wait_until_up(|| Ok(http().get(format!("{}/ping", port.url())).send()?.error_for_status().map(drop)?))?;
        Ok(Self { port, _process: process, _scratch: scratch })
    }
}
