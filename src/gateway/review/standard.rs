//! Reviews of Gateway API's kinds, of Ingress, and of what names a proxy.

use std::marker::PhantomData;

use troupe_actors::{Key, Needs, Resource, View};

use super::{Review, certificates, rival, warn};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::core::{Secret, Service};
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::ingress::{Ingress, IngressClass};
use crate::gateway::annotations::Unhonoured;
use crate::gateway::data_plane::{self, Named, Targets};
use crate::gateway::ingress::{self, Serving};
use crate::gateway::model::ServicePort;
use crate::gateway::route::{self, Translate, Translator};
use crate::gateway::site::{self, Claim};
use crate::gateway::{backend, grant};
use crate::module::admission::Response;

pub struct Routing<R>(PhantomData<R>);

impl<R: Translate> Review for Routing<R> {
    type Object = R;

    fn needs(needs: &mut Needs<'_>) {
        route::needs_for_parents(needs);
        route::needs_to_translate(needs);
    }

    fn review(route: &R, key: &Key, view: &View<'_>) -> Option<Response> {
        let parents = || route.spec().parent_refs.iter();
        let mut problems: Vec<_> =
            parents().filter_map(|parent| route::misplaced(view, parent, key.namespace())).collect();
        if parents()
            .filter_map(|parent| parent.gateway(key.namespace()))
            .any(|own| view.derived::<Claim>(&own).is_some())
        {
            let mut translator = Translator::new(view, R::KIND, key);
            let rules = R::translate(&route.spec().rules, &mut translator);
            problems.extend(translator.finish(rules).unresolved);
            problems.extend(Unhonoured::among(&route.metadata().annotations).problem());
        }
        Some(warn(problems))
    }
}

pub struct Standard<R>(PhantomData<R>);

impl Review for Standard<Gateway> {
    type Object = Gateway;

    fn needs(needs: &mut Needs<'_>) {
        certificates::needs(needs);
        grant::needs(needs);
        data_plane::needs(needs.watch::<GatewayClass>().watch::<Secret>());
    }

    fn review(gateway: &Gateway, key: &Key, view: &View<'_>) -> Option<Response> {
        let plane = site::plane_of(view, key, gateway)?;
        let each =
            gateway.spec.listeners.iter().map(|listener| site::certificates(view, (Gateway::KIND, key), listener, key));
        let (presented, problems): (Vec<_>, Vec<_>) = each.unzip();
        let presented: Vec<_> = presented.into_iter().flatten().collect();
        let denials =
            plane.iter().flat_map(|plane| certificates::conflicts(view, &plane.key, (Gateway::KIND, key), &presented));
        Some(Response { denials: denials.collect(), ..warn(plane.err().into_iter().chain(problems.concat())) })
    }
}

impl Review for Standard<Ingress> {
    type Object = Ingress;

    fn needs(needs: &mut Needs<'_>) {
        certificates::needs(needs);
        Serving::needs(needs);
        route::needs_to_translate(needs);
    }

    fn review(object: &Ingress, key: &Key, view: &View<'_>) -> Option<Response> {
        let plane = match &Serving::of(view, object.class())?.0 {
            Ok(plane) => plane,
            Err(problem) => return Some(warn([problem.clone()])),
        };
        let (translation, mut problems) = ingress::translate(key, object, plane.engine, view);
        let (presented, missing) = ingress::certificates(key, object, view);
        let keyless = problems.extract_if(.., |problem| problem.message.starts_with(ingress::KEYLESS_CSRF));
        let mut denials: Vec<_> = keyless.map(|_| ingress::KEYLESS_CSRF.into()).collect();
        denials.extend(certificates::conflicts(view, &plane.key, (Ingress::KIND, key), &presented));
        Some(Response { denials, ..warn([problems, translation.unresolved, missing].concat()) })
    }
}

impl Review for Standard<IngressClass> {
    type Object = IngressClass;

    fn needs(needs: &mut Needs<'_>) {
        data_plane::needs(needs);
    }

    fn review(class: &IngressClass, key: &Key, view: &View<'_>) -> Option<Response> {
        Some(warn(ingress::plane_of(view, key, class)?.err()))
    }
}

impl Review for Standard<GatewayProxy> {
    type Object = GatewayProxy;

    fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Secret>().watch::<Service>().watch::<GatewayProxy>().index(&Targets::<GatewayProxy>::BY_PROXY);
    }

    fn review(proxy: &GatewayProxy, key: &Key, view: &View<'_>) -> Option<Response> {
        let service = proxy.admins().service.map(|(name, port)| ServicePort::new(key.sibling(name), port, false));
        let (missing, credentials) =
            (service.and_then(|service| backend::find(view, &service).err()), proxy.credentials(key, view));
        // An old overlap blocks no edit.
        let had = view.get::<GatewayProxy>(key).map(|stored| stored.proxies(key)).unwrap_or_default();
        let denials = proxy.proxies(key).into_iter().filter(|admin| !had.contains(admin)).filter_map(|admin| {
            let mut others = view.find(&Targets::<GatewayProxy>::BY_PROXY, &admin);
            let (theirs, _) =
                others.find(|(theirs, other)| credentials.is_ok() && other.credentials(theirs, view) == credentials)?;
            Some(format!("{} has {admin} and the same admin key", rival(GatewayProxy::KIND, theirs, key)))
        });
        Some(Response { denials: denials.collect(), ..warn(missing.into_iter().chain(credentials.err())) })
    }
}
