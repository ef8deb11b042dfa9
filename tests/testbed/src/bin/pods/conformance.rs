//! `cargo conformance`: Gateway API's own suite, from `tests/conformance`, against the chart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;
use serde_json::json;
use testbed::{Scratch, output, program};

use crate::images::Images;
use crate::target::Target;
use crate::{Options, REPOSITORY};

const MODULE: &str = "sigs.k8s.io/gateway-api";

#[derive(Args)]
pub struct Conformance {
    /// Run only the core of the HTTP profile
    #[arg(long)]
    core: bool,
    /// The engine of the chart's GatewayClass
    #[arg(long, default_value = "Envoy", value_parser = ["Envoy", "Traefik"])]
    engine: String,
    /// Where to write the suite's report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Flags for the suite itself, such as --usable-address=IP
    #[arg(last = true)]
    flags: Vec<String>,
}

fn go(arguments: &[&str]) -> Result<String> {
    let mut go = Command::new("go");
    output(go.current_dir(format!("{REPOSITORY}/tests/conformance")).env("CGO_ENABLED", "0").args(arguments))
}

/// Where Go keeps a module that it has downloaded.
fn folder(module: &str) -> Result<PathBuf> {
    Ok(go(&["list", "-m", "-f", "{{.Dir}}", module])?.trim().into())
}

/// Every image name in the suite's manifests.
fn image_names(suite: &Path) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    for file in std::fs::read_dir(suite.join("base"))?.chain(std::fs::read_dir(suite.join("tests"))?) {
        let path = file?.path();
        let text = if path.is_file() { std::fs::read_to_string(path)? } else { continue };
        names.extend(
            text.lines()
                .filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix("image: "))
                .map(String::from),
        );
    }
    Ok(names)
}

impl Conformance {
    pub fn run(self, options: Options) -> Result<()> {
        let scratch = Scratch::new()?;
        let [suite, echo] = ["suite", "echo"].map(|name| scratch.path(name));
        eprintln!("• Building the suite");
        go(&["test", "-c", "-o", &suite.display().to_string()])?;
        go(&["build", "-o", &echo.display().to_string(), &format!("{MODULE}/conformance/echo-basic")])?;

        eprintln!("• Building the images");
        let (mut images, required) =
            (Images::build(&scratch, &options.profile)?, image_names(&folder(&format!("{MODULE}/conformance"))?)?);
        for (name, program) in [("echo-basic", echo), ("coredns", program("coredns")?)] {
            let names: Vec<_> = required.iter().filter(|image| image.contains(&format!("/{name}:"))).cloned().collect();
            images.add(&names, &[(name, program)], &[&format!("/{name}")], 0)?;
        }

        eprintln!("• Preparing the cluster");
        let target = options.connect(&scratch)?;
        images.load(&target)?;
        if !target.has_gateway_api()? {
            // Only Envoy has the experimental features that the suite tests.
            let channel = if self.engine == "Envoy" && !self.core { "experimental" } else { "standard" };
            let crds = std::fs::read_dir(folder(MODULE)?.join("config/crd").join(channel))?;
            let files = crds.map(|file| Ok(format!("--filename={}", file?.path().display())));
            let mut arguments = files.collect::<Result<Vec<_>>>()?;
            arguments.retain(|file| !file.ends_with("/kustomization.yaml"));
            target.run("kubectl", &[vec!["apply".into(), "--server-side".into()], arguments].concat())?;
            target.run("kubectl", &["wait", "--for=condition=Established", "crd", "--all"])?;
        }
        // The local cluster has no load balancers, but the suite runs on its node and can reach cluster IPs.
        let kind = if target.is_local() { "ClusterIP" } else { "LoadBalancer" };
        let defaults = json!({"service": {"type": kind}, "resources": {"requests": {"cpu": "10m"}}, "drainSeconds": 2});
        let values =
            json!({"gatewayClass": {"engine": self.engine}, "settings": {"gateway": {"proxyDefaults": defaults}}});
        target.install(&scratch, &[images.values(), values])?;

        let status = target.command(&suite).args(self.flags(&target)?).status().context("cannot run the suite")?;
        ensure!(status.success(), "the suite has failed; troupe's logs end with:\n{}", target.report());
        println!("✓ every test of the features that troupe claims has passed");
        Ok(())
    }

    /// The suite's flags. Without `--supported-features`, it reads the features from the GatewayClass's status.
    fn flags(self, target: &Target) -> Result<Vec<String>> {
        let mut flags = vec!["-test.v", "-test.timeout=90m", "--gateway-class=troupe"];
        flags.extend(["--organization=troupe", "--project=troupe", "--url=unpublished", "--contact=none"]);
        flags.push(concat!("--version=v", env!("CARGO_PKG_VERSION")));
        flags.extend(match self.core {
            true => {
                &["--conformance-profiles=GATEWAY-HTTP", "--supported-features=Gateway,HTTPRoute,ReferenceGrant"][..]
            }
            false => &["--conformance-profiles=GATEWAY-HTTP,GATEWAY-GRPC,GATEWAY-TLS,GATEWAY-TCP,GATEWAY-UDP"],
        });
        if target.is_local() {
            // One address is inside the Service range, and one is outside. The cluster is thrown away, so clean-up is
            // skipped.
            flags.extend([
                "--usable-address=10.96.0.80",
                "--unusable-address=192.0.2.80",
                "--cleanup-base-resources=false",
            ]);
        } else if !self.flags.iter().any(|flag| flag.contains("-usable-address")) {
            flags.push("--skip-tests=GatewayStaticAddresses");
        }
        let report =
            self.report.map(std::path::absolute).transpose()?.map(|path| format!("--report-output={}", path.display()));
        Ok(flags.into_iter().map(String::from).chain(report).chain(self.flags).collect())
    }
}
