//! Reads each Ingress of a class once, and indexes it by whatever it sets for other Ingresses.

use jiff::Timestamp;
use troupe_actors::{Derived, Index, Key, Needs, Object, Plan, Reconciler, View};

use super::annotations::Annotations;
use super::class::{NginxClass, class_of};
use super::definitions::flag;
use super::snippet::could_restrict;
use super::values::Values;
use crate::api::Problem;
use crate::api::ingress::{HttpPath, Ingress, ServiceBackend};
use crate::config::{GatewaySettings, Section};
use crate::gateway::ir::hostname;
use crate::gateway::resolve::namespaces;

/// The annotations of which the oldest Ingress's counts for a whole host.
const HOST_ANNOTATIONS: [&str; 3] = ["server-snippet", "server-alias", "auth-tls-secret"];
/// The annotations that count for every Ingress that sends to the same Service port.
const PORT_ANNOTATIONS: [&str; 3] = ["affinity", "upstream-hash-by", "service-upstream"];

/// It is published under the Ingress's key.
#[derive(PartialEq)]
pub struct NginxIngress {
    /// The name of its class, as a key.
    pub class: Key,
    created: Timestamp,
    pub(super) annotations: Annotations,
    /// For a canary, the backends of which it takes a share.
    pub(super) canaries: Vec<Canary>,
    terms: Vec<Key>,
}

impl Derived for NginxIngress {}

#[derive(PartialEq)]
pub struct Canary {
    /// The term of the other Ingress's Service port.
    pub primary: Key,
    pub host: String,
    pub backend: ServiceBackend,
}

impl NginxIngress {
    pub(super) const BY_TERM: Index<Self> = Index::new("term", |ingress| ingress.terms.clone());

    /// Checks an Ingress's annotations. Returns `None` unless it is of a class in `gateway.ingressNginx`.
    pub fn read(view: &View<'_>, key: &Key, ingress: &Ingress, created: Timestamp) -> Option<Self> {
        let class = Key::global(&class_of(view, key, ingress)?.class_name);
        let NginxClass { flags, config, .. } = view.derived(&class)?;
        let annotations = Annotations::read(&ingress.metadata.annotations, flags, config);
        Some(Self { class, created, annotations, canaries: Vec::new(), terms: Vec::new() })
    }

    /// The value of one of its annotations, or the ConfigMap's default for that.
    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.annotations.values.text(name)
    }

    /// Why ingress-nginx would leave it out.
    pub fn dropped(&self) -> Option<&str> {
        self.annotations.dropped.as_deref()
    }

    /// What is wrong with its annotations, apart from that.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.annotations.closed.iter().filter(|_| self.dropped().is_none()).chain(&self.annotations.problems)
    }

    /// Of the Ingresses under a term, the one that ingress-nginx reads first.
    pub(super) fn oldest<'a>(view: &View<'a>, term: &Key) -> Option<(&'a Key, &'a Self)> {
        view.find(&Self::BY_TERM, term).min_by_key(|(key, it)| it.age(key))
    }

    /// Within one second, the later name counts as the older.
    pub(super) fn age<'k>(&self, key: &'k Key) -> (Timestamp, std::cmp::Reverse<&'k Key>) {
        (self.created, std::cmp::Reverse(key))
    }

    fn index(&mut self, view: &View<'_>, ingress: &Object<Ingress>, terms: &Terms<'_>) {
        let values = &self.annotations.values;
        if self.annotations.dropped.is_some() {
            // A mistake in one annotation must not open the paths that the Ingress protects for its neighbours.
            let protects =
                |name: &&str| values.text(name).is_some_and(|text| *name == "auth-tls-secret" || could_restrict(text));
            let facts = ["auth-tls-secret", "server-snippet"].into_iter().filter(protects);
            self.terms
                .extend(facts.flat_map(|fact| ingress.hosts().into_iter().map(move |host| terms.of_host(host, fact))));
            return;
        } else if values.flag("canary", false) {
            let each = ingress.paths().filter_map(|(host, path)| {
                let primary = primary(view, ingress, terms, host, path)?;
                Some(Canary { primary, host: host.into(), backend: path.backend.service.clone()? })
            });
            self.canaries = each.collect();
            self.terms.extend(self.canaries.iter().map(|canary| canary.primary.clone()));
            return;
        }
        for host in ingress.hosts() {
            let facts = HOST_ANNOTATIONS.into_iter().filter(|name| values.text(name).is_some());
            let facts = facts.chain(["rules"]).chain((!ingress.spec.tls.is_empty()).then_some("tls"));
            self.terms.extend(facts.map(|fact| terms.of_host(host, fact)));
        }
        for (host, path) in ingress.paths() {
            self.terms.extend(is_regex(values, &path.path).then(|| terms.of_host(host, "regex")));
            let facts = PORT_ANNOTATIONS.into_iter().filter(|name| values.text(name).is_some_and(|it| it != "false"));
            self.terms.extend(facts.filter_map(|fact| Some(terms.of_port(path.backend.service.as_ref()?, fact))));
        }
    }
}

