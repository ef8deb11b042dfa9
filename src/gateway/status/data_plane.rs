//! Writes the status, finalizer and Events of DataPlanes, and the Events of GatewayProxies.

use troupe_actors::{Event, Key, Needs, Plan, Reconciler, Status, View};

use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::{Problem, Reason, condition};
use crate::config::{GatewaySettings, Managed};
use crate::gateway::ir::{Rejection, SyncStatus};
use crate::gateway::resolve::data_plane::{self, DataPlane, DataPlaneInUse, DataPlaneKind, DataPlaneTarget, Xds};
use crate::gateway::source::ignored::report_ignored;

/// This finalizer keeps a DataPlane, and so its proxy's configuration, for as long as a Gateway or an IngressClass uses
/// it.
const FINALIZER: &str = "troupe.dev/in-use";

pub struct DataPlaneStatuses(pub Xds);

impl Reconciler for DataPlaneStatuses {
    type Object = DataPlane;
    const NAME: &str = "dataplane-status";

    fn needs(&self, needs: &mut Needs<'_>) {
        DataPlaneInUse::needs(needs.read::<GatewaySettings>().read::<DataPlaneTarget>().read::<SyncStatus>().status());
        Xds::needs(needs);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(data_plane) = view.get::<DataPlane>(key) else { return plan };
        if !DataPlaneInUse::is_in_use(view, key) {
            plan.release_finalizer(FINALIZER);
        } else if data_plane.meta.deleting {
            plan.event(Event::warning(
                "DeletionBlocked",
                "The DataPlane stays until no Gateway or IngressClass uses it",
            ));
        } else {
            plan.hold_finalizer(FINALIZER);
        }

        if let Some(spec) = data_plane.managed() {
            let validate = |managed: Managed| {
                Some(Problem::new(Reason::InvalidSpec, format!("spec.managed.{}", managed.validation_error()?)))
            };
            let problem = data_plane::with_defaults(view, spec).map_or_else(Some, validate);
            let accepted = condition("Accepted", problem.as_ref(), "Each Gateway that names this gets a proxy");
            plan.status(Status::new().condition(accepted).without_condition("Ready").field("xds", None::<()>));
            return plan;
        }

        let engine = data_plane.spec.engine.engine();
        report_ignored(&mut plan, ignored(data_plane));
        let xds = engine.xds().and_then(|_| self.0.status(view).ok());
        let status = Status::new().field("xds", &xds);
        if let Some((target, not_ready)) = check_readiness(key, view, &mut plan) {
            let conflict = not_ready.as_ref().filter(|problem| problem.reason == Reason::Conflicted);
            let accepted = condition("Accepted", target.problem.as_ref().or(conflict), "The spec is valid");
            let ready = condition("Ready", not_ready.as_ref(), "Every instance holds the current configuration");
            plan.status(status.condition(accepted).condition(ready));
        } else if xds.is_some() {
            // `troupe bootstrap` waits for this, and no proxy can answer before that has run.
            plan.status(status);
        }
        plan
    }
}

/// The fields of an external DataPlane that mean nothing to its engine.
fn ignored(data_plane: &DataPlane) -> impl Iterator<Item = String> {
    let (external, engine) = (data_plane.external(), data_plane.spec.engine.engine());
    let (subscribes, lacks_settings) = (engine.xds().is_some(), !engine.capabilities().proxy_settings);
    let fields = [
        ("endpoints", subscribes && external.endpoints.is_some()),
        ("service", subscribes && external.service.is_some()),
        ("trustedProxies", lacks_settings && external.trusted_proxies.is_some()),
        ("proxyProtocol", lacks_settings && external.proxy_protocol.is_some()),
        ("mergeSlashes", lacks_settings && external.merge_slashes.is_some()),
        ("accessLogs", lacks_settings && external.access_logs.is_some()),
        ("traffic", lacks_settings && external.traffic.is_some()),
    ];
    fields.into_iter().filter(|(_, is_ignored)| *is_ignored).map(|(name, _)| format!("external.{name}"))
}

/// Reports a GatewayProxy's problems as Events, because that kind has no status.
pub struct GatewayProxyEvents;

impl Reconciler for GatewayProxyEvents {
    type Object = GatewayProxy;
    const NAME: &str = "gatewayproxy-events";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs.read::<DataPlaneTarget>().read::<SyncStatus>().read::<Rejection>();
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let (mut plan, data_plane) = (Plan::new(), GatewayProxy::data_plane(key));
        let Some((target, _)) = check_readiness(&data_plane, view, &mut plan) else { return plan };
        if let Some(rejection) = view.derived::<Rejection>(&data_plane) {
            plan.event(Event::warning(Reason::Rejected.as_str(), rejection.problem.clone()));
        }
        if target.instances.values().any(|endpoint| endpoint.url.starts_with("https://") && !endpoint.verifies_tls) {
            plan.event(Event::warning(
                "UnverifiedTLS",
                "The admin key is sent to whoever answers; set tlsVerify to true",
            ));
        }
        plan
    }
}

/// Returns the data plane's target and why it is not ready, and adds any problem to `plan` as an Event. Returns `None`
/// until the current instances have a sync status.
fn check_readiness<'a>(
    data_plane: &Key,
    view: &View<'a>,
    plan: &mut Plan,
) -> Option<(&'a DataPlaneTarget, Option<Problem>)> {
    let (target, sync_status) =
        view.derived::<DataPlaneTarget>(data_plane).zip(view.derived::<SyncStatus>(data_plane))?;
    // The sync status is for an earlier set of instances. A new one will follow and trigger another reconcile.
    let subscribes = target.engine.xds().is_some();
    if !subscribes && !sync_status.instances.keys().eq(target.instances.keys()) {
        return None;
    }
    let failing =
        sync_status.instances.iter().filter_map(|(url, problem)| Some(format!("{url}: {}", problem.as_ref()?)));
    let failing: Vec<_> = failing.collect();
    let not_ready = if sync_status.instances.is_empty() {
        let why = match subscribes {
            true => "No proxy is connected; `troupe bootstrap` prints the file that starts one",
            false => "The Service has no endpoints",
        };
        Some(target.problem.clone().unwrap_or_else(|| Problem::new(Reason::NoInstances, why)))
    } else if let Some(conflict) = &sync_status.conflict {
        Some(Problem::new(Reason::Conflicted, conflict))
    } else {
        (!failing.is_empty()).then(|| Problem::new(Reason::OutOfSync, failing.join("; ")))
    };
    if let Some(problem) = not_ready.as_ref().or(target.problem.as_ref()) {
        plan.event(problem.event());
    }
    Some((target, not_ready))
}
