//! One run of the manifests through the webhooks, the reconcilers and the engines.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Result, bail};
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Outcome, Resource, Simulation};

use crate::api::Severity;
use crate::api::core::{Namespace, Secret};
use crate::api::document::Crd;
use crate::cli::args::Render;
use crate::cli::manifests::{Admitted, Assumed, Findings, Subject, converted, missing_references};
use crate::cli::output;
use crate::config::{OperatorConfig, Spec};
use crate::module::admission::{Admission, AdmissionFn, Request, Webhook};
use crate::module::{Installation, ModuleName, ModuleProblems};
use crate::util::NAME;
use crate::webhook::CacheReviewer;
use crate::{cloud_sql, gateway, manager, operator_config};

pub struct Rendered {
    pub result: Json,
    pub findings: Findings,
    pub assumed: Assumed,
    /// A sentence for each data plane.
    pub proxies: Vec<String>,
}

pub struct RenderRun {
    simulation: Simulation,
    installation: Rc<Installation>,
    modules: Vec<ModuleName>,
    admissions: Vec<Admission>,
    /// By group, kind and key.
    inputs: HashMap<(&'static str, &'static str, Key), Admitted>,
    /// Pods that have yet to be created. They stay out of the simulation, where they would look like pods that the
    /// webhook has missed.
    new_pods: Vec<(Subject, Kind, Key, Admitted)>,
    /// The objects that break their schemas.
    invalid: BTreeSet<Subject>,
    findings: Findings,
}

impl RenderRun {
    pub fn run(arguments: &Render, base: &Json, manifests: &[Admitted], now: Timestamp) -> Result<Rendered> {
        let mut run = Self::new(arguments, base, now)?;
        run.load(manifests, &arguments.default_namespace)?;
        let has_gateway = run.modules.contains(&ModuleName::Gateway);
        let assumes = has_gateway && !arguments.complete;
        let secrets = if assumes { run.assume_secrets(manifests, &arguments.default_namespace)? } else { Vec::new() };
        let mut assumed = Assumed { secrets, ..Assumed::default() };
        // A missing class is a warning, which the base would hide while no route is checked.
        if assumes && !arguments.base_filename.is_empty() {
            let specs = Vec::from_iter(manifests.iter().map(|it| it.to_json()["spec"].take()));
            assumed.add_classes(&mut run.simulation, &run.installation, specs.iter());
        }
        assumed.issuers = if has_gateway { gateway::assume_documents(&mut run.simulation) } else { 0 };
        run.simulation.settle();
        let proxies = if has_gateway { gateway::render(&mut run.simulation) } else { Vec::new() };
        assumed.has_endpoints = assumes && proxies.iter().any(|proxy| proxy.lacks_endpoints);
        run.validate();
        let mut result = run.objects();
        // This comes last, because it adds ReplicaSets and Jobs to the simulation that must not be printed.
        let pods = if run.modules.contains(&ModuleName::CloudSql) { run.pods() } else { Vec::new() };
        (result["pods"], result["proxies"]) = (pods.into(), json!(proxies));
        Ok(Rendered {
            result,
            findings: run.findings,
            assumed,
            proxies: proxies.iter().map(|it| it.summary()).collect(),
        })
    }

    /// Creates the Secrets that the input names and lacks, and returns their keys.
    fn assume_secrets(&mut self, manifests: &[Admitted], namespace: &str) -> Result<Vec<String>> {
        let mut secrets = gateway::AssumedSecrets::default();
        for manifest in manifests.iter().map(Admitted::to_json) {
            secrets.add_definition(&manifest, namespace);
            secrets.add_references(&manifest, namespace);
        }
        let created = secrets.manifests()?.into_iter();
        let created =
            created.filter_map(|(key, secret)| self.simulation.create(Secret::KIND, &key, secret).ok().map(|()| key));
        Ok(created.map(|key| key.to_string()).collect())
    }

