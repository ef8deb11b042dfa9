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
    AccessPolicy, Frontend, FrontendScope, Origin, PublishedFrontend, PublishedPasswords, Rejection, Route, RoutePause,
    Unserved, id_of,
};
use crate::gateway::resolve::data_plane::{Addresses, DataPlaneRef};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::resolve::policy::{AttachedPolicies, PolicyAncestor};
use crate::gateway::source::ingress_nginx::{self, NginxClass, NginxIngress, Translated};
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
        ingress_nginx::needs(needs.publish::<PublishedPasswords>());
        publish::needs(needs.publish::<PublishedFrontend>().publish::<AttachedPolicies>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(ingress) = view.get::<Ingress>(key) else { return plan };
        let nginx =
            view.derived::<NginxIngress>(key).and_then(|read| Some((read, view.derived::<NginxClass>(&read.class)?)));
        let data_plane = match (nginx, IngressClassBinding::of(view, ingress.class())) {
            (Some((_, class)), _) => &class.data_plane,
            (None, Some(binding)) => &binding.0,
            (None, None) => return plan,
        };
        let writes_status = nginx.is_none_or(|(_, class)| class.flags.publish_status);
        let (problems, addresses) = match data_plane {
            Ok(data_plane) => {
                let addresses = Addresses::of(view, &data_plane.key, key.namespace(), Some(key));
                // An address in the status is the only record that an Ingress was served. If the data plane has no
                // address, there can be no such record, so the Ingress is assumed to have been served.
                let was_served = addresses.is_empty() || !writes_status || ingress.status.addresses().next().is_some();
                let pause = ingress.meta.paused.then_some(RoutePause { was_served });
                let translated = match nginx {
                    Some((read, class)) => {
                        ingress_nginx::translate(view, (ingress, read), (class, data_plane), &certificates_id(key))
                    }
                    None => translate_plainly(ingress, data_plane, view),
                };
                (publish(ingress, translated, (data_plane, pause), view, &mut plan), addresses)
            }
            Err(problem) => (vec![problem.clone()], BTreeSet::new()),
        };
        problems.iter().for_each(|problem| _ = plan.event(problem.event()));
        if !writes_status {
            return plan;
        }

        let entry = |address: &&str| {
            if address.parse::<IpAddr>().is_ok() { json!({"ip": address}) } else { json!({"hostname": address}) }
        };
        let entries: Vec<_> = addresses.iter().map(entry).collect();
        let load_balancer = if entries.is_empty() { json!({}) } else { json!({"ingress": entries}) };
        plan.status(Status::new().field("loadBalancer", load_balancer));
        plan
    }
}

/// Translates an Ingress of one of troupe's own classes.
fn translate_plainly(ingress: &Object<Ingress>, data_plane: &DataPlaneRef, view: &View<'_>) -> Translated {
    let key = &ingress.key;
    let TranslatedIngress { translation, mut problems, denial } =
        translate(key, ingress, data_plane.capabilities(), view);
    problems.splice(..0, denial.map(denial_problem));
    let (certificates, missing) = certificates(key, ingress, view);
    problems.extend(missing);
    let origin = Origin::new(Ingress::KIND, key, ingress.meta.created);
    let frontend = Frontend { certificates, ..Frontend::new(&data_plane.key, origin, FrontendScope::Route) };
    Translated { translation, semantics: SEMANTICS, inline: None, frontend, problems }
}

/// Publishes an Ingress's route and certificates, and returns all of its problems.
fn publish(
    ingress: &Object<Ingress>,
    Translated { translation, semantics, inline, frontend, mut problems }: Translated,
    (data_plane, pause): (&DataPlaneRef, Option<RoutePause>),
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Problem> {
    let key = &ingress.key;
    let restricted = translation.restrict_to(data_plane.engine);
    let route =
        Route { pause, inline, ..restricted.to_route(&data_plane.key, (Ingress::KIND, key), &ingress.meta, semantics) };
    let mut access = route.inline_policies().iter().flat_map(|it| &it.policy.access).flat_map(AccessPolicy::parts);
    if let Some(file) = access.find_map(|it| if let AccessPolicy::BasicAuth(file) = it { Some(file) } else { None }) {
        plan.publish(key.clone(), PublishedPasswords(file.clone()));
    }
    problems.extend(Unserved::of(view, &route.id()).cloned());
    let error_rules = restricted.error_rules_answered_with(route.error_status());
    let programmed = publish_route(plan, view, route);
    if let ProgrammedState::Rejected(rejection) = programmed {
        problems.push(Problem::new(Reason::Rejected, rejection.message()));
    }
    problems.extend(error_rules.map(|message| Problem::new(Reason::UnsupportedValue, message)));
    problems.extend(restricted.unresolved_on(view, data_plane));
    problems.extend(class::missing_ports(view, data_plane).filter(|_| !restricted.rules.is_empty()));

    let nginx_class = view.derived::<NginxIngress>(key).map(|read| read.class.clone());
    if let Some(class) = nginx_class.or_else(|| IngressClassBinding::class(view, ingress.class())) {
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

    if !frontend.certificates.is_empty() || !frontend.claims.is_empty() {
        let id = certificates_id(key);
        problems
            .extend(view.derived::<Rejection>(&id).map(|rejection| Problem::new(Reason::Rejected, &rejection.problem)));
        problems.extend(Unserved::of(view, &id).cloned());
        plan.publish(id, PublishedFrontend(frontend.into()));
    }
    problems
}
