//! A namespace with a stand-in for APISIX's admin API, and helpers for its objects. No traffic is sent to backends.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde_json::{Value, json};
use testbed::{AdminMode, Api, ApisixAdmin, Authority, CLASS, CONTROLLER, Cluster, Ref, condition, eventually, until};

use super::{elements, legacy_id};

pub struct ApisixEnv {
    pub api: Api,
    pub namespace: String,
    pub admin: ApisixAdmin,
    allowed_violations: Mutex<Vec<&'static str>>,
}

impl ApisixEnv {
    /// Creates a namespace with the Service `app`, and the admin key in the Secret `admin`.
    pub fn start(cluster: &Cluster, mode: AdminMode) -> Result<Self> {
        let (api, namespace) = (cluster.api.clone(), cluster.namespace("apisix")?);
        let env = Self { api, namespace, admin: ApisixAdmin::start(mode)?, allowed_violations: Mutex::default() };
        env.apply("Secret", "admin", json!({"stringData": {"token": ApisixAdmin::KEY}}))?;
        env.service("app", &["192.0.2.1"])?;
        Ok(env)
    }

    pub fn at(&self, kind: &str, name: &str) -> Ref {
        Ref::new(kind, &self.namespace, name)
    }

    pub fn apply(&self, kind: &str, name: &str, body: Value) -> Result<Value> {
        self.api.apply(&self.at(kind, name).manifest(body))
    }

    pub fn patch(&self, kind: &str, name: &str, spec: Value) -> Result<()> {
        self.api.patch(&self.at(kind, name), &json!({"spec": spec})).map(drop)
    }

    pub fn delete(&self, kind: &str, name: &str) -> Result<()> {
        self.api.delete(&self.at(kind, name))
    }

