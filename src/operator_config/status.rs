//! The OperatorConfig's status. Installations that share the object each write their own modules' conditions.

use troupe_actors::{Condition, Event, Key, Needs, Paused, Plan, Reconciler, Status, View};

use crate::api::Reason;
use crate::config::{ConfigState, OperatorConfig, Section, flat};
use crate::module::{ModuleName, ModuleProblems};

pub struct Statuses {
    pub key: Key,
    pub modules: Vec<ModuleName>,
}

impl Reconciler for Statuses {
    type Object = OperatorConfig;
    const NAME: &str = "operatorconfig-status";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.at_start(self.key.clone()).read::<ConfigState>().read::<Paused>().read::<ModuleProblems>().status();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(config) = view.get::<OperatorConfig>(key) else { return plan };
        let status =
            match ConfigState::of(view) {
                ConfigState::Unknown => return plan,
                ConfigState::Valid => Status::new()
                    .field("lastValid", config.spec.as_object())
                    .condition(Condition::yes("Accepted", "Accepted", "These settings are in force")),
                ConfigState::Invalid(why) => {
                    let message = format!("{why}. The last valid settings stay in force");
                    plan.event(Event::warning(Reason::Invalid.as_str(), message.clone()));
                    Status::new().condition(Condition::no("Accepted", "Invalid", message))
                }
            };
        for field in flat::known(&config.spec).1 {
            let message = format!("spec.{field} has no effect in troupe {}", crate::util::VERSION);
            plan.event(Event::warning("UnsupportedField", message));
        }
        plan.status(self.modules.iter().fold(status, |status, module| status.condition(readiness(*module, view))));
        plan
    }
}

fn readiness(module: ModuleName, view: &View<'_>) -> Condition {
    if view.derived::<Paused>(&Key::global(module.name())).is_some() {
        return Condition::no(module.condition(), "Paused", "The module is paused, and writes nothing");
    }
    let reports = view.all::<ModuleProblems>().into_iter().filter(|(_, reported)| reported.module == module);
    let problems: Vec<_> = reports.flat_map(|(_, reported)| &reported.problems).collect();
    let mut messages: Vec<_> = problems.iter().map(|problem| &*problem.message).collect();
    messages.dedup();
    match problems.first() {
        Some(first) => Condition::no(module.condition(), first.reason.as_str(), messages.join("; ")),
        None => Condition::yes(module.condition(), "Running", "The module is running"),
    }
}
