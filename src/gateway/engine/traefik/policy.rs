//! Access policies as Traefik's middlewares.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::middleware::Middlewares;
use super::section::{ObjectName, Section};
use super::support::hides_clients;
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{
    AccessPolicy, BasicAuth, ExternalAuth, IpRules, Policies, ProxySettings, Server, ServerAddress,
};

/// The most that Traefik reads of an answer which refuses a request.
const MAX_ANSWER_BYTES: u32 = 1 << 20;
/// Nothing can listen on port 0, so a Service with no endpoint admits nobody.
const REFUSING: &str = "127.0.0.1:0";

/// It is the same for HTTP and for TCP.
pub fn allow_list<'a>(rules: impl IntoIterator<Item = &'a IpRules>) -> Value {
    json!({"ipAllowList": {"sourceRange": IpRules::admitted(rules).iter().map(ToString::to_string).collect::<Value>()}})
}

impl Middlewares<'_> {
    /// Adds the middlewares that a request must pass, and returns their names in order.
    pub fn access(&mut self, policies: &Policies<'_>, settings: &ProxySettings) -> Vec<String> {
        // A backend trusts these headers on an excepted path too.
        let lifted = policies.lifted.iter().flat_map(|attached| &attached.policy.access);
        let mut names = Vec::from_iter(self.remove_headers(lifted.flat_map(AccessPolicy::identity_headers)));
        let mut has_password = false;
        for (_, access) in policies.access() {
            // Traefik replaces each of these headers itself, but leaves its other spellings.
            let others = access.identity_headers().into_iter().filter(|name| name.contains('-'));
            names.extend(
                self.remove_headers(Vec::from_iter(others.map(|it| it.replace('-', "_"))).iter().map(String::as_str)),
            );
            has_password &= !access.identity_headers().contains(&"authorization");
            names.push(match access {
                AccessPolicy::IpRules(rules) if !hides_clients(settings) => self.add(allow_list([rules])),
                AccessPolicy::BasicAuth(basic) => {
                    has_password = true;
                    self.add(basic_auth(basic))
                }
                AccessPolicy::ExternalAuth(external) if let Some(server) = &external.server => {
                    self.forward_auth(external, server)
                }
                _ => self.add(allow_list([&IpRules { allow: Some(Vec::new()), deny: None }])),
            });
        }
        names.extend(has_password.then(|| self.remove_header("Authorization")));
        names
    }

    fn remove_headers<'a>(&mut self, names: impl Iterator<Item = &'a str>) -> Option<String> {
        let removed: BTreeMap<_, _> =
            names.flat_map(|name| [name.into(), name.replace('-', "_")]).map(|it| (it, "")).collect();
        (!removed.is_empty()).then(|| self.add(json!({"headers": {"customRequestHeaders": removed}})))
    }

    /// Traefik asks one address: a Service's cluster IP, or else its first endpoint.
    fn forward_auth(&mut self, external: &ExternalAuth, server: &Server) -> String {
        let sent = ["authorization"].into_iter().chain(external.request_headers.iter().flatten().map(String::as_str));
        let mut settings = json!({
            "address": external.url,
            "authRequestHeaders": sent.collect::<Value>(),
            "authResponseHeaders": external.upstream_headers.clone().unwrap_or_default(),
            "trustForwardHeader": false,
            "preserveLocationHeader": true,
            "maxResponseBodySize": MAX_ANSWER_BYTES,
        });
        if server.upstream.uses_tls() {
            settings["tls"] = json!({"insecureSkipVerify": server.upstream.verification.is_none()});
        }
        let ServerAddress::Service(service) = &server.address else {
            return self.add(json!({"forwardAuth": settings}));
        };
        let name = format!("troupe-{:032x}", xxhash_rust::xxh3::xxh3_128(format!("{settings} {server:?}").as_bytes()));
        let (path, cluster_address) =
            (external.path().to_owned(), server.upstream.cluster_address.map(|it| it.to_string()));
        let target = service.clone();
        self.0.add_shared(
            ObjectName::http(Section::Middlewares, &name),
            std::slice::from_ref(service),
            move |config| {
                let address = cluster_address.as_ref().or(config.endpoints_of(&target).first());
                let mut settings = settings.clone();
                settings["address"] = format!("http://{}{path}", address.map_or(REFUSING, String::as_str)).into();
                to_json(&json!({"forwardAuth": settings}))
            },
        );
        name
    }
}

fn basic_auth(BasicAuth { users, realm, user_header, id: _ }: &BasicAuth) -> Value {
    let users: Value = users.0.iter().map(|(name, hash)| format!("{name}:{}", hash.as_str())).collect();
    json!({"basicAuth": {"users": users, "realm": realm, "headerField": user_header.as_deref().unwrap_or_default()}})
}
