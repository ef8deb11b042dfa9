//! Finds ingress-nginx's controllers, and reads their flags as entries of `gateway.ingressNginx`.

use std::collections::BTreeMap;

use serde_json::{Map, Value as Json, json};
use troupe_actors::{Key, Resource};

use super::objects::{Objects, WORKLOADS};
use crate::api::core::{ConfigMap, Service};
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::selector::Selector;
use crate::cli::object::items;

const DEFAULT_CONTROLLER: &str = "k8s.io/ingress-nginx";
/// The flags that take no value, unless it follows an equals sign. Only those that matter here are listed.
const SWITCHES: [(&str, &str); 4] = [
    ("watch-ingress-without-class", "watchIngressWithoutClass"),
    ("enable-ssl-passthrough", "enableSSLPassthrough"),
    ("disable-catch-all", "disableCatchAll"),
    ("enable-annotation-validation", "enableAnnotationValidation"),
];
const REFERENCES: [(&str, &str); 5] = [
    ("configmap", "configMap"),
    ("default-ssl-certificate", "defaultSSLCertificate"),
    ("default-backend-service", "defaultBackendService"),
    ("tcp-services-configmap", "tcpServicesConfigMap"),
    ("udp-services-configmap", "udpServicesConfigMap"),
];
const NOT_HONOURED: [(&str, &str); 2] = [
    ("disable-svc-external-name", "leave the names of ExternalName Services out of externalNames"),
    ("enable-topology-aware-routing", "requests go to pods in every zone"),
];
/// The ConfigMap's keys whose defaults have changed, each with the last minor version that had the old one.
const OLD_DEFAULTS: [(&str, &str, u32); 3] = [
    ("allow-snippet-annotations", "true", 8),
    ("annotations-risk-level", "Critical", 11),
    ("allow-cross-namespace-resources", "true", 11),
];

/// One class of one controller.
#[derive(Default)]
pub struct Controller {
    /// Such as `Deployment ingress-nginx/controller`.
    pub workload: Option<String>,
    /// An entry of `gateway.ingressNginx`, without its Gateway.
    pub class: Json,
    /// The Service by which clients reach it.
    pub service: Option<Json>,
    /// What a person has to see to.
    pub problems: Vec<String>,
    /// What troupe does otherwise for all of its hosts.
    pub differences: Vec<String>,
}

impl Controller {
    pub fn all(objects: &Objects) -> Vec<Self> {
        let mut all = Vec::<Self>::new();
        for (kind, (key, workload)) in
            WORKLOADS.into_iter().flat_map(|kind| objects.all(kind).map(move |it| (kind, it)))
        {
            let pod = &workload["spec"]["template"];
            let Some(flags) = items(&pod["spec"]["containers"]).iter().find_map(|it| Flags::of(it, key.namespace()))
            else {
                continue;
            };
            for (position, name) in flags.class_names(objects).into_iter().enumerate() {
                match all.iter_mut().find(|other| other.name() == name) {
                    Some(other) => {
                        other.problems.push(format!("{kind} {key} serves this class too, and its flags are not read"))
                    }
                    None => {
                        let (class, service) = (flags.class(&name, position == 0), service(objects, key, pod));
                        let (workload, problems) = (Some(format!("{kind} {key}")), flags.problems(objects));
                        all.push(Self { workload, class, service, problems, differences: Vec::new() });
                    }
                }
            }
        }
        all
    }

    /// The classes of a controller with default flags, for an input that has none.
    pub fn assumed(objects: &Objects) -> Vec<Self> {
        let flags = Flags::default();
        let names = flags.class_names(objects).into_iter().enumerate();
        names.map(|(position, name)| Self { class: flags.class(&name, position == 0), ..Self::default() }).collect()
    }

    pub fn name(&self) -> &str {
        self.class["className"].as_str().unwrap_or_default()
    }
}

#[derive(Default)]
struct Flags {
    values: BTreeMap<String, String>,
    /// The minor version in the image's tag, if that is one of ingress-nginx 1.
    version: Option<u32>,
}

