//! What the reviews of all kinds share.

use serde::Deserialize;
use troupe_actors::{Key, Needs, Resource, View};

use crate::api::Problem;
use crate::gateway::resolve::namespaces;
use crate::module::admission::{Admission, AdmissionFn, CacheReview, Request, Response, Webhook};

pub trait Review {
    type Object: Resource;

    fn needs(needs: &mut Needs<'_>);

    /// `None` for an object that is not troupe's.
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
    // An object that got past must still be able to lose a finalizer.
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

/// How a denial names the object that stands in the way. One in another namespace may be a stranger's.
pub fn name_conflicting(kind: impl std::fmt::Display, theirs: &Key, own: &Key) -> String {
    if theirs.namespace() == own.namespace() {
        format!("{kind} {}", theirs.name())
    } else {
        "An object in another namespace".into()
    }
}
