//! Finds every pair of candidates such that one gets some request before a change, and the other gets it afterwards.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::partition::{Budget, Grammar, Input, TooComplex, partition};
use crate::gateway::routing::{Candidate, Condition, Field, Request, Table, TextTest};

const METHODS: [&str; 8] = ["GET", "POST", "PUT", "DELETE", "PATCH", "OPTIONS", "HEAD", "TRACE"];

/// The position of the winner in each table, if it has one.
pub type Winners = [Option<usize>; 2];

/// The candidates of both tables. One that has not changed, and has kept its place, is here once.
pub struct Merged<'t, 'a> {
    rows: Vec<Row<'t, 'a>>,
}

struct Row<'t, 'a> {
    candidate: &'t Candidate<'a>,
    positions: Winners,
}

impl Row<'_, '_> {
    fn has_changed(&self) -> bool {
        self.positions.contains(&None)
    }
}

impl<'t, 'a> Merged<'t, 'a> {
    /// `is_same` says whether two candidates from the same place in a route take the same requests and treat them alike.
    pub fn new([before, after]: [&'t Table<'a>; 2], is_same: impl Fn(&Candidate<'a>, &Candidate<'a>) -> bool) -> Self {
        let place = |it: &'t Candidate<'a>| (&it.effective.id, it.position, it.policies.prefix);
        let mut places = HashMap::<_, Vec<usize>>::new();
        after
            .candidates
            .iter()
            .enumerate()
            .for_each(|(position, it)| places.entry(place(it)).or_default().push(position));
        let added = |position| Row { candidate: &after.candidates[position], positions: [None, Some(position)] };
        let (mut rows, mut next) = (Vec::new(), 0);
        for (position, candidate) in before.candidates.iter().enumerate() {
            let mut twins = places.get(&place(candidate)).into_iter().flatten().copied();
            let twin = twins.find(|twin| *twin >= next && is_same(candidate, &after.candidates[*twin]));
            if let Some(twin) = twin {
                rows.extend((next..twin).map(added));
                next = twin + 1;
            }
            rows.push(Row { candidate, positions: [Some(position), twin] });
        }
        rows.extend((next..after.candidates.len()).map(added));
        Self { rows }
    }

    /// The candidates that are on one side only.
    pub fn changed(&self) -> impl Iterator<Item = Winners> {
        self.rows.iter().filter(|row| row.has_changed()).map(|row| row.positions)
    }

    /// Calls `found` for each class of requests that has two different winners, with a request and other paths of the class.
    pub fn split(
        &self,
        budget: &Budget,
        found: &mut impl FnMut(Winners, &Request, &[String]),
    ) -> Result<(), TooComplex> {
        let is_final = |row: &Row<'_, '_>| !row.has_changed() && row.candidate.conditions.is_empty();
        let reachable = self.rows.iter().position(|row| is_final(row) && row.candidate.path.is_empty());
        let rows = &self.rows[..reachable.map_or(self.rows.len(), |last| last + 1)];
        let inputs = rows.iter().enumerate().flat_map(|(rank, row)| {
            let (is_wanted, hides_later) = (row.has_changed(), is_final(row) && row.candidate.path.len() == 1);
            row.candidate.path.iter().map(move |test| Input { test, is_wanted, rank, hides_later })
        });
        let (inputs, for_any_path): (Vec<_>, Vec<_>) =
            (inputs.collect(), (0..rows.len()).filter(|row| rows[*row].candidate.path.is_empty()).collect());
        let wants_all = for_any_path.iter().any(|row| rows[*row].has_changed());
        let mut sets = Vec::from_iter(partition(&inputs, Grammar::Path, wants_all, budget)?);
        sets.sort_by_key(|(_, paths)| paths[0].len());
        for (passed, paths) in sets {
            let passed = Vec::from_iter(passed.into_iter().map(|input| inputs[input].rank));
            let whole = passed.chunk_by(usize::eq).filter(|tests| tests.len() == rows[tests[0]].candidate.path.len());
            let mut matching = Vec::from_iter(whole.map(|tests| tests[0]).chain(for_any_path.iter().copied()));
            matching.sort_unstable();
            let mut search = Search {
                rows,
                budget,
                request: Request { path: paths[0].clone(), fields: BTreeMap::new() },
                decided: Vec::new(),
            };
            search.explore(&matching, &mut |winners, request| found(winners, request, &paths))?;
        }
        Ok(())
    }
}

