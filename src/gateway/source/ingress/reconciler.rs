//! Publishes each Ingress's route and certificates, and writes its addresses. An Ingress has no conditions, so its
//! problems are reported as Events.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::json;
use troupe_actors::{Key, Needs, Object, Plan, Reconciler, Resource, Status, View};

use super::class;
use super::translation::{SEMANTICS, TranslatedIngress, certificates, certificates_id, denial_problem, translate};
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::policy::Ancestor;
use crate::api::{Problem, Reason};
use crate::gateway::ir::{
    Frontend, FrontendScope, Origin, PublishedFrontend, Rejection, Route, RoutePause, Unserved, id_of,
};
use crate::gateway::resolve::data_plane::{Addresses, DataPlaneRef};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::resolve::policy::{AttachedPolicies, PolicyAncestor};
use crate::gateway::source::publish::{self, ProgrammedState, publish_route};
use crate::gateway::source::translator::RouteTranslator;

pub struct Ingresses;

impl Reconciler for Ingresses {
    type Object = Ingress;
    const NAME: &str = "ingress";

    fn needs(&self, needs: &mut Needs<'_>) {
        IngressClassBinding::needs(needs);
        Addresses::needs(needs);
        RouteTranslator::needs(needs);
        publish::needs(needs.publish::<PublishedFrontend>().publish::<AttachedPolicies>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(ingress) = view.get::<Ingress>(key) else { return plan };
        let Some(binding) = IngressClassBinding::of(view, ingress.class()) else { return plan };
        let (problems, addresses) = match &binding.0 {
            Ok(data_plane) => {
                let addresses = Addresses::of(view, &data_plane.key, key.namespace(), Some(key));
                // An address in the status is the only record that an Ingress was served. If the data plane has no
                // address, there can be no such record, so the Ingress is assumed to have been served.
                let was_served = addresses.is_empty() || ingress.status.addresses().next().is_some();
                let pause = ingress.meta.paused.then_some(RoutePause { was_served });
                let mut problems = publish_rules(ingress, data_plane, pause, view, &mut plan);
                problems.extend(publish_certificates(ingress, data_plane, view, &mut plan));
                (problems, addresses)
            }
            Err(problem) => (vec![problem.clone()], BTreeSet::new()),
        };
        problems.iter().for_each(|problem| _ = plan.event(problem.event()));

        let entry = |address: &&str| {
            if address.parse::<IpAddr>().is_ok() { json!({"ip": address}) } else { json!({"hostname": address}) }
        };
        let entries: Vec<_> = addresses.iter().map(entry).collect();
        let load_balancer = if entries.is_empty() { json!({}) } else { json!({"ingress": entries}) };
        plan.status(Status::new().field("loadBalancer", load_balancer));
        plan
    }
}

fn publish_rules(
    ingress: &Object<Ingress>,
    data_plane: &DataPlaneRef,
    pause: Option<RoutePause>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Problem> {
    let key = &ingress.key;
    let TranslatedIngress { translation, mut problems, denial } =
        translate(key, ingress, data_plane.capabilities(), view);
    problems.splice(..0, denial.map(denial_problem));
    let restricted = translation.restrict_to(data_plane.engine);
    let route = restricted.to_route(&data_plane.key, (Ingress::KIND, key), &ingress.meta, SEMANTICS);
    problems.extend(Unserved::of(view, &route.id()).cloned());
    let programmed = publish_route(plan, view, Route { pause, ..route });
    if let ProgrammedState::Rejected(rejection) = programmed {
        problems.push(Problem::new(Reason::Rejected, rejection.message()));
    }
    problems.extend(restricted.error_rules_message().map(|message| Problem::new(Reason::UnsupportedValue, message)));
    problems.extend(restricted.unresolved_on(view, data_plane));
    problems.extend(class::missing_ports(view, data_plane).filter(|_| !restricted.rules.is_empty()));

    if let Some(class) = IngressClassBinding::class(view, ingress.class()) {
        let ancestors = || {
            let (engine, is_rejected) = (data_plane.engine, programmed.is_rejected());
            let ancestor = Ancestor::of(IngressClass::KIND.group(), IngressClass::KIND.name(), &class);
            vec![PolicyAncestor { ancestor, data_plane: Some(data_plane.key.clone()), engine, is_rejected }]
        };
        translation
            .attached_policies(ancestors)
            .into_iter()
            .for_each(|it| _ = plan.publish(id_of(Ingress::KIND, key), it));
    }
    problems
}

fn publish_certificates(
    ingress: &Object<Ingress>,
    data_plane: &DataPlaneRef,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Problem> {
    let id = certificates_id(&ingress.key);
    let (certificates, mut problems) = certificates(&ingress.key, ingress, view);
    if !certificates.is_empty() {
        problems
            .extend(view.derived::<Rejection>(&id).map(|rejection| Problem::new(Reason::Rejected, &rejection.problem)));
        problems.extend(Unserved::of(view, &id).cloned());
        let origin = Origin::new(Ingress::KIND, &ingress.key, ingress.meta.created);
        let frontend = Frontend { certificates, ..Frontend::new(&data_plane.key, origin, FrontendScope::Route) };
        plan.publish(id, PublishedFrontend(frontend.into()));
    }
    problems
}
