//! Seeded routes, Ingresses, policies and requests, from so few parts that they often meet.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::merged;
use crate::traffic::manifests::{
    backend, exact, header, ingress_rule, new_path, new_prefix, prefix, request_headers, service,
};
use crate::traffic::policies::OFFICE;

pub const SERVICES: [&str; 3] = ["a", "b", "c"];
const HOSTNAMES: [&str; 4] = ["a.test", "b.shop.test", "*.shop.test", "*.test"];
const HOSTS: [&str; 6] = ["a.test", "b.shop.test", "c.shop.test", "d.c.shop.test", "e.test", "f.org"];
const PATHS: [&str; 5] = ["/", "/a", "/a/b", "/ab", "/a/1"];
const PATTERNS: [&str; 4] = ["^/a/[0-9]+$", "b$", "^/(a|ab)/", "^/[^/]*$"];

/// A request, as the tests of a class see it.
#[derive(Debug)]
pub struct Sample {
    pub method: &'static str,
    pub port: u16,
    pub host: &'static str,
    pub path: String,
    pub header: Option<&'static str>,
    pub query: Option<&'static str>,
}

pub struct Generator(pub Rng);

impl Generator {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())].clone()
    }

    fn one_in(&mut self, count: u8) -> bool {
        self.0.u8(..count) == 0
    }

    fn several(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> Value) -> Vec<Value> {
        (0..self.0.usize(1..=most)).map(|_| make(self)).collect()
    }

    /// Changes or removes one of `objects`, or adds one. They are specs, by kind and name. Returns that key.
    pub fn edit(&mut self, objects: &mut BTreeMap<(&'static str, String), Value>) -> (&'static str, String) {
        let kind = self.pick(&["HTTPRoute", "HTTPRoute", "HTTPRoute", "HTTPRoute", "Ingress", "RoutePolicy"]);
        let key = (kind, format!("r{}", self.0.u8(..if kind == "HTTPRoute" { 5 } else { 2 })));
        let spec = match (kind, objects.remove(&key)) {
            (_, Some(_)) if self.one_in(5) => None,
            ("HTTPRoute", Some(mut route)) if !self.one_in(3) => {
                let position = self.0.usize(..crate::elements(&route["rules"]).len());
                route["rules"][position] = self.rule();
                Some(route)
            }
            ("HTTPRoute", _) => Some(self.route()),
            ("Ingress", _) => Some(self.ingress()),
            _ => Some(self.policy()),
        };
        objects.extend(spec.map(|spec| (key.clone(), spec)));
        key
    }

    fn route(&mut self) -> Value {
        let section = self.pick(&[None, None, Some("any"), Some("shop"), Some("other")]);
        let hostnames = (!self.one_in(3)).then(|| self.several(2, |it| it.pick(&HOSTNAMES).into()));
        let parent = merged(json!({"name": "edge"}), json!({"sectionName": section}));
        merged(json!({"parentRefs": [parent], "rules": self.several(3, Self::rule)}), json!({"hostnames": hostnames}))
    }

    fn rule(&mut self) -> Value {
        let name = if self.one_in(10) { "missing" } else { self.pick(&SERVICES) };
        let mut rule = json!({"matches": self.several(2, Self::matcher), "backendRefs": [backend(name)]});
        let rewriting = |path| json!([{"type": "URLRewrite", "urlRewrite": path}]);
        match self.0.u8(..10) {
            0 => rule["filters"] = json!([request_headers(json!({"set": [header("X-Set", self.pick(&["1", "2"]))]}))]),
            1 => rule["filters"] = rewriting(new_path(self.pick(&PATHS))),
            2 => {
                rule["matches"] = json!([prefix(self.pick(&PATHS))]);
                rule["filters"] = rewriting(new_prefix(self.pick(&PATHS)));
            }
            3 => {
                let redirect = json!({"hostname": self.pick(&["x.org", "y.org"])});
                rule = json!({"matches": rule["matches"], "filters": [{"type": "RequestRedirect", "requestRedirect": redirect}]});
            }
            _ => {}
        }
        rule
    }

    fn matcher(&mut self) -> Value {
        let path = match self.0.u8(..6) {
            0 => exact(self.pick(&PATHS)),
            1 => json!({"path": {"type": "RegularExpression", "value": self.pick(&PATTERNS)}}),
            _ => prefix(self.pick(&PATHS)),
        };
        let mut test = |name| {
            let (kind, value) = self.pick(&[("Exact", "1"), ("Exact", "2"), ("RegularExpression", "^[13]")]);
            self.one_in(5).then(|| json!([{"name": name, "type": kind, "value": value}]))
        };
        let (headers, query) = (test("X-V"), test("q"));
        let method = self.one_in(4).then(|| self.pick(&["GET", "POST"]));
        merged(path, json!({"method": method, "headers": headers, "queryParams": query}))
    }

    fn ingress(&mut self) -> Value {
        let rules = self.several(2, |it| {
            let path = (it.pick(&["Prefix", "Exact", "ImplementationSpecific"]), it.pick(&PATHS), it.pick(&SERVICES));
            ingress_rule(it.pick(&HOSTNAMES[..3]), &[path])
        });
        merged(
            json!({"rules": rules}),
            json!({"defaultBackend": self.one_in(4).then(|| service(self.pick(&SERVICES)))}),
        )
    }

    fn policy(&mut self) -> Value {
        let target =
            json!({"group": "gateway.networking.k8s.io", "kind": "HTTPRoute", "name": format!("r{}", self.0.u8(..5))});
        let excepted = self.one_in(2).then(|| [self.pick(&PATHS[1..])]);
        merged(json!({"targetRefs": [target], "clients": {"allow": [OFFICE]}}), json!({"exceptPaths": excepted}))
    }

    pub fn request(&mut self) -> Sample {
        let (start, rest) = (self.pick(&PATHS), self.pick(&["", "", "/", "/b", "/7", "b", "/x/y"]));
        let [header, query] = [(); 2].map(|()| self.pick(&[None, None, Some("1"), Some("2"), Some("30")]));
        let path = format!("{start}{rest}").replace("//", "/");
        let method = self.pick(&["GET", "GET", "POST", "PUT", "HEAD"]);
        Sample { method, port: self.pick(&[80, 80, 81]), host: self.pick(&HOSTS), path, header, query }
    }
}
