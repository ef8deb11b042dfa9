//! The order in which a proxy is sent things, against a model of one.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use envoy_types::pb::envoy::service::discovery::v3::{DeltaDiscoveryRequest, DeltaDiscoveryResponse};
use envoy_types::pb::google::rpc::Status;

use super::proto::default;
use super::session::Session;
use super::snapshot::ResourceType::{self, Cluster, Endpoints, Listener, Routes};
use super::snapshot::{Resource, Snapshot};
use super::subscription::MAX_NAMES;

/// One listener, whose routes send to these clusters. Each cluster's endpoints are `pods`.
fn snapshot(clusters: &[&str], pods: &str) -> Snapshot {
    let mut snapshot = Snapshot::default();
    let mut set = |kind, name: &str, text: String| snapshot.set(kind, &name.into(), Some(Resource::new(text.into())));
    set(Listener, "web", "web".into());
    set(Routes, "web", clusters.join(" "));
    for name in clusters {
        set(Cluster, name, format!("cluster {name}"));
        set(Endpoints, name, format!("{name} {pods}"));
    }
    snapshot
}

fn request(kind: ResourceType) -> DeltaDiscoveryRequest {
    DeltaDiscoveryRequest { type_url: kind.url(), ..default() }
}

/// Subscribes to the endpoints of its clusters and the routes of its listeners, and rejects any cluster called `bad`.
struct Proxy {
    session: Session,
    held: BTreeMap<(ResourceType, String), String>,
}

impl Proxy {
    fn connect(snapshot: &Snapshot, held: BTreeMap<(ResourceType, String), String>) -> Self {
        let mut session = Session::new(snapshot.clone(), Ipv4Addr::LOCALHOST.into());
        for kind in [Cluster, Endpoints, Listener, Routes] {
            let own = held.iter().filter(|((of, _), _)| *of == kind).map(|((_, name), it)| (name.clone(), it.clone()));
            let resource_names_subscribe = own.clone().map(|(name, _)| name).collect();
            let first = DeltaDiscoveryRequest {
                initial_resource_versions: own.collect(),
                resource_names_subscribe,
                ..request(kind)
            };
            session.receive(first).unwrap();
        }
        Self { session, held }
    }

    fn in_sync(snapshot: &Snapshot) -> Self {
        let mut proxy = Self::connect(snapshot, BTreeMap::new());
        proxy.settle();
        proxy
    }

    /// Answers one round of responses, and describes what was in them.
    fn step(&mut self) -> Option<Vec<String>> {
        if self.session.is_settled() {
            self.session.advance();
        }
        let responses = self.session.poll(&[]);
        (!responses.is_empty()).then(|| responses.into_iter().flat_map(|response| self.answer(response)).collect())
    }

    /// The rounds that held any resource.
    fn settle(&mut self) -> Vec<String> {
        let rounds = std::iter::from_fn(|| self.step()).take(100).filter(|round| !round.is_empty());
        rounds.map(|round| round.join(", ")).collect()
    }

    fn answer(&mut self, response: DeltaDiscoveryResponse) -> Vec<String> {
        let kind = ResourceType::ALL.into_iter().find(|kind| kind.url() == response.type_url).unwrap();
        let names: Vec<_> = response.resources.iter().map(|resource| resource.name.clone()).collect();
        let error_detail =
            (kind == Cluster && names.contains(&"bad".into())).then(|| Status { message: "no".into(), ..default() });
        if error_detail.is_none() {
            let new = names.iter().filter(|name| !self.held.contains_key(&(kind, name.to_string()))).cloned().collect();
            if let Some(dependent) = [(Cluster, Endpoints), (Listener, Routes)].iter().find(|(of, _)| *of == kind) {
                self.session
                    .receive(DeltaDiscoveryRequest { resource_names_subscribe: new, ..request(dependent.1) })
                    .unwrap();
            }
            self.held.extend(response.resources.into_iter().map(|it| ((kind, it.name), it.version)));
            self.held.retain(|(of, name), _| {
                !(response.removed_resources.contains(name) && (*of == kind || *of == Endpoints))
            });
        }
        self.session
            .receive(DeltaDiscoveryRequest { response_nonce: response.nonce, error_detail, ..request(kind) })
            .unwrap();
        let removed = response.removed_resources.iter().map(|name| format!("-{kind:?} {name}"));
        names.iter().map(|name| format!("{kind:?} {name}")).chain(removed).collect()
    }
}

