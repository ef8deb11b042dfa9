//! Finds the worst problem of each object.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;
use troupe_actors::Key;

use super::cluster::{Cluster, condition, is_of_kind, referent, replicas};
use crate::cli::object::{items, key_of, text};
use crate::gateway::{IMAGE_BEHIND, NO_TRAFFIC};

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

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    NoPods,
    Gateway,
    Route,
    Policy,
    /// It costs no request yet.
    Advice,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    rank: Rank,
    pub object: String,
    pub text: String,
}

fn title(object: &Json) -> String {
    format!("{} {}", text(&object["kind"]), key_of(object))
}

/// What some objects refer to.
struct Referents {
    /// By title.
    existing: BTreeSet<String>,
    /// For each Service that has EndpointSlices, whether any pod serves.
    is_serving: BTreeMap<Key, bool>,
}

pub fn of(cluster: &Cluster) -> BTreeSet<Problem> {
    let referents = Referents::of(cluster);
    let groups =
        [(Rank::Gateway, &cluster.gateways), (Rank::Route, &cluster.routes), (Rank::Policy, &cluster.policies)];
    let objects = groups.into_iter().flat_map(|(rank, all)| all.iter().map(move |object| (rank, object)));
    let of_ingress = |it: &Json| cluster.ingress_problems.get(&key_of(it)).filter(|_| it["kind"] == "Ingress");
    let reported = objects.filter_map(|(rank, object)| {
        // No controller reports on an object whose parent is missing, so its conditions may be old.
        let (rank, text) = (referents.missing_parent(object).map(|text| (rank, text)))
            .or_else(|| worst_condition(object, rank))
            .or_else(|| Some((rank, unanswered(object).or_else(|| referents.backend_without_pods(object))?)))
            .or_else(|| Some((rank, of_ingress(object)?.clone())))?;
        Some(Problem { rank, object: title(object), text })
    });
    reported.chain(cluster.deployments.iter().filter_map(unready)).collect()
}

impl Referents {
    fn of(cluster: &Cluster) -> Self {
        let mut is_serving = BTreeMap::new();
        for slice in &cluster.slices {
            let service = key_of(slice).sibling(text(&slice["metadata"]["labels"]["kubernetes.io/service-name"]));
            let serves = |it: &Json| it["conditions"]["ready"] != false || it["conditions"]["serving"] == true;
            *is_serving.entry(service).or_default() |= items(&slice["endpoints"]).iter().any(serves);
        }
        Self { existing: cluster.gateways.iter().chain(&cluster.routes).map(title).collect(), is_serving }
    }

    fn missing_parent(&self, object: &Json) -> Option<String> {
        let class = object["spec"]["gatewayClassName"].as_str().map(|name| format!("GatewayClass {name}"));
        let gateways = items(&object["spec"]["parentRefs"]).iter().filter(|parent| is_of_kind(parent, "Gateway"));
        let mut parents = class.into_iter().chain(gateways.map(|it| format!("Gateway {}", referent(object, it))));
        parents.find(|parent| !self.existing.contains(parent)).map(|parent| format!("{parent} does not exist"))
    }

    fn backend_without_pods(&self, route: &Json) -> Option<String> {
        let rules = items(&route["spec"]["rules"]);
        let of_route = rules.iter().flat_map(|rule| items(&rule["backendRefs"])).filter(|it| it["weight"] != 0);
        let paths = rules.iter().flat_map(|rule| items(&rule["http"]["paths"])).map(|path| &path["backend"]);
        let of_ingress = paths.chain([&route["spec"]["defaultBackend"]]).filter_map(|backend| backend.get("service"));
        let services = of_route.chain(of_ingress).filter(|backend| is_of_kind(backend, "Service"));
        let idle = services.map(|it| referent(route, it)).find(|it| self.is_serving.get(it) == Some(&false))?;
        Some(format!("Service {idle} has no ready pod"))
    }
}

fn unanswered(object: &Json) -> Option<String> {
    let is_pending = matches!(condition(&object["status"], "Accepted"), None | Some("Unknown"));
    (object["kind"] == "Gateway" && is_pending).then(|| "No controller has answered for it".into())
}

fn unready(deployment: &Json) -> Option<Problem> {
    let [ready, wanted] = replicas(deployment);
    let is_operator = deployment["metadata"]["labels"]["app.kubernetes.io/name"] == "troupe";
    let (rank, text) = match ready {
        0 if is_operator => (Rank::NoPods, "troupe has no ready pod, so no status is current".into()),
        _ if ready >= wanted => return None,
        0 => (Rank::NoPods, "The proxy has no ready pod".into()),
        _ => (Rank::Advice, format!("Only {ready} of its {wanted} pods are ready")),
    };
    Some(Problem { rank, object: title(deployment), text })
}

fn worst_condition(object: &Json, rank: Rank) -> Option<(Rank, String)> {
    let status = &object["status"];
    let holders =
        ["listeners", "parents", "ancestors"].into_iter().flat_map(|list| items(&status[list])).chain([status]);
    let ranked = holders.flat_map(|holder| items(&holder["conditions"])).filter_map(|condition| {
        Some((
            CONDITIONS.iter().position(|(kind, bad)| condition["type"] == *kind && condition["status"] == *bad)?,
            condition,
        ))
    });
    let (_, worst) = ranked.min_by_key(|(position, _)| *position)?;
    let rank = if worst["type"] == IMAGE_BEHIND { Rank::Advice } else { rank };
    Some((rank, format!("{}: {}", text(&worst["reason"]), text(&worst["message"]))))
}
