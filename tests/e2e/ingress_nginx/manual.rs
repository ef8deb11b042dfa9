//! Runs the commands in `docs/guides/ingress-nginx.md`. With no kubelet, the test starts troupe and its Envoy as processes.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use testbed::{Authority, Backend, Cluster, Page, Pod, Proxy, Ref, Scratch, Troupe, output, shell, until};

use super::env::{config_map, controller, endpoint, ingress};
use crate::{binary, exclusive_cluster, launch, merged};

pub const PAGE: Page = Page(include_str!("../../../docs/guides/ingress-nginx.md"));
const NAMESPACE: &str = "troupe-system";

/// No pod has a log here.
const PRELUDE: &str = r#"
kubectl() {
  case $1 in
    logs) echo '10.0.0.1 - - [x] "GET /cart HTTP/1.1" 200 1 "-" "curl" 1 0.1 [shop-web-80] [] 10.1.1.1:80' ;;
    delete) command kubectl "$@" --wait=false ;;
    *) command kubectl "$@" ;;
  esac
}
"#;

struct Reader<'a> {
    cluster: &'a Cluster,
    scratch: Scratch,
    /// It stands for both proxies.
    address: String,
    troupe: Option<Troupe>,
}

impl Reader<'_> {
    /// Runs the commands under a heading, and returns what they print.
    fn follow(&mut self, heading: &str) -> Result<String> {
        let script = PAGE.section(heading)?.commands().join("\n");
        let mut shell = shell(self.cluster, binary(), &self.scratch.path(""))?;
        shell.envs([("OLD", &*self.address), ("NEW", &self.address), ("TROUPE_RATE", "500")]);
        let printed = output(shell.arg([PRELUDE, &script].concat()))?;
        if script.contains("helm ") {
            self.restart_troupe()?;
        }
        Ok(printed)
    }

    fn restart_troupe(&mut self) -> Result<()> {
        let api = &self.cluster.api;
        let config = api.get(&Ref::new("ConfigMap", NAMESPACE, "troupe"))?["data"]["config.yaml"].take();
        let config = self.scratch.write("config.yaml", config.as_str().unwrap_or_default())?.display().to_string();
        self.troupe.take().map(|mut troupe| troupe.stop()).transpose()?;
        let pod = launch(self.cluster).token(&api.token(NAMESPACE, "troupe", None)?);
        let pod = pod.env("TROUPE_CONFIG", &config).env("TROUPE_NAMESPACE", NAMESPACE).env("TROUPE_MODULES", "gateway");
        self.troupe = Some(pod.lead()?);
        Ok(())
    }
}

#[test]
fn the_pages_commands_move_a_host_back_and_forth_and_convert_it() -> Result<()> {
    let (cluster, backend) = (exclusive_cluster()?, Backend::web("web", None)?);
    let (api, web) = (&cluster.api, Ref::new("Ingress", "shop", "web"));
    let tls = json!({"spec": {"tls": [{"hosts": ["shop.example.com"], "secretName": "shop"}]}});
    let objects = [
        Ref::new("Namespace", "", "ingress-nginx").manifest(json!({})),
        Ref::new("Namespace", "", "shop").manifest(json!({})),
        controller("ingress-nginx-controller", "v1.15.1", &[]),
        config_map(json!({"hsts-max-age": "600"})),
        Backend::service("shop", "web"),
        endpoint("shop", "web", 0, backend.port),
        Authority::new("public")?.issue("shop", &["shop.example.com"])?.secret("shop", "shop"),
        merged(ingress("shop/web", "shop.example.com", &[("/", "web")], json!({})), tls),
    ];
    objects.iter().try_for_each(|object| api.apply(object).map(drop))?;
    // The chart leaves a class alone that is not its own.
    api.force_delete(&Ref::new("GatewayClass", "", testbed::CLASS))?;
    let mut reader = Reader { cluster: &cluster, scratch: Scratch::new()?, address: String::new(), troupe: None };
    // The stand-in for the kubelet has no load balancer, and names pods by their addresses on loopback.
    let gateway = json!({"externalNames": ["*.1"], "proxyDefaults": {"service": {"type": "ClusterIP"}}});
    reader
        .scratch
        .write("values.yaml", json!({"modules": {"guard": false}, "settings": {"gateway": gateway}}).to_string())?;
    std::os::unix::fs::symlink(Path::new(env!("CARGO_MANIFEST_DIR")).join("deploy"), reader.scratch.path("deploy"))?;

    assert!(reader.follow("1.")?.contains("the same        shop.example.com"));
    reader.follow("2.")?;
    until("the proxy's ports", true, || {
        Ok(api.get(&Ref::new("Deployment", NAMESPACE, "nginx-proxy"))?.to_string().contains("tcp-443"))
    })
    .with_context(|| reader.troupe.iter().map(|it| it.process.log_tail()).collect::<String>())?;
    let pod = Pod::start(api, NAMESPACE, "nginx-proxy")?.wait_until_ready()?;
    let [http, https] = [pod.port("tcp-80")?, pod.port("tcp-443")?];
    reader.address = format!("{http},{}", https.port());
    let proxy = Proxy::managed(Some(pod));
    let served = || {
        let reply = proxy.send(&format!("https://shop.example.com:{}/", https.port()).into())?;
        let is_by_nginx = reply.received.as_ref().is_some_and(|it| it.headers.contains_key("x-scheme"));
        Ok(format!(
            "{} {:?} {:?} {is_by_nginx}",
            reply.answer(),
            reply.certificate,
            reply.headers.get("strict-transport-security")
        ))
    };
    let expected = r#"web Some("shop") Some("max-age=600; includeSubDomains")"#;
    until("the Ingress", format!("{expected} true"), served)?;
    assert_eq!(reader.follow("3.")?.matches("Both proxies answer all").count(), 2);

    let has_address = || Ok(api.get(&web)?["status"]["loadBalancer"]["ingress"].is_array());
    assert!(!has_address()?);
    reader.follow("4.")?;
    until("the status", true, has_address)?;
    reader.follow("5.")?;
    assert_eq!(api.get(&Ref::of(&objects[2]))?["spec"]["replicas"], Value::from(1));

    reader.follow("6.")?;
    // No garbage collector lets an orphaning deletion finish.
    api.force_delete(&web)?;
    until("the route", format!("{expected} false"), served)
}
