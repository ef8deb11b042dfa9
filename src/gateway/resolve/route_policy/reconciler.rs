//! Resolves each RoutePolicy to the IR.

use std::sync::Arc;

use troupe_actors::{Derived, Index, Key, Needs, Plan, Reconciler, Resource, View};

use super::context::Context;
use super::documents::{DocumentRequests, FetchedDocument};
use super::fields::{self, invalid};
use super::{access, tokens, tuning};
use crate::api::gateway::Gateway;
use crate::api::grpc_route::GrpcRoute;
use crate::api::http_route::HttpRoute;
use crate::api::ingress::Ingress;
use crate::api::policy::Target;
use crate::api::route_policy::{Document, RoutePolicy, RoutePolicySpec};
use crate::api::stream_route::{TcpRoute, TlsRoute};
use crate::api::{Problem, Reason};
use crate::gateway::ir::{AccessPolicy, Origin, Policy, Tuning, id_of};
use crate::gateway::resolve::{backend, certificate, policy};

/// It is published under the policy's key, and stays while a new version waits for a Secret to be read.
#[derive(PartialEq)]
pub struct ResolvedPolicy {
    pub policy: Arc<Policy>,
    /// What is to be stored in its status.
    pub documents: Vec<Document>,
    pub warnings: Vec<Problem>,
}

impl Derived for ResolvedPolicy {}

impl ResolvedPolicy {
    pub const BY_TARGET: Index<Self> =
        Index::new("target", |resolved| resolved.policy.targets.iter().map(|(id, _)| id.clone()).collect());

    /// Declares what [`targeting`](Self::targeting) and [`attach`](super::attach) read.
    pub fn needs(needs: &mut Needs<'_>) {
        needs.watch::<Gateway>().read::<Self>().index(&Self::BY_TARGET);
    }

    /// The policies that target the object with this id, each with a section that it names.
    pub fn targeting<'a>(view: &View<'a>, id: &Key) -> Vec<(&'a Arc<Policy>, Option<&'a str>)> {
        let each = view.find(&Self::BY_TARGET, id).flat_map(|(_, Self { policy, .. })| {
            let targets = policy.targets.iter().filter(|(target, _)| target == id);
            targets.map(move |(_, section)| (policy, section.as_deref()))
        });
        each.collect()
    }
}

/// Declares what resolving a policy reads.
pub fn needs_to_resolve(needs: &mut Needs<'_>) {
    backend::needs_services(needs.read::<FetchedDocument>());
    certificate::needs_cas(needs);
    policy::needs(needs);
}

pub struct RoutePolicies;

impl Reconciler for RoutePolicies {
    type Object = RoutePolicy;
    const NAME: &str = "routepolicy";

    fn needs(&self, needs: &mut Needs<'_>) {
        needs_to_resolve(needs.publish::<ResolvedPolicy>().publish::<DocumentRequests>());
    }

    fn reconcile(&self, key: &Key, view: &View<'_>) -> Plan {
        let mut plan = Plan::new();
        let Some(object) = view.get::<RoutePolicy>(key) else { return plan };
        let (mut context, origin) =
            (Context::new(view, key, object), Origin::new(RoutePolicy::KIND, key, object.meta.created));
        let target = |it: &Target| (id_of(&it.kind, &key.sibling(&it.name)), it.section_name.as_deref().map(Box::from));
        let (generation, targets) = (object.meta.generation, object.spec.target_refs.iter().map(target).collect());
        let policy = match parts(&object.spec, &mut context) {
            Ok((except_paths, access, tuning)) => {
                Policy { generation, targets, except_paths, access, tuning, ..Policy::empty(origin) }
            }
            Err(problems) => Policy { generation, targets, problem: Problem::all(&problems), ..Policy::empty(origin) },
        };
        let Context { requests, mut documents, warnings, .. } = context;
        // A policy that is closed for a while must not lose what it has stored.
        if policy.problem.is_some() && documents.len() < object.status.documents.len() {
            documents.clone_from(&object.status.documents);
        }
        if !requests.is_empty() {
            plan.publish(key.clone(), DocumentRequests(requests));
        }
        plan.publish(key.clone(), ResolvedPolicy { policy: policy.into(), documents, warnings });
        plan
    }
}

