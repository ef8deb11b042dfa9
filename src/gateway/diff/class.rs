//! A class of requests, as `troupe diff` prints it. Users' scripts read its JSON, so the field names are stable.

use std::collections::BTreeMap;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value as Json, json};

use super::partition::{self, Grammar};
use crate::gateway::routing::{
    Arrival, Candidate, Condition, Field, Literal, Request, Scheme, Table, TextTest, on_wire,
};

const IN_A_QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Serialize)]
pub struct Class {
    pub scheme: &'static str,
    pub port: u16,
    pub host: String,
    /// The requests pass all of these tests.
    pub matches: Vec<Test>,
    /// They do not pass all the tests of any one of these lists.
    pub except: Vec<Vec<Test>>,
    /// `None` if it is not known whether the class has any request.
    pub example: Option<Example>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Test {
    /// `path`, `method`, `header`, `query`, or `other` for a test that only the proxy can make.
    on: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    /// `exact`, `prefix`, `starts`, `regex` or `oneOf`.
    r#type: &'static str,
    value: Json,
    #[serde(skip)]
    words: String,
}

#[derive(Serialize)]
pub struct Example {
    method: String,
    url: String,
    headers: BTreeMap<String, String>,
    /// A command that sends it.
    pub command: String,
}

impl Class {
    /// Every request of an arrival.
    pub fn new(Arrival { scheme, port, .. }: &Arrival, host: &str) -> Self {
        let (matches, except) = Default::default();
        Self { scheme: scheme.name(), port: *port, host: host.into(), matches, except, example: None }
    }

