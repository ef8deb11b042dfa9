//! One run of the manifests through the webhooks, the reconcilers and the engines.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Outcome, Resource, Simulation};

use super::admit::Admitted;
use super::findings::{Findings, Subject};
use super::input::Place;
use super::references::Present;
use crate::api::core::Namespace;
use crate::api::document::Crd;
use crate::cli::args::Render;
use crate::cli::output;
use crate::cli::severity::Severity;
use crate::config::{OperatorConfig, Spec};
use crate::module::admission::{Admission, AdmissionFn, Request, Webhook};
use crate::module::{Installation, ModuleName, ModuleProblems};
use crate::util::NAME;
use crate::webhook::Reviewer;
use crate::{cloud_sql, gateway, manager, operator_config};

pub struct RenderRun {
    simulation: Simulation,
    installation: Rc<Installation>,
    modules: Vec<ModuleName>,
    admissions: Vec<Admission>,
    places: HashMap<(&'static str, &'static str, Key), Place>,
    /// They are not stored, since they would be taken for pods that the webhook has missed.
    new_pods: Vec<(Subject, Kind, Key, Admitted)>,
    /// The objects that break their schemas.
    invalid: BTreeSet<Subject>,
    findings: Findings,
}

impl RenderRun {
    pub fn run(arguments: &Render, base: &Json, manifests: &[Admitted], now: Timestamp) -> Result<(Json, Findings)> {
        let mut trial = Self::new(arguments, base, now)?;
        trial.load(manifests, &arguments.default_namespace)?;
        trial.simulation.settle();
        let proxies = trial.modules.contains(&ModuleName::Gateway).then(|| gateway::preview(&mut trial.simulation));
        trial.validate();
        let mut result = trial.objects();
        // Last, since it makes up objects of its own.
        let pods = if trial.modules.contains(&ModuleName::CloudSql) { trial.pods() } else { Vec::new() };
        (result["pods"], result["proxies"]) = (pods.into(), json!(proxies.unwrap_or_default()));
        Ok((result, trial.findings))
    }

    fn new(arguments: &Render, base: &Json, now: Timestamp) -> Result<Self> {
        let installation = Rc::new(Installation {
            base: Spec::layered(base, &Json::Null).unwrap_or_default(),
            ..Installation::new(arguments.namespace.clone(), NAME.into())
        });
        // The guard looks after an installation, and there is none.
        let modules: Vec<_> =
            arguments.modules.each().into_iter().filter(|module| *module != ModuleName::Guard).collect();
        let webhooks = modules
            .iter()
            .flat_map(|module| manager::declaration(*module, &installation).webhooks)
            .chain(operator_config::webhooks());
        let admissions: Vec<_> = webhooks
            .filter_map(|webhook| if let Webhook::Admission(admission) = webhook { Some(admission) } else { None })
            .collect();

        let mut operator = manager::build_operator(NAME, &installation, base.clone(), &modules);
        for admission in &admissions {
            if let AdmissionFn::WithCache(informed) = admission.judge {
                operator = operator.runnable(Reviewer::new(informed).1);
            }
        }
        let (places, new_pods, invalid, findings) = Default::default();
        Ok(Self {
            simulation: Simulation::new(operator, now)?,
            installation,
            modules,
            admissions,
            places,
            new_pods,
            invalid,
            findings,
        })
    }

    fn load(&mut self, manifests: &[Admitted], namespace: &str) -> Result<()> {
        let mut namespaces = BTreeSet::new();
        for manifest @ Admitted { place, module, is_valid, .. } in manifests {
            let (json, about) = (manifest.to_json(), |title: String| Subject { place: Some(place.clone()), title });
            let Some((kind, key)) = self.simulation.identify(&json, namespace) else {
                if let Some(module) = module {
                    let subject = about(json["kind"].as_str().unwrap_or_default().into());
                    let message = format!("It is left out without --modules {}", module.name());
                    self.findings.add(&subject, Severity::Warning, message);
                }
                continue;
            };
            // The API server would make up the rest.
            let start = json["metadata"]["generateName"].as_str().filter(|_| key.name().is_empty());
            let key = start.map_or(key.clone(), |start| key.sibling(&format!("{start}{}", self.places.len())));

            let subject = about(format!("{kind} {key}"));
            if kind.name() == "Pod" && json["metadata"]["uid"].is_null() {
                self.new_pods.push((subject, kind, key, manifest.clone()));
                continue;
            }
            if let Some(why) =
                operator_config::ignored_because(&key, &self.installation).filter(|_| kind == OperatorConfig::KIND)
            {
                self.findings.add(&subject, Severity::Warning, why);
            }

            match self.mutate(kind, json).and_then(|object| self.simulation.create(kind, &key, object)) {
                Ok(()) => {}
                // The check against its schema has said why.
                Err(_) if !is_valid => continue,
                Err(why) => bail!("{place}: cannot read this {kind}: {why}"),
            }
            self.invalid.extend((!is_valid).then(|| subject.clone()));
            if let Some(earlier) = self.places.insert((kind.group(), kind.name(), key.clone()), place.clone()) {
                self.findings.add(&subject, Severity::Warning, format!("It replaces the one at {earlier}"));
            }
            namespaces.insert(Key::global(key.namespace()));
        }
        // A selector may ask for a namespace's name. The one error is for the empty name, of cluster-scoped objects.
        for key in namespaces.into_iter().filter(|key| !self.places.contains_key(&("", "Namespace", key.clone()))) {
            _ = self.simulation.create(Namespace::KIND, &key, json!({}));
        }
        Ok(())
    }

