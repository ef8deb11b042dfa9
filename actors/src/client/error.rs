//! Why a request to the API server failed.

use std::time::Duration;

use http::StatusCode;
use troupe_observability::root_cause;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum ApiError {
    #[error("{message}")]
    Refused { code: u16, message: String, retry_after: Duration },
    #[error("the API server cannot be reached: {0}")]
    Unreachable(String),
    #[error("the API server did not answer in time")]
    TimedOut,
    #[error("the API server's answer makes no sense: {0}")]
    InvalidResponse(String),
    #[error("this replica no longer leads")]
    LeadershipLost,
    /// The admission policy that checks the Lease refused the write. Its copy of the Lease may only be lagging.
    #[error("{0}")]
    Fenced(String),
}

impl ApiError {
    pub fn code(&self) -> Option<u16> {
        if let Self::Refused { code, .. } = self { Some(*code) } else { None }
    }

    /// Whether the same request will keep failing until a user changes something, such as a role or a spec.
    pub fn is_lasting(&self) -> bool {
        self.code().is_some_and(|code| (400..500).contains(&code) && ![408, 409, 410, 429].contains(&code))
    }

    pub fn retry_after(&self) -> Duration {
        if let Self::Refused { retry_after, .. } = self { *retry_after } else { Duration::ZERO }
    }

    pub fn invalid_response(error: impl ToString) -> Self {
        Self::InvalidResponse(error.to_string())
    }

    /// Builds the error from a `Status` body. Any other body is a proxy's error page, and is left out of the message.
    pub fn refusal(code: StatusCode, body: &[u8], retry_after: Duration) -> Self {
        let status = serde_json::from_slice::<kube::core::Status>(body).ok();
        let message = status.map(|status| status.message).filter(|message| !message.is_empty());
        Self::Refused { code: code.as_u16(), message: message.unwrap_or_else(|| code.to_string()), retry_after }
    }
}

pub(super) fn unreachable(error: kube::Error) -> ApiError {
    ApiError::Unreachable(root_cause(&error))
}
