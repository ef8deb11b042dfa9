//! BackendTLSPolicy, and APISIX's policies. A route applies those that target it or its backends, and publishes what became of each.

mod backend;
mod http;
mod status;
mod stream;
mod tls;

use troupe_actors::{Derived, Index, Key, Kind, Needs, Object, Resource, Status, View};

pub use status::Statuses;
pub use tls::TlsChecks;

use super::engine::EngineKind;
use super::{Problem, id_of};
use crate::api::apisix::policy::{Ancestor, BackendPolicy, HttpPolicy, StreamPolicy, Target};

pub trait Policy: Resource {
    const NAME: &str;
    /// Under [`id_of`] each. Users often get a target's group wrong, and its kind says enough.
    const BY_TARGET: Index<Object<Self>> = Index::new("target", |policy| {
        policy.targets().iter().map(|target| id_of(&target.kind, &policy.key.sibling(&target.name))).collect()
    });

    fn targets(&self) -> &[Target];

    /// The only engine that can honour it, if not both can.
    fn engine(&self) -> Option<EngineKind> {
        Some(EngineKind::Apisix)
    }

    /// What its status says besides whether it is accepted.
    fn complete(entry: Status, _: &Key, _: &View<'_>) -> Status {
        entry
    }
}

/// Declares what a [`Court`] reads.
pub fn needs(needs: &mut Needs<'_>) {
    tls::needs(needs);
    needs.watch::<BackendPolicy>().index(&BackendPolicy::BY_TARGET);
    needs.watch::<HttpPolicy>().index(&HttpPolicy::BY_TARGET);
    needs.watch::<StreamPolicy>().index(&StreamPolicy::BY_TARGET);
}

/// What became of one policy, for one route.
#[derive(Clone, PartialEq)]
pub struct Ruling {
    policy: Key,
    engine: Option<EngineKind>,
    problem: Option<Problem>,
}

/// Those of one route, under its id.
#[derive(PartialEq)]
pub struct Rulings {
    pub rulings: Vec<Ruling>,
    pub venues: Vec<Venue>,
}

/// A Gateway or an IngressClass that serves the route.
#[derive(PartialEq)]
pub struct Venue {
    pub ancestor: Ancestor,
    pub engine: EngineKind,
    /// Whether the proxy has rejected the route. Absent until it has been asked.
    pub is_rejected: Option<bool>,
}

impl Derived for Rulings {}

impl Rulings {
    const BY_POLICY: Index<Self> =
        Index::new("policy", |all| all.rulings.iter().map(|ruling| ruling.policy.clone()).collect());
}

/// Decides between the policies that bear on one route.
pub struct Court<'a> {
    view: &'a View<'a>,
    pub rulings: Vec<Ruling>,
}

/// A policy, and the section that it names.
type Candidate<'a, P> = (&'a Object<P>, Option<&'a str>);

impl<'a> Court<'a> {
    pub fn new(view: &'a View<'a>) -> Self {
        Self { view, rulings: Vec::new() }
    }

    /// The oldest first, and then by name.
    fn candidates<P: Policy>(&self, kind: Kind, key: &Key) -> Vec<Candidate<'a, P>> {
        let mut all = Vec::new();
        for (_, policy) in self.view.find(&P::BY_TARGET, &id_of(kind, key)) {
            let targets =
                policy.targets().iter().filter(|target| target.kind == kind.name() && target.name == key.name());
            all.extend(targets.map(|target| (policy, target.section_name.as_deref())));
        }
        all.sort_by_key(|(policy, _)| policy.meta.created);
        all
    }

    fn rule<P: Policy>(&mut self, policy: &Object<P>, problem: Option<Problem>) {
        let ruling = Ruling { policy: id_of(P::KIND, &policy.key), engine: policy.engine(), problem };
        if !self.rulings.contains(&ruling) {
            self.rulings.push(ruling);
        }
    }

    fn invalid<P: Policy>(&mut self, policy: &Object<P>, why: String) {
        self.rule(policy, Some(Problem::new("Invalid", why)));
    }

    /// Unless it is the winner, which can name one target twice.
    fn conflicted<P: Policy>(&mut self, policy: &Object<P>, winner: &Object<P>, target: &str) {
        if policy.key != winner.key {
            let message = format!("The older {} {} counts for {target}", P::KIND, winner.key.name());
            self.rule(policy, Some(Problem::new("Conflicted", message)));
        }
    }
}
