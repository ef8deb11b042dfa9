//! How GRPCRoutes match, filter and weight calls.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https};
use testbed::{Backend, until, until_mentions};

use super::capability::Capability::GrpcMirror;
use super::env::TrafficEnv;
use super::expect::{returned_headers, sent_headers};
use super::manifests::{
    backend, header, listener, merged, mirror, prefix, request_headers, response_headers, rule, secure, weighted,
};

fn of_service(name: &str) -> Value {
    json!({"method": {"service": name}})
}

#[test]
fn calls_are_matched_by_host_service_method_and_headers() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.certificate("tls", "a", &["a.test"])?;
    env.gateway(&[listener("web", "HTTP", 80, ""), secure("tls", "HTTPS", 443, "")])?;
    let matches = [
        ("name", json!({"method": {"method": "Ping"}})),
        ("service", of_service("shop.Cart")),
        ("method", json!({"method": {"service": "shop.Cart", "method": "Add"}})),
        ("header", merged(of_service("shop.Cart"), json!({"headers": [header("x-tier", "gold")]}))),
        ("regex", json!({"method": {"type": "RegularExpression", "service": r"bank\.v[0-9]+", "method": "Get.+"}})),
    ];
    env.services(&matches.each_ref().map(|(name, _)| *name))?;
    env.services(&["all", "page"])?;
    let rules = matches.map(|(name, matcher)| rule(matcher, name));
    env.route_with("GRPCRoute", "rpc", json!({"hostnames": ["a.test"], "rules": rules}))?;
    env.route_with("GRPCRoute", "all", json!({"hostnames": ["b.test"], "rules": [{"backendRefs": [backend("all")]}]}))?;
    env.route_with("HTTPRoute", "page", json!({"hostnames": ["c.test"], "rules": [rule(prefix("/"), "page")]}))?;
    env.expect_responses(&[
        ("grpc://a.test/shop.Cart/Add", "method"),
        ("grpcs://a.test/shop.Cart/Add", "method"),
        ("grpc://a.test/shop.Cart/Add | x-tier: gold", "method"),
        ("grpc://a.test/shop.Cart/AddAll", "service"),
        ("grpc://a.test/shop.Cart/Ping", "service"),
        ("grpc://a.test/shop.Cart/List | x-tier: gold", "header"),
        ("grpc://a.test/shop.Till/Ping", "name"),
        ("grpc://a.test/shop.Till/Pings", "Unimplemented"),
        ("grpc://a.test/shopXCart/Add", "Unimplemented"),
        ("grpc://a.test/shop.Carts/Add", "Unimplemented"),
        ("grpc://a.test/bank.v2/GetAll", "regex"),
        ("grpc://a.test/bank.v2/Put", "Unimplemented"),
        ("grpc://b.test/shop.Cart/Add", "all"),
        ("grpc://d.test/shop.Cart/Add", "Unimplemented"),
        ("http://c.test/", "page"),
        ("http://b.test/", "404"),
    ])?;
    env.wait_for_condition("GRPCRoute", "rpc", "Accepted True Accepted")
}

#[test]
fn calls_are_filtered_and_weighted_and_a_bad_backend_is_unavailable() -> Result<()> {
    let env = TrafficEnv::http(&["big", "small"])?;
    let copies = env.service("copies", Backend::web("copies", None)?, json!({}))?;
    let changes = json!({"set": [header("x-tag", "set")]});
    let filters =
        [request_headers(changes.clone()), response_headers(changes), mirror(json!({"backendRef": backend("copies")}))];
    let rules = [
        merged(rule(of_service("Filtered"), "big"), json!({"filters": filters})),
        json!({"matches": [of_service("Split")], "backendRefs": weighted(&[("big", 5), ("missing", 3), ("small", 2)])}),
        rule(of_service("Missing"), "missing"),
    ];
    env.route_with("GRPCRoute", "rpc", json!({"rules": rules}))?;
    env.wait_for_condition("GRPCRoute", "rpc", "ResolvedRefs False BackendNotFound")?;

    env.expect_output(sent_headers(&["x-tag"]), &[("grpc://a.test/Filtered/Call | x-tag: old", "set")])?;
    env.expect_output(returned_headers(&["x-tag"]), &[("grpc://a.test/Filtered/Call", "set")])?;
    env.expect_responses(&[("grpc://a.test/Missing/Call", "Unavailable")])?;
    env.expect_shares("grpc://a.test/Split/Call", &[("big", 50), ("Unavailable", 30), ("small", 20)])?;
    if GrpcMirror.is_supported() {
        until("a copy", true, || Ok(copies.hits("/Filtered/Call") > 0))
    } else {
        // Traefik's mirror would delay a streaming call until the client had finished, so troupe does not use it.
        until_mentions("the status", "mirror", || Ok(env.status("GRPCRoute", "rpc")?.to_string()))
    }
}
