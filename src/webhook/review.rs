//! AdmissionReview and ConversionReview, from a request's body to the answer's.

use serde::Deserialize;
use serde_json::{Value as Json, json};
use troupe_actors::Key;

use super::Webhook;
use crate::install::Install;

/// What is being admitted.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    uid: String,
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
    /// The name is empty while the API server has yet to generate it.
    pub fn key(&self) -> Key {
        Key::new(&self.namespace, &self.name)
    }
}

#[derive(Deserialize)]
struct Conversion {
    uid: String,
    #[serde(rename = "desiredAPIVersion")]
    version: String,
    objects: Vec<Json>,
}

pub struct Answer {
    pub review: Json,
    /// For metrics and spans.
    pub result: &'static str,
    pub subject: String,
}

impl Webhook {
    /// Fails if `body` is not this webhook's kind of review.
    pub(super) fn answer(self, body: &[u8], install: &Install) -> Result<Answer, String> {
        match self {
            Self::Validation(_, validate) => {
                exchange(body, "admission.k8s.io/v1", "AdmissionReview", |request: Request| {
                    let verdict = if request.object.is_null() { Ok(()) } else { validate(&request, install) };
                    let mut response = json!({"uid": request.uid, "allowed": verdict.is_ok()});
                    if let Err(message) = &verdict {
                        response["status"] = json!({"code": 403, "reason": "Forbidden", "message": message});
                    }
                    (response, if verdict.is_ok() { "allowed" } else { "denied" }, request.key().to_string())
                })
            }
            Self::Conversion(convert) => {
                exchange(body, "apiextensions.k8s.io/v1", "ConversionReview", |request: Conversion| {
                    let Conversion { uid, version, objects } = request;
                    let converted: Result<Vec<_>, _> =
                        objects.into_iter().map(|object| convert(object, &version)).collect();
                    match converted {
                        Ok(objects) => (
                            json!({"uid": uid, "result": {"status": "Success"}, "convertedObjects": objects}),
                            "converted",
                            version,
                        ),
                        Err(message) => (
                            json!({"uid": uid, "result": {"status": "Failure", "message": message}}),
                            "failed",
                            version,
                        ),
                    }
                })
            }
        }
    }
}

fn exchange<R: for<'de> Deserialize<'de>>(
    body: &[u8],
    api_version: &str,
    kind: &str,
    respond: impl FnOnce(R) -> (Json, &'static str, String),
) -> Result<Answer, String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Review<R> {
        api_version: String,
        kind: String,
        request: R,
    }

    let malformed = |why: &dyn std::fmt::Display| format!("expected a request of kind {kind}, {api_version}: {why}");
    let review: Review<R> = serde_json::from_slice(body).map_err(|error| malformed(&error))?;
    if review.api_version != api_version || review.kind != kind {
        return Err(malformed(&"this is of another kind or version"));
    }
    let (response, result, mut subject) = respond(review.request);
    subject.truncate(subject.floor_char_boundary(320));
    Ok(Answer { review: json!({"apiVersion": api_version, "kind": kind, "response": response}), result, subject })
}
