//! `cargo pods first-hour`: follows `docs/guides/first-hour.md` in real pods, with certificates from ACME.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Block, Page, Ref, Scratch, condition, output, until, without_failure};

use crate::images::{Images, TROUPE};
use crate::target::Target;
use crate::{Options, REPOSITORY, acme};

const PAGE: Page = Page(include_str!("../../../../../docs/guides/first-hour.md"));
/// The page's hostnames, each with the Service that its DNS record would lead to. The cluster's DNS stands for the public one.
const HOSTS: [(&str, [&str; 2]); 2] =
    [("hello.example.com", ["edge-proxy", "hello"]), ("blog.example.com", ["troupe-ingress", "troupe-system"])];
/// The commands that need the internet, or that have been run in another way.
const SKIPPED: [&str; 3] = ["https://github.com/", "deploy/build-image", "buildah push"];

struct Reader<'a> {
    target: &'a Target,
    scratch: &'a Scratch,
}

fn in_cluster([name, namespace]: [&str; 2]) -> String {
    format!("{name}.{namespace}.svc.cluster.local")
}

fn adapted(text: &str) -> String {
    let text = text.replace("server: https://acme-v02.api.letsencrypt.org/directory", acme::SERVER);
    HOSTS.iter().fold(text, |text, (host, service)| text.replace(host, &in_cluster(*service)))
}

pub fn run(options: Options) -> Result<()> {
    let scratch = Scratch::new()?;
    eprintln!("• Building the images");
    let mut images = Images::build(&scratch, &options.profile)?;
    images.export(&format!("{TROUPE}:{}", images.tag), concat!("example/troupe:", env!("CARGO_PKG_VERSION")))?;
    images.add(&["traefik/whoami:v1.11".into()], &[("pods", std::env::current_exe()?)], &["/pods", "whoami"], 0)?;
    images.add_defaults()?;
    acme::add_image(&mut images)?;

    eprintln!("• Preparing the cluster");
    let target = options.connect(&scratch)?;
    images.load(&target)?;
    target.add_gateway_api()?;
    acme::install(&target, &images.name("acme"))?;
    scratch.write("pebble.pem", acme::root(&target.api)?)?;
    std::fs::create_dir(scratch.path("checkout"))?;
    std::os::unix::fs::symlink(format!("{REPOSITORY}/deploy"), scratch.path("checkout/deploy"))?;

    let reader = Reader { target: &target, scratch: &scratch };
    let follow = || {
        for heading in PAGE.headings().filter(|heading| heading.starts_with(char::is_numeric)) {
            reader.follow(PAGE.section(heading)?).with_context(|| format!("cannot follow {heading}"))?;
            println!("✓ {heading}");
        }
        reader.renew_behind_policies()?;
        println!("✓ both certificates are issued again behind a redirect and a RoutePolicy with exceptPaths");
        Ok(())
    };
    without_failure(|| reader.give_addresses(), follow).inspect_err(|_| eprintln!("{}", target.report()))
}

