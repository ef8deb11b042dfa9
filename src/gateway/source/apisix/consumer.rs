//! Translates ApisixConsumers and Consumers. Deleting a Secret is one way to revoke a client's access, so a credential
//! is never kept after its Secret is gone.

use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::credential;
use super::kind::{ApisixKind, ConditionNames, IrValue, Translated, TranslationContext, data_plane_of_class};
use crate::api::apisix::consumer::{ApisixConsumer, Consumer};
use crate::api::core::Labelled;
use crate::api::gateway::Gateway;
use crate::api::{Problem, Reason, non_empty};
use crate::gateway::ir::{self, Origin, id_of};
use crate::gateway::resolve::data_plane::DataPlaneRef;
use crate::gateway::resolve::{grant, plugin};
use crate::gateway::source::gateway::GatewayBinding;

impl ApisixKind for ApisixConsumer {
    const NAME: &str = "apisixconsumer";

    fn data_plane(&self, _: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        data_plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, context @ TranslationContext { key, view, .. }: &TranslationContext<'_>) -> Translated {
        let credentials = self.spec.auth_parameter.as_ref().map(credential::by_precedence).unwrap_or_default();
        let mut translated = build_consumer(Self::KIND, &self.metadata, context, |consumer| {
            if let Some(first) = credentials.first() {
                consumer.plugins.insert(first.plugin().into(), first.settings(view, key)?);
            }
            let enabled = plugin::enabled(self.spec.plugins.as_deref().unwrap_or_default());
            consumer.plugins.extend(plugin::resolve(view, key, enabled)?.settings);
            Ok(())
        });
        translated.warnings.extend(credentials.iter().skip(1).map(|other| {
            let (other, first) = (other.plugin(), credentials[0].plugin());
            Problem::new(
                Reason::UnsupportedField,
                format!("The credential for {other} has no effect beside that for {first}"),
            )
        }));
        translated
    }
}

impl ApisixKind for Consumer {
    const NAME: &str = "consumer";
    const CONDITION: ConditionNames = ConditionNames {
        kind: "Available",
        valid: "ResourceSynced",
        invalid: Reason::ResourceSyncAbort,
        rejected: Reason::ResourceSyncAbort,
    };

    fn needs(needs: &mut Needs<'_>) {
        needs.read::<GatewayBinding>();
    }

    fn data_plane(&self, key: &Key, view: &View<'_>) -> Option<Result<DataPlaneRef, Problem>> {
        let reference = self.spec.gateway_ref.as_ref()?;
        let is_gateway = non_empty(&reference.kind).is_none_or(|kind| kind == Gateway::KIND.name());
        let gateway = Key::new(non_empty(&reference.namespace).unwrap_or(key.namespace()), &reference.name);
        let binding = view.derived::<GatewayBinding>(&gateway).filter(|_| is_gateway)?;
        Some(
            grant::check(view, (Self::KIND, key.namespace()), (Gateway::KIND, &gateway))
                .and(binding.data_plane.clone()),
        )
    }

    fn translate(&self, context @ TranslationContext { key, view, .. }: &TranslationContext<'_>) -> Translated {
        let mut problems = Vec::new();
        let mut translated = build_consumer(Self::KIND, &self.metadata, context, |consumer| {
            consumer.plugins = plugin::resolve(view, key, self.spec.plugins.iter().flatten().map(Into::into))?.settings;
            for source in self.spec.credentials.iter().flatten() {
                match credential::of_consumer(source, view, key) {
                    Ok(credential) => consumer.credentials.push(credential),
                    Err(problem) => problems.push(problem),
                }
            }
            Ok(())
        });
        translated.problems.extend(problems);
        translated
    }
}

/// Builds the IR consumer for either kind. `fill` adds its plugins and credentials, and if that fails, no consumer is
/// published.
fn build_consumer(
    kind: Kind,
    metadata: &Labelled,
    context @ TranslationContext { key, meta, data_plane, .. }: &TranslationContext<'_>,
    fill: impl FnOnce(&mut ir::Consumer) -> Result<(), Problem>,
) -> Translated {
    if key.name().contains('.') {
        return Err(Problem::new(Reason::InvalidSpec, "APISIX takes no dot in a consumer's name")).into();
    }

    let mut consumer = ir::Consumer {
        data_plane: data_plane.key.clone(),
        id: id_of(kind, key),
        origin: Origin::new(kind, key, meta.created),
        labels: metadata.labels.clone(),
        plugins: Default::default(),
        credentials: Default::default(),
    };
    match context.require_extensions("Consumers").and_then(|()| fill(&mut consumer)) {
        Ok(()) => Translated { value: Some(IrValue::Consumer(consumer)), ..Translated::default() },
        failure => failure.into(),
    }
}
