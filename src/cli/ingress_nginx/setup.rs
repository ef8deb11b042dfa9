//! The settings with which troupe would take ingress-nginx's place, and a simulation that has them.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Resource, Simulation};

use super::controllers::Controller;
use super::objects::Objects;
use crate::api::core::{ConfigMap, EndpointSlice, Namespace, Secret, Service};
use crate::api::gateway::{Gateway, ReferenceGrant};
use crate::api::ingress::Ingress;
use crate::api::route_policy::RoutePolicy;
use crate::cli::args::NginxInput;
use crate::cli::manifests::Assumed;
use crate::cli::object::items;
use crate::config::{self, OperatorConfig, Spec};
use crate::gateway::{self, AssumedSecrets};
use crate::manager::build_operator;
use crate::module::{Installation, ModuleName, Requirement};
use crate::util::NAME;

/// The gateway's settings that are lists of names, and that a cluster's Ingresses can need entries in.
const LISTS: [&str; 3] = ["sharedHostnames", "externalNames", "unverifiedExternalNames"];
/// The kinds that a simulation is given as they are.
const SIMULATED: [Kind; 7] = [
    Namespace::KIND,
    ConfigMap::KIND,
    Secret::KIND,
    Service::KIND,
    ReferenceGrant::KIND,
    RoutePolicy::KIND,
    Ingress::KIND,
];

pub struct Setup {
    pub controllers: Vec<Controller>,
    /// Each class's Gateway: the cluster's, or else the one that the chart would make.
    pub gateways: BTreeMap<Key, Json>,
    /// By their field in [`LISTS`], the entries that troupe has or needs.
    pub lists: BTreeMap<&'static str, BTreeSet<String>>,
    pub installation: Rc<Installation>,
    pub assumed: Assumed,
    objects: Objects,
}

impl Setup {
    pub fn read(input: &NginxInput) -> Result<Self> {
        let (objects, installation) =
            (Objects::read(input)?, Installation::new(input.namespace.clone(), input.lease_name.clone()));
        let installed = installed_settings(input, &objects)?;
        let mut controllers = Controller::all(&objects);
        for class in items(&installed["ingressNginx"]) {
            match controllers.iter_mut().find(|it| it.class["className"] == class["className"]) {
                Some(running) => json_patch::merge(
                    &mut running.class,
                    &json!({"gateway": class["gateway"], "publishStatus": class["publishStatus"]}),
                ),
                None => controllers.push(Controller { class: class.clone(), ..Controller::default() }),
            }
        }
        if controllers.is_empty() {
            controllers = Controller::assumed(&objects);
        }
        let listed = |field| items(&installed[field]).iter().filter_map(Json::as_str).map(String::from).collect();
        let lists = LISTS.map(|field| (field, listed(field))).into();
        let (gateways, assumed) = Default::default();
        let mut setup = Self { controllers, gateways, lists, installation: installation.into(), assumed, objects };
        setup.add_gateways();
        setup.add_secrets()?;
        setup.add_services();
        Ok(setup)
    }

    /// Adds the entries of [`LISTS`] without which some Ingress would not be served.
    pub fn add_requirements(&mut self) -> Result<()> {
        let requirements = Requirement::collect(self.simulate()?, |simulation| {
            gateway::assume_documents(simulation);
            gateway::record_requirements(simulation, &self.installation);
        });
        for requirement in requirements.into_keys() {
            if let Requirement::Setting { field, entry, .. } = requirement {
                self.lists.entry(field).or_default().insert(entry);
            }
        }
        Ok(())
    }

    /// A simulation whose reconcilers have run.
    pub fn settled(&self) -> Result<Simulation> {
        let mut simulation = self.simulate()?;
        gateway::assume_documents(&mut simulation);
        let classes = Vec::from_iter(self.controllers.iter().map(Controller::name)).join(" or ");
        ensure!(gateway::has_nginx_ingresses(&mut simulation), "no Ingress has the class {classes}");
        Ok(simulation)
    }

