//! `troupe explain`: creates an Explanation, waits for the leader's answer, and prints it.

use std::fmt::Write;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use http::Method;
use serde_json::{Value as Json, json};
use tokio::time::{sleep, timeout};
use troupe_actors::{ExplainSection, Resource};

use super::args::Explain;
use super::client::Client;
use crate::cli::output::print;
use crate::explain::{Answer, Explanation, Question, Request, Subject};
use crate::util::printable;

const POLL: Duration = Duration::from_millis(100);
/// kubectl's short names for the kinds that troupe reads.
const SHORT_NAMES: [(&str, &str); 24] = [
    ("ac", "ApisixConsumer"),
    ("agr", "ApisixGlobalRule"),
    ("apc", "ApisixPluginConfig"),
    ("ar", "ApisixRoute"),
    ("atls", "ApisixTls"),
    ("au", "ApisixUpstream"),
    ("btlspolicy", "BackendTLSPolicy"),
    ("cj", "CronJob"),
    ("cm", "ConfigMap"),
    ("deploy", "Deployment"),
    ("ds", "DaemonSet"),
    ("gc", "GatewayClass"),
    ("gtw", "Gateway"),
    ("hpa", "HorizontalPodAutoscaler"),
    ("ing", "Ingress"),
    ("lset", "ListenerSet"),
    ("nic", "NginxIngressController"),
    ("ns", "Namespace"),
    ("pdb", "PodDisruptionBudget"),
    ("po", "Pod"),
    ("refgrant", "ReferenceGrant"),
    ("rs", "ReplicaSet"),
    ("sts", "StatefulSet"),
    ("svc", "Service"),
];

pub fn run(arguments: Explain) -> Result<()> {
    let runtime = crate::util::tokio::new()?;
    let sections = runtime.block_on(async {
        let client = Client::new(arguments.kubeconfig.clone()).await?;
        let namespace = arguments.in_namespace.as_deref().unwrap_or(client.default_namespace());
        let explain = ExplainClient {
            client: &client,
            question: question(&arguments, namespace)?,
            time_limit: arguments.timeout,
        };
        let mut answer = explain.ask(namespace).await?;
        if answer.operator_namespace != namespace {
            answer = explain.ask(&answer.operator_namespace).await.unwrap_or(answer);
        }
        let details = answer.details.into_iter().filter(|_| arguments.verbose);
        anyhow::Ok(Vec::from_iter(answer.outcome.map_err(|why| anyhow!(why))?.into_iter().chain(details)))
    })?;
    print(text(&sections).as_bytes())
}

fn question(Explain { subject, method, header, .. }: &Explain, namespace: &str) -> Result<Question> {
    if subject.contains("://") {
        reqwest::Url::parse(subject).with_context(|| format!("{subject:?} is not a URL"))?;
        let (url, method, headers) = (subject.clone(), method.to_uppercase(), header.clone());
        return Ok(Question::Request(Request { url, method, headers }));
    }
    let [kind, namespace, name] = match subject.split('/').collect::<Vec<_>>()[..] {
        [kind, name] => [kind, namespace, name],
        [kind, namespace, name] => [kind, namespace, name],
        _ => bail!("expected KIND/NAME, KIND/NAMESPACE/NAME or a URL, and not {subject:?}"),
    };
    let kind = SHORT_NAMES.iter().find(|(short, _)| short.eq_ignore_ascii_case(kind)).map_or(kind, |(_, name)| name);
    Ok(Question::Object(Subject { kind: kind.into(), namespace: namespace.into(), name: name.into() }))
}

struct ExplainClient<'a> {
    client: &'a Client,
    question: Question,
    time_limit: Duration,
}

impl ExplainClient<'_> {
    async fn ask(&self, namespace: &str) -> Result<Answer> {
        let kind = Explanation::KIND;
        let manifest = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"generateName": "explain-"}, "spec": self.question});
        let created = self.client.send(Method::POST, kind, [namespace, ""], manifest).await.context("cannot ask")?;
        let key = [namespace, created["metadata"]["name"].as_str().unwrap_or_default()];
        let answered = async {
            loop {
                sleep(POLL).await;
                let read =
                    self.client.send(Method::GET, kind, key, Json::Null).await.context("cannot read the answer")?;
                if let Some(answer) = read.pointer("/status/answer") {
                    return serde_json::from_value(answer.clone())
                        .context("the answer is from another release of troupe");
                }
            }
        };
        let answer = timeout(self.time_limit, answered).await;
        // If this fails, the leader deletes the Explanation after a minute.
        _ = self.client.send(Method::DELETE, kind, key, Json::Null).await;
        answer.map_err(|_| {
            anyhow!("no answer in {:?}; is troupe running, and may it watch Explanations?", self.time_limit)
        })?
    }
}

fn text(sections: &[ExplainSection]) -> String {
    let mut text = String::new();
    for ExplainSection { heading, lines, .. } in sections {
        _ = writeln!(text, "{}{heading}", if text.is_empty() { "" } else { "\n" });
        for (position, (label, line)) in lines.iter().enumerate() {
            let is_repeated = position > 0 && lines[position - 1].0 == *label;
            _ = writeln!(text, "  {:<11} {line}", if is_repeated { "" } else { label });
        }
    }
    // The answer quotes objects, whose authors must not be able to send escape sequences to the terminal.
    text.lines().map(|line| printable(line) + "\n").collect()
}