/// Why a policy that is not stored yet could not be applied.
pub fn problems(policy: &RoutePolicy, key: &Key, view: &View<'_>) -> Vec<Problem> {
    parts(&policy.spec, &mut Context::new(view, key, policy)).err().unwrap_or_default()
}

/// The excepted paths, the access control and the tuning; or the first problem of each part.
fn parts(
    spec: &RoutePolicySpec,
    context: &mut Context<'_>,
) -> Result<(Vec<String>, Vec<AccessPolicy>, Tuning), Vec<Problem>> {
    let except_path = |(position, path): (usize, &String)| {
        fields::plain_path(
            &format!("exceptPaths[{position}]"),
            path.strip_suffix('/').filter(|it| !it.is_empty()).unwrap_or(path),
        )
    };
    let except_paths: Result<Vec<_>, _> = spec.except_paths.iter().flatten().enumerate().map(except_path).collect();
    // The cheapest check comes first, and the service last, so that it can read what the others have found out.
    let access = [
        spec.clients.as_ref().map(access::clients),
        spec.basic_auth.as_ref().map(|source| access::basic_auth(source, context)),
        spec.api_key.as_ref().map(|source| access::api_key(source, context)),
        spec.jwt.as_ref().map(|source| tokens::jwt(source, context)),
        spec.oidc.as_ref().map(|source| tokens::oidc(source, context)),
        spec.external_auth.as_ref().map(|source| access::external_auth(source, context)),
    ];
    let (access, tuning): (Vec<_>, _) = (access.into_iter().flatten().collect(), tuning::resolve(spec));
    let count = access.len() + tuning.as_ref().map_or(1, |tuning| tuning.names().count());
    let is_for_http = count > usize::from(spec.clients.is_some()) || spec.except_paths.is_some();
    let of_targets =
        spec.target_refs.iter().enumerate().filter_map(|(nth, target)| {
            Some(invalid(&format!("targetRefs[{nth}]"), unfit_target(target, is_for_http)?))
        });
    let has_both = spec.basic_auth.is_some() && spec.jwt.is_some();
    let others = [
        (count == 0).then(|| Problem::new(Reason::Invalid, "spec has none of the parts of a policy")),
        has_both.then(|| invalid("jwt", "cannot go with basicAuth, since a request has one Authorization header")),
        except_paths.clone().err(),
        tuning.clone().err(),
    ];
    let of_access = access.iter().filter_map(|part| part.clone().err());
    let problems: Vec<_> = of_targets.chain(others.into_iter().flatten()).chain(of_access).collect();
    match (except_paths, tuning) {
        (Ok(paths), Ok(tuning)) if problems.is_empty() => Ok((paths, access.into_iter().flatten().collect(), tuning)),
        _ => Err(problems),
    }
}

/// The group is ignored: users often get it wrong, and the kind is unambiguous.
fn unfit_target(Target { kind, section_name, .. }: &Target, is_for_http: bool) -> Option<String> {
    let is_among = |kinds: &[troupe_actors::Kind]| kinds.iter().any(|it| it.name() == kind);
    let is_stream = is_among(&[TcpRoute::KIND, TlsRoute::KIND]);
    if is_among(&[Gateway::KIND, HttpRoute::KIND, GrpcRoute::KIND]) {
        None
    } else if !is_stream && !is_among(&[Ingress::KIND]) {
        Some(format!("has the kind {kind}, and not Gateway, HTTPRoute, GRPCRoute, TCPRoute, TLSRoute or Ingress"))
    } else if section_name.is_some() {
        Some(format!("has a sectionName, which the kind {kind} does not take"))
    } else {
        (is_stream && is_for_http).then(|| format!("is a {kind}, to which only clients can apply"))
    }
}
