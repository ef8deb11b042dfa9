//! Whether troupe serves each host as ingress-nginx does. Users' scripts read its JSON, so the field names are stable.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use troupe_actors::{Key, Object, Resource, Simulation};

use crate::api::Reason;
use crate::api::ingress::Ingress;
use crate::gateway::diff::Preview;
use crate::gateway::source::ingress_nginx::{NginxClass, NginxIngress};
use crate::module::Installation;

#[derive(Serialize)]
pub struct Assessment {
    /// The worst come first.
    pub hosts: Vec<AssessedHost>,
    pub ingresses: usize,
    /// What is wrong with each class's flags and ConfigMaps.
    #[serde(skip)]
    pub class_problems: BTreeMap<String, Vec<(Verdict, String)>>,
}

#[derive(Serialize)]
pub struct AssessedHost {
    /// `*` stands for the hosts that no rule names.
    pub host: String,
    pub class: String,
    pub verdict: Verdict,
    pub ingresses: BTreeSet<String>,
    pub findings: BTreeSet<Finding>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Verdict {
    NeedsAPerson,
    Differs,
    Same,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Finding {
    pub verdict: Verdict,
    pub ingress: String,
    pub message: String,
}

impl Verdict {
    fn of(reason: Option<Reason>) -> Self {
        match reason {
            // These keep ingress-nginx from serving something too, and in the same way.
            Some(
                Reason::BackendNotFound
                | Reason::CertificateExpired
                | Reason::CertificateForOtherNames
                | Reason::CertificateNotYetValid
                | Reason::IgnoredAnnotation
                | Reason::InvalidCertificateRef
                | Reason::SecretNotFound
                | Reason::Shadowed,
            ) => Self::Same,
            Some(Reason::BehavesDifferently) => Self::Differs,
            _ => Self::NeedsAPerson,
        }
    }
}

impl Assessment {
    pub fn of(simulation: &mut Simulation, installation: &Installation) -> Self {
        Preview::begin(simulation, installation).report(simulation);
        let served = simulation.read(|view| {
            let each = view.all::<NginxIngress>().into_iter().filter_map(|(key, read)| {
                Some((key.clone(), read.class.name().to_owned(), hosts_of(view.get::<Ingress>(key)?)))
            });
            Vec::from_iter(each)
        });
        let mut hosts = BTreeMap::new();
        for (key, class, names) in &served {
            let findings = findings(simulation, key);
            for name in names {
                let host = hosts.entry((name, class)).or_insert_with(|| AssessedHost::new(name, class));
                host.ingresses.insert(key.to_string());
                host.findings.extend(findings.iter().cloned());
                host.verdict = host.findings.first().map_or(Verdict::Same, |worst| worst.verdict);
            }
        }
        let mut hosts = Vec::from_iter(hosts.into_values());
        hosts.sort_by_key(|host| host.verdict);
        let class_problems = simulation.read(|view| {
            let messages = |class: &NginxClass| {
                class.problems.iter().map(|it| (Verdict::of(Some(it.reason)), it.message.clone())).collect()
            };
            view.all::<NginxClass>().into_iter().map(|(key, class)| (key.name().into(), messages(class))).collect()
        });
        Self { hosts, ingresses: served.len(), class_problems }
    }

    /// The Ingresses that need a person, or whose class does, each with the first reason.
    pub fn unfinished(&self) -> BTreeMap<Key, String> {
        let mut all = BTreeMap::new();
        for host in &self.hosts {
            let own = host
                .findings
                .iter()
                .filter(|it| it.verdict == Verdict::NeedsAPerson)
                .map(|it| (&it.ingress, &it.message));
            let of_class = self
                .class_problems
                .get(&host.class)
                .into_iter()
                .flatten()
                .find(|(verdict, _)| *verdict == Verdict::NeedsAPerson);
            let of_class =
                of_class.into_iter().flat_map(|(_, message)| host.ingresses.iter().map(move |key| (key, message)));
            own.chain(of_class)
                .for_each(|(key, why)| _ = all.entry(Key::parse_or(key, "")).or_insert_with(|| why.clone()));
        }
        all
    }
}

impl AssessedHost {
    fn new(host: &str, class: &str) -> Self {
        let (host, (ingresses, findings)) = (if host.is_empty() { "*" } else { host }.into(), Default::default());
        Self { host, class: class.into(), verdict: Verdict::Same, ingresses, findings }
    }
}

pub fn has_nginx_ingresses(simulation: &mut Simulation) -> bool {
    simulation.read(|view| !view.all::<NginxIngress>().is_empty())
}

/// The hosts that an Ingress has a say in. The empty one stands for those that no rule names.
pub fn hosts_of(ingress: &Object<Ingress>) -> BTreeSet<String> {
    let hosts = ingress.hosts().into_iter().chain(ingress.spec.rules.is_empty().then_some(""));
    hosts.map(String::from).collect()
}

fn findings(simulation: &mut Simulation, key: &Key) -> Vec<Finding> {
    if let Some(why) = simulation.read(|view| view.derived::<NginxIngress>(key)?.dropped().map(String::from)) {
        let message = format!("{why}. ingress-nginx leaves out such an Ingress");
        return vec![Finding { verdict: Verdict::NeedsAPerson, ingress: key.to_string(), message }];
    }
    let warnings = simulation.outcome(Ingress::KIND, key).warnings.iter();
    let finding = |(reason, message): &(&str, String)| Finding {
        verdict: Verdict::of(Reason::parse(reason)),
        ingress: key.to_string(),
        message: message.clone(),
    };
    warnings.map(finding).collect()
}
