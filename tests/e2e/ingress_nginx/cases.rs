//! Requests and answers that were recorded from ingress-nginx, repeated on a real Envoy.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use testbed::{Call, Identity, Port, Received, Ref, Reply, Tunnel, eventually, required_oracles};

use super::env::{NginxEnv, endpoint};
use crate::elements;

#[derive(Deserialize)]
pub struct Case {
    pub id: String,
    objects: Vec<Value>,
    pub requests: Vec<Request>,
}

#[derive(Clone, Deserialize)]
pub struct Request {
    pub scheme: String,
    pub host: String,
    method: String,
    pub path: String,
    headers: BTreeMap<String, String>,
    body_bytes: usize,
    repeat: Option<usize>,
    client_certificate: Option<String>,
    pub expect: BTreeMap<String, Value>,
}

/// The self-signed pairs that stand for `@certificate NAMES` and `@key NAMES`, by those names.
#[derive(Default)]
pub struct Pairs(BTreeMap<String, Identity>);

pub fn recorded() -> Result<Vec<Case>> {
    let mut file: Value =
        serde_json::from_slice(&std::fs::read(required_oracles()?.join("ingress-nginx/cases.json"))?)?;
    Ok(serde_json::from_value(file["cases"].take())?)
}

#[test]
#[ignore = "needs TROUPE_ORACLES"]
fn every_recorded_case_gets_the_answers_of_ingress_nginx() -> Result<()> {
    let cases = recorded()?;
    ensure!(cases.len() >= 71, "there are only {} cases", cases.len());
    run(&cases, as_ingresses)
}

#[test]
fn the_rest_of_the_specified_behaviour_holds() -> Result<()> {
    let written = testbed::documents(include_str!("cases.yaml"))?;
    run(&written.into_iter().map(Case::from_short_form).collect::<Result<Vec<_>>>()?, as_ingresses)
}

fn as_ingresses(case: &Case, env: &NginxEnv) -> Result<()> {
    case.with_objects(env, |pairs| case.expect(env, &case.requests, pairs))
}

/// Runs `test` for each case in turn, and reports all that fail.
pub fn run(cases: &[Case], mut test: impl FnMut(&Case, &NginxEnv) -> Result<()>) -> Result<()> {
    let env = NginxEnv::start(json!({}))?;
    let failures =
        cases.iter().filter_map(|case| test(case, &env).err().map(|error| format!("{}: {error:#}", case.id)));
    let failures = Vec::from_iter(failures);
    ensure!(failures.is_empty(), "{}\n{}", failures.join("\n"), env.traffic.diagnosis());
    Ok(())
}

impl Case {
    /// Reads a case of `cases.yaml`, which says how it is written.
    fn from_short_form(case: Value) -> Result<Self> {
        let ingresses = elements(&case["ingresses"]).iter().enumerate().map(|(position, short)| {
            let paths = short["paths"].as_object().into_iter().flatten();
            let paths = Vec::from_iter(paths.map(|(path, service)| (&**path, service.as_str().unwrap_or_default())));
            // Within one second, the later name counts as the older Ingress.
            let key = format!("{}/app-{}", short["namespace"].as_str().unwrap_or("default"), 9 - position);
            let host = short["host"].as_str().unwrap_or("app.example.test");
            let paths = if paths.is_empty() { &[("/", "a")] } else { &paths[..] };
            let spec = json!({"spec": {"tls": short["tls"]}});
            crate::merged(super::env::ingress(&key, host, paths, short["annotations"].clone()), spec)
        });
        let config_map = case.get("configMap").map(|data| super::env::config_map(data.clone()));
        let requests = elements(&case["requests"]).iter().map(|request| {
            let usual = json!({"scheme": "http", "host": "app.example.test", "method": "GET", "path": "/", "headers": {}, "body_bytes": 0});
            let mut whole = crate::merged(usual, request.clone());
            whole["expect"] = request["expect"].clone();
            serde_json::from_value(whole)
        });
        Ok(Self {
            id: case["id"].as_str().context("a case has no id")?.into(),
            objects: config_map
                .into_iter()
                .chain(elements(&case["objects"]).iter().cloned())
                .chain(ingresses)
                .collect(),
            requests: requests.collect::<Result<_, _>>()?,
        })
    }

