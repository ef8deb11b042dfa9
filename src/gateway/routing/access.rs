//! What a request must have in order to pass.

use std::collections::BTreeSet;
use std::fmt::Display;

use ipnet::IpNet;

use super::candidate::Candidate;
use super::router::Router;
use crate::gateway::ir::{
    ASSUMED_DOMAIN, AccessPolicy, ApiKey, BasicAuth, ClaimTest, IpRules, Jwt, Oidc, Sensitive, Transport,
    is_access_control,
};
use crate::util::counted;

/// What stands between a client and a backend.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Protection {
    /// How many different credentials a request needs.
    credentials: usize,
    /// How many claims its tokens need, such as a group.
    claims: usize,
    /// For IPv4 and for IPv6.
    needs_address: [bool; 2],
    needs_tls: bool,
}

impl Protection {
    pub fn of(candidate: &Candidate<'_>, router: &Router<'_>) -> Self {
        let all = candidate.policies.access().map(|(_, access)| access).filter(|_| candidate.matcher.is_some());
        let all = Vec::from_iter(all.filter(|access| !matches!(access, AccessPolicy::IpRules(_))));
        let extensions = &router.config.extensions;
        let plugins = candidate.rule.filters().plugins.settings.keys().chain(extensions.globals.plugins.keys());
        let plugins = plugins.chain(extensions.global_rules.iter().flat_map(|rule| rule.plugins.keys()));
        let (by_address, others): (BTreeSet<_>, _) =
            plugins.filter(|name| is_access_control(name)).partition(|name| *name == "ip-restriction");
        let check = candidate.rule.processing().and_then(|processing| processing.client_certificate.as_ref());
        let is_validated = router
            .config
            .client_validation(candidate.binding)
            .is_some_and(|it| !it.is_lenient || check.is_some_and(|check| !check.is_optional));
        let is_limited = router.is_internal
            || candidate.matcher.is_some_and(|matcher| matcher.conditions().limits_addresses())
            || !by_address.is_empty();
        let credentials = BTreeSet::from_iter(all.iter().copied().map(identity)).len();
        Self {
            credentials: credentials + others.len() + usize::from(is_validated),
            claims: all.into_iter().filter_map(token).map(|token| token.required_claims.len()).sum(),
            needs_address: are_most(&IpRules::admitted(candidate.policies.ip_rules())).map(|most| is_limited || !most),
            needs_tls: ![Transport::Http, Transport::Tcp, Transport::Udp].contains(&candidate.binding.transport),
        }
    }

    /// What a client needs who may choose between two ways.
    pub fn common(self, other: Self) -> Self {
        Self {
            credentials: self.credentials.min(other.credentials),
            claims: self.claims.min(other.claims),
            needs_address: [0, 1].map(|family| self.needs_address[family] && other.needs_address[family]),
            needs_tls: self.needs_tls && other.needs_tls,
        }
    }

    /// In words, what this asks for and `other` does not.
    pub fn beyond(self, other: Self) -> Option<String> {
        let credential = if other.credentials > 0 { "another credential" } else { "a credential" };
        let parts = [
            (self.credentials > other.credentials, credential),
            (self.credentials <= other.credentials && self.claims > other.claims, "a claim in its token"),
            (self.common(other).needs_address != self.needs_address, "an allowed address"),
            (self.needs_tls && !other.needs_tls, "TLS"),
        ];
        let lost = Vec::from_iter(parts.into_iter().filter_map(|(is_lost, text)| is_lost.then_some(text)));
        (!lost.is_empty()).then(|| lost.join(" and "))
    }
}

/// For IPv4 and for IPv6, whether `ranges` hold more than half of all addresses.
pub fn are_most(ranges: &[IpNet]) -> [bool; 2] {
    let ranges = IpNet::aggregate(&ranges.to_vec());
    [true, false].map(|is_v4| {
        let family = ranges.iter().filter(|range| range.addr().is_ipv4() == is_v4);
        family.map(|range| 0.5_f64.powi(range.prefix_len().into())).sum::<f64>() > 0.5
    })
}

fn token(access: &AccessPolicy) -> Option<&Jwt> {
    match access {
        AccessPolicy::Jwt(jwt) => Some(jwt),
        AccessPolicy::Oidc(oidc) => Some(&oidc.id_token),
        _ => None,
    }
}

/// The same demands, with their lists in one order.
fn sorted(token: &Jwt) -> Jwt {
    let mut token = token.clone();
    token.audiences.sort();
    token.claim_headers.sort();
    for (_, test) in &mut token.required_claims {
        if let ClaimTest::OneOf(values) | ClaimTest::EndsWith(values) = test {
            values.sort();
        }
    }
    token.required_claims.sort_by(|one, other| one.0.cmp(&other.0));
    token
}

