//! Answers Explanations on the leader, and deletes those that their client left behind.

use std::collections::BTreeSet;
use std::pin::pin;

use futures::{StreamExt, stream};
use jiff::SignedDuration;
use serde::{Deserialize, Serialize};
use troupe_actors::{
    Derived, Error, ExplainSection, Handle, Key, Needs, Object, Operator, Plan, Reconciler, Runnable, Status, View,
};

use super::question::{Explanation, Question, Subject};
use super::summary;
use crate::module::{Installation, ModuleName};

const LIFETIME: SignedDuration = SignedDuration::from_secs(60);

/// Published under [`Answer::key`].
#[derive(PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Answer {
    /// The operator's namespace. An Explanation there gets a fuller answer, so the command asks again there.
    pub operator_namespace: String,
    pub outcome: Result<Vec<ExplainSection>, String>,
    /// troupe's internals, for `--verbose`.
    #[serde(default)]
    pub details: Vec<ExplainSection>,
}

impl Derived for Answer {}

impl Answer {
    pub fn key(question: &Object<Explanation>) -> Key {
        Key::global(&question.meta.uid)
    }
}

/// These are outside every module's pause, because people ask for explanations during a pause.
pub fn install(
    operator: Operator,
    installation: &Installation,
    modules: &[ModuleName],
    trace_prefix: String,
) -> Operator {
    let explainer = Explainer {
        operator_namespace: installation.namespace.clone(),
        has_gateway: modules.contains(&ModuleName::Gateway),
        trace_prefix,
    };
    operator.reconciler(AnswerWriter).runnable(explainer)
}

struct AnswerWriter;

impl Reconciler for AnswerWriter {
    type Object = Explanation;
    const NAME: &str = "explanation";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<Answer>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(question) = view.get::<Explanation>(key) else { return plan };
        if view.has_passed(question.meta.created.saturating_add(LIFETIME).unwrap_or_default()) {
            plan.delete(question);
        } else if let Some(answer) = view.derived::<Answer>(&Answer::key(question)).filter(|_| question.is_open()) {
            plan.status(Status::new().field("answer", answer));
        }
        plan
    }
}

/// Answers questions about objects. It is a runnable, because a reconciler cannot see the work queues.
struct Explainer {
    operator_namespace: String,
    has_gateway: bool,
    trace_prefix: String,
}

impl Explainer {
    /// The answer to `question`, or `None` if the gateway module answers it.
    fn answer(&self, runtime: &Handle, asked_in: &str, question: &Question) -> Option<Answer> {
        let confined_to = Some(asked_in).filter(|namespace| *namespace != self.operator_namespace);
        let forbidden = format!(
            "this is told only to those who may create Explanations in the namespace {}",
            self.operator_namespace
        );
        let details = match question {
            Question::Request(_) if self.has_gateway => return None,
            Question::Request(_) => Err("the gateway module is not running".into()),
            Question::Object(Subject { kind, namespace, name }) => {
                match runtime.explain(kind, &Key::new(namespace, name), confined_to, &self.trace_prefix) {
                    None if kind.contains('.') => Err(format!(
                        "no running module reads a kind called {kind:?}; a URL needs its scheme, such as https://"
                    )),
                    None => Err(format!("no running module reads a kind called {kind:?}")),
                    Some(sections) if sections.is_empty() => Err(forbidden),
                    Some(sections) => Ok(sections),
                }
            }
        };
        let outcome = details.as_deref().map(|sections| vec![summary::of(sections)]).map_err(String::clone);
        Some(Answer {
            operator_namespace: self.operator_namespace.clone(),
            outcome,
            details: details.unwrap_or_default(),
        })
    }
}

impl Runnable for Explainer {
    fn needs(&self, needs: &mut Needs<'_>) {
        needs.watch::<Explanation>().publish::<Answer>();
    }

    fn start(self, runtime: Handle) -> Result<(), Error> {
        let (subscription, crash_guard) = (runtime.subscribe(), runtime.crash_guard("explainer"));
        actix::spawn(async move {
            let mut changes =
                pin!(stream::select(subscription.changes().map(drop), runtime.gate().changes().map(drop)));
            let (_crash_guard, mut answered) = (crash_guard, BTreeSet::new());
            while changes.next().await.is_some() {
                let open = subscription.read(|view| {
                    let open = view.all::<Object<Explanation>>().into_iter().filter(|(_, question)| question.is_open());
                    let if_unanswered = |question: &Object<Explanation>| {
                        (!answered.contains(&Answer::key(question))).then(|| question.spec.clone())
                    };
                    open.map(|(key, question)| (Answer::key(question), key.clone(), if_unanswered(question)))
                        .collect::<Vec<_>>()
                });
                let Some(open) = open else { continue };
                let current: BTreeSet<_> = open.iter().map(|(id, ..)| id).collect();
                answered
                    .extract_if(.., |id| !current.contains(id))
                    .for_each(|id| runtime.publish::<Answer>(&id, None, None));
                for (id, key, question) in open.iter().filter(|_| runtime.gate().permit().is_some()) {
                    if let Some(answer) =
                        question.as_ref().and_then(|question| self.answer(&runtime, key.namespace(), question))
                    {
                        runtime.publish(id, Some(answer), None);
                        answered.insert(id.clone());
                    }
                }
            }
        });
        Ok(())
    }
}