impl Reader<'_> {
    /// Stands in for a load balancer, whose address is the cluster IP.
    fn give_addresses(&self) -> Result<()> {
        let waits = |it: &&Value| it["spec"]["type"] == "LoadBalancer" && it["status"]["loadBalancer"] == json!({});
        self.target.api.list("Service", "")?.iter().filter(waits).try_for_each(|service| {
            let value = json!([{"ip": service["spec"]["clusterIP"], "ipMode": "Proxy"}]);
            let patch = json!([{"op": "add", "path": "/status/loadBalancer/ingress", "value": value}]);
            let [namespace, name] =
                ["namespace", "name"].map(|it| service["metadata"][it].as_str().unwrap_or_default());
            self.target.api.patch_status(&Ref::new("Service", namespace, name), &patch)
        })
    }

    /// Saves each file under the name in its first line, and runs each block of commands once, as a reader would.
    fn follow(&self, section: Page) -> Result<()> {
        let mut blocks = section.blocks().into_iter().peekable();
        while let Some(block) = blocks.next() {
            match (block, blocks.peek()) {
                (Block::Commands(script), Some(Block::Fenced { language: "text", text })) => {
                    self.check(script, text)?
                }
                (Block::Commands(script), _) => _ = self.run(script, "-e")?,
                (Block::Fenced { language: "yaml", text }, _) => {
                    let name = text.lines().next().and_then(|line| line.strip_prefix("# ")).context("no file name")?;
                    self.scratch.write(&format!("checkout/{name}"), adapted(text))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Fails unless the script prints every line that is `shown`, up to a `…`.
    fn check(&self, script: &str, shown: &str) -> Result<()> {
        let words = |text: &str| Vec::from_iter(text.split_whitespace()).join(" ");
        let printed = self.run(&format!("exec 2>&1\n{script}"), "+e")?;
        let mut lines = shown.lines().map(|line| words(&adapted(line.split('…').next().unwrap_or(line))));
        ensure!(lines.all(|line| words(&printed).contains(&line)), "{script} printed:\n{printed}");
        Ok(())
    }

    fn expect(&self, script: &str, shown: &str) -> Result<()> {
        testbed::eventually("the output", || self.check(script, shown))
    }

    /// Variables last from one block to the next, as in one terminal.
    fn run(&self, script: &str, errexit: &str) -> Result<String> {
        let mut curlrc = format!("cacert {}\n", self.scratch.path("pebble.pem").display());
        for (_, service @ [name, namespace]) in HOSTS {
            let address = self.target.api.get(&Ref::new("Service", namespace, name)).unwrap_or_default();
            let address = address["spec"]["clusterIP"].as_str();
            curlrc.extend(
                address
                    .iter()
                    .flat_map(|ip| [80, 443].map(|port| format!("resolve {}:{port}:{ip}\n", in_cluster(service)))),
            );
        }
        self.scratch.write(".curlrc", curlrc)?;
        let lines = script.lines().filter(|line| !SKIPPED.iter().any(|skipped| line.contains(skipped)));
        let script = adapted(&Vec::from_iter(lines).join("\n"));
        let script = format!(
            "cd \"$1/checkout\"; PATH=$1:$PATH; export CURL_HOME=$1; unset CURL_CA_BUNDLE; touch ../variables; . ../variables\n\
             set -a {errexit}\n{script}\nexport -p >../variables"
        );
        output(self.target.command("bash".as_ref()).args(["-c", &script, "bash"]).arg(self.scratch.path("")))
    }

    /// Puts a password on everything but the path of challenges, and has both certificates issued again.
    fn renew_behind_policies(&self) -> Result<()> {
        let api = &self.target.api;
        // The solver's path is then one of the Ingress's own, which its redirect and its policy cover.
        let in_place = json!({"metadata": {"annotations": {"acme.cert-manager.io/http01-edit-in-place": "true"}}});
        api.patch(&Ref::new("Ingress", "hello", "blog"), &in_place)?;
        api.delete(&Ref::new("RoutePolicy", "hello", "password"))?;
        for (host, group, kind, name) in [
            ("hello", "gateway.networking.k8s.io", "Gateway", "edge"),
            ("blog", "networking.k8s.io", "Ingress", "blog"),
        ] {
            let (policy, secret) = (Ref::new("RoutePolicy", "hello", name), format!("{host}-tls"));
            api.apply(&policy.manifest(json!({"spec": {
                "targetRefs": [{"group": group, "kind": kind, "name": name}],
                "basicAuth": {"secretRef": {"name": "users"}},
                "exceptPaths": ["/.well-known/acme-challenge/"],
            }})))?;
            until("the policy", "True Accepted", || {
                Ok(condition(&api.get(&policy)?["status"]["ancestors"][0], "Accepted"))
            })?;
            let certificate = || anyhow::Ok(api.get(&Ref::new("Secret", "hello", &secret))?["data"]["tls.crt"].take());
            let before = certificate()?;
            self.run(&format!("kubectl delete -n hello certificate/{secret} secret/{secret}"), "-e")?;
            until("a new certificate", true, || certificate().map(|now: Value| now != before))?;
            self.expect(&format!("curl -si https://{host}.example.com/"), "HTTP/2 401")?;
            self.expect(&format!("curl -s -u ann:sesame https://{host}.example.com/"), "Hostname: hello-")?;
        }
        self.expect("kubectl get certificate blog-tls -n hello -o yaml", "http01-override-ingress-name: blog")
    }
}
