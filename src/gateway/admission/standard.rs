//! Validates Gateways, Gateway API routes, Ingresses, IngressClasses, RoutePolicies and GatewayProxies.

use std::marker::PhantomData;

use troupe_actors::{Key, Needs, Resource, View};

use super::certificates;
use super::review::{Review, name_conflicting, warn};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::core::{Secret, Service};
use crate::api::gateway::{Gateway, GatewayClass};
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::route_policy::RoutePolicy;
use crate::api::{Problem, Reason};
use crate::gateway::ir::ServicePort;
use crate::gateway::resolve::data_plane::{self, DataPlaneKind, DataPlaneTargets};
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::resolve::{backend, grant, namespaces, route_policy};
use crate::gateway::source::annotations::UnsupportedAnnotations;
use crate::gateway::source::gateway::{self, GatewayBinding};
use crate::gateway::source::ingress::{self, TranslatedIngress};
use crate::gateway::source::ingress_nginx::{NginxClass, NginxIngress};
use crate::gateway::source::route::{self, Translate};
use crate::gateway::source::translator::RouteTranslator;
use crate::module::admission::Response;

pub struct RouteValidator<R>(PhantomData<R>);

impl<R: Translate> Review for RouteValidator<R> {
    type Object = R;

    fn needs(needs: &mut Needs<'_>) {
        route::needs_wrong_namespace_hint(needs);
        RouteTranslator::needs(needs);
    }

    fn review(route: &R, key: &Key, view: &View<'_>) -> Option<Response> {
        let parents = || route.spec().parent_refs.iter();
        let mut problems: Vec<_> =
            parents().filter_map(|parent| route::wrong_namespace_hint(view, parent, key.namespace())).collect();
        let mut gateways = parents().filter_map(|parent| parent.gateway(key.namespace()));
        if gateways.any(|gateway| view.derived::<GatewayBinding>(&gateway).is_some()) {
            let mut translator = RouteTranslator::new(view, R::KIND, key);
            let rules = R::translate(&route.spec().rules, &mut translator);
            problems.extend(translator.finish(rules).unresolved);
            problems.extend(UnsupportedAnnotations::among(&route.metadata().annotations).problem());
        }
        Some(warn(problems))
    }
}

pub struct Validator<R>(PhantomData<R>);

impl Review for Validator<Gateway> {
    type Object = Gateway;

    fn needs(needs: &mut Needs<'_>) {
        certificates::needs(needs);
        grant::needs(needs);
        data_plane::needs(needs.watch::<GatewayClass>().watch::<Secret>());
    }

    fn review(gateway: &Gateway, key: &Key, view: &View<'_>) -> Option<Response> {
        let data_plane = gateway::data_plane_of(view, key, gateway)?;
        let by_listener = gateway
            .spec
            .listeners
            .iter()
            .map(|listener| gateway::certificates(view, (Gateway::KIND, key), listener, key));
        let (server_certificates, problems): (Vec<_>, Vec<_>) = by_listener.unzip();
        let server_certificates: Vec<_> = server_certificates.into_iter().flatten().collect();
        let denials = data_plane.iter().flat_map(|data_plane| {
            certificates::conflicts(view, &data_plane.key, (Gateway::KIND, key), &server_certificates)
        });
        Some(Response { denials: denials.collect(), ..warn(data_plane.err().into_iter().chain(problems.concat())) })
    }
}

impl Review for Validator<Ingress> {
    type Object = Ingress;

    fn needs(needs: &mut Needs<'_>) {
        certificates::needs(needs);
        IngressClassBinding::needs(needs);
        namespaces::needs(needs.read::<NginxClass>());
        RouteTranslator::needs(needs);
    }

    fn review(object: &Ingress, key: &Key, view: &View<'_>) -> Option<Response> {
        if let Some(read) = NginxIngress::read(view, key, object, view.now()) {
            // Until troupe has taken the class over, it is for ingress-nginx to refuse an Ingress.
            let is_in_charge = view.derived::<NginxClass>(&read.class)?.flags.publish_status;
            let (denials, warnings) =
                read.dropped().map(String::from).into_iter().partition::<Vec<_>, _>(|_| is_in_charge);
            let dropped = warnings.into_iter().map(|why| Problem::new(Reason::InvalidAnnotation, why));
            return Some(Response { denials, ..warn(dropped.chain(read.problems().cloned())) });
        }
        let data_plane = match &IngressClassBinding::of(view, object.class())?.0 {
            Ok(data_plane) => data_plane,
            Err(problem) => return Some(warn([problem.clone()])),
        };
        let TranslatedIngress { translation, problems, denial } =
            ingress::translate(key, object, data_plane.capabilities(), view);
        let (server_certificates, missing) = ingress::certificates(key, object, view);
        let mut denials = Vec::from_iter(denial.map(String::from));
        denials.extend(certificates::conflicts(view, &data_plane.key, (Ingress::KIND, key), &server_certificates));
        Some(Response { denials, ..warn([problems, translation.unresolved, missing].concat()) })
    }
}

impl Review for Validator<IngressClass> {
    type Object = IngressClass;

    fn needs(needs: &mut Needs<'_>) {
        data_plane::needs(needs);
    }

    fn review(class: &IngressClass, key: &Key, view: &View<'_>) -> Option<Response> {
        Some(warn(ingress::data_plane_of(view, key, class)?.err()))
    }
}

impl Review for Validator<RoutePolicy> {
    type Object = RoutePolicy;

    fn needs(needs: &mut Needs<'_>) {
        route_policy::needs_to_resolve(needs);
    }

    fn review(policy: &RoutePolicy, key: &Key, view: &View<'_>) -> Option<Response> {
        let problems = route_policy::problems(policy, key, view).into_iter().filter(|it| it.reason != Reason::Pending);
        let (mistakes, others): (Vec<_>, Vec<_>) = problems.partition(|problem| problem.reason == Reason::Invalid);
        Some(Response { denials: mistakes.into_iter().map(|problem| problem.message).collect(), ..warn(others) })
    }
}

impl Review for Validator<GatewayProxy> {
    type Object = GatewayProxy;

    fn needs(needs: &mut Needs<'_>) {
        needs
            .watch::<Secret>()
            .watch::<Service>()
            .watch::<GatewayProxy>()
            .index(&DataPlaneTargets::<GatewayProxy>::BY_PROXY);
    }

    fn review(proxy: &GatewayProxy, key: &Key, view: &View<'_>) -> Option<Response> {
        let service = proxy.admin_api().service.map(|(name, port)| ServicePort::new(key.sibling(name), port, false));
        let missing = service.and_then(|service| backend::find(view, &service).err());
        let credentials = proxy.credentials(key, view);
        // Addresses that the stored object already has are skipped, so that an existing conflict does not block an
        // update.
        let existing = view.get::<GatewayProxy>(key).map(|stored| stored.proxies(key)).unwrap_or_default();
        let denials = proxy.proxies(key).into_iter().filter(|admin| !existing.contains(admin)).filter_map(|admin| {
            let mut others = view.find(&DataPlaneTargets::<GatewayProxy>::BY_PROXY, &admin);
            let (other_key, _) = others
                .find(|(other_key, other)| credentials.is_ok() && other.credentials(other_key, view) == credentials)?;
            Some(format!("{} has {admin} and the same admin key", name_conflicting(GatewayProxy::KIND, other_key, key)))
        });
        Some(Response { denials: denials.collect(), ..warn(missing.into_iter().chain(credentials.err())) })
    }
}
