//! One line of a proxy's table: which requests it takes, and whose rule gets them.

use std::fmt;

use super::request::{Field, Request};
use super::text::{Literal, Regex, TextTest};
use crate::gateway::ir::{
    Action, Binding, Capabilities, Conditions, EffectiveRoute, Match, NewPath, Part, Path, Policies, Processing,
    RankedMatch, RequestPart, Rule, ServedMatch, Test, decoded, is_under,
};

pub struct Candidate<'a> {
    pub effective: &'a EffectiveRoute,
    pub rule: &'a Rule,
    /// The position of the rule in its route, and of the match in its rule.
    pub position: [usize; 2],
    pub binding: &'a Binding,
    /// `None` for a rule that takes whole connections.
    pub matcher: Option<&'a Match>,
    pub policies: Policies<'a>,
    /// A request's path must pass all of these. There are none if any path will do.
    pub path: Vec<TextTest>,
    pub conditions: Vec<(Field, Condition)>,
}

#[derive(PartialEq)]
pub enum Condition {
    OneOf(Vec<String>),
    Text(TextTest),
    Opaque,
}

pub enum Verdict<'a> {
    Match,
    /// The request passes every test but some that only the proxy can make.
    Perhaps,
    /// Whether the path fails, and the conditions that do.
    Miss(bool, Vec<&'a (Field, Condition)>),
}

impl<'a> Candidate<'a> {
    pub fn of_stream(effective: &'a EffectiveRoute, position: usize, binding: &'a Binding) -> Self {
        let (rule, (path, conditions)) = (&effective.rules[position], Default::default());
        let policies = effective.policies_of(rule, binding);
        Self { effective, rule, position: [position, 0], binding, matcher: None, policies, path, conditions }
    }

    /// A candidate for each path that a policy excepts from a match, and then one for the rest.
    pub fn of_match(served: ServedMatch<'a>, capabilities: &Capabilities) -> impl Iterator<Item = Self> {
        let ServedMatch { ranked, binding, path, takes_head } = served;
        let RankedMatch { effective, rule, matcher, position } = ranked;
        ranked.policies_at(binding).by_prefix(&path).into_iter().map(move |policies| {
            let (own, opaque) = path_test(&path, capabilities);
            let mut conditions = conditions(matcher, takes_head && policies.prefix.is_none());
            conditions.extend(opaque.map(|text| (Field::Opaque(text), Condition::Opaque)));
            let own = own.into_iter().chain(passed(matcher, &RequestPart::Path));
            let path = own.chain(policies.prefix.map(|it| TextTest::of_path(Literal::Prefix, it))).collect();
            Self { effective, rule, position, binding, matcher: Some(matcher), policies, path, conditions }
        })
    }

    pub fn test(&self, request: &Request) -> Verdict<'_> {
        let of_path = Vec::from_iter(self.path.iter().map(|test| test.matches(&request.path)));
        let each = self.conditions.iter().map(|it @ (field, condition)| (condition.holds(request.get(field)), it));
        let each: Vec<_> = each.collect();
        let failed: Vec<_> = each.iter().filter(|(holds, _)| *holds == Some(false)).map(|(_, it)| *it).collect();
        match of_path.contains(&Some(false)) {
            fails_path if fails_path || !failed.is_empty() => Verdict::Miss(fails_path, failed),
            _ if of_path.contains(&None) || each.iter().any(|(holds, _)| holds.is_none()) => Verdict::Perhaps,
            _ => Verdict::Match,
        }
    }

    pub fn takes_path(&self, path: &str) -> bool {
        self.path.iter().all(|test| test.matches(path) != Some(false))
    }

    pub fn is_certain(&self) -> bool {
        self.conditions.iter().all(|(_, condition)| !matches!(condition, Condition::Opaque))
    }

    /// The prefix that is replaced, and what takes its place, in a rewrite or a redirect.
    pub fn rewrite(&self) -> Option<(&'a str, &'a NewPath)> {
        let new = if let Action::Redirect(to) = &self.rule.action { &to.path } else { &self.rule.filters().path };
        Some((self.matcher?.prefix(), new.as_ref()?))
    }

    /// The path that the backend is sent, or that a redirect leads to.
    pub fn new_path(&self, path: &str) -> String {
        match self.rewrite() {
            None => self.rule.processing().and_then(|it| templated_path(it, path)).unwrap_or_else(|| path.into()),
            Some((_, NewPath::Whole(whole))) => whole.to_string(),
            Some((old, NewPath::Prefix(new))) => {
                let rest = path.match_indices('/').nth(old.matches('/').count()).map_or("", |(at, _)| &path[at..]);
                if new.is_empty() && rest.is_empty() { "/".into() } else { format!("{new}{rest}") }
            }
        }
    }

    /// A path whose [new path](Self::new_path) is `new`. `any` gives one that the candidate takes.
    pub fn old_path(&self, new: &str, any: impl FnOnce() -> Option<String>) -> Option<String> {
        let old = match self.rewrite() {
            None => return self.takes_path(new).then(|| new.into()),
            Some((_, NewPath::Whole(whole))) => return (**whole == *new).then(any)?,
            Some((old, NewPath::Prefix(prefix))) => {
                is_under(new, prefix).then(|| [old, &new[prefix.len()..]].concat())?
            }
        };
        Some(if old.is_empty() { "/".into() } else { old }).filter(|old| self.takes_path(old))
    }
}

/// Names the rule, as in `HTTPRoute shop/cart, rule 2`.
impl fmt::Display for Candidate<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, rule {}", self.effective.route.origin, self.position[0] + 1)
    }
}

