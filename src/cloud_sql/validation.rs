//! Validates an AuthProxyWorkload.

use k8s_openapi::api::core::v1::{Container, ResourceRequirements, SecurityContext};
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::kinds::WorkloadKind;
use super::layout::{self, Layout};
use super::ports::Ports;
use super::spec::{AuthProxyRef, Instance, Open, Proxy, Spec, WorkloadSelector};
use crate::api::selector::is_label_key;
use crate::api::{is_data_key, is_dns_label, is_dns_name, is_quantity, non_empty};

#[derive(Clone, PartialEq)]
pub struct FieldError {
    pub field: String,
    pub message: String,
    /// Whether cloud-sql-proxy-operator accepts this error. An existing object that has it is still served, and can
    /// still be edited.
    pub is_tolerated: bool,
}

impl std::fmt::Display for FieldError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.field, self.message)
    }
}

#[derive(Default)]
struct FieldErrors(Vec<FieldError>);

impl FieldErrors {
    fn require(&mut self, holds: bool, field: &str, message: &str) {
        self.0.extend((!holds).then(|| FieldError {
            field: field.into(),
            message: message.into(),
            is_tolerated: false,
        }));
    }

    fn recommend(&mut self, holds: bool, field: &str, message: &str) {
        self.0.extend((!holds).then(|| FieldError {
            field: field.into(),
            message: message.into(),
            is_tolerated: true,
        }));
    }
}

const PORT: &str = "must be from 1 to 65535";

fn is_port(port: i32) -> bool {
    (1..=65535).contains(&port)
}

pub fn errors(proxy: &AuthProxyRef<'_>) -> Vec<FieldError> {
    let (mut all, spec) = (FieldErrors::default(), proxy.spec);
    all.require(
        is_label_key(proxy.key.name()),
        "metadata.name",
        "must be at most 63 characters, as it names an annotation",
    );
    all.selector(&spec.workload_selector);
    all.require(!spec.instances.is_empty(), "spec.instances", "must have at least one instance");
    spec.instances
        .iter()
        .enumerate()
        .for_each(|(position, instance)| all.instance(&format!("spec.instances.{position}"), instance));
    all.proxy(spec.proxy());
    for conflict in Layout::new(&[*proxy], &[], |_| Ports::default()).conflicts {
        all.recommend(false, &format!("spec.{}", conflict.field), &conflict.message);
    }
    all.0
}

/// The errors for fields that an update may not change. If the selector changed, workloads that it no longer selects
/// would keep their proxies.
pub fn changes(old: &Spec, new: &Spec) -> Vec<FieldError> {
    let (mut all, before, after) = (FieldErrors::default(), &old.workload_selector, &new.workload_selector);
    for (is_same, field) in [
        (before.kind == after.kind, "spec.workload.kind"),
        (non_empty(&before.name) == non_empty(&after.name), "spec.workload.name"),
        (before.selector == after.selector, "spec.workload.selector"),
        (old.rolls() == new.rolls(), "spec.authProxyContainer.rolloutStrategy"),
    ] {
        all.require(is_same, field, "cannot be changed");
    }
    all.0
}

impl FieldErrors {
    /// The errors' paths say `workload` and not `workloadSelector`, as cloud-sql-proxy-operator's do.
    fn selector(&mut self, WorkloadSelector { kind, name, selector }: &WorkloadSelector) {
        self.require(
            non_empty(name).is_some() != selector.is_some(),
            "spec.workload.name",
            "workloadSelector needs either a name or a selector",
        );
        let problem = selector.as_ref().and_then(|selector| selector.problem());
        self.require(problem.is_none(), "spec.workload.selector", problem.as_deref().unwrap_or_default());
        let kinds = "must be Deployment, StatefulSet, DaemonSet, ReplicaSet, Job, CronJob or Pod";
        self.require(WorkloadKind::named(kind).is_some(), "spec.workload.kind", kinds);
    }

