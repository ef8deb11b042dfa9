//! Sends JSON patches, also under a role that allows `update` but not `patch`, as some replaced operators' roles do.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use hashbrown::HashSet;
use http::Method;
use serde_json::Value as Json;

use super::{Api, ApiError, JSON, JSON_PATCH, Mutation, WriteResponse};
use crate::{Kind, Permit};

/// The kinds and verbs for which a PATCH was forbidden and a PUT succeeded, so that later writes skip the PATCH.
pub(super) type Unpatchable = Rc<RefCell<HashSet<(Kind, &'static str)>>>;

impl Api {
    /// Sends a JSON patch. If that is forbidden, reads the object, applies the patch locally, and sends the result as a
    /// PUT.
    pub async fn json_patch(
        &self,
        permit: &Permit,
        write @ (kind, verb): (Kind, &'static str),
        path: String,
        operations: Json,
    ) -> Result<WriteResponse, ApiError> {
        let send = |method, content_type, body: Json| {
            self.write(
                permit,
                Mutation { kind, verb, method, path: path.clone(), content_type, body: body.to_string() },
            )
        };
        let is_forbidden =
            |outcome: &Result<WriteResponse, ApiError>| outcome.as_ref().is_err_and(|error| error.code() == Some(403));
        let mut patched = None;
        if !self.unpatchable.borrow().contains(&write) {
            match send(Method::PATCH, JSON_PATCH, operations.clone()).await {
                outcome if is_forbidden(&outcome) => patched = Some(outcome),
                outcome => return outcome,
            }
        }
        let live = self.get(&path, JSON);
        let updated = async { send(Method::PUT, JSON, applied(&live.await?, operations)?).await }.await;
        if is_forbidden(&updated) {
            self.unpatchable.borrow_mut().remove(&write);
            return patched.unwrap_or(updated);
        }
        self.unpatchable.borrow_mut().insert(write);
        updated
    }
}

/// Applies a JSON patch to a live object. The result keeps its `resourceVersion`, so the PUT is conditional.
fn applied(live: &[u8], operations: Json) -> Result<Json, ApiError> {
    let mut object: Json = serde_json::from_slice(live).map_err(ApiError::invalid_response)?;
    let operations: json_patch::Patch = serde_json::from_value(operations).map_err(ApiError::invalid_response)?;
    // The API server's `test` operation treats an absent field as null, and the `json_patch` crate does not.
    object
        .get_mut("metadata")
        .and_then(Json::as_object_mut)
        .map(|fields| fields.entry("finalizers").or_insert(Json::Null));
    json_patch::patch(&mut object, &operations).map_err(|error| ApiError::Refused {
        code: 409,
        message: error.to_string(),
        retry_after: Duration::ZERO,
    })?;
    Ok(object)
}
