//! Names the cookies that keep clients on their pods.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

use super::binding::Binding;
use super::precedence::RankedMatch;
use super::rule::Rule;
use super::service_port::ServicePort;
use super::tuning::SessionAffinity;

/// The cookies of one virtual host. A cookie names one pod, so rules that ask for the same name and send to different
/// backends would keep overwriting it. The backends of the oldest rule get the name, and the others a suffix.
pub struct SessionCookies<'a>(BTreeMap<&'a str, &'a Rule>);

impl<'a> SessionCookies<'a> {
    pub fn of(served: impl Iterator<Item = (RankedMatch<'a>, &'a Binding)>) -> Self {
        let asking = served.filter_map(|(ranked, binding)| match ranked.policies_at(binding).session_affinity()? {
            SessionAffinity::Cookie { name, .. } => Some((ranked, &**name)),
            _ => None,
        });
        let mut asking: Vec<_> = asking.collect();
        asking.sort_by_key(|(ranked, _)| (ranked.effective.route.origin.age(), ranked.position));
        Self(asking.into_iter().rev().map(|(ranked, name)| (name, ranked.rule)).collect())
    }

    /// The `affinity` that a rule asks for, with its cookie's name on this virtual host.
    pub fn for_rule(&self, affinity: &SessionAffinity, rule: &Rule) -> SessionAffinity {
        let backends =
            |rule: &Rule| rule.backends().iter().flat_map(|it| &it.target).map(backend_id).collect::<String>();
        let mut affinity = affinity.clone();
        if let SessionAffinity::Cookie { name, .. } = &mut affinity
            && self.0.get(&**name).is_some_and(|first| backends(first) != backends(rule))
        {
            *name += &format!("-{:08x}", xxh3_64(backends(rule).as_bytes()) as u32);
        }
        affinity
    }
}

/// Names a backend in a cookie.
pub fn backend_id(target: &ServicePort) -> String {
    format!("{:016x}", xxh3_64(format!("{}/{}", target.service, target.port).as_bytes()))
}