    /// Creates a Service with port 80 for TCP and UDP, or replaces its endpoints.
    pub fn service(&self, name: &str, addresses: &[&str]) -> Result<()> {
        let endpoints: Vec<_> = addresses.iter().map(|address| json!({"addresses": [address]})).collect();
        let ports = |port| json!([{"name": "http", "port": port}, {"name": "udp", "port": port, "protocol": "UDP"}]);
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": name}},
            "addressType": if addresses.concat().contains(':') { "IPv6" } else { "IPv4" },
            "ports": ports(8080),
            "endpoints": endpoints,
        });
        self.apply("EndpointSlice", name, slice)?;
        self.apply("Service", name, json!({"spec": {"ports": ports(80)}})).map(drop)
    }

    pub fn data_plane(&self, endpoints: &[String]) -> Result<()> {
        let ports = json!([{"port": 80, "targetPort": 9080}, {"port": 443, "targetPort": 9443}]);
        let external = json!({"endpoints": endpoints, "credentialsRef": {"name": "admin"}, "ports": ports});
        self.apply("DataPlane", "edge", json!({"spec": {"engine": "APISIX", "external": external}})).map(drop)
    }

    /// Creates the Gateway `edge` and an IngressClass named after the namespace. Both use the DataPlane or GatewayProxy
    /// `edge`. The Gateway has a listener named after each protocol, and its TLS listeners use the Secret `cert`.
    pub fn classes(&self, kind: &str) -> Result<()> {
        let group = if kind == "DataPlane" { "troupe.dev" } else { "apisix.apache.org" };
        let tls = json!({"mode": "Terminate", "certificateRefs": [{"name": "cert"}]});
        self.certificate("cert", &["secure.example.com", "stream.example.com"])?;
        let gateway = json!({
            "gatewayClassName": CLASS,
            "infrastructure": {"parametersRef": {"group": group, "kind": kind, "name": "edge"}},
            "listeners": [
                {"name": "http", "protocol": "HTTP", "port": 80},
                {"name": "https", "protocol": "HTTPS", "port": 443, "hostname": "secure.example.com", "tls": tls},
                {"name": "tcp", "protocol": "TCP", "port": 9100},
                {"name": "tls", "protocol": "TLS", "port": 9101, "hostname": "stream.example.com", "tls": tls},
                {"name": "udp", "protocol": "UDP", "port": 9200},
            ],
        });
        self.apply("Gateway", "edge", json!({"spec": gateway}))?;
        let parameters =
            json!({"apiGroup": group, "kind": kind, "name": "edge", "namespace": self.namespace, "scope": "Namespace"});
        let class = json!({"spec": {"controller": CONTROLLER, "parameters": parameters}});
        self.api.apply(&Ref::new("IngressClass", "", &self.namespace).manifest(class)).map(drop)
    }

    /// Creates a DataPlane for the stand-in, and the [`classes`](Self::classes) that use it.
    pub fn attach_proxy(&self) -> Result<()> {
        self.classes("DataPlane")?;
        self.data_plane(&[self.admin.url()])
    }

    /// Deletes what [`attach_proxy`](Self::attach_proxy) created.
    pub fn detach_proxy(&self) -> Result<()> {
        self.delete("DataPlane", "edge")?;
        self.delete("Gateway", "edge")?;
        self.api.delete(&Ref::new("IngressClass", "", &self.namespace))
    }

    pub fn other_namespace(&self) -> Result<String> {
        let name = format!("{}-other", self.namespace);
        self.api.apply(&Ref::new("Namespace", "", &name).manifest(json!({}))).map(|_| name)
    }

    /// Creates a ReferenceGrant in `namespace`, so that this namespace's APISIX kind `from` may refer to `kind` there.
    pub fn grant(&self, namespace: &str, from: &str, (group, kind): (&str, &str)) -> Result<()> {
        let from_here = json!({"group": "apisix.apache.org", "kind": from, "namespace": self.namespace});
        let grant = json!({"spec": {"from": [from_here], "to": [{"group": group, "kind": kind}]}});
        self.api.apply(&Ref::new("ReferenceGrant", namespace, &from.to_lowercase()).manifest(grant)).map(drop)
    }

    /// A manifest whose `ingressClassName` is this namespace's class.
    pub fn with_class(&self, kind: &str, name: &str, mut spec: Value) -> Value {
        spec["ingressClassName"] = self.namespace.clone().into();
        self.at(kind, name).manifest(json!({"spec": spec}))
    }

    pub fn put(&self, kind: &str, name: &str, spec: Value) -> Result<()> {
        self.api.apply(&self.with_class(kind, name, spec)).map(drop)
    }

    /// Waits until an item has `expected` at a JSON pointer. A missing item or field counts as null.
    pub fn wait_for_field(&self, list: &str, id: &str, pointer: &str, expected: Value) -> Result<()> {
        until(&format!("{list}/{id}{pointer}"), expected, || {
            Ok(self.admin.live(list).get(id).and_then(|item| item.pointer(pointer)).cloned().unwrap_or_default())
        })
    }

    pub fn secret_name(&self, name: &str) -> Value {
        json!({"name": name, "namespace": self.namespace})
    }

    pub fn certificate(&self, name: &str, hosts: &[&str]) -> Result<()> {
        self.api.apply(&Authority::new("apisix")?.issue(name, hosts)?.secret(&self.namespace, name)).map(drop)
    }

    /// Applies a route of any kind, attached to the listener for that kind.
    pub fn route_with(&self, kind: &str, name: &str, rules: Value) -> Result<Value> {
        let listener = kind.replace("GRPC", "HTTP").replace("Route", "").to_lowercase();
        let mut spec = json!({"parentRefs": [{"name": "edge", "sectionName": listener}], "rules": rules});
        if kind == "TLSRoute" {
            spec["hostnames"] = json!(["stream.example.com"]);
        }
        self.apply(kind, name, json!({"spec": spec}))
    }

    /// Applies an HTTPRoute from the prefix `/name` to the Service `app`.
    pub fn route(&self, name: &str) -> Result<Value> {
        self.route_with("HTTPRoute", name, json!([rule(&format!("/{name}"), &["app"])]))
    }

    /// Applies an Ingress from the prefix `/name` to the Service `app`.
    pub fn ingress(&self, name: &str, tls: Value) -> Result<()> {
        let backend = json!({"service": {"name": "app", "port": {"number": 80}}});
        let paths = json!([{"path": format!("/{name}"), "pathType": "Prefix", "backend": backend}]);
        let rules = json!([{"host": "ingress.example.com", "http": {"paths": paths}}]);
        self.apply("Ingress", name, json!({"spec": {"ingressClassName": self.namespace, "rules": rules, "tls": tls}}))
            .map(drop)
    }

    /// Applies [`route`](Self::route), and waits until APISIX serves it.
    pub fn serve(&self, name: &str) -> Result<Value> {
        self.route(name)?;
        self.wait_for_item("routes", &self.id(&format!("{name}_0-0")))
    }

    /// The id that the Go controller gives `<namespace>_<name>`.
    pub fn id(&self, name: &str) -> String {
        legacy_id(&format!("{}_{name}", self.namespace))
    }

    pub fn wait_for_item(&self, list: &str, id: &str) -> Result<Value> {
        eventually(&format!("{list}/{id}"), || {
            let mut live = self.admin.live(list);
            live.remove(id).with_context(|| format!("there are only {:?}", live.keys()))
        })
    }

    /// Waits until the items in `list` are those of exactly these objects, given as `Kind/name`.
    pub fn wait_for_owners(&self, list: &str, expected: &[&str]) -> Result<()> {
        wait_for_owners(&self.admin, list, expected)
    }

    /// An object's status. For a route or a policy, returns the entry of its first parent or ancestor.
    pub fn status(&self, kind: &str, name: &str) -> Result<Value> {
        let status = &self.api.get(&self.at(kind, name))?["status"];
        Ok(status.pointer("/parents/0").or(status.pointer("/ancestors/0")).unwrap_or(status).clone())
    }

    /// Waits for a condition, given as `True Reason` or as `True`.
    pub fn wait_for(&self, kind: &str, name: &str, condition_type: &str, expected: &str) -> Result<()> {
        eventually(&format!("{condition_type} to be {expected} on {kind} {name}"), || {
            let status = self.status(kind, name)?;
            anyhow::ensure!(condition(&status, condition_type).starts_with(expected), "its status is {status}");
            Ok(())
        })
    }

    /// The Events about an object, one to a line.
    pub fn events(&self, kind: &str, name: &str) -> Result<String> {
        let mut events = self.api.list("Event", &self.namespace)?;
        events.retain(|event| event["involvedObject"]["kind"] == kind && event["involvedObject"]["name"] == name);
        Ok(events.iter().map(|event| format!("{} {} {}\n", event["type"], event["reason"], event["message"])).collect())
    }

    /// Waits until troupe has polled APISIX four times in a row without writing.
    pub fn wait_until_idle(&self) -> Result<()> {
        let is_poll = |request: &&String| request.starts_with("HEAD") || request.contains("troupe-stamp");
        let from = self.admin.requests().len();
        until("four polls with no write", true, || {
            let requests = self.admin.requests();
            let reads = requests[from..].iter().rev().take_while(|request| request.starts_with(['G', 'H']));
            Ok(reads.filter(is_poll).count() >= 4)
        })
    }

    /// Ignores the violations that contain `mention`, because the test causes them on purpose.
    pub fn allow_violation(&self, mention: &'static str) {
        self.allowed_violations.lock().push(mention);
    }

    pub fn violations(&self) -> Vec<String> {
        let mut violations = self.admin.violations();
        violations
            .retain(|violation| !self.allowed_violations.lock().iter().any(|mention| violation.contains(mention)));
        violations
    }
}

