//! Gives each host listeners of its own, which admit the routes of only those namespaces that have the host today.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value as Json, json};
use troupe_actors::{Key, Resource};

use super::output::{Conversion, manifest, names_like};
use crate::api::core::Secret;
use crate::api::gateway::Gateway;
use crate::api::listener_set::ListenerSet;
use crate::gateway::ir::Transport;

/// Gateway API's limit, for a Gateway and for a ListenerSet.
const MAX_LISTENERS: usize = 64;

pub struct Listeners<'a> {
    key: &'a Key,
    gateway: &'a Json,
    /// The Gateway's own come first.
    all: Vec<Listener>,
    positions: BTreeMap<(String, String), usize>,
    names: BTreeSet<String>,
    /// The ListenerSets, for the listeners that the Gateway has no room for.
    sets: Vec<Key>,
}

struct Listener {
    fields: Json,
    certificate: Option<Key>,
    namespaces: BTreeSet<String>,
}

impl<'a> Listeners<'a> {
    pub fn new((key, gateway): (&'a Key, &'a Json)) -> Self {
        let (all, positions, names, sets) = Default::default();
        let mut listeners = Self { key, gateway, all, positions, names, sets };
        for fields in gateway["spec"]["listeners"].as_array().into_iter().flatten() {
            let [name, protocol, host] =
                ["name", "protocol", "hostname"].map(|it| fields[it].as_str().unwrap_or_default());
            if fields["port"] == 80 || fields["port"] == 443 {
                listeners.positions.insert((protocol.into(), host.into()), listeners.all.len());
            }
            listeners.names.insert(name.into());
            // Whoever can use the listener today still can.
            listeners.all.push(Listener {
                fields: fields.clone(),
                certificate: None,
                namespaces: [key.namespace().into()].into(),
            });
        }
        listeners
    }

    /// The `parentRef` by which a route in `namespace` is served on a host.
    pub fn parent(
        &mut self,
        (transport, host): (Transport, &str),
        certificate: Option<&Key>,
        namespace: &str,
        conversion: &mut Conversion,
    ) -> Json {
        let (protocol, port, tls) = match transport {
            Transport::Http => ("HTTP", 80, Json::Null),
            Transport::Passthrough => ("TLS", 443, json!({"mode": "Passthrough"})),
            _ => ("HTTPS", 443, Json::Null),
        };
        let position = *self.positions.entry((protocol.into(), host.into())).or_insert_with(|| {
            let wanted = format!("{}-{}", protocol.to_lowercase(), host.replace('*', "wildcard").replace('.', "-"));
            let name = names_like(&wanted, 253).find(|name| self.names.insert(name.clone()));
            let hostname = Some(host).filter(|host| !host.is_empty());
            let fields = json!({"name": name, "protocol": protocol, "port": port, "hostname": hostname, "tls": tls});
            let certificate = certificate.filter(|_| transport == Transport::Https).cloned();
            self.all.push(Listener { fields, certificate, namespaces: BTreeSet::new() });
            self.all.len() - 1
        });
        self.all[position].namespaces.insert(namespace.into());

        let set = (position / MAX_LISTENERS).checked_sub(1);
        if set == Some(self.sets.len()) {
            self.sets.push(conversion.claim(ListenerSet::KIND, self.key));
        }
        let parent = set.map_or(self.key, |set| &self.sets[set]);
        json!({
            "kind": set.map(|_| ListenerSet::KIND.name()),
            "namespace": Some(parent.namespace()).filter(|own| *own != namespace),
            "name": parent.name(),
            "sectionName": self.all[position].fields["name"],
        })
    }

    /// The Gateway and its ListenerSets, unless nothing has changed.
    pub fn finish(self, conversion: &mut Conversion) -> Vec<Json> {
        let mut chunks = self.all.chunks(MAX_LISTENERS);
        let mut write = |kind| {
            let each = chunks.next().into_iter().flatten();
            Json::from_iter(each.map(|listener| listener.to_json((kind, self.key.namespace()), conversion)))
        };
        let mut spec = self.gateway["spec"].clone();
        spec["listeners"] = write(Gateway::KIND);
        if !self.sets.is_empty()
            && spec["allowedListeners"]["namespaces"]["from"].as_str().is_none_or(|from| from == "None")
        {
            spec["allowedListeners"] = json!({"namespaces": {"from": "Same"}});
        }
        let gateway = (spec != self.gateway["spec"]).then(|| manifest(Gateway::KIND, self.key, spec));
        let sets = self.sets.iter().map(|key| {
            let spec = json!({"parentRef": {"name": self.key.name()}, "listeners": write(ListenerSet::KIND)});
            manifest(ListenerSet::KIND, key, spec)
        });
        gateway.into_iter().chain(sets).collect()
    }
}

impl Listener {
    fn to_json(&self, owner @ (_, namespace): (troupe_actors::Kind, &str), conversion: &mut Conversion) -> Json {
        let mut fields = self.fields.clone();
        if let Some(secret) = &self.certificate {
            fields["tls"] = json!({"certificateRefs": [conversion.refer(owner, (Secret::KIND, secret))]});
        }
        let is_for_own_namespace =
            fields["allowedRoutes"]["namespaces"]["from"].as_str().is_none_or(|from| from == "Same");
        if is_for_own_namespace && self.namespaces.iter().any(|other| other != namespace) {
            let named = json!({"key": "kubernetes.io/metadata.name", "operator": "In", "values": self.namespaces});
            fields["allowedRoutes"]["namespaces"] =
                json!({"from": "Selector", "selector": {"matchExpressions": [named]}});
        }
        fields
    }
}
