//! An Ingress's access control and limits, as inline policies.

use std::sync::Arc;
use std::time::Duration;

use ipnet::IpNet;
use troupe_actors::Resource;
use xxhash_rust::xxh3::xxh3_64;

use super::definitions::list;
use super::snippet::{AddressRule, Context};
use super::translator::{Translator, invalid, unsupported};
use super::variables::Variables;
use crate::api::core::Secret;
use crate::api::ingress::Ingress;
use crate::api::{Problem, Reason, is_token};
use crate::gateway::ir::{
    AccessPolicy, AttachedPolicy, BasicAuth, ClientLimits, ExternalAuth, HeaderOperation, IpRules, Origin, Part,
    Policy, PolicyScope, RateLimit, RateLimitKey, Retry, Sensitive, Subrequest, Template, Tuning,
};
use crate::util::{digest, htpasswd};

/// The headers that describe a request to its authorization service. An empty value removes the client's.
const DESCRIPTION: [(&str, &str); 7] = [
    ("x-original-url", "$scheme://$http_host$request_uri"),
    ("x-original-method", "$request_method"),
    ("x-sent-from", "nginx-ingress-controller"),
    ("x-real-ip", "$remote_addr"),
    ("x-forwarded-for", "$remote_addr"),
    ("x-forwarded-proto", ""),
    ("x-auth-request-redirect", "$request_uri"),
];
const MAX_RETRIES: u32 = 10;