impl Drop for ApisixEnv {
    /// Deletes the DataPlane and GatewayProxy, so that the shared troupe stops polling the stopped stand-in.
    fn drop(&mut self) {
        let _ = ["DataPlane", "GatewayProxy"].map(|kind| self.api.force_delete(&self.at(kind, "edge")));
    }
}

/// An HTTPRoute rule from a path prefix to Services.
pub fn rule(prefix: &str, services: &[&str]) -> Value {
    json!({"matches": [{"path": {"type": "PathPrefix", "value": prefix}}], "backendRefs": backends(services)})
}

/// An ApisixRoute's rule from `/name` to `app`, with `more` merged in.
pub fn apisix_rule(name: &str, more: Value) -> Value {
    let mut rule = json!({"name": name, "match": {"paths": [format!("/{name}")]}, "backends": [apisix_backend("app")]});
    json_patch::merge(&mut rule, &more);
    rule
}

pub fn apisix_backend(service: &str) -> Value {
    json!({"serviceName": service, "servicePort": 80})
}

/// An entry of a policy's `targetRefs`.
pub fn target(kind: &str, name: &str, section: Option<&str>) -> Value {
    let group = match kind {
        "Service" => "",
        "Ingress" => "networking.k8s.io",
        _ => "gateway.networking.k8s.io",
    };
    let mut target = json!({"group": group, "kind": kind, "name": name});
    section.iter().for_each(|section| target["sectionName"] = (*section).into());
    target
}

pub fn backends(services: &[&str]) -> Value {
    services.iter().map(|name| json!({"name": name, "port": 80})).collect()
}

/// A route's `vars`: `expression`, and then the check for dot segments that troupe adds to every route.
pub fn vars(expression: Value) -> Value {
    let dots = r"^[^?]*(?:/|\\|%2f|%5c)(?:\.|%2e){1,2}(?:[/\\;?#]|%2f|%5c|%3b|\z)";
    json!([expression, ["real_request_uri", "!", "~*", dots]])
}

/// The plugins of the global rule that refuses every request.
pub fn blocking_global_plugins() -> Value {
    json!({"mocking": {"response_status": 500, "response_example": "", "with_mock_header": false}})
}

/// An upstream's addresses.
pub fn hosts(upstream: &Value) -> Vec<String> {
    elements(&upstream["nodes"]).iter().filter_map(|node| node["host"].as_str().map(String::from)).collect()
}

/// `Kind/name` from an item's labels.
pub fn owner(item: &Value) -> Option<String> {
    Some(format!("{}/{}", item["labels"]["k8s/kind"].as_str()?, item["labels"]["k8s/name"].as_str()?))
}

/// Waits until `list` holds the items of exactly these objects. The routes that isolate a Gateway's listeners are
/// ignored.
pub fn wait_for_owners(admin: &ApisixAdmin, list: &str, expected: &[&str]) -> Result<()> {
    let expected: BTreeSet<_> = expected.iter().map(ToString::to_string).collect();
    until(&format!("the owners of {list}"), expected, || {
        let live = admin.live(list);
        let owners = live.values().filter_map(owner).filter(|owner| list == "ssls" || !owner.starts_with("Gateway/"));
        Ok(owners.collect::<BTreeSet<_>>())
    })
}
