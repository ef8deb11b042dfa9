//! ApisixConsumer and Consumer. Deleting its Secret is one way to shut a client out, so no credential outlives that.

use troupe_actors::{Key, Kind, Needs, Resource, View};

use super::{Native, Subject, Translated, credential, plane_of_class};
use crate::api::apisix::consumer::{ApisixConsumer, Consumer};
use crate::api::core::Labelled;
use crate::api::gateway::Gateway;
use crate::api::non_empty;
use crate::gateway::data_plane::PlaneRef;
use crate::gateway::model::{self, Part};
use crate::gateway::site::Claim;
use crate::gateway::{Problem, grant, id_of, plugin};

impl Native for ApisixConsumer {
    const NAME: &str = "apisixconsumer";

    fn plane(&self, _: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
        plane_of_class(&self.spec.ingress_class_name, view)
    }

    fn translate(&self, subject @ Subject { key, view, .. }: &Subject<'_>) -> Translated {
        let given = self.spec.auth_parameter.as_ref().map(credential::given).unwrap_or_default();
        let mut translated = enrol(Self::KIND, &self.metadata, subject, |consumer| {
            if let Some(first) = given.first() {
                consumer.plugins.insert(first.plugin().into(), first.settings(view, key)?);
            }
            let own = plugin::enabled(self.spec.plugins.as_deref().unwrap_or_default());
            consumer.plugins.extend(plugin::resolve(view, key, own)?.settings);
            Ok(())
        });
        translated.warnings.extend(given.iter().skip(1).map(|other| {
            let (other, first) = (other.plugin(), given[0].plugin());
            Problem::new(
                "UnsupportedField",
                format!("The credential for {other} has no effect beside that for {first}"),
            )
        }));
        translated
    }
}

impl Native for Consumer {
    const NAME: &str = "consumer";
    const CONDITION: (&str, [&str; 3]) = ("Available", ["ResourceSynced", "ResourceSyncAbort", "ResourceSyncAbort"]);

    fn needs(needs: &mut Needs<'_>) {
        needs.read::<Claim>();
    }

    fn plane(&self, key: &Key, view: &View<'_>) -> Option<Result<PlaneRef, Problem>> {
        let reference = self.spec.gateway_ref.as_ref()?;
        let is_gateway = non_empty(&reference.kind).is_none_or(|kind| kind == Gateway::KIND.name());
        let gateway = Key::new(non_empty(&reference.namespace).unwrap_or(key.namespace()), &reference.name);
        let claim = view.derived::<Claim>(&gateway).filter(|_| is_gateway)?;
        Some(grant::check(view, (Self::KIND, key.namespace()), (Gateway::KIND, &gateway)).and(claim.plane.clone()))
    }

    fn translate(&self, subject @ Subject { key, view, .. }: &Subject<'_>) -> Translated {
        let mut problems = Vec::new();
        let mut translated = enrol(Self::KIND, &self.metadata, subject, |consumer| {
            consumer.plugins = plugin::resolve(view, key, self.spec.plugins.iter().flatten().map(Into::into))?.settings;
            let each = self.spec.credentials.iter().flatten().map(|source| credential::named(source, view, key));
            consumer.credentials =
                each.filter_map(|found| found.map_err(|problem| problems.push(problem)).ok()).collect();
            Ok(())
        });
        translated.problems.extend(problems);
        translated
    }
}

fn enrol(
    kind: Kind,
    metadata: &Labelled,
    subject @ Subject { key, meta, .. }: &Subject<'_>,
    fill: impl FnOnce(&mut model::Consumer) -> Result<(), Problem>,
) -> Translated {
    if key.name().contains('.') {
        return Err(Problem::new("InvalidSpec", "APISIX takes no dot in a consumer's name")).into();
    }
    let (id, labels, (plugins, credentials)) = (id_of(kind, key), metadata.labels.clone(), Default::default());
    let mut consumer =
        model::Consumer { id, kind, key: (*key).clone(), created: meta.created, labels, plugins, credentials };
    match subject.demand_apisix("Consumers").and_then(|()| fill(&mut consumer)) {
        Ok(()) => Translated { part: Some(Part::Consumer(consumer.into())), ..Translated::default() },
        failure => failure.into(),
    }
}
