//! The validating webhooks. They say at once what a status would say later. What is missing may yet come, so it gets
//! only a warning; and objects of other controllers pass.

mod certificates;
mod native;
mod standard;

use serde::Deserialize;
use troupe_actors::{Key, Needs, Resource, View};

use super::{Problem, namespaces};
use crate::api::apisix::consumer::{ApisixConsumer, Consumer};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::apisix::route::ApisixRoute;
use crate::api::apisix::tls::ApisixTls;
use crate::api::gateway::Gateway;
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::module::admission::{Admission, AdmissionFn, CacheReview, Request, Response, Webhook};
use native::Natively;
use standard::{Routing, Standard};

pub fn webhooks() -> Vec<Webhook> {
    vec![
        webhook::<Standard<Gateway>>(),
        webhook::<Standard<GatewayProxy>>(),
        webhook::<Standard<Ingress>>(),
        webhook::<Standard<IngressClass>>(),
        webhook::<Routing<HttpRoute>>(),
        webhook::<Routing<GrpcRoute>>(),
        webhook::<Routing<TcpRoute>>(),
        webhook::<Routing<UdpRoute>>(),
        webhook::<Routing<TlsRoute>>(),
        webhook::<Natively<ApisixRoute>>(),
        webhook::<Natively<ApisixTls>>(),
        webhook::<Natively<ApisixConsumer>>(),
        webhook::<Natively<Consumer>>(),
    ]
}

trait Review {
    type Object: Resource;

    fn needs(needs: &mut Needs<'_>);

    /// `None` for an object that is not troupe's.
    fn review(object: &Self::Object, key: &Key, view: &View<'_>) -> Option<Response>;
}

fn webhook<R: Review>() -> Webhook {
    let needs = |needs: &mut Needs<'_>| {
        namespaces::needs(needs);
        R::needs(needs);
    };
    let judge = AdmissionFn::WithCache(CacheReview {
        needs,
        review: |request, view| review::<R>(request, view).unwrap_or_default(),
    });
    Webhook::Admission(Admission::validating::<R::Object>(judge))
}

fn review<R: Review>(request: &Request, view: &View<'_>) -> Option<Response> {
    let (Request { object, old_object, .. }, key) = (request, request.key());
    // An object that got past must still be able to lose a finalizer.
    let is_unchanged =
        ["/spec", "/metadata/annotations"].iter().all(|part| object.pointer(part) == old_object.pointer(part));
    if (is_unchanged && !old_object.is_null()) || !namespaces::admits(view, &key) {
        return None;
    }
    R::review(&R::Object::deserialize(object).ok()?, &key, view)
}

fn warn(problems: impl IntoIterator<Item = Problem>) -> Response {
    Response { warnings: problems.into_iter().map(|problem| problem.message).collect(), ..Response::default() }
}

/// How a denial names the object that stands in the way. One in another namespace may be a stranger's.
fn rival(kind: impl std::fmt::Display, theirs: &Key, own: &Key) -> String {
    if theirs.namespace() == own.namespace() {
        format!("{kind} {}", theirs.name())
    } else {
        "An object in another namespace".into()
    }
}
