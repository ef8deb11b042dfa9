//! The trait that each APISIX kind implements, and the input and output of its translation.

use troupe_actors::{Key, Meta, Needs, Resource, View};

use crate::api::{Problem, Reason, non_empty};
use crate::gateway::engine::engines_with;
use crate::gateway::ir::{Consumer, Frontend, GlobalRule, InitialSyncDone, Route};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::source::translator::RouteTranslator;

/// An `apisix.apache.org` kind that the shared reconciler and admission webhook can handle.
pub trait ApisixKind: Resource {
    /// The name of the kind's reconciler.
    const NAME: &str;
    const CONDITION: ConditionNames = ConditionNames {
        kind: "Accepted",
        valid: "Accepted",
        invalid: Reason::InvalidSpec,
        rejected: Reason::SyncFailed,
    };

    /// Declares what this kind reads, beyond what [`needs`] declares for every kind.
    fn needs(_: &mut Needs<'_>) {}

    /// Returns the data plane that the object is for, or `None` if the object belongs to another controller.
    fn data_plane(&self, key: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>>;

    fn translate(&self, context: &TranslationContext<'_>) -> Translated;
}

/// The type of a kind's one condition, and its reasons.
pub struct ConditionNames {
    pub kind: &'static str,
    pub valid: &'static str,
    pub invalid: Reason,
    /// The reason for a valid object that the proxy has rejected or does not hold.
    pub rejected: Reason,
}

/// The object that is being translated. During admission it is not stored yet, so it cannot be read from `view`.
#[derive(Clone, Copy)]
pub struct TranslationContext<'a> {
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub data_plane: &'a DataPlaneRef,
    pub view: &'a View<'a>,
}

#[derive(Default)]
pub struct Translated {
    /// The value to publish. It is `None` if the object is invalid, or only holds settings that other objects use.
    pub value: Option<IrValue>,
    /// Why the object is not served as written. A route's `validation_error` is not repeated here.
    pub problems: Vec<Problem>,
    /// Problems that do not stop the object from being served.
    pub warnings: Vec<Problem>,
}

/// What an object contributes to its data plane.
pub enum IrValue {
    Route(Route),
    Frontend(Frontend),
    GlobalRule(GlobalRule),
    Consumer(Consumer),
}

impl From<Result<(), Problem>> for Translated {
    fn from(outcome: Result<(), Problem>) -> Self {
        Self { problems: outcome.err().into_iter().collect(), ..Self::default() }
    }
}

impl TranslationContext<'_> {
    /// Fails if the data plane's engine takes no APISIX extensions. `features` is the plural subject of the message.
    pub(super) fn require_extensions(&self, features: &str) -> Result<(), Problem> {
        let DataPlaneRef { engine, title, .. } = self.data_plane;
        if engine.capabilities().extensions {
            return Ok(());
        }
        let needed = engines_with(|capabilities| capabilities.extensions);
        Err(Problem::new(Reason::UnsupportedValue, format!("{features} need {needed}, and {title} is a {engine}")))
    }
}

/// Returns the data plane of an object's `ingressClassName`, or `None` if the class belongs to another controller.
pub(super) fn data_plane_of_class(class: &Option<String>, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
    IngressClassBinding::of_apisix_kind(view, non_empty(class)).map(|binding| binding.0.clone())
}

/// Declares what [`ApisixKind::data_plane`] and [`ApisixKind::translate`] read.
pub fn needs<N: ApisixKind>(needs: &mut Needs<'_>) {
    IngressClassBinding::needs(needs);
    RouteTranslator::needs(needs.read::<InitialSyncDone>());
    N::needs(needs);
}
