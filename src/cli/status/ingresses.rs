//! The problems of Ingresses. An Ingress has no conditions, and its Events outlast their cause.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures::future::join_all;
use serde_json::Value as Json;
use troupe_actors::{Key, Resource};

use crate::api::ingress::Ingress;
use crate::cli::client::Client;
use crate::cli::explanation::ask;
use crate::cli::object::{key_of, text};
use crate::explain::{HEALTHY, PROBLEM, Question, Subject};

const QUESTIONS_AT_ONCE: usize = 20;
const TIME_LIMIT: Duration = Duration::from_secs(3);

/// Asks the leader about each Ingress that has a warning. If it cannot be asked, the last warning stands, with its time.
pub async fn problems(client: &Client, routes: &[Json], warnings: &[Json]) -> BTreeMap<Key, String> {
    let mut problems = last_warnings(routes, warnings);
    for keys in Vec::from_iter(problems.keys().cloned()).chunks(QUESTIONS_AT_ONCE) {
        let answers = join_all(keys.iter().map(async |key| Some((key, current_problem(client, key).await?)))).await;
        if answers.iter().all(Option::is_none) {
            break;
        }
        for (key, problem) in answers.into_iter().flatten() {
            problems.remove(key);
            problems.extend(problem.map(|problem| (key.clone(), problem)));
        }
    }
    problems
}

/// The outer `None` says that nobody answers, or that the leader knows nothing of the Ingress.
async fn current_problem(client: &Client, key: &Key) -> Option<Option<String>> {
    let subject =
        Subject { kind: Ingress::KIND.name().into(), namespace: key.namespace().into(), name: key.name().into() };
    let answer = ask(client, key.namespace(), &Question::Object(subject), TIME_LIMIT).await.ok()?;
    let mut lines = answer.outcome.ok()?.into_iter().flat_map(|section| section.lines);
    lines.find_map(|(label, line)| if label == PROBLEM { Some(Some(line)) } else { (line == HEALTHY).then_some(None) })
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
