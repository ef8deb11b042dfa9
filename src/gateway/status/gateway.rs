//! Writes a Gateway's status: its conditions, its addresses and the entries of its listeners.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::{Value, json};
use troupe_actors::{Condition, Event, Key, Needs, Plan, Reconciler, View};

use super::listeners::{self, ListenerStatuses};
use super::route_policy;
use crate::api::gateway::{Gateway, Validation};
use crate::api::{Problem, Reason, condition};
use crate::gateway::provision::{IMAGE_BEHIND, Rollout};
use crate::gateway::resolve::data_plane::{Addresses, DataPlaneRef};
use crate::gateway::source::gateway::ResolvedGateway;
use crate::gateway::source::ignored::report_ignored;
use crate::gateway::source::route::NO_TRAFFIC;

const INSECURE: &str = "InsecureFrontendValidationMode";
/// The CRD allows at most this many addresses, and the API server would reject a status with more.
const MAX_ADDRESSES: usize = 16;

pub struct GatewayStatuses;

impl Reconciler for GatewayStatuses {
    type Object = Gateway;
    const NAME: &str = "gateway-status";

    fn needs(&self, needs: &mut Needs<'_>) {
        Addresses::needs(needs);
        listeners::needs(needs);
        route_policy::needs_of_gateway(needs);
        needs.index(&ResolvedGateway::ATTACHED);
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((gateway, resolved)) = view.get::<Gateway>(key).zip(view.derived::<ResolvedGateway>(key)) else {
            return plan;
        };
        let Some(ListenerStatuses { status, invalid_listeners, can_serve, outage, warnings }) =
            ListenerStatuses::of(view, resolved)
        else {
            return plan;
        };
        warnings.iter().for_each(|warning| _ = plan.event(warning.event()));
        let data_plane = resolved.data_plane.as_ref();
        let is_managed = data_plane.is_ok_and(|data_plane| data_plane.managed.is_some());
        let none_valid = invalid_listeners.len() == resolved.listeners.len();

        let not_accepted = match data_plane {
            Ok(data_plane) => unsupported_address(gateway, data_plane),
            Err(problem) => Some(problem.clone()),
        };
        let accepted = match (&not_accepted, format!("These listeners are not valid: {}", invalid_listeners.join(", ")))
        {
            (Some(_), _) => condition("Accepted", not_accepted.as_ref(), ""),
            _ if invalid_listeners.is_empty() => condition("Accepted", None, "The Gateway is valid"),
            (_, message) if none_valid => Condition::no("Accepted", "ListenersNotValid", message),
            (_, message) => Condition::yes("Accepted", "ListenersNotValid", message),
        };
        let addresses = data_plane
            .map(|data_plane| Addresses::of(view, &data_plane.key, data_plane.key.namespace(), None))
            .unwrap_or_default();
        let listener_sets = view.count(&ResolvedGateway::ATTACHED, key);
        let listed = status_addresses(gateway, &addresses);
        if listed.len() < addresses.len() {
            let message =
                format!("The proxy has {} addresses, and a status can list only {MAX_ADDRESSES}", addresses.len());
            plan.event(Event::normal("TooManyAddresses", message));
        }
        let not_programmed = not_accepted
            .map(|problem| Problem::new(Reason::Invalid, problem.message))
            .or_else(|| none_valid.then(|| Problem::new(Reason::Invalid, "No listener is valid")))
            .or(outage)
            .or_else(|| {
                (!can_serve && listener_sets == 0).then(|| Problem::new(Reason::Invalid, "No listener can be served"))
            })
            .or_else(|| missing_address(gateway, &addresses, is_managed));
        let status = status
            .condition(accepted)
            .condition(condition("Programmed", not_programmed.as_ref(), "The proxy serves this Gateway"))
            .field("addresses", (!listed.is_empty()).then_some(listed))
            .field("attachedListenerSets", (listener_sets > 0).then_some(listener_sets));

        let status = match gateway.spec.tls.backend.client_certificate_ref {
            Some(_) => status.condition(condition(
                "ResolvedRefs",
                resolved.unresolved.as_ref(),
                "The client certificate is in use",
            )),
            None => status.without_condition("ResolvedRefs"),
        };
        let status = match route_policy::of_gateway(view, key, gateway, data_plane.ok().map(|it| &it.key)) {
            Some(Problem { reason, message }) => {
                status.condition(Condition::abnormal(NO_TRAFFIC, reason.as_str(), message))
            }
            None => status.without_condition(NO_TRAFFIC),
        };
        let status = match data_plane.ok().and_then(|it| view.derived::<Rollout>(&it.key)?.image_behind.clone()) {
            Some(message) => status.condition(Condition::yes(IMAGE_BEHIND, "Pinned", message)),
            None => status.without_condition(IMAGE_BEHIND),
        };
        let mut validations = gateway.spec.listeners.iter().filter_map(|listener| gateway.spec.validation(listener));
        plan.status(match validations.any(Validation::allows_insecure_fallback) {
            true => status.condition(Condition::yes(
                INSECURE,
                "ConfigurationChanged",
                "Clients without a valid certificate are let in",
            )),
            false => status.without_condition(INSECURE),
        });
        report_ignored(&mut plan, ignored(gateway, data_plane.is_ok_and(|data_plane| data_plane.managed.is_none())));
        plan
    }
}

