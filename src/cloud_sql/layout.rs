//! What the proxies of one pod must agree on: ports, variables and volumes.

use std::collections::BTreeMap;

use super::ports::Ports;
use super::spec::{AuthProxyRef, Instance, Open};
use super::{container, names};
use crate::api::non_empty;

pub const QUIT_URLS: &str = "CSQL_PROXY_QUIT_URLS";

/// A port or a variable that two parties want to use differently.
pub struct Conflict {
    /// The path of the later party's field, below `spec`.
    pub field: String,
    pub message: String,
}

#[derive(Default)]
pub struct Layout {
    /// Each proxy's ports, in the order of the proxies.
    pub ports: Vec<Ports>,
    /// The environment variables that every container gets.
    pub variables: Vec<(String, String)>,
    /// The name and the mount path of each socket volume. Every container mounts them.
    pub folders: Vec<(String, String)>,
    pub conflicts: Vec<Conflict>,
}

impl Layout {
    /// `used` are the ports of the pod's own containers. A proxy keeps its `previous` ports where they are still free.
    pub fn new(
        proxies: &[AuthProxyRef<'_>],
        used: &[(i32, Box<str>)],
        previous: impl Fn(&AuthProxyRef<'_>) -> Ports,
    ) -> Self {
        let mut layout = Self::default();
        layout.assign_ports(proxies, used, previous);
        layout.share(proxies);
        layout
    }

    fn assign_ports(
        &mut self,
        proxies: &[AuthProxyRef<'_>],
        used: &[(i32, Box<str>)],
        previous: impl Fn(&AuthProxyRef<'_>) -> Ports,
    ) {
        let mut taken: BTreeMap<_, _> = used.iter().map(|(port, name)| (*port, format!("container {name}"))).collect();
        let mut requests = Vec::new();
        for proxy in proxies {
            let (settings, previous) = (proxy.spec.proxy(), previous(proxy));
            let mut requested = vec![
                (
                    "authProxyContainer.telemetry.httpPort".into(),
                    settings.telemetry.as_ref().and_then(|telemetry| telemetry.http_port),
                    previous.health,
                    9801,
                ),
                (
                    "authProxyContainer.adminServer.port".into(),
                    settings.admin_server.as_ref().and_then(|server| server.port),
                    previous.admin,
                    9091,
                ),
            ];
            let instances = proxy.spec.instances.iter().enumerate();
            requested.extend(instances.map(|(nth, instance)| {
                let port = if has_socket(instance) { Some(0) } else { instance.port };
                (format!("instances.{nth}.port"), port, previous.instances.get(nth).copied().unwrap_or(0), 5000)
            }));
            if settings.container.is_some() {
                requested.clear();
            }
            // Reserve the explicit ports before picking any, so that no picked port takes one that a later entry names.
            for (field, port) in
                requested.iter().filter_map(|(field, port, ..)| Some((field, port.filter(|port| *port != 0)?)))
            {
                if let Some(other_user) = taken.insert(port, describe_field(proxy, field)) {
                    let message = format!(
                        "PortConflict: port {port} is used by both {other_user} and {}",
                        describe_field(proxy, field)
                    );
                    self.conflicts.push(Conflict { field: field.clone(), message });
                }
            }
            requests.push(requested);
        }
        let declared = proxies
            .iter()
            .flat_map(|proxy| [&proxy.spec.proxy().container, &proxy.spec.proxy().container_patch])
            .flatten();
        taken.extend(declared.flat_map(declared_ports).map(|port| (port, String::new())));
        for (_, port, previous, _) in requests
            .iter_mut()
            .flatten()
            .filter(|(_, port, previous, _)| port.is_none() && (1..=65535).contains(previous))
        {
            *port = taken.insert(*previous, String::new()).is_none().then_some(*previous);
        }
        for requested in requests {
            let mut ports = requested.into_iter().map(|(_, port, _, first)| {
                port.or_else(|| (first..).find(|port| taken.insert(*port, String::new()).is_none())).unwrap_or_default()
            });
            let [health, admin] = [ports.next(), ports.next()].map(Option::unwrap_or_default);
            self.ports.push(Ports { health, admin, instances: ports.collect() });
        }
    }

    fn share(&mut self, proxies: &[AuthProxyRef<'_>]) {
        let generated = || proxies.iter().zip(&self.ports).filter(|(proxy, _)| proxy.spec.proxy().container.is_none());
        let urls: Vec<_> =
            generated().map(|(_, ports)| format!("http://localhost:{}/quitquitquit", ports.admin)).collect();
        // Shared variables are set in the proxies' containers too, so they must not override a proxy's own.
        let mut claims = vec![(QUIT_URLS.to_owned(), urls.join(" "), "every proxy".to_owned())];
        for (proxy, ports) in generated() {
            let variables = container::variables(proxy.spec, ports).into_iter();
            claims
                .extend(variables.map(|(name, value)| {
                    (name, value, format!("the proxy of AuthProxyWorkload {}", proxy.key.name()))
                }));
        }
        for (proxy, ports) in generated() {
            for (nth, (instance, port)) in proxy.spec.instances.iter().zip(&ports.instances).enumerate() {
                let desired = match non_empty(&instance.unix_socket_path) {
                    Some(path) => {
                        share_folder(&mut self.folders, proxy, instance, path);
                        vec![("unixSocketPathEnvName", &instance.unix_socket_path_env_name, path.to_owned())]
                    }
                    None => vec![
                        ("hostEnvName", &instance.host_env_name, "127.0.0.1".into()),
                        ("portEnvName", &instance.port_env_name, port.to_string()),
                    ],
                };
                for (field, name, value) in desired {
                    let (Some(name), field) = (non_empty(name), format!("instances.{nth}.{field}")) else { continue };
                    if let Some((.., other_user)) =
                        claims.iter().find(|(claimed, other, _)| claimed == name && *other != value)
                    {
                        let message = format!(
                            "EnvVarConflict: {name} is set by both {other_user} and {}",
                            describe_field(proxy, &field)
                        );
                        self.conflicts.push(Conflict { field, message });
                    } else if self.variables.iter().all(|(earlier, _)| earlier != name) {
                        self.variables.push((name.into(), value.clone()));
                        claims.push((name.into(), value, describe_field(proxy, &field)));
                    }
                }
            }
        }
        self.variables.push((QUIT_URLS.into(), urls.join(" ")));
    }
}

fn describe_field(proxy: &AuthProxyRef<'_>, field: &str) -> String {
    format!("spec.{field} of AuthProxyWorkload {}", proxy.key.name())
}

fn has_socket(instance: &Instance) -> bool {
    non_empty(&instance.unix_socket_path).is_some()
}

fn declared_ports(container: &Open) -> impl Iterator<Item = i32> {
    let ports = container.0.get("ports").and_then(|ports| ports.as_array()).into_iter().flatten();
    ports.filter_map(|port| port["containerPort"].as_i64()?.try_into().ok())
}

/// The folder that holds `path`, with no empty or dotted segment.
pub fn folder(path: &str) -> String {
    let mut segments = Vec::new();
    for segment in path.rsplit_once('/').map_or("", |(folder, _)| folder).split('/') {
        match segment {
            "" | "." => {}
            ".." => _ = segments.pop(),
            _ => segments.push(segment),
        }
    }
    format!("/{}", segments.join("/"))
}

/// Adds a volume for the folder of the socket at `path`. Sockets in one folder share a volume.
fn share_folder(folders: &mut Vec<(String, String)>, proxy: &AuthProxyRef<'_>, instance: &Instance, path: &str) {
    let (folder, connection) = (folder(path), non_empty(&instance.connection_string).unwrap_or_default());
    if folders.iter().all(|(_, earlier)| *earlier != folder) {
        let mut name = names::volume(proxy.key, &format!("unix-{connection}"));
        if folders.iter().any(|(earlier, _)| *earlier == name) {
            name = names::volume(proxy.key, &format!("unix-{connection}-{}", folders.len()));
        }
        folders.push((name, folder));
    }
}
