//! `troupe status`: the Gateways, and every object that has a problem, on one screen. It reads what the objects say, and
//! needs the leader only to tell whether an Ingress's warning still holds. So it works while troupe is down too.

mod cluster;
mod ingresses;
mod problems;

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::Value as Json;
use troupe_actors::Key;

use super::args::Status;
use super::client::Client;
use super::object::{items, key_of, text};
use super::output::print;
use crate::util::{counted, printable};
use cluster::{Cluster, condition, is_of_kind, referent, replicas};

/// How many Gateways, and how many problems, fit on a screen.
const MAX_ROWS: usize = 15;

pub fn run(arguments: &Status) -> Result<()> {
    let read = async { Cluster::read(&Client::new(arguments.kubeconfig.clone()).await?).await };
    let cluster = crate::util::tokio::new()?.block_on(read)?;
    print(screen(&cluster, if arguments.all { usize::MAX } else { MAX_ROWS }).as_bytes())
}

fn screen(cluster: &Cluster, limit: usize) -> String {
    let (mut gateways, problems) = (gateway_rows(cluster), problems::of(cluster));
    gateways.sort_by_key(|row| row[4] == "True");
    gateways.extend(cluster.deployments.iter().filter_map(|deployment| ingress_row(cluster, deployment)));

    let heading = ["GATEWAY", "CLASS", "ADDRESS", "PROXIES", "PROGRAMMED", "ROUTES"].map(String::from);
    let rows = Vec::from_iter([&heading].into_iter().chain(gateways.iter().take(limit)));
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0) + 2;
    let padded = |row: &&[String; 6]| {
        String::from_iter(row.iter().enumerate().map(|(at, cell)| format!("{cell:0$}", width(at))))
    };
    let more = |count: usize| (count > limit).then(|| format!("and {} more, which --all shows", count - limit));
    let mut lines =
        if gateways.is_empty() { vec!["There is no Gateway.".into()] } else { Vec::from_iter(rows.iter().map(padded)) };
    lines.extend(more(gateways.len()).into_iter().chain([String::new()]));
    lines.push(match problems.len() {
        0 => "No object has a problem.".into(),
        count => {
            format!("{}, the worst first. `troupe explain KIND/NAMESPACE/NAME` says more.", counted(count, "problem"))
        }
    });
    lines.extend(
        problems.iter().take(limit).map(|it| format!("  {}: {}", it.object, it.text)).chain(more(problems.len())),
    );
    lines.iter().map(|line| printable(line.trim_end()) + "\n").collect()
}

fn pods(deployment: &Json) -> String {
    let [ready, wanted] = replicas(deployment);
    format!("{ready}/{wanted}")
}

fn gateway_rows(cluster: &Cluster) -> Vec<[String; 6]> {
    let mut routes = BTreeMap::<Key, Vec<&Json>>::new();
    for route in &cluster.routes {
        let accepted = items(&route["status"]["parents"]).iter().filter(|it| condition(it, "Accepted") == Some("True"));
        for parent in accepted.map(|it| &it["parentRef"]).filter(|parent| is_of_kind(parent, "Gateway")) {
            let attached = routes.entry(referent(route, parent)).or_default();
            // A route can name several listeners of one Gateway.
            attached.extend((attached.last() != Some(&&route["metadata"]["uid"])).then_some(&route["metadata"]["uid"]));
        }
    }
    let row = |gateway: &Json| {
        let (key, status) = (key_of(gateway), &gateway["status"]);
        let is_owned = |proxy: &&Json| {
            items(&proxy["metadata"]["ownerReferences"]).iter().any(|it| it["uid"] == gateway["metadata"]["uid"])
        };
        [
            key.to_string(),
            text(&gateway["spec"]["gatewayClassName"]).into(),
            status["addresses"][0]["value"].as_str().unwrap_or("none").into(),
            cluster.deployments.iter().find(is_owned).map_or("-".into(), pods),
            condition(status, "Programmed").unwrap_or("Unknown").into(),
            routes.get(&key).map_or(0, Vec::len).to_string(),
        ]
    };
    cluster.gateways.iter().filter(|object| object["kind"] == "Gateway").map(row).collect()
}

