//! An NginxIngressController's status. It describes the live Deployment even if the latest spec is invalid.

use troupe_actors::{Condition, Key, Ownership, Status, View};

use super::naming::Naming;
use super::render::NginxObjects;
use crate::api::ingress::IngressClass;
use crate::api::{Problem, Reason};
use crate::app_routing::live::{Deployment, DeploymentStatus};
use crate::app_routing::manifest::Manifest;
use crate::app_routing::{kinds, report};

pub const FAILED: Reason = Reason::EnsuringManagedResourcesFailed;

pub fn of(
    objects: &NginxObjects<'_>,
    naming: &Naming,
    manifests: &[Manifest],
    problem: Option<Problem>,
    view: &View<'_>,
) -> Status {
    let running = Deployment::at(view, &objects.key)
        .filter(|_| view.ownership(kinds::DEPLOYMENT, &objects.key) == Ownership::Controlled);
    let (none, has_class) = (
        DeploymentStatus::default(),
        view.get::<IngressClass>(&Key::global(&objects.spec.ingress_class_name)).is_some(),
    );
    let (live, has_class) = (running.map_or(&none, |running| &running.status), has_class && naming.holds_class);
    let class = match has_class {
        true => Condition::yes("IngressClassReady", "IngressClassIsReady", "The IngressClass is this controller's"),
        false => Condition::unknown("IngressClassReady", "IngressClassUnknown", "It has no IngressClass"),
    };
    let controller = match live.is("Available") {
        Some(true) => {
            Condition::yes("ControllerAvailable", "ControllerDeploymentAvailable", "Enough pods are available")
        }
        Some(false) => {
            Condition::no("ControllerAvailable", "ControllerDeploymentNotAvailable", "Too few pods are available")
        }
        None => Condition::unknown("ControllerAvailable", "ControllerDeploymentUnknown", "No Deployment has said yet"),
    };
    let available = match has_class && live.is("Available") == Some(true) {
        true => Condition::yes("Available", "ControllerIsAvailable", "It serves its class"),
        false => Condition::no("Available", "ControllerIsNotAvailable", "It lacks its class, or enough pods"),
    };
    let mut status = Status::new().condition(class).condition(controller).condition(available);
    if problem.is_none() && naming.is_settled {
        status = status.field("managedResourceRefs", report::references(manifests));
    }
    let progressing = match (problem, live.is("Progressing")) {
        (Some(Problem { reason, message }), _) => Condition::no("Progressing", reason.as_str(), message),
        (_, Some(true)) => {
            Condition::yes("Progressing", "ControllerDeploymentProgressing", "The Deployment is rolling out, or has")
        }
        (_, Some(false)) => {
            Condition::no("Progressing", "ControllerDeploymentNotProgressing", "The Deployment is stuck")
        }
        _ if running.is_some() => {
            Condition::unknown("Progressing", "ControllerDeploymentProgressingUnknown", "The Deployment has yet to say")
        }
        _ => Condition::unknown("Progressing", "ControllerDeploymentUnknown", "It has no Deployment"),
    };
    status
        .condition(progressing)
        // A controller without its IngressClass must not claim the number 0 by default.
        .field("collisionCount", Some(naming.number).filter(|number| naming.holds_class || *number > 0))
        .field("controllerReplicas", live.replicas)
        .field("controllerReadyReplicas", live.ready_replicas)
        .field("controllerAvailableReplicas", live.available_replicas)
        .field("controllerUnavailableReplicas", live.unavailable_replicas)
}
