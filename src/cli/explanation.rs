//! Asks the leader a question, by creating an Explanation.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use http::Method;
use serde_json::{Value as Json, json};
use tokio::time::{sleep, timeout};
use troupe_actors::Resource;

use super::client::Client;
use crate::explain::{Answer, Explanation, Question};

const POLL: Duration = Duration::from_millis(100);

pub async fn ask(client: &Client, namespace: &str, question: &Question, time_limit: Duration) -> Result<Answer> {
    let kind = Explanation::KIND;
    let manifest = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "metadata": {"generateName": "explain-"}, "spec": question});
    let created = client.send(Method::POST, kind, [namespace, ""], manifest).await.context("cannot ask")?;
    let key = [namespace, created["metadata"]["name"].as_str().unwrap_or_default()];
    let answered = async {
        loop {
            sleep(POLL).await;
            let read = client.send(Method::GET, kind, key, Json::Null).await.context("cannot read the answer")?;
            if let Some(answer) = read.pointer("/status/answer") {
                return serde_json::from_value(answer.clone()).context("the answer is from another release of troupe");
            }
        }
    };
    let answer = timeout(time_limit, answered).await;
    // If this fails, the leader deletes the Explanation after a minute.
    _ = client.send(Method::DELETE, kind, key, Json::Null).await;
    answer.map_err(|_| anyhow!("no answer in {time_limit:?}; is troupe running, and may it watch Explanations?"))?
}
