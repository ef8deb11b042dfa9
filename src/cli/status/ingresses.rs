//! The problems of Ingresses. An Ingress has no conditions, and its Events outlast their cause.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use futures::future::join_all;
use serde_json::Value as Json;
use troupe_actors::{Key, Resource};

use crate::api::ingress::Ingress;
use crate::cli::client::Client;
use crate::cli::explanation::ask;
use crate::cli::object::{key_of, text};
use crate::explain::{Answer, HEALTHY, PROBLEM, Question, Subject};

const QUESTIONS_AT_ONCE: usize = 20;
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Asks the leader about each Ingress that has a warning. If it cannot be asked, the last warning stands, with its time.
pub async fn problems(client: &Client, routes: &[Json], warnings: &[Json]) -> BTreeMap<Key, String> {
    let mut problems = last_warnings(routes, warnings);
    for keys in Vec::from_iter(problems.keys().cloned()).chunks(QUESTIONS_AT_ONCE) {
        let answers = join_all(keys.iter().map(|key| explain(client, key))).await;
        if answers.iter().all(Result::is_err) {
            break;
        }
        for (key, answer) in keys.iter().zip(answers) {
            let sections = answer.ok().and_then(|answer| answer.outcome.ok()).unwrap_or_default();
            let mut lines = sections.into_iter().flat_map(|section| section.lines);
            match lines.find(|(label, line)| label == PROBLEM || line == HEALTHY) {
                Some((label, problem)) if label == PROBLEM => _ = problems.insert(key.clone(), problem),
                Some(_) => _ = problems.remove(key),
                // The leader knows nothing of another controller's Ingress.
                None => {}
            }
        }
    }
    problems
}

async fn explain(client: &Client, key: &Key) -> Result<Answer> {
    let subject =
        Subject { kind: Ingress::KIND.name().into(), namespace: key.namespace().into(), name: key.name().into() };
    ask(client, key.namespace(), &Question::Object(subject), TIME_LIMIT).await
}

/// The last warning of each Ingress among `routes`.
fn last_warnings(routes: &[Json], events: &[Json]) -> BTreeMap<Key, String> {
    let ingresses = BTreeSet::from_iter(routes.iter().filter(|it| it["kind"] == Ingress::KIND.name()).map(key_of));
    let mut last = BTreeMap::new();
    for event in events {
        let (about, time) = (&event["involvedObject"], event["lastTimestamp"].as_str().or(event["eventTime"].as_str()));
        let warning = (time.unwrap_or_default(), text(&event["reason"]), text(&event["message"]));
        let known = last.entry(Key::new(text(&about["namespace"]), text(&about["name"]))).or_insert(warning);
        *known = warning.max(*known);
    }
    last.retain(|key, _| ingresses.contains(key));
    last.into_iter().map(|(key, (time, reason, message))| (key, format!("{reason}, as of {time}: {message}"))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_warning_has_its_time_and_goes_with_its_ingress() {
        let routes = [json!({"kind": "Ingress", "metadata": {"namespace": "a", "name": "web"}})];
        let warning = |name| json!({"involvedObject": {"namespace": "a", "name": name}, "eventTime": "noon", "reason": "R", "message": "m"});
        let expected = BTreeMap::from([(Key::new("a", "web"), "R, as of noon: m".to_owned())]);
        assert_eq!(last_warnings(&routes, &["web", "deleted"].map(warning)), expected);
    }
}
