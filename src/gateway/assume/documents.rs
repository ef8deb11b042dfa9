//! Stand-ins for the documents of issuers, which a simulation does not fetch.

use std::collections::BTreeSet;

use serde_json::json;
use troupe_actors::Simulation;

use crate::api::route_policy::RoutePolicy;
use crate::gateway::resolve::route_policy::{DocumentKind, DocumentRequests, FetchedDocument};

/// Answers for each document that a policy needs and has not stored, and settles the reconcilers. Returns how many
/// policies needed any.
pub fn assume_documents(simulation: &mut Simulation) -> usize {
    let mut policies = BTreeSet::new();
    // An issuer's metadata says where its keys are, so they are asked for in a second round.
    for _ in 0..2 {
        simulation.settle_reconcilers();
        let answers = simulation.read(|view| {
            let all = view.all::<DocumentRequests>().into_iter();
            let all = all
                .filter_map(|(key, DocumentRequests(requests))| Some((key, view.get::<RoutePolicy>(key)?, requests)));
            let each =
                all.flat_map(|(key, policy, requests)| requests.iter().map(move |request| (key, policy, request)));
            let answers = each.filter_map(|(key, policy, request)| {
                let (url, spec) = (request.url.as_str(), &policy.spec);
                let is_stored = policy.status.documents.iter().any(|document| document.url == url);
                let mut issuers = spec.oidc.iter().map(|it| &it.issuer).chain(spec.jwt.iter().map(|it| &it.issuer));
                let content = match request.kind {
                    _ if is_stored || view.derived::<FetchedDocument>(&request.id()).is_some() => return None,
                    DocumentKind::Keys => json!({"keys": [{"kty": "OKP", "crv": "Ed25519", "x": "A".repeat(43)}]}),
                    DocumentKind::Metadata => json!({
                        "issuer": issuers.find(|issuer| url.starts_with(issuer.trim_end_matches('/'))),
                        "jwks_uri": format!("{url}/assumed-keys"),
                        "authorization_endpoint": format!("{url}/assumed"),
                        "token_endpoint": format!("{url}/assumed"),
                    }),
                };
                Some((key.clone(), request.id(), request.kind.normalize(&content.to_string())))
            });
            answers.collect::<Vec<_>>()
        });
        for (policy, id, content) in answers {
            policies.insert(policy);
            simulation.publish(&id, FetchedDocument(content));
        }
    }
    simulation.settle_reconcilers();
    policies.len()
}