impl Condition {
    /// `None` if only the proxy can tell.
    pub fn holds(&self, value: Option<&str>) -> Option<bool> {
        match self {
            Self::OneOf(all) => Some(all.iter().any(|one| Some(&**one) == value)),
            Self::Text(test) => value.map_or(Some(false), |value| test.matches(value)),
            Self::Opaque => None,
        }
    }

    /// In words, as in `header x-canary: yes`.
    pub fn describe(&self, field: &Field) -> String {
        let (name, equals) = match field {
            Field::Opaque(text) => return text.clone(),
            Field::Method => ("method".into(), " "),
            Field::Header(name) => (format!("header {name}"), ": "),
            Field::Query(name) => (format!("query {name}"), "="),
        };
        match self {
            Self::OneOf(all) => format!("{name} {}", all.join(" or ")),
            Self::Text(TextTest::Literal(_, text)) => format!("{name}{equals}{text}"),
            Self::Text(TextTest::Regex(regex)) => format!("{name} ~ {}", regex.pattern),
            Self::Opaque => name,
        }
    }
}

/// The path that the backend is sent, if the rule has a template for it.
fn templated_path(processing: &Processing, path: &str) -> Option<String> {
    let template = processing.uri.as_ref()?;
    let groups = processing.groups.as_ref().and_then(|test| regex_lite::Regex::new(&test.pattern).ok()?.captures(path));
    let parts = template.0.iter().map(|part| match part {
        Part::Text(text) => decoded(text),
        Part::Group(number) => {
            groups.as_ref().and_then(|all| all.get((*number).into())).map_or("", |it| it.as_str()).into()
        }
        Part::Path | Part::Uri => path.into(),
        _ => String::new(),
    });
    Some(parts.collect())
}

/// The test of a path, and in words what more the proxy asks of it.
fn path_test(path: &Path, capabilities: &Capabilities) -> (Option<TextTest>, Option<String>) {
    let regex = |pattern: &str| TextTest::Regex(Regex::new(pattern, !capabilities.decodes_paths));
    let test = match path {
        Path::Fallback => None,
        Path::Prefix(start) | Path::Starts(start) if start.is_empty() => None,
        Path::Exact(path) => Some(TextTest::of_path(Literal::Exact, path)),
        Path::Prefix(prefix) => Some(TextTest::of_path(Literal::Prefix, prefix)),
        Path::Starts(start) => Some(TextTest::of_path(Literal::Starts, start)),
        Path::Regex(pattern) => Some(regex(pattern)),
        Path::Method(method) => Some(regex(&format!("^/[^/]+/{}$", regex_syntax::escape(method)))),
        Path::Uris(uris) => match &uris[..] {
            // `:name` and an inner `*` are parameters, if the proxy's router has those.
            [uri] if !uri.trim_end_matches('*').contains(['*', ':']) => {
                return path_test(&Path::of_uri(uri), capabilities);
            }
            [uri] => {
                let start = TextTest::of_path(Literal::Starts, uri.split(['*', ':']).next().unwrap_or_default());
                return (Some(start), Some(format!("a path like {uri}")));
            }
            _ => return (None, Some(format!("a path like {path}"))),
        },
    };
    (test, None)
}

/// The regular expressions that a part of the request must hold a match of.
fn passed<'a>(matcher: &'a Match, on: &'a RequestPart) -> impl Iterator<Item = TextTest> + 'a {
    let tests = matcher.tests.iter().filter(move |test| test.on == *on && !test.is_negated);
    tests.map(move |test| TextTest::Regex(Regex::new(&test.pattern, *on == RequestPart::Path)))
}

fn conditions(matcher: &Match, takes_head: bool) -> Vec<(Field, Condition)> {
    let Match { method, headers, query, tests, path: _, conditions: _ } = matcher;
    let Conditions { methods, addresses, vars, function, invalid: _ } = matcher.conditions();
    let head = (takes_head && method.as_deref() == Some("GET")).then_some("HEAD");
    let methods = method.iter().chain(methods).map(|method| &**method).chain(head).map(String::from);
    let methods = Some(Vec::from_iter(methods)).filter(|all| !all.is_empty());
    let headers = headers.iter().map(|(name, value)| {
        let (field, condition) = (Field::Header(name.to_ascii_lowercase()), Condition::Text(TextTest::of_value(value)));
        // A host is classed by hostnames alone.
        if &**name == "host" {
            (Field::Opaque(condition.describe(&field)), Condition::Opaque)
        } else {
            (field, condition)
        }
    });
    let query = query.iter().map(|(name, value)| (Field::Query(name.to_string()), TextTest::of_value(value)));
    let opaque = (!addresses.is_empty()).then(|| format!("a client in {}", addresses.join(", "))).into_iter();
    let is_known =
        |test: &&Test| !test.is_negated && [RequestPart::Path, RequestPart::ForwardedScheme].contains(&test.on);
    let opaque = opaque.chain(tests.iter().filter(|test| !is_known(test)).map(ToString::to_string));
    let schemes =
        passed(matcher, &RequestPart::ForwardedScheme).map(|test| (Field::Header("x-forwarded-proto".into()), test));
    let opaque = opaque.chain(vars.iter().map(|test| format!("the test {test}")));
    let opaque = opaque.chain(function.iter().map(|code| format!("the function {code:?}")));
    (methods.map(|all| (Field::Method, Condition::OneOf(all))).into_iter().chain(headers))
        .chain(query.chain(schemes).map(|(field, test)| (field, Condition::Text(test))))
        .chain(opaque.map(|text| (Field::Opaque(text), Condition::Opaque)))
        .collect()
}