    fn simulate(&self) -> Result<Simulation> {
        let mut settings = json!({"gateway": self.lists});
        settings["gateway"]["ingressNginx"] = self.controllers.iter().map(|it| self.with_gateway(&it.class)).collect();
        Spec::layered(&settings, &Json::Null).map_err(|why| anyhow!("the controllers' flags are not valid: {why}"))?;
        let operator = build_operator(NAME, &self.installation, settings, &[ModuleName::Gateway]);
        let mut simulation = Simulation::new(operator, Timestamp::now())?;

        let namespaces = self.objects.names().map(|(_, key)| key).chain(self.gateways.keys()).map(Key::namespace);
        for namespace in BTreeSet::from_iter(namespaces) {
            _ = simulation.create(Namespace::KIND, &Key::global(namespace), json!({}));
        }
        let given = SIMULATED
            .into_iter()
            .chain([EndpointSlice::KIND])
            .flat_map(|kind| self.objects.all(kind).map(move |it| (kind, it)));
        for (kind, (key, object)) in given {
            simulation.create(kind, key, object.clone()).map_err(|why| anyhow!("cannot read {kind} {key}: {why}"))?;
        }
        for (key, gateway) in &self.gateways {
            simulation.create(Gateway::KIND, key, self.on_assumed_proxy(gateway)).map_err(anyhow::Error::msg)?;
        }
        let spec = json!({"gatewayClassName": self.installation.name});
        Assumed::default().add_classes(&mut simulation, &self.installation, [&spec].into_iter());
        Ok(simulation)
    }

    /// A Gateway whose proxy is the chart's Envoy, whichever it has in the cluster.
    pub fn on_assumed_proxy(&self, gateway: &Json) -> Json {
        let spec = json!({"gatewayClassName": self.installation.name, "infrastructure": null, "addresses": null});
        let mut gateway = gateway.clone();
        json_patch::merge(&mut gateway, &json!({"spec": spec}));
        gateway
    }

    pub fn get(&self, kind: Kind, key: &Key) -> Option<&Json> {
        self.objects.get(kind, key)
    }

    /// The kinds and the keys of all objects.
    pub fn names(&self) -> BTreeSet<(String, Key)> {
        self.objects.names().map(|(kind, key)| (kind.into(), key.clone())).collect()
    }

    /// The chart names a class's Gateway after the class.
    pub fn with_gateway(&self, class: &Json) -> Json {
        let mut whole = json!({"gateway": {"namespace": self.installation.namespace, "name": class["className"]}});
        json_patch::merge(&mut whole, class);
        whole
    }

    fn add_gateways(&mut self) {
        for key in
            Vec::from_iter(self.controllers.iter().filter_map(|it| named(&self.with_gateway(&it.class)["gateway"])))
        {
            let listeners = json!([{"name": "http", "protocol": "HTTP", "port": 80}]);
            let of_chart = json!({"gatewayClassName": self.installation.name, "listeners": listeners});
            let spec = self.objects.get(Gateway::KIND, &key).map_or(of_chart, |gateway| gateway["spec"].clone());
            self.gateways.insert(key, json!({"spec": spec}));
        }
    }

    fn add_secrets(&mut self) -> Result<()> {
        let mut secrets = AssumedSecrets::default();
        self.objects.all(Secret::KIND).for_each(|(_, secret)| secrets.add_definition(secret, ""));
        let naming = self.objects.all(Ingress::KIND).chain(self.objects.all(RoutePolicy::KIND));
        naming.for_each(|(_, object)| secrets.add_references(object, ""));
        let defaults = self.controllers.iter().filter_map(|it| named(&it.class["defaultSSLCertificate"]));
        defaults.for_each(|key| secrets.add_certificate(&key, &[]));
        self.objects.fetch(&secrets)?;
        for (key, secret) in self.objects.hides_secrets.then(|| secrets.manifests()).transpose()?.into_iter().flatten()
        {
            if self.assume(Secret::KIND, &key, secret) {
                self.assumed.secrets.push(key.to_string());
            }
        }
        Ok(())
    }

