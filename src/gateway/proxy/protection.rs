//! Closes the rules that one object's protection covers and that would be served without it, and those that would
//! reach into the proxy itself.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use serde_json::Value;
use troupe_actors::{Key, Kind, View};

use crate::api::Problem;
use crate::config::{GatewaySettings, Section};
use crate::gateway::engine::EngineKind;
use crate::gateway::model::{Binding, Config, Loss, Path, Rule, Served, Unserved, privilege, protects};
use crate::module::Requirement;

/// It stays open, so that the host's certificate can still be issued.
const ACME_CHALLENGES: &str = "/.well-known/acme-challenge/";

pub fn enforce(config: &mut Config, engine: EngineKind, view: &View<'_>) {
    close_protected_hosts(config);
    match engine {
        EngineKind::Apisix => close_privileged(config, view),
        EngineKind::Traefik => close_under_global_rules(config),
    }
}

/// Has each rule refuse its requests for which `problem` gives a reason.
fn close(
    served: &mut Served,
    unserved: &mut BTreeMap<Key, Unserved>,
    problem: impl Fn(&Served, &Rule) -> Option<Problem>,
) {
    for position in 0..served.rules.len() {
        let Some(problem) = problem(served, &served.rules[position]) else { continue };
        Loss::record(unserved, &served.id, None, problem);
        Arc::make_mut(&mut served.rules)[position] = served.rules[position].closed();
    }
}

/// Some annotations protect every Ingress of a host, and not only the one that has them.
fn close_protected_hosts(config: &mut Config) {
    let closing = config.routes.iter().filter(|served| served.route.closes_hosts);
    let closed: HashMap<Binding, Key> = closing
        .flat_map(|served| served.bindings().map(|(_, binding)| (binding.clone(), served.route.key.clone())))
        .collect();
    let others = config.routes.iter_mut().filter(|served| served.route.is_ingress() && !served.route.closes_hosts);
    for served in others.filter(|_| !closed.is_empty()) {
        close(served, &mut config.unserved, |served, rule| {
            let mut bindings = served.bindings_of(rule).iter().filter(|binding| !served.denied.contains(binding));
            let (binding, by) = bindings.find_map(|binding| closed.get_key_value(binding))?;
            let by = if by.namespace() == served.route.key.namespace() {
                format!("Ingress {}", by.name())
            } else {
                "Another Ingress".into()
            };
            let message = format!(
                "{by} asks for a protection of all of {}, which is not honoured, so its requests are answered with 500",
                binding.hostname.as_deref().unwrap_or("the default host"),
            );
            (!is_for_acme(rule)).then(|| Problem::new("UnsupportedAnnotation", message))
        });
    }
}

fn is_for_acme(rule: &Rule) -> bool {
    rule.matches.iter().all(|matcher| {
        matches!(&matcher.path, Path::Exact(path) | Path::Prefix(path) | Path::Starts(path) if path.starts_with(ACME_CHALLENGES))
    })
}

/// Only APISIX runs global rules.
fn close_under_global_rules(config: &mut Config) {
    let mut plugins = config.global_rules.iter().flat_map(|rule| rule.plugins.keys());
    let Some(plugin) = plugins.find(|plugin| protects(plugin)) else { return };
    let message =
        format!("An ApisixGlobalRule asks for {plugin}, which needs APISIX, so requests are answered with 500");
    for served in &mut config.routes {
        close(served, &mut config.unserved, |_, rule| {
            (!rule.matches.is_empty()).then(|| Problem::new("UnsupportedValue", &message))
        });
    }
}

/// Whoever runs code in APISIX, or has it read its environment, can have every namespace's traffic and keys.
fn close_privileged(config: &mut Config, view: &View<'_>) {
    let (home, trusted) = (config.owner.namespace(), &GatewaySettings::of(view).trusted_namespaces);
    let is_trusted = |key: &Key| key.namespace() == home || trusted.iter().any(|own| **own == *key.namespace());
    let refusal = |kind: Kind, key: &Key, feature: String| {
        let namespace = key.namespace();
        Requirement::setting("gateway", "trustedNamespaces", namespace).record(view, format_args!("{kind} {key}"));
        Problem::new("RefNotPermitted", format!("{feature}, and gateway.trustedNamespaces does not list {namespace}"))
    };
    for served in config.routes.iter_mut().filter(|served| !is_trusted(&served.route.key)) {
        close(served, &mut config.unserved, |served, rule| {
            let has_function = rule.matches.iter().any(|matcher| matcher.tests().function.is_some());
            let feature = has_function.then(|| "filter_func runs code in the proxy".into());
            let feature = feature.or_else(|| first_privilege(&rule.filters().plugins.settings))?;
            Some(refusal(served.route.kind, &served.route.key, feature))
        });
    }
    config.consumers.retain(|consumer| {
        let credentials = consumer.credentials.iter().map(|credential| (&credential.plugin, &credential.settings));
        let feature = (!is_trusted(&consumer.key)).then(|| first_privilege(consumer.plugins.iter().chain(credentials)));
        let Some(feature) = feature.flatten() else { return true };
        Loss::record(&mut config.unserved, &consumer.id, None, refusal(consumer.kind, &consumer.key, feature));
        false
    });
}

fn first_privilege<'a>(plugins: impl IntoIterator<Item = (&'a String, &'a Value)>) -> Option<String> {
    plugins.into_iter().find_map(|(name, settings)| Some(format!("Plugin {name} {}", privilege(name, settings)?)))
}