    /// Narrows the class to the requests that these winners get from their tables.
    pub fn won_by(mut self, tables: [&Table<'_>; 2], winners: [Option<usize>; 2]) -> Self {
        let own = Vec::from_iter([0, 1].into_iter().filter_map(|side| Some(&tables[side].candidates[winners[side]?])));
        self.matches = tests(&own);
        for (table, winner) in tables.into_iter().zip(winners) {
            let earlier = &table.candidates[..winner.unwrap_or(table.candidates.len())];
            self.except.extend(earlier.iter().filter(|other| may_overlap(other, &own)).map(|other| tests(&[other])));
        }
        self.except.iter_mut().for_each(|tests| tests.retain(|test| !self.matches.contains(test)));
        self.except.sort_by_cached_key(|tests| words(tests));
        self.except.dedup();
        self
    }

    /// Narrows the class to the requests that one candidate matches, whether or not it wins them.
    pub fn matched_by(self, candidate: &Candidate<'_>) -> Self {
        Self { matches: tests(&[candidate]), ..self }
    }

    /// Describes the class, from its path on.
    pub fn words(&self) -> String {
        const SHOWN: usize = 3;
        let mut except = Vec::from_iter(
            self.except.iter().take(SHOWN).map(|tests| words(tests).trim_start_matches(" with ").trim().to_owned()),
        );
        except.extend((self.except.len() > SHOWN).then(|| format!("{} more", self.except.len() - SHOWN)));
        let is_any_path = self.scheme.starts_with("http") && self.matches.iter().all(|test| test.on != "path");
        let any_path = if is_any_path { "/*" } else { "" };
        let start = if except.is_empty() { "" } else { ", except " };
        format!("{any_path}{}{start}{}", words(&self.matches), except.join(" and "))
    }
}

fn words(tests: &[Test]) -> String {
    let [paths, others] = [true, false]
        .map(|is_path| Vec::from_iter(tests.iter().filter(|it| (it.on == "path") == is_path).map(|it| &*it.words)));
    format!("{}{}{}", paths.join(" and "), if others.is_empty() { "" } else { " with " }, others.join(", "))
}

/// The tests of all these candidates, without a path that a narrower one implies.
fn tests(candidates: &[&Candidate<'_>]) -> Vec<Test> {
    let paths = Vec::from_iter(candidates.iter().flat_map(|candidate| &candidate.path));
    let needed =
        paths.iter().filter(|wide| !paths.iter().any(|narrow| implies(narrow, wide) && !implies(wide, narrow)));
    let needed = needed.map(|test| {
        let words = match test {
            TextTest::Literal(Literal::Exact, path) => path.clone(),
            TextTest::Literal(Literal::Prefix, prefix) => format!("{prefix}/*"),
            TextTest::Literal(Literal::Starts, start) => format!("{start}*"),
            TextTest::Regex(regex) => format!(" ~ {}", regex.pattern),
        };
        of_text("path", None, test, words)
    });
    let conditions = candidates.iter().flat_map(|candidate| &candidate.conditions).map(|(field, condition)| {
        let words = condition.describe(field);
        match (field, condition) {
            (Field::Header(name), Condition::Text(test)) => of_text("header", Some(name), test, words),
            (Field::Query(name), Condition::Text(test)) => of_text("query", Some(name), test, words),
            (_, Condition::OneOf(all)) => Test { on: "method", name: None, r#type: "oneOf", value: json!(all), words },
            _ => Test { on: "other", name: None, r#type: "exact", value: json!(words), words },
        }
    });
    needed.chain(conditions).fold(Vec::new(), |mut all, test| {
        all.extend((!all.contains(&test)).then_some(test));
        all
    })
}

fn of_text(on: &'static str, name: Option<&String>, test: &TextTest, words: String) -> Test {
    let (r#type, value) = match test {
        TextTest::Literal(Literal::Exact, text) => ("exact", text),
        TextTest::Literal(Literal::Prefix, text) => ("prefix", text),
        TextTest::Literal(Literal::Starts, text) => ("starts", text),
        TextTest::Regex(regex) => ("regex", &regex.pattern),
    };
    Test { on, name: name.cloned(), r#type, value: json!(value), words }
}

/// Whether every text that passes `narrow` is sure to pass `wide`.
fn implies(narrow: &TextTest, wide: &TextTest) -> bool {
    match (narrow, wide) {
        (TextTest::Literal(Literal::Exact, text), _) => wide.matches(text) == Some(true),
        (TextTest::Literal(Literal::Starts, start), TextTest::Literal(Literal::Prefix, prefix)) if start == prefix => {
            false
        }
        (TextTest::Literal(_, text), TextTest::Literal(Literal::Prefix | Literal::Starts, _)) => {
            wide.matches(text) == Some(true)
        }
        _ => false,
    }
}

/// False only if no request can match `other` and all of `own`.
fn may_overlap(other: &Candidate<'_>, own: &[&Candidate<'_>]) -> bool {
    let share_a_text = |one: &TextTest, other: &TextTest, grammar| match (one, other) {
        (TextTest::Literal(..), TextTest::Literal(..)) => implies(one, other) || implies(other, one),
        (TextTest::Literal(Literal::Exact, text), test) | (test, TextTest::Literal(Literal::Exact, text)) => {
            test.matches(text) != Some(false)
        }
        _ => !matches!(partition::example([one, other].into_iter(), grammar), Ok(None)),
    };
    let agree = |(field, one): &(Field, Condition), (other_field, other): &(Field, Condition)| match (one, other) {
        _ if field != other_field => true,
        (Condition::OneOf(one), Condition::OneOf(other)) => one.iter().any(|method| other.contains(method)),
        (Condition::Text(one), Condition::Text(other)) => share_a_text(one, other, Grammar::Query),
        _ => true,
    };
    own.iter().all(|own| {
        own.path.iter().all(|test| other.path.iter().all(|it| share_a_text(test, it, Grammar::Path)))
            && own.conditions.iter().all(|condition| other.conditions.iter().all(|it| agree(condition, it)))
    })
}

impl Example {
    pub fn new(arrival: &Arrival, request: &Request) -> Self {
        let (mut headers, mut query) = (BTreeMap::new(), Vec::new());
        for (field, value) in &request.fields {
            match field {
                Field::Header(name) => _ = headers.insert(name.clone(), value.clone()),
                Field::Query(name) => {
                    query.push([name, value].map(|it| utf8_percent_encode(it, IN_A_QUERY).to_string()).join("="))
                }
                Field::Method | Field::Opaque(_) => {}
            }
        }
        let method = request.get(&Field::Method).unwrap_or_default().to_owned();
        let url = format!(
            "{arrival}{}{}{}",
            on_wire(&request.path),
            if query.is_empty() { "" } else { "?" },
            query.join("&")
        );
        let mut arguments = match &*method {
            "GET" => vec!["curl".into()],
            "HEAD" => vec!["curl".into(), "-I".into()],
            _ => vec!["curl".into(), "-X".into(), method.clone()],
        };
        for (name, value) in &headers {
            // curl would drop a header that has nothing after its colon.
            arguments
                .extend(["-H".into(), if value.is_empty() { format!("{name};") } else { format!("{name}: {value}") }]);
        }
        arguments.push(url.clone());
        let Arrival { scheme, port, .. } = arrival;
        let (url, command) = match scheme {
            Scheme::Http | Scheme::Tls => (url, Vec::from_iter(arguments.iter().map(|it| quoted(it))).join(" ")),
            Scheme::Tcp => (arrival.to_string(), format!("curl telnet://ADDRESS:{port}")),
            Scheme::Udp => (arrival.to_string(), format!("nc -u ADDRESS {port}")),
        };
        Self { method, url, headers, command }
    }
}

/// Quotes an argument for a shell, so that it stays text.
fn quoted(text: &str) -> String {
    match text.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:%".contains(c)) {
        true => text.into(),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}
