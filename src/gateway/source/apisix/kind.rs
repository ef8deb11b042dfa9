//! What each of APISIX's kinds must provide.

use troupe_actors::{Key, Meta, Needs, Resource, View};

use crate::api::{Problem, Reason, non_empty};
use crate::gateway::engine::engines_with;
use crate::gateway::ir::{Consumer, Frontend, GlobalRule, InitialSyncDone, Route};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::ingress_class::IngressClassBinding;
use crate::gateway::source::translator::RouteTranslator;

pub trait ApisixKind: Resource {
    const NAME: &str;
    const CONDITION: ConditionNames = ConditionNames {
        kind: "Accepted",
        valid: "Accepted",
        invalid: Reason::InvalidSpec,
        rejected: Reason::SyncFailed,
    };

    /// Declares what it reads, besides what every route and its IngressClass does.
    fn needs(_: &mut Needs<'_>) {}

    /// `None` if the object is not troupe's.
    fn data_plane(&self, key: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>>;

    fn translate(&self, context: &TranslationContext<'_>) -> Translated;
}

/// The type of a kind's one condition, and its reasons.
pub struct ConditionNames {
    pub kind: &'static str,
    pub valid: &'static str,
    pub invalid: Reason,
    /// For an object that the proxy has rejected.
    pub rejected: Reason,
}

/// The object that is being translated, which need not be stored yet.
#[derive(Clone, Copy)]
pub struct TranslationContext<'a> {
    pub key: &'a Key,
    pub meta: &'a Meta,
    pub data_plane: &'a DataPlaneRef,
    pub view: &'a View<'a>,
}

#[derive(Default)]
pub struct Translated {
    /// `None` if the object is invalid, or only holds settings for others.
    pub value: Option<IrValue>,
    /// What keeps it from being served as it asks, besides its route's fault.
    pub problems: Vec<Problem>,
    /// What it is served in spite of.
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
    /// `what` is in the plural.
    pub(super) fn require_extensions(&self, what: &str) -> Result<(), Problem> {
        let DataPlaneRef { engine, title, .. } = self.data_plane;
        if engine.capabilities().extensions {
            return Ok(());
        }
        let needed = engines_with(|capabilities| capabilities.extensions);
        Err(Problem::new(Reason::UnsupportedValue, format!("{what} need {needed}, and {title} is a {engine}")))
    }
}

pub(super) fn data_plane_of_class(class: &Option<String>, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
    IngressClassBinding::of_apisix_kind(view, non_empty(class)).map(|serving| serving.0.clone())
}

/// Declares what [`ApisixKind::data_plane`] and [`ApisixKind::translate`] read.
pub fn needs<N: ApisixKind>(needs: &mut Needs<'_>) {
    IngressClassBinding::needs(needs);
    RouteTranslator::needs(needs.read::<InitialSyncDone>());
    N::needs(needs);
}
