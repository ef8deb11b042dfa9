//! `troupe explain`: creates an Explanation, waits for the leader's answer, and prints it.

use std::fmt::Write;

use anyhow::{Context, Result, anyhow, bail};
use troupe_actors::ExplainSection;

use super::args::Explain;
use super::client::Client;
use super::explanation::ask;
use crate::cli::output::print;
use crate::explain::{Question, Request, Subject};
use crate::util::printable;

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
        let question = question(&arguments, namespace)?;
        let mut answer = ask(&client, namespace, &question, arguments.timeout).await?;
        if answer.operator_namespace != namespace {
            answer = ask(&client, &answer.operator_namespace, &question, arguments.timeout).await.unwrap_or(answer);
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