#[test]
fn a_new_cluster_has_its_endpoints_before_a_route_uses_it_and_the_old_one_goes_last() {
    let mut proxy = Proxy::in_sync(&snapshot(&["old"], "1"));
    proxy.session.set_snapshot(snapshot(&["new"], "1"));
    assert_eq!(proxy.settle(), ["Cluster new", "Endpoints new", "Routes web", "-Cluster old"]);
    assert!(proxy.session.is_idle());
}

#[test]
fn constant_changes_keep_neither_routes_nor_endpoints_from_a_proxy() {
    let mut proxy = Proxy::in_sync(&snapshot(&["steady"], "0"));
    let rounds = (1..=8).map(|round: u8| {
        proxy.session.set_snapshot(snapshot(&["steady", &format!("v{round}")], &round.to_string()));
        proxy.step().unwrap()
    });
    let rounds: Vec<_> = rounds.collect();
    assert!(rounds.iter().all(|round| round.contains(&"Endpoints steady".into())), "{rounds:?}");
    assert!(rounds.iter().filter(|round| round.contains(&"Routes web".into())).count() >= 2, "{rounds:?}");
}

#[test]
fn a_proxy_that_reconnects_is_sent_only_what_differs() {
    let held = Proxy::in_sync(&snapshot(&["a", "b"], "1")).held;
    assert_eq!(Proxy::connect(&snapshot(&["a", "b"], "1"), held.clone()).settle(), [""; 0]);
    assert_eq!(Proxy::connect(&snapshot(&["a"], "2"), held).settle(), ["Endpoints a", "Routes web", "-Cluster b"]);
}

#[test]
fn a_proxy_that_does_not_answer_has_one_response_of_each_type_in_flight() {
    let mut proxy = Proxy::in_sync(&snapshot(&["a"], "0"));
    let sent = (1..100).flat_map(|round: u8| {
        proxy.session.set_snapshot(snapshot(&["a"], &round.to_string()));
        proxy.session.poll(&[])
    });
    assert_eq!(sent.count(), 1);
}

#[test]
fn a_rejection_is_narrowed_to_its_resource_and_the_rest_is_served() {
    let proxy = Proxy::in_sync(&snapshot(&["a", "b", "bad", "c", "d"], "1"));
    assert_eq!(proxy.session.rejections().clusters, [("bad".into(), "no".into())].into());
    let of =
        |wanted| BTreeSet::from_iter(proxy.held.keys().filter(|(kind, _)| *kind == wanted).map(|(_, name)| &**name));
    assert_eq!((of(Endpoints), of(Routes)), (["a", "b", "c", "d"].into(), ["web"].into()));
}

#[test]
fn too_many_names_end_the_stream() {
    let resource_names_subscribe = (0..=MAX_NAMES).map(|number| number.to_string()).collect();
    let mut session = Session::new(Snapshot::default(), Ipv4Addr::LOCALHOST.into());
    let refusal = session.receive(DeltaDiscoveryRequest { resource_names_subscribe, ..request(Endpoints) });
    assert!(refusal.unwrap_err().contains("at most 1000000 names"));
}

#[test]
fn endpoints_for_a_cluster_that_had_none_do_not_hold_up_the_snapshot_before() {
    let mut proxy = Proxy::in_sync(&snapshot(&["a"], "1"));
    // A cluster whose endpoints are DNS names holds them itself.
    let mut by_name = snapshot(&["a"], "1");
    by_name.set(Endpoints, &"a".into(), None);
    proxy.session.set_snapshot(by_name);
    proxy.settle();
    proxy
        .session
        .receive(DeltaDiscoveryRequest { resource_names_unsubscribe: vec!["a".into()], ..request(Endpoints) })
        .unwrap();
    proxy.session.set_snapshot(snapshot(&["a"], "2"));
    assert!(proxy.session.is_settled());
}

#[test]
fn a_proxy_that_reconnects_is_told_that_endpoints_which_it_awaits_have_gone() {
    let mut session = Session::new(snapshot(&["a"], "1"), Ipv4Addr::LOCALHOST.into());
    session
        .receive(DeltaDiscoveryRequest { resource_names_subscribe: vec!["gone".into()], ..request(Endpoints) })
        .unwrap();
    assert_eq!(session.poll(&[])[0].removed_resources, ["gone"]);
}
