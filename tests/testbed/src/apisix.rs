//! A real APISIX. No package supplies one, so `TROUPE_APISIX` names a command that runs it in the foreground, given a
//! folder with its `config.yaml`.

use std::ffi::OsString;
use std::net::SocketAddr;
use std::process::Command;

use anyhow::{Context, Result, bail};
use nix::sys::signal::Signal;
use serde_json::{Value, json};

use crate::etcd::Etcd;
use crate::{Port, Process, Protocol, Scratch, http};

pub(crate) fn command() -> Option<OsString> {
    std::env::var_os("TROUPE_APISIX").filter(|command| !command.is_empty())
}

pub(crate) struct Apisix {
    pub process: Process,
    pub admin: Port,
    pub key: String,
    _etcd: Option<Etcd>,
    _unused_ports: [Port; 3],
    _scratch: Scratch,
}

impl Apisix {
    pub fn start(sockets: &[(SocketAddr, Protocol)]) -> Result<Self> {
        let (scratch, admin, key) = (Scratch::new()?, Port::reserve()?, format!("{:032x}", fastrand::u128(..)));
        let etcd = match std::env::var("TROUPE_APISIX_MODE").unwrap_or_default().as_str() {
            "" | "standalone" => None,
            "etcd" => Some(Etcd::start()?),
            other => bail!("TROUPE_APISIX_MODE is {other:?}, and not standalone or etcd"),
        };
        let unused_ports = [Port::reserve()?, Port::reserve()?, Port::reserve()?];
        let [status, web, closed_port] = &unused_ports;

        let mut config = json!({
            "apisix": listeners(sockets, web),
            "nginx_config": {"worker_processes": 1, "error_log": "stderr", "http": {"real_ip_from": ["255.255.255.255"]}},
            "plugin_attr": {"prometheus": {"enable_export_server": false}},
            "deployment": {
                "role": "traditional",
                "role_traditional": {"config_provider": if etcd.is_some() { "etcd" } else { "yaml" }},
                "admin": {
                    "admin_listen": listen(admin.number),
                    "admin_key": [{"name": "admin", "role": "admin", "key": key}],
                },
                "etcd": {"host": [etcd.as_ref().map_or(closed_port.url(), Etcd::url)]},
            },
        });
        config["apisix"]["status"] = listen(status.number);
        // The resolver is a closed port, so that APISIX sends no DNS query. Tests use only the hosts file.
        config["apisix"]["dns_resolver"] = json!([closed_port.to_string()]);
        scratch.write("config.yaml", config.to_string())?;

        let mut command = Command::new(command().context("TROUPE_APISIX is not set")?);
        let process = Process::start_with(command.arg(scratch.path("")), scratch.path("apisix.log"), Signal::SIGTERM)?;
        let url = format!("{}/apisix/admin", admin.url());
        let mut apisix = Self { process, admin, key, _etcd: etcd, _unused_ports: unused_ports, _scratch: scratch };
        apisix.process.wait_until_up(|| Ok(http().head(&url).send()?.error_for_status().map(drop)?))?;
        Ok(apisix)
    }
}

impl Drop for Apisix {
    /// Stops APISIX with SIGTERM, because SIGKILL would leave nginx's workers running.
    fn drop(&mut self) {
        let _ = self.process.terminate().and_then(|()| self.process.wait());
    }
}

fn listen(port: u16) -> Value {
    json!({"ip": "127.0.0.1", "port": port})
}

/// APISIX's listener settings. `web` is always included, because APISIX opens a public port if it gets no HTTP port.
fn listeners(sockets: &[(SocketAddr, Protocol)], web: &Port) -> Value {
    let of = |kind| sockets.iter().filter(move |(_, protocol)| *protocol == kind).map(|(address, _)| *address);
    let plain: Vec<_> = of(Protocol::Http).map(|address| address.port()).chain([web.number]).map(listen).collect();
    let secure: Vec<_> = of(Protocol::Https).map(|address| listen(address.port())).collect();
    let tls = of(Protocol::Tls).map(|address| json!({"addr": address, "tls": true}));
    let tcp: Vec<_> = of(Protocol::Tcp).map(|address| json!({"addr": address})).chain(tls).collect();
    let udp: Vec<_> = of(Protocol::Udp).map(|address| json!(address)).collect();

    let mut settings = json!({
        "node_listen": plain,
        "ssl": if secure.is_empty() { json!({"enable": false}) } else { json!({"listen": secure}) },
        "enable_control": false,
        "enable_ipv6": false,
        // With `reuseport`, two tests that picked the same port would share it instead of failing.
        "enable_reuseport": false,
    });
    for (transport, listeners) in [("tcp", tcp), ("udp", udp)].into_iter().filter(|(_, list)| !list.is_empty()) {
        settings["proxy_mode"] = "http&stream".into();
        settings["stream_proxy"][transport] = listeners.into();
    }
    settings
}