/// Decides one field of a request after another, until both winners are known.
struct Search<'s, 't, 'a> {
    rows: &'s [Row<'t, 'a>],
    budget: &'s Budget,
    request: Request,
    decided: Vec<&'t Field>,
}

impl<'t> Search<'_, 't, '_> {
    /// Each field that is decided takes a level of the stack.
    const MAX_FIELDS: usize = 500;

    /// `matching` are the rows that meet all that is decided.
    fn explore(&mut self, matching: &[usize], found: &mut dyn FnMut(Winners, &Request)) -> Result<(), TooComplex> {
        self.budget.spend(if self.decided.len() < Self::MAX_FIELDS { 1 + matching.len() } else { usize::MAX })?;
        let rows = self.rows;
        let undecided =
            |row: usize| rows[row].candidate.conditions.iter().map(|it| &it.0).find(|it| !self.decided.contains(it));
        let end = matching.iter().position(|row| !rows[*row].has_changed() && undecided(*row).is_none());
        let matching = &matching[..end.map_or(matching.len(), |end| end + 1)];
        if !matching.iter().any(|row| rows[*row].has_changed()) {
            return Ok(());
        }
        let first = [0, 1].map(|side| matching.iter().copied().find(|row| rows[*row].positions[side].is_some()));
        let Some(field) = first.iter().flatten().find_map(|row| undecided(*row)) else {
            found([0, 1].map(|side| rows[first[side]?].positions[side]), &self.request);
            return Ok(());
        };
        let on_field = |row: usize| rows[row].candidate.conditions.iter().filter(|it| it.0 == *field).map(|it| &it.1);
        self.decided.push(field);
        for value in self.values(field, matching.iter().flat_map(|row| on_field(*row)))? {
            let holds = |condition: &Condition| condition.holds(value.as_deref()).unwrap_or(value.is_some());
            let remaining = Vec::from_iter(matching.iter().copied().filter(|row| on_field(*row).all(holds)));
            self.request.fields.extend(value.map(|value| (field.clone(), value)));
            self.budget.spend(matching.len() / 8)?;
            self.explore(&remaining, found)?;
            self.request.fields.remove(field);
        }
        self.decided.pop();
        Ok(())
    }

    /// One value for each way in which the conditions on a field can turn out. `None` leaves the field out.
    fn values<'c>(
        &self,
        field: &Field,
        on_field: impl Iterator<Item = &'c Condition>,
    ) -> Result<Vec<Option<String>>, TooComplex> {
        let (conditions, grammar) = match field {
            Field::Opaque(_) => return Ok(vec![None, Some(String::new())]),
            Field::Method => {
                let (conditions, mut seen) = (Vec::from_iter(on_field), HashSet::new());
                let named =
                    conditions.iter().flat_map(|it| if let Condition::OneOf(all) = it { &all[..] } else { &[] });
                let distinct = METHODS.into_iter().chain(named.map(String::as_str)).filter(|method| {
                    seen.insert(Vec::from_iter(conditions.iter().map(|condition| condition.holds(Some(method)))))
                });
                return Ok(distinct.map(|method| Some(method.into())).collect());
            }
            Field::Header(_) => (on_field, Grammar::Header),
            Field::Query(_) => (on_field, Grammar::Query),
        };
        let tests = conditions.filter_map(|it| -> Option<&TextTest> {
            if let Condition::Text(test) = it { Some(test) } else { None }
        });
        let sets = partition(&Vec::from_iter(tests.map(Input::new)), grammar, false, self.budget)?.into_values();
        let values = sets.map(|examples| examples.into_iter().min_by_key(String::is_empty));
        Ok([None].into_iter().chain(values).collect())
    }
}