/// Text that is equal for two policies exactly if they treat requests alike. It holds credentials, so only hash it.
pub fn identity(access: &AccessPolicy) -> String {
    match access {
        AccessPolicy::BasicAuth(basic) => {
            let BasicAuth { users: Sensitive(users), realm, user_header, id: _, names_charset: _ } = &**basic;
            format!(
                "{:?}",
                (Vec::from_iter(users.iter().map(|(name, hash)| (name, hash.as_str()))), realm, user_header)
            )
        }
        AccessPolicy::ApiKey(keys) => {
            let ApiKey { clients: Sensitive(clients), .. } = &**keys;
            format!("{clients:?} {keys:?}")
        }
        // Keys are the issuer's to change, and cookies are named after the policy.
        AccessPolicy::Oidc(oidc) => {
            let id_token = Jwt { keys: String::new(), ..sorted(&oidc.id_token) };
            format!("{} {:?}", oidc.client_secret.0, Oidc { name: String::new(), id_token, ..(**oidc).clone() })
        }
        AccessPolicy::Jwt(jwt) => format!("{:?}", sorted(jwt)),
        AccessPolicy::AnyOf(all) => format!("{:?}", Vec::from_iter(all.iter().map(identity))),
        AccessPolicy::IpRules(_) | AccessPolicy::Consumer(_) | AccessPolicy::ExternalAuth(_) => {
            format!("{access:?}")
        }
    }
}

/// What a request must have. It completes the name of the policy's part, and holds no credential.
pub fn demand(access: &AccessPolicy) -> String {
    match access {
        AccessPolicy::IpRules(IpRules { allow, deny }) => {
            let lists = [("allows", allow), ("denies", deny)].into_iter();
            Vec::from_iter(lists.filter_map(|(verb, ranges)| Some(format!("{verb} {}", listed(ranges.as_ref()?)))))
                .join(", and ")
        }
        AccessPolicy::AnyOf(all) => {
            Vec::from_iter(all.iter().map(|it| format!("{} {}", it.name(), demand(it)))).join(", or ")
        }
        AccessPolicy::Consumer(_) => "as one of the proxy's consumers".into(),
        AccessPolicy::BasicAuth(basic) => {
            format!("for {} in the realm {}", holders(basic.users.0.keys().map(|name| &**name), "user"), basic.realm)
        }
        AccessPolicy::ApiKey(keys) => format!("for {}", holders(keys.clients.0.keys().map(String::as_str), "client")),
        AccessPolicy::Jwt(jwt) => {
            let audiences = (!jwt.audiences.is_empty()).then(|| format!(" for {}", listed(&jwt.audiences)));
            format!("from {}{}{}", jwt.issuer, audiences.unwrap_or_default(), claims(jwt))
        }
        AccessPolicy::Oidc(oidc) => format!("with {}{}", oidc.id_token.issuer, claims(&oidc.id_token)),
        // An annotation's URL can hold a password, and its query a token.
        AccessPolicy::ExternalAuth(external) => {
            let url = reqwest::Url::parse(&external.url).ok();
            let place = url.and_then(|url| Some(format!("{}{}", url.host_str()?, url.path().trim_end_matches('/'))));
            format!("asks {}", place.unwrap_or_default())
        }
    }
}

/// How many users or clients there are, unless their Secret has only been assumed to exist.
fn holders<'a>(mut names: impl ExactSizeIterator<Item = &'a str>, noun: &str) -> String {
    let count = counted(names.len(), noun);
    if names.any(|name| name.ends_with(ASSUMED_DOMAIN)) { format!("an unknown number of {noun}s") } else { count }
}

fn claims(token: &Jwt) -> String {
    let each = token.required_claims.iter().filter_map(|(path, test)| {
        let name = path.join(".");
        match test {
            ClaimTest::Present => Some(format!(", with a claim {name}")),
            ClaimTest::OneOf(values) => Some(format!(", with {name} among {}", listed(values))),
            ClaimTest::EndsWith(ends) => Some(format!(", with {name} ending in {}", listed(ends))),
            ClaimTest::NotFalse => None,
        }
    });
    each.collect()
}

fn listed(items: &[impl Display]) -> String {
    let (shown, more) = items.split_at(items.len().min(8));
    let more = (!more.is_empty()).then(|| format!("{} more", more.len()));
    Vec::from_iter(shown.iter().map(ToString::to_string).chain(more).chain(items.is_empty().then(|| "nobody".into())))
        .join(", ")
}
