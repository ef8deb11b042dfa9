//! Splits all paths, or all values of a header or parameter, into the sets that some tests treat alike.
//!
//! It walks the tests side by side, a character at a time, so the first text to reach a state is a shortest one.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

use regex_automata::hybrid::LazyStateID;

use crate::gateway::routing::{Literal, Regex, TextTest, on_wire};

/// Two different rewrites agree on at most two paths.
const EXAMPLES: usize = 3;
/// The characters that are tried besides those that a test spells. Earlier ones make for plainer examples.
const PLAIN: &str = "xyzabcdefghijklmnopqrstuvw0123456789XYZABCDEFGHIJKLMNOPQRSTUVW/-_.~:@!$&'()*+,=[]^`{|}\"<> é";
/// A value can have these too. In a path they are spellings of another, or end it.
const ONLY_IN_VALUES: &str = ";\\%?#";

#[derive(Clone, Copy, PartialEq)]
pub enum Grammar {
    /// It begins with a slash, and has no empty or dot segment but a final empty one.
    Path,
    /// It neither begins nor ends with a space.
    Header,
    Query,
}

pub struct Input<'a> {
    pub test: &'a TextTest,
    /// Only texts that pass at least one such test are wanted.
    pub is_wanted: bool,
    /// A lower rank comes first.
    pub rank: usize,
    /// Whether the tests of a later rank do not matter for a text that passes this one.
    pub hides_later: bool,
}

impl<'a> Input<'a> {
    pub fn new(test: &'a TextTest) -> Self {
        Self { test, is_wanted: true, rank: 0, hides_later: false }
    }
}

/// By the positions of the tests that they pass, some texts, the shortest first.
pub type Partition = BTreeMap<Vec<usize>, Vec<String>>;

/// The tests cannot be compared within the [`Budget`].
pub struct TooComplex;

/// How many more steps may be taken.
pub struct Budget(pub Cell<usize>);

impl Budget {
    pub fn spend(&self, steps: usize) -> Result<(), TooComplex> {
        self.0.get().checked_sub(steps).map(|left| self.0.set(left)).ok_or(TooComplex)
    }
}

/// What the end of a text so far means to its [`Grammar`].
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum End {
    Empty,
    Slash,
    Dots(u8),
    /// An escape lacks this many digits.
    Escape(u8),
    Space,
    Other,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    end: End,
    /// The literals that begin with the text so far, and its length while there are any.
    literals: Vec<usize>,
    length: usize,
    regexes: Vec<(usize, LazyStateID)>,
    /// The tests that pass however the text goes on.
    passed: Vec<usize>,
}

/// With `wants_all`, the texts that pass no test are wanted too.
pub fn partition(
    inputs: &[Input<'_>],
    grammar: Grammar,
    wants_all: bool,
    budget: &Budget,
) -> Result<Partition, TooComplex> {
    let mut start = State { end: End::Empty, literals: Vec::new(), length: 0, regexes: Vec::new(), passed: Vec::new() };
    let mut alphabet = Vec::from_iter(PLAIN.chars().chain(ONLY_IN_VALUES.chars().filter(|_| grammar != Grammar::Path)));
    for (position, input) in inputs.iter().enumerate() {
        match input.test {
            TextTest::Literal(..) => start.literals.push(position),
            TextTest::Regex(regex) => {
                start.regexes.push((position, regex.start().ok_or(TooComplex)?));
                alphabet.extend(BTreeSet::from_iter(regex.pattern.chars().filter(|c| !c.is_ascii())));
            }
        }
    }
    let walk = Walk { inputs, grammar };
    let is_wanted = |tests: &[usize]| wants_all || tests.iter().any(|test| inputs[*test].is_wanted);
    let mut found = Partition::new();
    let mut record = |state: &State, text: &str| {
        if let Some(passed) = walk.at_end(state)?.filter(|passed| is_wanted(passed)) {
            let examples = found.entry(passed).or_default();
            examples.extend((examples.len() < EXAMPLES).then(|| text.to_owned()));
        }
        Ok(())
    };
    record(&start, "")?;
    let (mut seen, mut queue) = (HashSet::new(), VecDeque::from([(start, String::new())]));
    while let Some((state, text)) = queue.pop_front() {
        for next in walk.characters(&state, &alphabet) {
            budget.spend(1 + state.literals.len() / 16 + state.regexes.len())?;
            let Some(state) = walk.step(&state, next)? else { continue };
            if is_wanted(&state.literals)
                || is_wanted(&state.passed)
                || state.regexes.iter().any(|it| is_wanted(&[it.0]))
            {
                let text = format!("{text}{next}");
                record(&state, &text)?;
                queue.extend(seen.insert(state.clone()).then_some((state, text)));
            }
        }
    }
    Ok(found)
}

struct Walk<'a> {
    inputs: &'a [Input<'a>],
    grammar: Grammar,
}