/// A proxy for Ingresses has no Gateway, so its Deployment stands for one.
fn ingress_row(cluster: &Cluster, deployment: &Json) -> Option<[String; 6]> {
    deployment["metadata"]["labels"].get("troupe.dev/ingress-proxy")?;
    let service = cluster.services.iter().find(|service| key_of(service) == key_of(deployment));
    let entry = service.map_or(&Json::Null, |service| &service["status"]["loadBalancer"]["ingress"][0]);
    let address = entry["ip"].as_str().or(entry["hostname"].as_str()).unwrap_or("-");
    Some([&key_of(deployment).to_string(), "(Ingresses)", address, &pods(deployment), "-", "-"].map(String::from))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::util::json::merged;

    fn object(kind: &str, name: &str, body: Json) -> Json {
        merged(json!({"kind": kind, "metadata": {"namespace": "a", "name": name, "uid": name}}), body)
    }

    fn conditions(all: &[[&str; 2]]) -> Json {
        let each =
            all.iter().map(|[kind, status]| json!({"type": kind, "status": status, "reason": "R", "message": kind}));
        json!({"conditions": Json::from_iter(each)})
    }

    #[test]
    fn problems_that_no_condition_reports_are_found_and_the_worst_comes_first() {
        let gateway = |name, class, status| {
            object("Gateway", name, json!({"spec": {"gatewayClassName": class}, "status": status}))
        };
        let behind = conditions(&[["Accepted", "True"], ["Programmed", "True"], ["troupe.dev/ImageBehind", "True"]]);
        let parent = merged(json!({"parentRef": {"name": "edge"}}), conditions(&[["Accepted", "True"]]));
        let route = |name, gateway, backend: Json| {
            let spec = json!({"parentRefs": [{"name": gateway}], "rules": [{"backendRefs": [backend]}]});
            object("HTTPRoute", name, json!({"spec": spec, "status": {"parents": [parent, parent]}}))
        };
        let deployment = |name, labels: Json| {
            object("Deployment", name, json!({"metadata": {"labels": labels}, "spec": {"replicas": 2}}))
        };
        let cluster = Cluster {
            gateways: vec![
                json!({"kind": "GatewayClass", "metadata": {"name": "troupe"}}),
                gateway("edge", "troupe", behind),
                gateway("new", "troupe", conditions(&[["Accepted", "Unknown"]])),
                gateway("typo", "trope", json!({})),
            ],
            routes: vec![
                route("idle", "edge", json!({"name": "app"})),
                route("drained", "edge", json!({"name": "app", "weight": 0})),
                object("HTTPRoute", "lost", json!({"spec": {"parentRefs": [{"name": "egde"}]}})),
                object("Ingress", "blog", json!({})),
                object("Ingress", "web", json!({"spec": {"defaultBackend": {"service": {"name": "app"}}}})),
            ],
            policies: Vec::new(),
            deployments: vec![
                deployment("troupe", json!({"app.kubernetes.io/name": "troupe"})),
                deployment("troupe-ingress", json!({"troupe.dev/ingress-proxy": "troupe"})),
            ],
            slices: vec![object(
                "EndpointSlice",
                "x",
                json!({"metadata": {"labels": {"kubernetes.io/service-name": "app"}}}),
            )],
            services: vec![object(
                "Service",
                "troupe-ingress",
                json!({"status": {"loadBalancer": {"ingress": [{"ip": "::1"}]}}}),
            )],
            ingress_problems: [(Key::new("a", "blog"), "No certificate".into())].into(),
        };
        let expected = "\
GATEWAY           CLASS        ADDRESS  PROXIES  PROGRAMMED  ROUTES
a/new             troupe       none     -        Unknown     0
a/typo            trope        none     -        Unknown     0
a/edge            troupe       none     -        True        2
a/troupe-ingress  (Ingresses)  ::1      0/2      -           -

9 problems, the worst first. `troupe explain KIND/NAMESPACE/NAME` says more.
  Deployment a/troupe: troupe has no ready pod, so no status is current
  Deployment a/troupe-ingress: The proxy has no ready pod
  Gateway a/new: No controller has answered for it
  Gateway a/typo: GatewayClass trope does not exist
  HTTPRoute a/idle: Service a/app has no ready pod
  HTTPRoute a/lost: Gateway a/egde does not exist
  Ingress a/blog: No certificate
  Ingress a/web: Service a/app has no ready pod
  Gateway a/edge: R: troupe.dev/ImageBehind
";
        assert_eq!(screen(&cluster, MAX_ROWS), expected);
    }
}
