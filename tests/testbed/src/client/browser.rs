//! A client that keeps cookies and follows redirects, through a proxy and to an OpenID provider.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use reqwest::Url;
use reqwest::blocking::Client;
use serde_json::{Value, json};

use super::Reply;
use crate::Proxy;

/// It sends every cookie to every host behind the proxy.
#[derive(Clone, Default)]
pub struct Browser {
    pub cookies: BTreeMap<String, String>,
    /// Who the [provider](crate::OpenIdProvider) takes this browser's user for.
    user: Option<Value>,
}

impl Browser {
    /// The browser of a user whose address the provider has verified.
    pub fn of(email: &str, groups: &[&str]) -> Self {
        let user = json!({"Subject": email, "Email": email, "EmailVerified": true, "Groups": groups});
        Self { user: Some(user), ..Self::default() }
    }

    /// Sends one [call](super::Call), with the cookies.
    pub fn send(&mut self, proxy: &Proxy, call: &str) -> Result<Reply> {
        let cookies = Vec::from_iter(self.cookies.iter().map(|(name, value)| format!("{name}={value}"))).join("; ");
        let reply =
            proxy.send(&if cookies.is_empty() { call.into() } else { format!("{call} | cookie: {cookies}").into() })?;
        for cookie in &reply.cookies {
            let (name, value) = cookie.split(';').next().and_then(|it| it.split_once('=')).context("a bad cookie")?;
            match ["Max-Age=0", "1970"]
                .iter()
                .any(|expired| cookie.split_once(';').is_some_and(|it| it.1.contains(expired)))
            {
                true => self.cookies.remove(name),
                false => self.cookies.insert(name.into(), value.into()),
            };
        }
        Ok(reply)
    }

    /// Follows redirects from `url`, and returns the proxy's last reply.
    pub fn visit(&mut self, proxy: &Proxy, url: &str) -> Result<Reply> {
        let mut url = Url::parse(url)?;
        for _ in 0..10 {
            let next = if url.host_str() == Some("127.0.0.1") {
                self.sign_on(&url)?
            } else {
                let mut reply = self.send(proxy, url.as_str())?;
                let Some(next) = reply.headers.remove("location") else { return Ok(reply) };
                next
            };
            url = url.join(&next)?;
        }
        bail!("the redirects go on, now to {url}")
    }

    /// Returns where the provider sends the browser next.
    fn sign_on(&self, url: &Url) -> Result<String> {
        crate::net::install_crypto();
        let client = Client::builder().no_proxy().tls_certs_only([]).redirect(reqwest::redirect::Policy::none());
        let response = client.build()?.get(url.clone()).header("x-user", json!(self.user).to_string()).send()?;
        match response.headers().get("location") {
            Some(next) => Ok(next.to_str()?.into()),
            None => bail!("the provider answers {url} with {}", response.text()?),
        }
    }
}