impl Translator<'_> {
    /// The password and the subrequest that the Ingress asks for.
    pub(super) fn credentials(&mut self) -> Result<Vec<AccessPolicy>, Problem> {
        let password = self.values.text("auth-type").map(|kind| self.password(kind)).transpose()?;
        let subrequest = self.values.text("auth-url").map(|url| self.subrequest(url)).transpose()?;
        Ok(password.into_iter().chain(subrequest).collect())
    }

    fn password(&mut self, kind: &str) -> Result<AccessPolicy, Problem> {
        if kind != "basic" {
            return Err(unsupported("auth-type digest", "use basic, over HTTPS"));
        }
        let reference = self.values.text("auth-secret").ok_or_else(|| invalid("auth-type", "needs auth-secret"))?;
        let key = self.reference(self.key(), "auth-secret", reference)?;
        let missing = || Problem::new(Reason::SecretNotFound, format!("Secret {key} does not exist"));
        let secret = self.view.get::<Secret>(&key).ok_or_else(missing)?;
        let line = |user| format!("{user}:{}\n", secret.text(user).unwrap_or_default().trim());
        let (users, skipped) = match self.values.text("auth-secret-type") {
            Some("auth-map") => htpasswd::parse_leniently(secret.keys().map(line).collect::<String>().as_bytes()),
            _ => htpasswd::parse_leniently(secret.bytes("auth").unwrap_or_default()),
        };
        for why in skipped.iter().take(3) {
            self.note(unsupported("A user", format!("Secret {key} {why}. Make that line again with htpasswd -B")));
        }
        if users.is_empty() {
            return Err(Problem::new(Reason::InvalidCredentials, format!("Secret {key} lists no user")));
        }
        let realm = self
            .values
            .text("auth-realm")
            .unwrap_or_default()
            .replace(|c| !(' '..='~').contains(&c) || r#""\"#.contains(c), "");
        let id = Sensitive(digest(&[secret.meta.uid.as_bytes(), b"Ingress", self.key().to_string().as_bytes()]));
        Ok(AccessPolicy::BasicAuth(
            BasicAuth { id, users: Sensitive(users), realm, names_charset: false, user_header: None }.into(),
        ))
    }

    fn subrequest(&mut self, text: &str) -> Result<AccessPolicy, Problem> {
        let (values, variables) = (self.values, Variables::of(self.key(), None));
        let url = self.url("auth-url", text, &variables)?;
        let method = values.text("auth-method");
        let with_method = [("x-original-uri", "$request_uri"), ("x-scheme", "$pass_access_scheme")]
            .into_iter()
            .filter(|_| method.is_some());
        let fixed = values.text("auth-request-redirect").map(|url| ("x-auth-request-redirect", url));
        let listed = self.config_map("auth-proxy-set-headers")?.iter().map(|(name, value)| (&**name, &**value));
        let headers = DESCRIPTION.into_iter().chain(with_method).chain(fixed).chain(listed);
        let headers = headers.map(|(name, value)| variables.header(HeaderOperation::Set, name, value));
        let mut headers = headers
            .collect::<Result<Vec<_>, _>>()
            .map_err(|why| unsupported("A header for auth-url", format!("it {why}")))?;
        let snippet = [("auth-snippet", values.text("auth-snippet"))];
        headers.extend(self.snippets(snippet, Context::Subrequest, variables.clone())?.request_headers);
        let host =
            headers.extract_if(.., |change| change.name == "host").last().map_or(url.host, |change| change.value);
        if values.text("auth-cache-key").is_some() {
            self.differs("auth-cache-key has no effect, so the authorization service is asked about every request");
        }

        let copied: Vec<_> =
            values.text("auth-response-headers").into_iter().flat_map(list).map(str::to_ascii_lowercase).collect();
        // Each dash doubles the spellings that have to be removed.
        let is_usable = |name: &String| {
            is_token(name)
                && name.matches(['-', '_']).count() <= 8
                && !["host", "content-length", "transfer-encoding"].contains(&&**name)
        };
        if let Some(name) = copied.iter().find(|name| !is_usable(name)) {
            return Err(invalid("auth-response-headers", format!("has {name:?}, which cannot be copied")));
        }
        let sign_in = values
            .text("auth-signin")
            .map(|url| sign_in(url, values.text("auth-signin-redirect-param").unwrap_or("rd"), &variables));
        let sign_in =
            self.or_note(sign_in.transpose().map_err(|why| unsupported("auth-signin", format!("it {why}")))).flatten();
        let subrequest = Subrequest {
            method: method.unwrap_or("get").to_ascii_uppercase(),
            host,
            uri: if url.uri.0.is_empty() { Template::text("/") } else { url.uri },
            headers,
            sign_in,
            always_sets_cookies: values.flag("auth-always-set-cookie", false),
        };
        let (server, upstream_headers, subrequest) = (Some(url.server), Some(copied), Some(subrequest));
        Ok(AccessPolicy::ExternalAuth(
            ExternalAuth { url: text.into(), server, upstream_headers, subrequest, ..ExternalAuth::default() }.into(),
        ))
    }

    /// The address rules of the annotations, followed by a snippet's. Without any, a path inherits its server's, or else
    /// the ConfigMap's.
    pub(super) fn addresses(&self, of_path: &[AddressRule], of_server: &[AddressRule]) -> Vec<AddressRule> {
        let rules = |allows, ranges: Vec<IpNet>| {
            ranges.into_iter().map(move |range| AddressRule { allows, range: Some(range) })
        };
        let allowed = self.values.ranges(&["allowlist-source-range", "whitelist-source-range"]);
        let others = (!allowed.is_empty()).then_some(AddressRule { allows: false, range: None });
        let own =
            rules(false, self.values.ranges(&["denylist-source-range"])).chain(rules(true, allowed)).chain(others);
        let levels = [
            own.chain(of_path.iter().copied()).collect(),
            of_server.into(),
            rules(false, self.config.ranges("block-cidrs")).collect(),
        ];
        levels.into_iter().find(|level: &Vec<_>| !level.is_empty()).unwrap_or_default()
    }

    /// The limits and the retries, without what depends on a backend.
    pub(super) fn tuning(&mut self, max_body: Option<u64>) -> Tuning {
        let (values, config) = (self.values, self.config);
        let burst = values.number("limit-burst-multiplier").filter(|it| *it > 0).unwrap_or(5_u32);
        let rates = [("limit-rps", 1), ("limit-rpm", 60)].into_iter().filter_map(|(name, seconds)| {
            let rate = values.number(name).filter(|rate: &u32| *rate > 0)?;
            // One more than the burst passes at once, and the bucket fills at the rate.
            let requests = rate.saturating_mul(burst.min(1000)).saturating_add(1).max(rate);
            Some(RateLimit {
                requests,
                per: Duration::from_secs(seconds) * requests / rate,
                key: RateLimitKey::ClientAddress,
            })
        });
        let limits = ClientLimits {
            rates: rates.collect(),
            rate_status: config.error_status("limit-req-status-code"),
            in_progress: values
                .number("limit-connections")
                .filter(|it| *it > 0)
                .map(|it| (it, config.error_status("limit-conn-status-code"))),
            exempt: values.ranges(&["limit-allowlist", "limit-whitelist"]),
        };
        if limits.in_progress.is_some() {
            self.differs(
                "limit-connections counts in each thread of the proxy, and only until a request's answer begins",
            );
        }

        let cases = Vec::from_iter(values.text("proxy-next-upstream").unwrap_or("error timeout").split_whitespace());
        let tries = values.number("proxy-next-upstream-tries").unwrap_or(3_u32);
        let retry = Retry {
            codes: cases.iter().filter_map(|case| case.strip_prefix("http_")?.parse().ok()).collect(),
            attempts: if cases.contains(&"off") { 0 } else { tries.wrapping_sub(1).min(MAX_RETRIES) },
            backoff_ms: Some(1),
            attempt_timeout_ms: None,
            only_unsent: !cases.contains(&"error") && !cases.contains(&"timeout"),
            budget_percent: None,
        };
        let max_body = max_body.or(values.number("proxy-body-size")).unwrap_or(1 << 20);
        Tuning {
            client_limits: (!limits.rates.is_empty() || limits.in_progress.is_some()).then_some(limits),
            max_request_body: Some(max_body).filter(|bytes| *bytes > 0 && self.can_process),
            retry: self.can_process.then_some(retry),
            ..Tuning::default()
        }
    }

    /// Returns the name that a rule needs in order to have this policy.
    pub(super) fn policy(
        &mut self,
        addresses: &[AddressRule],
        credentials: &[AccessPolicy],
        tuning: &Tuning,
    ) -> Box<str> {
        let has_choice =
            self.values.text("satisfy") == Some("any") && credentials.len() + usize::from(!addresses.is_empty()) > 1;
        let rules = ip_rules(addresses, !has_choice).filter(|it| has_choice || it.allow.is_some() || it.deny.is_some());
        let all = rules.map(AccessPolicy::IpRules).into_iter().chain(credentials.iter().cloned());
        let access = if has_choice { vec![AccessPolicy::AnyOf(all.collect())] } else { all.collect() };
        let origin = Origin::new(Ingress::KIND, self.key(), self.ingress.meta.created);
        let policy = Arc::new(Policy { access, tuning: tuning.clone(), is_inline: true, ..Policy::empty(origin) });

        // A last good rule finds its policy by name, and must not get one that admits other clients.
        let known = self.policies.iter().position(|attached| attached.policy == policy);
        let kinds = Vec::from_iter(policy.access.iter().map(AccessPolicy::name));
        let number = known.unwrap_or(self.policies.len());
        let identity = format!("{kinds:?} {:?}", ip_rules(addresses, true));
        let name: Box<str> = format!("{number}-{:016x}", xxh3_64(identity.as_bytes())).into();
        self.policies
            .extend(known.is_none().then(|| AttachedPolicy { policy, scope: PolicyScope::Rule(name.clone()) }));
        name
    }
}

