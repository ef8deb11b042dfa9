//! Waits for expected responses and statuses.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use testbed::{Backend, Call, Reply, condition, eventually, until, until_mentions};

use super::env::TrafficEnv;

impl TrafficEnv {
    /// Waits until each call in the table reaches the named backend, or gets the given status.
    pub fn expect_responses(&self, table: &[(impl Into<Call> + Clone, &str)]) -> Result<()> {
        self.expect_output(Reply::answer, table)
    }

    /// Waits until `view` turns the reply to each call in the table into the expected text.
    pub fn expect_output(
        &self,
        view: impl Fn(&Reply) -> String,
        table: &[(impl Into<Call> + Clone, &str)],
    ) -> Result<()> {
        let check = || self.check_output(&view, table);
        // The table must pass twice. In one pass, an early refusal could come from the proxy's previous configuration.
        eventually("the proxy's replies", || check().and_then(|()| check())).with_context(|| self.diagnosis())
    }

    /// As [`expect_responses`](Self::expect_responses), but sends each call once, and does not wait.
    pub fn check_responses(&self, table: &[(impl Into<Call> + Clone, &str)]) -> Result<()> {
        self.check_output(Reply::answer, table).with_context(|| self.diagnosis())
    }

    pub fn check_output(
        &self,
        view: impl Fn(&Reply) -> String,
        table: &[(impl Into<Call> + Clone, &str)],
    ) -> Result<()> {
        let wrong = table.iter().filter_map(|(call, expected)| {
            let call = call.clone().into();
            let seen = self.proxy.send(&call).map_or_else(|error| format!("{error:#}"), |reply| view(&reply));
            (seen != *expected).then(|| format!("{call}: expected {expected:?}, and saw {seen:?}"))
        });
        let wrong: Vec<_> = wrong.collect();
        ensure!(wrong.is_empty(), "{}", wrong.join("\n"));
        Ok(())
    }

    /// Waits until `call` gets only these responses, each within 8 points of its percentage.
    pub fn expect_shares(&self, call: &str, expected: &[(&str, usize)]) -> Result<()> {
        let expected = BTreeMap::from_iter(expected.iter().copied());
        let shares = eventually("the shares", || {
            let mut counts = BTreeMap::<_, usize>::new();
            for _ in 0..300 {
                let answer = self.proxy.send(&call.into())?.answer();
                ensure!(expected.contains_key(&*answer), "{call} got {answer}, after {counts:?}");
                *counts.entry(answer).or_default() += 1;
            }
            let is_near = |(answer, share): (&&str, &usize)| {
                counts.get(*answer).is_some_and(|count| share.abs_diff(count / 3) <= 8)
            };
            ensure!(expected.iter().all(is_near), "{call}: expected {expected:?} of 100, and saw {counts:?} of 300");
            Ok(())
        });
        shares.with_context(|| self.diagnosis())
    }

    /// Sends `count` requests under `prefix`, and returns how many were mirrored to `copies`. Mirroring is
    /// asynchronous, so this then waits for one request to `/always`, which the route must mirror to `marker`.
    pub fn count_mirrored(&self, prefix: &str, count: usize, copies: &Backend, marker: &Backend) -> Result<usize> {
        let [path, last] = [prefix, "/always"].map(|prefix| format!("{prefix}/{}", fastrand::u64(..)));
        for path in std::iter::repeat_n(&path, count).chain([&last]) {
            let answer = self.proxy.send(&path.into())?.answer();
            ensure!(answer == "app", "{path} got {answer}");
        }
        until("the last copy", 1, || Ok(marker.hits(&last))).with_context(|| self.diagnosis())?;
        Ok(copies.hits(&path))
    }

    pub fn status(&self, kind: &str, name: &str) -> Result<Value> {
        Ok(self.api.get(&self.at(kind, name))?["status"].take())
    }

