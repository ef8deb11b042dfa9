//! A condition in a status.

use std::borrow::Cow;

/// The longest message in bytes. It is well within the 32 KiB that schemas allow, and keeps a status with many
/// conditions small.
const MESSAGE_LIMIT: usize = 2048;

/// A standard Kubernetes condition. The runtime fills in `observedGeneration` and `lastTransitionTime`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub(super) kind: &'static str,
    pub(super) is_true: Option<bool>,
    /// Whether being true is a problem.
    pub(super) is_abnormal: bool,
    pub(super) reason: &'static str,
    pub(super) message: Cow<'static, str>,
}

impl Condition {
    /// A condition of type `kind` that is `True`.
    pub fn yes(kind: &'static str, reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { kind, is_true: Some(true), is_abnormal: false, reason, message: shorten(message.into(), MESSAGE_LIMIT) }
    }

    /// A condition of type `kind` that reports a problem by being `True`, such as `PartiallyInvalid`.
    pub fn abnormal(kind: &'static str, reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { is_abnormal: true, ..Self::yes(kind, reason, message) }
    }

    /// Whether it counts in the gauge of failing objects.
    pub(super) fn is_failure(&self) -> bool {
        let is_standard = ["Accepted", "ResolvedRefs", "Programmed", "Ready"].contains(&self.kind);
        self.is_abnormal || is_standard && self.is_true == Some(false)
    }

    /// A condition of type `kind` that is `False`.
    pub fn no(kind: &'static str, reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { is_true: Some(false), ..Self::yes(kind, reason, message) }
    }

    /// A condition of type `kind` that is `Unknown`.
    pub fn unknown(kind: &'static str, reason: &'static str, message: impl Into<Cow<'static, str>>) -> Self {
        Self { is_true: None, ..Self::yes(kind, reason, message) }
    }
}

/// Cuts text to at most `limit` bytes.
pub(crate) fn shorten(text: Cow<'static, str>, limit: usize) -> Cow<'static, str> {
    if text.len() <= limit {
        text
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit - '…'.len_utf8())]).into()
    }
}
