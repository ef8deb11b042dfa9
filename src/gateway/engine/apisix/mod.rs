//! APISIX 3.16 and later, through its standalone API or its etcd-backed Admin API. Which one it has is found out.
//!
//! ```text
//! Config ─► encode ─► Document ─┐
//!                               ├─► the items that should be ours ─► standalone: one PUT
//! the proxy ─► Held ────────────┘                                    etcd: one request per change
//! ```

mod consumers;
mod destination;
mod encode;
mod etcd;
mod globals;
mod held;
mod item;
mod matching;
mod naming;
mod plugins;
mod shown;
mod ssl;
mod stamp;
mod standalone;
mod takeover;
mod trial;
mod upstream;

use std::collections::HashMap;

use reqwest::{Method, StatusCode};
use serde_json::Value;
use tokio::time::Instant;
use troupe_actors::{Key, Permit};

use super::admin::Answer;
use super::{Abilities, Admin, Changes, Engine, Failure, Inspection};
use crate::gateway::model::{Config, Rule};
pub use matching::check_pcre;

use etcd::Etcd;
use held::{Held, Others};
use item::{Document, Item, Items};
use standalone::Standalone;

/// Each round isolates every bad item that it meets, so more than a few means that the proxy changes its mind.
const MOST_ROUNDS: usize = 8;

/// A proxy's store is shared, and one rule or consumer must not be able to fill it.
const RULE_LIMIT: usize = 128 << 10;

pub struct Apisix {
    admin: Admin,
    /// Absent until the proxy has answered, and again after a failure, when what it holds is in doubt.
    mode: Option<Mode>,
    held: Held,
    /// Why the proxy rejected an item, by the item's hash.
    bad: HashMap<u64, String>,
    /// The revision of the last document that `held` was found to satisfy.
    satisfied: Option<u64>,
}

enum Mode {
    Standalone(Standalone),
    Etcd(Etcd),
}

/// The items that a write was refused for, each with the reason.
type Rejected = Vec<(Item, String)>;

impl Engine for Apisix {
    type Layout = Others;
    type Payload = Document;

    fn new(admin: Admin) -> Self {
        Self { admin, mode: None, held: Held::default(), bad: HashMap::new(), satisfied: None }
    }

    fn check(rule: &Rule) -> Result<(), String> {
        match rule.matches.len() * plugins::size(rule) {
            size if size > RULE_LIMIT => {
                Err(format!("would take {} KiB in APISIX, where each match repeats its filters", size >> 10))
            }
            _ => rule.matches.iter().try_for_each(matching::check),
        }
    }

    fn lacks(rule: &Rule) -> Option<&'static str> {
        plugins::lacks(rule)
    }

    async fn inspect(&mut self) -> Result<Inspection<Others>, Failure> {
        let mut mode = match self.mode.take() {
            Some(mode) => mode,
            None => {
                // It may have restarted with other plugins.
                self.bad.clear();
                self.detect().await?
            }
        };
        let news = match &mut mode {
            Mode::Standalone(api) => api.news(&self.admin).await?,
            Mode::Etcd(api) => api.news(&self.admin, &self.held).await?,
        };
        self.mode = Some(mode);
        if let Some(lists) = news {
            let held = Held::sort_out(lists, self.admin.controller());
            if held.ours.is_empty() {
                self.bad.clear();
            }
            (self.held, self.satisfied) = (held, None);
        }
        Ok(Inspection { note: self.held.note(), layout: self.held.others.clone(), abilities: Abilities::default() })
    }

    fn encode(config: &Config, layout: &Others) -> Document {
        encode::encode(config, layout)
    }

    fn preview(config: &Config) -> (Value, Vec<(Key, String)>) {
        let document = encode::encode(config, &Others::default());
        (shown::document(config, &document.items), document.withheld)
    }

    fn holds(&mut self, document: &Document) -> bool {
        if self.satisfied != Some(document.revision) {
            let is_met = self.held.differences(&self.held.next(document, &self.bad)).next().is_none();
            self.satisfied = is_met.then_some(document.revision);
        }
        self.satisfied.is_some() && !matches!(&self.mode, Some(Mode::Standalone(api)) if api.needs_a_put())
    }

    async fn changes(&self, config: &Config, document: &Document) -> Result<Changes, Failure> {
        let (held, next) = (&self.held, self.held.next(document, &self.bad));
        Ok(Changes {
            items: shown::changes(config, held, &next),
            replaced: takeover::replaced(held, &next),
            differences: takeover::differences(config, held, &next),
        })
    }

    async fn push(&mut self, document: &Document, permit: &Permit) -> Result<(), Failure> {
        self.satisfied = None;
        let mut before = Some((self.held.consumers(), self.clashes()));
        for _ in 0..MOST_ROUNDS {
            let next = self.held.next(document, &self.bad);
            let rejected = self.write(permit, next).await?;
            if rejected.is_empty() {
                self.bad.retain(|hash, _| document.items.values().any(|item| item.hash == *hash));
                // APISIX compares a credential with those that it is running, so one that moves needs a second try.
                if self.clashes() == 0
                    || before.take().is_none_or(|before| before == (self.held.consumers(), self.clashes()))
                {
                    return Ok(());
                }
                tokio::time::sleep(standalone::APPLIED_AFTER * 2).await;
                self.bad.retain(|_, why| !is_clash(why));
            }
            self.bad.extend(rejected.into_iter().map(|(item, why)| (item.hash, why)));
        }
        Err(Failure::Unexpected("it keeps rejecting what is left of the configuration".into()))
    }

    fn repeat_at(&self) -> Option<Instant> {
        if let Some(Mode::Standalone(api)) = &self.mode { api.repeat_at } else { None }
    }

    async fn rejections(&mut self, config: &Config, document: &Document) -> Result<Vec<(Key, String)>, Failure> {
        let items = document.items.iter().filter(|_| !self.bad.is_empty());
        let rejected = items.filter_map(|((list, id), item)| {
            let why = self.bad.get(&item.hash)?;
            let told = format!("APISIX rejected {} {id}: {}", list.noun(), explain(config, item.owner.as_ref(), why));
            let named = item.owner.clone().map(|owner| (owner, told));
            Some(named.ok_or(why))
        });
        // An item that is nobody's own would otherwise fail with nobody told.
        let rejected: Result<Vec<_>, _> = rejected.collect();
        let mut rejected = rejected.map_err(|why| Failure::Unexpected(format!("it rejects a shared item: {why}")))?;
        rejected.extend(document.withheld.iter().cloned());

        let mut by_owner: Vec<(Key, String)> = Vec::new();
        for (owner, why) in rejected {
            match by_owner.iter_mut().find(|(earlier, _)| *earlier == owner) {
                Some((_, reasons)) => *reasons = format!("{reasons}; {why}"),
                None => by_owner.push((owner, why)),
            }
        }
        Ok(by_owner)
    }
}