    /// The objects, with real certificates.
    fn objects(&self) -> Result<(Vec<Value>, Pairs)> {
        let (mut objects, mut pairs) = (self.objects.clone(), Pairs::default());
        let secrets = objects.iter_mut().filter_map(|object| object.get_mut("stringData")?.as_object_mut());
        for value in secrets.flat_map(|entries| entries.values_mut()) {
            match value.as_str().and_then(|text| text.split_once(' ')) {
                Some(("@certificate", names)) => *value = pairs.get(names)?.certificate.into(),
                Some(("@key", names)) => *value = pairs.get(names)?.key.into(),
                _ => {}
            }
        }
        Ok((objects, pairs))
    }

    /// Runs `test` while the case's objects are in the cluster.
    pub fn with_objects(&self, env: &NginxEnv, test: impl FnOnce(&mut Pairs) -> Result<()>) -> Result<()> {
        let ((objects, mut pairs), dead) = (self.objects()?, Port::reserve()?);
        let mut objects = Vec::from_iter(objects.into_iter().flat_map(|object| on_loopback(object, env, &dead)));
        let _kube_proxy = self.has("/service-upstream").then(|| give_cluster_ip(&mut objects, env)).transpose()?;
        objects.iter().try_for_each(|object| env.apply(object))?;
        let outcome = test(&mut pairs);
        for object in objects.iter().map(Ref::of) {
            env.cluster.api.exists(&object)?.then(|| env.cluster.api.delete(&object)).transpose()?;
        }
        env.set_config_map(json!({}))?;
        outcome
    }

    /// Waits until the proxy answers all of `requests` as they expect.
    pub fn expect(&self, env: &NginxEnv, requests: &[Request], pairs: &mut Pairs) -> Result<()> {
        env.wait_for_ingresses()?;
        let mut attempt = 0;
        eventually("its answers", || {
            // A client that has used up its limit cannot try again.
            attempt += u32::from(attempt == 0 || self.has("/limit-rp"));
            requests.iter().try_for_each(|request| request.check(env, pairs, (0x7f00_0000 + attempt).into()))
        })
    }

    fn has(&self, text: &str) -> bool {
        json!(self.objects).to_string().contains(text)
    }
}

/// Points an EndpointSlice at the pod of `b`, or else at a port on which nothing listens.
fn on_loopback(object: Value, env: &NginxEnv, dead: &Port) -> Vec<Value> {
    let Some(endpoints) = object["endpoints"].as_array() else { return vec![object] };
    let [namespace, name] = ["namespace", "name"].map(|field| object["metadata"][field].as_str().unwrap_or_default());
    let ports =
        endpoints.iter().map(|it| if it["addresses"][0] == "10.244.0.8" { env.pods[2].1.port } else { dead.number });
    ports.enumerate().map(|(position, port)| endpoint(namespace, name, position, port)).collect()
}

/// Sends the first Ingress to a copy of the Service `a` whose cluster IP leads to one of the pods.
fn give_cluster_ip(objects: &mut Vec<Value>, env: &NginxEnv) -> Result<Tunnel> {
    const ADDRESS: &str = "127.96.0.41";
    let tunnel = Tunnel::from_cluster_ip(ADDRESS, format!("127.0.0.1:{}", env.pods[0].1.port))?;
    let (name, port) = ("a-by-cluster-ip", tunnel.port.number);
    objects[0]["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"] =
        json!({"name": name, "port": {"number": port}});
    let spec = json!({"clusterIP": ADDRESS, "ports": [{"name": "http", "port": port}]});
    objects.push(Ref::new("Service", "default", name).manifest(json!({"spec": spec})));
    objects.extend([0, 1].map(|position| endpoint("default", name, position, env.pods[position].1.port)));
    Ok(tunnel)
}

impl Pairs {
    fn get(&mut self, names: &str) -> Result<Identity> {
        let new = Identity::self_signed(&Vec::from_iter(names.split([' ', ','])))?;
        Ok(self.0.entry(names.into()).or_insert(new).clone())
    }

    fn names_of(&self, leaf: &[u8]) -> &str {
        let is_it = |pair: &Identity| pem::parse(&pair.certificate).is_ok_and(|block| block.contents() == leaf);
        self.0.iter().find(|(_, pair)| is_it(pair)).map_or("default", |(names, _)| names)
    }
}

