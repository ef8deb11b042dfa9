//! An authorization service that speaks both HTTP and Envoy's gRPC API.
//!
//! It goes by the Authorization header. `ann` is admitted and named in `x-user`, `guest` is admitted and not named, a
//! request with none gets 401, and any other gets 403.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use axum::extract::Request;
use axum::http::StatusCode;
use axum::response::AppendHeaders;
use envoy_types::ext_authz::v3::pb::{Authorization, AuthorizationServer, CheckRequest, CheckResponse, HttpStatusCode};
use envoy_types::ext_authz::v3::{CheckResponseExt, DeniedHttpResponseBuilder, OkHttpResponseBuilder};
use parking_lot::Mutex;
use tonic::Status;

use crate::Server;
use crate::net::joined;

/// A request's headers, with its `:method` and `:path`.
type Question = BTreeMap<String, String>;

pub struct AuthService {
    server: Server,
    judge: Judge,
}

#[derive(Clone, Default)]
struct Judge(Arc<Mutex<Question>>);

impl AuthService {
    pub fn start() -> Result<Self> {
        let (judge, routes) = (Judge::default(), axum::Router::new());
        let (grpc, http) = (AuthorizationServer::new(judge.clone()), judge.clone());
        let routes = routes.route_service("/envoy.service.auth.v3.Authorization/Check", grpc);
        let server = Server::start(routes.fallback(async move |request: Request| {
            let mut question = joined(request.headers());
            question.insert(":method".into(), request.method().to_string());
            question.insert(":path".into(), request.uri().to_string());
            let (status, headers) = http.answer(question);
            (status, AppendHeaders(headers.iter().copied()))
        }))?;
        Ok(Self { server, judge })
    }

    pub fn port(&self) -> u16 {
        self.server.port.number
    }

    /// The values of these headers in the last question, joined by spaces. `-` stands for an absent one.
    pub fn last_asked(&self, names: &[&str]) -> String {
        let question = self.judge.0.lock();
        Vec::from_iter(names.iter().map(|name| question.get(*name).map_or("-", String::as_str))).join(" ")
    }
}

impl Judge {
    fn answer(&self, question: Question) -> (StatusCode, &'static [(&'static str, &'static str)]) {
        let answer: (_, &[_]) = match question.get("authorization").map(String::as_str) {
            Some("ann") => (StatusCode::OK, &[("x-user", "ann"), ("x-extra", "extra"), ("set-cookie", "renewed=1")]),
            Some("guest") => (StatusCode::OK, &[]),
            Some(_) => (StatusCode::FORBIDDEN, &[]),
            None => (StatusCode::UNAUTHORIZED, &[("www-authenticate", "Ticket")]),
        };
        *self.0.lock() = question;
        answer
    }
}

#[tonic::async_trait]
impl Authorization for Judge {
    async fn check(&self, request: tonic::Request<CheckRequest>) -> Result<tonic::Response<CheckResponse>, Status> {
        let http = request.into_inner().attributes.and_then(|it| it.request?.http).unwrap_or_default();
        let mut question = Question::from_iter(http.headers);
        question.extend([(":method".into(), http.method), (":path".into(), http.path)]);
        let (mut response, (status, headers)) = (CheckResponse::new(), self.answer(question));
        if status.is_success() {
            let mut admitted = OkHttpResponseBuilder::new();
            headers.iter().for_each(|(name, value)| _ = admitted.add_header(*name, *value, None, false));
            response.set_status(Status::ok("")).set_http_response(admitted);
        } else {
            let mut denied = DeniedHttpResponseBuilder::new();
            denied.set_http_status(HttpStatusCode::try_from(i32::from(status.as_u16())).unwrap_or_default());
            response.set_status(Status::permission_denied("")).set_http_response(denied);
        }
        Ok(response.into())
    }
}
