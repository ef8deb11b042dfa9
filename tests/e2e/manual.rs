//! Holds the manual to the product: its links lead somewhere, and its examples work as it says.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::json;
use testbed::Protocol::{Http, Https};
use testbed::{Engine, Page, Proxy, Ref, SETTINGS, Scratch, chart, documents, output, shell};

use crate::traffic::TrafficEnv;
use crate::{binary, exclusive_cluster, launch};

const README: Page = Page(include_str!("../../README.md"));
const TEAMS: Page = Page(include_str!("../../docs/guides/teams.md"));
const PRODUCTION: Page = Page(include_str!("../../docs/guides/production.md"));

fn pages() -> Result<Vec<(PathBuf, Page)>> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut paths = vec![root.join("README.md"), root.join("CHANGELOG.md")];
    for folder in ["guides", "modules", "reference", "contributing"] {
        for file in std::fs::read_dir(root.join("docs").join(folder))? {
            paths.extend(Some(file?.path()).filter(|path| path.extension() == Some("md".as_ref())));
        }
    }
    paths.into_iter().map(|path| Ok((path.clone(), Page(std::fs::read_to_string(path)?.leak())))).collect()
}

/// The anchors that GitHub gives to a page's headings.
fn anchors(text: &str) -> BTreeSet<String> {
    let headings = text.lines().filter(|line| line.starts_with('#')).map(|line| line.trim_start_matches(['#', ' ']));
    let is_dropped = |c: char| !c.is_alphanumeric() && !"-_".contains(c);
    headings.map(|heading| heading.to_lowercase().replace(' ', "-").replace(is_dropped, "")).collect()
}

#[test]
fn every_link_leads_somewhere_and_the_readme_lists_every_page() -> Result<()> {
    let mut broken = Vec::new();
    for (path, Page(text)) in pages()? {
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            if !target.exists() || !anchor.is_empty() && !anchors(&std::fs::read_to_string(target)?).contains(anchor) {
                broken.push(format!("{} links to {link}", path.display()));
            }
        }
        let name = path.strip_prefix(env!("CARGO_MANIFEST_DIR"))?.display().to_string();
        broken.extend((name != "README.md" && !README.0.contains(&format!("]({name})"))).then_some(name));
    }
    assert_eq!(broken, [""; 0]);
    Ok(())
}

#[test]
fn no_manifest_of_the_manual_is_refused() -> Result<()> {
    let (scratch, mut checked) = (Scratch::new()?, 0);
    for (path, page) in pages()? {
        for yaml in page.fenced("yaml").into_iter().filter(|yaml| yaml.contains("apiVersion:")) {
            let mut render = Command::new(binary());
            render.env_clear().args(["render", "--modules=gateway,cloud-sql,app-routing", "-f"]);
            let ended = render.arg(scratch.write("example.yaml", yaml)?).output()?;
            let findings = String::from_utf8(ended.stderr)?;
            // An example may lean on an object that the text only names.
            let is_refused =
                findings.lines().any(|line| line.contains("refused:") && !line.ends_with("does not exist"));
            assert!(matches!(ended.status.code(), Some(0 | 3)) && !is_refused, "{}: {findings}", path.display());
            checked += 1;
        }
    }
    assert!(checked > 20, "only {checked} were found");
    Ok(())
}

#[test]
#[ignore = "needs curl"]
fn the_readmes_commands_print_what_it_shows() -> Result<()> {
    let (cluster, home) = (exclusive_cluster()?, Scratch::new()?);
    let _troupe = launch(&cluster).lead()?;
    let env = TrafficEnv::in_cluster(&cluster, Proxy::start_engine(Engine::Envoy, &[(80, Http)])?)?;
    env.gateway_class()?;
    env.services(&["shop"])?;
    let yaml = README.fenced("yaml")[0].replace("ClassName: troupe", &format!("ClassName: {}", env.namespace));
    home.write("shop.yaml", yaml)?;
    let run = |script: &str| {
        let mut shell = shell(&cluster, binary(), &home.path(""))?;
        shell.env("ADDRESS", env.proxy.address(80)?.to_string()).env("TROUPE_CONFIG", SETTINGS);
        let prelude = format!(
            r#"set +e; kubectl() {{ command kubectl -n {0} "$@"; }}; export TROUPE_DEFAULT_NAMESPACE={0}"#,
            env.namespace
        );
        anyhow::Ok(output(shell.arg(format!("{prelude}\n{script}\ntrue")))?.replace(&env.namespace, "default"))
    };
    let (commands, shown) = (README.commands(), README.fenced("text"));
    run(commands[0])?;
    env.wait_for_policy("shop", "True Accepted")?;
    assert_eq!(run(commands[1])?, shown[0]);
    let printed = run(commands[2])?;
    assert!(printed.starts_with(shown[1]), "{printed}");
    Ok(())
}

#[test]
fn each_team_has_its_own_hostnames_on_one_gateway() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    let (shop, blog) = (env.neighbour()?, env.neighbour()?);
    env.gateway_class()?;
    env.certificate("wildcard", "any", &["*.example.com"])?;
    shop.services(&["shop"])?;
    blog.services(&["blog"])?;
    let yaml = TEAMS.fenced("yaml")[..2].join("---\n").replace("ClassName: troupe", "ClassName: platform");
    let yaml = yaml.replace("platform", &env.namespace).replace("team-shop", &shop.namespace);
    let mut objects = documents(&yaml.replace("team-blog", &blog.namespace))?;
    objects.iter().try_for_each(|object| env.api.apply(object).map(drop))?;
    env.expect_responses(&[("https://shop.example.com/", "shop")])?;

    // The other team copies the route, and then gives it its own hostname.
    let mut route = objects.pop().context("no route")?;
    route["spec"]["rules"] = json!([{"backendRefs": [{"name": "blog", "port": 80}]}]);
    env.api.apply(&Ref::new("HTTPRoute", &blog.namespace, "copy").manifest(route.clone()))?;
    testbed::until_mentions("the copy", "\"False\"", || Ok(blog.status("HTTPRoute", "copy")?.to_string()))?;
    route["spec"]["hostnames"] = json!(["blog.example.com"]);
    env.api.apply(&Ref::new("HTTPRoute", &blog.namespace, "own").manifest(route))?;
    env.expect_responses(&[("https://blog.example.com/", "blog"), ("https://shop.example.com/", "shop")])
}

#[test]
fn the_checklists_values_are_accepted_by_the_chart_and_by_troupe() -> Result<()> {
    let (scratch, values) = (Scratch::new()?, PRODUCTION.fenced("yaml")[0]);
    let file = scratch.write("values.yaml", values)?.display().to_string();
    let rendered = chart::render("troupe", "troupe-system", &["--values", &file])?;
    assert!(rendered.contains("kind: PrometheusRule") && !rendered.contains("kind: ApisixRoute"));

    let settings = json!({"spec": documents(values)?[0]["settings"]});
    let config = Ref::new("OperatorConfig", "troupe-system", "troupe").manifest(settings).to_string();
    let mut render = Command::new(binary());
    render.env_clear().args(["render", "-f", concat!(env!("CARGO_MANIFEST_DIR"), "/deploy/examples/managed.yaml")]);
    let printed = output(render.arg("--config").arg(scratch.write("config.yaml", config)?))?;
    assert!(printed.contains("externalTrafficPolicy: Local"), "{printed}");
    Ok(())
}