    fn instance(&mut self, at: &str, instance: &Instance) {
        let (connection, socket) =
            (non_empty(&instance.connection_string).unwrap_or_default(), non_empty(&instance.unix_socket_path));
        let (has_port, nth) =
            (instance.port.is_some() || non_empty(&instance.port_env_name).is_some(), at.trim_start_matches("spec."));
        self.require(
            has_port || socket.is_some(),
            "spec.instances",
            &format!("{nth} needs a port, a portEnvName or a unixSocketPath"),
        );
        let message = format!("the connectionString of {nth} must be PROJECT:REGION:INSTANCE or a DNS name");
        self.require(is_connection(connection), "spec.instances", &message);
        self.require(instance.port.is_none_or(is_port), &format!("{at}.port"), PORT);
        let names = [
            ("portEnvName", &instance.port_env_name),
            ("hostEnvName", &instance.host_env_name),
            ("unixSocketPathEnvName", &instance.unix_socket_path_env_name),
        ];
        for (field, name) in
            names.into_iter().filter_map(|(field, name)| Some((format!("{at}.{field}"), non_empty(name)?)))
        {
            self.require(
                is_variable(name),
                &field,
                "must be the name of a variable: letters, digits, '_', '-' and '.', with no digit first",
            );
        }
        // The proxy would read these characters as the start of further parameters, or of a flag.
        let is_text = !connection.contains(['?', '&']) && !connection.starts_with('-');
        self.recommend(is_text, &format!("{at}.connectionString"), "must hold no '?' or '&', and not begin with '-'");
        self.recommend(
            instance.psc != Some(true) || instance.private_ip != Some(true),
            &format!("{at}.psc"),
            "excludes privateIP",
        );
        if let Some(path) = socket {
            let field = format!("{at}.unixSocketPath");
            self.require(path.starts_with('/'), &field, "must be an absolute path");
            self.require(!has_port, &field, "excludes port and portEnvName");
            self.recommend(
                !path.starts_with('/') || layout::folder(path) != "/",
                &field,
                "must be in a folder other than /, as a volume is mounted there",
            );
            self.recommend(!path.contains(['?', '&']), &field, "must hold no '?' or '&'");
        }
    }

    fn proxy(&mut self, proxy: &Proxy) {
        let at = |field: &str| format!("spec.authProxyContainer.{field}");
        if let Some(server) = &proxy.admin_server {
            let apis = server.enable_apis.as_deref().unwrap_or_default();
            self.require(server.port.is_some_and(is_port), &at("adminServer.port"), PORT);
            self.require(!apis.is_empty(), &at("adminServer.enableAPIs"), "must have at least one API");
            for (position, api) in apis.iter().enumerate() {
                let field = at(&format!("adminServer.enableAPIs.{position}"));
                self.require(
                    ["Debug", "QuitQuitQuit"].contains(&api.as_str()),
                    &field,
                    "must be Debug or QuitQuitQuit",
                );
            }
        }
        self.recommend(
            proxy.telemetry.as_ref().and_then(|telemetry| telemetry.http_port).is_none_or(is_port),
            &at("telemetry.httpPort"),
            PORT,
        );
        if let Some(secret) = proxy.authentication.as_ref().and_then(|auth| auth.credentials_file_secret.as_ref()) {
            self.require(
                is_dns_name(&secret.name) && is_data_key(&secret.key),
                &at("authentication.credentialsFileSecret"),
                "must name a Secret and one of its keys",
            );
        }
        self.require(
            proxy.container.is_none() || proxy.container_patch.is_none(),
            &at("containerPatch"),
            "excludes container",
        );
        self.open::<ResourceRequirements>(&at("resources"), &proxy.resources, "");
        self.open::<SecurityContext>(&at("securityContext"), &proxy.security_context, "/resources");
        self.open::<Container>(&at("container"), &proxy.container, "/resources");
        self.open::<Container>(&at("containerPatch"), &proxy.container_patch, "/resources");
    }

    /// Checks that `part` decodes as a `T`, and that the requests and limits at the JSON pointer `resources` are
    /// quantities.
    fn open<T: DeserializeOwned>(&mut self, at: &str, part: &Option<Open>, resources: &str) {
        let Some(mut part) = part.as_ref().map(|part| json!(part)) else { return };
        for list in ["requests", "limits"] {
            let amounts = part.pointer_mut(&format!("{resources}/{list}")).and_then(Json::as_object_mut);
            for (name, amount) in amounts.into_iter().flatten().filter(|(_, amount)| !amount.is_null()) {
                let text = amount.as_str().map_or(amount.to_string(), String::from);
                self.require(
                    is_quantity(&text),
                    &format!("{at}{}.{list}.{name}", resources.replace('/', ".")),
                    "must be a quantity, such as 500m or 1Gi",
                );
                *amount = text.into();
            }
        }
        if let Err(error) = serde_path_to_error::deserialize::<_, T>(part) {
            self.require(false, &format!("{at}.{}", error.path()), &error.inner().to_string());
        }
    }
}

fn is_connection(text: &str) -> bool {
    let parts: Vec<_> = text.split(':').collect();
    parts.windows(3).any(|three| !three.contains(&"")) || is_domain(text.strip_suffix('.').unwrap_or(text))
}

fn is_domain(text: &str) -> bool {
    let Some((rest, last)) = text.rsplit_once('.') else { return false };
    rest.split('.').all(|label| is_dns_label(&label.replace('_', "a")))
        && is_dns_label(last)
        && last.starts_with(|c: char| c.is_ascii_lowercase())
}

fn is_variable(name: &str) -> bool {
    let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    is_plain && !name.starts_with(|c: char| c.is_ascii_digit()) && name != "." && !name.starts_with("..")
}
