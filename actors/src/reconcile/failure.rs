//! Why a plan could not be carried out.

use std::time::Duration;

use crate::client::ApiError;
use crate::types::{Key, Kind};

/// The write at which a plan failed. It displays as one line, which suits a status message.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot {verb} {kind} {key}: {cause}")]
pub struct WriteFailure {
    pub(crate) verb: &'static str,
    pub(crate) kind: Kind,
    pub(crate) key: Key,
    pub(crate) cause: FailureCause,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum FailureCause {
    #[error(transparent)]
    Api(#[from] ApiError),
    /// The object has changed since the reconciler read it.
    #[error("it has changed since it was read")]
    Stale,
    #[error("{0}")]
    Plan(String),
}

impl WriteFailure {
    /// The kind of the object that could not be written.
    pub fn kind(&self) -> Kind {
        self.kind
    }

    /// Whether the API server rejected the object as invalid, with a 422.
    pub fn is_invalid(&self) -> bool {
        matches!(&self.cause, FailureCause::Api(error) if error.code() == Some(422))
    }

    /// Whether the write will keep failing until a user acts. Otherwise a retry is likely to succeed.
    pub fn is_lasting(&self) -> bool {
        match &self.cause {
            FailureCause::Api(error) => error.is_lasting(),
            FailureCause::Stale => false,
            FailureCause::Plan(_) => true,
        }
    }

    pub(crate) fn is_about(&self, kind: Kind, key: &Key) -> bool {
        (self.kind, &self.key) == (kind, key)
    }

    pub(crate) fn is_leadership_lost(&self) -> bool {
        self.cause == FailureCause::Api(ApiError::LeadershipLost)
    }

    pub(crate) fn is_conflict(&self) -> bool {
        self.cause == FailureCause::Stale
    }

    pub(crate) fn retry_after(&self) -> Duration {
        if let FailureCause::Api(error) = &self.cause { error.retry_after() } else { Duration::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_422_is_invalid() {
        let kind = Kind::namespaced("v1", "Service", "services");
        let failure = |cause| WriteFailure { verb: "apply", kind, key: Key::new("shop", "cart"), cause };
        let refused = |code| ApiError::Refused { code, message: "invalid".into(), retry_after: Duration::ZERO }.into();

        assert!(failure(refused(422)).is_invalid());
        for cause in [refused(400), refused(403), FailureCause::Stale, FailureCause::Plan("invalid".into())] {
            assert!(!failure(cause.clone()).is_invalid(), "{cause:?}");
        }
    }
}