impl Request {
    fn check(&self, env: &NginxEnv, pairs: &mut Pairs, client: std::net::Ipv4Addr) -> Result<()> {
        let Self { scheme, host, method, path, .. } = self;
        let name = host.split(':').next().unwrap_or_default().trim_end_matches('.');
        let headers: String = self.headers.iter().map(|(name, value)| format!(" | {name}: {value}")).collect();
        let text = format!("{method} {scheme}://{name}{path} from {client} | host: {host}{headers}");

        let (mut last, mut pods, mut cookie) = (Default::default(), BTreeSet::new(), String::new());
        for _ in 0..self.repeat.unwrap_or(1) {
            let call = Call::from(format!("{text}{cookie}")).with_body(self.body_bytes);
            last = match &self.client_certificate {
                Some(names) => env.send(&call.with_client_cert(&pairs.get(names)?))?,
                None => env.send(&call)?,
            };
            pods.extend(last.1.iter().map(|(pod, _)| *pod));
            let returned = Vec::from_iter(last.0.cookies.iter().filter_map(|it| it.split(';').next())).join("; ");
            if !returned.is_empty() {
                cookie = format!(" | cookie: {returned}");
            }
        }
        let (reply, seen) = last;
        let last_of = |is_auth| seen.iter().map(|(_, it)| it).rfind(|it| (it.backend == "auth") == is_auth);
        let observed =
            Observed { reply: &reply, upstream: last_of(false), auth: last_of(true), pods: pods.len(), pairs };
        self.expect
            .iter()
            .try_for_each(|(key, expected)| observed.check(key, expected))
            .with_context(|| format!("{text:.200}"))
    }
}

struct Observed<'a> {
    reply: &'a Reply,
    upstream: Option<&'a Received>,
    auth: Option<&'a Received>,
    pods: usize,
    pairs: &'a Pairs,
}

impl Observed<'_> {
    fn check(&self, key: &str, expected: &Value) -> Result<()> {
        let Self { reply, upstream, auth, pods, pairs } = *self;
        let uri = |it: &Received| it.query.as_ref().map_or(it.path.clone(), |query| format!("{}?{query}", it.path));
        let observed = match key {
            "status" => reply.status.parse::<u16>().map_or(json!(reply.status), Value::from),
            "body" => json!(reply.body),
            "certificate" => json!(pairs.names_of(&reply.leaf)),
            "pods" => json!(pods),
            "backend" => json!(upstream.map(|it| &it.backend)),
            "upstream_path" => json!(upstream.map(uri)),
            "upstream_tls" => json!(upstream.map(|it| it.is_tls)),
            "auth_method" => json!(auth.map(|it| &it.method)),
            "auth_path" => json!(auth.map(uri)),
            "response_headers" => return check_headers(&reply.headers, expected),
            "upstream_headers" => return check_headers(&upstream.context("no backend was asked")?.headers, expected),
            "auth_headers" => return check_headers(&auth.context("auth was not asked")?.headers, expected),
            _ => bail!("{key} is not known"),
        };
        ensure!(observed == *expected, "{key} is {observed}, and not {expected}");
        Ok(())
    }
}

fn check_headers(headers: &BTreeMap<String, String>, expected: &Value) -> Result<()> {
    for (name, expected) in expected.as_object().into_iter().flatten() {
        let value = headers.get(&name.to_ascii_lowercase());
        let is_right = match (expected, value) {
            // The testbed joins repeated headers without a space.
            (Value::String(text), Some(value)) => value == text || *value == text.replace(", ", ","),
            (Value::Object(_), Some(value)) => matches(expected["matches"].as_str().unwrap_or_default(), value)?,
            _ => expected.is_null() && value.is_none(),
        };
        ensure!(is_right, "{name} is {value:?}, and not {expected}");
    }
    Ok(())
}

/// Some of the patterns look ahead, which takes PCRE.
fn matches(pattern: &str, text: &str) -> Result<bool> {
    let mut grep =
        Command::new("grep").args(["--quiet", "--perl-regexp", "--", pattern]).stdin(Stdio::piped()).spawn()?;
    writeln!(grep.stdin.take().context("grep has no input")?, "{text}")?;
    Ok(grep.wait()?.success())
}
