//! The trait that each kind's validator implements, and the steps that all validators share.

use serde::Deserialize;
use troupe_actors::{Key, Needs, Resource, View};

use crate::api::Problem;
use crate::gateway::resolve::namespaces;
use crate::module::admission::{Admission, AdmissionFn, CacheReview, Request, Response, Webhook};

pub trait Review {
    type Object: Resource;

    fn needs(needs: &mut Needs<'_>);

    /// Validates an object. Returns `None`, which admits it, if the object belongs to another controller.
    fn review(object: &Self::Object, key: &Key, view: &View<'_>) -> Option<Response>;
}

pub fn webhook<R: Review>() -> Webhook {
    let needs = |needs: &mut Needs<'_>| {
        namespaces::needs(needs);
        R::needs(needs);
    };
    let review = CacheReview { needs, review: |request, view| review::<R>(request, view).unwrap_or_default() };
    Webhook::Admission(Admission::validating::<R::Object>(AdmissionFn::WithCache(review)))
}

fn review<R: Review>(request: &Request, view: &View<'_>) -> Option<Response> {
    let (Request { object, old_object, .. }, key) = (request, request.key());
    // An update that changes neither spec nor annotations is always admitted, so that a finalizer can be removed from
    // an invalid object that is already stored.
    let is_unchanged =
        ["/spec", "/metadata/annotations"].iter().all(|part| object.pointer(part) == old_object.pointer(part));
    if (is_unchanged && !old_object.is_null()) || !namespaces::admits(view, &key) {
        return None;
    }
    R::review(&R::Object::deserialize(object).ok()?, &key, view)
}

pub fn warn(problems: impl IntoIterator<Item = Problem>) -> Response {
    Response { warnings: problems.into_iter().map(|problem| problem.message).collect(), ..Response::default() }
}

/// Names the conflicting object in a denial. An object in another namespace is not named, because it may belong to
/// another tenant.
pub fn name_conflicting(kind: impl std::fmt::Display, conflicting: &Key, reviewed: &Key) -> String {
    if conflicting.namespace() == reviewed.namespace() {
        format!("{kind} {}", conflicting.name())
    } else {
        "An object in another namespace".into()
    }
}
