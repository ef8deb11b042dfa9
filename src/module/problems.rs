//! Problems that affect a whole module. They show in the OperatorConfig's status and in the log.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::pin::pin;

use futures::{StreamExt, stream};
use troupe_actors::{Derived, Error, Handle, Key, Needs, Plan, Runnable, View};

use super::ModuleName;
use crate::api::{Problem, Reason};

/// What keeps a module from doing all of its work. It shows in that module's condition on the OperatorConfig.
#[derive(PartialEq)]
pub struct ModuleProblems {
    pub module: ModuleName,
    pub problems: Vec<Problem>,
}

impl Derived for ModuleProblems {}

impl ModuleProblems {
    /// Emits an Event for each of `problems`, and publishes them with any write that keeps failing. `subject` must be
    /// unique to the reconciler and its key.
    pub fn report(
        plan: &mut Plan,
        view: &View<'_>,
        module: ModuleName,
        subject: impl Display,
        problems: impl IntoIterator<Item = Problem>,
    ) {
        let mut problems: Vec<_> = problems.into_iter().collect();
        for problem in &problems {
            plan.event(problem.event());
        }
        let failure = view.lasting_failure();
        problems.extend(failure.map(|failure| Problem::new(Reason::WriteFailed, failure.to_string())));
        if !problems.is_empty() {
            plan.publish(Key::global(&subject.to_string()), Self { module, problems });
        }
    }
}

/// Logs each module's problems once, on the leader, because there may be no OperatorConfig to show them on.
pub struct ProblemLogger;

impl Runnable for ProblemLogger {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<ModuleProblems>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let subscription = runtime.subscribe();
        actix::spawn(async move {
            let mut changes =
                pin!(stream::select(subscription.changes().map(drop), runtime.gate().changes().map(drop)));
            let mut logged = BTreeSet::new();
            while changes.next().await.is_some() {
                let current = subscription.read(|view| {
                    let problems =
                        view.all::<ModuleProblems>().into_iter().flat_map(|(_, reported)| &reported.problems);
                    problems.map(|problem| problem.message.clone()).collect::<BTreeSet<_>>()
                });
                if let Some(current) = current.filter(|_| runtime.gate().permit().is_some()) {
                    current.difference(&logged).for_each(|message| tracing::warn!("{message}"));
                    logged = current;
                }
            }
        });
        Ok(())
    }
}
