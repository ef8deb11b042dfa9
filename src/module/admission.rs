//! The webhooks that a module declares, and the requests and responses that they handle.

use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::Installation;

/// The path of the conversion webhook.
pub const CONVERT_PATH: &str = "/convert";

#[derive(Clone)]
pub enum Webhook {
    Admission(Admission),
    /// Converts one object to the given `apiVersion`.
    Conversion(fn(Json, &str) -> Result<Json, String>),
}

/// An admission webhook for all versions of one kind.
#[derive(Clone)]
pub struct Admission {
    pub kind: Kind,
    /// The paths that it is served at. Only the first is registered with the API server.
    pub paths: Vec<String>,
    pub review: AdmissionFn,
    pub mutates: bool,
    pub operations: &'static [&'static str],
    /// A merge patch for its entry in the webhook configuration, such as another `failurePolicy`.
    pub overrides: Json,
}

#[derive(Clone, Copy)]
pub enum AdmissionFn {
    /// A pure function of the request, which runs on the webhook server's thread.
    Stateless(fn(&Request, &Installation) -> Response),
    WithCache(CacheReview),
}

impl Admission {
    pub fn validating<R: Resource>(review: AdmissionFn) -> Self {
        Self::of::<R>(false, review)
    }

    pub fn mutating<R: Resource>(review: AdmissionFn) -> Self {
        Self::of::<R>(true, review)
    }

    /// A webhook for creates and updates. It has kubebuilder's paths, because the replaced operators' webhook
    /// configurations point to those.
    fn of<R: Resource>(mutates: bool, review: AdmissionFn) -> Self {
        let (verb, kind) = (if mutates { "mutate" } else { "validate" }, R::KIND.name().to_lowercase());
        let versions = [R::KIND.api_version()].into_iter().chain(R::OTHER_VERSIONS.iter().copied());
        let paths = versions.map(|version| format!("/{verb}-{}-{kind}", version.replace(['.', '/'], "-"))).collect();
        Self { kind: R::KIND, paths, review, mutates, operations: &["CREATE", "UPDATE"], overrides: json!({}) }
    }
}

impl Webhook {
    pub fn paths(&self) -> Vec<String> {
        match self {
            Self::Admission(admission) => admission.paths.clone(),
            Self::Conversion(_) => vec![CONVERT_PATH.into()],
        }
    }
}

/// A review that also reads the cache. It is a pure function, and runs on the actors' thread.
#[derive(Clone, Copy)]
pub struct CacheReview {
    pub needs: fn(&mut Needs<'_>),
    pub review: fn(&Request, &View<'_>) -> Response,
}

/// The fields of an AdmissionRequest that troupe's webhooks read.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub uid: String,
    #[serde(default)]
    namespace: String,
    #[serde(default)]
    name: String,
    #[serde(default)]
    pub object: Json,
    /// Null on a create.
    #[serde(default)]
    pub old_object: Json,
}

impl Request {
    pub fn for_create(object: Json) -> Self {
        let [namespace, name] =
            ["namespace", "name"].map(|part| object["metadata"][part].as_str().unwrap_or_default().into());
        Self { uid: String::new(), namespace, name, object, old_object: Json::Null }
    }

    /// The object's key. The name is empty if the API server has yet to generate it.
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

/// A webhook's decision. The default admits the object unchanged.
#[derive(Default)]
pub struct Response {
    pub warnings: Vec<String>,
    pub denials: Vec<String>,
    /// Denials that are about one field each: its path, and what is wrong.
    pub causes: Vec<(String, String)>,
    /// The operations of a JSON patch.
    pub patch: Vec<Json>,
    /// A check that calls another service, such as a proxy, and returns further denials. It runs only if there are no
    /// others.
    pub remote_check: Option<BoxFuture<'static, Vec<String>>>,
}

impl Response {
    /// Applies the patch, as the API server would.
    pub fn apply_patch(&self, object: &mut Json) -> Result<(), String> {
        let patch = json_patch::Patch::deserialize(Json::from(&self.patch[..])).map_err(|error| error.to_string())?;
        json_patch::patch(object, &patch).map_err(|error| error.to_string())
    }

    /// `denials`, followed by `causes` as text.
    pub fn all_denials(&self) -> Vec<String> {
        let causes = self.causes.iter().map(|(field, message)| format!("{field}: {message}"));
        self.denials.iter().cloned().chain(causes).collect()
    }
}

impl From<Result<(), String>> for Response {
    fn from(outcome: Result<(), String>) -> Self {
        Self { denials: outcome.err().into_iter().collect(), ..Self::default() }
    }
}