/// Lists the fields of a Gateway's spec that have no effect.
fn ignored(gateway: &Gateway, is_external: bool) -> impl Iterator<Item = String> {
    let infrastructure = &gateway.spec.infrastructure;
    let unused = [("labels", &infrastructure.labels), ("annotations", &infrastructure.annotations)].into_iter();
    let unused = unused.filter(move |(_, entries)| is_external && !entries.is_empty());
    (gateway.spec.other.names().map(String::from))
        .chain(gateway.spec.tls.other.names().map(|name| format!("tls.{name}")))
        .chain(unused.map(|(name, _)| format!("infrastructure.{name}")))
        .chain(listeners::ignored(&gateway.spec.listeners))
}

fn unsupported_address(gateway: &Gateway, data_plane: &DataPlaneRef) -> Option<Problem> {
    let is_known = |kind: &&str| *kind == "IPAddress" || (*kind == "Hostname" && data_plane.managed.is_none());
    let unknown =
        gateway.spec.addresses.iter().filter_map(|address| address.r#type.as_deref()).find(|kind| !is_known(kind))?;
    Some(Problem::new(Reason::UnsupportedAddress, format!("The proxy cannot have an address of type {unknown}")))
}

/// Returns a problem if the Gateway needs an address that the data plane does not have.
fn missing_address(gateway: &Gateway, available: &BTreeSet<&str>, is_managed: bool) -> Option<Problem> {
    let requested = &gateway.spec.addresses;
    if available.is_empty() && (is_managed || requested.iter().any(|address| address.value.is_none())) {
        let subject = if is_managed { "The proxy's Service" } else { "The data plane" };
        return Some(Problem::new(Reason::AddressNotAssigned, format!("{subject} has no address")));
    }
    // An IPv6 address has many spellings.
    let canonical = |value: &str| value.parse::<IpAddr>().map_or(value.into(), |address| address.to_string());
    let available: BTreeSet<String> = available.iter().copied().map(canonical).collect();
    let mut requested = requested.iter().filter_map(|address| address.value.as_deref());
    let missing = requested.find(|value| !available.contains(&canonical(value)))?;
    Some(Problem::new(Reason::AddressNotUsable, format!("{missing} is not among the data plane's addresses")))
}

/// Returns the entries of `status.addresses`. If not all addresses fit, those that the Gateway's spec requests are
/// kept.
fn status_addresses(gateway: &Gateway, addresses: &BTreeSet<&str>) -> Vec<Value> {
    let mut addresses = Vec::from_iter(addresses.iter().copied());
    addresses.sort_by_key(|value| gateway.spec.addresses.iter().all(|address| address.value.as_deref() != Some(value)));
    addresses.truncate(MAX_ADDRESSES);
    addresses.sort_unstable();
    let kind = |value: &str| if value.parse::<IpAddr>().is_ok() { "IPAddress" } else { "Hostname" };
    addresses.into_iter().map(|value| json!({"type": kind(value), "value": value})).collect()
}