    /// Conversion, and the defaults that webhooks add.
    fn mutate(&self, kind: Kind, mut object: Json) -> Result<Json, String> {
        for webhook in (kind == OperatorConfig::KIND).then(operator_config::webhooks).into_iter().flatten() {
            if let Webhook::Conversion(convert) = webhook {
                object = convert(object, kind.api_version())?;
            }
        }
        for admission in self.admissions.iter().filter(|admission| admission.mutates && admission.kind == kind) {
            if let AdmissionFn::Stateless(review) = admission.judge {
                review(&Request::to_create(object.clone()), &self.installation).mutate(&mut object)?;
            }
        }
        Ok(object)
    }

    /// Each object is reviewed with all the others in place, so their order makes no difference.
    fn validate(&mut self) {
        for admission in self.admissions.iter().filter(|admission| !admission.mutates) {
            let given = self.simulation.outcomes().filter(|outcome| outcome.kind == admission.kind);
            let given: Vec<_> = given.filter_map(|outcome| Some((self.subject(outcome), outcome.before()?))).collect();
            for (subject, object) in given {
                let request = Request::to_create(object);
                let verdict = match admission.judge {
                    AdmissionFn::Stateless(review) => review(&request, &self.installation),
                    AdmissionFn::WithCache(informed) => self.simulation.read(|view| (informed.review)(&request, view)),
                };
                verdict
                    .all_denials()
                    .into_iter()
                    .for_each(|denial| self.findings.add(&subject, Severity::Refused, denial));
                verdict
                    .warnings
                    .into_iter()
                    .for_each(|warning| self.findings.add(&subject, Severity::Warning, warning));
            }
        }
    }

    fn pods(&mut self) -> Vec<Json> {
        let new_pods = std::mem::take(&mut self.new_pods).into_iter();
        let workloads = self.simulation.outcomes().filter(|outcome| ["apps", "batch"].contains(&outcome.kind.group()));
        let workloads = workloads
            .filter_map(|outcome| Some((self.subject(outcome), outcome.kind, outcome.key.clone(), outcome.after()?)));
        let new_pods = new_pods.map(|(subject, kind, key, pod)| (subject, kind, key, pod.to_json()));
        let mut pods = Vec::new();
        for (subject, kind, key, workload) in workloads.collect::<Vec<_>>().into_iter().chain(new_pods) {
            match cloud_sql::pod(&mut self.simulation, &self.installation, kind, &key, &workload) {
                Some(Ok(pod)) => pods.push(output::whole(&pod)),
                Some(Err(denials)) => {
                    denials.into_iter().for_each(|why| self.findings.add(&subject, Severity::Refused, why))
                }
                None => {}
            }
        }
        pods
    }

    fn objects(&mut self) -> Json {
        let [mut created, mut changed, mut deleted] = [const { Vec::new() }; 3];
        let present = Present::among(self.simulation.outcomes());
        for outcome in self.simulation.outcomes() {
            let subject = self.subject(outcome);
            // A decoder would only repeat what the schema has found.
            if !self.invalid.contains(&subject) {
                self.findings.failures(&subject, outcome);
            }
            self.findings.examine(&subject, outcome);
            match (&outcome.before(), &outcome.after()) {
                // `troupe crds` prints those.
                _ if outcome.kind == Crd::KIND => {}
                (None, Some(after)) => created.push(output::whole(after)),
                (Some(before), Some(after)) => changed.extend(output::change(outcome, before, after)),
                (Some(_), None) => deleted.push(subject.title.clone().into()),
                _ => {}
            }
            let mut warnings = present.missed_by(outcome);
            if outcome.kind.name() == "Gateway"
                && outcome.status().is_none()
                && outcome.failures.is_empty()
                && !self.invalid.contains(&subject)
                && warnings.is_empty()
            {
                warnings.push("Its class is another controller's".into());
            }
            warnings.into_iter().for_each(|warning| self.findings.add(&subject, Severity::Warning, warning));
        }
        let troubles = self.simulation.read(|view| {
            let all = view.all::<ModuleProblems>().into_iter().map(|(_, trouble)| trouble);
            all.flat_map(|trouble| trouble.problems.iter().map(|problem| (trouble.module, problem.message.clone())))
                .collect::<Vec<_>>()
        });
        for (module, message) in troubles {
            self.findings.add(&Subject { place: None, title: module.name().into() }, Severity::Warning, message);
        }
        json!({"created": created, "changed": changed, "deleted": deleted})
    }

    fn subject(&self, Outcome { kind, key, .. }: &Outcome) -> Subject {
        let place = self.places.get(&(kind.group(), kind.name(), key.clone())).cloned();
        Subject { place, title: format!("{kind} {key}") }
    }
}
