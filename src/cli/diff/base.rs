//! One side's manifests, and the cluster that the earlier side stands for.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Resource, Simulation};

use crate::api::core::{Namespace, Secret};
use crate::cli::manifests::{Admission, Assumed, Location, Manifest, converted};
use crate::gateway::AssumedSecrets;
use crate::module::Installation;

/// The name of a kind, and a key. No two of the gateway's kinds share a name.
pub type Id = (&'static str, Key);

pub struct Files {
    /// Of two with one name, the later counts.
    pub objects: BTreeMap<Id, Written>,
    /// Those of kinds that the gateway does not read, which may be misspelled ones.
    pub others: Vec<Manifest>,
    /// The Secrets that other controllers make from these objects.
    generated_secrets: BTreeSet<Key>,
    namespace: String,
}

pub struct Written {
    pub kind: Kind,
    pub manifest: Manifest,
    pub json: Json,
    /// Where the same file or folder has a different object of this name.
    pub replaced: Option<Location>,
}

impl Files {
    pub fn new(manifests: Vec<Manifest>, simulation: &Simulation, namespace: &str) -> Self {
        let (objects, others, generated_secrets) = Default::default();
        let mut files = Self { objects, others, generated_secrets, namespace: namespace.into() };
        for (json, manifest) in manifests.into_iter().map(|manifest| (manifest.to_json(), manifest)) {
            // Nothing can refer to an object whose name is yet to be generated.
            match simulation
                .identify(&json, namespace)
                .filter(|_| json["metadata"]["generateName"].is_null() || json["metadata"]["name"].is_string())
            {
                Some((kind, key)) => {
                    let id = (kind.name(), key);
                    let earlier = files.objects.get(&id).filter(|it| it.manifest.argument == manifest.argument);
                    let replaced = earlier.filter(|it| it.json != json).map(|it| it.manifest.location_of(""));
                    files.objects.insert(id, Written { kind, manifest, json, replaced });
                }
                None => {
                    files.generated_secrets.extend(generated_secret(&json, namespace));
                    files.others.push(manifest);
                }
            }
        }
        files
    }

    /// Fills an empty simulation with these objects, and with what they and the `next` ones take for granted.
    pub fn create(
        &self,
        simulation: &mut Simulation,
        admission: &mut Admission,
        next: &Self,
        installation: &Installation,
    ) -> Result<Assumed> {
        for ((_, key), Written { kind, manifest, .. }) in &self.objects {
            let Some(admitted) = admission.admit(manifest) else { continue };
            let created = converted(*kind, admitted.to_json()).and_then(|object| simulation.create(*kind, key, object));
            if let Some(why) = created.err().filter(|_| admitted.is_valid) {
                bail!("{}: cannot read this {kind}: {why}", admitted.location);
            }
        }
        // The base's mistakes are not this change's.
        admission.findings = Default::default();
        let both = || self.objects.iter().chain(&next.objects);
        let namespaces = BTreeSet::from_iter(both().map(|((_, key), _)| Key::global(key.namespace())));
        for key in namespaces.into_iter().filter(|key| !self.has(Namespace::KIND, key)) {
            _ = simulation.create(Namespace::KIND, &key, json!({}));
        }

        let (mut secrets, mut assumed) =
            (AssumedSecrets::default(), Assumed { has_endpoints: true, ..Assumed::default() });
        self.objects.values().for_each(|written| secrets.add_definition(&written.json, &self.namespace));
        self.objects.values().for_each(|written| secrets.add_references(&written.json, &self.namespace));
        // A Secret that comes with the change is assumed only if the base has needed it.
        let defined = next.objects.values().map(|written| &written.json);
        defined.for_each(|json| secrets.add_new_definition(json, &self.namespace));
        next.objects.values().for_each(|written| secrets.add_references(&written.json, &self.namespace));
        for (key, secret) in secrets.manifests()? {
            assumed.secrets.extend(simulation.create(Secret::KIND, &key, secret).ok().map(|()| key.to_string()));
        }
        assumed.add_classes(simulation, installation, both().map(|(_, written)| &written.json["spec"]));
        Ok(assumed)
    }

    /// Whether the cluster has the object, once these are applied.
    pub fn provides(&self, kind: Kind, key: &Key) -> bool {
        self.has(kind, key) || kind == Secret::KIND && self.generated_secrets.contains(key)
    }

    fn has(&self, kind: Kind, key: &Key) -> bool {
        self.objects.contains_key(&(kind.name(), key.clone()))
    }
}

/// The Secret that an ExternalSecret, a SealedSecret or cert-manager's Certificate stands for.
fn generated_secret(object: &Json, namespace: &str) -> Option<Key> {
    let (metadata, spec) = (&object["metadata"], &object["spec"]);
    let name = match object["kind"].as_str()? {
        "ExternalSecret" | "SealedSecret" => spec["target"]["name"].as_str().or(metadata["name"].as_str()),
        "Certificate" => spec["secretName"].as_str(),
        _ => None,
    };
    Some(Key::new(metadata["namespace"].as_str().unwrap_or(namespace), name?))
}