/// Unless the URL says itself where to come back to, the request's is added to it.
fn sign_in(url: &str, parameter: &str, variables: &Variables) -> Result<Template, String> {
    let query = url.split_once('?').map(|(_, query)| query);
    let is_given =
        |pair: &str| pair.split_once('=').is_some_and(|(name, value)| name == parameter && !value.is_empty());
    if query.is_some_and(|query| query.split('&').any(is_given)) {
        return variables.location(url);
    }
    let start = variables.location(&format!("{url}{}{parameter}=", if query.is_some() { '&' } else { '?' }))?;
    Ok(start.then([Part::ForwardedScheme, Part::Text("://".into()), Part::Header("host".into()), Part::EscapedUri]))
}

/// Turns rules of which the first that matches decides into two lists. `admits_others` is for the addresses that no
/// rule covers.
fn ip_rules(rules: &[AddressRule], admits_others: bool) -> Option<IpRules> {
    let end = rules.iter().position(|rule| rule.range.is_none());
    let admits_others = end.map_or(admits_others, |end| rules[end].allows);
    let listed = &rules[..end.unwrap_or(rules.len())];
    let ranges = |rules: &[AddressRule], allows| {
        Vec::from_iter(rules.iter().filter(|it| it.allows == allows).flat_map(|it| it.range))
    };
    let deny = Some(ranges(listed, false)).filter(|all| !all.is_empty());
    if listed.is_sorted_by_key(|rule| rule.allows) {
        let rules = IpRules { allow: (!admits_others).then(|| ranges(listed, true)), deny };
        return (end.is_some() || !listed.is_empty()).then_some(rules);
    }
    let allowed = listed.iter().enumerate().filter(|(_, rule)| rule.allows).map(|(position, rule)| IpRules {
        allow: Some(Vec::from_iter(rule.range)),
        deny: Some(ranges(&listed[..position], false)),
    });
    let each =
        allowed.chain(admits_others.then_some(IpRules { allow: None, deny })).flat_map(|it| IpRules::admitted([&it]));
    Some(IpRules { allow: Some(IpNet::aggregate(&each.collect())), deny: None })
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn the_first_rule_that_covers_an_address_decides(
            written in prop::collection::vec((any::<bool>(), 0..16_u8, 27..=32_u8), 1..6),
            admits_others in any::<bool>(),
        ) {
            let address = |last| Ipv4Addr::new(10, 0, 0, last).into();
            let rule = |&(allows, last, length)| AddressRule { allows, range: (length > 27).then(|| IpNet::new(address(last), length).unwrap().trunc()) };
            let rules = Vec::from_iter(written.iter().map(rule));
            let admitted = IpRules::admitted(&ip_rules(&rules, admits_others));
            for client in (0..20).map(address) {
                let first = rules.iter().find(|rule| rule.range.is_none_or(|range| range.contains(&client)));
                prop_assert_eq!(admitted.iter().any(|it| it.contains(&client)), first.map_or(admits_others, |it| it.allows));
            }
        }
    }
}