/// The target of `rewrite-target`, unless it leaves this path alone.
pub fn rewrite_target<'a>(values: &'a Values, path: &str) -> Option<&'a str> {
    values.text("rewrite-target").filter(|target| *target != "/" || !["/", ""].contains(&path))
}

fn is_regex(values: &Values, path: &str) -> bool {
    values.flag("use-regex", false) || rewrite_target(values, path).is_some()
}

/// Makes the terms under which the Ingresses of one class and namespace find one another.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    pub view: &'a View<'a>,
    pub class: &'a str,
    pub namespace: &'a str,
}

impl Terms<'_> {
    /// A host belongs to one namespace unless it is shared, so no other has a say in it.
    pub fn of_host(&self, host: &str, fact: &str) -> Key {
        Key::new(if self.is_shared(host) { "" } else { self.namespace }, &format!("{} {host} {fact}", self.class))
    }

    pub fn of_port(&self, ServiceBackend { name, port }: &ServiceBackend, fact: &str) -> Key {
        Key::new(self.namespace, &format!("{} {name}:{}{} {fact}", self.class, port.name, port.number))
    }

    fn is_shared(&self, host: &str) -> bool {
        hostname::is_listed(&GatewaySettings::of(self.view).shared_hostnames, if host.is_empty() { "_" } else { host })
    }
}

const BY_HOST: Index<Object<Ingress>> =
    Index::new("host", |ingress| ingress.hosts().into_iter().map(Key::global).collect());

/// The term of the Service port that a canary's path takes a share from.
fn primary(view: &View<'_>, canary: &Object<Ingress>, terms: &Terms<'_>, host: &str, path: &HttpPath) -> Option<Key> {
    let is_primary = |key: &Key, other: &Ingress| {
        let flags = class_of(view, key, other).filter(|flags| *flags.class_name == *terms.class);
        let marked = flags.map(|flags| other.metadata.annotations.get(&format!("{}/canary", flags.prefix())));
        marked.is_some_and(|text| text.and_then(|text| flag(text.trim())) != Some(true))
    };
    let others = view.find(&BY_HOST, &Key::global(host));
    let others = others.filter(|(key, _)| key.namespace() == canary.key.namespace() || terms.is_shared(host));
    let backends = others.filter(|(key, other)| is_primary(key, other)).filter_map(|(key, other)| {
        let is_same =
            |(own, it): &(&str, &HttpPath)| *own == host && (&it.path, &it.path_type) == (&path.path, &path.path_type);
        Some((other.meta.created, std::cmp::Reverse(key), other.paths().find(is_same)?.1.backend.service.as_ref()?))
    });
    let (_, key, backend) = backends.min_by_key(|(created, key, _)| (*created, *key))?;
    Some(Terms { namespace: key.0.namespace(), ..*terms }.of_port(backend, "canary"))
}

pub struct NginxIngresses;

impl Reconciler for NginxIngresses {
    type Object = Ingress;
    const NAME: &str = "nginx-ingress";

    fn needs(&self, needs: &mut Needs<'_>) {
        namespaces::needs(needs.read::<NginxClass>().watch::<Ingress>().index(&BY_HOST).publish::<NginxIngress>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(ingress) = view.get::<Ingress>(key) else { return plan };
        let Some(mut read) = NginxIngress::read(view, key, ingress, ingress.meta.created) else { return plan };
        let class = read.class.clone();
        read.index(view, ingress, &Terms { view, class: class.name(), namespace: key.namespace() });
        read.terms.sort();
        read.terms.dedup();
        plan.publish(key.clone(), read);
        plan
    }
}