impl Walk<'_> {
    /// A literal's kind, and what is left of it.
    fn rest(&self, test: usize, state: &State) -> (Literal, &str) {
        match self.inputs[test].test {
            TextTest::Literal(kind, text) => (*kind, &text[state.length..]),
            TextTest::Regex(_) => (Literal::Exact, ""),
        }
    }

    /// One character for each way in which the tests can go on.
    fn characters(&self, state: &State, alphabet: &[char]) -> Vec<char> {
        let spelled =
            BTreeSet::from_iter(state.literals.iter().filter_map(|it| self.rest(*it, state).1.chars().next()));
        let others = alphabet.iter().copied().filter(|c| !spelled.contains(c));
        match state.end {
            End::Escape(_) => Vec::from_iter(spelled),
            _ if !state.regexes.is_empty() => others.chain(spelled.iter().copied()).collect(),
            _ => {
                let slash = Some('/').filter(|slash| !spelled.contains(slash));
                others.take(1).chain(slash).chain(spelled.iter().copied()).collect()
            }
        }
    }

    /// `None` if the grammar does not allow the character.
    fn step(&self, from: &State, next: char) -> Result<Option<State>, TooComplex> {
        let end = match (self.grammar, from.end, next) {
            (Grammar::Path, End::Slash | End::Dots(_), '/') | (Grammar::Header, End::Empty, ' ') => return Ok(None),
            (Grammar::Path, _, '/') => End::Slash,
            (Grammar::Path, End::Empty, _) => return Ok(None),
            (Grammar::Path, End::Slash, '.') => End::Dots(1),
            (Grammar::Path, End::Dots(1), '.') => End::Dots(2),
            (Grammar::Path, _, '%') => End::Escape(2),
            (Grammar::Path, End::Escape(2), _) => End::Escape(1),
            (Grammar::Header, _, ' ') => End::Space,
            _ => End::Other,
        };
        let (mut literals, mut regexes, mut passed) = (Vec::new(), Vec::new(), from.passed.clone());
        for &test in &from.literals {
            match self.rest(test, from) {
                (Literal::Starts, "") => passed.push(test),
                (Literal::Prefix, "") if next == '/' => passed.push(test),
                (_, rest) => literals.extend(rest.starts_with(next).then_some(test)),
            }
        }
        for &(test, state) in &from.regexes {
            let TextTest::Regex(regex) = self.inputs[test].test else { continue };
            match regex.step(state, next).ok_or(TooComplex)? {
                state if state.is_match() => passed.push(test),
                state => regexes.extend((!state.is_dead()).then_some((test, state))),
            }
        }
        let last_rank = self.trim(&mut passed);
        literals.retain(|test| self.inputs[*test].rank <= last_rank);
        regexes.retain(|(test, _)| self.inputs[*test].rank <= last_rank);
        let length = if literals.is_empty() { 0 } else { from.length + next.len_utf8() };
        Ok(Some(State { end, literals, length, regexes, passed }))
    }

    /// The tests that a text passes if it ends here. `None` if the grammar does not allow that.
    fn at_end(&self, state: &State) -> Result<Option<Vec<usize>>, TooComplex> {
        if !matches!(state.end, End::Slash | End::Other) && (state.end != End::Empty || self.grammar == Grammar::Path) {
            return Ok(None);
        }
        let mut passed = state.passed.clone();
        passed.extend(state.literals.iter().filter(|test| self.rest(**test, state).1.is_empty()));
        for &(test, state) in &state.regexes {
            let TextTest::Regex(regex) = self.inputs[test].test else { continue };
            passed.extend(regex.accepts(state).ok_or(TooComplex)?.then_some(test));
        }
        self.trim(&mut passed);
        Ok(Some(passed))
    }

    /// Sorts the tests that have passed, and drops the hidden ones. Returns the last rank that still matters.
    fn trim(&self, passed: &mut Vec<usize>) -> usize {
        let hiding = passed.iter().map(|test| &self.inputs[*test]).filter(|input| input.hides_later);
        let last_rank = hiding.map(|input| input.rank).min().unwrap_or(usize::MAX);
        passed.retain(|test| self.inputs[*test].rank <= last_rank);
        passed.sort_unstable();
        last_rank
    }
}

