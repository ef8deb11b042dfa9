//! The Kubernetes Event that a reconciler asks for.

use std::borrow::Cow;

use super::condition::shorten;

const MESSAGE_LIMIT: usize = 1024;

/// A Kubernetes Event about the reconciled object, which its owner sees in `kubectl describe`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub(crate) severity: &'static str,
    pub(crate) reason: &'static str,
    pub(crate) message: Cow<'static, str>,
    pub(crate) occurrence: u64,
}

impl Event {
    /// An Event of type `Normal`.
    pub fn normal(reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { severity: "Normal", reason, message: shorten(message.into(), MESSAGE_LIMIT), occurrence: 0 }
    }

    /// An Event of type `Warning`. It is kept from expiring for as long as the plan contains it.
    pub fn warning(reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { severity: "Warning", ..Self::normal(reason, message) }
    }

    /// Makes the Event's count rise by one whenever `number` changes.
    #[must_use]
    pub fn occurrence(self, number: u64) -> Self {
        Self { occurrence: number, ..self }
    }

    pub(crate) fn as_warning(&self) -> Option<(&'static str, &str)> {
        (self.severity == "Warning").then_some((self.reason, &self.message))
    }

    pub(crate) fn mentions(&self, text: &str) -> bool {
        self.message.contains(text)
    }
}
