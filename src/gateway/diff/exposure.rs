//! Finds a way to a backend that lacks protection which every earlier way had.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use troupe_actors::Key;

use super::hosts::Hosts;
use super::partition::{self, Grammar};
use crate::gateway::ir::Binding;
use crate::gateway::routing::{Arrival, Candidate, Outcome, Protection, Router, Table};

/// A Service and its port.
type Backend = (Key, u16);

/// A candidate that sends requests to a backend.
struct Way<'a> {
    table: Rc<Table<'a>>,
    position: usize,
    protection: Protection,
    /// A path that it takes.
    path: Option<String>,
}

/// The ways to each backend before the change, through all data planes. They are worked out when they are first needed.
pub struct Ways<'r, 'a> {
    data_planes: Vec<(&'r Router<'a>, &'r Hosts<'a>)>,
    /// These two have a data plane's position.
    bindings: Option<HashMap<Backend, BTreeSet<(usize, &'a Binding)>>>,
    tables: HashMap<(usize, Arrival), Rc<Table<'a>>>,
    ways: HashMap<Backend, Rc<[Way<'a>]>>,
    /// What a request needed in order to reach a backend with some path.
    needed: HashMap<(Backend, String), Option<Protection>>,
}

pub struct Exposure {
    pub reason: String,
    /// The path of a request that shows it.
    pub path: String,
}

impl<'r, 'a> Ways<'r, 'a> {
    pub fn new(data_planes: Vec<(&'r Router<'a>, &'r Hosts<'a>)>) -> Self {
        let (bindings, tables, ways, needed) = Default::default();
        Self { data_planes, bindings, tables, ways, needed }
    }

    /// Checks the class of requests that `candidate` now gets. `path` is one of theirs, and `is_in_class` tests others.
    pub fn exposure(
        &mut self,
        (candidate, outcome): (&Candidate<'_>, &Outcome<'_>),
        path: &str,
        is_in_class: impl Fn(&str) -> bool,
    ) -> Option<Exposure> {
        outcome.backends.iter().find_map(|target| {
            let backend = (target.service.clone(), target.port);
            let ways = self.ways(&backend);
            let guarded = ways.iter().filter(|way| way.protection.beyond(outcome.protection).is_some());
            let guarded = guarded.filter_map(|way| Some(way.candidate().new_path(way.path.as_ref()?)));
            let mut guarded = guarded.peekable();
            guarded.peek()?;
            let round = guarded.filter_map(|sent| Some((candidate.old_path(&sent, || Some(path.into()))?, sent)));
            let mut tried = BTreeSet::new();
            let mut paths = [(path.to_owned(), candidate.new_path(path))].into_iter().chain(round);
            paths.find_map(|(path, sent)| {
                (tried.insert(sent.clone()) && is_in_class(&path)).then_some(())?;
                let lost = self.needed(&backend, &ways, &sent)?.beyond(outcome.protection)?;
                let what = if candidate.matcher.is_some() { format!("{sent} on ") } else { String::new() };
                Some(Exposure { reason: format!("{what}Service {}:{} needed {lost}", backend.0, backend.1), path })
            })
        })
    }

    /// For a path that no request could reach, what every way to the backend needed.
    fn needed(&mut self, backend: &Backend, ways: &[Way<'a>], sent: &str) -> Option<Protection> {
        *self.needed.entry((backend.clone(), sent.into())).or_insert_with(|| {
            let common =
                |ways: &mut dyn Iterator<Item = &Way<'a>>| ways.map(|it| it.protection).reduce(Protection::common);
            common(&mut ways.iter().filter(|way| way.sends(sent))).or_else(|| common(&mut ways.iter()))
        })
    }

    fn ways(&mut self, backend: &Backend) -> Rc<[Way<'a>]> {
        if let Some(known) = self.ways.get(backend) {
            return known.clone();
        }
        let bindings = self.bindings.get_or_insert_with(|| {
            let mut all = HashMap::<_, BTreeSet<_>>::new();
            let routes = self.data_planes.iter().enumerate();
            let routes = routes.flat_map(|(nth, (router, _))| router.config.routes.iter().map(move |it| (nth, it)));
            for (nth, effective, rule) in routes.flat_map(|(nth, it)| it.rules.iter().map(move |rule| (nth, it, rule)))
            {
                for target in rule.backends().iter().filter_map(|backend| backend.target.as_ref()) {
                    let served = effective.served_bindings(rule).map(|(_, binding)| (nth, binding));
                    all.entry((target.service.clone(), target.port)).or_default().extend(served);
                }
            }
            all
        });
        let mut ways = Vec::new();
        for &(nth, binding) in bindings.get(backend).into_iter().flatten() {
            let (router, hosts) = self.data_planes[nth];
            let Some(arrival) = hosts.arrival_at(binding) else { continue };
            let table = self.tables.entry((nth, arrival)).or_insert_with_key(|(_, it)| router.table(it).into());
            for (position, candidate) in table.candidates.iter().enumerate() {
                let mut targets = candidate.rule.backends().iter().filter(|it| it.weight > 0).flat_map(|it| &it.target);
                if targets.any(|it| (&it.service, it.port) == (&backend.0, backend.1))
                    && !candidate.policies.is_closed()
                {
                    let path = partition::example(candidate.path.iter(), Grammar::Path).ok().flatten();
                    ways.push(Way {
                        table: table.clone(),
                        position,
                        protection: Protection::of(candidate, router),
                        path,
                    });
                }
            }
        }
        self.ways.entry(backend.clone()).or_insert(ways.into()).clone()
    }
}

impl<'a> Way<'a> {
    fn candidate(&self) -> &Candidate<'a> {
        &self.table.candidates[self.position]
    }

    /// Whether some request takes this way, and reaches the backend with the path `sent`.
    fn sends(&self, sent: &str) -> bool {
        let Some(path) = self.candidate().old_path(sent, || self.path.clone()) else { return false };
        let earlier = &self.table.candidates[..self.position];
        !earlier.iter().any(|other| other.conditions.is_empty() && other.takes_path(&path))
    }
}
