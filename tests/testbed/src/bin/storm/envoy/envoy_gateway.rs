//! Envoy Gateway 1.9 as a process, with an Envoy of its own.
//!
//! It listens on fixed ports of all addresses, and reads its certificate from `/certs`. So the whole storm moves into a
//! network namespace, and Envoy Gateway gets a root folder of its own.

use std::fs;
use std::net::Ipv4Addr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use testbed::{CLASS, Envoy, Process, Ref, Scratch, documents, output};

use super::bench::EnvoyBench;
use super::fixed::{self, typed};
use crate::clients::in_parallel;

const NAMESPACE: &str = "envoy-gateway-system";
/// Set in the network namespace, to an address of its own that an IPv4 EndpointSlice can hold.
const ADDRESS_VARIABLE: &str = "TROUPE_STORM_ADDRESS";

pub fn local_address() -> Option<Ipv4Addr> {
    std::env::var(ADDRESS_VARIABLE).ok()?.parse().ok()
}

/// Runs this program again in a new network namespace. It returns only once it is there.
pub fn enter_namespaces() -> Result<()> {
    if local_address().is_some() {
        return Ok(());
    }
    let set_up = format!(r#"ip link set lo up && ip address add "${ADDRESS_VARIABLE}/32" dev lo && exec "$@""#);
    let mut again = Command::new("unshare");
    again.args(["--net", "--map-root-user", "sh", "-c", &set_up, "sh"]).arg(std::env::current_exe()?);
    Err(again.args(std::env::args_os().skip(1)).env(ADDRESS_VARIABLE, "192.0.2.1").exec()).context("cannot run unshare")
}

pub struct EnvoyGateway {
    pub process: Process,
    _envoy: Envoy,
    _root: Scratch,
}

impl EnvoyGateway {
    /// Takes the Gateway over, with its routes as they were before they had a status.
    pub fn start(bench: &EnvoyBench, program: &Path, crds: &Path) -> Result<Self> {
        hand_over(bench, crds)?;
        let (cluster, root) = (&bench.cluster, Scratch::new()?);
        ["certs", "tmp", "var/lib/eg"].iter().try_for_each(|folder| fs::create_dir_all(root.path(folder)))?;
        fs::copy(program, root.path("envoy-gateway"))?;
        root.write("kubeconfig", cluster.run("kubectl", &["config", "view", "--raw", "--flatten"])?)?;
        let settings = json!({"apiVersion": "gateway.envoyproxy.io/v1alpha1", "kind": "EnvoyGateway"});
        root.write("config.yaml", settings.to_string())?;
        let command = |arguments: &[&str]| {
            let mut command = Command::new("unshare");
            command.arg("--root").arg(root.path("")).arg("/envoy-gateway").args(arguments);
            command.env("KUBECONFIG", "/kubeconfig").env("HOME", "/tmp").env("ENVOY_GATEWAY_NAMESPACE", NAMESPACE);
            command
        };
        output(&mut command(&["certgen", "--disable-topology-injector"]))?;
        let files = ["ca.crt", "tls.crt", "tls.key"];
        let keys = |secret| {
            let data = cluster.api.get(&Ref::new("Secret", NAMESPACE, secret))?["data"].take();
            let decoded = files
                .iter()
                .map(|file| Ok(String::from_utf8(STANDARD.decode(data[file].as_str().context("no key")?)?)?));
            decoded.collect::<Result<Vec<_>>>()
        };
        for (file, text) in files.iter().zip(keys("envoy-gateway")?) {
            root.write(&format!("certs/{file}"), text)?;
        }
        let process = Process::start(&mut command(&["server", "--config-path=/config.yaml"]), root.path("log"))?;
        Ok(Self { process, _envoy: Envoy::with_bootstrap(bootstrap(bench, &keys("envoy")?))?, _root: root })
    }
}

fn hand_over(bench: &EnvoyBench, crds: &Path) -> Result<()> {
    let (cluster, api, class) = (&bench.cluster, &bench.cluster.api, Ref::new("GatewayClass", "", CLASS));
    for file in fs::read_dir(crds).with_context(|| format!("cannot read {}", crds.display()))? {
        cluster.install_crds(&documents(&fs::read_to_string(file?.path())?)?)?;
    }
    api.create(&Ref::new("Namespace", "", NAMESPACE).manifest(json!({})))?;
    api.force_delete(&class)?;
    api.create(&class.manifest(json!({"spec": {"controllerName": "gateway.envoyproxy.io/gatewayclass-controller"}})))?;
    api.patch(&bench.at("Gateway", "edge"), &json!({"spec": {"infrastructure": null}}))?;
    let clear = json!([{"op": "replace", "path": "/status/parents", "value": []}]);
    in_parallel(bench.routes, |number| api.patch_status(&bench.at("HTTPRoute", &format!("r{number}")), &clear))
}

/// `keys` are the CA, the certificate and the key.
fn bootstrap(bench: &EnvoyBench, keys: &[String]) -> Value {
    let [ca, certificate, key] = [0, 1, 2].map(|position| json!({"inline_string": keys[position]}));
    let tls = json!({"common_tls_context": {
        "tls_params": {"tls_maximum_protocol_version": "TLSv1_3"},
        "tls_certificates": [{"certificate_chain": certificate, "private_key": key}],
        "validation_context": {"trusted_ca": ca},
    }});
    let mut server = fixed::cluster("xds_cluster", ([127, 0, 0, 1], 18000).into());
    server["transport_socket"] =
        json!({"name": "tls", "typed_config": typed("transport_sockets.tls.v3.UpstreamTlsContext", tls)});
    let (options, http2) =
        ("upstreams.http.v3.HttpProtocolOptions", json!({"explicit_http_config": {"http2_protocol_options": {}}}));
    server["typed_extension_protocol_options"] = json!({format!("envoy.extensions.{options}"): typed(options, http2)});
    let ads = json!({"ads": {}, "resource_api_version": "V3", "initial_fetch_timeout": "0s"});
    let service = json!({"envoy_grpc": {"cluster_name": "xds_cluster"}});
    json!({
        "node": {"id": "envoy", "cluster": format!("{}/edge", bench.namespace)},
        "dynamic_resources": {
            "ads_config": {"api_type": "DELTA_GRPC", "grpc_services": [service], "set_node_on_first_message_only": true},
            "cds_config": ads,
            "lds_config": ads,
        },
        "static_resources": {"clusters": [server]},
    })
}
