//! The validating webhooks, which report at admission the problems that a status would report later. A missing
//! reference gets only a warning, because its target may be created later. Objects of other controllers are always
//! admitted.

mod apisix;
mod certificates;
mod review;
mod standard;

use crate::api::apisix::consumer::{ApisixConsumer, Consumer};
use crate::api::apisix::gateway_proxy::GatewayProxy;
use crate::api::apisix::route::ApisixRoute;
use crate::api::apisix::tls::ApisixTls;
use crate::api::gateway::Gateway;
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::{Ingress, IngressClass};
use crate::api::route_policy::RoutePolicy;
use crate::api::stream_route::{TcpRoute, TlsRoute, UdpRoute};
use crate::module::admission::Webhook;
use apisix::ApisixValidator;
use review::webhook;
use standard::{RouteValidator, Validator};

pub fn webhooks() -> Vec<Webhook> {
    vec![
        webhook::<Validator<Gateway>>(),
        webhook::<Validator<GatewayProxy>>(),
        webhook::<Validator<Ingress>>(),
        webhook::<Validator<IngressClass>>(),
        webhook::<Validator<RoutePolicy>>(),
        webhook::<RouteValidator<HttpRoute>>(),
        webhook::<RouteValidator<GrpcRoute>>(),
        webhook::<RouteValidator<TcpRoute>>(),
        webhook::<RouteValidator<UdpRoute>>(),
        webhook::<RouteValidator<TlsRoute>>(),
        webhook::<ApisixValidator<ApisixRoute>>(),
        webhook::<ApisixValidator<ApisixTls>>(),
        webhook::<ApisixValidator<ApisixConsumer>>(),
        webhook::<ApisixValidator<Consumer>>(),
    ]
}