    fn new(arguments: &Render, base: &Json, now: Timestamp) -> Result<Self> {
        let installation = Rc::new(Installation {
            base: Spec::layered(base, &Json::Null).unwrap_or_default(),
            ..Installation::new(arguments.namespace.clone(), NAME.into())
        });
        // The guard manages a real installation's policies, and `render` has no installation.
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
            if let AdmissionFn::WithCache(cached) = admission.review {
                operator = operator.runnable(CacheReviewer::new(cached).1);
            }
        }
        let (inputs, new_pods, invalid, findings) = Default::default();
        Ok(Self {
            simulation: Simulation::new(operator, now)?,
            installation,
            modules,
            admissions,
            inputs,
            new_pods,
            invalid,
            findings,
        })
    }

    fn load(&mut self, manifests: &[Admitted], namespace: &str) -> Result<()> {
        let mut namespaces = BTreeSet::new();
        for manifest @ Admitted { location, module, is_valid, .. } in manifests {
            let (json, about) =
                (manifest.to_json(), |title: String| Subject { location: Some(location.clone()), title });
            let Some((kind, key)) = self.simulation.identify(&json, namespace) else {
                if let Some(module) = module {
                    let subject = about(json["kind"].as_str().unwrap_or_default().into());
                    let message = format!("It is left out without --modules {}", module.name());
                    self.findings.add(&subject, Severity::Warning, message);
                }
                continue;
            };
            // The API server would add a random suffix to `generateName`. A counter stands in for that.
            let start = json["metadata"]["generateName"].as_str().filter(|_| key.name().is_empty());
            let key = start.map_or(key.clone(), |start| key.sibling(&format!("{start}{}", self.inputs.len())));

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
                // The schema check has already reported why the object does not decode.
                Err(_) if !is_valid => continue,
                Err(why) => bail!("{location}: cannot read this {kind}: {why}"),
            }
            self.invalid.extend((!is_valid).then(|| subject.clone()));
            // A later path is meant to be laid over an earlier one, and a mere copy does no harm.
            let earlier = self.inputs.insert((kind.group(), kind.name(), key.clone()), manifest.clone());
            if let Some(earlier) =
                earlier.filter(|it| it.argument == manifest.argument && it.to_json() != manifest.to_json())
            {
                self.findings.add(&subject, Severity::Warning, format!("{} {}", Findings::REPLACES, earlier.location));
            }
            namespaces.insert(Key::global(key.namespace()));
        }
        // Create the Namespaces that the input lacks, because a selector can match their name label. This fails only
        // for the empty namespace of cluster-scoped objects.
        for key in namespaces.into_iter().filter(|key| !self.inputs.contains_key(&("", "Namespace", key.clone()))) {
            _ = self.simulation.create(Namespace::KIND, &key, json!({}));
        }
        Ok(())
    }

    /// Runs the conversion webhook and the stateless mutating webhooks on `object`.
    fn mutate(&self, kind: Kind, object: Json) -> Result<Json, String> {
        let mut object = converted(kind, object)?;
        for admission in self.admissions.iter().filter(|admission| admission.mutates && admission.kind == kind) {
            if let AdmissionFn::Stateless(review) = admission.review {
                review(&Request::for_create(object.clone()), &self.installation).apply_patch(&mut object)?;
            }
        }
        Ok(object)
    }

    /// Runs the validating webhooks. Each object is reviewed with all the others in place, so the input's order does
    /// not matter.
    fn validate(&mut self) {
        for admission in self.admissions.iter().filter(|admission| !admission.mutates) {
            let objects = self.simulation.outcomes().filter(|outcome| outcome.kind == admission.kind);
            let objects: Vec<_> =
                objects.filter_map(|outcome| Some((self.subject(outcome), outcome.before()?))).collect();
            for (subject, object) in objects {
                let request = Request::for_create(object);
                let response = match admission.review {
                    AdmissionFn::Stateless(review) => review(&request, &self.installation),
                    AdmissionFn::WithCache(cached) => self.simulation.read(|view| (cached.review)(&request, view)),
                };
                response
                    .all_denials()
                    .into_iter()
                    .for_each(|denial| self.findings.add(&subject, Severity::Refused, denial));
                response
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
                Some(Ok(pod)) => pods.push(output::created_object(&pod)),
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
        let present = HashSet::<_>::from_iter(self.simulation.outcomes().map(|it| (it.kind.name(), it.key.clone())));
        for outcome in self.simulation.outcomes() {
            let subject = self.subject(outcome);
            // A decoding error would only repeat the schema violation.
            if !self.invalid.contains(&subject) {
                self.findings.add_failures(&subject, outcome);
            }
            self.findings.add_reported(&subject, outcome);
            match (&outcome.before(), &outcome.after()) {
                // CRDs are left out, because `troupe crds` prints them.
                _ if outcome.kind == Crd::KIND => {}
                (None, Some(after)) => created.push(output::created_object(after)),
                (Some(before), Some(after)) => changed.extend(output::changed_object(outcome, before, after)),
                (Some(_), None) => deleted.push(subject.title.clone().into()),
                _ => {}
            }
            let mut warnings = missing_references(&outcome.before().unwrap_or_default(), &outcome.key, |kind, key| {
                present.contains(&(kind, key.clone()))
            });
            if outcome.kind.name() == "Gateway"
                && subject.location.is_some()
                && outcome.status().is_none()
                && !self.findings.refuses(&subject)
                && warnings.is_empty()
            {
                warnings.push("Its class is another controller's".into());
            }
            warnings.into_iter().for_each(|warning| self.findings.add(&subject, Severity::Warning, warning));
        }
        let problems = self.simulation.read(|view| {
            let all = view.all::<ModuleProblems>().into_iter().map(|(_, reported)| reported);
            all.flat_map(|reported| reported.problems.iter().map(|problem| (reported.module, problem.message.clone())))
                .collect::<Vec<_>>()
        });
        for (module, message) in problems {
            self.findings.add(&Subject { location: None, title: module.name().into() }, Severity::Warning, message);
        }
        json!({"created": created, "changed": changed, "deleted": deleted})
    }

    fn subject(&self, Outcome { kind, key, .. }: &Outcome) -> Subject {
        let location = self.inputs.get(&(kind.group(), kind.name(), key.clone())).map(|it| it.location.clone());
        Subject { location, title: format!("{kind} {key}") }
    }
}
