//! Key Vault certificates for Gateways' listeners.

use std::collections::BTreeSet;

use serde::{Deserialize, Deserializer};
use serde_json::{Value as Json, json};
use troupe_actors::{Event, Key, Kind, Needs, Plan, Reconciler, Resource, View};

use super::names::{ACCOUNT, URI, name};
use super::request::{self, Request, report_events};
use crate::api::Reason;
use crate::api::gateway::{self, GatewayClass};
use crate::app_routing::active::active_object;
use crate::config::{GatewaySettings, Section};

const ISTIO: [&str; 2] = ["istio", "approuting-istio"];

#[derive(PartialEq, Deserialize)]
pub struct Gateway {
    spec: Spec,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    gateway_class_name: Box<str>,
    /// Raw JSON, because a merge patch must send the whole list. To save memory it is empty unless a listener uses Key
    /// Vault.
    #[serde(deserialize_with = "if_any_uses_key_vault")]
    listeners: Vec<Json>,
}

fn option<'a>(listener: &'a Json, name: &str) -> Option<&'a str> {
    listener["tls"]["options"][name].as_str().filter(|value| !value.is_empty())
}

fn if_any_uses_key_vault<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Json>, D::Error> {
    let listeners = Vec::deserialize(deserializer)?;
    Ok(if listeners.iter().any(|listener| option(listener, URI).is_some()) { listeners } else { Vec::new() })
}

impl Resource for Gateway {
    const KIND: Kind = gateway::Gateway::KIND;
    const FROZEN_BY_PAUSE: bool = true;
}

pub struct Gateways;

impl Reconciler for Gateways {
    type Object = Gateway;
    const NAME: &str = "keyvault-gateway";

    fn needs(&self, needs: &mut Needs<'_>) {
        request::needs(needs.read::<GatewaySettings>().watch::<GatewayClass>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((gateway, _)) = active_object::<Gateway>(key, view, &mut plan, |settings| {
            settings.enable_gateway_tls && !settings.disable_keyvault
        }) else {
            return plan;
        };
        let Spec { gateway_class_name: class, listeners } = &gateway.spec;
        let is_troupes = || {
            view.get::<GatewayClass>(&Key::global(class))
                .is_some_and(|class| *class.spec.controller_name == *GatewaySettings::of(view).controller_name)
        };
        if listeners.is_empty() || !(ISTIO.contains(&&**class) || is_troupes()) {
            return plan;
        }
        let (mut edited, mut secrets) = (listeners.clone(), BTreeSet::new());
        for (listener, edit) in listeners.iter().zip(&mut edited) {
            let (Some(uri), Some(listener_name)) = (option(listener, URI), listener["name"].as_str()) else { continue };
            let account = option(listener, ACCOUNT)
                .map(Some)
                .ok_or_else(|| format!("Listener {listener_name} lacks the option {ACCOUNT}"));
            let secret = name(format!("kv-gw-cert-{}-{listener_name}", key.name()));
            if !secrets.insert(secret.clone()) {
                plan.event(Event::warning(
                    Reason::InvalidInput.as_str(),
                    format!("Listener {listener_name} has no Secret: cut to length, its name is another's"),
                ));
            } else if (Request { owner: (Gateway::KIND, key), class: key.sibling(&secret), uri, account })
                .plan(&mut plan, view)
            {
                edit["tls"]["certificateRefs"] =
                    json!([{"group": "", "kind": "Secret", "name": secret, "namespace": key.namespace()}]);
            }
        }
        if edited != *listeners {
            plan.patch(gateway, json!({"spec": {"listeners": edited}}));
        }
        report_events(&mut plan, view, Gateway::KIND, key);
        plan
    }
}
