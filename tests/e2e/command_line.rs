//! A mistake on the command line gives one line that names the cause.

use std::process::Command;

use anyhow::Result;
use serde_json::json;
use testbed::{Ref, Scratch, documents};

use crate::{binary, launch, shared_cluster};

/// Runs troupe, and returns its exit code and standard error.
fn fail(arguments: &[&str], environment: &[(&str, &str)]) -> Result<(Option<i32>, String)> {
    let mut command = Command::new(binary());
    command.args(arguments).env_clear().envs([
        ("TROUPE_PROBE_ADDR", "0"),
        ("TROUPE_METRICS_ADDR", "0"),
        ("TROUPE_WEBHOOK_ADDR", "0"),
        ("HOME", "/nonexistent"),
    ]);
    let output = command.envs(environment.iter().copied()).output()?;
    Ok((output.status.code(), String::from_utf8(output.stderr)?))
}

#[track_caller]
fn assert_one_line(text: &str, cause: &str) {
    assert!(
        text.starts_with("error: ") && text.lines().count() == 1 && text.contains(cause),
        "expected {cause:?} in {text:?}"
    );
}

#[test]
fn a_bad_flag_or_variable_gives_one_line() -> Result<()> {
    for (argument, code, cause) in [
        ("--lease-duraton=5s", 2, "'--lease-duration'"),
        ("--lease-duration=soon", 2, "invalid value 'soon' for '--lease-duration"),
        ("--modules=gateway,mesh", 2, "invalid value 'mesh'"),
        ("--probe-addr=8081", 2, "HOST:PORT"),
        ("--namespace=Not_One", 2, "a Kubernetes name"),
        ("--renew-deadline=20s", 1, "the renew deadline (20s) must be shorter than the lease duration (15s)"),
        ("--webhook-url=http://edge", 2, "expected https://"),
        ("--controller-name=edge", 2, "DOMAIN/PATH"),
        ("--config=/nonexistent", 1, "cannot use the settings in /nonexistent: No such file"),
        ("--config=/dev/zero", 1, "larger than 1 MiB"),
        ("--retry-period=0s", 1, "longer than zero"),
        ("--lease-duration=900000000000y", 2, "--lease-duration"),
    ] {
        let (exit, stderr) = fail(&["run", argument], &[])?;
        assert_one_line(&stderr, cause);
        assert_eq!(exit, Some(code), "{argument}");
    }
    let tracing = [("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1"), ("OTEL_EXPORTER_OTLP_CERTIFICATE", "/no/ca")];
    assert_one_line(&fail(&["run"], &tracing)?.1, "cannot read /no/ca");

    let taken = std::net::TcpListener::bind("127.0.0.1:0")?;
    assert_one_line(
        &fail(&["run", &format!("--metrics-addr={}", taken.local_addr()?)], &[])?.1,
        "cannot serve metrics on",
    );
    Ok(())
}

#[test]
fn a_bad_kubeconfig_gives_one_line_and_quotes_no_credential() -> Result<()> {
    assert_one_line(&fail(&["run"], &[])?.1, "found no kubeconfig");
    assert_one_line(&fail(&["run", "--kubeconfig=/nonexistent"], &[])?.1, "/nonexistent: No such file");
    assert_one_line(&fail(&["run"], &[("KUBECONFIG", "/nonexistent")])?.1, "/nonexistent: No such file");

    let scratch = Scratch::new()?;
    for (contents, cause) in
        [("users:\n- user: {token: hunter2\n  oops: [", "line"), ("current-context: gone", "context: gone")]
    {
        let (exit, stderr) =
            fail(&["run", &format!("--kubeconfig={}", scratch.write("config", contents)?.display())], &[])?;
        assert_one_line(&stderr, cause);
        assert!(exit == Some(1) && !stderr.contains("hunter2"), "{stderr}");
    }
    Ok(())
}

#[test]
fn a_missing_permission_gives_one_line() -> Result<()> {
    let cluster = shared_cluster()?;
    let last_line = |launch: testbed::Launch<'_>| -> Result<String> {
        let mut troupe = launch.args(&["--log-level=warn"]).spawn()?;
        assert_eq!(troupe.process.wait()?.code(), Some(1));
        Ok(troupe.process.log())
    };

    assert_one_line(&last_line(launch(cluster).user("nobody"))?, r#"User "nobody" cannot list resource"#);
    assert_one_line(&last_line(launch(cluster).user("unrelated"))?, "cannot connect to the cluster: Unauthorized");
    assert_one_line(
        &last_line(launch(cluster).args(&["--namespace=kube-public"]))?,
        "Lease kube-public/troupe: leases.coordination.k8s.io",
    );
    Ok(())
}

#[test]
fn the_printed_crd_refuses_a_data_plane_that_names_no_proxy() -> Result<()> {
    let printed = Command::new(binary()).arg("crds").output()?;
    let crds = documents(std::str::from_utf8(&printed.stdout)?)?;
    let troupe_crds =
        crds.iter().filter(|crd| crd["spec"]["group"] != "apisix.apache.org").map(|crd| &crd["metadata"]["name"]);
    assert_eq!(
        troupe_crds.collect::<Vec<_>>(),
        ["dataplanes.troupe.dev", "routepolicies.troupe.dev", "operatorconfigs.troupe.dev", "explanations.troupe.dev"]
    );

    let empty =
        Ref::new("DataPlane", "default", "empty").manifest(json!({"spec": {"engine": "Traefik", "external": {}}}));
    let refusal = shared_cluster()?.api.apply(&empty).err().map(|error| error.to_string()).unwrap_or_default();
    assert!(refusal.contains("set either endpoints or service"), "{refusal}");
    Ok(())
}

#[test]
fn bash_completes_commands_and_flags() -> Result<()> {
    let script = r#"source <("$0" completions bash); COMP_WORDS=(troupe render --str); COMP_CWORD=2; _troupe troupe --str render; echo "${COMPREPLY[@]}""#;
    assert_eq!(testbed::output(Command::new("bash").args(["-c", script]).arg(binary()))?.trim(), "--strict");
    Ok(())
}
