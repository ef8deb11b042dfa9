//! AdmissionReview and ConversionReview, from a request's body to the answer's.

use std::panic::{AssertUnwindSafe, catch_unwind};

use http::StatusCode;
use k8s_openapi::ByteString;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::reviewer::{RequestSender, Reviewer};
use crate::module::Installation;
use crate::module::admission::{AdmissionFn, Request, Response, Webhook};

const ADMISSION: [&str; 2] = ["admission.k8s.io/v1", "AdmissionReview"];
const CONVERSION: [&str; 2] = ["apiextensions.k8s.io/v1", "ConversionReview"];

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

pub type Refusal = (StatusCode, String);

/// A webhook, as the server holds it.
pub enum Handler {
    Conversion(fn(Json, &str) -> Result<Json, String>),
    Stateless(fn(&Request, &Installation) -> Response),
    /// And whether what cannot be judged must stay out.
    WithCache(RequestSender, bool),
}

impl Handler {
    pub fn new(webhook: &Webhook, reviewers: &mut Vec<Reviewer>) -> Self {
        match webhook {
            Webhook::Conversion(convert) => Self::Conversion(*convert),
            Webhook::Admission(admission) => match admission.judge {
                AdmissionFn::Stateless(review) => Self::Stateless(review),
                AdmissionFn::WithCache(informed) => {
                    let (hatch, reviewer) = Reviewer::new(informed);
                    reviewers.push(reviewer);
                    Self::WithCache(hatch, admission.terms["failurePolicy"] == "Fail")
                }
            },
        }
    }

    pub async fn answer(&self, body: &[u8], installation: &Installation) -> Result<Answer, Refusal> {
        match self {
            Self::Conversion(convert) => {
                let Conversion { uid, version, objects } = read(body, CONVERSION)?;
                let converted: Result<Vec<_>, _> =
                    guarded(|| objects.into_iter().map(|object| convert(object, &version)).collect())?;
                let (response, result) = match converted {
                    Ok(objects) => (json!({"result": {"status": "Success"}, "convertedObjects": objects}), "converted"),
                    Err(message) => (json!({"result": {"status": "Failure", "message": message}}), "failed"),
                };
                Ok(Answer::new(CONVERSION, uid, response, result, version))
            }
            Self::Stateless(review) => {
                admit(body, async |request| guarded(|| review(&request, installation)).map(Some)).await
            }
            Self::WithCache(hatch, is_strict) => {
                let judge = async |request| match hatch.ask(request).await {
                    None if *is_strict => {
                        Err((StatusCode::SERVICE_UNAVAILABLE, "troupe could not review this in time".into()))
                    }
                    verdict => Ok(verdict),
                };
                admit(body, judge).await
            }
        }
    }
}

/// What cannot be judged is let in, and says so.
async fn admit(
    body: &[u8],
    judge: impl AsyncFnOnce(Request) -> Result<Option<Response>, Refusal>,
) -> Result<Answer, Refusal> {
    let request: Request = read(body, ADMISSION)?;
    let (uid, subject) = (request.uid.clone(), request.key().to_string());
    let details = json!({"kind": request.object["kind"], "name": request.object["metadata"]["name"]});
    let verdict = if request.object.is_null() { Some(Response::default()) } else { judge(request).await? };
    let Some(verdict) = verdict else {
        let response =
            json!({"allowed": true, "warnings": ["troupe could not review this in time, and has let it in as it is"]});
        return Ok(Answer::new(ADMISSION, uid, response, "skipped", subject));
    };
    let (mut denials, Response { warnings, causes, patch, remote_check, .. }) = (verdict.all_denials(), verdict);
    if let Some(remote_check) = remote_check.filter(|_| denials.is_empty()) {
        denials = remote_check.await;
    }
    let mut response = json!({"allowed": denials.is_empty()});
    if !warnings.is_empty() {
        // They travel as headers, and the API server drops one that cannot.
        response["warnings"] = warnings.iter().map(|warning| warning.replace(char::is_control, " ")).collect();
    }
    if !denials.is_empty() {
        response["status"] = json!({"code": 403, "reason": "Forbidden", "message": denials.join("; ")});
    } else if !patch.is_empty() {
        (response["patchType"], response["patch"]) =
            ("JSONPatch".into(), json!(ByteString(Json::from(patch).to_string().into())));
    }
    if !causes.is_empty() {
        let cause = |(field, message)| json!({"reason": "FieldValueInvalid", "field": field, "message": message});
        let status = &mut response["status"];
        (status["code"], status["reason"], status["details"]) = (422.into(), "Invalid".into(), details);
        status["details"]["causes"] = causes.into_iter().map(cause).collect();
    }
    Ok(Answer::new(ADMISSION, uid, response, if denials.is_empty() { "allowed" } else { "denied" }, subject))
}

fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Refusal> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the webhook failed".into()))
}

fn read<R: DeserializeOwned>(body: &[u8], [api_version, kind]: [&str; 2]) -> Result<R, Refusal> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Review<R> {
        api_version: String,
        kind: String,
        request: R,
    }
    let malformed = |why: &dyn std::fmt::Display| {
        (StatusCode::BAD_REQUEST, format!("expected a request of kind {kind}, {api_version}: {why}"))
    };
    let review: Review<R> = serde_json::from_slice(body).map_err(|error| malformed(&error))?;
    if review.api_version != api_version || review.kind != kind {
        return Err(malformed(&"this is of another kind or version"));
    }
    Ok(review.request)
}

impl Answer {
    fn new(
        [api_version, kind]: [&str; 2],
        uid: String,
        mut response: Json,
        result: &'static str,
        mut subject: String,
    ) -> Self {
        response["uid"] = uid.into();
        subject.truncate(subject.floor_char_boundary(320));
        Self { review: json!({"apiVersion": api_version, "kind": kind, "response": response}), result, subject }
    }
}
