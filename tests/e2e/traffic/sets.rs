//! How ListenerSets attach to Gateways, and how their conflicts are resolved.

use anyhow::Result;
use serde_json::{Value, json};
use testbed::Protocol::{Http, Https};
use testbed::{Ref, condition, until};

use super::env::TrafficEnv;
use super::expect::certificate;
use super::manifests::{listener, merged, prefix, rule, secure};
use crate::shared_cluster;

const KIND: &str = "ListenerSet";

impl TrafficEnv {
    fn allow_listener_sets(&self, from: &str, listeners: &[Value]) -> Result<()> {
        self.gateway_with("edge", json!({"listeners": listeners, "allowedListeners": {"namespaces": {"from": from}}}))
    }

    /// Applies a ListenerSet, with a route to a Service of the same name.
    fn set(&self, name: &str, listeners: &[Value]) -> Result<()> {
        self.apply(KIND, name, json!({"spec": {"parentRef": {"name": "edge"}, "listeners": listeners}}))?;
        self.services(&[name])?;
        self.route_with(
            "HTTPRoute",
            name,
            json!({"parentRefs": [{"kind": KIND, "name": name}], "rules": [rule(prefix("/"), name)]}),
        )
    }

    fn wait_for_attached_sets(&self, count: Value) -> Result<()> {
        until("attachedListenerSets", count, || Ok(self.status("Gateway", "edge")?["attachedListenerSets"].clone()))
    }
}

#[test]
fn a_set_is_served_while_its_gateway_allows_it_and_has_routes_of_its_own() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    let gateway_listeners = [listener("http", "HTTP", 80, "")];
    env.gateway(&gateway_listeners)?;
    env.services(&["app"])?;
    env.route("app", &[rule(prefix("/"), "app")])?;
    env.certificate("https", "shop", &["shop.test"])?;
    env.set("shop", &[listener("http", "HTTP", 80, "shop.test"), secure("https", "HTTPS", 443, "shop.test")])?;
    env.wait_for_condition(KIND, "shop", "Accepted False NotAllowed")?;
    env.wait_for_condition("HTTPRoute", "shop", "Accepted False NoMatchingParent")?;
    env.expect_responses(&[("http://shop.test/", "app")])?;

    env.allow_listener_sets("Same", &gateway_listeners)?;
    env.expect_responses(&[("http://shop.test/", "shop"), ("https://shop.test/", "shop"), ("/", "app")])?;
    env.expect_output(certificate, &[("https://shop.test/", "shop")])?;
    env.wait_for_condition(KIND, "shop", "Programmed True Programmed")?;
    env.wait_for_attached_sets(1.into())?;
    until("attachedRoutes", 1, || Ok(env.status(KIND, "shop")?["listeners"][0]["attachedRoutes"].clone()))?;

    // The ListenerSet keeps its hostname without a route, because the Gateway's routes do not attach to it.
    env.delete("HTTPRoute", "shop")?;
    env.expect_responses(&[("http://shop.test/", "404"), ("/", "app")])?;

    // Pausing the Gateway must not keep a permission that `allowedListeners` has withdrawn.
    env.api.patch(&env.at("Gateway", "edge"), &json!({"metadata": {"annotations": {"troupe.dev/paused": "true"}}}))?;
    env.allow_listener_sets("None", &gateway_listeners)?;
    env.expect_responses(&[("http://shop.test/", "app")])
}

#[test]
fn the_gateway_wins_and_then_the_oldest_set_and_a_conflicted_listener_blocks_no_other() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http)])?;
    env.allow_listener_sets("Same", &[listener("http", "HTTP", 80, "own.test")])?;
    env.set("old", &[listener("a", "HTTP", 80, "a.test"), listener("own", "HTTP", 80, "own.test")])?;
    env.set("loser", &[listener("tcp", "TCP", 80, "")])?;
    env.wait_until_older(KIND, "loser")?;
    let unaffected = listener("b", "HTTP", 80, "b.test");
    env.set("a-younger", &[listener("a", "HTTP", 80, "a.test"), listener("tcp", "TCP", 80, ""), unaffected])?;
    env.expect_responses(&[("http://a.test/", "old"), ("http://b.test/", "a-younger"), ("http://own.test/", "404")])?;
    env.wait_for_listener_of(KIND, "old", "own", "Conflicted True HostnameConflict")?;
    env.wait_for_listener_of(KIND, "a-younger", "a", "Programmed False HostnameConflict")?;
    env.wait_for_listener_of(KIND, "loser", "tcp", "Accepted False ProtocolConflict")?;
    env.wait_for_condition(KIND, "loser", "Accepted False ListenersNotValid")?;
    env.wait_for_listener("edge", "http", "Accepted True Accepted")?;
    env.wait_for_attached_sets(2.into())?;

    // The conflicted TCP listener does not take port 80 from a younger Gateway on the same proxy either.
    env.gateway_with("younger", json!({"listeners": [listener("http", "HTTP", 80, "c.test")]}))?;
    env.wait_for_listener("younger", "http", "Accepted True Accepted")?;

    env.delete(KIND, "old")?;
    env.expect_responses(&[("http://a.test/", "a-younger")])?;
    env.delete("Gateway", "edge")?;
    env.wait_for_condition(KIND, "a-younger", "Programmed False ParentNotAccepted")
}

#[test]
fn a_set_elsewhere_needs_its_own_grant_and_can_move_to_another_gateway() -> Result<()> {
    let env = TrafficEnv::start(&[(80, Http), (443, Https)])?;
    env.allow_listener_sets("All", &[listener("http", "HTTP", 80, "")])?;
    env.certificate("shared", "shared", &["shop.test"])?;
    let tenant = shared_cluster()?.namespace("tenant")?;
    let (set, reference) = (Ref::new(KIND, &tenant, "shop"), json!([{"name": "shared", "namespace": env.namespace}]));
    let https = merged(secure("https", "HTTPS", 443, "shop.test"), json!({"tls": {"certificateRefs": reference}}));
    env.api.apply(&set.manifest(
        json!({"spec": {"parentRef": {"name": "edge", "namespace": env.namespace}, "listeners": [https]}}),
    ))?;
    let grant = |kind: &str| {
        let from = json!([{"group": "gateway.networking.k8s.io", "kind": kind, "namespace": tenant}]);
        env.apply("ReferenceGrant", "shared", json!({"spec": {"from": from, "to": [{"group": "", "kind": "Secret"}]}}))
    };
    let wait_for_resolved_refs = |expected: &str| {
        until("the listener", expected, || Ok(condition(&env.api.get(&set)?["status"]["listeners"][0], "ResolvedRefs")))
    };
    grant(KIND)?;
    wait_for_resolved_refs("True ResolvedRefs")?;
    env.expect_output(certificate, &[("https://shop.test/", "shared")])?;
    grant("Gateway")?;
    wait_for_resolved_refs("False RefNotPermitted")?;
    env.wait_for_attached_sets(Value::Null)?;

    grant(KIND)?;
    env.wait_for_attached_sets(1.into())?;
    env.gateway_with("closed", json!({"listeners": [listener("http", "HTTP", 80, "closed.test")]}))?;
    env.api.patch(&set, &json!({"spec": {"parentRef": {"name": "closed"}}}))?;
    env.wait_for_attached_sets(Value::Null)?;
    until("the set", "False NotAllowed", || Ok(condition(&env.api.get(&set)?["status"], "Accepted")))
}
