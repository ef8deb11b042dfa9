//! What differs for one class of requests.

use troupe_actors::{Key, Kind, Resource};

use super::class::Class;
use crate::api::core::Service;
use crate::api::gateway::Gateway;
use crate::gateway::routing::{Answer, Candidate, Detail, Outcome};
use crate::util::impact::ImpactKind;

pub struct Difference {
    pub data_plane: Key,
    pub class: Class,
    pub kinds: Vec<ImpactKind>,
    /// False if it depends on a test that only the proxy can make, or the tests were too complex to compare.
    pub is_certain: bool,
    /// The names of the details that differ. Differences with the same names are alike.
    pub names: Vec<&'static str>,
    /// Those details, before and after.
    pub sides: [String; 2],
    /// Why it is of one of its kinds, where the sides do not show that.
    pub reason: Option<String>,
    pub involved: Vec<Involved>,
}

/// An object that has a say in what becomes of the requests, on either side.
#[derive(PartialEq)]
pub struct Involved {
    pub kind: Kind,
    pub key: Key,
    /// For a route, the position of the rule on each side where it wins.
    pub rules: [Option<usize>; 2],
}

impl Involved {
    pub fn new(kind: Kind, key: &Key) -> Self {
        Self { kind, key: key.clone(), rules: [None; 2] }
    }

    /// The winners' routes, policies, Services and Gateways.
    pub fn of(winners: [Option<&Candidate<'_>>; 2]) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for (side, winner) in winners.into_iter().enumerate().rev().filter_map(|(side, it)| Some((side, it?))) {
            let (route, policies) = (&winner.effective.route, &winner.policies);
            let policies = policies.applied.iter().chain(&policies.lifted).map(|attached| &attached.policy.origin);
            let listeners = route.listeners.iter().filter(|listener| listener.binding == *winner.binding);
            let objects = [&route.origin].into_iter().chain(policies).map(|origin| (origin.kind, &origin.key));
            let objects = objects.chain(winner.rule.targets().map(|target| (Service::KIND, &target.service)));
            for (nth, (kind, key)) in objects.chain(listeners.map(|it| (Gateway::KIND, &it.gateway))).enumerate() {
                let position = all.iter().position(|it| it.kind == kind && it.key == *key).unwrap_or(all.len());
                all.extend((position == all.len()).then(|| Self::new(kind, key)));
                all[position].rules[side] = (nth == 0).then_some(winner.position[0]);
            }
        }
        all
    }
}

/// The names of the details in which two outcomes differ. `path_differs` says whether their new paths do.
pub fn differing([before, after]: [&Outcome<'_>; 2], path_differs: bool) -> Vec<&'static str> {
    let differs = |name: &&str| match (*name, after.answer) {
        (Detail::REWRITE, _) => path_differs,
        (Detail::ANSWER, Answer::Redirect { .. }) if path_differs => true,
        _ => before.detail(name).map(|it| it.digest) != after.detail(name).map(|it| it.digest),
    };
    if std::mem::discriminant(&before.answer) != std::mem::discriminant(&after.answer) {
        // The other details of two different answers would only be noise.
        return [Detail::ANSWER, Detail::ACCESS].into_iter().filter(differs).collect();
    }
    let added = after.details.iter().filter(|detail| before.detail(detail.name).is_none());
    before.details.iter().chain(added).map(|detail| detail.name).filter(differs).collect()
}

/// The named details of each side, in words.
pub fn describe(names: &[&'static str], details: [&[Detail]; 2], are_served: [bool; 2]) -> [String; 2] {
    let is_switched = are_served[0] != are_served[1];
    let [before, mut after] = [0, 1].map(|side| {
        let each = names.iter().filter_map(|name| match details[side].iter().find(|detail| detail.name == *name) {
            Some(detail) => Some(detail.text.clone()),
            None => (!is_switched).then(|| format!("no {name}")),
        });
        Vec::from_iter(each).join("; ")
    });
    if before == after {
        after += ", with other settings";
    }
    [before, after]
}
