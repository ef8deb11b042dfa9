//! Gives a pod its proxies. The result depends on nothing but the arguments, and a second pass changes nothing.

use serde_json::{Value as Json, json};

use super::container::{self, Context};
use super::layout::Layout;
use super::names;
use super::patch::Patch;
use super::spec::AuthProxyRef;
use super::workload::Workload;
use crate::config::{CloudSqlSettings, Sidecar};

const INIT: &str = "/spec/initContainers";
const MAIN: &str = "/spec/containers";

/// The JSON patch that gives the pod its proxies, or the messages of all conflicts. `pod` is `object`, decoded.
pub fn inject(
    object: &Json,
    pod: &Workload,
    proxies: &[AuthProxyRef<'_>],
    settings: &CloudSqlSettings,
    server_has_sidecars: bool,
) -> Result<Vec<Json>, Vec<String>> {
    let mut patch = Patch::new(object.clone());
    let names: Vec<_> = proxies.iter().map(|proxy| json!(names::container(proxy.key))).collect();
    // cloud-sql-proxy-operator adds its proxy even if the pod has one, and the API server rejects two containers of one
    // name.
    for name in &names {
        patch.remove_repeats(INIT, name);
        patch.remove_repeats(MAIN, name);
    }
    let layout = Layout::new(proxies, &pod.ports, |proxy| {
        let name = names::container(proxy.key);
        let earlier = patch.list(INIT).iter().chain(patch.list(MAIN)).find(|container| container["name"] == name);
        earlier.map(container::ports_of).unwrap_or_default()
    });
    if !layout.conflicts.is_empty() {
        return Err(layout.conflicts.into_iter().map(|conflict| conflict.message).collect());
    }
    let variables: Vec<_> = layout.variables.iter().map(container::variable).collect();
    let mounts: Vec<_> =
        layout.folders.iter().map(|(name, folder)| json!({"name": name, "mountPath": folder})).collect();
    let share = |patch: &mut Patch, container: &str, in_front| {
        patch.put_all(&format!("{container}/env"), &variables, in_front);
        patch.put_all(&format!("{container}/volumeMounts"), &mounts, false);
    };

    // The shared variables go before a container's own, so that those can refer to them with `$(NAME)`.
    for list in [INIT, MAIN] {
        for position in 0..patch.list(list).len() {
            if !names.contains(&patch.list(list)[position]["name"]) {
                share(&mut patch, &format!("{list}/{position}"), true);
            }
        }
    }
    let pod_has_seccomp = object["spec"]["securityContext"]["seccompProfile"].is_object();
    for (proxy, ports) in proxies.iter().zip(&layout.ports) {
        let (options, default_image) = (proxy.spec.proxy(), proxy.default_image(pod.stamp(proxy.key.name()), settings));
        let is_native = match options.sidecar.as_ref().and_then(|placement| placement.mode).unwrap_or(settings.sidecar)
        {
            Sidecar::Auto => server_has_sidecars,
            mode => mode == Sidecar::Native,
        };
        let mut made = Patch::new(container::container(
            proxy,
            &Context { settings, default_image, ports, is_native, pod_has_seccomp },
        ));
        share(&mut made, "", options.container.is_some());
        let after = options.sidecar.as_ref().and_then(|placement| placement.after.as_deref()).unwrap_or_default();
        place(&mut patch, made.object, is_native.then_some(after), &names);
        patch.annotate(&proxy.stamp_key(), &proxy.stamp(default_image));
    }
    let shared = layout.folders.iter().map(|(name, _)| json!({"name": name, "emptyDir": {}}));
    patch.put_all(
        "/spec/volumes",
        &shared.chain(proxies.iter().filter_map(container::credentials_volume)).collect::<Vec<_>>(),
        false,
    );
    Ok(patch.operations)
}

/// Adds a proxy's container, or replaces the one of the same name. A native sidecar goes after the init containers in
/// `after`, and after the `proxies` that are already there. With `after` as `None` it is a classic sidecar, and goes
/// last.
fn place(patch: &mut Patch, container: Json, after: Option<&[String]>, proxies: &[Json]) {
    let (list, other) = if after.is_some() { (INIT, MAIN) } else { (MAIN, INIT) };
    if let Some(position) = patch.position(other, &container["name"]) {
        patch.remove(other, position);
    }
    let Some(after) = after.filter(|_| patch.position(list, &container["name"]).is_none()) else {
        return patch.put_all(list, &[container], false);
    };
    let all = patch.list(list);
    let first =
        all.iter().rposition(|entry| after.iter().any(|name| entry["name"] == *name)).map_or(0, |last| last + 1);
    let position = first + all[first..].iter().take_while(|entry| proxies.contains(&entry["name"])).count();
    patch.insert(list, position, container);
}
