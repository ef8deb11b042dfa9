//! Runs the operator, whichever command line asked for it.

use std::net::SocketAddr;
use std::rc::Rc;
use std::time::Duration;

use reqwest::Url;
use serde_json::{Value as Json, json};
use troupe_actors::{Kind, Operator, Settings};
use troupe_observability::{Options, Telemetry};

use super::modules::{build_operator, core_declaration, declaration};
use super::replaced_lease::{LeaseReporter, ReplacedLease};
use crate::config::{Ca, Spec};
use crate::module::admission::Webhook;
use crate::module::{Installation, ModuleName};
use crate::util::{NAME, VERSION};
use crate::webhook::{self, Mounted, Server};
use crate::{explain, gateway};

pub struct RunOptions {
    /// The operator's name in Events and in its user agent.
    pub name: &'static str,
    pub settings: Settings,
    pub telemetry: Options,
    /// The settings from the command line, as a valid `v1` spec of an OperatorConfig.
    pub base: Json,
    pub modules: Vec<ModuleName>,
    pub webhook_address: Option<SocketAddr>,
    pub webhook_drain: Duration,
    pub webhook_service: Option<String>,
    pub webhook_url: Option<Url>,
    pub ca: Option<Ca>,
    pub xds_address: Option<SocketAddr>,
    pub xds_url: Option<Url>,
    /// If this is set, something else issues the webhooks' certificate and registers them.
    pub mounted: Option<Mounted>,
    /// Kinds that troupe runs without if its role does not cover them.
    pub optional: Vec<Kind>,
    /// Warnings to log at start-up.
    pub warnings: Vec<String>,
    pub replaced: Vec<ReplacedLease>,
    /// The URL that `troupe explain` puts before a trace's id.
    pub trace_prefix: String,
    /// Serves metrics in place of the plain server.
    pub serve_metrics: Option<fn(SocketAddr) -> anyhow::Result<()>>,
}

/// An operator with every reconciler that writes, and no open port, so that `troupe plan` can simulate it.
pub struct BuiltOperator {
    pub operator: Operator,
    pub installation: Rc<Installation>,
    webhooks: Vec<Webhook>,
}

impl RunOptions {
    pub fn new(modules: Vec<ModuleName>) -> Self {
        Self {
            name: NAME,
            settings: Settings::default(),
            telemetry: Options::new(NAME, VERSION),
            base: json!({}),
            modules,
            webhook_address: None,
            webhook_drain: Duration::ZERO,
            webhook_service: None,
            webhook_url: None,
            ca: None,
            xds_address: None,
            xds_url: None,
            mounted: None,
            optional: Vec::new(),
            warnings: Vec::new(),
            replaced: Vec::new(),
            trace_prefix: String::new(),
            serve_metrics: None,
        }
    }

    pub fn run(mut self) -> anyhow::Result<()> {
        if let Some(serve) = self.serve_metrics {
            self.telemetry.metrics_address.take().map(serve).transpose()?;
        }
        let _telemetry = Telemetry::start(&self.telemetry, &self.settings.health)?;
        self.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));

        let BuiltOperator { mut operator, installation, webhooks } = self.build()?;
        operator = explain::install(operator, &installation, &self.modules, self.trace_prefix.clone());
        if !self.replaced.is_empty() {
            operator = operator.reconciler(LeaseReporter(self.replaced.clone()));
        }
        if let Some(address) = self.webhook_address.filter(|_| !webhooks.is_empty()) {
            let server = Server::start(address, &installation, &webhooks)?;
            operator =
                webhook::install_certificate_loader(operator, self.mounted.take(), &server, &self.settings.health);
            operator = server.join(operator, self.webhook_drain);
        }
        Ok(self.mark_optional_kinds(operator).run(self.settings)?)
    }

    /// Call this last, because it affects only the kinds that have been declared so far.
    pub fn mark_optional_kinds(&self, operator: Operator) -> Operator {
        self.optional.iter().copied().fold(operator, Operator::optional)
    }

    pub fn build(&self) -> anyhow::Result<BuiltOperator> {
        let Self { settings, modules, .. } = self;
        let identity = settings.identity()?;
        let mut installation = Installation {
            pod: identity.pod,
            service: self.webhook_service.clone(),
            url: self.webhook_url.clone(),
            ca: self.ca,
            xds_address: self.xds_address,
            xds_url: self.xds_url.clone(),
            registers_webhooks: self.mounted.is_none(),
            health: settings.health.clone(),
            base: Spec::layered(&self.base, &Json::Null).unwrap_or_default(),
            under_olm: std::env::var_os("OPERATOR_CONDITION_NAME").is_some(),
            ..Installation::new(identity.namespace, settings.lease_name.clone().unwrap_or(NAME.into()))
        };
        let mut declarations: Vec<_> = modules.iter().map(|module| declaration(*module, &installation)).collect();
        let webhooks: Vec<_> = declarations.iter().flat_map(|declared| declared.webhooks.clone()).collect();
        declarations.push(core_declaration(&installation));
        let runs_proxies = modules.contains(&ModuleName::Gateway) && !installation.base.gateway.disable_managed_proxies;
        declarations.extend(runs_proxies.then(gateway::managed_proxies));
        declarations.extend((!webhooks.is_empty()).then(|| webhook::declaration(&installation)));
        let writes = declarations
            .iter()
            .flat_map(|declared| &declared.permissions)
            .filter(|permission| permission.allows_writes());
        installation.writes = writes.map(|permission| (permission.group, permission.resource.clone())).collect();
        let installation = Rc::new(installation);

        let mut operator = build_operator(self.name, &installation, self.base.clone(), modules);
        if self.webhook_address.is_some() && !webhooks.is_empty() && installation.registers_webhooks {
            operator = webhook::install(operator, &installation, &webhooks);
        }
        Ok(BuiltOperator { operator, installation, webhooks })
    }
}