impl Apisix {
    fn clashes(&self) -> usize {
        self.bad.values().filter(|why| is_clash(why)).count()
    }

    async fn write(&mut self, permit: &Permit, next: Items) -> Result<Rejected, Failure> {
        match &mut self.mode {
            Some(Mode::Standalone(api)) => api.write(&self.admin, permit, &mut self.held, next).await,
            Some(Mode::Etcd(api)) => api.write(&self.admin, permit, &mut self.held, next).await,
            None => Err(Failure::Unexpected("it has yet to answer".into())),
        }
    }

    async fn detect(&self) -> Result<Mode, Failure> {
        let answer = self.admin.ask(Method::HEAD, standalone::PATH, None).await?;
        match answer.status {
            StatusCode::NOT_FOUND => Ok(Mode::Etcd(Etcd::default())),
            _ => answer.ok().map(|_| Mode::Standalone(Standalone::default())),
        }
    }
}

/// Why APISIX refused a write, short enough for a status.
fn reason(text: &str) -> String {
    text[..text.floor_char_boundary(300)].into()
}

fn is_clash(reason: &str) -> bool {
    reason.starts_with("duplicate ") && reason.contains(" found with ")
}

fn explain(config: &Config, owner: Option<&Key>, reason: &str) -> String {
    if is_clash(reason) {
        // The reason names the other, who may be a stranger.
        "another consumer has the same credential".into()
    } else if owner.is_some_and(|owner| config.holds_secrets(owner)) {
        without_values(reason)
    } else {
        reason.into()
    }
}

/// The part of a reason that names the plugin and its setting. What follows can quote the value.
fn without_values(reason: &str) -> String {
    let detail = reason.split_once(" err: ").map_or("", |(_, detail)| detail);
    let setting = detail.strip_prefix("property \"").and_then(|rest| rest.split_once('"'));
    let quotes_nothing =
        reason.starts_with("unknown plugin") || setting.is_some_and(|(_, rest)| rest == " is required");
    if quotes_nothing {
        return reason.into();
    }
    let plugin = reason.split_once(" err: ").map_or("a plugin is invalid", |(plugin, _)| plugin);
    let setting = setting.map_or(String::new(), |(name, _)| format!(", in {name:?}"));
    format!("{plugin}{setting} (the rest could quote a Secret)")
}

fn error_message(answer: &Answer) -> Option<String> {
    answer.json::<Value>().ok()?.get("error_msg")?.as_str().map(reason)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reason_loses_what_could_be_a_secret() {
        let failed = "failed to check the configuration of plugin a";
        for (reason, expected) in [
            (
                format!(r#"{failed} err: property "key" validation failed: no match with "hunter2""#),
                format!(r#"{failed}, in "key" ("#),
            ),
            (format!("{failed} err: cannot parse hunter2"), format!("{failed} (")),
            ("hunter2 is wrong".into(), "a plugin is invalid (".into()),
            (
                format!(r#"{failed} err: property "key" is required"#),
                format!(r#"{failed} err: property "key" is required"#),
            ),
            ("unknown plugin [a]".into(), "unknown plugin [a]".into()),
        ] {
            let told = without_values(&reason);
            assert!(told.starts_with(&expected) && !told.contains("hunter2"), "{told}");
        }
    }
}