/// A path, as a client sends it, that holds a match of a regular expression.
pub fn path_matching(pattern: &str) -> Option<String> {
    let test = TextTest::Regex(Regex::new(pattern, true));
    Some(on_wire(&example([&test].into_iter(), Grammar::Path).ok()??))
}

/// A text that passes all of `tests`, if there is one.
pub fn example<'a>(tests: impl Iterator<Item = &'a TextTest>, grammar: Grammar) -> Result<Option<String>, TooComplex> {
    const STEPS: usize = 200_000;
    let inputs: Vec<_> =
        tests.enumerate().map(|(nth, test)| Input { is_wanted: nth == 0, ..Input::new(test) }).collect();
    let mut found = partition(&inputs, grammar, inputs.is_empty(), &Budget(STEPS.into()))?;
    Ok(found.remove(&Vec::from_iter(0..inputs.len())).and_then(|examples| examples.into_iter().next()))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::gateway::routing::Regex;

    fn test_of_path() -> impl Strategy<Value = (u8, String)> {
        prop_oneof![(0..3_u8, "(/[ab]{1,2}){1,2}"), (Just(3), r"(\^/)?([ab/]|\.|\[ab\])[*+?]?(a|b|\(a\|/b\)){0,2}\$?")]
    }

    proptest! {
        #[test]
        fn every_path_is_in_a_set_whose_examples_pass_the_same_tests(
            sources in prop::collection::vec(test_of_path(), 0..6),
            paths in prop::collection::vec("(/[abc]{1,3}){1,3}/?", 30),
        ) {
            let build = |(kind, text): &(u8, String)| match [Literal::Exact, Literal::Prefix, Literal::Starts].get(usize::from(*kind)) {
                Some(literal) => TextTest::of_path(*literal, text),
                None => TextTest::Regex(Regex::new(text, false)),
            };
            let tests: Vec<_> = sources.iter().map(build).collect();
            let passed = |path: &str| Vec::from_iter((0..tests.len()).filter(|nth| match &sources[*nth] {
                (3, pattern) => regex_lite::Regex::new(pattern).unwrap().is_match(path),
                _ => tests[*nth].matches(path) == Some(true),
            }));
            let inputs: Vec<_> = tests.iter().map(Input::new).collect();
            let found = partition(&inputs, Grammar::Path, true, &Budget(usize::MAX.into())).ok().unwrap();
            for (tests, example) in found.iter().flat_map(|(tests, all)| all.iter().map(move |it| (tests, it))) {
                prop_assert_eq!(&passed(example), tests, "{}", example);
            }
            for path in &paths {
                prop_assert!(found.contains_key(&passed(path)), "{}", path);
            }
        }
    }
}
