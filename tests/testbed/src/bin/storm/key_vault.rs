//! Times Ingresses with Key Vault certificates, against clients that write each Ingress's three objects directly.

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use testbed::{Ref, Usage, eventually, until};

use crate::all_modules;
use crate::clients::in_parallel;
use crate::report::Report;

/// The two sides alternate in rounds, so that changes in the machine's load affect both alike.
const ROUNDS: usize = 4;
const SAMPLE: &str = "sample";

fn ingress(name: &str) -> Value {
    let path =
        json!({"path": "/", "pathType": "Prefix", "backend": {"service": {"name": name, "port": {"number": 80}}}});
    let host = format!("{name}.example.com");
    Ref::new("Ingress", "default", name).manifest(json!({
        "metadata": {"annotations": {"kubernetes.azure.com/tls-cert-keyvault-uri": format!("https://main.vault.azure.net/certificates/{name}")}},
        "spec": {
            "ingressClassName": "webapprouting.kubernetes.azure.com",
            "rules": [{"host": host, "http": {"paths": [path]}}], "tls": [{"hosts": [host], "secretName": format!("keyvault-{name}")}],
        },
    }))
}

pub fn measure(report: &mut Report, binary: &Path, small: bool) -> Result<()> {
    let count = if small { 20 } else { 2000 };
    eprintln!("• {count} Key Vault Ingresses");
    let (with_troupe, direct) = (all_modules::cluster(binary)?, all_modules::cluster(binary)?);
    let troupe = all_modules::troupe(binary, &with_troupe).lead()?;
    with_troupe.api.create(&ingress(SAMPLE))?;
    let mut samples = Vec::new();
    for kind in ["SecretProviderClass", "Deployment"] {
        let mut created =
            eventually(kind, || with_troupe.api.get(&Ref::new(kind, "default", &format!("keyvault-{SAMPLE}"))))?;
        let metadata =
            ["name", "namespace", "labels", "ownerReferences"].map(|part| (part, created["metadata"][part].take()));
        samples.push(json!({"apiVersion": created["apiVersion"], "kind": kind, "metadata": Value::from_iter(metadata), "spec": created["spec"]}).to_string());
    }
    troupe.wait_until_idle()?;

    let written = |labels| troupe.metric("troupe_writes_total", labels);
    let placeholders = || written(r#"kind="Deployment",verb="apply",result="ok""#);
    let (mut seconds, (writes, before, cpu)) =
        ([0.0; 2], (written("")?, placeholders()?, Usage::of(troupe.process.id())?.cpu));
    for round in 0..ROUNDS {
        let (name, began) = (|number| format!("app{}", round * count / ROUNDS + number), Instant::now());
        in_parallel(count / ROUNDS, |number| with_troupe.api.create(&ingress(&name(number))).map(drop))?;
        until("the placeholders", true, || Ok(placeholders()? >= before + ((round + 1) * count / ROUNDS) as f64))?;
        seconds[0] += began.elapsed().as_secs_f64();
        troupe.wait_until_idle()?;

        let began = Instant::now();
        in_parallel(count / ROUNDS, |number| {
            direct.api.create(&ingress(&name(number)))?;
            samples.iter().try_for_each(|sample| {
                direct.api.apply(&serde_json::from_str(&sample.replace(SAMPLE, &name(number)))?).map(drop)
            })
        })?;
        seconds[1] += began.elapsed().as_secs_f64();
    }
    anyhow::ensure!(with_troupe.api.list("Deployment", "default")?.len() == count + 1, "placeholders are missing");
    let usage = Usage::of(troupe.process.id())?;
    report
        .add(format!("Until {count} Key Vault Ingresses have converged"), seconds[0], "s")
        .against("direct", seconds[1])
        .at_most(1.3);
    report.add("Of that, troupe's CPU", (usage.cpu - cpu).as_secs_f64(), "s");
    report
        .add(format!("Peak memory, {count} Key Vault Ingresses"), usage.peak_bytes as f64 / f64::from(1 << 20), "MiB")
        .at_most(50.0);
    report.add("Writes per Key Vault Ingress", (written("")? - writes) / count as f64, "").at_most(2.0);
    Ok(())
}