    /// Gives every Service a ready pod, so that the result does not depend on the moment. Files may lack Services too.
    fn add_services(&mut self) {
        let ingresses = self.objects.all(Ingress::KIND).filter(|_| !self.objects.is_live());
        let mut missing = BTreeMap::<_, BTreeSet<u64>>::new();
        for (service, port) in ingresses.flat_map(|(key, ingress)| numbered_ports(key, ingress)) {
            missing.entry(service).or_default().insert(port);
        }
        missing.retain(|key, _| self.objects.get(Service::KIND, key).is_none());
        for (key, ports) in missing {
            let ports = Json::from_iter(ports.iter().map(|port| json!({"name": format!("port-{port}"), "port": port})));
            self.assumed.services += usize::from(self.assume(Service::KIND, &key, json!({"spec": {"ports": ports}})));
        }
        let lacks_address = |(_, service): &(&Key, &Json)| {
            service["spec"]["clusterIP"].is_null() && service["spec"]["externalName"].is_null()
        };
        for mut service in
            Vec::from_iter(self.objects.all(Service::KIND).filter(lacks_address).map(|(_, it)| it.clone()))
        {
            json_patch::merge(&mut service, &json!({"spec": {"clusterIP": "192.0.2.2"}}));
            self.objects.insert(Service::KIND, service);
        }
        let slices = self.objects.all(Service::KIND).map(|(key, service)| {
            let ports = items(&service["spec"]["ports"]).iter();
            let ports = Json::from_iter(
                ports.map(|it| json!({"name": it["name"], "port": it["port"], "protocol": it["protocol"]})),
            );
            let metadata = json!({"labels": {"kubernetes.io/service-name": key.name()}});
            let endpoints = json!([{"addresses": ["192.0.2.1"]}]);
            (key.clone(), json!({"metadata": metadata, "addressType": "IPv4", "ports": ports, "endpoints": endpoints}))
        });
        Vec::from_iter(slices).into_iter().for_each(|(key, slice)| _ = self.assume(EndpointSlice::KIND, &key, slice));
        self.assumed.has_endpoints = true;
    }

    /// Returns false if no object can have that key.
    fn assume(&mut self, kind: Kind, key: &Key, mut object: Json) -> bool {
        let is_valid = [key.namespace(), key.name()].into_iter().all(crate::api::is_dns_name);
        json_patch::merge(&mut object, &json!({"metadata": {"namespace": key.namespace(), "name": key.name()}}));
        is_valid.then(|| self.objects.insert(kind, object)).is_some()
    }
}

/// The gateway's settings in a troupe that is installed already: the chart's, `--config`, and then its OperatorConfig.
fn installed_settings(input: &NginxInput, objects: &Objects) -> Result<Json> {
    let of_chart = objects.get(ConfigMap::KIND, &Key::new(&input.namespace, &input.lease_name));
    let of_chart = of_chart.and_then(|it| config::parse_yaml(it["data"]["config.yaml"].as_str()?).ok());
    let mut spec = of_chart.map_or(json!({}), |mut document| document["spec"].take());
    json_patch::merge(&mut spec, &input.base.read()?);
    let stored = objects.get(OperatorConfig::KIND, &Key::new(&input.namespace, NAME));
    stored.and_then(|it| it.get("spec")).into_iter().for_each(|stored| json_patch::merge(&mut spec, stored));
    Ok(spec["gateway"].take())
}

fn named(reference: &Json) -> Option<Key> {
    Some(Key::new(reference["namespace"].as_str()?, reference["name"].as_str()?))
}

/// The Service ports that an Ingress names by their number, in its backends and in the URLs of its annotations.
fn numbered_ports(key: &Key, ingress: &Json) -> Vec<(Key, u64)> {
    let paths = items(&ingress["spec"]["rules"]).iter().flat_map(|rule| items(&rule["http"]["paths"]));
    let backends =
        paths.map(|path| &path["backend"]).chain([&ingress["spec"]["defaultBackend"]]).map(|it| &it["service"]);
    let backends = backends.filter_map(|it| Some((key.sibling(it["name"].as_str()?), it["port"]["number"].as_u64()?)));
    let annotations = ingress["metadata"]["annotations"].as_object().into_iter().flatten();
    let urls = annotations.filter_map(|(_, value)| reqwest::Url::parse(value.as_str()?.split('$').next()?).ok());
    let asked =
        urls.filter_map(|url| Some((gateway::service_of(url.host_str()?)?, url.port_or_known_default()?.into())));
    backends.chain(asked).collect()
}
