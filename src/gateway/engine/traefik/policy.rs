//! Access policies as Traefik's middlewares.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::middleware::Middlewares;
use super::section::{ObjectName, Section};
use super::support::hides_clients;
use crate::gateway::engine::resources::to_json;
use crate::gateway::ir::{
    AccessPolicy, BasicAuth, ExternalAuth, IpRules, Policies, ProxySettings, Server, ServerAddress, other_spellings,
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
        let others = policies.other_identity_headers().flat_map(|name| other_spellings(name).chain([name.into()]));
        let mut names = Vec::from_iter(self.remove_headers(others));
        let mut has_password = policies.lifted_from_gateway().any(|access| access.credential_header().is_some());
        for (position, (_, access)) in policies.access().enumerate() {
            // Traefik replaces each identity header itself, but leaves its other spellings.
            let others = access.identity_headers().into_iter().flat_map(other_spellings);
            names.extend(
                self.remove_headers(others.chain(policies.withheld_from(position).into_iter().map(Into::into))),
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

    fn remove_headers(&mut self, names: impl Iterator<Item = String>) -> Option<String> {
        let removed: BTreeMap<_, _> = names.map(|name| (name, "")).collect();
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

fn basic_auth(BasicAuth { users, realm, user_header, id: _, names_charset: _ }: &BasicAuth) -> Value {
    let users: Value = users.0.iter().map(|(name, hash)| format!("{name}:{}", hash.as_str())).collect();
    json!({"basicAuth": {"users": users, "realm": realm, "headerField": user_header.as_deref().unwrap_or_default()}})
}
