//! nginx's RBAC rules. Rules and verbs are in aks-app-routing-operator's order, so that taking over from it changes
//! nothing.

use crate::app_routing::manifest::Rule;
use crate::module::rbac::{READ, WATCH};

const CORE: &[&str] = &[""];
const NETWORKING: &[&str] = &["networking.k8s.io"];
const COORDINATION: &[&str] = &["coordination.k8s.io"];

const SERVICES: Rule = Rule(CORE, &["services"], READ);
const EVENTS: Rule = Rule(CORE, &["events"], &["create", "patch"]);
const STATUSES: Rule = Rule(NETWORKING, &["ingresses/status"], &["update"]);
const CLASSES: Rule = Rule(NETWORKING, &["ingressclasses"], READ);
const SLICES: Rule = Rule(&["discovery.k8s.io"], &["endpointslices"], &["list", "watch", "get"]);

pub const CLUSTER_WIDE: [Rule; 9] = [
    Rule(CORE, &["configmaps", "endpoints", "nodes", "pods", "secrets", "namespaces"], WATCH),
    Rule(COORDINATION, &["leases"], WATCH),
    Rule(CORE, &["nodes"], &["get"]),
    SERVICES,
    Rule(NETWORKING, &["ingresses"], &["get", "watch", "list"]),
    EVENTS,
    STATUSES,
    CLASSES,
    SLICES,
];

/// The position in `NAMESPACED` of the rule that is for nginx's own Lease only.
pub const OWN_LEASE: usize = 7;

pub const NAMESPACED: [Rule; 11] = [
    Rule(CORE, &["namespaces"], &["get"]),
    Rule(CORE, &["configmaps"], &["update"]),
    Rule(CORE, &["configmaps", "pods", "secrets", "endpoints"], READ),
    SERVICES,
    Rule(NETWORKING, &["ingresses"], READ),
    STATUSES,
    CLASSES,
    Rule(COORDINATION, &["leases"], &["get", "update"]),
    Rule(COORDINATION, &["leases"], &["create"]),
    EVENTS,
    SLICES,
];

pub fn all() -> impl Iterator<Item = Rule> {
    CLUSTER_WIDE.into_iter().chain(NAMESPACED)
}
