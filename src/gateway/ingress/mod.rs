//! Ingress. It has no conditions, so its problems are Events.

mod annotations;
mod class;
mod translation;

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::json;
use troupe_actors::{Key, Needs, Object, Plan, Reconciler, Resource, Status, View};

pub use annotations::KEYLESS_CSRF;
pub use class::{Classes, Serving, plane_of};
pub use translation::{certificates, translate};

use translation::certificates_id;

use super::data_plane::{Addresses, PlaneRef};
use super::model::{Frontage, Hold, Offered, Part, Route, Scope, Unserved};
use super::policy::{Rulings, Venue};
use super::proxy::Refusal;
use super::route::{self, Standing};
use super::{Problem, id_of};
use crate::api::apisix::policy::Ancestor;
use crate::api::ingress::{Ingress, IngressClass};

pub struct Ingresses;

impl Reconciler for Ingresses {
    type Object = Ingress;
    const NAME: &str = "ingress";

    fn needs(&self, needs: &mut Needs<'_>) {
        Serving::needs(needs);
        Addresses::needs(needs);
        route::needs_to_translate(needs);
        route::needs_to_offer(needs.publish::<Offered>().publish::<Rulings>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some((ingress, serving)) =
            view.get::<Ingress>(key).and_then(|ingress| Some((ingress, Serving::of(view, ingress.class())?)))
        else {
            return plan;
        };
        let (problems, addresses) = match &serving.0 {
            Ok(plane) => {
                let addresses = Addresses::of(view, &plane.key, key.namespace(), Some(key));
                let was_served = addresses.is_empty() || ingress.status.addresses().next().is_some();
                let mut problems =
                    offer_rules(ingress, plane, ingress.meta.paused.then_some(Hold { was_served }), view, &mut plan);
                problems.extend(offer_certificates(ingress, plane, view, &mut plan));
                (problems, addresses)
            }
            Err(problem) => (vec![problem.clone()], BTreeSet::new()),
        };
        problems.iter().for_each(|problem| _ = plan.event(problem.event()));

        let entry = |address: &&str| {
            if address.parse::<IpAddr>().is_ok() { json!({"ip": address}) } else { json!({"hostname": address}) }
        };
        let entries: Vec<_> = addresses.iter().map(entry).collect();
        plan.status(
            Status::new()
                .field("loadBalancer", if entries.is_empty() { json!({}) } else { json!({"ingress": entries}) }),
        );
        plan
    }
}

fn offer_rules(
    ingress: &Object<Ingress>,
    plane: &PlaneRef,
    hold: Option<Hold>,
    view: &View<'_>,
    plan: &mut Plan,
) -> Vec<Problem> {
    let (key, (translation, mut problems)) = (&ingress.key, translate(&ingress.key, ingress, plane.engine, view));
    let fitted = translation.fitted_to(plane.engine);
    let (bindings, rules) = (Scope::union(&fitted.rules), fitted.rules.clone());
    let route = Route::new(plane.key.clone(), Ingress::KIND, key, &ingress.meta, bindings, rules);
    problems.extend(Unserved::of(view, &route.id()).cloned());
    let route = Route { fault: fitted.fault.clone(), hold, closes_hosts: translation.closes_hosts, ..route };
    let standing = route::offer(plan, view, route);
    if let Standing::Refused(refusal) = standing {
        problems.push(Problem::new("Rejected", refusal.told()));
    }
    problems.extend(fitted.refusal().map(|refusal| Problem::new("UnsupportedValue", refusal)));
    problems.extend(fitted.unresolved_on(view, plane));
    problems.extend(class::missing_ports(view, plane).filter(|_| !fitted.rules.is_empty()));

    if let Some(class) = Serving::class(view, ingress.class()).filter(|_| !translation.rulings.is_empty()) {
        let (group, kind) = (Some(IngressClass::KIND.group().into()), Some(IngressClass::KIND.name().into()));
        let ancestor =
            Ancestor { group, kind, namespace: None, name: class.name().into(), section_name: None, port: None };
        let venues = vec![Venue { ancestor, engine: plane.engine, is_rejected: standing.is_refused() }];
        plan.publish(id_of(Ingress::KIND, key), Rulings { rulings: translation.rulings.clone(), venues });
    }
    problems
}

fn offer_certificates(ingress: &Object<Ingress>, plane: &PlaneRef, view: &View<'_>, plan: &mut Plan) -> Vec<Problem> {
    let (id, (certificates, mut problems)) = (certificates_id(&ingress.key), certificates(&ingress.key, ingress, view));
    if !certificates.is_empty() {
        problems.extend(view.derived::<Refusal>(&id).map(|refusal| Problem::new("Rejected", &refusal.problem)));
        problems.extend(Unserved::of(view, &id).cloned());
        let frontage = Frontage { certificates, ..Frontage::new(Ingress::KIND, &ingress.key, ingress.meta.created) };
        plan.publish(id, Offered { plane: plane.key.clone(), part: Part::Frontage(frontage.into()) });
    }
    problems
}
