//! Turns drafts into the rules of the IR.

use std::collections::BTreeMap;

use super::host::Host;
use super::location::Location;
use super::translator::Translator;
use crate::api::Problem;
use crate::gateway::ir::{
    Action, Binding, Filters, FixedAnswer, HeaderChange, HeaderOperation, Headers, Match, NewPath, Part, Processing,
    Redirect, Rule, RuleHosts, Template, Test, Transport, decoded,
};

/// A rule before it is given its bindings.
#[derive(Clone)]
pub struct Draft {
    pub matcher: Match,
    pub action: Action,
    pub processing: Processing,
    pub policy: Option<Box<str>>,
}

impl Draft {
    pub fn new(location: &Location, processing: &Processing) -> Self {
        Self {
            matcher: location.matcher.clone(),
            action: Action::Forward(Box::default()),
            processing: processing.clone(),
            policy: None,
        }
    }

    pub fn testing(mut self, tests: impl IntoIterator<Item = Test>) -> Self {
        self.matcher.tests = self.matcher.tests.into_iter().chain(tests).collect();
        self
    }

    pub fn answering(mut self, answer: FixedAnswer) -> Self {
        self.processing.answer = Some(answer);
        self
    }

    pub fn redirecting(self, redirect: Redirect) -> Self {
        Self { action: Action::Redirect(redirect.into()), ..self }
    }
}

impl Translator<'_> {
    pub(super) fn close(&mut self, host: &Host<'_>, location: &Location, status: u16, problem: Problem) {
        self.note(Problem { message: format!("{}. Its paths are closed", problem.message), ..problem });
        let draft = Draft::new(location, &Processing::default());
        let draft = if status == 503 {
            Draft { action: Action::DirectResponse, ..draft }
        } else {
            draft.answering(FixedAnswer::of(status))
        };
        self.add_everywhere(host, location.priority, draft);
    }

    pub(super) fn add_everywhere(&mut self, host: &Host<'_>, priority: i64, draft: Draft) {
        host.bindings().iter().for_each(|bindings| self.add(bindings, priority, draft.clone()));
    }

    /// Adds a rule on bindings of one transport. Whatever Gateway API's filters can say is said with those.
    pub(super) fn add(
        &mut self,
        bindings: &[Binding],
        priority: i64,
        Draft { matcher, action, mut processing, policy }: Draft,
    ) {
        let is_https = bindings[0].transport == Transport::Https;
        let hsts = self
            .config
            .hsts()
            .filter(|_| is_https && action != Action::DirectResponse)
            .map(|value| Template::text(&value));
        let hsts = hsts.map(|value| HeaderChange {
            operation: HeaderOperation::Set,
            name: "strict-transport-security".into(),
            value,
        });
        processing.response_headers.splice(..0, hsts);

        let has_constant_host = |change: &mut HeaderChange| {
            change.name == "host" && change.value.constant().is_some_and(|it| !it.is_empty())
        };
        let host = processing
            .request_headers
            .extract_if(.., has_constant_host)
            .last()
            .map(|change| change.value.to_string().into());
        let is_whole = |uri: &mut Template| matches!(&uri.0[..], [Part::Text(path), Part::Query(_)] if path.starts_with('/') && !path.contains('?'));
        let path = processing.uri.take_if(is_whole).map(|uri| NewPath::Whole(decoded(&uri.to_string()).into()));
        let [request_headers, response_headers] =
            [&mut processing.request_headers, &mut processing.response_headers].map(take_constants);
        let changes = processing.request_headers.iter().chain(&processing.response_headers).map(|change| &change.value);
        let mut templates = changes.chain(&processing.uri).chain(processing.answer.iter().flat_map(|it| &it.location));
        if !templates.any(Template::has_groups) {
            processing.groups = None;
        }
        // The proxy needs its processing also to give a backend, or a redirect, the path as the client wrote it.
        let is_needed = processing != Processing::default() || self.can_process && action != Action::DirectResponse;
        let processing = is_needed.then(|| processing.into());

        let scheme = if is_https { "https" } else { "http" };
        let name = format!(
            "{} ({scheme}://{}{})",
            self.rules.len(),
            bindings[0].hostname.as_deref().unwrap_or("*"),
            matcher.path
        );
        self.rules.push(Rule {
            filters: Filters { request_headers, response_headers, host, path, processing, ..Filters::default() }
                .boxed(),
            hosts: Some(RuleHosts { name: name.into(), bindings: bindings.into() }.into()),
            priority: Some(priority),
            name: policy,
            ..Rule::new([matcher].into(), action)
        });
    }
}

/// Takes the changes that are the same for every request and status, and are the only ones to their header.
fn take_constants(changes: &mut Vec<HeaderChange>) -> Option<Headers> {
    let (mut counts, mut headers) = (BTreeMap::<String, usize>::new(), Headers::default());
    changes.iter().for_each(|change| *counts.entry(change.name.clone()).or_default() += 1);
    changes.retain(|HeaderChange { operation, name, value }| {
        match (operation, value.constant().filter(|_| counts[name] == 1 && name != "host")) {
            (HeaderOperation::AddUnlessError, _) | (_, None) => return true,
            (HeaderOperation::Set, Some("")) => headers.remove.push(name[..].into()),
            (HeaderOperation::Add, Some("")) => {}
            (HeaderOperation::Set, Some(text)) => headers.set.push((name[..].into(), text.into())),
            (HeaderOperation::Add, Some(text)) => headers.add.push((name[..].into(), text.into())),
        }
        false
    });
    (headers != Headers::default()).then_some(headers)
}
