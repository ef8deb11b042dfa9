//! Decodes an AdmissionReview or a ConversionReview, runs its webhook, and encodes the answer.
//!
//! `kube::core::admission` is not used. Its request refuses an object whose metadata does not decode, which troupe lets
//! through for the API server to reject, and its response sends a patch as an array of numbers and not as base64.

use std::panic::{AssertUnwindSafe, catch_unwind};

use http::StatusCode;
use k8s_openapi::ByteString;
use kube::core::Status;
use kube::core::conversion::{ConversionRequest, ConversionResponse};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::reviewer::{CacheReviewer, RequestSender};
use crate::module::Installation;
use crate::module::admission::{AdmissionFn, Request, Response, Webhook};

const ADMISSION: [&str; 2] = ["admission.k8s.io/v1", "AdmissionReview"];
const CONVERSION: [&str; 2] = ["apiextensions.k8s.io/v1", "ConversionReview"];

pub struct Answer {
    pub review: Json,
    /// The `result` label of metrics and spans.
    pub result: &'static str,
    pub subject: String,
}

pub type HttpError = (StatusCode, String);

/// A webhook, as the server holds it.
pub enum Handler {
    Conversion(fn(Json, &str) -> Result<Json, String>),
    Stateless(fn(&Request, &Installation) -> Response),
    WithCache {
        sender: RequestSender,
        /// With `failurePolicy: Fail`, a request that times out gets a 503 and is not admitted.
        fail_closed: bool,
    },
}

impl Handler {
    pub fn new(webhook: &Webhook, reviewers: &mut Vec<CacheReviewer>) -> Self {
        match webhook {
            Webhook::Conversion(convert) => Self::Conversion(*convert),
            Webhook::Admission(admission) => match admission.review {
                AdmissionFn::Stateless(review) => Self::Stateless(review),
                AdmissionFn::WithCache(cached) => {
                    let (sender, reviewer) = CacheReviewer::new(cached);
                    reviewers.push(reviewer);
                    Self::WithCache { sender, fail_closed: admission.overrides["failurePolicy"] == "Fail" }
                }
            },
        }
    }

    pub async fn answer(&self, body: &[u8], installation: &Installation) -> Result<Answer, HttpError> {
        match self {
            Self::Conversion(convert) => {
                let mut request: ConversionRequest = read(body, CONVERSION)?;
                let (objects, version) = (std::mem::take(&mut request.objects), request.desired_api_version.clone());
                let converted: Result<Vec<_>, _> =
                    catch_panic(|| objects.into_iter().map(|object| convert(object, &version)).collect())?;
                let response = ConversionResponse::for_request(request);
                let (response, result) = match converted {
                    Ok(objects) => (response.success(objects), "converted"),
                    Err(message) => (response.failure(Status::failure(&message, "")), "failed"),
                };
                Ok(Answer::new(json!(response.into_review()), result, version))
            }
            Self::Stateless(review) => {
                admit(body, async |request| catch_panic(|| review(&request, installation)).map(Some)).await
            }
            Self::WithCache { sender, fail_closed } => {
                let decide = async |request| match sender.review(request).await {
                    None if *fail_closed => {
                        Err((StatusCode::SERVICE_UNAVAILABLE, "troupe could not review this in time".into()))
                    }
                    decision => Ok(decision),
                };
                admit(body, decide).await
            }
        }
    }
}

/// Answers an AdmissionReview. If `decide` gives no decision, the object is admitted with a warning.
async fn admit(
    body: &[u8],
    decide: impl AsyncFnOnce(Request) -> Result<Option<Response>, HttpError>,
) -> Result<Answer, HttpError> {
    let request: Request = read(body, ADMISSION)?;
    let (uid, subject) = (request.uid.clone(), request.key().to_string());
    let details = json!({"kind": request.object["kind"], "name": request.object["metadata"]["name"]});
    let decision = if request.object.is_null() { Some(Response::default()) } else { decide(request).await? };
    let Some(decision) = decision else {
        let response =
            json!({"allowed": true, "warnings": ["troupe could not review this in time, and has let it in as it is"]});
        return Ok(Answer::admission(uid, response, "skipped", subject));
    };
    let (mut denials, Response { warnings, causes, patch, remote_check, .. }) = (decision.all_denials(), decision);
    if let Some(remote_check) = remote_check.filter(|_| denials.is_empty()) {
        denials = remote_check.await;
    }
    let mut response = json!({"allowed": denials.is_empty()});
    if !warnings.is_empty() {
        // The API server sends warnings as HTTP headers, and drops one that has a control character.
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
    Ok(Answer::admission(uid, response, if denials.is_empty() { "allowed" } else { "denied" }, subject))
}

fn catch_panic<T>(work: impl FnOnce() -> T) -> Result<T, HttpError> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| (StatusCode::INTERNAL_SERVER_ERROR, "the webhook failed".into()))
}

fn read<R: DeserializeOwned>(body: &[u8], [api_version, kind]: [&str; 2]) -> Result<R, HttpError> {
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
    fn new(review: Json, result: &'static str, mut subject: String) -> Self {
        subject.truncate(subject.floor_char_boundary(320));
        Self { review, result, subject }
    }

    fn admission(uid: String, mut response: Json, result: &'static str, subject: String) -> Self {
        let [api_version, kind] = ADMISSION;
        response["uid"] = uid.into();
        Self::new(json!({"apiVersion": api_version, "kind": kind, "response": response}), result, subject)
    }
}