impl Flags {
    /// `None` unless the container runs ingress-nginx.
    fn of(container: &Json, namespace: &str) -> Option<Self> {
        let words = items(&container["command"]).iter().chain(items(&container["args"])).filter_map(Json::as_str);
        let mut words = words.map(|word| expanded(word, container, namespace)).peekable();
        words.find(|word| word.rsplit('/').next() == Some("nginx-ingress-controller"))?;
        let mut values = BTreeMap::new();
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix("--") else { continue };
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, value.into()),
                None => (flag, words.next_if(|next| !next.starts_with('-')).unwrap_or("true".into())),
            };
            values.extend((!value.is_empty()).then(|| (name.into(), value)));
        }
        let tag = container["image"].as_str().and_then(|image| image.split('@').next()?.rsplit_once(':'));
        let version =
            tag.and_then(|(_, tag)| tag.trim_start_matches('v').strip_prefix("1.")?.split('.').next()?.parse().ok());
        Some(Self { values, version })
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    fn switch(&self, name: &str) -> Option<bool> {
        self.get(name).map(|value| ["1", "t", "true"].contains(&&*value.to_ascii_lowercase()))
    }

    fn legacy_class(&self) -> &str {
        self.get("ingress-class").unwrap_or("nginx")
    }

    /// The one that the legacy annotation names comes first.
    fn class_names(&self, objects: &Objects) -> Vec<String> {
        let controller = self.get("controller-class").unwrap_or(DEFAULT_CONTROLLER);
        let is_own = |(key, class): &(&Key, &Json)| {
            class["spec"]["controller"] == controller
                || self.switch("ingress-class-by-name") == Some(true) && key.name() == self.legacy_class()
        };
        let mut names =
            Vec::from_iter(objects.all(IngressClass::KIND).filter(is_own).map(|(key, _)| key.name().to_owned()));
        names.sort_by_key(|name| name != self.legacy_class());
        if names.is_empty() { vec![self.legacy_class().into()] } else { names }
    }

    /// Only a controller's first class gets its ports, and the Ingresses that name no IngressClass.
    fn class(&self, name: &str, is_first: bool) -> Json {
        let mut class = Map::from_iter([("className".into(), name.into())]);
        let mut set = |field: &str, value: Option<Json>| class.extend(value.map(|value| (field.into(), value)));
        for (flag, field) in SWITCHES {
            let is_on_by_default = flag == "enable-annotation-validation";
            let was_off = is_on_by_default && self.version.is_some_and(|minor| minor < 12);
            set(
                field,
                self.switch(flag).or(was_off.then_some(false)).filter(|it| *it != is_on_by_default).map(Json::from),
            );
        }
        for (flag, field) in REFERENCES {
            let reference = self.get(flag).and_then(|text| text.split_once('/'));
            set(field, reference.map(|(namespace, name)| json!({"namespace": namespace, "name": name})));
        }
        set("ingressClass", Some(self.legacy_class()).filter(|legacy| *legacy != name).map(Json::from));
        set("watchNamespace", self.get("watch-namespace").map(Json::from));
        set("watchNamespaceSelector", self.selector().and_then(Result::ok).map(|selector| json!(selector)));
        set("annotationsPrefix", self.get("annotations-prefix").map(Json::from));
        let only_first = ["ingressClass", "watchIngressWithoutClass", "tcpServicesConfigMap", "udpServicesConfigMap"];
        class.retain(|field, _| is_first || !only_first.contains(&&**field));
        class.into()
    }

    fn selector(&self) -> Option<Result<Selector, String>> {
        self.get("watch-namespace-selector").map(Selector::parse)
    }

    fn problems(&self, objects: &Objects) -> Vec<String> {
        let ignored = NOT_HONOURED.into_iter().filter(|(flag, _)| self.switch(flag) == Some(true));
        let mut problems =
            Vec::from_iter(ignored.map(|(flag, instead)| format!("--{flag} is not honoured: {instead}")));
        problems.extend(
            self.selector()
                .and_then(Result::err)
                .map(|why| format!("--watch-namespace-selector cannot be read: {why}")),
        );
        let config_map = self.get("configmap").and_then(|key| objects.get(ConfigMap::KIND, &Key::parse_or(key, "")));
        for (key, old, last) in OLD_DEFAULTS {
            let is_set = config_map.is_some_and(|it| it["data"][key].is_string());
            let minor = self.version.filter(|minor| *minor <= last && !is_set && is_relied_on(key, objects));
            problems.extend(minor.map(|minor| {
                format!("Version 1.{minor} has {key}: {old:?} by default. Put that in the ConfigMap to keep it")
            }));
        }
        problems
    }
}

/// Whether some Ingress has an annotation that one of the [`OLD_DEFAULTS`] allows.
fn is_relied_on(setting: &str, objects: &Objects) -> bool {
    objects.all(Ingress::KIND).any(|(key, ingress)| {
        let is_foreign = |value: &Json| {
            Key::parse_or(value.as_str().unwrap_or_default(), key.namespace()).namespace() != key.namespace()
        };
        ingress["metadata"]["annotations"].as_object().into_iter().flatten().any(|(name, value)| match setting {
            "allow-cross-namespace-resources" => {
                (name.ends_with("-secret") || name.ends_with("-headers")) && is_foreign(value)
            }
            _ => name.ends_with("-snippet"),
        })
    })
}

/// Fills in `$(NAME)` as the kubelet would.
fn expanded(word: &str, container: &Json, namespace: &str) -> String {
    items(&container["env"]).iter().fold(word.into(), |word, variable| {
        let is_namespace = variable["valueFrom"]["fieldRef"]["fieldPath"] == "metadata.namespace";
        let (name, value) =
            (variable["name"].as_str(), if is_namespace { Some(namespace) } else { variable["value"].as_str() });
        name.zip(value).map_or(word.clone(), |(name, value)| word.replace(&format!("$({name})"), value))
    })
}

/// Of the Services that lead to a controller's port for HTTP or HTTPS, the one that is most widely reachable.
fn service(objects: &Objects, workload: &Key, pod: &Json) -> Option<Json> {
    let is_own = |(key, service): &(&Key, &Json)| {
        let selector = service["spec"]["selector"].as_object().filter(|labels| !labels.is_empty());
        key.namespace() == workload.namespace()
            && selector
                .is_some_and(|labels| labels.iter().all(|(name, value)| pod["metadata"]["labels"][name] == *value))
            && items(&service["spec"]["ports"])
                .iter()
                .any(|port| (port["port"] == 80 || port["port"] == 443) && port["targetPort"] != "webhook")
    };
    let reach = |service: &&Json| ["LoadBalancer", "NodePort"].map(|kind| service["spec"]["type"] != kind);
    objects.all(Service::KIND).filter(is_own).map(|(_, service)| service).min_by_key(reach).cloned()
}
