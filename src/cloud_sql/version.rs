//! Finds out whether the API server has native sidecars, and keeps the replica unready until it can review pods.

use std::pin::pin;
use std::time::Duration;

use futures::StreamExt;

use troupe_actors::{Derived, Error, Handle, Key, Needs, Runnable, Unreadable, View};
use troupe_observability::Health;

use crate::config::CloudSqlSettings;

const ASK_EVERY: Duration = Duration::from_secs(300);
const RETRY_AFTER: Duration = Duration::from_secs(1);

#[derive(PartialEq)]
pub struct HasSidecars(bool);

impl Derived for HasSidecars {}

impl HasSidecars {
    fn key() -> Key {
        Key::global("server")
    }

    /// Whether the API server has native sidecars. Every supported release does, so that is assumed if the version is
    /// unknown.
    pub fn of(view: &View<'_>) -> bool {
        view.derived::<Self>(&Self::key()).is_none_or(|known| known.0)
    }
}

/// Compares only the major and minor version, because vendors add their own suffixes. `None` if `version` has none.
fn has_sidecars(version: &str) -> Option<bool> {
    let mut numbers = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit()).map(str::parse::<u64>);
    let (major, minor) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
    (major > 0).then_some((major, minor) >= (1, 29))
}

pub struct Versions(pub Health);

impl Runnable for Versions {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<CloudSqlSettings>().publish::<HasSidecars>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let (mut unready, crash_guard) = (
            Some(self.0.not_ready("reading the settings and the server's version")),
            runtime.crash_guard("version check"),
        );
        actix::spawn(async move {
            let _crash_guard = crash_guard;
            pin!(runtime.subscribe().changes()).next().await;
            loop {
                let answer = runtime.ask("/version").await;
                let is_settled = !matches!(answer, Err(Unreadable::Failed(_)));
                if is_settled {
                    let known = answer.ok().and_then(|body| serde_json::from_slice::<serde_json::Value>(&body).ok());
                    let known = known.and_then(|answer| has_sidecars(answer["gitVersion"].as_str()?));
                    runtime.publish(&HasSidecars::key(), known.map(HasSidecars), None);
                    drop(unready.take());
                }
                tokio::time::sleep(if is_settled { ASK_EVERY } else { RETRY_AFTER }).await;
            }
        });
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_major_and_minor_count() {
        for (version, expected) in [
            ("v1.29.0-gke.1", Some(true)),
            ("v1.29.0-eks-abc", Some(true)),
            ("1.100+k3s1", Some(true)),
            ("v2.0.0", Some(true)),
            ("v1.28.15", Some(false)),
            ("v1.9.0", Some(false)),
            ("v0.0.0-master+$Format:%H$", None),
            ("latest", None),
            ("", None),
        ] {
            assert_eq!(has_sidecars(version), expected, "{version}");
        }
    }
}
