//! cert-manager's controllers and the ACME server pebble, in one pod. Both are built from `tests/peers/acme`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{Api, Identity, Ref, eventually, go_program, output};

use crate::images::Images;
use crate::target::{Target, pod_port};
use crate::{REPOSITORY, fixtures};

const NAMESPACE: &str = "cert-manager";
/// An Issuer's fields for pebble, as lines of YAML under `acme`.
pub const SERVER: &str = "server: https://localhost:14000/dir\n    skipTLSVerify: true";

pub fn add_image(images: &mut Images<'_>) -> Result<()> {
    let pebble = go_program("acme", "github.com/letsencrypt/pebble/v2/cmd/pebble")?;
    images.add(&[images.name("acme")], &[("acme", go_program("acme", ".")?), ("pebble", pebble)], &["/acme"], 65532)
}

pub fn install(target: &Target, image: &str) -> Result<()> {
    let mut list = Command::new("go");
    list.current_dir(format!("{REPOSITORY}/tests/peers/acme"));
    let module = output(list.args(["list", "-m", "-f", "{{.Dir}}", "github.com/cert-manager/cert-manager"]))?;
    let crds = Path::new(module.trim()).join("deploy/crds").display().to_string();
    target.run("kubectl", &["apply", "--server-side", "--filename", &crds])?;
    target.run("kubectl", &["wait", "--for=condition=Established", "crd", "--all"])?;
    target.run("kubectl", &["create", "namespace", NAMESPACE])?;
    let account = format!("--serviceaccount={NAMESPACE}:default");
    target.run("kubectl", &["create", "clusterrolebinding", NAMESPACE, "--clusterrole=cluster-admin", &account])?;

    let (api, identity) = (&target.api, Identity::self_signed(&["localhost"])?);
    let config = json!({"pebble": {
        "listenAddress": "127.0.0.1:14000",
        "managementListenAddress": ":15000",
        "certificate": "/config/tls.crt",
        "privateKey": "/config/tls.key",
        "httpPort": 80,
    }});
    let data = json!({"pebble.json": config.to_string(), "tls.crt": identity.certificate, "tls.key": identity.key});
    api.create(&Ref::new("Secret", NAMESPACE, "pebble").manifest(json!({"stringData": data})))?;
    let mut pebble = fixtures::container(image, &["/pebble", "-config=/config/pebble.json"], 15000);
    pebble["volumeMounts"] = json!([{"name": "config", "mountPath": "/config"}]);
    // Every order is validated afresh, at once, and with no fault injected.
    let settings = [("PEBBLE_AUTHZREUSE", "0"), ("PEBBLE_VA_NOSLEEP", "1"), ("PEBBLE_WFE_NONCEREJECT", "0")];
    pebble["env"] = settings.map(|(name, value)| json!({"name": name, "value": value})).into();
    let controllers = fixtures::container(image, &["/acme", &format!("--solver-image={image}")], 15000);
    let volumes = [json!({"name": "config", "secret": {"secretName": "pebble"}})];
    let spec = json!({"containers": [pebble, controllers], "volumes": volumes});
    let pod = Ref::new("Pod", NAMESPACE, "acme").manifest(json!({"spec": spec}));
    eventually("the namespace's service account", || api.create(&pod)).map(drop)
}

/// The CA that pebble has made for itself, as PEM.
pub fn root(api: &Api) -> Result<String> {
    eventually("pebble", || Ok(api.read(&format!("{}/roots/0", pod_port(NAMESPACE, "https:acme", 15000)))?.text()?))
}