    /// Waits for a condition, given as `Type True Reason`. For a route or a policy, it reads the first parent or
    /// ancestor.
    pub fn wait_for_condition(&self, kind: &str, name: &str, expected: &str) -> Result<()> {
        wait_for(&format!("{kind} {name}"), expected, || {
            let status = self.status(kind, name)?;
            Ok(status.pointer("/parents/0").or(status.pointer("/ancestors/0")).unwrap_or(&status).clone())
        })
    }

    pub fn wait_for_listener(&self, gateway: &str, name: &str, expected: &str) -> Result<()> {
        self.wait_for_listener_of("Gateway", gateway, name, expected)
    }

    /// Waits for a condition of a listener of a Gateway or a ListenerSet.
    pub fn wait_for_listener_of(&self, kind: &str, owner: &str, name: &str, expected: &str) -> Result<()> {
        wait_for(&format!("listener {name}"), expected, || {
            let status = self.status(kind, owner)?;
            let mut listeners = status["listeners"].as_array().into_iter().flatten();
            listeners
                .find(|listener| listener["name"] == name)
                .cloned()
                .with_context(|| format!("the status is {status}"))
        })
    }

    pub fn wait_for_event(&self, name: &str, mention: &str) -> Result<()> {
        until_mentions(&format!("an Event on {name}"), mention, || {
            Ok(self.api.events(&self.namespace, name)?.join("\n"))
        })
    }

    pub fn wait_for_ingress_address(&self, name: &str) -> Result<()> {
        until("the Ingress's address", json!([{"ip": "127.0.0.1"}]), || {
            Ok(self.status("Ingress", name)?["loadBalancer"]["ingress"].clone())
        })
    }

    pub fn diagnosis(&self) -> String {
        let plane = self.status("DataPlane", "edge").unwrap_or_default();
        format!("the DataPlane says {plane}, and the proxy's log ends with:\n{}", self.proxy.log_tail())
    }
}

fn wait_for(what: &str, expected: &str, holder: impl Fn() -> Result<Value>) -> Result<()> {
    let (kind, state) = expected.split_once(' ').context("a condition has a type and a state")?;
    eventually(&format!("{expected} on {what}"), || {
        let holder = holder()?;
        ensure!(condition(&holder, kind) == state, "its status is {holder}");
        Ok(())
    })
}

/// The backend's name, or `refused` for any response that did not come from a backend.
pub fn backend_or_refused(reply: &Reply) -> String {
    reply.received.as_ref().map_or("refused".into(), |received| received.backend.clone())
}

pub fn certificate(reply: &Reply) -> String {
    reply.certificate.clone().unwrap_or("none".into())
}

pub fn location(reply: &Reply) -> String {
    format!("{} {}", reply.status, values(&reply.headers, &["location"]))
}

/// The host, path and query that the backend was asked for.
pub fn target(reply: &Reply) -> String {
    let Some(received) = &reply.received else { return reply.answer() };
    let query = received.query.as_ref().map(|query| format!("?{query}"));
    format!("{}{}{}", received.host, received.path, query.unwrap_or_default())
}

/// The values of these request headers, as the backend received them.
pub fn sent_headers(names: &[&str]) -> impl Fn(&Reply) -> String {
    move |reply| reply.received.as_ref().map_or_else(|| reply.answer(), |received| values(&received.headers, names))
}

/// The values of these response headers, or the status if the request failed.
pub fn returned_headers(names: &[&str]) -> impl Fn(&Reply) -> String {
    move |reply| match &*reply.status {
        "200" | "204" | "Ok" => values(&reply.headers, names),
        _ => reply.answer(),
    }
}

/// Joins the values of these headers with spaces. `-` stands for an absent header.
fn values(headers: &BTreeMap<String, String>, names: &[&str]) -> String {
    let values = names.iter().map(|name| headers.get(*name).map_or("-".into(), |value| value.replace(", ", ",")));
    values.collect::<Vec<_>>().join(" ")
}
