//! `troupe status`: the Gateways, and every object that has a problem, on one screen. It reads what the objects say, so it
//! works while troupe is down too.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value as Json;
use troupe_actors::{Key, Kind, Resource};

use super::args::Status;
use super::client::{Client, Refusal};
use super::object::{items, key_of};
use super::output::print;
use crate::api::backend_tls::BackendTlsPolicy;
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::listener_set::ListenerSet;
use crate::api::route_policy::RoutePolicy;
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::config::OperatorConfig;
use crate::gateway::{DataPlane, IMAGE_BEHIND, NO_TRAFFIC};
use crate::util::{counted, printable};

const DEPLOYMENT: Kind = Kind::namespaced("apps/v1", "Deployment", "deployments");
const EVENT: Kind = Kind::namespaced("v1", "Event", "events");
/// A problem of an earlier kind touches more traffic.
const KINDS: [Kind; 12] = [
    Gateway::KIND,
    DataPlane::KIND,
    GatewayClass::KIND,
    ListenerSet::KIND,
    HttpRoute::KIND,
    GrpcRoute::KIND,
    TlsRoute::KIND,
    TcpRoute::KIND,
    UdpRoute::KIND,
    RoutePolicy::KIND,
    BackendTlsPolicy::KIND,
    OperatorConfig::KIND,
];
/// The conditions that report a problem, each with the status in which it does, the worst first.
const CONDITIONS: [(&str, &str); 11] = [
    ("Accepted", "False"),
    ("ResolvedRefs", "False"),
    ("Programmed", "False"),
    ("Ready", "False"),
    (NO_TRAFFIC, "True"),
    ("PartiallyInvalid", "True"),
    ("GatewayReady", "False"),
    ("GuardReady", "False"),
    ("CloudSqlReady", "False"),
    ("AppRoutingReady", "False"),
    (IMAGE_BEHIND, "True"),
];
/// How many Gateways, and how many problems, fit on a screen.
const MAX_ROWS: usize = 15;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Problem {
    rank: (usize, usize),
    object: String,
    text: String,
}

pub fn run(arguments: &Status) -> Result<()> {
    let text = crate::util::tokio::new()?.block_on(async {
        let client = Client::new(arguments.kubeconfig.clone()).await?;
        let list = async |kind: Kind, selectors| match client.list(kind, selectors).await {
            Err(error) if error.is::<Refusal>() => {
                if let Some(Refusal::Forbidden(why)) = error.downcast_ref() {
                    eprintln!("warning: taken to be empty: {why}");
                }
                Ok(Vec::new())
            }
            listed => listed,
        };
        let objects = futures::future::try_join_all(KINDS.map(|kind| list(kind, ["", ""]))).await?;
        let proxies = list(DEPLOYMENT, ["", "app.kubernetes.io/name=troupe-proxy"]).await?;
        let events = list(EVENT, ["type=Warning,involvedObject.kind=Ingress", ""]).await?;
        anyhow::Ok(screen(&objects, &proxies, &events, if arguments.all { usize::MAX } else { MAX_ROWS }))
    })?;
    print(text.as_bytes())
}

/// `objects` has a list for each of [`KINDS`].
fn screen(objects: &[Vec<Json>], proxies: &[Json], events: &[Json], limit: usize) -> String {
    let mut gateways = Vec::from_iter(objects[0].iter().map(|gateway| row(gateway, proxies)));
    gateways.sort_by_key(|row| row[4] == "True");
    let each =
        objects.iter().enumerate().flat_map(|(rank, all)| all.iter().filter_map(move |it| worst_condition(it, rank)));
    let problems = BTreeSet::from_iter(each.chain(last_warnings(events)));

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

fn row(gateway: &Json, proxies: &[Json]) -> [String; 6] {
    let (key, status) = (key_of(gateway), &gateway["status"]);
    let owns = |proxy: &&Json| {
        items(&proxy["metadata"]["ownerReferences"]).iter().any(|it| it["uid"] == gateway["metadata"]["uid"])
    };
    let count = |value: &Json| value.as_u64().unwrap_or(0);
    let pods = proxies
        .iter()
        .find(owns)
        .map(|it| format!("{}/{}", count(&it["status"]["readyReplicas"]), count(&it["spec"]["replicas"])));
    let programmed =
        items(&status["conditions"]).iter().find(|it| it["type"] == "Programmed").map(|it| text(&it["status"]));
    let routes: u64 = items(&status["listeners"]).iter().map(|listener| count(&listener["attachedRoutes"])).sum();
    let address = status["addresses"][0]["value"].as_str().unwrap_or("none");
    let class = text(&gateway["spec"]["gatewayClassName"]);
    [
        &key.to_string(),
        class,
        address,
        pods.as_deref().unwrap_or("-"),
        programmed.unwrap_or("Unknown"),
        &routes.to_string(),
    ]
    .map(String::from)
}

fn worst_condition(object: &Json, kind_rank: usize) -> Option<Problem> {
    let status = &object["status"];
    let holders =
        ["listeners", "parents", "ancestors"].into_iter().flat_map(|list| items(&status[list])).chain([status]);
    let ranked = holders.flat_map(|holder| items(&holder["conditions"])).filter_map(|condition| {
        Some((
            CONDITIONS.iter().position(|(kind, bad)| condition["type"] == *kind && condition["status"] == *bad)?,
            condition,
        ))
    });
    let (rank, condition) = ranked.min_by_key(|(rank, _)| *rank)?;
    let object = format!("{} {}", text(&object["kind"]), key_of(object));
    // All kinds of route rank alike.
    let kind_rank = if object.contains("Route ") { 4 } else { kind_rank };
    Some(Problem {
        rank: (kind_rank, rank),
        object,
        text: format!("{}: {}", text(&condition["reason"]), text(&condition["message"])),
    })
}

/// An Ingress has no conditions. Its warnings outlast their cause, so they come last, and say when they were given.
fn last_warnings(events: &[Json]) -> impl Iterator<Item = Problem> {
    let mut last = BTreeMap::new();
    for event in events {
        let (about, time) = (&event["involvedObject"], event["lastTimestamp"].as_str().or(event["eventTime"].as_str()));
        let warning = (time.unwrap_or_default(), text(&event["reason"]), text(&event["message"]));
        let known = last.entry(Key::new(text(&about["namespace"]), text(&about["name"]))).or_insert(warning);
        *known = warning.max(*known);
    }
    last.into_iter().map(|(key, (time, reason, message))| Problem {
        rank: (KINDS.len(), 0),
        object: format!("Ingress {key}"),
        text: format!("{reason}, as of {time}: {message}"),
    })
}

fn text(value: &Json) -> &str {
    value.as_str().unwrap_or_default()
}
